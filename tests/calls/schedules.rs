//! A schedule changes no result, prints and parses, and names the step that is wrong.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spmd::ndarray::{Array2, Array3, ArrayView2};
use spmd::{Dim, Error, ErrorKind, Options, Schedule, Target};

use crate::common::on_every_target;
use crate::{LENGTHS, generate_integers};

#[spmd::kernel]
fn increment(#[previous] held: u8, _i: Dim) -> u8 {
    held + 1
}

#[spmd::kernel]
fn detect_edge(image: ArrayView2<i32>, y: Dim, x: Dim) -> i32 {
    let left = if x > 0 { image[[y, x - 1]] } else { 0 };
    1_000_000 / image[[y, x]] - left + (3 * y + x) as i32
}

#[spmd::kernel]
fn add_position(#[previous] held: u64, z: Dim, y: Dim, x: Dim) -> u64 {
    held + (10_000 * z + 100 * y + x) as u64
}

/// A kind of step, two loops and two factors, each taken modulo what there is to choose from.
type RandomStep = (u8, [usize; 2], [usize; 2]);

fn generate_steps() -> impl Strategy<Value = Vec<RandomStep>> {
    let factor = || prop::sample::select(vec![1, 2, 3, 4, 5, 7, 8, 16, 17, 32, 64, 100, 1 << 40]);
    prop::collection::vec((0..7u8, [0..60usize, 0..60usize], [factor(), factor()]), 1..8)
}

/// The drawn steps that are valid one after another. `compile` judges that.
fn build_schedule(dims: &[&str], draws: &[RandomStep], compile: impl Fn(&Options) -> Result<(), Error>) -> Schedule {
    let (mut schedule, mut loops) = (Schedule::new(), Vec::from_iter(dims.iter().map(|&dim| dim.to_owned())));
    for &(kind, loop_indices, [m, n]) in draws {
        let ([a, b], last) = (loop_indices.map(|loop_index| loops[loop_index % loops.len()].clone()), schedule.clone());
        let (longer, split) = match kind {
            0 | 1 => (last.split(&a, &format!("{a}o"), &format!("{a}i"), m), vec![a]),
            2 => (last.tile(&a, &b, m, n), vec![a, b]),
            3 => (last.reorder([a, b]), vec![]),
            4 => (last.vectorize(&a), vec![]),
            5 => (last.unroll(&a, m.min(4)), vec![]),
            _ => (last.parallel(&a), vec![]),
        };
        match compile(&Options::default().target(Target::Interpreter).schedule(longer.clone())) {
            Ok(()) => schedule = longer,
            Err(error) if error.kind() == ErrorKind::Schedule => continue,
            Err(error) => panic!("{error}"),
        }
        loops.retain(|name| !split.contains(name));
        loops.extend(split.iter().flat_map(|name| [format!("{name}o"), format!("{name}i")]));
    }
    assert_eq!(schedule.to_string().parse().as_ref(), Ok(&schedule));
    schedule
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn one_dim_updates_each_element_once(draws in generate_steps()) {
        let schedule = build_schedule(&["_i"], &draws, |options| increment::compile(options).map(drop));
        on_every_target(|options| {
            let kernel = increment::compile(&options.clone().schedule(schedule.clone()))?;
            for n in LENGTHS.into_iter().filter(|&n| n <= 1000) {
                let mut out = vec![0; n + 2];
                kernel.with().at(n % 5).run(&mut out[1..=n])?;
                assert_eq!(out, [&[0], &vec![1; n][..], &[0]].concat(), "{schedule}");
            }
            Ok(())
        });
    }

    #[test]
    fn two_dims_give_the_plain_results_or_a_real_fault(draws in generate_steps(), rows in 1..40usize, cols in 1..90usize) {
        let schedule = build_schedule(&["y", "x"], &draws, |options| detect_edge::compile(options).map(drop));
        let image = Array2::from_shape_vec((rows, cols), generate_integers(rows * cols)).unwrap().map(|pixel| pixel | 1);
        let expected = Array2::from_shape_fn((rows, cols), |(y, x)| detect_edge(image.view(), y, x));
        let (mut broken, fault_position) = (image.clone(), [rows / 2, cols - 1]);
        broken[fault_position] = 0;
        on_every_target(|options| {
            let kernel = detect_edge::compile(&options.clone().schedule(schedule.clone()))?;
            assert_eq!(kernel.with(image.view()).collect([rows, cols])?, expected, "{schedule}");
            assert_eq!(kernel.with(image.view()).max([rows, cols])?, expected.iter().copied().max(), "{schedule}");

            let mut out = Array2::from_elem((rows, cols), i32::MIN);
            assert_eq!(kernel.with(broken.view()).run(&mut out).unwrap_err().element(), Some(&fault_position[..]), "{schedule}");
            assert!(out.iter().zip(&expected).all(|(&out, &expected)| out == expected || out == i32::MIN), "{schedule}");
            Ok(())
        });
    }

    #[test]
    fn three_dims_visit_each_element_once(draws in generate_steps(), shape in [1..9usize, 1..20usize, 1..70usize]) {
        let schedule = build_schedule(&["z", "y", "x"], &draws, |options| add_position::compile(options).map(drop));
        let expected = Array3::from_shape_fn(shape, |(z, y, x)| add_position(1, z + 1, y + 2, x + 3));
        on_every_target(|options| {
            let mut out = Array3::ones(shape);
            add_position::compile(&options.clone().schedule(schedule.clone()))?.with().at([1, 2, 3]).run(&mut out)?;
            assert_eq!(out, expected, "{schedule}");
            Ok(())
        });
    }
}

#[test]
fn the_default_prints_as_a_schedule_that_gives_the_same_code() {
    on_every_target(|options| {
        let kernel = detect_edge::compile(options)?;
        let printed = kernel.schedule().to_string();
        assert_eq!(printed.contains("vectorize(xi)"), kernel.target() != Target::Interpreter, "{printed}");
        assert_eq!(detect_edge::compile(&options.clone().schedule(printed.parse()?))?.ir(), kernel.ir());
        Ok(())
    });
}

#[test]
fn each_step_changes_the_code() {
    let steps = ["", "split(y, a, b, 3)", "reorder(x, y)", "tile(y, x, 4, 32)", "unroll(y, 2)", "unroll(x, 16)"];
    on_every_target(|options| {
        let compile = |text: &str| detect_edge::compile(&options.clone().schedule(text.parse()?));
        let irs: std::collections::BTreeSet<_> = steps.iter().map(|text| compile(text).unwrap().ir()).collect();
        if compile("")?.target() != Target::Interpreter {
            assert_eq!(irs.len(), steps.len());
            assert!(
                compile("split(x, a, b, 8).vectorize(b).unroll(a, 2)")?.explain().contains("8 lanes, unrolled 2 times")
            );
        }
        Ok(())
    });
}

#[test]
fn text_parsing_ignores_case_and_punctuation() {
    let expected = Schedule::new().split("i", "io", "ii", 8).vectorize("ii").unroll("io", 4);
    let texts = [
        "split(i, io, ii, 8).vectorize(ii).unroll(io, 4)",
        "\u{feff}  SPLIT ( i,io , ii,8 )\r\n\tVectorise(ii)\r\n\r\nUnroll(io,\u{a0}4);\r\n",
        "# tuned (twice)\rsplit(i io ii 8); vectorize(ii) // lanes\n  .unroll(io, 4,)",
        r#"Schedule::new().split("i", "io", "ii", 8).vectorize("ii").unroll("io", 4)"#,
    ];
    for text in texts {
        assert_eq!(text.parse().as_ref(), Ok(&expected), "{text:?}");
    }
    assert_eq!(" \r\n".parse(), Ok(Schedule::new()));
    let compile = |text: &str| detect_edge::compile(&Options::default().schedule(text.parse().unwrap())).unwrap().ir();
    assert_eq!(compile("TILE(Y, X, 4, 16) VECTORIZE(XI)"), compile("tile(y, x, 4, 16).vectorize(xi)"));
}

#[test]
fn an_error_names_the_step() {
    let cases = [
        ("vectorize(q)", "step 1 of the schedule, `vectorize(q)`: there is no loop `q`; the loops are y, x"),
        ("unroll(y, 2).split(x, a, b, 0)", "step 2 of the schedule, `split(x, a, b, 0)`: a factor is at least 1"),
        ("tile(y, x, 4, 0)", "`tile(y, x, 4, 0)`: a factor is at least 1"),
        ("tile(y, y, 4, 4)", "`tile(y, y, 4, 4)`: there is no loop `y`"),
        ("split(x, y, b, 2)", "there is already a loop `y`"),
        ("split(x, a, b, 2).parallel(x)", "step 2 of the schedule, `parallel(x)`: there is no loop `x`"),
        ("split(x, a, b, 2).reorder(b, a)", "`b` must stay inside `a`"),
        ("split(x, a, b, 2).vectorize(a)", "so vectorise `b`"),
        ("vectorize(x).vectorize(y)", "`x` is vectorised already"),
        ("reorder(x, x)", "`x` is named twice"),
        ("unroll(x, 0)", "`unroll(x, 0)`: a factor is at least 1"),
        ("unroll(x, 1000000)", "the limit of unrolling is 64"),
        ("unroll(x, 64).unroll(y, 64)", "step 2 of the schedule, `unroll(y, 64)`: the copies of the body"),
        ("split(x, a, b, 4294967296).split(a, c, d, 4294967296)", "overflow"),
        ("unroll(x, 2).fuse(x, y)", "step 2 of the schedule, `fuse(x, y)`: the steps are"),
        ("unroll(x, -1)", "`unroll(x, -1)`: its arguments are"),
        ("unroll(x)", "write `unroll(loop, factor)`"),
        ("vectorize x", "write a step with parentheses"),
        (&"unroll(x, 1)".repeat(100_000), "step 65 of the schedule"),
    ];
    on_every_target(|options| {
        for (text, expected) in cases {
            let error = text
                .parse()
                .and_then(|schedule| detect_edge::compile(&options.clone().schedule(schedule)))
                .unwrap_err();
            assert!(error.kind() == ErrorKind::Schedule && error.to_string().contains(expected), "{error}");
        }
        Ok(())
    });
}
