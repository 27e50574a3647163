//! Reading and assigning. The case evaluates a place's indices first; Rust evaluates the assigned value first.

use super::{Translated, Translator, value_type};
use crate::case::{self, Step};
use crate::kernel::{Expression, Holding, Lane, Place, Primitive, Scalar, Statement};

/// A place of the case: one of Rust's, and perhaps a lane of it.
pub struct Path {
    pub place: Place,
    pub lane: Option<Lane>,
    /// What the case says that `place` holds.
    pub element: Primitive,
}

impl Path {
    pub fn is_converted(&self) -> bool {
        self.element != self.place.variable.r#type.element
    }

    fn read_element(&self) -> Expression {
        if self.place.variable.r#type.atomic {
            return Expression::Atomic("load", self.place.clone(), vec![]);
        }
        let stored = Expression::Read(self.place.clone());
        if self.is_converted() { stored.cast(self.element) } else { stored }
    }

    pub fn read(&self) -> Expression {
        match &self.lane {
            Some(lane) => Expression::Extract(Box::new(self.read_element()), lane.clone()),
            None => self.read_element(),
        }
    }

    fn write_element(&self, value: Expression) -> Statement {
        let r#type = self.place.variable.r#type;
        if r#type.atomic {
            return Statement::Evaluate(Expression::Atomic("store", self.place.clone(), vec![value]));
        }
        let stored = if self.is_converted() { value.cast(r#type.element) } else { value };
        Statement::Assign(self.place.clone(), None, stored)
    }

    /// The macro moves a reference that stands before `op=`, and Rust has no `%=` for vectors.
    fn takes_compound(&self, operator: &str) -> bool {
        (self.place.index.is_some() || !self.place.variable.is_reference())
            && self.element.scalar != Scalar::Bool
            && !(operator == "remainder" && self.element.lanes.is_some())
    }

    pub fn value_type(&self) -> Primitive {
        if self.lane.is_some() { self.element.scalar.into() } else { self.element }
    }
}

pub fn lane_at(index: Expression) -> Lane {
    match index {
        Expression::Literal(_, position) => Lane::Fixed(position as usize),
        _ => Lane::Dynamic(Box::new(index)),
    }
}

impl Translator<'_> {
    pub fn index(&mut self, index: &case::Expression) -> Translated<Expression> {
        Ok(match self.expression(index)? {
            Expression::Literal(_, position) => Expression::Literal(Scalar::Usize, position),
            Expression::Cast(_, inner) if matches!(index.form, case::Form::Position { .. }) => *inner,
            other => other.cast(Scalar::Usize),
        })
    }

    /// With `before`, the indices are evaluated there.
    pub fn path(&mut self, place: &case::Place, mut before: Option<&mut Vec<Statement>>) -> Translated<Path> {
        let named = self.named(&place.root);
        let mut path = Path { place: named.variable.place(), lane: None, element: named.element };
        for step in &place.path {
            let mut index = self.index(step.index())?;
            if let Some(before) = before.as_deref_mut() {
                index = self.hoisted(index, Primitive::from(Scalar::Usize).into(), before);
            }
            match step {
                Step::Element { .. } => path.place.index = Some(Box::new(index)),
                Step::Lane { .. } => path.lane = Some(lane_at(index)),
            }
        }
        Ok(path)
    }

    pub fn read(&mut self, place: &case::Place) -> Translated<Expression> {
        let mut before = vec![];
        let has_effects = place.indices().any(case::Expression::has_effects);
        Ok(self.path(place, has_effects.then_some(&mut before))?.read().after(before))
    }

    pub fn write(&mut self, path: &Path, value: Expression) -> Vec<Statement> {
        let Some(lane) = path.lane.clone() else {
            return vec![path.write_element(value)];
        };
        if path.place.index.is_none() {
            return vec![Statement::Insert(path.place.variable.clone(), lane, value)];
        }
        let copy = self.variable("t", path.element.into(), Holding::MutableValue);
        vec![
            Statement::Let(copy.clone(), path.read_element()),
            Statement::Insert(copy.clone(), lane, value),
            path.write_element(copy.read()),
        ]
    }

    pub fn assignment(
        &mut self,
        place: &case::Place,
        operator: Option<&str>,
        value: &case::Expression,
    ) -> Translated<Vec<Statement>> {
        let mut statements = vec![];
        let has_effects = value.has_effects() || place.indices().any(case::Expression::has_effects);
        let hoists = has_effects || place.path.len() > 1 || place.indexes_itself();
        let path = self.path(place, hoists.then_some(&mut statements))?;
        let (held, given) = (path.value_type(), value_type(value));
        let mut new = self.expression(value)?;
        if let Some(operator) = operator {
            let mut old = path.read();
            if has_effects {
                old = self.hoisted(old, held.into(), &mut statements);
            }
            let borrows_twice = held.lanes.is_some() && !place.path.is_empty() && value.mentions(&place.root);
            let is_plain = matches!(&old, Expression::Read(_))
                && !has_effects
                && path.takes_compound(operator)
                && !borrows_twice;
            new = match self.operation(operator, held.into(), vec![(old, held), (new, given.element)])? {
                Expression::Operation(name, _, mut operands) if is_plain => {
                    statements.push(Statement::Assign(path.place, Some(name), operands.remove(1)));
                    return Ok(statements);
                }
                other => other,
            };
        }
        if has_effects && (path.lane.is_some() || path.place.variable.r#type.atomic) {
            new = self.hoisted(new, held.into(), &mut statements);
        }
        statements.extend(self.write(&path, new));
        Ok(statements)
    }
}
