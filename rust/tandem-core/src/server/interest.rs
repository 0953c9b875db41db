//! Which objects each client has.
//!
//! Whatever might change the answer marks objects as doubtful, and `publish` settles them. Only
//! distance needs a regular sweep.

use std::cell::Cell;

use ahash::AHashMap;
use glam::Vec3;

use super::objects::{Object, Objects};
use super::viewer::{SPAWN_WINDOW, Stage, Viewer};
use super::{Config, Server};
use crate::wire::value::mentions;
use crate::wire::{Origin, Outbox};
use crate::{NetId, PeerId, Tick};

/// An object leaves a view this much further out than it enters, so that it does not flicker.
const HYSTERESIS: f32 = 1.05;
/// The centre of a view that has never had one. Nothing is near it.
const NOWHERE: Vec3 = Vec3::INFINITY;

/// A view that is not the default one around the pawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Focus {
    pub center: Option<Vec3>,
    /// 0 for everything.
    pub radius: Option<f32>,
}

/// Which clients may have an object at all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Visibility {
    hidden_by_default: bool,
    exceptions: Vec<PeerId>,
}

impl Visibility {
    /// `None` is everyone, those who join later too.
    pub fn set(&mut self, peer: Option<PeerId>, visible: bool) {
        match peer {
            None => *self = Self { hidden_by_default: !visible, exceptions: Vec::new() },
            Some(peer) => {
                self.forget(peer);
                if visible == self.hidden_by_default {
                    self.exceptions.push(peer);
                }
            }
        }
    }

    pub fn includes(&self, peer: PeerId) -> bool {
        self.exceptions.contains(&peer) == self.hidden_by_default
    }

    fn forget(&mut self, peer: PeerId) {
        self.exceptions.retain(|&other| other != peer);
    }

    /// What was set for `old` counts for `new` instead, or for nobody.
    pub fn pass_on(&mut self, old: PeerId, new: Option<PeerId>) {
        if self.exceptions.contains(&old) {
            self.exceptions.retain(|&other| other != old && Some(other) != new);
            self.exceptions.extend(new);
        }
    }
}

#[derive(Default)]
pub(super) struct Choice {
    pawn: Option<NetId>,
    focus: Focus,
    /// Of a player who is away.
    pub last_center: Option<Vec3>,
}

/// One client's rules of relevance, as they stand now.
pub(super) struct Filter<'a> {
    peer: PeerId,
    objects: &'a Objects,
    pawn: Option<NetId>,
    /// `None` if distance does not count.
    sphere: Option<(Vec3, f32)>,
    /// The last object that was asked about. All inside it ask the same, and each answer visits them all.
    pinned: Cell<Option<(NetId, bool)>>,
}

fn pawn_of(peer: PeerId, objects: &Objects, choice: Option<&Choice>) -> Option<NetId> {
    let chosen = choice.and_then(|choice| choice.pawn).filter(|&pawn| objects.get(pawn).is_some());
    chosen.or_else(|| match peer {
        PeerId::SERVER => objects
            .iter()
            .filter(|object| objects.owner_of(object) == peer)
            .min_by_key(|object| object.serial)
            .map(|object| object.id),
        _ => objects.owned.get(&peer)?.iter().next().copied(),
    })
}

impl<'a> Filter<'a> {
    pub fn new(
        viewer: &Viewer,
        objects: &'a Objects,
        choices: &AHashMap<PeerId, Choice>,
        config: &Config,
    ) -> Self {
        let (peer, choice) = (viewer.peer, choices.get(&viewer.peer));
        let (pawn, focus) =
            (pawn_of(peer, objects, choice), choice.map(|choice| choice.focus).unwrap_or_default());
        let position = |id: &NetId| objects.positions[id.index as usize];
        let radius = focus.radius.unwrap_or(config.relevance_radius);
        let uses_distance = config.relevance_enabled && radius > 0.0;
        // A client may own thousands that have no position.
        let search = || objects.owned.get(&peer)?.iter().find_map(position);
        let center = (focus.center.or_else(|| position(&pawn?)))
            .or_else(|| if uses_distance { search() } else { None })
            .or(viewer.last_center.get());
        viewer.last_center.set(center);
        let sphere = uses_distance.then_some((center.unwrap_or(NOWHERE), radius));
        Self { peer, objects, pawn, sphere, pinned: Cell::new(None) }
    }

    pub fn uses_distance(&self) -> bool {
        self.sphere.is_some()
    }

    /// Whether neither it nor an object around it is hidden.
    pub fn may_have(&self, object: &Object) -> bool {
        std::iter::successors(Some(object), |object| self.objects.parent_of(object))
            .all(|object| object.visibility.includes(self.peer))
    }

    pub fn wants(&self, object: &Object, viewer: &Viewer) -> bool {
        // What is inside a spawned object comes and goes with it.
        let mut anchor = object;
        for ancestor in std::iter::successors(Some(object), |object| self.objects.parent_of(object))
        {
            if !ancestor.visibility.includes(self.peer) {
                return false;
            }
            if matches!(ancestor.origin, Origin::Spawned { .. })
                && self.position(ancestor).is_some()
            {
                anchor = ancestor;
            }
        }
        let Some(((center, radius), position)) = self.sphere.zip(self.position(anchor)) else {
            return true;
        };
        let reach = if viewer.has(anchor.id.index) { radius * HYSTERESIS } else { radius };
        position.distance_squared(center) <= reach * reach
            || self.is_pinned(anchor)
            || (matches!(anchor.origin, Origin::Placed { .. })
                && self.children(object).any(|child| self.wants(child, viewer)))
    }

    fn position(&self, object: &Object) -> Option<Vec3> {
        self.objects.positions[object.id.index as usize]
    }

    fn children(&self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        object.children.iter().filter_map(|&child| self.objects.at(child))
    }

    fn is_pinned(&self, object: &Object) -> bool {
        if object.children.is_empty() {
            return self.holds_pinned(object);
        }
        let known = self.pinned.get().filter(|(id, _)| *id == object.id);
        let answer = known.unwrap_or_else(|| (object.id, self.holds_pinned(object)));
        self.pinned.set(Some(answer));
        answer.1
    }

    fn holds_pinned(&self, object: &Object) -> bool {
        object.always_relevant
            || self.objects.owner_of(object) == self.peer
            || self.pawn == Some(object.id)
            || self.children(object).any(|child| self.holds_pinned(child))
    }
}

impl Viewer {
    fn has_room_for_spawns(&self, least_credit: f32) -> bool {
        self.unconfirmed_bytes <= SPAWN_WINDOW && (self.limit == 0.0 || self.credit > least_credit)
    }

    /// Whether it may lack an object that it is to have.
    pub fn is_unsettled(&self) -> bool {
        self.stale || !self.backlog.is_empty() || !self.doubtful.is_clear()
    }

    fn doubt_family(&mut self, object: &Object, objects: &Objects) {
        self.doubtful.grow_and_insert(object.id.index as usize);
        for child in object.children.iter().filter_map(|&child| objects.at(child)) {
            self.doubt_family(child, objects);
        }
    }
}

impl Server {
    pub fn pawn(&self, peer: PeerId) -> Option<NetId> {
        pawn_of(peer, &self.objects, self.foci.get(&peer))
    }

    /// Where the client last saw the world from.
    pub fn view_center(&self, peer: PeerId) -> Option<Vec3> {
        self.viewers.get(&peer)?.last_center.get()
    }

    /// The player who was `old` is back as `new`, or is gone for good.
    pub fn pass_on_view(&mut self, old: PeerId, new: Option<PeerId>) {
        self.objects.iter_mut().for_each(|object| object.visibility.pass_on(old, new));
        let choice = self.foci.remove(&old);
        if let Some(new) = new {
            let center = choice.as_ref().and_then(|choice| choice.last_center);
            if let Some(viewer) = self.viewers.get(&new) {
                viewer.last_center.set(center);
            }
            self.foci.extend(choice.map(|choice| (new, choice)));
            self.refocus(new);
        }
    }

    /// `None` goes back to the first object that the peer owns.
    pub fn set_pawn(&mut self, peer: PeerId, pawn: Option<NetId>) {
        self.foci.entry(peer).or_default().pawn = pawn;
        self.refocus(peer);
    }

    pub fn set_focus(&mut self, peer: PeerId, focus: Focus) {
        let old = std::mem::replace(&mut self.foci.entry(peer).or_default().focus, focus);
        // A centre that merely moves is left to the regular sweep.
        if (old.radius, old.center.is_some()) != (focus.radius, focus.center.is_some()) {
            self.refocus(peer);
        }
    }

    fn refocus(&mut self, peer: PeerId) {
        if let Some(viewer) = self.viewers.get_mut(&peer) {
            viewer.stale = true;
            self.sweep_due = true;
        }
    }

    pub fn set_always_relevant(&mut self, id: NetId, always: bool) {
        if self
            .objects
            .get_mut(id)
            .is_some_and(|object| std::mem::replace(&mut object.always_relevant, always) != always)
        {
            self.reconsider(id);
        }
    }

    pub fn set_visibility(&mut self, id: NetId, visibility: &Visibility) {
        if let Some(object) =
            self.objects.get_mut(id).filter(|object| object.visibility != *visibility)
        {
            object.visibility.clone_from(visibility);
            self.reconsider(id);
        }
    }

    /// Whether this tick's snapshots need [`Server::set_position`] for the objects that moved.
    pub fn wants_positions(&self) -> bool {
        self.sweep_due && self.uses_distance()
    }

    /// In world space. A 2D position lies in the x-z plane.
    pub fn set_position(&mut self, id: NetId, position: Vec3) {
        if self.objects.is_current(id) {
            self.objects.positions[id.index as usize] = Some(position);
        }
    }

    /// Whether it or an object around it is hidden from any client, present or future.
    pub fn is_hidden_from_some(&self, id: NetId) -> bool {
        std::iter::successors(self.objects.get(id), |object| self.objects.parent_of(object))
            .any(|object| object.visibility != Visibility::default())
    }

    /// Whether any client is sent only what is near it.
    pub fn uses_distance(&self) -> bool {
        let radii = self.foci.values().filter_map(|choice| choice.focus.radius);
        self.config.relevance_enabled
            && radii.chain([self.config.relevance_radius]).any(|radius| radius > 0.0)
    }

    /// Its relevance may have changed, and with it that of the spawned objects around it.
    pub(super) fn reconsider(&mut self, id: NetId) {
        let Some(object) = self.objects.get(id) else {
            return;
        };
        for viewer in self.viewers.values_mut().filter(|viewer| !viewer.stale) {
            viewer.doubt_family(object, &self.objects);
            let ancestors = std::iter::successors(self.objects.parent_of(object), |object| {
                self.objects.parent_of(object)
            });
            ancestors
                .for_each(|ancestor| viewer.doubtful.grow_and_insert(ancestor.id.index as usize));
        }
    }

    pub(super) fn sweep(&mut self) {
        if !std::mem::take(&mut self.sweep_due) || !self.uses_distance() {
            return;
        }
        let mut built = false;
        for viewer in self.viewers.values_mut().filter(|viewer| !viewer.stale) {
            let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
            let Some((center, radius)) = filter.sphere else {
                continue;
            };
            if !std::mem::replace(&mut built, true) {
                self.grid.build(&self.objects.positions, radius / 2.0);
            }
            let Viewer { held, doubtful, .. } = viewer;
            doubtful.grow(self.objects.all.len());
            // Either test alone is a toss-up for the processor, but both together are rarely true.
            self.grid.around(center, radius, |position, index| {
                let is_near = position.distance_squared(center) <= radius * radius;
                if is_near & !held.contains(index as usize) {
                    doubtful.insert(index as usize);
                }
            });
            let reach = (radius * HYSTERESIS).powi(2);
            for index in held.ones() {
                let position = self.objects.positions[index];
                if !position.is_none_or(|position| position.distance_squared(center) <= reach) {
                    doubtful.insert(index);
                }
            }
        }
    }

    /// Sends the spawns and despawns that are due, as far as each client's link has room.
    pub fn publish(&mut self) {
        let (mut order, mut entered) = (Vec::new(), Vec::new());
        (self.has_backlog, self.has_new_objects) = (false, false);
        for viewer in self.viewers.values_mut().filter(|viewer| viewer.stage >= Stage::Loading) {
            if viewer.stage == Stage::Loading {
                // It is given nothing new, but loses what it may no longer have.
                viewer.doubtful.clone_from(&viewer.held);
            } else if std::mem::take(&mut viewer.stale) {
                viewer.doubtful.grow(self.objects.all.len());
                viewer.doubtful.insert_range(..);
            }
            // Under a limit, spawns leave half of what is allowed to the updates.
            let floor = viewer.credit.max(0.0) / 2.0;
            if viewer.has_room_for_spawns(floor) {
                viewer.doubtful.union_with(&std::mem::take(&mut viewer.backlog));
            }
            self.has_backlog |= !viewer.backlog.is_empty();
            if viewer.doubtful.is_clear() {
                continue;
            }
            let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
            order.extend(viewer.doubtful.ones().filter_map(|index| self.objects.at(index as u32)));
            viewer.doubtful.clear();
            // In the order in which the server made them.
            order.sort_unstable_by_key(|object| object.serial);
            for object in order.drain(..) {
                let (had, wanted) = (viewer.has(object.id.index), filter.wants(object, viewer));
                if had && !wanted {
                    viewer.leave(object, &self.objects, self.tick, &mut self.outbox);
                } else if wanted && !had && viewer.stage == Stage::Loaded {
                    if !viewer.has_room_for_spawns(floor) {
                        viewer.backlog.grow_and_insert(object.id.index as usize);
                    } else {
                        viewer.enter_family(object, &filter, self.captured, &mut self.outbox);
                        entered.push(object);
                    }
                }
            }
            if !viewer.backlog.is_empty()
                || viewer.doubtful.ones().any(|index| !viewer.has(index as u32))
            {
                self.has_backlog = true;
                let values = entered.iter().flat_map(|object| object.all_values());
                viewer.enter_mentioned(values, &filter, self.captured, &mut self.outbox);
            }
            entered.clear();
        }
        self.shrink_audiences();
    }

    /// A value of the object has changed. What it names must not wait behind other spawns, or for
    /// the next sweep.
    pub(super) fn pull_mentioned(&mut self, id: NetId, bytes: &[u8]) {
        // Fewer bytes hold no id.
        if bytes.len() < 4 || !(self.has_backlog || self.uses_distance()) {
            return;
        }
        for named in mentions(bytes).into_iter().filter(|&named| self.objects.get(named).is_some())
        {
            for viewer in self.viewers.values_mut().filter(|viewer| viewer.has(id.index)) {
                viewer.mentioned.push(named);
            }
        }
    }

    pub(super) fn publish_mentioned(&mut self) {
        for viewer in self.viewers.values_mut().filter(|viewer| !viewer.mentioned.is_empty()) {
            let filter = Filter::new(viewer, &self.objects, &self.foci, &self.config);
            viewer.enter_mentioned([], &filter, self.captured, &mut self.outbox);
        }
    }
}

impl Viewer {
    /// Spawns at once what `values` name, and what that names in turn, if the client is to have it.
    pub(super) fn enter_mentioned<'a>(
        &mut self,
        values: impl IntoIterator<Item = &'a [u8]>,
        filter: &Filter,
        tick: Tick,
        outbox: &mut Outbox,
    ) {
        self.mentioned.extend(values.into_iter().flat_map(mentions));
        while let Some(id) = self.mentioned.pop() {
            if let Some(object) = filter.objects.get(id)
                && self.stage == Stage::Loaded
                && !self.has(id.index)
                && filter.wants(object, self)
            {
                self.enter_family(object, filter, tick, outbox);
                self.mentioned.extend(object.all_values().flat_map(mentions));
            }
        }
    }

    pub(super) fn enter_family(
        &mut self,
        object: &Object,
        filter: &Filter,
        tick: Tick,
        outbox: &mut Outbox,
    ) {
        self.enter(object, filter.objects, tick, outbox);
        if matches!(object.origin, Origin::Placed { .. }) || filter.position(object).is_none() {
            // A level or a container may hold any number, which wait their turn.
            return;
        }
        for child in filter.children(object) {
            if filter.wants(child, self) {
                self.enter_family(child, filter, tick, outbox);
            }
        }
    }
}
