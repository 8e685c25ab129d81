//! The `regex` example, compared with the `regex` crate.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use spmd::{Options, Target};
use spmd_examples::regex::column::Column;
use spmd_examples::regex::matcher;
use spmd_examples::regex::pattern::{MAX_LEN, Pattern};

/// Checks `pattern` on `strings`, on every target, and returns the number of matches.
fn assert_matches_oracle(pattern: &str, strings: &[impl AsRef<str>]) -> usize {
    let oracle = regex::Regex::new(&format!("^(?:{pattern})$")).unwrap();
    let expected: Vec<bool> = strings.iter().map(|string| oracle.is_match(string.as_ref())).collect();
    let column = Column::new(strings.iter().map(AsRef::as_ref)).unwrap();
    let kernel = matcher::build_kernel(&Pattern::parse(pattern).unwrap()).unwrap();
    for target in Target::available() {
        let code = kernel.compile(&Options::default().target(target), &[]).unwrap();
        let actual = code.with(&matcher::create_arguments(&column)).collect::<bool>(column.row_count()).unwrap();
        let mismatch = (0..actual.len()).find(|&row| actual[row] != expected[row]);
        assert_eq!(mismatch.map(|row| strings[row].as_ref()), None, "for the pattern {pattern:?} on {target}");
    }
    expected.iter().filter(|&&matches| matches).count()
}

/// Every string of `a` and `b` with at most six letters, and longer ones that repeat the shortest.
fn generate_samples() -> Vec<String> {
    let spell = |bits: u32| (0..bits.ilog2()).map(|k| ['a', 'b'][(bits >> k & 1) as usize]).collect::<String>();
    let long = (2..16).flat_map(|bits| {
        [spell(bits).repeat(16), spell(bits).repeat(11) + "b", "a".to_owned() + &spell(bits).repeat(15)]
    });
    (1..128).map(spell).chain(long).collect()
}

#[test]
fn backtracking_and_empty_repetitions() {
    for pattern in ["a*ab", "(a*)*b", "(a*b*)*", "()*", "", "(a|)+b", "(a?)*a", "(ab|a)(ba|a)*", "a+?", "((a*)+b)*a**"]
    {
        assert!(assert_matches_oracle(pattern, &generate_samples()) > 0, "{pattern}");
    }
}

#[test]
fn match_is_anchored_at_every_length() {
    let text = "b".to_owned() + &"an".repeat(40);
    let prefixes: Vec<_> = (0..=text.len()).map(|len| &text[..len]).collect();
    assert_eq!(assert_matches_oracle("b(an)*", &prefixes), 41);
    let corrupted: Vec<_> = (0..text.len()).map(|index| [&text[..index], "\0", &text[index + 1..]].concat()).collect();
    assert_eq!(assert_matches_oracle("b(an)*", &corrupted), 0);
    assert_eq!(assert_matches_oracle("b(an)*", &[""; 0]), 0);
}

#[test]
fn repetition_applies_to_multibyte_character_and_escapes_are_literal() {
    assert_eq!(assert_matches_oracle(r"é*\*\(", &["*(", "éé*(", "é(", "e*("]), 2);
}

fn generate_patterns() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["a", "b", "a", "b", ""][..]).prop_map(String::from);
    leaf.prop_recursive(4, 12, 2, |inner| {
        prop_oneof![
            3 => (inner.clone(), inner.clone()).prop_map(|(a, b)| a + &b),
            1 => (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a}|{b})")),
            3 => (inner, prop::sample::select(&["*", "*", "+", "?"][..])).prop_map(|(a, operator)| format!("({a}){operator}")),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn random_patterns_agree_with_the_regex_crate(pattern in generate_patterns(), random in prop::collection::vec("[aab]{0,40}c?", 30)) {
        assert_matches_oracle(&pattern, &[generate_samples(), random].concat());
    }
}

#[test]
fn invalid_pattern_error_points_at_its_position() {
    let message = |pattern: &str| Pattern::parse(pattern).unwrap_err();
    assert_eq!(message("é(a(b)"), "this `(` is never closed\n  é(a(b)\n   ^");
    assert_eq!(message("a)"), "this `)` closes no group\n  a)\n   ^");
    assert_eq!(message("a|*"), "there is nothing to repeat\n  a|*\n    ^");
    assert!(message("a.b").starts_with("`.` is not supported"));
    assert!(message(r"\d").starts_with("a backslash must precede a symbol"));
    assert!(message(&"(".repeat(MAX_LEN + 1)).ends_with("the limit is 1000"));
}

#[test]
fn deeply_nested_pattern_compiles() {
    let pattern = "(".repeat(330) + "ab" + &")*".repeat(330);
    let mut out = Vec::new();
    spmd_examples::regex::print_matches(
        &Pattern::parse(&pattern).unwrap(),
        "\u{feff}abab\r\naba\r\nab".as_bytes(),
        &mut out,
    )
    .unwrap();
    assert_eq!(out, b"abab\nab\n");
}
