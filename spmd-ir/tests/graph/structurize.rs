//! The loop IR that common control flow and accesses translate to.

use expect_test::{Expect, expect};
use spmd_ir::graph::{Buffer, CheckKind, Graph, GraphError, Node, NodeId, Projection};
use spmd_ir::limits::MAX_NESTING;
use spmd_ir::ssa::{KernelBody, Level, Op};
use spmd_ir::types::{Binary, Compare, Layout, ParamKind, Scalar};

use crate::writer::{Writer, enum_layout, filter_layout};

fn assert_loop_ir(graph: &Graph, expected: Expect) {
    let body = KernelBody::new(graph).unwrap();
    body.function.verify(Level::Loop).unwrap();
    expected.assert_eq(&body.function.display(&body.signature, &[]).to_string());
}

#[test]
fn loop_has_phis_only_for_loop_carried_variables() {
    let mut w = Writer::new();
    let (sum, temporary) = (w.var(), w.var());
    w.counted_loop(10, |w, label, k| {
        let small = w.compare_below(k, 3);
        w.jump_if(small, Node::Continue(label));
        let element = w.load_x(k);
        w.set(temporary, element);
        let element = w.get(temporary);
        w.add_to(sum, element);
    });
    assert_loop_ir(
        &w.finish_with(sum),
        expect![[r#"
            v0: u64 = extent x
            v1: u64 = base x
            v2 <- 0
            v3 <- 0
            'l0: loop {
                v2: u64 = phi
                v3: u64 = phi
                v4: bool = le 10, v3
                v11 <- v2
                exit 'l0 if v4
                v5: u64 = add v3, 1
                v6: bool = lt v3, 3
                if v6 {
                    v10 <- v2
                } else {
                    v7: u64 = bound v3, v0
                    v8: u64 = load [v1 + v7 * 8]
                    v9: u64 = add v2, v8
                    v10 <- v9
                }
                v10: u64 = phi
                v2 <- v10
                v3 <- v5
            }
            v11: u64 = phi
            output 0, v11
        "#]],
    );
}

#[test]
fn a_break_after_an_assignment_is_one_exit() {
    let mut w = Writer::new();
    let found = w.var();
    w.set(found, w.i);
    w.counted_loop(10, |w, label, k| {
        let element = w.load_x(k);
        let small = w.compare_below(element, 3);
        w.region(Node::If(small), |w, _| {
            w.set(found, k);
            w.push(Node::Break(label));
        });
    });
    assert_loop_ir(
        &w.finish_with(found),
        expect![[r#"
            v0: u64 = dim i
            v1: u64 = extent x
            v2: u64 = base x
            v3 <- 0
            'l0: loop {
                v3: u64 = phi
                v4: bool = le 10, v3
                v9 <- v0
                exit 'l0 if v4
                v5: u64 = add v3, 1
                v6: u64 = bound v3, v1
                v7: u64 = load [v2 + v6 * 8]
                v8: bool = lt v7, 3
                v9 <- v3
                exit 'l0 if v8
                v3 <- v5
            }
            v9: u64 = phi
            output 0, v9
        "#]],
    );
}

#[test]
fn a_return_needs_a_flag_only_to_leave_a_loop() {
    let mut w = Writer::new();
    let result = w.var();
    w.region(Node::Block, |w, function| {
        let return_if_small = |w: &mut Writer, value| {
            let small = w.compare_below(value, 3);
            w.region(Node::If(small), |w, _| {
                w.set(result, value);
                w.push(Node::Break(function));
            });
        };
        return_if_small(w, w.i);
        w.counted_loop(10, |w, _, k| {
            let element = w.load_x(k);
            return_if_small(w, element);
        });
        let last = w.load_x(w.i);
        w.set(result, last);
    });
    assert_loop_ir(
        &w.finish_with(result),
        expect![[r#"
            v0: u64 = dim i
            v1: bool = lt v0, 3
            if v1 {
                v15 <- v0
            } else {
                v2: u64 = extent x
                v3: u64 = base x
                v4 <- 0
                'l0: loop {
                    v4: u64 = phi
                    v5: bool = le 10, v4
                    v10 <- undef
                    v11 <- false
                    exit 'l0 if v5
                    v6: u64 = add v4, 1
                    v7: u64 = bound v4, v2
                    v8: u64 = load [v3 + v7 * 8]
                    v9: bool = lt v8, 3
                    v10 <- v8
                    v11 <- true
                    exit 'l0 if v9
                    v4 <- v6
                }
                v10: u64 = phi
                v11: bool = phi
                if v11 {
                    v14 <- v10
                } else {
                    v12: u64 = bound v0, v2
                    v13: u64 = load [v3 + v12 * 8]
                    v14 <- v13
                }
                v14: u64 = phi
                v15 <- v14
            }
            v15: u64 = phi
            output 0, v15
        "#]],
    );
}

#[test]
fn accesses_are_checked_and_scaled() {
    let mut w = Writer::new();
    let view = w.param("image", ParamKind::View(2), filter_layout());
    let value = w.param("filter", ParamKind::Value, filter_layout());
    let (i, one) = (Projection::Index(w.i), Projection::Index(w.int(1)));
    let on = w.load(view, &[i, one, Projection::Field(0)]);
    let [a, b] = [one, i].map(|index| w.load(value, &[Projection::Field(1), index]));
    let result = w.push(Node::Select(on, a, b));
    assert_loop_ir(
        &w.finish(Layout::scalar(Scalar::F32), result),
        expect![[r#"
            v0: u64 = dim i
            v1: u64 = extent image, 0
            v2: u64 = bound v0, v1
            v3: u64 = stride image, 0
            v4: u64 = mul v2, v3
            v5: u64 = extent image, 1
            v6: u64 = bound 1, v5
            v7: u64 = stride image, 1
            v8: u64 = mul v6, v7
            v9: u64 = base image
            v10: u64 = mul v4, 3
            v11: u64 = mul v8, 3
            v12: u64 = add v10, v11
            v13: u8 = load [v9 + v12 * 4 + 8]
            v14: bool = ne v13, 0
            v15: u64 = address filter
            v16: f32 = arg filter + 4
            v17: u64 = bound v0, 2
            v18: f32 = load [v15 + v17 * 4]
            v19: f32 = select v14, v16, v18
            output 0, v19
        "#]],
    );
}

#[test]
fn faults_and_enum_results_are_explicit() {
    let mut w = Writer::new();
    let len = w.load_x(w.i);
    let inside = w.push(Node::Compare(Compare::Lt, w.i, len));
    w.push(Node::Check(inside, CheckKind::Index(w.i, len)));
    let [a, b] = [w.i, len].map(|value| w.push(Node::Cast(Scalar::I8, value)));
    let quotient = w.push(Node::Binary(Binary::Div, a, b));
    let result = w.push(Node::Cast(Scalar::U8, quotient));
    assert_loop_ir(
        &w.finish(enum_layout(), result),
        expect![[r#"
            v0: u64 = dim i
            v1: u64 = extent x
            v2: u64 = bound v0, v1
            v3: u64 = base x
            v4: u64 = load [v3 + v2 * 8]
            v5: u64 = bound v0, v4
            v6: i8 = cast v0
            v7: i8 = cast v4
            v8: bool = ne v7, 0
            check v8
            v9: bool = ne v6, -128
            v10: bool = ne v7, -1
            v11: bool = or v9, v10
            check v11
            v12: i8 = div v6, v7
            v13: u8 = cast v12
            v14: u8 = add v13, 255
            v15: bool = le v14, 1
            v16: u8 = add v13, 249
            v17: bool = le v16, 0
            v18: bool = or v15, v17
            v19: u8 = select v18, v13, 7
            output 0, v19
        "#]],
    );
}

#[test]
fn uninitialized_local_is_zeroed() {
    let mut w = Writer::new();
    let local = w.local(Layout::scalar(Scalar::U64).array(4));
    w.counted_loop(3, |w, _, k| w.store(local, &[Projection::Index(k)], k));
    let result = w.load(local, &[Projection::Index(w.i)]);
    assert_loop_ir(
        &w.finish(Layout::scalar(Scalar::U64), result),
        expect![[r#"
            stack 32
            v0: u64 = address stack
            v1 <- 0
            'l0: loop {
                v1: u64 = phi
                v2: bool = le 4, v1
                exit 'l0 if v2
                v3: u64 = bound v1, 4
                store [v0 + v3 * 8], u64(0)
                v4: u64 = add v1, 1
                v1 <- v4
            }
            v5: u64 = dim i
            v6 <- 0
            'l1: loop {
                v6: u64 = phi
                v7: bool = le 3, v6
                exit 'l1 if v7
                v8: u64 = add v6, 1
                v9: u64 = bound v6, 4
                store [v0 + v9 * 8], v6
                v6 <- v8
            }
            v10: u64 = bound v5, 4
            v11: u64 = load mut [v0 + v10 * 8]
            output 0, v11
        "#]],
    );
}

#[test]
fn zeroing_is_omitted_only_after_definite_initialization() {
    /// Stores to `local[k]`, a `[u64; 2]`.
    fn fill_row(w: &mut Writer, local: Buffer, k: NodeId) {
        w.counted_loop(2, |w, _, j| w.store(local, &[Projection::Index(k), Projection::Index(j)], w.i));
    }
    fn first_row_is_small(w: &mut Writer, local: Buffer) -> NodeId {
        let zero = Projection::Index(w.int(0));
        let first = w.load(local, &[zero, zero]);
        w.compare_below(first, 9)
    }
    fn is_zeroed(fill: impl FnOnce(&mut Writer, Buffer)) -> bool {
        let mut w = Writer::new();
        let local = w.local(Layout::scalar(Scalar::U64).array(2).array(3));
        fill(&mut w, local);
        let result = w.load(local, &[Projection::Index(w.i); 2]);
        let function = KernelBody::new(&w.finish(Layout::scalar(Scalar::U64), result)).unwrap().function;
        let store = function.insts.iter().find(|inst| matches!(inst.op, Op::Store { .. })).unwrap();
        function[store.args[3]].op == Op::Const
    }
    let rows = |w: &mut Writer, local, rows: &[u64]| {
        for &row in rows {
            let row = w.int(row);
            fill_row(w, local, row);
        }
    };
    assert!(!is_zeroed(|w, local| w.counted_loop(3, |w, _, k| fill_row(w, local, k))));
    assert!(!is_zeroed(|w, local| rows(w, local, &[2, 0, 1])));
    assert!(is_zeroed(|w, local| rows(w, local, &[2, 0, 0])));
    assert!(is_zeroed(|w, local| w.counted_loop(2, |w, _, k| fill_row(w, local, k))));
    assert!(is_zeroed(|w, local| {
        let sometimes = w.compare_below(w.i, 9);
        w.region(Node::If(sometimes), |w, _| rows(w, local, &[0, 1, 2]));
    }));
    for jump in [Node::Break, Node::Continue] {
        assert!(is_zeroed(|w, local| {
            w.counted_loop(3, |w, label, k| {
                let sometimes = w.compare_below(w.i, 9);
                w.jump_if(sometimes, jump(label));
                fill_row(w, local, k);
            });
        }));
    }
    assert!(is_zeroed(|w, local| {
        w.counted_loop(3, |w, _, k| {
            fill_row(w, local, k);
            let small = first_row_is_small(w, local);
            w.push(Node::Check(small, CheckKind::Assert("read while being filled".into())));
        });
    }));
}

#[test]
fn early_exits_count_as_nesting() {
    let early_exits = |count: usize| {
        let mut w = Writer::new();
        let sum = w.var();
        w.region(Node::Block, |w, function| {
            for limit in 1..=count {
                let small = w.compare_below(w.i, limit as u64);
                w.jump_if(small, Node::Break(function));
                w.add_to(sum, w.i);
            }
        });
        KernelBody::new(&w.finish_with(sum))
    };
    early_exits(MAX_NESTING).unwrap().function.verify(Level::Loop).unwrap();
    assert!(matches!(early_exits(MAX_NESTING + 1), Err(GraphError::Limit(_))));
}
