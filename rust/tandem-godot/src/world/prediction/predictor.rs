//! One predicted node: its tick function, and the state that is rewound.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use godot::prelude::*;
use tandem_core::prediction::{Ledger, Log, Motion};
use tandem_core::state::{Source, Value};

use super::body::{Body, Ground};
use super::effects::Effect;
use super::visuals::Smoothing;
use crate::nodes::TandemPredictor;
use crate::value::{self, Codec};
use crate::world::describe::{Settings, sendable_value};
use crate::world::property::{Property, strings};
use crate::world::{Controls, Entity, World};

pub enum Step {
    /// The node's `_tandem_tick`, set up by this child of it.
    Method(Gd<TandemPredictor>),
    Callable(Callable),
}

struct Rewound {
    name: String,
    property: Property,
    /// Whether a difference in it is a misprediction. `world.predict` has no list, so there this
    /// holds for each replicated property from the moment that the tick function changes it.
    predicted: Cell<bool>,
}

struct Setup {
    properties: Vec<Rewound>,
    can_run: bool,
}

pub struct State {
    pub motion: Motion,
    pub ground: Option<Ground>,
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
    world: Weak<World>,
    pub(super) node: Gd<Node>,
    pub(super) key: InstanceId,
    pub(super) step: Step,
    pub(super) removed: Cell<bool>,
    pub(super) body: Option<Body>,
    pub(super) controls: RefCell<Weak<Controls>>,
    pub(super) log: RefCell<Log<State>>,
    pub(super) ledger: RefCell<Ledger<Effect>>,
    /// It was spawned by a predicted tick, so it runs before the server knows of it.
    pub(super) provisional: Cell<bool>,
    pub(super) ground: Cell<Option<Ground>>,
    /// The physics frame of its last tick.
    pub(super) last_frame: Cell<u64>,
    pub(super) smoothing: Smoothing,
    /// While `property_changed` is listened to: each listed property at the end of the last step.
    pub(super) announced: Cell<Vec<Value>>,
    pub stats: RefCell<Stats>,
    setup: OnceCell<Setup>,
}

impl Predictor {
    pub fn new(world: &Rc<World>, node: Gd<Node>, step: Step) -> Self {
        Self {
            world: Rc::downgrade(world),
            key: node.instance_id(),
            body: Body::of(&node),
            node,
            step,
            removed: Cell::new(false),
            controls: RefCell::default(),
            log: RefCell::default(),
            ledger: RefCell::default(),
            provisional: Cell::new(false),
            ground: Cell::new(None),
            last_frame: Cell::new(0),
            smoothing: Smoothing::default(),
            announced: Cell::default(),
            stats: RefCell::default(),
            setup: OnceCell::new(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.provisional.get() || self.log.borrow().checked() > 0
    }

    pub fn skip_smoothing(&self) {
        self.smoothing.skip();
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
            Source::Velocity => self.body.as_ref().is_some_and(|body| body.is_character),
            _ => false,
        }
    }

    pub(super) fn covers_name(&self, name: &str) -> bool {
        self.properties().any(|rewound| rewound.predicted.get() && rewound.name == name)
    }

    /// Reads the settings, once. Returns a sentence for each mistake.
    pub(super) fn prepare(&self, entity: &Entity) -> Vec<String> {
        if self.setup.get().is_some() {
            return Vec::new();
        }
        let (settings, mut problems) = (Settings::read(&entity.replica, &self.node), Vec::new());
        let (names, listed, can_run) = match &self.step {
            Step::Method(companion) => {
                (strings(&companion.bind().properties), true, self.node.has_method("_tandem_tick"))
            }
            Step::Callable(_) => (settings.properties, false, true),
        };
        if !can_run {
            problems.push("it has a TandemPredictor, so its script needs a function _tandem_tick(input, delta).".into());
        }
        let resolve = |name: String| match sendable_value(&self.node, &name)
            .and_then(|_| Property::resolve(&self.node, &name))
        {
            Ok(property) => Some(Rewound { name, property, predicted: Cell::new(listed) }),
            Err(why) => {
                problems.extend(listed.then(|| format!("\"{name}\" is not predicted: {why}. Correct the TandemPredictor's properties.")));
                None
            }
        };
        let properties = names.into_iter().filter_map(resolve).collect();
        let _ = self.setup.set(Setup { properties, can_run });
        problems
    }

    pub(super) fn run(&self, input: &Variant, delta: f64, codec: &Codec) {
        match &self.step {
            Step::Method(_) if self.setup.get().is_some_and(|setup| setup.can_run) => {
                let arguments = [input.clone(), delta.to_variant()];
                if self
                    .node
                    .clone()
                    .try_call(&crate::engine::names::get().tandem_tick, &arguments)
                    .is_err()
                {
                    self.report_signature(input);
                }
            }
            Step::Callable(step) if step.is_valid() => {
                let before = self.values(codec);
                let arguments = [self.node.to_variant(), input.clone(), delta.to_variant()];
                if crate::engine::direct::try_call(step, &arguments).is_none() {
                    self.complain("the function given to predict() must take the node, a PackedByteArray and delta.");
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

    #[cold]
    fn report_signature(&self, input: &Variant) {
        let given = match input.get_type() {
            VariantType::OBJECT => "its TandemInput",
            _ => "a PackedByteArray, since it has no TandemInput,",
        };
        self.complain(&format!("its _tandem_tick cannot be called with {given} and a float. Declare it as _tandem_tick(input, delta), and check the type of input."));
    }

    fn complain(&self, problem: &str) {
        if let Some(world) = self.world.upgrade().filter(|_| self.is_alive()) {
            world.complain(&self.node, problem);
        }
    }

    fn values(&self, codec: &Codec) -> Vec<Value> {
        let mut bytes = Vec::new();
        let encode = |rewound: &Rewound| {
            let value =
                self.is_alive().then(|| rewound.property.get()).flatten().unwrap_or_default();
            codec.encode(&value, &mut bytes).map(|()| bytes[..].into()).unwrap_or_default()
        };
        self.properties().map(encode).collect()
    }

    /// The state as it is now.
    pub(super) fn read(&self, codec: &Codec) -> State {
        let mut motion = Motion { values: self.values(codec), ..Motion::default() };
        if let Some(body) = self.body.as_ref().filter(|_| self.is_alive()) {
            body.read(&mut motion);
            self.ground.set(body.find_ground(motion.contacts.floor, self.ground.get()));
            motion.ground = self.ground.get().map(|ground| ground.transform);
        }
        State { motion, ground: self.ground.get() }
    }

    pub(super) fn restore(&self, state: &State, codec: &Codec) {
        self.ground.set(state.ground);
        self.body.as_ref().inspect(|body| body.restore(&state.motion, state.ground));
        for (rewound, bytes) in self
            .properties()
            .zip(&state.motion.values)
            .filter(|(rewound, _)| rewound.predicted.get())
        {
            codec.decode(bytes).inspect(|value| rewound.property.set(value));
        }
    }

    pub(super) fn mismatch(
        &self,
        ours: &Motion,
        theirs: &Motion,
        codec: &Codec,
    ) -> Option<Mismatch> {
        let differs = |a: &Value, b: &Value| {
            a != b
                && !codec
                    .decode(a)
                    .zip(codec.decode(b))
                    .is_some_and(|(a, b)| value::is_close(&a, &b))
        };
        let mut values = self.properties().zip(ours.values.iter().zip(&theirs.values));
        let property = values.find(|(rewound, (a, b))| rewound.predicted.get() && differs(a, b));
        let (unit, collides) =
            self.body.as_ref().map_or((1.0, false), |body| (body.unit(), body.is_character));
        let motion = ours.mismatch(theirs, unit);
        let real = motion.filter(|_| !collides || !ours.is_within_margin(theirs, unit));
        match real.or(property.map(|(rewound, _)| rewound.name.as_str())) {
            Some(name) => Some(Mismatch::Real {
                name: name.into(),
                error: ours.position.distance(theirs.position),
            }),
            // On a platform, moving the server's state onto ours rounds by as much.
            None if collides && ours.ground.is_none() => {
                ours.mismatch(theirs, unit / 10.0).map(|_| Mismatch::Margin)
            }
            None => motion.map(|_| Mismatch::Margin),
        }
    }
}
