//! Calls of helpers and of atomic methods, within Rust's borrow rules.

use super::places::needs_index_first;
use super::{Translated, Translator, holding_of, unsupported};
use crate::case::{self, Form};
use crate::kernel::{Container, Expression, Holding, Statement};
use crate::release::abilities::BORROWS_ELEMENTS;

const ATOMIC_METHODS: [(&str, &str); 9] = [
    ("atomic_add", "fetch_add"),
    ("atomic_sub", "fetch_sub"),
    ("atomic_min", "fetch_min"),
    ("atomic_max", "fetch_max"),
    ("atomic_and", "fetch_and"),
    ("atomic_or", "fetch_or"),
    ("atomic_xor", "fetch_xor"),
    ("atomic_exchange", "exchange"),
    ("atomic_compare_exchange", "compare_exchange_weak"),
];

impl Translator<'_> {
    pub fn call(&mut self, name: &str, arguments: &[case::Expression]) -> Translated<Expression> {
        let number =
            self.helpers.iter().position(|helper| helper.name == name).expect("a helper of the case");
        let helper = &self.helpers[number];
        let borrowed: Vec<Option<&case::Place>> = (helper.parameters.iter().zip(arguments))
            .map(|(parameter, argument)| match &argument.form {
                Form::Place(place) if holding_of(parameter) != Holding::Value => Some(place),
                _ => None,
            })
            .collect();
        let needs_temporaries = borrowed.iter().enumerate().any(|(position, place)| {
            place.is_some_and(|place| {
                arguments[position + 1..].iter().any(|later| later.mentions(&place.root))
                    || needs_index_first(place)
                    || place.indices().any(case::Expression::has_effects)
                    || place
                        .path
                        .iter()
                        .any(|step| !BORROWS_ELEMENTS || matches!(step, case::Step::Lane { .. }))
            })
        });

        let (mut before, mut passed, mut lanes) = (vec![], vec![], vec![]);
        for (argument, place) in arguments.iter().zip(borrowed) {
            let Some(place) = place else {
                let value = self.expression(argument)?;
                let r#type = self.value_type(argument);
                passed.push(if needs_temporaries { self.hoisted(value, r#type, &mut before) } else { value });
                continue;
            };
            let path = self.path(place, needs_temporaries, &mut before)?;
            let is_local = matches!(path.place.variable.r#type.container, None | Some(Container::Array(_)));
            let has_address = path.place.index.is_none() || (BORROWS_ELEMENTS && !path.is_converted());
            if path.lane.is_none() && has_address {
                passed.push(Expression::Borrow(path.place));
            } else if is_local {
                // What has no address is copied in and out.
                let copy = self.variable("t", path.value_type().into(), Holding::MutableValue);
                passed.push(Expression::Borrow(copy.place()));
                lanes.push((path, copy));
            } else {
                return unsupported("a reference to a part of memory that has no address");
            }
        }
        before.extend(lanes.iter().map(|(path, copy)| Statement::Let(copy.clone(), path.read())));
        let mut call = Expression::Call(number, passed);
        if !lanes.is_empty() {
            call = match &helper.returns {
                Some(r#type) => self.hoisted(call, self.type_of(r#type), &mut before),
                None => {
                    before.push(Statement::Evaluate(call));
                    Expression::Literal(crate::kernel::Scalar::U32, 0)
                }
            };
            for (path, copy) in lanes {
                before.extend(self.write(&path, copy.read()));
            }
        }
        Ok(call.after(before))
    }

    pub fn atomic(
        &mut self,
        name: &str,
        place: &case::Place,
        operands: &[case::Expression],
    ) -> Translated<Expression> {
        let (_, method) = ATOMIC_METHODS.into_iter().find(|row| row.0 == name).expect("an atomic operation");
        let has_effects = place.indices().chain(operands).any(case::Expression::has_effects);
        let (mut before, mut values) = (vec![], vec![]);
        let path = self.path(place, has_effects, &mut before)?;
        for operand in operands {
            let value = self.expression(operand)?;
            values.push(if has_effects {
                self.hoisted(value, self.value_type(operand), &mut before)
            } else {
                value
            });
        }
        Ok(Expression::Atomic(method, path.place, values).after(before))
    }
}
