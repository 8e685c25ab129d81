//! The methods of `f32` and `f64` whose results are exactly defined. Transcendental functions are helpers.

use super::Method;
use super::term::Term;
use crate::types::{Binary, Scalar, Unary};

pub fn emit_method<'a, 'e>(emit_method: Method, arguments: &[Term<'a, 'e>]) -> Option<Term<'a, 'e>> {
    use Method::*;
    let ty = arguments.first()?.ty();
    let by_type = |single: f32, double: f64| if ty == Scalar::F32 { single.into() } else { double };
    let min_normal = by_type(f32::MIN_POSITIVE, f64::MIN_POSITIVE);
    Some(match (emit_method, arguments) {
        (abs, &[x]) => x.abs(),
        (sqrt, &[x]) => x.unary(Unary::Sqrt),
        (floor, &[x]) => x.unary(Unary::Floor),
        (ceil, &[x]) => x.unary(Unary::Ceil),
        (trunc, &[x]) => x.unary(Unary::Trunc),
        (round_ties_even, &[x]) => x.unary(Unary::RoundEven),
        (round, &[x]) => {
            // Adding 0.5 itself would round the float below 0.5 up to 1.
            let almost_half = x.constant(by_type(0.5f32.next_down(), 0.5f64.next_down()));
            (x + almost_half.binary(Binary::CopySign, x)).unary(Unary::Trunc)
        }
        (fract, &[x]) => x - x.unary(Unary::Trunc),
        (recip, &[x]) => x.constant(1.0) / x,
        (signum, &[x]) => x.ne(x).select(x, x.constant(1.0).binary(Binary::CopySign, x)),
        (copysign, &[x, sign]) => x.binary(Binary::CopySign, sign),
        (mul_add, &[x, y, z]) => x.map(|e, x| e.mul_add(x, y.value, z.value)),
        (min, &[x, y]) => x.binary(Binary::Min, y),
        (max, &[x, y]) => x.binary(Binary::Max, y),
        (clamp, &[x, low, high]) => {
            low.le(high).assert("clamp: min > max, or either was NaN");
            high.binary(Binary::Lesser, low.binary(Binary::Greater, x))
        }
        (midpoint, &[x, y]) => {
            let max_halvable = by_type(f32::MAX, f64::MAX) / 2.0;
            (x.abs().le(max_halvable) & y.abs().le(max_halvable)).select((x + y) * 0.5, x * 0.5 + y * 0.5)
        }
        (div_euclid, &[x, y]) => {
            let quotient = (x / y).unary(Unary::Trunc);
            (x % y).lt(0.0).select(y.gt(0.0).select(quotient - 1.0, quotient + 1.0), quotient)
        }
        (rem_euclid, &[x, y]) => {
            let remainder = x % y;
            remainder.lt(0.0).select(remainder + y.abs(), remainder)
        }
        (to_degrees, &[x]) => x * by_type(1f32.to_degrees(), 1f64.to_degrees()),
        (to_radians, &[x]) => x * by_type(1f32.to_radians(), 1f64.to_radians()),
        (to_bits, &[x]) => x.bitcast(ty.unsigned()),
        (next_up, &[x]) => emit_next_up(x),
        (next_down, &[x]) => -emit_next_up(-x),
        (is_nan, &[x]) => x.ne(x),
        (is_infinite, &[x]) => x.abs().eq(f64::INFINITY),
        (is_finite, &[x]) => x.abs().lt(f64::INFINITY),
        (is_normal, &[x]) => x.abs().ge(min_normal) & x.abs().lt(f64::INFINITY),
        (is_subnormal, &[x]) => x.abs().lt(min_normal) & x.ne(0.0),
        (is_sign_positive, &[x]) => x.bitcast(ty.signed()).ge(0),
        (is_sign_negative, &[x]) => x.bitcast(ty.signed()).lt(0),
        _ => return None,
    })
}

/// The smallest float above `x`.
fn emit_next_up<'a, 'e>(x: Term<'a, 'e>) -> Term<'a, 'e> {
    let bits = x.bitcast(x.ty().unsigned());
    let next = x.ne(0.0).select(x.lt(0.0).select(bits - 1, bits + 1), 1);
    x.lt(f64::INFINITY).select(next.bitcast(x.ty()), x)
}
