//! The cases of the comparison: each kernel with its inputs.

use std::array;

use crate::case;
use crate::case::{Case, Tolerance, Visit};
use crate::data::{generate_bytes, generate_f32, generate_f32s, generate_f64s, generate_square, generate_vec};
use crate::kernels::{
    Metric, Particle, blend, bucket, distance, downsample, group_mean, luma, measure, risk, search, sobel, splitmix,
};

/// The numbers of elements. Each is a square, which is the shape that a kernel with two `Dim`s gets.
pub const SIZES: [usize; 5] = [16, 100, 4096, 65536, 1 << 24];

/// The benchmarks of the kernels in `examples/quickstart`.
pub const QUICKSTART: [&str; 5] = ["scale", "measure", "newton", "group_mean_16", "risk"];

/// A kernel with a way to make its inputs.
pub struct Benchmark {
    /// Its name in reports.
    pub name: &'static str,
    /// Whether it has a product to fuse, so that FMA makes a difference.
    pub has_fusable_product: bool,
    /// How near to the plain loop the peers come without FMA.
    pub peer_tolerance: Tolerance,
    /// How near to the plain loop `spmd` comes.
    pub tolerance: Tolerance,
    case: fn(usize, bool, Visit<'_>),
}

impl Benchmark {
    const fn new(name: &'static str, case: fn(usize, bool, Visit<'_>)) -> Self {
        Self { name, has_fusable_product: false, peer_tolerance: Tolerance::Exact, tolerance: Tolerance::Exact, case }
    }

    const fn new_fusable(name: &'static str, case: fn(usize, bool, Visit<'_>)) -> Self {
        Self { has_fusable_product: true, ..Self::new(name, case) }
    }

    /// The peers use their own `exp` and `ln`.
    const fn with_peer_math(self) -> Self {
        Self { peer_tolerance: Tolerance::Rounding, ..self }
    }

    /// Each implementation sums in its own order.
    const fn with_unspecified_sum_order(self) -> Self {
        Self { tolerance: Tolerance::Rounding, ..self.with_peer_math() }
    }

    /// The benchmark of this name.
    pub fn find_by_name(name: &str) -> &'static Self {
        SUITE.iter().find(|benchmark| benchmark.name == name).expect("the suite has it")
    }

    /// Makes the inputs for `n` elements, the same ones each time, and passes the case to `visit`.
    pub fn visit(&self, n: usize, fma: bool, visit: Visit<'_>) {
        fastrand::seed(1);
        (self.case)(n, fma, visit);
    }

    /// Calls `work` with the case for `n` elements, without FMA, and returns its result.
    pub fn with_case<R>(&self, n: usize, mut work: impl FnMut(&Case<'_>) -> R) -> R {
        let mut result = None;
        self.visit(n, false, &mut |case| result = Some(work(case)));
        result.expect("every benchmark visits its case")
    }
}

/// Every benchmark.
pub const SUITE: &[Benchmark] = &[
    Benchmark::new_fusable("scale", |n, fma, visit| {
        let (x, s) = (&generate_f32s(n, -1.0..1.0)[..], 2.5);
        case!(visit, fma => scale[](x, s).run(n), peer(x.as_ptr(), s));
    }),
    Benchmark::new("distance", |n, _, visit| {
        let (a, b) = (&generate_f32s(n, -1.0..1.0)[..], &generate_f32s(n, -1.0..1.0)[..]);
        case!(visit, distance[](a, b).run(n), peer(a.as_ptr(), b.as_ptr()));
    }),
    Benchmark::new("measure", |n, _, visit| {
        let (metric, samples, targets) =
            (Metric::Euclidean, &generate_f32s(n, -1.0..1.0)[..], &generate_f32s(n, -1.0..1.0)[..]);
        case!(visit, measure[metric](samples, targets).run(n), peer(true, samples.as_ptr(), targets.as_ptr()));
    }),
    // Spread evenly over six powers of ten, so that elements take from 2 to 9 steps.
    Benchmark::new_fusable("newton", |n, fma, visit| {
        let x = &generate_vec(n, || generate_f32(-10.0..10.0).exp2())[..];
        case!(visit, fma => newton[](x).run(n), peer(x.as_ptr()));
    }),
    Benchmark::new_fusable("black_scholes", |n, fma, visit| {
        let (spot, strike) = (&generate_f32s(n, 50.0..150.0)[..], &generate_f32s(n, 50.0..150.0)[..]);
        let (years, rate, vol) = (&generate_f32s(n, 0.25..5.0)[..], 0.02, 0.3);
        case!(visit, fma => black_scholes[](spot, strike, years, rate, vol).run(n),
            peer(spot.as_ptr(), strike.as_ptr(), years.as_ptr(), rate, vol));
    })
    .with_peer_math(),
    Benchmark::new("group_mean_16", |n, _, visit| visit_group_mean(16, n, visit)),
    Benchmark::new("group_mean_4096", |n, _, visit| visit_group_mean(4096, n, visit)),
    Benchmark::new_fusable("mandelbrot", |n, fma, visit| {
        let side = n.isqrt();
        let (dx, dy, limit) = (3.0 / side as f32, 2.0 / side as f32, 256);
        case!(visit, fma => mandelbrot[](dx, dy, limit).grid(side), peer(dx, dy, limit));
    }),
    Benchmark::new_fusable("horner", |n, fma, visit| {
        let (terms, x) = (&generate_f32s(16, -1.0..1.0)[..], &generate_f32s(n, -1.0..1.0)[..]);
        case!(visit, fma => horner[terms](x).run(n), peer(terms.as_ptr(), 16, x.as_ptr()));
    }),
    Benchmark::new_fusable("fir", |n, fma, visit| {
        let (taps, x) = (&generate_f32s(15, -1.0..1.0)[..], &generate_f32s(n + 14, -1.0..1.0)[..]);
        case!(visit, fma => fir[taps](x).run(n), peer(taps.as_ptr(), 15, x.as_ptr()));
    }),
    Benchmark::new("bucket", |n, _, visit| {
        let (width, x) = (1000, &generate_vec(n, || fastrand::u32(..))[..]);
        case!(visit, bucket[width](x).run(n), peer(width, x.as_ptr()));
    }),
    Benchmark::new_fusable("dot", |n, fma, visit| {
        let (a, b) = (&generate_f32s(n, -1.0..1.0)[..], &generate_f32s(n, -1.0..1.0)[..]);
        case!(visit, fma => dot[](a, b).sum(n), peer(a.as_ptr(), b.as_ptr()));
    })
    .with_unspecified_sum_order(),
    // Orders in 512 symbols, of which about half pass.
    Benchmark::new("risk", |n, _, visit| {
        let (last, held) =
            (&generate_f32s(512, 10.0..200.0)[..], &generate_vec(512, || fastrand::i32(-5000..5000))[..]);
        let (symbol, quantity) =
            (&generate_vec(n, || fastrand::u32(..512))[..], &generate_vec(n, || fastrand::i32(-1000..1000))[..]);
        let price = &symbol.iter().map(|&s| last[s as usize] * generate_f32(0.94..1.06)).collect::<Vec<_>>()[..];
        let (notional, position) = (1e5, 4500);
        case!(visit, risk[](price, quantity, symbol, last, held, notional, position).run(n),
            peer(price.as_ptr(), quantity.as_ptr(), symbol.as_ptr(), last.as_ptr(), held.as_ptr(), notional, position));
    }),
    // A binary search for one of 64 bins.
    Benchmark::new("search", |n, _, visit| {
        let mut edges = generate_f32s(63, 0.0..1.0);
        edges.sort_by(f32::total_cmp);
        let (edges, x) = (&edges[..], &generate_f32s(n, 0.0..1.0)[..]);
        case!(visit, search[](edges, x).run(n), peer(edges.as_ptr(), 63, x.as_ptr()));
    }),
    Benchmark::new("splitmix", |n, _, visit| {
        let keys = &generate_vec(n, || fastrand::u64(..))[..];
        case!(visit, splitmix[](keys).run(n), peer(keys.as_ptr()));
    }),
    Benchmark::new_fusable("smooth", |n, fma, visit| {
        let x = &generate_f32s(n, -1.0..1.0)[..];
        case!(visit, fma => smooth[](x).run(n), peer(x.as_ptr()));
    }),
    Benchmark::new("downsample", |n, _, visit| {
        let x = &generate_f32s(2 * n, -1.0..1.0)[..];
        case!(visit, downsample[](x).run(n), peer(x.as_ptr()));
    }),
    Benchmark::new_fusable("complex_mul", |n, fma, visit| {
        let (a, b) = (generate_f32s(2 * n, -1.0..1.0), generate_f32s(2 * n, -1.0..1.0));
        let (a, b) = (a.as_chunks().0, b.as_chunks().0);
        case!(visit, fma => complex_mul[](a, b).run(n), peer(a.as_ptr(), b.as_ptr()));
    }),
    Benchmark::new("luma", |n, _, visit| {
        let bytes = generate_bytes(3 * n);
        let pixels = bytes.as_chunks().0;
        case!(visit, luma[](pixels).run(n), peer(pixels.as_ptr()));
    }),
    Benchmark::new("blend", |n, _, visit| {
        let (front, back, alpha) = (&generate_bytes(n)[..], &generate_bytes(n)[..], &generate_bytes(n)[..]);
        case!(visit, blend[](front, back, alpha).run(n), peer(front.as_ptr(), back.as_ptr(), alpha.as_ptr()));
    }),
    Benchmark::new("sobel", |n, _, visit| {
        let (side, image) = (n.isqrt(), generate_square(n.isqrt(), || fastrand::u8(100..200)));
        let image = image.view();
        case!(visit, sobel[](image).grid(side), peer(image.as_ptr()));
    }),
    Benchmark::new_fusable("kinetic", |n, fma, visit| {
        let draw = || generate_f32(0.0..1.0);
        let particles = &generate_vec(n, || Particle { vx: draw(), vy: draw(), vz: draw(), mass: draw() })[..];
        case!(visit, fma => kinetic[](particles).run(n), peer(particles.as_ptr()));
    }),
    // The energy of a probe among 16 atoms, of which about half are within the cutoff.
    Benchmark::new_fusable("lennard_jones", |n, fma, visit| {
        let (atoms, cutoff) = (&generate_vec(16, || array::from_fn(|_| generate_f32(0.0..4.0).into()))[..], 2.5);
        let (x, y, z) =
            (&generate_f64s(n, 0.0..4.0)[..], &generate_f64s(n, 0.0..4.0)[..], &generate_f64s(n, 0.0..4.0)[..]);
        case!(visit, fma => lennard_jones[](atoms, x, y, z, cutoff).run(n),
            peer(atoms.as_ptr(), 16, x.as_ptr(), y.as_ptr(), z.as_ptr(), cutoff));
    }),
    Benchmark::new_fusable("heat", |n, fma, visit| {
        let (side, grid) = (n.isqrt(), generate_square(n.isqrt() + 2, fastrand::f64));
        let (grid, rate) = (grid.view(), 0.2);
        case!(visit, fma => heat[](grid, rate).grid(side), peer(grid.as_ptr(), rate));
    }),
];

fn visit_group_mean(count: usize, n: usize, visit: Visit<'_>) {
    let group = &generate_vec(n, || fastrand::i32(0..count as i32))[..];
    let (totals, counts) = (&generate_f32s(count, -1e3..1e3)[..], &generate_f32s(count, 1.0..100.0)[..]);
    case!(visit, group_mean[](group, totals, counts).run(n),
        peer(group.as_ptr(), totals.as_ptr(), counts.as_ptr(), count as i32));
}
