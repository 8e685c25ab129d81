use spmd::Dim;

#[derive(Clone, Copy, spmd::Value)]
enum Side {
    Buy,
    Sell,
}

impl PartialEq for Side {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialEq<u8> for Side {
    fn eq(&self, _: &u8) -> bool {
        true
    }
}

#[derive(Clone, Copy, PartialEq, spmd::Value)]
struct Order {
    side: Side,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, spmd::Value)]
struct Point(f32, f32);

#[spmd::kernel]
fn by_hand(sides: &[Side], i: Dim) -> bool {
    sides[i] == Side::Buy
}

#[spmd::kernel]
fn by_hand_inside(orders: &[Order], i: Dim) -> bool {
    orders[i] != orders[0]
}

#[spmd::kernel]
fn with_another_type(sides: &[Side], i: Dim) -> bool {
    sides[i] == 1u8
}

#[spmd::kernel]
fn order_of_structs(points: &[Point], i: Dim) -> bool {
    points[i] < points[0]
}

#[spmd::kernel]
fn slices(a: &[u8], b: &[u8], _i: Dim) -> bool {
    a < b
}

fn main() {}
