//! The code that is specialized on the layout of a call. [`spmd_ir::traversal`] chooses it.

use spmd_ir::traversal::{
    CallLayout, RewrittenKernel, Traversal, TraversalPlan, choose_traversal, create_partial_sums,
};

use super::instance::Instance;
use super::pipeline::{CodeKey, Compilation};
use super::variants::{VariantTable, compile_code};
use crate::codegen::Code;
use crate::sync::AppendList;

/// Past this many layouts for one ending, a call with another runs in row-major order.
const MAX_LAYOUTS: usize = 32;

/// A traversal with its code.
pub(crate) struct TraversalCode {
    pub traversal: Traversal,
    pub results: Code,
    /// The code that only makes the checks, if a call needs it.
    pub checks: Option<Code>,
}

/// The code that beats the row-major code, where there is any.
pub(super) struct TraversalTable {
    layouts: AppendList<(CodeKey, CallLayout, Option<TraversalCode>)>,
    partial_sums: AppendList<(CodeKey, Option<Code>)>,
}

impl TraversalTable {
    pub fn new() -> Self {
        Self { layouts: AppendList::new(), partial_sums: AppendList::new() }
    }

    /// Returns the code of [`create_partial_sums`], for calls that would otherwise run the code for `key`.
    pub fn select_partial_sums(&self, (instance, variants): (&Instance, &VariantTable), key: CodeKey) -> Option<&Code> {
        if let Some((_, code)) = self.partial_sums.iter().find(|entry| entry.0 == key) {
            return code.as_ref();
        }
        let target = (!variants.is_complete(key)).then(|| variants.target())?;
        let compile = Compilation::new(instance, target, target.backend()?, key);
        let code = create_partial_sums(&compile.create_request())
            .and_then(|kernel| compile_code(Compilation { rewritten: Some(&kernel), ..compile }).ok()?.ok());
        self.partial_sums.find_or_append(|entry| entry.0 == key, (key, code)).1.as_ref()
    }

    /// Returns the code for calls that have `layout`, and would otherwise run the code for `key`.
    pub fn select_code(
        &self,
        (instance, variants): (&Instance, &VariantTable),
        key: CodeKey,
        layout: &CallLayout,
    ) -> Option<&TraversalCode> {
        let is_match = |entry: &(CodeKey, CallLayout, _)| entry.0 == key && entry.1 == *layout;
        if let Some((.., code)) = self.layouts.iter().find(|entry| is_match(entry)) {
            return code.as_ref();
        } else if variants.is_complete(key) || self.layouts.iter().filter(|entry| entry.0 == key).count() >= MAX_LAYOUTS
        {
            return None;
        }
        let target = variants.target();
        let code = compile_traversal(Compilation::new(instance, target, target.backend()?, key), layout);
        self.layouts.find_or_append(is_match, (key, layout.clone(), code)).2.as_ref()
    }
}

/// Chooses a traversal, and compiles it. If that fails, as past a limit, the row-major code still serves the call.
fn compile_traversal(compile: Compilation<'_>, layout: &CallLayout) -> Option<TraversalCode> {
    let plan = compile.instance.definition.run_pass(|| choose_traversal(&compile.create_request(), layout));
    let TraversalPlan { traversal, kernel, checks } = plan?;
    let compile_kernel = |kernel: &RewrittenKernel| {
        compile_code(Compilation { rewritten: Some(kernel), traversal: Some(&traversal), ..compile }).ok()?.ok()
    };
    // A fault makes the results of every other ending void, so they need no checks beforehand.
    let checks = match checks.filter(|_| compile.key.ending.has_outputs() || kernel.sink.search_value().is_some()) {
        Some(checks) => Some(compile_kernel(&checks)?),
        None => None,
    };
    Some(TraversalCode { results: compile_kernel(&kernel)?, checks, traversal })
}
