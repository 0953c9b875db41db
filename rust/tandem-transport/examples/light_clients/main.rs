//! The clients of `ci/bench scale`: hundreds in one process, each with a socket of its own.
//!
//! The driver starts it as it does a Godot process, and steps it through the same phases.

mod answers;
mod light_client;

use std::convert::Infallible;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tandem_core::PeerId;

use answers::{PHASES, answer};
use light_client::LightClient;

const USAGE: &str =
    "usage: light_clients -- FOLDER NAME PORT CLIENTS TICKS_A_SECOND LIFETIME_SECONDS";

fn main() -> ExitCode {
    let Err(error) = run();
    // The driver picks lines with this word out of the log.
    eprintln!("ERROR: {error}");
    ExitCode::FAILURE
}

/// Runs until the driver ends the process.
fn run() -> Result<Infallible, Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip_while(|argument| argument != "--").skip(1).collect();
    let [folder, name, port, clients, rate, lifetime] = arguments.as_slice() else {
        return Err(USAGE.into());
    };
    let (folder, port) = (Path::new(folder), port.parse()?);
    let step = Duration::from_secs(1).checked_div(rate.parse()?).ok_or(USAGE)?;
    let lifetime = Duration::from_secs(lifetime.parse()?);
    let mut crowd = (0..clients.parse::<u16>()?)
        .map(|index| LightClient::dial(PeerId(2 + i32::from(index)), port))
        .collect::<Result<Vec<_>, _>>()?;

    let mut phases = PHASES.into_iter().peekable();
    let (start, mut due) = (Instant::now(), Duration::ZERO);
    while start.elapsed() < lifetime {
        crowd.iter_mut().try_for_each(|client| client.step(start.elapsed()))?;
        if let Some(phase) = phases.peek()
            && folder.join(format!("{phase}.go")).exists()
            && let Some(answer) = answer(phase, &crowd)
        {
            let draft = folder.join(format!("{name}.tmp"));
            fs::write(&draft, answer)?;
            fs::rename(&draft, folder.join(format!("{name}.{phase}.json")))?;
            phases.next();
        }
        // Like the Godot processes, it makes up at most one step when it falls behind.
        due = (due + step).max(start.elapsed().saturating_sub(step));
        thread::sleep(due.saturating_sub(start.elapsed()));
    }
    Err("the driver did not end this process".into())
}
