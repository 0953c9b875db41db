//! Tandem's messages travel as raw packets of `SceneMultiplayer`, told from a game's own by a mark.

/// Peers talk to each other only if this is equal.
pub const PROTOCOL_VERSION: u16 = 4;

/// Random, and long enough that no game's payload starts with it by chance.
pub const MARK: [u8; 8] = [0xd7, 0x5a, 0x9e, 0x31, 0xc4, 0x0b, 0xf2, 0x86];

/// How a marked packet starts when it reaches the peer: Godot's code for a raw packet, then the mark.
pub const MARKED_PREFIX: [u8; 9] = {
    let [a, b, c, d, e, f, g, h] = MARK;
    [3, a, b, c, d, e, f, g, h]
};

/// Which part of Tandem a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Topic {
    Hello = 0,
    Session = 1,
    /// The world's reliable messages.
    Control = 2,
    /// The world's traffic of every tick: snapshots down, inputs and acknowledgements up.
    Tick = 3,
    /// The world's messages that may be lost.
    Transient = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Arrives once, in order with all else that is reliable.
    Reliable,
    /// May be lost, doubled or overtaken.
    Unreliable,
    /// Arrives once, in order with the rest of this transfer channel.
    OnChannel(u8),
}

/// Replaces the contents of `packet` with a message as the peer takes it.
pub fn seal(topic: Topic, payload: &[u8], packet: &mut Vec<u8>) {
    packet.clear();
    packet.extend_from_slice(&MARKED_PREFIX);
    packet.push(topic as u8);
    packet.extend_from_slice(payload);
}

/// Splits what follows the mark into topic and payload; `None` for an unknown topic.
pub fn open(message: &[u8]) -> Option<(Topic, &[u8])> {
    use Topic::{Control, Hello, Session, Tick, Transient};
    let (&code, payload) = message.split_first()?;
    let topic = [Hello, Session, Control, Tick, Transient].get(usize::from(code))?;
    Some((*topic, payload))
}

/// The topic of a packet as the peer has it, if that is one of Tandem's messages.
pub fn topic_of(packet: &[u8]) -> Option<Topic> {
    Some(open(packet.strip_prefix(&MARKED_PREFIX)?)?.0)
}

/// Whether such a packet is one of the world's messages.
pub fn is_for_world(packet: &[u8]) -> bool {
    matches!(topic_of(packet), Some(Topic::Control | Topic::Tick | Topic::Transient))
}
