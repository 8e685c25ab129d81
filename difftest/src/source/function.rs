//! Writes a kernel with its helpers and tables.

use std::collections::BTreeSet;
use std::iter;

use fastrand::Rng;
use spmd_ir::graph::Buffer;
use spmd_ir::types::{Layout, LayoutKind, Param, ParamKind};

use super::exprs::ExprFormatter;
use super::names::ALIASES;
use super::types::{TypeDefinitions, format_scalar_literal, get_scalar_name};
use super::usage::Usage;
use super::{Syntax, format_list, format_tuple, operations};
use crate::kernel::{AccessPath, Expr, ExprKind, Function, Kernel, LoopOrder, Stmt, StmtKind, find_jump_target};

/// The tables, the helpers and the kernel.
pub fn format_items(
    kernel: &Kernel,
    usage: &Usage,
    types: &mut TypeDefinitions,
    syntax: Syntax,
    rng: &mut Rng,
) -> String {
    let mut text = String::new();
    let has_helper_modules = syntax == Syntax::Varied && rng.bool();
    for (alias, ty) in ALIASES.into_iter().filter(|_| syntax == Syntax::Varied) {
        text += &format!("    type {alias} = {ty};\n");
    }
    for (_, table) in (0..).zip(&kernel.tables).filter(|&(k, _)| usage.buffers.contains(&Buffer::Table(k))) {
        let mut bits = Vec::new();
        table.layout.for_each_scalar(0, &mut |offset, field| {
            bits.extend(field.as_scalar().and_then(|ty| ty.read(&table.bytes[offset as usize..])));
        });
        let (ty, value) =
            (types.declare_type(&table.layout), types.format_literal(&table.layout, &mut bits.into_iter()));
        text += &format!("    const {}: {ty} = {value};\n", table.name);
    }
    for helper in usage.helpers.iter().copied().map(Some).chain([None]) {
        let function = helper.map_or(&kernel.main, |helper| &kernel.helpers[helper]);
        let (labels, lines) = Default::default();
        let exprs = ExprFormatter { kernel, usage, syntax, has_helper_modules, rng: rng.fork().into() };
        let mut writer = SourceWriter { kernel, usage, types, exprs, function, helper, labels, lines, indent: 1 };
        writer.write_function();
        text += &match helper.filter(|_| has_helper_modules) {
            Some(helper) => format!("    mod module{helper} {{\n    use super::*;\n{}    }}\n", writer.lines),
            None => writer.lines,
        };
    }
    text
}

struct SourceWriter<'a> {
    kernel: &'a Kernel,
    usage: &'a Usage,
    types: &'a mut TypeDefinitions,
    exprs: ExprFormatter<'a>,
    function: &'a Function,
    helper: Option<usize>,
    /// For each enclosing block or loop, whether it is a loop.
    labels: Vec<bool>,
    lines: String,
    indent: usize,
}

impl SourceWriter<'_> {
    /// Writes a line, and indents by the braces at its ends.
    fn write_line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        self.lines += &format!("{}{line}\n", "    ".repeat(self.indent));
        self.indent += usize::from(line.ends_with('{'));
    }

    fn write_function(&mut self) {
        let (function, signature) = (self.function, &self.kernel.signature);
        let mut params = Vec::new();
        for (_, Param { name, constant, kind, layout, .. }) in self.usage.iter_params(self.kernel) {
            let (rate, ty) =
                (if *constant && self.helper.is_none() { "#[constant] " } else { "" }, self.types.declare_type(layout));
            params.push(match kind {
                ParamKind::Value => format!("{rate}{name}: {ty}"),
                ParamKind::Slice => format!("{rate}{name}: &[{ty}]"),
                ParamKind::View(rank) => format!("{name}: ndarray::ArrayView{rank}<{ty}>"),
            });
        }
        let outputs = format_tuple(signature.outputs.iter().map(|output| self.types.declare_type(output)));
        params.extend((self.usage.previous && self.helper.is_none()).then(|| format!("#[previous] old: {outputs}")));
        let dim = if self.helper.is_some() { "usize" } else { "spmd::Dim" };
        params.extend(signature.dims.iter().map(|name| format!("{name}: {dim}")));
        params.extend((0..function.arity).map(|var| format!("mut v{var}: {}", get_scalar_name(function.vars[var]))));
        let (attribute, name, result) = match self.helper {
            Some(helper) => ("function", format!("helper{helper}"), get_scalar_name(function.results[0].ty)),
            None => ("kernel", "kernel".into(), &*outputs),
        };
        self.write_line(format!("#[spmd::{attribute}]"));
        self.write_line(format!("pub(super) fn {name}({}) -> {result} {{", format_list(params)));
        self.write_declarations();
        self.write_body(&function.body);
        let results = self.format_results();
        self.write_line(results);
        self.write_line("}");
    }

    fn write_declarations(&mut self) {
        let (mut vars, mut locals) = (BTreeSet::new(), BTreeSet::new());
        self.function.for_each_expr(&mut |expr| match expr.kind {
            ExprKind::Var(var) | ExprKind::Assign(var) => _ = vars.insert(var),
            ExprKind::Load(AccessPath { buffer: Buffer::Local(local), .. }) => _ = locals.insert(local),
            _ => {}
        });
        for stmt in &self.function.body {
            stmt.for_each_stmt(&mut |stmt| match stmt.kind {
                StmtKind::Set(var) | StmtKind::For { var, .. } => _ = vars.insert(var),
                StmtKind::Fill(local) | StmtKind::Store(AccessPath { buffer: Buffer::Local(local), .. }) => {
                    _ = locals.insert(local)
                }
                _ => {}
            });
        }
        for &var in vars.range(self.function.arity..) {
            self.write_line(format!("let mut v{var} = {};", format_scalar_literal(self.function.vars[var], 0)));
        }
        for local in locals {
            let (element, len) = self.kernel.get_local_array(local);
            let zero = self.types.format_literal(element, &mut iter::repeat(0));
            self.write_line(format!("let mut a{local} = [{zero}; {len}];"));
        }
    }

    fn format_results(&mut self) -> String {
        let mut values = self.exprs.format_exprs(&self.function.results).into_iter();
        let mut field = |types: &mut TypeDefinitions, field: &Layout| {
            let value = values.next().expect("a result for each field");
            let LayoutKind::Enum(ty, variants) = &field.kind else { return value };
            let name = types.declare_type(field);
            let arms =
                variants[1..].iter().map(|(variant, bits)| format!("{} => {name}::{variant}", ty.display_value(*bits)));
            format!("match {value} {{ {}, _ => {name}::{} }}", format_list(arms), variants[0].0)
        };
        match self.helper {
            Some(_) => field(self.types, &Layout::scalar(self.function.results[0].ty)),
            None => format_tuple(
                self.kernel.signature.outputs.iter().map(|output| self.types.format_aggregate(output, &mut field)),
            ),
        }
    }

    fn write_body(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.write_stmt(stmt));
    }

    /// Writes a labelled block or loop that starts with `head`, then `first`.
    fn write_labelled_body(&mut self, head: &str, first: Option<String>, body: &[Stmt]) {
        self.write_line(format!("'l{}: {head}{{", self.labels.len()));
        self.labels.push(!head.is_empty());
        first.into_iter().for_each(|first| self.write_line(first));
        self.write_body(body);
        self.labels.pop();
        self.write_line("}");
    }

    fn write_stmt(&mut self, Stmt { kind, args, bodies }: &Stmt) {
        let (operands, depth) = (self.exprs.format_exprs(args), self.labels.len());
        let loops: Vec<_> = (0..depth).filter(|&label| self.labels[label]).collect();
        match *kind {
            StmtKind::Set(var) => match args[0] {
                Expr { ty, kind: ExprKind::Binary(op), ref args }
                    if args[0].kind == ExprKind::Var(var)
                        && let Some(operator) = operations::get_operator(op, ty, self.exprs.syntax) =>
                {
                    self.write_line(format!("v{var} {operator}= {};", self.exprs.format_expr(&args[1])));
                }
                _ => self.write_line(format!("v{var} = {};", operands[0])),
            },
            StmtKind::Store(ref path) => {
                self.write_line(format!("{} = {};", self.exprs.format_place(path, &operands[1..]).0, operands[0]))
            }
            StmtKind::Fill(local) => {
                self.write_line(format!("a{local} = [{}; {}];", operands[0], self.kernel.get_local_array(local).1))
            }
            StmtKind::Assert => self.write_line(format!("assert!({}, \"assertion failed\");", operands[0])),
            StmtKind::If if self.exprs.should_vary(4) => {
                self.write_line("match i0 {");
                for (guard, body) in
                    [format!(" if {}", self.exprs.format_condition(&args[0])), String::new()].iter().zip(bodies)
                {
                    self.write_line(format!("_{guard} => {{"));
                    self.write_body(body);
                    self.write_line("}");
                }
                self.write_line("}");
            }
            StmtKind::If => {
                self.write_line(format!("if {} {{", self.exprs.format_condition(&args[0])));
                self.write_body(&bodies[0]);
                if !bodies[1].is_empty() {
                    self.write_line("} else {");
                    self.write_body(&bodies[1]);
                }
                self.write_line("}");
            }
            StmtKind::Match(ref values) => {
                self.write_line(format!("match {} {{", operands[0]));
                for (pattern, body) in values.iter().map(u64::to_string).chain(["_".into()]).zip(bodies) {
                    self.write_line(format!("{pattern} => {{"));
                    self.write_body(body);
                    self.write_line("}");
                }
                self.write_line("}");
            }
            StmtKind::Block => self.write_labelled_body("", None, &bodies[0]),
            StmtKind::Loop => self.write_labelled_body("loop ", None, &bodies[0]),
            StmtKind::For { var, order } => {
                let range = match order {
                    LoopOrder::Step(1) => format!("{}..{}", operands[0], operands[1]),
                    LoopOrder::Step(step) => format!("({}..{}).step_by({step})", operands[0], operands[1]),
                    LoopOrder::Reverse => format!("({}..{}).rev()", operands[0], operands[1]),
                };
                let range = if self.exprs.should_vary(3) { self.exprs.append_adapters(&range) } else { range };
                self.write_labelled_body(&format!("for k in {range} "), Some(format!("v{var} = k;")), &bodies[0]);
            }
            StmtKind::While { max_iterations } => {
                let (count, condition) = (format!("iterations{depth}"), self.exprs.format_condition(&args[0]));
                let mut in_range = format!("{count} < {max_iterations}");
                let skips_once = self.exprs.should_vary(3);
                if skips_once {
                    in_range = format!("({{ if {count} < 0 {{ {count} = 0; continue 'l{depth}; }} {in_range} }})");
                }
                self.write_line(format!("let mut {count} = {};", -i32::from(skips_once)));
                let head = format!("while {in_range} && {condition} ");
                self.write_labelled_body(&head, Some(format!("{count} += 1;")), &bodies[0]);
            }
            StmtKind::Break(label_depth) if let Some(label) = find_jump_target(0..depth, label_depth) => {
                self.write_line(format!("break 'l{label};"))
            }
            StmtKind::Continue(label_depth) if let Some(label) = find_jump_target(loops.iter(), label_depth) => {
                self.write_line(format!("continue 'l{label};"));
            }
            StmtKind::Break(_) | StmtKind::Continue(_) | StmtKind::Return => {
                let results = self.format_results();
                self.write_line(format!("return {results};"));
            }
        }
    }
}
