//! Every reason that a player may be shown, as a code with arguments.
//!
//! A code has an English template, which is its key in games' translations, so neither a code nor a
//! template ever changes. The arguments fill the template's `{slots}` in order. A code's place in the
//! list is its number on the wire.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::{self, MAX_DETAIL_BYTES};

/// So that a sentence with two of them stays within [`MAX_DETAIL_BYTES`].
const MAX_ARGUMENT_BYTES: usize = 150;

macro_rules! details {
    ($($code:ident $({ $($argument:ident),+ })? = $template:literal,)+) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Detail {
            /// The words of a game or of the system.
            Custom(String),
            $($code $({ $($argument: String),+ })?,)+
        }

        impl Detail {
            /// Every code but `Custom`, with its template.
            pub const TEMPLATES: &[(&str, &str)] = &[$((stringify!($code), $template)),+];

            /// The code and the template, which for `Custom` is its text.
            pub fn code_and_template(&self) -> (&'static str, &str) {
                match self {
                    Self::Custom(text) => ("Custom", text),
                    $(Self::$code { .. } => (stringify!($code), $template),)+
                }
            }

            fn values(&self) -> Vec<&str> {
                match self {
                    Self::Custom(_) => Vec::new(),
                    $(Self::$code $({ $($argument),+ })? => vec![$($($argument),+)?],)+
                }
            }

            /// With all of its text made fit to show, as that of another peer may not be.
            pub fn cleaned(self) -> Self {
                match self {
                    Self::Custom(it) => Self::Custom(text::clean_and_cut(&it, MAX_DETAIL_BYTES)),
                    $(Self::$code $({ $($argument),+ })? => Self::$code $({
                        $($argument: text::clean_and_cut(&$argument, MAX_ARGUMENT_BYTES)),+
                    })?,)+
                }
            }

            fn with_values(code: &str, values: Vec<&str>) -> Option<Self> {
                let mut values = values.into_iter();
                match code {
                    $(stringify!($code) => {
                        Some(Self::$code $({ $($argument: values.next()?.to_owned()),+ })?)
                    })+
                    _ => None,
                }
            }
        }
    };
}

details! {
    // Why a client was not let in.
    NoAnswer { address } = "No answer from {address}.",
    AddressNotFound { address } = "The address {address} could not be found.",
    ServerUnreachable = "The server could not be reached.",
    NoVerdict = "The host did not answer the request to join.",
    NotARoom = "The server at this address does not host a room.",
    HttpStatus { status } = "The server at this address answered with HTTP status {status}.",
    HandshakeFailed = "A secure connection to the host could not be set up.",
    TlsFailed { cause } = "The secure connection failed: {cause}.",
    PasswordNeeded = "This room needs a password.",
    PasswordNotNeeded = "This room has no password. Leave the password empty to join it.",
    WrongPassword = "The password is wrong.",
    TooManyGuesses = "Too many wrong passwords. Wait a few seconds and try again.",
    LanOnly = "This room is only for players on its local network.",
    Banned = "You are banned from this room.",
    OtherProtocol = "The host runs another version of the game's network code.",
    OtherGame = "This room is for another game.",
    OtherVersion { room, yours } =
        "The room runs version {room} of the game, and you have {yours}.",
    IdInUse = "Another player has the same network id. Try again.",
    SlotExpired = "Your place in the room is no longer held.",
    NotAccepting = "The room is not taking new players.",
    GameStarted = "The game has already started.",
    RoomFull = "The room is full.",
    FilterFailed = "The room could not check whether you may join.",
    AdmissionFailed = "The room could not take you. Try again.",
    SceneMissing = "The room is playing a level that your copy of the game does not have.",
    Cancelled = "Joining was cancelled.",

    // Why a connection ended.
    Left = "You left the room.",
    ConnectionLost = "The connection was lost.",
    ConnectionEnded = "The connection to the host has ended.",
    Kicked = "The host removed you from the room.",
    JoinedElsewhere = "You joined this room from somewhere else.",
    RoomClosed = "The host closed the room.",
    SteamLobbyFailed = "Steam could not create the lobby.",
    SlowLink = "Your connection could not keep up with the game.",
    SlowToLoad = "Your game took too long to load the scene.",
    TooManyCalls = "Your game sent more calls than the server allows.",
    TooMuchData = "Your game sent more data than the room allows.",
    TooManyPackets = "The connection carried too many packets at once.",
    MessageTooLarge = "A message was too large.",
    Malformed = "The other side sent data that makes no sense.",

    // Why hosting, joining or searching could not begin.
    EmptyAddress = "The address is empty.",
    InvalidHost = "The address is not a host name or an IP address.",
    InvalidPort = "The port must be a number from 1 to 65535.",
    InvalidScheme = "An address can start with ws://, wss:// or steam:, or with the host.",
    InvalidLobby = "A Steam address is steam: and the number of a lobby.",
    InvalidPath = "The path of the address holds a character that is not allowed.",
    InvalidUrl = "The address is not a valid WebSocket URL.",
    InvalidBindAddress { text } =
        "Invalid bind IP address \"{text}\": give an address of this machine, or \"*\".",
    ForeignBindAddress = "The bind address is not an address of this machine.",
    InvalidLocalPort = "The local port must be from 0 to 65535.",
    PortInUse { port } = "Port {port} is already in use.",
    PortForbidden { port } = "The system does not allow listening on port {port}.",
    PortFailed { port, error } = "Port {port} could not be opened: {error}.",
    SearchFailed { error } = "The search for rooms could not be started: {error}.",
    NoCertificate = "No certificate was found for the secure WebSocket.",
    NoPrivateKey = "No private key was found for the secure WebSocket.",
    IncompleteIdentity = "wss:// needs both websocket_certificate and a private websocket_key.",
    UnusableCertificate { cause } = "The certificate cannot be used: {0}.",
    UnreadableBundle = "The file of network/tls/certificate_bundle_override cannot be read.",
    MissingFeature { feature } = "This build of Tandem was made without the feature \"{feature}\".",
    SteamNotBuilt = "This build of Tandem has no Steam support.",
    SteamNotRunning { cause } = "Steam is not running, or does not know this game ({0}).",
    SteamLanOnly = "A room on Steam cannot be lan_only.",
    UnguardedWebSocket =
        "Anyone could join a friends_only room by its websocket_port. Set a password.",
    StockClientPassword =
        "A stock client cannot give a password. Clear password or allow_stock_clients.",
    InvalidMaxPlayers { most } = "max_players must be from 1 to {MAX_PLAYERS}.",
    InvalidMaxClients = "The number of clients must be from 1 to 4095.",
    InvalidRejoinSeconds = "rejoin_seconds must be from 0 to 86400.",
    InvalidTransport = "transport must be TRANSPORT_ENET or TRANSPORT_STEAM.",
    InvalidBandwidth = "A bandwidth limit must be 0 (no limit) or more.",
    GameIdTooLong = "game_id and game_version can each have at most 256 bytes.",
    EmptyPlayerKey = "player_key is empty, so anyone could take this player's place.",
    SessionActive = "Already hosting or joining a room. Leave it first.",
    PeerActive = "The peer is already active. Call close() first.",
    ApiFreed = "The TandemMultiplayer of this session has been freed.",

    // Why the router forwards no port.
    NoRouter = "No router answered. Turn on UPnP in the router, or forward the port by hand.",
    RouterNotPublic =
        "The router has no public address. It is offline, or behind another that your provider may run.",
    RouterForbids { port } = "The router does not allow port {port} to be opened.",
    RouterPortTaken { port } = "The router keeps port {port} for another device.",
    RouterFailed { port, cause } = "The router could not open port {port}: {cause}.",
    PortNotForwardable =
        "No port is opened for a room that is lan_only, or bound to a loopback or IPv6 address.",

    // Why Steam gave no way into a room.
    SteamOffline = "Steam has no connection to its servers.",
    SteamNoAnswer = "Steam did not answer in time.",
    SteamLobbyGone = "This room is no longer open.",
    SteamFriendsOnly = "This room is only for the friends of its players, and those they invite.",
    SteamAccountLimited = "Steam does not let your account join rooms.",
    SteamBlocked = "On Steam, you have blocked a player in this room, or one has blocked you.",
    SteamTooManyJoins = "Steam has had too many requests to join. Wait a little and try again.",
    SteamJoinFailed { code } = "Steam could not let you into the room (response {code}).",
    SteamSendRefused { code } = "Steam refused to carry messages to the host (result {code}).",
    GodotSteamTooOld { name } = "This version of GodotSteam is too old: it has no {name}.",

    // Join codes.
    InvalidCode = "A join code has ten letters and digits.",
    InvalidRelayUrl = "relay_url must be udp://host:port, or a host alone.",
    NoRelay = "This game has no relay_url, so it cannot join by a code.",
    UnknownCode = "No room has this code. It may be mistyped, or the room has closed.",
    WrongCodeOrPassword = "The code or the password is wrong.",
    TooManyCodes = "Too many codes were tried. Wait a few seconds and try again.",
    TooManyRooms = "The relay takes no more rooms from this address.",
    RelayFull = "The relay is full. Try again later.",
    RelayUnreachable { address } = "The relay at {address} does not answer.",
    RelayNotFound { address } = "The relay's address {address} could not be found.",
    RelayVersion = "The relay runs another version of the game's network code.",
    HostSilent = "The host of this code does not answer.",
    NoRoute = "The host was found, but could be reached neither directly nor through the relay.",

    // Browsers.
    NotInBrowser = "A browser cannot host a room or open a socket. It can only join a room.",
    SearchInBrowser = "A browser cannot search the local network. It needs a relay_url.",
    SteamInBrowser = "A browser cannot join a room on Steam.",
    NoWebSocketModule = "This build of Godot lacks the websocket module.",
    InsecureFromPage = "A page on HTTPS cannot connect to ws://. Use wss://, or a join code.",
    NoWebSocket { address } =
        "No room answers at {address}. A browser needs its websocket_port, and for wss:// a certificate that it trusts.",
}

/// A template's words and the names of its slots, in turn.
fn pieces(template: &str) -> impl Iterator<Item = &str> {
    template.split(['{', '}'])
}

/// What `sentence` has in the slots of `template`, if it fits.
fn values_in<'a>(sentence: &'a str, template: &str) -> Option<Vec<&'a str>> {
    let words: Vec<_> = pieces(template).step_by(2).collect();
    let mut rest = sentence.strip_prefix(words[0])?;
    let [_, between @ .., last] = &words[..] else { return rest.is_empty().then(Vec::new) };
    let mut values = Vec::new();
    for words in between {
        let (value, after) = rest.split_once(words)?;
        values.push(value);
        rest = after;
    }
    values.push(rest.strip_suffix(last)?);
    Some(values)
}

impl Detail {
    /// Each slot's name, with its value.
    pub fn arguments(&self) -> impl Iterator<Item = (&str, &str)> {
        pieces(self.code_and_template().1).skip(1).step_by(2).zip(self.values())
    }

    /// For a script that has only the English sentence.
    pub fn from_sentence(sentence: &str) -> Self {
        let fit = |&(code, template)| Self::with_values(code, values_in(sentence, template)?);
        Self::TEMPLATES.iter().find_map(fit).unwrap_or_else(|| sentence.into())
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.code_and_template().1.is_empty()
    }
}

/// The English sentence.
impl fmt::Display for Detail {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Custom(text) = self {
            return out.write_str(text);
        }
        let mut values = self.values().into_iter();
        for words in pieces(self.code_and_template().1).step_by(2) {
            write!(out, "{words}{}", values.next().unwrap_or_default())?;
        }
        Ok(())
    }
}

impl std::error::Error for Detail {}

impl Default for Detail {
    fn default() -> Self {
        Self::Custom(String::new())
    }
}

impl From<&str> for Detail {
    fn from(text: &str) -> Self {
        Self::Custom(text.to_owned())
    }
}

impl From<String> for Detail {
    fn from(text: String) -> Self {
        Self::Custom(text)
    }
}

impl From<std::io::Error> for Detail {
    fn from(error: std::io::Error) -> Self {
        Self::Custom(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_fills_its_slots_and_is_known_again_by_its_sentence() {
        for &(code, template) in Detail::TEMPLATES {
            let detail = Detail::with_values(code, vec!["one", "two"]).unwrap();
            assert_eq!(detail.values().len(), template.matches('{').count(), "{code}");
            let fill = |text: String, (slot, value)| text.replace(&format!("{{{slot}}}"), value);
            assert_eq!(detail.to_string(), detail.arguments().fold(template.to_owned(), fill));
            assert_eq!(Detail::from_sentence(&detail.to_string()), detail);
        }
    }

    #[test]
    fn an_argument_and_a_games_own_words_stay_text() {
        let versions = Detail::OtherVersion { room: "{yours}".into(), yours: "1".into() };
        assert_eq!(
            versions.to_string(),
            "The room runs version {yours} of the game, and you have 1."
        );
        let own = Detail::from_sentence("Not {today}.");
        assert_eq!((own.to_string().as_str(), own.arguments().count()), ("Not {today}.", 0));
    }

    #[test]
    fn no_cleaned_sentence_is_too_long_or_holds_a_control_character() {
        let dirty = "\u{202e}\u{7}é".repeat(500);
        for (code, _) in Detail::TEMPLATES {
            let sentence =
                Detail::with_values(code, vec![&dirty; 2]).unwrap().cleaned().to_string();
            assert_eq!(sentence, text::clean_and_cut(&sentence, MAX_DETAIL_BYTES));
        }
    }
}
