//! Runs the `test` directives.

use std::mem::take;

use spmd_ir::analysis::{Hoist, Interval, ValueInfo};
use spmd_ir::pipeline::{LoopNest, Pipeline, Request};
use spmd_ir::ssa::{Builder, Function, Inst, Legalizer, Level, Op, Type, Value, Values};
use spmd_ir::target::{Machine, Sink, Variant};
use spmd_ir::text::{check_round_trip, print_function};

use crate::directives::FileTest;

/// A machine on which nothing is legalized, so that the output shows the vectorizer alone.
struct IdealMachine;

impl Machine for IdealMachine {
    fn vector_bytes(&self) -> u32 {
        16
    }

    fn vector_registers(&self) -> u32 {
        32
    }

    fn has_mask_registers(&self) -> bool {
        true
    }

    fn supports(&self, _: &Inst, _: &Builder) -> bool {
        true
    }
}

/// The output of `command` on `test`.
pub fn run_command(command: &str, test: &FileTest) -> String {
    let (input, signature) = (&test.body.function, &test.body.signature);
    let print = |function: &Function| {
        let returns = function.insts.last().is_some_and(|inst| inst.op == Op::Return);
        let level = if returns { Level::Vector } else { Level::Loop };
        function.verify(level).unwrap_or_else(|error| panic!("{error} in\n{function:#}"));
        check_round_trip(function, signature).unwrap_or_else(|error| panic!("{error}"));
        function.display(signature, &[]).to_string()
    };
    print(input);
    match command.split_once(' ').unwrap_or((command, "")) {
        ("fold", "") => print(&rebuild_function(input, None)),
        ("specialize", "") => print(&run_pipeline(test, Sink::Store).element),
        ("analyze", "") => {
            let (Pipeline { element, analysis, .. }, mut text) = (run_pipeline(test, Sink::Store), String::new());
            let annotate = |value: Value| {
                let describe = |infos: &[ValueInfo]| describe_value(&element[value], &infos[value.index()]);
                let (exact, interior) = (describe(&analysis.exact), describe(analysis.interior()));
                let comment = if exact == interior { exact } else { format!("{exact}; interior: {interior}") };
                (element[value].ty != Type::VOID).then_some(comment)
            };
            print_function(&mut text, &element, signature, annotate).unwrap();
            text
        }
        ("vectorize", name) => {
            let sink = Sink::ALL.into_iter().find(|sink| format!("{sink:?}").eq_ignore_ascii_case(name));
            print(&run_pipeline(test, sink.unwrap_or_else(|| panic!("`{name}` is not a sink"))).vector)
        }
        #[cfg(target_arch = "x86_64")]
        (pass @ ("legalize" | "select"), name) => {
            use spmd_runtime::codegen::x86::CPU_MODELS;
            use spmd_runtime::codegen::{Backend, DataAddresses};
            let model = ["zen2", "skylake", "zen4", "sapphire_rapids"].iter().position(|model| *model == name);
            let cpu = &CPU_MODELS[model.unwrap_or_else(|| panic!("`{name}` is not a CPU model"))];
            let legalized = rebuild_function(input, Some(cpu));
            let text = print(&legalized);
            cpu.verify_encodings(&legalized).unwrap_or_else(|error| panic!("{error}"));
            let assembly = cpu.disassemble(&legalized, DataAddresses::default());
            if pass == "legalize" { text } else { assembly.into_iter().map(|(_, line)| line + "\n").collect() }
        }
        _ => panic!("`{command}` is not a test command"),
    }
}

fn run_pipeline(test: &FileTest, sink: Sink) -> Pipeline {
    let (FileTest { body, constants, .. }, mut pipeline) = (test, Pipeline::default());
    let nest = Some(&LoopNest { lanes: 4, unroll: 1, ..LoopNest::row_major(body.signature.dims.len()) });
    pipeline
        .run(&Request { body, constants, sink, variant: Variant::default(), nest, machine: &IdealMachine })
        .unwrap();
    pipeline
}

/// The rate of `inst`, and each other result of the analysis that says more than its type does.
fn describe_value(inst: &Inst, info: &ValueInfo) -> String {
    let (elem, Interval { lo, hi }) = (inst.ty.elem, info.range);
    let is_bounded = elem.is_int() && info.range != Interval::FULL && (lo.into(), hi.into()) != elem.value_range();
    let properties = [
        Some(format!("{:?}", info.rate).replace("(None)", "").replace("(Some", "").replace("))", ")")),
        is_bounded.then(|| format!("{lo}..={hi}")),
        (!info.is_uniform() && elem.is_int() && info.storage != elem).then(|| format!("stored as {}", info.storage)),
        info.known.map(|known| if inst.op == Op::Bound { "never fails".into() } else { format!("always {known}") }),
        (info.hoist != Hoist::No).then(|| format!("{:?} hoist", info.hoist)),
    ];
    Vec::from_iter(properties.into_iter().flatten()).join(", ").to_lowercase()
}

/// Adds each instruction of `input` to a builder with `legalizer`.
fn rebuild_function(input: &Function, legalizer: Option<&'static dyn Legalizer>) -> Function {
    let (mut b, mut output) = (Builder::default(), Function::default());
    b.start(legalizer);
    b.reserve_stack(input.stack_size, 1);
    let (mut values, mut labels) = (vec![Value::NONE; input.insts.len()], vec![None; input.insts.len()]);
    // The values of the `Pass`es since the last marker, and those of each open `If`'s then arm.
    let (mut passed, mut then_values) = (Values::new(), Vec::new());
    for (value, inst) in input.iter() {
        let args = inst.args.map(|arg| values.get(arg.index()).copied().unwrap_or(arg));
        let mut phis = Values::new();
        match inst.op {
            Op::Phi => {}
            Op::Pass => passed.push(args[0]),
            Op::If => b.begin_if(args[0]),
            Op::Else => {
                then_values.push(take(&mut passed));
                b.begin_else();
            }
            Op::EndIf => phis = b.end_if(&then_values.pop().unwrap(), &take(&mut passed)),
            Op::Loop => {
                let label = *labels[value.index()].insert(b.begin_loop());
                phis = take(&mut passed).into_iter().map(|initial| b.add_loop_phi(label, initial)).collect();
            }
            Op::EndLoop => phis = b.end_loop(&take(&mut passed)),
            Op::Block => labels[value.index()] = Some(b.begin_block()),
            Op::EndBlock => phis = b.end_block(&take(&mut passed)),
            Op::Exit => b.exit(labels[inst.target().index()].unwrap(), args[0], &take(&mut passed)),
            Op::Data | Op::Shuffle => {
                let len = if inst.op == Op::Data { inst.ty.bytes() } else { inst.ty.lanes.into() };
                let imm = b.intern_data(&input.data[inst.imm as usize..][..len as usize]);
                values[value.index()] = b.push(Inst { args, imm, ..*inst });
            }
            _ => values[value.index()] = b.push(Inst { args, ..*inst }),
        }
        values[value.index() + 1..][..phis.len()].copy_from_slice(&phis);
    }
    b.finish(&mut output);
    output
}
