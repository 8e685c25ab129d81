//! Callees, and the checks of calls, most of which rustc runs while it evaluates constants.

use std::any::type_name;

use spmd_ir::graph::builder::Method;
use spmd_ir::link::{Callee, Function, Slot};
use spmd_ir::template::rates::Rate;
use spmd_runtime::lazy::LazyRef;

use super::guards::Operand;
use super::operators::Integer;
use super::witness::Witness;

/// The type that shares its name with a function that kernels can call.
#[diagnostic::on_unimplemented(
    message = "a kernel can only call helpers, and this function is not one",
    label = "not a helper",
    note = "mark a function `#[spmd::function]`, and a tuple struct `#[derive(spmd::Value)]`"
)]
pub trait Helper {
    /// What the linker inlines.
    const CALLEE: Callee;
    /// The calls that it makes in turn.
    const CALLS: Option<LazyRef<Calls>> = None;
    /// Whether it is a helper at all.
    const EXISTS: bool = true;
    /// Returns the path that the function must have.
    const GET_PATH: Option<fn() -> &'static str> = Some(type_name::<Self>);
}

/// A helper that takes the tuple `Params`, with the lifetime `'static`, and returns `Output`.
pub trait Takes<Params, Output>: Helper {}

/// A call in a kernel or a helper.
pub struct Call {
    callee: Option<Callee>,
    calls: Option<LazyRef<Calls>>,
    get_path: Option<fn() -> &'static str>,
}

/// A function, and the calls that it makes.
pub struct Calls {
    pub name: &'static str,
    /// Identifies the crate.
    pub crate_id: u64,
    /// Identifies the function in its crate. It is not 0, and grows with the line.
    pub id: u64,
    pub calls: &'static [Call],
}

impl Calls {
    pub fn collect_callees(&self) -> Vec<Callee> {
        self.calls.iter().filter_map(|call| call.callee).collect()
    }
}

impl Call {
    pub const NONE: Self = Self { callee: None, calls: None, get_path: None };

    pub const fn to<H: Helper>() -> Self {
        Self { callee: if H::EXISTS { Some(H::CALLEE) } else { None }, calls: H::CALLS, get_path: H::GET_PATH }
    }
}

/// The placeholder for a function, so that importing its name cannot fail.
pub fn any_function() {}

/// The placeholder for the type of a function that is not a helper.
pub struct NotHelper {}

impl Helper for NotHelper {
    const CALLEE: Callee = Callee::Construct;
    const EXISTS: bool = false;
}

/// The same for a function named `min`, or else `max`, which is valid if it is that of `std`.
pub struct Extremum<const IS_MIN: bool> {}

pub type Min = Extremum<true>;
pub type Max = Extremum<false>;

impl<const IS_MIN: bool> Helper for Extremum<IS_MIN> {
    const CALLEE: Callee = Callee::Method(if IS_MIN { Method::min } else { Method::max });
    const GET_PATH: Option<fn() -> &'static str> = None;
}

impl<const IS_MIN: bool> Extremum<IS_MIN> {
    /// Verifies that the function, which the body calls as `Instance`, is `Std`, and compares integers.
    pub fn verify<Instance: IntegerExtremum<F, Std, T, U>, F, Std, T, U>(_: Witness<Instance>, _: F, _: Std) {}
}

/// See [`Extremum::verify`].
#[diagnostic::on_unimplemented(
    message = "a kernel can only call helpers, and `std`'s `min` and `max` of integers",
    label = "not one of these",
    note = "mark the function `#[spmd::function]`, or compare with `if`"
)]
pub trait IntegerExtremum<F, Std, T, U> {}

#[diagnostic::do_not_recommend]
impl<Instance: Fn(T, T) -> T, F: SameFunction<Std>, Std, T: Operand<U>, U: Integer> IntegerExtremum<F, Std, T, U>
    for Instance
{
}

/// A function that is `Std`, a function of the standard library.
#[diagnostic::on_unimplemented(
    message = "a kernel can only call helpers, and this function is not one",
    label = "not a helper",
    note = "mark its definition `#[spmd::function]`"
)]
pub trait SameFunction<Std> {}

#[diagnostic::do_not_recommend]
impl<F> SameFunction<F> for F {}

/// Returns `function`, once rustc has verified that it is `Std`.
#[inline(always)]
pub fn require_same_function<F: SameFunction<Std>, Std>(function: F, _: Std) -> F {
    function
}

/// A helper, which may have the name of a function of the standard library without being that function.
pub trait AnyHelper {
    fn verify<Instance, F, Std>(_: Witness<Instance>, _: F, _: Std) {}
}

impl<H: Helper> AnyHelper for H {}

/// Fills the next slot with whether `F`, which the plain function calls, is the function of the helper in `call`.
///
/// It is not if an unmarked function shadows the helper, whose type then stays visible. No constant can detect that.
pub fn check_callee<F>(slots: &mut Vec<Slot>, _: Witness<F>, call: &Call) {
    // Generated items repeat those of the body, at another path. A generic function has arguments after its path.
    let is_generated = |segment: &str| ["{", "__spmd", "__SPMD"].iter().any(|prefix| segment.starts_with(prefix));
    let split_path =
        |path: &'static str| path.split(['<', '>', ':']).filter(move |s| !s.is_empty() && !is_generated(s));
    let (function, helper) = (type_name::<F>(), call.get_path.map_or("", |get_path| get_path()));
    let is_helper = split_path(helper).eq(split_path(function).take(split_path(helper).count()));
    let format_error = || format!("`{function}` is not a `#[spmd::function]`, and shadows the helper `{helper}`");
    slots.push(Slot::Check(is_helper.then_some(()).ok_or_else(format_error)));
}

/// Fails to compile if `call`, which `caller` makes to `name`, is not to a helper, or is recursive.
///
/// `define` returns the caller's body. If that has an error, such as a misspelt `name`, its size is unknown, and rustc
/// stops here with no further error.
#[track_caller]
pub const fn check_call<Slots, Body>(call: &Call, name: &str, caller: &Calls, _define: &impl Fn(Slots) -> Body) {
    if call.callee.is_none() {
        let _size = size_of::<Body>();
        let help =
            "help: mark its definition `#[spmd::function]`, or call it outside and pass the result as a parameter";
        Message::new().push(&["a kernel can only call helpers, and `", name, "` is not one\n", help]).fail();
    }
    if !may_recurse(call, caller) {
        return;
    }
    let mut search =
        CycleSearch { start: caller, visited: [0; 2 * MAX_VISITS], visit_count: 0, path: [""; MAX_CYCLE_LENGTH] };
    if let Some(len) = search.find_path(call, 0) {
        let (mut message, mut index) = (Message::new(), 0);
        message.push(&["`", caller.name, "` calls `"]);
        while index < len {
            message.push(&[search.path[index], "`, which calls `"]);
            index += 1;
        }
        message.push(&[caller.name, "`, and a kernel cannot recurse\nhelp: write a loop"]).fail();
    }
}

/// Fails to compile if the callee requires less than `rate` of its argument at `index`. `suffix` ends the message.
#[track_caller]
pub const fn check_argument(call: &Call, index: usize, rate: Rate, suffix: &str) {
    let Some(Callee::Helper(&Function { mut demands, .. })) = call.callee else { return };
    while let [(param_index, max_rate, prefix), rest @ ..] = demands {
        if *param_index == index && (*max_rate as u8) < rate as u8 {
            Message::new().push(&[prefix, suffix]).fail();
        }
        demands = rest;
    }
}

/// The maximum length of a cycle that is found, which rustc's limit on the depth of calls allows. A longer one
/// exceeds a limit of the linker.
const MAX_CYCLE_LENGTH: usize = 100;
/// The maximum number of functions that one search visits.
const MAX_VISITS: usize = 512;

/// Whether `call` may be part of a cycle in which `start` is the first function of the source. That one reports it.
const fn may_recurse(call: &Call, start: &Calls) -> bool {
    matches!(&call.calls, Some(callee) if callee.get().crate_id == start.crate_id && callee.get().id >= start.id)
}

/// A search for a cycle of calls through a function.
struct CycleSearch<'a> {
    start: &'a Calls,
    /// A hash table of the functions that have been visited.
    visited: [u64; 2 * MAX_VISITS],
    visit_count: usize,
    path: [&'static str; MAX_CYCLE_LENGTH],
}

impl CycleSearch<'_> {
    /// The length of a path through `call` back to the start, of which `depth` functions are known.
    const fn find_path(&mut self, call: &Call, depth: usize) -> Option<usize> {
        let (true, Some(callee)) = (may_recurse(call, self.start), &call.calls) else { return None };
        let &Calls { name, id, mut calls, .. } = callee.get();
        if id == self.start.id {
            return Some(depth);
        }
        let mut slot = id as usize % self.visited.len();
        while self.visited[slot] != 0 && self.visited[slot] != id {
            slot = (slot + 1) % self.visited.len();
        }
        if self.visited[slot] == id || depth == MAX_CYCLE_LENGTH || self.visit_count == MAX_VISITS {
            return None;
        }
        (self.visited[slot], self.visit_count, self.path[depth]) = (id, self.visit_count + 1, name);
        while let [call, rest @ ..] = calls {
            if let Some(len) = self.find_path(call, depth + 1) {
                return Some(len);
            }
            calls = rest;
        }
        None
    }
}

/// The text of a compile error. A panic in a constant takes only one string.
struct Message {
    bytes: [u8; 4096],
    len: usize,
}

impl Message {
    const fn new() -> Self {
        Self { bytes: [0; _], len: 0 }
    }

    /// Appends those of `parts` that fit.
    const fn push(&mut self, mut parts: &[&str]) -> &mut Self {
        while let [part, rest @ ..] = parts {
            if let Some((destination, _)) = self.bytes.split_at_mut(self.len).1.split_at_mut_checked(part.len()) {
                destination.copy_from_slice(part.as_bytes());
                self.len += part.len();
            }
            parts = rest;
        }
        self
    }

    #[track_caller]
    const fn fail(&self) {
        if let Ok(text) = str::from_utf8(self.bytes.split_at(self.len).0) {
            panic!("{}", text);
        }
    }
}
