//! `mul_add` for the plain functions.
//!
//! A default x86-64 build may not assume the instruction, so `std` calls a library for it, and saves every live float
//! around each call. A test for the instruction costs far less, and the bits are the same.

macro_rules! define_mul_add {
    ($name:ident, $ty:ty, $instruction:literal) => {
        /// `a * b + c`, rounded once.
        #[inline]
        pub fn $name(a: $ty, b: $ty, c: $ty) -> $ty {
            #[cfg(all(target_arch = "x86_64", not(target_feature = "fma")))]
            if std::is_x86_feature_detected!("fma") {
                let mut a = a;
                // SAFETY: the CPU has the instruction, which changes only `a` and the exception flags of MXCSR.
                unsafe {
                    std::arch::asm!(
                        concat!($instruction, " {}, {}, {}"),
                        inout(xmm_reg) a,
                        in(xmm_reg) b,
                        in(xmm_reg) c,
                        options(nomem, nostack),
                    );
                }
                return a;
            } else {
                std::hint::cold_path();
            }
            a.mul_add(b, c)
        }
    };
}

define_mul_add!(mul_add_f32, f32, "vfmadd213ss");
define_mul_add!(mul_add_f64, f64, "vfmadd213sd");
