//! Writes a case as a Rust test, which compares every target with the plain function.
//!
//! The test needs only `spmd`. Every `u64` is written as a `usize`, which avoids casts on indices.

mod closures;
mod exprs;
mod function;
mod names;
mod operations;
mod runner;
mod types;
mod usage;

use std::io;
use std::ops::Range;

use fastrand::Rng;
use spmd::Ending;
use spmd_ir::types::ParamKind;

pub use self::runner::run_tests;
use self::types::TypeDefinitions;
use self::usage::Usage;
use crate::case::Case;
use crate::expected::{BufferData, Expected};

/// How a kernel is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// For a bug report: the simplest constructs, and `wrapping_add` and the like, which work in any build profile.
    Simple,
    /// For source mode: a random choice among equivalent constructs and names, and operators that need a build profile
    /// without overflow checks.
    Varied,
}

/// Checks each of `seeds` in source mode, which covers the macro, with the plain function as the oracle.
pub fn check_source_mode(seeds: Range<u64>) -> io::Result<()> {
    // A variant of the syntax may move the first fault, so every element has to terminate.
    let format_case =
        |seed| Case { diverges: false, ..Case::generate_unmutated(seed) }.shorten_rows().format_test(Syntax::Varied);
    run_tests(&format!("seeds_from_{}", seeds.start), &seeds.map(format_case).collect::<String>())
}

fn format_list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// The one item, or a tuple of them all.
fn format_tuple(items: impl IntoIterator<Item = String>) -> String {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        items => format!("({})", items.join(", ")),
    }
}

impl Case {
    /// A module named after the seed, with the kernel and a `#[test]` function.
    pub(crate) fn format_test(&self, syntax: Syntax) -> String {
        let (usage, mut types) = (Usage::from_kernel(&self.kernel), TypeDefinitions::default());
        let (seed, mut rng) = (self.seed, Rng::with_seed(self.seed));
        let items = function::format_items(&self.kernel, &usage, &mut types, syntax, &mut rng);
        let body = self.format_data(&usage, &mut types) + &self.format_calls(&usage);
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        let text = format!(
            "#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]\n\
             mod seed_{seed} {{\n    use spmd::ndarray;\n{}{items}\n    \
             #[test]\n    fn matches_plain_function() {{\n{body}    }}\n}}\n",
            types.definitions
        );
        if syntax == Syntax::Varied { names::rename_identifiers(&text, &mut rng) } else { text }
    }

    /// Declares each argument, the range, and a closure that makes the outputs.
    fn format_data(&self, usage: &Usage, types: &mut TypeDefinitions) -> String {
        let (expected, mut text) = (Expected::new(self, &self.to_graph()), String::new());
        for (number, param) in usage.iter_params(&self.kernel) {
            let (data, name) = (&expected.params[number], &param.name);
            let (ty, elements) = (types.declare_type(&data.layout), format_elements(data, types));
            text += &match param.kind {
                ParamKind::Value => format!("    let {name} = {elements};\n"),
                _ => format!("    let {name}: &[{ty}] = &[{elements}];\n"),
            };
            if let ParamKind::View(_) = param.kind {
                text += &format!(
                    "    let {name} = ndarray::ArrayView::from_shape({}, {name}).unwrap();\n",
                    format_strided_shape(data)
                );
            }
        }
        let outputs = expected.outputs.iter().map(|data| {
            let (ty, shape) = (types.declare_type(&data.layout), format_strided_shape(data));
            format!(
                "ndarray::Array::<{ty}, _>::from_shape_vec({shape}, vec![{}]).unwrap()",
                format_elements(data, types)
            )
        });
        let (rank, shape, origin) = (self.shape.len(), &self.shape, &self.origin);
        text += &format!("    let [shape, origin]: [[usize; {rank}]; 2] = [{shape:?}, {origin:?}];\n");
        text + &format!("    let outputs = || ({},);\n", format_list(outputs))
    }

    /// Calls the plain function in a loop, then each target.
    fn format_calls(&self, usage: &Usage) -> String {
        let params = || usage.iter_params(&self.kernel).map(|(_, param)| param);
        let each_output = |form: fn(usize) -> String| format_tuple((0..self.kernel.signature.outputs.len()).map(form));
        let (slots, borrows) = (each_output(|k| format!("plain.{k}[index]")), each_output(|k| format!("&mut out.{k}")));
        let (rank, previous) = (self.shape.len(), usage.previous.then(|| slots.clone()));
        let dims = (0..rank).map(|axis| format!("element[{axis}]"));
        let plain_args = format_list(params().map(|param| param.name.clone()).chain(previous).chain(dims));
        let constants: String =
            params().filter(|param| param.constant).map(|param| format!(", {}", param.name)).collect();
        let args = format_list(params().filter(|param| !param.constant).map(|param| param.name.clone()));
        let call = format!("compile(target).with({args}).at(origin){}", if self.par { ".par()" } else { "" });
        let schedule = self.schedule.join(".");
        let schedule = if schedule.is_empty() { schedule } else { format!(".schedule({schedule:?}.parse().unwrap())") };
        let faults = if self.is_reordered() { "error.is_some(), fault.is_some()" } else { "error, fault" };
        let written = if self.is_unordered() { "if fault.is_none() " } else { "" };
        let options = format!("spmd::Options::default().target(target){schedule}");
        let mut text = format!("    let compile = |target| kernel::compile(&{options}{constants}).unwrap();\n");
        let run_source = format!(
            r#"    let cause = |text: &str| ["zero", "overflow", "assert"].into_iter().find(|word| text.contains(word));
    let mut plain = outputs();
    let fault = ndarray::indices(&shape[..]).into_iter().find_map(|index| {{
        let index: [usize; {rank}] = std::array::from_fn(|axis| index[axis]);
        let element: Vec<usize> = index.iter().zip(origin).map(|(index, origin)| index + origin).collect();
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {slots} = kernel({plain_args}))).err()?;
        let text = panic.downcast_ref::<&str>().copied().unwrap_or_else(|| panic.downcast_ref::<String>().unwrap());
        Some((Some(element), cause(text)))
    }});
    for target in spmd::Target::available() {{
        let mut out = outputs();
        let error = {call}.run({borrows}).err();
        let error = error.map(|error| (error.element().map(<[usize]>::to_vec), cause(&error.to_string())));
        assert_eq!({faults}, "{{target}}");
        {written}{{ assert_eq!(format!("{{out:#?}}"), format!("{{plain:#?}}"), "{{target}}"); }}
    }}
"#
        );
        // The elements after a match may not terminate, and only a search skips them.
        if !(self.diverges && self.get_search_value().is_some()) {
            text += &run_source;
        }
        if self.ending != Ending::Run {
            let (ending, range) = (self.ending, if rank == 1 { "shape[0]" } else { "shape" });
            text += &format!(
                r#"    let reduce = |target| format!("{{:?}}", {call}.{ending}({range}).ok());
    for target in spmd::Target::available() {{
        assert_eq!(reduce(target), reduce(spmd::Target::Interpreter), "{{target}}");
    }}
"#
            );
        }
        text
    }
}

/// The extents and strides of a view or an output, as `ndarray` takes them.
fn format_strided_shape(data: &BufferData) -> String {
    let stride = |stride: isize| if stride < 0 { format!("{stride}_isize as usize") } else { stride.to_string() };
    format!(
        "ndarray::ShapeBuilder::strides({:?}, [{}])",
        data.extents,
        format_list(data.choose_strides().strides.into_iter().map(stride))
    )
}

/// The elements of a buffer in the order of memory. The gaps between them repeat the first.
fn format_elements(data: &BufferData, types: &mut TypeDefinitions) -> String {
    let layout = data.choose_strides();
    let mut indices = vec![[0; 4]; layout.span];
    data.iter_elements(&layout).for_each(|(index, position)| indices[position] = index);
    format_list(
        indices
            .iter()
            .map(|index| types.format_literal(&data.layout, &mut (0..).map(|field| data.get_field_bits(index, field)))),
    )
}
