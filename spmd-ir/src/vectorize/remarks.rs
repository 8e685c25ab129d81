//! Optimization remarks: how the vectorizer has emitted each part of a kernel, for `explain`.

/// One decision about the innermost loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    /// An index into the graph's source locations.
    pub location: u16,
    /// What was decided.
    pub decision: Decision,
}

/// What a construct became.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    /// A read that is the same in every lane, made before the loop.
    HoistedLoad,
    /// A read that is the same in every lane, and is broadcast in the loop.
    Broadcast,
    /// A read of neighbouring elements.
    PlainLoad,
    /// A read of elements that lie this many bytes apart.
    StridedLoad(i64),
    /// A read from a table that is held in registers.
    Lookup,
    /// A read that is a [`Decision::Lookup`] if the slice has at most this many elements, and else a gather.
    LookupOrGather(u32),
    /// A read from two registers of neighbouring elements if they hold every lane's, and else a gather.
    Window,
    /// A read at an index that repeats with a period of a power of two: plain loads and constant shuffles.
    PeriodicLoad,
    /// A read in a loop in which each lane advances along its own row.
    BlockedLoad,
    /// A read at unrelated addresses.
    Gather,
    /// An access to a local array at the same index in every lane.
    Local,
    /// An access to a local array at an index that varies.
    LocalGather,
    /// A check that is made once, before the loop.
    HoistedCheck,
    /// A check in the loop that costs a scalar comparison.
    ScalarCheck,
    /// A check in the loop that compares every lane.
    LaneCheck,
    /// A test or clamp that is left to the code for the borders.
    Border,
    /// A branch that all lanes take together.
    UniformBranch,
    /// A branch whose arms both run, and are blended.
    Blend,
    /// A branch with an arm that is skipped when no lane takes it.
    SkippedArm,
    /// A loop that all lanes leave together.
    UniformLoop,
    /// A loop that runs until its last lane leaves.
    VaryingLoop,
    /// An integer division by a value that varies.
    VaryingDivision,
    /// Arithmetic that leads to an index, in 64-bit lanes.
    WideIndex,
    /// A loop of which this many iterations run at once, in the code for one element at a time.
    InnerLanes(u32),
    /// A loop from whose trip count of this many on all elements run one at a time.
    ScalarElements(u64),
    /// Up to this many elements that do not fill a vector run one at a time.
    ScalarRemainder(u64),
    /// A result of which this many scalars are computed at once, in the code for one element at a time.
    ResultLanes(u32),
    /// Local arrays of this many bytes for each element, which limit the lanes.
    LimitedLanes(u32),
}
