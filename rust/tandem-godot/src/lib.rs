//! Tandem's GDExtension. It translates between Godot and the protocol crates, and holds no
//! protocol rules of its own.
//!
//! Scripts call back in from every signal, RPC, setter and `_ready`. So no borrow is ever held
//! across a call into the engine that can run a script.

#![cfg_attr(
    not(feature = "objects"),
    allow(dead_code, reason = "only a whole build shows what nothing uses")
)]

mod api;
mod casts;
mod diagnostics;
mod editor;
mod engine;
mod link;
mod nodes;
#[cfg_attr(not(feature = "objects"), path = "objects/absent.rs")]
mod objects;
mod peer;
mod runtime;
mod session;
mod settings;
mod value;
mod world;

use godot::init::InitStage;
use godot::prelude::*;
use godot::sys;

use engine::{guard, names};

struct Tandem;

/// The entry point that `tandem.gdextension` names.
#[unsafe(no_mangle)]
unsafe extern "C" fn gdext_rust_init(
    lookup: sys::GDExtensionInterfaceGetProcAddress,
    library: sys::GDExtensionClassLibraryPtr,
    initialization: *mut sys::GDExtensionInitialization,
) -> sys::GDExtensionBool {
    // SAFETY: these are the engine's arguments, and the guard's functions stand for the engine's.
    unsafe { tandem_unguarded_init(guard::interpose(lookup), library, initialization) }
}

#[gdextension(entry_symbol = tandem_unguarded_init)]
unsafe impl ExtensionLibrary for Tandem {
    fn on_stage_init(stage: InitStage) {
        guard::adopt_main_thread();
        if stage == InitStage::Core {
            engine::allow_docs_in_exports();
        }
        if stage == InitStage::MainLoop {
            objects::register_loader();
            editor::start_probe();
            session::steam::process::follow_setting();
        }
        if stage == InitStage::Scene {
            settings::register();
            diagnostics::follow_setting();
            casts::choose_default_api();
        }
    }

    fn on_main_loop_frame() {
        tandem_transport::poll_closing();
        session::steam::process::poll();
        diagnostics::print_lines();
        guard::run_postponed();
    }

    fn on_stage_deinit(stage: InitStage) {
        if matches!(stage, InitStage::MainLoop | InitStage::Scene) {
            guard::run_postponed();
        }
        if stage == InitStage::MainLoop {
            session::steam::process::close();
        }
        if stage == InitStage::Scene {
            tandem_transport::wait_until_closed();
            names::release();
            world::release();
        }
    }
}
