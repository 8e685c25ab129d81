//! Which fault a call reports, and what it has written by then.

use spmd::ndarray::{Array2, ArrayView2};
use spmd::{Dim, Error, ErrorKind};

use crate::common::on_every_target;
use crate::run_in_every_pool;

#[spmd::kernel]
fn quotient(x: &[i32], i: Dim) -> i32 {
    i32::MIN / x[i]
}
const QUOTIENT_LINE: u32 = line!() - 2;

#[spmd::kernel]
fn is_negative(x: &[i32], i: Dim) -> bool {
    100 / x[i] < 0
}

fn get_fault<T>(result: Result<T, Error>) -> Option<(ErrorKind, Vec<usize>)> {
    result.err().map(|error| (error.kind(), error.element().unwrap().to_vec()))
}

/// `n` ones, but for some `changes`.
fn build_ones(n: usize, changes: &[(usize, i32)]) -> Vec<i32> {
    let mut x = vec![1; n];
    changes.iter().for_each(|&(index, value)| x[index] = value);
    x
}

#[test]
fn an_error_prints_the_cause_the_element_and_the_location() {
    on_every_target(|options| {
        let kernel = quotient::compile(options)?;
        let message = kernel.with(&[1; 20]).at(5).sum(30).unwrap_err().to_string();
        let location = format!("{}:{QUOTIENT_LINE}", file!());
        assert_eq!(
            message,
            format!(
                "index out of bounds: the length is 20 but the index is 20, at element 20 of `quotient` ({location})"
            )
        );
        assert_eq!(get_fault(kernel.with(&[1, -1, 0]).min(4)), Some((ErrorKind::DivisionOverflow, vec![1])));
        assert_eq!(get_fault(kernel.with(&[1, 0, -1]).collect(4)), Some((ErrorKind::DivisionByZero, vec![1])));
        Ok(())
    });
}

#[test]
fn every_element_before_the_fault_is_written_and_none_after() {
    on_every_target(|options| {
        let kernel = quotient::compile(options)?;
        for index in 0..270 {
            let divisors = build_ones(280, &[(index, 0), (index + 3, -1)]);
            for (x, kind) in
                [(&divisors[..], ErrorKind::DivisionByZero), (&divisors[..index], ErrorKind::IndexOutOfBounds)]
            {
                let mut out = [7; 280];
                assert_eq!(get_fault(kernel.with(x).run(&mut out)), Some((kind, vec![index])));
                assert_eq!(out, std::array::from_fn(|i| if i < index { i32::MIN } else { 7 }));
            }
        }
        Ok(())
    });
}

#[test]
fn the_first_fault_is_in_row_major_order() {
    #[spmd::kernel]
    fn check_pixel(image: ArrayView2<i32>, #[previous] held: (i32, u8), y: Dim, x: Dim) -> (i32, u8) {
        assert!(image[[y, x]] > 0, "a pixel is positive");
        (held.0 + 1, held.1 + 2)
    }
    on_every_target(|options| {
        let kernel = check_pixel::compile(options)?;
        for index in [0, 69, 70, 100, 279] {
            let image = Array2::from_shape_vec((5, 70), build_ones(350, &[(index, 0), (280, 0)])).unwrap();
            let (mut a, mut b) = (Array2::zeros((5, 70)), Array2::zeros((5, 70)));
            let error = kernel.with(image.view()).run((&mut a, &mut b)).unwrap_err();
            assert_eq!(
                (error.kind(), error.element()),
                (ErrorKind::AssertionFailed, Some(&[index / 70, index % 70][..]))
            );
            assert!(error.to_string().contains("a pixel is positive"), "{error}");
            assert!(
                a.iter().zip(&b).enumerate().all(|(k, (&a, &b))| (a, b) == if k < index { (1, 2) } else { (0, 0) })
            );
        }
        Ok(())
    });
}

#[test]
fn threads_report_the_same_fault_and_write_nothing_wrong() {
    let n = 50_000;
    run_in_every_pool(|| {
        on_every_target(|options| {
            let (numbers, predicates) = (quotient::compile(options)?, is_negative::compile(options)?);
            for index in [0, 4095, 25_000, 49_000] {
                let (x, mut out) =
                    (build_ones(n, &[(index, 0), (index + 130, 0), (index + 900, -1), (n - 1, 0)]), vec![7; n]);
                let expected = Some((ErrorKind::DivisionByZero, vec![index]));
                assert_eq!(get_fault(numbers.with(&x).par().run(&mut out)), expected);
                assert!(out.iter().zip(&x).all(|(&out, &x)| out == 7 || x == 1 && out == i32::MIN));
                assert_eq!(get_fault(numbers.with(&x).par().sum(n)), expected);
                assert_eq!(get_fault(predicates.with(&x).par().filter(n)), expected);
                assert_eq!(get_fault(predicates.with(&x).par().position(n)), expected);
            }
            Ok(())
        });
    });
}

#[test]
fn a_search_stops_before_a_later_fault() {
    on_every_target(|options| {
        let kernel = is_negative::compile(options)?;
        for (found, zero) in [(0, 1), (5, 6), (14, 17), (63, 64), (200, 201), (9000, 9003), (100, 20_000)] {
            let (n, x) = (30_000, build_ones(30_000, &[(found, -1), (zero, 0)]));
            for x in [&x[..], &x[..=found]] {
                assert_eq!(kernel.with(x).position(n)?, Some(found));
                assert_eq!(kernel.with(x).par().position(n)?, Some(found));
                assert!(kernel.with(x).any(n)? && kernel.with(x).par().any(n)?);
                assert!(kernel.with(x).count(n).is_err());
            }
            let negated: Vec<_> = x.iter().map(|x| -x).collect();
            assert!(!kernel.with(&negated).all(n)?);
            let swapped = build_ones(n, &[(found, 0), (zero, -1)]);
            assert_eq!(get_fault(kernel.with(&swapped).any(n)), Some((ErrorKind::DivisionByZero, vec![found])));
        }
        Ok(())
    });
}

#[test]
fn a_search_of_a_huge_range_stops_early() {
    #[spmd::kernel]
    fn has_reached(goal: usize, i: Dim) -> bool {
        i >= goal
    }
    on_every_target(|options| {
        let kernel = has_reached::compile(options)?;
        assert_eq!(kernel.with(5000).position(usize::MAX)?, Some(5000));
        assert_eq!(kernel.with(5000).par().position(usize::MAX)?, Some(5000));
        Ok(())
    });
}

#[test]
fn filter_into_keeps_the_positions_before_a_fault() {
    on_every_target(|options| {
        let (x, mut indices) = (build_ones(9000, &[(3, -1), (5000, -1), (5001, 0), (5002, -1)]), vec![1]);
        let outcome = is_negative::compile(options)?.with(&x).filter_into(9000, &mut indices);
        assert_eq!((get_fault(outcome), indices), (Some((ErrorKind::DivisionByZero, vec![5001])), vec![3, 5000]));
        Ok(())
    });
}
