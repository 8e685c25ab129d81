//! Parameters that are references to values and views.

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2, s};

use crate::check;
use crate::inputs::{N, floats};

#[derive(Clone, Copy, spmd::Value)]
struct Market {
    rate: f32,
    curve: [f32; 3],
}

type Row = [f32; 2];

#[spmd::function]
fn compute_discount(market: &Market, at: usize) -> f32 {
    market.curve[at % 3] - market.rate
}

#[spmd::kernel]
fn compute_price(#[constant] floor: &f32, x: &[f32], market: &Market, scale: &f32, row: &Row, i: Dim) -> f32 {
    let Market { rate, .. } = market;
    (x[i] * scale + rate * compute_discount(market, i) + row[i % 2]).max(*floor)
}

#[test]
fn values_by_reference() {
    let (x, market) = (floats(1), Market { rate: 0.25, curve: [1.0, 2.0, 4.0] });
    check!(compute_price[&-1.0](&x, &market, &2.0, &[0.5, 8.0]), N);
    let cached = compute_price::with(&0.0, &[1.0], &market, &2.0, &[0.5, 8.0]).collect(1).unwrap();
    assert_eq!(cached, [2.6875]);
}

#[test]
fn a_view_by_reference() {
    #[spmd::kernel]
    fn load_flipped(image: &ArrayView2<u8>, y: Dim, x: Dim) -> u8 {
        let at = [image.nrows() - 1 - y, x];
        image[at]
    }
    let image = Array2::from_shape_fn((4, 80), |(y, x)| (y * 80 + x) as u8);
    check!(load_flipped(&image.view()), y in 4, x in 80);
    check!(load_flipped(&image.slice(s![.., ..;2])), y in 4, x in 40);
}

#[test]
fn checks_of_fields_and_coercions_keep_borrows_valid() {
    #[derive(Clone, Copy, spmd::Value)]
    struct Row {
        key: i32,
        cells: [i32; 3],
    }

    #[spmd::function]
    fn create_row(key: i32) -> Row {
        Row { key, cells: [key + 1; 3] }
    }

    #[spmd::function]
    fn get_key(row: &Row) -> &i32 {
        &row.key
    }

    #[spmd::kernel]
    fn borrow_rows(i: Dim) -> i32 {
        let (extended, key): (&Row, &i32) = (&create_row(4), &create_row(5).key);
        let mut row = create_row(i as i32);
        std::mem::swap(&mut row.key, &mut row.cells[1]);
        let Row { ref cells, .. } = row;
        let slice: &[i32] = cells;
        extended.key + key + get_key(&row) + slice[1]
    }
    check!(borrow_rows(), i in 9; 10 + 2 * i);
}
