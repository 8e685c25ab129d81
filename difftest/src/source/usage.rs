//! Finds the items that a kernel references.

use std::collections::{BTreeSet, HashSet};

use spmd_ir::graph::Buffer;
use spmd_ir::types::Param;

use crate::kernel::{ExprKind, Function, Kernel};

/// The items that a kernel references. The others, which shrinking fields behind, are not written.
#[derive(Default)]
pub struct Usage {
    pub buffers: HashSet<Buffer>,
    pub helpers: BTreeSet<usize>,
    pub previous: bool,
}

impl Usage {
    pub fn from_kernel(kernel: &Kernel) -> Self {
        let mut usage = Self::default();
        usage.add_function(kernel, &kernel.main);
        usage
    }

    fn add_function(&mut self, kernel: &Kernel, function: &Function) {
        function.for_each_expr(&mut |expr| match expr.kind {
            ExprKind::Load(ref path) | ExprKind::SubsliceLoad(ref path) => _ = self.buffers.insert(path.buffer),
            ExprKind::Extent(param, _) => _ = self.buffers.insert(Buffer::Param(param)),
            ExprKind::Previous(_) => self.previous = true,
            ExprKind::Call(helper) if self.helpers.insert(helper) => self.add_function(kernel, &kernel.helpers[helper]),
            _ => {}
        });
    }

    /// The parameters that are referenced, with their indices.
    pub fn iter_params<'a>(&self, kernel: &'a Kernel) -> impl Iterator<Item = (usize, &'a Param)> {
        kernel.signature.params.iter().enumerate().filter(|&(k, _)| self.buffers.contains(&Buffer::Param(k as u16)))
    }
}
