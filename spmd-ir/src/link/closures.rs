//! Closures and helpers as values. Each is known at link time, and is inlined at each call.
//!
//! Such a value is an aggregate whose kind has an index among the linker's [`Callable`]s. Its fields are the state of a
//! `move` closure, so that a copy of the closure has its own.

use std::sync::Arc;

use super::frame::Frame;
use super::library::LoadedFunction;
use super::{Abort, Callee, FunctionLinker, LinkResult, catch_divergence};
use crate::graph::builder::{AggregateKind, TypedNode, Value, ValueType};
use crate::template::{CaptureMode, Closure, Expr, ExprId};

/// `map` and `from_fn` build a longer array in a loop.
const MAX_UNROLLED_ELEMENTS: usize = 16;

/// What a closure value calls.
#[derive(Clone)]
pub(super) enum Callable {
    /// A closure expression, and the value or the place of each capture that is not its state.
    Closure(Arc<LoadedFunction>, ExprId, Vec<Option<Value>>),
    /// A helper.
    Function(Callee),
    /// A reference to the closure in this place.
    Reference(Value),
}

impl FunctionLinker<'_, '_> {
    /// The value that calls `callable`, with this initial `state`.
    pub(super) fn create_callable(&mut self, callable: Callable, state: Vec<Value>) -> Value {
        self.linker.callables.push(callable);
        Value::Aggregate(AggregateKind::Closure(self.linker.callables.len() - 1), state)
    }

    /// Captures the variables of `closure`, which is the expression `id`.
    pub(super) fn link_closure(&mut self, id: ExprId, closure: &Closure) -> LinkResult {
        let (mut captures, mut state) = (Vec::new(), Vec::new());
        for &(variable, mode) in &closure.captures {
            let place = self.frame[variable].clone().ok_or(Abort::Diverged)?;
            captures.push(match mode {
                // A closure borrows the referent of a reference, so the variable itself may change before a call.
                CaptureMode::Borrow => Some(self.builder.read_variables(place)?),
                CaptureMode::BorrowMut => Some(place),
                CaptureMode::Move => Some(self.builder.read(place)?),
                CaptureMode::MoveMut => {
                    state.push(self.builder.read(place)?);
                    None
                }
            });
        }
        Ok(self.create_callable(Callable::Closure(self.function.clone(), id, captures), state))
    }

    /// `callee(arguments)`.
    pub(super) fn link_invocation(&mut self, callee: ExprId, arguments: &[ExprId]) -> LinkResult {
        let callee = self.link_base(callee)?;
        let arguments = arguments.iter().map(|&argument| self.link_value(argument)).collect::<LinkResult<_>>()?;
        self.invoke(callee, arguments)
    }

    /// Inlines a call of the closure in `place`.
    fn invoke(&mut self, place: Value, arguments: Vec<Value>) -> LinkResult {
        let (index, state) = match place.dereference() {
            Value::Aggregate(AggregateKind::Closure(index), state) => (index, state),
            other => return Err(self.builder.type_error("call", &other).into()),
        };
        self.frame.assignment_count += 1;
        let (function, id, captures) = match self.linker.callables[index].clone() {
            Callable::Closure(function, id, captures) => (function, id, captures),
            Callable::Function(callee) => return self.linker.call(self.builder, callee, arguments),
            Callable::Reference(place) => return self.invoke(place, arguments),
        };
        let Expr::Closure(closure) = &function.template[id] else { unreachable!("`link_closure` records a closure") };
        let (mut frame, mut state) = (Frame::new(&function.template), state.into_iter());
        for (&(variable, _), capture) in closure.captures.iter().zip(captures) {
            frame[variable] = match capture.is_none().then(|| state.next()).flatten() {
                // A closure in an immutable variable may still assign its state in its only call.
                Some(value) if !value.is_assignable() => Some(self.builder.define(value, false)?),
                place => place.or(capture),
            };
        }
        let mut body = FunctionLinker { builder: self.builder, linker: self.linker, function: &function, frame };
        for (param, argument) in closure.params.iter().zip(arguments) {
            body.bind_pattern(param, argument)?;
        }
        body.link_value(closure.body)
    }

    /// A place that holds the closure `id`, for repeated calls.
    fn define_closure(&mut self, id: ExprId) -> LinkResult {
        let closure = self.link_value(id)?;
        Ok(self.builder.define(closure, false)?)
    }

    /// `base.map(function)`, for an array or an `Option`.
    pub(super) fn link_map(&mut self, base: ExprId, function: ExprId) -> LinkResult {
        let base = self.link_value(base)?.dereference();
        let (base, function) = (self.builder.read(base)?, self.define_closure(function)?);
        if let Some((AggregateKind::Array, len)) = base.shape() {
            return self.generate_array(len, |this, index| {
                let element = this.builder.project_element(&base, &[index])?;
                let element = this.builder.read(element)?;
                this.invoke(function.clone(), vec![element])
            });
        }
        let (is_some, payload) = self.builder.split_option(base)?;
        let mut result = None;
        if payload != Value::Absent {
            self.builder.emit.begin_if(is_some);
            let payload = self.builder.read(payload)?;
            if let Some(value) = catch_divergence(self.invoke(function, vec![payload]))? {
                self.builder.write_result(&mut result, value)?;
            }
            self.builder.emit.end_region();
        }
        Ok(Value::option(is_some, self.builder.read_final(result.unwrap_or(Value::Absent))?))
    }

    /// `array::from_fn(function)`, whose result has the type `ty`.
    pub(super) fn link_from_fn(&mut self, ty: &ValueType, function: ExprId) -> LinkResult {
        let function = self.define_closure(function)?;
        match *ty {
            ValueType::Array(_, len @ 1..) => {
                self.generate_array(len as usize, |this, index| this.invoke(function.clone(), vec![index.into()]))
            }
            _ => Ok(self.builder.repeat(Value::UNIT, ty)?),
        }
    }

    /// The array of `len` elements that `link_element` computes from their indices, in ascending order.
    fn generate_array(&mut self, len: usize, link_element: impl Fn(&mut Self, TypedNode) -> LinkResult) -> LinkResult {
        if !(1..=MAX_UNROLLED_ELEMENTS).contains(&len) {
            let checkpoint = self.builder.checkpoint();
            let array = self.link_to_fixed_point(|this| {
                let [start, end] = [0, len].map(|bound| this.builder.emit.usize_constant(bound));
                let fill_loop = this.builder.emit.begin_counted_loop(start, end, false);
                let mut array = None;
                if let Some(element) = catch_divergence(link_element(this, fill_loop.counter))?
                    && let Some(ty) = element.ty()
                {
                    let local = this.builder.allocate_type(&ValueType::Array(Arc::new(ty), len as u32), false)?;
                    let place = this.builder.project_element(array.insert(local), &[fill_loop.counter])?;
                    this.builder.write(&place, element)?;
                }
                this.builder.emit.end_counted_loop(fill_loop);
                Ok(array)
            })?;
            if let Some(array) = array {
                return Ok(self.builder.read_final(array)?);
            }
            // Memory cannot hold references.
            self.builder.roll_back(checkpoint);
            self.linker.memos.clear();
        }
        let elements = (0..len).map(|index| {
            let index = self.builder.emit.usize_constant(index);
            link_element(self, index)
        });
        let elements = elements.collect::<LinkResult<_>>()?;
        Ok(self.builder.array(elements)?)
    }
}
