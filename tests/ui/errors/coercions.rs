use spmd::Dim;

#[derive(Clone, Copy, spmd::Value)]
struct Meters(f32);

#[derive(Clone, Copy, spmd::Value)]
struct Feet(f32);

impl std::ops::Deref for Feet {
    type Target = Meters;

    fn deref(&self) -> &Meters {
        &Meters(0.3048)
    }
}

#[spmd::kernel]
fn if_arms(meters: &[Meters], feet: &[Feet], i: Dim) -> f32 {
    let length = if i == 0 { &meters[i] } else { &feet[i] };
    length.0
}

#[spmd::kernel]
fn match_arms(meters: &Meters, feet: &Feet, i: Dim) -> f32 {
    let length = match i {
        0 => meters,
        _ => feet,
    };
    length.0
}

#[spmd::kernel]
fn array_elements(meters: &Meters, feet: &Feet, i: Dim) -> f32 {
    let lengths = [meters, feet];
    lengths[i].0
}

type FeetRef<'a> = &'a Feet;

#[spmd::function]
fn aliased_parameter(feet: FeetRef) -> f32 {
    let meters: &Meters = feet;
    meters.0
}

#[spmd::kernel]
fn break_values(meters: &Meters, feet: &Feet, i: Dim) -> f32 {
    let length = 'choice: {
        if i == 0 {
            break 'choice meters;
        }
        loop {
            break feet;
        }
    };
    length.0
}

fn main() {}
