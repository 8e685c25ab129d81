//! `explain`, `asm` and `ir`.

use spmd::{Dim, Ending, Target};

use crate::common::on_every_target;

#[spmd::kernel]
fn accesses(x: &[f32], gain: &[f32], points: &[[f32; 2]], index: &[u32], table: &[f32], i: Dim) -> f32 {
    let plain = x[i];
    let uniform = gain[0];
    let field = points[i][1];
    let at = index[i] as usize;
    let looked_up = table[at];
    plain * uniform + field + looked_up
}
const FIRST_LINE: u32 = line!() - 7;

/// The line of `text` that is about the statement `number` of the kernel.
fn find_statement_line(text: &str, number: u32) -> &str {
    let location = format!("{}:{}", file!(), FIRST_LINE + number);
    text.lines().find(|line| line.contains(&location)).unwrap_or_else(|| panic!("no {location} in\n{text}"))
}

#[test]
fn explain_says_what_each_line_became() {
    on_every_target(|options| {
        let kernel = accesses::compile(options)?;
        let text = kernel.explain();
        if kernel.target() == Target::Interpreter {
            assert!(text.contains("interpreter"), "{text}");
            return Ok(());
        }
        assert!(text.starts_with(&format!("accesses (run, {}): ", kernel.target())), "{text}");
        assert!(text.contains(" lanes, unrolled ") && text.contains(&kernel.schedule().to_string()), "{text}");
        assert!(text.contains("spills") || kernel.target() == Target::Cranelift, "{text}");
        let expected =
            [(0, "plain load"), (0, "check before the loop"), (1, "broadcast"), (2, "shuffle"), (4, "gather")];
        for (number, words) in expected.into_iter().chain([(4, "check of each lane in the loop")]) {
            assert!(
                find_statement_line(&text, number).contains(words),
                "no `{words}` for statement {number} in\n{text}"
            );
        }
        assert!(text.contains("hint: "), "{text}");
        assert!(kernel.inspect(Ending::Sum)?.explain().starts_with("accesses (sum, "));
        Ok(())
    });
}

#[test]
fn the_assembly_quotes_the_source() {
    on_every_target(|options| {
        let kernel = accesses::compile(options)?;
        let text = kernel.asm();
        if kernel.target() != Target::Interpreter {
            let heading = find_statement_line(&text, 5);
            assert!(heading.starts_with("; ") && heading.ends_with("plain * uniform + field + looked_up"), "{heading}");
            let mut sections = text.split("\n; ").filter(|section| section.starts_with(&heading[2..]));
            assert!(sections.any(|section| section.contains("mul")), "{text}");
        }
        Ok(())
    });
}
