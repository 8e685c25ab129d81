//! Runs every shuffle pattern that selection distinguishes, on every type and every back end that this CPU has.

use spmd_ir::ssa::{Address, Builder, Function, Inst, MemoryRegion, Op, Type, Value};
use spmd_ir::target::{Frame, Status};
use spmd_ir::types::Scalar::{U8, U16, U32, U64};

use spmd_runtime::codegen::x86::{detect_avx2, detect_avx512, detect_avx512_baseline};
use spmd_runtime::codegen::{Backend, DataAddresses};

/// Shuffle masks for two vectors of type `ty`.
fn generate_masks(ty: Type) -> Vec<Vec<u32>> {
    let (count, block) = (u32::from(ty.lanes), (16 / ty.elem.bytes()).min(ty.lanes.into()));
    let mut masks = Vec::new();
    // Each pattern is also tried with its sources swapped, and on each source alone.
    let mut add = |index: &dyn Fn(u32) -> u32| {
        for (keep, flip) in [(!0, 0), (!0, count), (count - 1, 0), (count - 1, count)] {
            masks.push((0..count).map(|k| ((index(k) % (2 * count)) & keep) ^ flip).collect());
        }
    };
    let in_block = |k: u32, index: u32| k - k % block + index % block + index / block % 2 * count;
    for start in [1, 2, block / 2, block, count / 2, count - 1] {
        add(&|k| k + start);
        add(&|k| in_block(k, k % block + start));
    }
    for run in (0..=count.ilog2()).map(|log| 1 << log) {
        add(&|k| k % run);
        for half in [0, block / 2] {
            add(&|k| in_block(k, half + k % block / (2 * run) * run + k % run + k % block / run % 2 * block));
        }
        for seed in 1..4u32 {
            // Random indices, in runs of adjacent lanes.
            let any = |k: u32| ((k / run + 100 * seed).pow(3).wrapping_mul(0x9E37_79B9) >> 24) * run + k % run;
            add(&any);
            add(&|k| in_block(k, any(k)));
            add(&|k| in_block(k, any(k % block)));
            add(&|k| in_block(k, any(k % block) % block + k % block / (block / 2) * block));
            add(&|k| k + any(k) / run % 2 * count);
        }
    }
    masks
}

fn check_shuffles(backend: &'static dyn Backend, ty: Type) {
    let (masks, size) = (generate_masks(ty), ty.bytes() as usize);
    let (mut b, mut function) = (Builder::default(), Function::default());
    b.start(Some(backend));
    let sources = Address::from_base(b.address(MemoryRegion::Arguments, 0));
    let [x, y] = [0, size as i32].map(|offset| b.load(ty, sources.offset_by(offset), Value::NONE));
    let mut results = vec![0u8; masks.len() * size];
    let out = Address::from_base(b.u64(results.as_mut_ptr().expose_provenance() as u64));
    for (k, mask) in masks.iter().enumerate() {
        let shuffled = b.shuffle(x, y, |lane| mask[lane as usize]);
        b.store(out.offset_by((k * size) as i32), Value::NONE, shuffled);
    }
    let done = b.constant(U32, Status::Done as u64);
    b.push(Inst::new(Op::Return, Type::VOID, [done]));
    b.finish(&mut function);

    let (code, bytes) = (backend.compile(&function, DataAddresses::default()).unwrap(), Vec::from_iter(1..=128u8));
    // SAFETY: the code reads at most 128 bytes of arguments, and writes `results`.
    unsafe { code.entry()(bytes.as_ptr(), &mut Frame::default()) };
    let lanes: Vec<_> = bytes.chunks(ty.elem.bytes() as usize).collect();
    for (mask, result) in masks.iter().zip(results.chunks(size)) {
        let expected: Vec<u8> = mask.iter().flat_map(|&index| lanes[index as usize]).copied().collect();
        assert_eq!(result, expected, "{ty} by {mask:?}, with vectors of {} bytes", backend.vector_bytes());
    }
}

#[test]
fn every_shuffle_pattern_selects_its_lanes() {
    for backend in [detect_avx2(), detect_avx512_baseline(), detect_avx512()].into_iter().flatten() {
        for elem in [U8, U16, U32, U64] {
            let types = (1..=6).map(|log| Type::vector(elem, 1 << log));
            types.filter(|ty| ty.bytes() <= backend.vector_bytes()).for_each(|ty| check_shuffles(backend, ty));
        }
    }
}
