//! The server's own calls and events, and those that it passes on for its clients.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::calls::{Route, includes};
use tandem_core::wire::{Call, CallMode, Callee};

use super::Authority;
use crate::world::Shared;

impl Authority {
    #[inline]
    pub fn prepare_call(&self) {
        self.publisher.publish();
    }

    pub fn send_call(&self, call: &mut Call, mode: CallMode, route: Route) -> Error {
        if mode.is_reliable() {
            let fills = self.server.get().fills(call);
            let is_target = |peer| route.runs_on(peer);
            if let Some(error) = self.shared.link.refuse_server_burst(call, is_target, &fills) {
                return error;
            }
        }
        self.route_call(call, mode, route);
        Error::OK
    }

    fn route_call(&self, call: &mut Call, mode: CallMode, route: Route) {
        let fresh = match call.object.and_then(|id| self.shared.registry.of_id(id)) {
            Some(entity) if mode.is_reliable() && route.runs_on(PeerId::SERVER) => {
                self.recorder.values_before_call(&entity)
            }
            _ => None,
        };
        self.server.get().route(call, mode, route, fresh.as_deref());
        self.send();
    }

    /// A call in Godot's own format waits on each client for this moment too, if it `is_ordered`.
    #[inline]
    pub fn mark_stock_call(&self, target: i32, is_ordered: impl FnOnce() -> bool) {
        let wanted = |peer| includes(target, peer);
        if self.server.get().lacks_marker(wanted) && is_ordered() {
            self.server.get().mark_call(wanted);
            self.send();
        }
    }

    /// A client's call is checked, passed on with its true sender, and run. `None` if it is refused.
    pub(super) fn receive_call(
        &self,
        caller: PeerId,
        mut call: Call,
        mode: CallMode,
    ) -> Option<()> {
        let Shared { calls, registry, link, .. } = &*self.shared;
        let entity = call.object.and_then(|id| registry.of_id(id));
        if call.callee == Callee::Named {
            let (route, mode) = calls.admit_named(caller, &call, entity.as_deref())?;
            self.route_call(&mut call, mode, route);
            if route.runs_on(PeerId::SERVER) {
                calls.run_named(caller, &call, entity.as_deref());
            }
            return Some(());
        }
        let admitted = calls.admit(&entity?, caller, &call)?;
        let relays = link.stock().is_server_relay_enabled();
        let route = Route { caller, target: call.peer, call_local: false, relays };
        if relays && route.target != PeerId::SERVER.0 {
            let has_channel = mode.is_reliable() && admitted.method.mode.is_reliable();
            self.route_call(
                &mut call,
                if has_channel { admitted.method.mode } else { mode },
                route,
            );
        }
        if route.runs_on(PeerId::SERVER) {
            calls.run(caller, admitted);
        }
        Some(())
    }

    pub fn emit_event(&self, node: &Gd<Node>, name: &str, args: &AnyArray) {
        if let Some((predictor, entity)) =
            self.shared.predictions.source_of_effect(node, "emit_event", |_| true)
            && let Some((mut call, args)) =
                self.shared.calls.make_event(&entity, self.tick(), name, args)
        {
            self.publisher.publish();
            if call.object.is_some() {
                self.route_call(&mut call, CallMode::Reliable, Route::BROADCAST);
            }
            predictor.signal("event", name, &args);
        }
    }
}
