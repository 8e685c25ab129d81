//! The fast paths of the math functions, as `explain()` reports them.

use spmd::random::normal_f32;
use spmd::{Dim, Target};

use crate::common::on_every_target;

#[test]
fn slow_paths_are_skipped_and_fast_paths_never_gather() {
    macro_rules! check {
        ($($x:ident => $body:expr),+) => {$({
            #[spmd::kernel]
            fn apply(xs: &[f32], i: Dim) -> f32 {
                let $x = xs[i];
                $body
            }
            on_every_target(|options| {
                let kernel = apply::compile(options)?;
                let report = kernel.explain().to_string();
                if matches!(kernel.target(), Target::Avx2 | Target::Avx512) {
                    assert!(report.contains("side skipped"), "{report}");
                    assert!(!report.contains("both sides run") && !report.contains("gather"), "{report}");
                }
                Ok(())
            });
        })+};
    }
    check!(x => x.exp(), x => x.ln(), x => x.powf(x), x => x.hypot(x), x => normal_f32(1, x as u64, 0));
}
