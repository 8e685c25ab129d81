//! The dynamically typed layer and its errors.

use spmd::builder::{DynBuilder, DynExpr, Operator};
use spmd::dynamic::{ParamKind, Scalar};
use spmd::{Error, ErrorKind, Options, Target};
use spmd_ir::graph::builder::Method;

use crate::typed::assert_elements_match;

fn build_value_of_type(b: &DynBuilder, i: DynExpr, ty: Scalar) -> DynExpr {
    if ty == Scalar::Bool { b.binary(Operator::Lt, i, i) } else { b.cast(i, ty) }.unwrap()
}

#[test]
fn each_invalid_operation_has_a_message() -> Result<(), Error> {
    let b = DynBuilder::new("invalid");
    let (i, x, condition) = (b.dim("i")?, b.literal(1.5f32)?, b.literal(true)?);
    let (slice, view) = (b.param("s", ParamKind::Slice, Scalar::I16)?, b.param("v", ParamKind::View(2), Scalar::U8)?);
    let var = b.var(x)?;
    let cases = [
        (b.binary(Operator::Mul, i, x).map(drop), "`*` needs operands of one type, not `u64` and `f32`"),
        (b.binary(Operator::Add, condition, condition).map(drop), "`+` is not defined on `bool`"),
        (b.binary(Operator::Shl, i, x).map(drop), "`<<` is not defined on `f32`"),
        (b.binary(Operator::Eq, slice, slice).map(drop), "expected a number, a `bool` or an aggregate, not `&[i16]`"),
        (b.neg(i).map(drop), "`-` is not defined on `u64`"),
        (b.not(x).map(drop), "`!` is not defined on `f32`"),
        (b.cast(x, Scalar::Bool).map(drop), "`f32` cannot be cast to `bool`: compare it with zero"),
        (b.bitcast(x, Scalar::U64).map(drop), "`f32` and `u64` differ in size"),
        (b.select(x, x, x).map(drop), "a condition must be `bool`, not `f32`"),
        (b.select(condition, x, i).map(drop), "`select` needs operands of one type, not `f32` and `u64`"),
        (b.if_else(condition, || Ok(x), || Ok(i)).map(drop), "`if` needs arms of one type, not `f32` and `u64`"),
        (b.method("sqr", &[x]).map(drop), "there is no function `sqr`"),
        (b.method("sqrt", &[i]).map(drop), "`sqrt` cannot take `(u64)`"),
        (b.method("exp", &[x, x]).map(drop), "`exp` cannot take `(f32, f32)`"),
        (b.method("min", &[]).map(drop), "`min` cannot take `()`"),
        (b.index(slice, x).map(drop), "an index into `&[i16]` must be a `usize`, not `f32`"),
        (b.index(view, i).map(drop), "an index into `ArrayView2<u8>` must be a tuple of 2 `usize`s, not `u64`"),
        (b.index(x, i).map(drop), "`f32` has no elements"),
        (b.extent(slice, 1).map(drop), "`&[i16]` has no axis 1"),
        (b.field(x, "strike").map(drop), "`f32` has no field `strike`"),
        (b.array(&[x, i]).map(drop), "an array needs elements of one type, not `f32` and `u64`"),
        (b.set(var, i), "`=` needs operands of one type, not `f32` and `u64`"),
        (b.for_range(x, x, |_, _| Ok(())), "a range needs integers, not `f32`"),
        (b.finish(&[slice]).map(drop), "expected a number, a `bool` or an aggregate, not `&[i16]`"),
        (b.forever(|_| b.finish(&[x]).map(drop)), "a kernel cannot be finished inside a branch or a loop"),
        (
            b.not(DynBuilder::new("other").literal(true)?).map(drop),
            "a value of another kernel cannot be used in `invalid`",
        ),
    ];
    for (result, message) in cases {
        let error = result.expect_err(message);
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::InvalidKernel, message));
    }

    // Each failed operation was rolled back, including the infinite loop.
    let (numbers, image) = ([0i16], spmd::ndarray::arr2(&[[0u8]]));
    assert_elements_match(&b.finish(&[b.get(var)?])?, &[(&numbers).into(), (&image).into()], |_| 1.5f32);
    Ok(())
}

#[test]
fn jump_to_a_closed_loop_is_rejected() -> Result<(), Error> {
    let (b, mut ended) = (DynBuilder::new("late"), None);
    let condition = b.literal(true)?;
    b.forever(|this| b.break_if(*ended.insert(this), condition))?;
    assert_eq!(
        b.continue_if(ended.unwrap(), condition).unwrap_err().to_string(),
        "`break` and `continue` must be inside their loop"
    );
    Ok(())
}

/// An operation that the builder accepts must not fail verification later, far from its cause.
#[test]
fn accepted_operations_pass_the_verifier() -> Result<(), Error> {
    use Operator::*;
    let b = DynBuilder::new("all");
    let (i, mut accepted) = (b.dim("i")?, std::collections::HashSet::new());
    let values = Scalar::ALL.map(|ty| build_value_of_type(&b, i, ty));
    for (x, y) in values.iter().flat_map(|&x| values.map(|y| (x, y))) {
        for operator in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge] {
            _ = b.binary(operator, x, y);
        }
        let to = b.scalar_type(y).unwrap();
        _ = (b.cast(x, to), b.bitcast(x, to), b.neg(x), b.not(x), b.select(x, y, y));
        for name in Method::ALL.iter().map(|method| method.name()) {
            let argument_lists = [&[x][..], &[x, y], &[x, y, y], &[x, x, y]];
            accepted.extend(argument_lists.iter().filter_map(|arguments| b.method(name, arguments).ok().map(|_| name)));
        }
    }
    assert_eq!(accepted.len(), Method::ALL.len());
    b.finish(&[i]).map(drop)
}

#[test]
fn limits_are_errors() -> Result<(), Error> {
    let b = DynBuilder::new("limits");
    let i = b.dim("i")?;
    assert_eq!((0..4).map(|_| b.dim("j")).find_map(Result::err).unwrap().kind(), ErrorKind::Limit);
    for width in [1, 2] {
        let nest = (0..100).try_fold(i, |inner, _| b.tuple(&[inner; 2][..width]));
        assert_eq!(nest.unwrap_err().kind(), ErrorKind::Limit);
    }
    assert_eq!(b.repeat(i, usize::MAX).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(b.param("v", ParamKind::View(9), Scalar::U8).unwrap_err().kind(), ErrorKind::InvalidKernel);
    assert_eq!(std::iter::repeat_with(|| b.not(i)).find_map(Result::err).unwrap().kind(), ErrorKind::Limit);
    Ok(())
}

#[test]
fn an_output_must_have_the_type_of_its_previous_value() -> Result<(), Error> {
    let b = DynBuilder::new("previous");
    let (i, _) = (b.dim("i")?, b.previous(Scalar::F32)?);
    assert_eq!(b.finish(&[i]).unwrap_err().to_string(), "output 0 must be `f32`, as its previous value is");
    Ok(())
}

/// Merging each level's result through all enclosing levels would exceed the limit on merged values.
#[test]
fn nested_branches_merge_only_their_own_results() -> Result<(), Error> {
    const DEPTH: usize = 400;
    fn build_chain(b: &DynBuilder, i: DynExpr, level: usize) -> Result<DynExpr, Error> {
        let result = b.repeat(b.literal(2 * level)?, 4)?;
        let result = b.tuple(&[result; 4])?;
        if level == DEPTH {
            return Ok(result);
        }
        b.if_else(b.binary(Operator::Eq, i, b.literal(level)?)?, || Ok(result), || build_chain(b, i, level + 1))
    }
    let b = DynBuilder::new("chain");
    let i = b.dim("i")?;
    let result = b.index(b.field(build_chain(&b, i, 0)?, "3")?, b.literal(1usize)?)?;
    assert_elements_match(&b.finish(&[result])?, &[], |i| 2 * i);
    Ok(())
}

#[test]
fn equal_tables_are_stored_once() -> Result<(), Error> {
    const TABLE_COUNT: u32 = 40_000;
    let b = DynBuilder::new("tables");
    let (i, mut sum) = (b.dim("i")?, b.literal(0u32)?);
    // Without deduplication, this exceeds the limit of 65,536 tables.
    for k in (0..TABLE_COUNT).chain(0..TABLE_COUNT) {
        sum = b.binary(Operator::Add, sum, b.index(b.table(&[k, 1])?, i)?)?;
    }
    let code = b.finish(&[sum])?.compile(&Options::default().target(Target::Interpreter), &[])?;
    assert_eq!(code.with(&[]).collect::<u32>(2)?, [TABLE_COUNT * (TABLE_COUNT - 1), 2 * TABLE_COUNT]);
    Ok(())
}
