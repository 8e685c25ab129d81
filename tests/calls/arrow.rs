//! Arrow arrays as arguments and results.

use std::sync::Arc;

use spmd::arrow::array::cast::AsArray;
use spmd::arrow::array::types::Float64Type;
use spmd::arrow::array::*;
use spmd::dynamic::DynKernel;
use spmd::{Dim, Ending, ErrorKind};

use crate::allocation::count_allocations;
use crate::common::on_every_target;
use crate::{LENGTHS, generate_floats, generate_integers, run_in_every_pool};

#[spmd::kernel]
fn share(total: &[f32], #[constant] scale: f64, parts: &[i32], bias: f64, i: Dim) -> f64 {
    total[i] as f64 * scale + (1000 / parts[i]) as f64 + bias
}

#[spmd::kernel]
fn flagged(parts: &[i32], flag: &[bool], limit: i32, i: Dim) -> bool {
    flag[i] && 1000 / parts[i] > limit || limit < -1000
}

#[spmd::kernel]
fn copy(x: &[f32], i: Dim) -> f32 {
    x[i]
}

/// Builds a column that starts at bit `offset`, in which every `period`th row is null and holds zero.
fn build_column<A: FromIterator<Option<T>> + Array + Clone + 'static, T>(
    values: Vec<T>,
    offset: usize,
    period: usize,
) -> A {
    let rows = values.into_iter().enumerate().map(|(k, value)| ((k + 1) % period != 0).then_some(value));
    let unsliced: A = rows.collect();
    Array::slice(&unsliced, offset, unsliced.len() - offset).as_any().downcast_ref::<A>().unwrap().clone()
}

fn build_divisors(n: usize, offset: usize, period: usize) -> Int32Array {
    build_column(generate_integers(n + offset).into_iter().map(|k| k | 1).collect(), offset, period)
}

fn build_flags(n: usize, offset: usize, period: usize) -> BooleanArray {
    build_column(generate_integers(n + offset).into_iter().map(|k| k % 3 != 0).collect(), offset, period)
}

/// For two columns, how often a row is null: never, in one, in both, and always.
const PERIODS: [(usize, usize); 4] = [(usize::MAX, usize::MAX), (usize::MAX, 5), (3, 7), (1, 2)];

#[test]
fn numbers_skip_null_rows() {
    on_every_target(|options| {
        let kernel = share::compile(options, 0.5)?;
        for (k, n) in LENGTHS.into_iter().enumerate() {
            for (p, q) in PERIODS {
                let (total, parts): (Float32Array, _) =
                    (build_column(generate_floats(n + k), k, q), build_divisors(n, 3, p));
                let plain = |(total, parts): (Option<_>, Option<_>)| Some(share(&[total?], 0.5, &[parts?], 1.0, 0));
                let expected: Float64Array = total.iter().zip(&parts).map(plain).collect();
                let call = || kernel.with_arrow(&total, &parts, 1.0);
                assert_eq!(call().collect()?, expected);
                assert_eq!(call().min()?, expected.iter().flatten().reduce(f64::min));
                assert_eq!(call().max()?, expected.iter().flatten().reduce(f64::max));
            }
        }
        Ok(())
    });
}

#[test]
fn predicates_skip_null_rows() {
    on_every_target(|options| {
        let kernel = flagged::compile(options)?;
        for (k, n) in LENGTHS.into_iter().enumerate() {
            for ((p, q), limit) in PERIODS.into_iter().zip([0, 100, -2000, 0, 1000].into_iter().cycle().skip(k)) {
                let (parts, flag) = (build_divisors(n, 1, p), build_flags(n, 5 * k, q));
                let plain = |(parts, flag): (Option<_>, Option<_>)| Some(flagged(&[parts?], &[flag?], limit, 0));
                let expected: BooleanArray = parts.iter().zip(&flag).map(plain).collect();
                let rows: Vec<_> = (0..n).filter(|&i| expected.is_valid(i) && expected.value(i)).collect();
                let call = || kernel.with_arrow(&parts, &flag, limit);
                assert_eq!(call().collect()?, expected);
                assert_eq!((call().count()?, call().position()?), (rows.len(), rows.first().copied()));
                assert_eq!((call().any()?, call().all()?), (!rows.is_empty(), expected.false_count() == 0));
                assert_eq!(call().filter()?, rows);
            }
        }
        Ok(())
    });
}

#[test]
fn threads_change_no_result_and_a_sum_keeps_its_order() {
    let n = 70_001;
    let (x, parts, flag): (Float32Array, _, _) =
        (build_column(generate_floats(n + 3), 3, 11), build_divisors(n, 0, 9), build_flags(n, 1, 4));
    let filled: Vec<_> = x.iter().map(|value| value.unwrap_or(-0.0)).collect();
    let (sum, mask) = (copy::with(&filled).sum(n).unwrap(), flagged::with_arrow(&parts, &flag, 2).collect().unwrap());
    run_in_every_pool(|| {
        on_every_target(|options| {
            assert_eq!(copy::compile(options)?.with_arrow(&x).par().sum()?.to_bits(), sum.to_bits());
            assert_eq!(flagged::compile(options)?.with_arrow(&parts, &flag, 2).par().collect()?, mask);
            Ok(())
        });
    });
}

#[test]
fn a_null_row_does_not_run() {
    #[spmd::kernel]
    fn count_collatz_steps(start: &[u32], i: Dim) -> (u8, bool, usize) {
        // It never ends for the zero that lies under a null.
        let (mut n, mut steps) = (start[i], 0);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        (steps, steps > 7, i)
    }
    let start = UInt32Array::from(vec![Some(6), None, Some(1)]);
    on_every_target(|options| {
        let (steps, long, rows) = count_collatz_steps::compile(options)?.with_arrow(&start).collect()?;
        assert_eq!((steps, long), (vec![Some(8), None, Some(0)].into(), vec![Some(true), None, Some(false)].into()));
        assert_eq!(rows, vec![Some(0), None, Some(2)].into());
        Ok(())
    });
}

#[test]
fn a_valid_row_still_faults() {
    let parts: Int32Array = (0..9000).map(|i| (i % 10 != 0).then_some(i32::from(i != 5001))).collect();
    let flag = BooleanArray::from(vec![true; 9000]);
    on_every_target(|options| {
        let kernel = flagged::compile(options)?;
        let error = kernel.with_arrow(&parts, &flag, 0).par().collect().unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::DivisionByZero, Some(&[5001][..])));
        assert!(error.to_string().contains(&format!("`flagged` ({}:", file!())), "{error}");
        assert_eq!(kernel.with_arrow(&parts, &flag, 0).position()?, Some(1));
        Ok(())
    });
}

#[test]
fn a_row_that_reads_a_null_elsewhere_is_null() {
    #[spmd::kernel]
    fn divide_by_previous(x: &[i32], flag: &[bool], reach: usize, i: Dim) -> i32 {
        if i > 0 && flag[flag.len() + reach - 1 - i] { x[i] / x[i - 1] } else { -7 }
    }
    on_every_target(|options| {
        let kernel = divide_by_previous::compile(options)?;
        for (n, (p, q)) in [70, 4100].into_iter().flat_map(|n| PERIODS.map(|periods| (n, periods))) {
            let (x, flag) = (build_divisors(n, 3, q), build_flags(n, 13, p));
            let (xs, fs): (Vec<_>, Vec<_>) = (x.iter().collect(), flag.iter().collect());
            let plain = |i: usize| {
                xs[i].zip(fs[i]).and_then(|(x, _)| Some(if i > 0 && fs[n - 1 - i]? { x / xs[i - 1]? } else { -7 }))
            };
            let expected: Int32Array = (0..n).map(plain).collect();
            assert_eq!(kernel.with_arrow(&x, &flag, 0).collect()?, expected);
            assert_eq!(kernel.with_arrow(&x, &flag, 0).sum()?, expected.iter().flatten().map(i64::from).sum::<i64>());
            assert_eq!(kernel.with_arrow(&x, &flag, 0).min()?, expected.iter().flatten().min());
        }
        let error = kernel.with_arrow(&build_divisors(9, 0, 5), &build_flags(9, 0, 7), 2).sum().unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[1][..])));
        Ok(())
    });
}

#[test]
fn tables_are_slices_and_arrays_match_by_native_type() {
    #[spmd::kernel]
    fn local(time: &[i64], zone: &[u8], offsets: &[i64], i: Dim) -> i64 {
        time[i] + offsets[zone[i] as usize]
    }
    let time = TimestampSecondArray::from(vec![10, 20, 30]);
    let zone: ArrayRef = Arc::new(UInt8Array::new(vec![1, 200, 0].into(), Some(vec![true, false, true].into())));
    let (offsets, expected) = (Int64Array::from(vec![1, 2]), Int64Array::from(vec![Some(12), None, Some(31)]));
    assert_eq!(local::with_arrow(&time, &zone, &[1, 2]).collect().unwrap(), expected);
    assert_eq!(local::with_arrow(&time, zone.as_ref(), offsets.values()).collect().unwrap(), expected);

    let message = |call: spmd::arrow::ArrowCall<'_, i64>| format!("{:?}", call.sum().unwrap_err());
    assert!(message(local::with_arrow(&time, &zone, &offsets)).contains("`time` has 3 rows and `offsets` 2"));
    assert_eq!(
        message(local::with_arrow(&zone, &zone, &[1])),
        "Argument: kernel `local`: `time` is `&[i64]`, not an array of UInt8"
    );
    assert!(message(local::with_arrow(&[1], &[0], &[1])).contains("no argument is an Arrow array"));
}

#[test]
fn a_dynamic_kernel_takes_a_batch_by_name() {
    let columns: [(_, ArrayRef); 3] = [
        ("parts", Arc::new(Int32Array::from(vec![Some(10), None, Some(500)]))),
        ("unused", Arc::new(StringArray::from(vec![None, Some("a"), Some("b")]))),
        ("total", Arc::new(Float32Array::from(vec![1.0, 2.0, 3.0]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    on_every_target(|options| {
        let kernel = DynKernel::of::<share>()?.compile(options, &[2.0f64.into()])?;
        let call = || kernel.with_batch(&batch, &[0.5f64.into()]);
        let outputs = call().collect()?;
        assert_eq!(outputs[0].as_primitive::<Float64Type>(), &vec![Some(102.5), None, Some(8.5)].into());
        assert_eq!((call().sum()?[0].get(), call().min()?.and_then(|min| min.get())), (Some(111.0), Some(8.5)));
        assert_eq!(call().count().unwrap_err().kind(), ErrorKind::Argument);
        let error = kernel.with_batch(&batch, &[]).sum().unwrap_err().to_string();
        assert!(
            error.ends_with(r#"`bias` has no argument and no column; the columns are ["parts", "unused", "total"]"#)
        );
        Ok(())
    });
}

#[spmd::kernel]
fn compute_signed_difference(x: &[i32], up: &[bool], down: &[bool], i: Dim) -> i32 {
    (x[i] - x[i / 2]) * (i32::from(up[i]) - i32::from(down[i / 2]))
}

/// Each compile allocates, so a first call that compiles nothing allocates as often as a second.
#[test]
fn nothing_compiles_after_prepare() {
    on_every_target(|options| {
        let (warm, kernel, plain) =
            (compute_signed_difference::compile(options)?, compute_signed_difference::compile(options)?, [true; 100]);
        kernel.prepare(Ending::Sum)?;
        kernel.prepare(Ending::Collect)?;
        for (first, second) in PERIODS.into_iter().filter(|_| kernel.target() != spmd::Target::Interpreter) {
            let (x, mask) = (build_divisors(100, 0, first), build_flags(100, 0, second));
            let calls = |kernel: &spmd::Compiled<compute_signed_difference>| {
                count_allocations(|| {
                    kernel.with_arrow(&x, &plain, &plain).sum()?;
                    kernel.with_arrow(&x, &mask, &plain).collect()?;
                    kernel.with_arrow(&x, &plain, &mask).sum()?;
                    kernel.with_arrow(&x, &mask, &mask).collect().map(drop)
                })
            };
            let [cold, later] = [calls(&warm), calls(&warm)];
            assert!(cold > later || first != usize::MAX, "without `prepare`, the first calls compile");
            assert_eq!(calls(&kernel), later);
        }
        Ok(())
    });
}

#[spmd::kernel]
fn subtract(a: &[i64], b: &[i64], i: Dim) -> i64 {
    a[i] - b[i]
}

#[test]
fn columns_with_different_units_are_rejected_unless_allowed() {
    let decimal = |value, scale| -> ArrayRef {
        Arc::new(Decimal64Array::from(vec![value]).with_precision_and_scale(10, scale).unwrap())
    };
    let seconds: ArrayRef = Arc::new(TimestampSecondArray::from(vec![2000]));
    let mismatches: [[ArrayRef; 2]; 4] = [
        [decimal(150, 2), decimal(15_000, 4)],
        [seconds.clone(), Arc::new(TimestampMillisecondArray::from(vec![1_000_000]))],
        [seconds.clone(), Arc::new(DurationNanosecondArray::from(vec![1]))],
        [Arc::new(Time64MicrosecondArray::from(vec![1])), Arc::new(Time64NanosecondArray::from(vec![1]))],
    ];
    for [a, b] in &mismatches {
        let error = subtract::with_arrow(a, b).sum().unwrap_err();
        let expected = format!("`a` is {} and `b` is {}", a.data_type(), b.data_type());
        assert!(error.kind() == ErrorKind::Argument && error.to_string().contains(&expected), "{error}");
        assert_eq!(subtract::with_arrow(a, b).collect().unwrap_err(), error);
    }
    assert_eq!(subtract::with_arrow(&decimal(150, 2), &decimal(15_000, 4)).allow_mixed_units().sum(), Ok(-14_850));
    assert_eq!(subtract::with_arrow(&decimal(150, 2), &decimal(50, 2)).sum(), Ok(100));
    assert_eq!(subtract::with_arrow(&seconds, &DurationSecondArray::from(vec![1])).sum(), Ok(1999));
    assert_eq!(subtract::with_arrow(&seconds, &Int64Array::from(vec![1])).sum(), Ok(1999));
    assert_eq!(subtract::with_arrow(&seconds, &[1]).sum(), Ok(1999));
}

#[test]
fn a_batch_with_two_columns_of_a_parameters_name_is_rejected() {
    let create_batch = |names: [&str; 4]| {
        RecordBatch::try_from_iter(names.map(|name| (name, Arc::new(Int64Array::from(vec![1])) as ArrayRef))).unwrap()
    };
    let kernel = DynKernel::of::<subtract>().unwrap().compile(&Default::default(), &[]).unwrap();
    let error = kernel.with_batch(&create_batch(["a", "b", "c", "b"]), &[]).sum().unwrap_err();
    assert_eq!(format!("{error:?}"), "Argument: kernel `subtract`: columns 1 and 3 are both named `b`");
    assert_eq!(kernel.with_batch(&create_batch(["a", "b", "c", "c"]), &[]).sum().unwrap()[0].get(), Some(0i64));
}

#[test]
fn a_large_value_outlives_the_expression_that_starts_the_call() {
    #[spmd::kernel]
    fn look_up(keys: &[u8], table: [u32; 256], i: Dim) -> u32 {
        table[keys[i] as usize]
    }
    let keys = UInt8Array::from(vec![Some(255), None, Some(3)]);
    let calls = [1, 2].map(|factor| look_up::with_arrow(&keys, std::array::from_fn(|key| key as u32 * factor)));
    assert_eq!(calls.map(|call| call.sum()), [Ok(258), Ok(516)]);
}

#[test]
fn a_search_that_reads_other_rows_ends_before_an_endless_row() {
    #[spmd::kernel]
    fn reaches_one(start: &[u32], i: Dim) -> bool {
        let mut n = start[i ^ 1];
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        }
        true
    }
    let start = UInt32Array::from(vec![None, Some(5), Some(0), Some(27)]);
    on_every_target(|options| {
        assert_eq!(reaches_one::compile(options)?.with_arrow(&start).position()?, Some(2));
        Ok(())
    });
}
