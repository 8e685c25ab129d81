//! Generates a kernel's parameters, outputs, tables and local arrays.

use spmd_ir::graph::Table;
use spmd_ir::types::{Field, Layout, LayoutKind, Param, ParamKind, Scalar};

use super::{Generator, ResultKind};
use crate::kernel::ParamRole;
use crate::values::{Distribution, RngExt};

impl Generator<'_> {
    pub(super) fn declare_signature(&mut self, dim_count: usize, result_kind: ResultKind) {
        self.kernel.signature.dims = (0..dim_count).map(|axis| format!("i{axis}")).collect();
        for _ in 0..self.rng.pick(&[1, 1, 2, 2, 3, 4][..3 + self.profile.scale]) {
            let kind = match self.rng.u8(..8) {
                1.. if self.profile.is_grid => ParamKind::View(dim_count as u8),
                0 => ParamKind::View(self.rng.u8(1..=2)),
                1..=5 if dim_count > 1 => ParamKind::View(dim_count as u8),
                _ => ParamKind::Slice,
            };
            // A sum of small values is exact in any order, and one of edge cases is NaN.
            let is_summed = result_kind == ResultKind::Numbers && self.rng.bool();
            let distribution = if is_summed { Distribution::Uniform } else { Distribution::choose(self.rng) };
            let layout = self.generate_element_layout(true);
            self.add_param(kind, false, layout, ParamRole::Data(distribution));
        }
        if self.rng.one_in(7) {
            let kind = self.rng.pick(&[ParamKind::View(2), ParamKind::View(2), ParamKind::Slice]);
            let layout =
                if self.rng.one_in(4) { self.generate_element_layout(true) } else { self.choose_scalar_layout() };
            let distribution = Distribution::choose(self.rng);
            self.add_param(kind, false, layout, ParamRole::Rows(distribution));
        }
        // The views after the 31st parameter share one bit of `Variant::strided_params`.
        if self.rng.one_in(200) {
            for kind in [ParamKind::Value, ParamKind::View(1)].into_iter().cycle().take(40) {
                let layout = self.choose_scalar_layout();
                self.add_param(kind, false, layout, ParamRole::Data(Distribution::Uniform));
            }
        }
        for _ in 0..self.rng.pick(&[0, 1, 0, 2, 2][..2 + self.profile.scale]) {
            let (constant, layout, distribution) =
                (self.rng.bool(), self.generate_element_layout(true), Distribution::choose(self.rng));
            let role = self.rng.pick(&[ParamRole::Short(distribution), ParamRole::Table(distribution)]);
            self.add_param(ParamKind::Slice, constant, layout, role);
        }
        for _ in 0..self.rng.usize(..4) {
            let (constant, layout, distribution) =
                (self.rng.one_in(3), self.generate_element_layout(true), Distribution::choose(self.rng));
            self.add_param(ParamKind::Value, constant, layout, ParamRole::Data(distribution));
        }
        // A large value is passed by pointer.
        if self.rng.one_in(24) {
            let layout = self.choose_scalar_layout().array(self.rng.pick(&[17, 33, 129, 256]));
            self.add_param(ParamKind::Value, false, layout, ParamRole::Data(Distribution::Uniform));
        }
        for role in [ParamRole::Count, ParamRole::Count, ParamRole::Origin] {
            if self.rng.one_in(if role == ParamRole::Count { 2 } else { 16 }) {
                let constant = self.rng.one_in(3);
                self.add_param(ParamKind::Value, constant, Layout::scalar(Scalar::U64), role);
            }
        }
        if self.rng.one_in(if result_kind == ResultKind::Bool { 12 } else { 50 }) {
            self.add_param(
                ParamKind::Value,
                false,
                Layout::scalar(Scalar::U64).array(dim_count as u32),
                ParamRole::Stop,
            );
        }
        for index in 0..self.rng.pick(&[0, 0, 0, 1, 1, 2][..4 + self.profile.scale.min(2)]) {
            let layout = self.generate_element_layout(true).array(self.rng.pick_table_len() as u32);
            let (mut bytes, distribution) = (vec![0; layout.size as usize], Distribution::choose(self.rng));
            layout.for_each_scalar(0, &mut |offset, field| {
                let bits = distribution.sample_field(field, self.rng).to_le_bytes();
                bytes[offset as usize..][..field.size as usize].copy_from_slice(&bits[..field.size as usize]);
            });
            self.kernel.tables.push(Table { name: format!("T{index}"), layout, bytes });
        }
        for _ in 0..self.rng.pick(&[0, 0, 0, 0, 1, 1, 2]) {
            // A large array reduces the number of lanes.
            let layout = if self.rng.one_in(6) {
                self.choose_scalar_layout().array(self.rng.pick(&[70, 70, 70, 140, 140, 140, 300, 1100, 4100]))
            } else {
                self.generate_element_layout(false).array(self.rng.pick(&[1, 2, 3, 4, 4, 5, 8, 9, 16, 33]))
            };
            self.kernel.locals.push(layout);
        }
        for _ in 0..if matches!(result_kind, ResultKind::Bool | ResultKind::Number) {
            1
        } else {
            [1, 2, 3, 8][self.rng.pick_weighted(&[24, 4, self.profile.scale, self.profile.scale / 2])]
        } {
            let layout = match result_kind {
                ResultKind::Bool => Layout::scalar(Scalar::Bool),
                ResultKind::Numbers | ResultKind::Number => Layout::scalar(self.choose_number_type()),
                ResultKind::Values => self.generate_element_layout(true),
            };
            self.kernel.signature.outputs.push(layout);
        }
        if result_kind == ResultKind::Values && self.rng.one_in(16) {
            // The arrays of `generate_array_result`.
            let (len, distribution) =
                (self.rng.pick(&[2, 3, 4, 8, 12, 16, 19, 32, 43, 64, 140]), Distribution::choose(self.rng));
            let [input, output] = [(); 2].map(|()| Layout::scalar(self.choose_number_type()).array(len));
            self.kernel.locals.push(output.clone());
            self.kernel.signature.outputs[0] = output;
            self.add_param(ParamKind::Slice, false, input, ParamRole::Data(distribution));
        }
    }

    fn add_param(&mut self, kind: ParamKind, constant: bool, layout: Layout, role: ParamRole) {
        let (end, params) = (self.kernel.get_block_size(constant), &mut self.kernel.signature.params);
        let param = Param { name: format!("p{}", params.len()), constant, offset: 0, kind, layout };
        let is_inline = kind == ParamKind::Value && !param.is_indirect();
        params.push(Param { offset: end.next_multiple_of(if is_inline { param.layout.align } else { 8 }), ..param });
        self.kernel.roles.push(role);
    }

    /// Generates the type of a buffer element, usually a scalar.
    fn generate_element_layout(&mut self, allows_enums: bool) -> Layout {
        match self.rng.pick_weighted(&[60, 8, 8, 1, 2 * usize::from(allows_enums)]) {
            0 => self.choose_scalar_layout(),
            1 => self.generate_element_layout(allows_enums).array(self.rng.u32(1..=4)),
            2 => self.generate_struct_layout(allows_enums),
            3 => self.choose_scalar_layout().array(self.rng.pick(&[5, 8, 16, 17, 33])),
            _ => {
                let ty = self.rng.pick(&[Scalar::U8, Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I32]);
                let (first, step) = (self.rng.pick(&[0, 0, 1, -2]), self.rng.pick(&[1, 1, 3]));
                let variants = (0..self.rng.i128(2..=5)).map(|k| (format!("V{k}"), ty.wrap(first + k * step)));
                Layout { kind: LayoutKind::Enum(ty, variants.collect()), ..Layout::scalar(ty) }
            }
        }
    }

    /// A struct whose fields lie in a random order, as rustc may put them.
    fn generate_struct_layout(&mut self, allows_enums: bool) -> Layout {
        let mut fields = Vec::new();
        for index in 0..self.rng.usize(1..=5) {
            let layout = if self.rng.one_in(4) {
                self.generate_element_layout(allows_enums)
            } else {
                self.choose_scalar_layout()
            };
            fields.push(Field { name: format!("field{index}"), offset: 0, layout });
        }
        let mut order: Vec<_> = fields.iter_mut().collect();
        self.rng.shuffle(&mut order);
        let (mut end, mut align) = (0_u32, 1);
        for field in order {
            field.offset = end.next_multiple_of(field.layout.align);
            (end, align) = (field.offset + field.layout.size, align.max(field.layout.align));
        }
        Layout { size: end.next_multiple_of(align), align, kind: LayoutKind::Fields(fields) }
    }
}
