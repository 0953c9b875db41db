//! Whom a replica is hidden from. That follows a player through a rejoin, wherever the replica is
//! meanwhile: in a pool, or not yet in any world.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tandem_core::PeerId;
use tandem_core::server::Visibility;

/// All that have ever been set.
static ALL: Mutex<Vec<Weak<Mutex<Visibility>>>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct PeerVisibility(Option<Arc<Mutex<Visibility>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PeerVisibility {
    pub fn get(&self) -> Visibility {
        self.0.as_ref().map(|own| lock(own).clone()).unwrap_or_default()
    }

    /// `None` is everyone.
    pub fn set(&mut self, peer: Option<PeerId>, visible: bool) {
        let own = self.0.get_or_insert_with(|| {
            let (own, mut all) = (Arc::default(), lock(&ALL));
            if all.len() == all.capacity() {
                all.retain(|other| other.strong_count() > 0);
                let count = all.len();
                all.reserve(count);
            }
            all.push(Arc::downgrade(&own));
            own
        });
        lock(own).set(peer, visible);
    }

    /// In every replica, what was set for `old` counts for `new` instead, or for nobody.
    pub(super) fn pass_on(old: PeerId, new: Option<PeerId>) {
        for visibility in lock(&ALL).iter().filter_map(Weak::upgrade) {
            lock(&visibility).pass_on(old, new);
        }
    }
}
