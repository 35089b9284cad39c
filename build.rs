//! Asks the linker for a program that starts faster, where this machine shows that such a program runs.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// Packed relocations take a fiftieth of the room, all of which is read at each start. They need glibc 2.36.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
/// Puts the code that a start runs side by side, since the system maps 64 KB around each page that is touched.
const START_ORDER: &str = "src/start.ld";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found == value);
    if !is("PROFILE", "release") {
        return;
    }
    // A release build holds these files, and a new one would go unnoticed.
    println!("cargo::rerun-if-changed=lua");
    println!("cargo::rerun-if-changed={START_ORDER}");
    if is("CARGO_CFG_TARGET_OS", "linux") && env::var("HOST") == env::var("TARGET") {
        let script = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(START_ORDER);
        for argument in [PACK_RELOCATIONS.to_owned(), format!("-Wl,-T,{}", script.display())] {
            if runs_with(&argument) == Some(true) {
                println!("cargo::rustc-link-arg-bins={argument}");
            }
        }
    }
}

/// Whether an empty program links with this argument, and then runs.
fn runs_with(argument: &str) -> Option<bool> {
    let program = Path::new(&env::var_os("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("-o").arg(&program).arg(format!("-Clink-arg={argument}"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()));
    let succeeds = |command: &mut Command| command.stderr(Stdio::null()).status().is_ok_and(|status| status.success());
    Some(succeeds(&mut rustc) && succeeds(&mut Command::new(program)))
}
