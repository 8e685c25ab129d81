//! Nothing outside a buffer is read or written, and each element of an output is updated once.

use spmd::ndarray::{Array2, ArrayView2, s};
use spmd::{Dim, Options, Schedule};

use crate::common::{GuardSide, Guarded, on_every_target};

/// Every length up to four vectors of 64 lanes and one element, then those around the widest loop.
fn list_lengths() -> impl Iterator<Item = (usize, GuardSide)> {
    (0..=257).chain(511..=513).flat_map(|len| GuardSide::BOTH.map(|guard| (len, guard)))
}

macro_rules! define_remainder_tests {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() {
            /// Reads forwards, backwards, with a stride, a field, a clamped neighbour, and at an index from data.
            #[spmd::kernel]
            fn combine_reads(x: &[$ty], pairs: &[$ty], triples: &[[$ty; 3]], i: Dim) -> ($ty, [$ty; 3]) {
                let last = x.len() - 1;
                let gathered = x[(x[i] as usize * 5).min(last)];
                (x[i] + x[last - i], [pairs[2 * i], triples[i][0] + triples[i][2], x[(i + 1).min(last)] + gathered])
            }

            #[spmd::kernel]
            fn copy_element(x: &[$ty], i: Dim) -> $ty {
                x[i]
            }

            let values = Vec::from_iter((0..1030).map(|k| (k % 61) as $ty));
            let triples = Vec::from_iter(values.windows(3).map(|three| [three[0], three[1], three[2]]));
            on_every_target(|options| {
                let (combine_kernel, copy_kernel) = (combine_reads::compile(options)?, copy_element::compile(options)?);
                for (len, guard) in list_lengths() {
                    let (x, triples) = (Guarded::new(&values[..len], guard), Guarded::new(&triples[..len], guard));
                    let pairs = Guarded::new(&values[..(2 * len).saturating_sub(1)], guard);
                    let (mut a, mut b) = (Guarded::new(&x, guard), Guarded::new(&triples, guard));
                    combine_kernel.with(&x, &pairs, &triples).run((&mut a[..], &mut b[..]))?;
                    assert!((0..len).all(|i| (a[i], b[i]) == combine_reads(&x, &pairs, &triples, i)), "length {len}");
                    copy_kernel.with(&x).run(&mut a[..])?;
                    assert_eq!(*a, *x);
                    assert_eq!(copy_kernel.with(&x).max(len)?, x.iter().copied().reduce(<$ty>::max));
                    assert_eq!(copy_kernel.with(&x).sum(len + 1).unwrap_err().element(), Some(&[len][..]));
                }
                Ok(())
            });
        }
    )*};
}

define_remainder_tests! {
    u8_remainders_stay_in_bounds: u8,
    i16_remainders_stay_in_bounds: i16,
    f32_remainders_stay_in_bounds: f32,
    u64_remainders_stay_in_bounds: u64
}

/// Schedules for a kernel whose innermost loop is `x`.
fn list_schedules() -> impl Iterator<Item = Schedule> {
    let vectors = |lanes| Schedule::new().split("x", "xo", "xi", lanes).vectorize("xi");
    let odd = Schedule::new().split("x", "xo", "xi", 7);
    [Schedule::new(), vectors(2), vectors(8).unroll("xo", 4), vectors(64), odd.clone(), odd.parallel("xo")].into_iter()
}

#[test]
fn in_place_update_happens_once() {
    #[spmd::kernel]
    #[allow(unused_variables, reason = "it names the loop")]
    fn increment(#[previous] old: u16, x: Dim) -> u16 {
        old + 1
    }

    on_every_target(|options| {
        for schedule in list_schedules() {
            let kernel = increment::compile(&options.clone().schedule(schedule.clone()))?;
            for (len, guard) in list_lengths() {
                let mut out = Guarded::new(&vec![40; len], guard);
                kernel.with().run(&mut out[..])?;
                assert_eq!(*out, vec![41; len], "{schedule}");
            }
        }
        Ok(())
    });
}

#[test]
fn padding_around_small_image_is_unchanged() {
    #[spmd::kernel]
    fn brighten_pixel(image: ArrayView2<f32>, #[previous] old: f32, y: Dim, x: Dim) -> f32 {
        image[[y, x]] + old + 1.0
    }

    let check = |options: &Options| {
        let kernel = brighten_pixel::compile(options)?;
        for guard in GuardSide::BOTH {
            let pixels = Guarded::new(&Vec::from_iter((0..12).map(|k| k as f32)), guard);
            let image = ArrayView2::from_shape((3, 4), &pixels).unwrap();
            for window in [s![1..4, 2..6], s![1..4;-1, 2..6;-1], s![0..5;2, 1..40;10]] {
                let (mut canvas, mut expected) = (Array2::from_elem((5, 40), -1.0), Array2::from_elem((5, 40), -1.0));
                expected.slice_mut(window).assign(&image);
                kernel.with(image).run(&mut canvas.slice_mut(window))?;
                assert_eq!(canvas, expected);
            }
        }
        Ok(())
    };
    let outer_axis_schedules = [Schedule::new().tile("y", "x", 2, 8), Schedule::new().vectorize("y")];
    for schedule in list_schedules().chain(outer_axis_schedules) {
        on_every_target(|options| check(&options.clone().schedule(schedule.clone())));
    }
}
