//! An interpreter that applies each node to many rows at once, in loops that rustc vectorises for this CPU.
//!
//! Literals stay scalars, columns are not copied, and buffers are reused as soon as their values have been read.

use std::mem::MaybeUninit;

use spmd::Ending;
use spmd::builder::Operator;
use spmd_benches::host::run_native;

use super::QueryResult;
use spmd_examples::formula::parser::{Formula, Node};

enum Numbers<'a> {
    Literal(f64),
    Column(&'a [f64]),
    Computed(Vec<f64>),
}

/// The buffers that are free.
#[derive(Default)]
pub struct Buffers {
    numbers: Vec<Vec<f64>>,
    flags: Vec<Vec<bool>>,
}

/// Runs `$body` with `$values` as an iterator over `$numbers`, in a copy for literals and one for the rest.
macro_rules! with {
    ($values:ident = $numbers:expr, $len:expr, $body:expr) => {
        match $numbers.as_slice() {
            Err(literal) => {
                let $values = (0..$len).map(move |_| literal);
                $body
            }
            Ok(slice) => {
                let $values = slice.iter().copied();
                $body
            }
        }
    };
}

impl Numbers<'_> {
    fn as_slice(&self) -> Result<&[f64], f64> {
        match self {
            Self::Literal(literal) => Err(*literal),
            Self::Column(column) => Ok(column),
            Self::Computed(values) => Ok(values),
        }
    }
}

/// A buffer from `free` that holds `values`.
#[inline]
fn fill_buffer<T: Copy>(free: &mut Vec<Vec<T>>, values: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut buffer = free.pop().unwrap_or_default();
    let len = values.len();
    buffer.clear();
    buffer.reserve(len);
    let write = |(slot, value): (&mut MaybeUninit<T>, T)| _ = slot.write(value);
    run_native(buffer.spare_capacity_mut(), |spare_capacity| spare_capacity.iter_mut().zip(values).for_each(write));
    // SAFETY: the iterators here are those of slices and ranges, which give as many values as they promise.
    unsafe { buffer.set_len(len) };
    buffer
}

/// The values of the nodes so far that no later one has read. Nodes come in postfix order.
struct Stack<'a> {
    numbers: Vec<Numbers<'a>>,
    flags: Vec<Vec<bool>>,
    free: &'a mut Buffers,
    len: usize,
}

impl<'a> Stack<'a> {
    fn release(&mut self, used: impl IntoIterator<Item = Numbers<'a>>) {
        let buffers =
            used.into_iter().filter_map(|numbers| if let Numbers::Computed(v) = numbers { Some(v) } else { None });
        self.free.numbers.extend(buffers);
    }

    fn pop_operands(&mut self) -> [Numbers<'a>; 2] {
        let second = self.numbers.pop().unwrap();
        [self.numbers.pop().unwrap(), second]
    }

    fn apply_arithmetic(&mut self, op: impl Fn(f64, f64) -> f64) {
        let ([a, b], free) = (self.pop_operands(), &mut self.free.numbers);
        let result = with!(x = a, self.len, with!(y = b, self.len, fill_buffer(free, x.zip(y).map(|(x, y)| op(x, y)))));
        self.numbers.push(Numbers::Computed(result));
        self.release([a, b]);
    }

    fn apply_comparison(&mut self, op: impl Fn(f64, f64) -> bool) {
        let ([a, b], free) = (self.pop_operands(), &mut self.free.flags);
        self.flags.push(with!(
            x = a,
            self.len,
            with!(y = b, self.len, fill_buffer(free, x.zip(y).map(|(x, y)| op(x, y))))
        ));
        self.release([a, b]);
    }

    fn evaluate_node(&mut self, node: &Node<'_>, columns: impl Fn(usize) -> &'a [f64]) {
        match *node {
            Node::Number(number) => self.numbers.push(Numbers::Literal(number.to_exact_f64().unwrap())),
            Node::Column(column) => self.numbers.push(Numbers::Column(columns(column))),
            Node::Binary(Operator::Add, ..) => self.apply_arithmetic(|x, y| x + y),
            Node::Binary(Operator::Sub, ..) => self.apply_arithmetic(|x, y| x - y),
            Node::Binary(Operator::Mul, ..) => self.apply_arithmetic(|x, y| x * y),
            Node::Binary(Operator::Lt, ..) => self.apply_comparison(|x, y| x < y),
            Node::Binary(Operator::Gt, ..) => self.apply_comparison(|x, y| x > y),
            Node::Call("max", _) => self.apply_arithmetic(f64::max),
            Node::Call("abs", _) => {
                self.numbers.push(Numbers::Literal(0.0));
                self.apply_arithmetic(|x, _| x.abs());
            }
            Node::Binary(Operator::And, ..) => {
                let second = self.flags.pop().unwrap();
                run_native(&mut self.flags.last_mut().unwrap()[..], |first| {
                    first.iter_mut().zip(&second).for_each(|(x, y)| *x &= y)
                });
                self.free.flags.push(second);
            }
            Node::Call("if", _) => {
                let ([a, b], flags, free) = (self.pop_operands(), self.flags.pop().unwrap(), &mut self.free.numbers);
                let choose = |((x, y), &flag): ((f64, f64), &bool)| if flag { x } else { y };
                let result =
                    with!(x = a, self.len, with!(y = b, self.len, fill_buffer(free, x.zip(y).zip(&flags).map(choose))));
                self.numbers.push(Numbers::Computed(result));
                self.free.flags.push(flags);
                self.release([a, b]);
            }
            ref node => unreachable!("no query has {node:?}"),
        }
    }
}

/// The sum of `values`, in enough accumulators to fill the vector units.
fn sum_values(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<32>();
    let sums = run_native(&mut (), |()| {
        chunks.iter().fold([0.0; 32], |sums, chunk| std::array::from_fn(|k| sums[k] + chunk[k]))
    });
    sums.iter().chain(rest).sum()
}

/// Appends the position of each true flag, counted from `start`. Each 64 flags become a word, whose bits are visited.
fn append_true_indices(flags: &[bool], start: usize, rows: &mut Vec<usize>) {
    run_native(rows, |rows| {
        let (chunks, rest) = flags.as_chunks::<64>();
        for (start, chunk) in (start..).step_by(64).zip(chunks) {
            // The product gathers the low bit of each byte in the top one.
            let byte = |flags: &[bool; 8]| {
                (u64::from_le_bytes(flags.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
            };
            let mut bits = u64::from_le_bytes(std::array::from_fn(|k| byte(&chunk.as_chunks().0[k])));
            rows.extend((0..bits.count_ones()).map(|_| {
                let position = bits.trailing_zeros() as usize;
                bits &= bits - 1;
                start + position
            }));
        }
        rows.extend((start + 64 * chunks.len()..).zip(rest).filter(|(_, flag)| **flag).map(|(row, _)| row));
    });
}

impl Buffers {
    /// Runs `formula` on `batch` rows at a time.
    pub fn run_query(
        &mut self,
        formula: &Formula<'_>,
        columns: &[&[f64]],
        ending: Ending,
        batch: usize,
        result: &mut QueryResult,
    ) {
        let (mut stack, rows) =
            (Stack { numbers: Vec::new(), flags: Vec::new(), free: self, len: 0 }, columns[0].len());
        result.rows.clear();
        result.total = 0.0;
        for start in (0..rows).step_by(batch) {
            let range = start..rows.min(start + batch);
            stack.len = range.len();
            formula
                .nodes
                .iter()
                .for_each(|(node, _)| stack.evaluate_node(node, |column| &columns[column][range.clone()]));
            let (mut numbers, flags) = (stack.numbers.pop(), stack.flags.pop());
            match (ending, &mut numbers, &flags) {
                (Ending::Filter, _, Some(flags)) => append_true_indices(flags, start, &mut result.rows),
                (Ending::Count, _, Some(flags)) => {
                    result.total +=
                        run_native(&mut (), |()| flags.iter().map(|&flag| u32::from(flag)).sum::<u32>()) as f64;
                }
                (Ending::Sum, Some(Numbers::Computed(values)), _) => result.total += sum_values(values),
                (_, Some(Numbers::Computed(values)), _) if batch == rows => std::mem::swap(&mut result.values, values),
                (_, Some(Numbers::Computed(values)), _) => result.values[range].copy_from_slice(values),
                _ => unreachable!("each query's type matches its ending"),
            }
            stack.release(numbers);
            stack.free.flags.extend(flags);
        }
    }
}
