//! Numbers each build by its time, so that a daemon of the same version can be told from this one.

use std::time::UNIX_EPOCH;

const STACK_BYTES: u32 = 8 << 20;

fn main() {
    for input in ["src", "crates", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    // A reproducible build gives the time of its source.
    println!("cargo::rerun-if-env-changed=SOURCE_DATE_EPOCH");
    let given = std::env::var("SOURCE_DATE_EPOCH").ok();
    let seconds = given
        .and_then(|seconds| seconds.parse().ok())
        .unwrap_or_else(|| UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()));
    println!("cargo::rustc-env=WHYDEX_BUILT_AT={seconds}");

    // Windows gives the main thread an eighth of the stack that Linux and macOS do.
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}");
    } else if target.contains("windows-gnu") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}");
    }

    // At a fixed address, the loader has no pointers to patch. Patching them took a third of the
    // program's start, and grew with its size. The stack, the heap and the libraries still move.
    let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    let is_known = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&&*target);
    if is_known && !features.contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
