use spmd::Dim;

fn plain(x: f32) -> f32 {
    x
}

#[spmd::kernel]
fn calls_plain(x: &[f32], i: Dim) -> f32 {
    plain(x[i])
}

#[spmd::function]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[spmd::kernel]
fn calls_a_refused_helper(i: Dim) -> u32 {
    factorial(i as u32)
}

#[derive(Clone, Copy, spmd::Value)]
struct Point {
    x: f32,
}

impl Point {
    fn new(x: f32) -> Self {
        Self { x }
    }

    fn norm(self) -> f32 {
        self.x
    }
}

#[spmd::kernel]
fn calls_an_associated_function(x: &[f32], i: Dim) -> Point {
    Point::new(x[i])
}

#[spmd::kernel]
fn calls_a_method(points: &[Point], i: Dim) -> f32 {
    points[i].norm()
}

fn main() {}
