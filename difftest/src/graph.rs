//! Lowers a kernel's syntax tree to a graph, without the macro. Each node gets a distinct source line.

use spmd_ir::graph::{Buffer, CheckKind, Graph, Node, NodeId, Place, Projection, SourceLocation, VarId};
use spmd_ir::types::{Binary, Compare, Scalar};

use crate::kernel::{AccessPath, Expr, ExprKind, Function, Kernel, LoopOrder, Stmt, StmtKind, find_jump_target};

impl Kernel {
    /// The graph, with helpers inlined.
    pub fn to_graph(&self) -> Graph {
        let (signature, tables, locals) = (self.signature.clone(), self.tables.clone(), self.locals.clone());
        let mut graph = Graph { name: "kernel".into(), signature, tables, locals, ..Graph::default() };
        graph.results = GraphWriter::inline_function(self, &mut graph, &self.main, None);
        graph.node_locations = (0..graph.nodes.len()).map(|index| index as u16).collect();
        graph.locations =
            (1..=graph.nodes.len() as u32).map(|line| SourceLocation { file: String::new(), line }).collect();
        graph
    }
}

/// An enclosing block or loop.
struct Label {
    header: NodeId,
    /// For a loop, the jump that implements `continue`.
    continue_node: Option<Node>,
}

/// Writes one call of a function.
struct GraphWriter<'a> {
    kernel: &'a Kernel,
    graph: &'a mut Graph,
    function: &'a Function,
    /// The graph's variable for each of the function's, then for each result.
    vars: Vec<VarId>,
    /// The block that `Return` fields.
    block: NodeId,
    labels: Vec<Label>,
}

impl<'a> GraphWriter<'a> {
    /// Writes `function`, with `args` if it is a helper, and returns its results.
    fn inline_function(
        kernel: &'a Kernel,
        graph: &'a mut Graph,
        function: &'a Function,
        args: Option<&[NodeId]>,
    ) -> Vec<NodeId> {
        let mut writer = Self { kernel, graph, function, vars: Vec::new(), block: NodeId(0), labels: Vec::new() };
        for (k, &ty) in function.vars.iter().enumerate() {
            let var = writer.add_variable(ty);
            writer.vars.push(var);
            if let Some(args) = args {
                let initial = args.get(k).copied().unwrap_or_else(|| writer.push(Node::Const(ty, 0)));
                writer.push(Node::Set(var, initial));
            }
        }
        let results: Vec<_> = function.results.iter().map(|result| writer.add_variable(result.ty)).collect();
        writer.vars.extend(&results);
        writer.block = writer.push(Node::Block);
        writer.write_body(&function.body);
        writer.assign_results();
        writer.push(Node::End);
        results.into_iter().map(|var| writer.push(Node::Get(var))).collect()
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.graph.nodes.push(node);
        NodeId(self.graph.nodes.len() as u32 - 1)
    }

    fn add_variable(&mut self, ty: Scalar) -> VarId {
        self.graph.vars.push(ty);
        VarId(self.graph.vars.len() as u32 - 1)
    }

    fn assign_variable(&mut self, var: VarId, value: &Expr) {
        let value = self.write_expr(value);
        self.push(Node::Set(var, value));
    }

    fn assign_results(&mut self) {
        for (k, result) in self.function.results.iter().enumerate() {
            self.assign_variable(self.vars[self.function.vars.len() + k], result);
        }
    }

    fn write_body(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.write_stmt(stmt));
    }

    fn write_labelled_body(&mut self, label: Label, body: &[Stmt]) {
        self.labels.push(label);
        self.write_body(body);
        self.labels.pop();
    }

    fn write_stmt(&mut self, Stmt { kind, args, bodies }: &Stmt) {
        match *kind {
            StmtKind::Set(var) => self.assign_variable(self.vars[var], &args[0]),
            StmtKind::Store(ref path) => {
                let values = self.write_exprs(args);
                self.push(Node::Store(build_place(path, &values[1..]), values[0]));
            }
            StmtKind::Fill(local) => {
                let (value, len) = (self.write_expr(&args[0]), self.kernel.get_local_array(local).1);
                let range = [0, len.into()].map(|bits| self.push(Node::Const(Scalar::U64, bits)));
                self.write_counted_loop(Scalar::U64, range, LoopOrder::Step(1), |writer, _, index| {
                    let path = [Projection::Index(index)][..].into();
                    writer.push(Node::Store(Place { buffer: Buffer::Local(local), path }, value));
                });
            }
            StmtKind::Assert => {
                let condition = self.write_expr(&args[0]);
                self.push(Node::Check(condition, CheckKind::Assert("assertion failed".into())));
            }
            StmtKind::If => {
                let condition = self.write_expr(&args[0]);
                self.push(Node::If(condition));
                self.write_body(&bodies[0]);
                if !bodies[1].is_empty() {
                    self.push(Node::Else);
                    self.write_body(&bodies[1]);
                }
                self.push(Node::End);
            }
            StmtKind::Match(ref values) => {
                let scrutinee = self.write_expr(&args[0]);
                for (&bits, body) in values.iter().zip(bodies) {
                    let value = self.push(Node::Const(args[0].ty, bits));
                    let equal = self.push(Node::Compare(Compare::Eq, scrutinee, value));
                    self.push(Node::If(equal));
                    self.write_body(body);
                    self.push(Node::Else);
                }
                self.write_body(&bodies[values.len()]);
                self.graph.nodes.extend(values.iter().map(|_| Node::End));
            }
            StmtKind::Block => {
                let header = self.push(Node::Block);
                self.write_labelled_body(Label { header, continue_node: None }, &bodies[0]);
                self.push(Node::End);
            }
            StmtKind::Loop => {
                let header = self.push(Node::Loop);
                self.write_labelled_body(Label { header, continue_node: Some(Node::Continue(header)) }, &bodies[0]);
                self.push(Node::End);
            }
            StmtKind::For { var, order } => {
                let range = [&args[0], &args[1]].map(|bound| self.write_expr(bound));
                self.write_counted_loop(args[0].ty, range, order, |writer, label, counter| {
                    writer.push(Node::Set(writer.vars[var], counter));
                    writer.write_labelled_body(label, &bodies[0]);
                });
            }
            StmtKind::While { max_iterations } => {
                let range = [0, max_iterations].map(|bits| self.push(Node::Const(Scalar::U32, bits)));
                self.write_counted_loop(Scalar::U32, range, LoopOrder::Step(1), |writer, label, _| {
                    let condition = writer.write_expr(&args[0]);
                    writer.break_unless(condition, label.header);
                    writer.write_labelled_body(label, &bodies[0]);
                });
            }
            StmtKind::Break(label_depth) if let Some(label) = find_jump_target(self.labels.iter(), label_depth) => {
                self.push(Node::Break(label.header));
            }
            StmtKind::Continue(label_depth)
                if let Some(jump) =
                    find_jump_target(self.labels.iter().flat_map(|l| &l.continue_node), label_depth) =>
            {
                self.push(jump.clone());
            }
            StmtKind::Break(_) | StmtKind::Continue(_) | StmtKind::Return => {
                self.assign_results();
                self.push(Node::Break(self.block));
            }
        }
    }

    fn break_unless(&mut self, condition: NodeId, header: NodeId) {
        self.graph.nodes.extend([Node::If(condition), Node::Else, Node::Break(header), Node::End]);
    }

    /// Writes a loop over a range. The counter is incremented before the body in half of the loops, and after it in the
    /// others.
    fn write_counted_loop(
        &mut self,
        ty: Scalar,
        [start, end]: [NodeId; 2],
        order: LoopOrder,
        body: impl FnOnce(&mut Self, Label, NodeId),
    ) {
        let (var, reverse) = (self.add_variable(ty), order == LoopOrder::Reverse);
        self.push(Node::Set(var, if reverse { end } else { start }));
        let step = self.push(Node::Const(ty, if let LoopOrder::Step(step) = order { step } else { ty.all_ones() }));
        let header = self.push(Node::Loop);
        let counter = self.push(Node::Get(var));
        let (low, high) = if reverse { (start, counter) } else { (counter, end) };
        let condition = self.push(Node::Compare(Compare::Lt, low, high));
        self.break_unless(condition, header);
        let advance = |writer: &mut Self| {
            let next = writer.push(Node::Binary(Binary::Add, counter, step));
            writer.push(Node::Set(var, next));
            next
        };
        if reverse || var.0 % 2 == 0 {
            let next = advance(self);
            body(
                self,
                Label { header, continue_node: Some(Node::Continue(header)) },
                if reverse { next } else { counter },
            );
        } else {
            let iteration_block = self.push(Node::Block);
            body(self, Label { header, continue_node: Some(Node::Break(iteration_block)) }, counter);
            self.push(Node::End);
            advance(self);
        }
        self.push(Node::End);
    }

    fn write_exprs(&mut self, exprs: &[Expr]) -> Vec<NodeId> {
        exprs.iter().map(|expr| self.write_expr(expr)).collect()
    }

    /// Replaces `value`, the result of `expr`, with zero if it is a computed NaN, whose bits differ between targets.
    fn canonicalize_nan(&mut self, expr: &Expr, value: NodeId) -> NodeId {
        if !expr.may_be_computed_nan() {
            return value;
        }
        let (zero, is_number) =
            (self.push(Node::Const(expr.ty, 0)), self.push(Node::Compare(Compare::Eq, value, value)));
        self.push(Node::Select(is_number, value, zero))
    }

    fn write_expr(&mut self, Expr { ty, kind, args }: &Expr) -> NodeId {
        let eager_count = match kind {
            ExprKind::If | ExprKind::Assign(_) => 1,
            ExprKind::OrPatternGuard => 2,
            _ => args.len(),
        };
        let operands = self.write_exprs(&args[..eager_count]);
        let node = match *kind {
            ExprKind::Const(bits) => Node::Const(*ty, bits),
            ExprKind::Dim(axis) => Node::Dim(axis),
            ExprKind::Extent(param, axis) => Node::Extent { param, axis },
            ExprKind::Previous(field) => Node::Previous(field),
            ExprKind::Var(var) => Node::Get(self.vars[var]),
            ExprKind::Unary(op) => Node::Unary(op, operands[0]),
            ExprKind::Binary(op @ Binary::CopySign) => {
                Node::Binary(op, operands[0], self.canonicalize_nan(&args[1], operands[1]))
            }
            ExprKind::Binary(op) => Node::Binary(op, operands[0], operands[1]),
            ExprKind::Compare(op) => Node::Compare(op, operands[0], operands[1]),
            ExprKind::Select => Node::Select(operands[0], operands[1], operands[2]),
            ExprKind::If => {
                let var = self.add_variable(*ty);
                for (marker, side) in [Node::If(operands[0]), Node::Else].into_iter().zip(&args[1..]) {
                    self.push(marker);
                    self.assign_variable(var, side);
                }
                self.push(Node::End);
                Node::Get(var)
            }
            ExprKind::Assign(var) => {
                self.push(Node::Set(self.vars[var], operands[0]));
                return self.write_expr(&args[1]);
            }
            ExprKind::OrPatternGuard => {
                let is_match = self.add_variable(Scalar::Bool);
                self.assign_variable(is_match, &Expr::from_integer(Scalar::Bool, 0));
                for alternative in operands {
                    let has_matched = self.push(Node::Get(is_match));
                    let runs_guard = self.push(Node::Binary(Binary::AndNot, alternative, has_matched));
                    self.push(Node::If(runs_guard));
                    self.assign_variable(is_match, &args[2]);
                    self.push(Node::End);
                }
                Node::Get(is_match)
            }
            ExprKind::MulAdd => Node::MulAdd(operands[0], operands[1], operands[2]),
            ExprKind::Cast => Node::Cast(*ty, operands[0]),
            ExprKind::Bitcast => Node::Bitcast(*ty, self.canonicalize_nan(&args[0], operands[0])),
            ExprKind::Load(ref path) => Node::Load(build_place(path, &operands)),
            ExprKind::SubsliceLoad(ref path) => {
                let index = self.write_subslice_index(path.buffer, operands[0], operands[1], operands[2]);
                Node::Load(build_place(path, &[&[index], &operands[3..]].concat()))
            }
            ExprKind::Call(helper) => {
                return GraphWriter::inline_function(
                    self.kernel,
                    self.graph,
                    &self.kernel.helpers[helper],
                    Some(&operands),
                )[0];
            }
        };
        self.push(node)
    }

    /// Writes the checks of `slice[start..end][index]`, and returns the index into the whole slice.
    fn write_subslice_index(&mut self, slice: Buffer, start: NodeId, end: NodeId, index: NodeId) -> NodeId {
        let Buffer::Param(param) = slice else { unreachable!("a slice is a parameter") };
        let len = self.push(Node::Extent { param, axis: 0 });
        for (low, high) in [(start, end), (end, len)] {
            let ordered = self.push(Node::Compare(Compare::Le, low, high));
            self.push(Node::Check(ordered, CheckKind::Range(start, end, len)));
        }
        let len = self.push(Node::Binary(Binary::Sub, end, start));
        let inside = self.push(Node::Compare(Compare::Lt, index, len));
        self.push(Node::Check(inside, CheckKind::Index(index, len)));
        self.push(Node::Binary(Binary::Add, start, index))
    }
}

fn build_place(path: &AccessPath, indices: &[NodeId]) -> Place {
    let mut indices = indices.iter().copied().map(Projection::Index);
    let projections = path.projections.iter().filter_map(|step| step.map(Projection::Field).or_else(|| indices.next()));
    Place { buffer: path.buffer, path: projections.collect() }
}
