use spmd::Dim;

#[spmd::kernel]
fn from_data(x: &[f32], s: f32, i: Dim) -> f32 {
    let v = x[i];
    #[uniform]
    let twice = v * 2.0;
    #[constant]
    let gain = s + 1.0;
    twice * gain
}

#[spmd::kernel]
fn through_a_branch(x: &[f32], i: Dim) -> u32 {
    #[uniform]
    let mut n = 0;
    if x[i] > 0.0 {
        n += 1;
    }
    n
}

#[spmd::kernel]
fn through_a_break(x: &[f32], i: Dim) -> u32 {
    #[uniform]
    let mut n = 0;
    for _ in 0..8 {
        if x[i] > 0.0 {
            break;
        }
        n += 1;
    }
    n
}

#[spmd::kernel]
fn through_a_continue(x: &[f32], i: Dim) -> u32 {
    #[uniform]
    let mut n = 0;
    for k in 0..8 {
        if x[i + k] > 0.0 {
            continue;
        }
        n += 1;
    }
    n
}

#[spmd::kernel]
fn through_a_back_edge(x: &[f32], i: Dim) -> f32 {
    let mut last = 0.0;
    for _ in 0..8 {
        #[uniform]
        if last > 1.0 {
            last = 0.0;
        }
        last += x[i];
    }
    last
}

#[spmd::kernel]
fn loops_and_matches(n: u32, #[previous] old: u32, _i: Dim) -> u32 {
    let mut sum = 0;
    #[constant]
    for k in 0..n {
        sum += k;
    }
    #[uniform]
    while sum < old {
        sum *= 2;
    }
    #[constant]
    match n {
        0 => sum,
        _ => 1,
    }
}

#[spmd::function]
fn in_a_helper(x: f32) -> f32 {
    #[uniform]
    if x > 0.0 { x } else { 0.0 }
}

fn main() {
    // No error follows from these.
    from_data::with(&[1.0], 1.0).run(&mut [0.0]).unwrap();
    let _: spmd::Compiled<from_data> = from_data::compile(&spmd::Options::default()).unwrap();
    in_a_helper(from_data(&[1.0], 1.0, 0));
}
