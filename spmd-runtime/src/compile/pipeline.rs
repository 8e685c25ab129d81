//! One compile: the passes, then a back end.

use std::io;

use spmd_ir::pipeline::{Pass, Pipeline, Request};
use spmd_ir::ssa::Function;
use spmd_ir::target::{Sink, Variant};
use spmd_ir::traversal::{RewrittenKernel, Traversal};

use super::instance::Instance;
use super::target::Target;
use crate::codegen::{Backend, Code, DataAddresses};
use crate::ending::Ending;
use crate::error::Error;
use crate::platform::FloatMode;

/// Identifies one compiled function of an instance.
#[derive(Clone, Copy)]
pub(crate) struct CodeKey {
    pub ending: Ending,
    /// The ending's own sink, or else `Store` for a float sum that goes through a buffer.
    pub sink: Sink,
    pub variant: Variant,
}

/// Endings share their code if they have the same sink and the same freedom to reorder elements.
impl PartialEq for CodeKey {
    fn eq(&self, other: &Self) -> bool {
        (self.sink, self.variant, self.ending.has_outputs()) == (other.sink, other.variant, other.ending.has_outputs())
    }
}

/// The inputs of one compile.
#[derive(Clone, Copy)]
pub(super) struct Compilation<'a> {
    pub instance: &'a Instance,
    pub target: Target,
    pub backend: &'static dyn Backend,
    pub key: CodeKey,
    /// The kernel that is compiled in place of the instance's, if any.
    pub rewritten: Option<&'a RewrittenKernel>,
    /// The traversal for which it is rewritten, if the code is specialized on the layout of a call.
    pub traversal: Option<&'a Traversal>,
}

impl<'a> Compilation<'a> {
    pub fn new(instance: &'a Instance, target: Target, backend: &'static dyn Backend, key: CodeKey) -> Self {
        Self { instance, target, backend, key, rewritten: None, traversal: None }
    }

    pub fn create_request(self) -> Request<'a> {
        let request = Request {
            body: &self.instance.definition.body,
            constants: &self.instance.constants,
            sink: self.key.sink,
            variant: Variant { strided_params: self.renumber_strided_params(), ..self.key.variant },
            nest: self.instance.nest(self.key.ending),
            machine: self.backend,
        };
        self.rewritten.map_or(request, |RewrittenKernel { body, sink, variant, nest }| Request {
            body,
            sink: *sink,
            variant: *variant,
            nest: nest.as_ref(),
            ..request
        })
    }

    /// Runs the passes, and calls `observe` with the result of each.
    pub fn run_passes(self, pipeline: &mut Pipeline, observe: &mut dyn FnMut(Pass, &Function)) -> Result<(), Error> {
        let (Instance { definition, schedule, .. }, request) = (self.instance, self.create_request());
        definition.run_pass(|| {
            pipeline.run_observed(&request, observe).map_err(|limit| {
                let cause = schedule.as_ref().filter(|_| pipeline.run(&Request { nest: None, ..request }).is_ok());
                let error = cause.map_or_else(|| limit.clone().into(), |cause| cause.describe_limit_error(&limit));
                error.in_kernel(&definition.graph.name)
            })
        })
    }

    /// Runs the back end on what the passes left in `pipeline`.
    pub fn emit_code(self, pipeline: &Pipeline) -> io::Result<Code> {
        FloatMode::DEFAULT.run_scoped(|| self.backend.compile(&pipeline.vector, self.data_addresses()))
    }

    pub fn data_addresses(self) -> DataAddresses {
        let (constants, tables) = (&self.instance.constants, &self.instance.definition.body.tables);
        DataAddresses { constants: constants.as_ptr().expose_provenance(), tables: tables.as_ptr().expose_provenance() }
    }

    /// A call numbers only the parameters that it passes, and the compiler numbers the constants too.
    fn renumber_strided_params(self) -> u32 {
        let passed = self.instance.definition.iter_params(false).enumerate();
        let strided =
            passed.filter(|&(position, _)| self.key.variant.strided_params & Variant::param_bit(position) != 0);
        strided.fold(0, |bits, (_, (index, _))| bits | Variant::param_bit(index))
    }
}
