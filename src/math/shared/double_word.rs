//! Double-word arithmetic, of about twice the precision, and the error-free transformations behind it.

use super::Float;

/// The unevaluated sum `hi + lo`, where `lo` is much the smaller.
#[derive(Clone, Copy, spmd::Value)]
pub struct DoubleWord {
    pub hi: Float,
    pub lo: Float,
}

/// `a + b`, exactly.
#[spmd::function]
pub fn two_sum(a: Float, b: Float) -> DoubleWord {
    let hi = a + b;
    let from_b = hi - a;
    DoubleWord { hi, lo: (a - (hi - from_b)) + (b - from_b) }
}

/// `large + small`, which is exact if `large` is a multiple of the ULP of `small`.
#[spmd::function]
pub fn fast_two_sum(large: Float, small: Float) -> DoubleWord {
    let hi = large + small;
    DoubleWord { hi, lo: (large - hi) + small }
}

/// `a * b`, exactly.
#[spmd::function]
pub fn two_product(a: Float, b: Float) -> DoubleWord {
    let hi = a * b;
    DoubleWord { hi, lo: a.mul_add(b, -hi) }
}

/// `a * b + large`, where `large` is 0 or at least twice the magnitude of the product.
#[spmd::function]
pub fn mul_add_double_word(a: Float, b: Float, large: Float) -> DoubleWord {
    let hi = a.mul_add(b, large);
    DoubleWord { hi, lo: a.mul_add(b, large - hi) }
}

/// `a * b`.
#[spmd::function]
pub fn mul_double_words(a: DoubleWord, b: DoubleWord) -> DoubleWord {
    let high = two_product(a.hi, b.hi);
    DoubleWord { hi: high.hi, lo: add_cross_terms(a, b, high.lo) }
}

/// `a * b - a.hi * b.hi + addend`.
#[spmd::function]
pub fn add_cross_terms(a: DoubleWord, b: DoubleWord, addend: Float) -> Float {
    a.lo.mul_add(b.hi + b.lo, a.hi.mul_add(b.lo, addend))
}
