//! The state that the vectorizer's components share: the current loop version, its mask, and what each value of the
//! element has become.

use super::affine::Affine;
use super::builder::VectorBuilder;
use super::plan::Plan;
use super::remarks::{Decision, Remark};
use crate::analysis::{Analysis, Hoist, Interval, LaneRate, ValueInfo};
use crate::request::Request;
use crate::ssa::{Function, Label, MemoryRegion, Op, Type, Value, Values, repeat_value};
use crate::types::{Binary, MAX_DIMS, Scalar};

/// A value of the element, for all lanes.
#[derive(Clone, Copy, Debug)]
pub(super) enum LaneValue {
    /// One scalar, of the value's own type.
    Uniform(Value),
    Affine(Affine),
    /// The start and length of a range of [`ValueMap::parts`], in the value's storage type.
    Vector(u32, u32),
}

/// What each instruction of the element has become in the current loop version.
#[derive(Default)]
pub(super) struct ValueMap {
    values: Vec<LaneValue>,
    /// The registers that [`LaneValue::Vector`] points into.
    parts: Vec<Value>,
    /// Conditions that are false wherever they are in scope from here on, because an exit has tested them.
    false_conditions: Vec<Value>,
}

impl ValueMap {
    /// Starts a function with `inst_count` instructions.
    pub fn reset(&mut self, inst_count: usize) {
        self.values.clear();
        self.values.resize(inst_count, LaneValue::Uniform(Value::NONE));
        self.parts.clear();
        self.false_conditions.clear();
    }
}

/// One copy of the element's code: a preheader, the main loop, the remainder loop or the scalar loop.
pub(super) struct LoopVersion<'a> {
    /// What is known about each value in this copy. Empty in scalar code, where all values are uniform.
    pub infos: &'a [ValueInfo],
    /// Instructions that can be hoisted further than this are already emitted.
    pub level: Hoist,
    /// The index of the first lane's element.
    pub start: Value,
    /// The number of lanes that hold an element; absent in a preheader.
    pub count: Value,
    /// What `count` is in every iteration but the last of the inner loop; absent if that is unknown.
    pub max_count: Value,
    /// The mask of the first `count` lanes; empty if that is all of them.
    pub tail: Values,
    /// Whether to bail out only if an element faults. Otherwise another version takes over, so checks may be conservative.
    pub is_exact: bool,
    /// The branch target, and its block arguments, when a check fails.
    pub bail: (Label, Values),
    /// Whether the code that has been emitted so far can bail out.
    pub can_bail: bool,
    /// The region depth just outside this version's loop.
    pub outer_depth: usize,
    pub records_remarks: bool,
}

impl<'a> LoopVersion<'a> {
    /// A version for the interior that starts at `cursor`, and bails out by exiting `bail` with it.
    pub fn new_interior(cx: &Context<'a>, bail: Label, cursor: &[Value]) -> Self {
        let scalar = Self::new_scalar(cursor[0], (bail, cursor.into()));
        Self { infos: cx.analysis.interior(), level: Hoist::No, is_exact: false, outer_depth: cx.b.depth(), ..scalar }
    }

    /// The version that computes the element at `start` in scalar code.
    pub fn new_scalar(start: Value, bail: (Label, Values)) -> Self {
        Self {
            infos: &[],
            level: Hoist::Unconditional,
            start,
            count: Value::NONE,
            max_count: Value::NONE,
            tail: Values::new(),
            is_exact: true,
            bail,
            can_bail: false,
            outer_depth: 0,
            records_remarks: false,
        }
    }
}

pub(super) struct Context<'a> {
    pub request: &'a Request<'a>,
    /// The specialized loop IR.
    pub element: &'a Function,
    pub analysis: &'a Analysis,
    pub plan: Plan,
    /// The vectorized axis.
    pub axis: usize,
    /// For each axis, the start and end of the subrange that the enclosing loops have selected.
    pub ranges: [(Value, Value); MAX_DIMS],
    pub b: VectorBuilder<'a>,
    pub version: LoopVersion<'a>,
    /// The lanes that reach the current instruction; empty if that is all of them.
    pub mask: Values,
    pub map: &'a mut ValueMap,
    pub remarks: &'a mut Vec<Remark>,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn info(&self, value: Value) -> &'a ValueInfo {
        self.version.infos.get(value.index()).unwrap_or(&ValueInfo::UNIFORM)
    }

    pub fn record_remark(&mut self, decision: Decision) {
        if self.version.records_remarks {
            self.remarks.push(Remark { location: self.b.location, decision });
        }
    }

    /// The lane type of the indices of a gather from a buffer.
    pub fn index_type(&self) -> Scalar {
        if self.request.variant.large { Scalar::I64 } else { Scalar::I32 }
    }

    /// Returns the index of the first lane's element on each axis.
    pub fn get_element_indices(&self) -> Values {
        let get_index = |axis: usize| if axis == self.axis { self.version.start } else { self.ranges[axis].0 };
        (0..self.request.body.signature.dims.len()).map(get_index).collect()
    }

    /// Reads the word at `offset` of the call's frame.
    pub fn read_frame(&mut self, offset: usize) -> Value {
        self.b.arg(Scalar::U64, MemoryRegion::Frame, offset as u32)
    }

    #[inline]
    pub fn get(&self, value: Value) -> LaneValue {
        self.map.values[value.index()]
    }

    #[inline]
    pub fn set(&mut self, value: Value, result: LaneValue) {
        self.map.values[value.index()] = result;
    }

    /// Copies `parts` into the value map.
    pub fn intern_parts(&mut self, parts: &[Value]) -> LaneValue {
        let start = self.map.parts.len() as u32;
        self.map.parts.extend_from_slice(parts);
        LaneValue::Vector(start, parts.len() as u32)
    }

    /// Returns the registers of a [`LaneValue::Vector`].
    #[inline]
    pub fn get_interned_parts(&self, start: u32, len: u32) -> Values {
        let parts = &self.map.parts[start as usize..];
        if len == 1 { repeat_value(parts[0], 1) } else { parts[..len as usize].into() }
    }

    /// Returns the scalar that the uniform `value` has become. An absent value stays absent.
    #[inline]
    pub fn get_uniform(&self, value: Value) -> Value {
        match self.map.values.get(value.index()) {
            Some(&LaneValue::Uniform(scalar)) => scalar,
            None => Value::NONE,
            Some(other) => unreachable!("{value:?} is {other:?}"),
        }
    }

    /// Returns the integer `value`, which is affine or uniform.
    pub fn get_affine(&mut self, value: Value) -> Affine {
        if let LaneValue::Affine(affine) = self.get(value) {
            return affine;
        }
        let scalar = self.get_uniform(value);
        Affine::from_uniform(&mut self.b, scalar)
    }

    /// Returns the number `value` in lanes of `elem`, to which an integer wraps or is extended.
    pub fn get_vector(&mut self, value: Value, elem: Scalar) -> Values {
        match self.get(value) {
            LaneValue::Uniform(scalar) if self.b[scalar].op == Op::Const && self.b.ty(scalar).elem == elem => {
                let ((ty, count), bits) = (self.b.get_parts(elem), self.b[scalar].imm);
                repeat_value(self.b.constant(ty, bits), count)
            }
            LaneValue::Uniform(scalar) => {
                let scalar =
                    if self.b[scalar].op == Op::Undef { self.b.undef(elem) } else { self.b.cast(elem, scalar) };
                self.b.splat_parts(scalar)
            }
            LaneValue::Affine(affine) => affine.evaluate_lanes(&mut self.b, self.version.start, elem),
            LaneValue::Vector(start, len) => {
                let parts = self.get_interned_parts(start, len);
                self.b.convert_parts(parts, elem)
            }
        }
    }

    /// As [`Context::get_vector`], but a uniform that `elem` cannot hold saturates, which preserves its order.
    pub fn get_saturated(&mut self, value: Value, elem: Scalar) -> Values {
        let (ty, range) = (self.element[value].ty.elem, self.info(value).range);
        let LaneValue::Uniform(mut scalar) = self.get(value) else { return self.get_vector(value, elem) };
        if elem.bytes() < ty.bytes() && !(range.fits(elem) && range.is_exact(ty)) {
            let Interval { lo, hi } = Interval::of(elem);
            scalar = self.b.binary_imm(Binary::Min, scalar, hi as u64);
            scalar = self.b.binary_imm(Binary::Max, scalar, if ty.is_signed() { lo as u64 } else { 0 });
        }
        let scalar = self.b.cast(elem, scalar);
        self.b.splat_parts(scalar)
    }

    /// Returns the `bool` `value` as a mask for lanes of `lane_bytes` bytes.
    pub fn get_mask(&mut self, value: Value, lane_bytes: u32) -> Values {
        if let LaneValue::Vector(start, len) = self.get(value) {
            let parts = self.get_interned_parts(start, len);
            return self.b.resize_mask(&parts, lane_bytes);
        }
        let ((ty, count), scalar) = (self.b.get_parts(Scalar::int(lane_bytes, false)), self.get_uniform(value));
        repeat_value(self.b.splat(ty.condition(), scalar), count)
    }

    /// Returns the varying `bool` `value` as a mask of its own width.
    pub fn get_condition(&mut self, value: Value) -> Values {
        self.get_mask(value, self.info(value).storage.bytes())
    }

    /// Returns `value` in lanes of `storage`: a mask if it is a `bool`.
    pub fn get_stored(&mut self, value: Value, storage: Scalar) -> Values {
        let is_bool = self.element[value].ty == Type::BOOL;
        if is_bool { self.get_mask(value, storage.bytes()) } else { self.get_vector(value, storage) }
    }

    /// As [`VectorBuilder::map_parts`], on `operands` in lanes of `elem`. `convert` creates the parts of those that
    /// have another type. The other operands, and the results, are not copied.
    #[inline]
    pub fn map_operands<const N: usize>(
        &mut self,
        op: Op,
        operands: [Value; N],
        elem: Scalar,
        convert: fn(&mut Self, Value, Scalar) -> Values,
    ) -> LaneValue {
        let starts = operands.map(|operand| match self.get(operand) {
            LaneValue::Vector(start, _) if self.b.ty(self.map.parts[start as usize]).elem == elem => start as usize,
            _ => {
                let (parts, start) = (convert(self, operand, elem), self.map.parts.len());
                self.intern_parts(&parts);
                start
            }
        });
        let (count, parts) = (self.b.get_parts(elem).1, &mut self.map.parts);
        let ty = self.b.ty(parts[starts[N - 1]]);
        let ty = if matches!(op, Op::Compare(_)) { ty.condition() } else { ty };
        let (first, mut previous) = (parts.len(), Value::NONE);
        for k in 0..count {
            previous = self.b.push_like(previous, op, ty, starts.map(|start| parts[start + k]));
            parts.push(previous);
        }
        LaneValue::Vector(first as u32, count as u32)
    }

    /// Appends to `arguments` the registers that pass `value` to `phi`.
    pub fn append_argument(&mut self, value: Value, phi: Value, arguments: &mut Values) {
        let info = self.info(phi);
        match info.rate {
            LaneRate::Uniform => arguments.push(self.get_uniform(value)),
            LaneRate::Affine(_) => arguments.push(self.get_affine(value).evaluate_origin(&mut self.b)),
            LaneRate::Varying => arguments.extend(self.get_stored(value, info.storage)),
        }
    }

    /// Defines `phis` by `registers`, which have the layout of [`Context::append_argument`].
    pub fn define_phis(&mut self, phis: impl IntoIterator<Item = Value>, mut registers: &[Value]) {
        for phi in phis {
            let info = self.info(phi);
            let count = if info.rate == LaneRate::Varying { self.b.get_parts(info.storage).1 } else { 1 };
            let own = registers.split_off(..count).expect("each phi has registers");
            let result = match info.rate {
                LaneRate::Uniform => LaneValue::Uniform(own[0]),
                LaneRate::Affine(stride) => {
                    let stride = self.b.u64(stride.expect("the stride of a phi is constant") as u64);
                    LaneValue::Affine(Affine { offset: own[0], constant: 0, stride })
                }
                LaneRate::Varying => self.intern_parts(own),
            };
            self.set(phi, result);
        }
    }

    /// Returns what `emit_then` emits if the `bool` `condition` is true, and else what `emit_else` emits.
    pub fn emit_if(
        &mut self,
        condition: Value,
        emit_then: impl FnOnce(&mut Self) -> Values,
        emit_else: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        if let Some(bits) = self.b.as_constant(condition) {
            return if bits == 1 { emit_then(self) } else { emit_else(self) };
        }
        self.b.begin_if(condition);
        let then_values = emit_then(self);
        self.b.begin_else();
        let else_values = emit_else(self);
        self.b.end_if(&then_values, &else_values)
    }

    /// Bails out if the `bool` `condition` is true.
    pub fn bail_if(&mut self, condition: Value) {
        if !self.map.false_conditions.iter().rev().take(8).any(|&known| known == condition) {
            self.b.exit(self.version.bail.0, condition, &self.version.bail.1);
            self.record_exit(condition);
            self.version.can_bail = true;
        }
    }

    /// Records that an exit on `condition` has just been emitted.
    pub fn record_exit(&mut self, condition: Value) {
        if self.b.depth_of(condition) == self.b.depth() {
            self.map.false_conditions.push(condition);
        }
    }

    /// Bails out unless the `bool` `condition` is true.
    pub fn require(&mut self, condition: Value) {
        self.record_remark(if self.is_in_preheader() { Decision::HoistedCheck } else { Decision::ScalarCheck });
        let fails = self.b.not(condition);
        self.bail_if(fails);
    }

    /// Bails out unless `condition` is true in every active lane.
    pub fn require_lanes(&mut self, condition: &[Value]) {
        self.record_remark(Decision::LaneCheck);
        let failing = self.b.restrict_mask(&self.mask, condition, false);
        let fails = self.b.any_lane(&failing);
        self.bail_if(fails);
    }

    pub fn is_in_preheader(&self) -> bool {
        self.version.count == Value::NONE
    }

    /// Whether every lane that holds an element reaches the current instruction.
    pub fn is_convergent(&self) -> bool {
        self.mask == self.version.tail
    }
}
