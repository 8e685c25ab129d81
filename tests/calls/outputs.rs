//! Everything that `run` can fill, and that `collect` gives.

use spmd::ndarray::{
    Array, Array1, Array2, Array3, Array4, ArrayView1, ArrayView2, ArrayView3, ArrayViewMut2, ShapeBuilder, s,
};
use spmd::{Dim, ErrorKind};

use crate::common::on_every_target;
use crate::{LENGTHS, run_in_every_pool};

#[spmd::kernel]
fn number_element(i: Dim) -> u32 {
    i as u32 + 1
}

#[spmd::kernel]
fn number_pixel(y: Dim, x: Dim) -> u32 {
    (1000 * y + x) as u32 + 1
}

#[spmd::kernel]
fn compute_tuple(i: Dim) -> (u8, f64, [i16; 3], bool) {
    (i as u8, i as f64, [1, i as i16, 3], i % 3 == 0)
}

#[spmd::kernel]
fn increment(step: u32, #[previous] held: u32, i: Dim) -> u32 {
    held + step * i as u32
}

#[test]
fn one_dim_fills_any_buffer() {
    on_every_target(|options| {
        let (kernel, expected) = (number_element::compile(options)?, [1, 2, 3]);
        let (mut fixed, mut vector, mut boxed) = ([0; 3], vec![0; 3], Box::<[u32]>::from([0; 3]));
        let (mut array, mut longer) = (Array1::zeros(3), [0; 5]);
        kernel.with().run(&mut fixed)?;
        kernel.with().run(&mut vector)?;
        kernel.with().run(&mut boxed)?;
        kernel.with().run(&mut array)?;
        kernel.with().run(&mut longer[1..4])?;
        assert_eq!([&fixed[..], &vector, &boxed, array.as_slice().unwrap()], [expected; 4]);
        assert_eq!(longer, [0, 1, 2, 3, 0]);

        let mut borrowed = &mut longer[..2];
        kernel.with().at(6).run(&mut borrowed)?;
        kernel.with().at(7).run(array.view_mut())?;
        kernel.with().at(8).run(&mut array.slice_mut(s![1..]))?;
        assert_eq!((longer, array.to_vec()), ([7, 8, 2, 3, 0], vec![8, 9, 10]));
        Ok(())
    });
}

#[test]
fn views_may_have_any_strides() {
    on_every_target(|options| {
        let kernel = number_pixel::compile(options)?;
        let slices = [s![1..4, 2..70], s![..;2, ..;3], s![..;-1, ..], s![.., ..;-1], s![..;-3, 1..;-2], s![.., 5..6]];
        for (slice, column_major) in slices.into_iter().flat_map(|slice| [(slice, false), (slice, true)]) {
            let mut array = Array2::zeros((9, 75).set_f(column_major));
            let mut expected = array.clone();
            expected.slice_mut(slice).indexed_iter_mut().for_each(|((y, x), cell)| *cell = number_pixel(y + 2, x + 1));
            kernel.with().at([2, 1]).run(array.slice_mut(slice))?;
            assert_eq!(array, expected, "{slice:?}");
        }
        let mut flat = vec![0; 6];
        kernel.with().run(ArrayViewMut2::from_shape((2, 3), &mut flat).unwrap())?;
        assert_eq!(flat, [1, 2, 3, 1001, 1002, 1003]);
        Ok(())
    });
}

#[test]
fn a_shared_array_is_copied_before_it_is_written() {
    let original = Array2::zeros((2, 2)).into_shared();
    let mut copy = original.clone();
    number_pixel::with().run(&mut copy).unwrap();
    assert_eq!((original.sum(), copy[[1, 1]]), (0, 1002));
}

#[test]
fn three_and_four_dims_fill_their_arrays() {
    #[spmd::kernel]
    fn number_voxel(z: Dim, y: Dim, x: Dim) -> usize {
        10_000 * z + 100 * y + x
    }
    #[spmd::kernel]
    fn batch(w: Dim, z: Dim, y: Dim, x: Dim) -> usize {
        1_000_000 * w + number_voxel(z, y, x)
    }
    on_every_target(|options| {
        let (three, four) = (number_voxel::compile(options)?, batch::compile(options)?);
        let expected = Array3::from_shape_fn((3, 4, 19), |(z, y, x)| number_voxel(z, y, x));
        assert_eq!(three.with().collect((3, 4, 19))?, expected);
        let expected = Array4::from_shape_fn((5, 6, 7, 33), |(w, z, y, x)| batch(w + 1, z + 2, y + 3, x + 4));
        assert_eq!(four.with().at((1, 2, 3, 4)).par().collect([5, 6, 7, 33])?, expected);
        let mut permuted = Array4::zeros((7, 5, 33, 6)).permuted_axes([1, 3, 0, 2]);
        four.with().at([1, 2, 3, 4]).run(&mut permuted)?;
        assert_eq!(permuted, expected);
        Ok(())
    });
}

#[test]
fn a_tuple_fills_an_output_for_each_field() {
    on_every_target(|options| {
        let kernel = compute_tuple::compile(options)?;
        for n in LENGTHS {
            let expected: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (0..n).map(compute_tuple).collect();
            assert_eq!(kernel.with().collect(n)?, expected);
            let (mut a, mut b, mut c, mut d) = (vec![0; n], Array1::zeros(2 * n), vec![[0; 3]; n], vec![false; n]);
            kernel.with().par().run((&mut a, b.slice_mut(s![..;2]), &mut c[..], &mut d))?;
            assert_eq!((a, b.slice(s![..;2]).to_vec(), c, d), expected);
        }
        Ok(())
    });
}

#[test]
fn unequal_outputs_are_an_error_before_anything_is_written() {
    #[spmd::kernel]
    fn both(y: Dim, x: Dim) -> (u32, u32) {
        (number_pixel(y, x), 1)
    }
    on_every_target(|options| {
        for other in [(3, 2), (2, 4), (0, 3)] {
            let (mut a, mut b) = (Array2::zeros((2, 3)), Array2::zeros(other));
            let error = both::compile(options)?.with().run((&mut a, &mut b)).unwrap_err();
            assert_eq!((error.kind(), error.element(), a.sum() + b.sum()), (ErrorKind::Shape, None, 0));
            assert!(error.to_string().contains(&format!("[2, 3] and [{}, {}]", other.0, other.1)), "{error}");
        }
        Ok(())
    });
}

#[test]
fn previous_is_read_once() {
    run_in_every_pool(|| {
        on_every_target(|options| {
            let kernel = increment::compile(options)?;
            for n in LENGTHS {
                let mut values = Array::from_iter(0..n as u32);
                kernel.with(2).run(&mut values)?;
                kernel.with(3).par().at(1).run(&mut values)?;
                kernel.with(1).run(values.slice_mut(s![..;-1]))?;
                assert_eq!(values, Array::from_iter((0..n as u32).map(|k| 5 * k + 2 + n as u32)));
            }
            Ok(())
        });
    });
}

#[test]
fn one_handle_serves_every_mix_of_strides() {
    type View<'a> = ArrayView1<'a, u32>;
    #[spmd::kernel]
    fn mix(a: ArrayView1<u32>, #[constant] k: u32, b: ArrayView1<u32>, c: ArrayView1<u32>, i: Dim) -> (u32, u32, u32) {
        (a[i] + k, b[i] * k, c[i])
    }
    let data = Array::from_iter(0..80);
    let view = |strided: bool| -> View<'_> { data.slice(if strided { s![..;2] } else { s![..40] }) };
    on_every_target(|options| {
        let kernel = mix::compile(options, 3)?;
        for bits in 0..64 {
            let [a, b, c] = [1, 2, 4].map(|bit| view(bits & bit != 0));
            let mut out =
                [8, 16, 32].map(|bit| Array1::zeros(80).slice_move(if bits & bit != 0 { s![..;2] } else { s![..40] }));
            let [x, y, z] = &mut out;
            kernel.with(a, b, c).run((x, y, z))?;
            assert_eq!(out, [&a + 3, &b * 3, c.to_owned()]);
        }
        Ok(())
    });
}

#[test]
fn outputs_larger_than_the_cache_are_streamed_correctly() {
    #[spmd::kernel]
    fn widen_and_offset(x: &[u8], i: Dim) -> u64 {
        x[i] as u64 + i as u64
    }
    let n = (2 << 20) + 77;
    let (x, mut out) = (vec![1; n], vec![0; n + 2]);
    on_every_target(|options| {
        let kernel = widen_and_offset::compile(options)?;
        if kernel.target() != spmd::Target::Interpreter {
            out.fill(0);
            let error = kernel.with(&x[..n - 100]).run(&mut out[1..=n]).unwrap_err();
            assert_eq!((error.element(), out[n - 100], out[n - 99]), (Some(&[n - 100][..]), n as u64 - 100, 0));
            kernel.with(&x).par().run(&mut out[1..=n])?;
            assert!(out.iter().copied().eq((0..=n as u64).chain([0])));
        }
        Ok(())
    });
}

#[spmd::kernel]
fn quotient(a: ArrayView3<i32>, table: &[i32], b: ArrayView3<u8>, z: Dim, y: Dim, x: Dim) -> i32 {
    a[[z, y, x]] / table[b[[z, y, x]] as usize]
}

#[test]
fn merged_axes_keep_element_positions() {
    let a = Array3::from_shape_fn((4, 5, 3), |(z, y, x)| (100 * z + 10 * y + x) as i32);
    let (mut b, wider) = (a.map(|&a| (a % 2) as u8), Array3::from_elem((4, 6, 3), 1));
    let expected =
        |b: ArrayView3<u8>| Array3::from_shape_fn(a.dim(), |(z, y, x)| quotient(a.view(), &[1, 2], b, z, y, x));
    on_every_target(|options| {
        let kernel = quotient::compile(options)?;
        for b in [b.view(), b.slice(s![.., ..;-1, ..]), wider.view()] {
            assert_eq!(kernel.with(a.view(), &[1, 2], b).collect(a.dim())?, expected(b));
        }
        let call = || kernel.with(a.view(), &[1, 2], b.view());
        let mut columns = Array3::zeros(a.dim().f());
        call().run(&mut columns)?;
        assert_eq!(columns, expected(b.view()));
        assert_eq!(call().collect([4, 3, 5]).unwrap_err().element(), Some(&[0, 0, 3][..]));
        assert_eq!(call().at([0, 1, 0]).collect(a.dim()).unwrap_err().element(), Some(&[0, 5, 0][..]));
        Ok(())
    });
    b[[2, 3, 1]] = 2;
    on_every_target(|options| {
        let mut out = Array3::from_elem(a.dim(), -1);
        let error = quotient::compile(options)?.with(a.view(), &[1, 2, 0], b.view()).run(&mut out).unwrap_err();
        assert!(error.element() == Some(&[2, 3, 1]) && error.to_string().contains("at element [2, 3, 1] of"));
        assert_eq!(out.iter().position(|&value| value == -1), Some(2 * 15 + 3 * 3 + 1));
        Ok(())
    });
}

#[test]
fn axes_are_not_merged_if_the_kernel_observes_them() {
    macro_rules! check {
        ($(|$a:ident, $y:ident, $x:ident| $body:expr;)*) => {$({
            #[spmd::kernel]
            fn kernel($a: ArrayView2<usize>, $y: Dim, $x: Dim) -> usize {
                $body
            }
            let a = Array2::from_shape_fn((3, 3), |(y, x)| 10 * y + x);
            let expected = Array2::from_shape_fn((3, 3), |(y, x)| kernel(a.view(), y, x));
            assert_eq!(kernel::with(a.view()).collect([3, 3]), Ok(expected), stringify!($body));
        })*};
    }
    check! {
        |a, y, x| a[[x, y]];
        |a, y, x| a[[y, x]] + x;
        |a, y, x| a[[y, x]] + a.ncols();
        |a, y, x| a[[y, x]] + a[[2, 2]];
        |a, y, x| a[[y, x]] + [5, 6, 7][x];
        |_a, y, _x| y;
    }
}
