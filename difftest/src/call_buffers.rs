//! The arguments and outputs of a case in memory, and the check of the outputs after a call.

use spmd_ir::types::{ParamKind, Scalar};

use crate::buffer::Buffer;
use crate::case::Case;
use crate::expected::Expected;
use crate::values::RngExt;

/// A buffer for each parameter and each output.
pub struct CallBuffers<'a> {
    pub case: &'a Case,
    pub expected: &'a Expected,
    pub params: Vec<Buffer<'a>>,
    pub outputs: Vec<Buffer<'a>>,
}

/// What an element of the outputs must hold after a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExpectedContents {
    Result,
    Previous,
    Either,
}

/// Whether two values have the same bits, or are both NaN.
pub fn is_same_value(ty: Scalar, a: u64, b: u64) -> bool {
    a == b || ty.is_float() && ty.to_float(a).is_nan() && ty.to_float(b).is_nan()
}

impl<'a> CallBuffers<'a> {
    pub fn new(case: &'a Case, expected: &'a Expected) -> Self {
        let mut rng = fastrand::Rng::with_seed(case.seed);
        let [params, outputs] = [&expected.params, &expected.outputs].map(|all| {
            all.iter().map(|data| Buffer::new(data, rng.u8(..3) > 0, rng.pick(&[0, 0, 0, 0, 0, 0, 1, 3]))).collect()
        });
        Self { case, expected, params, outputs }
    }

    /// The argument block and the constant block, as [`spmd_ir::types`] describes them.
    pub fn build_blocks(&mut self) -> [Vec<u8>; 2] {
        let params = &self.case.kernel.signature.params;
        let mut blocks = [false, true].map(|constant| vec![0; self.case.kernel.get_block_size(constant) as usize]);
        for (param, buffer) in params.iter().zip(&mut self.params) {
            let (block, data) = (&mut blocks[usize::from(param.constant)], buffer.data);
            let mut start = buffer.get_origin_address();
            if param.kind == ParamKind::Value && !param.is_indirect() {
                data.write_element(&[], &mut block[param.offset as usize..]);
                continue;
            } else if param.constant {
                let size = param.layout.size as usize;
                start = block.len().next_multiple_of(8);
                block.resize(start + data.extents[0] * size, 0);
                (0..data.extents[0]).for_each(|k| data.write_element(&[k], &mut block[start + k * size..]));
            }
            let strides = buffer.strided_layout.strides.iter().map(|&stride| stride as usize);
            let words = [start].into_iter().chain(data.extents.iter().copied());
            let words = words.chain(strides.filter(|_| param.kind != ParamKind::Slice)).flat_map(usize::to_le_bytes);
            block[param.offset as usize..].iter_mut().zip(words).for_each(|(slot, byte)| *slot = byte);
        }
        blocks
    }

    /// Checks each output element against `contents` of its flat index, and resets the outputs for the next call.
    pub fn check_outputs(&mut self, contents: impl Fn(usize) -> ExpectedContents) -> Result<(), String> {
        let mut first_field = 0;
        for (output, buffer) in self.outputs.iter_mut().enumerate() {
            let data = buffer.data;
            for (index, bits) in buffer.take_scalar_fields()?.into_iter().enumerate() {
                let (k, field) = (index / data.fields.len(), index % data.fields.len());
                let (ty, contents) = (data.fields[field].1.as_scalar().expect("a scalar"), contents(k));
                let result = self.expected.elements[k].as_ref().ok().map(|fields| fields[first_field + field]);
                let previous = || data.get_field_bits(&self.case.get_element_index(k), field);
                let is_result = contents != ExpectedContents::Previous
                    && result.is_some_and(|result| is_same_value(ty, bits, result));
                if !(is_result || contents != ExpectedContents::Result && bits == previous()) {
                    let expected = result.filter(|_| contents != ExpectedContents::Previous).unwrap_or_else(previous);
                    let [actual, expected] =
                        [bits, expected].map(|bits| format!("{} ({bits:#x})", ty.display_value(bits)));
                    return Err(format!("field {field} of element {k} of output {output} is {actual}, not {expected}"));
                }
            }
            first_field += data.fields.len();
            buffer.reset();
        }
        Ok(())
    }
}
