//! A name that rustc resolves to something other than the built-in item.

use spmd::Dim;

trait Extension: Sized {
    fn ncols(&self) -> usize {
        3
    }

    fn from_bits(_: u32) -> i32 {
        0
    }

    fn is_ascii_digit(self) -> bool {
        true
    }

    fn sqrt(self) -> i32 {
        0
    }

    fn exp(&self) -> f32 {
        0.0
    }

    fn len(self) -> usize {
        0
    }

    fn rev(self) -> [u8; 1] {
        [0]
    }
}

impl Extension for [u8; 2] {}
impl Extension for i32 {}
impl Extension for u8 {}
impl Extension for f32 {}

#[spmd::kernel]
fn adapter_of_an_array(bytes: [u8; 2], i: Dim) -> usize {
    for _ in bytes.rev() {}
    i
}

#[spmd::kernel]
fn missing_methods(x: i32, _i: Dim) -> (i32, i32) {
    (x.sqrt(), i32::from_bits(1))
}

#[spmd::kernel]
fn method_by_value(x: &[u8], i: Dim) -> bool {
    x[i].is_ascii_digit()
}

#[spmd::kernel]
fn method_by_reference(x: &f32, _i: Dim) -> f32 {
    x.exp()
}

#[spmd::kernel]
fn method_behind_a_reference(bytes: &[u8; 2], _i: Dim) -> usize {
    bytes.len()
}

#[spmd::kernel]
fn method_of_a_view(bytes: [u8; 2], _i: Dim) -> usize {
    bytes.ncols()
}

#[spmd::kernel]
fn qualified_method(x: f32, _i: Dim) -> f32 {
    <f32 as Extension>::sqrt(x)
}

mod cmp {
    pub fn min(a: f32, b: f32) -> f32 {
        a - b
    }
}

#[spmd::kernel]
fn extrema(x: f32, a: bool, _i: Dim) -> (f32, bool) {
    (cmp::min(x, 1.0), std::cmp::max(a, true))
}

#[derive(Clone, Copy, spmd::Value)]
struct Weighted {
    pair: (i32, i32),
    weight: i32,
}

impl std::ops::Deref for Weighted {
    type Target = (i32, i32);

    fn deref(&self) -> &(i32, i32) {
        &self.pair
    }
}

#[spmd::function]
fn get_second(pair: &(i32, i32)) -> i32 {
    pair.1
}

#[spmd::kernel]
fn implicit_deref(items: &[Weighted], i: Dim) -> i32 {
    items[i].1 + get_second(&items[i])
}

mod constants {
    #[allow(non_upper_case_globals)]
    pub const limit: i32 = 7;
}

#[spmd::kernel]
fn imported_constant(#[allow(unused)] limit: i32, _i: Dim) -> i32 {
    use constants::*;
    limit
}

#[derive(Clone, Copy, spmd::Value)]
enum Side {
    Buy,
    Sell,
}

#[spmd::kernel]
fn variant_as_a_struct(side: Side, _i: Dim) -> bool {
    matches!(side, Side::Buy { .. })
}

mod named_like_a_crate {
    fn spmd(x: f32) -> f32 {
        x
    }

    #[spmd::kernel]
    fn call(x: f32, _i: spmd::Dim) -> f32 {
        spmd(x)
    }
}

#[spmd::kernel]
fn assigns_a_temporary(x: i32, _i: Dim) -> i32 {
    [x; 2][0] = 1;
    x
}

fn main() {}
