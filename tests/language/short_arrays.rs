//! Short local arrays, which a compile keeps in registers or in memory as their indices turn out.

use spmd::{Dim, Options, Target};

use crate::branches::at_every_rate;
use crate::check;
use crate::inputs::{N, floats};

at_every_rate! {
    fn branches_and_exits_carry_the_elements(k, x) -> [i32; 6] {
        let mut cells = [x; 6];
        'outer: for round in 0..k + 3 {
            for j in 1..6 {
                if (x + round) % 7 == j as i32 {
                    break 'outer;
                }
                if cells[j - 1] % 3 == 0 { cells[j] += round } else { cells[j - 1] ^= cells[j] + 1 }
            }
            cells[0] += 1;
        }
        cells
    }
}

at_every_rate! {
    fn rows_columns_and_fields(k, x) -> (i32, u8, bool) {
        let (row, col) = (k.rem_euclid(3) as usize, x.rem_euclid(4) as usize);
        let mut grid = [[x, 1, 2, 3], [4, -x, 6, 7], [8, 9, k, 11]];
        grid[row][2] += grid[1][col];
        grid[row][col] -= grid[2 - row][0];
        let mut mixed = [(0u8, false, x); 4];
        mixed[col] = (k as u8, true, grid[row][col]);
        mixed[row].0 += 3;
        (mixed[row].2 + grid[0][2], mixed[3 - col].0, mixed[row].1)
    }
}

at_every_rate! {
    fn one_array_indexes_another(k, x) -> i32 {
        let (mut next, values) = ([0usize; 8], [x, k, 2, 3, 4, 5, x * k, 7]);
        let mut stack = (0, [0; 5]);
        for j in 0..8 {
            next[j] = (j * 3 + 1) % 8;
        }
        let mut at = 0;
        for round in 0..k.max(0) as usize {
            next[round % 8] = next[at];
            at = next[(at + round) % 8];
            stack.1[stack.0 % 5] += values[at];
            stack.0 += 1;
        }
        stack.1[0] - stack.1[1] + values[at]
    }
}

at_every_rate! {
    fn references_are_swapped_in_a_loop(k, x) -> i32 {
        let (a, b) = ([x, 1, 2, 3, k, 5], [6, 7, 8, 9, 10, 11]);
        let (mut this, mut other, mut sum) = (&a, &b, 0);
        for round in 0..k + 2 {
            sum = 3 * sum + this[round as usize % 6];
            (this, other) = (other, this);
        }
        sum
    }
}

macro_rules! trees {
    ($($name:ident($(#[$mark:ident])?)),*) => {$(
        #[spmd::kernel]
        fn $name($(#[$mark])? steps: usize, x: &[f32], i: Dim) -> f32 {
            let mut row = [0.0; 16];
            for k in 0..=steps {
                row[k] = x[i] + k as f32;
            }
            for level in (1..=steps).rev() {
                for k in 0..level {
                    row[k] = 0.4 * row[k] + 0.6 * row[k + 1];
                }
            }
            row[0]
        }
    )*};
}

trees!(rolled(), unrolled(#[constant]));

#[test]
fn only_a_rolled_loop_puts_the_array_in_memory() {
    let x = floats(1);
    check!(rolled(15, &x), N);
    check!(unrolled[6](&x), N);
    for target in Target::available().into_iter().filter(|&target| target != Target::Interpreter) {
        let options = Options::default().target(target);
        let (rolled, unrolled) = (rolled::compile(&options).unwrap(), unrolled::compile(&options, 6).unwrap());
        assert!(rolled.explain().to_string().contains("local array"), "{}", rolled.explain());
        assert!(!unrolled.explain().to_string().contains("local array"), "{}", unrolled.explain());
    }
}
