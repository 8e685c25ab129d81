//! Adjacent loads at a varying index, which the `regex` example needs as one load per lane.

use spmd::builder::{Builder, Expr, Primitive, Varying};
use spmd::dynamic::DynKernel;
use spmd::{ErrorKind, Value};

use crate::common::{GuardSide, Guarded, on_every_target};

/// Returns the `W` values from `starts[i]` on, unless that is negative. It loads them in a permuted order.
fn build_window_kernel<T: Primitive + Default, const W: usize>() -> DynKernel {
    let k = Builder::new("window");
    let (values, start) = (k.param::<&[T]>("values"), k.param::<&[i32]>("starts").at(k.dim("i")));
    let read = || {
        let mut window: [Option<Expr<'_, T, Varying>>; W] = [None; W];
        (0..W).map(|j| (j * 11 + 1) % W).for_each(|j| window[j] = Some(values.at(start.cast::<usize>() + j)));
        window.map(Option::unwrap)
    };
    k.finish(k.if_varying(start.ge(0), read, || k.literal([T::default(); W]))).unwrap()
}

fn assert_windows_match<T: Primitive + Value + Default + From<u8> + PartialEq + std::fmt::Debug, const W: usize>() {
    const LEN: usize = 600;
    let (kernel, values) =
        (build_window_kernel::<T, W>(), (0..LEN).map(|j| T::from((j % 251) as u8)).collect::<Vec<_>>());
    let last = (LEN - W) as i32;
    // The first and the last window, scattered idle lanes, and whole vectors of them.
    let start =
        |i: i32| if i % 7 == 3 || (64..200).contains(&i) { -9999 } else { [0, last, i * 37 % last][i as usize % 3] };
    let starts: Vec<i32> = (0..333).map(start).collect();
    let expected =
        |&start: &i32| usize::try_from(start).map_or([T::default(); W], |at| *values[at..].first_chunk().unwrap());
    on_every_target(|options| {
        let code = kernel.compile(options, &[])?;
        for guard in [GuardSide::Before, GuardSide::After] {
            let values = Guarded::new(&values, guard);
            let windows =
                |starts: &[i32]| code.with(&[values[..].into(), starts.into()]).collect::<[T; W]>(starts.len());
            assert_eq!(windows(&starts)?, starts.iter().map(expected).collect::<Vec<_>>());
            let mut faulty = starts.clone();
            faulty[250] = last + 1;
            let error = windows(&faulty).unwrap_err();
            assert_eq!((error.kind(), error.element()), (ErrorKind::IndexOutOfBounds, Some(&[250][..])));
        }
        Ok(())
    });
}

#[test]
fn a_window_at_a_varying_index_stays_inside_its_slice() {
    assert_windows_match::<u8, 16>();
    assert_windows_match::<u8, 21>();
    assert_windows_match::<i16, 8>();
    assert_windows_match::<f32, 4>();
    assert_windows_match::<u32, 9>();
    assert_windows_match::<f64, 2>();
    assert_windows_match::<u64, 5>();
}
