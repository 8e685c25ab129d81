//! Queries on the syntax tree.

use spmd_ir::types::Scalar;
use syn::ext::IdentExt;
use syn::{Expr, Ident, Member, Type};

/// `expr` without the parentheses around it.
pub fn strip_parens(expr: &Expr) -> &Expr {
    if let Expr::Paren(inner) = expr { strip_parens(&inner.expr) } else { expr }
}

/// Whether the kind of `expr` shows that its type is built in. An overloaded operator is rejected.
pub fn is_computed(expr: &Expr) -> bool {
    matches!(strip_parens(expr), Expr::Lit(_) | Expr::Binary(_) | Expr::Cast(_))
}

/// Whether `ident` starts in upper case, as constants and types do.
pub fn is_upper_case(ident: &Ident) -> bool {
    ident.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// The primitive type that is named `name`. That is certain only for a literal's suffix, since an alias can shadow it.
pub fn find_primitive(name: &str) -> Option<Scalar> {
    match name {
        "usize" => Some(Scalar::U64),
        "isize" => Some(Scalar::I64),
        _ => Scalar::ALL.into_iter().find(|ty| ty.name() == name),
    }
}

/// The last segment of a type that is a path.
pub fn get_type_name(ty: &Type) -> Option<String> {
    if let Type::Path(ty) = ty { ty.path.segments.last().map(|last| last.ident.to_string()) } else { None }
}

/// The name of a field, or its index as text.
pub fn get_member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}
