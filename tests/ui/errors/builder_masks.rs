use spmd::builder::Builder;

fn main() {
    let k = Builder::new("masks");
    let odd = (k.dim("i") & 1).eq(1);

    let mut count = k.var_uniform(0);
    k.if_varying(odd, || count.set(1), || ());
    k.loop_varying(|_| count.set(2));

    k.loop_uniform(|rounds| {
        k.if_varying(odd, || rounds.break_if(true), || ());
    });
}
