//! Keeps an `AnimationPlayer` or an `AnimationTree` the same on every peer.
//!
//! Each of its parameters and clocks is a [`Part`], which travels as a listed property of the
//! object. The peer that simulates the object fills the parts after each tick, and the others
//! follow them in each frame.

mod player;
mod tree;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::animation::{Clock, Cue, Follower, Moment};

use super::state::describe::Settings;
use super::{Entity, Side};
use crate::engine::ancestors_and_self;
use player::Player;
use tree::Tree;

/// Begins the name of a part among an object's properties, and can begin no other.
const MARK: &str = ":~";
/// How long the owner's own change of a parameter holds, beyond the tick in which it was made.
const FORESEEN_SECONDS: f64 = 0.25;
/// Parameters that nothing has been said of are looked at once in this many frames.
const AUDIT_FRAMES: u64 = 16;

pub trait AnimatorNode {
    fn animation(&self) -> NodePath;
    fn animator(&self) -> Rc<Animator>;
}

type Companion = DynGd<Node, dyn AnimatorNode>;

/// A parameter, or an encoded [`Clock`], as the peer that simulates the object has it.
#[derive(Default)]
pub struct Part {
    value: RefCell<Variant>,
    is_new: Cell<bool>,
    /// `value`, if that is a clock and has been decoded.
    clock: RefCell<Option<Clock>>,
    follower: RefCell<Follower>,
    /// Where the object is predicted: the parameter as last seen, and until when that is its own.
    seen: RefCell<(Variant, f64)>,
}

impl Part {
    pub fn get(&self) -> Variant {
        self.value.borrow().clone()
    }

    pub fn set(&self, value: &Variant) {
        self.value.replace(value.clone());
        self.clock.take();
        self.is_new.set(true);
    }

    fn clock(&self) -> Option<Clock> {
        let mut clock = self.clock.borrow_mut();
        if clock.is_none() {
            *clock = Clock::decode(self.get().try_to::<PackedByteArray>().ok()?.as_slice());
        }
        clock.clone()
    }

    fn record(&self, reading: Clock, now: Moment, is_seekable: bool) {
        let mut clock = self.clock().unwrap_or_default();
        if clock.follow(reading, now, is_seekable) || self.get().is_nil() {
            self.set(&PackedByteArray::from(clock.encode()).to_variant());
        }
        // If another peer takes the object over, this one starts to follow from scratch.
        self.follower.take();
    }

    fn cue(&self, own: &Clock, times: Times, is_seekable: bool) -> Option<Cue> {
        let (wanted, mut follower) = (self.clock()?, self.follower.borrow_mut());
        if let Some(ahead) = times.ahead {
            follower.foresee(own, ahead, is_seekable);
        }
        follower.cue(&wanted, own, times.now, is_seekable)
    }

    fn show(&self, mixer: &mut Gd<Node>, name: &StringName, times: Times, is_audited: bool) {
        if !(self.is_new.take() || is_audited || times.ahead.is_some()) {
            return;
        }
        let (wanted, own) = (self.get(), mixer.get(name));
        if let Some(ahead) = times.ahead {
            let (seen, until) = &mut *self.seen.borrow_mut();
            if !seen.is_nil() && *seen != own {
                *until = ahead.time + FORESEEN_SECONDS * ahead.rate;
            }
            if times.now.time < *until {
                return *seen = own;
            }
            *seen = if wanted.is_nil() { own.clone() } else { wanted.clone() };
        }
        if own != wanted && own.get_type() == wanted.get_type() {
            mixer.set(name, &wanted);
        }
    }
}

/// The moment that is shown, and the predicted one if this peer predicts the object.
#[derive(Clone, Copy)]
struct Times {
    now: Moment,
    ahead: Option<Moment>,
}

enum Clocks {
    Player(Player),
    Tree(Tree),
}

/// What was found in a mixer.
struct Survey {
    mixer: Gd<Node>,
    root: Variant,
    parameters: Vec<(StringName, Rc<Part>)>,
    clocks: Clocks,
}

#[derive(Default)]
pub struct Animator {
    /// By the name of the mixer's property.
    parts: RefCell<BTreeMap<String, Rc<Part>>>,
    survey: RefCell<Option<Rc<Survey>>>,
}

/// The mixer that `path` names, from the animator or else from its parent. The error is a sentence.
pub fn find_mixer(animator: &Gd<Node>, path: &NodePath) -> Result<Gd<Node>, String> {
    let is_mixer = |it: &Gd<Node>| it.is_class("AnimationPlayer") || it.is_class("AnimationTree");
    if path.is_empty() {
        return Err(
            "its animation is not set. Choose an AnimationPlayer or an AnimationTree.".into()
        );
    }
    let mut starts = ancestors_and_self(animator).take(2);
    starts.find_map(|start| start.get_node_or_null(path).filter(is_mixer)).ok_or_else(|| {
        format!("its animation \"{path}\" is not an AnimationPlayer or an AnimationTree.")
    })
}

fn companions(object: &Gd<Node>) -> Vec<Companion> {
    let children = object.get_children();
    let animators = children.iter_shared().filter(|child| child.is_class("TandemAnimator"));
    animators.filter_map(|it| it.try_dynify().ok()).collect()
}

pub fn is_part(name: &str) -> bool {
    name.starts_with(MARK)
}

/// The part that a property's name stands for, and its animator.
pub fn find_part(object: &Gd<Node>, name: &str) -> Option<(Gd<Node>, Rc<Part>)> {
    let (ordinal, key) = name.strip_prefix(MARK)?.split_once('/')?;
    let companion = companions(object).into_iter().nth(ordinal.parse().ok()?)?;
    let part = companion.dyn_bind().animator().part(key);
    Some((companion.into_gd(), part))
}

/// On the server: lists the parts of the object's animators, and fills them.
pub fn describe(entity: &Entity, tick: tandem_core::Tick, settings: &mut Settings) {
    for (ordinal, companion) in companions(&entity.node).iter().enumerate() {
        let animator = companion.dyn_bind().animator();
        let Some(survey) = animator.survey(companion, entity) else {
            continue;
        };
        survey.record(moment(&survey.mixer, tick.into()));
        for (key, part) in animator.parts.borrow().iter() {
            let name = format!("{MARK}{ordinal}/{key}");
            if matches!(part.get().get_type(), VariantType::FLOAT | VariantType::VECTOR2) {
                settings.interpolated.push(name.clone());
            }
            settings.properties.push(name);
        }
    }
}

fn moment(mixer: &Gd<Node>, time: f64) -> Moment {
    let rate = Engine::singleton().get_physics_ticks_per_second().into();
    Moment { time, rate, frame: mixer.get_process_delta_time() as f32 }
}

/// How many of the mixer's seconds pass in one of the clock's.
fn pace(mixer: &Gd<Node>) -> f32 {
    let is_running = mixer.can_process() && mixer.get("active").booleanize();
    if is_running { Engine::singleton().get_time_scale() as f32 } else { 0.0 }
}

/// Calls a method of a class that has no Rust type. A script may have freed the object meanwhile.
fn ask<T: Inherits<Object>>(object: &Gd<T>, method: &str, arguments: &[Variant]) -> Variant {
    if object.is_instance_valid() {
        object.clone().upcast::<Object>().call(method, arguments)
    } else {
        Variant::nil()
    }
}

fn number(value: &Variant) -> f32 {
    value.try_to_relaxed::<f64>().unwrap_or(0.0) as f32
}

impl Animator {
    fn part(&self, key: &str) -> Rc<Part> {
        self.parts.borrow_mut().entry(key.into()).or_default().clone()
    }

    fn survey(&self, companion: &Companion, entity: &Entity) -> Option<Rc<Survey>> {
        let path = companion.dyn_bind().animation();
        let mixer = match find_mixer(companion, &path) {
            Ok(mixer) if mixer.is_inside_tree() => mixer,
            Ok(_) => return None,
            Err(problem) => {
                entity.complain(&format!("its TandemAnimator does nothing, because {problem}"));
                return None;
            }
        };
        let root = mixer.get("tree_root");
        let known = self.survey.borrow().clone();
        if let Some(known) = known.filter(|known| {
            known.mixer.instance_id_unchecked() == mixer.instance_id() && known.root == root
        }) {
            return Some(known);
        }
        let (mut names, clocks) = if mixer.is_class("AnimationTree") {
            let (names, tree) = Tree::survey(&mixer, |key| self.part(key));
            (names, Clocks::Tree(tree))
        } else {
            let player = Player { node: mixer.clone(), part: self.part("current_animation") };
            (vec!["speed_scale".into()], Clocks::Player(player))
        };
        names.push("active".into());
        let parameters = names.iter().map(|name| (name.into(), self.part(name))).collect();
        let survey = Rc::new(Survey { mixer, root, parameters, clocks });
        self.survey.replace(Some(survey.clone()));
        Some(survey)
    }
}

impl Survey {
    fn record(&self, now: Moment) {
        for (name, part) in &self.parameters {
            part.set(&self.mixer.get(name));
        }
        match &self.clocks {
            Clocks::Player(player) => player.record(now),
            Clocks::Tree(tree) => tree.record(now),
        }
    }

    fn show(&self, times: Times, is_audited: bool) {
        for (name, part) in &self.parameters {
            if self.mixer.is_instance_valid() {
                part.show(&mut self.mixer.clone(), name, times, is_audited);
            }
        }
        match &self.clocks {
            _ if !self.mixer.is_instance_valid() || pace(&self.mixer) == 0.0 => {}
            Clocks::Player(player) => player.show(times),
            Clocks::Tree(tree) => tree.show(times),
        }
    }
}

/// The animators that are in the tree.
#[derive(Default)]
pub struct Animators(RefCell<Vec<Companion>>);

impl Animators {
    pub fn add(&self, companion: Companion) {
        self.0.borrow_mut().push(companion);
    }

    #[inline]
    pub fn is_in_use(&self) -> bool {
        !self.0.borrow().is_empty()
    }

    pub fn remove(&self, key: InstanceId) {
        self.0.borrow_mut().retain(|other| other.instance_id_unchecked() != key);
    }

    /// Visits those of replicated objects, with whether this peer simulates the object.
    fn visit(&self, shared: &super::Shared, side: &Side, visit: impl Fn(&Entity, &Survey, bool)) {
        let all = self.0.borrow().clone();
        for companion in all.iter().filter(|it| it.is_instance_valid() && it.is_inside_tree()) {
            let Some(object) = companion.get_parent().filter(|it| it.is_node_ready()) else {
                continue;
            };
            let Some(entity) = shared.registry.of(&object) else {
                let problem = "its TandemAnimator does nothing without a TandemReplica beside it.";
                shared.registry.complaints.complain(&object, problem);
                continue;
            };
            let animator = companion.dyn_bind().animator();
            if let Some(binding) = entity.binding()
                && let Some(survey) = animator.survey(companion, &entity)
            {
                let has_say = binding.layout.owner_authority || matches!(side, Side::Authority(_));
                visit(&entity, &survey, has_say && !entity.remote.get());
            }
        }
    }

    /// After a tick.
    pub fn record(&self, shared: &super::Shared, side: &Side) {
        self.visit(shared, side, |_, survey, is_simulated| {
            if is_simulated {
                survey.record(moment(&survey.mixer, side.tick().into()));
            }
        });
    }

    /// Before a frame, in which the mixers are yet to advance.
    pub fn show(&self, shared: &super::Shared, side: &Side, fraction: f64) {
        self.visit(shared, side, |entity, survey, is_simulated| {
            if is_simulated {
                return;
            }
            let present = moment(&survey.mixer, f64::from(side.tick()) + fraction);
            let is_drawn = entity.binding().is_some_and(|it| it.layout.interpolated);
            let time = match side {
                Side::Authority(_) => present.time,
                Side::Mirror(mirror) if entity.remote.get() && is_drawn => mirror.view().time,
                Side::Mirror(mirror) => mirror.client.get().complete_tick().into(),
            };
            let now = Moment { time: time - f64::from(present.frame) * present.rate, ..present };
            let turn = Engine::singleton().get_process_frames() ^ entity.key.to_i64() as u64;
            let ahead = (!entity.remote.get()).then_some(present);
            survey.show(Times { now, ahead }, turn.is_multiple_of(AUDIT_FRAMES));
        });
    }
}
