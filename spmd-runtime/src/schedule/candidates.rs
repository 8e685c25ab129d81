//! The loop nests that the tuner tries.

use spmd_ir::pipeline::{LoopNest, Tile};
use spmd_ir::target::MAX_BLOCK;

/// Tile extents on the outer axis and on the vectorised axis, the most promising first.
const TILES: [(u64, u64); 10] =
    [(64, 16), (32, 32), (16, 64), (256, 16), (64, 64), (8, 256), (16, 16), (128, 32), (128, 128), (32, 1024)];

/// Generates alternatives to `default`. The families alternate, so that a small budget samples each. Only a call that
/// stores a `shape` may change the order of its elements.
pub(super) fn generate_candidates(default: &LoopNest, shape: Option<&[usize]>) -> Vec<LoopNest> {
    let mut families = vec![vary_lanes_and_unrolling(default)];
    if let Some(shape) = shape {
        let last = default.axis;
        for other in (0..last).rev().filter(|&axis| shape[usize::from(axis)] > 1) {
            families.extend([
                generate_tilings(default.lanes, shape, other, last),
                generate_tilings(default.lanes, shape, last, other),
            ]);
        }
    }
    let mut ranked: Vec<_> = families.into_iter().flat_map(|family| family.into_iter().enumerate()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, nest)| nest).filter(|nest| nest != default).collect()
}

/// Generates the loops of `default` with other lane counts and unroll factors.
fn vary_lanes_and_unrolling(default: &LoopNest) -> Vec<LoopNest> {
    let lanes = [default.lanes, default.lanes / 2, default.lanes * 2].into_iter();
    let lanes = lanes.filter(|lanes| (2..=MAX_BLOCK as u32).contains(lanes));
    lanes.flat_map(|lanes| [2, 4, 8, 1].map(|unroll| LoopNest { lanes, unroll, ..default.clone() })).collect()
}

/// Generates nests that vectorise `vector_axis`: tiled with `outer_axis`, and finally untiled.
fn generate_tilings(lanes: u32, shape: &[usize], outer_axis: u8, vector_axis: u8) -> Vec<LoopNest> {
    let tile = |axis, step| Tile { axis, size: step, unroll: 1 };
    let others =
        (0..shape.len() as u8).filter(|axis| ![outer_axis, vector_axis].contains(axis)).map(|axis| tile(axis, 1));
    let nest = |tiles: &[Tile], lanes, unroll| {
        let outer = others.clone().chain(tiles.iter().copied()).chain([tile(outer_axis, 1)]).collect();
        LoopNest { outer, axis: vector_axis, lanes, unroll }
    };
    let narrower_tiles = TILES.into_iter().filter(|&(_, width)| width < shape[usize::from(vector_axis)] as u64);
    let tiled = narrower_tiles.map(|(height, width)| {
        let lanes = lanes.min(width as u32);
        nest(&[tile(outer_axis, height), tile(vector_axis, width)], lanes, (width as u32 / lanes).min(4))
    });
    let untiled = (usize::from(vector_axis) + 1 < shape.len()).then(|| nest(&[], lanes, 0));
    tiled.chain(untiled).collect()
}
