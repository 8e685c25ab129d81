//! Memoized calls, which a loop repeats only when their last argument changes.
//!
//! One block of a random generator holds several draws. Value numbering shares it in straight-line code, and
//! memoization does in a loop.

use std::collections::HashMap;
use std::ptr;

use super::library::Callee;
use crate::graph::builder::{BuildResult, GraphBuilder, TypedNode, TypedVar, Value};
use crate::graph::{Buffer, Graph, Node, NodeId, Projection};
use crate::types::{Binary, Compare, Scalar, Unary};

/// An argument that depends on more nodes than this is assumed not to be invariant.
const MAX_INVARIANT_NODES: usize = 64;

/// The address of a helper, and its invariant arguments.
type CallSignature = (usize, Vec<Value>);

/// The variables that hold the last key and result of the calls with one signature.
struct Memo {
    is_valid: TypedVar,
    key: TypedVar,
    result: Option<Value>,
}

/// An open region that runs if a memo does not hold the result for `key`.
pub(super) struct Miss {
    signature: CallSignature,
    key: TypedNode,
    memo: Memo,
}

pub(super) struct MemoTable {
    memos: HashMap<CallSignature, Memo>,
    /// The number of loops that were open when linking began.
    outer_loop_count: usize,
}

impl MemoTable {
    pub fn new(builder: &GraphBuilder) -> Self {
        Self { memos: HashMap::new(), outer_loop_count: builder.emit.open_loops().len() }
    }

    /// Forgets all memos, because nodes have been rolled back.
    pub fn clear(&mut self) {
        self.memos.clear();
    }

    /// Opens the region in which to call `helper`, unless memoizing the call would gain nothing.
    pub fn begin_miss(&mut self, builder: &mut GraphBuilder, helper: &Callee, arguments: &[Value]) -> Option<Miss> {
        let (last @ &Value::Scalar(key), others) = arguments.split_last()? else { return None };
        let is_invariant = |value: &Value| matches!(value, Value::Scalar(s) if is_invariant(builder.graph(), s.node));
        let is_in_loop = builder.emit.open_loops().len() > self.outer_loop_count;
        if !is_in_loop || is_invariant(last) || !others.iter().all(is_invariant) {
            return None;
        }
        let (emit, signature) = (&mut builder.emit, (ptr::from_ref(helper).addr(), others.to_vec()));
        let memo = self.memos.remove(&signature).unwrap_or_else(|| Memo {
            is_valid: emit.declare_variable(Scalar::Bool),
            key: emit.declare_variable(key.ty),
            result: None,
        });
        let (is_valid, last_key) = (emit.get(memo.is_valid), emit.get(memo.key));
        let (is_empty, has_changed) = (emit.unary(Unary::Not, is_valid), emit.compare(Compare::Ne, key, last_key));
        let is_miss = emit.binary(Binary::Or, is_empty, has_changed);
        emit.begin_if(is_miss);
        Some(Miss { signature, key, memo })
    }

    /// Stores the call's `result`, closes the region, and returns the memoized result.
    pub fn end_miss(&mut self, builder: &mut GraphBuilder, miss: Miss, result: Value) -> BuildResult {
        let Miss { signature, key, mut memo } = miss;
        builder.write_result(&mut memo.result, result)?;
        builder.emit.end_region();
        let is_valid = builder.emit.bool_constant(true);
        builder.emit.set(memo.is_valid, is_valid);
        builder.emit.set(memo.key, key);
        let result = memo.result.clone().expect("the result was written");
        self.memos.insert(signature, memo);
        builder.read(result)
    }
}

/// Whether `node` has the same value each time that one element executes it.
fn is_invariant(graph: &Graph, node: NodeId) -> bool {
    let mut pending = vec![node];
    for _ in 0..=MAX_INVARIANT_NODES {
        let Some(node) = pending.pop() else { return true };
        match graph.nodes[node.index()] {
            Node::Const(..) | Node::Dim(_) | Node::Extent { .. } | Node::Previous(_) => {}
            Node::Unary(_, a) | Node::Cast(_, a) | Node::Bitcast(_, a) => pending.push(a),
            Node::Binary(_, a, b) | Node::Compare(_, a, b) => pending.extend([a, b]),
            Node::Select(a, b, c) | Node::MulAdd(a, b, c) => pending.extend([a, b, c]),
            Node::Load(ref place) if !matches!(place.buffer, Buffer::Local(_)) => {
                pending.extend(place.path.iter().filter_map(Projection::as_index));
            }
            _ => return false,
        }
    }
    false
}
