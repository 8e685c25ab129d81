//! Kernels whose graph and types are known only at run time.
//!
//! They compile and run like any other, with the same endings. Where a macro kernel gets a compile error, they return
//! an [`Error`] of the kind [`ErrorKind::Argument`](crate::ErrorKind::Argument).

use std::fmt;
use std::sync::Arc;

use spmd_ir::graph::Graph;
use spmd_ir::types::Signature;

use super::compiled::handle_methods;
use super::dynamic_call::DynCall;
use super::options::Options;
use crate::abi::dynamic::Arg;
use crate::compile::Kernel;
use crate::compile::definition::Definition;
use crate::compile::handle::Handle;
use crate::compile::instance::Instance;
use crate::ending::Ending;
use crate::error::Error;
use crate::execute::bind::bind_constants;

/// A verified kernel whose types are known only at run time. Clones are cheap.
#[derive(Clone)]
pub struct DynKernel {
    definition: Arc<Definition>,
}

impl DynKernel {
    /// Verifies `graph`. The offsets of its parameters are chosen here.
    pub fn new(graph: Graph) -> Result<Self, Error> {
        Ok(Self { definition: Arc::new(Definition::new(graph)?) })
    }

    /// A function with `#[spmd::kernel]`, such as `DynKernel::of::<scale>()`.
    pub fn of<K: Kernel>() -> Result<Self, Error> {
        Ok(Self { definition: Arc::clone(K::statics().get_definition()?) })
    }

    /// Loads what [`DynKernel::to_bytes`] saved. Any other bytes give an error, or a kernel that is still memory-safe.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::new(Graph::from_bytes(bytes)?)
    }

    /// The kernel as versioned bytes, which hold no machine code and load on any CPU.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(self.graph().to_bytes()?)
    }

    /// What one element computes.
    pub fn graph(&self) -> &Graph {
        &self.definition.graph
    }

    /// What the kernel takes and gives.
    pub fn signature(&self) -> &Signature {
        self.definition.signature()
    }

    /// Compiles the kernel with a value for each constant parameter, in order.
    pub fn compile(&self, options: &Options, constants: &[Arg<'_>]) -> Result<DynCompiled, Error> {
        self.compile_for(Ending::Run, options, constants)
    }

    /// Like [`DynKernel::compile`], but the code is ready for `ending` and not for `run`, which saves a compile.
    pub fn compile_for(&self, ending: Ending, options: &Options, constants: &[Arg<'_>]) -> Result<DynCompiled, Error> {
        let block = bind_constants(&self.definition, constants)?;
        let handle = Arc::new(Handle::new(
            Instance::new(Arc::clone(&self.definition), block, &options.schedule)?,
            options.target,
        )?);
        handle.compile_default(ending)?;
        Ok(DynCompiled { handle })
    }
}

impl fmt::Debug for DynKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DynKernel").field(&self.graph().name).finish()
    }
}

/// A [`DynKernel`] with its constants compiled in. Clones share the code, and the last drop frees it.
#[derive(Clone, Debug)]
pub struct DynCompiled {
    pub(crate) handle: Arc<Handle>,
}

impl DynCompiled {
    /// Starts a call with an argument for each parameter that is not constant, in order. The ending checks them.
    pub fn with<'a>(&'a self, arguments: &'a [Arg<'a>]) -> DynCall<'a> {
        DynCall::new(&self.handle, arguments)
    }

    /// What the kernel takes and gives.
    pub fn signature(&self) -> &Signature {
        self.handle.definition().signature()
    }

    handle_methods!();
}
