//! `/health` and `/metrics`, with one request for each connection.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::server::Monitor;

/// As many connections are served at once.
const THREADS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(2);
const REQUEST_BYTES: usize = 8192;

pub fn spawn(listener: TcpListener, monitor: Monitor) -> io::Result<()> {
    let shared = Arc::new((listener, monitor));
    for _ in 0..THREADS {
        let shared = shared.clone();
        thread::Builder::new().name("http".into()).spawn(move || {
            for stream in shared.0.incoming() {
                match stream {
                    Ok(stream) => drop(serve(stream, &shared.1)),
                    // Out of file descriptors, most likely.
                    Err(_) => thread::sleep(Duration::from_millis(100)),
                }
            }
        })?;
    }
    Ok(())
}

fn serve(mut stream: TcpStream, monitor: &Monitor) -> io::Result<()> {
    let (method, target) = read_request(&mut stream)?;
    let (status, body) = match (method.as_str(), target.split('?').next()) {
        ("GET" | "HEAD", Some("/health")) if monitor.is_healthy() => ("200 OK", "ok\n".into()),
        ("GET" | "HEAD", Some("/health")) => ("503 Service Unavailable", "stalled\n".into()),
        ("GET" | "HEAD", Some("/metrics")) => ("200 OK", monitor.metrics()),
        _ => ("404 Not Found", "There are GET /health and GET /metrics.\n".into()),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if method == "HEAD" { "" } else { &body },
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all(response.as_bytes())
}

/// The method and the target.
fn read_request(stream: &mut TcpStream) -> io::Result<(String, String)> {
    let (deadline, mut bytes, mut length) = (Instant::now() + PATIENCE, [0; REQUEST_BYTES], 0);
    loop {
        // A time-out of zero is an error, which ends this too.
        stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match stream.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => length += count,
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes[..length]).map_err(io::Error::other)?.is_complete() {
            let text = |part: Option<&str>| part.unwrap_or_default().to_owned();
            return Ok((text(request.method), text(request.path)));
        }
    }
}
