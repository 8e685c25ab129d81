//! A builder method for each common instruction, which infers the result type.

use super::{Address, Builder, Inst, MemoryRegion, Op, Type, Value};
use crate::types::{Binary, Compare, Scalar, Unary};

macro_rules! binary_methods {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("[`Binary::", stringify!($op), "`] of `a` and `b`.")]
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.binary(Binary::$op, a, b)
        }
    )*};
}

impl Builder {
    /// A `u64` constant.
    #[inline]
    pub fn u64(&mut self, value: u64) -> Value {
        self.constant(Type::U64, value)
    }

    /// A `bool` constant.
    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, value.into())
    }

    /// `value` in every lane of the float type `ty`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, ty.elem.round(value))
    }

    /// The vector whose lane `k` has the bits `lane(k)`.
    pub fn vector(&mut self, ty: Type, lane: impl Fn(u32) -> u64) -> Value {
        let (mut bytes, size) = ([0; 64 + 8], ty.elem.bytes());
        for k in 0..u32::from(ty.lanes) {
            bytes[(k * size) as usize % 64..][..8].copy_from_slice(&lane(k).to_le_bytes());
        }
        let offset = self.intern_data(&bytes[..ty.bytes() as usize]);
        self.insert_unfolded(&Inst::new(Op::Data, ty, []).with_imm(offset))
    }

    /// Any value of type `ty`.
    pub fn undef(&mut self, ty: impl Into<Type>) -> Value {
        self.insert_unfolded(&Inst::new(Op::Undef, ty.into(), []))
    }

    /// The number at `offset` of `region`, which does not change during the call.
    pub fn arg(&mut self, ty: Scalar, region: MemoryRegion, offset: u32) -> Value {
        self.insert_unfolded(&Inst::new(Op::Arg(region), ty.into(), []).with_imm(offset.into()))
    }

    /// The address of `offset` of `region`.
    pub fn address(&mut self, region: MemoryRegion, offset: u32) -> Value {
        self.insert_unfolded(&Inst::new(Op::Address(region), Type::U64, []).with_imm(offset.into()))
    }

    /// `op` of `a`.
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.push(Inst::new(Op::Unary(op), self.ty(a), [a]))
    }

    /// `!a`.
    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    /// `op` of `a` and `b`.
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::Binary(op), self.ty(a), [a, b]))
    }

    binary_methods!(add Add, sub Sub, mul Mul, and And, or Or, xor Xor, and_not AndNot, min Min, max Max);

    /// `op` of `a` and the constant `bits`.
    pub fn binary_imm(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let ty = if op.is_shift() { self.ty(a).elem.into() } else { self.ty(a) };
        // Addresses are full of these, and no constant need be made to fold them.
        if ty == Type::U64
            && matches!((op, bits), (Binary::Add | Binary::Sub | Binary::SaturatingSub, 0) | (Binary::Mul, 1))
        {
            return a;
        }
        let b = self.constant(ty, bits);
        self.binary(op, a, b)
    }

    /// Compares `a` with `b`.
    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::Compare(op), self.ty(a).condition(), [a, b]))
    }

    /// Compares `a` with the constant `bits`.
    pub fn compare_imm(&mut self, op: Compare, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    /// `a` where `condition` is true, else `b`.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::Select, self.ty(a), [condition, a, b]))
    }

    /// `a * b + c`, rounded once.
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.push(Inst::new(Op::MulAdd, self.ty(a), [a, b, c]))
    }

    /// `a as to`. A vector or mask keeps its lane size.
    pub fn cast(&mut self, to: Scalar, a: Value) -> Value {
        let from = self.ty(a);
        let ty = if from.is_scalar() { to.into() } else { Type::vector(to, from.lanes.into()) };
        self.push(Inst::new(Op::Cast, ty, [a]))
    }

    /// The bits of `a` as values of type `to`. A vector keeps its size.
    pub fn bitcast(&mut self, to: Scalar, a: Value) -> Value {
        let from = self.ty(a);
        let ty = if from.is_scalar() { to.into() } else { Type::vector(to, from.bytes() / to.bytes()) };
        self.reinterpret(ty, a)
    }

    /// The bits of `a` as a value of type `ty`. A vector may change its size.
    pub fn reinterpret(&mut self, ty: Type, a: Value) -> Value {
        self.push(Inst::new(Op::Bitcast, ty, [a]))
    }

    /// The scalar `a` in every lane of `ty`.
    pub fn splat(&mut self, ty: Type, a: Value) -> Value {
        self.push(Inst::new(Op::Splat, ty, [a]))
    }

    /// One lane of the vector `a`.
    pub fn extract(&mut self, a: Value, lane: u32) -> Value {
        self.push(Inst::new(Op::Extract, self.ty(a).elem.into(), [a]).with_imm(lane.into()))
    }

    /// The vector `a` with `value` in one lane.
    pub fn insert(&mut self, a: Value, value: Value, lane: u32) -> Value {
        self.push(Inst::new(Op::Insert, self.ty(a), [a, value]).with_imm(lane.into()))
    }

    /// The vector whose lane `k` is lane `select_lane(k)` of the concatenation of `a` and `b`.
    pub fn shuffle(&mut self, a: Value, b: Value, select_lane: impl Fn(u32) -> u32) -> Value {
        let ty = self.ty(a);
        let mut lane_indices = [0; 64];
        let lane_indices = &mut lane_indices[..ty.lanes.into()];
        (0..).zip(lane_indices.iter_mut()).for_each(|(k, slot)| *slot = select_lane(k) as u8);
        let offset = self.intern_data(lane_indices);
        self.push(Inst::new(Op::Shuffle, ty, [a, b]).with_imm(offset))
    }

    /// Whether any lane of `mask` is true.
    pub fn any(&mut self, mask: Value) -> Value {
        self.push(Inst::new(Op::Any, Type::BOOL, [mask]))
    }

    /// `mask` as a `u64` with a bit for each lane.
    pub fn mask_bits(&mut self, mask: Value) -> Value {
        self.push(Inst::new(Op::MaskBits, Type::U64, [mask]))
    }

    /// Adds a memory access. `mask` and `value` may be absent.
    pub fn access(&mut self, op: Op, ty: Type, address: Address, mask: Value, value: Value) -> Value {
        let offset = i64::from(address.offset) as u64;
        self.push(Inst::new(op, ty, [address.base, address.index, mask, value]).with_imm(offset))
    }

    /// Reads memory that nothing writes. `mask` may be absent.
    pub fn load(&mut self, ty: impl Into<Type>, address: Address, mask: Value) -> Value {
        self.access(Op::Load { scale: address.scale, mutable: false }, ty.into(), address, mask, Value::NONE)
    }

    /// Reads memory that stores can change. `mask` may be absent.
    pub fn load_mutable(&mut self, ty: impl Into<Type>, address: Address, mask: Value) -> Value {
        self.access(Op::Load { scale: address.scale, mutable: true }, ty.into(), address, mask, Value::NONE)
    }

    /// Writes `value` to memory. `mask` may be absent.
    pub fn store(&mut self, address: Address, mask: Value, value: Value) {
        self.access(Op::Store { scale: address.scale, stream: false }, Type::VOID, address, mask, value);
    }
}
