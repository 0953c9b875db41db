//! Steam as its headers describe it, in memory. Account `n` is the address 10.0.0.`n`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};

use tandem_transport::steam::{Backend, Event, LobbyKind, Setting, Steam};
use tandem_transport::{Datagrams, MemoryNetwork, MemorySocket, Remote};

#[derive(Default)]
pub struct FakeLobby {
    pub kind: LobbyKind,
    /// The first is the owner.
    pub members: Vec<u64>,
    pub data: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Account {
    pub events: Vec<Event>,
    pub is_offline: bool,
    /// While it is set, answers wait.
    pub is_slow: bool,
    /// What sending returns in place of success.
    pub refusal: Option<i32>,
    /// How many lobbies and lists it has asked for.
    pub requests: usize,
    pub settings: Vec<(Setting, i32)>,
    accepted: BTreeSet<u64>,
    inbox: VecDeque<(u64, Vec<u8>)>,
}

#[derive(Default)]
pub struct Cloud {
    pub lobbies: BTreeMap<u64, FakeLobby>,
    pub accounts: BTreeMap<u64, Account>,
    /// Those who may enter a lobby for friends.
    pub friends: Vec<u64>,
    /// While it is set, requests fail.
    pub is_broken: bool,
    made: u64,
}

impl Cloud {
    pub fn account(&mut self, account: u64) -> &mut Account {
        self.accounts.entry(account).or_default()
    }

    pub fn remove(&mut self, account: u64, lobby: u64) {
        if let Some(lobby) = self.lobbies.get_mut(&lobby) {
            lobby.members.retain(|&member| member != account);
        }
        self.lobbies.retain(|_, lobby| !lobby.members.is_empty());
    }

    fn owned_by(&mut self, account: u64, lobby: u64) -> Option<&mut FakeLobby> {
        self.lobbies.get_mut(&lobby).filter(|lobby| lobby.members[0] == account)
    }
}

pub struct FakeSteam {
    account: u64,
    cloud: Arc<Mutex<Cloud>>,
    socket: Mutex<MemorySocket>,
}

pub fn address(account: u64) -> SocketAddr {
    (Ipv4Addr::from_bits(10 << 24 | account as u32), 1).into()
}

impl FakeSteam {
    pub fn sign_in(
        cloud: &Arc<Mutex<Cloud>>,
        network: &MemoryNetwork,
        account: u64,
        arguments: &[&str],
    ) -> Rc<Steam> {
        let socket = Mutex::new(network.bind(address(account)));
        let backend = Arc::new(Self { account, cloud: cloud.clone(), socket });
        Steam::new(backend, arguments.iter().map(|&argument| argument.to_owned()))
    }

    fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    fn answer(&self, event: impl FnOnce(&mut Cloud) -> Event) {
        let cloud = &mut *self.cloud();
        let event = event(cloud);
        cloud.account(self.account).requests += 1;
        cloud.account(self.account).events.push(event);
    }
}

impl Backend for FakeSteam {
    fn account(&self) -> u64 {
        self.account
    }

    fn is_online(&self) -> bool {
        !self.cloud().account(self.account).is_offline
    }

    fn poll(&self) -> Vec<Event> {
        let mut cloud = self.cloud();
        let account = cloud.account(self.account);
        if account.is_slow { Vec::new() } else { std::mem::take(&mut account.events) }
    }

    fn configure(&self, setting: Setting, value: i32) {
        self.cloud().account(self.account).settings.push((setting, value));
    }

    fn create_lobby(&self, kind: LobbyKind) {
        self.answer(|cloud| {
            if cloud.is_broken {
                return Event::Created(None);
            }
            let (id, members) = (1000 + cloud.made, vec![self.account]);
            cloud.made += 1;
            cloud.lobbies.insert(id, FakeLobby { kind, members, data: BTreeMap::new() });
            Event::Created(Some(id))
        });
    }

    fn set_lobby_kind(&self, lobby: u64, kind: LobbyKind) {
        if let Some(lobby) = self.cloud().owned_by(self.account, lobby) {
            lobby.kind = kind;
        }
    }

    fn join_lobby(&self, id: u64) {
        self.answer(|Cloud { lobbies, friends, is_broken, .. }| {
            let response = match lobbies.get_mut(&id) {
                _ if *is_broken => 5,
                None => 2,
                Some(lobby) if lobby.members.contains(&self.account) => 1,
                Some(lobby) if lobby.kind.friends_only && !friends.contains(&self.account) => 3,
                Some(lobby) if lobby.members.len() >= lobby.kind.capacity as usize => 4,
                Some(lobby) => {
                    lobby.members.push(self.account);
                    1
                }
            };
            Event::Entered { lobby: id, response }
        });
    }

    fn leave_lobby(&self, lobby: u64) {
        self.cloud().remove(self.account, lobby);
    }

    fn lobby_owner(&self, lobby: u64) -> u64 {
        self.lobby_members(lobby).first().copied().unwrap_or(0)
    }

    fn set_lobby_owner(&self, lobby: u64, account: u64) {
        if let Some(lobby) = self.cloud().owned_by(self.account, lobby) {
            lobby.members.sort_by_key(|&member| member != account);
        }
    }

    fn lobby_members(&self, lobby: u64) -> Vec<u64> {
        let mut cloud = self.cloud();
        // A slow client has not yet been told that it is in.
        let is_told = !cloud.account(self.account).is_slow;
        let members = cloud.lobbies.get(&lobby).map(|lobby| lobby.members.clone());
        members.filter(|members| is_told && members.contains(&self.account)).unwrap_or_default()
    }

    fn lobby_data(&self, lobby: u64, key: &str) -> String {
        let cloud = self.cloud();
        cloud.lobbies.get(&lobby).and_then(|lobby| lobby.data.get(key).cloned()).unwrap_or_default()
    }

    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str) {
        if let Some(lobby) = self.cloud().owned_by(self.account, lobby) {
            lobby.data.insert(key.into(), value.into());
        }
    }

    fn list_lobbies(&self, filters: &[(&str, &str)]) {
        let is_listed = |lobby: &FakeLobby| {
            let has = |&(key, value)| lobby.data.get::<str>(key).is_some_and(|it| it == value);
            !lobby.kind.friends_only && filters.iter().all(has)
        };
        self.answer(|cloud| {
            let listed = cloud.lobbies.iter().filter(|(_, lobby)| is_listed(lobby));
            Event::Listed((!cloud.is_broken).then(|| listed.map(|(&id, _)| id).take(50).collect()))
        });
    }

    /// Every friend accepts.
    fn open_invite_dialog(&self, lobby: u64) {
        let cloud = &mut *self.cloud();
        for friend in cloud.friends.clone() {
            cloud.account(friend).events.push(Event::Invited(lobby));
        }
    }

    fn accept(&self, account: u64) {
        self.cloud().account(self.account).accepted.insert(account);
    }

    fn send(&self, account: u64, message: &[u8]) -> i32 {
        self.accept(account);
        if let Some(refusal) = self.cloud().account(self.account).refusal {
            return refusal;
        }
        self.socket.lock().unwrap().send(Remote::Ip(address(account)), message);
        1
    }

    fn receive(&self, most: usize, take: &mut dyn FnMut(u64, &[u8])) -> usize {
        let mut cloud = self.cloud();
        let Account { inbox, accepted, .. } = cloud.account(self.account);
        self.socket.lock().unwrap().receive(&mut |from, message| {
            let from = from.party() as u64 & 0xff_ffff;
            if accepted.contains(&from) {
                inbox.push_back((from, message.to_vec()));
            }
        });
        let count = most.min(inbox.len());
        inbox.drain(..count).for_each(|(from, message)| take(from, &message));
        count
    }
}
