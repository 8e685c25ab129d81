use spmd::Dim;

#[spmd::kernel]
fn several(x: &[f32], i: Dim) -> f32 {
    let mut list = Vec::new();
    list.push(x[i]);
    let more = vec![1.0; 4];
    println!("{i}");
    list[0] + more[0]
}

#[spmd::kernel]
fn borrows(x: &[u32], i: Dim) -> u32 {
    let (mut a, mut b) = (x[i], 1);
    std::mem::swap(&mut a, &mut (b + 1));
    let place = &mut a;
    *place += unsafe { *x.get_unchecked(i) };
    let range = 0..4;
    let wide = a as u128;
    match (a, b) {
        (0, n) => n + range.start + wide as u32,
        _ => u32::from('a'),
    }
}

#[spmd::kernel]
fn misplaced(x: &[f32], i: Dim) -> f32 {
    #[previous]
    let old = x[i];
    #[uniform]
    {
        old
    }
}

fn main() {}
