//! Collects encoded instructions and lays them out: relaxes jumps, aligns loops and places the constants.
//!
//! ```text
//! image:  | prologue | hot code, epilogue, split edges | cold code | padding | constant pool |
//! ```

use std::ops::Range;

use super::encode::{Fields, MAX_WRITE_BYTES, Rm, RmKind, encode};
use super::encodings::Encoding;
use super::inst::Condition;
use crate::codegen::regalloc::Label;

/// The size of a cache line, which the image starts on.
const CACHE_LINE: usize = 64;

/// Longer loops gain too little from starting on a line.
const MAX_ALIGNED_LOOP: usize = 4 * CACHE_LINE;

const MAX_JUMP_BYTES: usize = 6;

/// The number of bytes that are copied at once.
const COPY_BYTES: usize = 32;

/// The recommended no-ops of each length from 1 to 8, with the first byte lowest.
const NOPS: [u64; 8] = [0x90, 0x90_66, 0x1F_0F, 0x40_1F_0F, 0x44_1F_0F, 0x44_1F_0F_66, 0x80_1F_0F, 0x84_1F_0F];

/// A section of the code, in the order of the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionId {
    Prologue,
    Hot,
    Cold,
}

/// What the layout resolves at an offset of a section.
#[derive(Clone, Copy, PartialEq)]
enum Fixup {
    /// A label, and whether it starts a loop that may be aligned.
    Label(Label, bool),
    Jump(Option<Condition>, Label),
    /// The last instruction has a pool offset, and then an immediate of this size.
    Pool(u8),
    Location(Option<u16>),
    /// The next instruction has this index in the trace.
    Trace(u32),
}

#[derive(Default)]
struct Section {
    /// Only the first `len` count.
    bytes: Vec<u8>,
    len: usize,
    fixups: Vec<(u32, Fixup)>,
}

/// Where a label is, and how long the loop that it starts is.
#[derive(Clone, Copy, Default)]
struct LabelLayout {
    /// Its offset if every jump and padding were as long as it can be.
    max_offset: u32,
    loop_size: u32,
    offset: Option<u32>,
}

/// Finished code and its constants.
#[derive(Default)]
pub struct Image {
    pub buffer: Vec<u8>,
    size: usize,
    pub code_size: usize,
    pub pool_start: usize,
    /// When tracing, the code offset at which each source location starts.
    pub locations: Vec<(usize, Option<u16>)>,
    /// When tracing, each instruction that has a ModRM byte.
    pub trace: Vec<TracedInst>,
}

/// What the bytes at `offset` of an image are meant to encode.
#[derive(Debug)]
pub struct TracedInst {
    pub offset: usize,
    pub encoding: Encoding,
    pub fields: Fields,
    /// For a selected instruction, the sets of allocated registers that it must name, and that it may name.
    pub allocation: Option<(u64, u64)>,
}

impl Image {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.size]
    }
}

/// Code that is being written.
#[derive(Default)]
pub struct Assembler {
    /// The current section, whose entry in `sections` is empty meanwhile.
    open: Section,
    section_id: usize,
    sections: [Section; 3],
    labels: Vec<LabelLayout>,
    /// Where each forward jump ends, its label, and whether it is short.
    jumps: Vec<(usize, Label, bool)>,
    /// Where each pool offset is, and where its instruction ends.
    pool_uses: Vec<(usize, usize)>,
    /// Whether an instruction has used more than 16 bytes of a vector register.
    pub dirties_upper_halves: bool,
    /// Whether to record source locations and operands, for the disassembler and the verifier.
    pub is_tracing: bool,
    pub trace: Vec<TracedInst>,
}

impl Assembler {
    pub fn clear(&mut self) {
        self.switch_to(SectionId::Hot);
        for section in self.sections.iter_mut().chain([&mut self.open]) {
            section.len = 0;
            section.fixups.clear();
        }
        self.dirties_upper_halves = false;
    }

    pub fn switch_to(&mut self, section_id: SectionId) {
        std::mem::swap(&mut self.open, &mut self.sections[self.section_id]);
        self.section_id = section_id as usize;
        std::mem::swap(&mut self.open, &mut self.sections[self.section_id]);
    }

    /// The buffer for the next instruction. Enough bytes follow it to copy the section in multiples of [`COPY_BYTES`].
    #[inline(always)]
    fn reserve_inst(&mut self) -> &mut [u8; MAX_WRITE_BYTES] {
        let Section { bytes, len, .. } = &mut self.open;
        if bytes.len() < *len + MAX_WRITE_BYTES + COPY_BYTES {
            grow_buffer(bytes);
        }
        bytes[*len..].first_chunk_mut().expect("the buffer has been grown")
    }

    #[inline]
    fn add_fixup(&mut self, fixup: Fixup) {
        self.open.fixups.push((self.open.len as u32, fixup));
    }

    /// Writes an instruction that has no ModRM byte.
    #[inline]
    pub fn emit_bytes<const N: usize>(&mut self, bytes: [u8; N]) {
        self.reserve_inst()[..N].copy_from_slice(&bytes);
        self.open.len += N;
    }

    #[inline(never)]
    pub fn emit(&mut self, encoding: Encoding, fields: &Fields) {
        self.emit_inline(encoding, fields);
    }

    /// As [`Assembler::emit`], for the one caller that writes most instructions.
    #[inline(always)]
    pub fn emit_inline(&mut self, encoding: Encoding, fields: &Fields) {
        if self.is_tracing {
            self.trace_inst(encoding, *fields);
        }
        self.open.len += encode(encoding, fields, self.reserve_inst());
        self.dirties_upper_halves |= fields.size > 16;
        if fields.rm.kind == RmKind::Pool {
            self.add_fixup(Fixup::Pool(encoding.imm_bytes));
        }
    }

    #[cold]
    fn trace_inst(&mut self, encoding: Encoding, fields: Fields) {
        self.add_fixup(Fixup::Trace(self.trace.len() as u32));
        self.trace.push(TracedInst { offset: 0, encoding, fields, allocation: None });
    }

    /// Writes an instruction with two operands.
    #[inline]
    pub fn emit_reg_rm(&mut self, encoding: Encoding, size: u8, reg: u8, rm: Rm) {
        self.emit(encoding, &Fields::new(size, reg, rm));
    }

    /// Writes an instruction with an operand and an immediate.
    #[inline]
    pub fn emit_rm_imm(&mut self, encoding: Encoding, size: u8, rm: Rm, imm: i32) {
        self.emit(encoding, &Fields { imm, ..Fields::new(size, 0, rm) });
    }

    /// Makes the instructions that `write` adds, which must be few and use no constant, run only on `condition`.
    pub fn emit_conditionally(&mut self, condition: Condition, write: impl FnOnce(&mut Self)) {
        self.emit_bytes([0x70 | condition.negated().0, 0]);
        let start = self.open.len;
        write(self);
        self.open.bytes[start - 1] = (self.open.len - start) as u8;
    }

    #[inline]
    pub fn emit_jump(&mut self, condition: Option<Condition>, label: Label) {
        self.add_fixup(Fixup::Jump(condition, label));
    }

    #[inline]
    pub fn bind_label(&mut self, label: Label, aligned: bool) {
        let (here, fixup) = (self.open.len as u32, Fixup::Label(label, aligned));
        match self.open.fixups.last_mut() {
            Some((at, last @ Fixup::Jump(None, _))) if *at == here && *last == Fixup::Jump(None, label) => {
                *last = fixup
            }
            _ => self.add_fixup(fixup),
        }
    }

    /// Sets the source location of the next instructions.
    pub fn set_location(&mut self, location: Option<u16>) {
        self.add_fixup(Fixup::Location(location));
    }

    /// Writes the code, whose labels are numbered up to `last_label`, and `pool` after it.
    pub fn lay_out(&mut self, last_label: Label, pool: &[u8], image: &mut Image) {
        self.labels.clear();
        self.labels.resize(last_label.0 as usize + 1, LabelLayout::default());
        std::mem::swap(&mut self.open, &mut self.sections[self.section_id]);
        let max_size = self.estimate_offsets() + CACHE_LINE + COPY_BYTES + pool.len();
        if image.buffer.len() < max_size {
            image.buffer.resize(max_size, 0);
        }
        let mut out = Cursor { bytes: &mut image.buffer, len: 0 };
        self.copy_sections(&mut out, &mut image.locations);
        std::mem::swap(&mut self.open, &mut self.sections[self.section_id]);
        let Cursor { bytes, len } = out;
        for &(end, label, is_short) in &self.jumps {
            let distance = self.labels[label.0 as usize].offset.expect("every label is bound") - end as u32;
            if is_short {
                bytes[end - 1] = distance as u8;
            } else {
                bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
            }
        }
        const TRAP: u8 = 0xCC;
        let start = if pool.is_empty() { len } else { len.next_multiple_of(CACHE_LINE) };
        for &(at, end) in &self.pool_uses {
            let field = bytes[at..].first_chunk_mut().expect("it is in the code");
            *field = (u32::from_le_bytes(*field) + (start - end) as u32).to_le_bytes();
        }
        bytes[len..][..CACHE_LINE].fill(TRAP);
        bytes[start..][..pool.len()].copy_from_slice(pool);
        (image.code_size, image.pool_start, image.size) = (len, start, start + pool.len());
        image.trace = std::mem::take(&mut self.trace);
    }

    /// Computes the maximum offset of each label and the size of each loop, and returns the maximum code size.
    fn estimate_offsets(&mut self) -> usize {
        let mut before = 0;
        for section in &self.sections {
            for &(at, fixup) in &section.fixups {
                before += fixup.max_bytes();
                match fixup {
                    Fixup::Label(label, _) => self.labels[label.0 as usize].max_offset = at + before,
                    // A label that is still ahead starts no loop, so its size is never read.
                    Fixup::Jump(_, label) => {
                        let layout = &mut self.labels[label.0 as usize];
                        let size = at + before - layout.max_offset;
                        layout.loop_size = if size < 128 { size - 4 } else { size };
                    }
                    _ => {}
                }
            }
            before += section.len as u32;
        }
        before as usize
    }

    /// Copies the sections, with jumps and padding between their bytes.
    fn copy_sections(&mut self, out: &mut Cursor<'_>, locations: &mut Vec<(usize, Option<u16>)>) {
        locations.clear();
        self.jumps.clear();
        self.pool_uses.clear();
        let mut before = 0;
        for section in &self.sections {
            let mut copied = 0;
            for &(at, fixup) in &section.fixups {
                before += fixup.max_bytes();
                if let Fixup::Pool(imm_bytes) = fixup {
                    let end = out.len + at as usize - copied;
                    self.pool_uses.push((end - usize::from(imm_bytes) - 4, end));
                    continue;
                }
                out.copy(&section.bytes, std::mem::replace(&mut copied, at as usize)..at as usize);
                match fixup {
                    Fixup::Label(label, aligned) => {
                        let layout = &mut self.labels[label.0 as usize];
                        if aligned {
                            out.align(layout.loop_size as usize);
                        }
                        layout.offset = Some(out.len as u32);
                    }
                    Fixup::Jump(condition, label) => match self.labels[label.0 as usize] {
                        LabelLayout { offset: Some(offset), .. } => {
                            out.emit_jump(condition, offset as usize, out.len + 2 - offset as usize <= 128);
                        }
                        LabelLayout { max_offset, .. } => {
                            let is_short = max_offset - (at + before) < 128;
                            out.emit_jump(condition, 0, is_short);
                            self.jumps.push((out.len, label, is_short));
                        }
                    },
                    Fixup::Location(location) => locations.push((out.len, location)),
                    Fixup::Trace(index) => self.trace[index as usize].offset = out.len,
                    Fixup::Pool(_) => {}
                }
            }
            out.copy(&section.bytes, copied..section.len);
            before += section.len as u32;
        }
    }
}

#[cold]
fn grow_buffer(bytes: &mut Vec<u8>) {
    bytes.resize(2 * bytes.len() + 1024, 0);
}

impl Fixup {
    /// The maximum number of bytes that the layout inserts here.
    #[inline]
    fn max_bytes(self) -> u32 {
        match self {
            Self::Label(_, true) => CACHE_LINE as u32,
            Self::Jump(..) => MAX_JUMP_BYTES as u32,
            _ => 0,
        }
    }
}

/// The end of the image that is being written. What lies past it may be overwritten.
struct Cursor<'a> {
    bytes: &'a mut [u8],
    len: usize,
}

impl Cursor<'_> {
    /// Adds the first `count` of `bytes`.
    #[inline]
    fn append<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        self.bytes[self.len..][..N].copy_from_slice(&bytes);
        self.len += count;
    }

    #[inline]
    fn copy(&mut self, source: &[u8], Range { mut start, end }: Range<usize>) {
        while start < end {
            let bytes = *source[start..].first_chunk().expect("a section has spare capacity");
            self.append::<COPY_BYTES>(bytes, COPY_BYTES.min(end - start));
            start += COPY_BYTES;
        }
    }

    /// Pads to the next line, if a loop of `size` bytes then lies in fewer lines.
    fn align(&mut self, size: usize) {
        if size <= MAX_ALIGNED_LOOP && (self.len % CACHE_LINE + size).div_ceil(CACHE_LINE) > size.div_ceil(CACHE_LINE) {
            while !self.len.is_multiple_of(CACHE_LINE) {
                let count = (CACHE_LINE - self.len % CACHE_LINE).min(NOPS.len());
                self.append(NOPS[count - 1].to_le_bytes(), count);
            }
        }
    }

    #[inline]
    fn emit_jump(&mut self, condition: Option<Condition>, target: usize, is_short: bool) {
        let (opcode, opcode_len, len): (u64, _, _) = match (condition, is_short) {
            (Some(condition), true) => ((0x70 | condition.0).into(), 1, 2),
            (Some(condition), false) => (0x800F | u64::from(condition.0) << 8, 2, 6),
            (None, true) => (0xEB, 1, 2),
            (None, false) => (0xE9, 1, 5),
        };
        let distance = target.wrapping_sub(self.len + len) as u64;
        self.append((opcode | distance << (8 * opcode_len)).to_le_bytes(), len);
    }
}
