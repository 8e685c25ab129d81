//! The class and size of each variable, how to rematerialize it, and the constant pool.

use super::inst::MOp;
use crate::codegen::regalloc::{Program, Reg, RegClass, Var};

/// The size of the direct-mapped caches of constants. Two constants that collide are stored twice.
const CACHE_SIZE: usize = 64;

/// How to recompute a variable's value instead of spilling it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remat {
    /// It cannot be recomputed: an instruction defines it.
    None,
    /// Any bits will do.
    Undefined,
    /// These bits; repeated, in a vector.
    Bits(u64),
    /// This offset of the pool.
    Pool(u32),
    /// Memory that does not change, at an offset from a fixed register.
    Load(Reg, i32),
    /// A `Load` of this size, in every lane.
    Broadcast(Reg, i32, u8),
    /// The address of a `Load`.
    Address(Reg, i32),
}

/// What the emitter knows about a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VarDescriptor {
    pub remat: Remat,
    pub class: RegClass,
    /// The number of significant bytes.
    pub size: u8,
}

/// The descriptors of all variables.
pub struct VarTable {
    descriptors: Vec<VarDescriptor>,
    recent: [Var; CACHE_SIZE],
    pub pool: ConstantPool,
}

impl Default for VarTable {
    fn default() -> Self {
        Self {
            descriptors: Vec::new(),
            recent: [Var::NONE; CACHE_SIZE],
            pool: ConstantPool { bytes: Vec::new(), recent: [0; CACHE_SIZE] },
        }
    }
}

impl VarTable {
    pub fn clear(&mut self) {
        self.descriptors.clear();
        self.pool.bytes.clear();
        // Stale entries would be harmless, but the code must not depend on earlier compiles.
        (self.recent, self.pool.recent) = ([Var::NONE; CACHE_SIZE], [0; CACHE_SIZE]);
    }

    #[inline]
    pub fn describe(&self, var: Var) -> VarDescriptor {
        self.descriptors[var.0 as usize]
    }

    /// Adds a variable to `program`. If an instruction defines it, that is inside `depth` loops.
    #[inline]
    pub fn add_var(&mut self, program: &mut Program<MOp>, descriptor: VarDescriptor, depth: u16) -> Var {
        self.descriptors.push(descriptor);
        program.add_var(descriptor.class, matches!(descriptor.remat, Remat::None).then_some(depth))
    }

    /// A variable for a constant, which is shared with an equal one that is still in the cache.
    pub fn intern_constant(&mut self, program: &mut Program<MOp>, descriptor: VarDescriptor) -> Var {
        let key = match descriptor.remat {
            Remat::Bits(bits) => bits,
            Remat::Pool(offset) => u64::from(offset) << 8,
            _ => 0,
        };
        let index = hash_to_index(key ^ u64::from(descriptor.size));
        if self.descriptors.get(self.recent[index].0 as usize) != Some(&descriptor) {
            self.recent[index] = self.add_var(program, descriptor, 0);
        }
        self.recent[index]
    }
}

/// The constants that code reads from memory, each aligned to its size.
pub struct ConstantPool {
    bytes: Vec<u8>,
    recent: [u32; CACHE_SIZE],
}

impl ConstantPool {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The offset of `bytes`, whose length is a power of two.
    #[inline(always)]
    pub fn intern(&mut self, bytes: &[u8]) -> u32 {
        let words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let recent =
            &mut self.recent[hash_to_index(words.fold(bytes.len() as u64, |all, word| all.rotate_left(11) ^ word))];
        let start = *recent as usize;
        if !start.is_multiple_of(bytes.len()) || self.bytes.get(start..start + bytes.len()) != Some(bytes) {
            self.bytes.resize(self.bytes.len().next_multiple_of(bytes.len()), 0);
            *recent = self.bytes.len() as u32;
            self.bytes.extend_from_slice(bytes);
        }
        *recent
    }

    /// The offset of at least `size` bytes that repeat `word`.
    pub fn intern_repeated(&mut self, word: u64, size: u8) -> u32 {
        if size <= 8 {
            return self.intern(&word.to_le_bytes());
        }
        self.intern(&[word.to_le_bytes(); 8].as_flattened()[..size.into()])
    }
}

#[inline]
fn hash_to_index(key: u64) -> usize {
    ((key ^ key >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_SIZE.ilog2())) as usize
}
