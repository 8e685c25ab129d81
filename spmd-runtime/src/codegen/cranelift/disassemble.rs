//! Compiled code as text, read back from its bytes.

use cranelift_codegen::CompiledCode;

#[cfg(target_arch = "x86_64")]
use crate::codegen::x86::disassemble::disassemble;

/// Each instruction, with its source location if it has one.
pub(super) fn disassemble_code(code: &CompiledCode) -> Vec<(Option<u16>, String)> {
    let spans = code.buffer.get_srclocs_sorted();
    let location_at = |offset: usize| {
        let span = spans.get(spans.partition_point(|span| span.end as usize <= offset))?;
        span.loc.as_abs().bits().try_into().ok().filter(|_| span.start as usize <= offset)
    };
    // The constants follow the last instruction.
    disassemble(code.code_buffer(), spans.last().map_or(0, |span| span.end as usize), location_at)
}

#[cfg(target_arch = "aarch64")]
fn disassemble(bytes: &[u8], code_size: usize, site_at: impl Fn(usize) -> Option<u16>) -> Vec<(Option<u16>, String)> {
    use yaxpeax_arch::{Decoder, U8Reader};
    let decoder = yaxpeax_arm::armv8::a64::InstDecoder::default();
    let line = |(offset, word): (usize, &[u8; 4])| match decoder.decode(&mut U8Reader::new(word)) {
        Ok(instruction) => (site_at(offset), format!("{offset:6x}:  {instruction}")),
        Err(_) => (None, format!("{offset:6x}:  .word {:#010x}", u32::from_le_bytes(*word))),
    };
    (0..).step_by(4).zip(bytes[..code_size].as_chunks().0).map(line).collect()
}
