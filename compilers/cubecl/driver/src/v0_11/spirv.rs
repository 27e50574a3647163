//! Has spirv-val check what CubeCL's SPIR-V compiler makes for the device at hand.

use std::io::Write;
use std::process::{Command, Stdio};

use cubecl_core::Compiler;
use cubecl_core::prelude::{Client, KernelDefinition};
use cubecl_wgpu::{SpirvCompiler, vulkan::register_vulkan_features};

use crate::errors::cause_of;
use crate::runtimes::adapter_of;

pub const TOOL: &str = "CUBESMITH_SPIRV_VAL";

pub fn validate(definition: KernelDefinition, client: &Client) -> Result<(), String> {
    let (Some(tool), Some(adapter)) = (std::env::var_os(TOOL), adapter_of(client)) else {
        return Ok(());
    };
    let mut options = Default::default();
    register_vulkan_features(adapter, &mut client.properties().clone(), &mut options);
    let kernel = SpirvCompiler.compile(definition, &options).map_err(|error| cause_of(&error.to_string()))?;
    let bytes: Vec<u8> = kernel.assembled_module.iter().flat_map(|word| word.to_le_bytes()).collect();

    let mut command = Command::new(tool);
    command.args(options.vulkan.supports_arbitrary_bitwise.then_some("--allow-vulkan-32-bit-bitwise"));
    command.args([
        "--target-env",
        "vulkan1.3",
        "--scalar-block-layout",
        "--workgroup-scalar-block-layout",
        "-",
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .expect("spirv-val starts");
    child.stdin.take().expect("a pipe").write_all(&bytes).expect("spirv-val reads");
    let done = child.wait_with_output().expect("spirv-val ends");
    let words = String::from_utf8_lossy(&done.stderr);
    if done.status.success() {
        Ok(())
    } else {
        Err(format!("spirv-val refuses its output: {}", without_names(&words)))
    }
}

/// The first line without the module's own ids, so that one cause gives one message. Then all the rest.
fn without_names(words: &str) -> String {
    let first = words.lines().next().unwrap_or_default();
    let plain = first.split(' ').map(|word| if word.contains('%') { "ID" } else { word });
    format!("{}\n{words}", plain.collect::<Vec<_>>().join(" "))
}
