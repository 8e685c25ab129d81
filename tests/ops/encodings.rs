//! Compiles kernels for every x86-64 CPU model, whatever the host, and checks each instruction with iced-x86.

use spmd::dynamic::DynKernel;
use spmd::{Dim, ndarray};
use spmd_ir::pipeline::{LoopNest, Pipeline, Request};
use spmd_ir::ssa::KernelBody;
use spmd_ir::target::{Sink, Variant};
use spmd_ir::text::check_round_trip;
use spmd_runtime::codegen::x86::CPU_MODELS;

/// Checks the code of `kernel`, with the constant block `constants`. Without `lanes`, the cost model chooses.
pub fn verify_encodings(kernel: &DynKernel, constants: &[u8], lanes: Option<usize>, sink: Sink, variant: Variant) {
    let (body, mut pipeline) = (&KernelBody::new(kernel.graph()).unwrap(), Pipeline::default());
    let nest = lanes.map(|lanes| LoopNest { lanes: lanes as u32, unroll: 1, ..LoopNest::row_major(1) });
    for cpu in &CPU_MODELS {
        pipeline.run(&Request { body, constants, sink, variant, nest: nest.as_ref(), machine: cpu }).unwrap();
        let count = cpu.verify_encodings(&pipeline.vector);
        let count = count.unwrap_or_else(|error| panic!("{error}, for {cpu:?} in\n{}", pipeline.vector));
        assert!(count > 0);
    }
    check_round_trip(&pipeline.vector, &body.signature).unwrap_or_else(|error| panic!("{error}"));
}

/// A divergent loop with high register pressure, a scatter and a gather.
#[spmd::kernel]
fn iterate(x: ndarray::ArrayView1<f64>, table: &[f32], bins: &[u8], i: Dim) -> f32 {
    let (mut state, mut counts) = (x[i], [0u32; 64]);
    while state < 1e6 && state > 1.0 {
        state = state.powf(1.5) + state.sin();
        counts[state as usize % 64] += 1;
    }
    table[counts[bins[i] as usize % 64] as usize].ln()
}

#[spmd::kernel]
fn scale(x: &[i16], factor: i16, i: Dim) -> i16 {
    x[i].saturating_mul(factor)
}

#[spmd::kernel]
fn exceeds(x: &[u8], y: &[f64], i: Dim) -> bool {
    f64::from(x[i]) > y[i]
}

#[test]
fn every_sink_and_variant_has_valid_encodings() {
    let numbers = [Sink::Store, Sink::Sum, Sink::Min, Sink::Max];
    let kernels = [
        (DynKernel::of::<iterate>(), numbers),
        (DynKernel::of::<scale>(), numbers),
        (DynKernel::of::<exceeds>(), [Sink::Store, Sink::Find(true), Sink::Count, Sink::Filter]),
    ];
    for (kernel, sinks) in kernels.map(|(kernel, sinks)| (kernel.unwrap(), sinks)) {
        for variant in [Variant::default(), Variant::GENERAL, Variant { streaming: true, ..Variant::default() }] {
            sinks.into_iter().for_each(|sink| verify_encodings(&kernel, &[], None, sink, variant));
        }
    }
}
