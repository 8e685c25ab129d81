//! The `regex` example beside a backtracking interpreter, and beside matchers written for one pattern.

use spmd::{Ending, Options};
use spmd_benches::host::run_native;
use spmd_benches::timing::{measure_interleaved, repeat_job};
use spmd_examples::regex::column::Column;
use spmd_examples::regex::matcher;
use spmd_examples::regex::pattern::{Node, Pattern};

const PATTERN: &str = "b(an)*";
const ROWS: usize = 1024;

/// An instruction of the backtracking interpreter.
#[derive(Clone, Copy)]
enum Instruction {
    Byte(u8),
    /// Continues at the first address and, if that fails, at the second.
    Split(u32, u32),
    Jump(u32),
    Accept,
}

/// Appends the code for `node`. The operand of a repetition must not be nullable, so the interpreter needs no progress
/// check.
fn assemble(nodes: &[Node], node: usize, code: &mut Vec<Instruction>) {
    let start = code.len() as u32;
    match nodes[node] {
        Node::Empty => {}
        Node::Byte(byte) => code.push(Instruction::Byte(byte)),
        Node::Concat(a, b) => [a, b].into_iter().for_each(|node| assemble(nodes, node, code)),
        Node::Alternate(a, b) => {
            code.push(Instruction::Accept);
            assemble(nodes, b, code);
            let jump = code.len();
            code.push(Instruction::Accept);
            assemble(nodes, a, code);
            code[start as usize] = Instruction::Split(start + 1, jump as u32 + 1);
            code[jump] = Instruction::Jump(code.len() as u32);
        }
        Node::Repeat(a) => {
            assemble(nodes, a, code);
            code.push(Instruction::Split(start, code.len() as u32 + 1));
        }
    }
}

/// Runs `code` on `text`. `choices` is a stack that all strings reuse.
#[inline]
fn backtrack(code: &[Instruction], text: &[u8], choices: &mut Vec<(u32, u32)>) -> bool {
    choices.clear();
    let (mut next, mut position) = (0, 0);
    loop {
        (next, position) = match code[next as usize] {
            Instruction::Byte(byte) if text.get(position as usize) == Some(&byte) => (next + 1, position + 1),
            Instruction::Split(first, second) => {
                choices.push((second, position));
                (first, position)
            }
            Instruction::Jump(to) => (to, position),
            Instruction::Accept if position as usize == text.len() => return true,
            _ => match choices.pop() {
                Some(choice) => choice,
                None => return false,
            },
        };
    }
}

/// A matcher specialized for [`PATTERN`]. It compares two bytes at a time, and stops at the first difference.
#[inline]
fn match_specialized(text: &[u8]) -> bool {
    let [b'b', rest @ ..] = text else { return false };
    let (pairs, odd) = rest.as_chunks();
    odd.is_empty() && pairs.iter().all(|pair| pair == b"an")
}

/// The same, using that the pattern is periodic: one `memcmp` of the text with itself checks it.
#[inline]
fn match_with_memcmp(text: &[u8]) -> bool {
    match text {
        [b'b'] => true,
        [b'b', b'a', b'n', rest @ ..] => rest.len() % 2 == 0 && *rest == text[1..text.len() - 2],
        _ => false,
    }
}

/// The number of strings for which `matches` is true, in code for this CPU.
fn count_matches(column: &Column, mut matches: impl FnMut(&[u8]) -> bool) -> usize {
    run_native(&mut (), |()| (0..column.row_count()).filter(|&row| matches(column.get(row))).count())
}

/// Generates matching strings of `len` bytes, and corrupts one byte in `mismatch_fraction` of them.
fn generate_strings(len: usize, mismatch_fraction: f64) -> Column {
    let mut random = fastrand::Rng::with_seed(1);
    let string = |_| {
        let mut string = [&b"b"[..], &b"an".repeat(len / 2)].concat();
        if random.f64() < mismatch_fraction {
            string[random.usize(..len)] = b'x';
        }
        string
    };
    Column::new((0..ROWS).map(string)).unwrap()
}

pub fn print_report() {
    let (pattern, mut program) = (Pattern::parse(PATTERN).unwrap(), Vec::new());
    assemble(&pattern.0, pattern.0.len() - 1, &mut program);
    program.push(Instruction::Accept);
    let compile =
        || matcher::build_kernel(&pattern).unwrap().compile_for(Ending::Count, &Options::default(), &[]).unwrap();
    let (code, [compiling]) = (compile(), measure_interleaved([&repeat_job(compile)], super::SAMPLE_COUNT));
    println!(
        "`{PATTERN}` on {}, built and compiled in {:.0} µs; ns for each of {ROWS} strings",
        code.target(),
        compiling / 1e3
    );
    println!("| strings | length | kernel | interpreter | specialised | by `memcmp` |\n|---|---|---|---|---|---|");
    for (name, mismatch_fraction) in [("all match", 0.0), ("half match", 0.5)] {
        for len in [9, 33, 129, 513, 2049] {
            let column = generate_strings(len, mismatch_fraction);
            let kernel = || code.with(&matcher::create_arguments(&column)).count(ROWS).unwrap();
            let interpreter = || {
                let mut choices = Vec::with_capacity(len);
                count_matches(&column, |text| backtrack(&program, text, &mut choices))
            };
            let (hand, memcmp) =
                (|| count_matches(&column, match_specialized), || count_matches(&column, match_with_memcmp));
            assert_eq!([interpreter(), hand(), memcmp()], [kernel(); 3]);
            let times = measure_interleaved(
                [&repeat_job(kernel), &repeat_job(interpreter), &repeat_job(hand), &repeat_job(memcmp)],
                super::SAMPLE_COUNT,
            );
            let [kernel_time, others @ ..] = times.map(|ns| ns / ROWS as f64);
            let others = others.map(|ns| format!("{ns:.1} ({:.1}×)", ns / kernel_time));
            println!("| {name} | {len} | {kernel_time:.1} | {} |", others.join(" | "));
        }
    }
    println!();
}
