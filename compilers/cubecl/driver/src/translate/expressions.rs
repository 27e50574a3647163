use super::arrays::length_to_copy;
use super::{Named, Translated, Translator};
use crate::case::{self, Form};
use crate::kernel::{Container, Expression, Scalar};
use crate::operations::operation_named;

const WIDE_POSITIONS: [&str; 3] = ["ABSOLUTE_POS", "CUBE_POS", "CUBE_COUNT"];

/// The case numbers units row by row across the whole grid. CubeCL's `ABSOLUTE_POS` goes cube by cube.
fn position_in_grid() -> Expression {
    let keyword = |family: &str, axis: &str| Expression::Keyword(format!("{family}_{axis}"));
    let apply = |name, left, right| Expression::Operation(name, Scalar::U32.into(), vec![left, right]);
    ["Y", "X"].into_iter().fold(keyword("ABSOLUTE_POS", "Z"), |outer, axis| {
        let width = apply("multiply", keyword("CUBE_COUNT", axis), keyword("CUBE_DIM", axis));
        apply("add", apply("multiply", outer, width), keyword("ABSOLUTE_POS", axis))
    })
}

impl Translator<'_> {
    fn boxed(&mut self, expression: &case::Expression) -> Translated<Box<Expression>> {
        self.expression(expression).map(Box::new)
    }

    pub fn expression(&mut self, expression: &case::Expression) -> Translated<Expression> {
        Ok(match &expression.form {
            Form::Literal { data } => {
                let bits = data.0.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
                Expression::Literal(self.value_type(expression).element.scalar, bits)
            }
            Form::Position { name } if name == "ABSOLUTE_POS" && !self.has_flat_cubes => position_in_grid(),
            Form::Position { name } => {
                self.uses_planes |= name.contains("PLANE");
                let keyword = Expression::Keyword(name.clone());
                if WIDE_POSITIONS.contains(&name.as_str()) { keyword.cast(Scalar::U32) } else { keyword }
            }
            Form::Length { buffer } => {
                let Named { variable, rebound, .. } = self.named(buffer);
                let method =
                    if variable.r#type.container == Some(Container::Tensor) { "buffer_len" } else { "len" };
                let length = Expression::Query(method, variable.clone(), None);
                rebound.into_iter().fold(length, |lines, own| own.length(&variable, lines)).cast(Scalar::U32)
            }
            Form::Place(place) => match length_to_copy(self.value_type(expression)) {
                Some(length) => self.copied_array(&self.named(&place.root).variable, length),
                None => self.read(place)?,
            },
            Form::Operation { name, operands } => {
                let translated = (operands.iter())
                    .map(|operand| Ok((self.expression(operand)?, self.value_type(operand).element)))
                    .collect::<Result<_, _>>()?;
                let value = self.operation(name, self.value_type(expression), translated)?;
                if operands.last().is_some_and(case::Expression::has_effects) {
                    self.unborrowed(value)
                } else {
                    value
                }
            }
            Form::ShortCircuit { operator, left, right } => {
                let join = if operator == "and" { Expression::And } else { Expression::Or };
                join(self.boxed(left)?, self.boxed(right)?)
            }
            Form::Conditional { condition, then, otherwise } => {
                let r#type = self.value_type(expression);
                let (condition, then, otherwise) =
                    (self.boxed(condition)?, self.boxed(then)?, self.boxed(otherwise)?);
                match length_to_copy(r#type) {
                    Some(length) => self.chosen_array(r#type, length, *condition, [*then, *otherwise]),
                    None => Expression::If(r#type, condition, then, otherwise),
                }
            }
            Form::Call { function, arguments } => self.call(function, arguments)?,
            Form::Atomic { name, place, operands } => self.atomic(name, place, operands)?,
            Form::TensorQuery { name, tensor, operands } => {
                self.tensor_query(name, tensor, operands.first())?
            }
            Form::Allocation => Expression::New(self.value_type(expression)),
        })
    }

    /// An operation that borrows its first operand cannot have a second that changes it.
    fn unborrowed(&mut self, operation: Expression) -> Expression {
        match operation {
            Expression::Operation(name, on, mut operands)
                if operation_named(name).is_some_and(|row| row.borrows()) =>
            {
                let mut before = vec![];
                let first = self.hoisted(operands.remove(0), on.into(), &mut before);
                operands.insert(0, first);
                Expression::Operation(name, on, operands).after(before)
            }
            other => other,
        }
    }

    fn tensor_query(
        &mut self,
        name: &str,
        tensor: &case::Place,
        operand: Option<&case::Expression>,
    ) -> Translated<Expression> {
        let mut before = vec![];
        let mut path = self.path(tensor, false, &mut before)?;
        let index = operand.map(|operand| self.index(operand).map(Box::new)).transpose()?;
        Ok(match ["rank", "shape", "stride"].into_iter().find(|method| *method == name) {
            Some(method) => Expression::Query(method, path.place.variable, index).cast(Scalar::U32),
            None => {
                path.place.index =
                    index.map(|index| Box::new(self.unnested(*index, Scalar::Usize, &mut before)));
                path.read().after(before)
            }
        })
    }
}
