//! The elements of a parameter or an output, in guarded memory.

use std::ops::Range;

use ndarray::{ArrayView, ArrayViewMut, IxDyn, ShapeBuilder, StrideShape};
use spmd::dynamic::{Arg, Out};

use crate::expected::{BufferData, StridedLayout};
use crate::guarded::GuardedBytes;

/// The byte in the gaps between elements, and in the margin on the side opposite the guard page.
const FILLER: u8 = 0xa5;
const MARGIN: usize = 256;

pub struct Buffer<'a> {
    pub data: &'a BufferData,
    pub strided_layout: StridedLayout,
    bytes: GuardedBytes,
    /// The bytes from the lowest element to the highest.
    span: Range<usize>,
}

impl<'a> Buffer<'a> {
    /// Places the elements `misalignment` times their alignment away from a guard page.
    pub fn new(data: &'a BufferData, ends_at_guard: bool, misalignment: usize) -> Self {
        let (strided_layout, gap) = (data.choose_strides(), misalignment * data.layout.align as usize);
        let (size, start) = (strided_layout.span * data.layout.size as usize, if ends_at_guard { MARGIN } else { gap });
        let bytes = GuardedBytes::new(size + gap + MARGIN, ends_at_guard);
        let mut buffer = Self { data, strided_layout, bytes, span: start..start + size };
        buffer.reset();
        buffer
    }

    /// The byte offset of the element at `element_offset`.
    fn get_byte_offset(&self, element_offset: usize) -> usize {
        self.span.start + element_offset * self.data.layout.size as usize
    }

    /// Writes the elements and the filler again.
    pub fn reset(&mut self) {
        self.bytes.fill(FILLER);
        for (index, element_offset) in self.data.iter_elements(&self.strided_layout) {
            let offset = self.get_byte_offset(element_offset);
            self.data.write_element(&index, &mut self.bytes[offset..]);
        }
    }

    /// The address of the element whose indices are all zero.
    pub fn get_origin_address(&mut self) -> usize {
        self.bytes.as_mut_ptr().expose_provenance() + self.get_byte_offset(self.strided_layout.origin_offset)
    }

    /// The shape of the buffer as bytes: the element axes, then one axis for the bytes of an element.
    fn get_byte_shape(&self) -> StrideShape<IxDyn> {
        let size = self.data.layout.size as usize;
        let strides = self.strided_layout.strides.iter().map(|&stride| (stride * size as isize) as usize);
        let last = usize::from(!self.span.is_empty());
        IxDyn(&[&self.data.extents[..], &[size]].concat()).strides(IxDyn(&strides.chain([last]).collect::<Vec<_>>()))
    }

    pub fn as_arg(&self) -> Arg<'_> {
        let bytes =
            ArrayView::from_shape(self.get_byte_shape(), &self.bytes[self.span.clone()]).expect("the strides fit");
        Arg::bytes(self.data.layout.clone(), bytes).expect("the elements are aligned")
    }

    pub fn as_out(&mut self) -> Out<'_> {
        let bytes = ArrayViewMut::from_shape(self.get_byte_shape(), &mut self.bytes[self.span.clone()])
            .expect("the strides fit");
        Out::bytes(self.data.layout.clone(), bytes).expect("the elements are aligned")
    }

    /// Returns the bits of each scalar field of each element in row-major order, and overwrites the elements with
    /// [`FILLER`]. Fails if a byte outside the elements was written.
    pub fn take_scalar_fields(&mut self) -> Result<Vec<u64>, String> {
        let mut fields = Vec::new();
        for (_, element_offset) in self.data.iter_elements(&self.strided_layout) {
            let offset = self.get_byte_offset(element_offset);
            let element = &mut self.bytes[offset..][..self.data.layout.size as usize];
            for (offset, field) in &self.data.fields {
                fields.extend(field.as_scalar().and_then(|ty| ty.unsigned().read(&element[*offset as usize..])));
            }
            element.fill(FILLER);
        }
        let stray_write =
            self.bytes.iter().position(|&byte| byte != FILLER).map(|offset| offset as isize - self.span.start as isize);
        stray_write.map_or(Ok(fields), |offset| {
            Err(format!("byte {offset} of an output, which is in no element, was written"))
        })
    }
}
