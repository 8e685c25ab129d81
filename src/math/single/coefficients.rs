//! Written by `cargo run -p spmd-tools`, from tools/src/bin/coefficients/recipes.rs.
//!
//! A polynomial's error is what it adds to the relative error of the result, in units of one rounding.

#![allow(clippy::approx_constant)]

use super::Float;

/// ln 2. The high part times an exponent is exact.
pub const LN_2_HI: Float = 0.69314575;
pub const LN_2_LO: Float = 1.4286068e-6;

polynomial! {
    /// `exp(x) = 1 + x + x² p(x)`. From -0.3473 to 0.3473, error 0.05.
    evaluate_exp_quadratic:
    0.0013823, 0.00836884, 0.041668244, 0.1666652,
    0.49999994,
}

polynomial! {
    /// `exp(x) - 1 = x + x²/2 + x³ p(x)`. From -0.3473 to 0.3473, error 0.01.
    evaluate_exp_cubic:
    0.00019741002, 0.0013933384, 0.008333569, 0.04166648,
    0.16666666,
}

polynomial! {
    /// `2ˣ = 1 + x p(x)`. From -0.5000 to 0.5000, error 0.07.
    evaluate_exp2_linear:
    0.00015197099, 0.0013391305, 0.009619001, 0.05550359,
    0.24022643, 0.6931472,
}

/// log₂ e.
pub const LOG2_E_HI: Float = 1.442695;
pub const LOG2_E_LO: Float = 1.925963e-8;

/// log₁₀ e.
pub const LOG10_E_HI: Float = 0.4342945;
pub const LOG10_E_LO: Float = -1.010305e-8;

/// log₁₀ 2. The high part times an exponent is exact.
pub const LOG10_2_HI: Float = 0.3010254;
pub const LOG10_2_LO: Float = 4.605039e-6;

polynomial! {
    /// `ln(1 + x) = x - x²/2 + x³ p(x)`. From -0.2929 to 0.4142, error 0.10.
    evaluate_ln_cubic:
    -0.076374315, 0.12762713, -0.13159475, 0.14201503,
    -0.16623414, 0.20001245, -0.2500082, 0.3333333,
}

/// `1/c`, for a `c` in each sixteenth of the significands.
pub const LN_INVERSES: [Float; 16] = [
    1.375, 1.3125, 1.28125, 1.21875,
    1.1875, 1.125, 1.09375, 1.0625,
    1.03125, 1.0, 0.9375, 0.875,
    0.84375, 0.796875, 0.75, 0.71875,
];

/// `ln c`, to as many places as `LN_2_HI`.
pub const LN_TABLE_HI: [Float; 16] = [
    -0.31845093, -0.27192688, -0.24783325, -0.1978302,
    -0.17184448, -0.11778259, -0.08961487, -0.06062317,
    -0.030776978, 0.0, 0.06454468, 0.13352966,
    0.16990662, 0.22705078, 0.2876892, 0.33024597,
];

/// The rest of `ln c`.
pub const LN_TABLE_LO: [Float; 16] = [
    -2.8033842e-6, -6.8356007e-6, -2.9119515e-6, 4.4568656e-6,
    -5.7745046e-6, -4.4288294e-7, 2.7094743e-6, -1.4528712e-6,
    5.3188724e-6, 0.0, -6.156597e-6, 1.7295386e-6,
    -7.5794155e-6, 6.669385e-6, -7.1365325e-6, -4.284809e-6,
];

polynomial! {
    /// `ln(1 + x) = x - x²/2 + x³ p(x)`, as `powf` magnifies it. From -0.0360 to 0.0392, error 0.03.
    evaluate_ln_near_cubic:
    -0.16575068, 0.20026779, -0.25000107, 0.33333322,
}

polynomial! {
    /// `1 / ∛x² = p(x)`. From 0.7071 to 1.4142, error 344.39.
    evaluate_cbrt_seed about 1.0:
    -0.3595388, 0.5101035, -0.5050939, 0.55348873,
    -0.6663899, 1.0000122,
}

/// ∛4.
pub const CBRT_4: Float = 1.587401;

/// The first of three positive parts of π.
pub const PI_1: Float = 3.1415925;

/// The second part.
pub const PI_2: Float = 1.5099579e-7;

/// The third part.
pub const PI_3: Float = 1.0780606e-14;

/// 1/π.
pub const FRAC_1_PI: Float = 0.31830987;

/// π/2.
pub const FRAC_PI_2_HI: Float = 1.5707964;
pub const FRAC_PI_2_LO: Float = -4.371139e-8;

/// For each `k`, `2^(8 k) / π` modulo 2, as a sum of four.
pub const HALF_TURNS: [Float; 64] = [
    0.31830987, 1.28412765e-8, 1.4685477e-16, 3.0370133e-24,
    -0.51266915, 9.111355e-9, 2.9132928e-16, 9.8517825e-24,
    0.75670093, 7.925866e-9, -2.6689181e-17, 8.097428e-25,
    -0.28455913, 2.4638143e-9, 5.095263e-17, -1.1553609e-24,
    -0.8471368, -2.4914629e-8, 6.0937467e-16, 2.1864957e-23,
    -0.86702603, -4.4777015e-10, 1.358523e-17, -1.02013064e-25,
    0.041335944, 8.5484325e-10, -1.938374e-17, 3.5443575e-25,
    0.5820019, -1.9578712e-8, 3.668331e-16, 1.132621e-23,
    0.99248767, -5.3600133e-9, 2.0645532e-16, 1.0688701e-24,
    0.07684189, -1.2565278e-9, 5.946445e-18, -1.6602516e-25,
    -0.32847628, 6.1544383e-9, 1.9002227e-16, -2.7977705e-24,
    -0.0899261, 3.4637455e-9, 1.7932665e-17, 1.0915473e-25,
    0.97891897, -7.350816e-9, 1.4987022e-16, 1.473832e-24,
    0.6032543, 2.5539787e-8, -7.130726e-16, 6.7240634e-24,
    0.433112, 1.1476731e-8, 4.1816495e-16, 8.244631e-25,
    0.87667376, 1.7415566e-8, 4.68816e-16, -6.9568904e-25,
];

/// The power of two between rows.
pub const HALF_TURNS_STRIDE: u32 = 8;

/// From here, three parts of π are too few.
pub const HUGE_ANGLE: Float = 65536.0;

polynomial! {
    /// `sin(x) = x + x³ p(x²)`. From 0.0000 to 2.4797, error 0.11.
    evaluate_sin_cubic:
    2.605756e-6, -0.0001980966, 0.008333068, -0.1666666,
}

polynomial! {
    /// `tan(x) = x + x³ p(x²)`. From 0.0000 to 0.6230, error 0.32.
    evaluate_tan_cubic:
    0.009487749, 0.0029489752, 0.024535438, 0.05338214,
    0.13339147, 0.33333144,
}

polynomial! {
    /// `asin(x) = x + x³ p(x²)`. From 0.0000 to 0.2500, error 0.08.
    evaluate_asin_cubic:
    0.042157095, 0.024185468, 0.045469023, 0.0749531,
    0.16666752,
}

polynomial! {
    /// `atan(x) = x + x³ p(x²)`. From 0.0000 to 1.0000, error 0.28.
    evaluate_atan_cubic:
    0.0029202239, -0.01636605, 0.043208793, -0.075519525,
    0.1066588, -0.14211023, 0.19993769, -0.33333153,
}

/// Below this, `sinh` is a polynomial.
pub const SINH_SMALL: Float = 1.0;

polynomial! {
    /// `sinh(x) = x + x³ p(x²)`. From 0.0000 to 1.0000, error 0.40.
    evaluate_sinh_cubic:
    0.00020372833, 0.008330274, 0.16666716,
}

/// Below this, `tanh` is a polynomial.
pub const TANH_SMALL: Float = 0.625;

polynomial! {
    /// `tanh(x) = x + x³ p(x²)`. From 0.0000 to 0.3906, error 0.08.
    evaluate_tanh_cubic:
    -0.005700092, 0.020634118, -0.05373794, 0.13331416,
    -0.3333328,
}

/// Below this, `erf` is a polynomial.
pub const ERF_SMALL: Float = 1.0;

polynomial! {
    /// `erf(x) = x + x p(x²)`. From 0.0000 to 1.0000, error 0.68.
    evaluate_erf_linear:
    -0.00056312163, 0.004917484, -0.026711227, 0.11280175,
    -0.37612325, 0.12837912,
}

/// From here, `erf` rounds to 1.
pub const ERF_LARGE: Float = 4.0;

polynomial! {
    /// `erf(x) = 1 - 2^p(x)`. From 1.0000 to 4.0000, error 0.28.
    evaluate_erf_exponent about 1.0:
    -0.0016712827, 0.013058187, -0.059226513, -1.2165029,
    -3.807215, -2.6684167,
}

/// From here, `erfc` rounds to 0.
pub const ERFC_ZERO: Float = 10.125;

/// The `k` of `evaluate_erfc_slope`.
pub const ERFC_PIVOT: Float = 3.0;

polynomial! {
    /// `erfc(x) = exp(-x²) / (1 + x p((x - k) / (x + k)))`. From -1.0000 to 0.5429, error 0.27.
    evaluate_erfc_slope:
    -0.0006768597, 0.0004828675, 0.0036422368, -0.004375269,
    -0.0077623487, 0.025254207, -0.009242067, -0.09970251,
    0.33617002, 1.5288521,
}

/// From here, `norm_cdf(-x)` rounds to 0.
pub const NORM_ZERO: Float = 14.25;

/// The `k` of `evaluate_norm_slope`.
pub const NORM_PIVOT: Float = 2.25;

polynomial! {
    /// `norm_cdf(-x) = exp(-x²/2) / (2 + x p((x - k) / (x + k)))`. From -1.0000 to 0.7273, error 0.38.
    evaluate_norm_slope:
    -0.00090731715, -0.002143991, 0.0013529791, 0.009514044,
    0.006080483, -0.026284765, -0.052780293, 0.06639961,
    0.5016223, 2.0036516,
}

/// √(2π).
pub const SQRT_TAU: Float = 2.5066283;

/// The `4u(1 - u) = exp(-w)` below which the tails start.
pub const QUANTILE_TAIL: Float = 0.000911882;

polynomial! {
    /// `norm_inv_cdf(u) = (u - 1/2) (√(2π) + w p(w))`. From 0.0000 to 7.0000, error 0.26.
    evaluate_quantile_center about 3.5:
    1.6196459e-9, -1.2533775e-8, -5.3060127e-8, 1.1424464e-6,
    -5.1262696e-6, -2.6960304e-5, 0.0005429671, -0.0032612302,
    -0.0075845416, 0.69223976,
}

polynomial! {
    /// `|norm_inv_cdf(u)| = √w (1 + p(1 / ∜w))`. From 0.3131 to 0.6148, error 0.21.
    evaluate_quantile_tail about 0.5:
    -34.428074, -19.756563, -5.94796, -1.434141,
    1.2308614, 1.0104196, -0.16683722, -0.2802924,
    0.3575685,
}
