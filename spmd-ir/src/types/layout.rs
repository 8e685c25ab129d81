//! The memory layout of Rust values.

use std::cell::Cell;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::limits::{self, MAX_LAYOUT_DEPTH};
use crate::types::Scalar;

/// The size, alignment and structure of a type, as rustc laid it out.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// The size in bytes, padding included.
    pub size: u32,
    /// The alignment in bytes.
    pub align: u32,
    /// Its structure.
    #[serde(deserialize_with = "deserialize_kind")]
    pub kind: LayoutKind,
}

/// The structure of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LayoutKind {
    /// A primitive.
    Scalar(Scalar),
    /// An array: its element and its length.
    Array(Box<Layout>, u32),
    /// A struct or a tuple, in the order of declaration.
    Fields(Vec<Field>),
    /// A fieldless enum: its discriminant type, and the name and discriminant of each variant.
    Enum(Scalar, Vec<(String, u64)>),
}

/// A field of a struct or a tuple.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Its name, or its index in a tuple.
    pub name: String,
    /// Its offset in bytes.
    pub offset: u32,
    /// Its type.
    pub layout: Layout,
}

/// The name of the first field of an `Option`, which no struct can have.
const OPTION_TAG: &str = "Option::tag";

impl Layout {
    /// The layout of a primitive.
    pub const fn scalar(ty: Scalar) -> Self {
        Self { size: ty.bytes(), align: ty.bytes(), kind: LayoutKind::Scalar(ty) }
    }

    /// The layout of an array of `len` such values. A size above `u32::MAX` saturates, and fails verification.
    pub fn array(self, len: u32) -> Self {
        Self { size: self.size.saturating_mul(len), align: self.align, kind: LayoutKind::Array(Box::new(self), len) }
    }

    /// The layout of an `Option` of the number type `ty`: a tag of the same width, and the payload.
    pub fn option(ty: Scalar) -> Self {
        let (size, variants) = (ty.bytes(), vec![("None".into(), 0), ("Some".into(), 1)]);
        let tag = Self { size, align: size, kind: LayoutKind::Enum(ty.unsigned(), variants) };
        let fields = vec![
            Field { name: OPTION_TAG.into(), offset: 0, layout: tag },
            Field { name: "Option::payload".into(), offset: size, layout: ty.into() },
        ];
        Self { size: 2 * size, align: size, kind: LayoutKind::Fields(fields) }
    }

    /// The type of the payload, if this is [`Layout::option`] of it.
    pub fn as_option(&self) -> Option<Scalar> {
        let LayoutKind::Fields(fields) = &self.kind else { return None };
        let ty = fields.get(1).filter(|_| fields[0].name == OPTION_TAG)?.layout.as_scalar()?;
        (ty != Scalar::Bool && *self == Self::option(ty)).then_some(ty)
    }

    /// The type of a primitive, or the discriminant type of an enum.
    pub fn as_scalar(&self) -> Option<Scalar> {
        match self.kind {
            LayoutKind::Scalar(ty) | LayoutKind::Enum(ty, _) => Some(ty),
            LayoutKind::Array(..) | LayoutKind::Fields(_) => None,
        }
    }

    /// Calls `visit` with the offset and layout of each primitive or enum, in declaration order.
    pub fn for_each_scalar(&self, offset: u32, visit: &mut impl FnMut(u32, &Self)) {
        match &self.kind {
            LayoutKind::Scalar(_) | LayoutKind::Enum(..) => visit(offset, self),
            LayoutKind::Array(element, len) => {
                (0..*len).for_each(|k| element.for_each_scalar(offset + k * element.size, visit));
            }
            LayoutKind::Fields(fields) => {
                fields.iter().for_each(|f| f.layout.for_each_scalar(offset + f.offset, visit))
            }
        }
    }
}

impl From<Scalar> for Layout {
    fn from(ty: Scalar) -> Self {
        Self::scalar(ty)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, items): (_, Vec<_>) = match &self.kind {
            _ if let Some(ty) = self.as_option() => return write!(f, "Option<{ty}>"),
            LayoutKind::Scalar(ty) => return write!(f, "{ty}"),
            LayoutKind::Array(element, len) => return write!(f, "[{element}; {len}]"),
            LayoutKind::Fields(fields) => {
                ("", fields.iter().map(|field| format!("{}: {}", field.name.escape_debug(), field.layout)).collect())
            }
            LayoutKind::Enum(_, variants) => ("enum ", variants.iter().map(|v| v.0.escape_debug().collect()).collect()),
        };
        write!(f, "{prefix}{{ {} }}", items.join(", "))
    }
}

/// Deserializes with a limit on the depth. This is the only recursive type in a graph, so that protects the stack.
fn deserialize_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<LayoutKind, D::Error> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get();
    limits::check("the nesting of a type", depth, MAX_LAYOUT_DEPTH).map_err(de::Error::custom)?;
    DEPTH.set(depth + 1);
    let kind = LayoutKind::deserialize(deserializer);
    DEPTH.set(depth);
    kind
}
