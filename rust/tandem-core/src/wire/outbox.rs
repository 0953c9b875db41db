//! Messages that wait for the caller to send them.

use std::ops::Range;

use serde::Serialize;

use super::{Delivery, Topic};
use crate::PeerId;

pub struct Outgoing<'a> {
    pub to: PeerId,
    pub topic: Topic,
    pub payload: &'a [u8],
    channel: Option<u8>,
}

impl Outgoing<'_> {
    pub fn delivery(&self) -> Delivery {
        match self.channel {
            Some(channel) => Delivery::OnChannel(channel),
            None if self.topic == Topic::Control => Delivery::Reliable,
            None => Delivery::Unreliable,
        }
    }
}

/// One buffer for all messages, so that a steady tick allocates nothing.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    messages: Vec<(PeerId, Topic, Range<usize>, Option<u8>)>,
}

impl Outbox {
    /// Returns the size of the message.
    pub(crate) fn write(
        &mut self,
        to: PeerId,
        topic: Topic,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> usize {
        let start = self.bytes.len();
        fill(&mut self.bytes);
        self.messages.push((to, topic, start..self.bytes.len(), None));
        self.bytes.len() - start
    }

    pub(crate) fn serialize(
        &mut self,
        to: PeerId,
        topic: Topic,
        message: &impl Serialize,
    ) -> usize {
        self.write(to, topic, |bytes| {
            postcard::to_io(message, bytes).expect("a vector takes any message");
        })
    }

    /// Has the last message go reliably on a transfer channel.
    pub(crate) fn set_channel(&mut self, channel: u8) {
        if let Some((.., own)) = self.messages.last_mut() {
            *own = Some(channel);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Outgoing<'_>> {
        self.messages.iter().map(|(to, topic, range, channel)| Outgoing {
            to: *to,
            topic: *topic,
            channel: *channel,
            payload: &self.bytes[range.clone()],
        })
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.messages.clear();
    }
}
