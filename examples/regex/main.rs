//! Compiles a pattern to a kernel, and prints the lines that match it in full.
//!
//! ```text
//! printf 'banan\nbanana\nb\n' | cargo run --release --example regex -- 'b(an)*'
//! ```

use std::error::Error;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use spmd_examples::exit::report_result;
use spmd_examples::regex::pattern::Pattern;
use spmd_examples::regex::print_matches;

const USAGE: &str = "usage: regex PATTERN [FILE]

Prints the lines of FILE, or of the standard input, that match PATTERN from start to end.
A pattern has literals, groups, `*`, `+`, `?` and `|`, such as 'b(an)*'.";

fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        return Ok(writeln!(io::stdout(), "{USAGE}")?);
    }
    let pattern = Pattern::parse(&arguments.opt_free_from_str::<String>()?.ok_or(USAGE)?)?;
    let input = match &arguments.finish()[..] {
        [] => {
            let mut input = Vec::new();
            io::copy(&mut io::stdin(), &mut input)?;
            input
        }
        [path] => fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        _ => return Err(USAGE.into()),
    };
    print_matches(&pattern, &input, &mut BufWriter::new(io::stdout().lock()))
}

fn main() -> ExitCode {
    report_result(run())
}
