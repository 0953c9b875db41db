//! The thread that talks to NATS. Each connection gets a new runtime, so nothing that was queued
//! for a dead one is sent later.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use async_nats::{Client, ConnectError, Event, ServerError, Subscriber};
use futures_util::stream::{AbortHandle, Abortable, SelectAll, abortable};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::Notify;
use tokio::task::unconstrained;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::target::Target;
use super::{Command, Shared};
use crate::bus::{Bytes, Complaint, Status, Subject, overflow};
use crate::limits;
use crate::wire::{self, Header};

const RETRY: Duration = Duration::from_millis(250);
const FAREWELL: Duration = Duration::from_secs(1);

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

pub(super) fn run(target: &Target, shared: &Arc<Shared>) {
    let mut last_server = None;
    loop {
        let outcome =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
                let outcome = runtime.block_on(async {
                    let stopped = async {
                        shared.stop.notified().await;
                        if matches!(shared.lock().status, Status::Up(_)) {
                            sleep(FAREWELL).await;
                        }
                    };
                    tokio::select! {
                        outcome = connect_and_serve(target, shared, &mut last_server) => outcome,
                        () = stopped => Ok(()),
                    }
                });
                runtime.shutdown_background();
                outcome
            });
        let mut state = shared.lock();
        match outcome.unwrap_or_else(|error| Err(error.into())) {
            _ if state.stopping => return,
            Err(error) => state.status = Status::Down(error.to_string()),
            // The repository asked for a new connection, so the end of this one is no news.
            Ok(()) => {
                last_server = None;
                continue;
            }
        }
        drop(state);
        std::thread::sleep(RETRY);
    }
}

/// `last_server` is the id of the NATS process that the last connection went to.
async fn connect_and_serve(
    target: &Target,
    shared: &Arc<Shared>,
    last_server: &mut Option<String>,
) -> Outcome {
    let lost = Arc::new(Notify::new());
    let (alarm, listener) = (lost.clone(), shared.clone());
    let options = target.options().name("tandem").no_echo().ignore_discovered_servers();
    let options = options.ping_interval(Duration::from_secs(2)).event_callback(move |event| {
        match event {
            Event::Disconnected | Event::Closed => alarm.notify_one(),
            Event::ServerError(error) => {
                listener.lock().complain(refusal("this repository", &error))
            }
            Event::SlowConsumer(_) => listener.lock().drop_frames(Complaint::Overloaded(
                "This repository is a slow consumer of NATS, so messages were dropped.".into(),
            )),
            _ => {}
        }
        async {}
    });
    let client = match options.connect(&target.servers[..]).await {
        Ok(client) => client,
        Err(error) => {
            report_late_refusal(shared, &error);
            return Err(error.into());
        }
    };
    {
        let (mut state, server) = (shared.lock(), client.server_info().server_id);
        // NATS does not tell a slow consumer why it hangs up.
        if last_server.replace(server.clone()) == Some(server) {
            state.complain(Complaint::Overloaded(
                "NATS kept running when its connection was lost. Either the network failed, or it \
                 dropped this repository, as it does a slow consumer: its log says which."
                    .into(),
            ));
        }
        state.frame_limit = client.max_payload();
        state.subscribe_all();
        state.start_link();
    }
    let mut connection =
        Connection { target, shared, client, streams: SelectAll::new(), handles: AHashMap::new() };
    tokio::select! {
        outcome = connection.serve() => outcome,
        () = lost.notified() => Err("the connection was lost".into()),
        () = shared.reconnect.notified() => Ok(()),
    }
}

fn refusal(what: &str, error: &ServerError) -> Complaint {
    let cause = error.to_string();
    let text = format!("NATS refused {what}: {}.", cause.trim_start_matches("nats: "));
    // NATS has no codes. It says "Violation for Subscription to" or "maximum subscriptions exceeded".
    if cause.to_ascii_lowercase().contains("subscription") {
        Complaint::RefusedSubscription(text)
    } else {
        Complaint::Refused(text)
    }
}

/// Only an outage's first cause is logged, and NATS may come back with other rules.
fn report_late_refusal(shared: &Shared, error: &ConnectError) {
    let mut state = shared.lock();
    if let Some(cause) = error.source().and_then(|source| source.downcast_ref::<ServerError>())
        && matches!(&state.status, Status::Down(known) if *known != error.to_string())
    {
        state.complain(refusal("the connection", cause));
    }
}

struct Connection<'a> {
    target: &'a Target,
    shared: &'a Shared,
    client: Client,
    streams: SelectAll<Abortable<Subscriber>>,
    handles: AHashMap<Subject, AbortHandle>,
}

impl Connection<'_> {
    async fn serve(&mut self) -> Outcome {
        let mut pulse = interval(limits::HEARTBEAT);
        pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while self.obey().await? {
            tokio::select! {
                () = self.shared.work.notified() => {}
                Some(message) = unconstrained(self.streams.next()) => self.receive(message.payload).await,
                _ = pulse.tick() => self.beat().await?,
            }
        }
        Ok(self.client.flush().await?)
    }

    /// Carries out the commands that wait. False if they were the last.
    async fn obey(&mut self) -> Result<bool, Box<dyn Error + Send + Sync>> {
        let (commands, stopping) = {
            let mut state = self.shared.lock();
            state.command_bytes = 0;
            (std::mem::take(&mut state.commands), state.stopping)
        };
        for command in commands {
            match command {
                Command::Publish(subject, frame) => self.publish(subject, frame).await?,
                Command::Subscribe(subject) => {
                    let (stream, handle) =
                        abortable(self.client.subscribe(self.target.subject(subject)).await?);
                    self.streams.push(stream);
                    self.handles.insert(subject, handle);
                }
                Command::Unsubscribe(subject) => {
                    if let Some(handle) = self.handles.remove(&subject) {
                        handle.abort();
                    }
                }
            }
        }
        Ok(!stopping)
    }

    async fn publish(&self, subject: Subject, frame: Bytes) -> Outcome {
        let (subject, limit) = (self.target.subject(subject), self.client.max_payload());
        if frame.len() > limit {
            self.shared.lock().complain(Complaint::Refused(format!(
                "NATS refused a message to \"{subject}\": it is over the max_payload of {limit} bytes."
            )));
            return Ok(());
        }
        Ok(self.client.publish(subject, frame).await?)
    }

    async fn beat(&mut self) -> Outcome {
        let frame = {
            let state = self.shared.lock();
            if state.polled.elapsed() >= limits::STALL {
                return Ok(());
            }
            state.heartbeat.clone()
        };
        if let Some(frame) = frame {
            self.publish(Subject::Everyone, frame).await?;
        }
        Ok(())
    }

    /// async-nats has a queue for each subscription, which loses the order between them. Its
    /// reader runs on this thread, so emptying all the queues without yielding gives an unbroken
    /// stretch of the stream, which the publishers' serial numbers put back in order.
    async fn receive(&mut self, first: Bytes) {
        let mut frames = vec![first];
        unconstrained(async {
            while let Some(Some(message)) = self.streams.next().now_or_never() {
                frames.push(message.payload);
            }
        })
        .await;
        frames.sort_by_cached_key(|frame| {
            wire::read(&mut &frame[..]).map(|header: Header| header.serial)
        });
        let mut state = self.shared.lock();
        for frame in frames {
            if !state.carries() {
                return;
            }
            if state.inbox_bytes < limits::BUS_QUEUE {
                // A copy, because a slice would keep the whole read buffer alive.
                state.inbox_bytes += frame.len();
                state.inbox.push(Bytes::copy_from_slice(&frame));
            } else {
                state.drop_frames(overflow("for this repository, which is a slow consumer"));
            }
        }
    }
}
