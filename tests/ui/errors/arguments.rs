use spmd::Dim;

#[spmd::function]
fn power(x: f32, #[constant] n: u32, #[uniform] bias: f32) -> f32 {
    let mut result = bias;
    for _ in 0..n {
        result *= x;
    }
    result
}

#[spmd::kernel]
fn breaks_demands(x: &[f32], n: u32, i: Dim) -> f32 {
    let v = x[i];
    power(v, n, 1.0) + power(v, 2, v) + power(v, 3, x[0])
}

fn main() {}
