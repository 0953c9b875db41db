//! One predicted node: its tick function, and the state that is rewound.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use godot::classes::{Control, Engine};
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::input::Channel;
use tandem_core::prediction::{Ledger, Log, Motion};
use tandem_core::state::{Source, Value};

use super::body::{Body, FLAT_UNIT, Ground};
use super::control;
use super::rigid::{Collider, RigidBody};
use super::seat::Seat;
use super::visuals::Smoothing;
use crate::engine::spatial::Spatial;
use crate::value::Codec;
use crate::world::entity::Phase;
use crate::world::state::describe::{Settings, sendable_value};
use crate::world::state::property::{Property, strings};
use crate::world::{Controls, Entity, Hook, PredictorNode};

/// What a vehicle keeps from one tick to the next, and so is rewound without being listed. Each
/// comes with how far it may be off for each kilogram: as far as changes a tick's speed by 1 cm/s. A
/// script that limits the speed turns the rounding of that into whole newtons.
const DRIVING: [(&str, f32); 3] = [("engine_force", 0.15), ("steering", 0.0), ("brake", 0.0025)];

/// The properties of a rigid body that are part of its state.
const OF_RIGID: [&str; 4] = ["linear_velocity", "angular_velocity", "sleeping", "freeze"];

pub enum Step {
    /// The node's `_tandem_tick`, set up by this child of it.
    Method(DynGd<Node, dyn PredictorNode>),
    Callable(Callable),
    /// On a client: a rigid body without a tick function, while it is in the group.
    Free,
}

impl Step {
    pub fn companion(&self) -> Option<&DynGd<Node, dyn PredictorNode>> {
        if let Self::Method(companion) = self { Some(companion) } else { None }
    }
}

/// What a predicted tick did that must happen only once.
#[derive(Clone)]
pub enum Effect {
    Event { name: String, args: Variant },
    Spawn { scene: String, entity: Rc<Entity> },
}

struct Rewound {
    name: String,
    property: Property,
    /// Whether a difference in it is a misprediction. `world.predict` has no list, so there this
    /// holds for each replicated property from the moment that the tick function changes it.
    predicted: Cell<bool>,
    /// The replica sends it to the owner alone.
    is_private: bool,
    /// One of [`DRIVING`]. Setting it overwrites what the game has set in each wheel.
    is_driving: bool,
    /// How far one of those may be off.
    slack: f32,
}

impl Rewound {
    fn is_close(&self, ours: &[u8], theirs: &[u8], codec: &Codec) -> bool {
        let number = |bytes| codec.decode(bytes)?.try_to::<f32>().ok();
        let gap = || Some((number(ours)? - number(theirs)?).abs());
        codec.is_close(ours, theirs) || (self.is_driving && gap().is_some_and(|it| it < self.slack))
    }
}

struct Setup {
    properties: Vec<Rewound>,
    /// The script's tick function, if it needs one and has it.
    method: Option<StringName>,
}

#[derive(Clone)]
pub struct State {
    pub motion: Motion,
    pub ground: Option<Ground>,
    /// A digest of what the object overlapped in the tick that led here, if that is known.
    pub overlaps: Option<u64>,
}

impl AsRef<Motion> for State {
    fn as_ref(&self) -> &Motion {
        &self.motion
    }
}

impl AsMut<Motion> for State {
    fn as_mut(&mut self) -> &mut Motion {
        &mut self.motion
    }
}

pub enum Mismatch {
    /// Too small to see, but replayed so that it cannot grow.
    Margin,
    /// With what differed first, and the distance between the two positions.
    Real { name: String, error: f32 },
}

#[derive(Clone, Default)]
pub struct Stats {
    pub corrections: u64,
    pub adjustments: u64,
    pub replayed_ticks: u64,
    pub last_error: f32,
    pub max_error: f32,
    pub last_mismatch: String,
}

pub struct Predictor {
    pub node: Gd<Node>,
    pub key: InstanceId,
    pub step: Step,
    pub removed: Cell<bool>,
    pub body: Option<Body>,
    /// The same node, if it is a physics body, and if it is a rigid one.
    pub collider: Option<Collider>,
    pub rigid: Option<RigidBody>,
    /// On a client: it is in the group, and is restored and replayed with that.
    pub is_member: Cell<bool>,
    /// On a client: a predicted tick has taken it, and it is simulated until the server adds it to the
    /// group.
    pub is_awaited: Cell<bool>,
    /// On a client: the areas and bodies inside it.
    inner_colliders: RefCell<Vec<Spatial>>,
    /// The input that its last tick was given.
    pub channel: Cell<Option<Channel>>,
    /// The node, if it is a `Control`, which has no body.
    control: Option<Gd<Control>>,
    pub controls: RefCell<Weak<Controls>>,
    pub log: RefCell<Log<State>>,
    pub ledger: RefCell<Ledger<Effect>>,
    /// It was spawned by a predicted tick, so it runs before the server knows of it.
    pub provisional: Cell<bool>,
    pub ground: Cell<Option<Ground>>,
    /// As in [`State`], for its last tick.
    pub overlaps: Cell<Option<u64>>,
    pub seat: Seat,
    /// On a client: the server's state, while the object is paused there.
    pub paused: RefCell<Option<State>>,
    /// The physics frame of its last tick.
    pub last_frame: Cell<u64>,
    pub smoothing: Smoothing,
    /// While `property_changed` is listened to: each listed property at the end of the last step.
    pub announced: Cell<Vec<Value>>,
    pub stats: RefCell<Stats>,
    setup: OnceCell<Setup>,
}

/// As [`Motion::pace`].
pub fn pace_of(node: &Gd<Node>) -> Option<f32> {
    let runs = node.is_inside_tree() && node.can_process();
    let pace = if runs { Engine::singleton().get_time_scale() as f32 } else { 0.0 };
    Some(pace.clamp(0.0, f32::MAX)).filter(|pace| *pace != 1.0 && !pace.is_nan())
}

impl Predictor {
    pub fn new(node: Gd<Node>, step: Step) -> Self {
        Self {
            key: node.instance_id(),
            body: Body::of(&node),
            collider: Collider::of(&node),
            rigid: RigidBody::of(&node),
            is_member: Cell::new(false),
            is_awaited: Cell::new(false),
            inner_colliders: RefCell::default(),
            channel: Cell::new(None),
            control: node.clone().try_cast().ok(),
            node,
            step,
            removed: Cell::new(false),
            controls: RefCell::default(),
            log: RefCell::default(),
            ledger: RefCell::default(),
            provisional: Cell::new(false),
            ground: Cell::new(None),
            overlaps: Cell::new(None),
            seat: Seat::default(),
            paused: RefCell::default(),
            last_frame: Cell::new(0),
            smoothing: Smoothing::default(),
            announced: Cell::default(),
            stats: RefCell::default(),
            setup: OnceCell::new(),
        }
    }

    pub fn find_colliders(&self) {
        let is_flat = self.body.as_ref().is_some_and(|body| body.spatial.is_flat());
        let class = if is_flat { "CollisionObject2D" } else { "CollisionObject3D" };
        let found = self.node.find_children_ex("*").type_(class).owned(false).done();
        self.inner_colliders
            .replace(found.iter_shared().filter_map(|it| Spatial::of(&it)).collect());
    }

    /// Those that have not been freed since they were found.
    pub fn inner_colliders(&self) -> Vec<Spatial> {
        self.inner_colliders.borrow().iter().filter(|it| it.is_valid()).cloned().collect()
    }

    /// Before the ticks of a physics step.
    pub fn begin_step(&self) {
        let spatial = self.body.as_ref().map(|body| &body.spatial);
        self.smoothing.begin_step(spatial, self.rigid.is_some());
    }

    pub fn is_running(&self) -> bool {
        self.provisional.get() || self.log.borrow().checked() > 0
    }

    /// What was predicted no longer holds: start again from the server's next state.
    pub fn restart(&self) {
        self.log.borrow_mut().clear();
        self.provisional.set(false);
        self.paused.take();
    }

    /// Nothing will ever confirm what it spawned.
    pub fn cancel_spawns(&self) {
        for effect in self.ledger.take().expire(Tick::MAX, 0) {
            if let Effect::Spawn { .. } = effect {
                self.cancel(effect);
            }
        }
    }

    pub fn cancel(&self, effect: Effect) {
        match effect {
            Effect::Event { name, args } => self.signal("event_cancelled", &name, &args),
            Effect::Spawn { entity, .. } if entity.is_alive() => {
                entity.phase.set(Phase::Dead);
                entity.node.clone().queue_free();
            }
            Effect::Spawn { .. } => {}
        }
    }

    pub fn signal(&self, signal: &str, name: &str, args: &Variant) {
        if let Some(companion) = self.step.companion().filter(|it| it.is_instance_valid()) {
            Gd::clone(companion).emit_signal(signal, &[name.to_variant(), args.clone()]);
        }
    }

    fn is_alive(&self) -> bool {
        !self.removed.get() && self.node.is_instance_valid()
    }

    fn properties(&self) -> impl Iterator<Item = &Rewound> {
        self.setup.get().into_iter().flat_map(|setup| &setup.properties)
    }

    /// Whether the prediction sets this field, so that the server's public value must not.
    pub fn covers(&self, source: &Source) -> bool {
        match source {
            Source::Property(name) => self.covers_name(name),
            Source::Velocity | Source::AngularVelocity if self.rigid.is_some() => true,
            Source::Velocity => self.body.as_ref().is_some_and(|body| body.is_character),
            _ => false,
        }
    }

    pub fn covers_name(&self, name: &str) -> bool {
        self.properties().any(|rewound| rewound.predicted.get() && rewound.name == name)
            || (self.rigid.is_some() && OF_RIGID.contains(&name))
    }

    /// Reads the settings, once.
    pub fn prepare(&self, entity: &Entity) {
        if self.setup.get().is_some() {
            return;
        }
        let (settings, mut problems) = (Settings::read(&entity.replica, &self.node), Vec::new());
        let (names, listed, method) = match &self.step {
            Step::Method(companion) => (
                strings(&companion.dyn_bind().settings().properties),
                true,
                Hook::Tick.on(&self.node),
            ),
            Step::Callable(_) => (settings.properties, false, None),
            Step::Free => (Vec::new(), false, None),
        };
        let is_vehicle = self.rigid.as_ref().is_some_and(|body| body.is_vehicle);
        let driving = if is_vehicle { &DRIVING[..] } else { &[] };
        let is_driving = |name: &str| driving.iter().any(|it| it.0 == name);
        let slack = |name: &str| {
            let (_, slack) = driving.iter().find(|it| it.0 == name)?;
            Some(slack * self.node.get("mass").try_to::<f32>().ok()?)
        };
        let driving = driving.iter().map(|it| String::from(it.0));
        let names = driving.chain(names.into_iter().filter(|name| !is_driving(name)));
        if listed && method.is_none() {
            problems.extend(Hook::Tick.misspelling(&self.node));
            problems.push("it has a TandemPredictor, so its script needs a function _tandem_tick(input, delta).".into());
        }
        let resolve = |name: String| match sendable_value(&self.node, &name)
            .and_then(|_| Property::resolve(&self.node, &name))
        {
            Ok(property) => Some(Rewound {
                predicted: Cell::new(listed || is_driving(&name)),
                is_private: settings.owner_only.contains(&name),
                is_driving: is_driving(&name),
                slack: slack(&name).unwrap_or_default(),
                name,
                property,
            }),
            Err(why) => {
                if listed {
                    problems.push(format!("\"{name}\" is not predicted: {why}. Correct the TandemPredictor's properties."));
                }
                None
            }
        };
        let properties = names.filter_map(resolve).collect();
        let _ = self.setup.set(Setup { properties, method });
        problems.iter().for_each(|problem: &String| entity.complain(problem));
    }

    pub fn run(&self, entity: &Entity, input: &Variant, codec: &Codec) {
        let delta = self.node.get_physics_process_delta_time().to_variant();
        match &self.step {
            Step::Method(_) => {
                if let Some(method) = self.setup.get().and_then(|setup| setup.method.as_ref())
                    && self.node.clone().try_call(method, &[input.clone(), delta]).is_err()
                    && self.is_alive()
                {
                    let given = match input.get_type() {
                        VariantType::OBJECT => "its TandemInput",
                        _ => "a PackedByteArray, since it has no TandemInput,",
                    };
                    entity.complain(&format!("its _tandem_tick cannot be called with {given} and a float. Declare it as _tandem_tick(input, delta), and check the type of input."));
                }
            }
            Step::Callable(step) if step.is_valid() => {
                let (before, arguments) =
                    (self.values(codec), [self.node.to_variant(), input.clone(), delta]);
                if crate::engine::direct::try_call(step, &arguments).is_none() && self.is_alive() {
                    entity.complain("the function given to predict() must take the node, a PackedByteArray and delta.");
                }
                for ((rewound, before), after) in
                    self.properties().zip(before).zip(self.values(codec))
                {
                    rewound.predicted.set(rewound.predicted.get() || before != after);
                }
            }
            _ => {}
        }
    }

    fn values(&self, codec: &Codec) -> Vec<Value> {
        let mut bytes = Vec::new();
        let encode = |Rewound { property, .. }: &Rewound| {
            let is_there = self.is_alive()
                || (self.node.is_instance_valid() && !property.is_gone() && property.can_be_read());
            let value = is_there.then(|| property.get()).flatten().unwrap_or_default();
            codec.encode(&value, &mut bytes).map(|()| bytes[..].into()).unwrap_or_default()
        };
        self.properties().map(encode).collect()
    }

    /// The state as it is now.
    pub fn read(&self, codec: &Codec) -> State {
        let pace = self.is_alive().then(|| pace_of(&self.node)).flatten();
        let mut motion = Motion { pace, ..Motion::default() };
        if let Some(rigid) = &self.rigid {
            motion.rigid = self.is_alive().then(|| rigid.read());
        } else if let Some(body) = &self.body
            && self.is_alive()
        {
            body.read(&mut motion);
            self.ground.set(body.find_ground(motion.contacts.floor, self.ground.get()));
            motion.ground = self.ground.get().map(|ground| ground.transform);
        } else if let Some(control) = &self.control
            && self.is_alive()
        {
            control::read(control, &mut motion);
        }
        // Last, since a getter may end the prediction, and a state without a pose has no size.
        motion.values = self.values(codec);
        State { motion, ground: self.ground.get(), overlaps: self.overlaps.get() }
    }

    /// Empties what only the owner may be sent.
    pub fn withhold_private(&self, motion: &mut Motion) {
        for (rewound, value) in self.properties().zip(&mut motion.values) {
            if rewound.is_private {
                value.clear();
            }
        }
    }

    pub fn restore(&self, state: &State, codec: &Codec) {
        self.ground.set(state.ground);
        if let Some((body, rigid)) = self.rigid.as_ref().zip(state.motion.rigid.as_ref()) {
            body.restore(rigid);
        } else if let Some(body) = &self.body {
            body.restore(&state.motion, state.ground);
            if let (Some(collider), true) = (&self.collider, self.is_member.get()) {
                collider.teleport();
            }
        } else if let Some(control) = &self.control {
            control::restore(control, &state.motion);
        }
        for (rewound, bytes) in self
            .properties()
            .zip(&state.motion.values)
            .filter(|(rewound, _)| rewound.predicted.get())
        {
            if let Some(value) = codec.decode(bytes)
                && !(rewound.is_driving && rewound.property.get().as_ref() == Some(&value))
            {
                rewound.property.set(&value);
            }
        }
    }

    /// The first that differs. One that the server has withheld does not.
    pub fn wrong_property(&self, ours: &Motion, theirs: &Motion, codec: &Codec) -> Option<&str> {
        let mut values = self.properties().zip(ours.values.iter().zip(&theirs.values));
        let (rewound, _) = values.find(|(rewound, (ours, theirs))| {
            rewound.predicted.get()
                && !(rewound.is_private && theirs.is_empty())
                && !rewound.is_close(ours, theirs, codec)
        })?;
        Some(&rewound.name)
    }

    pub fn mismatch(&self, ours: &Motion, theirs: &Motion, codec: &Codec) -> Option<Mismatch> {
        let attachment = (ours.attachments != theirs.attachments).then_some("attachment");
        let property = attachment.or_else(|| self.wrong_property(ours, theirs, codec));
        let (unit, collides) = (self.unit(), self.body.as_ref().is_some_and(|it| it.is_character));
        let (motion, real) = match ours.rigid.zip(theirs.rigid) {
            Some((ours, theirs)) => [1.0, 10.0].map(|it| ours.mismatch(&theirs, unit, it)).into(),
            None => {
                let motion = ours.mismatch(theirs, unit);
                (motion, motion.filter(|_| !(collides && ours.is_within_margin(theirs, unit))))
            }
        };
        if attachment.is_some() || ours.attachments.socket.is_some() {
            // It is wherever its socket is, which may be drawn in the past.
            let error = ours.distance(theirs);
            return property.map(|name| Mismatch::Real { name: name.into(), error });
        }
        match real.or(property) {
            Some(name) => Some(Mismatch::Real { name: name.into(), error: ours.distance(theirs) }),
            // On a platform, moving the server's state onto ours rounds by as much.
            None if collides && ours.ground.is_none() => {
                ours.mismatch(theirs, unit / 10.0).map(|_| Mismatch::Margin)
            }
            None => motion.map(|_| Mismatch::Margin),
        }
    }

    /// A length too small to see.
    pub fn unit(&self) -> f32 {
        self.body.as_ref().map_or(FLAT_UNIT, |body| body.unit())
    }
}
