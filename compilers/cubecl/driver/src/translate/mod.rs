//! From a case to the kernel that a CubeCL user would write for it. Nothing here works around CubeCL: a
//! temporary appears only where Rust's own order of evaluation or its borrow rules need one.

mod arrays;
mod calls;
mod expressions;
mod line_sizes;
mod operations;
mod places;
mod statements;
mod types;

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::case::{self, Composite};
use crate::kernel::{
    Container, Expression, Function, Holding, Primitive, Program, Scalar, Statement, Type, Variable,
};
use crate::release::abilities::NESTS_STORES;

/// Why CubeCL's language cannot say it.
pub struct Unsupported(pub String);

type Translated<T> = Result<T, Unsupported>;

fn unsupported<T>(reason: &str) -> Translated<T> {
    Err(Unsupported(reason.to_string()))
}

/// A name of the case. Bools in buffers are held as u32, so `element` may differ from the variable's.
#[derive(Clone)]
struct Named {
    name: String,
    variable: Variable,
    element: Primitive,
    rebound: Option<line_sizes::Rebound>,
}

struct Translator<'a> {
    helpers: &'a [case::Function],
    /// Helpers of our own, which follow the case's.
    accessors: Vec<Function>,
    structs: RefCell<Vec<types::Struct>>,
    scope: Vec<Named>,
    variables: usize,
    uses_planes: bool,
    has_flat_cubes: bool,
}

/// The launches' lengths come to count the lines that are bound.
pub fn translate(case: &mut case::Case) -> Translated<Program> {
    let line_sizes = line_sizes::line_sizes(case);
    let has_flat_cubes = case.launches.iter().all(|launch| launch.cube_dim[1..] == [1, 1]);
    let mut translator = Translator {
        helpers: &case.helpers,
        accessors: vec![],
        structs: RefCell::default(),
        scope: vec![],
        variables: 0,
        uses_planes: false,
        has_flat_cubes,
    };
    let mut helpers =
        case.helpers.iter().map(|helper| translator.helper(helper)).collect::<Result<Vec<_>, _>>()?;
    let (kernel, arguments) = translator.kernel(&case.kernel, &line_sizes)?;
    helpers.append(&mut translator.accessors);
    let structs = translator.structs.take().into_iter().map(|own| own.fields).collect();
    Ok(Program { structs, helpers, kernel, arguments })
}

fn holding_of(parameter: &case::Parameter) -> Holding {
    match &parameter.r#type {
        _ if parameter.by_reference => Holding::MutableReference,
        case::Type::Composite(composite) => match **composite {
            Composite::Buffer { writable: false, .. } => Holding::Reference,
            Composite::Buffer { .. } | Composite::Shared { .. } => Holding::MutableReference,
            _ => Holding::Value,
        },
        case::Type::Scalar(_) => Holding::Value,
    }
}

/// Whether it must be evaluated ahead of the indexing or the assignment that it belongs to.
fn cannot_nest(value: &Expression) -> bool {
    !NESTS_STORES && value.has_block()
}

/// The host cannot share a bool.
fn shareable(mut r#type: Type) -> Type {
    if r#type.element.scalar == Scalar::Bool {
        r#type.element.scalar = Scalar::U32;
    }
    r#type
}

impl Translator<'_> {
    fn variable(&mut self, prefix: &str, r#type: Type, holding: Holding) -> Variable {
        self.variables += 1;
        Variable { name: format!("{prefix}{}", self.variables - 1), r#type, holding }
    }

    fn declare(&mut self, name: &str, prefix: &str, r#type: Type, holding: Holding) -> Variable {
        let in_buffer = matches!(r#type.container, Some(Container::Slice | Container::Tensor));
        let variable = self.variable(prefix, if in_buffer { shareable(r#type) } else { r#type }, holding);
        self.scope.push(Named {
            name: name.to_string(),
            variable: variable.clone(),
            element: r#type.element,
            rebound: None,
        });
        variable
    }

    fn named(&self, name: &str) -> Named {
        self.scope.iter().rfind(|named| named.name == name).expect("a case declares each name").clone()
    }

    /// Evaluates `value` now, and gives an expression that can be used later and more than once.
    fn hoisted(&mut self, value: Expression, r#type: Type, before: &mut Vec<Statement>) -> Expression {
        if matches!(value, Expression::Literal(..)) {
            return value;
        }
        let variable = self.variable("t", r#type, Holding::Value);
        before.push(Statement::Let(variable.clone(), value));
        variable.read()
    }

    fn unnested(
        &mut self,
        value: Expression,
        r#type: impl Into<Primitive>,
        before: &mut Vec<Statement>,
    ) -> Expression {
        if cannot_nest(&value) { self.hoisted(value, r#type.into().into(), before) } else { value }
    }

    fn parameter(&mut self, parameter: &case::Parameter) -> Variable {
        let (r#type, holding) = (self.type_of(&parameter.r#type), holding_of(parameter));
        let prefix = match (holding, r#type.container) {
            (Holding::Reference, _) => "input",
            (_, Some(Container::Slice | Container::Tensor)) => "output",
            _ => "p",
        };
        self.declare(&parameter.name, prefix, r#type, holding)
    }

    fn helper(&mut self, helper: &case::Function) -> Translated<Function> {
        (self.scope, self.variables) = (vec![], 0);
        let parameters = helper.parameters.iter().map(|parameter| self.parameter(parameter)).collect();
        let (statements, value) = match helper.body.split_last() {
            Some((case::Statement::Return { value }, rest)) => (rest, value.as_ref()),
            _ => (&helper.body[..], None),
        };
        let body = self.statements(statements)?;
        let result = match (&helper.returns, value) {
            (Some(r#type), Some(value)) => Some((self.type_of(r#type), self.expression(value)?)),
            _ => None,
        };
        Ok(Function { parameters, body, result })
    }

    fn kernel(
        &mut self,
        kernel: &case::Function,
        line_sizes: &BTreeMap<String, usize>,
    ) -> Translated<(Function, Vec<Option<String>>)> {
        (self.scope, self.variables) = (vec![], 0);
        let (mut parameters, mut body) = (vec![], vec![]);
        for parameter in &kernel.parameters {
            let mut variable = self.parameter(parameter);
            if let Some(size) = line_sizes.get(&parameter.name) {
                variable = self.rebind(*size);
            }
            if variable.r#type.element.scalar == Scalar::Bool {
                let word = self.variable("p", shareable(variable.r#type), Holding::Value);
                body.push(Statement::Let(variable, word.read().cast(Scalar::Bool)));
                variable = word;
            }
            parameters.push((variable, Some(parameter.name.clone())));
        }
        body.extend(self.statements(&kernel.body)?);
        if self.uses_planes {
            let r#type = Type { container: Some(Container::Slice), ..Primitive::from(Scalar::U32).into() };
            let report = self.variable("plane_size", r#type, Holding::MutableReference);
            let first = report.at(Expression::Literal(Scalar::Usize, 0));
            body.insert(0, Statement::Assign(first, None, Expression::Keyword("PLANE_DIM".into())));
            parameters.push((report, None));
        }
        parameters
            .sort_by_key(|(variable, _)| (!variable.is_reference(), variable.holding != Holding::Reference));
        let (parameters, arguments) = parameters.into_iter().unzip();
        Ok((Function { parameters, body, result: None }, arguments))
    }
}
