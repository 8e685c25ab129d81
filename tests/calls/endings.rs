//! Each ending gives what an iterator over the plain function gives.

use spmd::ndarray::{Array2, ArrayView2};
use spmd::{Dim, Error, ErrorKind};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_integers, run_in_every_pool};

#[spmd::kernel]
fn affine(x: &[i32], scale: i32, i: Dim) -> i32 {
    x[i] * scale + i as i32
}

#[spmd::kernel]
fn is_above(x: &[i32], limit: i32, i: Dim) -> bool {
    x[i] > limit
}

#[spmd::kernel]
fn copy(x: &[f64], i: Dim) -> f64 {
    x[i]
}

#[spmd::kernel]
fn read_pixel(image: ArrayView2<i32>, y: Dim, x: Dim) -> i32 {
    image[[y, x]]
}

#[spmd::kernel]
fn is_bright(image: ArrayView2<i32>, limit: i32, y: Dim, x: Dim) -> bool {
    image[[y, x]] > limit
}

/// Checks an ending with and without `par`.
macro_rules! assert_both {
    ($call:expr, $ending:ident($shape:expr), $expected:expr) => {
        let expected = $expected;
        assert_eq!($call.$ending($shape)?, expected, "over {:?}", $shape);
        assert_eq!($call.par().$ending($shape)?, expected, "over {:?}, with `par`", $shape);
    };
}

#[test]
fn numeric_endings_match_the_plain_function() {
    on_every_target(|options| {
        let kernel = affine::compile(options)?;
        for (n, origin) in LENGTHS.into_iter().zip([0, 3, 64].into_iter().cycle()) {
            let x = generate_integers(origin + n);
            let (call, plain) = (|| kernel.with(&x, 3).at(origin), || (origin..origin + n).map(|i| affine(&x, 3, i)));
            assert_both!(call(), collect(n), Vec::from_iter(plain()));
            assert_both!(call(), sum(n), plain().map(i64::from).sum::<i64>());
            assert_both!(call(), min(n), plain().min());
            assert_both!(call(), max(n), plain().max());
        }
        Ok(())
    });
}

#[test]
fn predicate_endings_match_the_plain_function() {
    on_every_target(|options| {
        let kernel = is_above::compile(options)?;
        for (n, origin) in LENGTHS.into_iter().zip([5, 0].into_iter().cycle()) {
            let x = generate_integers(origin + n);
            for limit in [-1001, -998, 0, 995, 1000] {
                let call = || kernel.with(&x, limit).at(origin);
                let indices: Vec<_> = (origin..origin + n).filter(|&i| is_above(&x, limit, i)).collect();
                assert_both!(call(), count(n), indices.len());
                assert_both!(call(), any(n), !indices.is_empty());
                assert_both!(call(), all(n), indices.len() == n);
                assert_both!(call(), position(n), indices.first().copied());
                let mut reused = vec![7; 3];
                call().filter_into(n, &mut reused)?;
                assert_eq!(reused, indices);
                assert_both!(call(), filter(n), indices);
            }
        }
        Ok(())
    });
}

#[test]
fn position_finds_each_lane() {
    on_every_target(|options| {
        let kernel = is_above::compile(options)?;
        for first in 0..300 {
            let x: Vec<_> = (0..300).map(|i| i32::from(i == first || i > first + 2)).collect();
            assert_eq!(kernel.with(&x, 0).position(300)?, Some(first));
        }
        Ok(())
    });
}

#[test]
fn endings_over_two_dims_match_the_plain_function() {
    on_every_target(|options| {
        let (numbers, predicates) = (read_pixel::compile(options)?, is_bright::compile(options)?);
        for shape in [(0, 5), (5, 0), (1, 1), (3, 70), (70, 3), (90, 101)] {
            let image = Array2::from_shape_vec(shape, generate_integers(shape.0 * shape.1)).unwrap();
            assert_both!(numbers.with(image.view()), collect(shape), image.clone());
            assert_both!(numbers.with(image.view()), sum(shape), i64::from(image.sum()));
            assert_both!(numbers.with(image.view()), min(shape), image.iter().copied().min());
            assert_both!(numbers.with(image.t()), max([shape.1, shape.0]), image.iter().copied().max());
            for limit in [-1001, 0, 995, 1000] {
                let count = image.iter().filter(|&&value| value > limit).count();
                assert_both!(predicates.with(image.view(), limit), count(image.raw_dim()), count);
                assert_both!(predicates.with(image.view(), limit), any(shape), count > 0);
                assert_both!(predicates.with(image.view(), limit), all(shape), count == image.len());
            }
        }
        Ok(())
    });
}

#[test]
fn threads_change_no_result() {
    let n = 60_001;
    let mut x = generate_integers(n);
    (x[41_000], x[55_000]) = (5000, 6000);
    let results: Vec<_> = (0..n).map(|i| affine(&x, 2, i)).collect();
    let indices: Vec<_> = (0..n).filter(|&i| is_above(&x, 900, i)).collect();
    run_in_every_pool(|| {
        on_every_target(|options| {
            let (numbers, predicates) = (affine::compile(options)?, is_above::compile(options)?);
            assert_eq!(numbers.with(&x, 2).par().collect(n)?, results);
            assert_eq!(numbers.with(&x, 2).par().max(n)?, results.iter().copied().max());
            assert_eq!(predicates.with(&x, 900).par().filter(n)?, indices);
            assert_eq!(predicates.with(&x, 1000).par().position(n)?, Some(41_000));
            Ok(())
        });
    });
}

#[test]
fn extremes_ignore_nan_and_order_the_zeros() {
    let bits = |extreme: Option<f64>| extreme.map(f64::to_bits);
    on_every_target(|options| {
        let kernel = copy::compile(options)?;
        for (n, index) in [(1, 0), (2, 0), (2, 1), (70, 0), (70, 33), (70, 69), (5000, 4500)] {
            let with = |others: f64, one: f64| Vec::from_iter((0..n).map(|i| if i == index { one } else { others }));
            assert!(kernel.with(&with(f64::NAN, f64::NAN)).min(n)?.is_some_and(f64::is_nan));
            assert_eq!(kernel.with(&with(f64::NAN, f64::INFINITY)).min(n)?, Some(f64::INFINITY));
            assert_eq!(kernel.with(&with(f64::NAN, -2.0)).par().max(n)?, Some(-2.0));
            assert_eq!(bits(kernel.with(&with(0.0, -0.0)).min(n)?), bits(Some(-0.0)));
            assert_eq!(bits(kernel.with(&with(-0.0, 0.0)).max(n)?), bits(Some(0.0)));
        }
        Ok(())
    });
}

#[test]
fn integers_sum_in_64_bits() {
    #[spmd::kernel]
    fn get_extreme_values(_i: Dim) -> (u8, i8, u32, i64) {
        (255, -128, u32::MAX, i64::MAX)
    }
    on_every_target(|options| {
        let sums = get_extreme_values::compile(options)?.with().sum(1001)?;
        assert_eq!(sums, (255 * 1001, -128 * 1001, u64::from(u32::MAX) * 1001, i64::MAX.wrapping_mul(1001)));
        Ok(())
    });
}

#[test]
fn an_empty_range_reads_nothing() {
    on_every_target(|options| {
        let (numbers, predicates) = (copy::compile(options)?, is_above::compile(options)?);
        assert_eq!(numbers.with(&[]).at(9).sum(0)?.to_bits(), [0f64; 0].iter().sum::<f64>().to_bits());
        assert_eq!(numbers.with(&[]).at(usize::MAX).min(0)?, None);
        assert_eq!(predicates.with(&[], 0).at(9).position(0)?, None);
        numbers.with(&[]).at(9).run(&mut [0.0; 0])
    });
}

#[test]
fn positions_may_pass_32_bits() {
    #[spmd::kernel]
    fn get_index(i: Dim) -> usize {
        i
    }
    #[spmd::kernel]
    fn is_odd(i: Dim) -> bool {
        i % 2 == 1
    }
    on_every_target(|options| {
        let (indices, odds) = (get_index::compile(options)?, is_odd::compile(options)?);
        for origin in [(1 << 29) - 50, (1 << 30) - 50, (1 << 31) - 50, (1 << 32) - 50, (1 << 63) - 50, usize::MAX - 201]
        {
            let range = origin..origin + 201;
            assert_eq!(indices.with().at(origin).collect(201)?, Vec::from_iter(range.clone()));
            assert_eq!(odds.with().at(origin).filter(201)?, Vec::from_iter(range.filter(|i| i % 2 == 1)));
            assert_eq!(odds.with().at(origin).position(201)?, Some(origin | 1));
        }
        Ok(())
    });
}

#[test]
fn a_shape_that_overflows_is_an_error() {
    fn get_error_kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
        result.err().map(|error| error.kind())
    }
    on_every_target(|options| {
        let (line, plane, image) = (affine::compile(options)?, read_pixel::compile(options)?, Array2::zeros((1, 1)));
        assert_eq!(get_error_kind(line.with(&[], 1).collect(usize::MAX)), Some(ErrorKind::Shape));
        assert_eq!(get_error_kind(line.with(&[], 1).collect(1 << 60)), Some(ErrorKind::Memory));
        assert_eq!(get_error_kind(line.with(&[], 1).at(usize::MAX).sum(2)), Some(ErrorKind::Shape));
        assert_eq!(get_error_kind(line.with(&[], 1).at(usize::MAX).run(&mut [0; 2])), Some(ErrorKind::Shape));
        assert_eq!(
            get_error_kind(is_above::compile(options)?.with(&[], 1).at(2).filter(usize::MAX)),
            Some(ErrorKind::Shape)
        );
        for shape in [[1 << 32, 1 << 32], [usize::MAX, 2]] {
            assert_eq!(get_error_kind(plane.with(image.view()).collect(shape)), Some(ErrorKind::Shape));
            assert_eq!(get_error_kind(plane.with(image.view()).par().sum(shape)), Some(ErrorKind::Shape));
        }
        assert_eq!(get_error_kind(plane.with(image.view()).collect([0, usize::MAX])), Some(ErrorKind::Shape));
        assert_eq!(plane.with(image.view()).sum([usize::MAX, 0])?, 0);
        Ok(())
    });
}
