//! Checks a function's qualifiers, parameters and result.

use spmd_ir::template::Role;
use spmd_ir::template::rates::Rate;
use spmd_ir::types::{MAX_DIMS, MAX_OUTPUTS};
use syn::{GenericParam, ReturnType, Safety, Type};

use crate::error::Errors;
use crate::hints;
use crate::parse::{Function, FunctionKind, find_generic_signature, get_type_name, is_callable_type};
use crate::span::SpanRange;

/// The maximum number of uniform parameters, and of constant ones.
const MAX_PARAMS: usize = 32;

pub fn check_signature(function: &Function, errors: &mut Errors) {
    let (kind, signature) = (function.kind, &function.source.sig);
    let qualifiers = [
        ("default", function.source.modifiers.defaultness.as_ref().map(SpanRange::from)),
        ("async", signature.asyncness.as_ref().map(SpanRange::from)),
        ("unsafe", (!matches!(signature.safety, Safety::Default)).then(|| SpanRange::from(&signature.safety))),
        ("extern", signature.abi.as_ref().map(SpanRange::from)),
    ];
    for (keyword, span) in qualifiers.into_iter().filter_map(|(keyword, span)| Some((keyword, span?))) {
        errors.add(span, format!("a {kind} cannot be `{keyword}`"), format!("remove `{keyword}`"));
    }
    if let Some(keyword) = signature.constness.filter(|_| function.has_fma) {
        errors.add(&keyword, "a `const fn` cannot have the option `fma`", "write `mul_add`, or remove `const`");
    }
    let is_supported = |param: &GenericParam| match param {
        GenericParam::Type(param) => {
            kind == FunctionKind::Helper && find_generic_signature(&param.ident, &signature.generics).is_some()
        }
        other => matches!(other, GenericParam::Lifetime(_)),
    };
    if let Some(generic) = signature.generics.params.iter().find(|param| !is_supported(param)) {
        let help = "generate it for each type with `macro_rules!`, or take a number as a `#[constant]` parameter";
        errors.add(generic, format!("a {kind} cannot be generic"), help);
    }
    if let Some(receiver) = signature.receiver() {
        errors.add(receiver, format!("a {kind} cannot be a method"), "declare it outside the `impl` block");
    }
    for (ty, help) in function.params.iter().filter_map(|param| Some((&param.ty, param.type_help?))) {
        errors.add(ty, format!("a {kind} cannot take this type"), help);
    }
    if let ReturnType::Type(_, ty) = &signature.output {
        if kind == FunctionKind::Kernel && matches!(**ty, Type::Reference(_)) {
            errors.add(ty, "a kernel cannot return a reference", "return a value");
        } else if is_callable_type(ty, &signature.generics) {
            errors.add(ty, format!("a {kind} cannot return a closure"), "take its arguments, and return its result");
        } else if let Some(help) = hints::get_type_help(ty) {
            errors.add(ty, format!("a {kind} cannot return this type"), help);
        }
    }
    if kind == FunctionKind::Kernel {
        check_kernel_signature(function, errors);
    }
}

fn check_kernel_signature(function: &Function, errors: &mut Errors) {
    let signature = &function.source.sig;
    if function.filter_params(Role::Dim).next().is_none() {
        let problem = "a kernel needs a `Dim` parameter: the index of the element that it computes";
        match function.params.last().filter(|last| get_type_name(&last.ty).is_some_and(|name| name == "usize")) {
            Some(last) => errors.add(&last.ty, problem, format!("write `{}: spmd::Dim`", last.name)),
            None => errors.add(&signature.ident, problem, "add `i: spmd::Dim`, or make it a `#[spmd::function]`"),
        }
    }
    if let Some(extra) = function.filter_params(Role::Dim).nth(MAX_DIMS) {
        let count = function.filter_params(Role::Dim).count();
        errors.add(&extra.ty, format!("this kernel has {count} `Dim`s, and the limit is {MAX_DIMS}"), "merge two axes");
    }
    for rate in [Rate::Uniform, Rate::Constant] {
        let params: Vec<_> = function.filter_params(Role::Passed(rate)).collect();
        if let Some(extra) = params.get(MAX_PARAMS) {
            let (count, rate) = (params.len(), rate.name());
            let problem = format!("this kernel has {count} {rate} parameters, and the limit is {MAX_PARAMS}");
            errors.add(&extra.pattern, problem, "group some in a struct with `#[derive(spmd::Value)]`");
        }
    }
    let output_count = match &signature.output {
        ReturnType::Type(_, ty) if let Type::Tuple(tuple) = &**ty => tuple.elems.len(),
        output => usize::from(matches!(output, ReturnType::Type(..))),
    };
    match &signature.output {
        ReturnType::Type(_, ty) if output_count > MAX_OUTPUTS => {
            let problem = format!("this kernel has {output_count} outputs, and the limit is {MAX_OUTPUTS}");
            errors.add(ty, problem, "return an array, or a struct with `#[derive(spmd::Value)]`");
        }
        // The error for a `&mut` parameter already says to return the value.
        _ if output_count > 0 || function.params.iter().any(|param| param.type_help.is_some()) => {}
        _ => errors.add(&signature.ident, "a kernel must return its element", "add a result, such as `-> f32`"),
    }
}
