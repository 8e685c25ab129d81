//! Each rule of the graph verifier rejects a graph that violates only that rule.

use spmd_ir::graph::{Buffer, CheckKind, Graph, Node, NodeId, Place, Projection, Table, VarId};
use spmd_ir::limits::*;
use spmd_ir::types::Scalar::{self, *};
use spmd_ir::types::{Binary, Compare, Layout, LayoutKind, ParamKind, Unary};

use crate::writer::{Writer, filter_layout};

/// A graph of `nodes`, after `n0: u64`, `n1: f32` and `n2: bool`. Its one variable is a `u64`.
fn build_graph(nodes: impl IntoIterator<Item = Node>) -> Graph {
    let mut w = Writer::new();
    w.var();
    w.local(filter_layout());
    [Node::Const(F32, 0), Node::Const(Bool, 1)].into_iter().chain(nodes).for_each(|node| _ = w.push(node));
    w.finish(Layout::scalar(U64), NodeId(0))
}

#[track_caller]
fn assert_rejected(graph: &Graph, cause: &str) {
    let message = graph.verify().expect_err(cause).to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

#[test]
fn each_node_gets_its_type() {
    let types =
        build_graph([Node::Compare(Compare::Lt, NodeId(1), NodeId(1)), Node::Block, Node::End]).verify().unwrap();
    assert_eq!([0, 1, 3, 4, 9].map(|at| types.get(NodeId(at))), [Some(U64), Some(F32), Some(Bool), None, None]);
}

#[test]
fn invalid_nodes_are_rejected() {
    use Node::*;
    let [int, float, flag, first, second] = [0, 1, 2, 3, 4].map(NodeId);
    let place = |buffer, path: &[Projection]| Place { buffer, path: path.into() };
    let (x, local) = (Buffer::Param(0), Buffer::Local(0));
    let cases: &[(&[Node], &str)] = &[
        (&[Const(Bool, 2)], "do not fit"),
        (&[Dim(1)], "no `Dim`"),
        (&[Extent { param: 0, axis: 1 }], "no axis"),
        (&[Previous(1)], "no output"),
        (&[Get(VarId(1))], "no variable"),
        (&[Unary(self::Unary::Sqrt, int)], "not defined"),
        (&[Binary(self::Binary::Shl, float, float)], "not defined"),
        (&[MulAdd(int, int, int)], "not defined"),
        (&[Cast(Bool, int)], "not defined"),
        (&[Bitcast(U8, flag)], "not defined"),
        (&[Bitcast(F64, float)], "not defined"),
        (&[Binary(self::Binary::Add, int, float)], "wrong type"),
        (&[Select(int, int, int)], "wrong type"),
        (&[Set(VarId(0), float)], "wrong type"),
        (&[Check(flag, CheckKind::Range(int, int, float))], "wrong type"),
        (&[Load(place(x, &[Projection::Index(float)]))], "wrong type"),
        (&[Load(place(local, &[Projection::Field(1), Projection::Index(flag)]))], "wrong type"),
        (&[Store(place(local, &[Projection::Field(0)]), int)], "wrong type"),
        (&[Load(place(x, &[]))], "leads to no"),
        (&[Load(place(local, &[Projection::Field(1)]))], "leads to no"),
        (&[Load(place(local, &[Projection::Field(2)]))], "leads to no"),
        (&[Load(place(Buffer::Table(0), &[]))], "leads to no"),
        (&[Store(place(x, &[Projection::Index(int)]), int)], "writes to a parameter"),
        (&[Cast(U8, first)], "no earlier value"),
        (&[Block, Cast(U8, first), End], "no earlier value"),
        (&[Block, Dim(0), End, Block, Cast(U8, second), End], "outside its region"),
        (&[If(flag), Dim(0), Else, Cast(U8, second), End], "outside its region"),
        (&[If(flag), Else, Else, End], "follows no `If`"),
        (&[End], "ends no region"),
        (&[Loop], "never ends"),
        (&[Block, Continue(first), End], "no enclosing"),
        (&[If(flag), Break(first), End], "no enclosing"),
        (&[Loop, End, Break(first)], "no enclosing"),
    ];
    cases.iter().for_each(|(nodes, cause)| assert_rejected(&build_graph(nodes.to_vec()), cause));
}

#[test]
fn invalid_declarations_are_rejected() {
    type Change = fn(&mut Graph);
    fn build_enum_layout(ty: Scalar, variants: &[u64]) -> Layout {
        let variants = variants.iter().map(|&bits| (String::new(), bits)).collect();
        Layout { kind: LayoutKind::Enum(ty, variants), ..Layout::scalar(ty) }
    }
    fn move_flag(graph: &mut Graph, offset: u32) {
        let LayoutKind::Fields(fields) = &mut graph.locals[0].kind else { unreachable!("the local is a struct") };
        fields[0].offset = offset;
    }
    let cases: &[(Change, &str)] = &[
        (|g| g.signature.dims.clear(), "needs a `Dim`"),
        (|g| g.signature.outputs.clear(), "needs an output"),
        (|g| g.results[0] = NodeId(1), "do not match"),
        (|g| g.results.push(NodeId(0)), "do not match"),
        (|g| _ = g.node_locations.pop(), "differ in number"),
        (|g| _ = g.locations.pop(), "source location is missing"),
        (|g| g.signature.params.extend_from_within(..), "parameters overlap"),
        (|g| g.signature.params[0].offset = 4, "not aligned"),
        (|g| g.signature.params[0].offset = u32::MAX - 7, "bytes of the arguments"),
        (|g| g.signature.params[0].kind = ParamKind::View(5), "one to four axes"),
        (|g| g.locals[0].align = 3, "alignment is wrong"),
        (|g| move_flag(g, 7), "overlap or do not fit"),
        (|g| move_flag(g, 12), "overlap or do not fit"),
        (|g| g.locals[0] = Layout { size: 8, ..Layout::scalar(F32).array(3) }, "do not fit its size"),
        (|g| g.locals[0] = build_enum_layout(U8, &[]), "an enum needs"),
        (|g| g.locals[0] = build_enum_layout(Bool, &[0]), "an enum needs"),
        (|g| g.locals[0] = build_enum_layout(U8, &[256]), "does not fit its enum"),
        (
            |g| g.tables.push(Table { name: "T".into(), layout: filter_layout(), bytes: vec![0; 11] }),
            "size of its type",
        ),
        (|g| g.vars.resize(MAX_VARS + 1, U8), "number of variables"),
        (|g| g.locals[0] = Layout::scalar(U8).array(MAX_LOCAL_BYTES as u32 + 1), "bytes of the local arrays"),
        (|g| g.locals[0] = Layout::scalar(U64).array(u32::MAX), "bytes of a type"),
        (|g| g.locals[0] = Layout::scalar(U8).array(0).array(u32::MAX), "primitives in a type"),
        (|g| g.locals[0] = (0..=MAX_LAYOUT_DEPTH).fold(Layout::scalar(U8), |l, _| l.array(1)), "nesting of a type"),
        (
            |g| g.signature.outputs[0] = Layout::scalar(U8).array(MAX_RESULT_SCALARS as u32 + 1),
            "primitives in the result",
        ),
    ];
    for (change, cause) in cases {
        let mut graph = build_graph([]);
        change(&mut graph);
        assert_rejected(&graph, cause);
    }
}

#[test]
fn size_and_nesting_are_limited() {
    let nested = |header: Node, depth| build_graph([vec![header; depth], vec![Node::End; depth]].concat());
    nested(Node::Block, MAX_NESTING).verify().unwrap();
    assert_rejected(&nested(Node::Block, MAX_NESTING + 1), "nesting of branches and loops");
    nested(Node::Loop, MAX_LOOP_NESTING).verify().unwrap();
    assert_rejected(&nested(Node::Loop, MAX_LOOP_NESTING + 1), "nesting of loops");
    assert_rejected(&build_graph(vec![Node::Dim(0); MAX_NODES]), "number of nodes");
}
