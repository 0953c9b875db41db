//! Reasons as a code with arguments, for a script that translates them or acts on them.

use godot::prelude::*;
use tandem_core::session::Detail;

use super::TandemSession;

fn describe(detail: &Detail) -> VarDictionary {
    let (code, template) = detail.code_and_template();
    let mut arguments = VarDictionary::new();
    for (slot, value) in detail.arguments() {
        arguments.set(slot, value);
    }
    vdict! {
        "code" => &StringName::from(code),
        "arguments" => &arguments,
        "template" => template,
        "detail" => detail.to_string().as_str(),
    }
}

#[godot_api(secondary)]
impl TandemSession {
    /// The reason of the last [signal left] or [signal rejected], which its handlers can already read.
    ///
    /// `code` is a name such as `&"OtherVersion"`, or `&"Custom"` for a game's own words. `template`
    /// is the text to translate, and `arguments` has a string for each `{slot}` in it. `detail` is the
    /// English sentence, which is empty before the first such signal.
    #[func(gd_self)]
    fn get_last_reason(this: Gd<Self>) -> VarDictionary {
        Self::read(&this, |session| describe(&session.last_reason))
    }

    /// [method get_last_error] in the form of [method get_last_reason].
    #[func]
    fn get_last_error_reason(&self) -> VarDictionary {
        describe(&self.last_error)
    }

    /// A `detail` of which only the sentence was kept, in the form of [method get_last_reason].
    #[func]
    fn find_reason(sentence: GString) -> VarDictionary {
        describe(&Detail::from_sentence(&sentence.to_string()))
    }
}
