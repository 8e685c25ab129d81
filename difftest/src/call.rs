//! Calls a case's kernel through the public API, and checks the result.

use spmd::dynamic::{Arg, DynKernel, Number};
use spmd::{Ending, Error, ErrorKind, Options, Target};
use spmd_ir::graph::Graph;
use spmd_ir::types::Scalar;
use spmd_ir::types::op::{self, Binary};

use crate::buffer::Buffer;
use crate::call_buffers::{CallBuffers, ExpectedContents, is_same_value};
use crate::case::Case;
use crate::sum::sum_floats;

/// The values that an ending returns, each as its type and bits.
type CallResult = Vec<(Scalar, u64)>;

fn to_integer_result(values: impl IntoIterator<Item = usize>) -> CallResult {
    values.into_iter().map(|value| (Scalar::U64, value as u64)).collect()
}

/// The `#[constant]` arguments of `case` if `constant` is true, otherwise the other arguments.
fn select_arguments<'a>(case: &Case, buffers: &'a [Buffer], constant: bool) -> Vec<Arg<'a>> {
    let params = case.kernel.signature.params.iter().zip(buffers);
    params.filter(|(param, _)| param.constant == constant).map(|(_, buffer)| buffer.as_arg()).collect()
}

impl CallBuffers<'_> {
    /// Compiles the case for `target`, calls it, and checks the outcome.
    pub fn check_call(&mut self, kernel: &DynKernel, target: Target) -> Result<(), String> {
        let (case, fault) = (self.case, self.expected.find_first_fault());
        let result = case.to_options(target).and_then(|options| self.call_kernel(kernel, &options));
        match (result, self.compute_expected_result()) {
            (Ok(actual), Ok(expected)) => {
                let is_equal = |(a, b): (&(Scalar, u64), &(Scalar, u64))| a.0 == b.0 && is_same_value(a.0, a.1, b.1);
                if actual.len() != expected.len() || !actual.iter().zip(&expected).all(is_equal) {
                    return Err(format!("{:?} returns {actual:?}, expected {expected:?}", case.ending));
                }
            }
            (Err(error), _) if error.kind() == ErrorKind::Limit && case.loaded_graph.is_some() => return Ok(()),
            (Err(error), Err(first_fault)) => self.check_error(&error, first_fault, kernel.graph())?,
            (Err(error), Ok(_)) => return Err(format!("no element faults, but the error is: {error}")),
            (Ok(_), Err(first_fault)) => return Err(format!("element {first_fault} faults, but there is no error")),
        }
        self.check_outputs(|k| match fault {
            _ if case.ending != Ending::Run => ExpectedContents::Previous,
            Some(_) if case.is_unordered() => ExpectedContents::Either,
            Some(fault) if k >= fault => ExpectedContents::Previous,
            _ => ExpectedContents::Result,
        })
    }

    /// Compiles the case for `target`. The only permitted error is [`ErrorKind::Limit`].
    pub fn check_compile(&self, kernel: &DynKernel, target: Target) -> Result<(), String> {
        let compiled =
            kernel.compile(&Options::default().target(target), &select_arguments(self.case, &self.params, true));
        compiled.err().filter(|error| error.kind() != ErrorKind::Limit).map_or(Ok(()), |error| Err(error.to_string()))
    }

    /// The two IRs and the assembly of the case's ending, for dense buffers.
    pub fn format_listing(&self, kernel: &DynKernel, target: Target) -> Result<String, Error> {
        let compiled =
            kernel.compile(&self.case.to_options(target)?, &select_arguments(self.case, &self.params, true))?;
        let code = compiled.inspect(self.case.ending)?;
        Ok([code.element_ir(), code.ir(), code.asm()].join("\n"))
    }

    fn call_kernel(&mut self, kernel: &DynKernel, options: &Options) -> Result<CallResult, Error> {
        let case = self.case;
        let args = |constant| select_arguments(case, &self.params, constant);
        let (compiled, arguments, shape) = (kernel.compile(options, &args(true))?, args(false), &case.shape[..]);
        let call = compiled.with(&arguments).at(&case.origin[..]);
        let call = if case.par { call.par() } else { call };
        let to_typed_bits = |number: &Number| (number.ty(), number.bits());
        Ok(match case.ending {
            Ending::Run => call.run(self.outputs.iter_mut().map(Buffer::as_out)).map(|()| CallResult::new())?,
            Ending::Sum => call.sum(shape)?.iter().map(to_typed_bits).collect(),
            Ending::Min => call.min(shape)?.iter().map(to_typed_bits).collect(),
            Ending::Max => call.max(shape)?.iter().map(to_typed_bits).collect(),
            Ending::Any => to_integer_result([call.any(shape)?.into()]),
            Ending::All => to_integer_result([call.all(shape)?.into()]),
            Ending::Count => to_integer_result([call.count(shape)?]),
            Ending::Position => to_integer_result(call.position(shape[0])?),
            Ending::Filter => to_integer_result(call.filter(shape[0])?),
            other => unreachable!("no case ends in {other}"),
        })
    }

    /// The result of a sequential loop over the elements, or the flat index of the element at which that loop faults.
    fn compute_expected_result(&self) -> Result<CallResult, usize> {
        let (case, types) = (self.case, self.case.kernel.signature.scalar_fields());
        let count = self.expected.find_stop(case).map_or(case.len(), |stop| stop + 1);
        let elements = self.expected.elements[..count].iter().enumerate();
        let elements: Vec<_> =
            elements.map(|(k, element)| element.as_ref().map_err(|_| k)).collect::<Result<_, _>>()?;
        let true_indices = || (0..elements.len()).filter(|&k| elements[k][0] == 1).map(|k| case.origin[0] + k);
        let find_extremum = |op: Binary, ty| {
            elements.iter().map(|fields| fields[0]).reduce(|a, b| op.eval(ty, a, b)).map(|bits| (ty, bits))
        };
        Ok(match case.ending {
            Ending::Run => CallResult::new(),
            Ending::Sum => {
                let sum_output = |(output, ty): (usize, Scalar)| {
                    let values = Vec::from_iter(elements.iter().map(|fields| fields[output]));
                    if ty.is_float() {
                        return (ty, sum_floats(ty, &values));
                    }
                    let sum_type = Scalar::int(8, ty.is_signed());
                    (sum_type, values.into_iter().map(|bits| op::cast(ty, sum_type, bits)).fold(0, u64::wrapping_add))
                };
                types.iter().map(|field| field.ty).enumerate().map(sum_output).collect()
            }
            Ending::Min => find_extremum(Binary::Min, types[0].ty).into_iter().collect(),
            Ending::Max => find_extremum(Binary::Max, types[0].ty).into_iter().collect(),
            Ending::Any | Ending::Count => to_integer_result([true_indices().count()]),
            Ending::All => to_integer_result([(true_indices().count() == elements.len()).into()]),
            Ending::Position | Ending::Filter => to_integer_result(true_indices()),
            other => unreachable!("no case ends in {other}"),
        })
    }

    /// Checks that `error` describes the fault of element `first_fault`, or of any element if the schedule reorders
    /// them.
    fn check_error(&self, error: &Error, first_fault: usize, graph: &Graph) -> Result<(), String> {
        let (case, message) = (self.case, error.to_string());
        let describes_element = |k: usize| {
            let position: Vec<_> =
                case.origin.iter().zip(case.get_element_index(k)).map(|(origin, offset)| origin + offset).collect();
            let fault = self.expected.elements[k].as_ref().err().filter(|_| error.element() == Some(&position));
            fault.is_some_and(|fault| {
                message.contains(&fault.kind.to_string())
                    && message.contains(&format!("({})", graph.locations[usize::from(fault.location)]))
            })
        };
        if describes_element(first_fault)
            || case.ending == Ending::Run && case.is_reordered() && (first_fault..case.len()).any(describes_element)
        {
            return Ok(());
        }
        Err(format!(
            "element {first_fault} evaluates to {:?}, but the error is: {error}",
            self.expected.elements[first_fault]
        ))
    }
}
