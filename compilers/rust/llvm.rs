//! What CubeCL's LLVM back end needs around it. Its build would compile the C functions here from LLVM's headers.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use llvm_sys::LLVMLinkage::{LLVMExternalLinkage, LLVMLinkOnceODRLinkage};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBool, LLVMModuleRef};
use llvm_sys::{bit_reader, linker, support, target};

/// Or why this library cannot be used.
pub fn version() -> Result<String, String> {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: it only writes the three numbers.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    let own = format!("{major}.{minor}.{patch}");
    let is_wanted = env!("CUBESMITH_LOCKED_LLVM_SYS").starts_with(&format!("{major}{minor}."));
    if is_wanted { Ok(own) } else { Err(format!("this CubeCL needs another LLVM than {own}")) }
}

/// Or what the CUDA runtime lacks. It would look for libdevice only when a kernel needs it.
pub fn cuda_driver() -> Result<String, String> {
    let mut version = 0;
    // SAFETY: the signature is that of cuda.h.
    unsafe {
        let library = libloading::Library::new("libcuda.so.1").map_err(|_| "there is no NVIDIA driver")?;
        let ask = library.get::<extern "C" fn(&mut i32) -> i32>(b"cuDriverGetVersion");
        ask.map_err(|error| error.to_string())?(&mut version);
    }
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda", "/usr"].map(PathBuf::from).to_vec();
    let toolkits = std::env::var_os("CUDA_PATH").map_or(usual, |given| vec![given.into()]);
    if !toolkits.iter().any(|toolkit| toolkit.join("nvvm/libdevice/libdevice.10.bc").is_file()) {
        return Err("CubeCL needs the CUDA toolkit's nvvm/libdevice. Set CUDA_PATH".into());
    }
    Ok(format!("{}.{}", version / 1000, version % 1000 / 10))
}

macro_rules! native {
    ($($name:ident: $($part:ident),+;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() -> LLVMBool {
            unsafe { $(target::$part();)+ }
            0
        }
    )+};
}

native! {
    LLVM_InitializeNativeTarget: LLVMInitializeX86TargetInfo, LLVMInitializeX86Target, LLVMInitializeX86TargetMC;
    LLVM_InitializeNativeAsmPrinter: LLVMInitializeX86AsmPrinter;
    LLVM_InitializeNativeAsmParser: LLVMInitializeX86AsmParser;
    LLVM_InitializeNativeDisassembler: LLVMInitializeX86Disassembler;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cubecl_set_llvm_option(name: *const c_char, value: *const c_char) -> bool {
    unsafe {
        let option = [b"-", CStr::from_ptr(name).to_bytes(), b"=", CStr::from_ptr(value).to_bytes()].concat();
        let option = CString::new(option).expect("made of C strings");
        support::LLVMParseCommandLineOptions(2, [c"cubecl".as_ptr(), option.as_ptr()].as_ptr(), null());
    }
    true
}

/// Gives null, or a message.
#[unsafe(no_mangle)]
unsafe extern "C" fn cubecl_link_device_bitcode(
    module: LLVMModuleRef,
    bitcode: *const c_char,
    length: usize,
) -> *const c_char {
    unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode, length, c"library".as_ptr(), 0);
        let mut library = null_mut();
        if bit_reader::LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), buffer, &mut library) != 0
        {
            return c"LLVM cannot read the library".as_ptr();
        }
        // With this linkage, only the functions that the kernel calls are copied.
        let mut function = LLVMGetFirstFunction(library);
        while !function.is_null() {
            if LLVMIsDeclaration(function) == 0 && LLVMGetLinkage(function) == LLVMExternalLinkage {
                LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
            }
            function = LLVMGetNextFunction(function);
        }
        if linker::LLVMLinkModules2(module, library) == 0 { null() } else { c"LLVM cannot link it".as_ptr() }
    }
}

/// The messages are constants.
#[unsafe(no_mangle)]
extern "C" fn cubecl_free_message(_message: *const c_char) {}
