//! Kernels whose shape is known only at run time, built without the macro.
//!
//! [`Builder`] is typed: each [`Expr`] carries its element type and its rate, so a mismatch does not compile.
//! [`DynBuilder`] underlies it, checks types at run time and returns errors, for a program that translates a user's
//! formula. Both return a [`DynKernel`](crate::dynamic::DynKernel), which has every ending.
//!
//! ```
//! use spmd::builder::Builder;
//!
//! let k = Builder::new("scale");
//! let (x, s, i) = (k.param::<&[f32]>("x"), k.param::<f32>("s"), k.dim("i"));
//! let kernel = k.finish(x.at(i) * s + i.cast::<f32>())?;
//!
//! let code = kernel.compile(&spmd::Options::default(), &[])?;
//! let out: Vec<f32> = code.with(&[(&[1.0f32, 2.0, 3.0]).into(), 10.0f32.into()]).collect(3)?;
//! assert_eq!(out, [10.0, 21.0, 32.0]);
//! # Ok::<(), spmd::Error>(())
//! ```

mod dynamic;
mod typed;

pub use dynamic::{DynBuilder, DynExpr, DynLoop, DynVar, Operator};
pub use typed::{
    AtMost, Bits, Builder, Constant, Expr, Float, HelperCall, Indexed, Integer, Join, Loop, Negate, Numeric, Operand,
    Primitive, Rate, Signed, Uniform, Unsigned, Var, Varying,
};
