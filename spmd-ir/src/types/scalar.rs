//! Scalar types.
//!
//! A value is represented by its bits in a `u64`, zero-extended. A `bool` is 0 or 1.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A primitive type. `usize` and `isize` are the 64-bit integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the Rust type of that name")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Scalar {
    /// Every type.
    pub const ALL: [Self; 11] = {
        use Scalar::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
    };

    /// The integer type of `bytes` bytes: 1, 2, 4 or 8.
    #[inline]
    pub const fn int(bytes: u32, signed: bool) -> Self {
        Self::ALL[if signed { 1 } else { 5 } + bytes.trailing_zeros() as usize]
    }

    /// The size in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        const BYTES: &[u32; 11] = &[1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8];
        BYTES[self as usize]
    }

    /// The number of bits in a value: 1 for `bool`.
    #[inline]
    pub const fn bits(self) -> u32 {
        const BITS: &[u32; 11] = &[1, 8, 16, 32, 64, 8, 16, 32, 64, 32, 64];
        BITS[self as usize]
    }

    /// Whether this is `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is an integer type.
    #[inline]
    pub const fn is_int(self) -> bool {
        !matches!(self, Self::Bool | Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer type of the same size.
    #[inline]
    pub const fn unsigned(self) -> Self {
        Self::int(self.bytes(), false)
    }

    /// The signed integer type of the same size.
    #[inline]
    pub const fn signed(self) -> Self {
        Self::int(self.bytes(), true)
    }

    /// The type that is loaded and stored for this one: a `bool` is stored as a byte, and any nonzero byte is true.
    pub(crate) fn storage_type(self) -> Self {
        if self == Self::Bool { Self::U8 } else { self }
    }

    /// The value with every bit set.
    #[inline]
    pub const fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The value with only its top bit set.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The minimum and maximum value of an integer type or of `bool`.
    #[inline]
    pub const fn value_range(self) -> (i128, i128) {
        let sign = self.sign_bit() as i128;
        if self.is_signed() { (-sign, sign - 1) } else { (0, self.all_ones() as i128) }
    }

    /// The integer that `bits` represent.
    #[inline]
    pub const fn to_int(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((bits << unused) as i64 >> unused) as i128 } else { bits as i128 }
    }

    /// The bits of `value`, wrapped to this integer type.
    #[inline]
    pub const fn wrap(self, value: i128) -> u64 {
        value as u64 & self.all_ones()
    }

    /// The float that `bits` represent.
    #[inline]
    pub const fn to_float(self, bits: u64) -> f64 {
        if matches!(self, Self::F32) { f32::from_bits(bits as u32) as f64 } else { f64::from_bits(bits) }
    }

    /// The bits of `value`, rounded to this float type.
    #[inline]
    pub const fn round(self, value: f64) -> u64 {
        if matches!(self, Self::F32) { (value as f32).to_bits() as u64 } else { value.to_bits() }
    }

    /// The little-endian value at the start of `bytes`, if they are long enough.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Option<u64> {
        Some(match self.bytes() {
            1 => u64::from(*bytes.first()?) & self.all_ones(),
            2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
            4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            _ => u64::from_le_bytes(*bytes.first_chunk()?),
        })
    }

    /// The name in Rust.
    pub const fn name(self) -> &'static str {
        ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"][self as usize]
    }

    /// `bits` as Rust would print the value.
    pub fn display_value(self, bits: u64) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::Bool => write!(f, "{}", bits != 0),
            Self::F32 => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Self::F64 => write!(f, "{:?}", f64::from_bits(bits)),
            _ => write!(f, "{}", self.to_int(bits)),
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
