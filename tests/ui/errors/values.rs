use spmd::Dim;

#[derive(Clone, Copy, spmd::Value)]
enum Shape {
    Circle(f32),
    Point,
}

#[derive(Clone, Copy, spmd::Value)]
enum Single {
    Only = 5,
}

#[derive(Clone, Copy, spmd::Value)]
struct Named {
    name: &'static str,
}

#[derive(spmd::Value)]
struct NotCopy {
    x: f32,
}

#[derive(Clone, Copy)]
struct Contract {
    strike: f32,
}

#[spmd::kernel]
fn lacks_the_derive(book: &[Contract], i: Dim) -> f32 {
    book[i].strike
}

#[spmd::kernel]
fn takes_it(scale: f32, contract: Contract, _i: Dim) -> f32 {
    scale * contract.strike
}

#[spmd::kernel]
fn returns_it(i: Dim) -> Contract {
    Contract { strike: i as f32 }
}

fn main() {
    lacks_the_derive::with(&[]).run(&mut [0.0]).unwrap();
}
