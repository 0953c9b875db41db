//! Lets a Linux build with Steam find Valve's library beside its own.

fn main() {
    let is_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux");
    if cfg!(feature = "steam") && is_linux {
        println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN");
        // Valve's library has one name for both processors, so a project keeps this one's apart.
        if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|it| it == "aarch64") {
            println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN/arm64");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
