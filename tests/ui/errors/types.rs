use spmd::Dim;

#[spmd::kernel]
fn mixes(x: &[f32], scale: f64, i: Dim) -> f32 {
    x[i] * scale
}

#[spmd::kernel]
fn integer_literal(x: &[f32], i: Dim) -> f32 {
    2 * x[i] + 1.0
}

#[spmd::kernel]
fn wrong_result(x: &[f32], i: Dim) -> f64 {
    x[i] * x[i] + x[0]
}

#[spmd::function]
fn third_line(x: f32) -> f32 {
    let square = x * x;
    let count: u32 = 1.5;
    square * count as f32
}

#[spmd::kernel]
fn misspelt_method(x: &[f32], i: Dim) -> f32 {
    x[i].sqr()
}

#[spmd::kernel]
fn misspelt_names(values: &[f32], i: Dim) -> f32 {
    value[i] * GAIN
}

#[spmd::kernel]
fn immutable(x: &[f32], i: Dim) -> f32 {
    let sum = 0.0;
    sum += x[i];
    sum
}

#[spmd::kernel]
fn indices(x: &[f32], at: &[u32], i: Dim) -> f32 {
    x[at[i]] + x[i][0]
}

#[spmd::kernel]
fn compares(x: &[f32], limit: f64, i: Dim) -> bool {
    x[i] < limit || x[i] == 0
}

#[spmd::kernel]
fn integer_factor(x: &[f32], i: Dim) -> f32 {
    x[i] * 2
}

fn main() {}
