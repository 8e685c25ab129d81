//! Writes types and their values.

use spmd_ir::types::{Layout, LayoutKind, Scalar};

use super::format_list;

/// The structs and enums that a test has named so far.
#[derive(Default)]
pub struct TypeDefinitions {
    named: Vec<Layout>,
    pub definitions: String,
}

pub fn get_scalar_name(ty: Scalar) -> &'static str {
    if ty == Scalar::U64 { "usize" } else { ty.name() }
}

/// A primitive, in a form that can take a method call.
pub fn format_scalar_literal(ty: Scalar, bits: u64) -> String {
    let (value, name) = (ty.display_value(bits).to_string(), get_scalar_name(ty));
    match ty {
        Scalar::Bool => value,
        _ if ty.is_float() && !ty.to_float(bits).is_finite() => format!("{name}::from_bits({bits:#x})"),
        _ if value.starts_with('-') => format!("({value}_{name})"),
        _ => format!("{value}_{name}"),
    }
}

impl TypeDefinitions {
    /// The name of a type, which is defined at its first mention.
    pub fn declare_type(&mut self, layout: &Layout) -> String {
        let (attribute, keyword, parts) = match &layout.kind {
            LayoutKind::Scalar(ty) => return get_scalar_name(*ty).into(),
            LayoutKind::Array(element, len) => return format!("[{}; {len}]", self.declare_type(element)),
            _ if let Some(number) = self.named.iter().position(|named| named == layout) => {
                return format!("Type{number}");
            }
            LayoutKind::Fields(fields) => (
                String::new(),
                "struct",
                format_list(fields.iter().map(|f| format!("{}: {}", f.name, self.declare_type(&f.layout)))),
            ),
            LayoutKind::Enum(ty, variants) => {
                let variants = variants.iter().map(|(name, bits)| format!("{name} = {}", ty.display_value(*bits)));
                (format!("#[repr({ty})] "), "enum", format_list(variants))
            }
        };
        let name = format!("Type{}", self.named.len());
        self.named.push(layout.clone());
        self.definitions += "    #[derive(Clone, Copy, Debug, spmd::Value)]\n";
        self.definitions += &format!("    {attribute}pub {keyword} {name} {{ {parts} }}\n");
        name
    }

    /// A value whose primitives and enums `field` writes, in the order of declaration.
    pub fn format_aggregate(
        &mut self,
        layout: &Layout,
        field: &mut impl FnMut(&mut Self, &Layout) -> String,
    ) -> String {
        match &layout.kind {
            LayoutKind::Scalar(_) | LayoutKind::Enum(..) => field(self, layout),
            LayoutKind::Array(element, len) => {
                format!("[{}]", format_list((0..*len).map(|_| self.format_aggregate(element, field))))
            }
            LayoutKind::Fields(fields) => {
                let fields = format_list(
                    fields.iter().map(|f| format!("{}: {}", f.name, self.format_aggregate(&f.layout, field))),
                );
                format!("{} {{ {fields} }}", self.declare_type(layout))
            }
        }
    }

    /// The value whose primitives and enums have these `bits`.
    pub fn format_literal(&mut self, layout: &Layout, bits: &mut impl Iterator<Item = u64>) -> String {
        self.format_aggregate(
            layout,
            &mut |types, field| match (&field.kind, bits.next().expect("bits for each field")) {
                (LayoutKind::Enum(_, variants), bits) => {
                    let variant = variants.iter().find(|variant| variant.1 == bits).expect("a variant");
                    format!("{}::{}", types.declare_type(field), variant.0)
                }
                (_, bits) => format_scalar_literal(field.as_scalar().expect("a field"), bits),
            },
        )
    }
}
