//! Snapshots of the IR. `UPDATE_EXPECT=1 cargo test --test kernels` rewrites them.

use expect_test::expect_file;
use spmd::{Dim, Ending, Target};

use crate::common::{get_emulator_command, on_every_target};
use spmd_examples::quickstart::kernels::{Metric, measure};

#[spmd::kernel]
fn rebase(x: &[f32], i: Dim) -> f32 {
    x[i] - x[0]
}

/// `ir` without the comments that name source lines.
fn strip_comments(ir: &str) -> String {
    ir.lines().flat_map(|line| [line.split("//").next().unwrap().trim_end(), "\n"]).collect()
}

#[test]
fn specialization_removes_the_other_metric() {
    on_every_target(|options| {
        let snapshots =
            [(Metric::Euclidean, expect_file!["euclidean.ir"]), (Metric::Manhattan, expect_file!["manhattan.ir"])];
        for (metric, snapshot) in snapshots {
            let kernel = measure::compile(options, metric)?;
            if kernel.target() != Target::Interpreter {
                snapshot.assert_eq(&strip_comments(&kernel.inspect(Ending::Run)?.element_ir()));
            }
        }
        Ok(())
    });
}

#[test]
fn uniform_load_is_hoisted_out_of_the_loop() {
    on_every_target(|options| {
        let kernel = rebase::compile(options)?;
        let ir = strip_comments(&kernel.ir());
        if kernel.target() != Target::Interpreter {
            let (load, vector) = (ir.find(": f32 = load").unwrap(), ir.find(": f32x").unwrap());
            assert!(load < vector, "{ir}");
        }
        // Under QEMU, masked loads are expanded.
        if kernel.target() == Target::Avx2 && get_emulator_command().is_empty() {
            let (before, inside) = ir.split_once("loop {").unwrap();
            expect_file!["rebase.ir"].assert_eq(before);
            assert!(!inside.contains(": f32 = load"), "{ir}");
        }
        Ok(())
    });
}
