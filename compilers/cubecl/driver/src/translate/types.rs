//! The case's types as CubeCL's. A struct gets its number when it is first met.

use super::Translator;
use crate::case::{self, Composite};
use crate::kernel::{Container, Expression, Primitive, Scalar, Type, Variable};

pub struct Struct {
    name: String,
    pub fields: Vec<Type>,
}

impl Translator<'_> {
    pub fn type_of(&self, r#type: &case::Type) -> Type {
        let composite = match r#type {
            case::Type::Scalar(scalar) => return Primitive::from(*scalar).into(),
            case::Type::Composite(composite) => &**composite,
        };
        let (element, container, atomic) = match composite {
            Composite::Line { element, size } => {
                return Primitive { scalar: *element, lanes: Some(*size) }.into();
            }
            Composite::Struct { name, fields } => {
                (&case::Type::Scalar(Scalar::U32), Container::Struct(self.struct_number(name, fields)), false)
            }
            Composite::Array { element, size } => (element, Container::Array(*size), false),
            Composite::Shared { element, size, atomic } => (element, Container::Shared(*size), *atomic),
            Composite::Buffer { element, atomic, tensor: true, .. } => (element, Container::Tensor, *atomic),
            Composite::Buffer { element, atomic, .. } => (element, Container::Slice, *atomic),
        };
        Type { element: self.type_of(element).element, container: Some(container), atomic }
    }

    pub fn value_type(&self, expression: &case::Expression) -> Type {
        self.type_of(expression.r#type.as_ref().expect("only a call can have no value"))
    }

    fn struct_number(&self, name: &str, fields: &[case::Field]) -> usize {
        let fields = fields.iter().map(|field| self.type_of(&field.r#type)).collect();
        let mut structs = self.structs.borrow_mut();
        structs.iter().position(|known| known.name == name).unwrap_or_else(|| {
            structs.push(Struct { name: name.to_string(), fields });
            structs.len() - 1
        })
    }

    /// None, unless it is a struct.
    pub fn fields_of(&self, variable: &Variable) -> Vec<Variable> {
        let Some(Container::Struct(number)) = variable.r#type.container else { return vec![] };
        let types = &self.structs.borrow()[number].fields;
        types.iter().enumerate().map(|(position, r#type)| variable.field(position, *r#type)).collect()
    }

    pub fn composed(&self, number: usize, values: impl Iterator<Item = Expression>) -> Expression {
        Expression::Struct(number, self.structs.borrow()[number].fields.iter().copied().zip(values).collect())
    }
}
