//! Makes and assigns mutable values. A struct does that field by field, as CubeCL's derives do.

use cubecl_core::prelude::*;

use super::expansion::Handle;
use super::types::choose;
use crate::kernel::Primitive;
use crate::types::Any;

#[derive(Clone)]
pub struct Fields(pub Vec<(Primitive, Handle)>);

impl Fields {
    fn mapped(&self, change: impl Fn(Primitive, Handle) -> Handle) -> Self {
        Fields(self.0.iter().map(|(element, handle)| (*element, change(*element, handle.clone()))).collect())
    }
}

pub fn into_mut(scope: &Scope, element: Primitive, handle: Handle) -> Handle {
    choose(scope, element);
    match handle {
        Handle::Struct(fields) => Handle::Struct(fields.mapped(|element, own| into_mut(scope, element, own))),
        Handle::Array(_) => Handle::Array(handle.value::<Array<Any>>().into_mut(scope).expand),
        Handle::Shared(_) => Handle::Shared(handle.value::<Shared<[Any]>>().into_mut(scope).expand),
        _ => Handle::Primitive(handle.value::<Any>().into_mut(scope).expand),
    }
}

pub fn assign(scope: &Scope, element: Primitive, target: Handle, value: Handle) {
    choose(scope, element);
    match target {
        Handle::Struct(mut fields) => fields.__expand_assign_method(scope, value.fields().clone()),
        Handle::Array(_) => target.value::<Array<Any>>().__expand_assign_method(scope, value.value()),
        _ => target.value::<Any>().__expand_assign_method(scope, value.value()),
    }
}

impl IntoExpand for Fields {
    type Expand = Self;

    fn into_expand(self, _: &Scope) -> Self {
        self
    }
}

impl Assign for Fields {
    fn __expand_assign_method(&mut self, scope: &Scope, value: Self) {
        for ((element, target), (_, value)) in self.0.iter().zip(value.0) {
            assign(scope, *element, target.clone(), value);
        }
    }
}

impl RuntimeAssign for Fields {
    fn init_mut(&self, scope: &Scope) -> Self {
        self.mapped(|element, handle| {
            choose(scope, element);
            match handle {
                Handle::Struct(fields) => Handle::Struct(fields.init_mut(scope)),
                Handle::Array(_) => Handle::Array(handle.value::<Array<Any>>().init_mut(scope).expand),
                _ => Handle::Primitive(handle.value::<Any>().init_mut(scope).expand),
            }
        })
    }
}
