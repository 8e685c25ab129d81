//! The instructions. In each description, `a`, `b`, `c` and `d` are the operands in order.

use super::Type;
use crate::types::{Binary, Compare, Unary};

/// The index of an instruction, and the value that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

impl Value {
    /// An absent operand.
    pub const NONE: Self = Self(u32::MAX);

    /// The value of the instruction at `index`.
    #[inline]
    pub const fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// The instruction's index.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// This value, unless it is absent.
    #[inline]
    pub fn to_option(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// Memory that compiled code finds without being given a pointer in an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryRegion {
    /// The argument block.
    Arguments,
    /// The call's [`Frame`](crate::target::Frame).
    Frame,
    /// The constant block, which outlives the code.
    Constants,
    /// The kernel's tables, which outlive the code.
    Tables,
    /// Scratch memory on the stack, aligned to the widest vector.
    Stack,
}

/// What an instruction does.
///
/// A memory access goes to `a + b * scale + imm`, wrapping. `a` is a `u64`; `b` is a `u64` or absent; `scale` is 1, 2,
/// 4 or 8; `imm` fits an `i32`; `c` is absent or a mask for the accessed type. Lanes that are masked off touch no
/// memory and load as zero. No alignment is needed, and no `bool` is ever loaded or stored.
#[derive(Clone, Copy, Debug, Eq)]
#[repr(u8)]
pub enum Op {
    /// The bits `imm` in every lane; 0 or 1 for a mask.
    Const,
    /// An undefined value.
    Undef,
    /// The number at offset `imm` of a memory region, which does not change during the call.
    Arg(MemoryRegion),
    /// The address of offset `imm` of a memory region.
    Address(MemoryRegion),

    /// An operation on each lane of `a`.
    Unary(Unary),
    /// An operation on each lane of `a` and `b`. The count of a vector shift may be one scalar of the lane type.
    Binary(Binary),
    /// Compares each lane of `a` and `b`, which are numbers. Only floats are compared by `NotLt` and `NotLe`.
    Compare(Compare),
    /// `b` where `a` is true, else `c`. `a` is the condition type of the result, or one `bool`.
    Select,
    /// `a * b + c`, rounded once.
    MulAdd,
    /// `a as` the result type. A vector keeps its lane size, and a mask becomes integers that are 0 or 1.
    Cast,
    /// A `Cast` from floats to integers whose result is undefined where `as` would saturate, and for NaN.
    CastInRange,
    /// The bits of `a` as another type of the same size. Scalars stay scalars, and neither type is a mask or `bool`.
    /// A vector may also change its size: it keeps its low bytes, and any further ones are undefined.
    Bitcast,

    /// Reads memory. Unless `mutable`, nothing writes it while the result is in scope.
    Load {
        /// The multiplier of `b`.
        scale: u8,
        /// Whether stores can change the result.
        mutable: bool,
    },
    /// Writes `d` to memory.
    Store {
        /// The multiplier of `b`.
        scale: u8,
        /// Whether to bypass the cache. Such a store is unmasked and aligned, and a `Fence` follows before `Return`.
        stream: bool,
    },

    /// Runs the region up to its `Else`, at `imm`, if the `bool` `a` is true.
    If,
    /// Starts the else arm of an `If`, which ends at `imm`.
    Else,
    /// Ends the `If` at `imm`.
    EndIf,
    /// Starts a region that repeats, and ends at `imm`.
    Loop,
    /// Jumps back to the `Loop` at `imm`.
    EndLoop,
    /// Starts a region that runs once, and ends at `imm`.
    Block,
    /// Ends the `Block` at `imm`.
    EndBlock,
    /// Leaves the enclosing `Loop` or `Block` at `imm` if the `bool` `a` is true.
    Exit,
    /// Assigns `a` to the `Phi` at `imm`: a block argument.
    Pass,
    /// The value that was last passed here.
    Phi,

    /// Loop IR: the element's index along an axis.
    Dim(u8),
    /// Loop IR: the address of the first element of the slice or view parameter `imm`.
    Base,
    /// Loop IR: the extent of an axis of the slice or view parameter `imm`.
    Extent(u8),
    /// Loop IR: the stride, in elements, of an axis of the view parameter `imm`, as a `u64`.
    Stride(u8),
    /// Loop IR: the previous value of the output's scalar field `imm`.
    Previous,
    /// Loop IR: in the outlined body of a loop, the value `imm` of the function that contains the loop.
    Capture,
    /// Loop IR: `a` is the result for the output's scalar field `imm`. These are the last instructions.
    Output,
    /// Loop IR: returns `a`, and faults unless `a < b`. All three are `u64`.
    Bound,
    /// Loop IR: faults unless the `bool` `a` is true.
    Check,

    /// The vector at offset `imm` of the function's data.
    Data,
    /// The scalar `a` in every lane. A `bool` becomes a mask.
    Splat,
    /// Lane `imm` of the vector `a`.
    Extract,
    /// The vector `a` with the scalar `b` in lane `imm`.
    Insert,
    /// Some lanes of `a`, each `as` a type that is at least as wide: with `n` result lanes, those from `imm * n` on.
    /// Integers, floats and masks keep their kind, except that 32-bit integers may become `f64`, and `f32` 64-bit
    /// integers as in `CastInRange`.
    Widen,
    /// The lanes of `a`, then of `b` if present, each `as` a type that is at most as wide. Integers, floats and
    /// masks keep their kind, except that 64-bit integers may become `f32`, and `f64` 32-bit integers as in
    /// `CastInRange`.
    Narrow,
    /// Selects lanes by the byte indices at offset `imm` of the function's data, one for each lane. The lanes of `b`,
    /// if present, are numbered after those of `a`. Operands and result have one vector type.
    Shuffle,
    /// A `Shuffle` by the vector `c`, of unsigned integers as wide as the lanes, modulo the number of source lanes.
    Permute,
    /// For each byte of `b`, which is below 16, that byte of the same 16-byte block of `a`. Both fill whole blocks.
    PermuteBytes,
    /// For each pair of adjacent lanes of the `i16` vectors `a` and `b`, the wrapping sum of its products, as an `i32`.
    DotPairs,
    /// The lanes of `a` in which the mask `b` is true, moved to the front. The remaining lanes are undefined.
    Compress,
    /// Whether any lane of the mask `a` is true.
    Any,
    /// The mask `a` as a `u64`, with a bit for each lane and zeros above.
    MaskBits,
    /// The mask whose lane `k` is true if `imm + k < a`. `a` is a `u64` of at most 64, and `imm + k` is below 64.
    FirstLanes,
    /// A `Load` for each lane, where `b` is a vector of `i32` or `i64` with as many lanes as the result.
    Gather {
        /// The multiplier of `b`.
        scale: u8,
        /// Whether stores can change the result.
        mutable: bool,
    },
    /// A `Store` for each lane, to distinct addresses that are formed as in `Gather`.
    Scatter {
        /// The multiplier of `b`.
        scale: u8,
    },
    /// A hint that an address will be read soon. It never faults.
    Prefetch {
        /// The multiplier of `b`.
        scale: u8,
    },
    /// Orders streaming stores before later ones.
    Fence,
    /// Returns the `u32` `a`, a [`Status`](crate::target::Status). It is the last instruction.
    Return,
}

/// A derived comparison is too large to inline, and so to shrink to one test where the right side is constant.
impl PartialEq for Op {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        use Op::*;
        std::mem::discriminant(self) == std::mem::discriminant(other)
            && match (*other, *self) {
                (Arg(a), Arg(b)) | (Address(a), Address(b)) => a == b,
                (Unary(a), Unary(b)) => a == b,
                (Binary(a), Binary(b)) => a == b,
                (Compare(a), Compare(b)) => a == b,
                (Load { scale: a, mutable: x }, Load { scale: b, mutable: y })
                | (Store { scale: a, stream: x }, Store { scale: b, stream: y })
                | (Gather { scale: a, mutable: x }, Gather { scale: b, mutable: y }) => (a, x) == (b, y),
                (Dim(a), Dim(b)) | (Extent(a), Extent(b)) | (Stride(a), Stride(b)) => a == b,
                (Scatter { scale: a }, Scatter { scale: b }) | (Prefetch { scale: a }, Prefetch { scale: b }) => a == b,
                _ => true,
            }
    }
}

impl Op {
    /// Whether the instruction must stay even if nothing uses its value.
    #[inline]
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(self, Store { .. } | Scatter { .. } | Prefetch { .. } | Fence | Return | Output | Bound | Check)
    }

    /// Whether the instruction is a marker, a `Pass` or a `Phi`.
    #[inline]
    pub fn is_control(self) -> bool {
        use Op::*;
        matches!(self, If | Else | EndIf | Loop | EndLoop | Block | EndBlock | Exit | Pass | Phi)
    }

    /// The multiplier of the index of a memory access.
    #[inline]
    pub fn scale(self) -> Option<u8> {
        use Op::*;
        match self {
            Load { scale, .. }
            | Store { scale, .. }
            | Gather { scale, .. }
            | Scatter { scale }
            | Prefetch { scale } => Some(scale),
            _ => None,
        }
    }
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its index in the graph's table of source locations.
    pub location: u16,
    /// Its operands, with [`Value::NONE`] for each that is absent.
    pub args: [Value; 4],
    /// An immediate, whose meaning depends on the op.
    pub imm: u64,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    /// An instruction with up to four operands and an immediate of zero.
    #[inline]
    pub fn new<const N: usize>(op: Op, ty: Type, operands: [Value; N]) -> Self {
        let args = std::array::from_fn(|k| if k < N { operands[k] } else { Value::NONE });
        Self { op, ty, location: 0, args, imm: 0 }
    }

    /// This instruction with the immediate `imm`.
    #[inline]
    pub fn with_imm(self, imm: u64) -> Self {
        Self { imm, ..self }
    }

    /// Whether its register may hold any bits. An undefined `bool` must still be 0 or 1, or `true | it` would not be.
    #[inline]
    pub fn is_arbitrary(&self) -> bool {
        self.op == Op::Undef && self.ty != Type::BOOL
    }

    /// The operands that are present.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let args = self.args;
        (0..args.len()).filter_map(move |k| args[k].to_option())
    }

    /// The instruction that a marker or a `Pass` points to.
    #[inline]
    pub fn target(&self) -> Value {
        Value(self.imm as u32)
    }

    /// The address of a memory access.
    #[inline]
    pub fn address(&self) -> Address {
        let scale = self.op.scale().unwrap_or(1);
        Address { base: self.args[0], index: self.args[1], scale, offset: self.imm as i32 }
    }
}

/// The address `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// A `u64`.
    pub base: Value,
    /// A `u64`, a vector of signed integers, or absent.
    pub index: Value,
    /// 1, 2, 4 or 8.
    pub scale: u8,
    /// A number of bytes.
    pub offset: i32,
}

impl Address {
    /// The address `base`.
    #[inline]
    pub fn from_base(base: Value) -> Self {
        Self { base, index: Value::NONE, scale: 1, offset: 0 }
    }

    /// This address plus `bytes`.
    #[inline]
    pub fn offset_by(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}
