//! Results whose types are known only at run time.

use std::fmt;
use std::ops::Deref;

use smallvec::SmallVec;
use spmd_ir::target::Reduction;
use spmd_ir::types::{Layout, MAX_OUTPUTS, Scalar};

use crate::abi;
use crate::compile::definition::Definition;
use crate::ending::Ending;

/// An integer or a float with its type. Two are equal if they have the same type and bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Number {
    ty: Scalar,
    bits: u64,
}

impl Number {
    /// Its type.
    pub fn ty(self) -> Scalar {
        self.ty
    }

    /// Its bits, extended with zeros.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The number, if it is a `T`.
    pub fn get<T: abi::Number>(self) -> Option<T> {
        (T::layout() == Layout::scalar(self.ty)).then(|| T::from_low_bits(self.bits))
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        f64::from_bits(spmd_ir::types::op::cast(self.ty, Scalar::F64, self.bits))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty.display_value(self.bits).fmt(f)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}{}", self.ty)
    }
}

/// The sum of each output, as a slice of [`Number`]s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sums(SmallVec<Number, MAX_OUTPUTS>);

impl Sums {
    /// Converts the `states` that `ending` has left, one for each output of the kernel.
    pub(super) fn from_states(definition: &Definition, ending: Ending, states: [u64; MAX_OUTPUTS]) -> Self {
        let to_number = |(reduction, state): (Reduction, u64)| Number {
            ty: if reduction.is_ordered() { reduction.element } else { reduction.state },
            bits: reduction.to_result(state),
        };
        Self(definition.iter_reductions(ending.sink()).zip(states).map(to_number).collect())
    }
}

impl Deref for Sums {
    type Target = [Number];

    fn deref(&self) -> &[Number] {
        &self.0
    }
}
