//! Large arguments, constants and results give a value or an error, never a crash.

use std::thread;

use spmd::dynamic::DynKernel;
use spmd::{Dim, Error, ErrorKind, Options};

use crate::common::on_every_target;
use crate::environment::run_in_child_process;

fn get_error_kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[spmd::kernel]
fn look_up_constant(#[constant] table: &[u8], keys: &[usize], i: Dim) -> u8 {
    table[keys[i]]
}

#[test]
fn constants_past_the_limit_are_rejected() {
    // The zeroed pages are never touched.
    let table = vec![0u8; (1 << 31) + 64];
    let error = look_up_constant::with(&table, &[table.len() - 1; 64]).collect(64).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("the size of the constants"), "{error}");
    assert_eq!(look_up_constant::compile(&Options::default(), &table).unwrap_err(), error);
    let kernel = DynKernel::of::<look_up_constant>().unwrap();
    assert_eq!(kernel.compile(&Options::default(), &[(&table).into()]).unwrap_err(), error);

    #[spmd::kernel]
    fn get_len(#[constant] units: &[()], _i: Dim) -> usize {
        units.len()
    }
    assert_eq!(get_len::with(&[(); 5]).sum(1), Ok(5));
    assert_eq!(get_error_kind(get_len::with(&[(); 1 << 40]).sum(1)), Some(ErrorKind::Limit));
}

#[test]
fn references_to_large_values_are_not_copied_to_the_stack() {
    #[derive(Clone, Copy, spmd::Value)]
    struct Palette {
        offset: u8,
        colours: [u32; 40],
    }
    #[spmd::kernel]
    fn recolour(table: &[u8; 1 << 24], palette: &Palette, weights: [u32; 33], pixels: &[u32], i: Dim) -> u32 {
        palette.colours[(table[pixels[i] as usize] + palette.offset) as usize] * weights[i % 33] + weights[32]
    }
    let mut table: Box<[u8; 1 << 24]> = vec![0; 1 << 24].try_into().unwrap();
    let pixels = Vec::from_iter((0..100).map(|k| (1 << 24) - 1 - k * 1000));
    pixels.iter().zip((0..38).cycle()).for_each(|(&pixel, entry)| table[pixel as usize] = entry);
    let (palette, weights) =
        (Palette { offset: 2, colours: std::array::from_fn(|k| k as u32) }, std::array::from_fn(|k| k as u32 + 1));
    let expected = Vec::from_iter((0..100).map(|i| recolour(&table, &palette, weights, &pixels, i)));
    let check = || {
        on_every_target(|options| {
            assert_eq!(recolour::compile(options)?.with(&table, &palette, weights, &pixels).collect(100)?, expected);
            let kernel = DynKernel::of::<recolour>()?.compile(options, &[])?;
            let table = spmd::dynamic::Arg::bytes(kernel.signature().params[0].layout.clone(), table[..].into())?;
            assert_eq!(
                kernel.with(&[table, palette.into(), weights.into(), (&pixels).into()]).collect::<u32>(100)?,
                expected
            );
            Ok(())
        });
    };
    thread::scope(|scope| drop(thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, check).unwrap()));
}

#[test]
fn a_failed_allocation_is_a_memory_error() {
    #[spmd::kernel]
    fn is_below(limit: usize, i: Dim) -> bool {
        i < limit
    }
    if !crate::common::get_emulator_command().is_empty() {
        return eprintln!("note: an emulator ignores the limit on the address space, so that is not tested");
    }
    run_in_child_process(&[], || {
        #[cfg(feature = "arrow")]
        let keys = spmd::arrow::array::UInt8Array::from(vec![0; 1 << 27]);
        let table = vec![0u8; 1 << 28];
        is_below::with(0).par().filter(1 << 22).unwrap();
        let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
        // SAFETY: `sysconf` has no preconditions, and `setrlimit` gets an initialised value.
        unsafe {
            let used =
                statm.split(' ').next().unwrap().parse::<u64>().unwrap() * libc::sysconf(libc::_SC_PAGESIZE) as u64;
            assert_eq!(
                libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: used + (64 << 20), rlim_max: u64::MAX }),
                0
            );
        }
        let expected = Some(ErrorKind::Memory);
        assert_eq!(get_error_kind(is_below::with(usize::MAX).filter(1 << 33)), expected);
        assert_eq!(get_error_kind(is_below::with(usize::MAX).par().filter(1 << 33)), expected);
        assert_eq!(get_error_kind(is_below::with(usize::MAX).collect(1 << 33)), expected);
        assert_eq!(get_error_kind(look_up_constant::compile(&Options::default(), &table)), expected);
        #[cfg(feature = "arrow")]
        {
            #[spmd::kernel]
            fn widen(keys: &[u8], i: Dim) -> u64 {
                keys[i] as u64
            }
            #[spmd::kernel]
            fn is_zero(keys: &[u8], i: Dim) -> bool {
                keys[i] == 0
            }
            assert_eq!(get_error_kind(widen::with_arrow(&keys).collect()), expected);
            assert_eq!(get_error_kind(is_zero::with_arrow(&keys).par().filter()), expected);
        }
    });
}
