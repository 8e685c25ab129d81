//! Any formula over any file produces an error, or the same output on every target.

#![no_main]

use spmd::{Options, Target};
use spmd_examples::formula::query::{Action, Query};
use spmd_examples::formula::table::TotalRows;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The first line is the formula, and the rest is the file.
    let (formula, file) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let formula = &*String::from_utf8_lossy(formula);
    for action in [Action::Eval, Action::Filter, Action::Sum] {
        let run_query = |target| {
            let (options, mut out) = (Options::default().target(target), Vec::new());
            let notes =
                Query { options, total_rows: TotalRows::Skip, ..Query::new(action, formula) }.run(file, &mut out);
            (notes.map_err(|error| error.to_string()), out)
        };
        let expected = run_query(Target::Interpreter);
        Target::available().into_iter().for_each(|target| assert_eq!(run_query(target), expected, "{target}"));
    }
});
