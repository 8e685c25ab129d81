//! A kernel at a limit compiles and runs, and one over it is rejected, both in bounded memory, time and stack.

use std::fmt::Debug;

use spmd::dynamic::{Arg, DynKernel, Graph, Layout, ParamKind, Scalar};
use spmd::{Dim, Error, ErrorKind, Options, Schedule, Target};
use spmd_ir::graph::{Node, NodeId, Projection, VarId};
use spmd_ir::limits::*;
use spmd_ir::types::{Binary, Compare};

use crate::common::{list_targets, on_every_target};
use crate::subprocess::run_with_limits;
use crate::writer::Writer;

/// The results for `x = 0..70`, with `x` passed for every parameter.
fn run_graph(graph: &Graph, options: &Options) -> Result<Vec<u64>, Error> {
    let (kernel, x) = (DynKernel::new(graph.clone())?, Vec::from_iter(0..70_u64));
    kernel.compile(options, &[])?.with(&vec![Arg::from(&x); graph.signature.params.len()]).collect(x.len())
}

fn assert_runs(graph: &Graph, expected: impl Fn(u64) -> u64) {
    let expected = Vec::from_iter((0..70).map(expected));
    on_every_target(|options| run_graph(graph, options).map(|results| assert_eq!(results, expected)));
}

fn assert_error(result: Result<impl Debug, Error>, kind: ErrorKind, message: &str) {
    let error = result.expect_err(message);
    assert!(error.kind() == kind && error.to_string().contains(message), "{error:?}");
}

fn assert_rejected(graph: &Graph, target: Target, message: &str) {
    assert_error(run_graph(graph, &Options::default().target(target)), ErrorKind::Limit, message);
}

fn assert_rejected_on_every_target(graph: &Graph, message: &str) {
    list_targets().into_iter().for_each(|target| assert_rejected(graph, target, message));
}

/// Checks that each compiler rejects `graph` under the schedule of [`build_widest_schedule`].
fn assert_rejected_with_widest_schedule(graph: &Graph, kind: ErrorKind, message: &str) {
    for target in list_targets().into_iter().filter(|&target| target != Target::Interpreter) {
        assert_error(
            run_graph(graph, &Options::default().target(target).schedule(build_widest_schedule())),
            kind,
            message,
        );
    }
}

/// 512 lanes, in which a value takes 4 KiB.
fn build_widest_schedule() -> Schedule {
    Schedule::new().split("i", "io", "ii", 64).vectorize("ii").unroll("io", 8)
}

/// The kernel that `body` writes, given `x[i]` and the variable that holds the result.
fn build_kernel(body: impl FnOnce(&mut Writer, NodeId, VarId)) -> Graph {
    let mut w = Writer::new();
    let (x, result) = (w.load_x(w.i), w.var());
    body(&mut w, x, result);
    w.finish_with(result)
}

/// `result += x`, `count` times.
fn build_additions(count: usize) -> Graph {
    build_kernel(|w, x, result| (0..count).for_each(|_| w.add_to(result, x)))
}

#[test]
fn node_count_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_additions(1500), |x| 1500 * x);
        assert_rejected(&build_additions(MAX_NODES / 3), Target::Interpreter, "the number of nodes");
    });
}

/// `if x != 0 { result += x; if x != 1 { .. } }`.
fn build_nested_branches(depth: usize) -> Graph {
    build_padded_branches(depth, 0)
}

/// The same, with `padding` unused nodes in the innermost branch.
fn build_padded_branches(depth: usize, padding: usize) -> Graph {
    build_kernel(|w, x, result| {
        for level in 0..depth {
            let level = w.int(level as u64);
            let condition = w.push(Node::Compare(Compare::Ne, x, level));
            w.push(Node::If(condition));
            w.add_to(result, x);
        }
        (0..padding).for_each(|_| _ = w.int(0));
        (0..depth).for_each(|_| _ = w.push(Node::End));
    })
}

#[test]
fn branch_depth_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_nested_branches(48), |x| x * x.min(48));
        assert_runs(&build_nested_branches(MAX_NESTING), |x| x * x);
        assert_rejected_on_every_target(&build_nested_branches(MAX_NESTING + 1), "nesting of branches");
        assert_rejected_on_every_target(&build_nested_branches(100_000), "nesting of branches");
    });
}

#[test]
fn total_nesting_is_limited() {
    run_with_limits(|| {
        let (depth, max_node_count) = (128, MAX_TOTAL_NESTING / 128);
        assert!(DynKernel::new(build_padded_branches(depth, max_node_count - 1000)).is_ok());
        assert_rejected(&build_padded_branches(depth, max_node_count), Target::Interpreter, "nesting of all nodes");
    });
}

/// `if x == 0 { return }  result += x;  if x == 1 { return }  ..`
fn build_early_returns(count: usize) -> Graph {
    build_kernel(|w, x, result| {
        w.region(Node::Block, |w, function| {
            for level in 0..count {
                let level = w.int(level as u64);
                let ends = w.push(Node::Compare(Compare::Eq, x, level));
                w.jump_if(ends, Node::Break(function));
                w.add_to(result, x);
            }
        });
    })
}

#[test]
fn early_exit_count_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_early_returns(200), |x| x * x);
        assert_rejected_on_every_target(&build_early_returns(50_000), "early exits");
    });
}

/// Loops that each repeat until `result`, which the innermost one counts up, has passed `x`.
fn build_nested_loops(depth: usize) -> Graph {
    build_kernel(|w, x, result| {
        let (one, loops) = (w.int(1), Vec::from_iter((0..depth).map(|_| w.push(Node::Loop))));
        w.add_to(result, one);
        for label in loops.into_iter().rev() {
            let count = w.get(result);
            let done = w.push(Node::Compare(Compare::Lt, x, count));
            w.jump_if(done, Node::Break(label));
            w.push(Node::End);
        }
    })
}

#[test]
fn loop_depth_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_nested_loops(MAX_LOOP_NESTING), |x| x + 1);
        assert_rejected_on_every_target(&build_nested_loops(MAX_LOOP_NESTING + 1), "nesting of loops");
    });
}

#[test]
fn nested_loop_unrolling_is_bounded() {
    /// `4.pow(depth)` iterations with constant trip counts, which no element of the range executes.
    fn add_nested_loops(w: &mut Writer, depth: usize, x: NodeId, result: VarId) {
        if depth == 0 {
            w.add_to(result, x)
        } else {
            w.counted_loop(4, |w, _, _| add_nested_loops(w, depth - 1, x, result))
        }
    }
    run_with_limits(|| {
        let graph = build_kernel(|w, x, result| {
            let unreached = w.int(1000);
            let is_reached = w.push(Node::Compare(Compare::Eq, x, unreached));
            w.region(Node::If(is_reached), |w, _| add_nested_loops(w, MAX_LOOP_NESTING, x, result));
        });
        assert_runs(&graph, |_| 0);
    });
}

/// `let mut a = [0; len]; a[x] = x; a[x] + a[len - 1]`.
fn build_local_array(len: usize) -> Graph {
    build_kernel(|w, x, result| {
        let (array, last) = (w.local(Layout::scalar(Scalar::U64).array(len as u32)), w.int(len as u64 - 1));
        w.store(array, &[Projection::Index(x)], x);
        for index in [x, last] {
            let element = w.load(array, &[Projection::Index(index)]);
            w.add_to(result, element);
        }
    })
}

#[test]
fn local_array_size_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_local_array(4096), |x| x);
        assert_runs(&build_local_array(MAX_LOCAL_BYTES / 8), |x| x);
        assert_rejected_on_every_target(&build_local_array(MAX_LOCAL_BYTES / 8 + 1), "local arrays");
        assert_rejected_on_every_target(&build_local_array(u32::MAX as usize), "bytes of a type");
    });
}

/// `count` values that are all live at once: the sum of `x ^ k`, added last to first.
fn build_live_values(count: u64) -> Graph {
    build_kernel(|w, x, result| {
        let term = |k| {
            let k = w.int(k << 40);
            w.push(Node::Binary(Binary::Xor, x, k))
        };
        let terms = Vec::from_iter((0..count).map(term));
        terms.iter().chain(terms.iter().rev()).for_each(|&term| w.add_to(result, term));
    })
}

#[test]
fn frame_size_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_live_values(500), |x| (0..500).map(|k| 2 * (x ^ k << 40)).sum());
        assert_rejected_with_widest_schedule(&build_live_values(280), ErrorKind::Limit, "stack frame");
    });
}

#[test]
fn disjoint_live_ranges_share_spill_slots() {
    run_with_limits(|| {
        let graph = build_kernel(|w, x, result| {
            for k in 0..180 {
                let (sum, k) = (w.get(result), w.int(k));
                let mixed = w.push(Node::Binary(Binary::Xor, sum, k));
                w.set(result, mixed);
                w.add_to(result, x);
            }
        });
        let expected = Vec::from_iter((0..70).map(|x| (0..180).fold(0, |sum, k| (sum ^ k) + x)));
        on_every_target(|options| {
            run_graph(&graph, &options.clone().schedule(build_widest_schedule()))
                .map(|results| assert_eq!(results, expected))
        });
    });
}

#[test]
fn vector_instruction_count_is_limited() {
    run_with_limits(|| {
        assert_rejected_with_widest_schedule(&build_additions(100_000), ErrorKind::Schedule, "number of instructions");
        // These are few, but each register of each takes dozens of instructions.
        let costly = build_kernel(|w, x, result| {
            let divisor = w.int(1_000_003);
            for _ in 0..7000 {
                w.add_to(result, x);
                let sum = w.get(result);
                let rest = w.push(Node::Binary(Binary::Rem, sum, divisor));
                w.set(result, rest);
            }
        });
        // One compiler is enough, since a debug build takes seconds to reach the limit.
        if let Some(fastest) = list_targets().pop().filter(|&target| target != Target::Interpreter) {
            let result = run_graph(&costly, &Options::default().target(fastest).schedule(build_widest_schedule()));
            assert_error(result, ErrorKind::Schedule, "number of instructions");
        }
    });
}

/// The sum of element `i` of `count` slices.
fn build_parameter_sum(count: usize) -> Graph {
    build_kernel(|w, x, result| {
        w.set(result, x);
        for _ in 1..count {
            let slice = w.param("y", ParamKind::Slice, Layout::scalar(Scalar::U64));
            let element = w.load(slice, &[Projection::Index(w.i)]);
            w.add_to(result, element);
        }
    })
}

#[test]
fn parameter_count_is_limited() {
    run_with_limits(|| {
        assert_runs(&build_parameter_sum(MAX_PARAMS), |x| x * MAX_PARAMS as u64);
        assert_rejected_on_every_target(&build_parameter_sum(MAX_PARAMS + 1), "number of parameters");
    });
}

#[test]
fn variables_types_and_results_are_limited() {
    run_with_limits(|| {
        let variables = build_kernel(|w, _, _| (0..MAX_VARS).for_each(|_| _ = w.var()));
        assert_rejected_on_every_target(&variables, "number of variables");
        let deep = (0..=MAX_LAYOUT_DEPTH).fold(Layout::scalar(Scalar::U8), |layout, _| layout.array(1));
        assert_rejected_on_every_target(&build_kernel(|w, _, _| _ = w.local(deep)), "nesting of a type");
        let mut wide = build_additions(1);
        wide.signature.outputs[0] = Layout::scalar(Scalar::U8).array(MAX_RESULT_SCALARS as u32 + 1);
        assert_rejected_on_every_target(&wide, "primitives in the result");
    });
}

#[test]
fn phi_count_is_limited() {
    run_with_limits(|| {
        let graph = build_kernel(|w, x, result| {
            let vars = Vec::from_iter((0..10_000).map(|_| w.var()));
            for level in 0..1000 {
                let condition = w.compare_below(x, 2000 - level);
                w.push(Node::If(condition));
            }
            vars.iter().for_each(|&var| w.set(var, x));
            (0..1000).for_each(|_| _ = w.push(Node::End));
            for var in vars {
                let value = w.get(var);
                w.add_to(result, value);
            }
        });
        assert_rejected(&graph, Target::Interpreter, "values that leave branches");
    });
}

/// Defines a helper for each name, which calls the previous one at an expression depth of 200.
macro_rules! define_call_chain {
    ([$($nots:tt)*] $last:ident) => {};
    ([$($nots:tt)*] $below:ident $name:ident $($rest:ident)*) => {
        #[spmd::function]
        fn $name(x: usize) -> usize {
            $($nots)* $($nots)* $($nots)* $($nots)* $below(x)
        }
        define_call_chain!([$($nots)*] $name $($rest)*);
    };
}

#[spmd::function]
fn increment(x: usize) -> usize {
    x + 1
}

define_call_chain!([!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!] increment
    a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8
    deepest too_deep
);

#[test]
fn expression_depth_is_limited() {
    #[spmd::kernel]
    fn call_deepest(i: Dim) -> usize {
        deepest(i)
    }
    #[spmd::kernel]
    fn call_too_deep(i: Dim) -> usize {
        too_deep(i)
    }
    run_with_limits(|| {
        on_every_target(|options| {
            assert_error(call_too_deep::compile(options), ErrorKind::Limit, "depth of expressions");
            call_deepest::compile(options)?.with().collect(3).map(|results| assert_eq!(results, [1, 2, 3]))
        });
    });
}
