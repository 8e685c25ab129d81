//! Any pattern produces an error, or a kernel that matches what the `regex` crate matches, on every target.

#![no_main]

use spmd::{Options, Target};
use spmd_examples::regex::column::Column;
use spmd_examples::regex::matcher;
use spmd_examples::regex::pattern::Pattern;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The first line is the pattern, and the others are the strings.
    let (pattern, strings) = text.split_once('\n').unwrap_or((text, ""));
    let Ok(parsed) = Pattern::parse(pattern) else { return };
    let (kernel, column) = (matcher::build_kernel(&parsed).unwrap(), Column::new(strings.split('\n')).unwrap());
    // The `regex` crate rejects deeply nested groups.
    let Ok(oracle) = regex::Regex::new(&format!("^(?:{pattern})$")) else { return };
    let expected = Vec::from_iter(strings.split('\n').map(|string| oracle.is_match(string)));
    for target in Target::available() {
        let code = kernel.compile(&Options::default().target(target), &[]).unwrap();
        assert_eq!(
            code.with(&matcher::create_arguments(&column)).collect::<bool>(column.row_count()).unwrap(),
            expected,
            "{target}"
        );
    }
});
