//! Turns frames into news for a repository.

use std::time::Duration;

use super::Member;
use crate::ProcessId;
use crate::wire::{self, Header, Note, Role};

/// Something that a repository must act on.
pub enum News<'a> {
    Joined(ProcessId, Role),
    Left(ProcessId, Role),
    Note(ProcessId, Note<'a>),
}

/// A repository that is on the bus.
pub trait Listener {
    fn member(&mut self) -> &mut Member;
    fn hear(&mut self, news: News);

    /// Hears all that has come, and then who has fallen silent.
    fn listen(&mut self, now: Duration) {
        let (frames, status) = self.member().take_frames(now);
        for frame in frames {
            let mut body = &frame[..];
            let Some((header, is_new)) = self.member().admit(now, &mut body) else { continue };
            if is_new {
                self.hear(News::Joined(header.from, header.role));
            }
            if self.member().recovery.accepts(now, &header) {
                read_frame(self, &header, body);
            }
        }
        self.member().take_status(now, status);
        for (process, role) in self.member().take_silent(now) {
            self.hear(News::Left(process, role));
        }
    }
}

fn read_frame(listener: &mut (impl Listener + ?Sized), header: &Header, mut body: &[u8]) {
    while let Some(note) = wire::read(&mut body) {
        let Note::CatchUp(note) = note else {
            take_note(listener, header, note);
            continue;
        };
        let mut missed = listener.member().catch_up(header.from, note);
        while let Some(note) = wire::read(&mut missed) {
            take_note(listener, header, note);
        }
    }
}

fn take_note(listener: &mut (impl Listener + ?Sized), header: &Header, note: Note) {
    let (member, from) = (listener.member(), header.from);
    match note {
        Note::Alive(presence) => {
            member.peers.entry(from).and_modify(|peer| peer.presence = presence);
        }
        Note::Gone => {
            member.peers.remove(&from);
            member.recovery.forget(from);
            listener.hear(News::Left(from, header.role));
        }
        note => listener.hear(News::Note(from, note)),
    }
}
