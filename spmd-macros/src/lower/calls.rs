//! Calls of helpers, and of the associated functions of the number types.

use quote::ToTokens;
use spmd_ir::template::{Conversion, Expr, ExprId, TypeSource};
use syn::{Expr as Syntax, ExprCall, ExprPath, Ident, Path, Type};

use super::assignments::as_mutable_borrow;
use super::body::{Call, Lookup};
use super::context::Lowerer;
use super::methods::parse_endian;
use super::rewrites::Rewrite;
use crate::hints;
use crate::parse::{find_primitive, get_type_name, is_upper_case};
use crate::span::SpanRange;

/// The type in `f32::sqrt` or `<T>::from`.
fn find_self_type(function: &ExprPath) -> Option<Type> {
    if let Some(qualified) = &function.qself {
        return Some((*qualified.ty).clone());
    }
    let segments: Vec<_> = function.path.segments.iter().collect();
    let (last, colon) = (&segments.iter().nth_back(1)?.ident, function.path.leading_colon);
    let segments = &segments[..segments.len() - 1];
    (is_upper_case(last) || find_primitive(&last.to_string()).is_some())
        .then(|| syn::parse_quote!(#colon #(#segments)::*))
}

impl Lowerer<'_> {
    pub fn lower_call(&mut self, expr: &Syntax, call: &ExprCall, span: SpanRange) -> ExprId {
        if self.is_closure(&call.func) || self.find_variable(&call.func).is_some() {
            let node = self.lower_invocation(&call.func, call.args.iter());
            return self.push(span, node);
        }
        let Syntax::Path(function @ ExprPath { path, .. }) = &*call.func else {
            return self.reject(&call.func, "a kernel can only call a helper by its name", hints::HELPER);
        };
        if call.args.len() == 1 && self.resolve_option_variant(path, "Some") {
            return self.lower_option(call.args.first(), span);
        }
        let names: Vec<String> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let own_name = &self.function.source.sig.ident;
        match (&names[..], path.segments.last(), find_self_type(function)) {
            ([.., name @ ("swap" | "replace")], ..)
                if call.args.len() == 2 && as_mutable_borrow(&call.args[0]).is_some() =>
            {
                let node = self.lower_mem_call(call, *name == "swap");
                self.push(span, node)
            }
            (["from_fn"] | [.., "array", "from_fn"], ..) if call.args.len() == 1 => {
                self.add_rewrite(&call.func, Rewrite::CheckFunction(&["array", "from_fn"]));
                let node = Expr::FromFn(self.lower_callable(&call.args[0], false), self.infer_type(expr, Lookup::Type));
                self.push(span, node)
            }
            ([.., "select"], ..) if let Some(closure) = call.args.iter().find(|argument| self.is_closure(argument)) => {
                self.reject(closure, "a kernel cannot select a closure", hints::CLOSURE.1)
            }
            (names, ..) if let Some((problem, help)) = hints::describe_function(names) => {
                self.reject(&call.func, problem, help)
            }
            (_, Some(last), Some(self_type)) => {
                self.with_owned_result(|this| this.lower_associated_call(expr, call, function, self_type, &last.ident))
            }
            _ if path.is_ident(own_name) => self.reject(
                &call.func,
                format!("`{own_name}` calls itself, and a kernel cannot recurse"),
                "write a loop",
            ),
            _ => {
                let arguments: Vec<ExprId> = call.args.iter().map(|argument| self.lower_argument(argument)).collect();
                let node = Expr::Call(self.resolve_helper(expr, path, arguments.clone()), arguments);
                self.push(span, node)
            }
        }
    }

    /// The node and the lookup of the next call.
    pub fn create_call(&mut self, path: Path, arguments: Vec<ExprId>) -> (Expr, Call) {
        let index = self.body.call_count;
        self.body.call_count += 1;
        (Expr::Call(index, arguments.clone()), Call { index, path, arguments, callee: None })
    }

    /// `i64::from(x)`, `f32::from_bits(x)`, or a method in the form `f32::max(a, b)`.
    fn lower_associated_call(
        &mut self,
        expr: &Syntax,
        call: &ExprCall,
        function: &ExprPath,
        self_type: Type,
        ident: &Ident,
    ) -> ExprId {
        let (name, span, arguments) = (ident.to_string(), SpanRange::of(expr), call.args.iter().collect::<Vec<_>>());
        let problem = format!("a kernel cannot call `{}::{name}`", self_type.to_token_stream());
        let (conversion, class) = match (&*name, &arguments[..]) {
            ("from", [operand]) => {
                self.add_rewrite(&call.func, Rewrite::CheckFunction(&["convert", "From", "from"]));
                let node = self.lower_from(expr, operand);
                return self.push(span, node);
            }
            ("from_bits", [_]) => (Conversion::Bits, "Floats"),
            (_, [_]) if let Some(endian) = name.strip_prefix("from_").and_then(parse_endian) => {
                (Conversion::Bytes(endian), "Numbers")
            }
            _ => {
                let self_type = Some(self_type).filter(|ty| get_type_name(ty).is_none_or(|name| name != "Ord"));
                self.body.lookups.push(Lookup::AssociatedFunction(function.clone(), self_type.clone()));
                let help = "write it as a `#[spmd::function]` outside the `impl` block, and call that";
                return self.lower_numeric_method(expr, ident, &arguments, self_type).unwrap_or_else(|| {
                    self.reject(&call.func, problem, hints::get_method_help(&name).unwrap_or(help))
                });
            }
        };
        self.body.lookups.push(Lookup::AssociatedFunction(function.clone(), Some(self_type.clone())));
        self.add_rewrite(expr, Rewrite::CheckConstructor(self_type, class));
        let (operand, target) = (self.lower_expr(arguments[0]), self.infer_type(expr, Lookup::Type));
        self.push(span, Expr::Convert(conversion, TypeSource::Slot(target), operand))
    }

    /// `From::from(operand)` or `operand.into()`.
    pub fn lower_from(&mut self, expr: &Syntax, operand: &Syntax) -> Expr {
        let id = self.lower_expr(operand);
        self.add_rewrite(operand, Rewrite::Guard("require_primitive"));
        Expr::Convert(Conversion::Cast, TypeSource::Slot(self.infer_type(expr, Lookup::Primitive)), id)
    }
}
