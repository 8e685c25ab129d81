//! A float sum has the bits of the documented order, whatever runs it.

use spmd::ndarray::{Array2, ArrayView2};
use spmd::{Dim, Schedule};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_floats, run_in_every_pool};

#[spmd::kernel]
fn compute_moments(x: &[f32], i: Dim) -> (f32, f64) {
    (x[i], x[i] as f64 / 3.0)
}

#[spmd::kernel]
fn read_pixel(image: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
    image[[y, x]]
}

#[spmd::kernel]
fn read_f32(x: &[f32], i: Dim) -> f32 {
    x[i]
}

/// Sums `values` in the order of `docs/calls.md`, before the final rounding.
fn sum_as_documented<T: Copy + From<f32> + Into<f64> + std::ops::Add<Output = T>>(values: &[T]) -> f64 {
    values.chunks(512).fold(-0.0, |total, block| {
        let mut accumulators = vec![T::from(-0.0); 256 / size_of::<T>()];
        for (index, &value) in (0..accumulators.len()).cycle().zip(block) {
            accumulators[index] = accumulators[index] + value;
        }
        while accumulators.len() > 1 {
            let (lower, upper) = accumulators.split_at(accumulators.len() / 2);
            accumulators = lower.iter().zip(upper).map(|(&a, &b)| a + b).collect();
        }
        total + accumulators[0].into()
    })
}

fn expected_moments(x: &[f32]) -> (u32, u64) {
    let (singles, doubles): (Vec<_>, Vec<_>) = (0..x.len()).map(|i| compute_moments(x, i)).collect();
    to_bits((sum_as_documented(&singles) as f32, sum_as_documented(&doubles)))
}

fn to_bits((single, double): (f32, f64)) -> (u32, u64) {
    (single.to_bits(), double.to_bits())
}

#[test]
fn test_data_is_sensitive_to_summation_order() {
    let x = generate_floats(1000);
    assert_ne!(sum_as_documented(&x) as f32, x.iter().sum::<f32>());
}

#[test]
fn no_schedule_origin_or_alignment_changes_a_sum() {
    let schedules = [
        "",
        "split(i, a, b, 2).vectorize(b).unroll(a, 1)",
        "split(i, a, b, 8).vectorize(b).unroll(a, 3)",
        "split(i, a, b, 64).vectorize(b).unroll(a, 8)",
        "split(i, a, b, 100).parallel(a)",
    ];
    let x = generate_floats(9100);
    on_every_target(|options| {
        for schedule in schedules {
            let kernel = compute_moments::compile(&options.clone().schedule(schedule.parse()?))?;
            let single = read_f32::compile(&options.clone().schedule(schedule.parse()?))?;
            for (origin, n) in LENGTHS.into_iter().enumerate() {
                let expected = expected_moments(&x[origin..][..n]);
                assert_eq!(to_bits(kernel.with(&x).at(origin).sum(n)?), expected, "{schedule}, {n}");
                assert_eq!(single.with(&x).at(origin).sum(n)?.to_bits(), expected.0, "{schedule}, {n}");
                assert_eq!(to_bits(kernel.with(&x[origin..]).sum(n)?), expected, "{schedule}, {n}");
            }
        }
        Ok(())
    });
}

#[test]
fn no_number_of_threads_changes_a_sum() {
    let x = generate_floats(70_001);
    let expected = expected_moments(&x);
    run_in_every_pool(|| {
        on_every_target(|options| {
            assert_eq!(to_bits(compute_moments::compile(options)?.with(&x).par().sum(x.len())?), expected);
            assert_eq!(read_f32::compile(options)?.with(&x).par().sum(x.len())?.to_bits(), expected.0);
            Ok(())
        });
    });
}

#[test]
fn no_shape_or_layout_changes_a_sum() {
    on_every_target(|options| {
        for schedule in [Schedule::new(), Schedule::new().tile("y", "x", 4, 16), Schedule::new().vectorize("y")] {
            let kernel = read_pixel::compile(&options.clone().schedule(schedule))?;
            for (rows, cols) in [(1, 1), (5, 3), (3, 100), (100, 67), (2, 5000), (4500, 1), (300, 201)] {
                let values = generate_floats(rows * cols);
                let expected = (sum_as_documented(&values) as f32).to_bits();
                let image = Array2::from_shape_vec((rows, cols), values).unwrap();
                let column_major = image.t().as_standard_layout().into_owned().reversed_axes();
                assert_eq!(kernel.with(image.view()).sum([rows, cols])?.to_bits(), expected);
                assert_eq!(kernel.with(column_major.view()).par().sum([rows, cols])?.to_bits(), expected);
            }
        }
        Ok(())
    });
}

#[test]
fn a_tuple_sums_its_integers_beside_its_floats() {
    #[spmd::kernel]
    fn mix_types(y: Dim, x: Dim) -> (i8, f32, u16, i64) {
        (x as i8, 0.5, (y * x) as u16, -1)
    }
    let elements = || (2..42).flat_map(|y| (7..307).map(move |x| mix_types(y, x)));
    let expected =
        (elements().map(|e| i64::from(e.0)).sum(), 6000.0, elements().map(|e| u64::from(e.2)).sum(), -12_000);
    on_every_target(|options| {
        assert_eq!(mix_types::compile(options)?.with().at([2, 7]).sum([40, 300])?, expected);
        Ok(())
    });
}

#[test]
fn a_long_sum_is_accurate_for_any_shape() {
    #[spmd::kernel]
    fn get_tenth(y: Dim, x: Dim) -> f32 {
        if y == x { 0.0 } else { 0.1 }
    }
    for [rows, cols] in [[1, 4_000_000], [1_200_000, 1], [400_000, 3]] {
        let expected = f64::from(0.1f32) * (rows * cols - rows.min(cols)) as f64;
        let actual = get_tenth::with().sum([rows, cols]).unwrap();
        assert!((f64::from(actual) / expected - 1.0).abs() < 1e-6, "{actual} over {rows} × {cols}");
    }
}
