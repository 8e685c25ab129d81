//! Results whose bits are the same on every CPU and system, pinned as digests.

use spmd::Dim;
use spmd::math::{erf, norm_cdf};

use crate::common::on_every_target;

/// A hash of the bits, with one word for every NaN.
fn digest(values: impl IntoIterator<Item: Into<f64>>) -> u64 {
    let bits = values.into_iter().map(Into::into).map(|value| if value.is_nan() { 1 } else { value.to_bits() });
    bits.fold(0xcbf2_9ce4_8422_2325, |hash, bits| (hash.rotate_left(29) ^ bits).wrapping_mul(0x0100_0000_01b3))
}

/// Numbers of both signs from 2^-30 to 2^30 in size, and the special ones.
fn inputs() -> Vec<f64> {
    let number = |k: u64| f64::from_bits(k << 63 | (993 + k % 61) << 52 | k.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 12);
    (0..250).map(number).chain([0.0, -0.0, 1.0, 1e-40, 1e-310, f64::INFINITY, f64::NAN]).collect()
}

macro_rules! pinned {
    ($($test:ident: |$x:ident: $float:ty, $i:ident| $body:expr => $digest:literal;)*) => {$(
        #[test]
        fn $test() {
            #[spmd::kernel]
            fn kernel(inputs: &[$float], $i: Dim) -> $float {
                let $x = inputs[$i];
                $body
            }
            let inputs: Vec<_> = inputs().into_iter().map(|x| x as $float).collect();
            assert_eq!(digest((0..inputs.len()).map(|i| kernel(&inputs, i))), $digest, "the plain function");
            on_every_target(|options| {
                let results = kernel::compile(options)?.with(&inputs).collect(inputs.len())?;
                assert_eq!(digest(results), $digest);
                Ok(())
            });
        }
    )*};
}

pinned! {
    exp_f32: |x: f32, i| x.exp() => 8717213813089563864;
    exp_f64: |x: f64, i| x.exp() => 17040218243855366763;
    ln_f32: |x: f32, i| x.abs().ln() => 1629489317940583757;
    ln_f64: |x: f64, i| x.abs().ln() => 171924270438399796;
    sin_f32: |x: f32, i| x.sin() => 150963660813795955;
    powf_f32: |x: f32, i| x.abs().powf(i as f32 / 64.0) => 769533345784273032;
    erf_f32: |x: f32, i| erf(x) => 16338506068724198455;
    norm_cdf_f64: |x: f64, i| norm_cdf(x) => 6416107611289402444;
}

#[spmd::kernel]
fn terms(x: &[f64], i: Dim) -> (f32, f64) {
    let term = x[i % 250] * (i as f64).sqrt();
    (term as f32, term)
}

#[test]
fn sums() {
    let x = inputs();
    on_every_target(|options| {
        let (kernel, mut sums) = (terms::compile(options)?, Vec::new());
        for n in [1, 15, 64, 65, 1000, 20_001] {
            let (single, double) = kernel.with(&x).sum(n)?;
            sums.extend([single.into(), double]);
        }
        assert_eq!(digest(sums), 5374919891292273274);
        Ok(())
    });
}
