//! The intermediate results of a compile. A handle keeps only its code, so the passes run again on request.

use spmd_ir::pipeline::{LoopNest, Pipeline};
use spmd_ir::ssa::Function;
use spmd_ir::target::Variant;

use super::handle::Handle;
use super::instance::Instance;
use super::pipeline::{CodeKey, Compilation};
use super::report::{format_assembly, format_explanation};
use crate::ending::Ending;
use crate::error::Error;
use crate::schedule::Schedule;

/// The code of a kernel for one ending, as it is compiled for dense buffers of ordinary size.
pub struct Inspection<'a> {
    instance: &'a Instance,
    /// The results of the passes, unless the interpreter runs the kernel.
    lowered: Option<(Compilation<'a>, Pipeline)>,
}

impl<'a> Inspection<'a> {
    /// Runs the passes for `ending`.
    pub(crate) fn new(handle: &'a Handle, ending: Ending) -> Result<Self, Error> {
        handle.definition().check_ending(ending)?;
        let (instance, target) = (&handle.instance, handle.variants.target());
        let key = CodeKey { ending, sink: instance.definition.select_sink(ending), variant: Variant::default() };
        let compile = target.backend().map(|backend| Compilation::new(instance, target, backend, key));
        let mut lowered = compile.map(|compile| (compile, Pipeline::default()));
        if let Some((compile, pipeline)) = &mut lowered {
            compile.run_passes(pipeline, &mut |_, _| {})?;
        }
        Ok(Self { instance, lowered })
    }

    /// The loop IR: what one element computes once the constants are substituted. For the interpreter, the graph.
    pub fn element_ir(&self) -> String {
        self.format_ir(|pipeline| &pipeline.element)
    }

    /// The vector IR, with its loops, loads and stores, as the back end receives it. For the interpreter, the graph.
    pub fn ir(&self) -> String {
        self.format_ir(|pipeline| &pipeline.vector)
    }

    /// The assembly, with each `file:line` above the instructions that come from it, and its text if the file exists.
    pub fn asm(&self) -> String {
        self.format_report(format_assembly)
    }

    /// The lanes, unrolling and spills, what each source line became, and hints on what would be faster.
    pub fn explain(&self) -> String {
        self.format_report(format_explanation)
    }

    /// The schedule that the kernel was compiled with: the one in its options, or else the cost model's.
    pub fn schedule(&self) -> Schedule {
        match (&self.instance.schedule, self.nest()) {
            (Some(resolved), _) => resolved.schedule.clone(),
            (None, Some(nest)) => Schedule::from_nest(nest, &self.instance.definition.signature().dims),
            (None, None) => Schedule::new(),
        }
    }

    /// The loops that were built.
    pub(crate) fn nest(&self) -> Option<&LoopNest> {
        self.lowered.as_ref().map(|(_, pipeline)| &pipeline.nest)
    }

    fn format_ir(&self, select_function: fn(&Pipeline) -> &Function) -> String {
        let graph = &self.instance.definition.graph;
        match &self.lowered {
            Some((_, pipeline)) => select_function(pipeline).display(&graph.signature, &graph.locations).to_string(),
            None => graph.to_string(),
        }
    }

    fn format_report(&self, format: fn(Compilation<'_>, &Pipeline) -> String) -> String {
        match &self.lowered {
            Some((compile, pipeline)) => format(*compile, pipeline),
            None => "the interpreter runs the kernel's graph, one element at a time, with no machine code\n".into(),
        }
    }
}
