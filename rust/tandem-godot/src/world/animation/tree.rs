//! Reads the nodes of an `AnimationTree` that keep time as clocks, and makes them match clocks.
//!
//! The engine lets nobody set a node's position. So a tree that is far off is started afresh, each
//! node in the order of their ages, and advanced in between.

use std::cell::Cell;
use std::rc::Rc;

use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use tandem_core::animation::{Clock, Cue, Moment};

use super::{Part, Times, ask, number, pace};

/// A start that is heard of more than this many seconds late is caught up with.
const LATE: f64 = 0.15;
/// The states of a one-shot that is not at rest.
const FIRING: &str = "firing";
const FADING: &str = "fading";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Machine,
    OneShot,
    Transition,
    TimeSeek,
    /// What plays from the start of the tree on, with nothing to restart it.
    Base,
}

/// The parameter by which each kind is known.
const KINDS: [(&str, Kind); 4] = [
    ("playback", Kind::Machine),
    ("internal_active", Kind::OneShot),
    ("transition_request", Kind::Transition),
    ("seek_request", Kind::TimeSeek),
];

struct Track {
    kind: Kind,
    /// What the names of its parameters begin with.
    prefix: String,
    resource: Gd<Object>,
    part: Rc<Part>,
    /// As last read, with whether it was going backwards.
    last: Cell<(f32, bool)>,
}

pub struct Tree {
    node: Gd<Node>,
    /// Each before those inside it.
    tracks: Vec<Track>,
}

fn child(parent: &Gd<Object>, name: &str) -> Option<Gd<Object>> {
    let found = if parent.has_method("get_blend_point_node") {
        ask(parent, "get_blend_point_node", vslice![name.parse::<i32>().ok()?])
    } else if parent.has_method("has_node") && ask(parent, "has_node", vslice![name]).booleanize() {
        ask(parent, "get_node", vslice![name])
    } else {
        return None;
    };
    found.try_to().ok()
}

/// The node that `path`, with a slash after each name, leads to.
fn descend(from: &Gd<Object>, path: &str) -> Option<Gd<Object>> {
    path.split_terminator('/').try_fold(from.clone(), |parent, name| child(&parent, name))
}

fn is_grouped(resource: &Gd<Object>) -> bool {
    resource.is_class("AnimationNodeStateMachine")
        && number(&resource.get("state_machine_type")) == 2.0
}

/// The path of the animation or blend space at the end of the first inputs.
fn find_base(node: &Gd<Object>) -> Option<String> {
    if !node.is_class("AnimationNodeBlendTree") {
        return (!node.is_class("AnimationNodeStateMachine")).then(String::new);
    }
    let links: Vec<_> =
        node.get("node_connections").try_to::<AnyArray>().ok()?.iter_shared().collect();
    let mut name = String::from("output");
    for _ in 0..links.len() {
        let is_first = |link: &&[Variant]| link[0].to_string() == name && number(&link[1]) == 0.0;
        let Some(link) = links.chunks_exact(3).find(is_first) else { break };
        name = link[2].to_string();
        if child(node, &name)?.is_class("AnimationNodeTransition") {
            return None;
        }
    }
    Some(format!("{name}/{}", find_base(&child(node, &name)?)?))
}

impl Tree {
    /// Returns the names of the plain parameters too.
    pub fn survey(node: &Gd<Node>, part: impl Fn(&str) -> Rc<Part>) -> (Vec<String>, Self) {
        let (mut names, mut tracks) = (Vec::new(), Vec::new());
        let Ok(root) = node.get("tree_root").try_to::<Gd<Object>>() else {
            return (names, Self { node: node.clone(), tracks });
        };
        let mut add = |kind, path: &str, key: &str| {
            if let Some(resource) = descend(&root, path).filter(|it| !is_grouped(it)) {
                let prefix = format!("parameters/{path}");
                let part = part(&format!("{prefix}{key}"));
                tracks.push(Track { kind, prefix, resource, part, last: Cell::default() });
            }
        };
        if let Some(path) = find_base(&root) {
            add(Kind::Base, &path, "current_position");
        }
        for property in node.get_property_list().iter_shared() {
            let name = property.get_or_nil("name").to_string();
            let Some(path) = name.strip_prefix("parameters/") else { continue };
            let (path, key) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            let usage = property.get_or_nil("usage").try_to().unwrap_or(PropertyUsageFlags::NONE);
            let is_settable = usage.is_set(PropertyUsageFlags::EDITOR)
                && !usage.is_set(PropertyUsageFlags::READ_ONLY);
            if let Some((_, kind)) = KINDS.iter().find(|(own, _)| *own == key)
                && !path.ends_with("conditions/")
            {
                add(*kind, path, key);
            } else if is_settable
                && (key != "request" || path.ends_with("conditions/"))
                && node.get(name.as_str()).get_type() != VariantType::OBJECT
            {
                names.push(name);
            }
        }
        (names, Self { node: node.clone(), tracks })
    }

    fn get(&self, prefix: &str, key: &str) -> Variant {
        ask(&self.node, "get", vslice![format!("{prefix}{key}")])
    }

    fn set(&self, prefix: &str, key: &str, value: impl ToGodot) {
        ask(&self.node, "set", &[format!("{prefix}{key}").to_variant(), value.to_variant()]);
    }

    fn playback(&self, prefix: &str) -> Option<Gd<Object>> {
        self.get(prefix, "playback").try_to().ok()
    }

    /// The state that a machine is in, through any groups, and whether it plays.
    fn state_of(&self, prefix: &str, machine: &Gd<Object>) -> Option<(String, bool)> {
        let playback = self.playback(prefix)?;
        let mut state = ask(&playback, "get_current_node", &[]).to_string();
        if let Some(group) = child(machine, &state).filter(is_grouped)
            && let Some((inner, _)) = self.state_of(&format!("{prefix}{state}/"), &group)
        {
            state = format!("{state}/{inner}");
        }
        Some((state, ask(&playback, "is_playing", &[]).booleanize()))
    }

    fn read(&self, track: &Track) -> Clock {
        let mut prefix = track.prefix.clone();
        let is_on = |key| self.get(&track.prefix, key).booleanize();
        let (state, is_playing) = match track.kind {
            Kind::Machine => self.state_of(&prefix, &track.resource).unwrap_or_default(),
            Kind::OneShot if is_on("internal_active") => (FIRING.into(), true),
            Kind::OneShot if is_on("active") => (FADING.into(), false),
            Kind::OneShot => (String::new(), false),
            Kind::Transition => (self.get(&prefix, "current_state").to_string(), true),
            Kind::TimeSeek | Kind::Base => (String::new(), true),
        };
        if !is_playing {
            return Clock { state, ..Clock::default() };
        } else if track.kind == Kind::Machine {
            prefix = format!("{prefix}{state}/");
        }
        let [position, length, delta] = ["current_position", "current_length", "current_delta"]
            .map(|key| number(&self.get(&prefix, key)));
        let step = match number(&self.node.get("callback_mode_process")) as i32 {
            0 => self.node.get_physics_process_delta_time() as f32,
            1 => self.node.get_process_delta_time() as f32,
            _ => delta.abs(),
        };
        // One that plays back and forth does not say which way it is going.
        let (last, mut is_back) = track.last.get();
        if position != last {
            is_back = position < last && last - position <= 1.5 * delta.abs();
        }
        track.last.set((position, is_back));
        let speed = if step > 0.0 { pace(&self.node) * delta / step } else { 0.0 };
        let speed = if is_back { -speed.abs() } else { speed };
        Clock { state, is_playing, position, speed, length, loops: true, ..Clock::default() }
    }

    pub fn record(&self, now: Moment) {
        for track in &self.tracks {
            let is_idle = self.is_idle(track);
            let reading = if is_idle { Clock::default() } else { self.read(track) };
            track.part.record(reading, now, false);
        }
    }

    /// Whether it is inside a state that its machine is not to be in, and so is not advanced.
    fn is_idle(&self, track: &Track) -> bool {
        self.tracks.iter().filter(|it| it.kind == Kind::Machine).any(|machine| {
            let inside = track.prefix.strip_prefix(&machine.prefix).filter(|it| !it.is_empty());
            let state = || machine.part.clock().unwrap_or_default().state + "/";
            inside.is_some_and(|inside| !inside.starts_with(&state()))
        })
    }

    pub(super) fn show(&self, times: Times) {
        let mut cues = Vec::new();
        for track in self.tracks.iter().filter(|track| !self.is_idle(track)) {
            let own = self.read(track);
            let cue = track.part.cue(&own, times, track.kind == Kind::TimeSeek);
            cues.extend(cue.zip(track.part.clock()).map(|(cue, wanted)| (track, cue, wanted, own)));
        }
        let is_far_off = |(track, cue, wanted, _): &(&Track, Cue, Clock, Clock)| {
            let is_late = wanted.is_playing && wanted.position_at(times.now) > LATE as f32;
            is_late && *cue != Cue::Repair && track.kind != Kind::TimeSeek
        };
        if cues.iter().any(is_far_off) {
            return self.start_afresh(times.now);
        }
        for (track, cue, wanted, own) in cues {
            self.start(track, &wanted, (cue == Cue::Change).then_some(&own), times.now);
        }
    }

    /// Has the track take the state of `wanted`: by the tree's own transition, if `from` is given.
    fn start(&self, track: &Track, wanted: &Clock, from: Option<&Clock>, now: Moment) {
        let (prefix, state) = (&track.prefix, wanted.state.as_str());
        match track.kind {
            Kind::Machine => self.enter(track, wanted, from),
            Kind::OneShot if state == FIRING => self.set(prefix, "request", 1),
            Kind::OneShot if state == FADING => self.set(prefix, "request", 3),
            Kind::OneShot => self.set(prefix, "request", 2),
            Kind::Transition
                if number(&ask(&track.resource, "find_input", vslice![state])) < 0.0 => {}
            Kind::Transition => self.set(prefix, "transition_request", state),
            Kind::TimeSeek => self.set(prefix, "seek_request", wanted.position_at(now)),
            Kind::Base => {}
        }
    }

    fn enter(&self, track: &Track, wanted: &Clock, from: Option<&Clock>) {
        let (Some(playback), state) = (self.playback(&track.prefix), wanted.state.as_str()) else {
            return;
        };
        let is_passage = state == "Start" || state.ends_with("/Start") || state.ends_with("/End");
        if state.is_empty() || is_passage || descend(&track.resource, state).is_none() {
            return;
        }
        let leads_there = |from: &Clock| {
            let is_in_group = state.contains('/') || from.state.contains('/');
            from.is_playing
                && from.state != state
                && (is_in_group || has_transition(&track.resource, &from.state, state))
        };
        if !wanted.is_playing {
            ask(&playback, "stop", &[]);
        } else if from.is_some_and(leads_there) {
            ask(&playback, "travel", vslice![state]);
            // It has been taken already, so it must not wait for an animation or a fade to end.
            ask(&playback, "next", &[]);
        } else {
            ask(&playback, "start", vslice![state]);
        }
    }

    fn start_afresh(&self, now: Moment) {
        let active = self.tracks.iter().filter(|track| !self.is_idle(track));
        let mut starts: Vec<_> = active
            .filter_map(|track| track.part.clock().map(|clock| (track, age(&clock, now), clock)))
            .collect();
        let shots = starts.iter().filter(|(track, ..)| track.kind == Kind::OneShot);
        let oldest_shot = shots.map(|(_, age, _)| *age).fold(0.0, f32::max);
        for index in (0..starts.len()).rev() {
            let (track, mut age, clock) = starts[index].clone();
            // A one-shot holds up what it covers.
            if track.kind != Kind::OneShot && clock.speed == 0.0 && clock.position < clock.length {
                age += oldest_shot;
            }
            // Starting it restarts those inside it, so it must be the older, if by whole loops.
            let is_inside =
                |other: &Track| track.kind == Kind::Base || other.prefix.starts_with(&track.prefix);
            let inside = starts[index + 1..].iter().filter(|(other, ..)| is_inside(other));
            let least = inside.map(|(_, age, _)| *age).fold(age, f32::max);
            let period = clock.length / clock.speed.abs();
            let loops = ((least - age) / period).ceil();
            starts[index].1 =
                if (loops * period).is_finite() { age + loops * period } else { least };
        }
        starts.sort_by(|a, b| b.1.total_cmp(&a.1));

        let advance = |seconds: f32| ask(&self.node, "advance", vslice![seconds]);
        let pace = pace(&self.node);
        // The tree restarts as it becomes active.
        for is_active in [false, true] {
            ask(&self.node, "set_active", vslice![is_active]);
        }
        advance(0.0);
        let _silence = Silence::of(&self.node);
        for (index, (track, age, clock)) in starts.iter().enumerate() {
            if track.kind != Kind::TimeSeek {
                self.start(track, clock, None, now);
            }
            advance(0.0);
            advance(pace * (age - starts.get(index + 1).map_or(0.0, |next| next.1)));
        }
        for (track, _, clock) in starts.iter().filter(|(track, ..)| track.kind == Kind::TimeSeek) {
            self.start(track, clock, None, now);
        }
    }
}

/// How many seconds it takes from its start to where it is.
fn age(clock: &Clock, now: Moment) -> f32 {
    let position = clock.position_at(now);
    let age = match clock.speed {
        0.0 => position,
        speed if speed < 0.0 => (2.0 * clock.length - position) / -speed,
        speed => position / speed,
    };
    // A speed of next to nothing must not advance the tree by infinity.
    age.min(1e6)
}

fn has_transition(machine: &Gd<Object>, from: &str, to: &str) -> bool {
    let count = number(&ask(machine, "get_transition_count", &[])) as i32;
    (0..count).any(|index| {
        let of = |method| ask(machine, method, vslice![index]);
        of("get_transition_from").to_string() == from
            && of("get_transition_to").to_string() == to
            && of("get_transition").call("get_advance_mode", &[]).booleanize()
    })
}

/// Turns the method and audio tracks of a mixer's animations off while it lives. What a peer has
/// missed is over, and must not be called or heard.
struct Silence(Vec<(Gd<Object>, i32)>);

impl Silence {
    fn of(mixer: &Gd<Node>) -> Self {
        const METHOD_AND_AUDIO: [f32; 2] = [5.0, 7.0];
        let (names, mut tracks) = (ask(mixer, "get_animation_list", &[]), Vec::new());
        for name in names.try_to::<PackedStringArray>().unwrap_or_default().as_slice() {
            let Ok(animation) = ask(mixer, "get_animation", vslice![*name]).try_to::<Gd<Object>>()
            else {
                continue;
            };
            for track in 0..number(&ask(&animation, "get_track_count", &[])) as i32 {
                let of = |method| ask(&animation, method, vslice![track]);
                if METHOD_AND_AUDIO.contains(&number(&of("track_get_type")))
                    && of("track_is_enabled").booleanize()
                {
                    tracks.push((animation.clone(), track));
                }
            }
        }
        let silence = Self(tracks);
        silence.enable(false);
        silence
    }

    fn enable(&self, is_enabled: bool) {
        for (animation, track) in &self.0 {
            // Every mixer that shares the animation would drop its caches.
            let (mut animation, was_blocked) = (animation.clone(), animation.is_blocking_signals());
            animation.set_block_signals(true);
            ask(&animation, "track_set_enabled", vslice![*track, is_enabled]);
            animation.set_block_signals(was_blocked);
        }
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        self.enable(true);
    }
}
