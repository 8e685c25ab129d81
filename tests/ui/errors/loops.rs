use spmd::Dim;
use spmd::ndarray::ArrayView2;

#[spmd::kernel]
fn iterates_an_image(image: ArrayView2<f32>, _i: Dim) -> f32 {
    let mut sum = 0.0;
    for pixel in image.iter() {
        sum += pixel;
    }
    sum
}

#[spmd::kernel]
fn loops_over_an_image(image: ArrayView2<f32>, _i: Dim) -> f32 {
    let mut sum = 0.0;
    for pixel in image {
        sum += pixel;
    }
    sum
}

fn main() {}
