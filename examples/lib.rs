//! The parts of the example programs that tests, benchmarks and fuzz targets also use.

pub mod exit;
pub mod formula;
pub mod regex;

/// The library of the `quickstart` example.
pub mod quickstart {
    pub mod kernels;
}
