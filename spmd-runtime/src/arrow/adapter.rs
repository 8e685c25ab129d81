//! The rewritten kernels of a handle, which are kept among its extensions.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use spmd_ir::graph::Graph;
use spmd_ir::types::LayoutKind;
use spmd_ir::types::ParamKind;
use spmd_ir::types::Scalar;

use super::rewrite::{NullHandling, ParamIndices, Rewrite, find_params_read_at_other_rows};
use crate::compile::definition::Definition;
use crate::compile::handle::Handle;
use crate::ending::Ending;
use crate::error::Error;
use crate::sync::AppendList;

/// What calls on Arrow arrays keep for one handle.
pub(super) struct ArrowState {
    adapters: AppendList<(Rewrite, Handle)>,
    /// Whether the kernel has faulted when it was run on null rows too.
    pub has_speculation_failed: AtomicBool,
}

pub(super) fn get_state(handle: &Handle) -> &ArrowState {
    handle.get_extension(|| ArrowState { adapters: AppendList::new(), has_speculation_failed: false.into() })
}

/// Returns the handle of the kernel after `rewrite`.
pub(super) fn get_adapter(handle: &Handle, rewrite: Rewrite) -> Result<&Handle, Error> {
    let adapters = &get_state(handle).adapters;
    if let Some((_, adapter)) = adapters.iter().find(|(other, _)| *other == rewrite) {
        return Ok(adapter);
    }
    let mut definition = Definition::new(rewrite.apply(handle.definition()))?;
    definition.is_from_macro = handle.definition().is_from_macro;
    let schedule = handle.instance.schedule.as_ref().map(|resolved| resolved.schedule.clone()).unwrap_or_default();
    let adapter = handle.derive_handle(Arc::new(definition), &schedule)?;
    Ok(&adapters.find_or_append(|(other, _)| *other == rewrite, (rewrite.clone(), adapter)).1)
}

/// Whether Arrow's arrays can hold the kernel's range and its results.
pub(super) fn is_arrow_compatible(graph: &Graph) -> bool {
    graph.signature.dims.len() == 1
        && graph.signature.outputs.iter().all(|output| matches!(output.kind, LayoutKind::Scalar(_)))
}

/// Whether `ending` must know which rows are null, and cannot merely skip them.
pub(super) fn needs_validity(ending: Ending) -> bool {
    matches!(ending, Ending::Collect | Ending::Min | Ending::Max)
}

/// Compiles each rewrite that a call on arrays with `ending` can need. If one fails, the call that needs it reports why.
pub(crate) fn prepare_adapters(handle: &Handle, ending: Ending) {
    let definition = handle.definition();
    let list_columns = |has_type: fn(Scalar) -> bool| -> ParamIndices {
        let slices = definition.iter_params(false).filter(|(_, param)| param.kind == ParamKind::Slice);
        slices
            .filter(|(_, param)| matches!(param.layout.kind, LayoutKind::Scalar(ty) if has_type(ty)))
            .map(|(index, _)| index as u16)
            .collect()
    };
    let columns = list_columns(|_| true);
    if ending == Ending::Run || columns.is_empty() || !is_arrow_compatible(&definition.graph) {
        return;
    }
    let mut traceable = find_params_read_at_other_rows(&definition.graph);
    traceable.retain(|param| columns.contains(param));
    for booleans in iter_subsets(&list_columns(|ty| ty == Scalar::Bool)) {
        let prepare = |traced, nulls, ending| {
            let rewrite = Rewrite { booleans: booleans.clone(), traced, nulls };
            _ = get_adapter(handle, rewrite).and_then(|adapter| adapter.prepare_ending(ending));
        };
        if !booleans.is_empty() {
            prepare(ParamIndices::new(), NullHandling::Absent, ending);
        }
        for traced in iter_subsets(&traceable) {
            if needs_validity(ending) && !traced.is_empty() {
                prepare(traced, NullHandling::ComputeValidity, Ending::Collect);
            } else {
                prepare(traced, NullHandling::skip_for(definition, ending), ending);
            }
        }
    }
}

/// Iterates over the subsets of `params`. Of more than three parameters, it yields only the empty and the full set.
fn iter_subsets(params: &[u16]) -> impl Iterator<Item = ParamIndices> {
    let bits = if params.len() <= 3 { params.len() } else { 1 };
    (0..1 << bits).map(move |set| (0..params.len()).filter(|k| set >> (k % bits) & 1 != 0).map(|k| params[k]).collect())
}
