//! The types and operations that every intermediate representation shares.

mod layout;
pub mod op;
mod scalar;
mod signature;

pub use layout::*;
pub use op::{Binary, Compare, Unary};
pub use scalar::*;
pub use signature::*;
