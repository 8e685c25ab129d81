//! Parses a function. The result is not verified: [`Function::verify`] does that.

use std::collections::HashMap;
use std::str::FromStr;

use super::symbols::Symbols;
use super::syntax::{self, parse_number};
use crate::ssa::{Function, Inst, Op, Type, Value};
use crate::types::{Scalar, Signature};

/// A line of text that is not an instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The number of the line, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse_function(text, &Signature::default())
    }
}

/// Parses `text`, whose parameters have the names in `signature`. The constants come first in the result.
pub fn parse_function(text: &str, signature: &Signature) -> Result<Function, ParseError> {
    let ops = syntax::list_regular_ops().map(|op| (syntax::format_op(op), op)).collect();
    let mut parser = Parser { symbols: Symbols::new(signature), ops, ..Parser::default() };
    let mut passes = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let text = text.split("//").next().unwrap_or_default().trim();
        match text.split_once(" <- ").filter(|_| !text.contains(" = ")) {
            // A `Phi` may follow its `Pass`, which is therefore completed last.
            Some((phi, source)) => passes.push((line, parser.push(Inst::new(Op::Pass, Type::VOID, [])), phi, source)),
            None => parser.parse_line(text).map_err(|message| ParseError { line, message })?,
        }
    }
    if !parser.open_regions.is_empty() {
        return Err(ParseError { line: text.lines().count(), message: "expected `}` before the end".into() });
    }
    for (line, pass, phi, source) in passes {
        parser.complete_pass(pass, phi, source).map_err(|message| ParseError { line, message })?;
    }
    Ok(parser.finish())
}

/// A value, or the message of a [`ParseError`].
type Parsed<T> = Result<T, String>;

/// Until [`Parser::finish`], the `Value` of a literal is its index plus this.
const FIRST_LITERAL: u32 = 1 << 31;

#[derive(Default)]
struct Parser<'a> {
    symbols: Symbols,
    ops: HashMap<String, Op>,
    /// The instructions other than literals.
    function: Function,
    literals: Vec<Inst>,
    /// The value of each literal, by whether it is undefined, its type and its bits.
    literal_values: HashMap<(bool, Type, u64), Value>,
    /// The instruction that defines each value and each label.
    names: HashMap<&'a str, Value>,
    /// For each open region, its header, and its last marker so far, which differs after an `Else`.
    open_regions: Vec<(Value, Value)>,
}

/// `parsed`, or else an error that says that `text` is not the `expected` thing.
fn expect<T>(parsed: Option<T>, expected: &str, text: &str) -> Parsed<T> {
    parsed.ok_or_else(|| format!("expected {expected}, found `{text}`"))
}

fn parse_integer<T: FromStr>(text: &str) -> Parsed<T> {
    expect(text.trim().parse().ok(), &format!("an integer of type {}", std::any::type_name::<T>()), text)
}

fn parse_type(text: &str) -> Parsed<Type> {
    let (elem, lanes) = text.split_once('x').map_or((text, None), |(elem, lanes)| (elem, Some(lanes)));
    let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.name() == elem.replace('m', "u"));
    let ty = scalar.and_then(|scalar| match lanes {
        None => Some(Type::scalar(scalar)),
        Some(lanes) if elem.starts_with('m') => Some(Type::vector(scalar, lanes.parse().ok()?).condition()),
        Some(lanes) => Some(Type::vector(scalar, lanes.parse().ok()?)),
    });
    expect(ty.filter(|ty| ty.to_string() == text), "a type", text)
}

/// The index of `text` in `names`, or `text` as an index.
fn parse_symbol<T: TryFrom<usize>>(names: &[String], text: &str) -> Parsed<T> {
    let index = names.iter().position(|name| name == text).or_else(|| text.parse().ok());
    expect(index.and_then(|index| index.try_into().ok()), "the name of a parameter", text)
}

impl<'a> Parser<'a> {
    fn push(&mut self, inst: Inst) -> Value {
        self.function.insts.push(inst);
        Value::from_index(self.function.insts.len() - 1)
    }

    fn define(&mut self, name: &'a str, value: Value) -> Parsed<()> {
        self.names.insert(name, value).map_or(Ok(()), |_| Err(format!("`{name}` is already defined")))
    }

    fn resolve(&self, name: &str) -> Parsed<Value> {
        self.names.get(name).copied().ok_or_else(|| format!("`{name}` is not defined"))
    }

    fn parse_line(&mut self, line: &'a str) -> Parsed<()> {
        let marker = |op| Inst::new(op, Type::VOID, []);
        if let Some((definition, text)) = line.split_once(" = ") {
            let named = definition.split_once(": ").filter(|(name, _)| name.starts_with('v'));
            let (name, ty) = expect(named, "`vNAME: TYPE`", definition)?;
            let inst = self.parse_inst(parse_type(ty)?, text)?;
            let value = self.push(inst);
            self.define(name, value)?;
        } else if let Some(size) = line.strip_prefix("stack ") {
            self.function.stack_size = parse_integer(size)?;
        } else if line == "} else {" {
            self.begin_else()?;
        } else if line == "}" {
            if self.open_regions.last().is_some_and(|&(_, last)| self.function[last].op == Op::If) {
                self.begin_else()?;
            }
            let (header, last) = expect(self.open_regions.pop(), "an instruction", line)?;
            let end = match self.function[header].op {
                Op::If => Op::EndIf,
                Op::Loop => Op::EndLoop,
                _ => Op::EndBlock,
            };
            self.function.insts[last.index()].imm = self.push(marker(end).with_imm(header.0.into())).0.into();
        } else if let Some(text) = line.strip_suffix(" {") {
            let (header, label) = match (text.strip_prefix("if "), text.split_once(": ")) {
                (Some(condition), _) => (self.with_operands(marker(Op::If), &[condition])?, None),
                (_, Some((label, "loop"))) => (marker(Op::Loop), Some(label)),
                (_, Some((label, "block"))) => (marker(Op::Block), Some(label)),
                _ => return expect(None, "`if VALUE`, `'LABEL: loop` or `'LABEL: block`", text),
            };
            let header = self.push(header);
            self.open_regions.push((header, header));
            label.map_or(Ok(()), |label| self.define(label, header))?;
        } else if !line.is_empty() {
            let inst = self.parse_inst(Type::VOID, line)?;
            self.push(inst);
        }
        Ok(())
    }

    fn begin_else(&mut self) -> Parsed<()> {
        let open = self.open_regions.pop().filter(|&(_, last)| self.function[last].op == Op::If);
        let (header, _) = open.ok_or("`else` has no `if`")?;
        let marker = self.push(Inst::new(Op::Else, Type::VOID, []));
        self.function.insts[header.index()].imm = marker.0.into();
        self.open_regions.push((header, marker));
        Ok(())
    }

    fn complete_pass(&mut self, pass: Value, phi: &str, source: &str) -> Parsed<()> {
        let inst = self.function[pass].with_imm(self.resolve(phi)?.0.into());
        self.function.insts[pass.index()] = self.with_operands(inst, &[source])?;
        Ok(())
    }

    /// Parses an instruction that opens or closes no region, and whose result has type `ty`.
    fn parse_inst(&mut self, ty: Type, text: &str) -> Parsed<Inst> {
        let start = |op, imm| Inst::new(op, ty, []).with_imm(imm);
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let split = |separator, expected| expect(rest.split_once(separator), expected, rest);
        match name {
            _ if text.starts_with('[') => self.with_data(start(Op::Data, 0), text),
            "arg" | "address" => {
                let (region, offset) = expect(self.symbols.parse_field(rest), "a field or a memory region", rest)?;
                Ok(start(if name == "arg" { Op::Arg(region) } else { Op::Address(region) }, offset))
            }
            "dim" => Ok(start(Op::Dim(parse_symbol(&self.symbols.dims, rest)?), 0)),
            "base" => Ok(start(Op::Base, parse_symbol(&self.symbols.params, rest)?)),
            "extent" | "stride" => {
                let with_axis = rest.rsplit_once(", ").and_then(|(param, axis)| Some((param, axis.parse().ok()?)));
                let (param, axis) = with_axis.unwrap_or((rest, 0));
                let op = if name == "extent" { Op::Extent(axis) } else { Op::Stride(axis) };
                Ok(start(op, parse_symbol(&self.symbols.params, param)?))
            }
            "output" => {
                let (field, value) = split(", ", "`INDEX, VALUE`")?;
                self.with_operands(start(Op::Output, parse_integer(field)?), &[value])
            }
            "exit" => {
                let (label, condition) = split(" if ", "`'LABEL if VALUE`")?;
                self.with_operands(start(Op::Exit, self.resolve(label)?.0.into()), &[condition])
            }
            _ => {
                let (name, rest) =
                    rest.strip_prefix("mut ").map_or((name, rest), |rest| (&text[..name.len() + 4], rest));
                let inst = start(expect(self.ops.get(name).copied(), "a mnemonic", name)?, 0);
                if inst.op.scale().is_some() { self.parse_access(inst, rest) } else { self.parse_list(inst, rest) }
            }
        }
    }

    /// Parses operands that are separated by commas, and the immediate or the shuffle mask after them.
    fn parse_list(&mut self, mut inst: Inst, mut text: &str) -> Parsed<Inst> {
        if inst.op == Op::Shuffle {
            let (sources, mask) = text.split_at(text.find('[').unwrap_or(0));
            (inst, text) = (self.with_data(inst, mask)?, sources);
        }
        let mut operands = Vec::from_iter(text.split(',').map(str::trim).filter(|operand| !operand.is_empty()));
        if syntax::has_trailing_imm(inst.op) {
            inst.imm = parse_integer(operands.pop().unwrap_or_default())?;
        } else if inst.op == Op::Permute && operands.len() == 2 {
            operands.insert(1, "");
        }
        self.with_operands(inst, &operands)
    }

    /// Parses `[base + index * scale + offset], value if mask`, in which all but the base is optional.
    fn parse_access(&mut self, mut inst: Inst, text: &str) -> Parsed<Inst> {
        let (address, rest) =
            expect(text.strip_prefix('[').and_then(|text| text.split_once(']')), "`[ADDRESS]`", text)?;
        let (value, mask) = rest.split_once(" if ").unwrap_or((rest, ""));
        let words = Vec::from_iter(address.split_whitespace());
        let (base, index, scale, offset) = match words[..] {
            [base, "+", index, "*", scale, ref offset @ ..] => (base, index, scale, offset),
            [base, ref offset @ ..] => (base, "", "1", offset),
            [] => return expect(None, "a base address", text),
        };
        inst.imm = if offset.is_empty() { 0 } else { i64::from(parse_integer::<i32>(&offset.concat())?) as u64 };
        inst.op = syntax::with_scale(inst.op, parse_integer(scale)?);
        self.with_operands(inst, &[base, index, mask, value.trim_start_matches(", ")])
    }

    /// `inst` with the list `text`, of a number for each lane, as its data.
    fn with_data(&mut self, inst: Inst, text: &str) -> Parsed<Inst> {
        let (elem, offset) = (syntax::get_data_type(&inst), self.function.data.len());
        let list = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
        let list = list.filter(|list| list.split(',').count() == inst.ty.lanes.into());
        for lane in expect(list, &format!("a list of {} numbers", inst.ty.lanes), text)?.split(',').map(str::trim) {
            let bits = expect(parse_number(elem, lane), &format!("a value of type {elem}"), lane)?;
            self.function.data.extend(&bits.to_le_bytes()[..elem.bytes() as usize]);
        }
        Ok(inst.with_imm(offset as u64))
    }

    /// `inst` with `operands`, each of which is a name, a literal, or empty if it is absent.
    fn with_operands(&mut self, mut inst: Inst, operands: &[&str]) -> Parsed<Inst> {
        if operands.len() > inst.args.len() {
            return Err(format!("{} operands exceed the limit of {}", operands.len(), inst.args.len()));
        }
        for (arg, name) in inst.args.iter_mut().zip(operands).filter(|(_, name)| name.starts_with('v')) {
            *arg = self.resolve(name)?;
        }
        let context = match inst.op {
            Op::Compare(_) => inst.operands().next().map_or(Type::VOID, |named| self.function[named].ty),
            Op::Pass => self.function[inst.target()].ty,
            _ => inst.ty,
        };
        for (index, text) in operands.iter().enumerate().filter(|(_, text)| !text.is_empty() && !text.starts_with('v'))
        {
            inst.args[index] = self.parse_literal(text, syntax::infer_literal_type(inst.op, index, context))?;
        }
        Ok(inst)
    }

    fn parse_literal(&mut self, text: &str, implied: Type) -> Parsed<Value> {
        let (ty, number) = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            Some((ty, number)) => (parse_type(ty)?, number),
            None => (expect((implied != Type::VOID).then_some(implied), "a name or `TYPE(NUMBER)`", text)?, text),
        };
        let literal = match parse_number(ty.lane(), number) {
            None if number == "undef" => Inst::new(Op::Undef, ty, []),
            bits => Inst::new(Op::Const, ty, []).with_imm(expect(bits, &format!("a value of type {ty}"), number)?),
        };
        // Equal constants are one value, as in a builder's output: passes compare operands by identity.
        let next = Value(FIRST_LITERAL + self.literals.len() as u32);
        let value = *self.literal_values.entry((literal.op == Op::Undef, ty, literal.imm)).or_insert(next);
        self.literals.extend((value == next).then_some(literal));
        Ok(value)
    }

    /// Puts the literals before the other instructions.
    fn finish(mut self) -> Function {
        let count = self.literals.len() as u32;
        for inst in &mut self.function.insts {
            for arg in inst.args.iter_mut().filter(|arg| **arg != Value::NONE) {
                arg.0 = arg.0.checked_sub(FIRST_LITERAL).unwrap_or(arg.0 + count);
            }
            inst.imm += u64::from(count) * u64::from(inst.op.is_control() && inst.op != Op::Phi);
        }
        self.function.insts.splice(..0, self.literals);
        self.function
    }
}
