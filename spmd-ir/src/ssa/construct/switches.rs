//! Converts a `match` or an `if` chain that maps an integer, its *key*, to constants into table lookups.
//!
//! The outermost `If` of the chain then tests whether the tables cover the key, and its constant arm passes their
//! entries. The conditions of the other cases become constants, so specialization removes them.

use smallvec::SmallVec;

use super::memory::TABLE_ALIGN;
use crate::analysis::Interval;
use crate::ssa::{Function, Inst, MemoryRegion, Op, Type, Value, Values};
use crate::types::{Binary, Compare, Scalar, Unary};

/// Fewer key ranges than this are cheaper to compare and blend.
const MIN_RANGES: usize = 4;
/// From this many key ranges on, a table pays even if it has to be gathered from.
const MIN_SPARSE_RANGES: usize = 12;
/// The maximum number of entries for each key range of a sparse table.
const MAX_SPARSITY: usize = 64;
const MAX_ENTRIES: usize = 4096;
/// A longer table of integers is stored in the narrowest type that holds them, so that registers hold more of it.
const MAX_WIDE_ENTRIES: usize = 16;
/// The maximum nesting of the logical operations in one condition.
const MAX_CONDITION_DEPTH: u32 = 32;

/// Inclusive ranges of keys. They are sorted and disjoint.
type KeySet = SmallVec<(i128, i128), 1>;

/// One arm of the chain.
struct Case {
    keys: KeySet,
    /// The constants that it yields for the `Phi`s of the outermost `If`.
    results: Values,
    /// Its `If`, which may be absent, and the value of the condition that takes it.
    branch: (Value, bool),
}

struct Switch {
    key: Value,
    /// In order of precedence.
    cases: Vec<Case>,
}

/// Converts each profitable chain of `function`, and appends its entries to `tables`.
pub fn convert_switches(function: &mut Function, tables: &mut Vec<u8>) {
    let original_len = function.insts.len();
    // For each converted chain, its outermost `If` and the appended instructions that belong before that.
    let mut insertions = Vec::new();
    let mut is_visited = vec![false; original_len];
    for first in (0..original_len).map(Value::from_index) {
        if function[first].op == Op::If
            && !is_visited[first.index()]
            && let Some(switch) = Switch::parse(function, first)
        {
            let branches = switch.cases.iter().filter_map(|case| case.branch.0.to_option());
            branches.for_each(|branch| is_visited[branch.index()] = true);
            let start = function.insts.len();
            if switch.rewrite(function, tables).is_some() {
                insertions.push((first.index(), start..function.insts.len()));
            }
        }
    }
    if insertions.is_empty() {
        return;
    }
    let (mut order, mut next) = (Vec::new(), 0);
    for (position, appended) in insertions {
        order.extend((std::mem::replace(&mut next, position)..position).chain(appended));
    }
    order.extend(next..original_len);
    reorder_insts(function, &order);
}

/// Moves the instruction at `order[k]` to `k`.
fn reorder_insts(function: &mut Function, order: &[usize]) {
    let mut new_values = vec![Value::NONE; order.len()];
    order.iter().enumerate().for_each(|(new, &old)| new_values[old] = Value::from_index(new));
    let renumber = |value: Value| new_values.get(value.index()).copied().unwrap_or(Value::NONE);
    let move_inst = |&old: &usize| {
        let inst = function.insts[old];
        let has_target = inst.op.is_control() && inst.op != Op::Phi;
        let imm = if has_target { renumber(inst.target()).0.into() } else { inst.imm };
        Inst { args: inst.args.map(renumber), imm, ..inst }
    };
    function.insts = order.iter().map(move_inst).collect();
}

fn complement_keys(keys: &KeySet, ty: Scalar) -> KeySet {
    let (min, max) = ty.value_range();
    let starts = [min].into_iter().chain(keys.iter().map(|range| range.1 + 1));
    starts.zip(keys.iter().map(|range| range.0 - 1).chain([max])).filter(|(lo, hi)| lo <= hi).collect()
}

fn intersect_keys(a: &KeySet, b: &KeySet) -> KeySet {
    let overlaps = a.iter().flat_map(|a| b.iter().map(move |b| (a.0.max(b.0), a.1.min(b.1))));
    overlaps.filter(|(lo, hi)| lo <= hi).collect()
}

/// Returns the keys for which `condition` equals `expected`, if it only compares `key` with constants. An absent `key`
/// is set to the first integer that is compared.
fn parse_condition(
    function: &Function,
    condition: Value,
    expected: bool,
    key: &mut Value,
    depth: u32,
) -> Option<KeySet> {
    let (Inst { op, args: [a, b, ..], .. }, depth) = (function[condition], depth.checked_sub(1)?);
    let (keys, holds) = match op {
        Op::Unary(Unary::Not) => (parse_condition(function, a, false, key, depth)?, true),
        Op::Binary(op @ (Binary::And | Binary::Or | Binary::AndNot)) => {
            // The second operand gets a low limit, or shared operands would take exponential time.
            let first = parse_condition(function, a, op != Binary::Or, key, depth)?;
            let second = parse_condition(function, b, op == Binary::And, key, depth.min(2))?;
            (intersect_keys(&first, &second), op != Binary::Or)
        }
        Op::Compare(op) => {
            let is_swapped = function[a].op == Op::Const;
            let (compared, constant) = if is_swapped { (b, function[a]) } else { (a, function[b]) };
            let ty = constant.ty.elem;
            *key = key.to_option().unwrap_or(compared);
            if compared != *key || constant.op != Op::Const || !ty.is_int() {
                return None;
            }
            let ((min, max), edge, gap) = (ty.value_range(), ty.to_int(constant.imm), i128::from(op == Compare::Lt));
            let range = match op {
                Compare::Eq | Compare::Ne => (edge, edge),
                Compare::Lt | Compare::Le if is_swapped => (edge + gap, max),
                Compare::Lt | Compare::Le => (min, edge - gap),
                _ => return None,
            };
            ([range].into_iter().filter(|(lo, hi)| lo <= hi).collect(), op != Compare::Ne)
        }
        _ => return None,
    };
    Some(if holds == expected { keys } else { complement_keys(&keys, function[*key].ty.elem) })
}

impl Switch {
    /// Returns the chain that starts with the `If` at `first`, as far as its arms are constants.
    fn parse(function: &Function, first: Value) -> Option<Self> {
        let is_constant = |value: &Value| matches!(function[*value].op, Op::Const | Op::Undef);
        let mut switch = Self { key: Value::NONE, cases: Vec::new() };
        let (mut branch, mut results) = (first, function.phis(function.find_region_end(first)).collect::<Values>());
        loop {
            let select = results.iter().map(|&value| function[value]).find(|inst| inst.op == Op::Select);
            let Some(condition) = branch.to_option().map(|branch| function[branch]).or(select).map(|inst| inst.args[0])
            else {
                if results.iter().all(is_constant) {
                    let keys = complement_keys(&KeySet::new(), function[switch.key].ty.elem);
                    switch.cases.push(Case { keys, results, branch: (Value::NONE, true) });
                }
                break;
            };
            let headers = branch.to_option().map(|branch| [function[branch].target(), branch]);
            // The results if the condition is false, and if it is true.
            let arms = [0, 1].map(|side| {
                let get_input = |&value: &Value| match (function[value], headers) {
                    (Inst { op: Op::Select, args, .. }, _) if args[0] == condition => args[2 - side],
                    (Inst { op: Op::Phi, .. }, Some(headers)) => {
                        let phis = function.phis(function.find_region_end(branch));
                        let inputs = function.passed_values(function[headers[side]].target(), phis.len());
                        phis.zip(inputs).find(|&(phi, _)| phi == value).map_or(value, |(_, input)| input)
                    }
                    _ => value,
                };
                results.iter().map(get_input).collect::<Values>()
            });
            let list_insts =
                |side: usize| function.iter_top_level(headers.map_or(0..0, |h| function.region_body(h[side])));
            let is_empty = |side: usize| list_insts(side).all(|(_, inst)| inst.op == Op::Pass);
            let Some(side) = [1, 0].into_iter().find(|&side| arms[side].iter().all(is_constant) && is_empty(side))
            else {
                break;
            };
            let Some(keys) = parse_condition(function, condition, side == 1, &mut switch.key, MAX_CONDITION_DEPTH)
            else {
                break;
            };
            switch.cases.push(Case { keys, results: arms[side].clone(), branch: (branch, side == 1) });
            // The chain continues if skipping the other arm skips nothing but the next `If`.
            let mut effects =
                list_insts(1 - side).filter(|(_, inst)| inst.op.has_effect() || matches!(inst.op, Op::If | Op::Loop));
            (branch, results) = match (effects.next(), effects.next()) {
                (None, _) => (Value::NONE, arms[1 - side].clone()),
                (Some((next, inst)), None) if inst.op == Op::If => (next, arms[1 - side].clone()),
                _ => break,
            };
        }
        switch.cases.first().is_some_and(|case| !case.results.is_empty()).then_some(switch)
    }

    /// Returns the first and the last key of the tables, if they are profitable. All keys beyond one of those take the
    /// same case as it.
    fn choose_key_range(&self, ty: Scalar) -> Option<(i128, i128)> {
        let (min, max) = ty.value_range();
        let ranges = self.cases.iter().flat_map(|case| &case.keys).filter(|&&range| range != (min, max));
        // Each key whose successor may take another case.
        let edges = ranges.clone().flat_map(|&(lo, hi)| [lo - 1, hi]).filter(|edge| (min..max).contains(edge));
        let (lo, hi, range_count) = (edges.clone().min()?, edges.max()? + 1, ranges.count());
        let max_len = match range_count {
            ..MIN_RANGES => 0,
            MIN_RANGES..MIN_SPARSE_RANGES => 2 * range_count + 2,
            _ => MAX_ENTRIES.min(MAX_SPARSITY * range_count),
        };
        (hi - lo < max_len as i128 && hi <= i64::MAX.into()).then_some((lo, hi))
    }

    /// Appends the lookups to `function` and makes the chain use them, if that is profitable.
    fn rewrite(&self, function: &mut Function, tables: &mut Vec<u8>) -> Option<()> {
        let (ty, (first, is_then)) = (function[self.key].ty.elem, self.cases[0].branch);
        let (lo, hi) = self.choose_key_range(ty)?;
        let mut rows = vec![None; (hi - lo) as usize + 1];
        for case in self.cases.iter().rev() {
            for &(start, end) in &case.keys {
                rows[(start.max(lo) - lo) as usize..=(end.min(hi) - lo) as usize].fill(Some(&case.results));
            }
        }
        let mut writer = LookupWriter { location: function[first].location, function, tables };
        let below = writer.push_binary_imm(Binary::Min, self.key, hi);
        let clamped = writer.push_binary_imm(Binary::Max, below, lo);
        let wide = writer.push(Inst::new(Op::Cast, Scalar::I64.into(), [clamped]));
        let index = writer.push_binary_imm(Binary::Sub, wide, lo);
        let index = writer.push(Inst::new(Op::Cast, Type::U64, [index]));

        let arm_end = if is_then { writer.function[first].target() } else { writer.function.find_region_end(first) };
        for (column, &model) in self.cases[0].results.iter().enumerate() {
            let entries: Vec<_> =
                rows.iter().map(|row| row.map_or(0, |row| writer.function[row[column]].imm)).collect();
            let entry = writer.push_lookup(writer.function[model].ty.elem, &entries, index);
            writer.function.insts[arm_end.index() - self.cases[0].results.len() + column].args[0] = entry;
        }
        let conditions: Vec<_> = rows.iter().map(|row| u64::from(row.is_some() == is_then)).collect();
        writer.function.insts[first.index()].args[0] = writer.push_lookup(Scalar::Bool, &conditions, index);
        for (branch, is_then) in self.cases[1..].iter().map(|case| case.branch).filter(|branch| branch.0 != Value::NONE)
        {
            writer.function.insts[branch.index()].args[0] = writer.push_constant(Scalar::Bool, (!is_then).into());
        }
        Some(())
    }
}

/// Appends instructions to a function, and entries to its tables.
struct LookupWriter<'a> {
    function: &'a mut Function,
    tables: &'a mut Vec<u8>,
    location: u16,
}

impl LookupWriter<'_> {
    fn push(&mut self, inst: Inst) -> Value {
        self.function.insts.push(Inst { location: self.location, ..inst });
        Value::from_index(self.function.insts.len() - 1)
    }

    fn push_constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.push(Inst::new(Op::Const, ty.into(), []).with_imm(bits))
    }

    fn push_binary_imm(&mut self, op: Binary, a: Value, constant: i128) -> Value {
        let ty = self.function[a].ty;
        let b = self.push_constant(ty.elem, ty.elem.wrap(constant));
        self.push(Inst::new(Op::Binary(op), ty, [a, b]))
    }

    /// Returns `entries[index]`, where the entries are the bits of values of type `ty`.
    fn push_lookup(&mut self, ty: Scalar, entries: &[u64], index: Value) -> Value {
        if entries.iter().all(|&entry| entry == entries[0]) {
            return self.push_constant(ty, entries[0]);
        }
        let range = entries.iter().map(|&entry| Interval::point(ty, entry)).reduce(Interval::hull);
        let narrow = range.filter(|_| ty.is_int() && entries.len() > MAX_WIDE_ENTRIES);
        let stored = narrow.map_or(ty.storage_type(), |range| range.choose_lane_type(ty, 1));
        let (offset, size) = (self.tables.len(), stored.bytes() as usize);
        self.tables.extend(entries.iter().flat_map(|entry| entry.to_le_bytes().into_iter().take(size)));
        self.tables.resize(self.tables.len().next_multiple_of(TABLE_ALIGN) + TABLE_ALIGN, 0);
        let base = self.push(Inst::new(Op::Address(MemoryRegion::Tables), Type::U64, []).with_imm(offset as u64));
        let entry = self.push(Inst::new(Op::Load { scale: size as u8, mutable: false }, stored.into(), [base, index]));
        if ty == Scalar::Bool {
            let zero = self.push_constant(stored, 0);
            self.push(Inst::new(Op::Compare(Compare::Ne), Type::BOOL, [entry, zero]))
        } else if stored == ty {
            entry
        } else {
            self.push(Inst::new(Op::Cast, ty.into(), [entry]))
        }
    }
}
