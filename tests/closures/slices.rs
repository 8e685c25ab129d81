//! The methods of slices.

use spmd::Dim;

use crate::{COUNT, create_integers};

#[test]
fn accessors_check_their_bounds() {
    #[spmd::kernel]
    fn access(x: &[i32], i: Dim) -> [i32; 6] {
        let (head, tail) = x.split_at(i);
        let (mut rest, mut hash) = (head, 0);
        while let Some((first, others)) = rest.split_first() {
            (rest, hash) = (others, hash * 3 + first);
        }
        [
            hash,
            head.last().map_or(99, |v| v + 1),
            tail.split_last().map_or(99, |(last, others)| last + others.len() as i32),
            tail.get(3..9).map_or(99, |part| part[5]),
            head.get(i % 7..=4).map_or(99, |part| part.len() as i32),
            [4, 5, 6].get(i % 5).copied().unwrap_or(99),
        ]
    }
    assert_matches_plain!(access(&create_integers()), COUNT + 1);
    assert_faults_like_plain!(access(&create_integers()), COUNT + 2, "mid > len");
}

#[test]
fn comparisons_match_the_plain_function() {
    #[spmd::kernel]
    fn compare(text: &[u8], word: &[u8], i: Dim) -> [bool; 8] {
        let tail = &text[i..];
        [
            tail.starts_with(word),
            tail.starts_with(b"cad"),
            text[..i].ends_with(word),
            tail.contains(&b'c'),
            [3, 5, 8].contains(&i),
            tail == word,
            text[..i % 5] != text[7..7 + i % 5],
            tail.get(..2) == Some(b"ab"),
        ]
    }
    assert_matches_plain!(compare(b"abracadabra", b"abra"), 12);
    assert_matches_plain!(compare(b"abracadabra", b""), 12);
}

#[test]
fn elements_are_assigned_in_place() {
    #[spmd::kernel]
    fn update(x: &[i32], i: Dim) -> ([i32; 20], [[(i32, i32); 2]; 2]) {
        let (mut long, mut grid) = ([1; 20], [[(0, 0); 2]; 2]);
        long[i % 4..9].fill(x[i]);
        long[10..13].copy_from_slice(&x[i..i + 3]);
        for ((k, value), factor) in long.iter_mut().enumerate().skip(i % 3).zip(x) {
            *value += *value * factor + k as i32;
        }
        let mut row_index = i % 2;
        for cell in grid[row_index].iter_mut().rev() {
            row_index ^= 1;
            cell.0 = x[i] + row_index as i32;
        }
        for row in &mut grid {
            for cell in row.iter_mut() {
                let mut add = |amount: i32| cell.1 += amount;
                add(x[i]);
            }
            row[1].0 -= row.len() as i32;
        }
        (long, grid)
    }
    #[spmd::kernel]
    fn copy(x: &[i32], i: Dim) -> [i32; 3] {
        let mut array = [0; 3];
        array.copy_from_slice(&x[..3 + i / 9]);
        array
    }
    assert_matches_plain!(update(&create_integers()), COUNT - 2);
    assert_faults_like_plain!(copy(&create_integers()), COUNT, "differ in length");
}
