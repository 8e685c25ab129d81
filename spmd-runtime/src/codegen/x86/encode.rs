//! Turns an encoding and its operands into bytes, with the shortest of the legacy, VEX and EVEX prefixes that fits.

use super::encodings::{Encoding, MemorySize, NO_DIGIT, Scheme, WBit};

/// The longest instruction, plus the bytes that whole-word writes touch past its end.
pub const MAX_WRITE_BYTES: usize = 24;

/// What ModRM's `rm` field names. Registers have the CPU's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rm {
    pub kind: RmKind,
    /// The register, or the base of the address.
    pub base: u8,
    /// The index and what it is multiplied by, or zeros. A gather or a scatter has a vector here.
    pub index: u8,
    pub scale: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RmKind {
    Register,
    Memory,
    /// An offset in the constant pool, which the layout turns into one from the instruction's end.
    Pool,
}

impl Rm {
    #[inline]
    pub const fn reg(reg: u8) -> Self {
        Self { kind: RmKind::Register, ..Self::memory(reg, 0) }
    }

    #[inline]
    pub const fn memory(base: u8, offset: i32) -> Self {
        Self { kind: RmKind::Memory, base, index: 0, scale: 0, offset }
    }

    #[inline]
    pub const fn pool(offset: u32) -> Self {
        Self { kind: RmKind::Pool, ..Self::memory(0, offset as i32) }
    }
}

/// The operands of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    /// The size of the widest operand.
    pub size: u8,
    pub reg: u8,
    /// The further register of VEX and EVEX, or 0.
    pub vvvv: u8,
    pub rm: Rm,
    /// The write mask, or 0.
    pub mask: u8,
    pub zeroing: bool,
    pub broadcast: bool,
    pub imm: i32,
}

impl Fields {
    #[inline]
    pub const fn new(size: u8, reg: u8, rm: Rm) -> Self {
        Self { size, reg, vvvv: 0, rm, mask: 0, zeroing: false, broadcast: false, imm: 0 }
    }
}

/// Writes an instruction, and returns its length.
#[inline(always)]
pub fn encode(encoding: Encoding, fields: &Fields, out: &mut [u8; MAX_WRITE_BYTES]) -> usize {
    let &Fields { size, vvvv, rm, mask, imm, .. } = fields;
    let Encoding { mut opcode, mut imm_bytes, .. } = encoding;
    let reg = if encoding.digit == NO_DIGIT { fields.reg } else { encoding.digit };
    // R extends `reg` and B the base. X extends the index, or a vector in `rm` once more.
    let rxb = reg >> 1 & 4 | (rm.index >> 2 | rm.base >> 3) & 2 | rm.base >> 3 & 1;
    let w = u8::from(encoding.w_bit == WBit::W1) | u8::from(encoding.w_bit == WBit::Sz) & u8::from(size == 8);
    let mut unit = 1;
    let len = if encoding.scheme == Scheme::Leg {
        if imm_bytes == 4 && matches!(opcode, 0x69 | 0x81) && i8::try_from(imm).is_ok() {
            (opcode, imm_bytes) = (opcode + 2, 1);
        }
        let mut len = 0;
        if size == 2 || encoding.prefix != 0 {
            (out[0], len) = (if size == 2 { 0x66 } else { 0xF3 }, 1);
        }
        // Without REX, the numbers 4 to 7 name the second bytes of the first four registers.
        if w | rxb != 0 || encoding.memory_size == MemorySize::B1 && fields.reg | rm.base >= 4 {
            (out[len], len) = (0x40 | w << 3 | rxb, len + 1);
        }
        out[len] = 0x0F;
        len + usize::from(encoding.map & 1)
    } else if encoding.scheme == Scheme::Evex
        || size & 64 | (reg | vvvv | rm.base | rm.index) & 16 | mask | u8::from(fields.broadcast) != 0
    {
        debug_assert_ne!(encoding.scheme, Scheme::Vex, "{encoding:?} cannot take {fields:?}");
        let w = w | u8::from(encoding.w_bit == WBit::E1);
        if rm.offset != 0 {
            unit = if fields.broadcast { 4 << w } else { encoding.memory_bytes(size) };
        }
        let options = u8::from(fields.zeroing) << 7 | size & 0x60 | u8::from(fields.broadcast) << 4 | mask;
        let (first, second) =
            ((rxb << 5 | reg & 16) ^ 0xF0 | encoding.map, w << 7 | (!vvvv & 15) << 3 | 4 | encoding.prefix);
        out[..4].copy_from_slice(&[0x62, first, second, options | !(vvvv | rm.index) >> 1 & 8]);
        4
    } else {
        let last = (!vvvv & 15) << 3 | size >> 3 & 4 | encoding.prefix;
        if encoding.map == 1 && w | rxb & 3 == 0 {
            out[..2].copy_from_slice(&[0xC5, !rxb << 5 & 0x80 | last]);
            2
        } else {
            out[..3].copy_from_slice(&[0xC4, !rxb << 5 | encoding.map, w << 7 | last]);
            3
        }
    };
    let (operand, operand_len) = encode_mod_rm(rm, unit);
    out[len..][..8].copy_from_slice(&((operand | u64::from(reg & 7) << 3) << 8 | u64::from(opcode)).to_le_bytes());
    let len = len + 1 + operand_len;
    out[len..][..4].copy_from_slice(&imm.to_le_bytes());
    len + usize::from(imm_bytes)
}

/// ModRM without its `reg` field, SIB and the displacement, and their length. A short displacement counts in `unit`s.
#[inline(always)]
fn encode_mod_rm(Rm { kind, base, index, scale, offset }: Rm, unit: u8) -> (u64, usize) {
    const HAS_SIB: u8 = 4;
    const RELATIVE: u8 = 5;
    let base = base & 7;
    match kind {
        RmKind::Register => ((0xC0 | base).into(), 1),
        RmKind::Pool => (u64::from(RELATIVE) | u64::from(offset as u32) << 8, 5),
        RmKind::Memory => {
            let short = offset >> unit.trailing_zeros();
            let (mode, displacement, len) = match i8::try_from(short) {
                _ if offset == 0 && base != RELATIVE => (0, 0, 0),
                Ok(_) if short * i32::from(unit) == offset => (0x40, short, 1),
                _ => (0x80, offset, 4),
            };
            let displacement = u64::from(displacement as u32);
            if scale == 0 && base != HAS_SIB {
                return (u64::from(mode | base) | displacement << 8, 1 + len);
            }
            let sib = if scale == 0 { HAS_SIB << 3 } else { (scale.trailing_zeros() as u8) << 6 | (index & 7) << 3 };
            (u64::from(mode | HAS_SIB) | u64::from(sib | base) << 8 | displacement << 16, 2 + len)
        }
    }
}
