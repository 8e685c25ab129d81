//! How long it takes to build a kernel, verified and ready to be compiled.

use spmd::Options;
use spmd::builder::Builder;
use spmd::dynamic::DynKernel;
use spmd_benches::timing::{measure_interleaved, repeat_job};

fn build_scale() -> DynKernel {
    let k = Builder::new("scale");
    let (x, s, i) = (k.param::<&[f32]>("x"), k.param::<f32>("s"), k.dim("i"));
    k.finish(x.at(i) * s + i.cast::<f32>()).unwrap()
}

fn build_newton() -> DynKernel {
    let k = Builder::new("newton");
    let x = k.param::<&[f32]>("x").at(k.dim("i"));
    let guess = k.var_varying(1.0);
    k.loop_varying(|newton_loop| {
        let current = guess.get();
        newton_loop.break_if((current * current - x).abs().le(1e-4));
        guess.set(0.5 * (current + x / current));
    });
    k.finish(guess.get()).unwrap()
}

fn build_logistic() -> DynKernel {
    let k = Builder::new("logistic");
    let x = k.param::<&[f32]>("x").at(k.dim("i"));
    k.finish(1.0 / (1.0 + (-x).exp())).unwrap()
}

fn build_polynomial() -> DynKernel {
    let k = Builder::new("polynomial");
    let x = k.param::<&[f32]>("x").at(k.dim("i"));
    k.finish((1..500).fold(x, |sum, term| sum * x + term as f32)).unwrap()
}

pub fn print_report() {
    println!("| kernel | nodes | build, µs | compile, µs |\n|---|---|---|---|");
    for build in [build_scale, build_newton, build_logistic, build_polynomial] {
        let (kernel, options) = (build(), Options::default());
        let compile = repeat_job(|| kernel.compile(&options, &[]).unwrap());
        let [building, compiling] =
            measure_interleaved([&repeat_job(build), &compile], super::SAMPLE_COUNT).map(|ns| ns / 1e3);
        println!("| {} | {} | {building:.1} | {compiling:.1} |", kernel.graph().name, kernel.graph().nodes.len());
    }
    println!();
}
