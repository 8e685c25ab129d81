//! Draws the Mandelbrot set: `cargo run --release --example mandelbrot -- mandelbrot.png`.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use spmd::Dim;
use spmd::ndarray::Array2;

const MAX_ITERATIONS: u32 = 256;
const INSIDE: [u8; 3] = [0, 0, 0];
const PALETTE: [[f32; 3]; 5] =
    [[8.0, 16.0, 72.0], [32.0, 104.0, 200.0], [236.0, 250.0, 252.0], [252.0, 168.0, 16.0], [96.0, 16.0, 48.0]];

/// The region of the complex plane that the image shows.
#[derive(Clone, Copy, spmd::Value)]
struct Window {
    left: f32,
    top: f32,
    pixel: f32,
}

/// Blends the two nearest colours of the palette, which repeats.
#[spmd::function]
fn interpolate_colour(position: f32) -> [u8; 3] {
    let (k, fraction) = (position as usize, position.fract());
    let (from, to) = (PALETTE[k % PALETTE.len()], PALETTE[(k + 1) % PALETTE.len()]);
    let mut rgb = [0; 3];
    for channel in 0..3 {
        rgb[channel] = (from[channel] + (to[channel] - from[channel]) * fraction) as u8;
    }
    rgb
}

#[spmd::kernel]
fn shade(window: Window, row: Dim, column: Dim) -> [u8; 3] {
    let (cx, cy) = (window.left + column as f32 * window.pixel, window.top - row as f32 * window.pixel);
    let (mut x, mut y, mut iterations) = (cx, cy, 0);
    while x * x + y * y < 256.0 && iterations < MAX_ITERATIONS {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        iterations += 1;
    }
    if iterations == MAX_ITERATIONS {
        return INSIDE;
    }
    // The magnitude at escape gives a fractional iteration count, which removes banding.
    let smooth = iterations as f32 + 4.0 - (x * x + y * y).log2().log2();
    interpolate_colour((smooth * 0.12).ln_1p() * 1.5)
}

/// Renders an image of `height` rows, verifies it, and writes it to `file` as a PNG.
fn render_png(height: usize, file: impl Write) -> Result<(), Box<dyn Error>> {
    let (width, window) = (height * 4 / 3, Window { left: -2.3, top: 1.2, pixel: 2.4 / height as f32 });
    let start_time = Instant::now();
    let image = shade::with(window).par().collect([height, width])?;
    let kernel_time = start_time.elapsed();
    let start_time = Instant::now();
    let plain = Array2::from_shape_fn(image.dim(), |(row, column)| shade(window, row, column));
    println!("{width} × {height}: {kernel_time:.2?} on all cores, {:.2?} in a plain loop", start_time.elapsed());
    assert_eq!(image, plain);

    // The set's area is about 1.507. The iteration limit overestimates it slightly.
    let area = image.iter().filter(|&&pixel| pixel == INSIDE).count() as f32 * window.pixel * window.pixel;
    assert!((1.49..1.56).contains(&area), "the area is {area}");

    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.into_raw_vec_and_offset().0.as_flattened())?;
    Ok(writer.finish()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or_else(|| "mandelbrot.png".into());
    let file = File::create(&path).map_err(|error| format!("cannot write {path}: {error}"))?;
    render_png(900, BufWriter::new(file))?;
    println!("wrote {path}");
    Ok(())
}

#[test]
fn area_matches_known_value() -> Result<(), Box<dyn Error>> {
    render_png(240, Vec::new())
}
