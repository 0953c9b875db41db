//! The light clients of `ci/bench objects`: real connections and client repositories, without Godot.
//!
//! `light_clients SCHEMA CLIENTS ZONES RATE SECONDS ADDRESS...`. Each client watches one zone and, if RATE
//! is above 0, sends its own object's position that often. It prints a line when the window opens,
//! and a line of JSON when it closes.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tandem_core::PeerId;
use tandem_objects::client::{Client, Event};
use tandem_objects::schema::{Schema, Value};
use tandem_objects::{ObjectId, net, now};
use tandem_transport::{Endpoint, Event as Link, Qos};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const FRAME: Duration = Duration::from_micros(16_667);
const WARM_UP: Duration = Duration::from_secs(2);
/// Clients that may be joining at one time.
const JOINING: usize = 16;
/// Well within the time after which a server gives up a silent client.
const KEEP_ALIVE: Duration = Duration::from_secs(1);

struct Member {
    endpoint: Endpoint,
    client: Client,
    admitted: bool,
    complete: bool,
    avatar: Option<ObjectId>,
    due: Duration,
}

impl Member {
    fn join(schema: &Arc<Schema>, address: &str, zone: u32, wants_avatar: bool) -> Outcome<Self> {
        let mut client = Client::new(schema.clone());
        client.add_interest(1, vec![zone])?;
        if wants_avatar {
            client.send_update(
                ObjectId(1),
                schema.dclass_named("Usher")?.field_named("requestAvatar")?,
                &[],
            )?;
        }
        let endpoint = net::dial(schema, address, || Err("none were given".into()))?;
        Ok(Self {
            endpoint,
            client,
            admitted: false,
            complete: false,
            avatar: None,
            due: Duration::ZERO,
        })
    }

    /// Adds the delay of each update, in microseconds, to `delays`.
    fn receive(&mut self, elapsed: Duration, delays: &mut Vec<u32>) -> Outcome {
        let mut events = VecDeque::new();
        self.endpoint.poll(elapsed);
        self.endpoint.take_events(&mut events);
        let now = now();
        for event in events {
            match event {
                Link::Connected(_) => self.admitted = true,
                Link::Packet(packet) => self.client.handle_packet(now, packet.data),
                other => return Err(format!("a client was dropped: {other:?}").into()),
            }
        }
        while let Some(event) = self.client.next_event().map_err(|_| "malformed packet")? {
            match event {
                Event::InterestCompleted(_) => self.complete = true,
                Event::Entered(id) | Event::OwnerChanged(id)
                    if self.client.object(id).is_some_and(|object| object.owned) =>
                {
                    self.avatar = Some(id);
                }
                Event::Field { args, .. } => {
                    let sent = u64::from_le_bytes(*args.first_chunk().ok_or("no time")?);
                    delays.push((now.as_micros() as u64).saturating_sub(sent) as u32);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn send(&mut self, elapsed: Duration, schema: &Schema, rate: f64) -> Outcome {
        if let Some(id) = self.avatar
            && elapsed >= self.due
        {
            let interval = Duration::from_secs_f64(1.0 / rate);
            self.due = if self.due.is_zero() {
                elapsed + interval.mul_f64(fastrand::f64())
            } else {
                self.due + interval
            };
            let field = schema.dclass_named("Walker")?.field_named("setPos")?;
            let args = [now().as_micros() as i128, fastrand::i128(0..99), fastrand::i128(0..99), 0]
                .map(Value::Int);
            self.client.send_update(id, field, &field.pack(&args)?)?;
        }
        if self.admitted {
            self.client.flush(now(), |packet| {
                _ = self.endpoint.send(PeerId::SERVER, Qos::RELIABLE, packet)
            });
        }
        self.endpoint.flush(elapsed);
        Ok(())
    }
}

/// Gives each member a turn. On a starved machine that can take longer than a server waits, and
/// these clients have no thread that speaks for them meanwhile, as a game's client has.
fn serve(
    members: &mut [Member],
    start: Instant,
    schema: &Schema,
    rate: f64,
    delays: &mut Vec<u32>,
) -> Outcome {
    let mut spoken = start.elapsed();
    for index in 0..members.len() {
        members[index].receive(start.elapsed(), delays)?;
        members[index].send(start.elapsed(), schema, rate)?;
        if start.elapsed() > spoken + KEEP_ALIVE {
            members.iter_mut().for_each(|member| member.endpoint.flush(start.elapsed()));
            spoken = start.elapsed();
        }
    }
    Ok(())
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, count, zones, rate, seconds, addresses @ ..] = &arguments[..] else {
        return Err("usage: light_clients SCHEMA CLIENTS ZONES RATE SECONDS ADDRESS...".into());
    };
    let (count, zones, rate): (usize, usize, f64) = (count.parse()?, zones.parse()?, rate.parse()?);
    let (window, mut schema) = (Duration::try_from_secs_f64(seconds.parse()?)?, Schema::default());
    schema.parse(path, &std::fs::read(path)?)?;
    let (schema, start) = (Arc::new(schema), Instant::now());
    let (mut members, mut delays) = (Vec::<Member>::new(), Vec::new());
    let (mut all_in, mut opened) = (None::<Instant>, None::<Instant>);
    let mut slowest = Duration::ZERO;
    while opened.is_none_or(|opened| opened.elapsed() < window) {
        let frame = Instant::now();
        let ready = members
            .iter()
            .filter(|member| member.complete && (rate == 0.0 || member.avatar.is_some()))
            .count();
        for index in members.len()..count.min(ready + JOINING) {
            // Each zone has viewers on every server.
            let address =
                addresses.get(index / zones % addresses.len().max(1)).ok_or("no address")?;
            members.push(Member::join(&schema, address, (index % zones) as u32, rate > 0.0)?);
        }
        if ready < count && start.elapsed() > Duration::from_secs(120) {
            return Err(format!(
                "only {ready} clients got in; serving them all took up to {slowest:.1?}"
            )
            .into());
        }
        if ready == count && opened.is_none() && all_in.get_or_insert(frame).elapsed() > WARM_UP {
            println!("{{}}");
            opened = Some(frame);
        }
        if opened.is_none() {
            delays.clear();
        }
        let served = serve(&mut members, start, &schema, rate, &mut delays);
        slowest = slowest.max(frame.elapsed());
        served.map_err(|error| format!("{error}; serving them all took up to {slowest:.1?}"))?;
        std::thread::sleep(FRAME.saturating_sub(frame.elapsed()));
    }
    let (delivered, seconds) =
        (delays.len(), opened.map_or(0.0, |opened| opened.elapsed().as_secs_f64()));
    delays.sort_unstable();
    let [median, p99] = [50, 99].map(|percent| {
        delays.get(delivered * percent / 100).map_or(0.0, |&delay| f64::from(delay) / 1e3)
    });
    let in_sight: usize = members.iter().map(|member| member.client.objects().count()).sum();
    println!(
        r#"{{"delivered": {delivered}, "seconds": {seconds}, "median_ms": {median}, "p99_ms": {p99}, "in_sight": {in_sight}}}"#
    );
    // The driver reads the servers' counters before these connections close.
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}
