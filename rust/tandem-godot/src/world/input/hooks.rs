//! The functions that Tandem calls in a game's scripts, as GDScript and C# spell them.

use godot::prelude::*;

use crate::engine::names;

#[derive(Clone, Copy)]
pub enum Hook {
    Tick,
    Gather,
}

impl Hook {
    fn spellings(self, names: &names::Names) -> [&StringName; 2] {
        match self {
            Self::Tick => [&names.tandem_tick, &names.tandem_tick_in_csharp],
            Self::Gather => [&names.gather, &names.gather_in_csharp],
        }
    }

    /// The name under which the node has it.
    pub fn on(self, node: &Gd<Node>) -> Option<StringName> {
        self.spellings(&names::get()).into_iter().find(|name| node.has_method(*name)).cloned()
    }

    /// The same by the script's list, which also holds where the editor does not run the script.
    pub fn declared_in(self, node: &Gd<Node>) -> Option<String> {
        let spellings = self.spellings(&names::get()).map(ToString::to_string);
        functions_of(node).into_iter().find(|name| spellings.contains(name))
    }

    /// A sentence, if the script lacks the hook and has a function that looks meant for it.
    pub fn misspelling(self, node: &Gd<Node>) -> Option<String> {
        let script = node.get_script().filter(|_| self.declared_in(node).is_none())?;
        let [gdscript, csharp] = self.spellings(&names::get()).map(ToString::to_string);
        // A function that the script itself uses is meant as it is. An export has no text to tell by.
        let texts = std::iter::successors(Some(script), |script| script.get_base_script());
        let text: String =
            texts.map(|script| script.get_source_code().to_string() + "\n").collect();
        let words = || text.split(|it: char| !it.is_alphanumeric() && it != '_');
        let is_unused = |name: &str| words().filter(|word| *word == name).count() == 1;
        let found =
            functions_of(node).into_iter().find(|it| resembles(it, &gdscript) && is_unused(it))?;
        let meant = if found.contains(char::is_uppercase) { csharp } else { gdscript };
        Some(format!("{found}() is never called by Tandem. Did you mean {meant}()?"))
    }
}

fn functions_of(node: &Gd<Node>) -> Vec<String> {
    let methods = node.get_script().map(|script| script.get_script_method_list());
    let name = |method: VarDictionary| Some(method.get("name")?.stringify().to_string());
    methods.iter().flat_map(Array::iter_shared).filter_map(name).collect()
}

fn resembles(name: &str, hook: &str) -> bool {
    let letters = |text: &str| text.replace('_', "").to_lowercase();
    let (is_private, name, hook) = (name.starts_with('_'), letters(name), letters(hook));
    name == hook
        || (is_private && (name.starts_with(&hook) || strsim::osa_distance(&name, &hook) < 2))
}
