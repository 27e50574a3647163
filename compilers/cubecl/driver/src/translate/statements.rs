use super::{Translated, Translator};
use crate::case;
use crate::kernel::{Container, Expression, Holding, Statement};

impl Translator<'_> {
    /// Its names stay in scope.
    pub fn statements(&mut self, statements: &[case::Statement]) -> Translated<Vec<Statement>> {
        let mut translated = vec![];
        for statement in statements {
            match statement {
                case::Statement::Assign { place, value, operator } => {
                    translated.extend(self.assignment(place, operator.as_deref(), value)?);
                }
                _ => translated.push(self.statement(statement)?),
            }
        }
        Ok(translated)
    }

    fn block(&mut self, statements: &[case::Statement]) -> Translated<Vec<Statement>> {
        let outer = self.scope.len();
        let block = self.statements(statements);
        self.scope.truncate(outer);
        block
    }

    fn statement(&mut self, statement: &case::Statement) -> Translated<Statement> {
        Ok(match statement {
            case::Statement::Declare { name, mutable, value } => {
                let (r#type, value) = (self.value_type(value), self.expression(value)?);
                let is_mutable = *mutable || matches!(r#type.container, Some(Container::Shared(_)));
                let holding = if is_mutable { Holding::MutableValue } else { Holding::Value };
                Statement::Let(self.declare(name, "v", r#type, holding), value)
            }
            case::Statement::If { condition, then, otherwise } => {
                Statement::If(self.expression(condition)?, self.block(then)?, self.block(otherwise)?)
            }
            case::Statement::For { counter, start, stop, step, body } => {
                let r#type = self.value_type(start);
                let (start, stop) = (self.expression(start)?, self.expression(stop)?);
                let step =
                    Some(self.expression(step)?).filter(|step| !matches!(step, Expression::Literal(_, 1)));
                let counter = self.declare(counter, "i", r#type, Holding::Value);
                let body = self.block(body)?;
                self.scope.pop();
                Statement::For { counter, start, stop, step, body }
            }
            case::Statement::While { condition, body } => {
                Statement::While(self.expression(condition)?, self.block(body)?)
            }
            case::Statement::Switch { selector, arms, default } => Statement::Match {
                scalar: self.value_type(selector).element.scalar,
                selector: self.expression(selector)?,
                arms: (arms.iter())
                    .map(|arm| Ok((arm.labels.clone(), self.block(&arm.body)?)))
                    .collect::<Result<_, _>>()?,
                default: self.block(default)?,
            },
            case::Statement::Break => Statement::Break,
            case::Statement::Return { .. } => Statement::Terminate,
            case::Statement::Evaluate { call } => Statement::Evaluate(self.expression(call)?),
            case::Statement::Barrier => Statement::Synchronize,
            case::Statement::Assign { .. } => unreachable!("an assignment can take several statements"),
        })
    }
}
