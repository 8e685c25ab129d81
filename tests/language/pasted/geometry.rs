//! Geometry and images.

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2};

use super::{bytes, doubles};
use crate::check;

#[test]
fn nearest_sphere() {
    #[derive(Clone, Copy, Debug, Default, spmd::Value)]
    pub struct V3 {
        pub x: f32,
        pub y: f32,
        pub z: f32,
    }
    #[derive(Clone, Copy, spmd::Value)]
    struct Sphere {
        c: V3,
        r: f32,
    }
    #[spmd::function]
    #[inline(always)]
    fn dot(a: &V3, b: &V3) -> f32 {
        a.x * b.x + a.y * b.y + a.z * b.z
    }

    #[spmd::kernel]
    fn kernel(scene: &[Sphere], y: Dim, x: Dim) -> (f32, i32) {
        let d = V3 { x: x as f32 / 20. - 1., y: y as f32 / 4. - 1., z: 1e0 };
        let (mut best, mut id) = (f32::INFINITY, -1);
        for (n, Sphere { c, r }) in (0..).zip(scene) {
            let b = dot(c, &d);
            let disc = b.powi(2) - dot(&d, &d) * (dot(c, c) - r * r);
            if !(disc >= 0.) {
                continue;
            }
            let t = b - f32::sqrt(disc);
            if (1e-3..best).contains(&t) {
                best = t;
                id = n
            }
        }
        (best, id)
    }
    let s = [Sphere { c: V3 { x: 0., y: 0., z: 3. }, r: 1.5 }, Sphere { c: V3 { x: 1., y: 0., z: 2. }, r: 0.5 }];
    check!(kernel(&s), y in 8, x in 40);
}

#[test]
fn inside_polygon() {
    #[spmd::kernel]
    fn kernel(poly: &[(f64, f64)], pts: &[[f64; 2]], i: Dim) -> bool {
        let [px, py] = pts[i];
        let mut inside = false;
        let mut j = poly.len() - 1;
        for (k, &(xi, yi)) in poly.iter().enumerate() {
            let (xj, yj) = poly[j];
            if (yi > py) != (yj > py) && px < (xj - xi) * (py - yi) / (yj - yi) + xi {
                inside = !inside;
            }
            j = k;
        }
        inside
    }
    let p: Vec<[f64; 2]> = doubles(200).chunks(2).map(|c| [c[0], c[1]]).collect();
    check!(kernel(&[(0., 0.), (4., 0.), (4., 4.), (-2., 3.)], &p), 100);
}

#[test]
fn haversine() {
    #[spmd::kernel]
    fn kernel(lat: &[f64], (a, b): (f64, f64), i: Dim) -> f64 {
        let (p1, p2) = (lat[i].to_radians(), a.to_radians());
        let h = ((p2 - p1) / 2.0).sin().powi(2) + p1.cos() * p2.cos() * (b / 2.).sin().powf(2.0);
        2.0 * 6371.0_f64 * h.sqrt().atan2((1.0 - h).sqrt())
    }
    check!(kernel(&doubles(100), (1.0, 2.0)), 100);
}

#[test]
fn determinant() {
    #[spmd::kernel]
    fn kernel(x: &[f64], i: Dim) -> f64 {
        const N: usize = 3;
        let mut m = [[0.0; N]; N];
        for r in 0..N {
            for c in 0..N {
                m[r][c] = x[i + r * N + c * c];
            }
        }
        let mut det = 1.0;
        for c in 0..N {
            let mut p = c;
            for r in c + 1..N {
                if m[r][c].abs() > m[p][c].abs() {
                    p = r
                }
            }
            if p != c {
                m.swap(p, c);
                det = -det
            }
            det *= m[c][c];
            for r in c + 1..N {
                let f = m[r][c] / m[c][c];
                for j in c..N {
                    m[r][j] -= f * m[c][j]
                }
            }
        }
        det
    }
    check!(kernel(&doubles(200)), 100);
}

#[test]
fn hue() {
    type Rgb = [u8; 3];

    #[spmd::kernel]
    fn kernel(px: &[Rgb], i: Dim) -> (f32, f32) {
        let [r, g, b] = px[i];
        let (r, g, b) = (f32::from(r) / 255., g as f32 / 255., <f32>::from(b) / u8::MAX as f32);
        let (hi, lo) = (r.max(g).max(b), r.min(g.min(b)));
        let d = hi - lo;
        let h = match () {
            _ if d == 0. => 0.,
            _ if hi == r => ((g - b) / d).rem_euclid(6.),
            _ if hi == g => (b - r) / d + 2.,
            _ => (r - g) / d + 4.,
        };
        (h * 60., if hi > 0. { d / hi } else { 0. })
    }
    let p: Vec<Rgb> = bytes(300).chunks(3).map(|c| [c[0], c[1], c[2]]).collect();
    check!(kernel(&p), 100);
}

#[test]
fn game_of_life() {
    #[spmd::kernel]
    fn kernel(g: ArrayView2<bool>, r: Dim, c: Dim) -> bool {
        let (h, w) = g.dim();
        let mut n = 0;
        for dr in [h - 1, 0, 1] {
            for dc in -1isize..=1 {
                if (dr, dc) != (0, 0) {
                    n += g[[(r + dr) % h, (c + w).wrapping_add_signed(dc) % g.shape()[1]]] as u8
                }
            }
        }
        matches!((g[[r, c]], n), (true, 2) | (_, 3))
    }
    let g = Array2::from_shape_fn((5, 30), |(a, b)| (a * 7 + b * b) % 3 == 0);
    check!(kernel(g.view()), r in 5, c in 30);
}
