//! Compiles a formula from the command line, and evaluates, filters or sums it over the columns of a CSV file.
//!
//! ```text
//! cargo run --release --example formula -- filter 'price * qty > 1e6 && abs(delta) < 0.5' examples/formula/trades.csv
//! ```

use std::error::Error;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use spmd_examples::exit::report_result;
use spmd_examples::formula::query::Query;
use spmd_examples::formula::table::TotalRows;

const USAGE: &str = "usage: formula eval|filter|sum FORMULA FILE [OPTIONS]

  eval     prints the formula's value for each row of the CSV file
  filter   prints the rows for which it is true
  sum      prints the sum of its values, or the number of rows for which it is true

  --decimal point|comma   the decimal separator, for a column that can be read both ways
  --skip-totals           skips the rows that are labelled as a total
  --keep-totals           reads those rows as data

A formula has columns (`price`, `\"unit price\"`), numbers, + - * / % ^, comparisons, && || !, `if(c, a, b)` and
functions such as abs, min, max, round, sqrt, exp, ln and norm_cdf. It computes with 64-bit integers and floats, and an
empty cell is null, as in SQL. Put the formula in single quotes, so that the shell does not expand it.";

fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains("--help") {
        return Ok(writeln!(io::stdout(), "{USAGE}")?);
    }
    let decimal_separator = arguments.opt_value_from_str("--decimal")?;
    let total_rows = match (arguments.contains("--skip-totals"), arguments.contains("--keep-totals")) {
        (false, false) => TotalRows::Reject,
        (true, false) => TotalRows::Skip,
        (false, true) => TotalRows::Keep,
        (true, true) => return Err("pass only one of `--skip-totals` and `--keep-totals`".into()),
    };
    let [action, formula, path] = arguments.finish().try_into().map_err(|_| USAGE)?;
    let formula = formula.to_string_lossy();
    let query = Query { decimal_separator, total_rows, ..Query::new(action.to_string_lossy().parse()?, &formula) };
    let file = fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    for note in query.run(&file, &mut BufWriter::new(io::stdout().lock()))? {
        eprintln!("note: {note}");
    }
    Ok(())
}

fn main() -> ExitCode {
    report_result(run())
}
