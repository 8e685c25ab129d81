//! Derived structs and enums, tuples, and several outputs.

use spmd::Dim;

use crate::check;
use crate::inputs::{N, floats, ints, random};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, spmd::Value)]
enum Kind {
    Call,
    Put,
    Future,
}

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
#[repr(i16)]
enum Step {
    Down = -300,
    Flat = 0,
    Up = 1 << 9,
    Further,
}

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
struct Point {
    x: f32,
    y: f32,
}

impl Point {
    const ORIGIN: Self = Self { x: 0.0, y: -0.0 };
}

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
struct Metres(f64);

/// Has padding, and fields that rustc reorders.
#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
struct Contract {
    live: bool,
    strike: f64,
    kind: Kind,
    lots: i16,
    corners: [Point; 2],
    tag: (u8, Metres),
}

fn create_contracts() -> Vec<Contract> {
    random(1, |word| Contract {
        live: word & 1 == 1,
        strike: (word >> 56) as f64,
        kind: [Kind::Call, Kind::Put, Kind::Future][word as usize % 3],
        lots: (word >> 8) as i16 / 4,
        corners: [3, 17].map(|shift| Point { x: (word >> shift) as i8 as f32, y: shift as f32 }),
        tag: (word as u8, Metres((word % 10) as f64)),
    })
}

#[test]
fn fields_of_slice_elements() {
    #[spmd::kernel]
    fn compute_payoff(book: &[Contract], spot: f64, i: Dim) -> f64 {
        let c = &book[i];
        if !c.live {
            return c.tag.1.0 + book[c.tag.0 as usize].corners[i % 2].x as f64;
        }
        let unit = match c.kind {
            Kind::Call => (spot - c.strike).max(0.0),
            Kind::Put => (c.strike - spot).max(0.0),
            Kind::Future => spot - c.strike,
        };
        unit * c.lots as f64
    }
    let book = create_contracts();
    check!(compute_payoff(&book, 100.0), N);
}

#[test]
fn structs_are_built_changed_and_returned() {
    #[spmd::kernel]
    fn amend_contract(book: &[Contract], i: Dim) -> Contract {
        let mut c = book[i];
        let before = c;
        if c.kind == Kind::Put {
            c.lots = -c.lots;
            c.corners[i % 2].y += 1.0;
        } else if c.live {
            let strike = c.strike * 2.0;
            c = Contract { strike, kind: Kind::Put, ..book[0] };
        }
        c.corners[0] = if i % 3 == 0 { Point::ORIGIN } else { Point { y: before.corners[1].x, x: 1.0 } };
        c.tag.1 = Metres(before.strike);
        c
    }
    let book = create_contracts();
    check!(amend_contract(&book), N);
}

#[test]
fn structs_are_parameters_at_each_rate() {
    #[spmd::kernel]
    fn compute_distance(#[constant] fixed: Contract, given: Contract, shift: Point, x: &[f32], i: Dim) -> (f32, i16) {
        let corner = if fixed.live { fixed.corners[i % 2] } else { given.corners[i % 2] };
        ((corner.x - x[i]) * shift.y, fixed.lots + given.lots)
    }
    let (book, x) = (create_contracts(), floats(1));
    for &fixed in &book[..4] {
        check!(compute_distance[fixed](book[9], book[5].corners[0], &x), N);
    }
}

#[test]
fn enums_compare_and_cast() {
    #[spmd::kernel]
    fn apply_step(steps: &[Step], book: &[Contract], expected_kind: Kind, i: Dim) -> (i32, u8, usize, [bool; 3], Step) {
        let (step, kind) = (steps[i], book[i].kind);
        let next = if step != Step::Flat { Step::Further } else { Step::Down };
        let tests = [kind == expected_kind, kind < Kind::Future, next == step];
        (step as i32 + Step::Down as i32, step as u8, [10, 20, 30][kind as usize], tests, next)
    }
    let steps = random(2, |word| [Step::Down, Step::Flat, Step::Up, Step::Further][word as usize % 4]);
    let book = create_contracts();
    check!(apply_step(&steps, &book, Kind::Put), N);
}

#[test]
fn tuples_and_arrays_compare() {
    #[spmd::kernel]
    fn compare(x: &[i32], book: &[Contract], i: Dim) -> [bool; 4] {
        let (a, b) = (x[i] % 2, x[i] % 3);
        [(a, b) == (0, 0), [a, b] != [b, a], (a, b) < (0, 1), book[i].tag.1.0 == 3.0]
    }
    let (x, book) = (ints(1), create_contracts());
    check!(compare(&x, &book), N);
}

#[test]
fn unusual_layouts() {
    #[derive(Clone, Copy, Debug, spmd::Value)]
    #[repr(C, packed)]
    struct Packed {
        flag: u8,
        value: u32,
    }

    #[derive(Clone, Copy, Debug, spmd::Value)]
    #[repr(align(32))]
    struct Aligned(u16);

    #[derive(Clone, Copy, Debug, spmd::Value)]
    struct Nothing;

    #[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
    enum Only {
        One,
    }

    #[derive(Clone, Copy, Debug, spmd::Value)]
    struct Pair<T> {
        r#type: T,
        rest: [T; 2],
    }

    #[spmd::kernel]
    fn convert(packed: &[Packed], aligned: &[Aligned], only: Only, i: Dim) -> (Packed, Aligned, Nothing, Pair<u32>) {
        let Packed { flag, value } = packed[i];
        let pair = Pair { r#type: value, rest: [only as u32, (only == Only::One) as u32] };
        (Packed { flag: !flag, value: pair.r#type ^ pair.rest[1] }, Aligned(aligned[i].0 / 2), Nothing, pair)
    }
    let packed = random(1, |word| Packed { flag: word as u8, value: (word >> 8) as u32 });
    let aligned = random(2, |word| Aligned(word as u16));
    check!(convert(&packed, &aligned, Only::One), N);
}

#[test]
fn eight_outputs_of_every_size() {
    #[spmd::kernel]
    fn split_outputs(x: &[i32], i: Dim) -> (bool, i8, u16, f32, f64, Kind, [u8; 3], (Point, u64)) {
        let v = x[i];
        let kind = if v > 0 { Kind::Call } else { Kind::Future };
        (v < 9, v as i8, v as u16, v as f32, 0.25, kind, [v as u8, 1, i as u8], (Point::ORIGIN, i as u64))
    }
    let x = ints(1);
    check!(split_outputs(&x), N);
}

#[test]
fn slices_of_tuples_and_of_bools() {
    #[spmd::kernel]
    fn apply_mask(pairs: &[(u8, f64)], mask: &[bool], i: Dim) -> f64 {
        let (count, value) = pairs[i];
        if mask[i] || mask[count as usize] { value } else { pairs[count as usize].1 }
    }
    let (pairs, mask) = (random(1, |word| (word as u8, (word >> 40) as f64)), random(2, |word| word % 3 == 0));
    check!(apply_mask(&pairs, &mask), N);
}
