//! Method calls.
//!
//! The name of a method selects its lowering, and a class of types that have it built in. rustc verifies that the
//! receiver is in that class, and that no trait in scope takes precedence. The classes are types of the runtime.

use spmd_ir::graph::builder::Method;
use spmd_ir::template::{Endian, Expr, ExprId, Literal, Pattern, SizeQuery, TypeSource};
use syn::{Expr as Syntax, ExprMethodCall, ExprRange, Ident, Type};

use super::body::Lookup;
use super::consumers::is_consumer;
use super::context::Lowerer;
use super::iterators::is_iterator;
use super::literals::evaluate_literal;
use super::rewrites::{MethodImpl, Rewrite};
use crate::hints;
use crate::parse::strip_parens;
use crate::span::SpanRange;

/// The methods whose bits `std` leaves to the platform. Each is a helper of that name in `spmd::math::methods`.
const MATH_METHODS: [&str; 26] = [
    "exp", "exp2", "exp_m1", "ln", "log", "log2", "log10", "ln_1p", "powf", "powi", "cbrt", "hypot", "sin", "cos",
    "sin_cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
];

/// The byte order in the suffix of a name such as `from_le_bytes`.
pub fn parse_endian(suffix: &str) -> Option<Endian> {
    match suffix {
        "le_bytes" | "ne_bytes" => Some(Endian::Little),
        "be_bytes" => Some(Endian::Big),
        _ => None,
    }
}

/// The query that `name` stands for, and the class of the sequences that have it.
fn find_size_query(name: &str) -> Option<(SizeQuery, &'static str)> {
    Some(match name {
        "len" => (SizeQuery::Len, "Sequences"),
        "is_empty" => (SizeQuery::IsEmpty, "Sequences"),
        "nrows" => (SizeQuery::Axis(0), "Matrices"),
        "ncols" => (SizeQuery::Axis(1), "Matrices"),
        "dim" => (SizeQuery::Dim, "Views"),
        "shape" => (SizeQuery::Shape, "Views"),
        _ => return None,
    })
}

/// The implementation of `method` for a call with `operand_count` operands, the receiver included.
fn select_impl(method: Method, operand_count: usize) -> MethodImpl {
    use Method::*;
    let name = method.name();
    MethodImpl::Std(match (method, operand_count) {
        (abs | next_power_of_two, 1) | (min | max | next_multiple_of | pow, 2) | (mul_add, 3) => {
            return MethodImpl::Runtime;
        }
        (clamp | midpoint | div_euclid | rem_euclid, _) => "Numbers",
        (signum, _) => "SignedNumbers",
        (sqrt | floor | ceil | trunc | round | round_ties_even | fract | recip | copysign, _)
        | (to_degrees | to_radians | to_bits | next_up | next_down, _)
        | (is_nan | is_infinite | is_finite | is_normal | is_subnormal | is_sign_positive | is_sign_negative, _) => {
            "Floats"
        }
        (is_positive | is_negative | saturating_neg, _) => "SignedIntegers",
        (div_ceil | is_multiple_of | is_power_of_two, _) => "UnsignedIntegers",
        _ if name.ends_with("_abs") || name.ends_with("_unsigned") => "SignedIntegers",
        _ if name.ends_with("_signed") => "UnsignedIntegers",
        _ if name.contains("ascii") => "Bytes",
        _ => "Integers",
    })
}

impl Lowerer<'_> {
    pub fn lower_method_call(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> ExprId {
        if self.is_chain_rejected(&call.receiver) {
            return self.push_unit(span);
        }
        if is_iterator(expr) || is_iterator(&call.receiver) && is_consumer(&call.method.to_string()) {
            return self.lower_consumer(expr, call, span);
        }
        self.lower_option_method(expr, call, span)
            .or_else(|| self.lower_slice_method(expr, call, span))
            .unwrap_or_else(|| self.with_owned_result(|this| this.lower_simple_method(expr, call, span)))
    }

    /// A method that is one expression of the template.
    fn lower_simple_method(&mut self, expr: &Syntax, call: &ExprMethodCall, span: SpanRange) -> ExprId {
        let (name, argument_count) = (call.method.to_string(), call.args.len());
        let node = match (&*name, argument_count, strip_parens(&call.receiver)) {
            (_, 0, _) if let Some((query, class)) = find_size_query(&name) => {
                Expr::Size(query, self.lower_sequence_receiver(expr, call, class))
            }
            ("as_slice", 0, _) => Expr::Borrow(self.lower_sequence_receiver(expr, call, "Arrays")),
            ("contains", 1, Syntax::Range(range)) => self.lower_contains(expr, range, &call.args[0], span),
            ("into", 0, _) => self.lower_from(expr, &call.receiver),
            ("swap", 2, _) => self.lower_array_swap(expr, call, span),
            // `min` and `max` with no argument belong to iterators.
            _ if let Some(help) = hints::get_method_help(&name)
                && (argument_count == 0 || Method::from_name(&name).is_none()) =>
            {
                return self.reject(&call.method, format!("a kernel cannot call `{name}`"), help);
            }
            _ => {
                let operands: Vec<&Syntax> = [&*call.receiver].into_iter().chain(&call.args).collect();
                let id = self.lower_numeric_method(expr, &call.method, &operands, None);
                return id.unwrap_or_else(|| {
                    self.add_rewrite(expr, Rewrite::Guard("reject_method"));
                    self.push_unit(span)
                });
            }
        };
        self.push(span, node)
    }

    /// Whether a chain of methods starts at a variable that has an error.
    fn is_chain_rejected(&self, receiver: &Syntax) -> bool {
        match strip_parens(receiver) {
            Syntax::MethodCall(call) => self.is_chain_rejected(&call.receiver),
            root => self.get_variable_info(root).is_rejected,
        }
    }

    /// The receiver of a method of the sequences in `class`.
    pub fn lower_sequence_receiver(&mut self, expr: &Syntax, call: &ExprMethodCall, class: &'static str) -> ExprId {
        let is_inherent = self.get_variable_info(&call.receiver).is_slice && class != "Arrays";
        self.add_rewrite(expr, Rewrite::SequenceMethod(class, !is_inherent));
        self.lower_dereferenced(&call.receiver)
    }

    /// A method of the number types, if there is one named `ident`. The first of `operands` is the receiver.
    /// `self_type` is the type in a call such as `f32::max(a, b)`.
    pub fn lower_numeric_method(
        &mut self,
        expr: &Syntax,
        ident: &Ident,
        operands: &[&Syntax],
        self_type: Option<Type>,
    ) -> Option<ExprId> {
        let name = operands.first().map(|_| ident.to_string())?;
        let endian = name.strip_prefix("to_").and_then(parse_endian);
        let method = Method::from_name(&name).filter(|&method| method != Method::mul_hi);
        let implementation = match method {
            Some(method) => select_impl(method, operands.len()),
            None if endian.is_some() => MethodImpl::Std("Numbers"),
            None => MATH_METHODS.contains(&&*name).then_some(MethodImpl::Math)?,
        };
        if self.function.is_const() && matches!(method, Some(Method::min | Method::max)) {
            let problem = format!("a `const fn` cannot call `{name}`, whose sign of zero Rust leaves unspecified");
            self.errors.add(ident, problem, "compare with `if`, or remove `const`");
        }
        let ids = self.lower_numeric_operands(expr, ident, operands, implementation, self_type);
        let node = match (method, endian) {
            (Some(method), _) => Expr::Method(method, ids),
            (_, Some(endian)) => Expr::Bytes(endian, ids[0]),
            _ => {
                let (node, call) = self.create_call(ident.clone().into(), ids);
                self.body.lookups.push(Lookup::Call(call));
                node
            }
        };
        Some(self.push(SpanRange::of(expr), node))
    }

    /// The `operands` of the numeric method `ident`, of which the first is the receiver.
    pub fn lower_numeric_operands(
        &mut self,
        expr: &Syntax,
        ident: &Ident,
        operands: &[&Syntax],
        implementation: MethodImpl,
        self_type: Option<Type>,
    ) -> Vec<ExprId> {
        let (receiver, arguments) = (operands[0], &operands[1..]);
        // A trait's method precedes an inherent one only if that needs a dereference or an autoref, as the ASCII ones do.
        let (receiver, takes_references) = (strip_parens(receiver), matches!(implementation, MethodImpl::Std("Bytes")));
        let (id, info) = self.with_value_info(|this| this.lower_expr(receiver));
        if matches!(expr, Syntax::MethodCall(_)) && (info.may_borrow || takes_references) {
            self.add_rewrite(receiver, Rewrite::CheckReceiver(ident.clone(), arguments.len()));
        }
        if info.may_borrow && !takes_references {
            self.add_rewrite(receiver, Rewrite::Load);
        }
        let mut ids = vec![id];
        for argument in arguments {
            // A float among the arguments has the receiver's type. An integer need not.
            let type_source =
                matches!(evaluate_literal(argument), Some((Literal::Float(..), _))).then_some(TypeSource::Operand);
            let id =
                if takes_references { self.lower_coerced(argument) } else { self.lower_operand(argument, type_source) };
            self.mark_later_operand(argument, id);
            ids.push(id);
        }

        self.add_rewrite(expr, Rewrite::NumericMethod(implementation, self_type));
        ids
    }

    /// `(a..b).contains(item)`.
    fn lower_contains(&mut self, expr: &Syntax, range: &ExprRange, item: &Syntax, span: SpanRange) -> Expr {
        let (mut range, mut statements) = (self.lower_range(range, Some(TypeSource::Operand)), Vec::new());
        // The bounds are evaluated first.
        for bound in range.start.iter_mut().chain(&mut range.end) {
            if !matches!(self.body.template[*bound], Expr::Literal(..)) {
                let variable = self.store_temporary(*bound, &mut statements);
                *bound = self.push(span, Expr::Variable(variable));
            }
        }
        let (value, witness) = (self.lower_expr(item), self.create_order_witness(SpanRange::of(item)));
        self.add_rewrite(expr, Rewrite::Contains(witness));
        Expr::Block(statements, Some(self.push(span, Expr::Matches(value, Pattern::Range(range)))))
    }
}
