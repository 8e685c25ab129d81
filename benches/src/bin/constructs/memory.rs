//! Ways to read and write: gathers, strides, structs, sub-slices and views.

use spmd::ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};
use spmd_benches::data::generate_vec;

use crate::{N, generate_samples};

#[derive(Clone, Copy, spmd::Value)]
enum Side {
    Buy,
    Sell,
}

#[derive(Clone, Copy, spmd::Value)]
struct Order {
    price: f64,
    time: u64,
    quantity: u32,
    side: Side,
}

fn generate_orders(n: usize) -> Vec<Order> {
    let side = || if fastrand::bool() { Side::Buy } else { Side::Sell };
    generate_vec(n, || Order {
        price: fastrand::f64(),
        time: fastrand::u64(..),
        quantity: fastrand::u32(..1000),
        side: side(),
    })
}

fn generate_indices(below: u32) -> Vec<u32> {
    generate_vec(N, || fastrand::u32(..below))
}

fn generate_array1(n: usize) -> Array1<f32> {
    generate_samples(n).into()
}

fn generate_array2(rows: usize, cols: usize) -> Array2<f32> {
    generate_array1(rows * cols).into_shape_with_order((rows, cols)).expect("the sizes agree")
}

crate::constructs! { ALL:
    copy_u8(i; x: &[u8] = &generate_samples(N)) -> u8 { x[i] }
    position_only(i; step: f64 = 0.25) -> f64 { i as f64 * step }
    uniform_if(i; x: &[f32] = &generate_samples(N), square: bool = true) -> f32 { if square { x[i] * x[i] } else { x[i].sqrt() } }
    uniform_divisor_u32(i; x: &[u32] = &generate_samples(N), by: u32 = 7) -> u32 { x[i] / by }
    uniform_divisor_i64(i; x: &[i64] = &generate_samples(N), by: i64 = 1000) -> i64 { x[i] % by }
    uniform_shift_u16(i; x: &[u16] = &generate_samples(N), by: u32 = 3) -> u16 { x[i] >> by }
    reversed_f32(i; x: &[f32] = &generate_samples(N)) -> f32 { x[x.len() - 1 - i] }
    reversed_u8(i; x: &[u8] = &generate_samples(N)) -> u8 { x[x.len() - 1 - i] }
    previous_neighbour(i; x: &[i32] = &generate_samples(N)) -> bool { i == 0 || x[i - 1] != x[i] }
    stride_2_i16(i; x: &[i16] = &generate_samples(2 * N)) -> i16 { x[2 * i] }
    stride_3_f32(i; x: &[f32] = &generate_samples(3 * N)) -> f32 { x[3 * i] + x[3 * i + 2] }
    stride_uniform(i; x: &[f32] = &generate_samples(5 * N), step: usize = 5) -> f32 { x[i * step] }
    repeated(i; x: &[f32] = &generate_samples(N / 2)) -> f32 { x[i / 2] }
    cyclic(i; x: &[u8] = &generate_samples(N), key: &[u8] = &generate_samples(13)) -> u8 { x[i] ^ key[i % key.len()] }
    bit_of_bitmap(i; bits: &[u8] = &generate_samples(N / 8)) -> bool { bits[i / 8] >> (i % 8) & 1 == 1 }
    gather_f32(i; x: &[f32] = &generate_samples(N), at: &[u32] = &generate_indices(N as u32)) -> f32 { x[at[i] as usize] }
    gather_f64(i; x: &[f64] = &generate_samples(N), at: &[usize] = &generate_vec(N, || fastrand::usize(..N))) -> f64 { x[at[i]] }
    gather_u16(i; x: &[u16] = &generate_samples(N), at: &[u32] = &generate_indices(N as u32)) -> u16 { x[at[i] as usize] }
    gather_u8(i; table: &[u8] = &generate_samples(256), x: &[u8] = &generate_samples(N)) -> u8 { table[x[i] as usize] }
    gather_guarded(i; x: &[f32] = &generate_samples(N), at: &[u32] = &generate_indices(2 * N as u32)) -> f32 {
        if (at[i] as usize) < x.len() { x[at[i] as usize] } else { 0.0 }
    }
    gather_pair(i; curve: &[f32] = &generate_samples(2002), x: &[f32] = &generate_samples(N)) -> f32 {
        let at = x[i] + 1000.0;
        let k = at as usize;
        curve[k] + (at - k as f32) * (curve[k + 1] - curve[k])
    }
    struct_field(i; orders: &[Order] = &generate_orders(N)) -> u64 { orders[i].time }
    struct_with_enum(i; orders: &[Order] = &generate_orders(N)) -> f64 {
        let Order { price, quantity, side, .. } = orders[i];
        match side {
            Side::Buy => price * quantity as f64,
            Side::Sell => -price * quantity as f64,
        }
    }
    struct_gathered(i; orders: &[Order] = &generate_orders(512), at: &[u32] = &generate_indices(512)) -> f64 {
        let order = orders[at[i] as usize];
        order.price * order.quantity as f64
    }
    array_result_f32(i; x: &[f32] = &generate_samples(N)) -> [f32; 3] { [x[i], x[i] * 2.0, 1.0] }
    array_result_u8(i; x: &[u8] = &generate_samples(N)) -> [u8; 4] { [x[i], x[i], x[i], 255] }
    sub_slice(i; x: &[f32] = &generate_samples(N + 8), width: usize = 8) -> f32 {
        let mut sum = 0.0;
        for value in &x[i..i + width] {
            sum += value;
        }
        sum
    }
    sub_slice_zipped(i; rows: &[f32] = &generate_samples(16 * N), query: &[f32] = &generate_samples(16)) -> f32 {
        let mut sum = 0.0;
        for (a, b) in rows[i * query.len()..(i + 1) * query.len()].iter().zip(query) {
            sum += a * b;
        }
        sum
    }
    sub_slice_ragged(i; x: &[u8] = &generate_samples(N + 16), from: &[u32] = &generate_indices(N as u32), len: &[u32] = &generate_indices(16)) -> u32 {
        let mut hash = 0x811C_9DC5u32;
        for byte in &x[from[i] as usize..(from[i] + len[i]) as usize] {
            hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
        }
        hash
    }
    view_dense(i; x: ArrayView1<f32> = generate_array1(N).view()) -> f32 { x[[i]] + 1.0 }
    view_stride_7(i; x: ArrayView1<f32> = generate_array1(7 * N).slice(s![..;7])) -> f32 { x[[i]] + 1.0 }
    view_reversed(i; x: ArrayView1<f32> = generate_array1(N).slice(s![..;-1])) -> f32 { x[[i]] + 1.0 }
    view_broadcast(i; x: ArrayView1<f32> = generate_array1(1).broadcast(N).expect("it has one element")) -> f32 { x[[i]] + 1.0 }
    view_column_sums(i; x: ArrayView2<f32> = generate_array2(9, N).view()) -> f32 {
        let mut sum = 0.0;
        for row in 0..x.nrows() {
            sum += x[[row, i]];
        }
        sum
    }
    view_row_sums(i; x: ArrayView2<f32> = generate_array2(N, 9).view()) -> f32 {
        let mut sum = 0.0;
        for col in 0..x.ncols() {
            sum += x[[i, col]];
        }
        sum
    }
}
