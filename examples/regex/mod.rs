//! Compiles a regular expression to a kernel that matches a column of strings.

pub mod column;
pub mod matcher;
pub mod pattern;

use std::error::Error;
use std::io::Write;

use self::column::Column;
use self::pattern::Pattern;

/// Writes the lines of `input` that match `pattern` to `out`.
pub fn print_matches(pattern: &Pattern, input: &[u8], out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(input);
    if is_malformed {
        return Err("the input is not UTF-8 text".into());
    }
    let column = Column::new(text.lines())?;
    let code = matcher::build_kernel(pattern)?.compile_for(spmd::Ending::Filter, &spmd::Options::default(), &[])?;
    for row in code.with(&matcher::create_arguments(&column)).filter(column.row_count())? {
        out.write_all(column.get(row))?;
        writeln!(out)?;
    }
    Ok(out.flush()?)
}
