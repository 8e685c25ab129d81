//! Each kind of `macro_rules!` fragment, inside a kernel.

use spmd::Dim;

use crate::agrees;

#[test]
fn a_lifetime_labels_a_loop_or_a_block() {
    macro_rules! define {
        ($outer:lifetime, $block:lifetime) => {
            #[spmd::kernel]
            fn count(i: Dim) -> usize {
                let mut total = 0;
                $outer: for row in 0..9 {
                    for column in 0..9 {
                        total += $block: {
                            if row + column > i {
                                break $outer;
                            }
                            break $block column;
                        };
                    }
                }
                total
            }
        };
    }
    define!('rows, 'value);
    agrees!(count(), 12);
    assert_eq!(count(3), 6);
}

#[test]
fn a_pattern_keeps_its_grouping() {
    macro_rules! define {
        ($small:pat, $range:pat) => {
            #[spmd::kernel]
            fn classify(i: Dim) -> usize {
                match (i, &i) {
                    (value @ $small, _) => value + 10,
                    (_, &$range) => 20,
                    _ => usize::from(matches!(i, value @ $range if value > 0)),
                }
            }
        };
    }
    define!(1 | 2, 3..=4);
    agrees!(classify(), 6);
    assert_eq!([0, 2, 4].map(classify), [0, 12, 20]);
}

#[test]
#[allow(redundant_semicolons)]
fn statements_need_no_semicolons() {
    macro_rules! define {
        ($index:ident: $($statement:stmt),* => $last:stmt => $result:expr) => {
            #[spmd::kernel]
            fn compute($index: Dim) -> usize {
                $($statement)*
                $last;
                $result
            }
        };
    }
    define!(i: let mut a = i + 1, a *= 2, if a > 4 { a -= 1 }, const STEP: usize = 3;, a += STEP => let b = a * a => b);
    agrees!(compute(), 4);
    assert_eq!(compute(2), 64);
}

#[test]
fn other_fragments_keep_their_meaning() {
    macro_rules! define {
        ($visibility:vis, $item:item, #[$rate:meta] $ty:ty, $function:path, $literal:literal, $branch:expr, $block:block) => {
            #[spmd::kernel]
            $visibility fn compute(x: &[$ty], i: Dim) -> $ty {
                $item
                #[$rate]
                let constant = <$ty>::from($literal);
                #[$rate]
                $branch;
                if i > 0 $block else { $function(x[i], constant) }
            }
        };
    }
    define!(
        pub(crate), const K: i64 = 4;,
        #[constant]
        i64,
        std::cmp::max,
        -2i8,
        if K > 1 {},
        { K }
    );
    agrees!(compute(&[-5, 0]), 2);
    assert_eq!(compute(&[-5], 0), -2);
}
