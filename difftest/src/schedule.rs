//! Random schedules, as the text of each step. The loops of a generated kernel are `i0` to `i3`.

use fastrand::Rng;

use crate::values::RngExt;

const FACTORS: [usize; 10] = [1, 2, 3, 4, 7, 8, 16, 20, 64, 100];

/// The two loops that splitting `name` leaves.
fn get_split_names(name: &str) -> [String; 2] {
    [format!("{name}o"), format!("{name}i")]
}

/// Splits `loops[index]` by `factor`, and returns the text of that step.
fn split_loop(loops: &mut Vec<String>, index: usize, factor: usize) -> String {
    let [outer, inner] = get_split_names(&loops[index]);
    let step = format!("split({}, {outer}, {inner}, {factor})", loops[index]);
    loops.splice(index..=index, [outer, inner]);
    step
}

/// Whether two loops run along the same axis.
fn is_same_axis(a: &str, b: &str) -> bool {
    a[..2] == b[..2]
}

/// A valid schedule for a kernel with `dims` `Dim`s.
pub fn generate_schedule(rng: &mut Rng, dim_count: usize) -> Vec<String> {
    let (mut loops, mut steps) = (Vec::from_iter((0..dim_count).map(|axis| format!("i{axis}"))), Vec::new());
    if let [.., y, x] = &loops[..]
        && rng.one_in(4)
    {
        steps.push(format!("tile({y}, {x}, {}, {})", rng.pick(&FACTORS), rng.pick(&FACTORS)));
        let ([yo, yi], [xo, xi]) = (get_split_names(y), get_split_names(x));
        loops.splice(dim_count - 2.., [yo, xo, yi, xi]);
    }
    for _ in 0..rng.pick(&[0, 0, 1, 2]) {
        let index = rng.usize(..loops.len());
        steps.push(split_loop(&mut loops, index, rng.pick(&FACTORS)));
    }
    if dim_count > 1 && rng.bool() {
        // The loops of one axis keep their order.
        let mut remaining = loops.clone();
        rng.shuffle(&mut loops);
        for name in &mut loops {
            *name =
                remaining.remove(remaining.iter().position(|other| is_same_axis(other, name)).expect("as many loops"));
        }
        steps.push(format!("reorder({})", loops.join(", ")));
    }
    if !rng.one_in(4) {
        let vector_loop = if rng.one_in(4) { rng.pick(&loops) } else { loops[loops.len() - 1].clone() };
        let mut index = loops.iter().rposition(|name| is_same_axis(name, &vector_loop)).expect("it is one of them");
        if !rng.one_in(4) {
            steps.push(split_loop(&mut loops, index, 1 << rng.u32(1..=6)));
            index += 1;
        }
        steps.push(format!("vectorize({})", loops[index]));
    }
    for _ in 0..rng.pick(&[0, 1, 1, 2]) {
        steps.push(format!("unroll({}, {})", rng.pick(&loops), rng.pick(&[1, 2, 2, 3, 4])));
    }
    steps.extend(rng.one_in(8).then(|| format!("parallel({})", rng.pick(&loops))));
    steps
}

/// Whether `step` may take the elements of a kernel with `dims` `Dim`s out of row-major order.
pub fn may_reorder(step: &str, dim_count: usize) -> bool {
    let vectorizes_outer_axis =
        step.starts_with("vectorize") && !step.starts_with(&format!("vectorize(i{}", dim_count - 1));
    vectorizes_outer_axis || step.starts_with("reorder") || step.starts_with("tile")
}
