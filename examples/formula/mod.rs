//! Compiles a formula to a kernel, and runs it over the columns of a CSV file.
//!
//! [`parser`] reads the formula, [`table`] and [`column`](mod@column) read the file, [`translate`] builds a kernel for
//! the types of the columns, and [`query`] runs it.

pub mod column;
pub mod error;
mod lexer;
pub mod number;
pub mod parser;
pub mod query;
pub mod table;
pub mod translate;
mod value;
