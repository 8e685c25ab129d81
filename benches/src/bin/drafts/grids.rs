//! Cellular automata, hydrology, fluid dynamics and graph analysis: grids and sparse matrices.

use std::array;
use std::iter::zip;

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2};
use spmd_benches::baseline::Comparison;
use spmd_benches::case::Tolerance::Exact;
use spmd_benches::data::{generate_f32, generate_square, generate_vec};
use spmd_benches::host::{fill_grid, fill_slice, map_slice, run_native};

use crate::N;

pub const CASES: &[fn(&mut Comparison)] = &[run_game_of_life, run_flow_direction, run_lattice_boltzmann, run_page_rank];

const SIDE: usize = 256;

/// Returns the rows of `grid`, which is in C order.
fn split_rows<T>(grid: ArrayView2<'_, T>) -> Vec<&[T]> {
    grid.to_slice().expect("the grid is dense").chunks_exact(grid.ncols()).collect()
}

#[spmd::kernel]
fn advance_life(cells: ArrayView2<u8>, y: Dim, x: Dim) -> u8 {
    let (height, width) = cells.dim();
    let mut neighbour_count = 0;
    for dy in [height - 1, 0, 1] {
        for dx in [width - 1, 0, 1] {
            if dy != 0 || dx != 0 {
                neighbour_count += cells[[(y + dy) % height, (x + dx) % width]];
            }
        }
    }
    match (cells[[y, x]], neighbour_count) {
        (1, 2) | (_, 3) => 1,
        _ => 0,
    }
}

fn run_game_of_life(comparison: &mut Comparison) {
    let cells = generate_square(SIDE, || fastrand::u8(..2));
    let (cells, rows) = (cells.view(), split_rows(cells.view()));
    let advance_rows = |out: &mut Array2<u8>| {
        let mut column_sums = vec![0; SIDE + 2];
        for (y, out) in out.as_slice_mut().expect("the grid is dense").as_chunks_mut::<SIDE>().0.iter_mut().enumerate()
        {
            let (above, row, below) = (rows[(y + SIDE - 1) % SIDE], rows[y], rows[(y + 1) % SIDE]);
            zip(&mut column_sums[1..], zip(row, zip(above, below))).for_each(|(sum, (a, (b, c)))| *sum = a + b + c);
            (column_sums[0], column_sums[SIDE + 1]) = (column_sums[SIDE], column_sums[1]);
            for (out, (&cell, [left, middle, right])) in zip(out, zip(row, column_sums.array_windows())) {
                let total = left + middle + right;
                *out = u8::from((total == 3) | (total == 4) & (cell == 1));
            }
        }
    };
    comparison.run_case(
        "automata/game_of_life",
        (Array2::zeros((SIDE, SIDE)), Exact),
        &|out| advance_life::with(cells).run(out),
        &[&|out| fill_grid(out, |y, x| advance_life(cells, y, x)), &|out| run_native(out, advance_rows)],
    );
}

/// The row, the column and the distance of each neighbour in a 3 × 3 window.
const NEIGHBOURS: [(usize, usize, f32); 8] = {
    use std::f32::consts::SQRT_2;
    [(1, 2, 1.0), (2, 2, SQRT_2), (2, 1, 1.0), (2, 0, SQRT_2), (1, 0, 1.0), (0, 0, SQRT_2), (0, 1, 1.0), (0, 2, SQRT_2)]
};

/// The D8 code of the steepest descent from an interior cell, or 0 in a pit.
#[spmd::kernel]
fn find_flow_direction(elevation: ArrayView2<f32>, y: Dim, x: Dim) -> u8 {
    let (mut direction, mut max_slope) = (0, 0.0);
    for (k, &(dy, dx, distance)) in NEIGHBOURS.iter().enumerate() {
        let slope = (elevation[[y + 1, x + 1]] - elevation[[y + dy, x + dx]]) / distance;
        if slope > max_slope {
            max_slope = slope;
            direction = 1 << k;
        }
    }
    direction
}

fn run_flow_direction(comparison: &mut Comparison) {
    let elevation = generate_square(SIDE + 2, fastrand::f32);
    let (elevation, rows) = (elevation.view(), split_rows(elevation.view()));
    let scan_windows = |out: &mut Array2<u8>| {
        let out_rows = out.as_slice_mut().expect("the grid is dense").as_chunks_mut::<SIDE>().0.iter_mut();
        for (out, rows) in zip(out_rows, rows.array_windows::<3>()) {
            let [above, middle, below] = rows.map(|row| row.array_windows::<3>());
            for (out, (above, (middle, below))) in zip(out, zip(above, zip(middle, below))) {
                let window = [above, middle, below];
                (*out, _) = zip(0..8, NEIGHBOURS).fold((0, 0.0), |steepest, (k, (dy, dx, distance))| {
                    let slope = (middle[1] - window[dy][dx]) / distance;
                    if slope > steepest.1 { (1 << k, slope) } else { steepest }
                });
            }
        }
    };
    comparison.run_case(
        "hydrology/flow_direction",
        (Array2::zeros((SIDE, SIDE)), Exact),
        &|out| find_flow_direction::with(elevation).run(out),
        &[&|out| fill_grid(out, |y, x| find_flow_direction(elevation, y, x)), &|out| run_native(out, scan_windows)],
    );
}

/// The velocities and weights of the D2Q9 lattice.
const VELOCITIES: [[f32; 2]; 9] =
    [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]];
const WEIGHTS: [f32; 9] =
    [4.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0, 1.0 / 36.0];

/// The BGK collision step.
#[spmd::kernel]
fn collide_cell(cells: &[[f32; 9]], relaxation: f32, i: Dim) -> [f32; 9] {
    let mut cell = cells[i];
    let (mut density, mut ux, mut uy) = (0.0, 0.0, 0.0);
    for k in 0..9 {
        density += cell[k];
        ux += cell[k] * VELOCITIES[k][0];
        uy += cell[k] * VELOCITIES[k][1];
    }
    (ux, uy) = (ux / density, uy / density);
    for k in 0..9 {
        let projection = VELOCITIES[k][0] * ux + VELOCITIES[k][1] * uy;
        let factor = 1.0 + 3.0 * projection + 4.5 * projection * projection - 1.5 * (ux * ux + uy * uy);
        cell[k] += relaxation * (WEIGHTS[k] * density * factor - cell[k]);
    }
    cell
}

fn run_lattice_boltzmann(comparison: &mut Comparison) {
    let cells = &generate_vec(N / 4, || WEIGHTS.map(|weight| weight * generate_f32(0.9..1.1)))[..];
    let relaxation = generate_f32(1.0..1.5);
    let collide = |cell: &[f32; 9]| {
        let density: f32 = cell.iter().sum();
        let [ux, uy] = [0, 1].map(|axis| zip(cell, VELOCITIES).map(|(f, v)| f * v[axis]).sum::<f32>() / density);
        array::from_fn(|k| {
            let projection = VELOCITIES[k][0] * ux + VELOCITIES[k][1] * uy;
            let factor = 1.0 + 3.0 * projection + 4.5 * projection * projection - 1.5 * (ux * ux + uy * uy);
            cell[k] + relaxation * (WEIGHTS[k] * density * factor - cell[k])
        })
    };
    comparison.run_case(
        "fluids/lattice_boltzmann",
        (vec![[0.0; 9]; cells.len()], Exact),
        &|out| collide_cell::with(cells, relaxation).run(out),
        &[&|out| fill_slice(out, |i| collide_cell(cells, relaxation, i)), &|out| map_slice(out, cells, collide)],
    );
}

/// One iteration of PageRank. The incoming edges are in compressed sparse row form.
#[spmd::kernel]
fn update_rank(offsets: &[usize], sources: &[u32], contributions: &[f32], node: Dim) -> f32 {
    let mut sum = 0.0;
    for edge in offsets[node]..offsets[node + 1] {
        sum += contributions[sources[edge] as usize];
    }
    0.15 / contributions.len() as f32 + 0.85 * sum
}

fn run_page_rank(comparison: &mut Comparison) {
    // The degrees follow a power law, with a mean of about 7.
    let mut offsets = vec![0];
    (0..N).for_each(|node| offsets.push(offsets[node] + (2.0 * generate_f32(1e-4..1.0).powf(-0.75)) as usize));
    let (offsets, sources) = (&offsets[..], &generate_vec(offsets[N], || fastrand::u32(..N as u32))[..]);
    let contributions = &generate_vec(N, fastrand::f32)[..];
    let sum_rows = |out: &mut [f32]| {
        for (out, &[start, end]) in zip(out, offsets.array_windows()) {
            let sum: f32 = sources[start..end].iter().map(|&source| contributions[source as usize]).sum();
            *out = 0.15 / N as f32 + 0.85 * sum;
        }
    };
    comparison.run_case(
        "graphs/page_rank",
        (vec![0.0; N], Exact),
        &|out| update_rank::with(offsets, sources, contributions).run(out),
        &[&|out| fill_slice(out, |node| update_rank(offsets, sources, contributions, node)), &|out| {
            run_native(&mut out[..], sum_rows)
        }],
    );
}
