//! Rates as types.

/// When a value is known: [`Constant`], [`Uniform`] or [`Varying`].
pub trait Rate: Sized + 'static + Sealed {
    /// The later of this rate and `R`.
    type Or<R: Rate>: Rate;
    /// The later of this rate and [`Uniform`].
    #[doc(hidden)]
    type AtRunTime: Rate;
    #[doc(hidden)]
    const RATE: spmd_ir::template::rates::Rate;
}

pub trait Sealed {}

/// The rate of what is computed from values of the rates `A` and `B`.
pub type Join<A, B> = <B as Rate>::Or<A>;

/// Known when the kernel is compiled: literals, tables and constant parameters.
#[derive(Debug)]
pub enum Constant {}

/// The same for all elements that reach it together: the parameters of a call.
#[derive(Debug)]
pub enum Uniform {}

/// Known for each element: the `Dim`s, previous values, and all that is computed from them.
#[derive(Debug)]
pub enum Varying {}

macro_rules! rates {
    ($($rate:ident: $or:ty, $at_run_time:ty;)*) => {$(
        impl Sealed for $rate {}

        impl Rate for $rate {
            type Or<R: Rate> = $or;
            type AtRunTime = $at_run_time;
            const RATE: spmd_ir::template::rates::Rate = spmd_ir::template::rates::Rate::$rate;
        }
    )*};
}

rates! {
    Constant: R, Uniform;
    Uniform: R::AtRunTime, Uniform;
    Varying: Varying, Varying;
}

/// A rate whose values are known no later than those of `R`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` value cannot stand where a `{R}` one is needed",
    label = "this is `{Self}`",
    note = "for what differs between elements, use `if_varying`, `loop_varying`, `for_varying` or `var_varying`"
)]
pub trait AtMost<R: Rate>: Rate {}

#[diagnostic::do_not_recommend]
impl<R: Rate> AtMost<Varying> for R {}
#[diagnostic::do_not_recommend]
impl AtMost<Uniform> for Constant {}
#[diagnostic::do_not_recommend]
impl AtMost<Uniform> for Uniform {}
#[diagnostic::do_not_recommend]
impl AtMost<Constant> for Constant {}
