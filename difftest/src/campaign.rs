//! Checks a range of seeds, and shrinks the first case that fails.

use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use spmd::Target;
use spmd::dynamic::DynKernel;

use crate::call_buffers::CallBuffers;
use crate::case::Case;
use crate::direct::Mutation;
use crate::expected::Expected;
use crate::isolate::{run_each_isolated, run_isolated};
use crate::source::Syntax;

/// One seed in this many also has its IR text and its instruction encodings checked.
const STATIC_CHECK_INTERVAL: u64 = 16;

/// How cases are checked.
#[derive(Clone, Debug)]
pub struct Campaign {
    /// Each target with its interval: the target runs the seeds that are multiples of the interval.
    pub targets: Vec<(Target, u64)>,
    /// A fault to inject into the vector IR, to show that the tester detects it.
    pub mutation: Option<Mutation>,
}

/// A case on which a target is wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The case.
    pub case: Case,
    /// The target.
    pub target: Target,
    /// The description of the mismatch, panic or signal.
    pub message: String,
}

impl Default for Campaign {
    /// Every target of this CPU. Cranelift compiles slowly, so it runs a fraction of the seeds unless it is the only
    /// compiler.
    fn default() -> Self {
        let targets = Target::available();
        let get_interval = |target| match target {
            Target::Cranelift if targets.len() > 2 => 16,
            Target::Interpreter => 17,
            _ => 1,
        };
        Self { targets: targets.iter().map(|&target| (target, get_interval(target))).collect(), mutation: None }
    }
}

impl Campaign {
    /// Checks each of `seeds`, all in one process, up to the first that fails.
    pub fn run_seeds(&self, seeds: Range<u64>) -> Result<(), Box<Failure>> {
        let targets = |seed: u64| self.targets.iter().filter(move |t| seed.is_multiple_of(t.1)).map(|target| target.0);
        let check = |offset| self.check_case(&Case::new(seeds.start + offset), targets(seeds.start + offset));
        let Err((offset, message)) = run_each_isolated(seeds.end - seeds.start, check) else { return Ok(()) };
        let case = Case::new(seeds.start + offset);
        targets(case.seed).try_for_each(|target| self.check_in_child_process(&case, target))?;
        panic!("seed {} fails after those from {} on, but not alone: {message}", case.seed, seeds.start)
    }

    /// The smallest case found within `timeout` that fails on the same target.
    pub fn shrink_failure(&self, failure: &Failure, timeout: Duration) -> Box<Failure> {
        let mut last = Box::new(failure.clone());
        let fails =
            |case: &Case| self.check_in_child_process(case, failure.target).map_err(|next| last = next).is_err();
        failure.case.clone().shrink(Instant::now() + timeout, fails);
        last
    }

    fn check_in_child_process(&self, case: &Case, target: Target) -> Result<(), Box<Failure>> {
        run_isolated(|| self.check_case(case, [target]))
            .map_err(|message| Failure { case: case.clone(), target, message }.into())
    }

    /// Checks `case` in this process. An invalid memory access terminates the process.
    pub fn check_case(&self, case: &Case, targets: impl IntoIterator<Item = Target>) -> Result<(), String> {
        let kernel = DynKernel::new(case.to_graph()).map_err(|error| error.to_string())?;
        let expected = Expected::new(case, kernel.graph());
        let mut buffers = CallBuffers::new(case, &expected);
        if case.seed % STATIC_CHECK_INTERVAL == 1 && case.loaded_graph.is_none() && self.mutation.is_none() {
            buffers.check_text_and_encodings()?;
        }
        for target in targets {
            match self.mutation {
                _ if !expected.is_known => buffers.check_compile(&kernel, target)?,
                Some(_) if case.loaded_graph.is_some() => {}
                Some(mutation) => buffers.check_direct_call(target, mutation)?,
                None if case.is_direct && target != Target::Interpreter => buffers.check_direct_call(target, |_| {})?,
                None => buffers.check_call(&kernel, target)?,
            }
        }
        Ok(())
    }
}

impl Failure {
    /// Formats the seed, the target and the message.
    pub fn format_summary(&self) -> String {
        format!("seed {} fails on {}: {}", self.case.seed, self.target, self.message)
    }

    /// The loop IR, the vector IR and the assembly of the case, or why they cannot be made.
    pub fn format_listing(&self) -> String {
        let Self { case, target, .. } = self;
        let format_text = || {
            let expected = Expected::new(case, &case.to_graph());
            let mut buffers = CallBuffers::new(case, &expected);
            match buffers.choose_backend(*target).filter(|_| case.is_direct) {
                Some(backend) => buffers.format_direct_listing(backend),
                None => DynKernel::new(case.to_graph())
                    .and_then(|kernel| buffers.format_listing(&kernel, *target))
                    .map_err(|error| error.to_string()),
            }
        };
        // The child process can return text only as an error.
        run_isolated(|| format_text().and_then(Err)).expect_err("there is text")
    }
}

impl fmt::Display for Failure {
    /// The summary, and a test that reproduces the failure if the macro's graph compiles to the same code.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let case = &self.case;
        writeln!(f, "{}\n", self.format_summary())?;
        match &case.loaded_graph {
            Some(graph) => write!(f, "{} over {:?} at {:?} of\n{graph}", case.ending, case.shape, case.origin),
            None => f.write_str(&case.format_test(Syntax::Simple)),
        }
    }
}
