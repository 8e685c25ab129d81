//! Integers that change by a constant stride from lane to lane. They stay in scalar registers until lanes are needed.

use super::builder::VectorBuilder;
use crate::ssa::{Address, Builder, Op, Value, Values};
use crate::types::{Binary, Scalar};

/// For the element with index `i`, the integer `offset + constant + stride * i`, computed in `u64` and wrapped to its
/// own type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Affine {
    pub offset: Value,
    /// Separate from `offset`, so that neighbouring accesses share an address and a check.
    pub constant: i64,
    pub stride: Value,
}

impl Affine {
    /// The `u64` `offset` in every lane.
    pub fn from_offset(b: &mut Builder, offset: Value) -> Self {
        Self { offset, constant: 0, stride: b.u64(0) }
    }

    /// `bits` in every lane.
    pub fn from_constant(b: &mut Builder, bits: u64) -> Self {
        let zero = b.u64(0);
        Self { offset: zero, constant: bits as i64, stride: zero }
    }

    /// The integer `scalar` in every lane. Its sign is extended, which keeps `x - 1` close to `x` in every type.
    pub fn from_uniform(b: &mut Builder, scalar: Value) -> Self {
        let signed = b.cast(b.ty(scalar).elem.signed(), scalar);
        let wide = b.cast(Scalar::U64, signed);
        if let Some(bits) = b.as_constant(wide) {
            return Self::from_constant(b, bits);
        }
        let (offset, constant) = b.match_binary_imm(Binary::Add, wide).unwrap_or((wide, 0));
        Self { constant: constant as i64, ..Self::from_offset(b, offset) }
    }

    /// Evaluates this for the element with index 0.
    pub fn evaluate_origin(self, b: &mut Builder) -> Value {
        b.binary_imm(Binary::Add, self.offset, self.constant as u64)
    }

    /// Evaluates this for the element with `index`.
    pub fn evaluate_at(self, b: &mut Builder, index: Value) -> Value {
        let distance = b.mul(index, self.stride);
        Self { offset: b.add(self.offset, distance), ..self }.evaluate_origin(b)
    }

    /// Evaluates this in the first and the last lane of the vector that begins at `start`.
    pub fn evaluate_ends(self, b: &mut VectorBuilder<'_>, start: Value) -> [Value; 2] {
        let (first, last_lane) = (self.evaluate_at(b, start), b.lanes - 1);
        let span = b.binary_imm(Binary::Mul, self.stride, last_lane.into());
        [first, b.add(first, span)]
    }

    /// Evaluates this, as `elem`s, in every lane of the vector that begins at `start`.
    pub fn evaluate_lanes(self, b: &mut VectorBuilder<'_>, start: Value, elem: Scalar) -> Values {
        let first = self.evaluate_at(b, start);
        let first = b.cast(elem, first);
        let (first, ramp) = (b.splat_parts(first), b.emit_ramp(self.stride, elem));
        b.map_parts(Op::Binary(Binary::Add), [&first, &ramp])
    }

    /// Returns `address` with this as its index, for the element at `start`. The loop-invariant terms go to the base,
    /// and a small constant to the offset.
    pub fn index_address(self, b: &mut Builder, address: Address, start: Value) -> Address {
        let bytes = self.constant.checked_mul(address.scale.into()).filter(|bytes| bytes.unsigned_abs() < 1 << 24);
        let invariant = if bytes.is_some() { self.offset } else { self.evaluate_origin(b) };
        let invariant = b.binary_imm(Binary::Mul, invariant, address.scale.into());
        let (base, index) = (b.add(address.base, invariant), b.mul(start, self.stride));
        Address { base, index, ..address.offset_by(bytes.unwrap_or(0) as i32) }
    }

    /// Multiplies this by the `u64` `factor`.
    pub fn scale_by(self, b: &mut Builder, factor: Value) -> Self {
        let stride = b.mul(self.stride, factor);
        let (offset, constant) = match b.as_constant(factor) {
            Some(bits) => (self.offset, self.constant.wrapping_mul(bits as i64)),
            None => (self.evaluate_origin(b), 0),
        };
        Self { offset: b.mul(offset, factor), constant, stride }
    }

    /// Adds or subtracts `other`, as `op` says.
    pub fn combine_with(self, b: &mut Builder, op: Binary, other: Self) -> Self {
        let constant = op.eval(Scalar::I64, self.constant as u64, other.constant as u64) as i64;
        Self {
            offset: b.binary(op, self.offset, other.offset),
            constant,
            stride: b.binary(op, self.stride, other.stride),
        }
    }
}
