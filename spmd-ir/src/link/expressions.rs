//! Evaluates expressions to values.

use super::closures::Callable;
use super::library::ResolvedSlot;
use super::operators::{emit_arithmetic, emit_conversion, emit_literal, emit_size_query, emit_to_bytes};
use super::places::find_member;
use super::{Abort, Callee, FunctionLinker, LinkResult};
use crate::graph::builder::{TypedNode, Value, ValueType};
use crate::limits::MAX_EXPRESSION_DEPTH;
use crate::template::{Comparison, Conversion, Expr, ExprId, Member, SlotId, TypeSource};
use crate::types::{Binary, Scalar};

/// Expressions up to this depth use the caller's stack. Finding its bounds would cost more than linking them.
const MAX_UNCHECKED_DEPTH: usize = 24;
/// With less stack than this left, linking continues on a new segment.
const STACK_RED_ZONE: usize = 128 << 10;
const STACK_SEGMENT_SIZE: usize = 1 << 20;

impl<'a> FunctionLinker<'a, '_> {
    /// Runs `link` for the expression `id`: at its source location, within the limits, and with enough stack.
    pub(super) fn with_expr<T>(&mut self, id: ExprId, link: impl FnOnce(&mut Self) -> LinkResult<T>) -> LinkResult<T> {
        let outer_location = std::mem::replace(&mut self.builder.emit.location, self.function.get_location(id));
        self.linker.expr_count += 1;
        self.builder.check_node_count(self.linker.expr_count)?;
        let depth = self.linker.depth + 1;
        self.builder.check_limit("the depth of expressions, with helpers inlined,", depth, MAX_EXPRESSION_DEPTH)?;
        self.linker.depth = depth;
        let result = if depth <= MAX_UNCHECKED_DEPTH {
            link(self)
        } else {
            stacker::maybe_grow(STACK_RED_ZONE, STACK_SEGMENT_SIZE, || link(self))
        };
        (self.linker.depth, self.builder.emit.location) = (depth - 1, outer_location);
        result
    }

    /// The value of the expression `id`, which later assignments do not change.
    pub(super) fn link_value(&mut self, id: ExprId) -> LinkResult {
        self.with_expr(id, |this| this.evaluate(id))
    }

    /// The value of the expression `id`, or `()` without one.
    pub(super) fn link_optional(&mut self, id: Option<ExprId>) -> LinkResult {
        id.map_or(Ok(Value::UNIT), |id| self.link_value(id))
    }

    /// The value of the expression `id`, which `operation` needs to be a scalar.
    pub(super) fn link_scalar(&mut self, operation: &str, id: ExprId) -> LinkResult<TypedNode> {
        let value = self.link_value(id)?;
        Ok(self.builder.expect_scalar(operation, &value)?)
    }

    /// The value of the expression `id`. A literal without a type of its own takes that of `other`.
    pub(super) fn link_operand(&mut self, id: ExprId, other: Option<&Value>) -> LinkResult {
        if let Expr::Literal(literal, TypeSource::Operand) = self.function.template[id] {
            // The factors of a fused product have its type.
            let other = if let Some(Value::Aggregate(_, factors)) = other { factors.first() } else { other };
            if let Some(ValueType::Scalar(ty)) = other.and_then(Value::ty) {
                return Ok(emit_literal(&mut self.builder.emit, literal, ty));
            }
        }
        self.link_value(id)
    }

    /// The values of two operands, of which one may take its type from the other.
    pub(super) fn link_operands(&mut self, a: ExprId, b: ExprId) -> LinkResult<(Value, Value)> {
        if self.function.template[a].takes_operand_type() {
            let b = self.link_value(b)?;
            Ok((self.link_operand(a, Some(&b))?, b))
        } else {
            let a = self.link_value(a)?;
            let b = self.link_operand(b, Some(&a))?;
            Ok((a, b))
        }
    }

    /// The values of `ids`, which may take their type from the first.
    fn link_list(&mut self, ids: &[ExprId]) -> LinkResult<Vec<Value>> {
        let mut values = Vec::with_capacity(ids.len());
        for &id in ids {
            values.push(self.link_operand(id, values.first())?);
        }
        Ok(values)
    }

    fn evaluate(&mut self, id: ExprId) -> LinkResult {
        use Expr::*;
        let function = self.function;
        match function.template[id] {
            Variable(_) | Field(..) | Index(..) | Subslice(..) | Deref(..) => {
                self.evaluate_place(id).and_then(|place| Ok(self.builder.read(place)?))
            }
            Borrow(place) => self.link_place(place).and_then(|place| Ok(self.builder.borrow(place)?)),
            Literal(literal, source) => {
                self.resolve_type(source).map(|ty| emit_literal(&mut self.builder.emit, literal, ty))
            }
            Constant(slot) => match *function.get_slot(slot) {
                ResolvedSlot::Scalar(ty, bits) => Ok(self.builder.emit.constant(ty, bits).into()),
                ResolvedSlot::Value(ref value) => Ok(value.clone()),
                ResolvedSlot::Type(_) => Err(self.slot_error("a constant")),
            },
            Unary(op, a) => self.link_scalar("negate", a).map(|a| self.builder.emit.unary(op, a).into()),
            Binary(op, a, b) => {
                self.link_operands(a, b).and_then(|(a, b)| Ok(emit_arithmetic(self.builder, op, &a, &b)?))
            }
            Product(a, b) => self.link_operands(a, b).map(|(a, b)| Value::tuple(vec![a, b])),
            Compare(comparison, a, b) => self.link_comparison(comparison, a, b),
            And(a, b) => self.link_short_circuit(self::Binary::And, a, b),
            Or(a, b) => self.link_short_circuit(self::Binary::Or, a, b),
            Convert(conversion, source, a) => self.link_conversion(conversion, source, a),
            Bytes(endian, a) => {
                self.link_scalar("take the bytes of", a).map(|a| emit_to_bytes(&mut self.builder.emit, endian, a))
            }
            Method(method, ref arguments) => self.link_call(Callee::Method(method), arguments),
            Call(index, ref arguments) => self.link_call(function.callees[index as usize], arguments),
            Closure(ref closure) => self.link_closure(id, closure),
            Function(index) => {
                Ok(self.create_callable(Callable::Function(function.callees[index as usize]), Vec::new()))
            }
            BorrowClosure(place) => {
                self.link_base(place).map(|place| self.create_callable(Callable::Reference(place), Vec::new()))
            }
            Invoke(callee, ref arguments) => self.link_invocation(callee, arguments),
            Map(base, closure) => self.link_map(base, closure),
            FromFn(closure, slot) => self.get_type(slot).and_then(|ty| self.link_from_fn(ty, closure)),
            Option(is_some, payload) => self.link_scalar("make an `Option` from", is_some).and_then(|is_some| {
                Ok(Value::option(is_some, payload.map_or(Ok(Value::Absent), |payload| self.link_value(payload))?))
            }),
            Count(ref iterator) => {
                self.link_iterator(iterator).map(|items| items.emit_count(&mut self.builder.emit).into())
            }
            Nth(ref iterator, index) => self.link_iterator(iterator).and_then(|items| {
                let index = self.link_scalar("index with", index)?;
                Ok(items.emit_item(self.builder, index).and_then(|item| self.builder.read(item))?)
            }),
            Size(query, base) => self.link_base(base).and_then(|base| Ok(emit_size_query(self.builder, query, &base)?)),
            Tuple(ref fields) => self.link_list(fields).map(Value::tuple),
            Array(ref elements) => self.link_list(elements).and_then(|elements| Ok(self.builder.array(elements)?)),
            Repeat(element, slot) => {
                self.link_value(element).and_then(|element| Ok(self.builder.repeat(element, self.get_type(slot)?)?))
            }
            Struct(slot, ref fields, base) => self.link_struct(slot, fields, base),
            Let(_, None) => Ok(Value::UNIT),
            Let(ref pattern, Some(value)) => self.link_match(value, pattern).map(|_| Value::UNIT),
            Matches(value, ref pattern) => {
                let test = self.link_match(value, pattern)?;
                Ok(test.unwrap_or_else(|| self.builder.emit.bool_constant(true)).into())
            }
            Assign(place, op, value) => self.link_assignment(place, op, value),
            Swap(a, b) => self.link_swap(a, b),
            Replace(place, value) => self.link_replace(place, |this| this.link_value(value)),
            Block(ref statements, tail) => {
                statements.iter().try_for_each(|&statement| self.link_value(statement).map(drop))?;
                self.link_optional(tail)
            }
            If(ref arms, default_arm) => self.link_branches(arms, default_arm),
            Labeled(label, body) => self.link_labeled_block(label, body),
            Loop(label, body) => self.link_loop(label, body),
            For(label, ref pattern, ref iterator, body) => self.link_for_loop(label, pattern, iterator, body),
            Break(label, value) => self.link_break(label, value),
            Assert(condition, ref message) => self.link_scalar("assert", condition).map(|condition| {
                self.builder.emit.assert(condition, message);
                Value::UNIT
            }),
            Panic(ref message) => {
                let condition = self.builder.emit.bool_constant(false);
                self.builder.emit.assert(condition, message);
                Err(Abort::Diverged)
            }
            RateConstraint(_, inner) => self.link_value(inner),
        }
    }

    fn slot_error(&self, expected: &str) -> Abort {
        self.builder.error(format_args!("a slot of `{}` is not {expected}", self.function.template.name)).into()
    }

    fn get_type(&self, slot: SlotId) -> LinkResult<&'a ValueType> {
        if let ResolvedSlot::Type(ty) = self.function.get_slot(slot) { Ok(ty) } else { Err(self.slot_error("a type")) }
    }

    /// Whether rustc has inferred a reference for the expression or the variable of `slot`.
    pub(super) fn is_reference(&self, slot: SlotId) -> bool {
        matches!(self.function.get_slot(slot), ResolvedSlot::Scalar(Scalar::Bool, 1))
    }

    fn resolve_type(&self, source: TypeSource) -> LinkResult<Scalar> {
        match source {
            TypeSource::Explicit(ty) => Ok(ty),
            TypeSource::Slot(slot) if let &ValueType::Scalar(ty) = self.get_type(slot)? => Ok(ty),
            _ => Err(self.builder.error("a literal or a cast does not have a primitive type").into()),
        }
    }

    fn link_call(&mut self, callee: Callee, arguments: &[ExprId]) -> LinkResult {
        let arguments = self.link_list(arguments)?;
        self.linker.call(self.builder, callee, arguments)
    }

    fn link_comparison(
        &mut self,
        Comparison { predicate, is_swapped }: Comparison,
        a: ExprId,
        b: ExprId,
    ) -> LinkResult {
        let (a, b) = self.link_operands(a, b)?;
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        Ok(self.builder.compare(predicate, a, b)?.into())
    }

    fn link_conversion(&mut self, conversion: Conversion, source: TypeSource, a: ExprId) -> LinkResult {
        let to = self.resolve_type(source)?;
        let operand = match self.function.template[a] {
            Expr::Literal(literal, TypeSource::Operand) => emit_literal(&mut self.builder.emit, literal, to),
            _ => self.link_value(a)?,
        };
        Ok(emit_conversion(self.builder, conversion, to, operand)?)
    }

    fn link_struct(&mut self, slot: SlotId, fields: &[(Member, ExprId)], base: Option<ExprId>) -> LinkResult {
        let ValueType::Fields(kind, types) = self.get_type(slot)? else { return Err(self.slot_error("a struct")) };
        let mut values = vec![None; types.len()];
        for (member, value) in fields {
            let index = find_member(kind, member).ok_or_else(|| self.slot_error("this struct"))?;
            values[index] = Some(self.link_value(*value)?);
        }
        let base = base.map_or(Ok(Value::UNIT), |base| self.link_base(base))?;
        let values =
            values.into_iter().enumerate().map(|(k, v)| v.map_or_else(|| self.builder.read_field(&base, k), Ok));
        Ok(Value::Aggregate(kind.clone(), values.collect::<Result<_, _>>()?))
    }
}
