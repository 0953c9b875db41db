//! Lets a Linux build with Steam find Valve's library beside its own.

fn main() {
    let is_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux");
    if cfg!(feature = "steam") && is_linux {
        println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
