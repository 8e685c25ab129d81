//! Times the builder, and the two example programs that use it, beside conventional implementations.
//!
//! The argument `builder`, `formula` or `regex` selects one table.

mod builder;
mod formula;
mod regex;

/// The number of samples of each candidate.
const SAMPLE_COUNT: usize = 60;

fn main() {
    let selected = std::env::args().nth(1);
    let tables: [(_, fn()); 3] =
        [("builder", builder::print_report), ("formula", formula::print_report), ("regex", regex::print_report)];
    for (_, report) in tables.into_iter().filter(|(name, _)| selected.as_ref().is_none_or(|selected| selected == name))
    {
        report();
    }
}
