//! `TandemHitbox3D` and `TandemHitbox2D`.

use std::rc::Rc;

use glam::Vec3;
use godot::classes::notify::{CanvasItemNotification, Node3DNotification};
use godot::prelude::*;
use godot::register::info::{PropertyInfo, PropertyUsageFlags};
use tandem_core::rewind::Shape;

use crate::engine::spatial::{Spatial, from_2d, from_3d};
use crate::world::Hitbox;

/// The part of a hitbox node that is the same in 2D and 3D.
#[derive(Default)]
struct Registration(Option<Rc<Hitbox>>);

const CAPSULE: i32 = 1;
const BOX: i32 = 2;

fn shape(kind: i32, radius: f32, height: f32, size: Vec3) -> Shape {
    let radius = radius.max(0.0);
    match kind {
        CAPSULE => Shape::Capsule { radius, half_height: (height / 2.0 - radius).max(0.0) },
        BOX => Shape::Box { half_size: size.abs() / 2.0 },
        _ => Shape::Capsule { radius, half_height: 0.0 },
    }
}

/// Whether the inspector should show a property for this kind of shape.
fn is_used_by(kind: i32, property: &str) -> bool {
    match property {
        "radius" => kind != BOX,
        "height" => kind == CAPSULE,
        "size" => kind == BOX,
        _ => true,
    }
}

impl Registration {
    fn enter(&mut self, spatial: Spatial, (shape, layers): (Shape, u32)) {
        self.0 = super::world_of(&spatial.node()).map(|world| {
            let hitbox = Hitbox::new(spatial, true, shape, layers);
            world.shared.hitboxes.add(hitbox.clone());
            hitbox
        });
    }

    fn exit(&mut self) {
        if let Some(hitbox) = self.0.take() {
            hitbox.removed.set(true);
        }
    }

    fn update(&self, (shape, layers): (Shape, u32)) {
        if let Some(hitbox) = &self.0 {
            hitbox.shape.set(shape);
            hitbox.layers.set(layers);
        }
    }
}

/// Gives a hitbox class its constants, setters and notifications.
macro_rules! hitbox {
    ($Class:ident, $Interface:ident, $Notification:ident, $Vector:ty, $spatial:path, $ROUND:ident, $SQUARE:ident) => {
        #[godot_api]
        impl $Interface for $Class {
            fn on_notification(&mut self, what: $Notification) {
                if what == $Notification::ENTER_TREE {
                    let (spatial, settings) = ($spatial(self.to_gd().upcast()), self.settings());
                    self.registration.enter(spatial, settings);
                } else if what == $Notification::EXIT_TREE {
                    self.registration.exit();
                }
            }

            fn get_configuration_warnings(&self) -> PackedStringArray {
                super::warnings::hitbox(&self.to_gd().upcast(), self.settings())
            }

            fn on_validate_property(&self, property: &mut PropertyInfo) {
                if !is_used_by(self.shape, &property.property_name.to_string()) {
                    property.usage = PropertyUsageFlags::NO_EDITOR;
                }
            }
        }

        #[godot_api]
        impl $Class {
            /// Sized by [member radius].
            #[constant]
            const $ROUND: i32 = 0;
            /// Along local Y, sized by [member radius] and [member height].
            #[constant]
            const SHAPE_CAPSULE: i32 = CAPSULE;
            /// Sized by [member size].
            #[constant]
            const $SQUARE: i32 = BOX;

            #[func]
            fn set_shape(&mut self, shape: i32) {
                self.shape = shape;
                self.registration.update(self.settings());
                self.base_mut().notify_property_list_changed();
            }

            #[func]
            fn set_radius(&mut self, radius: f32) {
                self.radius = radius;
                self.registration.update(self.settings());
            }

            #[func]
            fn set_height(&mut self, height: f32) {
                self.height = height;
                self.registration.update(self.settings());
            }

            #[func]
            fn set_size(&mut self, size: $Vector) {
                self.size = size;
                self.registration.update(self.settings());
            }

            #[func]
            fn set_collision_layer(&mut self, layers: u32) {
                self.collision_layer = layers;
                self.registration.update(self.settings());
            }
        }
    };
}

/// A shape that [TandemRayCast3D] and [method TandemWorld.raycast_past] can hit where a client saw it.
///
/// The server keeps a second of its history. It serves the nearest replicated node above it, or
/// else its parent, and can sit on a [BoneAttachment3D]. It is no part of the physics world.
#[derive(GodotClass)]
#[class(tool, init, base = Node3D)]
pub struct TandemHitbox3D {
    /// One of the `SHAPE_` constants.
    #[export(enum = (Sphere, Capsule, Box))]
    #[var(set)]
    shape: i32,
    /// The radius of the sphere or the capsule.
    #[export(range = (0.0, 10.0, 0.001, or_greater, suffix = "m"))]
    #[var(set)]
    #[init(val = 0.5)]
    radius: f32,
    /// The height of the capsule, with its caps.
    #[export(range = (0.0, 10.0, 0.001, or_greater, suffix = "m"))]
    #[var(set)]
    #[init(val = 2.0)]
    height: f32,
    /// The size of the box.
    #[export]
    #[var(set)]
    #[init(val = Vector3::ONE)]
    size: Vector3,
    /// A ray hits it if its mask has one of these layers.
    #[export(flags_3d_physics)]
    #[var(set)]
    #[init(val = 1)]
    collision_layer: u32,
    registration: Registration,
    base: Base<Node3D>,
}

impl TandemHitbox3D {
    fn settings(&self) -> (Shape, u32) {
        (shape(self.shape, self.radius, self.height, from_3d(self.size)), self.collision_layer)
    }
}

hitbox!(
    TandemHitbox3D,
    INode3D,
    Node3DNotification,
    Vector3,
    Spatial::Solid,
    SHAPE_SPHERE,
    SHAPE_BOX
);

/// A shape that [TandemRayCast2D] and [method TandemWorld.raycast_past_2d] can hit where a client saw it.
///
/// The server keeps a second of its history. It serves the nearest replicated node above it, or
/// else its parent, and can sit on a [Bone2D]. It is no part of the physics world.
#[derive(GodotClass)]
#[class(tool, init, base = Node2D)]
pub struct TandemHitbox2D {
    /// One of the `SHAPE_` constants.
    #[export(enum = (Circle, Capsule, Rectangle))]
    #[var(set)]
    shape: i32,
    /// The radius of the circle or the capsule.
    #[export(range = (0.0, 500.0, 0.1, or_greater, suffix = "px"))]
    #[var(set)]
    #[init(val = 10.0)]
    radius: f32,
    /// The height of the capsule, with its caps.
    #[export(range = (0.0, 500.0, 0.1, or_greater, suffix = "px"))]
    #[var(set)]
    #[init(val = 30.0)]
    height: f32,
    /// The size of the rectangle.
    #[export]
    #[var(set)]
    #[init(val = Vector2::splat(20.0))]
    size: Vector2,
    /// A ray hits it if its mask has one of these layers.
    #[export(flags_2d_physics)]
    #[var(set)]
    #[init(val = 1)]
    collision_layer: u32,
    registration: Registration,
    base: Base<Node2D>,
}

impl TandemHitbox2D {
    fn settings(&self) -> (Shape, u32) {
        (shape(self.shape, self.radius, self.height, from_2d(self.size)), self.collision_layer)
    }
}

hitbox!(
    TandemHitbox2D,
    INode2D,
    CanvasItemNotification,
    Vector2,
    Spatial::Flat,
    SHAPE_CIRCLE,
    SHAPE_RECTANGLE
);
