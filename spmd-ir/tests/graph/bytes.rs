//! Saved graphs round-trip, and other bytes are rejected.

use expect_test::expect;
use spmd_ir::graph::{Buffer, CheckKind, Graph, GraphError, Node, Projection, Table};
use spmd_ir::ssa::{KernelBody, Level};
use spmd_ir::types::{Binary, Compare, Layout, ParamKind, Scalar, Unary};

use crate::writer::{Writer, enum_layout, filter_layout};

/// [`build_graph_with_every_variant`] in format 1. This file never changes.
const FORMAT_1: &[u8] = include_bytes!("format-1.spmd");

/// A graph with every enum variant of format 1, so that renumbering any of them is detected.
fn build_graph_with_every_variant() -> Graph {
    let mut w = Writer::new();
    w.graph.vars = Scalar::ALL.into();
    w.graph.tables.push(Table { name: "FILTER".into(), layout: filter_layout(), bytes: (0..12).collect() });
    let view = w.param("image", ParamKind::View(2), Layout::scalar(Scalar::F32));
    w.param("mode", ParamKind::Value, enum_layout());
    w.graph.signature.params[2].constant = true;
    let (local, i, var) = (w.local(Layout::scalar(Scalar::F32)), w.i, w.var());
    let float = w.load(view, &[Projection::Index(i); 2]);
    w.store(local, &[], float);
    let flag = w.load(Buffer::Table(0), &[Projection::Field(0)]);
    let operand = |takes_int| if takes_int { i } else { float };
    let mut nodes =
        vec![Node::Extent { param: 1, axis: 1 }, Node::Select(flag, i, i), Node::MulAdd(float, float, float)];
    nodes.extend([Node::Cast(Scalar::I8, float), Node::Bitcast(Scalar::F64, i)]);
    nodes.extend(Unary::ALL[..13].iter().map(|&op| Node::Unary(op, operand(op.accepts(Scalar::U64)))));
    nodes.extend(Binary::ALL[..21].iter().map(|&op| {
        let operand = operand(op.accepts(Scalar::U64));
        Node::Binary(op, operand, operand)
    }));
    nodes.extend(Compare::ALL.map(|op| Node::Compare(op, i, i)));
    nodes.extend(
        [CheckKind::Index(i, i), CheckKind::Range(i, i, i), CheckKind::Assert("no".into())]
            .map(|f| Node::Check(flag, f)),
    );
    nodes.into_iter().for_each(|node| _ = w.push(node));
    w.region(Node::Block, |w, _| {
        w.counted_loop(3, |w, label, k| {
            w.jump_if(flag, Node::Continue(label));
            w.add_to(var, k);
        });
    });
    let result = w.push(Node::Previous(0));
    w.finish(enum_layout(), result)
}

/// A saved kernel with this payload and the right checksum.
fn wrap_payload(payload: &[u8]) -> Vec<u8> {
    [&FORMAT_1[..8], &crc32fast::hash(payload).to_le_bytes(), payload].concat()
}

#[test]
fn format_1_round_trips_byte_for_byte() {
    assert_eq!(Graph::from_bytes(FORMAT_1), Ok(build_graph_with_every_variant()));
    assert_eq!(build_graph_with_every_variant().to_bytes().unwrap(), FORMAT_1);
}

#[test]
fn errors_name_the_cause() {
    let newer = [&b"SPMD\x02"[..], &FORMAT_1[5..]].concat();
    let trailing = wrap_payload(&[&FORMAT_1[12..], &[0]].concat());
    let huge = [FORMAT_1, &vec![0; spmd_ir::limits::MAX_SAVED_BYTES]].concat();
    let inputs = [&b"\x7fELF"[..], &FORMAT_1[..10], &FORMAT_1[..100], &newer, &trailing, &huge];
    let messages = inputs.map(|bytes| format!("{}\n", Graph::from_bytes(bytes).unwrap_err()));
    expect![[r#"
        the bytes are not a saved kernel: they do not start with `SPMD`
        the bytes are not a saved kernel: they are truncated
        the bytes are not a saved kernel: their checksum is wrong, so they were altered or truncated
        the kernel was saved in format 2, but this version of spmd reads format 1
        the bytes are not a saved kernel: they do not describe a graph
        the size in bytes of a saved kernel is 33555370, which exceeds the limit of 33554432
    "#]]
    .assert_eq(&messages.concat());
}

#[test]
fn every_truncation_and_bit_flip_is_rejected() {
    for index in 0..FORMAT_1.len() {
        let mut changed = FORMAT_1.to_vec();
        changed[index] ^= 1 << (index % 8);
        assert!(Graph::from_bytes(&changed).is_err() && Graph::from_bytes(&FORMAT_1[..index]).is_err(), "byte {index}");
    }
}

#[test]
fn recomputed_checksum_yields_an_error_or_a_valid_graph() {
    let (payload, mut loaded) = (&FORMAT_1[12..], 0);
    for (index, change) in (0..payload.len()).flat_map(|index| [1, 2, 4, 0xff].map(|change| (index, change))) {
        let mut forged = payload.to_vec();
        forged[index] ^= change;
        if let Ok(graph) = Graph::from_bytes(&wrap_payload(&forged)) {
            KernelBody::new(&graph).unwrap().function.verify(Level::Loop).unwrap();
            loaded += 1;
        }
    }
    assert!(loaded > 100, "only {loaded} forgeries were graphs");
}

#[test]
fn a_deeply_nested_type_does_not_overflow_the_stack() {
    // No name, no parameter, no `Dim`, and one output: an array of arrays of arrays.
    let payload = [&[0, 0, 0, 1][..], &[1; 3_000_000]].concat();
    assert_eq!(Graph::from_bytes(&wrap_payload(&payload)), Err(GraphError::Bytes("they do not describe a graph")));
}

#[test]
fn graph_prints_one_line_per_node() {
    let mut w = Writer::new();
    let (filters, sum) = (w.param("filters", ParamKind::Slice, filter_layout()), w.var());
    w.counted_loop(2, |w, _, k| {
        let tap = w.load(filters, &[Projection::Index(w.i), Projection::Field(1), Projection::Index(k)]);
        let tap = w.push(Node::Cast(Scalar::U64, tap));
        w.add_to(sum, tap);
    });
    expect![[r#"
        kernel k(x: &[u64], filters: &[{ on: bool, taps: [f32; 2] }], i: Dim) -> (u64) {
            let var0: u64
            let var1: u64
            n0 = dim 0
            n1: u64 = 0
            n2: u64 = 1
            var1 = n1
            'n4: loop {
                n5 = var1
                n6: u64 = 2
                n7 = lt n5, n6
                if n7 {
                } else {
                    break 'n4
                }
                n12 = var1
                n13 = add n12, n2
                var1 = n13
                n15 = filters[n0].1[n5]
                n16: u64 = cast n15
                n17 = var0
                n18 = add n17, n16
                var0 = n18
            }
            n21 = var0
            (n21)
        }
    "#]]
    .assert_eq(&w.finish_with(sum).to_string());
}
