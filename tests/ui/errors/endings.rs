use spmd::Dim;

#[spmd::kernel]
fn number(i: Dim) -> f32 {
    i as f32
}

#[spmd::kernel]
fn test(i: Dim) -> bool {
    i > 0
}

#[spmd::kernel]
fn update(#[previous] old: f32, _i: Dim) -> f32 {
    old + 1.0
}

#[spmd::kernel]
fn grid(y: Dim, x: Dim) -> bool {
    y == x
}

fn main() {
    _ = number::with().count(4);
    _ = test::with().sum(4);
    _ = update::with().collect(4);
    _ = grid::with().count(4);
    _ = grid::with().position([4, 4]);
    _ = number::with().run(&mut [0.0f64; 4]);
}
