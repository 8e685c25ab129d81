//! Groups indexed loads of neighbouring bytes, which then share one gather of a word or of a 16-byte block.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::address::find_loaded_element;
use crate::analysis::LaneRate;
use crate::legalize::BLOCK_BYTES;
use crate::ssa::{Address, Function, Inst, Op, Value};
use crate::types::{Binary, Compare, Scalar};
use crate::vectorize::context::Context;

const BLOCK: i32 = BLOCK_BYTES as i32;
/// How many instructions past the last member of a group the search for more members continues.
const LOOKAHEAD: usize = 48;

/// A load, and its distance in bytes from the first of its group.
type Member = (Value, i32);

/// Loads that lie in one word or block.
pub(super) struct LoadGroup {
    pub loads: SmallVec<Member, 4>,
    /// The address of the first load, without its index.
    pub address: Address,
    pub index: Value,
    /// The type of the first load.
    pub elem: Scalar,
    pub has_one_type: bool,
    /// The bytes of the word or block relative to the first load, all of which may be read.
    pub word: Range<i32>,
}

impl LoadGroup {
    /// The group of only `load`, which reads at `address`.
    pub fn new_single(cx: &Context<'_>, load: Value, address: Address) -> Self {
        let Inst { ty, args: [_, index, ..], .. } = cx.element[load];
        let (loads, word) = (SmallVec::inline([(load, 0)]), 0..ty.bytes() as i32);
        Self { loads, address, index, elem: ty.elem, has_one_type: true, word }
    }

    /// Finds the group of the load `first`, which reads at `address`. No load in `emitted` joins it.
    pub fn collect(cx: &Context<'_>, first: Value, address: Address, emitted: &[Value]) -> Self {
        let (element, leader) = (cx.element, cx.element[first]);
        let (elem, [base, index, ..]) = (leader.ty.elem, leader.args);
        let compute_distance = |other: &Inst| {
            let field_distance = other.address().offset - address.offset;
            if other.args[1] == index {
                return Some(field_distance);
            }
            let indices =
                element.match_checked_index(index)?.distance_to(element.match_checked_index(other.args[1])?)?;
            Some(field_distance + indices * i32::from(address.scale))
        };
        let mut loads = SmallVec::<_, 4>::inline([(first, 0)]);
        for (value, other) in (first.index() + 1..).map(Value::from_index).zip(&element.insts[first.index() + 1..]) {
            if other.op.is_control() || value.index() > loads[loads.len() - 1].0.index() + LOOKAHEAD {
                break;
            } else if (other.args[0], other.op) == (base, leader.op)
                // A constant table is better permuted from registers, one type at a time.
                && (other.ty == leader.ty || element[base].op == Op::Base)
                && let Some(distance) = compute_distance(other).filter(|distance| distance.abs() < BLOCK)
                && !emitted.contains(&value)
                && cx.info(other.args[1]).rate == LaneRate::Varying
            {
                loads.push((value, distance));
            }
        }
        let word = choose_word(cx, &loads);
        let loads = select_members(element, &loads, &word);
        Self { has_one_type: has_one_type(element, &loads), loads, address, index, elem, word }
    }

    /// Emits the bounds checks of the later members, and appends them to `emitted`. Up to the next branch or exit, every
    /// active lane reaches them too, unless it faults before.
    pub fn emit_checks(&self, cx: &mut Context<'_>, emitted: &mut Vec<Value>) {
        let element = cx.element;
        let checks = self.loads.iter().filter_map(|&(load, _)| element.match_checked_index(element[load].args[1]));
        let constants = checks.clone().map(|check| check.constant);
        // The indices between the minimum and the maximum need no check.
        let extremes = [constants.clone().min(), constants.max()];
        for check in checks.filter(|check| check.bound > self.loads[0].0) {
            if extremes.contains(&Some(check.constant)) {
                // The analysis of the later check may depend on others that are still to come, so it is not used.
                let leader = element.match_checked_index(self.index).expect("the other indices derive from it");
                let (elem, distance) = (cx.index_type().unsigned(), (check.constant - leader.constant) as u64);
                let (mut indices, len) = (cx.get_vector(leader.bound, elem), cx.get_vector(leader.len, elem));
                indices.iter_mut().for_each(|part| *part = cx.b.binary_imm(Binary::Add, *part, distance));
                let inside = cx.b.map_parts(Op::Compare(Compare::Lt), [&indices, &len]);
                cx.require_lanes(&inside);
            }
            emitted.push(check.bound);
        }
    }

    /// Returns the minimum and the maximum distance of a load from the first.
    pub fn get_span(&self) -> (i32, i32) {
        self.loads.iter().fold((0, 0), |(lo, hi), load| (load.1.min(lo), load.1.max(hi)))
    }
}

fn has_one_type(element: &Function, loads: &[Member]) -> bool {
    loads.iter().all(|load| element[load.0].ty == element[loads[0].0].ty)
}

fn get_size(element: &Function, load: Member) -> i32 {
    element[load.0].ty.bytes() as i32
}

/// Returns those of `loads` that lie in `word`, at a multiple of their size.
fn select_members(element: &Function, loads: &[Member], word: &Range<i32>) -> SmallVec<Member, 4> {
    let is_member = |&load: &Member| {
        let size = get_size(element, load);
        size <= word.len() as i32 && word.contains(&load.1) && (load.1 - word.start) % size == 0
    };
    loads.iter().copied().filter(is_member).collect()
}

/// Returns the size of the columns that a block with `loads` is transposed into. Narrow ones pay only if most are read.
pub(super) fn choose_column_size(element: &Function, loads: &[Member]) -> i32 {
    let max_size = loads.iter().map(|&load| get_size(element, load)).max().unwrap_or(0);
    if has_one_type(element, loads) && 2 * loads.len() as i32 * max_size > BLOCK { max_size } else { max_size.max(4) }
}

/// Returns the shortest word or block that contains the most of `loads`, including the first. Each of its ends is read
/// by one of those, or belongs to the same element as the first.
fn choose_word(cx: &Context<'_>, loads: &[Member]) -> Range<i32> {
    let (element, size) = (cx.element, get_size(cx.element, loads[0]));
    if loads.len() == 1 {
        return 0..size;
    }
    let element_bytes = find_loaded_element(cx, &element[loads[0].0]).map_or(0..size, |(_, bytes)| bytes);
    let list_words = |bytes| (size - bytes..=0).step_by(size as usize).map(move |lo| lo..lo + bytes);
    let score_word = |word: &Range<i32>| {
        let members = select_members(element, loads, word);
        let is_read = |byte| members.iter().any(|&load| (load.1..load.1 + get_size(element, load)).contains(&byte));
        let is_safe = [word.start, word.end - 1].into_iter().all(|byte| element_bytes.contains(&byte) || is_read(byte));
        let has_lanes =
            word.len() < BLOCK as usize || cx.b.lanes as i32 * choose_column_size(element, &members) >= BLOCK;
        (is_safe && has_lanes).then_some((members.len(), Reverse(word.len())))
    };
    [BLOCK, 8, 4, 2, 1].into_iter().flat_map(list_words).max_by_key(score_word).expect("the first load is a word")
}
