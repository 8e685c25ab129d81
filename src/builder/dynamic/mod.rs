//! The dynamically typed layer: a kernel's parameters, its constants and its results.

mod aggregates;
mod arithmetic;
mod control;
mod methods;
mod state;
mod types;

use std::cell::RefCell;
use std::fmt;
use std::panic::Location;

use spmd_ir::graph::Table;
use spmd_ir::graph::builder::Value;
use spmd_ir::types::{Layout, Param, ParamKind, Scalar};
use spmd_runtime::abi::to_bytes;

pub use self::arithmetic::Operator;
pub use self::control::{DynLoop, DynVar};
pub use self::state::DynExpr;
use self::state::{BuilderState, invalid_kernel};
use crate::Error;
use crate::dynamic::DynKernel;

/// Builds a kernel from values whose types are checked at run time. Rates are inferred, as for the macro.
///
/// There are no implicit conversions: operands have the types that Rust requires. An operation that fails returns an
/// [`Error`] whose message is written for the author of a formula, and leaves the builder unchanged.
///
/// ```
/// use spmd::builder::{DynBuilder, Operator};
/// use spmd::dynamic::{ParamKind, Scalar};
///
/// let b = DynBuilder::new("root");
/// let x = b.index(b.param("x", ParamKind::Slice, Scalar::F64)?, b.dim("i")?)?;
///
/// let error = b.binary(Operator::Add, x, b.literal(1u8)?).unwrap_err();
/// assert_eq!(error.to_string(), "`+` needs operands of one type, not `f64` and `u8`");
///
/// let code = b.finish(&[b.method("sqrt", &[x])?])?.compile(&spmd::Options::default(), &[])?;
/// assert_eq!(code.with(&[(&[9.0, 16.0]).into()]).sum(2)?[0].to_f64(), 7.0);
/// # Ok::<(), spmd::Error>(())
/// ```
pub struct DynBuilder(RefCell<BuilderState>);

impl DynBuilder {
    /// Starts a kernel. Errors and profiles show its `name`.
    pub fn new(name: &str) -> Self {
        Self(RefCell::new(BuilderState::new(name.into())))
    }

    /// The element's position along the next axis, as a `usize`. A kernel has one to four, outermost first.
    #[track_caller]
    pub fn dim(&self, name: &str) -> Result<DynExpr, Error> {
        self.define(|state| Ok(state.builder.declare_dim(name)?))
    }

    /// The next parameter that each call passes: a value, a slice or a view, with elements of type `element`.
    #[track_caller]
    pub fn param(&self, name: &str, kind: ParamKind, element: impl Into<Layout>) -> Result<DynExpr, Error> {
        self.declare_param(Param { name: name.into(), constant: false, offset: 0, kind, layout: element.into() })
    }

    /// The next parameter that `compile` takes and compiles in, as with `#[constant]`: a value or a slice.
    #[track_caller]
    pub fn constant(&self, name: &str, kind: ParamKind, element: impl Into<Layout>) -> Result<DynExpr, Error> {
        self.declare_param(Param { name: name.into(), constant: true, offset: 0, kind, layout: element.into() })
    }

    #[track_caller]
    fn declare_param(&self, param: Param) -> Result<DynExpr, Error> {
        self.define(|state| Ok(state.builder.declare_param(param)?))
    }

    /// The value of the next output before the run, as with `#[previous]`. The first call is for the first output.
    #[track_caller]
    pub fn previous(&self, ty: impl Into<Layout>) -> Result<DynExpr, Error> {
        let layout = ty.into();
        self.define(|state| Ok(state.builder.declare_previous(layout)?))
    }

    /// `value`, compiled in.
    #[track_caller]
    pub fn literal<T: crate::Value>(&self, value: T) -> Result<DynExpr, Error> {
        let layout = T::layout();
        let Some(ty) = layout.as_scalar() else { return self.define_table(layout, to_bytes(&[value])) };
        let mut bits = 0;
        T::visit_bytes(&[value], 0, &mut |_, bytes| bits = ty.read(bytes).unwrap_or(bits));
        self.define(|state| Ok(state.builder.emit.constant(ty, bits).into()))
    }

    /// A slice of `values`, compiled in.
    #[track_caller]
    pub fn table<T: crate::Value>(&self, values: &[T]) -> Result<DynExpr, Error> {
        let len = values.len().try_into().unwrap_or(u32::MAX);
        self.borrow(self.define_table(T::layout().array(len), to_bytes(values))?)
    }

    #[track_caller]
    fn define_table(&self, layout: Layout, bytes: Vec<u8>) -> Result<DynExpr, Error> {
        layout.verify()?;
        self.define(|state| Ok(state.builder.intern_table(Table { name: "table".into(), layout, bytes })?))
    }

    /// The type of `value`, if it is a primitive or an enum of this kernel. A `usize` is a `u64`.
    pub fn scalar_type(&self, value: DynExpr) -> Option<Scalar> {
        self.0.borrow().get_scalar(value).ok().map(|scalar| scalar.ty)
    }

    /// Returns the kernel with one output for each of `results`. The builder then starts on a new kernel.
    #[track_caller]
    pub fn finish(&self, results: &[DynExpr]) -> Result<DynKernel, Error> {
        let outputs = self.apply(|state| {
            let outputs = results.iter().map(|&result| Ok(types::get_value_type(state.get(result)?)?.to_layout()));
            outputs.collect::<Result<_, Error>>()
        })?;
        self.finish_as(results, outputs)
    }

    /// Like [`DynBuilder::finish`], for results whose primitives are those of `outputs`.
    #[track_caller]
    pub(super) fn finish_as(&self, results: &[DynExpr], outputs: Vec<Layout>) -> Result<DynKernel, Error> {
        let scalars = self.apply(|state| {
            if state.is_in_nested_scope() {
                return Err(invalid_kernel(format_args!("a kernel cannot be finished inside a branch or a loop")));
            }
            for (index, previous) in state.builder.graph().signature.outputs.iter().enumerate() {
                if outputs.get(index).is_none_or(|output| !types::is_equivalent(&output.into(), &previous.into())) {
                    return Err(invalid_kernel(format_args!(
                        "output {index} must be `{previous}`, as its previous value is"
                    )));
                }
            }
            let mut scalars = state.builder.flatten(Value::tuple(state.get_all(results)?))?;
            // The tag of an `Option` is a `bool` in the graph, and an integer in an output.
            let mut remaining = scalars.iter_mut();
            for output in &outputs {
                output.for_each_scalar(0, &mut |_, field| {
                    if let (Some(scalar), Some(ty)) = (remaining.next(), field.as_scalar()) {
                        *scalar = state.builder.emit.cast(ty, *scalar);
                    }
                });
            }
            Ok(scalars)
        })?;
        let state = self.0.replace_with(|state| BuilderState::new(state.builder.graph().name.clone()));
        DynKernel::new(state.builder.finish(&scalars, outputs)?)
    }

    /// Runs `operation` at the caller's source location. If it fails, its nodes are rolled back.
    #[track_caller]
    fn apply<T>(&self, operation: impl FnOnce(&mut BuilderState) -> Result<T, Error>) -> Result<T, Error> {
        let state = &mut *self.0.borrow_mut();
        state.begin_operation(Location::caller())?;
        let checkpoint = state.builder.checkpoint();
        // An operation folds its constant operands.
        spmd_runtime::FloatMode::DEFAULT
            .run_scoped(|| operation(state))
            .inspect_err(|_| state.builder.roll_back(checkpoint))
    }

    /// Like [`DynBuilder::apply`], for an operation that returns a value.
    #[track_caller]
    fn define(&self, operation: impl FnOnce(&mut BuilderState) -> Result<Value, Error>) -> Result<DynExpr, Error> {
        self.apply(|state| operation(state).map(|value| state.register(value)))
    }
}

impl fmt::Debug for DynBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DynBuilder").field(&self.0.borrow().builder.graph().name).finish()
    }
}
