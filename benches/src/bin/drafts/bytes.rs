//! Networking, cryptography, text encoding, payments and chess: bytes and bits.

use std::array;
use std::iter::zip;

use spmd::Dim;
use spmd_benches::baseline::Comparison;
use spmd_benches::case::Tolerance::Exact;
use spmd_benches::data::generate_vec;
use spmd_benches::host::{fill_slice, map_slice, run_native};

use crate::N;

pub const CASES: &[fn(&mut Comparison)] =
    &[run_ipv4_checksum, run_firewall, run_chacha20, run_base64, run_luhn, run_knight_mobility];

#[spmd::kernel]
fn has_valid_checksum(headers: &[[u8; 20]], i: Dim) -> bool {
    let mut sum = 0u32;
    for k in 0..10 {
        sum += u16::from_be_bytes([headers[i][2 * k], headers[i][2 * k + 1]]) as u32;
    }
    while sum > 0xFFFF {
        sum = (sum & 0xFFFF) + (sum >> 16);
    }
    sum == 0xFFFF
}

fn run_ipv4_checksum(comparison: &mut Comparison) {
    // A ones' complement sum does not depend on the byte order, so this reads native 32-bit words.
    let compute_checksum = |header: &[u8; 20]| {
        let sum: u64 = header.as_chunks().0.iter().map(|&word| u64::from(u32::from_ne_bytes(word))).sum();
        !(0..3).fold(sum, |sum, _| (sum & 0xFFFF) + (sum >> 16)) as u16
    };
    let headers = &generate_vec(N, || {
        let mut header: [u8; 20] = array::from_fn(|k| if k / 2 == 5 { 0 } else { fastrand::u8(..) });
        let checksum = compute_checksum(&header) ^ u16::from(fastrand::u8(..100) == 0);
        header[10..12].copy_from_slice(&checksum.to_ne_bytes());
        header
    })[..];
    comparison.run_case(
        "networking/ipv4_checksum",
        (vec![0], Exact),
        &|out| has_valid_checksum::with(headers).count(N).map(|count| out[0] = count),
        &[&|out| fill_slice(out, |_| (0..N).filter(|&i| has_valid_checksum(headers, i)).count()), &|out| {
            fill_slice(out, |_| headers.iter().filter(|header| compute_checksum(header) == 0).count())
        }],
    );
}

#[derive(Clone, Copy, spmd::Value)]
struct Packet {
    address: u32,
    port: u16,
}

#[derive(Clone, Copy, spmd::Value)]
struct Rule {
    network: u32,
    mask: u32,
    min_port: u16,
    max_port: u16,
    is_allowed: bool,
}

#[spmd::kernel]
fn is_packet_allowed(rules: &[Rule], packets: &[Packet], i: Dim) -> bool {
    let packet = packets[i];
    for rule in rules {
        if packet.address & rule.mask == rule.network && packet.port >= rule.min_port && packet.port <= rule.max_port {
            return rule.is_allowed;
        }
    }
    false
}

fn run_firewall(comparison: &mut Comparison) {
    let packets = &generate_vec(N, || Packet { address: fastrand::u32(..), port: fastrand::u16(..) })[..];
    let rules = &generate_vec(32, || {
        let (mask, min_port) = (!0 << fastrand::u32(27..30), fastrand::u16(..20_000));
        Rule {
            network: fastrand::u32(..) & mask,
            mask,
            min_port,
            max_port: min_port + 40_000,
            is_allowed: fastrand::bool(),
        }
    })[..];
    // Applying the rules from last to first leaves the first match, and has no branch.
    let apply_rules = |out: &mut [bool]| {
        out.fill(false);
        for rule in rules.iter().rev() {
            for (out, Packet { address, port }) in zip(&mut *out, packets) {
                let is_match =
                    (address & rule.mask == rule.network) & (*port >= rule.min_port) & (*port <= rule.max_port);
                *out = if is_match { rule.is_allowed } else { *out };
            }
        }
    };
    comparison.run_case(
        "security/firewall",
        (vec![false; N], Exact),
        &|out| is_packet_allowed::with(rules, packets).run(out),
        &[&|out| fill_slice(out, |i| is_packet_allowed(rules, packets, i)), &|out| {
            run_native(&mut out[..], apply_rules)
        }],
    );
}

#[spmd::function]
fn apply_quarter_round(mut state: [u32; 16], a: usize, b: usize, c: usize, d: usize) -> [u32; 16] {
    for (first, second) in [(16, 12), (8, 7)] {
        state[a] = state[a].wrapping_add(state[b]);
        state[d] = (state[d] ^ state[a]).rotate_left(first);
        state[c] = state[c].wrapping_add(state[d]);
        state[b] = (state[b] ^ state[c]).rotate_left(second);
    }
    state
}

#[spmd::kernel]
fn compute_chacha20_block(mut initial: [u32; 16], block: Dim) -> [u32; 16] {
    initial[12] = block as u32;
    let mut state = initial;
    for _ in 0..10 {
        for k in 0..4 {
            state = apply_quarter_round(state, k, 4 + k, 8 + k, 12 + k);
        }
        for k in 0..4 {
            state = apply_quarter_round(state, k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4);
        }
    }
    for k in 0..16 {
        state[k] = state[k].wrapping_add(initial[k]);
    }
    state
}

/// Computes eight blocks at a time, with each word of the state as an array over the blocks.
#[inline(always)]
fn compute_chacha20_blocks(initial: [u32; 16], out: &mut [[u32; 16]]) {
    const WIDTH: usize = 8;
    #[inline(always)]
    fn apply_quarter_rounds(state: &mut [[u32; WIDTH]; 16], indices: [usize; 4]) {
        let [a, b, c, d] = state.get_disjoint_mut(indices).expect("the indices differ");
        for k in 0..WIDTH {
            for (first, second) in [(16, 12), (8, 7)] {
                a[k] = a[k].wrapping_add(b[k]);
                d[k] = (d[k] ^ a[k]).rotate_left(first);
                c[k] = c[k].wrapping_add(d[k]);
                b[k] = (b[k] ^ c[k]).rotate_left(second);
            }
        }
    }
    for (index, blocks) in out.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
        let mut initial = initial.map(|word| [word; WIDTH]);
        initial[12] = array::from_fn(|k| (WIDTH * index + k) as u32);
        let mut state = initial;
        for _ in 0..10 {
            for k in 0..4 {
                apply_quarter_rounds(&mut state, [k, 4 + k, 8 + k, 12 + k]);
            }
            for k in 0..4 {
                apply_quarter_rounds(&mut state, [k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4]);
            }
        }
        *blocks = array::from_fn(|k| array::from_fn(|word| state[word][k].wrapping_add(initial[word][k])));
    }
}

fn run_chacha20(comparison: &mut Comparison) {
    let initial = array::from_fn(|_| fastrand::u32(..));
    comparison.run_case(
        "cryptography/chacha20",
        (vec![[0; 16]; 1024], Exact),
        &|out| compute_chacha20_block::with(initial).run(out),
        &[&|out| fill_slice(out, |block| compute_chacha20_block(initial, block)), &|out| {
            run_native(&mut out[..], |out| compute_chacha20_blocks(initial, out))
        }],
    );
}

const BASE64_ALPHABET: [u8; 64] = *b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[spmd::kernel]
fn encode_base64(bytes: &[u8], i: Dim) -> [u8; 4] {
    let bits = (bytes[3 * i] as usize) << 16 | (bytes[3 * i + 1] as usize) << 8 | bytes[3 * i + 2] as usize;
    let mut text = [0; 4];
    for k in 0..4 {
        text[k] = BASE64_ALPHABET[(bits >> (18 - 6 * k)) & 63];
    }
    text
}

fn run_base64(comparison: &mut Comparison) {
    let bytes = &generate_vec(3 * N, || fastrand::u8(..))[..];
    let encode_groups = |out: &mut [[u8; 4]]| {
        for (out, &[a, b, c]) in zip(out, bytes.as_chunks().0) {
            *out = [a >> 2, a << 4 | b >> 4, b << 2 | c >> 6, c].map(|bits| BASE64_ALPHABET[usize::from(bits & 63)]);
        }
    };
    comparison.run_case(
        "encoding/base64",
        (vec![[0; 4]; N], Exact),
        &|out| encode_base64::with(bytes).run(out),
        &[&|out| fill_slice(out, |i| encode_base64(bytes, i)), &|out| run_native(&mut out[..], encode_groups)],
    );
}

#[spmd::kernel]
fn passes_luhn_check(cards: &[[u8; 16]], i: Dim) -> bool {
    let mut sum = 0;
    for (k, character) in cards[i].iter().rev().enumerate() {
        let mut digit = (character - b'0') as u32;
        if k % 2 == 1 {
            digit *= 2;
            if digit > 9 {
                digit -= 9;
            }
        }
        sum += digit;
    }
    sum.is_multiple_of(10)
}

fn run_luhn(comparison: &mut Comparison) {
    let cards = &generate_vec(N, || array::from_fn(|_| fastrand::u8(b'0'..=b'9')))[..];
    let is_valid = |card: &[u8; 16]| {
        let terms = card.as_chunks().0.iter().map(|&[doubled, plain]| {
            let (doubled, plain) = (2 * (doubled - b'0'), plain - b'0');
            plain + doubled - 9 * u8::from(doubled > 9)
        });
        terms.sum::<u8>().is_multiple_of(10)
    };
    comparison.run_case(
        "payments/luhn",
        (Vec::<usize>::new(), Exact),
        &|out| passes_luhn_check::with(cards).filter(N).map(|indices| *out = indices),
        &[&|out| run_native(out, |out| *out = (0..N).filter(|&i| passes_luhn_check(cards, i)).collect()), &|out| {
            run_native(out, |out| *out = zip(0.., cards).filter(|(_, card)| is_valid(card)).map(|(i, _)| i).collect())
        }],
    );
}

#[derive(Clone, Copy, spmd::Value)]
struct Board {
    knights: u64,
    own_pieces: u64,
}

#[spmd::function]
fn find_knight_attacks(knights: u64) -> u64 {
    let one_file = (knights >> 1) & 0x7F7F_7F7F_7F7F_7F7F | (knights << 1) & 0xFEFE_FEFE_FEFE_FEFE;
    let two_files = (knights >> 2) & 0x3F3F_3F3F_3F3F_3F3F | (knights << 2) & 0xFCFC_FCFC_FCFC_FCFC;
    one_file << 16 | one_file >> 16 | two_files << 8 | two_files >> 8
}

#[spmd::kernel]
fn count_knight_moves(boards: &[Board], i: Dim) -> u32 {
    let (mut knights, mut move_count) = (boards[i].knights, 0);
    while knights != 0 {
        let knight = 1 << knights.trailing_zeros();
        move_count += (find_knight_attacks(knight) & !boards[i].own_pieces).count_ones();
        knights &= knights - 1;
    }
    move_count
}

fn run_knight_mobility(comparison: &mut Comparison) {
    let boards = &generate_vec(N, || {
        let knights = (0..fastrand::u8(..3)).fold(0, |knights, _| knights | 1 << fastrand::u8(..64));
        Board { knights, own_pieces: knights | fastrand::u64(..) & fastrand::u64(..) }
    })[..];
    let attacks: [u64; 64] = array::from_fn(|square| find_knight_attacks(1 << square));
    let count_with_table = |&Board { mut knights, own_pieces }: &Board| {
        let mut move_count = 0;
        while knights != 0 {
            move_count += (attacks[knights.trailing_zeros() as usize] & !own_pieces).count_ones();
            knights &= knights - 1;
        }
        move_count
    };
    comparison.run_case(
        "chess/knight_mobility",
        (vec![0; N], Exact),
        &|out| count_knight_moves::with(boards).run(out),
        &[&|out| fill_slice(out, |i| count_knight_moves(boards, i)), &|out| map_slice(out, boards, count_with_table)],
    );
}
