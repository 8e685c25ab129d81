//! Array elements whose scalars are all computed alike, such as the channels of a pixel.
//!
//! Vector code need not sort such scalars into a register for each channel. The code of channel `c` takes the `c`th run
//! of adjacent scalars instead, so that every access is contiguous.

use super::packing::{PackKind, Packer, are_adjacent};
use crate::analysis::{LaneRate, ValueInfo};
use crate::legalize;
use crate::request::Request;
use crate::ssa::{Address, Function, Op, Value};
use crate::vectorize::access::{compute_output_address, get_results, list_results};
use crate::vectorize::context::{Context, LaneValue};
use crate::vectorize::remarks::Decision;

/// The maximum number of channels. A larger element fills registers by itself.
const MAX_CHANNELS: usize = 16;

/// For each instruction, the channel that it computes, if any. Empty if the elements are not flattened.
#[derive(Default)]
pub struct Flattening(Vec<Option<u8>>);

impl Flattening {
    /// Flattens the elements of `function`, which is vectorized along `axis` and has the interior results `infos`.
    pub fn try_new(request: &Request<'_>, function: &Function, infos: &[ValueInfo], axis: u8) -> Option<Self> {
        let (fields, signature) = (&request.body.scalar_fields, &request.body.signature);
        let is_dense = usize::from(axis) + 1 == signature.dims.len() && request.variant.strided_outputs == 0;
        let count = Some(fields.len()).filter(|count| (2..=MAX_CHANNELS).contains(count) && request.sink.stores())?;
        (is_dense && are_adjacent(fields) && signature.outputs[0].size == count as u32 * fields[0].ty.bytes())
            .then_some(())?;
        let mut packer = Packer::new(function, fields);
        packer.add_pack(list_results(function, count), 0, 0)?;
        let mut channels = vec![None; function.insts.len()];
        for pack in &packer.packs {
            let first = &function[pack.lanes[0]];
            match pack.kind {
                PackKind::Splat if infos[pack.lanes[0].index()].is_uniform() => continue,
                PackKind::Load if matches!(first.op, Op::Load { mutable: false, .. }) => {
                    let is_dense = |&lane: &Value| {
                        let (Address { index, scale, .. }, size) =
                            (function[lane].address(), count as u32 * first.ty.bytes());
                        let rate = infos.get(index.index()).map(|info| info.rate);
                        matches!(rate, Some(LaneRate::Affine(Some(stride))) if stride * i32::from(scale) == size as i32)
                    };
                    pack.lanes.iter().all(is_dense).then_some(())?;
                }
                PackKind::Operation(_) | PackKind::Previous => {}
                _ => return None,
            }
            for (channel, lane) in (0..).zip(&pack.lanes) {
                (*channels[lane.index()].get_or_insert(channel) == channel).then_some(())?;
            }
        }
        // No other instruction may see a channel's lanes, which no longer correspond to elements.
        let mut others =
            function.iter().filter(|(value, inst)| channels[value.index()].is_none() && inst.op != Op::Output);
        let is_closed = others.all(|(_, inst)| inst.operands().all(|operand| channels[operand.index()].is_none()));
        is_closed.then_some(Self(channels))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the current version is flattened. Only those without masks are.
    pub fn is_active(&self, cx: &Context<'_>) -> bool {
        !self.is_empty() && !cx.version.is_exact && cx.version.tail.is_empty()
    }

    /// Emits the `Load` or `Previous` `value`, if it belongs to a channel.
    pub fn try_emit_load(&self, cx: &mut Context<'_>, value: Value) -> Option<LaneValue> {
        let channel = self.0.get(value.index())?.filter(|_| self.is_active(cx))?;
        let (load, lanes) = (&cx.element[value], cx.b.lanes);
        let size = load.ty.bytes() as i32;
        let address = if load.op == Op::Previous {
            compute_output_address(cx, 0).0.offset_by(i32::from(channel) * size)
        } else {
            cx.record_remark(Decision::PlainLoad);
            let address = Address { base: cx.get_uniform(load.args[0]), ..load.address() };
            cx.get_affine(address.index).index_address(&mut cx.b, address, cx.version.start)
        };
        let (address, is_mutable) =
            (address.offset_by(i32::from(channel) * size * (lanes as i32 - 1)), load.op == Op::Previous);
        let parts =
            legalize::load_strided(&mut cx.b, address, size.into(), load.ty.elem, lanes, &[], is_mutable, 0..size);
        Some(cx.intern_parts(&parts))
    }

    /// Stores the results. If `stream`, the output is aligned and bypasses the cache.
    pub fn store_outputs(&self, cx: &mut Context<'_>, stream: bool) {
        let (address, elem) = (compute_output_address(cx, 0).0, cx.request.body.scalar_fields[0].ty);
        for (channel, result) in (0..).zip(get_results(cx)) {
            let (parts, address) =
                (cx.get_vector(result, elem), address.offset_by(channel * (cx.b.lanes * elem.bytes()) as i32));
            legalize::store_fields(&mut cx.b, address, elem.bytes().into(), &[(0, &parts)], &[], stream);
        }
    }
}
