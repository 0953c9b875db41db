//! The path of each connection, found by its remote, by its tag, or by a way that it has proved.
//!
//! A path lives as long as its connection's keys, so the handshake's limits are also those of paths.

use std::time::Duration;

use ahash::AHashMap;
use tandem_core::Bucket;

use super::note::{Note, Offer, Tag};
use super::path::{Path, Way};
use crate::Remote;
use crate::secure::Cipher;

const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
/// Probes to addresses that a peer has only named, for all peers together.
const UNPROVED_PROBES_PER_SECOND: f64 = 400.0;

/// Whoever keeps the keys of the connections.
pub(crate) trait Keys {
    fn cipher_mut(&mut self, remote: Remote) -> Option<&mut Cipher>;
}

/// A note for a peer, to go by a way or else as a signal.
pub(super) type Letter = (Remote, Option<Way>, Note);

pub(super) struct Paths {
    by_remote: AHashMap<Remote, Path>,
    by_tag: AHashMap<Tag, Remote>,
    by_way: AHashMap<Way, Remote>,
    strangers: Bucket,
    next_sweep: Duration,
    pub letters: Vec<Letter>,
}

impl Paths {
    pub fn new() -> Self {
        let (by_remote, by_tag, by_way, next_sweep, letters) = Default::default();
        let strangers = Bucket::new(UNPROVED_PROBES_PER_SECOND, UNPROVED_PROBES_PER_SECOND);
        Self { by_remote, by_tag, by_way, strangers, next_sweep, letters }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.by_remote.values()
    }

    pub fn way_to(&self, remote: Remote) -> Option<Way> {
        self.by_remote.get(&remote)?.way()
    }

    pub fn behind(&self, way: Way) -> Option<Remote> {
        self.by_way.get(&way).copied()
    }

    pub fn vouch(&mut self, now: Duration, remote: Remote) {
        if let Some(path) = self.by_remote.get_mut(&remote) {
            path.vouched = now;
        }
    }

    pub fn vouched(&self, remote: Remote) -> Duration {
        self.by_remote.get(&remote).map_or(Duration::ZERO, |path| path.vouched)
    }

    /// The ways by which these are heard.
    pub fn ways_from(&self, remotes: &[Remote]) -> impl Iterator<Item = Way> {
        self.by_way.iter().filter(|(_, remote)| remotes.contains(remote)).map(|(&way, _)| way)
    }

    /// Begins the path of a connection that has keys, unless it has one.
    pub fn open(&mut self, remote: Remote, is_guest: bool, keys: &mut dyn Keys) {
        if let Some(cipher) = keys.cipher_mut(remote)
            && self.by_tag.insert(cipher.binding.tag(), remote).is_none()
        {
            self.by_remote.insert(remote, Path::new(is_guest));
        }
    }

    fn unseal(
        &mut self,
        (tag, sealed): (Tag, &[u8]),
        keys: &mut dyn Keys,
    ) -> Option<(Remote, &mut Path, Note)> {
        let remote = *self.by_tag.get(&tag)?;
        let note = Note::open(sealed, keys.cipher_mut(remote)?)?;
        Some((remote, self.by_remote.get_mut(&remote)?, note))
    }

    /// Takes a note that came as a signal. `allows` says which addresses may be sent to.
    pub fn take_offer(
        &mut self,
        now: Duration,
        note: (Tag, &[u8]),
        keys: &mut dyn Keys,
        allows: impl Fn(&std::net::SocketAddr) -> bool,
    ) {
        let Some((_, path, Note::Offer(mut offer))) = self.unseal(note, keys) else {
            return log::debug!("Dropped a signal: it is forged, repeated or too late.");
        };
        offer.addresses.retain(allows);
        path.take_offer(now, offer);
    }

    pub fn take_probe(&mut self, now: Duration, way: Way, note: (Tag, &[u8]), keys: &mut dyn Keys) {
        let Some((remote, path, Note::Probe { ask, echo })) = self.unseal(note, keys) else {
            return log::debug!("Dropped a probe: it is forged, repeated or too late.");
        };
        let (answer, proved) = path.take_probe(now, way, ask, echo);
        self.letters.extend(answer.map(|answer| (remote, Some(way), answer)));
        self.by_way.extend(proved.map(|way| (way, remote)));
    }

    pub fn advance(&mut self, now: Duration, may_go_direct: bool, keys: &mut dyn Keys) {
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.sweep(keys);
        }
        self.by_remote.values_mut().for_each(|path| path.advance(now, may_go_direct));
    }

    fn sweep(&mut self, keys: &mut dyn Keys) {
        let Self { by_remote, by_tag, by_way, .. } = self;
        by_tag.retain(|tag, remote| {
            keys.cipher_mut(*remote).is_some_and(|cipher| cipher.binding.tag() == *tag)
        });
        by_remote.retain(|&remote, _| keys.cipher_mut(remote).is_some());
        by_way.retain(|&way, remote| by_remote.get(remote).is_some_and(|path| path.has_lead(way)));
    }

    /// Writes the notes that are due. `own` is needed only while a path is exploring.
    pub fn write(&mut self, now: Duration, own: Option<&Offer>) {
        for (&remote, path) in &mut self.by_remote {
            // The probes go first, so that this side's router is open when the peer's come.
            path.poll_probes(now, &mut self.strangers, |way, probe| {
                self.letters.push((remote, Some(way), probe));
            });
            let offer = own.and_then(|own| path.poll_offer(now, own));
            self.letters.extend(offer.map(|offer| (remote, None, offer)));
        }
    }
}
