//! Helpers, math and structs in built kernels, beside the same code under the macro.

use spmd::builder::{Builder, DynBuilder};
use spmd::dynamic::{ParamKind, Scalar};
use spmd::{Dim, Error};

use crate::typed::{N, assert_elements_match, generate_floats};

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
enum Side {
    Buy,
    Sell,
}

#[derive(Clone, Copy, Debug, PartialEq, spmd::Value)]
struct Order {
    side: Side,
    price: f32,
    lots: [u16; 2],
}

#[spmd::function]
fn find_first_above(values: &[f32], limit: f32, #[uniform] step: usize) -> (usize, bool) {
    for j in (0..values.len()).step_by(step) {
        if values[j] > limit {
            return (j, true);
        }
    }
    (0, false)
}

#[spmd::function]
fn compute_cost(order: &Order) -> f32 {
    order.price * f32::from(order.lots[0] + order.lots[1])
}

#[test]
fn a_helper_is_called_under_a_varying_condition() {
    let (k, data) = (Builder::new("search"), generate_floats());
    let (x, i) = (k.param::<&[f32]>("x"), k.dim("i"));
    let search = k.helper::<find_first_above>();
    let (index, found) =
        k.if_varying((i & 1).eq(1), || search.call((x.slice(i, x.len()), x.at(i), 2)), || (7, true)).split();
    assert_elements_match(&k.finish(found.select(index, N)).unwrap(), &[(&data).into()], |i| {
        let (index, found) = if i & 1 == 1 { find_first_above(&data[i..], data[i], 2) } else { (7, true) };
        if found { index } else { N }
    });
}

#[test]
fn the_dynamic_layer_checks_the_arguments_of_a_helper() -> Result<(), Error> {
    let (b, data) = (DynBuilder::new("search"), generate_floats());
    let (x, one) = (b.param("x", ParamKind::Slice, Scalar::F32)?, b.literal(1usize)?);
    let limit = b.index(x, b.dim("i")?)?;
    assert_eq!(b.call::<find_first_above, _, _>(&[x, one, one]).unwrap_err().to_string(), "expected `f32`, not `u64`");
    assert!(b.call::<find_first_above, _, _>(&[x]).unwrap_err().to_string().ends_with("find_first_above` is 3, not 1"));
    let index = b.field(b.call::<find_first_above, _, _>(&[x, limit, one])?, "0")?;
    assert_elements_match(&b.finish(&[index])?, &[(&data).into()], |i| find_first_above(&data, data[i], 1).0);
    Ok(())
}

#[test]
fn structs_and_enums_are_read_passed_and_made() {
    let order = |(i, price)| Order { side: [Side::Buy, Side::Sell][i % 2], price, lots: [i as u16, 3] };
    let (k, orders) =
        (Builder::new("orders"), generate_floats().into_iter().enumerate().map(order).collect::<Vec<_>>());
    let order = k.param::<&[Order]>("orders").at(k.dim("i"));
    let fields =
        (k.literal(Side::Buy), k.helper::<compute_cost>().call((order.by_ref(),)), order.field::<[u16; 2]>("lots"));
    let sells = order.field::<Side>("side").eq(k.literal(Side::Sell));
    let kernel = k.finish(sells.select(k.structure::<Order, _, _>(fields), order)).unwrap();
    assert_elements_match(&kernel, &[(&orders).into()], |i| match orders[i] {
        order if order.side == Side::Sell => Order { side: Side::Buy, price: compute_cost(&order), ..order },
        order => order,
    });

    let price = k.param::<&[Order]>("orders").at(k.dim("i")).field::<f64>("price");
    assert!(k.finish(price).unwrap_err().to_string().starts_with("expected `f64`, not `f32`"));
}

#[spmd::kernel]
fn wave(x: &[f32], i: Dim) -> f64 {
    let (x, (sin, cos)) = (x[i], x[i].sin_cos());
    f64::from(x.exp().powf(0.3) + sin.atan2(cos)).ln_1p().powi(3).max(0.0) + spmd::math::norm_cdf(f64::from(x))
}

#[test]
fn math_has_the_bits_that_it_has_under_the_macro() {
    let (k, data) = (Builder::new("wave"), generate_floats());
    let x = k.param::<&[f32]>("x").at(k.dim("i"));
    let (sin, cos) = x.sin_cos().split();
    let result =
        (x.exp().powf(0.3) + sin.atan2(cos)).cast::<f64>().ln_1p().powi(3).max(0.0) + x.cast::<f64>().norm_cdf();
    assert_elements_match(&k.finish(result).unwrap(), &[(&data).into()], |i| wave(&data, i));
}

#[test]
fn random_draws_are_helpers_too() {
    let k = Builder::new("draws");
    let draw = k.helper::<spmd::random::uniform_f32>().call((42, k.dim("i").cast(), 1));
    assert_elements_match(&k.finish(draw).unwrap(), &[], |i| spmd::random::uniform_f32(42, i as u64, 1));
}
