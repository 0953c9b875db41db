//! What the engine holds in place of godot-rust's part of an object.
//!
//! An instance is *bound* once it may share state with the main thread, and is then under the
//! turn. Until then it is under [`lock_unbound`]. That goes for its count of references too.

use std::cell::Cell;
use std::ffi::c_void;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use godot::sys;
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::classes::Class;
use super::rules::{self, Kind, Reach};
use super::turn::{self, Turn};
use super::{engine, original};

/// Follows `PREDELETE` unless a script has called `cancel_free()`. Scripts have no name for it.
const PREDELETE_CLEANUP: i32 = 3;

type UnboundLock = ReentrantMutexGuard<'static, ()>;

pub struct Instance {
    /// godot-rust's part.
    pub inner: sys::GDExtensionClassInstancePtr,
    pub class: &'static Class,
    object: sys::GDExtensionObjectPtr,
    bound: AtomicBool,
    /// The engine's own flag changes outside the turn.
    in_tree: Cell<bool>,
}

/// A callback that was let in. It keeps the instance, which a script may free meanwhile.
pub struct Call {
    _instance: Rc<Instance>,
    _unbound: Option<UnboundLock>,
    _turn: Option<Turn>,
}

/// Hold it to `bind()` a schema or a datagram that a script may also be using on another thread.
/// Run no script meanwhile.
pub fn lock_unbound() -> UnboundLock {
    static UNBOUND: ReentrantMutex<()> = ReentrantMutex::new(());
    UNBOUND.lock()
}

pub unsafe extern "C" fn attach(
    object: sys::GDExtensionObjectPtr,
    class_name: sys::GDExtensionConstStringNamePtr,
    inner: sys::GDExtensionClassInstancePtr,
) {
    let class = Class::named(class_name);
    let bound = AtomicBool::new(class.kind == Kind::Service);
    let instance = Rc::new(Instance { inner, class, object, bound, in_tree: Cell::new(false) });
    original::object_set_instance()(object, class_name, Rc::into_raw(instance).cast_mut().cast());
}

pub unsafe extern "C" fn notify(
    pointer: sys::GDExtensionClassInstancePtr,
    what: i32,
    reversed: sys::GDExtensionBool,
) {
    let instance = Instance::at(pointer);
    // All that a bound node acts on comes on the main thread, but for what `free` makes up for.
    if instance.bound.load(Relaxed) && !turn::is_main_thread() {
        if what == PREDELETE_CLEANUP {
            turn::hold_until_destroyed(instance.object, &instance.class.name);
        }
        return;
    }
    let enters = what == i32::from(NodeNotification::ENTER_TREE);
    let Some(_call) = Instance::enter(pointer, if enters { Reach::Shared } else { Reach::Own })
    else {
        return;
    };
    if enters || what == i32::from(NodeNotification::EXIT_TREE) {
        instance.in_tree.set(enters);
    }
    if let Some(notify) = instance.class.inner.notification_func {
        notify(instance.inner, what, reversed);
    }
}

pub unsafe extern "C" fn free(_class: *mut c_void, pointer: sys::GDExtensionClassInstancePtr) {
    let instance = Rc::from_raw(pointer.cast::<Instance>());
    if turn::is_main_thread() {
        let _turn = Turn::take();
        drop(instance);
    } else if instance.bound.load(Relaxed) {
        turn::postpone(move || {
            notify(pointer, NodeNotification::PREDELETE.into(), sys::conv::SYS_TRUE);
            drop(instance);
        });
    }
}

impl Instance {
    #[inline]
    pub unsafe fn at<'a>(pointer: sys::GDExtensionClassInstancePtr) -> &'a Self {
        &*pointer.cast()
    }

    /// `None` if this thread may not make such a call.
    #[inline]
    pub unsafe fn enter(pointer: sys::GDExtensionClassInstancePtr, reach: Reach) -> Option<Call> {
        let this = Self::at(pointer);
        let (_turn, _unbound) = if this.class.kind == Kind::Data {
            (None, Some(lock_unbound()))
        } else if !turn::is_main_thread() {
            this.admit_other_thread(reach)?
        } else {
            let turn = Turn::take();
            if this.bound.load(Relaxed) {
                (Some(turn), None)
            } else if reach == Reach::Shared {
                let _unbound = lock_unbound();
                this.bound.store(true, Relaxed);
                (Some(turn), None)
            } else {
                (Some(turn), Some(lock_unbound()))
            }
        };
        Rc::increment_strong_count(pointer.cast::<Self>());
        Some(Call { _instance: Rc::from_raw(pointer.cast()), _unbound, _turn })
    }

    #[cold]
    unsafe fn admit_other_thread(
        &self,
        reach: Reach,
    ) -> Option<(Option<Turn>, Option<UnboundLock>)> {
        if self.class.kind == Kind::Service || reach == Reach::Shared {
            return None;
        }
        let unbound = lock_unbound();
        if !self.bound.load(Relaxed) {
            return Some((None, Some(unbound)));
        }
        drop(unbound);
        if reach == Reach::OwnUntilBound {
            return None;
        }
        let turn = Turn::try_take()?;
        // No ancestor can be moved or freed before this node gets `EXIT_TREE`, which needs the turn.
        let id = InstanceId::from_i64((engine().object_get_instance_id)(self.object) as i64);
        if self.in_tree.get() && !rules::is_in_sub_thread_group(&Gd::from_instance_id(id)) {
            return None;
        }
        Some((Some(turn), None))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(free) = self.class.inner.free_instance_func {
            // SAFETY: the engine has let go of it, and no callback is running.
            unsafe { free(self.class.inner.class_userdata, self.inner) };
        }
    }
}
