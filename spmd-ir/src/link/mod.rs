//! Links a template and its slots into a typed [`Graph`].
//!
//! The linker is an abstract interpreter: it evaluates the template once, on [`Value`]s that denote nodes of the
//! graph. That inlines helpers and splits aggregates into scalars. rustc has checked the types, so the type of each
//! result follows from the operands.
//!
//! | component | job |
//! |---|---|
//! | [`GraphBuilder`] | values, places and nodes; knows nothing of templates |
//! | [`Library`] | decodes each function once, and resolves its slots |
//! | `Linker` | resolves and inlines calls, within the limits |
//! | `FunctionLinker` | evaluates the expressions, places, patterns and control flow of one call |
//! | `Frame` | the variables and `break` targets of one call |
//! | `Sequence` | the length and the items of an iterator chain |
//! | `Callable` | a closure with its captures, or a helper, as a value |
//! | `MemoTable` | the results of memoized calls |

mod closures;
mod control;
mod expressions;
mod frame;
mod iterators;
mod library;
mod loops;
mod memo;
mod operators;
mod patterns;
mod places;

use std::sync::Arc;

use self::closures::Callable;
use self::frame::Frame;
use self::library::LoadedFunction;
pub use self::library::{Callee, Function, Library, Slot};
use self::memo::MemoTable;
use crate::graph::builder::{BuildResult, GraphBuilder, Value};
use crate::graph::{Graph, GraphError};
use crate::limits::MAX_RESULT_SCALARS;
use crate::template::Role;
use crate::template::rates::Rate;
use crate::types::{Layout, Param, Scalar};

/// Why an expression has no value.
enum Abort {
    /// Control flow does not continue after it.
    Diverged,
    Error(Box<GraphError>),
}

impl From<GraphError> for Abort {
    fn from(error: GraphError) -> Self {
        Self::Error(Box::new(error))
    }
}

type LinkResult<T = Value> = Result<T, Abort>;

/// Converts divergence to `None`.
fn catch_divergence<T>(result: LinkResult<T>) -> BuildResult<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Abort::Diverged) => Ok(None),
        Err(Abort::Error(error)) => Err(*error),
    }
}

/// Links the kernel `function`. `blocks` holds the types of its per-call parameters, and of its constant ones.
pub fn kernel(
    function: &'static Function,
    blocks: [Vec<Param>; 2],
    outputs: Vec<Layout>,
    returns_tuple: bool,
) -> BuildResult<Graph> {
    let (mut builder, mut library) = (GraphBuilder::default(), Library::default());
    let function = library.load(&mut builder, function)?;
    let template = &function.template;
    builder.emit.reserve(2 * template.exprs.len());
    builder.emit.location = function.get_location(template.body());
    let scalar_count = outputs.iter().map(Layout::verify).sum::<BuildResult<usize>>()?;
    builder.check_limit("the number of primitives in the result", scalar_count, MAX_RESULT_SCALARS)?;

    // There is a `#[previous]` parameter for each output, or one that is a tuple of all.
    let previous_count = template.params.iter().filter(|param| param.role == Role::Previous).count();
    let previous = outputs.iter().filter(|_| previous_count > 0).map(|output| builder.declare_previous(output.clone()));
    let mut previous = previous.collect::<BuildResult<Vec<_>>>()?;
    if previous_count == 1 && returns_tuple {
        previous = vec![Value::tuple(previous)];
    }

    let (mut previous, mut blocks) = (previous.into_iter(), blocks.map(Vec::into_iter));
    let mut arguments = Vec::with_capacity(template.params.len());
    for param in &template.params {
        let argument = match param.role {
            Role::Dim => Some(builder.declare_dim(&param.name)),
            Role::Previous => previous.next().map(Ok),
            Role::Passed(rate) => {
                let (name, constant) = (param.name.clone(), rate == Rate::Constant);
                blocks[usize::from(constant)].next().map(|ty| builder.declare_param(Param { name, constant, ..ty }))
            }
        };
        arguments.push(argument.ok_or_else(|| builder.error(format_args!("`{}` has no type", param.name)))??);
    }

    let result = Linker::new(&mut library, &builder).inline(&mut builder, &function, arguments);
    let mut results = Vec::new();
    match catch_divergence(result)? {
        Some(result) => {
            let values = if returns_tuple { builder.read_fields(&result)? } else { vec![result] };
            for (value, output) in values.into_iter().zip(&outputs) {
                results.extend(builder.flatten_to_layout(value, output)?);
            }
        }
        None => outputs.iter().for_each(|output| {
            output.for_each_scalar(0, &mut |_, s| results.extend(s.as_scalar().map(|ty| builder.emit.constant(ty, 0))));
        }),
    }
    Ok(Graph { name: template.name.clone(), ..builder.finish(&results, outputs)? })
}

/// Links a call of `callee` into `builder`, and returns its result. A `library` serves one builder.
pub fn link_call(
    builder: &mut GraphBuilder,
    library: &mut Library,
    callee: Callee,
    arguments: Vec<Value>,
) -> BuildResult {
    let result = Linker::new(library, builder).call(builder, callee, arguments);
    catch_divergence(result)?.ok_or_else(|| builder.error("the helper never returns"))
}

/// The state that a call shares with the calls inside it.
struct Linker<'l> {
    library: &'l mut Library,
    memos: MemoTable,
    callables: Vec<Callable>,
    /// The nesting depth of the current expression, with helpers inlined.
    depth: usize,
    /// The number of expressions that have been linked, which bounds the time of linking.
    expr_count: usize,
}

/// Links the body of one call of a function.
struct FunctionLinker<'a, 'l> {
    builder: &'a mut GraphBuilder,
    linker: &'a mut Linker<'l>,
    function: &'a Arc<LoadedFunction>,
    frame: Frame,
}

impl<'l> Linker<'l> {
    fn new(library: &'l mut Library, builder: &GraphBuilder) -> Self {
        Self { library, memos: MemoTable::new(builder), callables: Vec::new(), depth: 0, expr_count: 0 }
    }

    fn call(&mut self, builder: &mut GraphBuilder, callee: Callee, arguments: Vec<Value>) -> LinkResult {
        Ok(match (callee, &arguments[..]) {
            (Callee::Helper(function), _) => {
                let function = self.library.load(builder, function)?;
                self.inline(builder, &function, arguments)?
            }
            (Callee::Remembered(helper), _) => {
                let miss = self.memos.begin_miss(builder, helper, &arguments);
                let result = self.call(builder, *helper, arguments)?;
                if let Some(miss) = miss { self.memos.end_miss(builder, miss, result)? } else { result }
            }
            (Callee::Floats(overloads), _) => {
                let is_f64 = matches!(arguments.first(), Some(Value::Scalar(first)) if first.ty == Scalar::F64);
                self.call(builder, overloads[usize::from(is_f64)], arguments)?
            }
            (Callee::Construct, _) => Value::tuple(arguments),
            (Callee::Select, [Value::Scalar(condition), a, b]) => builder.select(*condition, a.clone(), b.clone())?,
            (Callee::Method(method), _) if let Some(result) = method.emit(&mut builder.emit, &arguments) => result,
            (Callee::Select, _) => Err(builder.type_error("call `select` on", &Value::tuple(arguments)))?,
            (Callee::Method(method), _) => {
                let receiver = arguments.first().unwrap_or(&Value::UNIT).clone();
                Err(builder.type_error(format_args!("call `{}` on", method.name()), &receiver))?
            }
        })
    }

    fn inline(
        &mut self,
        builder: &mut GraphBuilder,
        function: &Arc<LoadedFunction>,
        arguments: Vec<Value>,
    ) -> LinkResult {
        let template = &function.template;
        if arguments.len() != template.params.len() {
            Err(builder.type_error(format_args!("call `{}` with", template.name), &Value::tuple(arguments.clone())))?;
        }
        let mut body = FunctionLinker { builder, linker: self, function, frame: Frame::new(template) };
        for (param, argument) in template.params.iter().zip(arguments) {
            body.bind_pattern(&param.pattern, argument)?;
        }
        body.link_value(template.body())
    }
}
