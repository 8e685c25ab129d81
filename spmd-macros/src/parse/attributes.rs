//! The attributes that only the macro knows.

use spmd_ir::template::rates::Rate;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Item};

/// `#[uniform]`, `#[constant]` or `#[previous]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AttributeKind {
    RateConstraint(Rate),
    Previous,
}

impl AttributeKind {
    pub fn from_attribute(attribute: &Attribute) -> Option<Self> {
        match &*attribute.path().get_ident()?.to_string() {
            "uniform" => Some(Self::RateConstraint(Rate::Uniform)),
            "constant" => Some(Self::RateConstraint(Rate::Constant)),
            "previous" => Some(Self::Previous),
            _ => None,
        }
    }
}

/// Those among `attributes`.
pub fn find_attributes(attributes: &[Attribute]) -> impl Iterator<Item = (AttributeKind, &Attribute)> {
    attributes.iter().filter_map(|attribute| Some((AttributeKind::from_attribute(attribute)?, attribute)))
}

/// Removes them, except in nested items.
pub struct AttributeRemover;

impl VisitMut for AttributeRemover {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| AttributeKind::from_attribute(attribute).is_none());
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
