//! Finds the rate of each value, to check `#[uniform]` and `#[constant]`.
//!
//! Rates need no types. They are the least fixed point of these rules:
//! - A value has the highest rate among its operands. A helper is pure, so that holds for a call too.
//! - A variable has the highest rate among the values assigned to it, and among the branches and loops that lie
//!   between its declaration and an assignment.
//! - A loop has the rate of its exits. What follows a `continue` or a `return` is a branch, with the rate of the jump.
//!
//! These rates serve diagnostics. The compiler finds finer ones after inlining.

mod closures;
mod flow;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{ExprId, Label, Role, Template, Variable};

/// When a value is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rate {
    /// When the kernel is compiled.
    #[default]
    Constant,
    /// At a call: it is the same for all elements that reach it together.
    Uniform,
    /// Per element.
    Varying,
}

impl Rate {
    /// Its name in diagnostics.
    pub const fn name(self) -> &'static str {
        ["constant", "uniform", "varying"][self as usize]
    }
}

/// One edge of the dependency chain from a parameter to a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// The parameter at this index.
    Parameter(usize),
    /// A variable gets its value from an expression.
    Assigned(Variable, ExprId),
    /// A condition decides whether code runs.
    Branch(ExprId),
    /// A jump is taken under some condition.
    Jump(ExprId),
    /// A loop decides how often code runs.
    Loop(ExprId),
}

/// A rate, and the dependency chain that causes it.
#[derive(Clone, Copy, Debug, Default)]
pub struct RateInfo {
    /// The rate.
    pub rate: Rate,
    trace: Option<u32>,
}

impl RateInfo {
    fn join(self, other: Self) -> Self {
        if other.rate > self.rate { other } else { self }
    }
}

/// A rate constraint that the code violates.
#[derive(Clone, Copy, Debug)]
pub struct Violation {
    /// The [`Expr::RateConstraint`](super::Expr::RateConstraint).
    pub constraint: ExprId,
    /// The expression whose rate is too high.
    pub expr: ExprId,
    /// The variable that it is assigned to, for a constraint on a `let`.
    pub variable: Option<Variable>,
    /// Its rate.
    pub rate_info: RateInfo,
}

/// The rates of a template.
#[derive(Debug, Default)]
pub struct RateAnalysis {
    /// The violated constraints, in source order.
    pub violations: Vec<Violation>,
    exprs: Vec<RateInfo>,
    traces: Vec<(Dependency, Option<u32>)>,
}

impl RateAnalysis {
    /// Infers the rates. `is_array` tells which parameters are arrays, whose length is a constant.
    pub fn new(template: &Template, arrays: &[bool]) -> Self {
        let mut analysis = Propagator {
            template,
            rates: Self { exprs: vec![RateInfo::default(); template.exprs.len()], ..Self::default() },
            variables: vec![VariableState::default(); template.variable_count as usize],
            loops: vec![RateInfo::default(); template.exprs.len()],
            regions: Vec::new(),
            has_changed: true,
        };
        for (index, (param, &is_array)) in template.params.iter().zip(arrays).enumerate() {
            let rate = if let Role::Passed(rate) = param.role { rate } else { Rate::Varying };
            let rate_info = analysis.add_dependency(Dependency::Parameter(index), RateInfo { rate, trace: None });
            let length = if is_array { RateInfo::default() } else { rate_info };
            for (variable, _) in param.pattern.collect_variables() {
                analysis.variables[variable.0 as usize] =
                    VariableState { value: rate_info, length, ..VariableState::default() };
            }
        }
        while std::mem::take(&mut analysis.has_changed) {
            analysis.rates.violations.clear();
            analysis.visit_expr(template.body());
        }
        analysis.rates
    }

    /// The rate of an expression.
    pub fn get_rate(&self, expr: ExprId) -> RateInfo {
        self.exprs[expr.0 as usize]
    }

    /// The dependency chain from a value back to the parameter that determines its rate.
    pub fn trace_dependencies(&self, rate_info: RateInfo) -> impl Iterator<Item = Dependency> {
        let get_entry = |at: Option<u32>| at.map(|at| self.traces[at as usize]);
        std::iter::successors(get_entry(rate_info.trace), move |&(_, earlier)| get_entry(earlier))
            .map(|(reason, _)| reason)
    }
}

/// The lattice state of a variable.
#[derive(Clone, Copy, Default)]
struct VariableState {
    value: RateInfo,
    /// The rate of its `len()`.
    length: RateInfo,
    /// The number of regions around its declaration.
    depth: usize,
    /// The expression that last raised its rate.
    raised_by: Option<ExprId>,
    /// The closure that it holds, and the number of regions around that.
    closure: Option<(ExprId, usize)>,
}

/// The rate of a value or, for a tuple expression, of each field.
#[derive(Clone)]
enum RateTree {
    Single(RateInfo),
    Tuple(Rc<[RateTree]>),
}

impl RateTree {
    fn join_all(&self) -> RateInfo {
        match self {
            Self::Single(rate_info) => *rate_info,
            Self::Tuple(parts) => parts.iter().fold(RateInfo::default(), |all, part| all.join(part.join_all())),
        }
    }

    fn map(&self, f: &impl Fn(RateInfo) -> RateInfo) -> Self {
        match self {
            Self::Single(rate_info) => Self::Single(f(*rate_info)),
            Self::Tuple(parts) => Self::Tuple(parts.iter().map(|part| part.map(f)).collect()),
        }
    }
}

/// An open branch, loop or labeled expression.
#[derive(Default)]
struct Region {
    label: Option<Label>,
    /// The loop that it is the body of.
    loop_expr: Option<ExprId>,
    /// The rate of the conditions on which its code is control-dependent.
    control: RateInfo,
    /// The rate of its `break` values.
    result: RateInfo,
}

struct Propagator<'a> {
    template: &'a Template,
    rates: RateAnalysis,
    variables: Vec<VariableState>,
    /// For each expression that is a loop, the rate of its exits. For a closure, the control rate of its calls.
    loops: Vec<RateInfo>,
    regions: Vec<Region>,
    /// Whether a rate rose after it may have been used.
    has_changed: bool,
}
