//! Comparisons of structs, enums, tuples and arrays.

use std::cmp::Ordering;

use spmd::{Dim, ErrorKind, Options};

use crate::check;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, spmd::Value)]
enum Side {
    Buy,
    Sell,
}

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
struct Pair<T>(T, T);

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
struct Quote {
    side: Side,
    prices: Pair<f32>,
    sizes: [u16; 2],
}

const FIRST: Quote = Quote { side: Side::Buy, prices: Pair(0.0, 1.0), sizes: [0, 7] };

#[test]
fn a_derived_equality_compares_each_field() {
    #[spmd::kernel]
    fn compare_quotes(quotes: &[Quote], y: Dim, x: Dim) -> (bool, bool, bool, bool, bool) {
        let (a, b) = (&quotes[y], &quotes[x]);
        assert_eq!(a.sizes[1], 7);
        assert_ne!(*a, Quote { sizes: [9; 2], ..FIRST }, "no such quote");
        (a == b, a.prices != b.prices, *a == FIRST, [*a, FIRST] == [*b; 2], (a.side, y, 1, 2, 3) < (b.side, x, 1, 2, 4))
    }
    let quote = |k: usize| Quote {
        side: [Side::Buy, Side::Sell][k % 2],
        prices: Pair([0.0, -0.0, f32::NAN, 2.0][k / 2 % 4], 1.0),
        sizes: [k as u16 / 8, 7],
    };
    let quotes: Vec<Quote> = (0..16).map(quote).collect();
    assert_eq!(compare_quotes(&quotes, 0, 2), (true, false, true, true, true));
    assert_eq!(compare_quotes(&quotes, 4, 4), (false, true, false, false, true));
    check!(compare_quotes(&quotes), y in 16, x in 16);
}

#[test]
fn a_manual_partial_ord_is_rejected() {
    #[derive(Clone, Copy, PartialEq, spmd::Value)]
    enum Rank {
        First,
        Second,
    }

    impl PartialOrd for Rank {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            (*other as u8).partial_cmp(&(*self as u8))
        }
    }

    #[spmd::kernel]
    fn compare_ranks(ranks: &[Rank], i: Dim) -> bool {
        ranks[i] > Rank::Second
    }
    assert!(compare_ranks(&[Rank::First], 0));
    let error = compare_ranks::compile(&Options::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidKernel);
    assert!(error.to_string().contains("hand-written `PartialOrd`"), "{error}");
}
