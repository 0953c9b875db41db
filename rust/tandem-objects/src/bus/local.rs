//! The bus within one process.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use ahash::AHashMap;

use super::{Bus, Bytes, Complaint, Status, Subject, overflow};
use crate::limits;

/// All who join one hub hear each other.
#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    joined: u64,
    seats: AHashMap<u64, Seat>,
    subscribers: AHashMap<Subject, Vec<u64>>,
}

#[derive(Default)]
struct Seat {
    inbox: Vec<Bytes>,
    inbox_bytes: usize,
    overflowed: bool,
    heartbeat: Option<Bytes>,
}

impl Hub {
    pub fn of_process() -> &'static Self {
        static HUB: LazyLock<Hub> = LazyLock::new(Hub::default);
        &HUB
    }

    pub fn join(&self) -> Box<dyn Bus> {
        let mut state = self.lock();
        state.joined += 1;
        let inbox = state.seats.values().filter_map(|seat| seat.heartbeat.clone()).collect();
        let seat = state.joined;
        state.seats.insert(seat, Seat { inbox, ..Seat::default() });
        Box::new(Local { hub: self.clone(), seat })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Local {
    hub: Hub,
    seat: u64,
}

impl Bus for Local {
    fn subscribe(&mut self, subject: Subject) {
        let mut state = self.hub.lock();
        let seats = state.subscribers.entry(subject).or_default();
        if !seats.contains(&self.seat) {
            seats.push(self.seat);
        }
    }

    fn unsubscribe(&mut self, subject: Subject) {
        let mut state = self.hub.lock();
        let seats = state.subscribers.entry(subject).or_default();
        seats.retain(|&seat| seat != self.seat);
        if seats.is_empty() {
            state.subscribers.remove(&subject);
        }
    }

    fn publish(&mut self, subject: Subject, frame: Vec<u8>) {
        let (State { seats, subscribers, .. }, frame) = (&mut *self.hub.lock(), Bytes::from(frame));
        for other in
            subscribers.get(&subject).into_iter().flatten().filter(|&&seat| seat != self.seat)
        {
            let Some(seat) = seats.get_mut(other) else { continue };
            // Nobody times out here, so word of who has gone must get through.
            if seat.inbox_bytes < limits::BUS_QUEUE || subject == Subject::Everyone {
                seat.inbox_bytes += frame.len();
                seat.inbox.push(frame.clone());
            } else {
                seat.overflowed = true;
            }
        }
    }

    fn set_heartbeat(&mut self, frame: Option<Vec<u8>>) {
        self.hub.lock().seats.entry(self.seat).or_default().heartbeat =
            frame.clone().map(Bytes::from);
        if let Some(frame) = frame {
            self.publish(Subject::Everyone, frame);
        }
    }

    fn poll(&mut self, frames: &mut Vec<Bytes>) -> Status {
        if let Some(seat) = self.hub.lock().seats.get_mut(&self.seat) {
            frames.append(&mut seat.inbox);
            seat.inbox_bytes = 0;
        }
        Status::Up(1)
    }

    fn take_complaints(&mut self) -> Vec<Complaint> {
        match self.hub.lock().seats.get_mut(&self.seat) {
            Some(seat) if seat.overflowed => {
                seat.overflowed = false;
                vec![overflow("for this repository")]
            }
            _ => Vec::new(),
        }
    }

    fn is_remote(&self) -> bool {
        false
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        let mut state = self.hub.lock();
        state.seats.remove(&self.seat);
        state.subscribers.retain(|_, seats| {
            seats.retain(|&seat| seat != self.seat);
            !seats.is_empty()
        });
    }
}
