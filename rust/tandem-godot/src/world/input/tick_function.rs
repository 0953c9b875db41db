//! What a script declares of its `_tandem_tick`, and which of an object's inputs that is given.

use std::ops::RangeInclusive;

use godot::prelude::*;

use super::Hook;
use crate::world::PredictorNode;

/// The parameters of a script's function.
pub struct Signature {
    counts: RangeInclusive<usize>,
    /// The class of the first, if that is typed as an object.
    first_class: Option<StringName>,
}

impl Signature {
    pub fn of(node: &Gd<Node>, hook: Hook) -> Option<Self> {
        let function = hook.declared_in(node)?;
        let methods = node.get_script()?.get_script_method_list();
        let method = methods.iter_shared().find(|method| {
            method.get("name").is_some_and(|name| name.stringify() == function.as_str())
        })?;
        let list = |key: &str| method.get(key)?.try_to::<AnyArray>().ok();
        let (parameters, defaults) = (list("args")?, list("default_args")?);
        let first_class = parameters
            .get(0)
            .and_then(|first| first.try_to::<VarDictionary>().ok()?.get("class_name"))
            .map(|name| StringName::from(&name.stringify()))
            .filter(|name| !name.is_empty());
        let required = parameters.len().saturating_sub(defaults.len());
        Some(Self { counts: required..=parameters.len(), first_class })
    }

    pub fn takes(&self, arguments: usize) -> bool {
        self.counts.contains(&arguments)
    }
}

fn is_of_class(input: &Gd<Node>, class: &StringName) -> bool {
    input.is_class(class.to_string().as_str())
        || std::iter::successors(input.get_script(), |script| script.get_base_script())
            .any(|script| script.get_global_name() == *class)
}

/// The index of the one of `inputs` that the tick function of `node` is given, and a sentence if
/// that is only a guess. `predictor` is `None` for a node of `world.predict()`.
pub fn choose_input(
    node: &Gd<Node>,
    predictor: Option<&DynGd<Node, dyn PredictorNode>>,
    inputs: &[Gd<Node>],
) -> (usize, Option<String>) {
    let path =
        predictor.map(|predictor| predictor.dyn_bind().settings().input_node).unwrap_or_default();
    let mut candidates: Vec<usize> = (0..inputs.len()).collect();
    if let Some(predictor) = predictor
        && !path.is_empty()
    {
        let named = predictor.get_node_or_null(&path);
        candidates.retain(|&index| Some(&inputs[index]) == named.as_ref());
        if candidates.is_empty() {
            let problem = format!("input_node, \"{path}\", is not a TandemInput of this object.");
            return (0, Some(problem));
        }
    }
    let fallback = candidates.first().copied().unwrap_or(0);
    if let Some(class) = predictor.and_then(|_| Signature::of(node, Hook::Tick)?.first_class) {
        candidates.retain(|&index| is_of_class(&inputs[index], &class));
        if candidates.is_empty() {
            let problem = format!(
                "_tandem_tick takes a {class}, but has no such input. Add one as a child, or correct the type."
            );
            return (fallback, Some(problem));
        }
    }
    let chosen = candidates.first().copied().unwrap_or(0);
    let doubt = (candidates.len() > 1).then(|| {
        format!(
            "the tick function could be given any of {} inputs, and gets \"{}\". Choose one with the input_node of a TandemPredictor.",
            candidates.len(),
            inputs[chosen].get_name()
        )
    });
    (chosen, doubt)
}
