//! The functions that generated code provides, and their decoded form.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use crate::graph::builder::{BuildResult, GraphBuilder, Method, Value, ValueType};
use crate::graph::{GraphError, Table};
use crate::template::rates::Rate;
use crate::template::{ExprId, SlotId, Template, Variable};
use crate::types::{Layout, Scalar};

/// A kernel or a helper, as generated code provides it.
#[derive(Debug)]
pub struct Function {
    /// The [bytes](Template::to_bytes) of its template.
    pub template: &'static [u8],
    /// Appends the values of the template's slots, and returns the callee of each of its calls.
    pub resolve: fn(&mut Vec<Slot>) -> Vec<Callee>,
    /// The rate constraints of its parameters: the index, the maximum rate, and the diagnostic for a violation.
    pub demands: &'static [(usize, Rate, &'static str)],
}

/// Information that only rustc has.
#[derive(Clone, Debug)]
pub enum Slot {
    /// The type of an expression.
    Type(Layout),
    /// The value of a constant.
    Constant(Table),
    /// The referent of a constant that is a reference.
    Reference(Table),
    /// A check on the function's types that can be made only at run time, with its error message.
    Check(Result<(), String>),
}

/// The target of a call.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// A helper.
    Helper(&'static Function),
    /// A memoized helper: a loop calls it again only when its last argument, an integer, has changed.
    /// Its result must be a scalar or a short array.
    Remembered(&'static Callee),
    /// The overloads for a first argument of type `f32` and `f64`.
    Floats(&'static [Callee; 2]),
    /// The constructor of a tuple struct.
    Construct,
    /// `select`.
    Select,
    /// A numeric method.
    Method(Method),
}

/// A [`Slot`] in terms of the graph.
pub(super) enum ResolvedSlot {
    Type(ValueType),
    Scalar(Scalar, u64),
    Value(Value),
}

/// A function that is ready to be inlined.
pub(super) struct LoadedFunction {
    pub template: Template,
    pub callees: Vec<Callee>,
    slots: Vec<ResolvedSlot>,
    is_indexed: Vec<bool>,
    /// For each source location of the template, its index in the graph.
    locations: Vec<u16>,
}

impl LoadedFunction {
    pub fn get_location(&self, id: ExprId) -> u16 {
        self.locations[usize::from(self.template.expr_locations[id.0 as usize])]
    }

    /// Whether the arrays in `variable` may have run-time indices.
    pub fn is_indexed(&self, variable: Variable) -> bool {
        self.is_indexed[variable.0 as usize]
    }

    pub fn get_slot(&self, id: SlotId) -> &ResolvedSlot {
        &self.slots[id.0 as usize]
    }
}

/// The functions that have been loaded into one graph, by address.
#[derive(Default)]
pub struct Library(HashMap<usize, Arc<LoadedFunction>>);

impl Library {
    /// Decodes `function` on its first use, and adds its source locations and tables to the graph.
    pub(super) fn load(
        &mut self,
        builder: &mut GraphBuilder,
        function: &'static Function,
    ) -> BuildResult<Arc<LoadedFunction>> {
        let address = ptr::from_ref(function).addr();
        if let Some(loaded) = self.0.get(&address) {
            return Ok(loaded.clone());
        }
        let template: Template = postcard::from_bytes(function.template)
            .map_err(|error| builder.error(format_args!("a function's template cannot be decoded: {error}")))?;
        let intern = |&(file, line): &(u16, u32)| builder.intern_location(&template.files[usize::from(file)], line);
        let locations = template.locations.iter().map(intern).collect::<BuildResult<_>>()?;
        let mut slots = Vec::new();
        let callees = (function.resolve)(&mut slots);
        let slots = slots.into_iter().map(|slot| resolve_slot(builder, slot)).collect::<BuildResult<_>>()?;
        let is_indexed = template.find_indexed_variables();
        let loaded = Arc::new(LoadedFunction { template, callees, slots, is_indexed, locations });
        Ok(self.0.entry(address).or_insert(loaded).clone())
    }
}

fn resolve_slot(builder: &mut GraphBuilder, slot: Slot) -> BuildResult<ResolvedSlot> {
    Ok(match slot {
        Slot::Check(result) => result.map(|()| ResolvedSlot::Value(Value::UNIT)).map_err(GraphError::Unsupported)?,
        Slot::Type(layout) => ResolvedSlot::Type(ValueType::from(&layout)),
        Slot::Constant(table) | Slot::Reference(table)
            if let Some(ty) = table.layout.as_scalar()
                && let Some(bits) = ty.read(&table.bytes) =>
        {
            ResolvedSlot::Scalar(ty, bits)
        }
        Slot::Constant(table) => ResolvedSlot::Value(builder.intern_table(table)?),
        Slot::Reference(table) => ResolvedSlot::Value(builder.intern_table(table).and_then(|t| builder.borrow(t))?),
    })
}
