//! `ci/bench relay`: a thousand rooms on the relay's own TURN, and then on coturn.
//! `tests/bench/README.md` defines the figures.

#[path = "../../tests/relay/peer.rs"]
mod peer;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/relay/process.rs"]
mod process;

mod crowd;

use std::process::{Command, ExitCode};
use std::time::Duration;

use crowd::{Crowd, Route, Sample};
use lexopt::prelude::*;
use process::{Program, RELAY, SECRET, SERVER, own_network, start_coturn};

const RATES: [u32; 4] = [10_000, 50_000, 100_000, 150_000];
const USAGE: &str = "usage: ci/bench relay [--rooms 1..5000] [--seconds 1..15]";

struct Options {
    rooms: u32,
    window: Duration,
}

fn options() -> Result<Options, lexopt::Error> {
    let (mut parser, mut rooms, mut seconds) = (lexopt::Parser::from_env(), 1000, 5);
    while let Some(argument) = parser.next()? {
        match argument {
            Long("rooms") => rooms = parser.value()?.parse()?,
            Long("seconds") => seconds = parser.value()?.parse()?,
            Long("bench") => {}
            _ => return Err(argument.unexpected()),
        }
    }
    if !(1..=5000).contains(&rooms) || !(1..=15).contains(&seconds) {
        return Err("a number is out of range".into());
    }
    Ok(Options { rooms, window: Duration::from_secs(seconds) })
}

fn main() -> ExitCode {
    let options = match options() {
        Ok(options) => options,
        Err(error) => {
            eprintln!("error: {error}\n{USAGE}");
            return ExitCode::FAILURE;
        }
    };
    if let Some(mut command) = own_network(&[SERVER]) {
        let status = command.args(std::env::args_os().skip(1)).status().unwrap();
        return ExitCode::from(u8::from(!status.success()));
    }
    pin(std::process::id(), 0);
    println!(
        "| Server | Sent a second | Lost | Added delay: median | 99th percentile | CPU for a datagram | Peak memory |"
    );
    println!("|---|---|---|---|---|---|---|");

    let relay = start_relay(&[]);
    let mut crowd = Crowd::gather(&relay, options.rooms);
    let direct = RATES.map(|rate| crowd.run(Route::Direct, rate, options.window / 2));
    measure("`tandem-relay`", relay.process.0.id(), crowd, &direct, options.window);
    drop(relay);

    let (coturn, _folder) = start_coturn(&["--relay-threads=0"]);
    pin(coturn.0.id(), 1);
    let relay = start_relay(&["--turn", SERVER]);
    measure("coturn", coturn.0.id(), Crowd::gather(&relay, options.rooms), &direct, options.window);
    ExitCode::SUCCESS
}

fn start_relay(options: &[&str]) -> Program {
    let mut command = Command::new(RELAY);
    command
        .args(["--bind", &format!("{SERVER}:0")])
        .args(options)
        .env("TANDEM_TURN_SECRET", SECRET);
    let relay = Program::start(&mut command);
    pin(relay.process.0.id(), 1);
    relay
}

fn measure(name: &str, process: u32, mut crowd: Crowd, direct: &[Sample], window: Duration) {
    for (index, (rate, direct)) in RATES.into_iter().zip(direct).enumerate() {
        let before = cpu_time(process);
        let sample = crowd.run(Route::Relayed, rate, window);
        let cpu = (cpu_time(process) - before).as_secs_f64() / sample.delays.len() as f64;
        let added = |share| sample.delay(share).saturating_sub(direct.delay(share)).as_secs_f64();
        println!(
            "| {} | {:.0} | {:.2}% | {:.3} ms | {:.3} ms | {:.1} µs | {:.0} MB |",
            if index == 0 { name } else { "" },
            sample.sent as f64 / window.as_secs_f64(),
            100.0 * (1.0 - sample.delays.len() as f64 / sample.sent as f64),
            added(0.5) * 1e3,
            added(0.99) * 1e3,
            cpu * 1e6,
            peak_bytes(process) / 1e6,
        );
    }
    crowd.check_rooms();
}

/// Keeps all of a process's threads on one core.
fn pin(process: u32, core: u32) {
    let mut command = Command::new("taskset");
    command.args(["--all-tasks", "--cpu-list", "--pid", &core.to_string(), &process.to_string()]);
    assert!(command.output().unwrap().status.success(), "the benchmark needs cores 0 and 1");
}

/// Of all its threads, in the program and in the kernel.
fn cpu_time(process: u32) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let times = threads.map(|thread| {
        let text = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        Duration::from_nanos(text.split(' ').next().unwrap().parse().unwrap())
    });
    times.sum()
}

fn peak_bytes(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0
}
