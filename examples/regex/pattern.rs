//! Parses a pattern: literals, groups, `*`, `+`, `?` and `|`. A backslash makes a literal of a symbol.

/// The maximum length of a pattern, in bytes.
pub const MAX_LEN: usize = 1000;

/// A node of a pattern's syntax tree. Each operand is the index of an earlier node.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// The empty string.
    Empty,
    /// One literal byte.
    Byte(u8),
    /// `ab`.
    Concat(usize, usize),
    /// `a|b`. `a?` is the alternation of `a` and `Empty`.
    Alternate(usize, usize),
    /// `a+`. An `a*` is `(a+)?`.
    Repeat(usize),
}

/// The nodes of a pattern's syntax tree, in postfix order. The last is the root.
#[derive(Clone, Debug)]
pub struct Pattern(pub Vec<Node>);

/// The parser state of a group that is still open.
#[derive(Default)]
struct Group {
    /// The character index of its `(`.
    start: usize,
    /// The alternatives before its last `|`.
    alternatives: Option<usize>,
    /// The concatenation after its last `|`, without `item`.
    sequence: Option<usize>,
    /// The last item, to which a repetition applies.
    item: Option<usize>,
}

impl Pattern {
    /// Parses `text`. An error message points at the offending character.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LEN {
            return Err(format!("the pattern has {} bytes, and the limit is {MAX_LEN}", text.len()));
        }
        let create_error = |index: usize, message: &str| Err(format!("{message}\n  {text}\n  {:index$}^", ""));
        let (mut pattern, mut group, mut outer_groups) = (Self(Vec::new()), Group::default(), Vec::new());
        let mut symbols = text.chars().enumerate().peekable();
        while let Some((index, symbol)) = symbols.next() {
            let item = match symbol {
                '(' => {
                    outer_groups.push(std::mem::replace(&mut group, Group { start: index, ..Group::default() }));
                    continue;
                }
                '|' => {
                    group.alternatives = Some(pattern.close_group(&mut group));
                    continue;
                }
                ')' => {
                    let Some(outer_group) = outer_groups.pop() else {
                        return create_error(index, "this `)` closes no group");
                    };
                    pattern.close_group(&mut std::mem::replace(&mut group, outer_group))
                }
                '*' | '+' | '?' => {
                    let Some(item) = group.item.take() else {
                        return create_error(index, "there is nothing to repeat");
                    };
                    // A further `?` makes a repetition lazy, which does not affect a match of the whole string.
                    symbols.next_if(|&(_, next)| next == '?');
                    let item = if symbol == '?' { item } else { pattern.add_node(Node::Repeat(item)) };
                    let empty = (symbol != '+').then(|| pattern.add_node(Node::Empty));
                    pattern.join_nodes(Node::Alternate, empty, item)
                }
                '\\' => match symbols.next() {
                    Some((_, symbol)) if symbol.is_ascii_punctuation() => pattern.add_literal(symbol),
                    _ => return create_error(index, "a backslash must precede a symbol, such as `\\*`"),
                },
                '.' | '[' | ']' | '{' | '}' | '^' | '$' => {
                    return create_error(
                        index,
                        &format!("`{symbol}` is not supported; `\\{symbol}` matches the symbol itself"),
                    );
                }
                _ => pattern.add_literal(symbol),
            };
            if let Some(previous) = group.item.replace(item) {
                group.sequence = Some(pattern.join_nodes(Node::Concat, group.sequence, previous));
            }
        }
        if !outer_groups.is_empty() {
            return create_error(group.start, "this `(` is never closed");
        }
        pattern.close_group(&mut group);
        Ok(pattern)
    }

    fn add_node(&mut self, node: Node) -> usize {
        self.0.push(node);
        self.0.len() - 1
    }

    /// Returns `second`, combined with `first` by `constructor` if `first` is present.
    fn join_nodes(&mut self, constructor: fn(usize, usize) -> Node, first: Option<usize>, second: usize) -> usize {
        first.map_or(second, |first| self.add_node(constructor(first, second)))
    }

    fn add_literal(&mut self, symbol: char) -> usize {
        let bytes = symbol.to_string().into_bytes().into_iter().fold(None, |previous, byte| {
            let byte = self.add_node(Node::Byte(byte));
            Some(self.join_nodes(Node::Concat, previous, byte))
        });
        bytes.expect("a character has a byte")
    }

    /// Returns the node for the contents of `group`, and resets `group`.
    fn close_group(&mut self, group: &mut Group) -> usize {
        let item = group.item.take().unwrap_or_else(|| self.add_node(Node::Empty));
        let sequence = self.join_nodes(Node::Concat, group.sequence.take(), item);
        self.join_nodes(Node::Alternate, group.alternatives.take(), sequence)
    }
}
