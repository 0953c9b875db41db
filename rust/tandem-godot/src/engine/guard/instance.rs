//! What the engine holds in place of godot-rust's part of an object.

use std::ffi::c_void;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use godot::sys;

use super::classes::Class;
use super::rules::{self, Kind, Reach};
use super::turn::{self, Turn};
use super::{engine, originals};

pub struct Instance {
    /// godot-rust's part.
    pub inner: sys::GDExtensionClassInstancePtr,
    pub class: &'static Class,
    object: sys::GDObjectInstanceID,
    /// Whether it may share state with the main thread.
    bound: AtomicBool,
    /// The thread that is using it while it is not bound, or 0.
    user: AtomicUsize,
    /// How many of its callbacks are running, one inside the other.
    calls: AtomicU32,
    /// The engine has freed the object, from inside one of those.
    freed: AtomicBool,
}

/// A callback that was let in, until it is dropped.
pub struct Call {
    instance: *mut Instance,
    is_user: bool,
    _turn: Option<Turn>,
}

pub unsafe extern "C" fn attach(
    object: sys::GDExtensionObjectPtr,
    class_name: sys::GDExtensionConstStringNamePtr,
    inner: sys::GDExtensionClassInstancePtr,
) {
    let class = Class::named(class_name);
    let instance = Box::new(Instance {
        inner,
        class,
        object: (engine().object_get_instance_id)(object),
        bound: AtomicBool::new(class.kind == Kind::Service),
        user: AtomicUsize::new(0),
        calls: AtomicU32::new(0),
        freed: AtomicBool::new(false),
    });
    (originals().object_set_instance)(object, class_name, Box::into_raw(instance).cast());
}

pub unsafe extern "C" fn notify(
    pointer: sys::GDExtensionClassInstancePtr,
    what: i32,
    reversed: sys::GDExtensionBool,
) {
    let instance = Instance::at(pointer);
    // All that a bound node acts on comes on the main thread, but for what `free` makes up for.
    if instance.bound.load(Relaxed) && !turn::is_main_thread() {
        return;
    }
    let enters_tree = what == i32::from(NodeNotification::ENTER_TREE);
    let call = Instance::enter(pointer, if enters_tree { Reach::Shared } else { Reach::Own });
    if let Some((_call, notify)) = call.zip(instance.class.inner.notification_func) {
        notify(instance.inner, what, reversed);
    }
}

pub unsafe extern "C" fn free(_class: *mut c_void, pointer: sys::GDExtensionClassInstancePtr) {
    let (instance, turn) = (Instance::at(pointer), Turn::on_main_thread());
    if turn.is_none() && instance.bound.load(Relaxed) {
        turn::postpone(instance.object, move || {
            notify(pointer, NodeNotification::PREDELETE.into(), sys::conv::SYS_TRUE);
            Instance::destroy(pointer.cast());
        });
    } else if instance.calls.load(Relaxed) > 0 {
        instance.freed.store(true, Relaxed);
    } else {
        Instance::destroy(pointer.cast());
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
        let turn = if this.class.kind == Kind::Data { None } else { Turn::on_main_thread() };
        let (turn, is_user) = match turn {
            Some(turn) if this.bound.load(Relaxed) => (Some(turn), false),
            Some(turn) => {
                // Until it is bound, other threads use it without the turn.
                let is_user = this.become_user();
                this.bound.fetch_or(reach == Reach::Shared, Relaxed);
                (Some(turn), is_user)
            }
            None => this.admit_any_thread(reach)?,
        };
        this.calls.store(this.calls.load(Relaxed) + 1, Relaxed);
        Some(Call { instance: pointer.cast(), is_user, _turn: turn })
    }

    fn admit_any_thread(&self, reach: Reach) -> Option<(Option<Turn>, bool)> {
        match (self.class.kind, reach, self.bound.load(Relaxed)) {
            (Kind::Data, ..) => Some((None, self.become_user())),
            (Kind::Node, Reach::Own | Reach::OwnUntilBound, false) => {
                let is_user = self.become_user();
                if is_user && self.bound.load(Relaxed) {
                    // The main thread has bound it meanwhile.
                    self.user.store(0, Release);
                    return self.admit_any_thread(reach);
                }
                Some((None, is_user))
            }
            (Kind::Node, Reach::Own, true) => {
                let node = InstanceId::try_from_i64(self.object as i64)?;
                rules::is_open_to_threads(node).then(|| Some((Some(Turn::visit()?), false)))?
            }
            _ => None,
        }
    }

    /// Waits for any other user. Returns false if this thread was the user already.
    fn become_user(&self) -> bool {
        let thread = turn::this_thread();
        loop {
            match self.user.compare_exchange(0, thread, Acquire, Relaxed) {
                Ok(_) => return true,
                Err(user) if user == thread => return false,
                Err(_) => std::thread::yield_now(),
            }
        }
    }

    unsafe fn destroy(this: *mut Self) {
        let this = Box::from_raw(this);
        if let Some(free) = this.class.inner.free_instance_func {
            free(this.class.inner.class_userdata, this.inner);
        }
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `free` leaves an instance alone while its `calls` count this one.
        let instance = unsafe { &*self.instance };
        let calls = instance.calls.load(Relaxed) - 1;
        instance.calls.store(calls, Relaxed);
        if calls == 0 && instance.freed.load(Relaxed) {
            // SAFETY: the engine has let go of it, and this was the last call.
            unsafe { Instance::destroy(self.instance) };
        } else if self.is_user {
            instance.user.store(0, Release);
        }
    }
}
