//! Cases whose kernel is loaded from mutated bytes. Any kernel that loads must compile and match the interpreter.

use fastrand::Rng;
use spmd::Ending;
use spmd::dynamic::DynKernel;
use spmd_ir::graph::{Graph, Node};
use spmd_ir::types::{Binary, LayoutKind, Param, ParamKind, Scalar};

use crate::case::Case;
use crate::kernel::{Kernel, ParamRole};
use crate::values::{Distribution, RngExt};

/// The start of a saved kernel, up to its checksum.
const HEADER: &[u8] = b"SPMD\x01\0\0\0";
/// The maximum size of a buffer element in bytes, which bounds the run time of a case.
const MAX_ELEMENT_SIZE: u32 = 512;

impl Case {
    /// The kernel's saved bytes, without their header and checksum.
    pub fn to_payload(&self) -> Vec<u8> {
        self.to_graph().to_bytes().expect("the graph is valid").split_off(HEADER.len() + size_of::<u32>())
    }

    /// Adds a header and a valid checksum to `payload`, loads it, and generates a call of that kernel from `seed`.
    pub fn from_payload(payload: &[u8], seed: u64) -> Option<Self> {
        let kernel =
            DynKernel::from_bytes(&[HEADER, &crc32fast::hash(payload).to_le_bytes(), payload].concat()).ok()?;
        let (graph, signature) = (kernel.graph().clone(), kernel.signature().clone());
        let mut layouts = signature.params.iter().map(|param| &param.layout).chain(&signature.outputs);
        if layouts.any(|layout| layout.size > MAX_ELEMENT_SIZE) {
            return None;
        }
        let rng = &mut Rng::with_seed(seed);
        let role = |param: &Param| match param.kind {
            ParamKind::Value if param.layout.kind == LayoutKind::Scalar(Scalar::U64) => ParamRole::Count,
            ParamKind::Slice if param.constant => ParamRole::Short(Distribution::Small),
            _ => ParamRole::Data(Distribution::choose(rng)),
        };
        let roles = signature.params.iter().map(role).collect();
        let ending = match &signature.outputs[..] {
            _ if rng.bool() || graph.nodes.iter().any(|node| matches!(node, Node::Previous(_))) => Ending::Run,
            [output] if output.kind == LayoutKind::Scalar(Scalar::Bool) => rng.pick(&[Ending::Count, Ending::All]),
            [output] if matches!(output.kind, LayoutKind::Scalar(_)) => rng.pick(&[Ending::Sum, Ending::Max]),
            _ => Ending::Run,
        };
        let call = Self::generate_call(seed, rng, Kernel { signature, roles, ..Kernel::default() }, ending, usize::MAX);
        Some(Self { loaded_graph: Some(graph), is_direct: false, schedule: Vec::new(), ..call.shorten_rows() })
    }

    /// Mutates up to three bytes of the saved kernel. Returns `None` if no attempt loads.
    pub(crate) fn mutate_saved_bytes(&self, rng: &mut Rng) -> Option<Self> {
        let saved = self.to_payload();
        // The payload ends with the source locations, which do not affect the code.
        let code_size = saved.len() - 3 * self.to_graph().locations.len();
        (0..50).find_map(|_| {
            let mut payload = saved.clone();
            for _ in 0..rng.pick(&[1, 1, 2, 3]) {
                let byte = &mut payload[rng.usize(..code_size)];
                *byte = rng.pick(&[byte.wrapping_add(1), byte.wrapping_sub(1), *byte ^ rng.clone().u8(..), *byte / 2]);
            }
            Self::from_payload(&payload, self.seed).filter(|_| payload != saved)
        })
    }
}

/// Whether a result of `graph` may depend on the sign or payload of a computed NaN, which differ between targets.
pub fn may_expose_nan_bits(graph: &Graph) -> bool {
    let types = graph.verify().expect("it has loaded");
    graph.nodes.iter().any(|node| match *node {
        Node::Bitcast(_, value) | Node::Binary(Binary::CopySign, _, value) => {
            types.get(value).is_some_and(Scalar::is_float)
        }
        _ => false,
    })
}
