//! A case as the protocol gives it. Only the features that the driver declares are here.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::kernel::Scalar;
use crate::serving::Bytes;

#[derive(Deserialize)]
pub struct Case {
    pub helpers: Vec<Function>,
    pub kernel: Function,
    pub launches: Vec<Launch>,
}

#[derive(Deserialize)]
pub struct Launch {
    pub cube_dim: [u32; 3],
    pub cube_count: [u32; 3],
    pub checked: bool,
    pub arguments: BTreeMap<String, Argument>,
    pub in_place: Vec<Mapping>,
    pub line_sizes: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
pub struct Argument {
    pub data: Bytes,
    #[serde(default)]
    pub length: usize,
    #[serde(default)]
    pub shape: Vec<usize>,
    #[serde(default)]
    pub strides: Vec<usize>,
}

/// Positions among the outputs and among the inputs.
#[derive(Deserialize)]
pub struct Mapping {
    pub output: usize,
    pub input: usize,
}

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Type>,
    pub body: Vec<Statement>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: String,
    pub r#type: Type,
    pub by_reference: bool,
}

#[derive(Deserialize, Clone)]
#[serde(untagged)]
pub enum Type {
    Scalar(Scalar),
    Composite(Box<Composite>),
}

#[derive(Deserialize, Clone)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Composite {
    Line { element: Scalar, size: usize },
    Array { element: Type, size: usize },
    Struct { name: String, fields: Vec<Field> },
    Buffer { element: Type, writable: bool, atomic: bool, tensor: bool },
    Shared { element: Type, size: usize, atomic: bool },
}

#[derive(Deserialize, Clone)]
pub struct Field {
    pub r#type: Type,
}

#[derive(Deserialize)]
pub struct Expression {
    pub r#type: Option<Type>,
    #[serde(flatten)]
    pub form: Form,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Form {
    Literal { data: Bytes },
    Position { name: String },
    Length { buffer: String },
    Place(Place),
    Operation { name: String, operands: Vec<Expression> },
    ShortCircuit { operator: String, left: Box<Expression>, right: Box<Expression> },
    Conditional { condition: Box<Expression>, then: Box<Expression>, otherwise: Box<Expression> },
    Call { function: String, arguments: Vec<Expression> },
    Atomic { name: String, place: Place, operands: Vec<Expression> },
    TensorQuery { name: String, tensor: Place, operands: Vec<Expression> },
    Allocation,
}

#[derive(Deserialize)]
pub struct Place {
    pub root: String,
    pub path: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Step {
    Element { index: Expression },
    Lane { index: Expression },
    Field { index: Expression },
}

#[expect(clippy::large_enum_variant, reason = "a case has some hundreds of statements at most")]
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Statement {
    Declare { name: String, mutable: bool, value: Expression },
    Assign { place: Place, value: Expression, operator: Option<String> },
    If { condition: Expression, then: Vec<Statement>, otherwise: Vec<Statement> },
    For { counter: String, start: Expression, stop: Expression, step: Expression, body: Vec<Statement> },
    While { condition: Expression, body: Vec<Statement> },
    Switch { selector: Expression, arms: Vec<Arm>, default: Vec<Statement> },
    Break,
    Return { value: Option<Expression> },
    Evaluate { call: Expression },
    Barrier,
}

#[derive(Deserialize)]
pub struct Arm {
    pub labels: Vec<i64>,
    pub body: Vec<Statement>,
}

impl Step {
    pub fn index(&self) -> &Expression {
        let (Step::Element { index } | Step::Lane { index } | Step::Field { index }) = self;
        index
    }
}

impl Place {
    pub fn indices(&self) -> impl Iterator<Item = &Expression> {
        self.path.iter().map(Step::index)
    }

    pub fn indexes_itself(&self) -> bool {
        self.indices().any(|index| index.mentions(&self.root))
    }
}

impl Statement {
    /// Whether `test` holds for any expression inside it.
    pub fn any(&self, test: &impl Fn(&Form) -> bool) -> bool {
        let (own, blocks): (Vec<&Expression>, Vec<&Vec<Statement>>) = match self {
            Self::Declare { value, .. } | Self::Evaluate { call: value } => (vec![value], vec![]),
            Self::Assign { place, value, .. } => (place.indices().chain([value]).collect(), vec![]),
            Self::If { condition, then, otherwise } => (vec![condition], vec![then, otherwise]),
            Self::For { start, stop, step, body, .. } => (vec![start, stop, step], vec![body]),
            Self::While { condition, body } => (vec![condition], vec![body]),
            Self::Switch { selector, arms, default } => {
                (vec![selector], arms.iter().map(|arm| &arm.body).chain([default]).collect())
            }
            Self::Return { value } => (value.iter().collect(), vec![]),
            Self::Break | Self::Barrier => (vec![], vec![]),
        };
        own.iter().any(|part| part.any(test)) || blocks.into_iter().flatten().any(|inner| inner.any(test))
    }
}

impl Expression {
    /// Whether `test` holds for it or for anything inside it.
    pub fn any(&self, test: &impl Fn(&Form) -> bool) -> bool {
        let inner: Vec<&Expression> = match &self.form {
            Form::Literal { .. } | Form::Position { .. } | Form::Length { .. } | Form::Allocation => vec![],
            Form::Place(place) => place.indices().collect(),
            Form::Operation { operands, .. } | Form::Call { arguments: operands, .. } => {
                operands.iter().collect()
            }
            Form::ShortCircuit { left, right, .. } => vec![left, right],
            Form::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            Form::Atomic { place, operands, .. } | Form::TensorQuery { tensor: place, operands, .. } => {
                place.indices().chain(operands).collect()
            }
        };
        test(&self.form) || inner.iter().any(|part| part.any(test))
    }

    pub fn has_effects(&self) -> bool {
        self.any(&|form| matches!(form, Form::Call { .. } | Form::Atomic { .. }))
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.any(&|form| match form {
            Form::Length { buffer } => buffer == name,
            Form::Place(place) | Form::Atomic { place, .. } | Form::TensorQuery { tensor: place, .. } => {
                place.root == name
            }
            _ => false,
        })
    }
}
