//! Has AMD's hiprtc check the HIP that CubeCL prints. That needs no device.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

type Program = *mut c_void;
type Texts = *const *const c_char;

/// With the last, it stops before AMD's own back end, whose bugs are not CubeCL's.
const OPTIONS: [&CStr; 4] = [c"--std=c++17", c"--offload-arch=gfx1100", c"-O0", c"-fgpu-rdc"];

pub static HIPRTC: LazyLock<Result<Library, String>> = LazyLock::new(|| {
    let path = std::env::var_os("CUBESMITH_HIPRTC").ok_or("there is no hiprtc")?;
    // SAFETY: it is AMD's library, whose initializers need nothing of ours.
    unsafe { Library::new(path) }.map_err(|error| format!("hiprtc does not load: {error}"))
});

pub fn validate(source: &str) -> Result<(), String> {
    let library = HIPRTC.as_ref().expect("the target is unavailable without it");
    // hiprtc has these headers built in, and the package has no files for them.
    let lines = source.lines().map(|line| if line.starts_with("#include <hip/") { "" } else { line });
    let source = CString::new(lines.collect::<Vec<_>>().join("\n")).expect("source has no NUL");
    // SAFETY: the signatures are those of hiprtc.h.
    let Some(log) = unsafe { errors_in(library, &source) }.expect("hiprtc has its functions") else {
        return Ok(());
    };
    let first = log.lines().find_map(|line| line.split_once("error: ")).map_or("", |(_, words)| words);
    let plain = first.split('\'').step_by(2).collect::<Vec<_>>().join("NAME");
    Err(format!("hiprtc refuses its output: {plain}\n{log}"))
}

unsafe fn errors_in(library: &Library, source: &CStr) -> Result<Option<String>, libloading::Error> {
    unsafe {
        let create =
            library
                .get::<extern "C" fn(&mut Program, *const c_char, *const c_char, i32, Texts, Texts) -> i32>(
                    b"hiprtcCreateProgram",
                )?;
        let compile = library.get::<extern "C" fn(Program, i32, Texts) -> i32>(b"hiprtcCompileProgram")?;
        let log_size =
            library.get::<extern "C" fn(Program, &mut usize) -> i32>(b"hiprtcGetProgramLogSize")?;
        let read_log = library.get::<extern "C" fn(Program, *mut u8) -> i32>(b"hiprtcGetProgramLog")?;
        let destroy = library.get::<extern "C" fn(&mut Program) -> i32>(b"hiprtcDestroyProgram")?;

        let (mut program, mut size) = (null_mut(), 0);
        create(&mut program, source.as_ptr(), c"kernel.hip".as_ptr(), 0, null(), null());
        let status = compile(program, OPTIONS.len() as i32, OPTIONS.map(CStr::as_ptr).as_ptr());
        log_size(program, &mut size);
        let mut log = vec![0; size + 1];
        read_log(program, log.as_mut_ptr());
        destroy(&mut program);
        Ok((status != 0).then(|| String::from_utf8_lossy(&log).trim_end_matches('\0').to_string()))
    }
}
