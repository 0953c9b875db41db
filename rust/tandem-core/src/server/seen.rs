//! Rebuilds what one client's screen showed, from the snapshots that it had at that moment.

use glam::{Quat, Vec3};

use super::Server;
use super::viewer::{Sent, Viewer};
use crate::input::View;
use crate::state::{Pose, PoseExtras, Sample, Source, Span};
use crate::wire::group::Drawn;
use crate::{NetId, PeerId, Tick};

/// One client's view, as sent with its current input.
pub struct Sight<'a> {
    server: &'a Server,
    viewer: &'a Viewer,
    view: View,
    /// False if the time was brought forward, to one that the client had not yet drawn.
    drawn: bool,
    reach: f32,
    /// Where the client says that it drew what it predicts.
    claims: Vec<Drawn>,
}

impl Server {
    /// `None` if the peer has no input in this tick. A view older than `max_rewind` ticks, or than
    /// the history, is brought forward to that.
    pub fn sight(&self, peer: PeerId, max_rewind: f64) -> Option<Sight<'_>> {
        let viewer = self.viewers.get(&peer)?;
        let mut view = viewer.inputs.current()?.frame.view;
        viewer.inbox.rewound.set(Some(self.tick));
        let earliest = f64::from(self.tick) - max_rewind.min(f64::from(self.timing.history() - 2));
        let drawn = view.time >= earliest;
        view.time = view.time.max(earliest).min(self.captured.into());
        let mut claims = viewer.receipt().unwrap_or_default().drawn;
        claims.retain(|claim| viewer.group.has_had(claim.id));
        let mut sight = Sight { server: self, viewer, view, drawn, reach: 1.0, claims };
        if drawn {
            sight.reach = sight.measure_reach();
        }
        Some(sight)
    }
}

/// Each tick of two falling rows, once.
fn merge_falling(
    a: impl Iterator<Item = Tick>,
    b: impl Iterator<Item = Tick>,
) -> impl Iterator<Item = Tick> {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    std::iter::from_fn(move || {
        let next = *a.peek().max(b.peek())?;
        a.next_if_eq(&next);
        b.next_if_eq(&next);
        Some(next)
    })
}

impl Sight<'_> {
    /// In ticks.
    pub fn time(&self) -> f64 {
        self.view.time
    }

    /// No interpolated object was drawn further from its true place than it moves in this many ticks.
    pub fn reach(&self) -> f32 {
        self.reach
    }

    /// How many ticks the view lies in the past.
    pub fn age(&self) -> f32 {
        (f64::from(self.server.tick) - self.view.time) as f32
    }

    /// Where in its parent the client says that it drew an object of its group. Nothing proves it.
    #[inline]
    pub fn claimed_pose(&self, id: NetId) -> Option<(Vec3, Quat)> {
        self.claims.iter().find(|claim| claim.id == id)?.pose()
    }

    fn had(&self, sent: &Sent) -> bool {
        sent.acked && self.view.includes(sent.number)
    }

    /// Finds the ticks around the view time that the client had whole.
    fn measure_reach(&self) -> f32 {
        let time = self.view.time;
        let (mut after, mut whole) = (f64::from(self.server.captured), true);
        let mut packets = self.viewer.sent.iter().rev().peekable();
        while let Some(sent) = packets.next() {
            whole &= self.had(sent) && !sent.partial;
            if packets.peek().is_none_or(|earlier| earlier.tick != sent.tick) {
                let tick = f64::from(sent.tick);
                match std::mem::replace(&mut whole, true) {
                    true if tick > time => after = tick,
                    true => return (2.0 * (time - tick)).max(after - time) as f32 + 1.0,
                    false => {}
                }
            }
        }
        f32::INFINITY
    }

    /// The object's pose in its parent, where the client's snapshots settle that. Parts that are not
    /// replicated are taken from `rest`.
    pub fn drawn_pose(&self, id: NetId, rest: &Pose) -> Option<Pose> {
        if !self.drawn {
            return None;
        }
        let object = self.server.objects.get(id)?;
        let slot = self.viewer.slot_of(id.index)?;
        let (since, layout) = (self.viewer.entries[slot as usize].since, &object.kind.kind.layout);
        let time = if layout.interpolated { self.view.time } else { f64::INFINITY };
        let sample = |tick: Tick| {
            object.history.at(tick).map(|found| Sample {
                tick,
                resting: found.tick < tick,
                lanes: found.lanes,
            })
        };

        let packets = self.viewer.sent.iter().rev().take_while(|sent| sent.tick > since);
        let with_object = packets.filter(|sent| self.had(sent) && sent.slots.contains(slot));
        // What it had before the oldest packet on record, it had come to rest in.
        let before = self.viewer.sent.front().map_or(since, |sent| since.max(sent.tick - 1));
        // A state that is too large for a snapshot is in no packet on record.
        let newest = with_object.clone().next().map_or(before, |sent| sent.tick);
        if self.viewer.entries[slot as usize].rebased > newest {
            return None;
        }
        let heard = self.viewer.sent.iter().rfind(|sent| self.had(sent)).map_or(0, |it| it.tick);
        let keyframes = self.viewer.keyframes.iter().rev().filter_map(|&(tick, other)| {
            (other == slot && tick > before && tick <= heard).then_some(tick)
        });
        let snapshots = with_object.map(|sent| sent.tick);
        let mut ticks = merge_falling(snapshots, keyframes).chain([before]).peekable();
        let mut next = None;
        while let Some(tick) = ticks.next_if(|&tick| f64::from(tick) > time) {
            next = sample(tick);
        }
        let last = ticks.next().and_then(sample);
        let earlier = if next.is_none() && last.is_some_and(|last| !last.resting) {
            ticks.next().and_then(sample)
        } else {
            None
        };
        let span = match layout.interpolated {
            true => Span::around(time, [earlier, last, next], &self.server.timing, |from, to| {
                (from + 1..=to).contains(&object.teleported)
            })?,
            false => Span::hold(last?),
        };
        let extras = layout.value_index(&Source::PoseExtras).map(|index| &object.values[index]);
        let extras = extras.map(|value| PoseExtras::decode(&value.bytes)).unwrap_or_default();
        (span.from.tick >= object.teleported)
            .then(|| extras.zoom_out(span.pose(layout, &extras.zoom_in(*rest))))
    }

    /// Whether the client draws the object at the view time, and not as its updates come.
    pub fn is_interpolated(&self, id: NetId) -> bool {
        self.server.objects.get(id).is_none_or(|object| object.kind.kind.layout.interpolated)
    }
}
