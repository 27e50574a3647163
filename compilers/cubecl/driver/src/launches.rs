//! Compiles a kernel once for each distinct setting, and binds each launch's buffers as CubeCL's launcher does.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Instant;

use cubecl_core::InfoBuilder;

use crate::case::{Argument, Launch};
use crate::errors::cause_of;
use crate::kernel::{ENTRY_POINT, Holding, Program, Settings};
use crate::protocol::{Binding, Dispatch, Language, Module, Outcome};
use crate::release::{self, Compiled};
use crate::serving::Bytes;
use crate::types::ADDRESSES;

pub fn settings_of(program: &Program, launch: &Launch) -> Settings {
    let parameters = &program.kernel.parameters;
    let inputs = parameters.iter().filter(|parameter| parameter.holding == Holding::Reference).count();
    let mut aliases = vec![None; parameters.len()];
    for mapping in &launch.in_place {
        aliases[inputs + mapping.output] = Some(mapping.input);
    }
    Settings { cube_dim: launch.cube_dim, checked: launch.checked, aliases }
}

/// One for each of the kernel's parameters.
pub fn arguments_of<'a>(program: &Program, launch: &'a Launch) -> Vec<&'a Argument> {
    static PLANE_REPORT: LazyLock<Argument> =
        LazyLock::new(|| Argument { data: Bytes(vec![0; 4]), length: 1, shape: vec![], strides: vec![] });
    let names = program.arguments.iter();
    names.map(|name| name.as_ref().map_or(&*PLANE_REPORT, |name| &launch.arguments[name])).collect()
}

pub fn has_float_atomics(program: &Program) -> bool {
    crate::rust_text::functions(program).contains("Atomic<f32>")
}

pub fn compile_all(program: &Program, launches: &[Launch], language: Language) -> Outcome {
    if language == Language::Wgsl && has_float_atomics(program) {
        return Outcome::Unsupported {
            message: "WGSL lacks float atomics, which only wgpu's extension has".into(),
        };
    }
    let mut cache: Vec<(Settings, Compiled)> = vec![];
    let (mut dispatches, mut toolchain_seconds) = (vec![], 0.0);
    for launch in launches {
        let settings = settings_of(program, launch);
        let module = cache.iter().position(|(known, _)| *known == settings).unwrap_or(cache.len());
        if module == cache.len() {
            let definition = release::expand(program, &settings);
            let start = Instant::now();
            match release::compile(definition, &settings, language) {
                Ok(compiled) => cache.push((settings, compiled)),
                Err(message) => return Outcome::Rejected { message: cause_of(&message) },
            }
            toolchain_seconds += start.elapsed().as_secs_f64();
        }
        dispatches.push(dispatch(program, launch, module, &cache[module], language));
    }
    let modules = cache.into_iter().map(|(_, own)| Module { source: own.source, entry_point: ENTRY_POINT });
    Outcome::Compiled { modules: modules.collect(), launches: dispatches, toolchain_seconds }
}

fn dispatch(
    program: &Program,
    launch: &Launch,
    module: usize,
    (settings, compiled): &(Settings, Compiled),
    language: Language,
) -> Dispatch {
    let arguments = arguments_of(program, launch);
    let (mut bindings, mut outputs, mut plane_report) = (vec![], BTreeMap::new(), None);
    for (position, parameter) in program.kernel.parameters.iter().enumerate() {
        let alias = settings.aliases[position];
        if parameter.holding == Holding::MutableReference {
            let number = alias.unwrap_or(bindings.len());
            match &program.arguments[position] {
                Some(name) => _ = outputs.insert(name.clone(), number),
                None => plane_report = Some(number),
            }
        }
        if parameter.is_reference() && alias.is_none() {
            bindings.push(Binding {
                data: arguments[position].data.clone(),
                writable: compiled.writable[bindings.len()],
                uniform: false,
            });
        }
    }
    bindings.extend(info_bindings(release::info(&program.kernel.parameters, &arguments, settings), language));
    Dispatch {
        module,
        cube_dim: launch.cube_dim,
        cube_count: launch.cube_count,
        shared_bytes: compiled.shared_bytes,
        bindings,
        outputs,
        plane_report,
    }
}

/// What follows the buffers. CUDA gets the sized part by value, after a buffer of shapes and strides.
fn info_bindings(mut info: InfoBuilder, language: Language) -> Vec<Binding> {
    let packed = info.finish(ADDRESSES);
    let (sized, shapes) = packed.data.split_at(packed.dynamic_metadata_offset);
    let parts = match language {
        Language::Cuda => vec![(shapes, false), (sized, true)],
        _ => vec![(&packed.data[..], false)],
    };
    let binding = |(words, uniform): (&[u64], bool)| Binding {
        data: Bytes(words.iter().flat_map(|word| word.to_le_bytes()).collect()),
        writable: false,
        uniform,
    };
    parts.into_iter().filter(|(words, _)| !words.is_empty()).map(binding).collect()
}
