//! The text form of a schedule.

use std::fmt;
use std::str::FromStr;

use super::resolve::MAX_STEPS;
use super::{Directive, Schedule};
use crate::error::{Error, ErrorKind};
use crate::text::is_blank;

/// An error quotes at most this many characters of a step.
const MAX_QUOTED_CHARS: usize = 80;

/// Creates an error about the step at `index`, whose text is `step`.
pub(super) fn create_step_error(index: usize, step: impl fmt::Display, problem: impl fmt::Display) -> Error {
    let step: String = step.to_string().chars().take(MAX_QUOTED_CHARS).collect();
    let message = format!("step {} of the schedule, `{step}`: {problem}", index + 1);
    Error::new(ErrorKind::Schedule, message.replace(char::is_control, " "))
}

/// Whether `name` can name a loop.
pub(super) fn is_loop_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Split { name, outer, inner, factor } => write!(f, "split({name}, {outer}, {inner}, {factor})"),
            Self::Reorder(names) => write!(f, "reorder({})", names.join(", ")),
            Self::Tile { names: [y, x], factors: [rows, cols] } => write!(f, "tile({y}, {x}, {rows}, {cols})"),
            Self::Vectorize(name) => write!(f, "vectorize({name})"),
            Self::Unroll(name, factor) => write!(f, "unroll({name}, {factor})"),
            Self::Parallel(name) => write!(f, "parallel({name})"),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.directives.iter().map(Directive::to_string).collect::<Vec<_>>().join("."))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({self})")
    }
}

/// Reads what a schedule prints, or the Rust that builds one. Letter case, spaces, line ends and quotes do not matter,
/// steps may also be parted by `;`, and `#` or `//` starts a comment.
impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lines = text.split(['\n', '\r']).flat_map(|line| line.split('#').next()?.split("//").next());
        let code = lines.collect::<Vec<_>>().join(" ");
        let mut schedule = Self::new();
        for step in code.split_inclusive(')').map(|step| step.trim_matches(|c| is_blank(c) || ".,;".contains(c))) {
            let index = schedule.directives.len();
            if step.is_empty() || step.eq_ignore_ascii_case("Schedule::new()") {
                continue;
            } else if index == MAX_STEPS {
                return Err(create_step_error(index, step, format_args!("a schedule has at most {MAX_STEPS} steps")));
            }
            schedule = parse_step(schedule, step).map_err(|problem| create_step_error(index, step, problem))?;
        }
        Ok(schedule)
    }
}

/// Parses `text` as one step, and appends it to `schedule`.
fn parse_step(schedule: Schedule, text: &str) -> Result<Schedule, &'static str> {
    let call = text.strip_suffix(')').and_then(|text| text.split_once('('));
    let (word, arguments) = call.ok_or("write a step with parentheses, as in `unroll(i, 4)`")?;
    let arguments = arguments.split(|c| is_blank(c) || ",[]&\"'“”‘’".contains(c));
    let arguments: Vec<_> = arguments.filter(|argument| !argument.is_empty()).collect();
    if !arguments.iter().all(|argument| is_loop_name(argument)) {
        return Err("its arguments are names of loops and whole numbers");
    }
    let parse_factor = |text: &str| text.replace('_', "").parse().map_err(|_| "a factor is a whole number below 2^64");
    Ok(match (word.trim().to_lowercase().as_str(), &arguments[..]) {
        ("split", [name, outer, inner, factor]) => schedule.split(name, outer, inner, parse_factor(factor)?),
        ("split", _) => return Err("write `split(loop, outer, inner, factor)`"),
        ("reorder", names) => schedule.reorder(names),
        ("tile", [y, x, rows, cols]) => schedule.tile(y, x, parse_factor(rows)?, parse_factor(cols)?),
        ("tile", _) => return Err("write `tile(y, x, rows, cols)`"),
        ("vectorize" | "vectorise", [name]) => schedule.vectorize(name),
        ("vectorize" | "vectorise", _) => return Err("write `vectorize(loop)`, after a `split` to set the lanes"),
        ("unroll", [name, factor]) => schedule.unroll(name, parse_factor(factor)?),
        ("unroll", _) => return Err("write `unroll(loop, factor)`"),
        ("parallel", [name]) => schedule.parallel(name),
        ("parallel", _) => return Err("write `parallel(loop)`"),
        _ => return Err("the steps are split, reorder, tile, vectorize, unroll and parallel"),
    })
}
