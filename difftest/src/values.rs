//! Random values of each type, biased towards edge cases.

use fastrand::Rng;
use spmd_ir::types::{Layout, LayoutKind, Scalar};

/// A probability distribution of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// Near zero, so that they are often equal, and sums stay finite.
    Small,
    /// Uniform over a wide range.
    Uniform,
    /// A mix of small values, random bits and boundary values.
    EdgeCases,
}

/// Random choices.
pub trait RngExt {
    /// One of `items`.
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;

    /// True with probability `1 / times`.
    fn one_in(&mut self, times: usize) -> bool;

    /// An index into `weights`, with probability proportional to its weight.
    fn pick_weighted(&mut self, weights: &[usize]) -> usize;

    /// A table length, usually within one of a power of two, where the lookup method changes.
    fn pick_table_len(&mut self) -> usize;
}

impl RngExt for Rng {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())].clone()
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.usize(..times) == 0
    }

    fn pick_weighted(&mut self, weights: &[usize]) -> usize {
        let mut left = self.usize(..weights.iter().sum::<usize>());
        weights.iter().position(|&weight| left.checked_sub(weight).map(|rest| left = rest).is_none()).expect("in range")
    }

    fn pick_table_len(&mut self) -> usize {
        let power_of_two = 2 << self.pick_weighted(&[4, 4, 4, 4, 4, 3, 2, 3, 1]);
        self.pick(&[
            power_of_two,
            power_of_two,
            power_of_two - 1,
            power_of_two + 1,
            self.clone().usize(1..power_of_two + 90),
        ])
    }
}

impl Distribution {
    pub fn choose(rng: &mut Rng) -> Self {
        rng.pick(&[Self::Small, Self::Small, Self::Uniform, Self::EdgeCases])
    }

    /// The bits of a primitive or an enum.
    pub fn sample_field(self, field: &Layout, rng: &mut Rng) -> u64 {
        match &field.kind {
            LayoutKind::Enum(_, variants) => variants[rng.usize(..variants.len())].1,
            _ => self.sample_scalar(field.as_scalar().expect("a field"), rng),
        }
    }

    /// The bits of a primitive.
    pub fn sample_scalar(self, ty: Scalar, rng: &mut Rng) -> u64 {
        match self {
            _ if ty == Scalar::Bool => rng.bool().into(),
            Self::Small if ty.is_float() => ty.round(f64::from(rng.i32(-12..=20)) / 4.0),
            Self::Small => ty.wrap(rng.i128(if ty.is_signed() { -6 } else { 0 }..=12)),
            Self::Uniform if ty.is_float() => ty.round((rng.f64() - 0.5) * 2_f64.powi(rng.i32(-2..12))),
            Self::Uniform => rng.u64(..) & ty.all_ones(),
            Self::EdgeCases => match rng.u8(..8) {
                0 => Self::Small.sample_scalar(ty, rng),
                1 => rng.u64(..) & ty.all_ones(),
                2 => (rng.u64(..) & ty.all_ones()) >> rng.u32(..ty.bits()),
                _ => sample_edge_case(ty, rng),
            },
        }
    }
}

/// A power of two or a special float, or a neighbour of one, with either sign.
fn sample_edge_case(ty: Scalar, rng: &mut Rng) -> u64 {
    let offset = rng.pick(&[0, 0, -1, 1]);
    let power = if rng.bool() {
        rng.pick(&[0, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64])
    } else {
        rng.i32(..).rem_euclid(65)
    };
    if ty.is_int() {
        return ty.wrap(rng.pick(&[1, -1]) * (1 << (power % (ty.bits() as i32 + 1))) + offset);
    }
    let magnitude =
        if rng.bool() { 2_f64.powi(power) } else { rng.pick(&[0.0, 0.0, 0.5, 1.5, 2.5, f64::INFINITY, f64::NAN]) };
    ty.round(magnitude).saturating_add_signed(offset as i64) | rng.pick(&[0, ty.sign_bit()])
}
