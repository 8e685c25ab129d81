//! The values that operations get wrong, and random ones.

use fastrand::Rng;
use spmd_ir::types::Scalar;

/// The limits of each type that `ty` converts to, their neighbours, and the special floats.
pub fn list_edge_values(ty: Scalar) -> Vec<u64> {
    let powers = [7, 8, 15, 16, 23, 24, 31, 32, 51, 52, 53, 63, 64];
    let mut values = Vec::new();
    if ty.is_float() {
        let min_normal = if ty == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let steps = [0.5, 1.0, min_normal, f64::INFINITY].into_iter().chain(powers.map(|power| 2f64.powi(power)));
        values.extend(steps.flat_map(|step| [ty.round(step) - 1, ty.round(step)]));
        values.extend([0.0, 0.1, 1.5, 2.5, 3.0, 200.0, 510.0, f64::NAN].map(|value| ty.round(value)));
        values.extend([1, ty.round(1.0) + 1]);
        values.extend(values.clone().iter().map(|bits| bits ^ ty.sign_bit()));
    } else {
        let near_powers =
            powers.into_iter().filter(|power| *power % 8 != 4).flat_map(|power| [(1 << power) - 1, 1 << power]);
        // The last two lie just above half way between two floats.
        let others = [0, 1, 2, 3, 7, 10, 31, 32, 33, 100, (1 << 63) + (1 << 39) + 1, (1 << 62) + (1 << 9) + 1];
        values.extend(near_powers.chain(others).flat_map(|value: i128| [ty.wrap(value), ty.wrap(-value)]));
    }
    values.sort_unstable();
    values.dedup();
    values
}

/// Any bits, or a number of any size.
pub fn generate_random(ty: Scalar, rng: &mut Rng) -> u64 {
    let bits = rng.u64(..) & ty.all_ones();
    match rng.u8(..4) {
        0 => bits,
        1 if ty.is_float() => ty.round(f64::from(rng.i32(-40..40)) / 4.0),
        _ if ty.is_float() => ty.round((rng.f64() - 0.5) * 2f64.powi(rng.i32(-4..70))),
        1 => ty.wrap(-i128::from(bits >> rng.u32(..ty.bits()))),
        _ => bits >> rng.u32(..ty.bits()),
    }
}

/// Whether two results agree. The sign and the payload of a NaN are not promised.
pub fn are_equivalent(ty: Scalar, a: u64, b: u64) -> bool {
    a == b || ty.is_float() && ty.to_float(a).is_nan() && ty.to_float(b).is_nan()
}
