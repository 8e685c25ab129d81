//! Prints a graph, one line per node.

use std::fmt::{self, Debug, Display};

use super::{Buffer, CheckKind, Graph, Node, NodeId, Place, Projection, SourceLocation};
use crate::types::ParamKind;

/// The name of an enum's variant in snake case, without its fields.
pub(crate) fn format_mnemonic(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        name.extend((letter.is_ascii_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

fn format_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for SourceLocation {
    /// `file:line`, with any control character in the file's name replaced.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.replace(char::is_control, "\u{fffd}"), self.line)
    }
}

impl Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n{}", self.0)
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.signature.params.iter().map(|param| {
            let (name, layout) = (param.name.escape_debug(), &param.layout);
            let rate = if param.constant { "#[constant] " } else { "" };
            match param.kind {
                ParamKind::Value => format!("{rate}{name}: {layout}"),
                ParamKind::Slice => format!("{rate}{name}: &[{layout}]"),
                ParamKind::View(rank) => format!("{rate}{name}: ArrayView{rank}<{layout}>"),
            }
        });
        let dims = self.signature.dims.iter().map(|dim| format!("{}: Dim", dim.escape_debug()));
        let (name, outputs) = (self.name.escape_debug(), format_list(&self.signature.outputs));
        writeln!(f, "kernel {name}({}) -> ({outputs}) {{", format_list(params.chain(dims)))?;
        for table in &self.tables {
            writeln!(f, "    const {}: {}", table.name.escape_debug(), table.layout)?;
        }
        self.locals.iter().enumerate().try_for_each(|(k, layout)| writeln!(f, "    let local{k}: {layout}"))?;
        self.vars.iter().enumerate().try_for_each(|(k, ty)| writeln!(f, "    let var{k}: {ty}"))?;
        let mut depth = 1_usize;
        for (id, node) in (0..).map(NodeId).zip(&self.nodes) {
            depth = depth.saturating_sub(matches!(node, Node::Else | Node::End).into());
            write!(f, "{}", "    ".repeat(depth))?;
            depth += usize::from(matches!(node, Node::If(_) | Node::Else | Node::Block | Node::Loop));
            self.write_node(f, id, node)?;
        }
        writeln!(f, "    ({})\n}}", format_list(&self.results))
    }
}

impl Graph {
    fn write_node(&self, f: &mut fmt::Formatter<'_>, id: NodeId, node: &Node) -> fmt::Result {
        let name = format_mnemonic(node);
        match node {
            Node::Const(ty, bits) => writeln!(f, "{id}: {ty} = {}", ty.display_value(*bits)),
            Node::Dim(axis) => writeln!(f, "{id} = dim {axis}"),
            Node::Extent { param, axis } => {
                writeln!(f, "{id} = extent {}, {axis}", self.format_buffer(Buffer::Param(*param)))
            }
            Node::Previous(field_index) => writeln!(f, "{id} = previous {field_index}"),
            Node::Unary(op, a) => writeln!(f, "{id} = {} {a}", format_mnemonic(op)),
            Node::Binary(op, a, b) => writeln!(f, "{id} = {} {a}, {b}", format_mnemonic(op)),
            Node::Compare(op, a, b) => writeln!(f, "{id} = {} {a}, {b}", format_mnemonic(op)),
            Node::Select(a, b, c) | Node::MulAdd(a, b, c) => writeln!(f, "{id} = {name} {a}, {b}, {c}"),
            Node::Cast(ty, a) | Node::Bitcast(ty, a) => writeln!(f, "{id}: {ty} = {name} {a}"),
            Node::Get(var) => writeln!(f, "{id} = var{}", var.0),
            Node::Set(var, value) => writeln!(f, "var{} = {value}", var.0),
            Node::Load(place) => writeln!(f, "{id} = {}", self.format_place(place)),
            Node::Store(place, value) => writeln!(f, "{} = {value}", self.format_place(place)),
            Node::Check(a, CheckKind::Index(index, len)) => writeln!(f, "check {a}, index {index} of {len}"),
            Node::Check(a, CheckKind::Range(start, end, len)) => {
                writeln!(f, "check {a}, range {start}..{end} of {len}")
            }
            Node::Check(a, CheckKind::Assert(message)) => writeln!(f, "check {a}, {message:?}"),
            Node::If(condition) => writeln!(f, "if {condition} {{"),
            Node::Else => writeln!(f, "}} else {{"),
            Node::Block | Node::Loop => writeln!(f, "'{id}: {name} {{"),
            Node::End => writeln!(f, "}}"),
            Node::Break(label) | Node::Continue(label) => writeln!(f, "{name} '{label}"),
        }
    }

    fn format_buffer(&self, buffer: Buffer) -> String {
        let (name, number) = match buffer {
            Buffer::Param(k) => (self.signature.params.get(usize::from(k)).map(|param| &param.name), k),
            Buffer::Table(k) => (self.tables.get(usize::from(k)).map(|table| &table.name), k),
            Buffer::Local(k) => (None, k),
        };
        name.map_or_else(|| format!("{}{number}", format_mnemonic(buffer)), |name| name.escape_debug().collect())
    }

    fn format_place(&self, place: &Place) -> String {
        place.path.iter().fold(self.format_buffer(place.buffer), |text, projection| match projection {
            Projection::Index(index) => format!("{text}[{index}]"),
            Projection::Field(field) => format!("{text}.{field}"),
        })
    }
}
