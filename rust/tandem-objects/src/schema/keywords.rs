//! The keywords after a field, which say who may send it, who gets it and how long it is kept.

/// A set of the nine built-in keywords. The bits are the ones that Panda3D hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Keywords(pub(super) u16);

const NAMES: [&str; 9] =
    ["required", "broadcast", "ownrecv", "ram", "db", "clsend", "clrecv", "ownsend", "airecv"];

impl Keywords {
    pub const REQUIRED: Self = Self(1);
    pub const BROADCAST: Self = Self(1 << 1);
    pub const OWNRECV: Self = Self(1 << 2);
    pub const RAM: Self = Self(1 << 3);
    pub const DB: Self = Self(1 << 4);
    pub const CLSEND: Self = Self(1 << 5);
    pub const CLRECV: Self = Self(1 << 6);
    pub const OWNSEND: Self = Self(1 << 7);
    pub const AIRECV: Self = Self(1 << 8);

    /// Comes with the object.
    pub const KEPT: Self = Self::REQUIRED.or(Self::RAM);
    /// Is remembered by the object's AI.
    pub const STORED: Self = Self::KEPT.or(Self::DB);
    /// Any client may learn it.
    const PUBLIC: Self = Self::BROADCAST.or(Self::CLRECV);
    /// The owner may learn it.
    pub const VISIBLE: Self = Self::PUBLIC.or(Self::OWNRECV);

    /// Those that let a client learn a field.
    pub fn known_to(is_owner: bool) -> Self {
        if is_owner { Self::VISIBLE } else { Self::PUBLIC }
    }

    /// Whether a client is told of each change to such a field.
    pub fn is_pushed_to(self, is_owner: bool) -> bool {
        // Any client may have the value that comes with the object, and one that can write it must
        // hear of the others' writes, or each would be left with its own.
        let is_shared =
            self.any(Self::CLRECV) && self.any(Self::KEPT) && self.any(Self::sent_by(true));
        is_shared || self.any(Self::BROADCAST) || is_owner && self.any(Self::OWNRECV)
    }

    /// Whether a client that writes such a field is sent it back, in its place among the others' writes.
    pub fn is_echoed(self, is_owner: bool) -> bool {
        self.any(Self::STORED) && self.is_pushed_to(is_owner)
    }

    /// Those that let a client send a field.
    pub fn sent_by(is_owner: bool) -> Self {
        if is_owner { Self::CLSEND.or(Self::OWNSEND) } else { Self::CLSEND }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any of `wanted` is in the set.
    pub fn any(self, wanted: Self) -> bool {
        self.0 & wanted.0 != 0
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        NAMES.iter().position(|known| *known == name).map(|bit| Self(1 << bit))
    }
}

/// A field's keywords as they were written, which is what the hash covers.
#[derive(Clone, Debug, Default)]
pub(super) struct KeywordList {
    /// Sorted, each once.
    pub names: Vec<String>,
    /// One of them had a `keyword` line, so all are hashed by name.
    pub declared: bool,
}

impl KeywordList {
    pub fn built_in(&self) -> Keywords {
        let known = self.names.iter().filter_map(|name| Keywords::named(name));
        known.fold(Keywords::default(), Keywords::or)
    }
}
