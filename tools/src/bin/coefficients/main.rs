//! Writes the constants and polynomials of `spmd::math`: `cargo run -p spmd-tools`.
//!
//! Every step is exact or correctly rounded, so each machine writes the same files.

mod fit;
mod format;
mod recipes;
mod source;

use std::path::{Path, PathBuf};

use format::Format;

fn main() -> std::io::Result<()> {
    for format in [Format::Single, Format::Double] {
        std::fs::write(get_output_path(format), recipes::generate_source(format))?;
        println!("wrote {}", get_output_path(format).display());
    }
    Ok(())
}

/// Returns the path of the coefficient file for `format`.
fn get_output_path(format: Format) -> PathBuf {
    let module = format.select("single", "double");
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("src").join("math").join(module).join("coefficients.rs")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_is_current(format: Format) {
        let stored = std::fs::read_to_string(get_output_path(format)).unwrap();
        assert!(stored.lines().eq(recipes::generate_source(format).lines()), "run `cargo run -p spmd-tools`");
    }

    #[test]
    fn f32_coefficients_match_generator() {
        assert_is_current(Format::Single);
    }

    #[test]
    fn f64_coefficients_match_generator() {
        assert_is_current(Format::Double);
    }
}
