//! Builds a kernel that tests whether a whole string matches a pattern.
//!
//! The kernel simulates the pattern's Glushkov automaton, which has one state for each literal. All active states
//! advance together, so nothing backtracks, and a byte costs a few operations for each node of the pattern. Each lane
//! processes one string, and a state is one bit of a lane mask.

use spmd::Error;
use spmd::builder::{Builder, Expr, Varying};
use spmd::dynamic::{Arg, DynKernel};

use super::column::{Column, PADDING};
use super::pattern::{Node, Pattern};

/// The number of bytes that one iteration of the kernel's loop reads from each string.
const STRIDE: usize = PADDING;

type Flag<'k> = Expr<'k, bool, Varying>;

/// Returns the arguments for a kernel from [`build_kernel`].
pub fn create_arguments(column: &Column) -> [Arg<'_>; 2] {
    [(&column.text).into(), (&column.offsets).into()]
}

/// Builds the kernel for `pattern`.
pub fn build_kernel(pattern: &Pattern) -> Result<DynKernel, Error> {
    let k = Builder::new("regex");
    let (text, offsets, row) = (k.param::<&[u8]>("text"), k.param::<&[u32]>("offsets"), k.dim("row"));
    let automaton = Automaton::new(pattern, k.literal(false).broadcast());
    let (position, end) = (k.var_varying(offsets.at(row)), offsets.at(row + 1));
    let states: Vec<_> = automaton.literals.iter().map(|_| k.var_varying(false)).collect();
    let (at_start, matched) = (k.var_varying(true), k.var_varying(false));

    k.loop_varying(|chunk_loop| {
        let (chunk_start, mut current) = (position.get(), states.iter().map(|state| state.get()).collect::<Vec<_>>());
        let remaining = (end - chunk_start).min(STRIDE as u32).cast::<u8>();
        let bytes = std::array::from_fn::<_, STRIDE, _>(|offset| text.at(chunk_start.cast::<usize>() + offset));
        let (mut starts, mut is_match) = (at_start.get(), automaton.false_flag);
        for (offset, byte) in (0..).zip(bytes) {
            is_match |= automaton.advance(&mut current, starts, byte) & remaining.eq(offset);
            starts = automaton.false_flag;
        }
        matched.set(is_match);
        chunk_loop.break_if(
            remaining.lt(STRIDE as u8) | !current.iter().fold(automaton.false_flag, |any, &state| any | state),
        );
        states.iter().zip(current).for_each(|(state, current)| state.set(current));
        at_start.set(false);
        position.set(chunk_start + STRIDE as u32);
    });
    k.finish(matched.get())
}

struct Automaton<'p, 'k> {
    nodes: &'p [Node],
    /// Whether each node matches the empty string.
    nullable: Vec<bool>,
    /// The node index and the byte of each literal.
    literals: Vec<(usize, u8)>,
    false_flag: Flag<'k>,
}

impl<'p, 'k> Automaton<'p, 'k> {
    fn new(Pattern(nodes): &'p Pattern, false_flag: Flag<'k>) -> Self {
        let (mut nullable, mut literals) = (Vec::<bool>::new(), Vec::new());
        for (index, &node) in nodes.iter().enumerate() {
            nullable.push(match node {
                Node::Empty => true,
                Node::Byte(byte) => {
                    literals.push((index, byte));
                    false
                }
                Node::Concat(a, b) => nullable[a] && nullable[b],
                Node::Alternate(a, b) => nullable[a] || nullable[b],
                Node::Repeat(a) => nullable[a],
            });
        }
        Self { nodes, nullable, literals, false_flag }
    }

    /// Advances `states` over `byte`, and returns whether the text before `byte` matches. `start` is set at the start
    /// of the string.
    fn advance(&self, states: &mut [Flag<'k>], start: Flag<'k>, byte: Expr<'k, u8, Varying>) -> Flag<'k> {
        // Whether a non-empty match of each node ends before `byte`.
        let mut ends = vec![self.false_flag; self.nodes.len()];
        self.literals.iter().zip(&*states).for_each(|(&(index, _), &state)| ends[index] = state);
        for (index, &node) in self.nodes.iter().enumerate() {
            ends[index] = match node {
                Node::Empty | Node::Byte(_) => ends[index],
                Node::Concat(a, b) => self.is_matched_through(b, ends[a], ends[b]),
                Node::Alternate(a, b) => ends[a] | ends[b],
                Node::Repeat(a) => ends[a],
            };
        }
        // Whether a match of each node may begin with `byte`.
        let mut begins = vec![start; self.nodes.len()];
        for (index, &node) in self.nodes.iter().enumerate().rev() {
            let may_begin = begins[index];
            match node {
                Node::Empty | Node::Byte(_) => {}
                Node::Concat(a, b) => {
                    (begins[a], begins[b]) = (may_begin, self.is_matched_through(a, may_begin, ends[a]))
                }
                Node::Alternate(a, b) => (begins[a], begins[b]) = (may_begin, may_begin),
                Node::Repeat(a) => begins[a] = may_begin | ends[a],
            }
        }
        for (&(index, literal), state) in self.literals.iter().zip(states) {
            *state = begins[index] & byte.eq(literal);
        }
        let root = self.nodes.len() - 1;
        self.is_matched_through(root, start, ends[root])
    }

    /// Whether the text so far matches through `node`: a match of it `ends` here, or it is nullable and the text
    /// matches everything `before` it.
    fn is_matched_through(&self, node: usize, before: Flag<'k>, ends: Flag<'k>) -> Flag<'k> {
        if self.nullable[node] { before | ends } else { ends }
    }
}
