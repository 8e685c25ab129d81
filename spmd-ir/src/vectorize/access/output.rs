//! Loads the previous values of the outputs, and stores the results.

use std::borrow::Cow;
use std::mem::offset_of;

use smallvec::SmallVec;

use super::address::{has_gather, split_address};
use super::copy::{can_transpose, emit_array_copy, find_array_copy};
use crate::legalize;
use crate::ssa::{Address, Function, Op, Value, Values, repeat_value};
use crate::target::{Frame, Output};
use crate::types::{Binary, Compare, Scalar};
use crate::vectorize::affine::Affine;
use crate::vectorize::context::{Context, LaneValue};

/// Returns the type that a scalar field has in memory.
pub fn get_stored_type(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U8 } else { ty }
}

/// Reads the word at `offset` of the frame's [`Output`] with index `output`.
pub fn read_output_field(cx: &mut Context<'_>, output: usize, offset: usize) -> Value {
    cx.read_frame(offset_of!(Frame, outputs) + output * size_of::<Output>() + offset)
}

/// Whether the stride of `output` along `axis` is known to be 1.
pub fn is_dense_output(cx: &Context<'_>, output: usize, axis: usize) -> bool {
    axis + 1 == cx.request.body.signature.dims.len() && cx.request.variant.strided_outputs >> output & 1 == 0
}

/// Returns the first lane's address in `output`, and each lane's index relative to that unless they are contiguous.
pub fn compute_output_address(cx: &mut Context<'_>, output: usize) -> (Address, Values) {
    let (origin, index) = compute_output_index(cx, output);
    if is_dense_output(cx, output, cx.axis) || cx.b.lanes == 1 {
        (index.index_address(&mut cx.b, origin, cx.version.start), Values::new())
    } else {
        split_address(cx, origin, index)
    }
}

/// Returns the origin of `output`, and the index of an element relative to that.
pub(super) fn compute_output_index(cx: &mut Context<'_>, output: usize) -> (Address, Affine) {
    let signature = &cx.request.body.signature;
    let size = u64::from(signature.outputs[output].size);
    let scale = 1 << size.trailing_zeros().min(3);
    let mut index = Affine::from_constant(&mut cx.b, 0);
    for axis in 0..signature.dims.len() {
        let stride = match is_dense_output(cx, output, axis) {
            true => cx.b.u64(1),
            false => read_output_field(cx, output, offset_of!(Output, strides) + 8 * axis),
        };
        let stride = cx.b.binary_imm(Binary::Mul, stride, size / scale);
        if axis == cx.axis {
            index.stride = stride;
        } else {
            let distance = cx.b.mul(cx.ranges[axis].0, stride);
            index.offset = cx.b.add(index.offset, distance);
        }
    }
    let origin = read_output_field(cx, output, offset_of!(Output, origin));
    (Address { scale: scale as u8, ..Address::from_base(origin) }, index)
}

/// Loads the previous value of the result's scalar field with index `field`.
pub fn load_previous(cx: &mut Context<'_>, field: usize) -> LaneValue {
    let (body, lanes) = (cx.request.body, cx.b.lanes);
    let field = body.scalar_fields[field];
    let (elem, size) = (get_stored_type(field.ty), body.signature.outputs[usize::from(field.output)].size as i32);
    let ((address, indices), offset) = (compute_output_address(cx, field.output.into()), field.offset as i32);
    let (address, tail, b) = (address.offset_by(offset), &cx.version.tail, &mut cx.b);
    let mut parts = if lanes == 1 {
        Values::inline([b.load_mutable(elem, address, Value::NONE)])
    } else if indices.is_empty() {
        legalize::load_strided(b, address, size.into(), elem, lanes, tail, true, -offset..size - offset)
    } else {
        legalize::gather(b, address, &indices, elem, tail, true)
    };
    if field.ty == Scalar::Bool {
        parts.iter_mut().for_each(|part| *part = b.compare_imm(Compare::Ne, *part, 0));
    }
    if lanes == 1 { LaneValue::Uniform(parts[0]) } else { cx.intern_parts(&parts) }
}

/// Returns the element's value for each scalar field of the result.
pub fn get_results(cx: &Context<'_>) -> Values {
    list_results(cx.element, cx.request.body.scalar_fields.len())
}

/// Returns the value of each of the `field_count` scalar fields that `function` outputs.
pub fn list_results(function: &Function, field_count: usize) -> Values {
    let mut results = repeat_value(Value::NONE, field_count);
    for inst in function.insts.iter().rev().filter(|inst| inst.op == Op::Output).take(results.len()) {
        results[inst.imm as usize] = inst.args[0];
    }
    results
}

/// Returns `value` as numbers of type `elem`: one scalar in scalar code.
pub fn get_numbers(cx: &mut Context<'_>, value: Value, elem: Scalar) -> Values {
    if cx.b.lanes == 1 {
        let scalar = cx.get_uniform(value);
        Values::inline([cx.b.cast(elem, scalar)])
    } else if cx.element[value].ty.elem == Scalar::Bool {
        let mask = cx.get_mask(value, elem.bytes());
        legalize::convert(&mut cx.b, &mask, elem, true)
    } else {
        cx.get_vector(value, elem)
    }
}

/// Stores the results. If `stream`, the first output is aligned and bypasses the cache.
pub fn store_outputs(cx: &mut Context<'_>, stream: bool) {
    let Some(tile) = cx.plan.jammed_tile else { return store_row(cx, get_results(cx), stream) };
    let (axis, field_count) = (usize::from(tile.axis), cx.request.body.scalar_fields.len());
    let (first_row, results) = (cx.ranges[axis].0, list_results(cx.element, field_count * tile.unroll as usize));
    for k in 0..tile.unroll as usize {
        cx.ranges[axis].0 = cx.b.binary_imm(Binary::Add, first_row, k as u64);
        store_row(cx, results[k * field_count..][..field_count].into(), stream);
    }
    cx.ranges[axis].0 = first_row;
}

fn store_row(cx: &mut Context<'_>, mut results: Values, stream: bool) {
    let (body, mut fields) = (cx.request.body, Cow::from(&cx.request.body.scalar_fields));
    while let Some(copy) = find_array_copy(cx.element, &fields, &results, cx.b.vector_bytes())
        && can_transpose(cx, fields[copy.start])
    {
        emit_array_copy(cx, fields[copy.start], results[copy.start], copy.len());
        fields.to_mut().drain(copy.clone());
        results.drain(copy);
    }
    let mut results = results.into_iter();
    for fields in fields.chunk_by(|a, b| a.output == b.output) {
        let output = usize::from(fields[0].output);
        let values =
            fields.iter().zip(&mut results).map(|(field, value)| get_numbers(cx, value, get_stored_type(field.ty)));
        let values: SmallVec<Values, 4> = values.collect();
        let fields: SmallVec<_, 4> =
            fields.iter().zip(&values).map(|(field, parts)| (field.offset, &parts[..])).collect();
        let ((address, indices), lanes) = (compute_output_address(cx, output), cx.b.lanes);
        if lanes > 1 && indices.is_empty() {
            let (size, b) = (body.signature.outputs[output].size.into(), &mut cx.b);
            // Without mask registers a masked store is slow, so an iteration with all lanes active branches around it.
            let branches = !cx.version.tail.is_empty() && !cx.request.machine.has_mask_registers();
            if branches {
                let is_full = b.compare_imm(Compare::Eq, cx.version.count, lanes.into());
                b.begin_if(is_full);
                legalize::store_fields(b, address, size, &fields, &[], false);
                b.begin_else();
            }
            legalize::store_fields(b, address, size, &fields, &cx.version.tail, stream && output == 0);
            if branches {
                b.end_if(&[], &[]);
            }
            continue;
        }
        for (offset, parts) in fields {
            let address = address.offset_by(offset as i32);
            if indices.is_empty() {
                cx.b.store(address, Value::NONE, parts[0]);
            } else if cx.version.tail.is_empty() && !has_gather(cx, Scalar::U32, indices[0], Value::NONE) {
                let stride = compute_output_index(cx, output).1.stride;
                let stride = cx.b.binary_imm(Binary::Mul, stride, address.scale.into());
                legalize::store_strided_scalars(&mut cx.b, address, stride, parts);
            } else {
                legalize::scatter(&mut cx.b, address, &indices, parts, &cx.version.tail);
            }
        }
    }
}
