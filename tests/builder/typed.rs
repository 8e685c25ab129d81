//! The typed layer, compared with plain Rust.

use spmd::builder::{Builder, Expr, Uniform, Varying};
use spmd::dynamic::{Arg, DynKernel, Out};
use spmd::ndarray::{Array2, ArrayView2};
use spmd::{Ending, ErrorKind, Value};

use crate::common::on_every_target;

/// A length that no number of lanes divides.
pub const N: usize = 211;

pub fn generate_integers() -> Vec<i32> {
    (0..N as i32).map(|i| i * 7919 % 101 - 50).collect()
}

pub fn generate_floats() -> Vec<f32> {
    generate_integers().into_iter().map(|i| i as f32 / 8.0).collect()
}

/// Asserts that `kernel` returns `expected(i)` for each element, on every target.
#[track_caller]
pub fn assert_elements_match<T: Value + PartialEq + std::fmt::Debug>(
    kernel: &DynKernel,
    arguments: &[Arg<'_>],
    expected: impl Fn(usize) -> T,
) {
    let expected: Vec<T> = (0..N).map(expected).collect();
    on_every_target(|options| {
        assert_eq!(kernel.compile(options, &[])?.with(arguments).collect::<T>(N)?, expected);
        Ok(())
    });
}

#[test]
fn operators_take_expressions_and_plain_values_on_either_side() {
    let (k, data) = (Builder::new("operators"), generate_integers());
    let (x, s) = (k.param::<&[i32]>("x").at(k.dim("i")), k.param::<i32>("s"));
    let mut y = (100 - x * s) / 3 + x % 7 - -s;
    y ^= (!x & 0xff | 1 << (x & 3)) >> 1;
    let kernel = k.finish(y + (x.gt(s) ^ x.le(-9) | x.eq(0) & s.ne(x)).cast::<i32>()).unwrap();
    assert_elements_match(&kernel, &[(&data).into(), 5.into()], |i| {
        let (x, s) = (data[i], 5);
        let y = ((100 - x * s) / 3 + x % 7 - -s) ^ ((!x & 0xff | 1 << (x & 3)) >> 1);
        y + i32::from((x > s) ^ (x <= -9) | (x == 0) & (s != x))
    });
}

#[test]
fn methods_match_rust() {
    let (k, data) = (Builder::new("methods"), generate_floats());
    let x = k.param::<&[f32]>("x").at(k.dim("i"));
    let (sum, carried) = x.to_bits().rotate_left(7).overflowing_add(0x9000_0000).split();
    let mixed = sum.wrapping_add_signed(x.round().cast::<i32>().pow(3)).count_ones();
    let smooth = x.abs().sqrt().mul_add(2.0, x.clamp(-1.0, 2.5)).copysign(Expr::<f32, _>::from_bits(sum));
    let kernel = k.finish([mixed, carried.cast(), smooth.to_bits(), x.is_sign_negative().select(1, 2)]).unwrap();
    assert_elements_match(&kernel, &[(&data).into()], |i| {
        let x = data[i];
        let (sum, carried) = x.to_bits().rotate_left(7).overflowing_add(0x9000_0000);
        let mixed = sum.wrapping_add_signed((x.round() as i32).pow(3)).count_ones();
        let smooth = x.abs().sqrt().mul_add(2.0, x.clamp(-1.0, 2.5)).copysign(f32::from_bits(sum));
        [mixed, carried.into(), smooth.to_bits(), if x.is_sign_negative() { 1 } else { 2 }]
    });
}

#[test]
fn untaken_arm_never_faults() {
    let (k, data) = (Builder::new("branches"), generate_integers());
    let (x, divide, i) = (k.param::<&[i32]>("x"), k.param::<bool>("divide"), k.dim("i"));
    let guarded = k.if_varying(x.at(i).ne(0), || 1000 / x.at(i), || -1);
    let chosen = k.if_uniform(divide, || x.at(N + 1), || guarded);
    let rises = i.eq(0).or(|| x.at(i - 1).lt(x.at(i))) & (i + 1).lt(x.len()).and(|| x.at(i + 1).gt(0));
    let kernel = k.finish(rises.select(chosen, 0)).unwrap();
    assert_elements_match(&kernel, &[(&data).into(), false.into()], |i| {
        let rises = (i == 0 || data[i - 1] < data[i]) && i + 1 < N && data[i + 1] > 0;
        if rises { 1000i32.checked_div(data[i]).unwrap_or(-1) } else { 0 }
    });
}

#[test]
fn a_fault_names_its_element_and_the_line_that_built_it() {
    let (k, data) = (Builder::new("faults"), generate_integers());
    let x = k.param::<&[i32]>("x").at(k.dim("i"));
    let (quotient, line) = (x.eq(0).select(0, 1 / x), line!());
    let kernel = k.finish(quotient).unwrap();
    on_every_target(|options| {
        let error = kernel.compile(options, &[])?.with(&[(&data).into()]).sum(N).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DivisionByZero);
        assert_eq!(error.element(), Some(&[data.iter().position(|&x| x == 0).unwrap()][..]));
        assert!(error.to_string().ends_with(&format!("`faults` ({}:{line})", file!())), "{error}");
        Ok(())
    });

    k.assert(k.dim("i").lt(70), "too far");
    let kernel = k.finish(1).unwrap();
    on_every_target(|options| {
        let error = kernel.compile(options, &[])?.with(&[]).sum(N).unwrap_err();
        assert!(error.to_string().starts_with("too far, at element 70"), "{error}");
        Ok(())
    });
}

#[test]
fn each_element_exits_a_varying_loop_in_its_own_iteration() {
    let k = Builder::new("collatz");
    let (n, steps) = (k.var_varying(k.dim("i").cast::<u32>() + 1), k.var_varying(0u16));
    k.loop_varying(|loop_handle| {
        loop_handle.break_if(n.get().eq(1));
        n.set((n.get() & 1).eq(0).select(n.get() / 2, 3 * n.get() + 1));
        loop_handle.continue_if(n.get().gt(100));
        steps.set(steps.get() + 1);
    });
    assert_elements_match(&k.finish(steps.get()).unwrap(), &[], |i| {
        let next = |&n: &u32| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        std::iter::successors(Some(i as u32 + 1), next).skip(1).filter(|&n| n <= 100).count() as u16
    });
}

#[test]
fn loops_nest_at_both_rates() {
    let k = Builder::new("nest");
    let (rows, i) = (k.param::<usize>("rows"), k.dim("i"));
    let (total, mut weight) = (k.var_varying(0), k.var_uniform(1));
    k.for_uniform(0, rows, |row, rows| {
        rows.continue_if(row.eq(1));
        weight.set(weight.get() * 3);
        k.for_varying(row, i % 9, |column: Expr<'_, usize, Uniform>, outer| {
            k.loop_varying(|_| {
                outer.break_if((column + i).eq(20));
                total.set(total.get() + weight.get() * column);
                outer.continue_if(true);
            });
        });
    });
    k.loop_uniform(|loop_handle| {
        loop_handle.break_if(weight.get().lt(10));
        weight.set(weight.get() / 2);
    });
    assert_elements_match(&k.finish(total.get() + weight.get()).unwrap(), &[4usize.into()], |i| {
        let row = |(row, weight): (usize, usize)| weight * (row..i % 9).take_while(|c| c + i != 20).sum::<usize>();
        [(0, 3), (2, 9), (3, 27)].map(row).iter().sum::<usize>() + 6
    });
}

#[test]
fn arrays_tables_and_sub_slices_are_indexed_at_any_rate() {
    let (k, data) = (Builder::new("arrays"), generate_integers());
    let (x, i) = (k.param::<&[i32]>("x"), k.dim("i"));
    let (window, counts) = (x.slice(i / 2, i / 2 + 9), k.var_varying(k.repeat::<40, _, _>(0)));
    k.for_varying(0, window.len(), |j, _| {
        let bucket = window.at(j).rem_euclid(40).cast::<usize>();
        counts.set_at(bucket, counts.get_at(bucket) + 1);
    });
    let small = k.value([x.at(i), x.at(N - 1 - i)]).at(i & 1);
    let result = counts.get().at(i % 40) + k.table(&[10, 20, 30]).at(i % 3) + k.literal([1, 2]).at(1) * small;
    assert_elements_match(&k.finish(result).unwrap(), &[(&data).into()], |i| {
        let count = data[i / 2..i / 2 + 9].iter().filter(|x| x.rem_euclid(40) as usize == i % 40).count() as i32;
        count + [10, 20, 30][i % 3] + 2 * [data[i], data[N - 1 - i]][i & 1]
    });
}

#[test]
fn constants_are_compiled_in() {
    let (k, data) = (Builder::new("horner"), generate_floats());
    let (negate, terms) = (k.constant::<bool>("negate"), k.constant::<&[f32]>("terms"));
    let (x, sum) = (k.param::<&[f32]>("x").at(k.dim("i")), k.var_varying(0.0));
    k.for_uniform(0, terms.len(), |j, _| sum.set(sum.get() * x + terms.at(j)));
    let kernel = k.finish(k.if_uniform(negate, || -sum.get().sqrt(), || sum.get())).unwrap();
    on_every_target(|options| {
        let code = kernel.compile(options, &[false.into(), (&[0.5f32, -2.0, 3.0]).into()])?;
        let expected: Vec<f32> = data.iter().map(|x| ((0.0 * x + 0.5) * x - 2.0) * x + 3.0).collect();
        assert_eq!(code.with(&[(&data).into()]).collect::<f32>(N)?, expected);
        assert!(options == &options.clone().target(spmd::Target::Interpreter) || !code.ir().contains("sqrt"));
        Ok(())
    });
}

#[test]
fn views_and_several_outputs_are_updated_in_place() {
    let k = Builder::new("transpose");
    let (image, y, x) = (k.param::<ArrayView2<'_, u8>>("image"), k.dim("y"), k.dim("x"));
    let total = k.previous::<u16>() + image.at((x, y)).cast::<u16>();
    let kernel = k.finish((total, image.extent(0) - x)).unwrap();
    let image = Array2::from_shape_fn((37, 5), |(y, x)| (7 * y + x) as u8);
    on_every_target(|options| {
        let (mut totals, mut rest) = (Array2::from_elem((5, 37), 1000u16), Array2::from_elem((5, 37), 0usize));
        kernel.compile(options, &[])?.with(&[(&image).into()]).run([Out::from(&mut totals), Out::from(&mut rest)])?;
        assert_eq!(totals, image.t().mapv(|pixel| 1000 + u16::from(pixel)));
        assert_eq!(rest, Array2::from_shape_fn((5, 37), |(_, x)| 37 - x));
        Ok(())
    });
}

#[test]
fn a_built_kernel_has_every_ending() {
    let (k, data) = (Builder::new("endings"), generate_integers());
    let value = k.finish(k.param::<&[i32]>("x").at(k.dim("i")) * 3).unwrap();
    let large = k.finish(k.param::<&[i32]>("x").at(k.dim("i")).gt(40)).unwrap();
    let (arguments, rows) = ([(&data).into()], (0..N).filter(|&i| data[i] > 40).collect::<Vec<_>>());
    on_every_target(|options| {
        let (value, large) = (value.compile_for(Ending::Sum, options, &[])?, large.compile(options, &[])?);
        let (value, large, mut out) = (value.with(&arguments), large.with(&arguments), [0; 2]);
        value.clone().at(5).run([&mut out])?;
        assert_eq!(out, [3 * data[5], 3 * data[6]]);
        assert_eq!(value.clone().par().sum(N)?[0].get(), Some(3 * i64::from(data.iter().sum::<i32>())));
        assert_eq!(value.clone().min(N)?.unwrap().get(), Some(-150));
        assert_eq!(value.clone().max(N)?.unwrap().get(), Some(150));
        assert_eq!(value.count(N).unwrap_err().kind(), ErrorKind::Argument);
        assert_eq!((large.clone().any(N)?, large.clone().all(N)?), (true, false));
        assert_eq!((large.clone().position(N)?, large.clone().count(N)?), (Some(rows[0]), rows.len()));
        assert_eq!(large.filter(N)?, rows);
        Ok(())
    });
    assert_eq!(value.compile_for(Ending::Filter, &Default::default(), &[]).unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn a_built_kernel_is_saved_and_loaded() {
    let k = Builder::new("saved");
    let bytes = k.finish(k.table(&[3u8, 1, 4]).at(k.dim("i") % 3)).unwrap().to_bytes().unwrap();
    assert_elements_match(&DynKernel::from_bytes(&bytes).unwrap(), &[], |i| [3u8, 1, 4][i % 3]);
}

#[test]
fn value_of_another_kernel_is_rejected() {
    let (a, b) = (Builder::new("a"), Builder::new("b"));
    let (i, j) = (a.dim("i"), b.dim("j"));
    let (sum, line) = (i + j, line!());
    let error = a.finish(sum).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidKernel);
    assert_eq!(error.to_string(), format!("a value of another kernel cannot be used in `a` ({}:{line})", file!()));
    assert!(b.finish(j + i).is_err());

    let c = Builder::new("c");
    let old = c.dim("i");
    c.finish(old).unwrap();
    assert!(c.finish(c.dim("i") + old).unwrap_err().to_string().contains("another kernel"));
}

#[test]
fn value_that_outlives_its_branch_is_rejected() {
    let (k, mut inner) = (Builder::new("escape"), None);
    let i = k.dim("i");
    k.if_uniform(k.param::<bool>("flag"), || inner = Some(i + 1), || ());
    assert!(k.finish(inner.unwrap()).unwrap_err().to_string().starts_with("a value is used after the branch"));
}

#[test]
fn typed_and_dynamic_layers_interoperate() {
    let k = Builder::new("mixed");
    let root = k.dynamic().method("isqrt", &[k.dim("i").erase()]).unwrap();
    assert_eq!(k.typed::<f32>(root).unwrap_err().to_string(), "expected `f32`, not `u64`");
    let root: Expr<'_, usize, Varying> = k.typed(root).unwrap();
    assert_elements_match(&k.finish(root + 1).unwrap(), &[], |i| i.isqrt() + 1);
}
