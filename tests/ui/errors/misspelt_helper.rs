#[spmd::function]
fn square(x: f32) -> f32 {
    x * x
}

#[spmd::kernel]
fn misspelt(x: &[f32], i: spmd::Dim) -> f32 {
    sqare(x[i])
}

#[spmd::kernel]
fn misspelt_in_a_module(x: &[f32], i: spmd::Dim) -> f32 {
    spmd::math::erff(x[i])
}

fn main() {}
