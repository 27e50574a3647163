//! Launches a kernel on one of CubeCL's runtimes, with the calls that `#[cube(launch)]` would generate.

use std::collections::BTreeMap;
use std::sync::Arc;

use cubecl_core::prelude::*;
use cubecl_core::server::Handle;

use super::arguments::{expand_with, kernel_settings};
use super::types::choose;
use crate::case::{Argument, Launch};
use crate::errors::cause_of;
use crate::kernel::{Container, ENTRY_POINT, Holding, Program, Settings, Variable};
use crate::launches::{arguments_of, settings_of};
use crate::protocol::{Launched, Outcome};
use crate::runtimes::{Runtime, has_survived};
use crate::serving::{Bytes, unless_it_panics};
use crate::types::{ADDRESSES, Any, Element, element_type};

pub struct Kernel {
    /// Stands for the type that the macro gives each kernel.
    number: u64,
    program: Arc<Program>,
    settings: Settings,
    device: Arc<DeviceProperties>,
    target: Arc<TargetProperties>,
}

impl Kernel {
    pub fn new(number: u64, program: &Arc<Program>, launch: &Launch, client: &Client) -> Self {
        let (device, target) = (client.properties_shared(), client.target_properties_shared());
        Kernel { number, program: program.clone(), settings: settings_of(program, launch), device, target }
    }
}

impl KernelMetadata for Kernel {
    fn id(&self) -> KernelId {
        let settings = kernel_settings(&self.settings);
        (KernelId::new::<Self>().address_type(ADDRESSES).cube_dim(settings.cube_dim))
            .mode(settings.execution_mode)
            .info((self.number, self.settings.aliases.clone()))
    }

    fn address_type(&self) -> ElemType {
        ADDRESSES.unsigned_type()
    }
}

impl CubeKernel for Kernel {
    fn define(&self) -> KernelDefinition {
        let name = self.id().entrypoint_name(ENTRY_POINT);
        let mut builder = KernelBuilder::new(kernel_settings(&self.settings).kernel_name(name));
        builder.runtime_properties(self.target.as_ref().clone());
        builder.device_properties(&self.device);
        expand_with(builder, &self.program, &self.settings)
    }
}

/// A case's launches share one process, and so CubeCL's cache of kernels.
pub fn launch_all(number: u64, program: Program, launches: &[Launch], runtime: Runtime) -> Outcome {
    if program.kernel.parameters.iter().all(|parameter| parameter.holding != Holding::MutableReference) {
        return Outcome::Unsupported { message: "CubeCL tells of a failure only through an output".into() };
    }
    let (client, program) = (runtime.client(), Arc::new(program));
    let launched = launches.iter().map(|own| {
        let launched = unless_it_panics(|| launch(&client, Kernel::new(number, &program, own, &client), own));
        launched.unwrap_or_else(|message| Err(Outcome::Crashed { message })).map_err(
            |outcome| match outcome {
                Outcome::Rejected { message } | Outcome::Crashed { message } if !has_survived(&client) => {
                    Outcome::Crashed { message: format!("the device is lost: {message}") }
                }
                other => other,
            },
        )
    });
    launched.collect::<Result<_, _>>().map_or_else(|outcome| outcome, |launches| Outcome::Ran { launches })
}

fn launch(client: &Client, kernel: Kernel, launch: &Launch) -> Result<Launched, Outcome> {
    let (program, aliases) = (kernel.program.clone(), kernel.settings.aliases.clone());
    let arguments = arguments_of(&program, launch);
    let mut launcher = KernelLauncher::new(kernel_settings(&kernel.settings));
    launcher.with_scope(|scope| scope.device_properties(client.properties()));
    let mut handles: Vec<Handle> = vec![];
    for ((parameter, argument), alias) in program.kernel.parameters.iter().zip(&arguments).zip(aliases) {
        if parameter.is_reference() {
            let handle =
                alias.map_or_else(|| client.create_from_slice(&argument.data.0), |at| handles[at].clone());
            register(&mut launcher, parameter, argument, handle.clone(), alias);
            handles.push(handle);
        } else {
            launcher.register_scalar_raw(&argument.data.0, element_type(parameter.r#type.element.scalar));
        }
    }
    let [x, y, z] = launch.cube_count;
    launcher.launch(CubeCount::Static(x, y, z), kernel, client);

    let mut outputs = BTreeMap::new();
    let refused = |error: &dyn ToString| Outcome::Rejected { message: cause_of(&error.to_string()) };
    for (position, handle) in handles.into_iter().enumerate() {
        if program.kernel.parameters[position].holding == Holding::MutableReference {
            let mut data = client.read_one(handle).map_err(|error| refused(&error))?.to_vec();
            data.truncate(arguments[position].data.0.len());
            match &program.arguments[position] {
                Some(name) => _ = outputs.insert(name.clone(), Bytes(data)),
                None => check_plane_size(client, &data)?,
            }
        }
    }
    Ok(Launched { outputs })
}

fn register(
    launcher: &mut KernelLauncher,
    parameter: &Variable,
    argument: &Argument,
    handle: Handle,
    alias: Option<usize>,
) {
    let writes = parameter.holding == Holding::MutableReference;
    launcher.declare_io(if writes { BufferIOAttr::ReadWrite } else { BufferIOAttr::ReadOnly });
    launcher.with_scope(|scope| choose(scope, parameter.r#type.element));
    // SAFETY: the oracle has checked every access against these very lengths.
    if parameter.r#type.container == Some(Container::Tensor) {
        let (strides, shape) = (argument.strides.clone().into(), argument.shape.clone().into());
        let tensor = unsafe { TensorArg::from_raw_parts(handle, strides, shape) };
        <Tensor<Any> as LaunchArg>::register(
            if let Some(at) = alias { tensor.into_alias(at) } else { tensor },
            launcher,
        );
        return;
    }
    let buffer = match alias {
        Some(at) => BufferArg::alias(at, argument.length),
        None => unsafe { BufferArg::from_raw_parts(handle, argument.length) },
    };
    if parameter.r#type.atomic {
        <[Atomic<Element>]>::register(buffer, launcher);
    } else {
        <[Any]>::register(buffer, launcher);
    }
}

/// Some drivers choose a size for each kernel.
fn check_plane_size(client: &Client, report: &[u8]) -> Result<(), Outcome> {
    let size = u32::from_le_bytes(report.try_into().expect("one word"));
    if size.is_power_of_two() && (4..client.properties().hardware.plane_size_max).contains(&size) {
        return Err(Outcome::Unsupported { message: format!("the driver chose smaller planes: {size}") });
    }
    Ok(())
}
