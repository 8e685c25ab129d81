//! A random kernel with a random call of it. A seed determines both.

use fastrand::Rng;
use spmd::{Ending, Error, Options, Schedule, Target};
use spmd_ir::graph::Graph;

use crate::generate::{self, ResultKind};
use crate::kernel::{Kernel, ParamRole};
use crate::schedule;
use crate::values::RngExt;

/// The maximum number of expressions in a kernel.
const MAX_EXPRESSION_COUNT: usize = 4000;

/// One test.
#[derive(Clone, Debug)]
pub struct Case {
    /// The seed that the case, and the data of its arguments, come from.
    pub seed: u64,
    pub(crate) kernel: Kernel,
    /// A graph loaded from mutated bytes. If present, only the signature and the roles of `kernel` are used.
    pub(crate) loaded_graph: Option<Graph>,
    pub(crate) shape: Vec<usize>,
    pub(crate) origin: Vec<usize>,
    pub(crate) ending: Ending,
    /// Whether compiled code is called without the runtime, and so without `par` or a schedule.
    pub(crate) is_direct: bool,
    pub(crate) par: bool,
    /// The steps of a schedule; none for the default.
    pub schedule: Vec<String>,
    /// Whether views and outputs may have any strides.
    pub(crate) is_strided: bool,
    /// If the views and the outputs are mostly dense: the seeds that order the axes of the former and of the latter.
    pub(crate) axis_order_seeds: Option<[u64; 2]>,
    /// Whether one buffer is shorter than the kernel needs.
    pub(crate) truncates_buffer: bool,
    /// Whether the elements after a fault or a match loop forever. This needs a [`ParamRole::Stop`] parameter.
    pub(crate) diverges: bool,
}

impl Case {
    /// The case of `seed`.
    pub fn new(seed: u64) -> Self {
        let (case, rng) = (Self::generate_unmutated(seed), &mut Rng::with_seed(seed.rotate_left(32)));
        if rng.one_in(32) { case.mutate_saved_bytes(rng).unwrap_or(case) } else { case }
    }

    /// The case of `seed` without byte mutation, which can be written as Rust source.
    pub fn generate_unmutated(seed: u64) -> Self {
        use Ending::*;
        let rng = &mut Rng::with_seed(seed);
        let ending =
            [Run, Sum, Min, Max, Any, All, Count, Position, Filter][rng.pick_weighted(&[40, 6, 2, 2, 1, 1, 1, 2, 2])];
        let is_grid = seed % 5 == 4 && !matches!(ending, Position | Filter);
        let rank_weights = if is_grid { [1, 12, 6, 1] } else { [26, 11, 2, 1] };
        let dim_count = if matches!(ending, Position | Filter) { 1 } else { 1 + rng.pick_weighted(&rank_weights) };
        let result_kind = match ending {
            Run => ResultKind::Values,
            Sum => ResultKind::Numbers,
            Min | Max => ResultKind::Number,
            _ => ResultKind::Bool,
        };
        let mut kernels = std::iter::repeat_with(|| generate::generate_kernel(rng, dim_count, result_kind, is_grid));
        let kernel = kernels
            .find(|kernel| kernel.count_expressions(&kernel.main) <= MAX_EXPRESSION_COUNT)
            .expect("the iterator is infinite");
        let size = kernel.count_expressions(&kernel.main);
        let case = Self::generate_call(seed, rng, kernel, ending, size);
        if is_grid && size <= 300 { case.with_grid_layout(rng) } else { case }
    }

    /// Makes the call one that chooses its own traversal: it has enough elements, short axes, and arrays in any order.
    fn with_grid_layout(mut self, rng: &mut Rng) -> Self {
        let long_axis = rng.usize(..self.shape.len());
        let extents = &[1, 2, 3, 3, 3, 4, 5, 8, 12, 17, 33, 70][..[12, 12, 10, 7][self.shape.len() - 1]];
        self.shape.fill_with(|| rng.pick(extents));
        self.shape[long_axis] = 1;
        self.shape[long_axis] = rng.usize(256..900).div_ceil(self.len()).max(rng.pick(&[1, 17, 17, 66]));
        let keeps_origin = rng.one_in(4) || self.kernel.roles.contains(&ParamRole::Origin);
        self.origin[1..].iter_mut().for_each(|start| *start *= usize::from(keeps_origin));
        let [first, second] = [(); 2].map(|()| if rng.bool() { 0 } else { rng.u64(..) });
        let axis_order_seeds = Some([first, if rng.bool() { first } else { second }]);
        Self { axis_order_seeds, is_strided: rng.one_in(8), is_direct: false, schedule: Vec::new(), ..self }
    }

    /// Generates a call of `kernel`, which has `size` expressions.
    pub(crate) fn generate_call(seed: u64, rng: &mut Rng, kernel: Kernel, ending: Ending, size: usize) -> Self {
        let dim_count = kernel.signature.dims.len();
        let (shape, is_long) = generate_shape(rng, dim_count, ending, size);
        let has_origin = rng.one_in(3);
        let mut origin: Vec<_> =
            (0..dim_count).map(|_| if has_origin { rng.pick(&[0, 1, 1, 2, 4, 5, 17]) } else { 0 }).collect();
        if kernel.roles.contains(&ParamRole::Origin) {
            let boundary = rng.pick(&[1 << 16, 1 << 24, 1 << 30, 1 << 31, 1 << 32, 1 << 53, (1 << 63) - 100_000]);
            origin[dim_count - 1] = boundary - rng.usize(..=shape[dim_count - 1].min(1000) + 8);
        }
        let schedule = if rng.one_in(5) { schedule::generate_schedule(rng, dim_count) } else { Vec::new() };
        let (par, is_strided, truncates_buffer) =
            (rng.one_in(if is_long { 2 } else { 10 }), rng.one_in(3), rng.one_in(10));
        let is_direct = ending == Ending::Run && !par && schedule.is_empty() && rng.bool();
        Self {
            diverges: kernel.roles.contains(&ParamRole::Stop),
            seed,
            kernel,
            loaded_graph: None,
            shape,
            origin,
            ending,
            is_direct,
            par,
            schedule,
            is_strided,
            axis_order_seeds: None,
            truncates_buffer,
        }
    }

    /// The kernel's graph.
    pub(crate) fn to_graph(&self) -> Graph {
        self.loaded_graph.clone().unwrap_or_else(|| self.kernel.to_graph())
    }

    /// Shortens the range, so that rustc parses the case's data quickly.
    pub fn shorten_rows(mut self) -> Self {
        let modulus = 70 / self.shape[..self.shape.len() - 1].iter().product::<usize>().clamp(1, 4);
        self.shape.iter_mut().for_each(|len| *len %= modulus);
        self
    }

    /// Replaces the schedule. `schedule` may be invalid for the kernel.
    pub fn with_schedule(self, schedule: &Schedule) -> Self {
        let schedule = schedule.to_string().split_terminator('.').map(String::from).collect();
        Self { schedule, is_direct: false, ..self }
    }

    /// The options that compile the case for `target`.
    pub(crate) fn to_options(&self, target: Target) -> Result<Options, Error> {
        Ok(Options::default().target(target).schedule(self.schedule.join(".").parse()?))
    }

    /// The result at which the ending stops, if it is a search.
    pub(crate) fn get_search_value(&self) -> Option<bool> {
        match self.ending {
            Ending::Any | Ending::Position => Some(true),
            Ending::All => Some(false),
            _ => None,
        }
    }

    /// The position of the element with flat index `k`, as the `Dim`s see it. Unused axes are 0.
    pub(crate) fn get_position(&self, k: usize) -> [u64; 4] {
        let index = self.get_element_index(k);
        std::array::from_fn(|axis| (index[axis] + self.origin.get(axis).unwrap_or(&0)) as u64)
    }

    /// The number of elements in the range.
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The index, relative to the origin, of the element with flat index `k`.
    pub(crate) fn get_element_index(&self, k: usize) -> [usize; 4] {
        unravel_index(k, &self.shape)
    }

    /// Whether a faulting run may write elements after the fault, or miss some before it.
    pub(crate) fn is_unordered(&self) -> bool {
        self.par || self.is_reordered() || self.schedule.iter().any(|step| step.starts_with("parallel"))
    }

    /// Whether the schedule may visit the elements in another order than row-major.
    pub(crate) fn is_reordered(&self) -> bool {
        self.schedule.iter().any(|step| schedule::may_reorder(step, self.shape.len()))
    }
}

/// Generates a shape for a kernel of `size` expressions, and returns whether it has thousands of elements.
fn generate_shape(rng: &mut Rng, dim_count: usize, ending: Ending, size: usize) -> (Vec<usize>, bool) {
    // Only a long range is parallelized, selects the variants for long inputs, or is summed in several blocks.
    let is_long = size <= 100 && rng.one_in(if ending == Ending::Sum { 30 } else { 1500 });
    let max_extent = if dim_count == 2 { 5 } else { 3 };
    let mut shape: Vec<_> = (1..dim_count).map(|_| rng.usize(1..=max_extent)).collect();
    if let Some(extent) = shape.last_mut().filter(|_| size <= 100 && rng.one_in(if is_long { 2 } else { 24 })) {
        *extent = rng.usize(6..if is_long { 200 } else { 20 });
    }
    let row_count: usize = shape.iter().product();
    shape.push(match rng.pick_weighted(&[8, 12, 8, 4, usize::from(size <= 40)]) {
        _ if is_long => (rng.usize(5_000..80_000) >> rng.u32(..3)) / row_count,
        0 => rng.usize(..20),
        1 => rng.usize(1..80),
        2 => (rng.pick(&[16, 32, 64, 64, 128, 256]) / row_count.next_power_of_two().min(4)) + rng.usize(..5) - 2,
        3 => rng.usize(60..400) / row_count,
        // Long enough for several iterations of the main loop, and for its alignment peeling.
        _ => rng.usize(500..2200) / row_count.min(2).max(row_count / 3),
    });
    // The longest axis may be any, which gives many short rows.
    if rng.one_in(4) {
        rng.shuffle(&mut shape);
    }
    (shape, is_long)
}

/// The `k`th index, in row-major order, of an array with these `extents`.
pub fn unravel_index(mut k: usize, extents: &[usize]) -> [usize; 4] {
    let mut index = [0; 4];
    for (index, extent) in index.iter_mut().zip(extents).rev() {
        (*index, k) = (k % extent, k / extent);
    }
    index
}
