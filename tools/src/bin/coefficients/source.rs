//! Prints constants, tables and polynomials as Rust.

use spmd_tools::{Real, to_real};

use crate::fit::{Sample, fit_polynomial};
use crate::format::Format;

const HEADER: &str = "\
//! Written by `cargo run -p spmd-tools`, from tools/src/bin/coefficients/recipes.rs.
//!
//! A polynomial's error is what it adds to the relative error of the result, in units of one rounding.

#![allow(clippy::approx_constant)]

use super::Float;
";

/// The text of a coefficient file.
pub struct Source {
    pub format: Format,
    pub text: String,
}

impl Source {
    pub fn new(format: Format) -> Self {
        Self { format, text: HEADER.to_owned() }
    }

    /// Adds the number nearest to `value`.
    pub fn add_constant(&mut self, name: &str, doc: &str, value: &Real) {
        self.text += &format!("\n/// {doc}\npub const {name}: Float = {};\n", self.format.format_literal(value));
    }

    /// Adds a number that was chosen, not derived, and returns it.
    pub fn add_threshold(&mut self, name: &str, doc: &str, single: f64, double: f64) -> f64 {
        let value = self.format.select(single, double);
        self.add_constant(name, doc, &to_real(value));
        value
    }

    /// Adds `value` as the sum of `NAME_HI`, which is `high`, and `NAME_LO`.
    pub fn add_hi_lo_pair(&mut self, name: &str, doc: &str, value: &Real, high: &Real) {
        self.add_constant(&format!("{name}_HI"), doc, high);
        self.text += &format!("pub const {name}_LO: Float = {};\n", self.format.format_literal(&(value - high)));
    }

    /// Adds an array.
    pub fn add_table(&mut self, name: &str, doc: &str, values: &[Real]) {
        self.text +=
            &format!("\n/// {doc}\npub const {name}: [Float; {}] = [\n{}];\n", values.len(), self.format_rows(values));
    }

    /// Adds a function that evaluates the shortest polynomial in `x - center` that meets `tolerance` over `range`.
    pub fn add_polynomial(
        &mut self,
        (name, doc): (&str, &str),
        (range, center): ([f64; 2], f64),
        tolerance: f64,
        sample: impl Fn(&Real) -> Sample,
    ) {
        let polynomial = fit_polynomial(self.format, range, center, tolerance, sample);
        let ([low, high], error, rows) = (range, polynomial.error, self.format_rows(&polynomial.coefficients));
        let about = if center == 0.0 { String::new() } else { format!(" about {center:?}") };
        self.text += &format!(
            "\npolynomial! {{\n    /// {doc} From {low:.4} to {high:.4}, error {error:.2}.\n    {name}{about}:\n{rows}}}\n"
        );
    }

    fn format_rows(&self, values: &[Real]) -> String {
        let row = |row: &[Real]| {
            row.iter().map(|value| format!(" {},", self.format.format_literal(value))).collect::<String>()
        };
        values.chunks(4).map(|values| format!("   {}\n", row(values))).collect()
    }
}
