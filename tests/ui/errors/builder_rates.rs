use spmd::builder::Builder;

fn main() {
    let k = Builder::new("rates");
    let (x, limit) = (k.param::<&[f32]>("x").at(k.dim("i")), k.param::<f32>("limit"));

    k.if_uniform(x.gt(limit), || x, || limit);
    k.var_uniform(limit).set(x);
    k.loop_uniform(|rounds| rounds.break_if(x.gt(limit)));
    k.for_uniform(0, x.cast::<u32>(), |_, _| {});

    let mut total = limit;
    total += x;
}
