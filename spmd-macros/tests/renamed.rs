//! The macros find `spmd` under the name that `Cargo.toml` gives it.

#[derive(Clone, Copy, lanes::Value)]
struct Gain(f32);

#[lanes::function]
fn amplify(x: f32, gain: Gain) -> f32 {
    lanes::select(x > 0.0, x.exp2() * gain.0, 0.0)
}

#[lanes::kernel]
fn louder(x: &[f32], gain: Gain, i: lanes::Dim) -> f32 {
    amplify(x[i], gain)
}

#[test]
fn a_renamed_crate_runs_kernels() -> Result<(), lanes::Error> {
    assert_eq!(louder::with(&[3.0, -1.0], Gain(0.5)).collect(2)?, [4.0, 0.0]);
    Ok(())
}
