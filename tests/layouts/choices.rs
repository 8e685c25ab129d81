//! The traversal that each typical layout gets. Results alone cannot show it, since all traversals agree.

use spmd::dynamic::DynKernel;
use spmd::ndarray::{ArrayView2, ArrayView3};
use spmd::{Dim, Kernel, Target};
use spmd_ir::pipeline::Request;
use spmd_ir::ssa::KernelBody;
use spmd_ir::target::{Sink, Variant};
use spmd_ir::traversal::{CallLayout, Merge, Stride, ViewLayout, choose_traversal};

/// The order of the axes, the merges, and the axis to which tiles are transposed.
type Choice = (Vec<u8>, Vec<Merge>, Option<u8>);

/// Asserts the traversal of `run` over `shape` on each compiling target, for one view and one output.
#[track_caller]
fn assert_choice<K: Kernel>(shape: &[u64], [input_strides, output_strides]: [&[i64]; 2], expected: Choice) {
    let classify = |strides: &[i64]| {
        std::array::from_fn(|axis| strides.get(axis).map_or(Stride::Unknown, |&stride| Stride::classify(stride, shape)))
    };
    let mut layout = CallLayout { can_reorder: true, ..CallLayout::default() };
    layout.set_range(&[0; 4], shape);
    layout.views.push(ViewLayout { strides: classify(input_strides), ..ViewLayout::default() });
    layout.outputs.push(classify(output_strides));
    let body = KernelBody::new(DynKernel::of::<K>().unwrap().graph()).unwrap();
    for machine in Target::ALL.into_iter().filter_map(Target::backend) {
        let variant = Variant { strided_params: !0, ..Variant::default() };
        let request = Request { body: &body, constants: &[], sink: Sink::Store, variant, nest: None, machine };
        let traversal = choose_traversal(&request, &layout).expect("some traversal beats row-major order").traversal;
        assert_eq!((traversal.order.to_vec(), traversal.merges.to_vec(), traversal.transposed_axis), expected);
    }
}

#[test]
fn channels_are_collapsed_or_unrolled() {
    #[spmd::kernel]
    fn blur(image: ArrayView3<u8>, y: Dim, x: Dim, c: Dim) -> u8 {
        let mut sum = 0u16;
        for k in 0..7 {
            sum += image[[y, (x as isize + k - 3).clamp(0, image.dim().1 as isize - 1) as usize, c]] as u16;
        }
        (sum >> 3) as u8
    }

    #[spmd::kernel]
    fn add_left(image: ArrayView3<u8>, y: Dim, x: Dim, c: Dim) -> u8 {
        image[[y, x, c]] + image[[y, if x > 0 { x - 1 } else { 0 }, c]]
    }

    #[spmd::kernel]
    fn reverse_channels(image: ArrayView3<u8>, y: Dim, x: Dim, c: Dim) -> u8 {
        image[[y, x, 2 - c]]
    }

    let (shape, strides) = (&[720, 1280, 3], [&[3840, 3, 1][..]; 2]);
    assert_choice::<blur>(shape, strides, (vec![0, 1, 2], vec![Merge::Collapse], None));
    assert_choice::<add_left>(shape, strides, (vec![0, 1, 2], vec![Merge::Collapse], None));
    assert_choice::<reverse_channels>(shape, strides, (vec![0, 1, 2], vec![Merge::Unroll], None));
}

#[test]
fn lanes_follow_the_contiguous_axis() {
    #[spmd::kernel]
    fn square(a: ArrayView2<f32>, y: Dim, x: Dim) -> f32 {
        a[[y, x]] * a[[y, x]]
    }

    assert_choice::<square>(&[200, 300], [&[1, 200], &[1, 200]], (vec![1, 0], vec![Merge::Collapse], None));
    assert_choice::<square>(&[200, 300], [&[1, 200], &[300, 1]], (vec![1, 0], vec![], Some(1)));
    assert_choice::<square>(&[200, 3], [&[1, 200], &[3, 1]], (vec![0, 1], vec![Merge::Unroll], None));
    assert_choice::<square>(&[500, 1], [&[7, 1], &[1, 1]], (vec![1, 0], vec![], None));
}
