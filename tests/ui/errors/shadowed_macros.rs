macro_rules! assert {
    ($condition:expr) => {};
}

macro_rules! todo {
    () => {
        0
    };
}

#[spmd::kernel]
fn asserts(x: i32, _i: spmd::Dim) -> i32 {
    assert!(x > 0);
    std::assert!(x > 1);
    if x > 5 { todo!() } else { x }
}

fn main() {}
