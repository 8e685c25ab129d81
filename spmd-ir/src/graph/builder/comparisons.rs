//! Comparisons of scalars, aggregates and slices.

use super::{AggregateKind, BuildResult, GraphBuilder, TypedNode, Value};
use crate::types::{Compare, Scalar, Unary};

impl GraphBuilder {
    /// Compares scalars, aggregates lexicographically, or slices for equality.
    pub fn compare(&mut self, predicate: Compare, a: Value, b: Value) -> BuildResult<TypedNode> {
        self.check_node_count(0)?;
        match (a.shape(), b.shape()) {
            (Some((AggregateKind::Option, _)), _) => self.compare_options(predicate, a, b),
            (Some((_, len)), Some((_, other_len))) if len == other_len => {
                let mut result = self.emit.bool_constant(predicate.eval(Scalar::U8, 0, 0));
                for index in (0..len).rev() {
                    let (a, b) = (self.project_field(&a, index)?, self.project_field(&b, index)?);
                    let (a, b) = (self.read_variables(a)?, self.read_variables(b)?);
                    let is_equal = self.compare(Compare::Eq, a.clone(), b.clone())?;
                    let if_unequal = match predicate {
                        Compare::Eq | Compare::Ne => self.emit.bool_constant(predicate == Compare::Ne),
                        _ => self.compare(predicate, a, b)?,
                    };
                    result = self.emit.select(is_equal, result, if_unequal);
                }
                Ok(result)
            }
            (None, None) if !a.is_reference() => {
                let (a, b) = (self.read(a)?, self.read(b)?);
                let (a, b) = (self.expect_scalar("compare", &a)?, self.expect_scalar("compare", &b)?);
                Ok(self.emit.compare(predicate, a, b))
            }
            _ if predicate == Compare::Eq => self.compare_slices(&a, &b),
            _ if predicate == Compare::Ne => {
                self.compare_slices(&a, &b).map(|equal| self.emit.unary(Unary::Not, equal))
            }
            _ => Err(self.type_error(format_args!("order {} and", a.type_name()), &b)),
        }
    }

    /// Whether two slices are equal. The loop counts to the length of `b`, which is more often uniform.
    fn compare_slices(&mut self, a: &Value, b: &Value) -> BuildResult<TypedNode> {
        let (start, a_len, b_len) = (self.emit.usize_constant(0), self.extent(a, 0)?, self.extent(b, 0)?);
        let has_equal_len = self.emit.compare(Compare::Eq, a_len, b_len);
        let result = self.emit.define_variable(has_equal_len);
        self.emit.begin_if(has_equal_len);
        let counted_loop = self.emit.begin_counted_loop(start, b_len, false);
        let (a, b) =
            (self.project_element(a, &[counted_loop.counter])?, self.project_element(b, &[counted_loop.counter])?);
        let (a, b) = (self.read_variables(a)?, self.read_variables(b)?);
        let is_equal = self.compare(Compare::Eq, a, b)?;
        self.emit.set(result, is_equal);
        self.emit.break_unless(is_equal, counted_loop.header);
        self.emit.end_counted_loop(counted_loop);
        self.emit.end_region();
        Ok(self.emit.get(result))
    }
}
