//! Legalization: builds what no single instruction does, once for all back ends.
//!
//! The public functions work on whole varying values. In a loop of N lanes, such a value is its **parts**: as many
//! registers of its [`part_type`] as N lanes need, in lane order. A mask that is passed in may have any lane size,
//! and an empty one means every lane.
//!
//! The rest rewrites an instruction that a machine lacks into simpler ones, which may be rewritten in turn. That
//! ends at the **baseline**, which every machine supports:
//!
//! | on | instructions |
//! |---|---|
//! | all | `Add`, `Sub`, logic, `Select`, `Bitcast`, unmasked `Load` and `Store`; float `Mul`, `Div`, `Sqrt` and `Compare` |
//! | scalars | `Mul`, `Compare`; `Shl`, `Shr` and `Div` on 32 and 64 bits; 64-bit `MulHi`; `Cast` among integers, among floats and from `i64`; `CastInRange` to `i64` |
//! | vectors | `Mul` on 16 and 32 bits; `MulWide`; `Shl` and unsigned `Shr` by a scalar on 16 bits and more; `Eq`; signed `Lt`; `Cast` from masks and `i32`; `CastInRange` to `i32` |
//! | lanes | `Data`, `Splat`, `Extract`, `Insert`, `Shuffle`, `Any`, `MaskBits`; `Widen` and `Narrow` within a kind of type; `Widen` from `i32` to `f64` |

mod bits;
mod cast;
mod compress;
mod divide;
mod float;
mod fma;
mod gather;
mod integer;
mod lanes;
mod lookup;
mod masked;
mod parts;
mod shift;
mod shuffle;
mod strided;

pub use cast::convert;
pub use compress::store_active_indices;
pub use gather::{gather, gather_blocks, load_strided_blocks, load_strided_scalars, scatter, store_strided_scalars};
pub(crate) use lanes::{BLOCK_BYTES, from_lanes};
pub use lookup::{look_up_in_registers, max_lookup_entries, max_permute_entries};
pub use parts::{part_type, reduce_lanes, resize_mask};
pub use strided::{load_strided, store_fields};

use crate::ssa::{Builder, Inst, Legalizer, Op, Type, Value};
use crate::target::Machine;
use crate::types::{Binary, Unary};

impl<M: Machine> Legalizer for M {
    fn max_vector_bytes(&self) -> u32 {
        self.vector_bytes()
    }

    fn is_legal(&self, inst: &Inst, builder: &Builder) -> bool {
        self.supports(inst, builder)
    }

    fn legalize(&self, inst: Inst, builder: &mut Builder) -> Value {
        legalize_inst(builder, inst)
    }
}

/// Builds the equivalent of `inst`, which the builder's machine does not support.
///
/// Only a float `Rem`, a `Compress` and a masked `Load`, `Store` or `Scatter` open regions.
fn legalize_inst(b: &mut Builder, inst: Inst) -> Value {
    let [x, y, z, _] = inst.args;
    let is_float = inst.ty.elem.is_float();
    let legalized = match inst.op {
        Op::Unary(op) if is_float => float::legalize_unary(b, op, x),
        Op::Unary(op @ (Unary::Neg | Unary::Not | Unary::Abs)) => Some(integer::legalize_unary(b, op, x)),
        Op::Unary(op) => bits::legalize_unary(b, op, x),
        Op::Binary(op) if is_float => float::legalize_binary(b, op, x, y),
        Op::Binary(op) if op.is_shift() => Some(shift::legalize_shift(b, op, x, y)),
        Op::Binary(op @ (Binary::Div | Binary::Rem)) => Some(divide::legalize_division(b, op, x, y)),
        Op::Binary(op) => integer::legalize_binary(b, op, x, y),
        Op::Compare(op) => integer::legalize_compare(b, op, x, y),
        Op::MulAdd => Some(fma::legalize_mul_add(b, x, y, z)),
        Op::Cast => Some(cast::legalize_cast(b, inst.ty.elem, x)),
        Op::CastInRange => Some(cast::legalize_cast_in_range(b, inst.ty.elem, x)),
        Op::Widen => Some(cast::legalize_widen(b, inst)),
        Op::Narrow => Some(cast::legalize_narrow(b, inst)),
        Op::Permute => Some(lookup::legalize_permute(b, inst)),
        Op::DotPairs => {
            let [x, y] = [x, y].map(|factor| lanes::extend_even_and_odd(b, factor));
            let [even, odd] = [0, 1].map(|k| b.mul(x[k], y[k]));
            Some(b.add(even, odd))
        }
        Op::Compress => Some(compress::legalize_compress(b, x, y)),
        Op::FirstLanes => Some(masked::legalize_first_lanes(b, inst)),
        Op::Load { .. } | Op::Store { .. } => Some(masked::legalize_access(b, inst)),
        Op::Gather { .. } => Some(gather::legalize_gather(b, inst)),
        Op::Scatter { .. } => Some(gather::legalize_scatter(b, inst)),
        // Both only affect speed: a machine without `Fence` has no streaming stores.
        Op::Prefetch { .. } | Op::Fence => Some(b.undef(Type::VOID)),
        _ => None,
    };
    legalized.unwrap_or_else(|| panic!("{inst:?} is in the baseline of every machine"))
}
