//! Keeps several float sums in registers.
//!
//! A block of a sum has more accumulators for each output than fit the registers together. They are independent, so
//! the rewritten kernel computes one accumulator of every output in each element, with a loop over that one's addends.

use super::RewrittenKernel;
use super::rewrite::Rewriter;
use crate::request::{LoopNest, Request};
use crate::ssa::{Inst, KernelBody, Op, Type, Value};
use crate::target::{SUM_ACCUMULATOR_BYTES, SUM_BLOCK_LEN, Sink};
use crate::types::{Binary, Compare, Layout, Scalar, ScalarField};

/// A larger kernel spends little of its time on its sums.
const MAX_INSTS: usize = 400;
/// The number of registers that the accumulators may take.
const ACCUMULATOR_REGISTERS: u32 = 8;

/// Returns the number of accumulators in a block, if all floats among `fields` have the same.
#[inline]
pub fn count_accumulators(fields: &[ScalarField]) -> Option<usize> {
    let mut floats = fields.iter().map(|field| field.ty).filter(|ty| ty.is_float());
    let float = floats.next()?;
    floats.all(|ty| ty == float).then(|| SUM_ACCUMULATOR_BYTES / float.bytes() as usize)
}

/// Returns the type of an accumulator for addends of type `ty`.
#[inline]
pub fn get_accumulator_type(ty: Scalar) -> Scalar {
    if ty.is_float() { ty } else { Scalar::int(8, ty.is_signed()) }
}

/// Rewrites a kernel with one `Dim` and several numbers as results, if that pays.
///
/// Element `[block, first]` of the result stores the accumulators whose first addend has the index
/// `block * SUM_BLOCK_LEN + first`.
pub fn create_partial_sums(request: &Request<'_>) -> Option<RewrittenKernel> {
    let KernelBody { function, signature, scalar_fields, .. } = request.body;
    let is_small = function.insts.len() <= MAX_INSTS && function.insts.iter().all(|inst| inst.op != Op::Loop);
    // Each load gains a bounds check in the loop, which costs about as much as buffering two addends.
    let load_count = function.insts.iter().filter(|inst| matches!(inst.op, Op::Load { .. })).count();
    let has_few_loads = load_count <= 2.max(scalar_fields.len() / 2);
    (is_small && has_few_loads && signature.dims.len() == 1 && scalar_fields.len() > 1).then_some(())?;
    let stride = count_accumulators(scalar_fields)? as u64;
    let types = Vec::from_iter(scalar_fields.iter().map(|field| get_accumulator_type(field.ty)));

    let mut rewriter = Rewriter::new(function);
    let [block, first] = [0, 1].map(|axis| rewriter.push(Inst::new(Op::Dim(axis), Type::U64, [])));
    let block_start = rewriter.binary_imm(Binary::Mul, block, SUM_BLOCK_LEN as u64);
    let (first, end) =
        (rewriter.binary(Binary::Add, first, block_start), rewriter.constant(Type::U64, SUM_BLOCK_LEN as u64));
    let mut initial = vec![rewriter.constant(Type::U64, 0)];
    initial.extend(types.iter().map(|&ty| rewriter.constant(ty, if ty.is_float() { ty.sign_bit() } else { 0 })));
    let results = rewriter.append_loop(&initial, |rewriter, state| {
        let index = rewriter.binary(Binary::Add, first, state[0]);
        let mut addends = vec![Value::NONE; types.len()];
        rewriter.append_copy(|inst| match inst.op {
            Op::Dim(_) => Some(Inst::new(Op::Binary(Binary::Or), Type::U64, [index, index])),
            Op::Output => {
                addends[inst.imm as usize] = inst.args[0];
                None
            }
            _ => Some(inst),
        });
        let mut next = vec![rewriter.binary_imm(Binary::Add, state[0], stride)];
        for ((&sum, addend), &ty) in state[1..].iter().zip(addends).zip(&types) {
            let addend = rewriter.cast(ty, addend);
            next.push(rewriter.binary(Binary::Add, sum, addend));
        }
        (rewriter.compare(Compare::Eq, next[0], end), next)
    });
    for (field, &sum) in (0..).zip(&results[1..]) {
        rewriter.push(Inst::new(Op::Output, Type::VOID, [sum]).with_imm(field));
    }

    let mut signature = signature.clone();
    signature.dims.insert(0, "block".into());
    signature.outputs = types.iter().copied().map(Layout::scalar).collect();
    let nest = LoopNest {
        lanes: request.machine.vector_bytes() * stride as u32 / SUM_ACCUMULATOR_BYTES as u32,
        unroll: ACCUMULATOR_REGISTERS / types.len() as u32,
        ..LoopNest::row_major(2)
    };
    let (function, scalar_fields) = (rewriter.finish(), signature.scalar_fields());
    let body = KernelBody { function, scalar_fields, signature, ..request.body.clone() };
    Some(RewrittenKernel { body, sink: Sink::Store, variant: request.variant, nest: Some(nest) })
}
