//! Concatenates the instruction lists of nested regions in linear time.

use std::ops::Range;

use super::Value;

/// A longer list is spliced by reference, or each level of a deep nest would copy it again.
const MAX_COPIED_INSTS: usize = 256;

/// The lists that have been spliced by reference. `Value(!k)` in a list refers to the `k`th.
#[derive(Default)]
pub(super) struct SplicedLists {
    values: Vec<Value>,
    ranges: Vec<Range<usize>>,
}

impl SplicedLists {
    pub fn clear(&mut self) {
        self.values.clear();
        self.ranges.clear();
    }

    /// Appends `inner` to `outer`.
    pub fn splice(&mut self, outer: &mut Vec<Value>, inner: &[Value]) {
        if inner.len() <= MAX_COPIED_INSTS {
            return outer.extend_from_slice(inner);
        }
        outer.push(Value(!(self.ranges.len() as u32)));
        self.ranges.push(self.values.len()..self.values.len() + inner.len());
        self.values.extend_from_slice(inner);
    }

    /// Calls `visit` with each instruction of `list`, in order.
    pub fn for_each(&self, list: &[Value], visit: &mut impl FnMut(Value)) {
        for &value in list {
            match self.ranges.get(!value.0 as usize) {
                Some(range) => self.for_each(&self.values[range.clone()], visit),
                None => visit(value),
            }
        }
    }
}
