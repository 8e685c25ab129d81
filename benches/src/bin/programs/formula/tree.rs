//! A tree-walking interpreter. Types, names and columns are resolved before the first row, and `&&` stops early.

use spmd::Ending;
use spmd::builder::Operator;

use super::QueryResult;
use spmd_examples::formula::parser::{Formula, Node};

enum Number<'a> {
    Literal(f64),
    Column(&'a [f64]),
    Add(Box<[Self; 2]>),
    Sub(Box<[Self; 2]>),
    Mul(Box<[Self; 2]>),
    Max(Box<[Self; 2]>),
    Abs(Box<Self>),
    If(Box<Condition<'a>>, Box<[Self; 2]>),
}

enum Condition<'a> {
    Less([Number<'a>; 2]),
    And(Box<[Self; 2]>),
}

impl<'a> Number<'a> {
    fn new(formula: &Formula<'_>, columns: &[&'a [f64]], node: usize) -> Self {
        let pair = |a, b| Box::new([a, b].map(|node| Self::new(formula, columns, node)));
        match formula.nodes[node].0 {
            Node::Number(number) => Self::Literal(number.to_exact_f64().unwrap()),
            Node::Column(column) => Self::Column(columns[column]),
            Node::Binary(Operator::Add, a, b) => Self::Add(pair(a, b)),
            Node::Binary(Operator::Sub, a, b) => Self::Sub(pair(a, b)),
            Node::Binary(Operator::Mul, a, b) => Self::Mul(pair(a, b)),
            Node::Call("max", ref x) => Self::Max(pair(x[0], x[1])),
            Node::Call("abs", ref x) => Self::Abs(Box::new(Self::new(formula, columns, x[0]))),
            Node::Call("if", ref x) => Self::If(Box::new(Condition::new(formula, columns, x[0])), pair(x[1], x[2])),
            ref node => unreachable!("no query has {node:?}"),
        }
    }

    fn evaluate(&self, row: usize) -> f64 {
        match self {
            Self::Literal(number) => *number,
            Self::Column(column) => column[row],
            Self::Add(x) => x[0].evaluate(row) + x[1].evaluate(row),
            Self::Sub(x) => x[0].evaluate(row) - x[1].evaluate(row),
            Self::Mul(x) => x[0].evaluate(row) * x[1].evaluate(row),
            Self::Max(x) => x[0].evaluate(row).max(x[1].evaluate(row)),
            Self::Abs(x) => x.evaluate(row).abs(),
            Self::If(condition, x) => x[usize::from(!condition.evaluate(row))].evaluate(row),
        }
    }
}

impl<'a> Condition<'a> {
    fn new(formula: &Formula<'_>, columns: &[&'a [f64]], node: usize) -> Self {
        match formula.nodes[node].0 {
            Node::Binary(Operator::Lt, a, b) | Node::Binary(Operator::Gt, b, a) => {
                Self::Less([a, b].map(|node| Number::new(formula, columns, node)))
            }
            Node::Binary(Operator::And, a, b) => {
                Self::And(Box::new([a, b].map(|node| Self::new(formula, columns, node))))
            }
            ref node => unreachable!("no query has {node:?}"),
        }
    }

    fn evaluate(&self, row: usize) -> bool {
        match self {
            Self::Less([a, b]) => a.evaluate(row) < b.evaluate(row),
            Self::And(x) => x[0].evaluate(row) && x[1].evaluate(row),
        }
    }
}

pub fn run_query(formula: &Formula<'_>, columns: &[&[f64]], ending: Ending, result: &mut QueryResult) {
    let (rows, last) = (0..columns[0].len(), formula.nodes.len() - 1);
    if matches!(ending, Ending::Filter | Ending::Count) {
        let condition = Condition::new(formula, columns, last);
        let passing = rows.filter(|&row| condition.evaluate(row));
        result.rows.clear();
        if ending == Ending::Filter { result.rows.extend(passing) } else { result.total = passing.count() as f64 }
    } else {
        let number = Number::new(formula, columns, last);
        let values = rows.map(|row| number.evaluate(row));
        if ending == Ending::Sum {
            result.total = values.sum();
        } else {
            result.values.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        }
    }
}
