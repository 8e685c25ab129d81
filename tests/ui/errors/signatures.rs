use spmd::Dim;

#[spmd::kernel]
fn no_dim(x: &[f32]) -> f32 {
    x[0]
}

#[spmd::kernel]
fn plain_index(x: &[f32], i: usize) -> f32 {
    x[i]
}

#[spmd::kernel]
fn writes(out: &mut [f32], i: Dim) {
    out[i] = 0.0;
}

#[spmd::kernel]
fn owns(x: &Vec<f32>, scale: &f32, #[constant] i: Dim) -> Result<f32, ()> {
    Ok(x[i] * scale)
}

#[spmd::kernel(fast)]
unsafe fn generic<T: Copy>(x: &[T], i: Dim) -> T {
    x[i]
}

#[spmd::kernel]
fn five(a: Dim, b: Dim, c: Dim, d: Dim, e: Dim) -> usize {
    a + b + c + d + e
}

#[spmd::function]
fn helper(#[previous] old: f32) -> f32 {
    old
}

#[spmd::kernel]
struct NoFunction;

#[spmd::kernel]
fn other_previous(#[previous] old: f64, _i: Dim) -> f32 {
    old as f32
}

fn main() {
    plain_index::with(&[1.0]).run(&mut [0.0]).unwrap();
}
