//! File tests: each `.ir` file holds a function, the passes to run on it, and their expected output.
//!
//! `UPDATE_EXPECT=1 cargo test --test filetests` rewrites the output, which starts at the first `====` line.
//! The function is in the format of [`spmd_ir::text`]. These directives may precede it:
//!
//! | directive | meaning |
//! |---|---|
//! | `test fold` | rebuild the function, which folds, value-numbers, hoists and removes dead code |
//! | `test legalize CPU` | the same for `zen2`, `skylake`, `zen4` or `sapphire_rapids` |
//! | `test select CPU` | legalize, and print the assembly, whose encodings are verified |
//! | `test specialize` | specialize the loop IR, with scalar replacement and store forwarding |
//! | `test analyze` | specialize, and annotate each value with the results of the analysis |
//! | `test vectorize SINK` | run every pass, for 4 lanes on a 128-bit machine that has every instruction |
//! | `param x: f32`, `param x: [f32]` | a value or a slice parameter |
//! | `constant n: u64 = 3`, `constant x: [f32] = 1.0, 2.0` | the same, compiled in |
//! | `axis i`, `result f32`, `local [f32; 4]` | a `Dim`, an output, and the next local array on the stack |

mod directives;
mod parser;
mod passes;

use std::fs;
use std::path::Path;

/// Checks each file in `directory`.
fn check_directory(directory: &str) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/filetests").join(directory)).unwrap();
    let paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    assert!(!paths.is_empty(), "{directory} has no tests");
    for path in paths {
        println!("checking {}", path.display());
        let text = fs::read_to_string(&path).unwrap();
        let input = text.split("\n==== ").next().unwrap().trim_end();
        let test = directives::parse_file_test(input);
        assert!(!test.commands.is_empty(), "the file has no `test` directive");
        let run = |command: &String| format!("\n==== {command}\n{}", passes::run_command(command, &test));
        expect_test::expect_file![path]
            .assert_eq(&format!("{input}\n{}", String::from_iter(test.commands.iter().map(run))));
    }
}

macro_rules! directory_tests {
    ($($(#[$attribute:meta])* $directory:ident),*) => {$(
        #[test]
        $(#[$attribute])*
        fn $directory() {
            check_directory(stringify!($directory));
        }
    )*};
}

directory_tests! {
    fold, specialize, scalar_replacement, store_forwarding, analysis, vectorize,
    #[cfg(target_arch = "x86_64")] legalize,
    #[cfg(target_arch = "x86_64")] x86
}
