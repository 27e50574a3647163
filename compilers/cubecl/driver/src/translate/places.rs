//! Reading and assigning. The case evaluates a place's indices first; Rust evaluates the assigned value first.

use super::arrays::length_to_copy;
use super::line_sizes::Rebound;
use super::{Translated, Translator, cannot_nest};
use crate::case::{self, Form, Step};
use crate::kernel::{Container, Expression, Holding, Lane, Place, Primitive, Scalar, Statement, Variable};
use crate::release::abilities::{INDEXES_IN_WRITTEN_INDEX, has_compound};

/// A place of the case: one of Rust's, and perhaps a lane of it.
pub struct Path {
    pub place: Place,
    pub lane: Option<Lane>,
    /// What the case says that `place` holds.
    pub element: Primitive,
    rebound: Option<Rebound>,
}

impl Path {
    pub fn is_converted(&self) -> bool {
        self.element != self.place.variable.r#type.element
    }

    fn through_helper(&self, number: usize, value: Option<Expression>) -> Expression {
        let index = self.place.index.as_deref().cloned();
        let buffer = Expression::Borrow(self.place.variable.place());
        Expression::Call(number, [Some(buffer), index, value].into_iter().flatten().collect())
    }

    fn read_element(&self) -> Expression {
        if let Some(rebound) = self.rebound {
            return self.through_helper(rebound.read, None);
        }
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
        if let Some(rebound) = self.rebound {
            return Statement::Evaluate(self.through_helper(rebound.write, Some(value)));
        }
        if r#type.atomic {
            return Statement::Evaluate(Expression::Atomic("store", self.place.clone(), vec![value]));
        }
        let stored = if self.is_converted() { value.cast(r#type.element) } else { value };
        Statement::Assign(self.place.clone(), None, stored)
    }

    /// Rust has no `%=` for vectors.
    fn takes_compound(&self, operator: &str) -> bool {
        has_compound(&self.place, operator)
            && self.element.scalar != Scalar::Bool
            && !(operator == "remainder" && self.element.lanes.is_some())
    }

    pub fn value_type(&self) -> Primitive {
        if self.lane.is_some() { self.element.scalar.into() } else { self.element }
    }
}

/// Whether Rust refuses to borrow it mutably with its indices written in place.
pub fn needs_index_first(place: &case::Place) -> bool {
    let may_index = |form: &Form| match form {
        Form::Place(inner) => !inner.path.is_empty(),
        Form::Operation { name, .. } => ["lane", "dot", "length", "bitcast"].contains(&name.as_str()),
        Form::TensorQuery { .. } => true,
        _ => false,
    };
    place.indexes_itself()
        || (!INDEXES_IN_WRITTEN_INDEX && place.indices().any(|index| index.any(&may_index)))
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

    /// With `hoists`, the indices are evaluated in `before`.
    pub fn path(
        &mut self,
        place: &case::Place,
        hoists: bool,
        before: &mut Vec<Statement>,
    ) -> Translated<Path> {
        let named = self.named(&place.root);
        let mut path = Path {
            place: named.variable.place(),
            lane: None,
            element: named.element,
            rebound: named.rebound,
        };
        for step in &place.path {
            let mut index = self.index(step.index())?;
            // A helper borrows the buffer before its other arguments are evaluated.
            let is_borrowed = path.rebound.is_some() && place.indexes_itself();
            if hoists || is_borrowed || cannot_nest(&index) {
                index = self.hoisted(index, Primitive::from(Scalar::Usize).into(), before);
            }
            match step {
                Step::Element { .. } => path.place.index = Some(Box::new(index)),
                Step::Lane { .. } => path.lane = Some(lane_at(index)),
                Step::Field { .. } => {
                    let Expression::Literal(_, position) = index else { unreachable!("a field is fixed") };
                    let field = self.fields_of(&path.place.variable).swap_remove(position as usize);
                    path = Path {
                        place: field.place(),
                        lane: None,
                        element: field.r#type.element,
                        rebound: None,
                    };
                }
            }
        }
        Ok(path)
    }

    pub fn read(&mut self, place: &case::Place) -> Translated<Expression> {
        let mut before = vec![];
        let has_effects = place.indices().any(case::Expression::has_effects);
        let path = self.path(place, has_effects, &mut before)?;
        let whole = &path.place.variable;
        Ok(match whole.r#type.container {
            // CubeCL derives no `*` for a struct.
            Some(Container::Struct(number)) if whole.is_reference() => {
                self.composed(number, self.fields_of(whole).iter().map(Variable::read))
            }
            _ => path.read().after(before),
        })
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
        let hoists = has_effects || place.path.len() > 1 || needs_index_first(place);
        let path = self.path(place, hoists, &mut statements)?;
        let (held, given) = (path.value_type(), self.value_type(value));
        let mut new = self.expression(value)?;
        if let Some(length) = length_to_copy(given) {
            return Ok(self.assigned_array(&path.place.variable, length, new));
        }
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
                    let operand = self.unnested(operands.remove(1), held, &mut statements);
                    statements.push(Statement::Assign(path.place, Some(name), operand));
                    return Ok(statements);
                }
                other => other,
            };
        }
        let is_borrowed = path.rebound.is_some() && (operator.is_some() || value.mentions(&place.root));
        if is_borrowed
            || cannot_nest(&new)
            || has_effects && (path.lane.is_some() || path.place.variable.r#type.atomic)
        {
            new = self.hoisted(new, held.into(), &mut statements);
        }
        statements.extend(self.write(&path, new));
        Ok(statements)
    }
}
