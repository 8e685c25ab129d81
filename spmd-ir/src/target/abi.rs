//! The interface between the runtime and compiled code.
//!
//! Compiled code is `fn(arguments: *const u8, frame: *mut Frame) -> Status`. One call computes a rectangular range of
//! elements, which is never empty. [`Signature`](crate::types::Signature) describes the argument block.

use crate::types::{MAX_DIMS, MAX_OUTPUTS};

/// The maximum number of elements in one masked iteration.
pub const MAX_BLOCK: usize = 64;

/// The maximum number of elements in one iteration of the main loop.
pub const MAX_LANES: usize = 512;

/// The range to compute, the outputs, and the results of the call.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Frame {
    /// The first index on each axis, as the kernel's `Dim`s see it.
    pub start: [u64; MAX_DIMS],
    /// One past the last index on each axis.
    pub end: [u64; MAX_DIMS],
    /// Where the call stopped, unless it is [`Status::Done`].
    pub stop: [u64; MAX_DIMS],
    /// The state of each output's [`Reduction`](super::Reduction), extended with zeros.
    pub results: [u64; MAX_OUTPUTS],
    /// The outputs of a sink that stores, or the buffer of one that appends indices.
    pub outputs: [Output; MAX_OUTPUTS],
    /// The number of iterations after which an unbounded loop of the kernel ends the call with [`Status::Timeout`]. It
    /// applies to each entry into such a loop. 0 is no limit.
    pub iteration_budget: u64,
    /// For a float sum: 0, or the address at which the sum of each block is stored as an `f64`. The buffer has capacity
    /// for one more than the number of whole blocks, and the last sum is −0.0 if no partial block follows them.
    pub block_sums: u64,
    /// For a kernel whose last axis is two [collapsed](crate::traversal::Merge::Collapse) ones: the extent of the inner.
    pub row_len: u64,
}

/// The location of an output.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Output {
    /// The address that the element with index 0 on every axis would have. Addresses wrap.
    pub origin: u64,
    /// The distance between neighbours on each axis, in elements. A dense output's last stride is not read.
    pub strides: [i64; MAX_DIMS],
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Status {
    /// The whole range is done.
    Done,
    /// An element faults. It is one of the [`MAX_BLOCK`] from [`Frame::stop`] on along the vectorized axis, and none
    /// of those is written yet. Every element that the loops visit earlier is done.
    Fault,
    /// A search found the element at [`Frame::stop`].
    Found,
    /// One of the [`MAX_LANES`] elements from [`Frame::stop`] on exceeds [`Frame::iteration_budget`]. Every earlier
    /// element is done, and [`Frame::results`] is unspecified. If the kernel reads no output, some of those elements may
    /// be done too. Only loops in row-major order end so.
    Timeout,
}

/// Indices below this, and buffers that span fewer bytes than twice this, are compatible with 32-bit index lanes.
pub const SMALL_LIMIT: u64 = 1 << 30;

/// What compiled code may assume about a call. The default assumes the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Bit `min(k, 31)` is set if parameter `k` may be a view whose last stride is not 1.
    pub strided_params: u32,
    /// Bit `k` is set if the last stride of output `k` may not be 1.
    pub strided_outputs: u8,
    /// Whether the end of the range, an extent or a buffer may exceed [`SMALL_LIMIT`].
    pub large: bool,
    /// Whether the outputs are far larger than the cache, so that stores should bypass it. Only speed depends on it.
    pub streaming: bool,
}

impl Variant {
    /// The variant that is compatible with every call.
    pub const GENERAL: Self = Self { strided_params: !0, strided_outputs: !0, large: true, streaming: false };

    /// The bit of [`Variant::strided_params`] for a parameter.
    #[inline]
    pub fn param_bit(param: usize) -> u32 {
        1 << param.min(31)
    }
}
