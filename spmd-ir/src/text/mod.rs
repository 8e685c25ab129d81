//! The text format of the SSA IR, with a line for each instruction.
//!
//! ```text
//! v0: u64 = dim i                          // src/main.rs:7
//! v1: u64 = extent x
//! v2: u64 = bound v0, v1
//! v3: u64 = base x
//! v4: f32 = load [v3 + v2 * 4]
//! v5: f32 = mul v4, 2.0
//! output 0, v5
//! ```
//!
//! Constants are written where they are used, with their type where the instruction does not imply it: `f32x8(0.0)`.
//! A `Pass` is `phi <- value`. Parameters have the names of the kernel's signature. The parser accepts any word that
//! starts with `v` as a value's name, and ignores comments and indentation.

mod parse;
mod print;
mod symbols;
mod syntax;

pub use parse::{ParseError, parse_function};
pub use print::print_function;

use crate::ssa::{Function, Inst, Op, Value};
use crate::types::Signature;

/// Checks that `function`, which is valid, prints as text that parses to the same instructions and prints the same.
///
/// The text does not record source locations, the positions of constants, or offsets in [`Function::data`].
pub fn check_round_trip(function: &Function, signature: &Signature) -> Result<(), String> {
    let text = function.display(signature, &[]).to_string();
    let parsed = parse_function(&text, signature).map_err(|error| format!("{error} in\n{text}"))?;
    let parsed_text = parsed.display(signature, &[]).to_string();
    let is_same = parsed.stack_size == function.stack_size && normalize(&parsed).eq(normalize(function));
    if is_same && parsed_text == text {
        Ok(())
    } else {
        Err(format!("\n{text}\nparses differently, as\n{parsed_text}"))
    }
}

/// Each instruction but the constants, numbered without them, with its constant operands and its data beside it.
fn normalize(function: &Function) -> impl Iterator<Item = impl PartialEq> {
    let ranks = function.insts.iter().scan(0, |count, inst| {
        *count += u32::from(!syntax::is_literal(inst));
        Some(if syntax::is_literal(inst) { Value::NONE } else { Value(*count) })
    });
    let ranks = Vec::from_iter(ranks);
    function.insts.iter().filter(|inst| !syntax::is_literal(inst)).map(move |inst| {
        let rank = |value: Value| ranks.get(value.index()).copied().unwrap_or(Value::NONE);
        let literal = |value: Value| function.insts.get(value.index()).filter(|inst| syntax::is_literal(inst));
        let literals = inst.args.map(|arg| literal(arg).map(|literal| Inst { location: 0, ..*literal }));
        let (imm, data) = match inst.op {
            Op::Data | Op::Shuffle => (0, syntax::get_data(function, inst).to_vec()),
            op if op.is_control() && op != Op::Phi => (rank(inst.target()).0.into(), Vec::new()),
            _ => (inst.imm, Vec::new()),
        };
        let op = if inst.args[1] == Value::NONE { syntax::with_scale(inst.op, 1) } else { inst.op };
        (op, inst.ty, inst.args.map(rank), literals, imm, data)
    })
}
