//! Code as text, with labels for the targets of jumps and the value of each constant.

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions, OpKind};

/// The lines of the first `code_size` of `bytes`, each with the source location at its offset. Constants follow the
/// code.
pub fn disassemble(
    bytes: &[u8],
    code_size: usize,
    location_at: impl Fn(usize) -> Option<u16>,
) -> Vec<(Option<u16>, String)> {
    let code: Vec<Instruction> = Decoder::new(64, &bytes[..code_size], DecoderOptions::NONE).iter().collect();
    let target = |inst: &Instruction| (inst.op0_kind() == OpKind::NearBranch64).then(|| inst.near_branch64());
    let mut targets: Vec<u64> = code.iter().filter_map(target).collect();
    targets.sort_unstable();
    targets.dedup();

    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_rip_relative_addresses(true);
    options.set_memory_size_options(MemorySizeOptions::Minimal);

    let mut lines = Vec::new();
    for inst in &code {
        if let Ok(label) = targets.binary_search(&inst.ip()) {
            lines.push((None, format!(".L{label}:")));
        }
        let mut text = String::from("    ");
        if let Some(target) = target(inst) {
            formatter.format_mnemonic(inst, &mut text);
            text += &format!(" .L{}", targets.partition_point(|&other| other < target));
        } else {
            formatter.format(inst, &mut text);
        }
        if inst.is_ip_rel_memory_operand() {
            let bytes = &bytes[inst.ip_rel_memory_address() as usize..][..inst.memory_size().size()];
            text += &format!("  ; {}", format_constant(bytes));
        }
        lines.push((location_at(inst.ip() as usize), text));
    }
    lines
}

/// The 32-bit words of a constant, without repeats of the whole.
fn format_constant(mut bytes: &[u8]) -> String {
    while bytes.len() > 4 && bytes.starts_with(&bytes[bytes.len() / 2..]) {
        bytes = &bytes[..bytes.len() / 2];
    }
    let word = |word: &[u8]| format!("{:#x}", word.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte)));
    bytes.chunks(4).map(word).collect::<Vec<_>>().join(" ")
}
