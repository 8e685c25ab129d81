//! The SSA verifier rejects each invalid mutation of a function, and the printer prints vector code.

use expect_test::expect;
use spmd_ir::ssa::{Address, Builder, Function, Inst, Level, MemoryRegion, Op, Type, Value};
use spmd_ir::types::Scalar::*;

/// Copies vectors, reversed and masked, until an argument says to stop.
fn build_vector_function() -> Function {
    let (mut b, mut function, ty) = (Builder::default(), Function::default(), Type::vector(F32, 4));
    b.start(None);
    let (base, end, zero) = (b.arg(U64, MemoryRegion::Arguments, 0), b.arg(U64, MemoryRegion::Frame, 32), b.u64(0));
    let label = b.begin_loop();
    let index = b.add_loop_phi(label, zero);
    let address = Address { base, index, scale: 4, offset: -16 };
    let loaded = b.load(ty, address, Value::NONE);
    let limits = b.vector(ty, |lane| F32.round(lane.into()));
    let mask = b.compare(spmd_ir::types::Compare::Lt, loaded, limits);
    let reversed = b.shuffle(loaded, Value::NONE, |lane| 3 - lane);
    b.store(address.offset_by(32), mask, reversed);
    let done = b.any(mask);
    b.exit(label, done, &[index]);
    let next = b.add(index, end);
    let last = b.end_loop(&[next])[0];
    let status = b.cast(U32, last);
    b.push(Inst::new(Op::Return, Type::VOID, [status]));
    b.finish(&mut function);
    function
}

#[test]
fn vector_code_prints() {
    expect![[r#"
        v0: u64 = arg arguments
        v1: u64 = arg frame.end[0]
        v2: f32x4 = [0.0, 1.0, 2.0, 3.0]
        v3 <- 0
        'l0: loop {
            v3: u64 = phi
            v4: f32x4 = load [v0 + v3 * 4 - 16]
            v5: m32x4 = lt v4, v2
            v6: f32x4 = shuffle v4, [3, 2, 1, 0]
            store [v0 + v3 * 4 + 16], v6 if v5
            v7: bool = any v5
            v9 <- v3
            exit 'l0 if v7
            v8: u64 = add v3, v1
            v3 <- v8
        }
        v9: u64 = phi
        v10: u32 = cast v9
        return v10
    "#]]
    .assert_eq(&build_vector_function().to_string());
}

#[test]
fn invalid_functions_are_rejected() {
    let function = build_vector_function();
    function.verify(Level::Vector).unwrap();
    assert_eq!(function.verify(Level::Loop).unwrap_err().problem, "belongs to the vector IR");
    type Change = fn(&mut Inst);
    let cases: &[(Op, Change, &str)] = &[
        (Op::Shuffle, |inst| inst.ty.elem = U32, "has the wrong operands or type"),
        (Op::Shuffle, |inst| inst.imm = 1 << 20, "has the wrong operands or type"),
        (Op::Cast, |inst| inst.args[0].0 -= 4, "uses a value that is not in scope"),
        (Op::Cast, |inst| inst.args[0].0 += 1, "uses a value that is not in scope"),
        (Op::Loop, |inst| inst.imm += 1, "follows passes that do not match its phis"),
        (Op::Pass, |inst| inst.imm += 1, "follows passes that do not match its phis"),
        (Op::Exit, |inst| inst.imm -= 1, "names no open loop or block"),
        (Op::EndLoop, |inst| inst.op = Op::EndBlock, "does not match the marker that opens its region"),
        (Op::Any, |inst| *inst = Inst::new(Op::Phi, inst.ty, []), "does not follow a marker"),
        (Op::Return, |inst| *inst = Inst::new(Op::Fence, inst.ty, []), "should be a return"),
    ];
    for (op, change, problem) in cases {
        let mut broken = function.clone();
        change(broken.insts.iter_mut().find(|inst| inst.op == *op).unwrap());
        assert_eq!(broken.verify(Level::Vector).map_err(|invalid| invalid.problem), Err(*problem), "{op:?}");
    }
}
