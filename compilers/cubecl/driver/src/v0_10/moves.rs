//! Where the macro moves a variable's value, which may free its slot. At every other use it clones the value.

use std::collections::{HashMap, HashSet};

use super::operations::in_expansion_order;
use crate::kernel::{Expression, Function, Lane, Place, Statement, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Declaration,
    /// A move, if it is the last use.
    Read,
    /// The target of `=`, or a use in a loop that the variable outlives.
    Borrow,
    /// The macro counts the uses in a `match`'s selector twice, so none of the variable's seems the last.
    Selector,
}

/// In the order in which the macro generates them.
#[derive(Default)]
pub struct Uses<'a>(Vec<(&'a Variable, Role)>);

/// A use is known by the address of its node.
pub fn moves_in(function: &Function) -> HashSet<*const Variable> {
    let mut uses = Uses::default();
    uses.block(&function.body);
    function.result.iter().for_each(|(_, value)| uses.expression(value));
    let (mut last, mut ended) = (HashMap::<&str, (&Variable, Role)>::new(), vec![]);
    for (variable, role) in uses.0 {
        match (role, last.get(variable.name.as_str())) {
            // A block that is written twice declares its names twice.
            (Role::Declaration, _) => ended.extend(last.remove(variable.name.as_str())),
            (_, Some((_, Role::Selector))) => {}
            _ => _ = last.insert(&variable.name, (variable, role)),
        }
    }
    ended.extend(last.into_values());
    ended.into_iter().filter(|(_, role)| *role == Role::Read).map(|(variable, _)| variable as _).collect()
}

impl<'a> Uses<'a> {
    pub fn variables(self) -> impl Iterator<Item = &'a Variable> {
        self.0.into_iter().map(|(variable, _)| variable)
    }

    pub fn block(&mut self, statements: &'a [Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    /// Gives `role` to what `walk` uses and does not declare.
    fn enclosed(&mut self, role: Role, walk: impl FnOnce(&mut Self)) {
        let start = self.0.len();
        walk(self);
        let mut declared = HashSet::new();
        for (variable, own) in &mut self.0[start..] {
            if *own == Role::Declaration {
                declared.insert(variable.name.as_str());
            } else if !declared.contains(variable.name.as_str()) {
                *own = role.max(*own);
            }
        }
    }

    fn statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Let(variable, value) => {
                self.expression(value);
                self.0.push((variable, Role::Declaration));
            }
            Statement::Assign(Place { variable, index: None }, None, value) => {
                self.expression(value);
                self.0.push((variable, Role::Borrow));
            }
            Statement::Assign(place, _, value) => {
                self.place(place);
                self.expression(value);
            }
            Statement::Insert(variable, lane, value) => {
                self.0.push((variable, Role::Read));
                self.lane(lane);
                self.expression(value);
            }
            Statement::If(condition, then, otherwise) => {
                self.expression(condition);
                self.block(then);
                self.block(otherwise);
            }
            Statement::For { counter, start, stop, step, body } => {
                self.all([start, stop].into_iter().chain(step));
                self.enclosed(Role::Borrow, |uses| {
                    uses.0.push((counter, Role::Declaration));
                    uses.block(body);
                });
            }
            Statement::While(condition, body) => self.enclosed(Role::Borrow, |uses| {
                uses.expression(condition);
                uses.block(body);
            }),
            Statement::Match { selector, arms, default, .. } => {
                self.enclosed(Role::Selector, |uses| uses.expression(selector));
                self.block(default);
                arms.iter().for_each(|(_, body)| self.block(body));
            }
            Statement::Evaluate(value) => self.expression(value),
            Statement::Break | Statement::Terminate | Statement::Synchronize => {}
        }
    }

    fn all(&mut self, expressions: impl IntoIterator<Item = &'a Expression>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn place(&mut self, place: &'a Place) {
        self.0.push((&place.variable, Role::Read));
        self.all(place.index.as_deref());
    }

    fn lane(&mut self, lane: &'a Lane) {
        if let Lane::Dynamic(index) = lane {
            self.expression(index);
        }
    }

    pub fn expression(&mut self, expression: &'a Expression) {
        match expression {
            Expression::Literal(..) | Expression::Keyword(_) | Expression::New(_) => {}
            Expression::Read(place) | Expression::Borrow(place) => self.place(place),
            Expression::Operation(name, _, operands) => self.all(in_expansion_order(name, operands)),
            Expression::Cast(_, from) | Expression::Reinterpret(_, from) => self.expression(from),
            Expression::Extract(vector, lane) => {
                self.expression(vector);
                self.lane(lane);
            }
            Expression::Query(_, variable, axis) => {
                self.all(axis.as_deref());
                self.0.push((variable, Role::Read));
            }
            Expression::Atomic(_, place, operands) => {
                self.all(operands);
                self.place(place);
            }
            Expression::And(left, right) | Expression::Or(left, right) => self.all([&**left, right]),
            Expression::If(_, condition, then, otherwise) => self.all([&**condition, then, otherwise]),
            Expression::Block(statements, result) => {
                self.block(statements);
                self.expression(result);
            }
            Expression::Call(_, arguments) => self.all(arguments),
            Expression::Struct(_, fields) => self.all(fields.iter().map(|(_, value)| value)),
        }
    }
}
