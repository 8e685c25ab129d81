//! Searches for performance cliffs: times every combination of kernel form, ending, element type, layout and shape
//! beside safe Rust on the same views.
//!
//! A case is named `form/ending/type/layout/ROWSxCOLUMNS`.

mod cases;
mod layout;
mod loops;

use layout::Layout;
use spmd_benches::baseline::Comparison;

/// The number of elements. The inputs and the output together fit an L2 cache, for elements of up to four bytes.
const N: usize = 3 << 14;
const SHAPES: [(usize, usize); 6] = [(1, N), (3, N / 3), (192, N / 192), (N / 16, 16), (N / 3, 3), (N, 1)];

fn main() -> anyhow::Result<()> {
    let mut comparison = Comparison::from_env();
    for run_cases in cases::BY_ELEMENT_TYPE {
        for layout in Layout::ALL {
            SHAPES.into_iter().for_each(|shape| run_cases(&mut comparison, layout, shape));
        }
    }
    comparison.print_report(10)
}
