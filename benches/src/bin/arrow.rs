//! Times fused expressions beside the same ones in Arrow's compute kernels. Both are from the TPC-H queries 1 and 6.

use anyhow::{Result, ensure};
use argh::FromArgs;
use arrow_arith::aggregate::sum;
use arrow_arith::boolean::and;
use arrow_arith::numeric::{add, mul, sub};
use arrow_ord::cmp::{gt_eq, lt, lt_eq};
use arrow_select::filter::FilterBuilder;
use spmd::Dim;
use spmd::arrow::array::cast::AsArray;
use spmd::arrow::array::types::Float64Type;
use spmd::arrow::array::{ArrayRef, BooleanArray, Float64Array, Int32Array};
use spmd_benches::report::{format_number, format_ratio, format_size, format_table, publish_section};
use spmd_benches::timing::{measure_interleaved, repeat_job};

#[spmd::kernel]
fn charge(price: &[f64], discount: &[f64], tax: &[f64], i: Dim) -> f64 {
    price[i] * (1.0 - discount[i]) * (1.0 + tax[i])
}

#[spmd::kernel]
fn selected(day: &[i32], discount: &[f64], qty: &[f64], i: Dim) -> bool {
    day[i] >= 730 && day[i] < 1095 && discount[i] >= 0.05 && discount[i] <= 0.07 && qty[i] < 24.0
}

#[spmd::kernel]
fn revenue(day: &[i32], discount: &[f64], qty: &[f64], price: &[f64], i: Dim) -> f64 {
    if selected(day, discount, qty, i) { price[i] * discount[i] } else { 0.0 }
}

/// Line items, and the expressions in Arrow's kernels.
struct Items {
    day: Int32Array,
    discount: Float64Array,
    price: Float64Array,
    qty: Float64Array,
    tax: Float64Array,
}

impl Items {
    /// Generates `n` rows. Each value is null with probability `nulls`.
    fn new(n: usize, nulls: f64) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut column = |max| Int32Array::from_iter((0..n).map(|_| (rng.f64() >= nulls).then(|| rng.i32(0..=max))));
        let day = column(2555);
        let mut hundredths = |max| column(max).unary(|k| f64::from(k) / 100.0);
        Self { day, discount: hundredths(10), price: hundredths(10_000_000), qty: hundredths(5000), tax: hundredths(8) }
    }

    fn compute_charge(&self) -> Result<ArrayRef> {
        let one = Float64Array::new_scalar(1.0);
        Ok(mul(&mul(&self.price, &sub(&one, &self.discount)?)?, &add(&one, &self.tax)?)?)
    }

    fn compute_selection(&self) -> Result<BooleanArray> {
        let (Self { day, discount, qty, .. }, int, float) = (self, Int32Array::new_scalar, Float64Array::new_scalar);
        let in_year = and(&gt_eq(day, &int(730))?, &lt(day, &int(1095))?)?;
        let in_band = and(&gt_eq(discount, &float(0.05))?, &lt_eq(discount, &float(0.07))?)?;
        Ok(and(&and(&in_year, &in_band)?, &lt(qty, &float(24.0))?)?)
    }

    fn compute_revenue(&self) -> Result<f64> {
        let rows = FilterBuilder::new(&self.compute_selection()?).optimize().build();
        let products = mul(&rows.filter(&self.price)?, &rows.filter(&self.discount)?)?;
        Ok(sum(products.as_primitive::<Float64Type>()).unwrap_or(0.0))
    }
}

/// Reads `columns` in lockstep and computes nothing: a lower bound on the time of any expression over them.
fn read_columns<const N: usize>(columns: [&[f64]; N], day: &[i32]) -> u64 {
    let (columns, day) = (columns.map(|column| column.as_chunks::<16>().0), day.as_chunks::<16>().0);
    let (mut wide, mut narrow) = ([0; 16], [0; 16]);
    for row in 0..columns[0].len() {
        for column in columns {
            wide = std::array::from_fn(|k| wide[k] ^ column[row][k].to_bits());
        }
        if let Some(day) = day.get(row) {
            narrow = std::array::from_fn(|k| narrow[k] ^ day[k]);
        }
    }
    std::hint::black_box((wide, narrow)).0[0]
}

fn measure_expressions(n: usize, nulls: f64) -> Result<[Vec<String>; 3]> {
    let items = &Items::new(n, nulls);
    let Items { day, discount, price, qty, tax } = items;
    let charge = || charge::with_arrow(price, discount, tax).collect();
    let selected = || selected::with_arrow(day, discount, qty).collect();
    let revenue = || revenue::with_arrow(day, discount, qty, price).sum();
    ensure!(&charge()? == items.compute_charge()?.as_primitive(), "`charge` differs");
    ensure!(selected()? == items.compute_selection()?, "`selected` differs");
    ensure!((revenue()? / items.compute_revenue()? - 1.0).abs() < 1e-12, "`revenue` differs");
    let [d, p, q, t] = [discount, price, qty, tax].map(|column| &column.values()[..]);
    let timings = [
        (
            "charge",
            measure_interleaved(
                [
                    &repeat_job(|| items.compute_charge()),
                    &repeat_job(charge),
                    &repeat_job(|| read_columns([p, d, t], &[])),
                ],
                50,
            ),
        ),
        (
            "selected",
            measure_interleaved(
                [
                    &repeat_job(|| items.compute_selection()),
                    &repeat_job(selected),
                    &repeat_job(|| read_columns([d, q], day.values())),
                ],
                50,
            ),
        ),
        (
            "revenue",
            measure_interleaved(
                [
                    &repeat_job(|| items.compute_revenue()),
                    &repeat_job(revenue),
                    &repeat_job(|| read_columns([d, q, p], day.values())),
                ],
                50,
            ),
        ),
    ];
    Ok(timings.map(|(name, times)| {
        let [arrow_time, spmd_time, read] = times.map(|time| format_number(time / n as f64));
        vec![
            name.to_owned(),
            format_size(n),
            format!("{}%", 100.0 * nulls),
            arrow_time,
            spmd_time,
            format_ratio(times[0] / times[1]),
            read,
        ]
    }))
}

/// Times fused expressions beside Arrow's compute kernels.
#[derive(FromArgs)]
struct Arguments {
    /// also put the figures in docs/performance.md
    #[argh(switch)]
    write: bool,
}

fn main() -> Result<()> {
    let Arguments { write } = argh::from_env();
    let cases = [8192, 1 << 20].into_iter().flat_map(|n| [0.0, 0.05].map(|nulls| measure_expressions(n, nulls)));
    let mut rows = cases.collect::<Result<Vec<_>>>()?.concat();
    rows.sort_by(|a, b| a[0].cmp(&b[0]));
    publish_section(
        "arrow",
        &format_table(
            ["expression", "rows", "nulls", "Arrow, ns/row", "spmd, ns/row", "speedup", "only reading, ns/row"],
            rows,
        ),
        write,
    )
}
