//! The Project Settings under `tandem/`.

use godot::classes::ProjectSettings;
use godot::prelude::*;

pub struct Setting<T> {
    name: &'static str,
    default: fn() -> T,
}

macro_rules! settings {
    ($($constant:ident: $type:ty = $name:literal, $default:expr;)*) => {
        $(pub const $constant: Setting<$type> =
            Setting { name: concat!("tandem/", $name), default: || $default };)*

        pub fn register() {
            $($constant.register();)*
        }
    };
}

settings! {
    REPLACE_DEFAULT_API: bool = "replace_default_api", true;
    MAX_STALL_SECONDS: f64 = "max_stall_seconds", 60.0;
}

impl<T: ToGodot + FromGodot> Setting<T> {
    /// The project's value, with feature overrides; the default if it has the wrong type.
    pub fn get(&self) -> T {
        let value = ProjectSettings::singleton().get_setting_with_override(self.name);
        value.try_to_relaxed().unwrap_or_else(|_| {
            let default = (self.default)();
            let (name, instead) = (self.name, default.to_variant());
            godot_error!("The project setting {name} cannot be {value}; using {instead}.");
            default
        })
    }

    fn register(&self) {
        let mut settings = ProjectSettings::singleton();
        let default = (self.default)().to_variant();
        if !settings.has_setting(self.name) {
            settings.set_setting(self.name, &default);
        }
        settings.set_initial_value(self.name, &default);
        settings.set_as_basic(self.name, true);
        let info: VarDictionary =
            vdict! { "name" => self.name, "type" => default.get_type().ord() };
        settings.add_property_info(&info);
    }
}
