//! The search for the traversal with the lowest estimated cost.

use smallvec::SmallVec;

use super::collapse::{RowLength, collapse_axis};
use super::cost::{
    BORDER_FACTOR, Estimator, GATHER_COST, INTERLEAVED_STORE_COST, TRANSPOSED_STORE_COST, add_row_overhead,
};
use super::layout::{CallLayout, Stride, ViewLayout};
use super::rewrite::{keep_checks, permute_axes, substitute_layouts, unroll_axis};
use super::{Merge, RewrittenKernel, Traversal, TraversalPlan};
use crate::analysis::has_unbounded_loop;
use crate::request::{LoopNest, Request};
use crate::ssa::{Function, KernelBody, Op};
use crate::target::{Sink, Variant};
use crate::types::{Layout, MAX_DIMS, ParamKind, Scalar, ScalarField, Signature};

/// The maximum number of instructions in a kernel that is rewritten, before and after unrolling.
const MAX_INSTS: usize = 8192;
/// The maximum number of elements, and of scalar fields, that unrolling joins in one element.
const MAX_UNROLLED_ELEMENTS: u64 = 9;
const MAX_UNROLLED_FIELDS: usize = 32;
/// The minimum extent of both axes of a transposed tile.
const MIN_TILE_EXTENT: u8 = 16;
/// Rows that are shorter than this get fewer lanes.
const SHORT_ROW_LEN: u64 = 32;
/// The factor by which reordering has to be cheaper, to pay for a pass of checks.
const REORDERING_PENALTY: f32 = 1.1;

/// A traversal with its kernel.
#[derive(Clone)]
struct Candidate {
    traversal: Traversal,
    function: Function,
    signature: Signature,
    /// The extent of the last axis of `function`, if it is short.
    inner_extent: Option<u64>,
    /// The number of original elements that one element computes.
    unroll_factor: u64,
}

struct Search<'a> {
    request: &'a Request<'a>,
    layout: &'a CallLayout,
    /// The layout of each parameter.
    views: Vec<ViewLayout>,
    estimator: Estimator<'a>,
    /// Whether a later element may run before an earlier one has ended.
    is_terminating: bool,
    best: Option<Candidate>,
    best_cost: f32,
}

/// Returns a traversal for calls with `layout`, unless none beats the code for `request`.
pub fn choose_traversal(request: &Request<'_>, layout: &CallLayout) -> Option<TraversalPlan> {
    let (body, rank) = (request.body, request.body.signature.dims.len() as u8);
    // A constant stride of 0 removes the dependence of a load on its bounds check, which only an empty view needs.
    if body.function.insts.len() > MAX_INSTS || layout.views.iter().any(|view| view.extents.contains(&Some(0))) {
        return None;
    }
    let mut view_layouts = layout.views.iter().copied();
    let is_view = body.signature.params.iter().map(|param| matches!(param.kind, ParamKind::View(_)));
    let views = is_view.map(|is_view| if is_view { view_layouts.next() } else { Some(ViewLayout::default()) });
    let views: Vec<_> = views.collect::<Option<_>>()?;
    let (estimator, is_terminating) = (Estimator::new(*request), !has_unbounded_loop(body));
    let mut search = Search { request, layout, views, estimator, is_terminating, best: None, best_cost: 0.0 };

    let row_major = search.create_candidate(&body.function, (0..rank).collect());
    let has_short_rows = rank > 1 && row_major.inner_extent.is_some_and(|extent| extent < SHORT_ROW_LEN);
    search.best_cost = if has_short_rows { f32::INFINITY } else { search.estimate_cost(&row_major) };

    let function = substitute_layouts(&body.function, &search.views);
    let checks = &search.estimator.specialize(&keep_checks(&function), rank - 1).insts;
    let can_reorder = layout.can_reorder && is_terminating && checks.iter().all(|inst| inst.op != Op::Previous);
    let may_fault = checks.iter().any(|inst| matches!(inst.op, Op::Bound | Op::Check));
    // An axis of extent 1 goes outermost. The others are sorted by the cost of lanes along them.
    let mut axes: SmallVec<u8, MAX_DIMS> = (0..rank).collect();
    axes.sort_by_key(|&axis| layout.extents[usize::from(axis)] != Some(1));
    search.visit_candidate(search.create_candidate(&function, axes.clone()));
    let first = axes.iter().take_while(|&&axis| layout.extents[usize::from(axis)] == Some(1)).count();
    if can_reorder && first + 1 < axes.len() {
        let mut costs = [0.0; MAX_DIMS];
        for &axis in &axes[first..] {
            costs[usize::from(axis)] = search.estimator.estimate_body(&function, axis) + search.estimate_stores(axis);
        }
        let mut sorted = axes.clone();
        sorted[first..].sort_by(|&a, &b| costs[usize::from(b)].total_cmp(&costs[usize::from(a)]));
        for inner in first..axes.len() {
            let mut order = sorted.clone();
            order[inner..].rotate_left(1);
            if order != axes {
                let mut candidate = search.create_candidate(&function, order);
                candidate.traversal.is_reordered = true;
                search.visit_candidate(candidate);
            }
        }
    }
    search.into_plan(may_fault)
}

impl Candidate {
    /// The original axis that is innermost.
    fn inner_axis(&self) -> u8 {
        self.traversal.order[self.traversal.order.len() - 1]
    }
}

impl Search<'_> {
    fn create_candidate(&self, function: &Function, order: SmallVec<u8, MAX_DIMS>) -> Candidate {
        let mut signature = self.request.body.signature.clone();
        signature.dims = order.iter().map(|&axis| signature.dims[usize::from(axis)].clone()).collect();
        Candidate {
            function: permute_axes(function, &order),
            signature,
            inner_extent: self.layout.extents[usize::from(order[order.len() - 1])].map(u64::from),
            unroll_factor: 1,
            traversal: Traversal { order, merges: SmallVec::new(), is_reordered: false, transposed_axis: None },
        }
    }

    /// Iterates over the stride of each output along the original `axis`.
    fn iter_output_strides(&self, axis: u8) -> impl Iterator<Item = Stride> {
        self.layout.outputs.iter().map(move |strides| strides[usize::from(axis)])
    }

    fn has_contiguous_outputs(&self, axis: u8) -> bool {
        self.iter_output_strides(axis).all(|stride| stride == Stride::Constant(1))
    }

    /// Returns the cost of the stores, with lanes along the original `axis`.
    fn estimate_stores(&self, axis: u8) -> f32 {
        self.iter_output_strides(axis).map(|stride| if stride == Stride::Constant(1) { 1.0 } else { GATHER_COST }).sum()
    }

    fn estimate_cost(&mut self, candidate: &Candidate) -> f32 {
        let (Candidate { traversal, signature, .. }, output_count) = (candidate, candidate.signature.outputs.len());
        let body_cost = self.estimator.estimate_body(&candidate.function, signature.dims.len() as u8 - 1);
        let store_cost = match (traversal.transposed_axis, candidate.unroll_factor) {
            (Some(_), _) => TRANSPOSED_STORE_COST * output_count as f32,
            (None, 1) => self.estimate_stores(candidate.inner_axis()),
            (None, factor) => INTERLEAVED_STORE_COST * (factor as usize * output_count) as f32,
        };
        let mut cost = add_row_overhead(1.0 + body_cost + store_cost, candidate.inner_extent);
        if let Some(row_count) = self.layout.extents[usize::from(traversal.order[signature.dims.len() - 1])]
            && self.estimator.has_scalar_borders()
        {
            cost += BORDER_FACTOR * body_cost / f32::from(row_count);
        }
        cost / candidate.unroll_factor as f32 * if traversal.is_reordered { REORDERING_PENALTY } else { 1.0 }
    }

    /// Scores `candidate`, and each that derives from it.
    fn visit_candidate(&mut self, mut candidate: Candidate) {
        let merged = [Merge::Collapse, Merge::Unroll].map(|merge| self.merge_inner_axis(&candidate, merge));
        merged.into_iter().flatten().for_each(|merged| self.visit_candidate(merged));
        if candidate.traversal.is_reordered && candidate.traversal.merges.is_empty() {
            candidate.traversal.transposed_axis = self.find_transposed_axis(&candidate);
        }
        let cost = self.estimate_cost(&candidate);
        if cost < self.best_cost {
            (self.best, self.best_cost) = (Some(candidate), cost);
        }
    }

    /// Returns the axis along which the outputs are contiguous, if they can be written through transposed tiles.
    fn find_transposed_axis(&self, candidate: &Candidate) -> Option<u8> {
        let body = self.request.body;
        let field_bytes: u32 = body.scalar_fields.iter().map(|field| field.ty.bytes()).sum();
        let sizes = body.signature.outputs.iter().map(|output| output.size);
        // A tile has no previous values, and its bytes must all be initialized.
        let can_copy = sizes.clone().all(|size| matches!(size, 1 | 2 | 4 | 8))
            && sizes.sum::<u32>() == field_bytes
            && body.function.insts.iter().all(|inst| inst.op != Op::Previous);
        let is_long = |axis: u8| self.layout.extents[usize::from(axis)].is_none_or(|extent| extent >= MIN_TILE_EXTENT);
        let inner = candidate.inner_axis();
        (can_copy && is_long(inner) && !self.has_contiguous_outputs(inner)).then_some(())?;
        candidate.traversal.order.iter().copied().find(|&axis| is_long(axis) && self.has_contiguous_outputs(axis))
    }

    /// Applies `merge` to the last axis of `candidate`, if the kernel and the outputs allow it.
    fn merge_inner_axis(&self, candidate: &Candidate, merge: Merge) -> Option<Candidate> {
        let Candidate { traversal, function, signature, inner_extent, unroll_factor } = candidate;
        let row_axis = signature.dims.len().checked_sub(2)?;
        let (row, column) = (traversal.order[row_axis], traversal.order[row_axis + 1]);
        let row_extent = self.layout.extents[usize::from(row)].map(u64::from);
        let length = match inner_extent {
            Some(extent) => RowLength::Constant(*extent),
            None => traversal.merges.is_empty().then_some(RowLength::Dynamic(column))?,
        };
        let is_adjacent = |pair| match (pair, length) {
            ((Stride::Constant(outer), Stride::Constant(inner)), RowLength::Constant(len)) => {
                i64::from(outer) == i64::from(inner) * (len * unroll_factor) as i64
            }
            ((Stride::Extent(axes), Stride::Constant(1)), RowLength::Dynamic(_)) => axes >> column & 1 == 1,
            _ => false,
        };
        let mut strides = self.iter_output_strides(row).zip(self.iter_output_strides(candidate.inner_axis()));
        (strides.all(is_adjacent) && self.layout.starts_at_zero[usize::from(column)] && row_extent != Some(1))
            .then_some(())?;

        let (mut traversal, mut signature) = (traversal.clone(), signature.clone());
        let column_name = signature.dims.pop()?;
        traversal.merges.push(merge);
        if merge == Merge::Collapse {
            let function = collapse_axis(function, &self.views, row_axis as u8, length)?;
            let inner_extent = row_extent.zip(*inner_extent).map(|(rows, columns)| rows * columns);
            signature.dims[row_axis] += &format!("_{column_name}");
            return Some(Candidate { traversal, function, signature, inner_extent, unroll_factor: *unroll_factor });
        }
        let (extent, fields) = ((*inner_extent)?, signature.scalar_fields());
        let fits = extent * unroll_factor <= MAX_UNROLLED_ELEMENTS
            && extent as usize * function.insts.len() <= MAX_INSTS
            && extent as usize * fields.len() <= MAX_UNROLLED_FIELDS;
        let can_store = self.request.sink.stores() && self.has_contiguous_outputs(candidate.inner_axis());
        (fits && can_store && self.is_terminating).then_some(())?;
        signature.outputs = signature.outputs.into_iter().map(|output| output.array(extent as u32)).collect();
        let function = unroll_axis(function, row_axis as u8 + 1, extent, &fields);
        Some(Candidate {
            traversal,
            function,
            signature,
            inner_extent: row_extent,
            unroll_factor: unroll_factor * extent,
        })
    }

    /// Builds the kernels of the best candidate. `may_fault` says whether the original has any checks.
    fn into_plan(mut self, may_fault: bool) -> Option<TraversalPlan> {
        let best = self.best.take()?;
        let body = self.request.body;
        let is_ordered =
            |field: &ScalarField| self.request.sink.get_reduction(field.ty).is_some_and(|sum| sum.is_ordered());
        let is_float_sum = body.scalar_fields.iter().any(is_ordered);
        self.estimate_cost(&best);
        // Over short rows, or where another order would avoid gathers, a float sum is faster through a buffer.
        let is_slow = best.inner_extent.is_some() || self.estimator.has_strided_gather && body.signature.dims.len() > 1;
        (!(is_float_sum && is_slow)).then_some(())?;
        // Vectors must fit between the borders.
        let interior_quarters = if self.estimator.has_scalar_borders() { 3 } else { 4 };
        let is_staged = best.traversal.transposed_axis.is_some();
        let is_strided = self.iter_output_strides(best.inner_axis()).map(|stride| stride != Stride::Constant(1));
        let strided_outputs = (0..).zip(is_strided).map(|(output, is_strided)| u8::from(is_strided) << output).sum();
        let variant = Variant {
            strided_outputs: if is_staged { 0 } else { strided_outputs },
            streaming: self.request.variant.streaming && strided_outputs == 0,
            ..self.request.variant
        };
        let Candidate { traversal, function, signature, inner_extent, .. } = best;
        let nest = inner_extent.filter(|extent| (2..SHORT_ROW_LEN).contains(extent)).map(|extent| LoopNest {
            lanes: 1 << (extent * interior_quarters / 4).max(2).ilog2(),
            unroll: 1,
            ..LoopNest::row_major(signature.dims.len())
        });
        let create_kernel = |function, signature: Signature, sink, variant, template: KernelBody| {
            let body = KernelBody { function, scalar_fields: signature.scalar_fields(), signature, ..template };
            RewrittenKernel { body, sink, variant, nest: nest.clone() }
        };
        let checks = (traversal.is_reordered && may_fault).then(|| {
            let signature = Signature { outputs: vec![Layout::scalar(Scalar::Bool)], ..signature.clone() };
            let variant = Variant { streaming: false, ..variant };
            // This kernel has no outputs to read. No check depends on them, but a store to a local array may.
            let mut checks = keep_checks(&function);
            for inst in checks.insts.iter_mut().filter(|inst| inst.op == Op::Previous) {
                (inst.op, inst.imm) = (Op::Const, 0);
            }
            create_kernel(checks, signature, Sink::Find(true), variant, self.estimator.body.clone())
        });
        let kernel = create_kernel(function, signature, self.request.sink, variant, self.estimator.body);
        Some(TraversalPlan { traversal, kernel, checks })
    }
}
