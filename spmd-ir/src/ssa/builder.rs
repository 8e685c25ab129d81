//! Builds a function and optimises it on the fly: each instruction is folded, legalized if the machine lacks it,
//! value-numbered, and hoisted out of every loop in which it is invariant.

use std::mem::discriminant;
use std::ops::Index;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::splice::SplicedLists;
use super::{Inst, Op, Type, Value};

/// The initial number of buckets in the value-numbering table.
const INITIAL_BUCKET_COUNT: usize = 512;

/// The `u64` constants below this are found without hashing. They are a third of all lookups in a short kernel.
const SMALL_CONSTANT_COUNT: usize = 65;

/// An instruction and the region that contains it.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub inst: Inst,
    /// The header of its region; absent for the outermost.
    pub region: Value,
    /// How many regions enclose that one.
    depth: u32,
    /// The previously inserted instruction of the same hash bucket.
    next_in_bucket: Value,
    hash: u32,
}

/// An open region.
pub(super) struct Region {
    /// The marker that opens it.
    pub header: Value,
    /// Its instructions, nested regions included.
    pub order: Vec<Value>,
    /// The depth of the innermost loop that is this region or encloses it; 0 if there is none.
    pub innermost_loop: usize,
    /// The minimum depth that instructions are hoisted to.
    pub min_depth: usize,
    /// The carried `Phi`s of a loop.
    pub carried: Vec<Value>,
    /// The result `Phi`s of a loop or block, once an exit has determined their types.
    pub results: Vec<Value>,
    /// The instructions of the then arm, while this is the else arm of an `If`.
    pub then_order: Vec<Value>,
}

/// Decides which instructions are legal, and rewrites the others. Every [`Machine`](crate::target::Machine) is one.
pub trait Legalizer: Sync {
    /// The size of the widest legal vector.
    fn max_vector_bytes(&self) -> u32;

    /// Whether `inst`, whose operands are in `builder`, is legal.
    fn is_legal(&self, inst: &Inst, builder: &Builder) -> bool;

    /// Adds the legal equivalent of the illegal `inst` to `builder`, and returns its value.
    fn legalize(&self, inst: Inst, builder: &mut Builder) -> Value;
}

/// A function under construction. One builder serves many functions, and keeps its memory between them.
#[derive(Default)]
pub struct Builder {
    /// Every instruction, in creation order.
    pub(super) nodes: Vec<Node>,
    /// The open regions are `regions[..=innermost_depth]`; the rest are kept for their allocations.
    pub(super) regions: Vec<Region>,
    pub(super) innermost_depth: usize,
    pub(super) spliced: SplicedLists,
    /// The insertion point's region. [`Builder::with_depth`] moves it outwards.
    pub(super) depth: usize,
    pub(super) data: Vec<u8>,
    pub(super) stack_size: u32,
    /// In [`Builder::finish`], the final index of each live instruction.
    pub(super) final_indices: Vec<Value>,
    pub(super) worklist: Vec<Value>,
    /// The value-numbering table: for each hash bucket, its most recent instruction.
    buckets: Vec<Value>,
    /// Each `u64` constant below [`SMALL_CONSTANT_COUNT`], once created.
    small_constants: Vec<Value>,
    interned_data: HashTable<(u32, u32)>,
    legalizer: Option<&'static dyn Legalizer>,
    /// The size of the machine's widest vector.
    vector_bytes: u32,
    /// The source location of new instructions.
    pub location: u16,
}

impl Builder {
    /// Starts a function. With a `legalizer`, it will hold only legal instructions.
    pub fn start(&mut self, legalizer: Option<&'static dyn Legalizer>) {
        self.nodes.clear();
        self.data.clear();
        self.spliced.clear();
        self.buckets.clear();
        self.buckets.resize(INITIAL_BUCKET_COUNT, Value::NONE);
        self.small_constants.clear();
        self.small_constants.resize(SMALL_CONSTANT_COUNT, Value::NONE);
        self.interned_data.clear();
        self.vector_bytes = legalizer.map_or(0, Legalizer::max_vector_bytes);
        (self.stack_size, self.location, self.legalizer) = (0, 0, legalizer);
        self.open_region(0, Value::NONE);
    }

    /// The size of the machine's widest vector.
    #[inline]
    pub fn vector_bytes(&self) -> u32 {
        self.vector_bytes
    }

    /// Whether `inst` is legal for the machine.
    #[inline]
    pub fn supports(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Const | Op::Undef | Op::Arg(_) | Op::Address(_) | Op::Return)
            || self.legalizer.is_none_or(|legalizer| legalizer.is_legal(inst, self))
    }

    /// The number of instructions created so far, including dead ones.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.nodes.len()
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The instruction of `value`, unless that is absent.
    #[inline]
    pub(super) fn get(&self, value: Value) -> Option<&Inst> {
        self.nodes.get(value.index()).map(|node| &node.inst)
    }

    /// The bits in every lane of `value`, if it is a `Const`.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.get(value).filter(|inst| inst.op == Op::Const).map(|inst| inst.imm)
    }

    /// Adds an instruction that is not control flow, and returns its value.
    #[inline]
    pub fn push(&mut self, mut inst: Inst) -> Value {
        self.simplify(&mut inst)
    }

    fn simplify(&mut self, inst: &mut Inst) -> Value {
        if let Some(simpler) = self.fold(inst) {
            return simpler;
        }
        match self.legalizer {
            Some(legalizer) if !self.supports(inst) => legalizer.legalize(*inst, self),
            _ => self.insert_unfolded(inst),
        }
    }

    /// As [`Builder::push`], for an arithmetic instruction that repeats `model` on another register. If their operands
    /// are similar, it is canonical and legal too, and folding is skipped.
    #[inline]
    pub fn push_like<const N: usize>(&mut self, model: Value, op: Op, ty: Type, operands: [Value; N]) -> Value {
        let inst = Inst::new(op, ty, operands);
        let is_similar = |(&own, &other): (&Value, &Value)| {
            let same_kind = |own: &Inst, other: &Inst| discriminant(&own.op) == discriminant(&other.op);
            own == other
                || self.get(other).is_some_and(|other| {
                    other.op != Op::Const && same_kind(&self[own], other) && self[own].ty == other.ty
                })
        };
        match self.get(model) {
            Some(model) if model.op == op && model.ty == ty && operands.iter().zip(&model.args).all(is_similar) => {
                self.find_or_insert(&inst, self.compute_hoisted_depth(&inst))
            }
            _ => self.push(inst),
        }
    }

    /// `bits` in every lane of `ty`, wrapped to fit.
    #[inline]
    pub fn constant(&mut self, ty: impl Into<Type>, bits: u64) -> Value {
        let ty = ty.into();
        match self.small_constants.get(bits as usize) {
            Some(&known) if ty == Type::U64 && known != Value::NONE => known,
            _ => self.new_constant(ty, bits),
        }
    }

    fn new_constant(&mut self, ty: Type, bits: u64) -> Value {
        let inst = Inst::new(Op::Const, ty, []).with_imm(bits & ty.lane().all_ones());
        if ty == Type::U64 && bits < SMALL_CONSTANT_COUNT as u64 {
            self.small_constants[bits as usize] = self.append_inst(inst, 0);
            return self.small_constants[bits as usize];
        }
        self.find_or_insert(&inst, if ty.is_scalar() { 0 } else { self.compute_hoisted_depth(&inst) })
    }

    /// Adds an instruction without folding or legalization, unless an equal one is in scope.
    #[inline]
    pub(super) fn insert_unfolded(&mut self, inst: &Inst) -> Value {
        let depth = match inst.op {
            Op::Const => return self.constant(inst.ty, inst.imm),
            Op::Undef if inst.ty.is_scalar() => 0,
            Op::Load { mutable: false, .. } | Op::Gather { mutable: false, .. } | Op::Bound | Op::Check => self.depth,
            Op::Load { .. } | Op::Gather { .. } => return self.append_inst(*inst, self.depth),
            op if op.has_effect() => return self.append_inst(*inst, self.depth),
            _ => self.compute_hoisted_depth(inst),
        };
        self.find_or_insert(inst, depth)
    }

    /// Returns an instruction that equals `inst` and is in scope at `depth`, or else inserts `inst` there.
    #[inline(never)]
    fn find_or_insert(&mut self, inst: &Inst, depth: usize) -> Value {
        if self.nodes.len() >= self.buckets.len() {
            self.grow_buckets();
        }
        let (hash, new) = (hash_inst(inst), Value::from_index(self.nodes.len()));
        let bucket = hash as usize & (self.buckets.len() - 1);
        let next_in_bucket = self.buckets[bucket];
        if next_in_bucket != Value::NONE
            && let Some(existing) = self.find_equivalent(inst, hash, next_in_bucket, depth)
        {
            return existing;
        }
        self.buckets[bucket] = new;
        let region = &mut self.regions[depth];
        region.order.push(new);
        let node = Node { inst: *inst, region: region.header, depth: depth as u32, next_in_bucket, hash };
        self.nodes.push_mut(node).inst.location = self.location;
        new
    }

    /// The most recent instruction in the chain from `candidate` that equals `inst`, if it is in scope at `depth`.
    #[inline(never)]
    fn find_equivalent(&self, inst: &Inst, hash: u32, mut candidate: Value, depth: usize) -> Option<Value> {
        loop {
            let node @ Node { inst: old, .. } = self.nodes.get(candidate.index())?;
            if node.hash == hash
                && old.args == inst.args
                && old.imm == inst.imm
                && old.ty == inst.ty
                && old.op == inst.op
            {
                let in_scope = node.depth as usize <= depth && self.regions[node.depth as usize].header == node.region;
                return in_scope.then_some(candidate);
            }
            candidate = node.next_in_bucket;
        }
    }

    #[cold]
    fn grow_buckets(&mut self) {
        let count = (4 * self.nodes.len()).next_power_of_two();
        self.buckets.clear();
        self.buckets.resize(count, Value::NONE);
        for (index, node) in self.nodes.iter_mut().enumerate().filter(|(_, node)| node.hash != UNHASHED) {
            node.next_in_bucket =
                std::mem::replace(&mut self.buckets[node.hash as usize & (count - 1)], Value::from_index(index));
        }
    }

    /// The depth for a pure instruction: just outside the outermost loop that defines none of its operands.
    #[inline]
    fn compute_hoisted_depth(&self, inst: &Inst) -> usize {
        let Region { mut min_depth, innermost_loop, .. } = self.regions[self.depth];
        // A pure instruction has no fourth operand.
        for operand in &inst.args[..3] {
            if min_depth >= innermost_loop {
                return self.depth;
            }
            min_depth = min_depth.max(self.nodes.get(operand.index()).map_or(0, |node| node.depth as usize));
        }
        let encloses_loop = |&depth: &usize| self.regions[depth + 1].innermost_loop == depth + 1;
        (min_depth..innermost_loop).find(encloses_loop).unwrap_or(self.depth)
    }

    /// Creates an instruction in the region at `depth`. The caller adds it to the region's order.
    #[inline]
    pub(super) fn create_inst(&mut self, inst: Inst, depth: usize) -> Value {
        let (region, depth) = (self.regions[depth].header, depth as u32);
        self.nodes.push_mut(Node { inst, region, depth, next_in_bucket: Value::NONE, hash: UNHASHED }).inst.location =
            self.location;
        Value::from_index(self.nodes.len() - 1)
    }

    /// Creates an instruction at the end of the region at `depth`.
    #[inline]
    pub(super) fn append_inst(&mut self, inst: Inst, depth: usize) -> Value {
        let value = self.create_inst(inst, depth);
        self.regions[depth].order.push(value);
        value
    }

    /// How many regions enclose the next instruction.
    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The depth of the instructions directly inside the innermost loop; 0 if there is none.
    #[inline]
    pub fn loop_depth(&self) -> usize {
        self.regions[self.depth].innermost_loop
    }

    /// How many regions enclose `value`.
    #[inline]
    pub fn depth_of(&self, value: Value) -> usize {
        self.nodes[value.index()].depth as usize
    }

    /// Whether `value` can be used by the next instruction.
    #[inline]
    pub fn is_in_scope(&self, value: Value) -> bool {
        let Node { region, depth, .. } = self.nodes[value.index()];
        depth as usize <= self.depth && self.regions[depth as usize].header == region
    }

    /// Runs `build` in the enclosing region at `depth`, so that its instructions precede the regions open inside.
    pub fn with_depth<T>(&mut self, depth: usize, build: impl FnOnce(&mut Self) -> T) -> T {
        let inner = std::mem::replace(&mut self.depth, depth);
        let result = build(self);
        self.depth = inner;
        result
    }

    /// Adds `bytes` to the function's data, and returns their offset.
    pub fn intern_data(&mut self, bytes: &[u8]) -> u64 {
        let data = &mut self.data;
        let stored = |&(start, len): &(u32, u32)| &data[start as usize..][..len as usize];
        match self.interned_data.entry(hash_bytes(bytes), |old| stored(old) == bytes, |old| hash_bytes(stored(old))) {
            Entry::Occupied(entry) => entry.get().0.into(),
            Entry::Vacant(entry) => {
                let start = data.len() as u32;
                data.extend_from_slice(bytes);
                entry.insert((start, bytes.len() as u32));
                start.into()
            }
        }
    }

    /// The function's data so far.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The number of bytes of [`MemoryRegion::Stack`](super::MemoryRegion::Stack) that are reserved so far.
    pub fn stack_size(&self) -> u32 {
        self.stack_size
    }

    /// Reserves `size` bytes of [`MemoryRegion::Stack`](super::MemoryRegion::Stack), and returns their offset.
    pub fn reserve_stack(&mut self, size: u32, align: u32) -> u32 {
        let offset = self.stack_size.next_multiple_of(align);
        self.stack_size = offset + size;
        offset
    }
}

impl Index<Value> for Builder {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.nodes[value.index()].inst
    }
}

/// Folds the full product of two words.
#[inline]
fn mix_words(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

/// The hash of an instruction that is not value-numbered.
const UNHASHED: u32 = 0;

#[inline]
fn hash_inst(inst: &Inst) -> u32 {
    let [a, b, c, _] = inst.args.map(|arg| u64::from(arg.0));
    let ty = inst.ty.elem as u64 | u64::from(inst.ty.lanes) << 8;
    mix_words(a | b << 32, inst.imm.rotate_left(7) ^ (c << 32 | ty << 16)) as u32 | 1 << 31
}

fn hash_bytes(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    words.chain(rest.iter().map(|&byte| byte.into())).fold(0, mix_words)
}
