//! Control flow, helpers and local arrays.

#![allow(clippy::needless_range_loop, reason = "indexing is what is timed")]

const POWERS: [f32; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

#[spmd::function]
fn sort_pair(a: i32, b: i32) -> (i32, i32) {
    if a < b { (a, b) } else { (b, a) }
}

crate::elementwise! { ALL:
    select(a: f32, b: f32) -> f32 { spmd::select(a < b, a * 2.0, b + 1.0) }
    if_else(a: f32, b: f32) -> f32 { if a < b { a * 2.0 } else { b + 1.0 } }
    if_chain(a: f64) -> f64 {
        if a < -500.0 { 0.0 } else if a < 0.0 { a * 0.1 } else if a < 500.0 { a * 0.2 + 3.0 } else { a * 0.4 - 97.0 }
    }
    if_rare(a: f64) -> f64 { if a > 999.0 { (a.sqrt() / (a + 1.0)).sqrt() / a } else { a } }
    if_guarding_division(a: i32, b: i32) -> i32 { if b & 3 != 0 { a / (b & 3) } else { 0 } }
    short_circuit(a: i32, b: i32) -> bool { a > 0 && (b < 100 || a % 2 == 0) }
    match_values(a: u32, b: f32) -> f32 {
        match a & 7 {
            0 => b,
            1 | 2 => -b,
            3 => b * b,
            _ => 0.0,
        }
    }
    match_ranges(byte: u8) -> u8 {
        match byte {
            b'a'..=b'z' => byte - 32,
            b'0'..=b'9' => b'#',
            _ => byte,
        }
    }
    early_return(a: f32, b: f32) -> f32 {
        if a <= 0.0 {
            return 0.0;
        }
        b / a
    }
    assertion(a: f32) -> f32 {
        assert!(a < 2000.0);
        a + 1.0
    }
    helper_with_tuple(a: i32, b: i32, c: i32) -> i32 {
        let (low, high) = sort_pair(a, b);
        sort_pair(sort_pair(high, c).0, low).1
    }
    for_fixed(byte: u8) -> u32 {
        let mut crc = byte as u32;
        for _ in 0..8 {
            crc = if crc & 1 == 1 { 0xEDB8_8320 ^ (crc >> 1) } else { crc >> 1 };
        }
        crc
    }
    for_varying(count: u32, x: f32) -> f32 {
        let mut sum = 0.0;
        for k in 0..count % 16 {
            sum += x * k as f32;
        }
        sum
    }
    for_with_continue(bits: u32) -> u32 {
        let mut sum = 0;
        for k in (0..32).step_by(2).rev() {
            if bits >> k & 1 == 0 {
                continue;
            }
            sum += k;
        }
        sum
    }
    while_varying(number: u32) -> u32 {
        let (mut rest, mut sum) = (number, 0);
        while rest > 0 {
            sum += rest % 10;
            rest /= 10;
        }
        sum
    }
    while_with_division(a: u32, b: u32) -> u32 {
        let (mut a, mut b) = (a, b);
        while b != 0 {
            let rest = a % b;
            a = b;
            b = rest;
        }
        a
    }
    loop_with_break(seed: u16) -> u32 {
        let (mut value, mut steps) = (seed as u64, 0);
        loop {
            if value == 1 {
                break steps;
            }
            value = if value & 1 == 0 { value / 2 } else { 3 * value + 1 };
            steps += 1;
        }
    }
    labelled_break(number: u8) -> i32 {
        let mut found = -1;
        'search: for a in 0..12 {
            for b in 0..=a {
                if a * a + b * b == number as i32 {
                    found = a * 16 + b;
                    break 'search;
                }
            }
        }
        found
    }
    const_table(digits: u32, x: f32) -> f32 { x * POWERS[digits as usize % 8] }
    local_array_uniform_index(x: f32) -> f32 {
        let mut row = [0.0; 12];
        for k in 0..12 {
            row[k] = x + k as f32;
        }
        for level in (1..12).rev() {
            for k in 0..level {
                row[k] = 0.4 * row[k] + 0.6 * row[k + 1];
            }
        }
        row[0]
    }
    local_array_varying_read(x: f32, k: u32) -> f32 {
        let choices = [x, -x, x * x, 1.0];
        choices[k as usize % 4]
    }
    local_array_varying_write(bits: u32) -> u32 {
        let mut counts = [0u32; 16];
        for k in 0..8 {
            counts[(bits >> (4 * k)) as usize % 16] += 1;
        }
        counts[0] + 2 * counts[15]
    }
}
