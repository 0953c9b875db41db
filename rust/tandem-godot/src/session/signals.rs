//! Carries out what the session's rules ask for: messages, disconnects and signals.

use std::time::Duration;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{Command, Event, Farewell, Rejection};
use tandem_core::wire::Topic;

use super::{Request, TandemSession};

/// How long a kicked client of another kind of peer has to receive the reason.
const EVICTION_DELAY: Duration = Duration::from_millis(250);

impl TandemSession {
    /// Notices a peer that a script has closed.
    pub(super) fn refresh(this: &Gd<Self>) {
        let link = this.bind().link.clone();
        link.refresh();
    }

    pub(super) fn read<T>(this: &Gd<Self>, read: impl FnOnce(&Self) -> T) -> T {
        Self::refresh(this);
        read(&this.bind())
    }

    /// `change` must run no script.
    pub(super) fn change<T>(this: &Gd<Self>, change: impl FnOnce(&mut Self) -> T) -> T {
        let result = change(&mut this.clone().bind_mut());
        Self::settle(this);
        result
    }

    pub(super) fn settle(this: &Gd<Self>) {
        if this.bind().core.is_settled() {
            return;
        }
        let mut this = this.clone();
        loop {
            let Some(command) = this.bind_mut().core.poll_command() else { break };
            Self::carry_out(&this, command);
        }
        // While the peer is being changed, a handler could not yet host or join.
        if this.bind().emitting || this.bind().connection.swapping {
            return;
        }
        this.bind_mut().emitting = true;
        loop {
            let Some(event) = this.bind_mut().core.poll_event() else { break };
            if let Event::Rejected(Rejection { detail, .. })
            | Event::Left(Farewell { detail, .. }) = &event
            {
                this.bind_mut().last_reason = detail.clone();
            }
            let (signal, arguments) = signal_for(event);
            this.clone().upcast::<Object>().emit_signal(signal, &arguments);
        }
        this.bind_mut().emitting = false;
    }

    pub(super) fn request(this: &Gd<Self>, request: Request) -> Error {
        let requests = this.bind().requests.clone();
        requests(request)
    }

    fn carry_out(this: &Gd<Self>, command: Command) {
        let link = this.bind().link.clone();
        match command {
            Command::Send(peer, message) => link.send_after_hello(peer, Topic::Session, &message),
            Command::Drop(peer, farewell) => this.clone().bind_mut().drop_client(peer, farewell),
            Command::Hold(peer) => _ = Self::request(this, Request::Hold(peer)),
            Command::Transfer(old, new) => _ = Self::request(this, Request::Transfer(old, new)),
            Command::Release(peer) => _ = Self::request(this, Request::Release(peer)),
            Command::Close(ending) => {
                link.strand();
                Self::hang_up(this, ending);
            }
        }
    }

    fn drop_client(&mut self, peer: PeerId, farewell: Farewell) {
        match self.peer() {
            Some(mut own) => own.bind_mut().drop_peer(peer, farewell),
            None => self.connection.evictions.push_back((peer, self.now() + EVICTION_DELAY)),
        }
    }
}

fn signal_for(event: Event) -> (&'static str, Vec<Variant>) {
    let id = |peer: PeerId| peer.0.to_variant();
    match event {
        Event::Joined(peer) => ("joined", vec![id(peer)]),
        Event::Rejected(why) => (
            "rejected",
            vec![(why.reason as i32).to_variant(), why.detail.to_string().to_variant()],
        ),
        Event::Left(why) => {
            ("left", vec![(why.reason as i32).to_variant(), why.detail.to_string().to_variant()])
        }
        Event::PlayerJoined(peer, name) => ("player_joined", vec![id(peer), name.to_variant()]),
        Event::PlayerLeft(peer) => ("player_left", vec![id(peer)]),
        Event::PlayerChanged(peer) => ("player_changed", vec![id(peer)]),
        Event::PlayerRejoined { peer, old_peer } => {
            ("player_rejoined", vec![id(peer), id(old_peer)])
        }
        Event::Chat(peer, line) => ("chat_received", vec![id(peer), line.to_variant()]),
        Event::GameStarted => ("game_started", vec![]),
        Event::ReturnedToLobby => ("returned_to_lobby", vec![]),
        Event::SceneLoaded(path) => ("scene_loaded", vec![path.to_variant()]),
        Event::PlayerLoaded(peer) => ("player_loaded", vec![id(peer)]),
        Event::AllPlayersLoaded => ("all_players_loaded", vec![]),
    }
}
