//! The contract between `#[spmd::kernel]` and the runtime.
//!
//! The macro only names a kernel's Rust types and provides its graph. The runtime checks one against the other and
//! verifies the graph, so a wrong [`Kernel`] causes an error, never undefined behaviour.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use once_cell::race::OnceBox;
use spmd_ir::graph::{Graph, GraphError};
use spmd_ir::types::Layout;
use spmd_ir::types::Param;

use super::definition::Definition;
use super::handle::Handle;
use crate::abi::{Constants, Dims, Params, Results};
use crate::error::{Error, ErrorKind};
use crate::platform::FloatMode;

/// A function with `#[spmd::kernel]`, as the type of the same name. The macro implements this.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a kernel", note = "mark the function `#[spmd::kernel]`")]
pub trait Kernel: Sized + 'static {
    /// The types of the parameters that each call passes, as a tuple.
    type Params: Params;
    /// The types of the `#[constant]` parameters, as a tuple.
    type Constants: Constants;
    /// `[usize; N]`, for a kernel with `N` `Dim`s.
    type Dims: Dims;
    /// What the function returns.
    type Output: Results;
    /// `InPlace` for a kernel with a `#[previous]` parameter, else `Pure`.
    type Mode: 'static;

    /// Links the graph. The runtime assigns the offsets of the parameters.
    #[doc(hidden)]
    fn graph() -> Result<Graph, GraphError>;

    /// The runtime's state for this kernel.
    #[doc(hidden)]
    fn statics() -> &'static Statics<Self>;
}

/// The [`Kernel::Mode`] of a kernel with no `#[previous]` parameter.
pub enum Pure {}

/// The [`Kernel::Mode`] of a kernel with a `#[previous]` parameter.
pub enum InPlace {}

/// The mode of a kernel whose results do not depend on an output.
#[diagnostic::on_unimplemented(
    message = "a kernel with a `#[previous]` parameter can only end in `run`",
    label = "this ending has no output to take the previous values from",
    note = "call `.run(&mut out)`, or pass the old values as a slice"
)]
pub trait NoPrevious {}

impl NoPrevious for Pure {}

/// The runtime's state for a kernel, which lives until the process ends.
pub struct Statics<K> {
    definition: OnceBox<Result<Arc<Definition>, Error>>,
    /// What `with` runs, if the kernel has no constants.
    pub(super) handle: OnceBox<Handle>,
    kernel: PhantomData<fn(K) -> K>,
}

impl<K> Statics<K> {
    /// The state before the first use.
    #[expect(clippy::new_without_default, reason = "it only initialises statics")]
    pub const fn new() -> Self {
        Self { definition: OnceBox::new(), handle: OnceBox::new(), kernel: PhantomData }
    }
}

impl<K: Kernel> Statics<K> {
    /// Returns the kernel, verified and checked against its Rust types.
    #[inline(always)]
    pub(crate) fn get_definition(&self) -> Result<&Arc<Definition>, Error> {
        let link = || {
            let types = RustTypes {
                blocks: [K::Params::describe(), K::Constants::describe()],
                rank: K::Dims::RANK,
                outputs: K::Output::output_layouts(),
                is_in_place: TypeId::of::<K::Mode>() == TypeId::of::<InPlace>(),
            };
            Box::new(types.link_and_check(K::graph))
        };
        match self.definition.get_or_init(link) {
            Ok(definition) => Ok(definition),
            Err(error) => Err(error.clone()),
        }
    }
}

/// A kernel's signature according to its Rust types.
struct RustTypes {
    /// The parameters in the argument block, and those in the constant block.
    blocks: [Vec<Param>; 2],
    rank: usize,
    outputs: Vec<Layout>,
    is_in_place: bool,
}

impl RustTypes {
    /// Builds a graph with `link`, and checks that it has these types.
    fn link_and_check(self, link: fn() -> Result<Graph, GraphError>) -> Result<Arc<Definition>, Error> {
        let mut definition = Definition::new(FloatMode::DEFAULT.run_scoped(link)?)?;
        definition.is_from_macro = true;
        let has_params = |constant: bool| {
            let expected = self.blocks[usize::from(constant)].iter().map(|param| (param.kind, &param.layout));
            definition.iter_params(constant).map(|(_, param)| (param.kind, &param.layout)).eq(expected)
        };
        let has_outputs =
            definition.signature().outputs == self.outputs && (self.is_in_place || !definition.is_in_place);
        if has_params(false) && has_params(true) && has_outputs && definition.rank() == self.rank {
            return Ok(Arc::new(definition));
        }
        Err(definition.create_error(ErrorKind::InvalidKernel, "its graph does not match its Rust signature"))
    }
}
