//! Generates all code for a kernel or a helper.
//!
//! ```text
//! fn scale(x: &[f32], i: Dim) -> f32 {
//!     fn define(slots: Option<&mut Vec<Slot>>) -> impl Fn(&[f32], Dim) -> f32 {
//!         let (witness0,) = (PhantomData,);
//!         if let Some(slots) = slots { fill_type(slots, witness0); }
//!         move |x, i| -> f32 { /* the rewritten body, once */ }
//!     }
//!     static CALLS: Calls = Calls { calls: &[/* each helper that it calls */], .. };
//!     fn resolve(slots: &mut Vec<Slot>) -> Vec<Callee> { define(Some(slots)); CALLS.collect_callees() }
//!     impl Helper for scale {
//!         const CALLEE: Callee = Callee::Helper(&Function { template: b"..", resolve, .. });
//!     }
//!     define(None)(x, i)
//! }
//! struct scale {}
//! impl Kernel for scale { .. }
//! ```

mod bindings;
mod calls;
mod common_type;
pub mod fallback;
mod function;
mod generics;
mod kernel;
mod lookups;
mod methods;
mod plain;
mod rewrites;
mod tokens;
mod types;

pub use self::function::{expand_cfg_variants, expand_function};
