//! The parts of an iterator chain that the plain function replaces.

use std::iter::{self, Product, Sum};

use super::guards::Operand;
use super::operators::Number;

/// `items.sum()`, which wraps in a debug build too.
#[inline(always)]
pub fn sum<T: Number + Sum>(items: impl Iterator<Item: Operand<T>>) -> T {
    items.fold(iter::empty::<T>().sum(), |total: T, item| total.wrapping_add(item.load()))
}

/// `items.product()`, which wraps in a debug build too.
#[inline(always)]
pub fn product<T: Number + Product>(items: impl Iterator<Item: Operand<T>>) -> T {
    items.fold(iter::empty::<T>().product(), |total: T, item| total.wrapping_mul(item.load()))
}

/// An iterator that later adapters can advance only one item at a time, so its closures run for each item up to the
/// last that is pulled.
pub struct Sequential<I>(I);

impl<I: Iterator> Iterator for Sequential<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }
}

#[inline(always)]
pub fn iterate_sequentially<I: Iterator>(items: I) -> Sequential<I> {
    Sequential(items)
}
