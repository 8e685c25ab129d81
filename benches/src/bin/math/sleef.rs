//! Calls SLEEF's vector functions, from its shared library.

use anyhow::{Context, Result};
use libloading::Library;
use spmd::Target;

use crate::functions::Map;

/// The loaded library.
pub struct Sleef(Library);

impl Sleef {
    /// Loads the file that `SLEEF` names, or else the system's.
    pub fn load() -> Result<Self> {
        let path = std::env::var_os("SLEEF").unwrap_or_else(|| "libsleef.so.3".into());
        // SAFETY: loading SLEEF has no preconditions.
        let library = unsafe { Library::new(path) };
        library.map(Self).context(
            "SLEEF is skipped: install it (`apt install libsleef3`, or `micromamba install -c conda-forge sleef`), \
             or set SLEEF to the path of libsleef.so",
        )
    }

    /// SLEEF's `function` for the float type `T`, in an accuracy `class` such as `u10`, with the vectors of `target`.
    #[cfg(target_arch = "x86_64")]
    pub fn find_function<T: 'static>(&self, function: &str, class: &str, target: Target) -> Option<Map<'_, T>> {
        use std::arch::x86_64::{__m256, __m512};

        macro_rules! load_for_vector {
            ($vector:ty, $feature:literal) => {{
                // A function of one argument ignores the second register.
                #[expect(improper_ctypes_definitions, reason = "vectors are passed in registers, as in C")]
                type Function = unsafe extern "C" fn($vector, $vector) -> $vector;

                #[target_feature(enable = $feature)]
                fn apply<T>(function: Function, x: &[T], y: &[T], out: &mut [T]) {
                    let lanes = size_of::<$vector>() / size_of::<T>();
                    for ((x, y), out) in
                        x.chunks_exact(lanes).zip(y.chunks_exact(lanes)).zip(out.chunks_exact_mut(lanes))
                    {
                        // SAFETY: each chunk is one vector of floats, and the function only computes.
                        unsafe {
                            let [x, y] = [x.as_ptr().cast::<$vector>(), y.as_ptr().cast()];
                            let result = function(x.read_unaligned(), y.read_unaligned());
                            out.as_mut_ptr().cast::<$vector>().write_unaligned(result);
                        }
                    }
                }

                let kind = if size_of::<T>() == 4 { 'f' } else { 'd' };
                let name =
                    format!("Sleef_{function}{kind}{}_{class}{}", size_of::<$vector>() / size_of::<T>(), $feature);
                // SAFETY: SLEEF's functions of this name take and return this vector.
                let function = *unsafe { self.0.get::<Function>(name.as_bytes()) }.ok()?;
                // SAFETY: the target is available, and so is its feature.
                Some(Box::new(move |x, y, out| unsafe { apply(function, x, y, out) }))
            }};
        }
        match target {
            Target::Avx512 if target.is_available() => load_for_vector!(__m512, "avx512f"),
            Target::Avx2 if target.is_available() => load_for_vector!(__m256, "avx2"),
            _ => None,
        }
    }

    /// SLEEF is compared only on x86-64.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn find_function<T: 'static>(&self, _function: &str, _class: &str, _target: Target) -> Option<Map<'_, T>> {
        None
    }
}
