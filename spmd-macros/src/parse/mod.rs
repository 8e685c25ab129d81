//! From tokens to a [`Function`]: a syntax tree in which later stages meet no fragment and no unparsed argument.

mod attributes;
mod callables;
mod cfg;
mod fragments;
mod function;
mod limits;
mod macros;
mod syntax;

pub use self::attributes::{AttributeKind, AttributeRemover, find_attributes};
pub use self::callables::{find_generic_signature, is_callable_type};
pub use self::cfg::{CfgVariants, split_on_cfg};
pub use self::fragments::parse_item;
pub use self::function::{Function, FunctionKind, Param};
pub use self::limits::check_size;
pub use self::macros::{StdMacro, as_macro_call};
pub use self::syntax::*;
