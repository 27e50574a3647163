//! Makes for each statement the calls to CubeCL's frontend that `#[cube]` would generate for it.

use std::collections::HashMap;
use std::rc::Rc;

use cubecl_core::ir::ExpandValue;
use cubecl_core::prelude::*;

use super::operations::compound;
use super::storing::{Fields, assign, into_mut};
use super::types::choose;
use crate::kernel::{self, Expression, Function, Holding, Lane, Statement, Variable};
use crate::types::Any;

/// What a Rust variable holds while the kernel is expanded.
#[derive(Clone)]
pub enum Handle {
    Primitive(ExpandValue),
    Array(ExpandValue),
    Shared(ExpandValue),
    Slice(ExpandValue),
    Tensor(Rc<TensorExpand<Any>>),
    Struct(Fields),
    Nothing,
}

impl Handle {
    pub fn value<T: ?Sized>(&self) -> NativeExpand<T> {
        match self {
            Handle::Primitive(value)
            | Handle::Array(value)
            | Handle::Shared(value)
            | Handle::Slice(value) => (*value).into(),
            _ => unreachable!("the case has been type-checked"),
        }
    }

    pub fn fields(&self) -> &Fields {
        let Handle::Struct(fields) = self else { unreachable!("the case has been type-checked") };
        fields
    }
}

/// One call of a function. CubeCL inlines every call.
pub struct Expansion<'a> {
    pub helpers: &'a [Function],
    pub variables: HashMap<&'a str, Handle>,
}

pub fn call<'a>(
    scope: &Scope,
    helpers: &'a [Function],
    function: &'a Function,
    arguments: Vec<Handle>,
) -> Handle {
    let names = function.parameters.iter().map(|parameter| parameter.name.as_str());
    let mut expansion = Expansion { helpers, variables: names.zip(arguments).collect() };
    expansion.block(scope, &function.body);
    function.result.as_ref().map_or(Handle::Nothing, |(_, value)| expansion.expression(scope, value))
}

impl<'a> Expansion<'a> {
    pub fn held(&self, variable: &Variable) -> &Handle {
        let mut names = variable.name.split(".f");
        let whole = &self.variables[names.next().unwrap_or_default()];
        names.fold(whole, |outer, field| &outer.fields().0[field.parse::<usize>().expect("a position")].1)
    }

    pub fn block(&mut self, scope: &Scope, statements: &'a [Statement]) {
        for statement in statements {
            self.statement(scope, statement);
            if matches!(statement, Statement::Break) {
                return;
            }
        }
    }

    fn statement(&mut self, scope: &Scope, statement: &'a Statement) {
        match statement {
            Statement::Let(variable, value) => self.declare(scope, variable, value),
            Statement::Assign(place, operation, value) => {
                let value = self.expression(scope, value);
                let target = self.place(scope, place);
                let element = place.variable.r#type.element;
                choose(scope, element);
                match operation {
                    Some(name) => compound(scope, name, &mut target.value(), value.value()),
                    None => assign(scope, element, target, value),
                }
            }
            Statement::Insert(variable, lane, value) => {
                let mut vector = self.held(variable).value::<Any>();
                match lane {
                    Lane::Fixed(lane) => {
                        vector.__expand_insert_method(scope, *lane, self.typed(scope, value))
                    }
                    Lane::Dynamic(lane) => vector.__expand_insert_dynamic_method(
                        scope,
                        self.typed(scope, lane),
                        self.typed(scope, value),
                    ),
                }
            }
            Statement::If(condition, then, otherwise) if otherwise.is_empty() => {
                if_expand(scope, self.typed(scope, condition), |scope| self.block(scope, then))
            }
            Statement::If(condition, then, otherwise) => {
                if_else_expand(scope, self.typed(scope, condition), |scope| self.block(scope, then))
                    .or_else(scope, |scope| self.block(scope, otherwise))
            }
            Statement::For { counter, .. } => match counter.r#type.element.scalar {
                kernel::Scalar::I32 => self.range_loop::<i32>(scope, statement),
                kernel::Scalar::U32 => self.range_loop::<u32>(scope, statement),
                _ => self.range_loop::<usize>(scope, statement),
            },
            Statement::While(condition, body) => {
                WhileBuilder::new(scope, |scope| self.typed(scope, condition))
                    .with_body(scope, |scope| self.block(scope, body))
            }
            Statement::Match { scalar: kernel::Scalar::I32, .. } => self.switch::<i32>(scope, statement),
            Statement::Match { .. } => self.switch::<u32>(scope, statement),
            Statement::Break => break_expand(scope),
            Statement::Terminate => return_expand(scope),
            Statement::Evaluate(value) => _ = self.expression(scope, value),
            Statement::Synchronize => {
                sync_cube::expand(scope);
                sync_storage::expand(scope);
            }
        }
    }

    /// The macro gives a local a slot of its own if it is `mut`, or starts as a plain copy of one that is.
    fn declare(&mut self, scope: &Scope, variable: &'a Variable, value: &'a Expression) {
        let copies_mutable = matches!(value, Expression::Read(place)
            if place.index.is_none() && place.variable.holding == Holding::MutableValue);
        let mut handle = self.expression(scope, value);
        if variable.holding == Holding::MutableValue || copies_mutable {
            handle = into_mut(scope, variable.r#type.element, handle);
        }
        self.variables.insert(&variable.name, handle);
    }

    fn range_loop<I: Int>(&mut self, scope: &Scope, statement: &'a Statement) {
        let Statement::For { counter, start, stop, step, body } = statement else { unreachable!() };
        let (start, stop) = (self.typed::<I>(scope, start), self.typed::<I>(scope, stop));
        let step = step.as_ref().map(|step| self.typed::<I>(scope, step));
        let pass = |scope: &Scope, value: NativeExpand<I>| {
            self.variables.insert(&counter.name, Handle::Primitive(value.expand));
            self.block(scope, body)
        };
        match step {
            Some(step) => for_expand(scope, range_stepped::expand(scope, start, stop, step), false, pass),
            None => for_expand(scope, RangeExpand::new(start, stop), false, pass),
        }
    }

    fn switch<I: Int>(&mut self, scope: &Scope, statement: &'a Statement) {
        let Statement::Match { selector, arms, default, .. } = statement else { unreachable!() };
        let mut switch =
            switch_expand::<I>(scope, self.typed(scope, selector), |scope| self.block(scope, default));
        for (labels, body) in arms {
            for label in labels {
                switch = switch.case(scope, *label, |scope| self.block(scope, body));
            }
        }
        switch.finish(scope)
    }
}
