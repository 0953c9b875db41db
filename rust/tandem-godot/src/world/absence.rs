//! Players whose slots the session holds: their objects wait for them.

use tandem_core::PeerId;

use super::World;
use crate::nodes::TandemPlayerSpawner;

impl World {
    /// The link of `peer` is suspended. It is still served, so that it misses nothing.
    pub fn hold_absent(&self, peer: PeerId) {
        if self.is_authority() {
            self.absent.borrow_mut().insert(peer);
        }
    }

    /// The slot of `peer` is no longer held.
    pub fn release_absent(&self, peer: PeerId) {
        if self.absent.borrow_mut().remove(&peer) {
            self.forget_client(peer);
            self.release_player(peer);
        }
    }

    pub(super) fn release_all_absent(&self) {
        let absent = self.absent.borrow().clone();
        absent.into_iter().for_each(|peer| self.release_absent(peer));
    }

    /// The player who was `old` is back as `new`, perhaps before the old connection has ended.
    pub fn welcome_back(&self, old: PeerId, new: PeerId) {
        self.absent.borrow_mut().remove(&old);
        if old == new {
            return self.update_spawners();
        }
        self.forget_client(old);
        self.server(|server| server.add_client(new));
        self.pass_on_view(old, Some(new));
        let spawners = self.spawners.borrow().clone();
        for spawner in spawners.iter().filter(|spawner| spawner.is_instance_valid()) {
            TandemPlayerSpawner::rename_player(spawner, self, old, new);
        }
        self.update_spawners();
        self.transfer_objects(old, new);
    }
}
