//! Prints a function.

use std::fmt::{self, Display, Write};

use super::symbols::Symbols;
use super::syntax::{self, format_number, format_op, is_literal};
use crate::graph::SourceLocation;
use crate::ssa::{Function, Inst, MemoryRegion, Op, Type, Value};
use crate::types::{ParamKind, Signature};

/// The alternate form, `{:#}`, adds each instruction's index, by which the verifier reports it.
impl Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shows_indices = f.alternate();
        print_function(f, self, &Signature::default(), |value| shows_indices.then(|| value.index().to_string()))
    }
}

impl Function {
    /// The function with the names of its kernel's parameters, and a comment wherever the source line changes.
    pub fn display<'a>(&'a self, signature: &'a Signature, locations: &'a [SourceLocation]) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let mut previous = None;
            print_function(f, self, signature, |value| {
                let location = locations.get(usize::from(self[value].location))?;
                (!self[value].op.is_control() && previous.replace(location) != Some(location))
                    .then(|| location.to_string())
            })
        })
    }
}

/// Writes `function` to `out`, with the comment that `annotate` returns for each instruction.
pub fn print_function(
    out: &mut dyn Write,
    function: &Function,
    signature: &Signature,
    mut annotate: impl FnMut(Value) -> Option<String>,
) -> fmt::Result {
    // Values are numbered consecutively, and so are labels.
    let mut counts = [0; 2];
    let numbers = function.insts.iter().map(|inst| {
        let count = &mut counts[usize::from(inst.ty == Type::VOID)];
        let is_named = !is_literal(inst) && (inst.ty != Type::VOID || matches!(inst.op, Op::Loop | Op::Block));
        std::mem::replace(count, *count + u32::from(is_named))
    });
    let printer = Printer { function, signature, symbols: Symbols::new(signature), numbers: numbers.collect() };
    if function.stack_size > 0 {
        writeln!(out, "stack {}", function.stack_size)?;
    }
    let mut depth = 0_usize;
    for (value, inst) in function.iter() {
        if is_literal(inst) || inst.op == Op::Else && inst.target().index() == value.index() + 1 {
            continue;
        }
        depth = depth.saturating_sub(matches!(inst.op, Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock).into());
        let mut line = "    ".repeat(depth);
        depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Loop | Op::Block));
        if inst.ty != Type::VOID {
            write!(line, "v{}: {} = ", printer.get_number(value), inst.ty)?;
        }
        line += &printer.format_inst(value, inst);
        match annotate(value) {
            Some(comment) => writeln!(out, "{line:56} // {comment}")?,
            None => writeln!(out, "{line}")?,
        }
    }
    Ok(())
}

struct Printer<'a> {
    function: &'a Function,
    signature: &'a Signature,
    symbols: Symbols,
    /// For each instruction, the number in the name of its value or label.
    numbers: Vec<u32>,
}

impl Printer<'_> {
    fn get_number(&self, value: Value) -> u32 {
        self.numbers.get(value.index()).copied().unwrap_or(value.0)
    }

    fn format_inst(&self, value: Value, inst: &Inst) -> String {
        let (name, imm, target) = (format_op(inst.op), inst.imm, self.get_number(inst.target()));
        let operand = |index| self.format_operand(inst, index);
        let get_name = |names: &[String], index: u64| names.get(index as usize).cloned().unwrap_or(index.to_string());
        let is_slice = || self.signature.params.get(imm as usize).is_some_and(|param| param.kind == ParamKind::Slice);
        match inst.op {
            Op::If => format!("if {} {{", operand(0)),
            Op::Else => "} else {".into(),
            Op::Loop | Op::Block => format!("'l{}: {name} {{", self.get_number(value)),
            Op::EndIf | Op::EndLoop | Op::EndBlock => "}".into(),
            Op::Exit => format!("exit 'l{target} if {}", operand(0)),
            Op::Pass => format!("v{target} <- {}", operand(0)),
            Op::Address(MemoryRegion::Frame) if imm == 0 => "address frame".into(),
            Op::Arg(region) | Op::Address(region) => format!("{name} {}", self.symbols.format_field(region, imm)),
            Op::Dim(axis) => format!("dim {}", get_name(&self.symbols.dims, axis.into())),
            Op::Extent(axis) | Op::Stride(axis) if axis > 0 || !is_slice() => {
                format!("{name} {}, {axis}", get_name(&self.symbols.params, imm))
            }
            Op::Base | Op::Extent(_) | Op::Stride(_) => format!("{name} {}", get_name(&self.symbols.params, imm)),
            Op::Output => format!("output {imm}, {}", operand(0)),
            Op::Data => self.format_data(inst),
            op if op.scale().is_some() => {
                let address = inst.address();
                let optional = |index: usize, prefix, suffix: &str| {
                    inst.args[index].to_option().map_or_default(|_| format!("{prefix}{}{suffix}", operand(index)))
                };
                let offset = match address.offset {
                    0 => String::new(),
                    offset => format!(" {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
                };
                let index = optional(1, " + ", &format!(" * {}", address.scale));
                format!("{name} [{}{index}{offset}]{}{}", operand(0), optional(3, ", ", ""), optional(2, " if ", ""))
            }
            op => {
                let mut operands = Vec::from_iter((0..4).filter(|&index| inst.args[index] != Value::NONE).map(operand));
                operands.extend((op == Op::Shuffle).then(|| self.format_data(inst)));
                operands.extend(syntax::has_trailing_imm(op).then(|| imm.to_string()));
                format!("{name} {}", operands.join(", ")).trim_end().into()
            }
        }
    }

    fn format_operand(&self, inst: &Inst, index: usize) -> String {
        let get_inst = |value: Value| self.function.insts.get(value.index());
        let Some(literal) = get_inst(inst.args[index]).filter(|operand| is_literal(operand)) else {
            return format!("v{}", self.get_number(inst.args[index]));
        };
        let context = match inst.op {
            Op::Compare(_) => get_inst(inst.args[index ^ 1]).filter(|other| !is_literal(other)),
            Op::Pass => get_inst(inst.target()),
            _ => Some(inst),
        };
        let implied = syntax::infer_literal_type(inst.op, index, context.map_or(Type::VOID, |inst| inst.ty));
        let text = if literal.op == Op::Undef { "undef".into() } else { format_number(literal.ty.lane(), literal.imm) };
        if literal.ty == implied { text } else { format!("{}({text})", literal.ty) }
    }

    fn format_data(&self, inst: &Inst) -> String {
        let elem = syntax::get_data_type(inst);
        let lanes = syntax::get_data(self.function, inst).chunks(elem.bytes() as usize);
        let lanes = Vec::from_iter(lanes.filter_map(|lane| Some(format_number(elem, elem.read(lane)?))));
        format!("[{}]", lanes.join(", "))
    }
}
