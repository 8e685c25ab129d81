//! A kernel that holds its own code.

use std::fmt;
use std::marker::PhantomData;

use super::call::{Call, HandleSource};
use super::options::Options;
use crate::abi::Param;
use crate::compile::Kernel;
use crate::compile::cache::{ConstantArgs, TypedGuard, TypedHandle};
use crate::error::Error;

/// A kernel with its constants compiled in, from `name::compile`.
///
/// A call through it takes no lock, allocates nothing and makes no system call. Clones share the code, and the last
/// drop frees it.
pub struct Compiled<K: Kernel, P = <K as Kernel>::Params> {
    pub(crate) handle: TypedHandle<K>,
    params: PhantomData<fn(P)>,
}

/// The methods of a type with a field `handle`, which is ready for `run`.
macro_rules! handle_methods {
    () => {
        /// The target that runs the kernel. Where the system denies executable memory, the default is the interpreter.
        pub fn target(&self) -> $crate::compile::Target {
            self.handle.variants.target()
        }

        /// Compiles now whatever a call with `ending` could need, so that no later one compiles anything.
        pub fn prepare(&self, ending: $crate::Ending) -> Result<(), Error> {
            self.handle.prepare_ending(ending)?;
            #[cfg(feature = "arrow")]
            $crate::arrow::adapter::prepare_adapters(&self.handle, ending);
            Ok(())
        }

        /// The vector IR of `run`, with its loops, loads and stores.
        pub fn ir(&self) -> String {
            self.format_run($crate::compile::Inspection::ir)
        }

        /// The assembly of `run`, annotated with source lines.
        pub fn asm(&self) -> String {
            self.format_run($crate::compile::Inspection::asm)
        }

        /// What the compiler made of each source line for `run`, with hints on what would be faster.
        pub fn explain(&self) -> String {
            self.format_run($crate::compile::Inspection::explain)
        }

        /// The schedule of `run`: the one in the options, or else the one that the cost model chose.
        pub fn schedule(&self) -> $crate::schedule::Schedule {
            self.inspect($crate::Ending::Run).map(|run| run.schedule()).unwrap_or_default()
        }

        /// The IR, the assembly and the explanation for any ending.
        pub fn inspect(&self, ending: $crate::Ending) -> Result<$crate::compile::Inspection<'_>, Error> {
            $crate::compile::Inspection::new(&self.handle, ending)
        }

        /// Formats a report on `run`, or else the error that compiling `run` causes.
        fn format_run<'a>(&'a self, format: fn(&$crate::compile::Inspection<'a>) -> String) -> String {
            self.inspect($crate::Ending::Run).map_or_else(|error| format!("{error}\n"), |run| format(&run))
        }
    };
}
pub(crate) use handle_methods;

impl<K: Kernel> Compiled<K> {
    /// What `name::compile` calls.
    #[doc(hidden)]
    pub fn new(options: &Options, constants: ConstantArgs<'_, K>) -> Result<Self, Error> {
        Ok(Self { handle: TypedHandle::compile(&constants, options.target, &options.schedule)?, params: PhantomData })
    }

    handle_methods!();
}

macro_rules! impl_with {
    ($($T:ident $name:ident $k:tt)*) => {
        impl<K: Kernel<Params = ($($T,)*)>, $($T: Param),*> Compiled<K, ($($T,)*)> {
            /// Starts a call with the parameters that are not `#[constant]`, `#[previous]` or a `Dim`, in order.
            #[inline(always)]
            #[allow(clippy::too_many_arguments, reason = "they are the kernel's")]
            pub fn with<'a>(&'a self, $($name: $T::At<'a>),*) -> Call<'a, K, &'a Self> {
                Call::new(self, ($($name,)*))
            }
        }
    };
}

impl_with!();
for_tuples!(impl_with up to 32);

impl<K: Kernel> HandleSource<K> for &Compiled<K> {
    #[inline(always)]
    fn acquire_handle(&self) -> Result<TypedGuard<'_, K>, Error> {
        Ok(self.handle.as_guard())
    }
}

impl<K: Kernel> Clone for Compiled<K> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), params: PhantomData }
    }
}

impl<K: Kernel> fmt::Debug for Compiled<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handle.fmt(f)
    }
}
