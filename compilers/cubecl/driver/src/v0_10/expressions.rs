//! Makes for each expression the calls to CubeCL's frontend that `#[cube]` would generate for it.

use cubecl_core::prelude::*;

use super::expansion::{Expansion, call};
use super::operations::{in_expansion_order, receivers};
use super::types::{Value, as_source, choose};
use crate::kernel::{self, Container, Expression, Lane, Place, Variable};
use crate::keywords::keyword;
use crate::operations::operation_named;
use crate::types::{Any, Element, constant, element_type};

fn new(scope: &mut Scope, r#type: kernel::Type) -> Value {
    choose(scope, r#type.element);
    match r#type.container {
        Some(Container::Array(length)) => Array::<Any>::__expand_new(scope, length).expand,
        Some(Container::Shared(length)) if r#type.atomic => {
            SharedMemory::<Atomic<Element>>::__expand_new(scope, length).expand
        }
        Some(Container::Shared(length)) => SharedMemory::<Any>::__expand_new(scope, length).expand,
        _ => Any::__expand_empty(scope).expand,
    }
}

impl<'a> Expansion<'a> {
    pub fn value(&mut self, scope: &mut Scope, expression: &'a Expression) -> Value {
        self.evaluate(scope, expression).expect("the case has been type-checked")
    }

    pub fn typed<T: CubeType>(&mut self, scope: &mut Scope, expression: &'a Expression) -> NativeExpand<T> {
        self.value(scope, expression).into()
    }

    pub fn lane(&mut self, scope: &mut Scope, lane: &'a Lane) -> NativeExpand<usize> {
        match lane {
            Lane::Fixed(position) => NativeExpand::from_lit(scope, *position),
            Lane::Dynamic(index) => self.typed(scope, index),
        }
    }

    /// The macro ignores `*` and `&`. Tensors and shared memory are indexed by the same code as arrays.
    fn read(&mut self, scope: &mut Scope, place: &'a Place) -> Value {
        let root = self.variable(&place.variable);
        let Some(index) = &place.index else { return root };
        let index = self.typed(scope, index);
        NativeExpand::<Array<Any>>::from(root).expand_index(scope, index).expand
    }

    /// Nothing for a call that returns nothing.
    pub fn evaluate(&mut self, scope: &mut Scope, expression: &'a Expression) -> Option<Value> {
        Some(match expression {
            Expression::Literal(scalar, bits) => {
                Value::Plain(element_type(*scalar).constant(constant(*scalar, *bits)))
            }
            Expression::Keyword(name) => keyword(scope, name),
            Expression::Read(place) | Expression::Borrow(place) => self.read(scope, place),
            Expression::Operation(name, on, operands) => {
                let mut values: Vec<_> =
                    in_expansion_order(name, operands).map(|own| self.value(scope, own)).collect();
                values.rotate_right(receivers(name));
                choose(scope, *on);
                (operation_named(name).expect("a row of the table").expand)(scope, values)
            }
            Expression::Cast(to, from) | Expression::Reinterpret(to, from) => {
                let from = self.value(scope, from);
                let from = as_source(scope, from);
                choose(scope, *to);
                match expression {
                    Expression::Cast(..) => Any::__expand_cast_from(scope, from).expand,
                    _ => Any::__expand_reinterpret(scope, from).expand,
                }
            }
            Expression::Extract(vector, lane) => {
                let (vector, lane) = (self.typed::<Any>(scope, vector), self.lane(scope, lane));
                vector.expand_index(scope, lane).expand
            }
            Expression::Query(method, variable, axis) => {
                self.query(scope, method, variable, axis.as_deref()).expand
            }
            Expression::Atomic(method, place, operands) => {
                self.atomic(scope, method, place, operands)?.expand
            }
            Expression::New(r#type) => new(scope, *r#type),
            Expression::And(left, right) | Expression::Or(left, right) => {
                let (left, right) = (self.typed::<bool>(scope, left), self.typed(scope, right));
                let join = if matches!(expression, Expression::And(..)) { and::expand } else { or::expand };
                join(scope, left, right).expand
            }
            Expression::If(_, condition, then, otherwise) => self.choice(scope, condition, then, otherwise),
            Expression::Block(statements, result) => self.block_with(scope, statements, Some(result))?,
            Expression::Struct(..) => unreachable!("this release's driver declares no structs"),
            Expression::Call(number, arguments) => {
                let arguments = arguments.iter().map(|argument| self.value(scope, argument)).collect();
                call(scope, self.helpers, &self.helpers[*number], arguments)?
            }
        })
    }

    fn choice(
        &mut self,
        scope: &mut Scope,
        condition: &'a Expression,
        then: &'a Expression,
        otherwise: &'a Expression,
    ) -> Value {
        let condition = self.typed::<bool>(scope, condition);
        let known = condition.constant().map(|constant| constant.as_bool());
        if known == Some(false) {
            self.skip(|uses| uses.expression(then));
        }
        let value = if_else_expr_expand(scope, condition, |scope| self.typed::<Any>(scope, then))
            .or_else(scope, |scope| self.typed(scope, otherwise));
        if known == Some(true) {
            self.skip(|uses| uses.expression(otherwise));
        }
        value.expand
    }

    fn query(
        &mut self,
        scope: &mut Scope,
        method: &str,
        of: &Variable,
        axis: Option<&'a Expression>,
    ) -> NativeExpand<usize> {
        let axis = axis.map(|axis| self.typed::<usize>(scope, axis));
        let container = self.variable(of);
        let tensor = NativeExpand::<Tensor<Any>>::from;
        match (method, axis, of.r#type.container) {
            ("shape", Some(axis), _) => tensor(container).__expand_shape_method(scope, axis),
            ("stride", Some(axis), _) => tensor(container).__expand_stride_method(scope, axis),
            ("rank", ..) => tensor(container).__expand_rank_method(scope),
            ("buffer_len", ..) => tensor(container).__expand_buffer_len_method(scope),
            (.., Some(Container::Shared(_))) => {
                NativeExpand::<SharedMemory<Any>>::from(container).__expand_len_method(scope)
            }
            _ => NativeExpand::<Array<Any>>::from(container).__expand_len_method(scope),
        }
    }

    fn atomic(
        &mut self,
        scope: &mut Scope,
        method: &str,
        place: &'a Place,
        operands: &'a [Expression],
    ) -> Option<NativeExpand<Element>> {
        let mut values: Vec<NativeExpand<Element>> =
            operands.iter().map(|own| self.typed(scope, own)).collect();
        let atomic = NativeExpand::<Atomic<Element>>::from(self.read(scope, place));
        choose(scope, place.variable.r#type.element);
        let mut next = || values.remove(0);
        Some(match method {
            "load" => atomic.__expand_load_method(scope),
            "store" => {
                atomic.__expand_store_method(scope, next());
                return None;
            }
            "exchange" => atomic.__expand_swap_method(scope, next()),
            "fetch_add" => atomic.__expand_fetch_add_method(scope, next()),
            "fetch_sub" => atomic.__expand_fetch_sub_method(scope, next()),
            "fetch_min" => atomic.__expand_fetch_min_method(scope, next()),
            "fetch_max" => atomic.__expand_fetch_max_method(scope, next()),
            "fetch_and" => atomic.__expand_fetch_and_method(scope, next()),
            "fetch_or" => atomic.__expand_fetch_or_method(scope, next()),
            "fetch_xor" => atomic.__expand_fetch_xor_method(scope, next()),
            _ => atomic.__expand_compare_exchange_weak_method(scope, next(), next()),
        })
    }
}
