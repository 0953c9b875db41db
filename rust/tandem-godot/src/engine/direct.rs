//! The few engine calls that are made for every object in every tick, without godot-rust's checks
//! of thread and liveness, which cost more than the calls themselves.
//! Also `try_call` and `try_set`, which godot-rust lacks.
//!
//! Each call of `Direct` is unsafe for one reason: the object must be alive and of the right class.

use std::ptr::{from_mut, from_ref};
use std::sync::OnceLock;

use godot::classes::{Engine, SceneMultiplayer};
use godot::global::Error;
use godot::prelude::*;
use godot::sys::{self, GodotFfi};

use super::guard::binds;

pub type ObjectPtr = sys::GDExtensionObjectPtr;

/// A Variant as its bytes. If it [is plain](Bits::is_plain), equal bytes are equal values.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Bits([u64; 3]);

const _: () = assert!(size_of::<Bits>() == size_of::<Variant>());

impl Bits {
    #[inline(always)]
    pub fn of(value: &Variant) -> &Self {
        // SAFETY: they have one size and alignment, and any bytes are valid here.
        unsafe { &*from_ref(value).cast() }
    }

    /// Whether a Variant of this type holds all of its value.
    pub fn is_plain(kind: VariantType) -> bool {
        use VariantType as T;
        matches!(kind, T::NIL | T::BOOL | T::INT | T::FLOAT | T::QUATERNION | T::COLOR)
            || matches!(kind, T::VECTOR2 | T::VECTOR2I | T::VECTOR3 | T::VECTOR3I)
            || matches!(kind, T::VECTOR4 | T::VECTOR4I | T::RECT2 | T::RECT2I | T::PLANE)
    }
}

pub struct Direct {
    call: unsafe extern "C" fn(
        sys::GDExtensionMethodBindPtr,
        ObjectPtr,
        *const sys::GDExtensionConstTypePtr,
        sys::GDExtensionTypePtr,
    ),
    get: sys::GDExtensionMethodBindPtr,
    set: sys::GDExtensionMethodBindPtr,
    get_transform: sys::GDExtensionMethodBindPtr,
    get_global_transform: sys::GDExtensionMethodBindPtr,
    get_transform_2d: sys::GDExtensionMethodBindPtr,
    get_global_transform_2d: sys::GDExtensionMethodBindPtr,
    is_top_level: sys::GDExtensionMethodBindPtr,
    is_top_level_2d: sys::GDExtensionMethodBindPtr,
    set_transform: sys::GDExtensionMethodBindPtr,
    set_transform_2d: sys::GDExtensionMethodBindPtr,
    get_rotation_2d: sys::GDExtensionMethodBindPtr,
    get_scale_2d: sys::GDExtensionMethodBindPtr,
    has_connections: sys::GDExtensionMethodBindPtr,
    rpc: sys::GDExtensionMethodBindPtr,
    get_script: sys::GDExtensionMethodBindPtr,
    get_parent: sys::GDExtensionMethodBindPtr,
    is_inside_tree: sys::GDExtensionMethodBindPtr,
    get_multiplayer_authority: sys::GDExtensionMethodBindPtr,
    is_object_decoding_allowed: sys::GDExtensionMethodBindPtr,
    get_physics_frames: sys::GDExtensionMethodBindPtr,
    engine: ObjectPtr,
}

// SAFETY: it only points to what the engine keeps for as long as it runs, and is never changed.
unsafe impl Send for Direct {}
unsafe impl Sync for Direct {}

/// The result of a method without arguments, which is `unset` for a node that has been freed.
///
/// # Safety
/// `method` picks one of a node's, which returns an `R`.
#[inline]
unsafe fn ask<R>(
    node: &Gd<Node>,
    method: fn(&Direct) -> sys::GDExtensionMethodBindPtr,
    unset: R,
) -> R {
    if !super::is_alive(node) {
        return unset;
    }
    // SAFETY: it is alive.
    unsafe { ask_object(node.obj_sys(), method, unset) }
}

#[inline]
unsafe fn ask_object<R>(
    object: ObjectPtr,
    method: fn(&Direct) -> sys::GDExtensionMethodBindPtr,
    mut result: R,
) -> R {
    let direct = Direct::calls();
    // SAFETY: the caller has chosen the method for the object and for `R`.
    unsafe {
        (direct.call)(method(direct), object, std::ptr::null(), from_mut(&mut result).cast())
    };
    result
}

// What every remote call asks. Each typed call of godot-rust's takes a global lock twice.

#[inline]
pub fn script_id(node: &Gd<Node>) -> Option<InstanceId> {
    // SAFETY: it assigns a Variant.
    unsafe { ask(node, |it| it.get_script, Variant::nil()) }.object_id_unchecked()
}

#[inline]
pub fn parent_of(node: &Gd<Node>) -> Option<Gd<Node>> {
    // SAFETY: it returns a node or null, and a node has no count of references.
    unsafe {
        let parent: ObjectPtr = ask(node, |it| it.get_parent, std::ptr::null_mut());
        Gd::from_sys_init_opt(|result| *result.cast() = parent)
    }
}

#[inline]
pub fn is_inside_tree(node: &Gd<Node>) -> bool {
    // SAFETY: it returns a `bool`.
    unsafe { ask(node, |it| it.is_inside_tree, 0u8) != 0 }
}

#[inline]
pub fn multiplayer_authority(node: &Gd<Node>) -> i32 {
    // SAFETY: it returns an integer, as 64 bits.
    unsafe { ask(node, |it| it.get_multiplayer_authority, 0i64) as i32 }
}

#[inline]
pub fn decodes_objects(api: &Gd<SceneMultiplayer>) -> bool {
    // SAFETY: the reference keeps it alive, and the method returns a `bool`.
    unsafe { ask_object(api.obj_sys(), |it| it.is_object_decoding_allowed, 0u8) != 0 }
}

#[inline]
pub fn physics_frames() -> u64 {
    // SAFETY: the singleton outlives every extension, and the method returns 64 bits.
    unsafe { ask_object(Direct::calls().engine, |it| it.get_physics_frames, 0u64) }
}

/// Calls a game's function, or gives `None` if it does not take these arguments. `Callable::callv`
/// would fail without a word, and `Variant::call` would panic.
pub fn try_call(function: &Callable, arguments: &[Variant]) -> Option<Variant> {
    try_method(&function.to_variant(), &crate::engine::names::get().call, arguments)
}

/// The same for a method.
pub fn try_method(target: &Variant, method: &StringName, arguments: &[Variant]) -> Option<Variant> {
    let arguments: smallvec::SmallVec<[_; 4]> = arguments.iter().map(Variant::var_sys).collect();
    let (mut result, mut error) = (Variant::nil(), sys::default_call_error());
    // SAFETY: all that is pointed to outlives the call, and the nil that is overwritten owns nothing.
    unsafe {
        sys::interface_fn!(variant_call)(
            target.var_sys().cast_mut(),
            method.string_sys(),
            arguments.as_ptr(),
            arguments.len() as i64,
            result.var_sys_mut().cast(),
            &raw mut error,
        );
    }
    (error.error == sys::GDEXTENSION_CALL_OK).then_some(result)
}

/// `Object::set`, which also says whether the property took the value.
pub fn try_set(object: &Variant, name: &StringName, value: &Variant) -> bool {
    let (mut object, mut valid) = (object.clone(), sys::conv::SYS_FALSE);
    // SAFETY: all that is pointed to outlives the call.
    unsafe {
        sys::interface_fn!(variant_set_named)(
            object.var_sys_mut(),
            name.string_sys(),
            value.var_sys(),
            &raw mut valid,
        );
    }
    valid == sys::conv::SYS_TRUE
}

impl Direct {
    #[inline]
    pub fn calls() -> &'static Self {
        static CALLS: OnceLock<Direct> = OnceLock::new();
        CALLS.get_or_init(Self::look_up)
    }

    /// A hash names a signature, which the engine keeps in all later versions. In an engine without
    /// 3D those of `Node3D` are null, and no object is of that class.
    #[cold]
    fn look_up() -> Self {
        let method = binds::find;
        Self {
            get: method("Object", "get", 2760726917),
            set: method("Object", "set", 3776071444),
            get_transform: method("Node3D", "get_transform", 3229777777),
            get_global_transform: method("Node3D", "get_global_transform", 3229777777),
            get_transform_2d: method("CanvasItem", "get_transform", 3814499831),
            get_global_transform_2d: method("CanvasItem", "get_global_transform", 3814499831),
            is_top_level: method("Node3D", "is_set_as_top_level", 36873697),
            is_top_level_2d: method("CanvasItem", "is_set_as_top_level", 36873697),
            set_transform: method("Node3D", "set_transform", 2952846383),
            set_transform_2d: method("Node2D", "set_transform", 2761652528),
            get_rotation_2d: method("Node2D", "get_rotation", 1740695150),
            get_scale_2d: method("Node2D", "get_scale", 3341600327),
            has_connections: method("Object", "has_connections", 2619796661),
            rpc: method("MultiplayerAPI", "rpc", 2077486355),
            get_script: method("Object", "get_script", 1214101251),
            get_parent: method("Node", "get_parent", 3160264692),
            is_inside_tree: method("Node", "is_inside_tree", 36873697),
            get_multiplayer_authority: method("Node", "get_multiplayer_authority", 3905245786),
            is_object_decoding_allowed: method(
                "SceneMultiplayer",
                "is_object_decoding_allowed",
                36873697,
            ),
            get_physics_frames: method("Engine", "get_physics_frames", 3905245786),
            engine: Engine::singleton().obj_sys(),
            call: binds::call_directly(),
        }
    }

    /// Calls a method that takes nothing and returns a `T`, with integers and floats as 64 bits.
    #[inline]
    pub(super) unsafe fn ask<T: Copy + Default>(
        &self,
        method: sys::GDExtensionMethodBindPtr,
        object: ObjectPtr,
    ) -> T {
        let mut result = T::default();
        // SAFETY: the caller's promise.
        unsafe { (self.call)(method, object, std::ptr::null(), from_mut(&mut result).cast()) };
        result
    }

    /// Calls a method that takes a `T` and returns nothing.
    #[inline]
    unsafe fn tell<T>(&self, method: sys::GDExtensionMethodBindPtr, object: ObjectPtr, value: &T) {
        // SAFETY: the caller's promise.
        unsafe {
            (self.call)(method, object, [from_ref(value).cast()].as_ptr(), std::ptr::null_mut())
        };
    }

    #[inline]
    pub unsafe fn transform(&self, node: ObjectPtr) -> Transform3D {
        // SAFETY: here and below, the types are those of the method.
        unsafe { self.ask(self.get_transform, node) }
    }

    #[inline]
    pub unsafe fn global_transform(&self, node: ObjectPtr) -> Transform3D {
        unsafe { self.ask(self.get_global_transform, node) }
    }

    #[inline]
    pub unsafe fn transform_2d(&self, node: ObjectPtr) -> Transform2D {
        unsafe { self.ask(self.get_transform_2d, node) }
    }

    #[inline]
    pub unsafe fn global_transform_2d(&self, node: ObjectPtr) -> Transform2D {
        unsafe { self.ask(self.get_global_transform_2d, node) }
    }

    /// Of a `Node2D`, as it keeps them.
    #[inline]
    pub unsafe fn angle_and_scale(&self, node: ObjectPtr) -> (f32, Vector2) {
        unsafe {
            (self.ask::<f64>(self.get_rotation_2d, node) as f32, self.ask(self.get_scale_2d, node))
        }
    }

    /// `flat` for a `CanvasItem`.
    #[inline]
    pub unsafe fn is_top_level(&self, node: ObjectPtr, flat: bool) -> bool {
        let method = if flat { self.is_top_level_2d } else { self.is_top_level };
        unsafe { self.ask::<u8>(method, node) != 0 }
    }

    #[inline]
    pub unsafe fn set_transform(&self, node: ObjectPtr, transform: &Transform3D) {
        unsafe { self.tell(self.set_transform, node, transform) };
    }

    /// For a `Node2D`.
    #[inline]
    pub unsafe fn set_transform_2d(&self, node: ObjectPtr, transform: &Transform2D) {
        unsafe { self.tell(self.set_transform_2d, node, transform) };
    }

    pub unsafe fn has_connections(&self, object: ObjectPtr, signal: &StringName) -> bool {
        let (arguments, mut result) = ([signal.sys()], 0u8);
        // SAFETY: the method takes a name and returns a `bool`.
        unsafe {
            (self.call)(self.has_connections, object, arguments.as_ptr(), (&raw mut result).cast())
        };
        result != 0
    }

    /// This can run a getter.
    #[inline]
    pub unsafe fn get(&self, object: ObjectPtr, name: &StringName) -> Variant {
        // SAFETY: zeros are a nil Variant, which the method assigns its result to. So the bytes that
        // the result does not use are the same each time.
        unsafe {
            let mut value = std::mem::transmute::<Bits, Variant>(Bits([0; 3]));
            (self.call)(self.get, object, [name.sys()].as_ptr(), from_mut(&mut value).cast());
            value
        }
    }

    /// This can run a setter.
    #[inline]
    pub unsafe fn set(&self, object: ObjectPtr, name: &StringName, value: &Variant) {
        let arguments = [name.sys(), from_ref(value).cast()];
        // SAFETY: the method takes a name and a Variant, and returns nothing.
        unsafe { (self.call)(self.set, object, arguments.as_ptr(), std::ptr::null_mut()) };
    }

    pub unsafe fn rpc(
        &self,
        api: ObjectPtr,
        peer: i32,
        object: ObjectPtr,
        method: &StringName,
        args: &VarArray,
    ) -> Error {
        let (peer, mut result) = (i64::from(peer), 0i64);
        let arguments =
            [from_ref(&peer).cast(), from_ref(&object).cast(), method.sys(), args.sys()];
        // SAFETY: these are the method's four arguments, with integers and enums as 64 bits.
        unsafe { (self.call)(self.rpc, api, arguments.as_ptr(), from_mut(&mut result).cast()) };
        Error::try_from_ord(result as i32).unwrap_or(Error::FAILED)
    }
}
