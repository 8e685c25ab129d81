//! Navigation, mapping, rendering, animation and robotics: small vectors and matrices.

use std::array;
use std::iter::zip;

use spmd::Dim;
use spmd_benches::baseline::Comparison;
use spmd_benches::case::Tolerance::{Exact, Rounding};
use spmd_benches::data::{generate_f32, generate_vec};
use spmd_benches::host::{fill_slice, map_slice, run_native};

use crate::N;

pub const CASES: &[fn(&mut Comparison)] =
    &[run_haversine, run_point_in_polygon, run_frustum_culling, run_skinning, run_forward_kinematics];

const EARTH_RADIUS_KM: f64 = 6371.0;

#[derive(Clone, Copy, spmd::Value)]
struct Location {
    latitude: f64,
    longitude: f64,
}

#[spmd::kernel]
fn compute_distance(locations: &[Location], origin: Location, i: Dim) -> f64 {
    let (from, to) = (origin.latitude.to_radians(), locations[i].latitude.to_radians());
    let longitude_difference = (locations[i].longitude - origin.longitude).to_radians();
    let a = ((to - from) / 2.0).sin().powi(2) + from.cos() * to.cos() * (longitude_difference / 2.0).sin().powi(2);
    2.0 * EARTH_RADIUS_KM * a.sqrt().asin()
}

fn run_haversine(comparison: &mut Comparison) {
    let generate_location =
        || Location { latitude: generate_f32(-80.0..80.0).into(), longitude: generate_f32(-180.0..180.0).into() };
    let (locations, origin) = (&generate_vec(N, generate_location)[..], generate_location());
    let (from_cosine, haversine) = (origin.latitude.to_radians().cos(), |x: f64| (x.to_radians() / 2.0).sin().powi(2));
    let compute_with_std = |&Location { latitude, longitude }: &Location| {
        let scale = from_cosine * latitude.to_radians().cos();
        let a = haversine(latitude - origin.latitude) + scale * haversine(longitude - origin.longitude);
        2.0 * EARTH_RADIUS_KM * a.sqrt().asin()
    };
    comparison.run_case(
        "navigation/haversine",
        (vec![0.0; N], Rounding),
        &|out| compute_distance::with(locations, origin).run(out),
        &[&|out| fill_slice(out, |i| compute_distance(locations, origin, i)), &|out| {
            map_slice(out, locations, compute_with_std)
        }],
    );
}

#[derive(Clone, Copy, spmd::Value)]
struct Point {
    x: f32,
    y: f32,
}

#[spmd::kernel]
fn is_inside_polygon(polygon: &[Point], points: &[Point], i: Dim) -> bool {
    let (point, mut is_inside) = (points[i], false);
    for k in 0..polygon.len() {
        let (a, b) = (polygon[k], polygon[(k + 1) % polygon.len()]);
        if (a.y > point.y) != (b.y > point.y) && point.x < (b.x - a.x) / (b.y - a.y) * (point.y - a.y) + a.x {
            is_inside = !is_inside;
        }
    }
    is_inside
}

fn run_point_in_polygon(comparison: &mut Comparison) {
    let generate_point = || Point { x: fastrand::f32(), y: fastrand::f32() };
    let (polygon, points) = (&generate_vec(24, generate_point)[..], &generate_vec(N, generate_point)[..]);
    let toggle_by_edge = |out: &mut [bool]| {
        out.fill(false);
        for (a, b) in zip(polygon, polygon.iter().cycle().skip(1)) {
            let slope = (b.x - a.x) / (b.y - a.y);
            for (is_inside, point) in zip(&mut *out, points) {
                *is_inside ^= ((a.y > point.y) != (b.y > point.y)) & (point.x < slope * (point.y - a.y) + a.x);
            }
        }
    };
    comparison.run_case(
        "mapping/point_in_polygon",
        (vec![false; N], Exact),
        &|out| is_inside_polygon::with(polygon, points).run(out),
        &[&|out| fill_slice(out, |i| is_inside_polygon(polygon, points, i)), &|out| {
            run_native(&mut out[..], toggle_by_edge)
        }],
    );
}

#[derive(Clone, Copy, spmd::Value)]
struct Sphere {
    center: [f32; 3],
    radius: f32,
}

#[spmd::kernel]
fn is_visible(planes: &[[f32; 4]; 6], spheres: &[Sphere], i: Dim) -> bool {
    let Sphere { center: [x, y, z], radius } = spheres[i];
    for plane in planes {
        if plane[0] * x + plane[1] * y + plane[2] * z + plane[3] < -radius {
            return false;
        }
    }
    true
}

fn run_frustum_culling(comparison: &mut Comparison) {
    let planes = &array::from_fn(|_| array::from_fn(|k| if k == 3 { 0.5 } else { generate_f32(-0.6..0.6) }));
    let generate_sphere =
        || Sphere { center: array::from_fn(|_| generate_f32(-2.0..2.0)), radius: generate_f32(0.0..0.2) };
    let spheres = &generate_vec(N, generate_sphere)[..];
    let test_all_planes = |&Sphere { center: [x, y, z], radius }: &Sphere| {
        planes.iter().fold(true, |is_visible, [a, b, c, d]| is_visible & (a * x + b * y + c * z + d >= -radius))
    };
    comparison.run_case(
        "rendering/frustum_culling",
        (vec![false; N], Exact),
        &|out| is_visible::with(planes, spheres).run(out),
        &[&|out| fill_slice(out, |i| is_visible(planes, spheres, i)), &|out| map_slice(out, spheres, test_all_planes)],
    );
}

#[derive(Clone, Copy, spmd::Value)]
struct Vertex {
    position: [f32; 3],
    bones: [u8; 4],
    weights: [f32; 4],
}

/// Each bone is an affine transformation, as four columns.
#[spmd::kernel]
fn skin_vertex(bones: &[[[f32; 4]; 4]], vertices: &[Vertex], i: Dim) -> [f32; 4] {
    let vertex = vertices[i];
    let [x, y, z] = vertex.position;
    let mut skinned = [0.0; 4];
    for k in 0..4 {
        let bone = bones[vertex.bones[k] as usize];
        for row in 0..4 {
            skinned[row] += vertex.weights[k] * (bone[0][row] * x + bone[1][row] * y + bone[2][row] * z + bone[3][row]);
        }
    }
    skinned
}

fn run_skinning(comparison: &mut Comparison) {
    let bones = &generate_vec(64, || array::from_fn(|_| array::from_fn(|_| fastrand::f32())))[..];
    let vertices = &generate_vec(N, || Vertex {
        position: array::from_fn(|_| fastrand::f32()),
        bones: array::from_fn(|_| fastrand::u8(..64)),
        weights: array::from_fn(|_| fastrand::f32()),
    })[..];
    let blend_columns = |vertex: &Vertex| {
        let [x, y, z] = vertex.position;
        zip(vertex.bones, vertex.weights).fold([0.0; 4], |sum, (bone, weight)| {
            let [a, b, c, d]: [[f32; 4]; 4] = bones[usize::from(bone)];
            array::from_fn(|row| sum[row] + weight * (a[row] * x + b[row] * y + c[row] * z + d[row]))
        })
    };
    comparison.run_case(
        "animation/skinning",
        (vec![[0.0; 4]; N], Exact),
        &|out| skin_vertex::with(bones, vertices).run(out),
        &[&|out| fill_slice(out, |i| skin_vertex(bones, vertices, i)), &|out| map_slice(out, vertices, blend_columns)],
    );
}

#[spmd::kernel]
fn locate_end_effector(link_lengths: &[f32], poses: &[[f32; 6]], i: Dim) -> [f32; 2] {
    let (mut x, mut y, mut heading) = (0.0, 0.0, 0.0f32);
    for (length, angle) in link_lengths.iter().zip(poses[i]) {
        heading += angle;
        x += length * heading.cos();
        y += length * heading.sin();
    }
    [x, y]
}

fn run_forward_kinematics(comparison: &mut Comparison) {
    let link_lengths = &generate_vec(6, fastrand::f32)[..];
    let poses = &generate_vec(N, || array::from_fn(|_| generate_f32(-1.5..1.5)))[..];
    let locate_with_std = |pose: &[f32; 6]| {
        let (end, _) = zip(link_lengths, pose).fold(([0.0; 2], 0.0f32), |([x, y], heading), (length, angle)| {
            let (sine, cosine) = (heading + angle).sin_cos();
            ([x + length * cosine, y + length * sine], heading + angle)
        });
        end
    };
    comparison.run_case(
        "robotics/forward_kinematics",
        (vec![[0.0; 2]; N], Rounding),
        &|out| locate_end_effector::with(link_lengths, poses).run(out),
        &[&|out| fill_slice(out, |i| locate_end_effector(link_lengths, poses, i)), &|out| {
            map_slice(out, poses, locate_with_std)
        }],
    );
}
