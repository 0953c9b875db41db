//! Steam as its documentation describes it, in memory. Account `n` is the address 10.0.0.`n`.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use tandem_transport::steam::{Callback, Steam};
use tandem_transport::{Datagrams, MemoryNetwork, MemorySocket, Remote};

#[derive(Default)]
pub struct FakeLobby {
    pub friends_only: bool,
    pub members: Vec<u64>,
    pub data: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Cloud {
    pub lobbies: BTreeMap<u64, FakeLobby>,
    pub friends: Vec<u64>,
    pub is_down: bool,
    pub invitation: Option<u64>,
}

pub struct FakeSteam {
    account: u64,
    cloud: Arc<Mutex<Cloud>>,
    socket: Mutex<MemorySocket>,
    callbacks: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

fn address(account: u64) -> SocketAddr {
    (Ipv4Addr::from_bits(10 << 24 | account as u32), 1).into()
}

impl FakeSteam {
    pub fn sign_in(
        cloud: &Arc<Mutex<Cloud>>,
        network: &MemoryNetwork,
        account: u64,
    ) -> Arc<dyn Steam> {
        let socket = Mutex::new(network.bind(address(account)));
        Arc::new(Self { account, cloud: cloud.clone(), socket, callbacks: Mutex::default() })
    }

    fn later<T: Send + 'static>(&self, done: Callback<T>, value: T) {
        self.callbacks.lock().unwrap().push(Box::new(|| done(value)));
    }

    fn lobby<T>(&self, lobby: u64, read: impl FnOnce(&mut FakeLobby) -> T) -> T {
        read(self.cloud.lock().unwrap().lobbies.get_mut(&lobby).unwrap())
    }
}

impl Steam for FakeSteam {
    fn account(&self) -> u64 {
        self.account
    }

    fn run_callbacks(&self) {
        let callbacks = std::mem::take(&mut *self.callbacks.lock().unwrap());
        callbacks.into_iter().for_each(|callback| callback());
    }

    fn create_lobby(&self, friends_only: bool, _capacity: u32, done: Callback<Option<u64>>) {
        let cloud = &mut *self.cloud.lock().unwrap();
        let id = (!cloud.is_down).then_some(self.account * 1000);
        cloud.lobbies.extend(id.map(|id| {
            (id, FakeLobby { friends_only, members: vec![self.account], ..FakeLobby::default() })
        }));
        self.later(done, id);
    }

    fn join_lobby(&self, id: u64, done: Callback<Option<u64>>) {
        let Cloud { lobbies, friends, .. } = &mut *self.cloud.lock().unwrap();
        let lobby = lobbies
            .get_mut(&id)
            .filter(|lobby| !lobby.friends_only || friends.contains(&self.account));
        self.later(done, lobby.map(|lobby| lobby.members.push(self.account)).map(|()| id));
    }

    fn leave_lobby(&self, lobby: u64) {
        self.lobby(lobby, |lobby| lobby.members.retain(|&member| member != self.account));
    }

    fn lobby_owner(&self, lobby: u64) -> u64 {
        self.lobby(lobby, |lobby| lobby.members[0])
    }

    fn lobby_members(&self, lobby: u64) -> Vec<u64> {
        self.lobby(lobby, |lobby| lobby.members.clone())
    }

    fn lobby_data(&self, lobby: u64, key: &str) -> Option<String> {
        self.lobby(lobby, |lobby| lobby.data.get(key).cloned())
    }

    fn set_lobby_data(&self, lobby: u64, key: &str, value: &str) {
        self.lobby(lobby, |lobby| lobby.data.insert(key.into(), value.into()));
    }

    fn list_lobbies(&self, key: &str, value: &str, done: Callback<Vec<u64>>) {
        let cloud = self.cloud.lock().unwrap();
        let is_listed = |lobby: &FakeLobby| {
            !lobby.friends_only && lobby.data.get(key).is_some_and(|found| found == value)
        };
        self.later(
            done,
            cloud.lobbies.iter().filter(|(_, lobby)| is_listed(lobby)).map(|(&id, _)| id).collect(),
        );
    }

    fn open_invite_dialog(&self, lobby: u64) {
        self.cloud.lock().unwrap().invitation = Some(lobby);
    }

    fn take_invitation(&self) -> Option<u64> {
        self.cloud.lock().unwrap().invitation.take()
    }

    fn send(&self, account: u64, datagram: &[u8]) {
        self.socket.lock().unwrap().send(Remote::Ip(address(account)), datagram);
    }

    fn receive(&self, take: &mut dyn FnMut(u64, &[u8])) {
        self.socket
            .lock()
            .unwrap()
            .receive(&mut |from, datagram| take(from.party() as u64 & 0xff_ffff, datagram));
    }
}
