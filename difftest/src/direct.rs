//! Calls compiled code without the runtime.
//!
//! This covers what the public API hides: the variants for large or strided buffers on small inputs, a spurious fault
//! that the interpreter's replay would mask, the calling convention, and fault injection into the vector IR.

use fastrand::Rng;
use spmd::{Ending, Target};
use spmd_ir::graph::Node;
use spmd_ir::pipeline::{Pipeline, Request};
use spmd_ir::ssa::{Function, KernelBody, Level};
use spmd_ir::target::{Frame, MAX_BLOCK, MAX_LANES, SMALL_LIMIT, Sink, Status, Variant};
use spmd_ir::text::check_round_trip;
use spmd_runtime::codegen::{Backend, DataAddresses};

use crate::buffer::Buffer;
use crate::call_buffers::{CallBuffers, ExpectedContents};
use crate::calling_convention::call_with_abi_checks;
use crate::guarded::GuardedBytes;
use crate::values::RngExt;

/// Modifies the vector IR before code generation.
pub type Mutation = fn(&mut Function);

impl CallBuffers<'_> {
    /// A variant that is valid for the case, and often more general than necessary.
    fn choose_variant(&self) -> Variant {
        let (case, rng) = (self.case, &mut Rng::with_seed(self.case.seed));
        let mut mark_strided = |buffers: &[Buffer]| {
            let is_dense = |buffer: &Buffer| buffer.strided_layout.strides.last().is_none_or(|&stride| stride == 1);
            let strided = (0..buffers.len()).filter(|&k| !is_dense(&buffers[k]) || rng.u8(..16) == 0);
            strided.fold(0, |bits, k| bits | Variant::param_bit(k))
        };
        let (strided_params, strided_outputs) = (mark_strided(&self.params), mark_strided(&self.outputs) as u8);
        let has_large_position =
            case.origin.iter().zip(&case.shape).any(|(origin, len)| (origin + len) as u64 >= SMALL_LIMIT);
        Variant {
            strided_params,
            strided_outputs,
            large: has_large_position || rng.u8(..4) == 0,
            streaming: rng.u8(..3) == 0,
        }
    }

    /// The back end of `target`. On x86-64, it is often the one for an older CPU.
    pub fn choose_backend(&self, target: Target) -> Option<&'static dyn Backend> {
        #[cfg(target_arch = "x86_64")]
        if target == Target::Avx512 && self.case.seed.is_multiple_of(3) {
            return spmd_runtime::codegen::x86::detect_avx512_baseline();
        }
        #[cfg(all(target_arch = "x86_64", feature = "cranelift"))]
        if target == Target::Cranelift && !self.case.seed.is_multiple_of(3) {
            return Some(spmd_runtime::codegen::cranelift::list_pre_avx_backends()[self.case.seed as usize % 3 - 1]);
        }
        target.backend()
    }

    /// Runs the passes, and verifies each of their results.
    fn lower_kernel(
        &self,
        backend: &'static dyn Backend,
        constants: &[u8],
        sink: Sink,
    ) -> Result<(KernelBody, Pipeline), String> {
        let body = KernelBody::new(&self.case.kernel.to_graph()).map_err(|error| error.to_string())?;
        let (variant, mut pipeline) = (self.choose_variant(), Pipeline::default());
        let request = Request { body: &body, constants, sink, variant, nest: None, machine: backend };
        pipeline.run(&request).map_err(|error| error.to_string())?;
        for (function, level) in
            [(&body.function, Level::Loop), (&pipeline.element, Level::Loop), (&pipeline.vector, Level::Vector)]
        {
            function.verify(level).map_err(|invalid| format!("{invalid} in\n{function}"))?;
        }
        Ok((body, pipeline))
    }

    /// The sink that compiles the case's ending. A tuple with a float is summed outside compiled code.
    fn choose_sink(&self) -> Sink {
        let fields = self.case.kernel.signature.scalar_fields();
        match self.case.ending {
            Ending::Sum if fields.len() == 1 || fields.iter().all(|field| field.ty.is_int()) => Sink::Sum,
            Ending::Min => Sink::Min,
            Ending::Max => Sink::Max,
            Ending::Count => Sink::Count,
            Ending::Filter => Sink::Filter,
            _ => self.case.get_search_value().map_or(Sink::Store, Sink::Find),
        }
    }

    /// Compiles the case without running it, and checks that each IR parses back from its text. On x86-64, it compiles
    /// for a random CPU model, which the host need not support, and checks the encodings with an independent decoder.
    pub fn check_text_and_encodings(&mut self) -> Result<(), String> {
        #[cfg(target_arch = "x86_64")]
        let backend = Rng::with_seed(self.case.seed).choice(&spmd_runtime::codegen::x86::CPU_MODELS);
        #[cfg(not(target_arch = "x86_64"))]
        let backend = self.choose_backend(Target::Cranelift);
        let Some(backend) = backend else { return Ok(()) };
        let [_, constants] = self.build_blocks();
        let (body, Pipeline { element, vector, .. }) = self.lower_kernel(backend, &constants, self.choose_sink())?;
        for function in [&body.function, &element, &vector] {
            check_round_trip(function, &body.signature)?;
        }
        #[cfg(target_arch = "x86_64")]
        backend.verify_encodings(&vector).map_err(|message| format!("{message}, for {backend:?}"))?;
        Ok(())
    }

    /// The two IRs and the assembly that [`CallBuffers::check_direct_call`] runs.
    pub fn format_direct_listing(&mut self, backend: &'static dyn Backend) -> Result<String, String> {
        let [_, constants] = self.build_blocks();
        let (_, Pipeline { element, vector, .. }) = self.lower_kernel(backend, &constants, Sink::Store)?;
        let lines = backend.disassemble(&vector, DataAddresses::default()).into_iter().map(|(_, line)| line + "\n");
        Ok(format!("{element}\n{vector}\n{}", lines.collect::<String>()))
    }

    /// Compiles the case for `target`, stores its elements, and checks the outcome.
    pub fn check_direct_call(&mut self, target: Target, mutation: Mutation) -> Result<(), String> {
        let (case, variant) = (self.case, self.choose_variant());
        let Some(backend) = self.choose_backend(target).filter(|_| case.len() > 0) else { return Ok(()) };
        let [arguments, constants] = self.build_blocks();
        let (body, mut pipeline) = self.lower_kernel(backend, &constants, Sink::Store)?;
        mutation(&mut pipeline.vector);
        let mut blocks = [&arguments, &constants, &body.tables].map(|bytes| GuardedBytes::from_bytes(bytes));
        let [arguments, constants, tables] = blocks.each_mut().map(|block| block.as_mut_ptr());
        let addresses = DataAddresses { constants: constants.expose_provenance(), tables: tables.expose_provenance() };
        let code = backend.compile(&pipeline.vector, addresses).map_err(|error| error.to_string())?;
        let mut frame = self.build_frame();
        // SAFETY: the blocks and the frame follow the calling convention, and all that they point to outlives the call.
        // Code with an injected fault runs in a child process, with guard pages.
        let status = unsafe { call_with_abi_checks(code.entry(), arguments, &raw mut frame) }?;
        self.check_status(status, &frame).map_err(|message| format!("{message}, with {variant:?}"))
    }

    fn build_frame(&mut self) -> Frame {
        let (mut frame, case) = (Frame::default(), self.case);
        for (axis, (&origin, len)) in case.origin.iter().zip(&case.shape).enumerate() {
            (frame.start[axis], frame.end[axis]) = (origin as u64, (origin + len) as u64);
        }
        for (output, buffer) in frame.outputs.iter_mut().zip(&mut self.outputs) {
            output.origin = buffer.get_origin_address() as u64;
            for (axis, &stride) in buffer.strided_layout.strides.iter().enumerate() {
                let bytes = (stride as u64).wrapping_mul(buffer.data.layout.size.into());
                output.origin = output.origin.wrapping_sub(bytes.wrapping_mul(frame.start[axis]));
                output.strides[axis] = stride as i64;
            }
        }
        let budgets: &[_] = if case.diverges { &[1, 4, 100] } else { &[0, 0, 1, 4, 100] };
        frame.iteration_budget = Rng::with_seed(!case.seed).pick(budgets);
        frame
    }

    fn check_status(&mut self, status: Status, frame: &Frame) -> Result<(), String> {
        let axes = self.case.shape.iter().zip(frame.stop.iter().zip(frame.start));
        let stop = axes.fold(0_usize, |k, (len, (stop, start))| {
            k.wrapping_mul(*len).wrapping_add(stop.wrapping_sub(start) as usize)
        });
        let contents = |k| if k < stop { ExpectedContents::Result } else { ExpectedContents::Previous };
        match (status, self.expected.find_first_fault()) {
            (Status::Done, None) => self.check_outputs(|_| ExpectedContents::Result),
            (Status::Fault, Some(fault)) if stop <= fault && fault < stop + MAX_BLOCK => self.check_outputs(contents),
            (Status::Timeout, fault) if frame.iteration_budget > 0 && stop <= fault.unwrap_or(self.case.len() - 1) => {
                // The iteration that timed out may overlap the one before, unless the kernel reads its outputs.
                let is_in_place =
                    self.case.kernel.to_graph().nodes.iter().any(|node| matches!(node, Node::Previous(_)));
                let overlap = stop..if is_in_place { stop } else { fault.unwrap_or(usize::MAX).min(stop + MAX_LANES) };
                self.check_outputs(|k| if overlap.contains(&k) { ExpectedContents::Either } else { contents(k) })
            }
            (_, fault) => {
                Err(format!("the code returns {status:?} at {:?}, but the first fault is {fault:?}", frame.stop))
            }
        }
    }
}
