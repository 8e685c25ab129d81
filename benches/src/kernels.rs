//! The kernels of the comparison, as a user would write them. `peers/` has each in ISPC and in C.

#![allow(missing_docs, reason = "the cases in `suite` describe them")]

use spmd::Dim;
use spmd::ndarray::ArrayView2;

pub use spmd_examples::quickstart::kernels::{Metric, group_mean, measure, risk};

#[spmd::kernel]
pub fn distance(a: &[f32], b: &[f32], i: Dim) -> f32 {
    (a[i] - b[i]).abs()
}

#[spmd::kernel]
pub fn bucket(#[constant] width: u32, x: &[u32], i: Dim) -> u32 {
    x[i] / width
}

#[spmd::kernel]
pub fn search(edges: &[f32], x: &[f32], i: Dim) -> u32 {
    let (mut low, mut high) = (0, edges.len());
    while low < high {
        let middle = (low + high) / 2;
        if edges[middle] <= x[i] {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low as u32
}

#[spmd::kernel]
pub fn splitmix(keys: &[u64], i: Dim) -> u64 {
    let mut z = keys[i].wrapping_add(0x9E37_79B9_7F4A_7C15);
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

#[spmd::kernel]
pub fn downsample(x: &[f32], i: Dim) -> f32 {
    0.5 * (x[2 * i] + x[2 * i + 1])
}

#[spmd::kernel]
pub fn luma(pixels: &[[u8; 3]], i: Dim) -> u8 {
    let rgb = pixels[i];
    ((77 * rgb[0] as u32 + 150 * rgb[1] as u32 + 29 * rgb[2] as u32 + 128) >> 8) as u8
}

#[spmd::kernel]
pub fn blend(front: &[u8], back: &[u8], alpha: &[u8], i: Dim) -> u8 {
    let a = alpha[i] as u32;
    ((front[i] as u32 * a + back[i] as u32 * (255 - a) + 127) / 255) as u8
}

#[spmd::kernel]
pub fn sobel(image: ArrayView2<u8>, y: Dim, x: Dim) -> u8 {
    let (up, down) = (y.saturating_sub(1), (y + 1).min(image.nrows() - 1));
    let (left, right) = (x.saturating_sub(1), (x + 1).min(image.ncols() - 1));
    let (nw, north, ne) = (image[[up, left]] as i32, image[[up, x]] as i32, image[[up, right]] as i32);
    let (west, east) = (image[[y, left]] as i32, image[[y, right]] as i32);
    let (sw, south, se) = (image[[down, left]] as i32, image[[down, x]] as i32, image[[down, right]] as i32);
    let gx = (ne + 2 * east + se) - (nw + 2 * west + sw);
    let gy = (sw + 2 * south + se) - (nw + 2 * north + ne);
    (gx.abs() + gy.abs()).min(255) as u8
}

#[derive(Clone, Copy, spmd::Value)]
#[repr(C)]
pub struct Particle {
    pub vx: f32,
    pub vy: f32,
    pub vz: f32,
    pub mass: f32,
}

/// Declares each function twice: unchanged in `separate`, and with `(fma)` in `fused`.
macro_rules! define_fma_variants {
    ($($(#[doc = $doc:literal])* #[spmd::$kind:ident] $vis:vis fn $name:ident $params:tt -> $result:tt $body:tt)*) => {
        pub mod separate {
            use super::*;
            $($(#[doc = $doc])* #[spmd::$kind] $vis fn $name $params -> $result $body)*
        }
        pub mod fused {
            use super::*;
            $($(#[doc = $doc])* #[spmd::$kind(fma)] $vis fn $name $params -> $result $body)*
        }
    };
}

define_fma_variants! {
    #[spmd::kernel]
    pub fn scale(x: &[f32], s: f32, i: Dim) -> f32 {
        x[i] * s + i as f32
    }

    #[spmd::kernel]
    pub fn newton(x: &[f32], i: Dim) -> f32 {
        let (square, mut root) = (x[i], 1.0f32);
        while (root * root - square).abs() > 1e-5 * square {
            root = 0.5 * (root + square / root);
        }
        root
    }

    /// The normal distribution function, by Abramowitz and Stegun 26.2.17.
    #[spmd::function]
    fn cnd(d: f32) -> f32 {
        let k = 1.0 / (1.0 + 0.231_641_9 * d.abs());
        let p = k * (0.319_381_54 + k * (-0.356_563_78 + k * (1.781_477_9 + k * (-1.821_255_9 + k * 1.330_274_5))));
        let tail = 0.398_942_3 * (-0.5 * d * d).exp() * p;
        if d > 0.0 { 1.0 - tail } else { tail }
    }

    #[spmd::kernel]
    pub fn black_scholes(spot: &[f32], strike: &[f32], years: &[f32], rate: f32, vol: f32, i: Dim) -> f32 {
        let spread = vol * years[i].sqrt();
        let d1 = ((spot[i] / strike[i]).ln() + (rate + 0.5 * vol * vol) * years[i]) / spread;
        spot[i] * cnd(d1) - strike[i] * (-rate * years[i]).exp() * cnd(d1 - spread)
    }

    #[spmd::kernel]
    pub fn mandelbrot(dx: f32, dy: f32, limit: i32, y: Dim, x: Dim) -> i32 {
        let (cr, ci) = (-2.0 + x as f32 * dx, -1.0 + y as f32 * dy);
        let (mut re, mut im) = (cr, ci);
        let mut steps = 0;
        while steps < limit {
            if re * re + im * im > 4.0 {
                break;
            }
            let next = cr + (re * re - im * im);
            im = ci + 2.0 * re * im;
            re = next;
            steps += 1;
        }
        steps
    }

    #[spmd::kernel]
    pub fn horner(#[constant] terms: &[f32], x: &[f32], i: Dim) -> f32 {
        let mut sum = terms[terms.len() - 1];
        for j in (0..terms.len() - 1).rev() {
            sum = sum * x[i] + terms[j];
        }
        sum
    }

    #[spmd::kernel]
    pub fn fir(#[constant] taps: &[f32], x: &[f32], i: Dim) -> f32 {
        let mut sum = 0.0;
        for j in 0..taps.len() {
            sum += taps[j] * x[i + j];
        }
        sum
    }

    #[spmd::kernel]
    pub fn dot(a: &[f32], b: &[f32], i: Dim) -> f32 {
        a[i] * b[i]
    }

    #[spmd::kernel]
    pub fn smooth(x: &[f32], i: Dim) -> f32 {
        0.5 * x[i] + 0.25 * (x[i.saturating_sub(1)] + x[(i + 1).min(x.len() - 1)])
    }

    #[spmd::kernel]
    pub fn complex_mul(a: &[[f32; 2]], b: &[[f32; 2]], i: Dim) -> [f32; 2] {
        let (p, q) = (a[i], b[i]);
        [p[0] * q[0] - p[1] * q[1], p[0] * q[1] + p[1] * q[0]]
    }

    #[spmd::kernel]
    pub fn kinetic(particles: &[Particle], i: Dim) -> f32 {
        let p = particles[i];
        0.5 * p.mass * (p.vx * p.vx + p.vy * p.vy + p.vz * p.vz)
    }

    #[spmd::kernel]
    pub fn lennard_jones(atoms: &[[f64; 3]], x: &[f64], y: &[f64], z: &[f64], cutoff: f64, i: Dim) -> f64 {
        let mut energy = 0.0;
        for atom in atoms {
            let (dx, dy, dz) = (x[i] - atom[0], y[i] - atom[1], z[i] - atom[2]);
            let r2 = dx * dx + dy * dy + dz * dz;
            if r2 < cutoff * cutoff {
                let s6 = 1.0 / (r2 * r2 * r2);
                energy += s6 * (s6 - 1.0);
            }
        }
        4.0 * energy
    }

    #[spmd::kernel]
    pub fn heat(grid: ArrayView2<f64>, rate: f64, y: Dim, x: Dim) -> f64 {
        let centre = grid[[y + 1, x + 1]];
        let around = grid[[y, x + 1]] + grid[[y + 2, x + 1]] + grid[[y + 1, x]] + grid[[y + 1, x + 2]];
        centre + rate * (around - 4.0 * centre)
    }
}
