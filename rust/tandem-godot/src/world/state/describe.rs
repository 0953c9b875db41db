//! Turns the settings of a `TandemReplica` into a layout, and finds the mistakes in them.

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::state::{Coding, Field, LaneField, Layout, Range, Scope, Source};
use tandem_core::{NetId, PeerId, limits};

use super::property::{Property, parse_range};
use crate::engine::classes::{ANIMATABLE_BODIES, RIGID_BODIES};
use crate::engine::placement::Placement;
use crate::value::{Codec, EncodeError, Nodes, Numbers};
use crate::world::animation::is_part;
use crate::world::nodes::Replica;

/// A replica's settings, copied so that no borrow of it is held while scripts run.
pub struct Settings {
    pub transform: bool,
    pub rotation: bool,
    pub scale: bool,
    pub velocity: bool,
    pub angular_velocity: bool,
    pub precision: f64,
    pub interpolate: bool,
    pub owner_authority: bool,
    pub undoes_client_writes: bool,
    pub sends_server_writes: bool,
    /// What its stock synchronizers send with a spawn. The caller fills this in.
    pub spawn_only: Vec<String>,
    /// The owner-only and the announced ones included.
    pub properties: Vec<String>,
    pub owner_only: Vec<String>,
    pub announced: Vec<String>,
    pub interpolated: Vec<String>,
    pub quantize: AnyDictionary,
}

pub fn is_animatable(node: &Gd<Node>) -> bool {
    ANIMATABLE_BODIES.iter().any(|class| class.has(node))
}

pub fn is_rigid(node: &Gd<Node>) -> bool {
    RIGID_BODIES.iter().any(|class| class.has(node))
}

/// The name of the property behind a field, if it is one.
pub fn property_name<'a>(source: &'a Source, node: &Gd<Node>) -> Option<&'a str> {
    match source {
        Source::Velocity if is_rigid(node) => Some("linear_velocity"),
        Source::Velocity => Some("velocity"),
        Source::AngularVelocity => Some("angular_velocity"),
        Source::Property(name) => Some(name),
        Source::Position | Source::Rotation | Source::Scale => None,
        Source::Predicted | Source::PoseExtras | Source::Input(_) => None,
    }
}

impl Settings {
    pub fn read(replica: &Replica, node: &Gd<Node>) -> Self {
        let mut settings = replica.dyn_bind().settings();
        // A rigid body that changes hands needs its velocities to carry on.
        if settings.owner_authority && is_rigid(node) {
            (settings.velocity, settings.angular_velocity) = (true, true);
        }
        settings
    }

    /// Whether this side lets a field be set.
    pub fn allows(&self, source: &Source) -> bool {
        match source {
            Source::Position | Source::PoseExtras => self.transform,
            Source::Rotation => self.rotation,
            Source::Scale => self.scale,
            Source::Velocity => self.velocity,
            Source::AngularVelocity => self.angular_velocity,
            Source::Predicted | Source::Input(_) => true,
            Source::Property(name) => self.properties.contains(name) || is_part(name),
        }
    }

    pub fn range(&self, name: &str) -> Option<Result<Range, &'static str>> {
        self.quantize.get(&name.to_variant()).map(|entry| parse_range(&entry))
    }

    /// What is wrong is left out of the layout, and said in a sentence. In a running game, a property
    /// that is missing or cannot be sent stays in, since that may change.
    pub fn describe(&self, node: &Gd<Node>) -> (Layout, Vec<String>) {
        let mut layout = Layout {
            interpolated: self.interpolate,
            owner_authority: self.owner_authority,
            ..Layout::default()
        };
        let mut problems = Vec::new();
        let placement = Placement::of(node);
        let flat = placement.as_ref().is_some_and(Placement::is_flat);
        let usual = if flat { 1.0 / 16.0 } else { 0.001 };
        if !(0.0..1e6).contains(&self.precision) {
            problems.push(format!(
                "position_precision cannot be {}. Use a small positive step, or 0 for the default.",
                self.precision
            ));
        }
        let step =
            if self.precision > 0.0 && self.precision < 1e6 { self.precision } else { usual };
        let is_blended = |source: &Source| match source {
            Source::Property(name) => self.interpolated.contains(name),
            _ => true,
        };
        let mut add = |source, coding, lanes: usize| {
            let blended = is_blended(&source);
            layout.lane_fields.push(LaneField { source, coding, lanes: lanes as u8, blended })
        };
        let field = |source, scope| Field { blended: is_blended(&source), source, scope };

        if placement.is_some() {
            let axes = if flat { 2 } else { 3 };
            let (rotation, parts) =
                if flat { (Coding::Step(1.0 / 1024.0), 1) } else { (Coding::Quaternion, 4) };
            if self.transform {
                add(Source::Position, Coding::Step(step), axes);
            }
            if self.rotation {
                add(Source::Rotation, rotation, parts);
            }
            if self.scale {
                add(Source::Scale, Coding::Step(0.001), axes);
            }
        }
        for (source, setting, step) in [
            (Source::Velocity, "sync_velocity", 4.0 * step),
            (Source::AngularVelocity, "sync_angular_velocity", 1.0 / 256.0),
        ] {
            let (Some(name), true) = (property_name(&source, node), self.allows(&source)) else {
                continue;
            };
            match Property::resolve(node, name).ok().and_then(|found| Numbers::of(&found.get()?)) {
                Some(numbers) => add(source, Coding::Step(step), numbers.len()),
                None => problems
                    .push(format!("{setting} is on, but the node has no \"{name}\". Turn it off.")),
            }
        }

        let is_editor = Engine::singleton().is_editor_hint();
        if self.properties.len() > limits::PROPERTIES {
            problems.push(format!(
                "only the first {} properties are replicated. Put the rest in a Dictionary.",
                limits::PROPERTIES
            ));
        }
        for name in self.properties.iter().take(limits::PROPERTIES) {
            let property = Property::resolve(node, name).ok();
            let refusal = match &property {
                Some(property) if property.is_read_only() => Some("it cannot be set".into()),
                _ if is_editor => sendable_value(node, name).err(),
                _ => None,
            };
            if let Some(why) = refusal {
                problems.push(not_replicated(name, &why));
                continue;
            }
            let value = property.and_then(|property| property.get());
            let (source, owner_only) =
                (Source::Property(name.clone()), self.owner_only.contains(name));
            let unknown = value.as_ref().is_none_or(|value| value.is_nil() && is_editor);
            let value = value.unwrap_or_default();
            let lanes = self.range(name).filter(|range| range.is_err() || !unknown).map(|range| {
                Ok::<_, &str>((
                    range?,
                    Numbers::of(&value)
                        .ok_or("only numbers, vectors and colours can be quantised")?,
                ))
            });
            match lanes {
                Some(Ok((range, numbers))) if !owner_only => {
                    add(source, Coding::Range(range), numbers.len());
                    continue;
                }
                Some(Err(why)) => {
                    problems.push(format!("the quantize entry for \"{name}\" is ignored: {why}."))
                }
                _ => {}
            }
            layout
                .values
                .push(field(source, if owner_only { Scope::Owner } else { Scope::Everyone }));
        }
        layout.values.push(field(Source::Predicted, Scope::Owner));
        if placement.is_some() && self.transform {
            layout.values.push(field(Source::PoseExtras, Scope::Everyone));
        }
        for name in self
            .spawn_only
            .iter()
            .filter(|name| !self.properties.contains(name))
            .take(limits::PROPERTIES)
        {
            layout.values.push(field(Source::Property(name.clone()), Scope::Spawn));
        }

        let quantized = self
            .quantize
            .keys_array()
            .iter_shared()
            .map(|key| ("quantize", key.to_string()))
            .collect::<Vec<_>>();
        for (setting, name) in quantized
            .into_iter()
            .chain(self.interpolated.iter().map(|name| ("interpolated_properties", name.clone())))
        {
            if !self.properties.contains(&name) {
                problems.push(format!(
                    "{setting} names \"{name}\", which is not in properties. Add it there."
                ));
            }
        }
        (layout, problems)
    }
}

pub fn not_replicated(name: &str, why: &impl std::fmt::Display) -> String {
    format!("\"{name}\" is not replicated: {why}. Correct it or take it out of the properties.")
}

/// Outside any world no node has an id.
struct NoWorld;

impl Nodes for NoWorld {
    fn id_of(&self, _: &Gd<Node>) -> Option<NetId> {
        None
    }

    fn node_of(&self, _: NetId, _: PeerId) -> Option<Gd<Node>> {
        None
    }
}

/// The current value of a listed property, or why it cannot be replicated.
pub fn sendable_value(node: &Gd<Node>, name: &str) -> Result<Variant, String> {
    let value = Property::resolve(node, name)?.get().unwrap_or_default();
    let codec = Codec { nodes: Some(&NoWorld), ..Codec::PLAIN };
    match codec.encode(&value, &mut Vec::new()) {
        // It may shrink again, and is reported while it does not.
        Ok(()) | Err(EncodeError::TooDeep | EncodeError::TooLarge(_) | EncodeError::TooMany) => {
            Ok(value)
        }
        Err(error) => Err(error.to_string()),
    }
}
