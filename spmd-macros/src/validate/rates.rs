//! Checks the rate constraints, and describes where a rate comes from.

use std::fmt::{self, Display};

use proc_macro2::Ident;
use spmd_ir::template::rates::{Dependency, Rate, RateAnalysis, RateInfo, Violation};
use spmd_ir::template::{Expr, Role};

use crate::error::{Error, Errors, RateTrace};
use crate::lower::Body;
use crate::parse::Function;
use crate::span::SpanRange;

/// The maximum number of notes on a dependency chain.
const MAX_NOTES: usize = 6;

/// Infers the rates, and reports each violated constraint.
pub fn check_rates(function: &Function, body: &Body, errors: &mut Errors) -> RateAnalysis {
    let is_array: Vec<bool> = function.params.iter().map(|param| matches!(param.ty, syn::Type::Array(_))).collect();
    let rates = RateAnalysis::new(&body.template, &is_array);
    for &Violation { constraint, expr, variable, rate_info } in &rates.violations {
        let Expr::RateConstraint(rate, subject) = body.template[constraint] else { continue };
        let (expected, actual) = (rate.name(), rate_info.rate.name());
        let (problem, part) = match (variable, &body.template[subject]) {
            (Some(variable), _) => {
                (format!("`{}` must be {expected}, but it is {actual}", body.get_name(variable)), "variable")
            }
            (_, Expr::If(..)) => {
                (format!("this branch must be {expected}, but its condition is {actual}"), "condition")
            }
            _ => (format!("this loop must be {expected}, but its iteration count is {actual}"), "loop"),
        };
        // The error's own span is the assignment that the first note would name.
        let notes = collect_notes(function, body, &rates, rate_info, usize::from(variable.is_some()));
        let help = match rates.trace_dependencies(rate_info).last() {
            Some(Dependency::Parameter(index)) if matches!(function.params[index].role, Role::Passed(r) if r > rate) => {
                format!("mark the parameter `{}` as `#[{expected}]`", function.params[index].name)
            }
            _ => format!("let the {part} depend only on {expected} values"),
        };
        // The first use of the parameter is the most informative.
        let Some(source) = notes.iter().rev().take(2).next_back() else { continue };
        let trace = RateTrace {
            constraint: Ident::new(&format!("{rate:?}"), body.get_span(constraint).last),
            source_name: source.name.clone(),
            source_span: source.span,
            label: format!("this is {actual}"),
            notes: notes
                .iter()
                .map(Note::to_string)
                .chain([format!("{help}, or remove the `#[{expected}]`")])
                .collect(),
        };
        errors.0.push(Error::with_trace(body.get_span(expr), problem, trace));
    }
    rates
}

/// A line for each dependency from a value back to the parameter that determines its rate.
pub fn format_rate_notes(function: &Function, body: &Body, rates: &RateAnalysis, rate_info: RateInfo) -> String {
    collect_notes(function, body, rates, rate_info, 0).iter().map(|note| format!("\nnote: {note}")).collect()
}

/// The description of a dependency.
struct Note {
    /// An identifier for the variable or the expression.
    name: String,
    text: String,
    span: SpanRange,
}

impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.span.get_line_column();
        write!(f, "{}:{line}:{column}: {}", self.span.get_file(), self.text)
    }
}

/// The notes from a value back to its parameter, without the first `skip_count`.
fn collect_notes(
    function: &Function,
    body: &Body,
    rates: &RateAnalysis,
    info: RateInfo,
    skip_count: usize,
) -> Vec<Note> {
    let dependencies = rates.trace_dependencies(info).skip(skip_count);
    let mut notes: Vec<_> =
        dependencies.filter_map(|edge| describe_dependency(function, body, edge, info.rate)).collect();
    // The exit of a `while` is its condition.
    notes.reverse();
    notes.dedup_by_key(|note| note.span.get_line_column());
    notes.reverse();
    if notes.len() > MAX_NOTES {
        notes.drain(MAX_NOTES - 2..notes.len() - 2);
    }
    notes
}

fn describe_dependency(function: &Function, body: &Body, dependency: Dependency, rate: Rate) -> Option<Note> {
    let rate = rate.name();
    let (name, text, expr) = match dependency {
        Dependency::Parameter(index) => {
            let param = &function.params[index];
            let role = match param.role {
                Role::Dim => "a `Dim`, which is varying",
                Role::Previous => "a `#[previous]` parameter, which is varying",
                Role::Passed(Rate::Varying) => "an unmarked parameter of a helper, which is varying",
                Role::Passed(_) => "a uniform parameter, which is known only at a call",
            };
            let (name, span) = (param.name.clone(), SpanRange::from(&param.pattern));
            return Some(Note { text: format!("`{name}` is {role}"), name, span });
        }
        Dependency::Assigned(variable, expr) => {
            let name = Some(body.get_name(variable)).filter(|name| !name.is_empty())?;
            (name, format!("`{name}` gets a {rate} value here"), expr)
        }
        Dependency::Branch(expr) => ("this_condition", format!("this condition is {rate}"), expr),
        Dependency::Jump(expr) => ("this_jump", format!("this jump is taken under a {rate} condition"), expr),
        Dependency::Loop(expr) => ("this_loop", format!("this loop has a {rate} iteration count"), expr),
    };
    Some(Note { name: name.into(), text, span: body.get_span(expr) })
}
