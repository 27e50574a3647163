//! A build script. It gives the version of each crate in the lock file as `CUBESMITH_LOCKED_NAME`,
//! and links the library that `CUBESMITH_LLVM` names.

fn main() {
    println!("cargo::rerun-if-changed=Cargo.lock");
    println!("cargo::rerun-if-env-changed=CUBESMITH_LLVM");
    if let Ok(library) = std::env::var("CUBESMITH_LLVM") {
        println!("cargo::rustc-link-arg={library}");
    }
    let lock = std::fs::read_to_string("Cargo.lock").expect("cargo writes it before it builds");
    for package in lock.split("[[package]]").skip(1) {
        if let [_, name, _, version, ..] = package.split('"').collect::<Vec<_>>()[..] {
            println!("cargo::rustc-env=CUBESMITH_LOCKED_{}={version}", name.to_uppercase().replace('-', "_"));
        }
    }
}
