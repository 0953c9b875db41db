//! One item in one socket: what that changes in the two objects, and how it is undone.

use std::cell::RefCell;
use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::classes::ClassDb;
use godot::classes::node::{InternalMode, PhysicsInterpolationMode};
use godot::prelude::*;
use tandem_core::prediction::Rigid;
use tandem_core::state::{Pose, Socket};

use super::parting::set_colliding;
use crate::engine::spatial::{Spatial, vector_of, vector_variant};
use crate::world::Entity;
use crate::world::prediction::rigid::{Collider, RigidBody, flush_transform};
use crate::world::state::takeover::{FREEZING, KINEMATIC};

pub struct Grip {
    pub item: Rc<Entity>,
    pub holder: Rc<Entity>,
    pub socket: Spatial,
    /// The digest of the socket's path in the holder.
    pub path: u32,
    spatial: Spatial,
    rigid: Option<RigidBody>,
    /// The item's own settings, for when it is let go.
    freezing: [Variant; 2],
    interpolation: PhysicsInterpolationMode,
    /// A remote transform under the socket, for the moves that come after Tandem's turn in a frame,
    /// such as those of a skeleton.
    follower: RefCell<Option<Gd<Node>>>,
}

pub fn path_of(holder: &Gd<Node>, socket: &Gd<Node>) -> u32 {
    GString::from(&holder.get_path_to(socket)).hash_u32()
}

pub fn find_socket(holder: &Gd<Node>, path: u32) -> Option<Spatial> {
    let inside = holder.find_children_ex("*").owned(false).done();
    let mut all = std::iter::once(holder.clone()).chain(inside.iter_shared());
    Spatial::of(&all.find(|node| path_of(holder, node) == path)?)
}

fn setting(entity: &Entity, name: &str) -> Variant {
    entity.takeover.own_value(name).unwrap_or_else(|| entity.node.get(name))
}

fn change_setting(entity: &Entity, name: &str, value: &Variant) {
    if !entity.takeover.set_own_value(name, value) && entity.node.get(name) != *value {
        entity.node.clone().set(name, value);
    }
}

impl Grip {
    /// All three must be in the tree.
    pub fn new(item: Rc<Entity>, holder: Rc<Entity>, socket: Spatial) -> Option<Self> {
        Some(Self {
            path: path_of(&holder.node, &socket.node()),
            spatial: item.spatial()?.clone(),
            rigid: RigidBody::of(&item.node),
            freezing: FREEZING.map(|name| setting(&item, name)),
            interpolation: item.takeover.own_interpolation(&item.node),
            follower: RefCell::default(),
            item,
            holder,
            socket,
        })
    }

    /// `None` while the holder is one that only this client has.
    pub fn address(&self) -> Option<Socket> {
        Some(Socket { holder: self.holder.id.get()?, path: self.path })
    }

    pub fn is_whole(&self) -> bool {
        self.item.present.get()
            && self.holder.present.get()
            && self.socket.is_valid()
            && self.socket.node().is_inside_tree()
    }

    pub fn take(&self) {
        set_colliding(&self.item, &self.holder, false);
        if let Some(rigid) = &self.rigid {
            rigid.stop();
        }
        self.follow();
        if let (Some(collider), true) = (Collider::of(&self.item.node), self.is_whole()) {
            collider.teleport();
        }
        self.item.skip_interpolation();
    }

    /// Gives the item the socket's position and rotation.
    pub fn follow(&self) {
        if !self.is_whole() {
            return;
        }
        if self.rigid.is_some() {
            for (name, value) in
                FREEZING.into_iter().zip([KINEMATIC.to_variant(), true.to_variant()])
            {
                change_setting(&self.item, name, &value);
            }
        }
        let (socket, own) = (self.socket.global(), self.spatial.global());
        let mut pose = Pose { scale: Pose::scale_of(&own), ..Pose::from_affine(&socket) };
        if self.spatial.is_flat() {
            // As the engine has it: a mirror is along y, and so turns the x axis.
            pose.rotation = glam::Quat::from_rotation_z(socket.x_axis.y.atan2(socket.x_axis.x));
            pose.scale = pose.scale.abs() * Vec3::new(1.0, own.matrix3.determinant().signum(), 1.0);
        }
        let local: Affine3A = self.spatial.frame().inverse() * pose.to_affine();
        if local.is_finite() && !local.abs_diff_eq(self.spatial.local(), 1e-6) {
            self.item.takeover.place(&self.spatial, || self.spatial.clone().set_local(&local));
        }
        if self.item.present.get() {
            flush_transform(&self.spatial);
        }
    }

    /// Before a frame: has the engine draw the item in the socket, whatever else moves that.
    pub fn prepare_frame(&self) {
        if !self.is_whole() {
            return;
        }
        let (mut item, mut socket) = (self.item.node.clone(), self.socket.node());
        item.set_physics_interpolation_mode(match socket.is_physics_interpolated() {
            true => PhysicsInterpolationMode::ON,
            false => PhysicsInterpolationMode::OFF,
        });
        let known = self.follower.borrow().clone().filter(Gd::is_instance_valid);
        let follower = known.or_else(|| {
            let class =
                if self.socket.is_flat() { "RemoteTransform2D" } else { "RemoteTransform3D" };
            let mut made = ClassDb::singleton().instantiate(class).try_to::<Gd<Node>>().ok()?;
            made.set("update_scale", &false.to_variant());
            self.follower.replace(Some(made.clone()));
            socket.add_child_ex(&made).internal(InternalMode::BACK).done();
            Some(made)
        });
        if let (Some(mut follower), true) =
            (follower.filter(Gd::is_instance_valid), self.is_whole())
        {
            let path = item.get_path().to_variant();
            if follower.get("remote_path") != path {
                follower.set("remote_path", &path);
            }
        }
    }

    /// The velocity that an item keeps if it is given no other.
    pub fn holders_velocity(&self) -> Vec3 {
        let of = |name| vector_of(&self.holder.node.get(name));
        of("linear_velocity").or_else(|| of("velocity")).unwrap_or_default()
    }

    /// The two go on ignoring each other.
    pub fn release(&self, velocity: Vec3) {
        if let Some(mut follower) = self.follower.take().filter(Gd::is_instance_valid) {
            follower.set("remote_path", &NodePath::default().to_variant());
            follower.queue_free();
        }
        if !self.item.is_alive() {
            return;
        }
        self.item.takeover.give_interpolation(&self.item.node, self.interpolation);
        if let Some(rigid) = &self.rigid {
            for (name, value) in FREEZING.into_iter().zip(&self.freezing) {
                change_setting(&self.item, name, value);
            }
            if self.item.present.get() && !self.item.node.get("freeze").booleanize() {
                let Rigid { position, rotation, .. } = rigid.read();
                rigid.restore(&Rigid { position, rotation, velocity, ..Rigid::default() });
            }
        } else if self.item.node.has_method("move_and_slide") && !self.item.remote.get() {
            self.item
                .node
                .clone()
                .set("velocity", &vector_variant(velocity, self.spatial.is_flat()));
        }
    }
}
