//! The cache behind `with`, and handles among threads.

use std::thread;

use spmd::{Compiled, Dim, Ending, ErrorKind, Options, Target};

use crate::allocation::{count_allocations, get_live_bytes};
use crate::common::on_every_target;
use crate::environment::run_in_child_process;

#[spmd::kernel]
fn constant(#[constant] value: f32, _i: Dim) -> f32 {
    value
}

#[spmd::kernel]
fn look_up(#[constant] first: &[u32], #[constant] second: &[u32], i: Dim) -> u32 {
    if i < first.len() { first[i] } else { 1000 + second[i - first.len()] }
}

#[test]
fn the_key_is_every_bit_of_the_constants() {
    for value in [0.0, -0.0, 1.0, 0.0, f32::from_bits(1), -0.0] {
        assert_eq!(constant::with(value).collect(1).unwrap()[0].to_bits(), value.to_bits());
    }
    for len in [1, 2, 3, 4, 5, 8, 9, 16, 17] {
        for changed in 0..len {
            let table: Vec<_> = (0..len).map(|k| u32::from(k == changed)).collect();
            assert_eq!(look_up::with(&table, &[]).collect(len).unwrap(), table);
        }
    }
    assert_eq!(look_up::with(&[1, 2], &[3]).collect(3).unwrap(), [1, 2, 1003]);
    assert_eq!(look_up::with(&[1], &[2, 3]).collect(3).unwrap(), [1, 1002, 1003]);
    assert_eq!(look_up::with(&[1], &[2]).collect(3).unwrap_err().element(), Some(&[2][..]));
}

#[test]
fn cache_is_bounded_and_keeps_entries_in_use() {
    run_in_child_process(&[], || {
        let call = |k: u32| constant::with(k as f32).run(&mut [0.0]);
        (0..200).try_for_each(call).unwrap();
        assert_eq!(count_allocations(|| (0..200).try_for_each(call)), 0, "200 kernels fit");
        (0..2500).try_for_each(call).unwrap();
        let full = get_live_bytes();
        (2500..5000).try_for_each(call).unwrap();
        assert!(get_live_bytes() < full + full / 4, "{} bytes after {full}", get_live_bytes());
    });
}

#[test]
fn large_constants_are_bounded_by_their_size() {
    run_in_child_process(&[], || {
        let mut table = vec![0; 1 << 20];
        for k in 0..48 {
            table[0] = k;
            assert_eq!(look_up::with(&table, &[]).collect(1).unwrap(), [k]);
        }
        assert!(get_live_bytes() < 100 << 20, "{} bytes", get_live_bytes());
    });
}

#[test]
fn the_last_drop_frees_a_handle() {
    on_every_target(|options| {
        let compile_and_drop = |k| constant::compile(options, k as f32)?.clone().with().sum(1).map(drop);
        // The compiler's own memory grows until it has seen the constant that takes the most code.
        (0..50).try_for_each(compile_and_drop)?;
        let before = get_live_bytes();
        (0..50).try_for_each(compile_and_drop)?;
        assert!(get_live_bytes() < before + 2000, "{} bytes after {before}", get_live_bytes());
        Ok(())
    });
}

#[test]
fn threads_share_handles_and_the_cache() {
    fn assert_shareable(kernel: &(impl Send + Sync + Clone + 'static)) -> impl Sized {
        kernel.clone()
    }
    on_every_target(|options| {
        let kernel: Compiled<constant> = constant::compile(options, 2.0)?;
        drop(assert_shareable(&kernel));
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    assert_eq!((kernel.with().sum(5), kernel.with().max(5)), (Ok(10.0), Ok(Some(2.0))));
                    (0..20).for_each(|k| assert_eq!(constant::with(k as f32).sum(3), Ok(3.0 * k as f32)));
                });
            }
        });
        Ok(())
    });
}

#[test]
fn a_call_works_while_its_thread_exits() {
    fn compile_everywhere() {
        for target in Target::available() {
            assert_eq!(constant::compile(&Options::default().target(target), 1.0).unwrap().with().sum(2), Ok(2.0));
        }
    }
    struct CallOnDrop;
    impl Drop for CallOnDrop {
        fn drop(&mut self) {
            assert_eq!(constant::with(77.0).sum(2), Ok(154.0));
            compile_everywhere();
        }
    }
    thread_local!(static CALL_ON_DROP: CallOnDrop = const { CallOnDrop });
    let work = |_: &CallOnDrop| {
        compile_everywhere();
        constant::with(78.0).sum(1)
    };
    thread::spawn(move || CALL_ON_DROP.with(work)).join().unwrap().unwrap();
}

#[test]
fn prepare_rejects_an_unsupported_ending() {
    let error = constant::compile(&Options::default(), 1.0).unwrap().prepare(Ending::Position).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
    assert_eq!(error.to_string(), "kernel `constant`: `position` needs a kernel that returns `bool`");
}
