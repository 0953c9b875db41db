//! Turns frames into news for a repository.

use std::time::Duration;

use super::Member;
use super::recovery::Recovered;
use crate::ProcessId;
use crate::wire::{self, Header, Note, Role};

/// Something that a repository must act on.
pub enum News<'a> {
    Joined(ProcessId, Role),
    Left(ProcessId, Role),
    Note(ProcessId, Note<'a>),
    /// Some of that one's frames will never come.
    Missed(ProcessId),
    /// That one will never get some of the frames that followed the one of this serial.
    MissedBy(ProcessId, u64),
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
            if self.member().recovery.accepts(&header) {
                read_frame(self, &header, body);
            }
        }
        self.member().take_status(now, status);
        for (process, after) in self.member().recover(now) {
            self.member().report_loss(
                "Another repository was away for longer than this one keeps its messages",
            );
            self.hear(News::MissedBy(process, after));
        }
        for (process, role) in self.member().take_silent(now) {
            let member = self.member();
            if member.recovery.is_behind(process) {
                let text = "A repository has fallen silent before it repeated what it sent while the \
                            bus was away. Unless it returns, those messages are lost.";
                member.warnings.push_unless_recent(now, text.into());
            }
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
        let member = listener.member();
        match member.recovery.take(member.polled, header.from, note) {
            Recovered::Frame { subject, published, mut body }
                if member.was_subscribed(subject, published) =>
            {
                while let Some(note) = wire::read(&mut body) {
                    take_note(listener, header, note);
                }
            }
            Recovered::Lost => {
                member.report_loss(
                    "The bus was away for longer than another repository keeps its messages",
                );
                listener.hear(News::Missed(header.from));
            }
            Recovered::Frame { .. } | Recovered::Nothing => {}
        }
    }
}

fn take_note(listener: &mut (impl Listener + ?Sized), header: &Header, note: Note) {
    let (member, from) = (listener.member(), header.from);
    match note {
        Note::Alive(presence) => {
            if let Some(peer) = member.peers.get_mut(&from) {
                peer.presence = presence;
            }
        }
        Note::Gone => {
            member.peers.remove(&from);
            member.recovery.forget(from);
            listener.hear(News::Left(from, header.role));
        }
        note => listener.hear(News::Note(from, note)),
    }
}
