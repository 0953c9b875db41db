//! The newest state of the objects that this client predicts together.

use super::Client;
use crate::wire::DecodeError;
use crate::wire::group::{Drawn, Member, Part, Receipt};
use crate::{NetId, Tick, limits};

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub tick: Tick,
    pub members: Vec<Member>,
    /// Those whose input is not what the state before this one had led to expect.
    pub new_inputs: Vec<NetId>,
}

impl Group {
    pub fn member(&self, id: NetId) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    /// The input on which another player's object is run in `tick`, and whether it has served an
    /// earlier one.
    pub fn input(&self, id: NetId, tick: Tick) -> Option<(&[u8], bool)> {
        self.member(id)?.input(tick.saturating_sub(self.tick).saturating_sub(1) as usize)
    }
}

#[derive(Default)]
pub(super) struct Groups {
    newest: Group,
    /// `newest` has not been taken.
    is_fresh: bool,
    /// It was taken, with members, and has not been given up as too old.
    is_held: bool,
    /// Of a later state.
    parts: Vec<Part>,
}

impl Groups {
    pub fn receive(&mut self, part: Part) -> Result<(), DecodeError> {
        if part.number >= part.count
            || usize::from(part.count) > limits::GROUP_MEMBERS
            || part.members.len() > limits::GROUP_MEMBERS
        {
            return Err(DecodeError::Malformed("a group is too large"));
        }
        let is_later = |other: &Part| {
            other.tick > part.tick || (other.tick == part.tick && other.number == part.number)
        };
        if part.tick <= self.newest.tick || self.parts.iter().any(is_later) {
            return Ok(());
        }
        let (tick, count) = (part.tick, part.count);
        self.parts.retain(|other| other.tick == tick && other.count == count);
        self.parts.push(part);
        if self.parts.len() == usize::from(count) {
            self.complete(tick);
        }
        Ok(())
    }

    fn complete(&mut self, tick: Tick) {
        let old = std::mem::take(&mut self.newest);
        self.parts.sort_by_key(|part| part.number);
        let mut members: Vec<_> = self.parts.drain(..).flat_map(|part| part.members).collect();
        members.truncate(limits::GROUP_MEMBERS);
        for member in members.iter_mut().filter(|member| member.state.is_empty()) {
            member.state = old.member(member.id).map(|it| it.state.clone()).unwrap_or_default();
        }
        members.retain(|member| !member.state.is_empty());
        let is_new = |member: &&Member| {
            let differs = |later: usize| {
                let expected = old.input(member.id, tick.saturating_add(1 + later as Tick));
                expected.map(|(bytes, _)| bytes) != member.input(later).map(|(bytes, _)| bytes)
            };
            (0..=member.inputs.len()).any(differs)
                || (self.is_fresh && old.new_inputs.contains(&member.id))
        };
        let new_inputs = members.iter().filter(is_new).map(|member| member.id).collect();
        (self.newest, self.is_fresh) = (Group { tick, members, new_inputs }, true);
    }
}

impl Client {
    fn is_group_stale(&self) -> bool {
        let age = self.tick().saturating_sub(self.groups.newest.tick);
        self.timing.is_none_or(|timing| age > timing.ticks(limits::GROUP_SECONDS))
    }

    /// Whether [`Client::take_group`] may have anything.
    #[inline]
    pub fn has_group(&self) -> bool {
        self.groups.is_fresh || self.groups.is_held
    }

    /// The group, if it has changed since the last call. One that the server has long said nothing
    /// of becomes empty.
    pub fn take_group(&mut self) -> Option<Group> {
        if !self.has_group() {
            return None;
        }
        let is_fresh = std::mem::take(&mut self.groups.is_fresh);
        if self.is_group_stale() {
            return std::mem::take(&mut self.groups.is_held).then(Group::default);
        }
        self.groups.is_held = !self.groups.newest.members.is_empty();
        is_fresh.then(|| self.groups.newest.clone())
    }

    /// What this tick's input says on [`Channel::Group`](crate::input::Channel::Group), if anything.
    pub fn group_receipt(&self, drawn: impl FnOnce() -> Vec<Drawn>) -> Option<Vec<u8>> {
        let tick = self.groups.newest.tick;
        if tick == 0 || self.is_group_stale() {
            return None;
        }
        let mut drawn = drawn();
        drawn.truncate(limits::DRAWN_MEMBERS);
        Some(Receipt { tick, drawn }.encode())
    }
}
