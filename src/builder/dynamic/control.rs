//! Variables, branches and loops.

use spmd_ir::graph::builder::{Checkpoint, Emitter, Value};
use spmd_ir::graph::{Node, NodeId};
use spmd_ir::types::Scalar;

use super::state::{BuilderState, invalid_kernel};
use super::{DynBuilder, DynExpr, types};
use crate::Error;

/// A variable of the kernel that a [`DynBuilder`] is building.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DynVar(DynExpr);

impl DynVar {
    /// A variable of no kernel.
    pub(in crate::builder) const NONE: Self = Self(DynExpr::NONE);
}

/// A loop whose body a [`DynBuilder`] is building.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DynLoop {
    /// A value in the scope of the body, which is valid only while the loop is open.
    scope: DynExpr,
    header: NodeId,
    /// A placeholder before the body. It becomes a `Block` if there is a `continue`.
    body: NodeId,
}

impl BuilderState {
    /// Assigns `value` to `place`, if their types are equivalent. The last two parameters describe them in the error.
    fn assign(&mut self, place: &Value, value: DynExpr, operation: &str, operands: &str) -> Result<(), Error> {
        let value = self.get(value)?.clone();
        types::expect_same_type(place, &value, operation, operands)?;
        Ok(self.builder.write(place, value)?)
    }

    /// Allocates a place that holds `value`.
    fn store(&mut self, value: DynExpr) -> Result<Value, Error> {
        let value = self.get(value)?.clone();
        types::get_value_type(&value)?;
        Ok(self.builder.define(value, true)?)
    }

    /// Exits the region at `header`, which is the loop `target` or its body, if `condition` is true.
    fn emit_jump(&mut self, target: DynLoop, condition: DynExpr, header: NodeId) -> Result<(), Error> {
        if self.get(target.scope).is_err() {
            return Err(invalid_kernel(format_args!("`break` and `continue` must be inside their loop")));
        }
        let condition = self.expect_type(condition, Scalar::Bool, "a condition")?;
        self.builder.emit.break_if(condition, header);
        Ok(())
    }
}

impl DynBuilder {
    /// `let mut var = value;`
    #[track_caller]
    pub fn var(&self, value: DynExpr) -> Result<DynVar, Error> {
        self.define(|state| state.store(value)).map(DynVar)
    }

    /// The current value of `var`.
    #[track_caller]
    pub fn get(&self, var: DynVar) -> Result<DynExpr, Error> {
        self.define(|state| Ok(state.builder.read(state.get(var.0)?.clone())?))
    }

    /// `var = value;`
    #[track_caller]
    pub fn set(&self, var: DynVar, value: DynExpr) -> Result<(), Error> {
        self.apply(|state| state.assign(&state.get(var.0)?.clone(), value, "`=`", "operands"))
    }

    /// `var[index]`, of a variable that holds an array.
    #[track_caller]
    pub fn get_at(&self, var: DynVar, index: DynExpr) -> Result<DynExpr, Error> {
        self.index(var.0, index)
    }

    /// `var[index] = value;`
    #[track_caller]
    pub fn set_at(&self, var: DynVar, index: DynExpr, value: DynExpr) -> Result<(), Error> {
        self.apply(|state| {
            let element = state.project_element(var.0, index)?;
            state.assign(&element, value, "`=`", "operands")
        })
    }

    /// `if condition { then() } else { otherwise() }`. The arm that an element does not take never faults.
    ///
    /// Each closure is called once, to build its arm. One without a value returns the empty
    /// [tuple](DynBuilder::tuple). They may fail with the caller's own error type.
    #[track_caller]
    pub fn if_else<E: From<Error>>(
        &self,
        condition: DynExpr,
        then: impl FnOnce() -> Result<DynExpr, E>,
        otherwise: impl FnOnce() -> Result<DynExpr, E>,
    ) -> Result<DynExpr, E> {
        let checkpoint = self.0.borrow().builder.checkpoint();
        self.apply(|state| {
            state.expect_type(condition, Scalar::Bool, "a condition").map(|c| state.builder.emit.begin_if(c))
        })?;
        let result = self.build_scope(checkpoint, then, |state, value| {
            state.store(value).inspect(|_| _ = state.builder.emit.push(Node::Else))
        })?;
        self.build_scope(checkpoint, otherwise, |state, value| state.assign(&result, value, "`if`", "arms"))?;
        Ok(self.define(|state| {
            state.builder.emit.end_region();
            Ok(state.builder.read_final(result)?)
        })?)
    }

    /// `loop { body() }`. The closure is called once, to build the body.
    #[track_caller]
    pub fn forever<E: From<Error>>(&self, body: impl FnOnce(DynLoop) -> Result<(), E>) -> Result<(), E> {
        let checkpoint = self.0.borrow().builder.checkpoint();
        let header = self.apply(|state| Ok(state.builder.emit.begin_loop()))?;
        self.build_loop_body(checkpoint, header, body, Emitter::end_loop)
    }

    /// `for counter in start..end { body(counter) }`, for integers of one type.
    #[track_caller]
    pub fn for_range<E: From<Error>>(
        &self,
        start: DynExpr,
        end: DynExpr,
        body: impl FnOnce(DynExpr, DynLoop) -> Result<(), E>,
    ) -> Result<(), E> {
        let checkpoint = self.0.borrow().builder.checkpoint();
        let counted_loop = self.apply(|state| {
            types::expect_same_type(state.get(start)?, state.get(end)?, "a range", "bounds")?;
            let (start, end) = (state.get_scalar(start)?, state.get_scalar(end)?);
            if !start.ty.is_int() {
                return Err(invalid_kernel(format_args!("a range needs integers, not `{}`", start.ty)));
            }
            Ok(state.builder.emit.begin_counted_loop(start, end, false))
        })?;
        let (header, counter) = (counted_loop.header, counted_loop.counter);
        let body = |target| {
            let counter = self.0.borrow_mut().register(counter.into());
            body(counter, target)
        };
        self.build_loop_body(checkpoint, header, body, |emit| emit.end_counted_loop(counted_loop))
    }

    /// `if condition { break }`, out of `target` and all loops inside it.
    #[track_caller]
    pub fn break_if(&self, target: DynLoop, condition: DynExpr) -> Result<(), Error> {
        self.apply(|state| state.emit_jump(target, condition, target.header))
    }

    /// `if condition { continue }`, with the next iteration of `target`.
    #[track_caller]
    pub fn continue_if(&self, target: DynLoop, condition: DynExpr) -> Result<(), Error> {
        self.apply(|state| {
            state.emit_jump(target, condition, target.body)?;
            state.builder.emit.patch(target.body, Node::Block);
            Ok(())
        })
    }

    /// Builds the `body` of the open loop at `header`, and closes the loop with `end_loop`.
    #[track_caller]
    fn build_loop_body<E: From<Error>>(
        &self,
        checkpoint: Checkpoint,
        header: NodeId,
        body: impl FnOnce(DynLoop) -> Result<(), E>,
        end_loop: impl FnOnce(&mut Emitter),
    ) -> Result<(), E> {
        let placeholder = self.0.borrow_mut().builder.emit.push_placeholder();
        let body = || {
            let scope = self.0.borrow_mut().register(Value::UNIT);
            body(DynLoop { scope, header, body: placeholder })
        };
        self.build_scope(checkpoint, body, |state, ()| {
            if state.builder.graph().nodes[placeholder.index()] == Node::Block {
                state.builder.emit.end_region();
            }
            end_loop(&mut state.builder.emit);
            Ok(())
        })
    }

    /// Runs `body` and then `close` in a new scope. If either fails, the graph is rolled back to `checkpoint`.
    #[track_caller]
    fn build_scope<T, U, E: From<Error>>(
        &self,
        checkpoint: Checkpoint,
        body: impl FnOnce() -> Result<T, E>,
        close: impl FnOnce(&mut BuilderState, T) -> Result<U, Error>,
    ) -> Result<U, E> {
        let opened = self.0.borrow_mut().open_scope();
        let result = match opened {
            Ok(()) => {
                // No closure wraps `apply`, which would hide the caller's source location.
                let result = match body() {
                    Ok(value) => self.apply(|state| close(state, value)).map_err(E::from),
                    Err(error) => Err(error),
                };
                self.0.borrow_mut().close_scope();
                result
            }
            Err(error) => Err(error.into()),
        };
        result.inspect_err(|_| self.0.borrow_mut().builder.roll_back(checkpoint))
    }
}
