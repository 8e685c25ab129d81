//! What the macros generate, written by hand, and what happens when safe code gets it wrong.

use std::mem::offset_of;

use spmd::__private::{
    Graph, GraphError, Layout, LayoutKind, Lent, Param, Pure, Results, Scalar, Statics, Whole, field_of, layout_of,
    to_bytes,
};
use spmd::ndarray::{ArrayView1, array};
use spmd::{Call, Compiled, Error, ErrorKind, Kernel, Options, Value};
use spmd_ir::graph::{Buffer, Node, NodeId, Place, Projection, SourceLocation};
use spmd_ir::types::{self, Binary, Signature};

use crate::common::on_every_target;

#[derive(Clone, Copy)]
struct Gain {
    on: bool,
    factor: f32,
}

// SAFETY: this is what the derive writes. A fieldless enum has no padding, so it gives only `layout`.
unsafe impl Value for Gain {
    fn layout() -> Layout {
        layout_of::<Self>(LayoutKind::Fields(vec![
            field_of("on", offset_of!(Self, on), bool::layout()),
            field_of("factor", offset_of!(Self, factor), f32::layout()),
        ]))
    }

    #[inline]
    fn visit_bytes(values: &[Self], at: usize, visit: &mut impl FnMut(usize, &[u8])) {
        for (k, value) in values.iter().enumerate() {
            Value::visit_bytes(&[value.on], at + k * size_of::<Self>() + offset_of!(Self, on), visit);
            Value::visit_bytes(&[value.factor], at + k * size_of::<Self>() + offset_of!(Self, factor), visit);
        }
    }
}

impl Whole for Gain {}

/// `fn mix(x: &[f32], #[constant] gain: Gain, y: ArrayView1<f32>, i: Dim) -> f32 { x[i] * gain.factor + y[i] }`
#[expect(non_camel_case_types)]
struct mix {}

impl Kernel for mix {
    type Params = Lent<'static, fn(&()) -> (&[f32], ArrayView1<f32>)>;
    type Constants = Lent<'static, fn(&()) -> (Gain,)>;
    type Dims = [usize; 1];
    type Output = f32;
    type Mode = Pure;

    fn graph() -> Result<Graph, GraphError> {
        Ok(build_mix_graph())
    }

    fn statics() -> &'static Statics<Self> {
        static STATICS: Statics<mix> = Statics::new();
        &STATICS
    }
}

impl mix {
    #[inline]
    fn with<'a>(x: &'a [f32], gain: Gain, y: Lent<'a, fn(&()) -> ArrayView1<f32>>) -> Call<'a, Self> {
        Call::cached((gain,), (x, y))
    }

    fn compile(options: &Options, gain: Gain) -> Result<Compiled<Self>, Error> {
        Compiled::new(options, (gain,))
    }
}

fn build_mix_graph() -> Graph {
    fn describe_param<P: Param>(name: &str, constant: bool) -> types::Param {
        types::Param { name: name.into(), constant, offset: 0, kind: P::KIND, layout: P::element_layout() }
    }
    let load = |describe_param, step| {
        Node::Load(Place { buffer: Buffer::Param(describe_param), path: [step].into_iter().collect() })
    };
    let params = vec![
        describe_param::<&[f32]>("x", false),
        describe_param::<Gain>("gain", true),
        describe_param::<ArrayView1<f32>>("y", false),
    ];
    let nodes = vec![
        Node::Dim(0),
        load(0, Projection::Index(NodeId(0))),
        load(1, Projection::Field(1)),
        Node::Binary(Binary::Mul, NodeId(1), NodeId(2)),
        load(2, Projection::Index(NodeId(0))),
        Node::Binary(Binary::Add, NodeId(3), NodeId(4)),
    ];
    Graph {
        name: "mix".into(),
        signature: Signature { params, dims: vec!["i".into()], outputs: f32::output_layouts() },
        node_locations: vec![0; nodes.len()],
        locations: vec![SourceLocation { file: file!().into(), line: line!() }],
        nodes,
        results: vec![NodeId(5)],
        ..Graph::default()
    }
}

const GAIN: Gain = Gain { on: true, factor: 2.0 };

#[test]
fn vectors_and_arrays_coerce_to_slices() -> Result<(), Error> {
    let (vector, fixed, y) = (Vec::from([1.0, 2.0]), [1.0, 2.0], array![10.0, 20.0]);
    assert_eq!(mix::with(&vector, GAIN, y.view()).collect(2)?, [12.0, 24.0]);
    assert_eq!(mix::with(&fixed, GAIN, y.view()).sum(2)?, 36.0);
    on_every_target(|options| {
        let kernel: Compiled<mix> = mix::compile(options, GAIN)?;
        assert_eq!(kernel.with(&vector, y.view()).collect(2)?, [12.0, 24.0]);
        assert_eq!(kernel.with(&fixed, y.view()).max(2)?, Some(24.0));
        Ok(())
    });
    Ok(())
}

#[test]
fn padding_is_zeroed() {
    let mut expected = [0; 8];
    expected[offset_of!(Gain, on)] = 1;
    expected[offset_of!(Gain, factor)..][..4].copy_from_slice(&2f32.to_le_bytes());
    assert_eq!(to_bytes(&[[GAIN; 2]]), expected.repeat(2));
    assert_eq!(usize::layout(), Layout::scalar(Scalar::U64));
}

/// Compiles the graph of `mix` as a kernel with other types.
macro_rules! impostor {
    ($params:ty, $dims:ty, $output:ty) => {{
        struct Impostor;
        impl Kernel for Impostor {
            type Params = $params;
            type Constants = (Gain,);
            type Dims = $dims;
            type Output = $output;
            type Mode = Pure;

            fn graph() -> Result<Graph, GraphError> {
                Ok(build_mix_graph())
            }

            fn statics() -> &'static Statics<Self> {
                static STATICS: Statics<Impostor> = Statics::new();
                &STATICS
            }
        }
        Compiled::<Impostor>::new(&Options::default(), (GAIN,)).err().map(|error| error.kind())
    }};
}

#[test]
fn a_graph_must_agree_with_the_types() {
    type View = ArrayView1<'static, f32>;
    let rejected = Some(ErrorKind::InvalidKernel);
    assert_eq!(impostor!((&'static [f32], View), [usize; 1], f32), None);
    assert_eq!(impostor!((&'static [u8], View), [usize; 1], f32), rejected);
    assert_eq!(impostor!((f32, View), [usize; 1], f32), rejected);
    assert_eq!(impostor!((&'static [f32],), [usize; 1], f32), rejected);
    assert_eq!(impostor!((&'static [f32], View, u8), [usize; 1], f32), rejected);
    assert_eq!(impostor!((&'static [f32], View), [usize; 2], f32), rejected);
    assert_eq!(impostor!((&'static [f32], View), [usize; 1], u8), rejected);
}
