//! Equivalent spellings that use closures, iterator chains and `Option`.

use super::exprs::ExprFormatter;

impl ExprFormatter<'_> {
    fn choose(&self, spellings: &[String]) -> String {
        spellings[self.rng.borrow_mut().usize(..spellings.len())].clone()
    }

    /// An expression that evaluates `value`, of type `ty`, once, and returns it.
    pub fn wrap_value(&self, value: &str, ty: impl std::fmt::Display) -> String {
        self.choose(&[
            format!("(|| {value})()"),
            format!("({{ let mut f = |x: {ty}| {{ let y: {ty} = {value}; if i0 < 1 << 62 {{ return y; }} x }}; f(None::<{ty}>.unwrap_or_default()) }})"),
            format!("Some::<{ty}>({value}).unwrap()"),
            format!("[()].map(|()| -> {ty} {{ {value} }})[0]"),
            format!("(0..i0 % 3 + 1).filter(|&n| n == i0 % 3).map(|_| -> {ty} {{ {value} }}).reduce(|x, _| x).unwrap()"),
            format!("(0usize..).find_map(|n| (n == i0 % 3).then(|| -> {ty} {{ {value} }})).unwrap()"),
            format!("({{ let mut x: std::option::Option<{ty}> = None; while x.is_none() {{ x = Some({value}); }} x.unwrap() }})"),
        ])
    }

    /// `if condition { a } else { b }`, from those three `operands`.
    pub fn format_branch(&self, operands: &[String]) -> String {
        let [condition, a, b] = operands else { unreachable!("a branch has three operands") };
        self.choose(&[
            format!("({condition}).then(|| {a}).unwrap_or_else(|| {b})"),
            format!("({condition}).then_some(()).map_or_else(|| None, |()| Some({a})).or_else(|| Some({b})).unwrap()"),
            format!("(match ({condition}).then_some(()).map(|()| {a}) {{ Some(x) => x, None => {b} }})"),
        ])
    }

    /// An iterator with the items of `range`.
    pub fn append_adapters(&self, range: &str) -> String {
        self.choose(&[
            format!("({range}).map(|k| (k, ())).map(|(k, ())| k)"),
            format!("({range}).filter_map(Some).enumerate().map(|(_, k)| k)"),
            format!("({range}).take_while(|_| true).skip_while(|_| false).step_by(1)"),
            format!("({range}).filter(|_| true).zip(0usize..).map(|pair| pair.0).skip(0)"),
        ])
    }
}
