//! The names of a kernel's parameters and axes, and of the fields in each memory region.

use std::collections::HashSet;
use std::mem::offset_of;
use std::ops::Range;

use crate::graph::format_mnemonic;
use crate::ssa::MemoryRegion::{self, Arguments, Constants, Stack, Tables};
use crate::target::{Frame, Output};
use crate::types::{MAX_DIMS, MAX_OUTPUTS, ParamKind, Signature};

/// A name for each thing that an instruction can refer to. No two parameters or fields have the same name.
#[derive(Default)]
pub(super) struct Symbols {
    pub params: Vec<String>,
    pub dims: Vec<String>,
    /// The name, region and bytes of each field. Where fields overlap, the later one names the bytes.
    fields: Vec<(String, MemoryRegion, Range<u64>)>,
}

impl Symbols {
    pub fn new(signature: &Signature) -> Self {
        let mut symbols = Self::default();
        let regions = [Arguments, MemoryRegion::Frame, Constants, Tables, Stack];
        symbols.fields.extend(regions.map(|region| (format_mnemonic(region), region, 0..u64::MAX)));
        let mut used = HashSet::from(regions.map(format_mnemonic));
        for param in &signature.params {
            let (name, rank) = (make_unique_name(&param.name, &mut used), param.kind.rank());
            let (region, offset) = (if param.constant { Constants } else { Arguments }, param.offset as usize);
            match param.kind {
                ParamKind::Value => symbols.add_field(name.clone(), region, offset, param.size_in_block()),
                _ => symbols.add_field(format!("{name}.ptr"), region, offset, 8),
            }
            if param.kind == ParamKind::Slice {
                symbols.add_field(format!("{name}.len"), region, param.extent_offset(0) as usize, 8);
            } else if rank > 0 {
                symbols.add_array(&format!("{name}.extent"), region, param.extent_offset(0) as usize, rank);
                symbols.add_array(&format!("{name}.stride"), region, param.stride_offset(0) as usize, rank);
            }
            symbols.params.push(name);
        }
        symbols.dims = signature.dims.iter().map(|dim| make_unique_name(dim, &mut used)).collect();
        symbols.add_frame_fields();
        symbols
    }

    fn add_frame_fields(&mut self) {
        let frame = MemoryRegion::Frame;
        self.add_array("frame.start", frame, offset_of!(Frame, start), MAX_DIMS);
        self.add_array("frame.end", frame, offset_of!(Frame, end), MAX_DIMS);
        self.add_array("frame.stop", frame, offset_of!(Frame, stop), MAX_DIMS);
        self.add_array("frame.results", frame, offset_of!(Frame, results), MAX_OUTPUTS);
        self.add_field("frame.iteration_budget".into(), frame, offset_of!(Frame, iteration_budget), 8);
        self.add_field("frame.block_sums".into(), frame, offset_of!(Frame, block_sums), 8);
        self.add_field("frame.row_len".into(), frame, offset_of!(Frame, row_len), 8);
        for k in 0..MAX_OUTPUTS {
            let output = offset_of!(Frame, outputs) + k * size_of::<Output>();
            self.add_field(format!("frame.outputs[{k}].origin"), frame, output + offset_of!(Output, origin), 8);
            self.add_array(
                &format!("frame.outputs[{k}].strides"),
                frame,
                output + offset_of!(Output, strides),
                MAX_DIMS,
            );
        }
    }

    fn add_field(&mut self, name: String, region: MemoryRegion, offset: usize, size: usize) {
        self.fields.push((name, region, offset as u64..(offset + size) as u64));
    }

    /// Adds an array of `len` 64-bit words.
    fn add_array(&mut self, name: &str, region: MemoryRegion, offset: usize, len: usize) {
        (0..len).for_each(|k| self.add_field(format!("{name}[{k}]"), region, offset + 8 * k, 8));
    }

    /// The field that contains `offset` of `region`, with any displacement from its start.
    pub fn format_field(&self, region: MemoryRegion, offset: u64) -> String {
        match self.fields.iter().rfind(|(_, own, bytes)| *own == region && bytes.contains(&offset)) {
            Some((name, _, bytes)) if bytes.start == offset => name.clone(),
            Some((name, _, bytes)) => format!("{name} + {}", offset - bytes.start),
            None => format!("{region:?} + {offset}"),
        }
    }

    /// The inverse of [`Symbols::format_field`].
    pub fn parse_field(&self, text: &str) -> Option<(MemoryRegion, u64)> {
        let displaced = text.rsplit_once(" + ").and_then(|(name, offset)| Some((name, offset.parse::<u32>().ok()?)));
        let (name, displacement) = displaced.unwrap_or((text, 0));
        let (_, region, bytes) = self.fields.iter().find(|field| field.0 == name)?;
        Some((*region, bytes.start + u64::from(displacement)))
    }
}

/// `name` if it is an unused identifier. Any other name is quoted, escaped so that it starts no comment, and numbered.
fn make_unique_name(name: &str, used: &mut HashSet<String>) -> String {
    let is_identifier =
        name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_identifier && used.insert(name.into()) {
        return name.into();
    }
    let quoted = format!("{name:?}#{}", used.len()).replace('/', "\\/");
    used.insert(quoted.clone());
    quoted
}
