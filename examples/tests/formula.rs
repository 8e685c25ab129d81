//! The `formula` example.

use spmd::{Options, Target};
use spmd_examples::formula::number::DecimalSeparator;
use spmd_examples::formula::parser::MAX_NESTING;
use spmd_examples::formula::query::Action::{self, Eval, Filter, Sum};
use spmd_examples::formula::query::Query;
use spmd_examples::formula::table::TotalRows;

const TRADES: &str = include_str!("../formula/trades.csv");

/// Returns the output and the notes of `query`, or its error. All targets must agree.
fn run_query(query: &Query<'_>, file: impl AsRef<[u8]>) -> Result<(String, Vec<String>), String> {
    let run_on = |target| {
        let (query, mut out) = (Query { options: Options::default().target(target), ..query.clone() }, Vec::new());
        let notes = query.run(file.as_ref(), &mut out).map_err(|error| error.to_string())?;
        Ok((String::from_utf8(out).unwrap(), notes))
    };
    let expected = run_on(Target::Interpreter);
    for target in Target::available() {
        assert_eq!(run_on(target), expected, "{} on {target}", query.formula);
    }
    expected
}

#[track_caller]
fn assert_output(action: Action, formula: &str, file: impl AsRef<[u8]>, expected: &str) {
    let output = run_query(&Query::new(action, formula), &file).map(|(output, _)| output);
    assert_eq!(output.as_deref(), Ok(expected), "{formula} on {}", file.as_ref().escape_ascii());
}

/// Checks that `formula` fails with a message that starts with `prefix`, and returns the message.
#[track_caller]
fn assert_error(formula: &str, file: impl AsRef<[u8]>, prefix: &str) -> String {
    let message = run_query(&Query::new(Sum, formula), &file).expect_err(&file.as_ref().escape_ascii().to_string());
    assert!(message.starts_with(prefix), "{message}");
    message
}

#[test]
fn evaluates_filters_and_sums() {
    let large = "price * qty > 1e6 && abs(delta) < 0.5";
    assert_output(Eval, "price * qty", TRADES, "1215000\n693150\n1218750\n1368225\n30000\n1600000\n");
    assert_output(Eval, large, TRADES, "true\nfalse\nfalse\ntrue\nfalse\nfalse\n");
    let rows = "symbol,side,price,qty,delta\nACME,buy,101.25,12000,0.42\nDUNE,sell,1520.25,900,-0.35\n";
    assert_output(Filter, large, TRADES, rows);
    assert_output(Sum, large, TRADES, "2\n");
    assert_output(Sum, "if(delta < 0, -qty, qty)", TRADES, "37300\n");
}

#[test]
fn accepts_rust_sql_and_spreadsheet_syntax() {
    let cases = [
        ("1 + 2 * x - 8 / 2 / 2", "5"),
        ("-x^2 + 2**3**2 + 2^-1", "503.5"),
        ("7 % (-x) + +1_000 + .5e1", "1006"),
        ("\u{feff} = ABS( −X )\u{a0}× 2\r\n", "6"),
        ("\"Unit Price\" + [unit price] + `UNIT_PRICE` + “unit price” + unit_price", "12.5"),
        ("x = 3 AND NOT x <> 3 and x ≥ 3 || false", "true"),
        ("AND(x > 1, OR(x < 2, x == 3), !(x < 0))", "true"),
        ("(x > 1) * 10 + MAX(1, x, 2) + round(pi(), 2)", "16.14"),
        ("if(x > 5, x > 1, x < 1)", "false"),
        ("round(ln(exp(x)) + log(8, 2) + norm_cdf(0), 6)", "6.5"),
        ("7 / 2 + -7 % x", "2.5"),
        ("2024 - 2 - 1 + 8/2/2 + max(1,20)", "2043"),
    ];
    for (formula, expected) in cases {
        assert_output(Eval, formula, "x,Unit Price\n3,2.5\n", &format!("{expected}\n"));
    }
}

#[test]
fn error_underlines_its_span() {
    let message = assert_error("qty × prcie", TRADES, "there is no column");
    assert_eq!(message, "there is no column \"prcie\"; did you mean \"price\"?\n  qty × prcie\n        ^^^^^");
    let cases = [
        ("", "expected a number", "^"),
        ("qty *", "expected a number", "     ^"),
        ("abs(qty", "this `(` is never closed", "   ^"),
        ("qty)", "this `)` has no matching `(`", "   ^"),
        ("2 qty", "expected an operator", "  ^^^"),
        ("unit price", "expected an operator; put a name with spaces in quotes", "     ^^^^^"),
        ("1.2.3", "this is not a number", "^^^^^"),
        ("qty > 1,5", "write a number without commas", "       ^"),
        ("max(qty, 1,500)", "write a number without commas", "          ^"),
        ("qty * 5%", "`%` is the remainder operator", "       ^"),
        ("1 < qty < 2", "comparisons do not chain", "        ^"),
        ("qty && true", "this needs a condition", "    ^^"),
        ("1 + sqr(qty)", "there is no function `sqr`", "    ^^^"),
        ("abs(1, 2)", "`abs` cannot take `(f64, f64)`", "^^^"),
        ("round(price, qty)", "the number of digits must be a constant", "^^^^^"),
        ("[qty", "this name has no closing `]`", "^"),
        ("qty + $", "unexpected character '$'", "      ^"),
        ("zzz", "there is no column \"zzz\", only [\"symbol\", \"side\"", "^^^"),
        ("1 + side", "line 2 has \"buy\" in this column, which is not a number", "    ^^^^"),
    ];
    for (formula, prefix, underline) in cases {
        let message = assert_error(formula, TRADES, prefix);
        assert!(message.ends_with(&format!("\n  {formula}\n  {underline}")), "{message}");
    }
    assert!(run_query(&Query::new(Filter, "qty"), TRADES).unwrap_err().starts_with("`filter` needs a condition"));
}

#[test]
fn date_literal_is_an_error() {
    for date in ["2024-02-01", "2024/2/1", "01/02/2024", "1-2-2024", "1/2/24", "01.02.2024", "2024-02"] {
        let message = assert_error(&format!("d > {date} && true"), "d\n20240201", "this looks like a date");
        assert!(message.ends_with(&format!("\n      {}", "^".repeat(date.len()))), "{message}");
    }
    assert_error("d > 0", "d\n2024-02-01", "line 2 has \"2024-02-01\" in this column");
}

#[test]
fn nesting_is_limited_and_length_is_not() {
    let nest = |depth: usize| "abs(".repeat(depth) + "x" + &")".repeat(depth);
    assert_output(Sum, &nest(MAX_NESTING), "x\n-2", "2\n");
    for formula in [nest(MAX_NESTING + 1), "(".repeat(100_000), "-".repeat(100_000), "x^".repeat(100_000)] {
        assert!(assert_error(&formula, "x\n1", "a formula nests at most 200 levels deep").len() < 300);
    }
    assert_output(Sum, &("x+".repeat(2000) + "x"), "x\n1", "2001\n");
}

#[test]
fn reads_common_csv_dialects() {
    let utf16 = "\u{feff}a\tb\r\n1234.5\t2\r\n-1\t3\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let files = [
        &b"a,b\n1234.5,2\n-1,3"[..],
        b"\xef\xbb\xbf A , \"B\" \r\n 1234.5 , 2 \r\n\r\n,\r\n-1,3\r\n",
        b"Trades, by day\n\nnote;a;b\n\"x;\n\"\"y\"\"\";1.234,5;2\n5\" nail;(1);3\n",
        b"sep=|\nb|a\n2|1 234,5\n# the rest\nb|a\n3|-1\n",
        b"a,b,\r\"1,234.5\",2,\r-1e0,+3,\r",
        &utf16,
    ];
    for file in files {
        assert_output(Sum, "a * b", file, "2466\n");
    }
    assert_output(Sum, "a", "a,b\n", "0\n");
}

#[test]
fn malformed_file_is_an_error_with_its_line() {
    let cases: [(&[u8], &str); 14] = [
        (b"", "the file is empty"),
        (b"a,b\n1,caf\xe9", "line 2 has a NUL byte or invalid UTF-8"),
        (b"a\0,\0b\0", "line 1 has a NUL byte"),
        (b"a,b\n1,x\n2,\"5 inch\n3,y\n", "line 3 has a `\"` that opens a cell and is never closed"),
        (b"a,b\r\n\r\n2,\"5 inch\r\n3,\"6 inch\r\n4,y\r\n", "line 3 has a `\"` that"),
        (b"a,b\n1,\"x\ny\"\n2,\"5 inch", "line 4 has a `\"` that"),
        (b"a,b\n1,2\n1,234,5", "line 3 has 3 cells, but the header has 2"),
        (b"name,x,a,note\nn,1,250,3,\n", "line 2 has 5 cells, but the header has 4"),
        (b"x,a,y\n1,2,3\n1,3\n", "line 3 has 2 cells, but the header has 3"),
        (b"x,a\n1,2\n3\n", "line 3 has 1 cell"),
        (b"x,a\n1,2\nn;3\n", "line 3 has 1 cell"),
        (b"a,a\n1,2", "columns 1 and 2 both have this name"),
        (b"a;b\n7;1\n1.234;2", "line 3 has \"1.234\" in this column, which can be read two ways"),
        (b"a;b\n1.5;1\n1,5;2", "line 3 has \"1,5\" in this column, which is not a number like the others"),
    ];
    for (file, prefix) in cases {
        assert_error("a", file, prefix);
    }
}

#[test]
fn decimal_option_resolves_an_ambiguous_column() {
    for (separator, expected) in [(DecimalSeparator::Point, "1.234\n"), (DecimalSeparator::Comma, "1234\n")] {
        let query = Query { decimal_separator: Some(separator), ..Query::new(Sum, "a") };
        assert_eq!(run_query(&query, "a;b\n1.234;2").unwrap().0, expected);
    }
}

#[test]
fn total_row_is_an_error_until_an_option_says_what_to_do() {
    let cases = [
        ("name,a\nx,1\ny,2\nSubtotal,3\nz,4\nTotal,7\n", 4, "7\n", "17\n"),
        ("name,a\nx,0.25\ny,0.25\nTOTAL:,1.00\n", 4, "0.5\n", "1.5\n"),
        ("name,a\nx,1\nTotal,1\nExported by Ann\n", 3, "1\n", "2\n"),
        ("year,name,a\n2024,x,1\n2024,Grand total,1\n", 3, "1\n", "2\n"),
        ("name,a\nEast,1\nEast Sub-total,1\nTotal 2024,1\n", 3, "1\n", "3\n"),
    ];
    for (file, line, skipped_sum, kept_sum) in cases {
        let message = assert_error("a", file, &format!("line {line} is labelled"));
        assert!(message.contains("`--skip-totals`") && message.contains("`--keep-totals`"), "{message}");
        for (total_rows, expected) in [(TotalRows::Skip, skipped_sum), (TotalRows::Keep, kept_sum)] {
            assert_eq!(run_query(&Query { total_rows, ..Query::new(Sum, "a") }, file).unwrap().0, expected, "{file}");
        }
    }
    assert_output(Sum, "a", "name,note,a\nTotally,total loss,1\nSummit,,2\n", "3\n");
}

#[test]
fn nulls_follow_sql() {
    let file = "a,b,c\n2,,x\n0,,x\n,2,x\n,0,x\nN/A,,x\n";
    let cases = [
        ("a > 1 || b > 1", "true,,true,,,"),
        ("a > 1 && b > 1", ",false,,false,,"),
        ("not(a > 1 and b > 1)", ",true,,true,,"),
        ("or(a > 1, false, b > 1)", "true,,true,,,"),
        ("if(a > 1, a, b)", "2,,2,0,,"),
        ("if(a > 1, b > 1, true)", ",true,true,true,true,"),
        ("a + b", ",,,,,"),
        ("max(a, 1) + sqrt(a * 8) + 5 % (a + 1)", "8,1,,,,"),
    ];
    for (formula, expected) in cases {
        assert_output(Eval, formula, file, &expected.replace(',', "\n"));
    }
    assert_output(Filter, "a > 1 || b > 1", file, "a,b,c\n2,,x\n,2,x\n");
    assert_output(Sum, "!(a > 1)", file, "1\n");
    assert_output(Sum, "if(qty > 0, price, fee)", "qty,price,fee\n1,2.5,\n0,,4\n1,,9\n", "6.5\n");
}

#[test]
fn eval_prints_one_line_for_each_row() {
    assert_output(Eval, "a", "a,b\n1,2\n,\n\n3,4\n", "1\n\n\n3\n");
    assert_output(Eval, "a", "a\r\n\r\n1\r\n\r\n\"\"\r\n3\r\n\r\n", "\n1\n\n\n3\n");
    let query = Query { total_rows: TotalRows::Skip, ..Query::new(Eval, "a") };
    let (output, notes) = run_query(&query, "Title\nn,a\nx,1\nTotal,1\n# y\nn,a\ny,\nz,\n\n,\nw,2\n").unwrap();
    assert_eq!(output, "1\n\n\n\n\n\n\n\n2\n");
    let expected = [
        "skipped lines 7, 8: a cell that the result needs is empty",
        "skipped line 6: a repeated header",
        "skipped line 1: above the header",
        "skipped lines 9, 10: empty",
        "skipped line 4: labelled as a total",
        "skipped line 5: text without columns",
    ];
    assert_eq!(notes, expected);
}

#[test]
fn integers_are_exact_beyond_53_bits() {
    let file = "id,other,x\n9007199254740993,9007199254740992,9007199254740992\n9007199254740992,,0.5\n";
    let cases = [
        ("id == 9007199254740993", "true,false,"),
        ("id == 9007199254740993.0", "true,false,"),
        ("id > other", "true,,"),
        ("id - other", "1,,"),
        ("id % 2", "1,0,"),
        ("id == x", "false,false,"),
        ("x < id", "true,true,"),
        ("-id >= -9.007199254740992e15", "false,true,"),
        ("if(x > 1, abs(-id), max(floor(id), 0) + 3)", "9007199254740993,9007199254740995,"),
    ];
    for (formula, expected) in cases {
        assert_output(Eval, formula, file, &expected.replace(',', "\n"));
    }
    assert_output(Sum, "id", file, "18014398509481985\n");
    assert_output(Eval, "id < 9223372036854775808", "id\n9223372036854775807", "true\n");
}

#[test]
fn integers_neither_wrap_nor_round_silently() {
    assert_output(Eval, "a * a", "a\n10000000000", "100000000000000000000\n");
    assert_output(Sum, "a", "a\n5000000000000000000\n5000000000000000000", "10000000000000000000\n");
    assert_output(Eval, "1 % a", "a\n0\n2", "NaN\n1\n");
    assert_error("a * a", "a\n9007199254740993", "this may overflow");
    assert_error("a == 18446744073709551615", "a\n1", "this integer exceeds 64 bits");
    assert_error("a", "a\n18446744073709551615", "line 2 has \"18446744073709551615\" in this column, which a float");
    assert_error("a", "a\n0.5\n9007199254740993", "line 3 has \"9007199254740993\" in this column, which a float");
}
