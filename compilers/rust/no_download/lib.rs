//! The names that CubeCL's build script uses. With `DOCS_RS` set it calls none, and the driver links LLVM.
//! The real crate would first build a TLS library and need libclang, all for a download that is not made.

use std::io::{Error, Result};

fn refused<T>() -> Result<T> {
    Err(Error::other("cubesmith links LLVM itself, so set DOCS_RS=1"))
}

pub mod config {
    use std::{ffi::OsString, io::Result, path::PathBuf};

    pub fn llvm_path() -> Result<PathBuf> {
        super::refused()
    }

    pub fn get_cxxflags_args(_prefix: Option<&OsString>) -> Result<Vec<OsString>> {
        super::refused()
    }
}

pub mod llvm_sys {
    pub fn link() -> std::io::Result<()> {
        super::refused()
    }
}
