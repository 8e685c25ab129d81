//! Renames the identifiers of a generated test to the names of built-in functions, methods and types.
//!
//! The macro must give each name the meaning that rustc gives it, whatever its spelling.

use std::collections::HashMap;

use fastrand::Rng;
use spmd_ir::types::Scalar;

/// Type aliases that are spelled like other primitive types.
pub const ALIASES: [(&str, Scalar); 4] =
    [("fsize", Scalar::F32), ("i24", Scalar::U8), ("u48", Scalar::I32), ("f16", Scalar::F64)];

/// For each namespace, the prefixes of the numbered identifiers in it, and their replacements.
const REPLACEMENTS: [(&[&str], &str); 7] = [
    (&["p", "v", "a"], "len abs iter ncols from_bits is_nan clamp std core spmd usize f32 u8 assert rev constant"),
    (&["helper"], "min max swap replace select sqrt exp log half"),
    (&["module"], "cmp mem math array"),
    (&["field"], "len min max nrows ncols dim sqrt"),
    (&["T"], "MAX MIN EPSILON PI BITS"),
    (&["Type"], "Option Result Range Ordering Box"),
    (&["V"], "None Some Less Equal Greater"),
];

/// Replaces about half of the numbered identifiers in `text`, such as `v0` and `helper1`.
pub fn rename_identifiers(text: &str, rng: &mut Rng) -> String {
    let mut unused_names = REPLACEMENTS.map(|(_, names)| Vec::from_iter(names.split(' ')));
    unused_names.iter_mut().for_each(|names| rng.shuffle(names));
    let mut renamed = HashMap::new();
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let rename_token = |token: &str| {
        let word = token.trim_end_matches(is_separator);
        let prefix = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let namespace = REPLACEMENTS.iter().position(|(prefixes, _)| prefix != word && prefixes.contains(&prefix));
        let choose_name = || namespace.filter(|_| rng.bool()).and_then(|namespace| unused_names[namespace].pop());
        let name = *renamed.entry(word.to_owned()).or_insert_with(choose_name);
        [name.unwrap_or(word), &token[word.len()..]].concat()
    };
    text.split_inclusive(is_separator).map(rename_token).collect()
}
