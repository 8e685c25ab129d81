//! The help texts for Rust that a kernel cannot use. A name selects only the text of an error, never a meaning.

use syn::{Expr, Type};

pub const HELPER: &str = "write a `#[spmd::function]`, and call it by its name";
const ALLOCATES: &str = "a kernel cannot allocate";
const ARRAY: &str = "use an array of fixed length, such as `[0.0; 16]`";
const OPTION: &str = "use an `Option`, or fail with `assert!`";
pub const CLOSURE: (&str, &str) =
    ("a kernel can only call a closure, pass it as an argument or bind it with `let`", "branch inside one closure");

/// The problem with an unsupported kind of expression, and the help.
pub fn describe_expr(expr: &Expr) -> (&'static str, &'static str) {
    match expr {
        Expr::Closure(_) => CLOSURE,
        Expr::Reference(_) => {
            ("a kernel cannot borrow mutably", "assign to the variable, or have a helper return the new value")
        }
        Expr::Range(_) => {
            ("a kernel cannot hold a range", "write it in the iterator, the index or the `contains` that uses it")
        }
        Expr::Unsafe(_) | Expr::RawAddr(_) => (
            "a kernel cannot have unsafe code",
            "index with `x[i]`: the compiler hoists the bounds checks out of the loop",
        ),
        Expr::Async(_) | Expr::Await(_) => ("a kernel cannot use `async`", "await the value outside, and pass it in"),
        _ => ("a kernel cannot use this expression", "compute it outside, and pass the result as a parameter"),
    }
}

/// The same for a call to a well-known function, by the segments of its path.
pub fn describe_function(path: &[&str]) -> Option<(&'static str, &'static str)> {
    Some(match path {
        [.., "Vec" | "String" | "Box" | "VecDeque" | "HashMap" | "BTreeMap" | "HashSet" | "Rc" | "Arc", _] => {
            (ALLOCATES, ARRAY)
        }
        ["Ok" | "Err"] => ("a kernel cannot hold a `Result`", OPTION),
        [.., "mem", "take"] => ("a kernel cannot call `Default`", "write `mem::replace(&mut a, 0)`"),
        ["size_of" | "align_of"] | [.., "mem", "size_of" | "align_of"] => {
            ("a kernel cannot call this function", "compute it at compile time: `const { size_of::<T>() }`")
        }
        _ => return None,
    })
}

/// The same for a macro.
pub fn describe_macro(name: &str) -> (String, &'static str) {
    match name {
        "vec" | "format" => (ALLOCATES.into(), ARRAY),
        "print" | "println" | "eprint" | "eprintln" | "dbg" | "write" | "writeln" => {
            ("a kernel cannot print".into(), "return the value, or remove the attribute while you debug")
        }
        _ => (format!("a kernel cannot use the macro `{name}!`"), HELPER),
    }
}

/// The help for a well-known method.
pub fn get_method_help(name: &str) -> Option<&'static str> {
    Some(match name {
        "fold" | "reduce" | "sum" | "product" | "count" | "any" | "all" | "find" | "position" | "for_each" | "min"
        | "max" | "rev" | "enumerate" | "step_by" | "next" => {
            "write the iterator chain as one expression, from a range or `iter()` to its end"
        }
        "dot" | "reverse" | "sort" | "sort_by" | "sort_unstable" | "binary_search" | "partition_point" => {
            "write a `for` or `while` loop"
        }
        "collect" | "to_vec" | "to_owned" | "to_string" | "push" | "pop" | "insert" | "extend" => ARRAY,
        "get_unchecked" | "uget" => "index with `x[i]`",
        "try_into" | "try_from" => "convert with `as`",
        "cmp" | "partial_cmp" | "total_cmp" | "eq" | "ne" | "lt" | "le" | "gt" | "ge" => "compare with `<` and `==`",
        "clone" => "write the value itself, which is `Copy`",
        "default" => "write the value itself, or name it in a `const`",
        "get_mut" => "assign to the elements by index",
        "row" | "column" | "slice" | "t" => "index the whole, or take a sub-slice such as `&x[a..b]`",
        "erf" | "erfc" | "norm_cdf" | "norm_inv_cdf" | "mul_hi" => "call the function of that name in `spmd::math`",
        _ if name.starts_with("checked_") => "use the `overflowing_`, `wrapping_` or `saturating_` form",
        _ => return None,
    })
}

/// The help for an adapter that an iterator chain cannot have.
pub fn get_adapter_help(name: &str) -> &'static str {
    match name {
        "chain" | "flat_map" | "flatten" => "write a loop for each part",
        _ => {
            "it takes `map`, `filter`, `filter_map`, `take_while`, `rev`, `step_by`, `enumerate`, `zip`, `skip` and `take`"
        }
    }
}

/// The problem with an iterator chain that ends in the method `name`, and the help.
pub fn describe_iterator_method(name: &str) -> (String, &'static str) {
    let help = match name {
        "collect" => ARRAY,
        _ => "end it in a `for` loop, or in `sum`, `fold`, `reduce`, `count`, `min`, `max`, `any`, `all` or `find`",
    };
    (format!("an iterator chain in a kernel cannot end in `{name}`"), help)
}

/// The help for a well-known type that kernels do not support.
pub fn get_type_help(ty: &Type) -> Option<&'static str> {
    let last = match ty {
        Type::Path(ty) => ty.path.segments.last()?,
        Type::Slice(ty) => return get_type_help(&ty.elem),
        Type::Array(ty) => return get_type_help(&ty.elem),
        Type::Tuple(ty) => return ty.elems.iter().find_map(get_type_help),
        Type::FnPtr(_) | Type::ImplTrait(_) | Type::TraitObject(_) => {
            return Some("a helper can take an `impl Fn`; in a kernel, `match` on a `#[constant]` enum");
        }
        Type::Ptr(_) => return Some("use a slice"),
        _ => return None,
    };
    // A type of the user's own may have one of the longer names, but hardly with the same arguments.
    Some(match (&*last.ident.to_string(), last.arguments.is_none()) {
        ("i128" | "u128", _) => "use 64 bits; `spmd::math::mul_hi` gives the high half of a product",
        ("char", _) => "use `u8` or `u32`",
        ("str" | "String", _) => "use bytes: `&[u8]`",
        ("Vec" | "Box" | "Arc" | "Rc", false) => "take a slice such as `&[f32]`, and return one element",
        ("Result", false) => OPTION,
        ("Array1" | "Array2" | "Array3" | "Array4", false) => "take a view such as `ArrayView2<f32>`",
        _ => return None,
    })
}
