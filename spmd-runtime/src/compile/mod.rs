//! From a kernel's graph to its machine code. Each file imports only those above it:
//!
//! | file | holds |
//! |---|---|
//! | `debug`, `target` | the environment variables, and the back end that runs a kernel |
//! | `definition` | a verified kernel, which all its compiles share |
//! | `instance` | a definition with its constants and its schedule |
//! | `pipeline`, `report` | one compile, and its result as text |
//! | `variants`, `traversals`, `profile` | an instance's compiled code, in row-major order and for particular layouts, and its measured speed |
//! | `handle`, `inspection` | those together, as calls and users see them |
//! | `kernel`, `cache` | the contract with the macro, and the handles behind `with` |

pub(crate) mod cache;
mod debug;
pub(crate) mod definition;
pub(crate) mod handle;
mod inspection;
pub(crate) mod instance;
mod kernel;
mod pipeline;
pub(crate) mod profile;
mod report;
mod target;
pub(crate) mod traversals;
mod variants;

pub use inspection::Inspection;
pub use kernel::{InPlace, Kernel, NoPrevious, Pure, Statics};
pub(crate) use pipeline::CodeKey;
pub use target::Target;
