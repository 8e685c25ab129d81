//! Runs calls. Each file imports only those above it:
//!
//! | file | job |
//! |---|---|
//! | `partition` | cuts a range into chunks, and a chunk into boxes |
//! | `block_sum` | sums a block of buffered results |
//! | `transpose`, `traversal` | run one box in code that is specialized on the call's layout |
//! | `interpret`, `runner` | run one box; replay a fault; resume after a timeout |
//! | `pool`, `parallel` | distribute chunks over threads, and combine their results in order |
//! | `driver` | the chunk driver, under every front end |
//! | `job` | the endings, inlined so that a short dense call jumps straight to the code |
//! | `bind` | proves or checks that arguments and outputs have the kernel's types |
//! | `workload` | the call that the tuner repeats |

#[allow(unsafe_code)]
pub(crate) mod bind;
#[allow(unsafe_code)]
mod block_sum;
pub(crate) mod driver;
#[allow(unsafe_code)]
mod interpret;
#[allow(unsafe_code)]
pub(crate) mod job;
mod parallel;
mod partition;
#[allow(unsafe_code)]
mod pool;
#[allow(unsafe_code)]
pub(crate) mod runner;
#[allow(unsafe_code)]
mod transpose;
#[allow(unsafe_code)]
mod traversal;
pub(crate) mod workload;

use crate::error::Error;

/// Why a call ends before its range does.
pub(crate) enum Stop {
    /// A search has found the element with this position on the first axis.
    Found(usize),
    Failed(Error),
    /// Another thread has stopped at an earlier element.
    Cancelled,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Converts the outcome of a whole call to the position that it found, or its error.
fn into_position(outcome: Result<(), Stop>) -> Result<Option<usize>, Error> {
    match outcome {
        Ok(()) => Ok(None),
        Err(Stop::Found(position)) => Ok(Some(position)),
        Err(Stop::Failed(error)) => Err(error),
        Err(Stop::Cancelled) => unreachable!("the stop that caused a cancellation comes first"),
    }
}
