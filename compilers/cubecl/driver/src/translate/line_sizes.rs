//! Buffers that are bound as lines of another size than their elements have. Two helpers then gather an
//! element from those lines and split it into them, as a CubeCL user's would.

use std::collections::BTreeMap;

use super::{Translator, holding_of};
use crate::case::{self, Composite, Form};
use crate::kernel::{Expression, Function, Holding, Lane, Primitive, Scalar, Statement, Variable};

/// The helpers' numbers, and the lanes of an element.
#[derive(Clone, Copy)]
pub struct Rebound {
    pub read: usize,
    pub write: usize,
    lanes: usize,
}

fn number(value: usize) -> Expression {
    Expression::Literal(Scalar::Usize, value as u64)
}

fn applied(name: &'static str, left: Expression, right: usize) -> Expression {
    Expression::Operation(name, Scalar::Usize.into(), vec![left, number(right)])
}

fn lanes_of(parameter: &case::Parameter) -> Option<usize> {
    let case::Type::Composite(buffer) = &parameter.r#type else { return None };
    let Composite::Buffer { element, atomic: false, tensor: false, .. } = &**buffer else { return None };
    match element {
        case::Type::Scalar(scalar) => (*scalar != Scalar::Bool).then_some(1),
        case::Type::Composite(line) => match **line {
            Composite::Line { element, size } => (element != Scalar::Bool).then_some(size),
            _ => None,
        },
    }
}

/// By the buffer's name. A size is part of the kernel's types, so it is the least that a launch asks for.
/// A buffer keeps its own if it may be in place, or if a helper gets a part of it.
pub fn line_sizes(case: &mut case::Case) -> BTreeMap<String, usize> {
    let mut sizes = BTreeMap::new();
    if case.launches.iter().any(|launch| !launch.in_place.is_empty()) {
        return sizes;
    }
    for parameter in &case.kernel.parameters {
        let (name, Some(lanes)) = (&parameter.name, lanes_of(parameter)) else { continue };
        let is_lent = |form: &Form| {
            let Form::Call { function, arguments } = form else { return false };
            let helper = case.helpers.iter().find(|helper| helper.name == *function);
            let mut pairs = helper.expect("a helper of the case").parameters.iter().zip(arguments);
            pairs.any(|(own, argument)| holding_of(own) != Holding::Value && argument.mentions(name))
        };
        let asked = case.launches.iter().map(|launch| *launch.line_sizes.get(name).unwrap_or(&lanes));
        let size = asked.min().unwrap_or(lanes);
        if size != lanes && !case.kernel.body.iter().any(|statement| statement.any(&is_lent)) {
            for argument in case.launches.iter_mut().filter_map(|launch| launch.arguments.get_mut(name)) {
                argument.length = argument.length * lanes / size;
            }
            sizes.insert(name.clone(), size);
        }
    }
    sizes
}

impl Rebound {
    /// In elements, from the number of lines.
    pub fn length(self, buffer: &Variable, lines: Expression) -> Expression {
        applied("divide", applied("multiply", lines, buffer.r#type.element.lanes.unwrap_or(1)), self.lanes)
    }
}

impl Translator<'_> {
    /// For the parameter that was declared last. Gives it with its new type.
    pub fn rebind(&mut self, size: usize) -> Variable {
        let mut named = self.scope.pop().expect("the parameter");
        named.variable.r#type.element.lanes = Some(size).filter(|size| *size > 1);
        let (buffer, read) = (named.variable.clone(), self.helpers.len() + self.accessors.len());
        let reader = self.reader(&buffer, named.element);
        self.accessors.push(reader);
        if buffer.holding == Holding::MutableReference {
            let writer = self.writer(&buffer, named.element);
            self.accessors.push(writer);
        }
        named.rebound = Some(Rebound { read, write: read + 1, lanes: named.element.lanes.unwrap_or(1) });
        self.scope.push(named);
        buffer
    }

    fn reader(&mut self, buffer: &Variable, element: Primitive) -> Function {
        let index = self.variable("p", Primitive::from(Scalar::Usize).into(), Holding::Value);
        let (lanes, size) = (element.lanes.unwrap_or(1), buffer.r#type.element.lanes.unwrap_or(1));
        let mut scalars = (0..lanes).map(|lane| {
            let position = applied("add", applied("multiply", index.read(), lanes), lane);
            if size == 1 {
                return Expression::Read(buffer.at(position));
            }
            let line = Expression::Read(buffer.at(applied("divide", position.clone(), size)));
            let within = match size <= lanes {
                true => Lane::Fixed(lane % size),
                false => Lane::Dynamic(Box::new(applied("remainder", position, size))),
            };
            Expression::Extract(Box::new(line), within)
        });
        let value = match element.lanes {
            Some(_) => self.vector(element, scalars, vec![]),
            None => scalars.next().expect("one lane"),
        };
        Function {
            parameters: vec![buffer.clone(), index],
            body: vec![],
            result: Some((element.into(), value)),
        }
    }

    /// The lines of a buffer that is written divide its elements.
    fn writer(&mut self, buffer: &Variable, element: Primitive) -> Function {
        let index = self.variable("p", Primitive::from(Scalar::Usize).into(), Holding::Value);
        let value = self.variable("p", element.into(), Holding::Value);
        let (line, lanes) = (buffer.r#type.element, element.lanes.unwrap_or(1));
        let size = line.lanes.unwrap_or(1);
        let lane = |at| Expression::Extract(Box::new(value.read()), Lane::Fixed(at));
        let stores = (0..lanes / size).map(|part| {
            let place = buffer.at(applied("add", applied("multiply", index.read(), lanes / size), part));
            let stored = match line.lanes {
                Some(_) => self.vector(line, (part * size..(part + 1) * size).map(lane), vec![]),
                None => lane(part),
            };
            Statement::Assign(place, None, stored)
        });
        let body = stores.collect();
        Function { parameters: vec![buffer.clone(), index, value], body, result: None }
    }
}
