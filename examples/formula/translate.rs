//! Translates a formula to a kernel for the types of its columns.
//!
//! Integers stay integers where interval arithmetic proves that they cannot overflow. Nulls follow SQL: a value that
//! may be null has a validity flag, which `if`, `&&` and `||` compute by three-valued logic.

use std::error::Error;

use spmd::Schedule;
use spmd::builder::{DynBuilder, DynExpr, Operator};
use spmd::dynamic::{DynKernel, ParamKind, Scalar};

use super::column::ColumnType;
use super::error::FormulaError;
use super::number::Number;
use super::parser::{Formula, Node};
use super::value::{Type, Value, choose_result_type, find_common_type, find_integer_type};

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// Other names for the builder's methods.
const ALIASES: [(&str, &str); 5] =
    [("pow", "powf"), ("power", "powf"), ("ceiling", "ceil"), ("int", "floor"), ("isnan", "is_nan")];

/// What a kernel returns for each row.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// The formula's value: a `bool`, an `i64` or an `f64`. A null is `false` or 0.
    Value,
    /// The same, but an `f64` if the sum of this many integers could overflow.
    Summand(usize),
    /// Whether the formula's value is null.
    IsNull,
}

/// Returns the schedule for a formula's kernel. It runs once and is memory-bound, so unrolling only slows its compile.
pub fn create_schedule() -> Schedule {
    Schedule::new().split("row", "block", "lane", 16).vectorize("lane").unroll("block", 1)
}

/// Builds the kernel for `formula`. Its arguments are [those of each column](super::column::Column::to_arguments).
pub fn build_kernel(formula: &Formula<'_>, types: &[ColumnType], output: Output) -> Result<DynKernel, FormulaError> {
    let (_, root_span) = formula.nodes.last().expect("a formula has a node");
    let translator = Translator { builder: DynBuilder::new("formula") };
    let row = translator.builder.dim("row").map_err(|error| FormulaError::new(root_span, error))?;
    let columns = formula.columns.iter().zip(types).map(|((name, span), column_type)| {
        translator.load_column(name, column_type, row).map_err(|error| FormulaError::new(span, error))
    });
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let mut values = Vec::with_capacity(formula.nodes.len());
    for (node, span) in &formula.nodes {
        let value = translator.translate_node(node, &columns, &values);
        values.push(value.map_err(|error| FormulaError::new(span, error))?);
    }
    translator.finish(&values[values.len() - 1], output).map_err(|error| FormulaError::new(root_span, error))
}

struct Translator {
    builder: DynBuilder,
}

impl Translator {
    fn load_column(&self, name: &str, column_type: &ColumnType, row: DynExpr) -> Result<Value> {
        let b = &self.builder;
        let load = |name: &str, scalar: Scalar| b.index(b.param(name, ParamKind::Slice, scalar)?, row);
        let ty = column_type.integer_range.clone().map_or(Type::Float, Type::Integer);
        let expr = load(name, if ty == Type::Float { Scalar::F64 } else { Scalar::I64 })?;
        let validity = column_type.is_nullable.then(|| load(&format!("validity of {name}"), Scalar::Bool));
        Ok(Value { expr, ty, validity: validity.transpose()? })
    }

    fn finish(self, result: &Value, output: Output) -> Result<DynKernel> {
        let b = &self.builder;
        let expr = match (output, &result.ty) {
            (Output::IsNull, _) => b.not(self.get_validity(result)?)?,
            (_, Type::Bool) => self.test_condition(result, true)?,
            (_, ty) => {
                let row_count = if let Output::Summand(row_count) = output { row_count as i128 } else { 1 };
                let sum_bounds = result.get_bounds().map(|bounds| bounds.map(|bound| bound * row_count));
                let ty = sum_bounds.and_then(|bounds| find_integer_type(&bounds)).map_or(&Type::Float, |_| ty);
                let (value, zero) = (self.convert(result, ty)?, self.convert(&self.create_integer(0)?, ty)?);
                result.validity.map_or(Ok(value), |validity| b.select(validity, value, zero))?
            }
        };
        Ok(self.builder.finish(&[expr])?)
    }

    /// Translates `node`. `values` are those of the nodes before it.
    fn translate_node(&self, node: &Node<'_>, columns: &[Value], values: &[Value]) -> Result<Value> {
        let b = &self.builder;
        match *node {
            Node::Number(number) => self.translate_literal(number),
            Node::Bool(value) => self.create_value(b.literal(value)?, Type::Bool, &[]),
            Node::Column(index) => Ok(columns[index].clone()),
            Node::Negate(x) if values[x].ty == Type::Float => {
                Ok(Value { expr: b.neg(values[x].expr)?, ..values[x].clone() })
            }
            Node::Negate(x) => self.translate_arithmetic(Operator::Sub, &self.create_integer(0)?, &values[x]),
            Node::Not(x) => self.create_value(self.test_condition(&values[x], false)?, Type::Bool, &[&values[x]]),
            Node::Binary(operator, x, y) => self.translate_binary(operator, &values[x], &values[y]),
            Node::Call(name, ref arguments) => {
                let name = name.to_lowercase();
                let name = ALIASES.iter().find(|alias| alias.0 == name).map_or(&*name, |alias| alias.1);
                self.translate_call(name, &arguments.iter().map(|&x| &values[x]).collect::<Vec<_>>())
            }
        }
    }

    fn translate_literal(&self, number: Number) -> Result<Value> {
        if let Some(integer) = number.to_i64() {
            return self.create_integer(integer);
        }
        let float = number.to_exact_f64().ok_or("this integer exceeds 64 bits, and a float would round it")?;
        self.create_value(self.builder.literal(float)?, Type::Float, &[])
    }

    fn translate_binary(&self, operator: Operator, x: &Value, y: &Value) -> Result<Value> {
        use Operator::*;
        match operator {
            And | Or => self.translate_logical(operator, x, y),
            Add | Sub | Mul | Rem => self.translate_arithmetic(operator, x, y),
            Div => self.apply_binary(Div, &Type::Float, x, y),
            _ => self.translate_comparison(operator, x, y),
        }
    }

    /// An operand that decides the result, `false` for `&&` and `true` for `||`, does so even if the other is null.
    fn translate_logical(&self, operator: Operator, x: &Value, y: &Value) -> Result<Value> {
        let b = &self.builder;
        let expr = b.binary(operator, self.test_condition(x, true)?, self.test_condition(y, true)?)?;
        let mut result = self.create_value(expr, Type::Bool, &[x, y])?;
        if let Some(are_both_valid) = result.validity {
            let [x_decides, y_decides] = [x, y].map(|operand| self.test_condition(operand, operator == Operator::Or));
            let is_decided = b.binary(Operator::Or, x_decides?, y_decides?)?;
            result.validity = Some(b.binary(Operator::Or, are_both_valid, is_decided)?);
        }
        Ok(result)
    }

    fn translate_arithmetic(&self, operator: Operator, x: &Value, y: &Value) -> Result<Value> {
        let (Some([x_min, x_max]), Some([y_min, y_max])) = (x.get_bounds(), y.get_bounds()) else {
            return self.apply_binary(operator, &Type::Float, x, y);
        };
        let ty = match operator {
            Operator::Add => find_integer_type(&[x_min + y_min, x_max + y_max]),
            Operator::Sub => find_integer_type(&[x_min - y_max, x_max - y_min]),
            Operator::Mul => find_integer_type(&[x_min * y_min, x_min * y_max, x_max * y_min, x_max * y_max]),
            _ => find_integer_type(&[x_min.clamp(-y_max.abs(), 0), x_max.clamp(0, y_max.abs())]).filter(|_| y_min > 0),
        };
        self.apply_binary(operator, &choose_result_type(ty, &[x, y])?, x, y)
    }

    fn translate_comparison(&self, operator: Operator, x: &Value, y: &Value) -> Result<Value> {
        let b = &self.builder;
        let (left, right) = match (&x.ty, &y.ty) {
            (_, Type::Float) if x.is_large_integer() => self.align_with_float(x, y)?,
            (Type::Float, _) if y.is_large_integer() => self.align_with_float(y, x).map(|(y, x)| (x, y))?,
            _ => {
                let ty = find_common_type(x, y);
                (self.convert(x, &ty)?, self.convert(y, &ty)?)
            }
        };
        self.create_value(b.binary(operator, left, right)?, Type::Bool, &[x, y])
    }

    /// Returns two floats that compare exactly as `integer` and `float` do.
    ///
    /// `integer = high + low`, where both parts are exact as floats, and so is `float - high` near a tie.
    fn align_with_float(&self, integer: &Value, float: &Value) -> Result<(DynExpr, DynExpr)> {
        let b = &self.builder;
        let low = b.binary(Operator::Rem, integer.expr, b.literal(1i64 << (i64::BITS - f64::MANTISSA_DIGITS))?)?;
        let high = b.cast(b.binary(Operator::Sub, integer.expr, low)?, Scalar::F64)?;
        Ok((b.cast(low, Scalar::F64)?, b.binary(Operator::Sub, float.expr, high)?))
    }

    fn translate_call(&self, name: &str, arguments: &[&Value]) -> Result<Value> {
        let b = &self.builder;
        match (name, arguments) {
            ("pi", []) => self.translate_literal(Number::Float(std::f64::consts::PI)),
            ("if", [condition, x, y]) => self.translate_if(condition, x, y),
            ("if", _) => Err("write `if(condition, value if true, value if false)`".into()),
            ("and" | "or", &[first, ref rest @ ..]) => {
                let operator = if name == "and" { Operator::And } else { Operator::Or };
                let first = self.translate_logical(operator, first, first)?;
                rest.iter().try_fold(first, |x, y| self.translate_logical(operator, &x, y))
            }
            ("min" | "max", &[first, ref rest @ ..]) if !rest.is_empty() => {
                rest.iter().try_fold(first.clone(), |x, y| self.apply_method(name, &find_common_type(&x, y), &[&x, y]))
            }
            ("abs", [x]) if let Some([min, max]) = x.get_bounds() => {
                let ty = find_integer_type(&[min.max(-max).max(0), max.max(-min)]);
                self.apply_method(name, &choose_result_type(ty, arguments)?, arguments)
            }
            ("floor" | "ceil" | "trunc" | "round", &[x]) if matches!(x.ty, Type::Integer(_)) => Ok(x.clone()),
            ("round", &[x, digits]) => {
                let digits = digits.get_constant().filter(|digits| (0..=15).contains(digits));
                let digits = digits.ok_or("the number of digits must be a constant from 0 to 15")?;
                if matches!(x.ty, Type::Integer(_)) {
                    return Ok(x.clone());
                }
                let scale = self.create_integer(10i64.pow(digits as u32))?;
                let scaled = self.apply_binary(Operator::Mul, &Type::Float, x, &scale)?;
                self.apply_binary(Operator::Div, &Type::Float, &self.translate_call("round", &[&scaled])?, &scale)
            }
            ("powf", [x, y]) if y.get_constant() == Some(2) && !x.is_large_integer() => {
                self.translate_arithmetic(Operator::Mul, x, x)
            }
            ("log", [_]) => Err("the base of `log` is ambiguous: write `ln`, `log10` or `log(x, base)`".into()),
            _ => {
                let result = self.apply_method(name, &Type::Float, arguments)?;
                match b.scalar_type(result.expr) {
                    Some(Scalar::F64) => Ok(result),
                    Some(Scalar::Bool) => Ok(Value { ty: Type::Bool, ..result }),
                    _ => Err(format!("`{name}` returns neither a number nor a condition").into()),
                }
            }
        }
    }

    /// As in SQL's `CASE`, a null condition selects `y`, and only the selected value can make the result null.
    fn translate_if(&self, condition: &Value, x: &Value, y: &Value) -> Result<Value> {
        let (b, condition) = (&self.builder, self.test_condition(condition, true)?);
        let ty = if (&x.ty, &y.ty) == (&Type::Bool, &Type::Bool) { Type::Bool } else { find_common_type(x, y) };
        let expr = b.select(condition, self.convert(x, &ty)?, self.convert(y, &ty)?)?;
        let validity = match (x.validity, y.validity) {
            (None, None) => None,
            _ => Some(b.select(condition, self.get_validity(x)?, self.get_validity(y)?)?),
        };
        Ok(Value { expr, ty, validity })
    }

    /// Applies `operator` to `x` and `y`, both converted to the result type `ty`.
    fn apply_binary(&self, operator: Operator, ty: &Type, x: &Value, y: &Value) -> Result<Value> {
        let expr = self.builder.binary(operator, self.convert(x, ty)?, self.convert(y, ty)?)?;
        self.create_value(expr, ty.clone(), &[x, y])
    }

    /// Applies the builder's method `name` to `arguments`, all converted to the result type `ty`.
    fn apply_method(&self, name: &str, ty: &Type, arguments: &[&Value]) -> Result<Value> {
        let exprs = arguments.iter().map(|argument| self.convert(argument, ty)).collect::<Result<Vec<_>>>()?;
        self.create_value(self.builder.method(name, &exprs)?, ty.clone(), arguments)
    }

    fn create_integer(&self, integer: i64) -> Result<Value> {
        self.create_value(self.builder.literal(integer)?, Type::Integer(integer.into()..=integer.into()), &[])
    }

    /// Creates a value that is null wherever one of `operands` is.
    fn create_value(&self, expr: DynExpr, ty: Type, operands: &[&Value]) -> Result<Value> {
        let mut flags = operands.iter().filter_map(|operand| operand.validity);
        let validity = flags.next().map(|first| flags.try_fold(first, |x, y| self.builder.binary(Operator::And, x, y)));
        Ok(Value { expr, ty, validity: validity.transpose()? })
    }

    fn get_validity(&self, value: &Value) -> Result<DynExpr> {
        Ok(value.validity.map_or_else(|| self.builder.literal(true), Ok)?)
    }

    fn convert(&self, value: &Value, ty: &Type) -> Result<DynExpr> {
        Ok(match (&value.ty, ty) {
            (Type::Float, _) | (_, Type::Bool) | (Type::Integer(_), Type::Integer(_)) => value.expr,
            (_, Type::Float) => self.builder.cast(value.expr, Scalar::F64)?,
            (Type::Bool, Type::Integer(_)) => self.builder.cast(value.expr, Scalar::I64)?,
        })
    }

    /// Returns whether `condition` is not null and equals `expected`.
    fn test_condition(&self, condition: &Value, expected: bool) -> Result<DynExpr> {
        if condition.ty != Type::Bool {
            return Err("this needs a condition, such as `x > 0`, not a number".into());
        }
        let is_equal = if expected { condition.expr } else { self.builder.not(condition.expr)? };
        Ok(condition
            .validity
            .map_or(Ok(is_equal), |validity| self.builder.binary(Operator::And, validity, is_equal))?)
    }
}
