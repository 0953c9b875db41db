//! The bounds on what the world sends, keeps and accepts.

/// The most bytes of one unreliable message; with every header it fits a 1,280-byte MTU.
pub const PACKET_BYTES: usize = 1150;
/// The same where datagrams are as small as Steam's.
pub const NARROW_PACKET_BYTES: usize = 1070;
/// A larger update of one object is sent reliably, where it can span datagrams.
pub const UPDATE_BYTES: usize = 400;
/// A larger property is sent reliably, as a patch to what the receiver has.
pub const WHOLE_VALUE_BYTES: usize = 256;
/// With more than this unconfirmed, an object's next patch waits for its last.
pub const PATCH_WINDOW_BYTES: usize = 16 << 10;
/// One property. An unreliable call with more arguments than this is sent reliably.
pub const VALUE_BYTES: usize = 1 << 20;
/// The arguments of one call: what a packet holds, less the headers.
pub const CALL_BYTES: usize = 16_383 << 10;
/// The elements of all arrays and dictionaries in one value: as many as Godot fits in a packet.
pub const VALUE_ELEMENTS: usize = 1 << 22;
/// How deep arrays and dictionaries nest in a value.
pub const VALUE_DEPTH: usize = 32;
/// The properties that one replica lists, and those that its stock synchronizers send with a spawn.
pub const PROPERTIES: usize = 250;
/// The input nodes of one object that others can see.
pub const VISIBLE_INPUTS: usize = 16;
/// Attached to one object.
pub const HELD_ITEMS: usize = 32;
/// The fields of one object, built-in ones included.
pub const FIELDS: usize = 2 * PROPERTIES + VISIBLE_INPUTS + 8;
/// Distinct pairs of scene and property list in one world.
pub const KINDS: usize = 1 << 16;
/// The name of a call or an event.
pub const NAME_BYTES: usize = 256;
/// What `set_input` takes, and what one input node packs into.
pub const INPUT_BYTES: usize = 256;
/// All input of one peer for one tick.
pub const FRAME_BYTES: usize = 1000;
/// Calls and requests that a client may make a second, and at once.
pub const CALLS_PER_SECOND: f32 = 1000.0;
/// Bytes that those, and its owner states, may hold a second.
pub const CALL_BYTES_PER_SECOND: f32 = (2 << 20) as f32;
/// What one client's calls may take up while they wait for another, before it must wait itself.
pub const RELAYED_BYTES: usize = 1 << 20;
/// How long a client that takes nothing may keep another waiting so.
pub const STUCK_SECONDS: f32 = 60.0;
/// Reliable messages that may wait for one client's rate limit. The bytes also bound the server's
/// own calls to a client that is loading.
pub const QUEUED_MESSAGES: usize = 8192;
pub const QUEUED_BYTES: usize = 8 << 20;
/// Reliable bytes that a client may leave unconfirmed before it is dropped.
pub const UNCONFIRMED_BYTES: usize = 32 << 20;
/// With reliable replication, how far a client may fall behind before it is dropped.
pub const RELIABLE_LAG_SECONDS: f32 = 30.0;
/// A client whose acknowledgements are this much later than usual gets no updates until it has
/// caught up.
pub const LAG_SECONDS: f32 = 2.0;
/// The longest round trip after which an acknowledgement counts.
pub const ROUND_TRIP_SECONDS: f32 = 10.0;
/// How long a lost input is replaced by the last one.
pub const INPUT_REPEAT_SECONDS: f32 = 0.25;
/// The same for an idle one, which the client sends only a few times a second.
pub const IDLE_INPUT_SECONDS: f32 = 1.0;
/// The objects that one client predicts together.
pub const GROUP_MEMBERS: usize = 64;
/// The state of one of them, with its predictor's properties.
pub const MEMBER_BYTES: usize = 800;
/// What a group's states may take of a client's link. Past it they are sent less often.
pub const GROUP_BYTES_PER_SECOND: f32 = (32 << 10) as f32;
/// How long a client predicts a group that it hears nothing of.
pub const GROUP_SECONDS: f32 = 2.0;
/// The members of which an input says where they were drawn.
pub const DRAWN_MEMBERS: usize = 8;
/// How far past its last known state an object is drawn.
pub const EXTRAPOLATION_SECONDS: f32 = 0.1;
/// How long, beyond one snapshot interval, a client may hold a snapshot before drawing it.
pub const VIEW_DELAY_SECONDS: f32 = 0.25;
/// Events that may wait on a client for their moment. Past either bound, all run at once.
pub const WAITING_EVENTS: usize = 1 << 16;
pub const WAITING_EVENT_BYTES: usize = 32 << 20;
/// With this much unconfirmed, a call that names a transfer channel leaves the order of the events.
pub const CHANNEL_BYTES: usize = 32 << 10;
