//! Moves between lanes, and between lanes and scalars.

use std::array;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I16, I16X8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use spmd_ir::ssa::{Inst, Op, Type};

use super::legality::VECTOR_BYTES;
use super::translate::{Translator, register_type};

/// For each byte of a result, its index in the concatenation of two registers.
type ByteIndices = [u8; VECTOR_BYTES as usize];

/// The byte indices that select lane `source_lane(k)` for each lane `k` of `size` bytes.
fn to_byte_indices(size: u32, source_lane: impl Fn(u32) -> u32) -> ByteIndices {
    array::from_fn(|byte| (source_lane(byte as u32 / size) * size + byte as u32 % size) as u8)
}

/// Whether `bytes` move whole lanes of `size` bytes.
fn moves_whole_lanes(bytes: &ByteIndices, size: u32) -> bool {
    *bytes == to_byte_indices(size, |k| u32::from(bytes[(k * size) as usize]) / size)
}

/// Whether `bytes` take lanes from the same half of each register in turn.
fn is_interleave(bytes: &ByteIndices) -> bool {
    [1, 2, 4, 8].into_iter().any(|size| {
        let lanes = VECTOR_BYTES / size;
        [0, lanes / 2].into_iter().any(|first| *bytes == to_byte_indices(size, |k| first + k / 2 + k % 2 * lanes))
    })
}

impl Translator<'_> {
    pub(super) fn translate_lane_op(&mut self, inst: &Inst) -> Value {
        let (ty, operand, x) = (register_type(inst.ty), self.function[inst.args[0]].ty, self.use_value(inst.args[0]));
        let y = inst.args[1].to_option().map_or(x, |second| self.use_value(second));
        match inst.op {
            Op::Splat if inst.ty.is_mask() => {
                let ones = self.ins().bmask(ty.lane_type(), x);
                self.ins().splat(ty, ones)
            }
            Op::Splat => self.ins().splat(ty, x),
            Op::Extract => self.ins().extractlane(x, inst.imm as u8),
            Op::Insert => self.ins().insertlane(x, y, inst.imm as u8),
            Op::Shuffle => {
                let (data, count) = (&self.function.data[inst.imm as usize..], u32::from(inst.ty.lanes));
                let source_lane = |k: u32| u32::from(data[(k % count) as usize]);
                let size = inst.ty.elem.bytes();
                let shuffled =
                    self.shuffle(size, x, y, |k| source_lane(k) % count + source_lane(k) / count * ty.lane_count());
                self.bitcast(ty, shuffled)
            }
            Op::PermuteBytes if self.features.neon => self.ins().swizzle(x, y),
            Op::PermuteBytes => self.ins().x86_pshufb(x, y),
            Op::Any if self.features.neon && operand.bytes() == VECTOR_BYTES => self.ins().vany_true(x),
            Op::Any => {
                let bytes = self.bitcast(I8X16, x);
                let bits = self.extract_mask_bits(Type { lanes: operand.bytes() as u8, ..operand }, bytes);
                self.ins().icmp_imm_u(IntCC::NotEqual, bits, 0)
            }
            Op::MaskBits => {
                let bits = self.extract_mask_bits(operand, x);
                self.ins().uextend(I64, bits)
            }
            op => unreachable!("{op:?} is legalized"),
        }
    }

    /// A bit for each of the first `ty.lanes` lanes of `mask`.
    fn extract_mask_bits(&mut self, ty: Type, mask: Value) -> Value {
        let bits = self.ins().vhigh_bits(I32, mask);
        let is_full = u32::from(ty.lanes) == self.type_of(mask).lane_count();
        if is_full { bits } else { self.ins().band_imm_u(bits, (1 << ty.lanes) - 1) }
    }

    /// The bytes whose lane `k`, of `size` bytes, is lane `source_lane(k)` of the concatenation of `x` and `y`.
    pub(super) fn shuffle(&mut self, size: u32, x: Value, y: Value, source_lane: impl Fn(u32) -> u32) -> Value {
        let (bytes, sources) = (to_byte_indices(size, source_lane), [x, y].map(|source| self.bitcast(I8X16, source)));
        if self.features.ssse3 || is_interleave(&bytes) {
            let sources = if x == y { [sources[0]; 2] } else { sources };
            self.shuffle_bytes(sources, bytes)
        } else if moves_whole_lanes(&bytes, 4) {
            self.shuffle_dwords(sources, array::from_fn(|k| u32::from(bytes[4 * k]) / 4))
        } else {
            self.shuffle_by_scalars(sources, bytes)
        }
    }

    fn shuffle_bytes(&mut self, [x, y]: [Value; 2], bytes: ByteIndices) -> Value {
        let bytes = self.cursor.func.dfg.immediates.push(bytes[..].into());
        self.ins().shuffle(x, y, bytes)
    }

    /// SSE2 takes any two 32-bit lanes of one register, and then any two of another.
    fn shuffle_dwords(&mut self, sources: [Value; 2], words: [u32; 4]) -> Value {
        let mut shuffle_pairs = |sources, lanes: [u32; 4]| {
            self.shuffle_bytes(sources, to_byte_indices(4, |k| lanes[k as usize] % 4 + k / 2 * 4))
        };
        let from = words.map(|word| sources[word as usize / 4]);
        if from[0] == from[1] && from[2] == from[3] {
            return shuffle_pairs([from[0], from[2]], words);
        }
        let halves =
            [0, 2].map(|k| shuffle_pairs([from[k], from[k + 1]], [words[k], words[k], words[k + 1], words[k + 1]]));
        shuffle_pairs(halves, [0, 2, 0, 2])
    }

    /// SSE2 moves 16-bit lanes through general registers.
    fn shuffle_by_scalars(&mut self, sources: [Value; 2], bytes: ByteIndices) -> Value {
        let pairs = sources.map(|source| self.bitcast(I16X8, source));
        let result = (0..).zip(bytes.as_chunks().0).fold(pairs[0], |result, (lane, &[low, high])| {
            let pair = if low % 2 == 0 && high == low + 1 {
                self.ins().extractlane(pairs[usize::from(low / 16)], low % 16 / 2)
            } else {
                let [low, high] = [low, high].map(|byte| {
                    let byte = self.ins().extractlane(sources[usize::from(byte / 16)], byte % 16);
                    self.ins().uextend(I16, byte)
                });
                let high = self.ins().ishl_imm_u(high, i64::from(I8.bits()));
                self.ins().bor(low, high)
            };
            self.ins().insertlane(result, pair, lane)
        });
        self.bitcast(I8X16, result)
    }
}
