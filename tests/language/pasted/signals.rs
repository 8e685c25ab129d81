//! Signals, simulations and finance.

use std::cmp::{self, max, min};
use std::f32::consts::PI;

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2};

use super::{singles, words};
use crate::check;

#[test]
fn biquad_cascade() {
    #[derive(Clone, Copy, spmd::Value)]
    struct Bq {
        b: [f32; 3],
        a: [f32; 2],
    }
    #[spmd::kernel(fma)]
    fn kernel(#[constant] stages: &[Bq], x: ArrayView2<'_, f32>, ch: Dim) -> f32 {
        let mut z = [[0f32; 2]; 4];
        let mut peak: f32 = 0.0;
        for t in 0..x.dim().0 {
            let mut v = x[(t, ch)];
            for (s, &Bq { b: [b0, b1, b2], a }) in stages.iter().enumerate() {
                let y = b0 * v + z[s][0];
                z[s] = [b1 * v - a[0] * y + z[s][1], b2 * v - a[1] * y];
                v = y;
            }
            peak = peak.max(v.abs());
        }
        20.0 * (peak + f32::EPSILON).log10()
    }
    let x = Array2::from_shape_vec((10, 40), singles(400)).unwrap();
    let b = Bq { b: [0.2, 0.3, 0.1], a: [0.1, 0.2] };
    check!(kernel[&[b, b]](x.view()), 40);
}

#[test]
fn mu_law() {
    #[spmd::kernel]
    fn kernel(x: &[u32], i: Dim) -> u8 {
        let s = x[i] as i16;
        let sign = (s >> 8) as u8 & 0x80;
        let m = cmp::min(s.unsigned_abs(), 32635) + 0x84;
        let e = max(0, 8 - m.leading_zeros() as i32);
        let e = min(e, 7);
        !(sign | (e << 4) as u8 | (m >> (e + 3)) as u8 & 0xf)
    }
    check!(kernel(&words(100)), 100);
}

#[test]
fn goertzel() {
    #[spmd::kernel]
    fn kernel(x: &[f32], bin: Dim) -> f32 {
        let n = x.len() as f32;
        let (sin, cos) = (2.0 * PI * bin as f32 / n).sin_cos();
        let (mut a, mut b) = (0., 0.);
        for (t, v) in x.iter().copied().enumerate() {
            let w = 0.5 - 0.5 * (std::f32::consts::TAU * t as f32 / n).cos();
            let s = v * w + 2. * cos * a - b;
            b = a;
            a = s;
        }
        f32::hypot(a - b * cos, b * sin)
    }
    check!(kernel(&singles(20)), 40);
}

#[test]
fn half_float() {
    #[spmd::kernel]
    fn kernel(x: &[u32], i: Dim) -> f32 {
        let h = x[i] as u16;
        let (e, m) = (h >> 10 & 0x1f, (h & 0x3ff) as f32);
        let v = match e {
            0 => m * 2f32.powi(-24),
            31 if m == 0.0 => f32::INFINITY,
            31 => f32::NAN,
            e => (1.0 + m / 1024.0) * (e as f32 - 15.0).exp2(),
        };
        if h & 1 << 15 != 0 { -v } else { v }
    }
    check!(kernel(&words(100)), 100);
}

#[test]
fn running_median() {
    #[spmd::kernel]
    fn kernel(x: &[f32], i: Dim) -> f32 {
        let mut w = [0.0; 5];
        for j in 0..5 {
            w[j] = x[i + j]
        }
        for a in 1..5 {
            let mut j = a;
            while j > 0 && w[j - 1] > w[j] {
                w.swap(j - 1, j);
                j -= 1
            }
        }
        w[2]
    }
    check!(kernel(&singles(200)), 100);
}

#[test]
fn interpolation() {
    #[spmd::kernel]
    fn kernel(xs: &[f32], q: &[f32], i: Dim) -> f32 {
        let mut s = xs;
        let v = q[i];
        while s.len() > 2 {
            let mid = s.len() / 2;
            s = if s[mid] <= v { &s[mid..] } else { &s[..=mid] };
        }
        let &[a, b] = s else { return f32::NAN };
        ((v - a) / (b - a)).clamp(0.0, 1.0)
    }
    check!(kernel(&[-3., -1., 0., 0.5, 2., 5.], &singles(100)), 100);
}

#[test]
fn rate_of_return() {
    #[spmd::kernel]
    fn kernel(flows: &[[f64; 6]], i: Dim) -> f64 {
        let cf = &flows[i];
        let mut r = 0.1_f64;
        'newton: {
            for _ in 0..50 {
                let (mut f, mut df) = (0.0, 0.0);
                for (t, c) in cf.iter().enumerate() {
                    f += c / (1.0 + r).powi(t as i32);
                    df -= t as f64 * c / (1.0 + r).powi(t as i32 + 1);
                }
                if f64::abs(df) < f64::MIN_POSITIVE {
                    break;
                }
                let step = f / df;
                r -= step;
                if step.abs() < 1e-12 {
                    break 'newton r;
                }
            }
            f64::NAN
        }
    }
    let f: Vec<[f64; 6]> = (0..40).map(|i| [-100., 10., 20., i as f64, 40., 50.]).collect();
    check!(kernel(&f), 40);
}

#[test]
fn income_tax() {
    const BANDS: &[(u64, u64)] = &[(12_570, 0), (50_270, 20), (125_140, 40), (u64::MAX, 45)];

    #[spmd::kernel]
    fn kernel(x: &[u32], i: Dim) -> u64 {
        let pay: u64 = x[i].into();
        let (mut low, mut due) = (0, 0);
        for &(high, pct) in BANDS {
            due += (pay.min(high).saturating_sub(low) * pct).div_ceil(100);
            low = high;
        }
        due
    }
    check!(kernel(&words(100)), 100);
}

#[test]
fn barrier_option() {
    use spmd::random;
    #[derive(Clone, Copy, spmd::Value)]
    struct Usd(f64);

    #[spmd::kernel]
    fn kernel(Usd(spot): Usd, steps: u32, path: Dim) -> f64 {
        let dt = (steps as f64).recip();
        let mut s = Usd(spot);
        let knocked;
        let mut t = 0;
        knocked = loop {
            if t == steps {
                break false;
            }
            s.0 *= (0.2 * dt.sqrt() * random::normal_f64(1, path as u64, t.into())).exp();
            if s.0 < 90.0 {
                break true;
            }
            t += 1
        };
        if knocked { 0.0 } else { (s.0 - 100.0).max(0.0) }
    }
    check!(kernel(Usd(100.0), 9), 60);
}

#[test]
fn pendulum() {
    #[spmd::function]
    fn f<'a>(p: &'a [f64], (x, v): (f64, f64)) -> (f64, f64) {
        (v, -p[0] * x.sin() - p[1] * v)
    }
    #[spmd::function]
    fn check_range(x: f64) {
        assert!(x.is_finite(), "diverged: {x}");
    }

    #[spmd::kernel]
    fn kernel(p: &[f64], #[uniform] h: f64, i: Dim) -> (f64, f64) {
        let mut s = (i as f64 * 0.01, 0.);
        let mut t = 0.0;
        #[uniform]
        while t < 1.0 {
            let a = f(p, s);
            let b = f(p, (s.0 + h / 2. * a.0, s.1 + h / 2. * a.1));
            s.0 += h * b.0;
            s.1 += h * b.1;
            t += h;
            check_range(s.0);
        }
        return s;
    }
    check!(kernel(&[9.8, 0.1], 0.125), 50);
}

#[test]
fn demands_that_hold() {
    #[spmd::kernel]
    fn kernel(#[constant] taps: &[f32], x: &[f32], lut: &[u8; 4], n: usize, i: Dim) -> f32 {
        #[constant]
        let half = taps.len() / 2;
        #[uniform]
        let last = x.len() - 1;
        let mut s = 0.0;
        if x[i] > 0.0 {
            #[uniform]
            for j in n..n + 2 {
                #[uniform]
                let w = x[j] + lut.len() as f32;
                s += w;
            }
        }
        #[constant]
        for (j, t) in taps.iter().enumerate() {
            #[constant]
            if *t != 0.0 {
                s += t * x[(i + j).saturating_sub(half).min(last)]
            }
        }
        for j in 0..i % 4 {
            #[uniform]
            let u = j * 2;
            s += u as f32
        }
        let local = [s; 3];
        #[constant]
        let len = local.len();
        let win = &x[i..i + 1];
        #[uniform]
        let m = x.is_empty();
        s + len as f32 + win[0] + m as u8 as f32
    }
    check!(kernel[&[1., 0., 2.]](&singles(100), &[0; 4], 3), 100);
}
