use spmd::Dim;

#[spmd::kernel]
fn chooses_a_closure(x: &[f32], i: Dim) -> f32 {
    let double = |v: f32| v * 2.0;
    let chosen = if i > 0 { double } else { panic!() };
    chosen(x[i])
}

#[spmd::kernel]
fn stores_an_iterator(x: &[f32], i: Dim) -> f32 {
    let doubled = x[..i].iter().map(|v| v * 2.0);
    doubled.sum()
}

#[spmd::kernel]
fn reverses_a_count(x: &[f32], i: Dim) -> f32 {
    x.iter().map(|v| v * 2.0).skip(i).rev().sum()
}

fn unmarked(x: f32) -> f32 {
    x
}

#[spmd::kernel]
fn passes_an_unmarked_function(x: &[f32], i: Dim) -> f32 {
    x[..i].iter().copied().map(unmarked).sum()
}

#[spmd::kernel]
fn assigns_a_capture(x: &[f32], i: Dim) -> u32 {
    #[uniform]
    let mut count = 0;
    let mut increment = || count += 1;
    if x[i] > 0.0 {
        increment();
    }
    count
}

mod own_variant {
    #[derive(Clone, Copy, spmd::Value)]
    pub enum Mode {
        None,
    }

    use Mode::None;

    #[spmd::function]
    fn get_mode() -> Mode {
        None
    }
}

fn main() {}
