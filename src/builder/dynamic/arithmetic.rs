//! Operators and conversions.

use std::fmt;

use spmd_ir::graph::builder::Value;
use spmd_ir::types::{Binary, Compare, Scalar, Unary};

use super::state::invalid_kernel;
use super::{DynBuilder, DynExpr, types};
use crate::Error;

/// The operation of an operator.
enum Opcode {
    Binary(Binary),
    /// A comparison, and whether the operands are swapped for it.
    Compare(Compare, bool),
}

macro_rules! operators {
    ($($name:ident $symbol:literal $opcode:expr,)*) => {
        /// One of Rust's binary operators. It prints as its symbol.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operator {
            $(#[doc = concat!("`a ", $symbol, " b`.")] $name),*
        }

        impl Operator {
            fn opcode(self) -> Opcode {
                match self {
                    $(Self::$name => $opcode),*
                }
            }
        }

        impl fmt::Display for Operator {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad([$($symbol),*][*self as usize])
            }
        }
    };
}

operators! {
    Add "+" Opcode::Binary(Binary::Add),
    Sub "-" Opcode::Binary(Binary::Sub),
    Mul "*" Opcode::Binary(Binary::Mul),
    Div "/" Opcode::Binary(Binary::Div),
    Rem "%" Opcode::Binary(Binary::Rem),
    And "&" Opcode::Binary(Binary::And),
    Or "|" Opcode::Binary(Binary::Or),
    Xor "^" Opcode::Binary(Binary::Xor),
    Shl "<<" Opcode::Binary(Binary::Shl),
    Shr ">>" Opcode::Binary(Binary::Shr),
    Eq "==" Opcode::Compare(Compare::Eq, false),
    Ne "!=" Opcode::Compare(Compare::Ne, false),
    Lt "<" Opcode::Compare(Compare::Lt, false),
    Le "<=" Opcode::Compare(Compare::Le, false),
    Gt ">" Opcode::Compare(Compare::Lt, true),
    Ge ">=" Opcode::Compare(Compare::Le, true),
}

fn undefined_operator(symbol: impl fmt::Display, ty: Scalar) -> Error {
    invalid_kernel(format_args!("`{symbol}` is not defined on `{ty}`"))
}

impl DynBuilder {
    /// `a` and `b` joined by `operator`, as in a release build of Rust. Aggregates compare field by field.
    #[track_caller]
    pub fn binary(&self, operator: Operator, a: DynExpr, b: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| {
            let opcode = operator.opcode();
            if !matches!(opcode, Opcode::Binary(op) if op.is_shift()) {
                types::expect_same_type(state.get(a)?, state.get(b)?, format_args!("`{operator}`"), "operands")?;
            }
            Ok(Value::Scalar(match opcode {
                Opcode::Binary(op) => {
                    let (a, b) = (state.get_scalar(a)?, state.get_scalar(b)?);
                    if let Some(ty) = [a.ty, b.ty].into_iter().find(|&ty| !op.accepts(ty)) {
                        return Err(undefined_operator(operator, ty));
                    }
                    state.builder.emit.binary(op, a, b)
                }
                Opcode::Compare(predicate, is_swapped) => {
                    let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                    state.builder.compare(predicate, state.get(a)?.clone(), state.get(b)?.clone())?
                }
            }))
        })
    }

    /// `-a`.
    #[track_caller]
    pub fn neg(&self, a: DynExpr) -> Result<DynExpr, Error> {
        self.unary(Unary::Neg, "-", |ty| ty.is_float() || ty.is_signed(), a)
    }

    /// `!a`.
    #[track_caller]
    pub fn not(&self, a: DynExpr) -> Result<DynExpr, Error> {
        self.unary(Unary::Not, "!", |ty| !ty.is_float(), a)
    }

    #[track_caller]
    fn unary(&self, op: Unary, symbol: &str, accepts: fn(Scalar) -> bool, a: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| match state.get_scalar(a)? {
            a if accepts(a.ty) => Ok(state.builder.emit.unary(op, a).into()),
            a => Err(undefined_operator(symbol, a.ty)),
        })
    }

    /// `a as to`. A `bool` also becomes a float, which is 0 or 1.
    #[track_caller]
    pub fn cast(&self, a: DynExpr, to: Scalar) -> Result<DynExpr, Error> {
        self.define(|state| match state.get_scalar(a)? {
            a if to != Scalar::Bool || a.ty == to => Ok(state.builder.emit.cast(to, a).into()),
            a => Err(invalid_kernel(format_args!("`{}` cannot be cast to `bool`: compare it with zero", a.ty))),
        })
    }

    /// The bits of `a` as another number type of the same size.
    #[track_caller]
    pub fn bitcast(&self, a: DynExpr, to: Scalar) -> Result<DynExpr, Error> {
        self.define(|state| match state.get_scalar(a)? {
            a if a.ty.bits() == to.bits() => Ok(state.builder.emit.bitcast(to, a).into()),
            a => Err(invalid_kernel(format_args!("`{}` and `{to}` differ in size", a.ty))),
        })
    }

    /// `a` where `condition` is true, else `b`. Both have been computed, so a fault in either counts.
    #[track_caller]
    pub fn select(&self, condition: DynExpr, a: DynExpr, b: DynExpr) -> Result<DynExpr, Error> {
        self.define(|state| {
            let condition = state.expect_type(condition, Scalar::Bool, "a condition")?;
            types::expect_same_type(state.get(a)?, state.get(b)?, "`select`", "operands")?;
            Ok(state.builder.select(condition, state.get(a)?.clone(), state.get(b)?.clone())?)
        })
    }

    /// Faults with `message` unless `condition` is true.
    #[track_caller]
    pub fn assert(&self, condition: DynExpr, message: &str) -> Result<(), Error> {
        self.apply(|state| {
            let condition = state.expect_type(condition, Scalar::Bool, "a condition")?;
            state.builder.emit.assert(condition, message);
            Ok(())
        })
    }
}
