//! The `formula` example beside interpreters. Each candidate starts from the formula's text.

mod columns;
mod tree;

use std::cell::RefCell;

use spmd::dynamic::Arg;
use spmd::{Ending, Options};
use spmd_benches::timing::{measure_interleaved, repeat_job};
use spmd_examples::formula::column::ColumnType;
use spmd_examples::formula::parser::Formula;
use spmd_examples::formula::translate::{self, Output};

const ROWS: usize = 100_000;
/// The rows that a batched interpreter takes at a time, so that its buffers stay in the first-level cache.
const BATCH: usize = 512;

const QUERIES: [(Ending, &str); 4] = [
    (Ending::Filter, "price * qty > 1e6 && abs(delta) < 0.5"),
    (Ending::Count, "price * qty > 1e6 && abs(delta) < 0.5"),
    (Ending::Sum, "price * qty * (1 - abs(delta))"),
    (Ending::Run, "if(delta < 0, max(price - 100, 0), max(100 - price, 0)) * qty + 0.5 * delta * delta * price"),
];

/// The result of a query. Its buffers are reused across runs.
#[derive(Debug, Default, PartialEq)]
pub struct QueryResult {
    /// The rows that pass a filter.
    rows: Vec<usize>,
    /// The value of each row.
    values: Vec<f64>,
    /// The sum or the count.
    total: f64,
}

fn run_compiled(formula: &Formula<'_>, columns: &[&[f64]], ending: Ending, result: &mut QueryResult) {
    let options = Options::default().schedule(translate::create_schedule());
    let kernel = translate::build_kernel(formula, &vec![ColumnType::default(); columns.len()], Output::Value);
    let code = kernel.unwrap().compile_for(ending, &options, &[]).unwrap();
    let arguments: Vec<Arg<'_>> = columns.iter().map(|&column| column.into()).collect();
    let call = code.with(&arguments);
    match ending {
        Ending::Filter => call.filter_into(columns[0].len(), &mut result.rows).unwrap(),
        Ending::Count => result.total = call.count(columns[0].len()).unwrap() as f64,
        Ending::Sum => result.total = call.sum(columns[0].len()).unwrap()[0].to_f64(),
        _ => call.run([&mut result.values[..columns[0].len()]]).unwrap(),
    }
}

pub fn print_report() {
    // All values are multiples of 1/64, so that every order of summing them gives the same bits.
    let mut random = fastrand::Rng::with_seed(1);
    let mut column = |range: std::ops::Range<i32>, unit: f64| -> Vec<f64> {
        (0..ROWS).map(|_| f64::from(random.i32(range.clone())) * unit).collect()
    };
    let table = [
        ("price", column(64..12_800, 1.0 / 64.0)),
        ("qty", column(1..15_000, 1.0)),
        ("delta", column(-64..64, 1.0 / 64.0)),
    ];
    let buffers = [(); 2].map(|()| RefCell::new(columns::Buffers::default()));

    println!("µs for {ROWS} rows, from the formula's text to the answer");
    println!(
        "| ending | formula | kernel | of which compiling | tree-walking | columns | columns, warm buffers | batches |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for (ending, text) in QUERIES {
        let results = [(); 6].map(|()| RefCell::new(QueryResult { values: vec![0.0; ROWS], ..QueryResult::default() }));
        let run_candidate = |candidate: usize| {
            let (formula, result) = (Formula::parse(text).unwrap(), &mut *results[candidate].borrow_mut());
            let rows = if candidate == 1 { 0 } else { ROWS };
            let named = |name| &table.iter().find(|column| column.0 == name).unwrap().1[..rows];
            let columns: Vec<_> = formula.columns.iter().map(|column| named(column.0)).collect();
            match candidate {
                0 | 1 => run_compiled(&formula, &columns, ending, result),
                2 => tree::run_query(&formula, &columns, ending, result),
                3 => columns::Buffers::default().run_query(&formula, &columns, ending, ROWS, result),
                4 => buffers[0].borrow_mut().run_query(&formula, &columns, ending, ROWS, result),
                _ => buffers[1].borrow_mut().run_query(&formula, &columns, ending, BATCH, result),
            }
        };
        let runs = [0, 1, 2, 3, 4, 5].map(|candidate| repeat_job(move || run_candidate(candidate)));
        let [kernel_time, compiling, others @ ..] =
            measure_interleaved(runs.each_ref().map(|run| &**run), super::SAMPLE_COUNT).map(|ns| ns / 1e3);
        assert!(results[2..].iter().all(|result| *result == results[0]), "the answers to `{text}` differ");
        let others = others.map(|time| format!("{time:.0} ({:.1}×)", time / kernel_time));
        println!("| {ending} | `{text}` | {kernel_time:.0} | {compiling:.0} | {} |", others.join(" | "));
    }
    println!();
}
