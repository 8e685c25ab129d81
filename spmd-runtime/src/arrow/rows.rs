//! Runs a kernel over the rows of Arrow arrays. Where there are bitmaps, a [`Stage`] of the chunk driver converts them.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, MutableBuffer, NullBuffer};
use smallvec::SmallVec;
use spmd_ir::target::Variant;
use spmd_ir::types::Scalar;
use spmd_ir::types::{MAX_INLINE_BYTES, MAX_OUTPUTS};

use super::adapter::{get_adapter, get_state, is_arrow_compatible, needs_validity};
use super::bits::{SharedBitmap, intersect_validities, reserve_bools, unpack_bitmap};
use super::column::{ColumnValues, Columns, bind_columns, check_units};
use super::rewrite::{NullHandling, ParamIndices, Rewrite, find_params_read_at_other_rows};
use super::types::OutputColumn;
use crate::abi::Params;
use crate::abi::dynamic::Arg;
use crate::abi::outputs::RawOutput;
use crate::abi::params::{ArgumentWriter, Word};
use crate::abi::strides::is_large;
use crate::compile::Kernel;
use crate::compile::cache::{HandleGuard, TypedGuard};
use crate::compile::definition::Definition;
use crate::compile::handle::Handle;
use crate::ending::Ending;
use crate::error::{Error, ErrorKind};
use crate::execute::Stop;
use crate::execute::bind::{ArgumentBlock, write_argument_block};
use crate::execute::driver::Stage;
use crate::execute::job::Job;
use crate::execute::runner::Runner;
use crate::reuse::with_workspace;

/// A kernel with its arguments, of which some are arrays.
pub(crate) struct Rows<'a> {
    handle: HandleGuard<'a>,
    pub parallel: bool,
    pub allows_mixed_units: bool,
    row_count: usize,
    block: ArgumentBlock,
    variant: Variant,
    /// The owner of the large values that `block` points to.
    _owner: Option<Arc<dyn Send + Sync + 'a>>,
    columns: Columns<'a>,
    /// Which rows are valid, unless all are. A row that reads a null of `traced` is null too.
    nulls: Option<NullBuffer>,
    /// See [`Rewrite::traced`].
    traced: ParamIndices,
}

impl<'a> Rows<'a> {
    /// Binds a macro kernel. `arrays` has an item for each of `arguments`, and an array replaces that argument.
    pub fn from_typed<K: Kernel>(
        guard: TypedGuard<'a, K>,
        arguments: <K::Params as Params>::At<'a>,
        arrays: impl IntoIterator<Item = Option<&'a dyn Array>>,
    ) -> Result<Self, Error> {
        let owner = (size_of_val(&arguments) > MAX_INLINE_BYTES).then(|| Arc::new(arguments));
        let mut block = ArgumentBlock::new();
        block.resize(guard.handle().definition().argument_words, Word::uninit());
        let mut writer = ArgumentWriter::new(&mut block);
        K::Params::write_arguments(owner.as_deref().unwrap_or(&arguments), &mut writer);
        let variant = writer.variant;
        Self::new(guard.into_untyped(), (block, variant, owner.map(|owner| owner as _)), arrays)
    }

    /// Like [`Rows::from_typed`], for a kernel whose types are known only at run time.
    pub fn from_args(
        handle: &'a Handle,
        arguments: Vec<Arg<'a>>,
        arrays: Vec<Option<&'a dyn Array>>,
    ) -> Result<Self, Error> {
        let (mut block, owner) = (ArgumentBlock::new(), Arc::new(arguments));
        let variant = write_argument_block(handle.definition(), &owner, &mut block)?;
        Self::new(HandleGuard::Borrowed(handle), (block, variant, Some(owner)), arrays)
    }

    /// `block` is an argument block of the kernel, which `variant` covers. It points only into `owner`, and to what is
    /// borrowed for `'a`.
    fn new(
        handle: HandleGuard<'a>,
        (mut block, mut variant, owner): (ArgumentBlock, Variant, Option<Arc<dyn Send + Sync + 'a>>),
        arrays: impl IntoIterator<Item = Option<&'a dyn Array>>,
    ) -> Result<Self, Error> {
        let definition = handle.definition();
        if !is_arrow_compatible(&definition.graph) {
            return Err(definition
                .create_error(ErrorKind::Argument, "Arrow needs one `Dim`, and results that are numbers or `bool`"));
        }
        let columns = bind_columns(definition, arrays)?;
        let row_count = columns[0].array.len();
        for column in &columns {
            if let ColumnValues::Numbers(address) = column.values {
                replace_slice(&mut block, definition, column.param, [address, row_count]);
            }
        }
        variant.large |= is_large(8, &[row_count], &[1]);
        let nulls = intersect_validities(columns.iter().filter_map(|column| column.nulls))?;
        let mut traced = nulls.as_ref().map(|_| find_params_read_at_other_rows(&definition.graph)).unwrap_or_default();
        traced.retain(|param| columns.iter().any(|column| column.param == *param && column.nulls.is_some()));
        Ok(Self {
            handle,
            parallel: false,
            allows_mixed_units: false,
            row_count,
            block,
            variant,
            _owner: owner,
            columns,
            nulls,
            traced,
        })
    }

    pub fn definition(&self) -> &Definition {
        self.handle.definition()
    }

    /// Whether some row is valid. This is exact after an ending that [`needs_validity`].
    pub fn has_valid_row(&self) -> bool {
        self.nulls.as_ref().map_or(0, NullBuffer::null_count) < self.row_count
    }

    /// Calls `end` with the job for `ending`, which has no outputs, and with the row count.
    pub fn run_ending<T>(
        &mut self,
        ending: Ending,
        end: impl FnOnce(Job<'_>, usize) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let null_handling = self.resolve_nulls(ending)?;
        self.with_job(null_handling, &[], |job| end(job, self.row_count))
    }

    /// Computes the outputs.
    ///
    /// The values under a null are unspecified. A kernel without loops terminates on any values, so it runs on null rows
    /// too, which is faster, until that has once caused a fault.
    pub fn collect_columns(mut self) -> Result<Vec<OutputColumn>, Error> {
        let null_handling = self.resolve_nulls(Ending::Collect)?;
        let types: SmallVec<_, MAX_OUTPUTS> =
            self.definition().body.scalar_fields.iter().map(|field| field.ty).collect();
        if null_handling != NullHandling::Absent && !self.definition().has_loops {
            let has_failed = &get_state(&self.handle).has_speculation_failed;
            if !has_failed.load(Relaxed) {
                match self.fill_columns(&types, NullHandling::Absent) {
                    Err(error) if error.element().is_some() => has_failed.store(true, Relaxed),
                    outcome => return outcome,
                }
            }
        }
        self.fill_columns(&types, null_handling)
    }

    /// Checks the call, and chooses how `ending` handles nulls. If it needs the validity, this makes `nulls` exact.
    fn resolve_nulls(&mut self, ending: Ending) -> Result<NullHandling, Error> {
        self.definition().check_ending(ending)?;
        if !self.allows_mixed_units {
            check_units(self.definition(), &self.columns)?;
        }
        if needs_validity(ending) && !self.traced.is_empty() {
            let validity = self.fill_columns(&[Scalar::Bool], NullHandling::ComputeValidity)?.remove(0).values;
            self.nulls = Some(BooleanBuffer::new(validity, 0, self.row_count).into());
            self.traced.clear();
        }
        Ok(if self.nulls.is_some() { NullHandling::skip_for(self.definition(), ending) } else { NullHandling::Absent })
    }

    /// Collects the outputs of the kernel under `null_handling`, which must have these `types`.
    fn fill_columns(&self, types: &[Scalar], null_handling: NullHandling) -> Result<Vec<OutputColumn>, Error> {
        let len = self.row_count;
        let (mut buffers, mut bitmaps, mut outputs) = (Vec::new(), Vec::new(), SmallVec::<_, MAX_OUTPUTS>::new());
        for (index, &ty) in types.iter().enumerate() {
            let size = if ty == Scalar::Bool { 0 } else { len * ty.bytes() as usize };
            let mut buffer = MutableBuffer::try_with_capacity(size)
                .map_err(|_| Error::out_of_memory(format_args!("an output of {size} bytes")))?;
            outputs.push(RawOutput::new(buffer.as_mut_ptr().expose_provenance(), ty.bytes() as usize, &[len], &[1]));
            buffers.push((buffer, size));
            if ty == Scalar::Bool {
                bitmaps.push((index, SharedBitmap::new(len)?));
            }
        }
        // SAFETY: each numeric output is new and has the kernel's type, and the stage redirects each boolean one.
        self.with_job(null_handling, &bitmaps, |job| unsafe { job.store_outputs(Ending::Collect, &[0], &outputs) })?;
        let mut bitmaps = bitmaps.into_iter().map(|(_, bitmap)| bitmap.into_buffer());
        let columns = types.iter().zip(buffers).map(|(&ty, (mut buffer, size))| {
            // SAFETY: every row has been written, the null ones too.
            unsafe { buffer.set_len(size) };
            let bitmap = (ty == Scalar::Bool).then(|| bitmaps.next()).flatten();
            OutputColumn { ty, values: bitmap.unwrap_or_else(|| buffer.into()), len, nulls: self.nulls.clone() }
        });
        Ok(columns.collect())
    }

    /// Calls `end` with a job that handles nulls as `nulls` says, and packs its boolean outputs into `output_bitmaps`.
    fn with_job<T>(
        &self,
        nulls: NullHandling,
        output_bitmaps: &[(usize, SharedBitmap)],
        end: impl FnOnce(Job<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let booleans: ParamIndices = self.iter_boolean_columns().map(|(param, _)| param).collect();
        let is_rewritten = nulls != NullHandling::Absent || !booleans.is_empty();
        let rewrite = is_rewritten.then(|| Rewrite { booleans, traced: self.traced.clone(), nulls });
        let handle = rewrite.map_or(Ok(&*self.handle), |rewrite| get_adapter(&self.handle, rewrite))?;
        let validity = self.nulls.as_ref().filter(|_| nulls != NullHandling::Absent);
        let (stage, mut block) =
            (BitmapStage { rows: self, is_rewritten, validity, output_bitmaps }, self.block.clone());
        // SAFETY: the block is valid for the kernel. For a rewritten one, the stage replaces it before each batch.
        let job = unsafe { Job::new(handle, &mut block, 1, self.variant, self.parallel) };
        end(if is_rewritten || !output_bitmaps.is_empty() { job.with_stage(&stage) } else { job })
    }

    /// Iterates over each boolean array's parameter and values.
    fn iter_boolean_columns(&self) -> impl Iterator<Item = (u16, &BooleanBuffer)> {
        self.columns.iter().filter_map(|column| match column.values {
            ColumnValues::Bits(bitmap) => Some((column.param, bitmap)),
            ColumnValues::Numbers(_) => None,
        })
    }
}

/// Sets the address and the length of the slice parameter at index `param`.
fn replace_slice(block: &mut [Word], definition: &Definition, param: u16, slice: [usize; 2]) {
    let offset = definition.signature().params[usize::from(param)].offset as usize;
    block[offset / 8..][..2].copy_from_slice(&slice.map(Word::new));
}

/// Unpacks the input bitmaps before each batch, and packs the boolean outputs after it.
struct BitmapStage<'r> {
    rows: &'r Rows<'r>,
    is_rewritten: bool,
    validity: Option<&'r NullBuffer>,
    /// The index and the bitmap of each boolean output.
    output_bitmaps: &'r [(usize, SharedBitmap)],
}

/// The buffers that a thread reuses from one batch to the next.
#[derive(Default)]
struct Workspace {
    block: ArgumentBlock,
    validity: Vec<bool>,
    inputs: Vec<Vec<bool>>,
    outputs: [Vec<bool>; MAX_OUTPUTS],
}

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl BitmapStage<'_> {
    /// Unpacks the bitmaps of `batch`, and builds the argument block that [`Rewrite`] describes.
    fn build_block(&self, batch: &Range<usize>, Workspace { block, validity, inputs, .. }: &mut Workspace) {
        let rows = self.rows;
        let unpack = |bitmap, bools: &mut Vec<bool>| {
            unpack_bitmap(bitmap, batch.clone(), reserve_bools(bools, batch.len()));
            [bools.as_ptr().expose_provenance(), batch.len()]
        };
        block.clone_from(&rows.block);
        inputs.resize_with(inputs.len().max(rows.columns.len()), Vec::new);
        for ((param, bitmap), bools) in rows.iter_boolean_columns().zip(inputs) {
            replace_slice(block, rows.definition(), param, unpack(bitmap, bools));
        }
        block.extend([batch.start, rows.row_count].map(Word::new));
        block.extend(self.validity.map_or([1, 0], |nulls| unpack(nulls.inner(), validity)).map(Word::new));
        let traced = rows.columns.iter().filter(|column| rows.traced.contains(&column.param));
        for bitmap in rows
            .iter_boolean_columns()
            .map(|(_, bitmap)| bitmap)
            .chain(traced.flat_map(|column| Some(column.nulls?.inner())))
        {
            let bytes = &bitmap.values()[bitmap.offset() / 8..(bitmap.offset() + rows.row_count).div_ceil(8)];
            block.extend([bytes.as_ptr().expose_provenance(), bytes.len(), bitmap.offset() % 8].map(Word::new));
        }
    }
}

impl Stage for BitmapStage<'_> {
    fn run_batch(
        &self,
        runner: &mut Runner<'_>,
        batch: Range<u64>,
        run: &mut dyn FnMut(&mut Runner<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let batch = batch.start as usize..batch.end as usize;
        with_workspace(&WORKSPACE, |workspace| {
            if self.is_rewritten {
                self.build_block(&batch, workspace);
                // SAFETY: the block is as the rewritten kernel expects for this batch, and outlives `run`.
                unsafe { runner.set_arguments(&workspace.block) };
            }
            for (index, _) in self.output_bitmaps {
                let bools = reserve_bools(&mut workspace.outputs[*index], batch.len());
                // SAFETY: the buffer holds a `bool` for each row of the batch, and outlives `run`.
                unsafe {
                    runner.set_output_origin(*index, bools.as_mut_ptr().expose_provenance().wrapping_sub(batch.start))
                };
            }
            run(runner)?;
            for (index, bitmap) in self.output_bitmaps {
                bitmap.pack_bools(batch.start, reserve_bools(&mut workspace.outputs[*index], batch.len()));
            }
            Ok(())
        })
    }
}
