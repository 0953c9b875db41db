//! A browser whose sockets a test carries by hand.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use tandem_transport::browser::*;

pub struct Buffers {
    pub state: SocketState,
    pub unread: VecDeque<Vec<u8>>,
    pub unsent: VecDeque<Vec<u8>>,
    pub close_frame: Option<(u16, String)>,
}

impl Buffers {
    /// A real one would drop what has no room.
    pub fn deliver(&mut self, message: Vec<u8>) {
        self.unread.push_back(message);
        assert!(self.unread.len() <= BUFFER_MESSAGES);
        assert!(self.unread.iter().map(Vec::len).sum::<usize>() < BUFFER_BYTES);
    }
}

#[derive(Clone)]
pub struct FakeSocket(Arc<Mutex<Buffers>>);

impl FakeSocket {
    pub fn lock(&self) -> MutexGuard<'_, Buffers> {
        self.0.lock().unwrap()
    }

    /// Whether the page has let go of it.
    pub fn is_dropped(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

#[derive(Clone, Default)]
pub struct FakeBrowser(Arc<Mutex<Vec<FakeSocket>>>);

impl FakeBrowser {
    /// A socket that the page has asked for.
    pub fn accept(&self) -> Option<FakeSocket> {
        self.0.lock().unwrap().pop()
    }
}

impl Browser for FakeBrowser {
    fn is_secure(&self) -> bool {
        false
    }

    fn connect(&self, _url: &str, _subprotocol: &str) -> Option<Box<dyn BrowserSocket>> {
        let (state, (unread, unsent, close_frame)) = (SocketState::Connecting, Default::default());
        let socket =
            FakeSocket(Arc::new(Mutex::new(Buffers { state, unread, unsent, close_frame })));
        self.0.lock().unwrap().push(socket.clone());
        Some(Box::new(socket))
    }
}

impl BrowserSocket for FakeSocket {
    fn state(&mut self) -> SocketState {
        self.lock().state.clone()
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        self.lock().unread.pop_front()
    }

    fn send(&mut self, message: &[u8]) {
        self.lock().unsent.push_back(message.to_vec());
    }

    fn close(&mut self, code: u16, reason: &str) {
        self.lock().close_frame = Some((code, reason.into()));
    }
}
