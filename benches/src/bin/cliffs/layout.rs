//! The memory layouts of the inputs and the output.

use spmd::ndarray::{Array2, ShapeBuilder, s};

/// The unused elements after each row of [`Layout::Padded`].
const PADDING: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// All arrays are in C order.
    RowMajor,
    /// All arrays are in Fortran order.
    ColumnMajor,
    /// The inputs are in Fortran order, and the output is in C order.
    Transposed,
    /// The second input is in Fortran order, and the other arrays are in C order.
    Mixed,
    /// The inputs are the first columns of wider arrays.
    Padded,
    /// The inputs are every other column of wider arrays.
    Strided,
}

impl Layout {
    pub const ALL: [Self; 6] =
        [Self::RowMajor, Self::ColumnMajor, Self::Transposed, Self::Mixed, Self::Padded, Self::Strided];

    pub fn name(self) -> &'static str {
        match self {
            Self::RowMajor => "row_major",
            Self::ColumnMajor => "column_major",
            Self::Transposed => "transposed",
            Self::Mixed => "mixed",
            Self::Padded => "padded",
            Self::Strided => "strided",
        }
    }

    /// Generates input `index`, of integers below 8, so that no result overflows and a float sum is exact in any order.
    pub fn generate_input<T: From<u8>>(self, index: usize, (rows, columns): (usize, usize)) -> Array2<T> {
        let (stored_columns, step) = match self {
            Self::Padded => (columns + PADDING, 1),
            Self::Strided => (2 * columns, 2),
            _ => (columns, 1),
        };
        let shape = (rows, stored_columns)
            .set_f(matches!((self, index), (Self::ColumnMajor | Self::Transposed, _) | (Self::Mixed, 1)));
        let array = Array2::from_shape_simple_fn(shape, || fastrand::u8(..8).into());
        array.slice_move(s![.., ..step * columns; step as isize])
    }

    pub fn create_output<T: Default>(self, shape: (usize, usize)) -> Array2<T> {
        Array2::default(shape.set_f(self == Self::ColumnMajor))
    }
}
