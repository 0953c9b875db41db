//! `TandemSession`: rooms, players and the lobby.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::PeerId;

use crate::api::{Link, LinkEvent};

/// Rooms, players and the lobby: `multiplayer.session`.
#[derive(GodotClass)]
#[class(no_init, tool, base = RefCounted)]
pub struct TandemSession {
    #[expect(dead_code)]
    link: Rc<Link>,
}

/// What the API and the world call. None of them holds a borrow meanwhile, so each may emit signals.
///
/// `change_scene(path)` is `TandemMultiplayer::hub(&api).world.change_scene(&path)`.
impl TandemSession {
    pub fn create(link: Rc<Link>) -> Gd<Self> {
        Gd::from_object(Self { link })
    }

    pub fn on_link_event(_this: &Gd<Self>, _event: LinkEvent) {}

    /// A message of `Topic::Session`, from a greeted client on the server or from the server.
    pub fn on_message(_this: &Gd<Self>, _from: PeerId, _payload: &[u8]) {}

    /// After each poll: once a frame, and once more each tick while the world is in use.
    pub fn on_poll(_this: &Gd<Self>) {}

    /// On any peer: the scene that the server asked for is in the tree.
    #[expect(dead_code)]
    pub fn on_scene_loaded(_this: &Gd<Self>, _path: &GString) {}

    /// On the server: a player, the host included, has the current scene or began to load another.
    /// A client that joins is not loaded until this says so.
    #[expect(dead_code)]
    pub fn on_player_loaded(_this: &Gd<Self>, _peer: PeerId, _loaded: bool) {}

    /// On a client: it cannot load the server's scene. `detail` is fit to show a player.
    #[expect(dead_code)]
    pub fn on_scene_mismatch(_this: &Gd<Self>, _detail: &str) {}

    /// Whether the server has no player of its own.
    #[expect(dead_code)]
    pub fn is_dedicated(_this: &Gd<Self>) -> bool {
        false
    }
}
