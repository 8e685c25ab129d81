//! Filters and sums a Parquet file of trades, in one pass over each batch.
//!
//! ```sh
//! cargo run --release -p spmd-parquet -- trades.parquet --create 1000000
//! cargo run --release -p spmd-parquet -- trades.parquet --above 50000
//! ```

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use argh::FromArgs;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use spmd::Dim;
use spmd::arrow::array::{ArrayRef, BooleanArray, Float64Array, Int32Array, RecordBatch};

/// For a purchase that is worth more than `limit`: 1, and its worth.
#[spmd::kernel]
fn large_purchase(price: &[f64], qty: &[i32], buy: &[bool], limit: f64, i: Dim) -> (u8, f64) {
    let worth = price[i] * qty[i] as f64;
    if buy[i] && worth > limit { (1, worth) } else { (0, 0.0) }
}

const COLUMNS: [&str; 3] = ["price", "qty", "buy"];

/// The number and the total worth of the large purchases. A trade with a null in it is left out.
fn sum_large_purchases(path: &Path, limit: f64) -> Result<(u64, f64)> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let projection = ProjectionMask::columns(reader.parquet_schema(), COLUMNS);
    let (mut count, mut worth) = (0, 0.0);
    for batch in reader.with_projection(projection).with_batch_size(8192).build()? {
        let batch = batch?;
        let [price, qty, buy] =
            COLUMNS.map(|name| batch.column_by_name(name).with_context(|| format!("no column `{name}`")));
        let sums = large_purchase::with_arrow(price?, qty?, buy?, limit).sum()?;
        (count, worth) = (count + sums.0, worth + sums.1);
    }
    Ok((count, worth))
}

/// Returns the price, quantity and side of the synthetic trade in `row`. Some have a null price or side.
fn generate_trade(row: usize) -> (Option<f64>, i32, Option<bool>) {
    let price = 50.0 + (row * 37 % 400) as f64 / 4.0;
    ((row % 50 != 7).then_some(price), (row * 101 % 997) as i32, (row % 333 != 1).then_some(row % 5 < 2))
}

/// Writes `rows` synthetic trades to `path`, which must not exist.
fn create_sample_file(path: &Path, rows: usize) -> Result<()> {
    let trades = || (0..rows).map(generate_trade);
    let columns: [ArrayRef; 3] = [
        Arc::new(Float64Array::from_iter(trades().map(|trade| trade.0))),
        Arc::new(Int32Array::from_iter_values(trades().map(|trade| trade.1))),
        Arc::new(BooleanArray::from_iter(trades().map(|trade| trade.2))),
    ];
    let batch = RecordBatch::try_from_iter(COLUMNS.into_iter().zip(columns))?;
    let mut writer = ArrowWriter::try_new(File::create_new(path)?, batch.schema(), None)?;
    writer.write(&batch)?;
    writer.close()?;
    Ok(())
}

/// Counts and sums the large purchases in a Parquet file with the columns price (f64), qty (i32) and buy (bool).
#[derive(FromArgs)]
struct Arguments {
    /// the file
    #[argh(positional)]
    file: PathBuf,
    /// the worth that a purchase must pass; 100000 unless given
    #[argh(option, default = "100_000.0")]
    above: f64,
    /// first create the file, with this many made-up trades
    #[argh(option)]
    create: Option<usize>,
}

fn main() -> Result<()> {
    let Arguments { file, above, create: rows } = argh::from_env();
    if let Some(rows) = rows {
        create_sample_file(&file, rows).with_context(|| format!("cannot create {}", file.display()))?;
    }
    let (count, worth) = sum_large_purchases(&file, above).with_context(|| format!("cannot sum {}", file.display()))?;
    println!("{count} purchases above {above}, worth {worth:.2} in all");
    Ok(())
}

#[test]
fn sums_match_plain_loop() -> Result<()> {
    let (path, rows) = (std::env::temp_dir().join(format!("spmd-trades-{}.parquet", std::process::id())), 20_000);
    create_sample_file(&path, rows)?;
    let actual = sum_large_purchases(&path, 60_000.0);
    std::fs::remove_file(&path)?;
    let purchases =
        (0..rows).map(generate_trade).filter_map(|(price, qty, buy)| buy?.then_some(price? * f64::from(qty)));
    let large: Vec<_> = purchases.filter(|&worth| worth > 60_000.0).collect();
    // Prices are in quarters, so the sum is exact in any order.
    assert_eq!(actual?, (large.len() as u64, large.iter().sum()));
    assert!(large.len() > 1000);
    Ok(())
}
