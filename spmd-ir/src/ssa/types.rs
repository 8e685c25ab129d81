//! The types of SSA values.

use std::fmt;

use crate::types::Scalar;

/// Whether a [`Type`] is void, a scalar, a vector or a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// No value.
    Void,
    /// One value.
    Scalar,
    /// A number in each lane.
    Vector,
    /// A `bool` in each lane.
    Mask,
}

/// The type of a value that fits one register.
///
/// A vector or mask has a power of two of lanes, at least two. It may fill only the low part of a register, and the
/// rest is then undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The type of each lane. For a mask, the unsigned integer as wide as the lanes that it selects.
    pub elem: Scalar,
    /// The kind of type.
    pub kind: TypeKind,
    /// The number of lanes; 1 for a scalar.
    pub lanes: u8,
}

impl Type {
    /// The type of an instruction without a result.
    pub const VOID: Self = Self { elem: Scalar::Bool, kind: TypeKind::Void, lanes: 0 };
    /// One `bool`.
    pub const BOOL: Self = Self::scalar(Scalar::Bool);
    /// One `u64`: an address, an index or a length.
    pub const U64: Self = Self::scalar(Scalar::U64);

    /// One value of type `elem`.
    #[inline]
    pub const fn scalar(elem: Scalar) -> Self {
        Self { elem, kind: TypeKind::Scalar, lanes: 1 }
    }

    /// `lanes` numbers of type `elem`.
    #[inline]
    pub const fn vector(elem: Scalar, lanes: u32) -> Self {
        Self { elem, kind: TypeKind::Vector, lanes: lanes as u8 }
    }

    /// This type with another element type.
    #[inline]
    pub const fn with_elem(self, elem: Scalar) -> Self {
        Self { elem, ..self }
    }

    /// The type of a comparison of values of this type.
    #[inline]
    pub const fn condition(self) -> Self {
        if self.is_scalar() { Self::BOOL } else { Self { elem: self.elem.unsigned(), kind: TypeKind::Mask, ..self } }
    }

    /// The type of the value in each lane: `bool` for a mask.
    #[inline]
    pub const fn lane(self) -> Scalar {
        if self.is_mask() { Scalar::Bool } else { self.elem }
    }

    /// Whether this is one value.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        matches!(self.kind, TypeKind::Scalar)
    }

    /// Whether this is a vector of numbers.
    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self.kind, TypeKind::Vector)
    }

    /// Whether this is a mask.
    #[inline]
    pub const fn is_mask(self) -> bool {
        matches!(self.kind, TypeKind::Mask)
    }

    /// The size of all lanes together.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.elem.bytes() * self.lanes as u32
    }
}

impl From<Scalar> for Type {
    #[inline]
    fn from(elem: Scalar) -> Self {
        Self::scalar(elem)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            TypeKind::Void => f.write_str("()"),
            TypeKind::Scalar => write!(f, "{}", self.elem),
            TypeKind::Vector => write!(f, "{}x{}", self.elem, self.lanes),
            TypeKind::Mask => write!(f, "m{}x{}", self.elem.bits(), self.lanes),
        }
    }
}
