//! The WebSockets between one browser and the relay.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use tandem_relay::{Path, Relay, StreamId, ToBrowser};
use tandem_transport::browser::SocketState;

use crate::fake_browser::{FakeBrowser, FakeSocket};

pub const BROWSER: &str = "203.0.113.9:50000";

struct Line {
    socket: FakeSocket,
    stream: StreamId,
    /// Without a bound, as behind a proxy.
    on_its_way: VecDeque<ToBrowser>,
}

#[derive(Default)]
pub struct Web {
    pub browser: FakeBrowser,
    /// TCP keeps all that it is given, and delivers nothing.
    pub is_stalled: bool,
    /// All that the relay has written.
    pub seen: Vec<Vec<u8>>,
    lines: Vec<Line>,
}

impl Web {
    pub fn cut(&mut self, relay: &mut Relay) {
        for line in self.lines.drain(..) {
            line.socket.lock().state = SocketState::Closed(None);
            relay.close_stream(line.stream);
        }
    }

    pub fn carry(&mut self, now: Duration, relay: &mut Relay, send: &mut dyn FnMut(Path, &[u8])) {
        while !self.is_stalled
            && let Some(socket) = self.browser.accept()
        {
            let stream = relay.open_stream(now, BROWSER.parse::<SocketAddr>().unwrap());
            socket.lock().state = stream.map_or(SocketState::Closed(None), |_| SocketState::Open);
            self.lines.extend(stream.map(|stream| Line {
                socket,
                stream,
                on_its_way: VecDeque::new(),
            }));
        }
        self.lines.retain_mut(|Line { socket, stream, on_its_way }| {
            on_its_way.extend(std::iter::from_fn(|| relay.poll_stream(now, *stream)));
            let mut buffers = socket.lock();
            if !self.is_stalled {
                buffers
                    .unsent
                    .drain(..)
                    .for_each(|it| relay.handle_message(now, *stream, &it, send));
                for next in on_its_way.drain(..) {
                    match next {
                        ToBrowser::Ping => relay.handle_pong(now, *stream, send),
                        ToBrowser::Message(message) => {
                            self.seen.push(message.clone());
                            buffers.deliver(message);
                        }
                    }
                }
            }
            let is_over = relay.is_gone(now, *stream) || socket.is_dropped() && !self.is_stalled;
            if is_over {
                buffers.state = SocketState::Closed(None);
                relay.close_stream(*stream);
            }
            !is_over
        });
    }
}
