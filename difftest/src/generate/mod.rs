//! Generates a random kernel.
//!
//! Each kernel uses a random subset of the types, operations and constructs (swarm testing). That finds more faults
//! than uniform sampling, because the optimiser's fast paths need homogeneous kernels.

mod array_results;
mod declarations;
mod divisions;
mod exprs;
mod indices;
mod loads;
mod long_loops;
mod loops;
mod operands;
mod stmts;
mod switches;
mod termination;

use fastrand::Rng;
use spmd_ir::types::{Binary, Layout, Scalar};

use crate::kernel::{Expr, ExprKind, Function, Kernel, Stmt};
use crate::values::RngExt;

/// The result types that an ending accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultKind {
    /// Any outputs, which it may also read.
    Values,
    Numbers,
    Number,
    Bool,
}

/// The upper bound on the rate of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum MaxRate {
    Constant,
    Uniform,
    Varying,
}

/// The probability distributions from which one kernel is generated.
struct Profile {
    /// The size class, from 0 to 3. Most kernels are small: those are quick to check, and take the fast paths.
    scale: usize,
    types: Vec<Scalar>,
    ops: Vec<Binary>,
    /// The weight of each kind of statement, expression and index.
    stmt_weights: [usize; stmts::KIND_COUNT],
    expr_weights: [usize; exprs::KIND_COUNT],
    index_weights: [usize; indices::KIND_COUNT],
    /// The depth of an expression.
    depth: u32,
    /// Whether to leave out some of the guards against faults.
    omits_guards: bool,
    reads_previous: bool,
    /// Whether expressions may assign variables.
    has_side_effects: bool,
    /// Whether the data are views, whose last index is mostly the last `Dim`, so that loops can be collapsed.
    is_grid: bool,
    /// The probability, in eighths, that a load is adjacent to the previous load.
    adjacent_load_eighths: u8,
}

/// A variable of the function being generated.
#[derive(Clone, Copy)]
struct Variable {
    ty: Scalar,
    /// The rate of what is assigned to it. An assignment under a varying branch still makes it vary.
    rate: MaxRate,
    /// Whether the function's results must depend on its final value.
    is_observed: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    profile: Profile,
    kernel: Kernel,
    vars: Vec<Variable>,
    /// The enclosing `for` loops, outermost first.
    loops: Vec<loops::CountedLoop>,
    in_main: bool,
    /// The number of statements left to generate in this function.
    statement_budget: usize,
    /// The maximum number of times that the current statement runs for one element.
    iteration_count: u64,
    /// The nesting depth of the data-dependent index being generated.
    gather_depth: u32,
    /// The previous load of this function, to which the next may be adjacent.
    previous_load: Option<loads::PreviousLoad>,
}

/// Multiplies each of `defaults` by 0, 1 or 3. The first weight stays positive.
fn randomize_weights<const N: usize>(rng: &mut Rng, defaults: [usize; N]) -> [usize; N] {
    std::array::from_fn(|k| defaults[k] * rng.pick(&[usize::from(k == 0), 1, 1, 3]))
}

impl Profile {
    fn generate(rng: &mut Rng, result_kind: ResultKind, is_grid: bool) -> Self {
        let common = [Scalar::F32, Scalar::F32, Scalar::F64, Scalar::I32, Scalar::U32, Scalar::U64, Scalar::U8];
        let count = rng.pick(&[1, 1, 2, 2, 3, 4, 10]);
        let types =
            (0..count).map(|_| if rng.bool() { rng.pick(&common) } else { rng.pick(&Scalar::ALL[1..]) }).collect();
        let mut ops = vec![Binary::Add, Binary::Add, Binary::Sub, Binary::Mul, Binary::Xor];
        ops.extend((0..rng.pick(&[0, 3, 6, 20])).map(|_| rng.pick(&Binary::ALL)));
        let scale = rng.pick_weighted(&[22, 13, 4, 1]);
        Self {
            scale,
            types,
            ops,
            stmt_weights: randomize_weights(rng, stmts::WEIGHTS),
            expr_weights: randomize_weights(rng, exprs::WEIGHTS),
            index_weights: randomize_weights(rng, indices::WEIGHTS),
            depth: rng.pick(&[1, 2, 1, 2, 2, 3][..3 + scale]),
            omits_guards: rng.one_in(6),
            reads_previous: result_kind == ResultKind::Values && rng.one_in(4),
            has_side_effects: rng.one_in(5),
            adjacent_load_eighths: rng.pick(&[0, 1, 3, 6]) * u8::from(!is_grid),
            is_grid,
        }
    }
}

/// Generates a kernel with `dim_count` `Dim`s. If `is_grid`, it mostly reads views at its own last index.
pub fn generate_kernel(rng: &mut Rng, dim_count: usize, result_kind: ResultKind, is_grid: bool) -> Kernel {
    let profile = Profile::generate(rng, result_kind, is_grid);
    let kernel = Kernel::default();
    let mut generator = Generator {
        rng,
        profile,
        kernel,
        vars: Vec::new(),
        loops: Vec::new(),
        in_main: false,
        statement_budget: 0,
        iteration_count: 1,
        gather_depth: 0,
        previous_load: None,
    };
    generator.declare_signature(dim_count, result_kind);
    for _ in 0..generator.rng.pick(&[0, 0, 1, 2][..=generator.profile.scale]) {
        let (arity, ty) = (generator.rng.usize(1..=3), generator.choose_type());
        let helper = generator.generate_function(arity, &[ty]);
        generator.kernel.helpers.push(helper);
    }
    generator.in_main = true;
    let field_types: Vec<_> = generator.kernel.signature.scalar_fields().iter().map(|field| field.ty).collect();
    let main = generator.generate_function(0, &field_types);
    Kernel { main, ..generator.kernel }
}

impl Generator<'_> {
    fn choose_number_type(&mut self) -> Scalar {
        self.rng.pick(&self.profile.types)
    }

    fn choose_type(&mut self) -> Scalar {
        if self.rng.one_in(8) { Scalar::Bool } else { self.choose_number_type() }
    }

    fn choose_scalar_layout(&mut self) -> Layout {
        Layout::scalar(self.choose_type())
    }

    fn choose_rate(&mut self) -> MaxRate {
        [MaxRate::Constant, MaxRate::Uniform, MaxRate::Varying][self.rng.pick_weighted(&[1, 2, 7])]
    }

    /// Whether to leave out a guard against a fault.
    fn should_omit_guard(&mut self) -> bool {
        self.profile.omits_guards && self.rng.one_in(4)
    }

    fn add_variable(&mut self, ty: Scalar, rate: MaxRate) -> usize {
        self.vars.push(Variable { ty, rate, is_observed: false });
        self.vars.len() - 1
    }

    /// A variable that may be assigned, which excludes the counters of enclosing loops.
    fn choose_assignable_variable(&mut self) -> Option<usize> {
        let assignable = (0..self.vars.len()).filter(|&var| self.loops.iter().all(|outer| outer.counter != var));
        self.rng.choice(assignable.collect::<Vec<_>>())
    }

    fn read_variable(&self, var: usize) -> Expr {
        Expr::new(self.vars[var].ty, ExprKind::Var(var), [])
    }

    fn generate_function(&mut self, arity: usize, results: &[Scalar]) -> Function {
        self.vars.clear();
        self.previous_load = None;
        for _ in 0..arity {
            let ty = self.choose_type();
            self.add_variable(ty, MaxRate::Varying);
        }
        // Some kernels have more live values than there are registers.
        let has_register_pressure = self.in_main && self.profile.scale >= 2 && self.rng.one_in(5);
        let mut body = Vec::new();
        for _ in
            0..if has_register_pressure { self.rng.usize(12..48) } else { self.rng.usize(..2 + self.profile.scale) }
        {
            let (ty, rate) = (self.choose_type(), self.choose_rate());
            let value = self.generate_expr(ty, rate, 1);
            let var = self.add_variable(ty, rate);
            body.extend((!self.rng.one_in(8)).then(|| Stmt::assign(var, value)));
        }
        let statements = self.rng.usize([0..2, 2..5, 4..12, 10..30][self.profile.scale].clone());
        (self.statement_budget, self.iteration_count) = if self.in_main { (statements, 1) } else { (5, 16) };
        body.extend(self.generate_fills());
        if self.in_main {
            body.extend(self.generate_row_scan(1));
        }
        while self.statement_budget > 0 {
            body.extend(self.generate_stmt(0));
        }
        for stmt in self.generate_nontermination() {
            body.insert(self.rng.usize(..=body.len()), stmt);
        }
        let mut results: Vec<_> =
            results.iter().map(|&ty| self.generate_expr(ty, MaxRate::Varying, self.profile.depth)).collect();
        if self.in_main {
            self.generate_array_result(&mut body, &mut results);
        }
        for var in 0..self.vars.len() {
            if has_register_pressure || self.vars[var].is_observed || self.rng.one_in(2) {
                let (result, var) = (self.rng.usize(..results.len()), self.read_variable(var));
                let ty = results[result].ty;
                results[result] =
                    results[result].clone().binary(if ty.is_float() { Binary::Add } else { Binary::Xor }, var.cast(ty));
            }
        }
        Function { vars: self.vars.iter().map(|var| var.ty).collect(), arity, body, results }
    }
}
