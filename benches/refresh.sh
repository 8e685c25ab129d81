#!/bin/sh
# Measures again, and rewrites the tables of docs/performance.md and the chart.
set -eu
cd "$(dirname "$0")"
cargo build --release --bins
for program in compare constructs overheads; do
    cargo run --release --quiet --bin "$program" -- --write
done
cargo run --release --quiet --features arrow --bin arrow -- --write
