//! How generated code fills the slots of a template and links it.

use std::any::type_name;
use std::slice;

use spmd_ir::graph::{Graph, GraphError, Table};
use spmd_ir::link::{self, Callee, Slot};
use spmd_ir::types::{Layout, LayoutKind, Scalar};
use spmd_runtime::abi::{Params, Results, layout_of, to_bytes};

use super::calls::Helper;
use super::guards::Primitive;
use super::witness::Witness;
use crate::{Kernel, Value};

/// Fills the next slot with the witness's type.
pub fn fill_type<T: Value>(slots: &mut Vec<Slot>, _: [Witness<T>; 1]) {
    slots.push(Slot::Type(T::layout()));
}

/// The same, for the result of a conversion.
pub fn fill_primitive<T: Primitive>(slots: &mut Vec<Slot>, witness: [Witness<T>; 1]) {
    fill_type(slots, witness);
}

/// Fills the next slot with whether the witness's type is a reference to a reference.
///
/// No trait can tell that for every type, and method probing would constrain a type that is not inferred yet. No path
/// starts with `&`, so the result does not depend on what a type is named.
pub fn fill_is_reference<T>(slots: &mut Vec<Slot>, _: Witness<T>) {
    fill_constant(slots, "", &type_name::<T>().starts_with("&&"));
}

/// The type of a `const` or a `static`. `Kind` keeps the implementations from overlapping.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use a constant of type `{Self}`",
    label = "not a kernel type",
    note = "kernels take `bool`, numbers, tuples, arrays, slices, and structs and enums with `#[derive(spmd::Value)]`"
)]
pub trait Constant<Kind> {
    fn create_slot(&self, name: &str) -> Slot;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Constant<()> for T {
    fn create_slot(&self, name: &str) -> Slot {
        Slot::Constant(create_table(name, T::layout(), slice::from_ref(self)))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Constant<&()> for &T {
    fn create_slot(&self, name: &str) -> Slot {
        Slot::Reference(create_table(name, T::layout(), slice::from_ref(*self)))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Constant<&[()]> for &[T] {
    fn create_slot(&self, name: &str) -> Slot {
        Slot::Reference(create_table(name, T::layout().array(self.len().try_into().unwrap_or(u32::MAX)), self))
    }
}

fn create_table<T: Value>(name: &str, layout: Layout, values: &[T]) -> Table {
    Table { name: name.into(), layout, bytes: to_bytes(values) }
}

/// Fills the next slot with a constant.
pub fn fill_constant<T: Constant<Kind>, Kind>(slots: &mut Vec<Slot>, name: &str, constant: &T) {
    slots.push(constant.create_slot(name));
}

/// The layout of the fieldless enum `T`, from the name and the discriminant of each variant.
pub fn create_enum_layout<T>(variants: &[(&str, i128)]) -> Layout {
    if size_of::<T>() == 0 {
        return layout_of::<T>(LayoutKind::Fields(Vec::new()));
    }
    let ty = Scalar::int(size_of::<T>() as u32, variants.iter().any(|&(_, value)| value < 0));
    layout_of::<T>(LayoutKind::Enum(ty, variants.iter().map(|&(name, value)| (name.into(), ty.wrap(value))).collect()))
}

/// The graph of the kernel `K`.
pub fn link_kernel<K: Kernel + Helper>() -> Result<Graph, GraphError> {
    let Callee::Helper(function) = K::CALLEE else {
        return Err(GraphError::Unsupported("the kernel has no template".into()));
    };
    let blocks = [K::Params::describe(), K::Constants::describe()];
    link::kernel(function, blocks, K::Output::output_layouts(), K::Output::IS_TUPLE)
}
