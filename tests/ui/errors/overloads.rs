//! A name that the graph would take for something else.

use spmd::Dim;

#[derive(Clone, Copy, PartialEq, spmd::Value)]
enum Side {
    Buy,
    Sell,
}

impl Side {
    fn signum(self) -> i32 {
        if self == Self::Buy { 1 } else { -1 }
    }
}

impl std::ops::Not for Side {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::Buy { Self::Sell } else { Self::Buy }
    }
}

#[derive(Clone, Copy, PartialEq, spmd::Value)]
struct Vector(f32, f32);

impl Vector {
    fn len(self) -> f32 {
        self.0 + self.1
    }
}

#[spmd::kernel]
fn method(sides: &[Side], i: Dim) -> i32 {
    sides[i].signum()
}

#[spmd::kernel]
fn operator(sides: &[Side], i: Dim) -> Side {
    !sides[i]
}

impl std::ops::Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[spmd::kernel]
fn sum(vectors: &[Vector], i: Dim) -> Vector {
    vectors[i] + vectors[0]
}

#[spmd::kernel]
fn length(vectors: &[Vector], i: Dim) -> f32 {
    vectors[i].len()
}

impl std::ops::Index<usize> for Vector {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        if axis == 0 { &self.1 } else { &self.0 }
    }
}

#[spmd::kernel]
fn index(vectors: &[Vector], i: Dim) -> f32 {
    vectors[i][0]
}

impl std::ops::Index<Side> for [f32; 2] {
    type Output = f32;

    fn index(&self, side: Side) -> &f32 {
        &self[1 - side as usize]
    }
}

#[spmd::kernel]
fn index_by_an_enum(prices: [f32; 2], sides: &[Side], i: Dim) -> f32 {
    prices[sides[i]]
}

impl std::ops::Deref for Vector {
    type Target = f32;

    fn deref(&self) -> &f32 {
        &self.1
    }
}

#[spmd::kernel]
fn dereference(vectors: &[Vector], i: Dim) -> f32 {
    *vectors[i]
}

#[allow(non_upper_case_globals)]
const zero: u32 = 0;

#[spmd::kernel]
fn pattern(x: &[u32], i: Dim) -> u32 {
    match x[i] {
        zero => 1,
        _ => 2,
    }
}

#[spmd::kernel]
fn constant(_i: Dim) -> u32 {
    zero
}

fn main() {}
