#[spmd::function]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[spmd::function]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[spmd::kernel]
fn calls_into_the_circle(i: spmd::Dim) -> bool {
    is_odd(i as u32)
}

#[spmd::function]
fn renamed(n: u32) -> u32 {
    self::renamed(n)
}

fn main() {}
