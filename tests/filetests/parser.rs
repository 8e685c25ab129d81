//! The parser's errors, and the text that is hardest to parse back.

use spmd_ir::ssa::{Function, Inst, MemoryRegion, Op, Type};
use spmd_ir::text::check_round_trip;
use spmd_ir::types::{Layout, Param, ParamKind, Scalar, Signature};

#[test]
fn an_error_names_its_line_and_the_text() {
    let cases = [
        ("v1: u64 = frobnicate v0", "expected a mnemonic, found `frobnicate`"),
        ("v1: u63 = add v0, 1", "expected a type, found `u63`"),
        ("v1: u64 = add v0, v2", "`v2` is not defined"),
        ("v0: u64 = add v0, 1", "`v0` is already defined"),
        ("v1: u8 = add 1, 256", "expected a value of type u8, found `256`"),
        ("v1: u64 = add v0, v0, v0, v0, v0", "5 operands exceed the limit of 4"),
        ("v1: u8x4 = [1, 2, 3]", "expected a list of 4 numbers, found `[1, 2, 3]`"),
        ("v1: u64 = arg nowhere", "expected a field or a memory region, found `nowhere`"),
        ("v1: u64 = load [v0 + 4294967296]", "expected an integer of type i32, found `+4294967296`"),
        ("store [v0], 1", "expected a name or `TYPE(NUMBER)`, found `1`"),
        ("v9 <- v0", "`v9` is not defined"),
        ("exit 'l0 if true", "`'l0` is not defined"),
        ("} else {", "`else` has no `if`"),
        ("}", "expected an instruction, found `}`"),
        ("if true {", "expected `}` before the end"),
    ];
    for (line, message) in cases {
        let error = format!("v0: u64 = dim 0\n{line}").parse::<Function>().unwrap_err();
        assert_eq!(error.to_string(), format!("line 2: {message}"));
    }
}

#[test]
fn truncated_text_never_panics() {
    let text = include_str!("vectorize/divergent_loop.ir").split_once("\n==== ").unwrap().1;
    let parse_prefixes = |line: &str| (0..=line.len()).filter(|&end| line[..end].parse::<Function>().is_err()).count();
    assert!(text.lines().map(parse_prefixes).sum::<usize>() > 0);
}

#[test]
fn literals_keep_their_bits_and_types() {
    let text = "v0: f32x4 = [-0.0, NaN, 0xffc00001, 1e-45]\nv1: f32x4 = select m32x4(true), v0, undef\n\
        v2: m32x4 = lt -inf, v1\nv3: i8 = cast f64(0x7ff0000000000001)\nstore [8 - 4], i8(-128)\nreturn 0\n";
    let function: Function = text.parse().unwrap();
    assert_eq!(function.to_string(), text);
    assert_eq!(function.data[8..], [0x01, 0x00, 0xc0, 0xff, 0x01, 0x00, 0x00, 0x00]);
}

#[test]
fn any_parameter_name_survives_the_round_trip() {
    let names = ["x", "x", "frame", "", "1", "a // b", "a + 8", "a, 1", "a = b", "a <- b", "x.ptr", "\"\n", "{"];
    let kinds = [ParamKind::Value, ParamKind::Slice, ParamKind::View(2)];
    for kind in kinds {
        let (mut signature, mut function) = (Signature::default(), Function::default());
        for (k, name) in (0..).zip(names) {
            let layout = Layout::scalar(Scalar::U64).array(2);
            signature.params.push(Param { name: name.into(), constant: false, offset: 40 * k, kind, layout });
            signature.dims.push(name.into());
            let mut push = |op, imm: u32| function.insts.push(Inst::new(op, Type::U64, []).with_imm(imm.into()));
            (0..5).for_each(|word| push(Op::Arg(MemoryRegion::Arguments), 40 * k + 8 * word));
            [Op::Base, Op::Extent(0), Op::Stride(1)].into_iter().for_each(|op| push(op, k));
            push(Op::Dim(k as u8), 0);
        }
        check_round_trip(&function, &signature).unwrap_or_else(|error| panic!("{error}"));
    }
}
