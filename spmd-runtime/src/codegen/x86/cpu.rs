//! The features of an x86-64 CPU that code generation depends on, and their detection.

use std::arch::x86_64::__cpuid;

use once_cell::race::OnceBox;

/// The instructions that code may use. AVX2, FMA, BMI1, BMI2, LZCNT and POPCNT are always among them.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    /// AVX-512 F, BW, CD, DQ and VL.
    pub(super) avx512: bool,
    /// AVX-512 VBMI, VBMI2, BITALG and VPOPCNTDQ.
    pub(super) ice_lake: bool,
    /// Whether a gather is faster than a load for each lane. It is from Sapphire Rapids on, but neither on AMD's CPUs
    /// nor under Intel's microcode against Downfall.
    pub(super) fast_gathers: bool,
    /// Whether software prefetching pays, as on Intel's CPUs. AMD's hardware prefetchers keep up with a stream.
    pub(super) prefetches: bool,
    /// Whether the CPU is emulated by QEMU. As of version 11.1, it reads the inactive lanes of a masked load, and past
    /// the memory operand of a scalar FMA or a `vcvtdq2pd`, and so faults at the end of a buffer.
    pub(super) over_reads: bool,
}

/// A CPU for each set of instructions that selection distinguishes. Any x86-64 host can compile for all of them.
pub static CPU_MODELS: [Cpu; 4] = [Cpu::ZEN_2, Cpu::SKYLAKE_X, Cpu::ZEN_4, Cpu::SAPPHIRE_RAPIDS];

macro_rules! are_detected {
    ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
}

impl Cpu {
    /// AVX2.
    pub const ZEN_2: Self =
        Self { avx512: false, ice_lake: false, fast_gathers: false, prefetches: false, over_reads: false };
    /// The subset of AVX-512 that every CPU with AVX-512 has.
    pub const SKYLAKE_X: Self = Self { avx512: true, fast_gathers: true, prefetches: true, ..Self::ZEN_2 };
    /// AVX-512 with the extensions of Ice Lake, and slow gathers.
    pub const ZEN_4: Self = Self { avx512: true, ice_lake: true, ..Self::ZEN_2 };
    /// AVX-512 with the extensions of Ice Lake, and fast gathers.
    pub const SAPPHIRE_RAPIDS: Self = Self { ice_lake: true, ..Self::SKYLAKE_X };

    /// This CPU limited to AVX2, and this CPU with AVX-512, each if it has the instructions.
    pub(super) fn detect_host() -> &'static [Option<Self>; 2] {
        static HOST: OnceBox<[Option<Cpu>; 2]> = OnceBox::new();
        HOST.get_or_init(|| {
            let hypervisor = __cpuid(0x4000_0000);
            let hypervisor = [hypervisor.ebx, hypervisor.ecx, hypervisor.edx].map(u32::to_le_bytes);
            let avx2 = are_detected!("avx" "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt").then(|| Self {
                prefetches: __cpuid(0).ebx.to_le_bytes() == *b"Genu",
                over_reads: hypervisor.as_flattened() == b"TCGTCGTCGTCG",
                ..Self::ZEN_2
            });
            let ice_lake = are_detected!("avx512vbmi" "avx512vbmi2" "avx512bitalg" "avx512vpopcntdq");
            let avx512 = avx2.filter(|_| are_detected!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"));
            let fast_gathers = are_detected!("avx512fp16");
            Box::new([avx2, avx512.map(|cpu| Self { avx512: true, ice_lake, fast_gathers, ..cpu })])
        })
    }
}
