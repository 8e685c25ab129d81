//! The data of a case, and the interpreter's result for each element.
//!
//! Data is a hash of the seed and the index, so it needs no memory and is defined at any index. A slice or a view
//! starts short and grows whenever an element reads slightly past its end. It ends up exactly as long as the kernel
//! needs, so that an off-by-one check or an oversized load reaches the guard page.

use std::cell::Cell;

use fastrand::Rng;
use spmd_ir::graph::{Buffer, Fault, FaultKind, Graph, Inputs, Interpreter, Node, Place, Program};
use spmd_ir::types::{Layout, ParamKind, Scalar};

use crate::case::{Case, unravel_index};
use crate::kernel::ParamRole;
use crate::mutated::may_expose_nan_bits;
use crate::values::{Distribution, RngExt};

/// The values of a parameter, or those that an output holds before the call.
pub struct BufferData {
    seed: u64,
    role: ParamRole,
    /// The fields of a [`ParamRole::Origin`] or a [`ParamRole::Stop`].
    position: [u64; 4],
    pub layout: Layout,
    /// The offset and layout of each primitive or enum in an element.
    pub fields: Vec<(u32, Layout)>,
    pub extents: Vec<usize>,
    /// The axis whose stride is zero, if any.
    broadcast_axis: Option<usize>,
    /// Whether the strides may be other than those of row-major order.
    is_strided: bool,
    /// The seed that orders the axes in memory, or 0 for row-major order.
    axis_order_seed: u64,
}

/// The memory layout of a buffer, in units of elements.
pub struct StridedLayout {
    pub strides: Vec<isize>,
    /// The offset of the element whose indices are all zero.
    pub origin_offset: usize,
    /// The distance from the lowest element to past the highest.
    pub span: usize,
}

impl BufferData {
    fn new(case: &Case, rng: &mut Rng, layout: &Layout, role: ParamRole, extents: Vec<usize>) -> Self {
        let mut fields = Vec::new();
        layout.for_each_scalar(0, &mut |offset, field| fields.push((offset, field.clone())));
        // No element follows the initial stop position, so all terminate while the expected results are computed.
        let position =
            [if role == ParamRole::Origin { case.origin[case.origin.len() - 1] as u64 } else { u64::MAX }; 4];
        Self {
            seed: rng.u64(..),
            role,
            position,
            layout: layout.clone(),
            fields,
            extents,
            broadcast_axis: None,
            is_strided: case.is_strided,
            axis_order_seed: case.axis_order_seeds.map_or(0, |[_, outputs]| outputs),
        }
    }

    /// The bits of scalar field number `field` of the element at `index`.
    pub fn get_field_bits(&self, index: &[usize], field: usize) -> u64 {
        let axes =
            index.iter().take(self.extents.len()).enumerate().filter(|&(axis, _)| Some(axis) != self.broadcast_axis);
        let hash = axes.fold(field as u64, |hash, (_, &index)| hash.wrapping_mul(1_000_003) + index as u64);
        let rng = &mut Rng::with_seed(self.seed ^ hash.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        match self.role {
            ParamRole::Data(distribution)
            | ParamRole::Rows(distribution)
            | ParamRole::Short(distribution)
            | ParamRole::Table(distribution) => distribution.sample_field(&self.fields[field].1, rng),
            ParamRole::Count => rng.u64(..=12),
            ParamRole::Origin | ParamRole::Stop => self.position[field],
        }
    }

    /// Writes the element at `index` to the start of `bytes`. Padding bytes are unchanged.
    pub fn write_element(&self, index: &[usize], bytes: &mut [u8]) {
        for (k, (offset, field)) in self.fields.iter().enumerate() {
            let size = field.size as usize;
            bytes[*offset as usize..][..size].copy_from_slice(&self.get_field_bits(index, k).to_le_bytes()[..size]);
        }
    }

    /// Each index in row-major order, with the offset of its element.
    pub fn iter_elements<'a>(&'a self, layout: &'a StridedLayout) -> impl Iterator<Item = ([usize; 4], usize)> + 'a {
        (0..self.extents.iter().product()).map(|k| {
            let index = unravel_index(k, &self.extents);
            let offsets = index.iter().zip(&layout.strides).map(|(&index, stride)| index as isize * stride);
            (index, layout.origin_offset.strict_add_signed(offsets.sum()))
        })
    }

    /// Random strides: with the axes in any order, gaps, and reversals.
    pub fn choose_strides(&self) -> StridedLayout {
        let (rng, rank) = (&mut Rng::with_seed(self.seed), self.extents.len());
        let mut is_irregular = |times| self.is_strided && rng.one_in(times);
        let mut order: Vec<_> = (0..rank).rev().collect();
        if self.axis_order_seed != 0 {
            Rng::with_seed(self.axis_order_seed).shuffle(&mut order);
        }
        if rank > 1 && is_irregular(3) {
            order.swap(0, 1);
        }
        let mut layout = StridedLayout { strides: vec![0; rank], origin_offset: 0, span: 1 };
        for axis in order.into_iter().filter(|&axis| Some(axis) != self.broadcast_axis) {
            let stride = layout.span + usize::from(is_irregular(3)) + 2 * usize::from(is_irregular(6));
            let (max_offset, reversed) = (stride * self.extents[axis].saturating_sub(1), is_irregular(4));
            layout.strides[axis] = if reversed { -(stride as isize) } else { stride as isize };
            layout.origin_offset += if reversed { max_offset } else { 0 };
            layout.span += max_offset;
        }
        if self.extents.contains(&0) {
            return StridedLayout { strides: vec![0; rank], origin_offset: 0, span: 0 };
        }
        layout
    }
}

/// The arguments of a case, and the result of each element.
pub struct Expected {
    /// Whether `elements` determines the result of a call. A loaded kernel may not terminate, or may expose the bits of
    /// a NaN.
    pub is_known: bool,
    pub params: Vec<BufferData>,
    pub outputs: Vec<BufferData>,
    /// For each element in row-major order, the bits of each scalar field of its result.
    pub elements: Vec<Result<Box<[u64]>, Fault>>,
}

/// The inputs of one element.
struct ElementInputs<'a> {
    expected: &'a Expected,
    offset: [usize; 4],
    /// The axis of the most recent extent query, which is the out-of-bounds axis if a load faults.
    last_axis: Cell<usize>,
}

impl Inputs for ElementInputs<'_> {
    fn extent(&self, param: usize, axis: usize) -> u64 {
        self.last_axis.set(axis);
        self.expected.params[param].extents[axis] as u64
    }

    fn read(&self, param: usize, index: &[u64], offset: u32, _: Scalar) -> u64 {
        let data = &self.expected.params[param];
        let index: [_; 4] = std::array::from_fn(|axis| index.get(axis).map_or(0, |&index| index as usize));
        data.get_field_bits(&index, data.fields.iter().position(|field| field.0 == offset).expect("a field is read"))
    }

    fn previous(&self, field: usize) -> u64 {
        let mut fields = self.expected.outputs.iter().flat_map(|data| (0..data.fields.len()).map(move |k| (data, k)));
        fields.nth(field).map(|(data, field)| data.get_field_bits(&self.offset, field)).expect("the field exists")
    }
}

impl Expected {
    pub fn new(case: &Case, graph: &Graph) -> Self {
        let program = &Program::new(graph).expect("a generated graph is valid");
        let (rng, kernel) = (&mut Rng::with_seed(!case.seed), &case.kernel);
        let reduce_origin = |origin: usize| if origin < 100 { origin } else { 0 };
        let ends: Vec<_> =
            case.shape.iter().zip(&case.origin).map(|(len, &origin)| reduce_origin(origin) + len).collect();
        let params = kernel.signature.params.iter().zip(&kernel.roles).map(|(param, &role)| {
            let (rank, padding) = (param.kind.rank(), rng.pick(&[0, 0, 0, 1, 3]));
            let padding = if case.axis_order_seeds.is_some() && !rng.one_in(3) { 0 } else { padding };
            let extent = |axis: usize| match role {
                ParamRole::Short(_) => rng.pick(&[1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 32]),
                ParamRole::Table(_) => rng.pick_table_len(),
                ParamRole::Rows(_) if axis == 0 => ends[ends.len() - 1] + padding,
                ParamRole::Rows(_) => rng.pick(&[1, 1, 1, 2, 3, 4, 7, 16, 17]),
                _ => (ends.len() + axis).checked_sub(rank).map_or(2, |axis| ends[axis]) + padding,
            };
            let extents = (0..rank).map(extent).collect();
            let mut data = BufferData::new(case, rng, &param.layout, role, extents);
            if let Some([inputs, _]) = case.axis_order_seeds.filter(|_| !rng.one_in(6)) {
                data.axis_order_seed = inputs;
            }
            data.is_strided &= matches!(param.kind, ParamKind::View(_));
            data.broadcast_axis = Some(rng.usize(..12)).filter(|&axis| data.is_strided && axis < rank);
            data
        });
        let params = params.collect();
        let output =
            |layout| BufferData::new(case, rng, layout, ParamRole::Data(Distribution::Small), case.shape.clone());
        let outputs = kernel.signature.outputs.iter().map(output).collect();
        let is_known = !case.loaded_graph.as_ref().is_some_and(may_expose_nan_bits);
        let mut expected = Self { is_known, params, outputs, elements: Vec::new() };

        let mut stale = (0..2).all(|_| expected.evaluate_elements(case, program, true));
        if case.truncates_buffer {
            let extents = expected.params.iter_mut().flat_map(|data| &mut data.extents);
            if let Some(extent) = rng.choice(extents.collect::<Vec<_>>()) {
                *extent = extent.saturating_sub(rng.pick(&[1, 1, 1, 2, 7, 40]));
            }
            stale = true;
        }
        if stale {
            expected.evaluate_elements(case, program, false);
        }
        if let Some(stop) = expected.find_stop(case).filter(|_| case.diverges) {
            let params = expected.params.iter_mut().filter(|data| data.role == ParamRole::Stop);
            params.for_each(|data| data.position = case.get_position(stop));
        }
        expected
    }

    /// The flat index of the element at which a sequential run of `case` stops: the first that faults or matches.
    pub fn find_stop(&self, case: &Case) -> Option<usize> {
        let search_value = case.get_search_value().map(u64::from);
        self.elements
            .iter()
            .position(|element| element.as_ref().ok().is_none_or(|fields| Some(fields[0]) == search_value))
    }

    /// The flat index of the first element that faults.
    pub fn find_first_fault(&self) -> Option<usize> {
        self.elements.iter().position(Result::is_err)
    }

    /// Evaluates the elements in reverse order, because the last one usually reads the highest indices. Returns whether
    /// a buffer grew after some element was evaluated, which makes the results stale.
    fn evaluate_elements(&mut self, case: &Case, program: &Program, may_grow: bool) -> bool {
        let (mut interpreter, mut stale) = (Interpreter::default(), false);
        // Mutation or shrinking may leave an infinite loop.
        let max_steps = if case.loaded_graph.is_some() { 20_000 } else { 1 << 26 };
        self.elements.clear();
        for k in (0..case.len()).rev() {
            let (offset, position) = (case.get_element_index(k), case.get_position(k));
            let result = loop {
                let element = ElementInputs { expected: self, offset, last_axis: Cell::new(0) };
                let Some(result) = interpreter.run_with_fuel(max_steps, program, &element, position) else {
                    self.is_known = false;
                    self.elements.clear();
                    return false;
                };
                let axis = element.last_axis.get();
                match result {
                    Err(fault) if may_grow && self.grow_buffer(case, program, &fault, axis) => {
                        stale |= k + 1 < case.len()
                    }
                    result => break result.map(Box::from),
                }
            };
            self.elements.push(result);
        }
        self.elements.reverse();
        stale
    }

    /// Extends the axis that `fault` exceeds, up to a size limit. Returns whether it did.
    fn grow_buffer(&mut self, case: &Case, program: &Program, fault: &Fault, axis: usize) -> bool {
        let param =
            program.graph().nodes.iter().take(usize::from(fault.location) + 1).rev().find_map(|node| match *node {
                Node::Load(Place { buffer: Buffer::Param(param), .. }) | Node::Extent { param, .. } => Some(param),
                _ => None,
            });
        let (needed, len) = match fault.kind {
            FaultKind::Index { index, len } => (index.saturating_add(1) as usize, len as usize),
            FaultKind::Range { end, len, .. } => (end as usize, len as usize),
            _ => return false,
        };
        let Some(data) = param.map(|param| &mut self.params[usize::from(param)]) else { return false };
        let max_element_count = match data.role {
            ParamRole::Short(_) => 70,
            ParamRole::Rows(_) => 2048 + (48 * case.len()).min(1 << 18),
            _ => 2048 + 10 * case.len(),
        };
        let other_extent_product: usize =
            data.extents.iter().enumerate().filter(|pair| pair.0 != axis).map(|pair| pair.1.max(&1)).product();
        let should_grow =
            data.extents.get(axis) == Some(&len) && needed > len && needed <= max_element_count / other_extent_product;
        if should_grow {
            data.extents[axis] = needed;
        }
        should_grow
    }
}
