//! Stack slots, each of which is reused once its variable is dead.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::RegClass;

/// The slots of one function.
#[derive(Default)]
pub(super) struct SpillSlots {
    /// For each class, the last position that needs each slot, and its offset.
    taken: [BinaryHeap<Reverse<(u32, u32)>>; RegClass::COUNT],
    sizes: [u32; RegClass::COUNT],
    /// Where the last slot ends.
    pub frame_size: u32,
}

impl SpillSlots {
    /// Starts a function, whose slots lie after `reserved` bytes.
    pub fn reset(&mut self, sizes: [u32; RegClass::COUNT], reserved: u32) {
        self.taken.iter_mut().for_each(BinaryHeap::clear);
        (self.sizes, self.frame_size) = (sizes, reserved);
    }

    /// Returns the offset of a slot that is free from the position `now` to `end`.
    pub fn allocate(&mut self, class: RegClass, now: u32, end: u32) -> u32 {
        let (taken, size) = (&mut self.taken[class as usize], self.sizes[class as usize]);
        if let Some(mut first) = taken.peek_mut()
            && first.0.0 < now
        {
            first.0.0 = end;
            return first.0.1;
        }
        let offset = self.frame_size.next_multiple_of(size);
        self.frame_size = offset + size;
        taken.push(Reverse((end, offset)));
        offset
    }
}
