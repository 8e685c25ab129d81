//! Runs a box in the interpreter, by the same contract as compiled code.

use std::cell::Cell;
use std::ptr;

use spmd_ir::graph::{Inputs, Interpreter};
use spmd_ir::target::{Frame, Sink};
use spmd_ir::types::{MAX_OUTPUTS, Param, ParamKind, Scalar, ScalarField};

use super::Stop;
use super::partition::Bounds;
use crate::compile::instance::Instance;
use crate::error::Error;
use crate::reuse::with_workspace;

/// The number of nodes after which an element of a cancellable call first checks for cancellation.
const INITIAL_FUEL: u64 = 1 << 20;

thread_local! {
    static INTERPRETER: Cell<Option<Box<Interpreter>>> = const { Cell::new(None) };
}

/// Runs `bounds` in row-major order. A reduction, which must not be ordered, continues from the frame's results.
///
/// # Safety
///
/// Compiled code for `sink` could be called with `arguments`, and with `frame` for these `bounds`.
pub(super) unsafe fn interpret_box(
    instance: &Instance,
    arguments: usize,
    sink: Sink,
    (bounds, frame): (Bounds, &mut Frame),
    check_cancellation: Option<&dyn Fn() -> Result<(), Stop>>,
) -> Result<(), Stop> {
    let definition = &*instance.definition;
    let (program, fields) = (definition.program(), &definition.body.scalar_fields);
    let mut memory = ElementMemory { instance, arguments, outputs: [0; _] };
    let mut fuel = if check_cancellation.is_some() { INITIAL_FUEL } else { u64::MAX };
    with_workspace(&INTERPRETER, |interpreter| {
        bounds.iter_positions().try_for_each(|position| {
            for ((address, output), layout) in
                memory.outputs.iter_mut().zip(&frame.outputs).zip(&definition.signature().outputs)
            {
                *address = compute_address(output.origin, layout.size, &position[..bounds.rank], |axis| {
                    output.strides[axis] as u64
                });
            }
            let values = loop {
                if let Some(outcome) = interpreter.run_with_fuel(fuel, program, &memory, position) {
                    break outcome
                        .map_err(|fault| Error::from_fault(&fault, &definition.graph, &position[..bounds.rank]))?;
                }
                check_cancellation.map_or(Ok(()), |check| check())?;
                fuel = fuel.saturating_mul(4);
            };
            if sink.search_value().is_some_and(|value| values[0] == u64::from(value)) {
                return Err(Stop::Found(position[0] as usize));
            } else if sink.appends_indices() && values[0] != 0 {
                // SAFETY: the buffer has the capacity for the box.
                unsafe { write_scalar(frame.outputs[0].origin + 8 * frame.results[0], Scalar::U64, position[0]) };
            }
            for (index, (field, &bits)) in fields.iter().zip(values).enumerate() {
                if sink.stores() {
                    // SAFETY: the field lies in this element of its output, and the interpreter returns valid values.
                    unsafe { write_scalar(memory.locate_field(field), field.ty, bits) };
                } else if let Some(reduction) = sink.get_reduction(field.ty) {
                    frame.results[index] = reduction.combine(frame.results[index], reduction.to_state(bits));
                }
            }
            Ok(())
        })
    })
}

/// The memory that an element can access.
struct ElementMemory<'a> {
    instance: &'a Instance,
    arguments: usize,
    /// The address of the element in each output.
    outputs: [u64; MAX_OUTPUTS],
}

impl ElementMemory<'_> {
    fn locate_field(&self, field: &ScalarField) -> u64 {
        self.outputs[usize::from(field.output)] + u64::from(field.offset)
    }

    /// Returns the parameter at `index`, and the address of its block.
    fn locate_param(&self, index: usize) -> (&Param, u64) {
        let param = &self.instance.definition.signature().params[index];
        let block = if param.constant { self.instance.constants.as_ptr().expose_provenance() } else { self.arguments };
        (param, block as u64)
    }
}

impl Inputs for ElementMemory<'_> {
    fn extent(&self, param: usize, axis: usize) -> u64 {
        let (param, block) = self.locate_param(param);
        // SAFETY: a verified graph asks only for axes that the parameter has.
        unsafe { read_scalar(block + u64::from(param.extent_offset(axis)), Scalar::U64) }
    }

    fn read(&self, param: usize, index: &[u64], offset: u32, ty: Scalar) -> u64 {
        let (param, block) = self.locate_param(param);
        // SAFETY: it is called only with the offsets of the parameter's own words.
        let read_word = |offset: u32| unsafe { read_scalar(block + u64::from(offset), Scalar::U64) };
        let size = param.layout.size;
        let element = match param.kind {
            ParamKind::Value if param.is_indirect() => read_word(param.offset),
            ParamKind::Value => block + u64::from(param.offset),
            ParamKind::Slice if param.constant => compute_address(block + read_word(param.offset), size, index, |_| 1),
            ParamKind::Slice => compute_address(read_word(param.offset), size, index, |_| 1),
            ParamKind::View(_) => {
                compute_address(read_word(param.offset), size, index, |axis| read_word(param.stride_offset(axis)))
            }
        };
        // SAFETY: the interpreter has checked the index, and the verifier that the path leads to a scalar.
        unsafe { read_scalar(element + u64::from(offset), ty) }
    }

    fn previous(&self, field_index: usize) -> u64 {
        let field = &self.instance.definition.body.scalar_fields[field_index];
        // SAFETY: only `run` can end such a kernel, and its outputs are initialised.
        unsafe { read_scalar(self.locate_field(field), field.ty) }
    }
}

/// Negative strides, and origins before a buffer, rely on wrapping.
fn compute_address(origin: u64, element_size: u32, index: &[u64], get_stride: impl Fn(usize) -> u64) -> u64 {
    let offsets = index.iter().enumerate().map(|(axis, position)| position.wrapping_mul(get_stride(axis)));
    origin.wrapping_add(offsets.fold(0, u64::wrapping_add).wrapping_mul(element_size.into()))
}

/// # Safety
///
/// `address` holds an initialised value of type `ty`.
unsafe fn read_scalar(address: u64, ty: Scalar) -> u64 {
    let (source, mut bytes) = (ptr::with_exposed_provenance(address as usize), [0; 8]);
    // SAFETY: the caller's precondition.
    unsafe { ptr::copy_nonoverlapping(source, bytes.as_mut_ptr(), ty.bytes() as usize) };
    u64::from_le_bytes(bytes)
}

/// # Safety
///
/// `address` is valid for an exclusive write of type `ty`.
unsafe fn write_scalar(address: u64, ty: Scalar, bits: u64) {
    let (bytes, target) = (bits.to_le_bytes(), ptr::with_exposed_provenance_mut(address as usize));
    // SAFETY: the caller's precondition.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, ty.bytes() as usize) };
}
