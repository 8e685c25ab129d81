//! Detects the edges in an image: `cargo run --release --example sobel -- photo.png edges.png`.

use std::error::Error;
use std::io::Cursor;
use std::process::ExitCode;
use std::{env, fs};

use spmd::Dim;
use spmd::ndarray::{Array2, ArrayView2, ArrayView3};

/// The brightness of a pixel that is grey or RGB, with or without alpha.
#[spmd::kernel]
fn brightness(image: ArrayView3<u8>, y: Dim, x: Dim) -> u8 {
    if image.dim().2 < 3 {
        return image[[y, x, 0]];
    }
    let (r, g, b) = (image[[y, x, 0]] as u16, image[[y, x, 1]] as u16, image[[y, x, 2]] as u16);
    ((77 * r + 150 * g + 29 * b) >> 8) as u8
}

/// Three neighbours in a row. Past the border, the last pixel repeats.
#[spmd::function]
fn load_neighbours(grey: ArrayView2<u8>, y: usize, x: usize) -> [i16; 3] {
    let (left, right) = (x.saturating_sub(1), (x + 1).min(grey.ncols() - 1));
    [grey[[y, left]].into(), grey[[y, x]].into(), grey[[y, right]].into()]
}

/// The length of the gradient.
#[spmd::kernel]
fn sobel(grey: ArrayView2<u8>, y: Dim, x: Dim) -> u8 {
    let above = load_neighbours(grey, y.saturating_sub(1), x);
    let level = load_neighbours(grey, y, x);
    let below = load_neighbours(grey, (y + 1).min(grey.nrows() - 1), x);
    let across = (above[2] + 2 * level[2] + below[2] - above[0] - 2 * level[0] - below[0]) as f32;
    let down = (below[0] + 2 * below[1] + below[2] - above[0] - 2 * above[1] - above[2]) as f32;
    (across * across + down * down).sqrt() as u8 // saturates at 255
}

/// Decodes a PNG of any colour type to greyscale.
fn decode_png(file: &[u8]) -> Result<Array2<u8>, Box<dyn Error>> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut samples = vec![0; reader.output_buffer_size().ok_or("the picture is too large")?];
    let frame = reader.next_frame(&mut samples)?;
    let (rows, columns) = (frame.height as usize, frame.width as usize);
    let image = ArrayView3::from_shape((rows, columns, frame.color_type.samples()), &samples)?;
    Ok(brightness::with(image).collect([rows, columns])?)
}

fn encode_png(
    samples: &[u8],
    (rows, columns): (usize, usize),
    color: png::ColorType,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, columns as u32, rows as u32);
    encoder.set_color(color);
    encoder.write_header()?.write_image_data(samples)?;
    Ok(file)
}

/// Applies the Sobel filter to the PNG in `file`, and returns the result as a PNG.
fn detect_edges(file: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let grey = decode_png(file)?;
    let edges = sobel::with(grey.view()).par().collect(grey.dim())?;
    assert!(edges.indexed_iter().all(|((y, x), &edge)| edge == sobel(grey.view(), y, x)));
    encode_png(&edges.into_raw_vec_and_offset().0, grey.dim(), png::ColorType::Grayscale)
}

fn run() -> Result<(), String> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [input, output] = &arguments[..] else { return Err("usage: sobel INPUT.png OUTPUT.png".into()) };
    let file = fs::read(input).map_err(|error| format!("cannot read {input}: {error}"))?;
    let edges = detect_edges(&file).map_err(|error| format!("cannot filter {input}: {error}"))?;
    fs::write(output, edges).map_err(|error| format!("cannot write {output}: {error}"))
}

fn main() -> ExitCode {
    run().inspect_err(|message| eprintln!("{message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[test]
fn step_edge_has_four_times_its_contrast() -> Result<(), Box<dyn Error>> {
    let image = Array2::from_shape_fn((9, 150), |(_, x)| if x < 70 { [10; 3] } else { [40; 3] });
    let file = encode_png(image.as_slice().unwrap().as_flattened(), image.dim(), png::ColorType::Rgb)?;
    let line = Array2::from_shape_fn(image.dim(), |(_, x)| if x == 69 || x == 70 { 120 } else { 0 });
    assert_eq!(decode_png(&detect_edges(&file)?)?, line);
    assert!(detect_edges(b"not a picture").is_err());
    Ok(())
}
