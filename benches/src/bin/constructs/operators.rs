//! Operators, methods and casts.

crate::elementwise! { ALL:
    arithmetic_f32(a: f32, b: f32) -> f32 { a * b - a + -b }
    arithmetic_f64(a: f64, b: f64) -> f64 { a * b - a + -b }
    divide_f32(a: f32, b: f32) -> f32 { a / b }
    divide_f64(a: f64, b: f64) -> f64 { a / b }
    remainder_f32(a: f32, b: f32) -> f32 { a % b }
    remainder_f64(a: f64, b: f64) -> f64 { a % b }
    sqrt_f32(a: f32) -> f32 { a.abs().sqrt() }
    mul_add_f64(a: f64, b: f64) -> f64 { a.mul_add(b, 1.0) }
    min_max_f32(a: f32, b: f32) -> f32 { a.min(b).max(-500.0) }
    clamp_f32(a: f32) -> f32 { a.clamp(-100.0, 100.0) }
    floor_f32(a: f32) -> f32 { a.floor() }
    round_f64(a: f64) -> f64 { a.round() }
    sign_f32(a: f32, b: f32) -> f32 { a.copysign(b) * a.signum() }
    to_bits_f32(a: f32) -> u32 { a.to_bits() >> 23 }
    compare_f32(a: f32, b: f32) -> bool { a < b }
    compare_u64(a: u64, b: u64) -> bool { a <= b }
    compare_u8(a: u8, b: u8) -> bool { a > b }
    contains_i32(a: i32) -> bool { (-100..=100).contains(&a) }

    add_i8(a: i8, b: i8) -> i8 { a.wrapping_add(b) }
    add_i64(a: i64, b: i64) -> i64 { a.wrapping_add(b) }
    multiply_u8(a: u8, b: u8) -> u8 { a.wrapping_mul(b) }
    multiply_i16(a: i16, b: i16) -> i16 { a.wrapping_mul(b) }
    multiply_i32(a: i32, b: i32) -> i32 { a.wrapping_mul(b) }
    multiply_u64(a: u64, b: u64) -> u64 { a.wrapping_mul(b) }
    multiply_wide_u32(a: u32, b: u32) -> u32 { ((a as u64 * b as u64) >> 32) as u32 }
    multiply_q15(a: i16, b: i16) -> i16 { ((a as i32 * b as i32) >> 16) as i16 }
    average_u8(a: u8, b: u8) -> u8 { ((a as u16 + b as u16 + 1) >> 1) as u8 }
    divide_u8(a: u8, b: u8) -> u8 { a / b }
    divide_i16(a: i16, b: i16) -> i16 { a / b }
    divide_i32(a: i32, b: i32) -> i32 { a / b }
    divide_i64(a: i64, b: i64) -> i64 { a / b }
    remainder_u32(a: u32, b: u32) -> u32 { a % b }
    remainder_u64(a: u64, b: u64) -> u64 { a % b }
    divide_literal_u8(a: u8) -> u8 { a / 10 }
    divide_literal_i16(a: i16) -> i16 { a / 100 }
    divide_literal_i32(a: i32) -> i32 { a / 7 }
    divide_literal_u64(a: u64) -> u64 { a / 1_000_000_007 }
    remainder_literal_i64(a: i64) -> i64 { a % 86_400 }
    bitwise_u32(a: u32, b: u32) -> u32 { (a & b) ^ (!a | 0xFF) }
    shift_literal_i8(a: i8) -> i8 { (a >> 3) ^ (a << 1) }
    shift_u8(a: u8, b: u8) -> u8 { a >> (b & 7) }
    shift_i16(a: i16, b: u16) -> i16 { a >> (b & 15) }
    shift_u32(a: u32, b: u32) -> u32 { a.wrapping_shl(b) }
    shift_i64(a: i64, b: u64) -> i64 { a >> (b & 63) }
    rotate_u32(a: u32, b: u32) -> u32 { a.rotate_left(b) }
    rotate_literal_u64(a: u64) -> u64 { a.rotate_left(17) }
    count_ones_u8(a: u8) -> u8 { a.count_ones() as u8 }
    count_ones_u64(a: u64) -> u32 { a.count_ones() }
    leading_zeros_u32(a: u32) -> u32 { a.leading_zeros() }
    trailing_zeros_u64(a: u64) -> u32 { a.trailing_zeros() }
    swap_bytes_u32(a: u32) -> u32 { a.swap_bytes() }
    min_max_i64(a: i64, b: i64) -> i64 { a.min(b).max(-1000) }
    abs_diff_u8(a: u8, b: u8) -> u8 { a.abs_diff(b) }
    saturating_add_u8(a: u8, b: u8) -> u8 { a.saturating_add(b) }
    saturating_sub_i16(a: i16, b: i16) -> i16 { a.saturating_sub(b) }
    saturating_add_i32(a: i32, b: i32) -> i32 { a.saturating_add(b) }
    saturating_mul_i32(a: i32, b: i32) -> i32 { a.saturating_mul(b) }
    overflowing_add_u64(a: u64, b: u64) -> u64 { let (sum, carry) = a.overflowing_add(b); sum ^ carry as u64 }

    cast_f32_to_i32(a: f32) -> i32 { a as i32 }
    cast_f32_to_u32(a: f32) -> u32 { a as u32 }
    cast_f32_to_u8(a: f32) -> u8 { a as u8 }
    cast_f32_to_i64(a: f32) -> i64 { a as i64 }
    cast_f64_to_i16(a: f64) -> i16 { a as i16 }
    cast_f64_to_u64(a: f64) -> u64 { a as u64 }
    cast_u8_to_f32(a: u8) -> f32 { a as f32 }
    cast_u32_to_f32(a: u32) -> f32 { a as f32 }
    cast_u64_to_f32(a: u64) -> f32 { a as f32 }
    cast_i16_to_f64(a: i16) -> f64 { a as f64 }
    cast_i64_to_f64(a: i64) -> f64 { a as f64 }
    cast_f32_to_f64(a: f32) -> f64 { a as f64 }
    cast_f64_to_f32(a: f64) -> f32 { a as f32 }
    cast_i8_to_i64(a: i8) -> i64 { a as i64 }
    cast_u16_to_u32(a: u16) -> u32 { a as u32 }
    cast_u64_to_u8(a: u64) -> u8 { a as u8 }
    cast_u64_to_u32(a: u64) -> u32 { a as u32 }
    cast_i32_to_i16(a: i32) -> i16 { a as i16 }
    cast_u16_to_u8(a: u16) -> u8 { a as u8 }
    cast_bool_to_i32(a: i32, b: i32) -> i32 { (a < b) as i32 }
}
