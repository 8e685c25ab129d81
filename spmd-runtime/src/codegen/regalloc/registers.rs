//! Physical registers, and sets of them as bits.

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegClass {
    /// Integers and addresses.
    General,
    /// Vectors and floats.
    Vector,
    /// A bit for each lane.
    Mask,
}

impl RegClass {
    /// The number of classes.
    pub const COUNT: usize = 3;
}

/// A register of any class, numbered below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u8);

impl Reg {
    /// No register.
    pub const NONE: Self = Self(u8::MAX);
    /// Marks the operand that is read from memory.
    pub const MEMORY: Self = Self(u8::MAX - 1);

    /// The set that holds only this register; empty for [`Reg::NONE`] and [`Reg::MEMORY`].
    #[inline]
    pub const fn bit(self) -> u64 {
        1u64.unbounded_shl(self.0 as u32)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        usize::from(self.0 % 64)
    }

    #[inline]
    pub(super) fn lowest_in(set: u64) -> Self {
        Self(set.trailing_zeros() as u8)
    }
}

/// The registers in a set, lowest first.
#[inline]
pub fn iter_regs(mut set: u64) -> impl Iterator<Item = Reg> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| Reg::lowest_in(set));
        set &= set.wrapping_sub(1);
        first
    })
}

/// The registers of a machine, as bit sets.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegisterFile {
    /// Those that variables of each [`RegClass`] can take.
    pub classes: [u64; RegClass::COUNT],
    /// The size of a stack slot for each class, a power of two.
    pub slot_sizes: [u32; RegClass::COUNT],
    /// Those that a function must save before it uses them.
    pub callee_saved: u64,
    /// Those that a clobbering instruction overwrites.
    pub clobbered: u64,
}
