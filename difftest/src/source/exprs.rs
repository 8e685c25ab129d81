//! Formats expressions, conditions and places.

use std::cell::RefCell;

use fastrand::Rng;
use spmd_ir::graph::Buffer;
use spmd_ir::types::{Binary, Layout, LayoutKind};

use super::names::ALIASES;
use super::types::{format_scalar_literal, get_scalar_name};
use super::usage::Usage;
use super::{Syntax, format_list, operations};
use crate::kernel::{AccessPath, Expr, ExprKind, Kernel};
use crate::values::RngExt;

/// Formats the expressions of one function.
pub struct ExprFormatter<'a> {
    pub kernel: &'a Kernel,
    pub usage: &'a Usage,
    pub syntax: Syntax,
    /// Whether each helper is in its own module, and is called by a path.
    pub has_helper_modules: bool,
    pub rng: RefCell<Rng>,
}

impl ExprFormatter<'_> {
    /// Whether to write an equivalent, less common construct. Under [`Syntax::Varied`] the probability is `1 / times`.
    pub fn should_vary(&self, times: usize) -> bool {
        self.syntax == Syntax::Varied && self.rng.borrow_mut().one_in(times)
    }

    /// Formats the condition of an `if`, a `while` or a match guard, which may be a `let` chain.
    pub fn format_condition(&self, condition: &Expr) -> String {
        match (&condition.kind, &condition.args[..]) {
            (ExprKind::If, [first, second, Expr { kind: ExprKind::Const(0), .. }]) => {
                format!("{} && {}", self.format_condition(first), self.format_condition(second))
            }
            (ExprKind::Compare(_), args) if self.should_vary(3) => {
                let comparison = operations::format_operation(condition, &["x".into(), "y".into()], self.syntax);
                format!("let (x, y) = ({}) && {comparison}", format_list(self.format_exprs(args)))
            }
            _ if self.should_vary(4) => format!("let x @ true = {} && x", self.format_expr(condition)),
            _ => self.format_expr(condition),
        }
    }

    pub fn format_exprs(&self, exprs: &[Expr]) -> Vec<String> {
        exprs.iter().map(|expr| self.format_expr(expr)).collect()
    }

    /// An expression, in a form that can be an operand or take a method call.
    pub fn format_expr(&self, expr: &Expr) -> String {
        let text = match (&expr.kind, &expr.args[..]) {
            (ExprKind::If, [_, _, _]) if self.should_vary(4) => self.format_branch(&self.format_exprs(&expr.args)),
            _ => self.format_directly(expr),
        };
        if self.should_vary(16) { self.wrap_value(&text, get_scalar_name(expr.ty)) } else { text }
    }

    fn format_directly(&self, expr: &Expr) -> String {
        let (mut operands, signature) = (self.format_exprs(&expr.args), &self.kernel.signature);
        let as_number = |(place, is_enum)| if is_enum { format!("({place} as {})", expr.ty) } else { place };
        match expr.kind {
            ExprKind::Dim(axis) => signature.dims[usize::from(axis)].clone(),
            ExprKind::Extent(param, axis) => match signature.params[usize::from(param)].kind.rank() {
                1 => format!("p{param}.len()"),
                2 => format!("p{param}.{}()", ["nrows", "ncols"][usize::from(axis)]),
                _ => format!("p{param}.dim().{axis}"),
            },
            ExprKind::Previous(field) => {
                let (several, mut fields) = (signature.outputs.len() > 1, Vec::new());
                for (k, output) in signature.outputs.iter().enumerate() {
                    list_field_places(if several { format!("old.{k}") } else { "old".into() }, output, &mut fields);
                }
                as_number(fields.swap_remove(field as usize))
            }
            ExprKind::Var(var) => format!("v{var}"),
            ExprKind::Assign(var) => format!("({{ v{var} = {}; {} }})", operands[0], operands[1]),
            ExprKind::OrPatternGuard => {
                let (scrutinee, guard) = (format_list(operands.drain(..2)), self.format_condition(&expr.args[2]));
                format!("(match ({scrutinee}) {{ (true, _) | (_, true) if {guard} => true, _ => false }})")
            }
            // An item in an inner block shadows a variable.
            ExprKind::Const(bits) if self.should_vary(32) => {
                format!("({{ const v0: {} = {}; v0 }})", get_scalar_name(expr.ty), format_scalar_literal(expr.ty, bits))
            }
            ExprKind::Cast
                if self.should_vary(4)
                    && let Some((alias, _)) = ALIASES.iter().find(|alias| alias.1 == expr.ty) =>
            {
                format!("({} as {alias})", operands[0])
            }
            // The index expression assigns the slice that it indexes.
            ExprKind::SubsliceLoad(ref path) if self.should_vary(2) => {
                let name = format_buffer_name(path.buffer);
                let index = format!("{{ slice = &{name}[{}..{}]; {} }}", operands[0], operands[1], operands[2]);
                operands.splice(..3, [index]);
                let load = as_number(self.format_projections("slice".into(), path, &operands));
                format!("({{ let mut slice = {name}; {load} }})")
            }
            // A loop assigns the slice.
            ExprKind::SubsliceLoad(ref path) if self.should_vary(2) => {
                let (name, range) = (format_buffer_name(path.buffer), operands[..2].join(".."));
                let load = as_number(self.format_projections("slice".into(), path, &operands[2..]));
                format!("({{ let mut slice = {name}; for _ in 0..=i0 % 2 {{ slice = &{name}[{range}]; }} {load} }})")
            }
            ExprKind::Load(ref path) => as_number(self.format_place(path, &operands)),
            ExprKind::SubsliceLoad(ref path) => {
                let subslice = format!("{}[{}..{}]", format_buffer_name(path.buffer), operands[0], operands[1]);
                as_number(self.format_projections(subslice, path, &operands[2..]))
            }
            ExprKind::Call(helper) => {
                let shared = self.usage.iter_params(self.kernel).map(|(_, param)| &param.name).chain(&signature.dims);
                let module = if self.has_helper_modules { format!("module{helper}::") } else { String::new() };
                format!("{module}helper{helper}({})", format_list(shared.cloned().chain(operands)))
            }
            _ => {
                if let (ExprKind::Bitcast | ExprKind::Binary(Binary::CopySign), Some(last)) =
                    (&expr.kind, operands.last_mut())
                    && expr.args[expr.args.len() - 1].may_be_computed_nan()
                {
                    *last = format!("({{ let x = {last}; if x.is_nan() {{ 0.0 }} else {{ x }} }})");
                }
                operations::format_operation(expr, &operands, self.syntax)
            }
        }
    }

    /// Formats a place expression, and returns whether its type is an enum.
    pub fn format_place(&self, path: &AccessPath, indices: &[String]) -> (String, bool) {
        self.format_projections(format_buffer_name(path.buffer), path, indices)
    }

    /// Like [`Self::format_place`], with `text` instead of the buffer's name.
    fn format_projections(&self, mut text: String, path: &AccessPath, indices: &[String]) -> (String, bool) {
        let (rank, mut layout) = self.kernel.get_element_layout(path.buffer);
        match &indices[..rank] {
            [] => {}
            [index] => text += &format!("[{index}]"),
            indices => text += &format!("[[{}]]", indices.join(", ")),
        }
        let mut indices = indices[rank..].iter();
        for projection in &path.projections[rank..] {
            (text, layout) = match (&layout.kind, projection) {
                (LayoutKind::Fields(fields), Some(k)) => (format!("{text}.field{k}"), &fields[usize::from(*k)].layout),
                (LayoutKind::Array(element, _), None) => {
                    (format!("{text}[{}]", indices.next().expect("an index")), &**element)
                }
                _ => unreachable!("a path fits its layout"),
            };
        }
        (text, matches!(layout.kind, LayoutKind::Enum(..)))
    }
}

fn format_buffer_name(buffer: Buffer) -> String {
    match buffer {
        Buffer::Param(k) => format!("p{k}"),
        Buffer::Table(k) => format!("T{k}"),
        Buffer::Local(k) => format!("a{k}"),
    }
}

/// Lists the place expression of each scalar field of the variable `name`, and whether its type is an enum.
fn list_field_places(name: String, layout: &Layout, places: &mut Vec<(String, bool)>) {
    match &layout.kind {
        LayoutKind::Array(element, len) => {
            (0..*len).for_each(|k| list_field_places(format!("{name}[{k}]"), element, places))
        }
        LayoutKind::Fields(fields) => {
            fields.iter().for_each(|f| list_field_places(format!("{name}.{}", f.name), &f.layout, places))
        }
        kind => places.push((name, matches!(kind, LayoutKind::Enum(..)))),
    }
}
