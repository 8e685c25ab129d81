//! Turns the loop IR for one element into the vector IR for a range of them.
//!
//! | component | job |
//! |---|---|
//! | `plan` | chooses the lanes of each loop version |
//! | `loops` | emits the loops over the elements, and calls the next two for each version |
//! | `scalar` | plans the version for one element at a time, and gives its loops lanes, by a `control_flow` of their own |
//! | `reductions` | combines the results |
//! | `control_flow` | walks the element's code, emits branches and loops, and dispatches to the next four |
//! | `access`, `checks`, `guards`, `arithmetic`, `float` | emit one kind of instruction each |
//! | `pattern`, `context`, `affine`, `builder` | map the element's values to scalars and registers |
//!
//! Each component uses only those below it.

mod access;
mod affine;
mod arithmetic;
mod builder;
mod checks;
mod context;
mod control_flow;
mod float;
mod guards;
mod loops;
mod pattern;
mod plan;
mod reductions;
mod remarks;
mod scalar;

pub(crate) use loops::JammedVersion;
pub(crate) use plan::{Plan, Planner};
pub use remarks::{Decision, Remark};
pub(crate) use scalar::ScalarVersion;

use self::access::Loads;
use self::builder::VectorBuilder;
use self::checks::RangeChecks;
use self::context::{Context, LoopVersion, ValueMap};
use self::control_flow::BodyEmitter;
use crate::analysis::{Analysis, LaneRate};
use crate::limits::{self, LimitError, MAX_INSTS};
use crate::request::{LoopNest, Request};
use crate::ssa::{Builder, Function, Label, Op, Value, Values};

/// The pass, with the memory that it reuses from one compile to the next.
#[derive(Default)]
pub(crate) struct Vectorizer {
    map: ValueMap,
    checks: RangeChecks,
    loads: Loads,
    /// The decisions of the last run.
    pub remarks: Vec<Remark>,
}

impl Vectorizer {
    /// Emits the vector IR for `element` into `builder`.
    pub fn run(
        &mut self,
        request: &Request<'_>,
        element: &Function,
        analysis: &Analysis,
        (nest, plan): (&LoopNest, Plan),
        (scalar, jammed): (&ScalarVersion, Option<&JammedVersion>),
        builder: &mut Builder,
    ) -> Result<(), LimitError> {
        if element.insts.len() * plan.main_lanes as usize > MAX_INSTS {
            // The main loop alone takes an instruction for each register of each varying value.
            let varying = analysis.interior().iter().filter(|info| info.rate == LaneRate::Varying);
            let bytes: usize = varying.map(|info| (info.storage.bytes() * plan.main_lanes) as usize).sum();
            check_size(bytes / request.machine.vector_bytes() as usize)?;
        }
        let Self { map, checks, loads, remarks } = self;
        let scalar_element = if scalar.is_rolled { &scalar.rolled.0 } else { element };
        map.reset(element.insts.len().max(scalar_element.insts.len()));
        remarks.clear();
        remarks.extend(scalar.describe_choice());
        if plan.is_limited_by_locals
            && let Some(store) = element.insts.iter().find(|inst| matches!(inst.op, Op::Store { .. }))
        {
            remarks.push(Remark { location: store.location, decision: Decision::LimitedLanes(element.stack_size) });
        }
        builder.start(Some(request.machine));
        builder.reserve_stack(scalar_element.stack_size.max(element.stack_size * plan.main_lanes), 1);
        let cx = Context {
            request,
            element,
            analysis,
            plan,
            axis: nest.axis.into(),
            ranges: [(Value::NONE, Value::NONE); _],
            b: VectorBuilder { builder, lanes: 1 },
            version: LoopVersion::new_scalar(Value::NONE, (Label::NONE, Values::new())),
            mask: Values::new(),
            map,
            remarks,
        };
        loops::emit_function(&mut BodyEmitter { cx, checks, loads, scalar, timeout: None }, nest, jammed);
        check_size(builder.inst_count())
    }
}

fn check_size(inst_count: usize) -> Result<(), LimitError> {
    limits::check("the number of instructions", inst_count, MAX_INSTS)
}
