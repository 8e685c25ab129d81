//! Genomics, spell checking, chemistry, astronomy and epidemiology: sequences, fingerprints and iterations.

use std::array;
use std::iter::zip;

use spmd::Dim;
use spmd_benches::baseline::Comparison;
use spmd_benches::case::Tolerance::{Exact, Rounding};
use spmd_benches::data::{generate_f32s, generate_f64s, generate_vec};
use spmd_benches::host::{fill_slice, map_slice, run_native};

use crate::N;

pub const CASES: &[fn(&mut Comparison)] =
    &[run_reverse_complement, run_edit_distance, run_tanimoto, run_kepler, run_sir_model];

#[spmd::kernel]
fn complement_reversed(sequence: &[u8], i: Dim) -> u8 {
    match sequence[sequence.len() - 1 - i].to_ascii_uppercase() {
        b'A' => b'T',
        b'C' => b'G',
        b'G' => b'C',
        b'T' => b'A',
        _ => b'N',
    }
}

fn run_reverse_complement(comparison: &mut Comparison) {
    let sequence = &generate_vec(16 * N, || b"ACGTacgtN"[fastrand::usize(..9)])[..];
    let table: [u8; 256] = array::from_fn(|base| complement_reversed(&[base as u8], 0));
    let select_complement = |base: u8| {
        zip(*b"ACGT", *b"TGCA")
            .fold(b'N', |result, (from, to)| if base.to_ascii_uppercase() == from { to } else { result })
    };
    comparison.run_case(
        "genomics/reverse_complement",
        (vec![0; sequence.len()], Exact),
        &|out| complement_reversed::with(sequence).run(out),
        &[
            &|out| {
                run_native(&mut out[..], |out| {
                    zip(out, sequence.iter().rev()).for_each(|(out, &base)| *out = table[usize::from(base)])
                })
            },
            &|out| {
                run_native(&mut out[..], |out| {
                    zip(out, sequence.iter().rev()).for_each(|(out, &base)| *out = select_complement(base))
                })
            },
        ],
    );
}

const MAX_WORD_LENGTH: usize = 16;

#[derive(Clone, Copy, spmd::Value)]
struct Word {
    letters: [u8; MAX_WORD_LENGTH],
    length: usize,
}

#[spmd::kernel]
fn compute_edit_distance(query: &[u8], words: &[Word], i: Dim) -> usize {
    let word = words[i];
    let mut row = [0; MAX_WORD_LENGTH + 1];
    for k in 0..=word.length {
        row[k] = k;
    }
    for (j, &letter) in query.iter().enumerate() {
        let mut diagonal = row[0];
        row[0] = j + 1;
        for k in 0..word.length {
            let cost = if word.letters[k] == letter { 0 } else { 1 };
            let distance = (diagonal + cost).min(row[k] + 1).min(row[k + 1] + 1);
            diagonal = row[k + 1];
            row[k + 1] = distance;
        }
    }
    row[word.length]
}

fn run_edit_distance(comparison: &mut Comparison) {
    let generate_letter = || fastrand::u8(b'a'..=b'h');
    let query = &generate_vec(8, generate_letter)[..];
    let generate_word = || Word { letters: array::from_fn(|_| generate_letter()), length: fastrand::usize(3..=12) };
    let words = &generate_vec(N / 8, generate_word)[..];
    let compute_with_iterators = |word: &Word| {
        let mut row: [usize; MAX_WORD_LENGTH] = array::from_fn(|k| k + 1);
        query.iter().enumerate().fold(word.length, |_, (j, &letter)| {
            let (mut diagonal, mut left) = (j, j + 1);
            for (cell, &other) in zip(&mut row, &word.letters[..word.length]) {
                left = (diagonal + usize::from(other != letter)).min(*cell + 1).min(left + 1);
                diagonal = std::mem::replace(cell, left);
            }
            left
        })
    };
    comparison.run_case(
        "spelling/edit_distance",
        (vec![0; words.len()], Exact),
        &|out| compute_edit_distance::with(query, words).run(out),
        &[&|out| fill_slice(out, |i| compute_edit_distance(query, words, i)), &|out| {
            map_slice(out, words, compute_with_iterators)
        }],
    );
}

/// A molecule's structural features, one to a bit.
type Fingerprint = [u64; 16];

#[spmd::kernel]
fn compute_tanimoto(query: &Fingerprint, molecules: &[Fingerprint], i: Dim) -> f32 {
    let (mut intersection, mut union) = (0, 0);
    for k in 0..16 {
        intersection += (query[k] & molecules[i][k]).count_ones();
        union += (query[k] | molecules[i][k]).count_ones();
    }
    intersection as f32 / union as f32
}

fn run_tanimoto(comparison: &mut Comparison) {
    let generate_fingerprint = || array::from_fn(|_| fastrand::u64(..) & fastrand::u64(..));
    let (query, molecules) = (&generate_fingerprint(), &generate_vec(N / 8, generate_fingerprint)[..]);
    let compute_similarity = |molecule: &Fingerprint| {
        let intersection: u32 = zip(query, molecule).map(|(a, b)| (a & b).count_ones()).sum();
        intersection as f32 / zip(query, molecule).map(|(a, b)| (a | b).count_ones()).sum::<u32>() as f32
    };
    comparison.run_case(
        "chemistry/tanimoto",
        (None::<f32>, Exact),
        &|out| compute_tanimoto::with(query, molecules).max(molecules.len()).map(|max| *out = max),
        &[
            &|out| {
                run_native(out, |out| {
                    *out = (0..molecules.len()).map(|i| compute_tanimoto(query, molecules, i)).reduce(f32::max)
                })
            },
            &|out| run_native(out, |out| *out = molecules.iter().map(compute_similarity).reduce(f32::max)),
        ],
    );
}

/// The eccentric anomaly, by Newton's method on Kepler's equation.
#[spmd::kernel]
fn solve_kepler(mean_anomalies: &[f64], eccentricities: &[f64], i: Dim) -> f64 {
    let (mean_anomaly, eccentricity) = (mean_anomalies[i], eccentricities[i]);
    let mut anomaly = if eccentricity < 0.8 { mean_anomaly } else { std::f64::consts::PI };
    loop {
        let step = (anomaly - eccentricity * anomaly.sin() - mean_anomaly) / (1.0 - eccentricity * anomaly.cos());
        anomaly -= step;
        if step.abs() < 1e-12 {
            return anomaly;
        }
    }
}

fn run_kepler(comparison: &mut Comparison) {
    let mean_anomalies = &generate_f64s(N / 4, 0.0..std::f64::consts::TAU)[..];
    let eccentricities = &generate_f64s(N / 4, 0.0..0.95)[..];
    let solve_with_std = |mean_anomaly: f64, eccentricity: f64| {
        let mut anomaly = if eccentricity < 0.8 { mean_anomaly } else { std::f64::consts::PI };
        loop {
            let (sine, cosine) = anomaly.sin_cos();
            let step = (anomaly - eccentricity * sine - mean_anomaly) / (1.0 - eccentricity * cosine);
            anomaly -= step;
            if step.abs() < 1e-12 {
                return anomaly;
            }
        }
    };
    comparison.run_case(
        "astronomy/kepler",
        (vec![0.0; N / 4], Rounding),
        &|out| solve_kepler::with(mean_anomalies, eccentricities).run(out),
        &[&|out| fill_slice(out, |i| solve_kepler(mean_anomalies, eccentricities, i)), &|out| {
            fill_slice(out, |i| solve_with_std(mean_anomalies[i], eccentricities[i]))
        }],
    );
}

/// The peak infected fraction of an SIR model, by Euler's method with a step of one day.
#[spmd::kernel]
fn find_peak_infection(contact_rates: &[f32], recovery_rates: &[f32], day_count: u32, i: Dim) -> f32 {
    let (mut susceptible, mut infected, mut peak) = (0.999, 0.001, 0.0f32);
    for _ in 0..day_count {
        let infections = contact_rates[i] * susceptible * infected;
        susceptible -= infections;
        infected += infections - recovery_rates[i] * infected;
        peak = peak.max(infected);
    }
    peak
}

fn run_sir_model(comparison: &mut Comparison) {
    /// The scenarios that the second baseline advances together.
    const WIDTH: usize = 32;
    let (contact_rates, recovery_rates) = (&generate_f32s(N / 8, 0.15..0.5)[..], &generate_f32s(N / 8, 0.05..0.15)[..]);
    let day_count = std::hint::black_box(180);
    let advance_batches = |out: &mut [f32]| {
        let rates = zip(contact_rates.as_chunks::<WIDTH>().0, recovery_rates.as_chunks::<WIDTH>().0);
        for (out, (contact_rates, recovery_rates)) in zip(out.as_chunks_mut().0, rates) {
            let [mut susceptible, mut infected, mut peak] = [0.999, 0.001, 0.0f32].map(|value| [value; WIDTH]);
            for _ in 0..day_count {
                for k in 0..WIDTH {
                    let infections = contact_rates[k] * susceptible[k] * infected[k];
                    susceptible[k] -= infections;
                    infected[k] += infections - recovery_rates[k] * infected[k];
                    peak[k] = peak[k].max(infected[k]);
                }
            }
            *out = peak;
        }
    };
    comparison.run_case(
        "epidemiology/sir_model",
        (vec![0.0; N / 8], Exact),
        &|out| find_peak_infection::with(contact_rates, recovery_rates, day_count).run(out),
        &[&|out| fill_slice(out, |i| find_peak_infection(contact_rates, recovery_rates, day_count, i)), &|out| {
            run_native(&mut out[..], advance_batches)
        }],
    );
}
