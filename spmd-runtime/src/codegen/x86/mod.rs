//! The AVX2 and AVX-512 back end.
//!
//! ```text
//! vector IR ──select──▶ machine instructions ──regalloc, emit, encode──▶ sections ──assembler──▶ bytes
//! ```

mod assembler;
mod cpu;
pub(super) mod disassemble;
mod emit;
mod encode;
mod encodings;
mod frame;
mod inst;
mod select;
#[cfg(test)]
mod tests;
mod vars;
mod verify;

use std::cell::Cell;
use std::io;

pub use cpu::{CPU_MODELS, Cpu};
use spmd_ir::ssa::{Builder, Function, Inst};
use spmd_ir::target::Machine;

use super::backend::{Backend, Code, DataAddresses, check_frame_size};
use super::regalloc::{Allocator, FrameUsage, Program};
use crate::reuse::with_workspace;

/// The AVX2 back end, if this CPU can run its code.
pub fn detect_avx2() -> Option<&'static dyn Backend> {
    Some(Cpu::detect_host()[0].as_ref()?)
}

/// The AVX-512 back end, if this CPU can run its code.
pub fn detect_avx512() -> Option<&'static dyn Backend> {
    Some(Cpu::detect_host()[1].as_ref()?)
}

/// The back end for [`Cpu::SKYLAKE_X`], if this CPU can run its code.
pub fn detect_avx512_baseline() -> Option<&'static dyn Backend> {
    detect_avx512().and(Some(&Cpu::SKYLAKE_X))
}

impl Machine for Cpu {
    fn vector_bytes(&self) -> u32 {
        if self.avx512 { 64 } else { 32 }
    }

    fn vector_registers(&self) -> u32 {
        if self.avx512 { 32 } else { 16 }
    }

    fn has_mask_registers(&self) -> bool {
        self.avx512
    }

    fn supports(&self, inst: &Inst, builder: &Builder) -> bool {
        self.can_select(inst, builder)
    }
}

impl Backend for Cpu {
    fn compile(&self, function: &Function, addresses: DataAddresses) -> io::Result<Code> {
        thread_local!(static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
        with_workspace(&WORKSPACE, |workspace| {
            let usage = workspace.assemble(*self, function, addresses);
            check_frame_size(usage.frame_size)?;
            Code::publish(workspace.image.bytes(), workspace.image.code_size, Some(usage.spill_count))
        })
    }

    fn disassemble(&self, function: &Function, addresses: DataAddresses) -> Vec<(Option<u16>, String)> {
        let image @ assembler::Image { code_size, locations, .. } = &self.assemble_traced(function, addresses);
        disassemble::disassemble(image.bytes(), *code_size, |offset| {
            locations[..locations.partition_point(|&(start, _)| start <= offset)].last()?.1
        })
    }
}

impl Cpu {
    /// Compiles `function`, which was built for this CPU, and checks that iced-x86 decodes each instruction as the one
    /// that was selected, and that this CPU has it. Nothing runs. Returns the number of instructions.
    pub fn verify_encodings(&self, function: &Function) -> Result<usize, String> {
        verify::verify_image(*self, &self.assemble_traced(function, DataAddresses::default()))
    }

    fn assemble_traced(self, function: &Function, addresses: DataAddresses) -> assembler::Image {
        let mut workspace = Workspace::default();
        workspace.assembler.is_tracing = true;
        workspace.assemble(self, function, addresses);
        workspace.image
    }
}

/// The memory that successive compiles reuse.
#[derive(Default)]
struct Workspace {
    selection: select::SelectionWorkspace,
    program: Program<inst::MOp>,
    vars: vars::VarTable,
    allocator: Allocator,
    assembler: assembler::Assembler,
    image: assembler::Image,
}

impl Workspace {
    /// Compiles `function` into the image.
    fn assemble(&mut self, cpu: Cpu, function: &Function, addresses: DataAddresses) -> FrameUsage {
        let Self { selection, program, vars, allocator, assembler, image } = self;
        select::select_instructions(cpu, function, addresses, selection, program, vars);
        assembler.clear();
        let (registers, mut emitter) = (frame::build_register_file(cpu), emit::X86Emitter { cpu, assembler, vars });
        let usage = allocator.allocate_and_emit(program, registers, function.stack_size, &mut emitter);
        frame::emit_epilogue(emitter.assembler, &usage);
        allocator.emit_split_edges(&mut emitter);
        frame::emit_prologue(assembler, &usage);
        assembler.lay_out(usage.next_label, vars.pool.bytes(), image);
        usage
    }
}
