//! Indices that vary: narrow lanes, tables in registers and shared gathers.

use spmd::ndarray::ArrayView2;
use spmd::{Dim, ErrorKind};

use crate::common::{GuardSide, Guarded, on_every_target};
use crate::{generate_floats, generate_integers};

/// Table lengths on each side of every threshold between lookup methods.
const TABLE_LENGTHS: [usize; 13] = [2, 8, 9, 16, 17, 32, 33, 63, 64, 65, 256, 257, 700];
const N: usize = 300;

#[spmd::kernel]
fn look_up(table: &[f32], keys: &[u32], i: Dim) -> f32 {
    table[keys[i] as usize]
}

#[spmd::kernel]
fn look_up_constant(#[constant] table: &[f32], keys: &[u32], i: Dim) -> f32 {
    table[keys[i] as usize]
}

#[spmd::kernel]
fn look_up_fields(table: &[(f64, f32, u8, u8)], keys: &[u32], i: Dim) -> f64 {
    let (a, b, c, d) = table[keys[i] as usize];
    a + b as f64 * c as f64 - d as f64
}

#[derive(Clone, Copy, spmd::Value)]
#[repr(C)]
struct Quote {
    time: u64,
    price: f64,
    size: i16,
    venue: u8,
    spread: f32,
}

/// The fields lie in one 16-byte block, which ends at the end of the element.
#[spmd::kernel]
fn look_up_some_fields(quotes: &[Quote], keys: &[u32], i: Dim) -> f64 {
    if keys[i] % 3 == 0 {
        return 0.0;
    }
    let quote = quotes[keys[i] as usize];
    quote.price * quote.size as f64 + quote.venue as f64
}

#[test]
fn fields_of_any_types_share_a_gather() {
    for len in TABLE_LENGTHS {
        let quote =
            |bits: u32| Quote { time: 1, price: bits.into(), size: bits as i16, venue: !bits as u8, spread: 2.0 };
        let quotes = &generate_integers(len).map(quote).collect::<Vec<_>>()[..];
        let keys: Vec<_> = generate_integers(N).map(|bits| bits % len as u32).chain([len as u32 - 1]).collect();
        assert_results!(look_up_some_fields[](quotes, &keys), N + 1, guarded quotes);
    }
}

#[spmd::kernel]
fn interpolate_bilinear(surface: ArrayView2<f32>, x: &[f32], y: &[f32], i: Dim) -> f32 {
    let (row, column) = (y[i] as usize, x[i] as usize);
    let (down, right) = (y[i] - row as f32, x[i] - column as f32);
    let upper = surface[[row, column]] * (1.0 - right) + surface[[row, column + 1]] * right;
    let lower = surface[[row + 1, column]] * (1.0 - right) + surface[[row + 1, column + 1]] * right;
    upper * (1.0 - down) + lower * down
}

#[test]
fn neighbours_in_a_row_of_a_view_share_a_gather() {
    let values = Guarded::new(&generate_floats(35), GuardSide::BOTH[0]);
    let surface = ArrayView2::from_shape((5, 7), &values[..]).unwrap();
    let along = |len: u32| -> Vec<_> { generate_integers(N).map(|bits| (bits % (8 * len - 8)) as f32 / 8.0).collect() };
    let (mut x, y) = (along(7), along(5));
    assert_results!(interpolate_bilinear[](surface, &x, &y), N);
    assert_results!(interpolate_bilinear[](surface.t(), &y, &x), N);
    x[200] = 6.0;
    on_every_target(|options| {
        let error = interpolate_bilinear::compile(options)?.with(surface, &x, &y).collect(N).unwrap_err();
        assert_eq!(error.element(), Some(&[200][..]));
        Ok(())
    });
}

#[spmd::kernel]
fn translate(table: &[u8], bytes: &[u8], i: Dim) -> u8 {
    table[bytes[i] as usize]
}

#[spmd::kernel]
fn interpolate(curve: &[f32], x: &[f32], i: Dim) -> f32 {
    let k = x[i] as usize;
    let t = x[i] - k as f32;
    curve[k] * (1.0 - t) + curve[k + 1] * t
}

#[spmd::kernel]
fn compute_difference(table: &[f32], bytes: &[u8], i: Dim) -> f32 {
    let k = bytes[i] as usize;
    let here = table[k];
    assert!(k < 200);
    table[k + 1] - here
}

#[spmd::kernel]
fn find_upper_bound(edges: &[f32], x: &[f32], i: Dim) -> u32 {
    let (mut low, mut high) = (0, edges.len());
    while low < high {
        let middle = (low + high) / 2;
        if edges[middle] <= x[i] {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low as u32
}

#[spmd::kernel]
fn find_bracket(edges: &[f32], x: &[f32], i: Dim) -> f32 {
    let (mut low, mut high) = (0, edges.len() - 1);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if edges[middle] <= x[i] { low = middle } else { high = middle }
    }
    edges[high] - edges[low]
}

#[spmd::kernel]
fn find_first_above(edges: &[f32], x: &[f32], i: Dim) -> usize {
    let mut k = 0;
    while k < edges.len() && edges[k] <= x[i] {
        k += 1;
    }
    k
}

#[test]
fn tables_of_every_length_are_read_inside_their_bounds() {
    for len in TABLE_LENGTHS {
        let (table, keys) =
            (&generate_floats(len)[..], &generate_integers(N).map(|key| key % len as u32).collect::<Vec<_>>()[..]);
        assert_results!(look_up[](table, keys), N, guarded table, keys);
        assert_results!(look_up_constant[table](keys), N, guarded keys);
        let fields =
            &generate_integers(len).map(|v| (f64::from(v), v as f32, v as u8, (v >> 8) as u8)).collect::<Vec<_>>()[..];
        assert_results!(look_up_fields[](fields, keys), N, guarded fields);
        let x = &keys.iter().map(|&key| (key as f32 - 0.25).max(0.0)).collect::<Vec<_>>()[..];
        assert_results!(interpolate[](table, x), N, guarded table, x);
        let (codes, bytes) = (&fields.iter().map(|f| f.2).collect::<Vec<_>>(), keys.iter().map(|&key| key as u8));
        let bytes = &bytes.collect::<Vec<_>>()[..];
        assert_results!(translate[](codes, bytes), N, guarded codes, bytes);
        let (mut edges, x) = (table.to_vec(), &generate_floats(N)[..]);
        edges.sort_by(f32::total_cmp);
        let edges = &edges[..];
        assert_results!(find_upper_bound[](edges, x), N, guarded edges);
        assert_results!(find_bracket[](edges, x), N, guarded edges);
        assert_results!(find_first_above[](edges, x), N, guarded edges);
    }
}

#[spmd::kernel]
fn resample(x: &[f32], step: f32, i: Dim) -> f32 {
    let k = (i as f32 * step) as usize;
    x[k + 1] - x[k]
}

#[spmd::kernel]
fn upsample_pixels(pixels: &[[u8; 3]], wide: &[f64], divisor: usize, i: Dim) -> f64 {
    let [r, g, _] = pixels[i / 2];
    (r ^ g) as f64 + wide[i * 5 / divisor]
}

#[spmd::kernel]
fn read_bit(bitmap: &[u8], i: Dim) -> bool {
    bitmap[i / 8] >> (i % 8) & 1 == 1
}

#[test]
fn slowly_increasing_indices_stay_in_bounds() {
    for n in [64, 257, 1000] {
        for step in [0.0, 0.3, 1.0, 1.97, 2.05, 5.0] {
            let x = &generate_floats(((n - 1) as f32 * step) as usize + 2)[..];
            assert_results!(resample[](x, step), n, guarded x);
        }
        let pixels = &generate_integers(n.div_ceil(2)).map(|v| [v as u8, (v >> 8) as u8, 0]).collect::<Vec<_>>()[..];
        for divisor in [1, 3, 7] {
            let wide = &generate_integers((n - 1) * 5 / divisor + 1).map(f64::from).collect::<Vec<_>>()[..];
            assert_results!(upsample_pixels[](pixels, wide, divisor), n, guarded pixels, wide);
        }
        let bitmap = &generate_integers(n.div_ceil(8)).map(|v| v as u8).collect::<Vec<_>>()[..];
        assert_results!(read_bit[](bitmap), n, guarded bitmap);
    }
}

#[spmd::kernel]
fn butterfly(ring: &[f32], half: usize, delay: usize, i: Dim) -> f32 {
    ring[i ^ half] - ring[(i + delay) & (ring.len() - 1)]
}

#[spmd::kernel]
fn chroma(pairs: ArrayView2<u8>, row: usize, i: Dim) -> u8 {
    pairs[[row, i / 2 * 2 + 1]].wrapping_sub(pairs[[row, i / 2 * 2]])
}

#[test]
fn bitwise_indices_stay_in_bounds() {
    for n in [16, 32, 64, 512] {
        let ring = &generate_floats(n)[..];
        for (half, delay) in [(1, 0), (4, 3), (n / 2, n - 1)] {
            assert_results!(butterfly[](ring, half, delay), n, guarded ring);
        }
        for guard in GuardSide::BOTH {
            let bytes = Guarded::new(&generate_integers(2 * n).map(|v| v as u8).collect::<Vec<_>>(), guard);
            let pairs = ArrayView2::from_shape((2, n), &bytes[..]).unwrap();
            assert_results!(chroma[](pairs, 0), n);
            assert_results!(chroma[](pairs, 1), n);
        }
    }
}

#[test]
fn read_past_table_is_a_fault() {
    on_every_target(|options| {
        let (curve, mut x) = (Guarded::new(&generate_floats(1000), GuardSide::After), vec![1.5; N]);
        x[70] = 999.5;
        let error = interpolate::compile(options)?.with(&curve[..], &x).collect(N).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[70][..])));

        let error = find_bracket::compile(options)?.with(&[], &x).collect(N).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[0][..])));

        let (table, mut bytes) = (Guarded::new(&generate_floats(256), GuardSide::After), vec![3; N]);
        bytes[70] = 255;
        let error = compute_difference::compile(options)?.with(&table[..], &bytes).collect(N).unwrap_err();
        assert_eq!((error.kind(), error.element()), (ErrorKind::AssertionFailed, Some(&[70][..])));
        Ok(())
    });
}

#[test]
fn indices_stay_in_narrow_lanes() {
    assert_explanation!(look_up[], with "check of each lane"; without "64-bit");
    assert_explanation!(interpolate[]; without "64-bit");
    assert_explanation!(find_bracket[]; without "64-bit");
    assert_explanation!(find_upper_bound[], with "until the last lane leaves"; without "64-bit");
}
