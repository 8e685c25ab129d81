#[spmd::function(fma)]
const fn fused(x: f32) -> f32 {
    x * x + 1.0
}

#[spmd::function]
const fn positive(x: f32) -> f32 {
    x.max(0.0)
}

#[spmd::function]
const fn misspelt(value: u32) -> u32 {
    valeu + 1
}

fn main() {}
