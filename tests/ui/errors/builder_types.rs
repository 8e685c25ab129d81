use spmd::builder::Builder;

#[spmd::function]
fn double(x: f32) -> f32 {
    2.0 * x
}

fn main() {
    let k = Builder::new("types");
    let (values, i) = (k.param::<&[f32]>("values"), k.dim("i"));
    let x = values.at(i);

    let _ = x + i;
    let _ = values.at(x);
    let _ = k.if_varying(x, || 1, || 2);
    let _ = x.gt(0.0).select::<f32, _, _>(x, i);
    let _ = i.sqrt();
    let _ = k.helper::<double>().call((i,));
}
