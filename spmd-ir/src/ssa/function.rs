//! A function, and queries on its regions.

use std::ops::{Index, Range};

use super::inst::{Inst, Op, Value};

/// A list of instructions, each of which is identified by its index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The code.
    pub insts: Vec<Inst>,
    /// The bytes that `Data` and `Shuffle` point into.
    pub data: Vec<u8>,
    /// The size of [`MemoryRegion::Stack`](super::MemoryRegion::Stack); in the loop IR, for one element.
    pub stack_size: u32,
}

impl Function {
    /// Each instruction with its value.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> + ExactSizeIterator {
        self.insts.iter().enumerate().map(|(index, inst)| (Value::from_index(index), inst))
    }

    /// The maximum nesting depth of regions.
    pub fn max_nesting_depth(&self) -> usize {
        let depths = self.insts.iter().scan(0, |depth, inst| {
            *depth += usize::from(matches!(inst.op, Op::If | Op::Loop | Op::Block));
            *depth -= usize::from(matches!(inst.op, Op::EndIf | Op::EndLoop | Op::EndBlock));
            Some(*depth)
        });
        depths.max().unwrap_or(0)
    }

    /// The `Phi`s that follow `marker`.
    #[inline]
    pub fn phis(&self, marker: Value) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        let first = marker.index() + 1;
        let count = self.insts[first..].iter().take_while(|inst| inst.op == Op::Phi).count();
        (first..first + count).map(Value::from_index)
    }

    /// The marker that `phi` follows, and its op.
    pub fn find_phi_marker(&self, phi: Value) -> (Value, Op) {
        let marker =
            self.insts[..phi.index()].iter().rposition(|inst| inst.op != Op::Phi).expect("a phi follows a marker");
        (Value::from_index(marker), self.insts[marker].op)
    }

    /// The values of the `count` `Pass`es before `marker`, in the order of their `Phi`s.
    #[inline]
    pub fn passed_values(&self, marker: Value, count: usize) -> impl ExactSizeIterator<Item = Value> + Clone {
        self.insts[marker.index() - count..marker.index()].iter().map(|pass| pass.args[0])
    }

    /// The indices between a region's `header` and its end marker.
    #[inline]
    pub fn region_body(&self, header: Value) -> Range<usize> {
        header.index() + 1..self[header].target().index()
    }

    /// The last instruction of the `If`, `Loop` or `Block` at `first`, or else `first` itself.
    #[inline]
    pub fn find_region_end(&self, first: Value) -> Value {
        match self[first].op {
            Op::If => self[self[first].target()].target(),
            Op::Loop | Op::Block => self[first].target(),
            _ => first,
        }
    }

    /// The instructions directly in `range`, with each nested region represented by its header.
    #[inline]
    pub fn iter_top_level(&self, mut range: Range<usize>) -> impl Iterator<Item = (Value, &Inst)> {
        std::iter::from_fn(move || {
            let value = Value::from_index(range.next()?);
            range.start = self.find_region_end(value).index() + 1;
            Some((value, &self[value]))
        })
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}
