//! What to ask of a router. A room has all of its ports forwarded or none, and gives back only what
//! it was granted.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tandem_core::session::Detail;

/// How many outside ports are tried for UDP, from the room's own upwards.
const MAX_OUTSIDE_PORTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    Udp(u16),
    Tcp(u16),
}

impl Port {
    pub fn number(self) -> u16 {
        let (Self::Udp(number) | Self::Tcp(number)) = self;
        number
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Silence,
    /// It forwards that port to another machine.
    Taken,
    /// It cannot end a forwarding by itself.
    OnlyForever,
    Forbidden,
    Other(String),
}

impl Refusal {
    fn detail(self, port: u16) -> Detail {
        let port = port.to_string();
        match self {
            Self::Silence => Detail::NoRouter,
            Self::Taken => Detail::RouterPortTaken { port },
            Self::Forbidden | Self::OnlyForever => Detail::RouterForbids { port },
            Self::Other(cause) => Detail::RouterFailed { port, cause }.cleaned(),
        }
    }
}

pub trait Router {
    fn public_ip(&self) -> Result<IpAddr, Refusal>;
    /// With 0 `seconds`, until it is removed. Asking again renews it.
    fn forward(&self, outside: Port, inside: u16, seconds: u32) -> Result<(), Refusal>;
    fn remove(&self, outside: Port) -> Result<(), Refusal>;
}

pub struct Lease<R> {
    udp_port: u16,
    tcp_port: Option<u16>,
    term: Duration,
    router: Option<R>,
    /// The outside ports that were granted.
    held: Vec<Port>,
}

impl<R: Router> Lease<R> {
    pub fn new(udp_port: u16, tcp_port: Option<u16>, term: Duration) -> Self {
        Self { udp_port, tcp_port, term, router: None, held: Vec::new() }
    }

    /// The room's own.
    pub fn ports(&self) -> Vec<Port> {
        [Port::Udp(self.udp_port)].into_iter().chain(self.tcp_port.map(Port::Tcp)).collect()
    }

    /// One renewal may fail without the forwarding lapsing.
    pub fn renewal_interval(&self) -> Duration {
        self.term / 3
    }

    /// Asks for the ports, or to keep them, and returns the public address of the UDP port.
    pub fn renew(&mut self, find: impl FnOnce() -> Option<R>) -> Result<SocketAddr, Detail> {
        // A router that has restarted listens elsewhere, and this machine's address may have changed.
        let outcome = self.ask().or_else(|failure| {
            self.router = Some(find().ok_or(failure)?);
            self.ask()
        });
        if outcome.as_ref().is_err_and(|failure| *failure != Detail::NoRouter) {
            self.give_back();
        }
        outcome
    }

    pub fn give_back(&mut self) {
        let Some(router) = &self.router else { return };
        for port in self.held.drain(..) {
            if router.remove(port) == Err(Refusal::Silence) {
                break;
            }
        }
    }

    fn ask(&mut self) -> Result<SocketAddr, Detail> {
        let ip = match self.router.as_ref().ok_or(Detail::NoRouter)?.public_ip() {
            Ok(ip) if is_public(ip) => ip,
            // Without a public address, routers answer with an error, or with an empty text.
            Ok(_) | Err(Refusal::Other(_)) => return Err(Detail::RouterNotPublic),
            Err(refusal) => return Err(refusal.detail(self.udp_port)),
        };
        let outside = self.forward_udp().map_err(|refusal| refusal.detail(self.udp_port))?;
        // A script is told of one address, so this port must keep its number.
        if let Some(port) = self.tcp_port {
            self.forward(Port::Tcp(port), port).map_err(|refusal| refusal.detail(port))?;
        }
        Ok(SocketAddr::new(ip, outside))
    }

    /// The port that is held comes first, since friends have been given it.
    fn forward_udp(&mut self) -> Result<u16, Refusal> {
        let held = self.held.iter().find(|port| matches!(port, Port::Udp(_)));
        let others = (self.udp_port..=u16::MAX).take(MAX_OUTSIDE_PORTS);
        for outside in held.map(|port| port.number()).into_iter().chain(others) {
            match self.forward(Port::Udp(outside), self.udp_port) {
                Err(Refusal::Taken) => {}
                answer => return answer.map(|()| outside),
            }
        }
        Err(Refusal::Taken)
    }

    fn forward(&mut self, outside: Port, inside: u16) -> Result<(), Refusal> {
        let router = self.router.as_ref().ok_or(Refusal::Silence)?;
        let answer = match router.forward(outside, inside, self.term.as_secs() as u32) {
            Err(Refusal::OnlyForever) => router.forward(outside, inside, 0),
            answer => answer,
        };
        match answer {
            Ok(()) if !self.held.contains(&outside) => self.held.push(outside),
            Err(Refusal::Taken) => self.held.retain(|port| *port != outside),
            _ => {}
        }
        answer
    }
}

fn is_public(ip: IpAddr) -> bool {
    let IpAddr::V4(ip) = ip else { return false };
    let is_carriers = matches!(ip.octets(), [100, 64..128, ..] | [192, 0, 0, _]);
    !(is_carriers || ip.is_unspecified() || crate::Remote::from_socket((ip, 0).into()).is_local())
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use super::*;

    const PUBLIC: [u8; 4] = [203, 0, 113, 5];
    /// As the inside port: the forwarding is another machine's.
    const FOREIGN: u16 = 0;

    /// What miniupnpd cannot be made to do. It lets anyone remove anything.
    #[derive(Default)]
    struct Fake {
        ip: Option<[u8; 4]>,
        only_forever: bool,
        is_silent: Cell<bool>,
        error: Option<String>,
        /// The outside port, the inside port and the seconds.
        table: RefCell<Vec<(Port, u16, u32)>>,
    }

    impl Router for &Fake {
        fn public_ip(&self) -> Result<IpAddr, Refusal> {
            if self.is_silent.get() {
                return Err(Refusal::Silence);
            }
            Ok(self.ip.unwrap_or(PUBLIC).into())
        }

        fn forward(&self, outside: Port, inside: u16, seconds: u32) -> Result<(), Refusal> {
            if let Some(error) = &self.error {
                return Err(Refusal::Other(error.clone()));
            } else if self.table.borrow().contains(&(outside, FOREIGN, 0)) {
                return Err(Refusal::Taken);
            } else if self.only_forever && seconds != 0 {
                return Err(Refusal::OnlyForever);
            }
            self.remove(outside)?;
            self.table.borrow_mut().push((outside, inside, seconds));
            Ok(())
        }

        fn remove(&self, outside: Port) -> Result<(), Refusal> {
            self.table.borrow_mut().retain(|(port, ..)| *port != outside);
            Ok(())
        }
    }

    fn lease<'a>(udp_port: u16, tcp_port: Option<u16>) -> Lease<&'a Fake> {
        Lease::new(udp_port, tcp_port, Duration::from_secs(600))
    }

    fn taken(ports: impl IntoIterator<Item = u16>) -> Vec<(Port, u16, u32)> {
        ports.into_iter().map(|port| (Port::Udp(port), FOREIGN, 0)).collect()
    }

    #[test]
    fn a_router_that_knows_no_leases_forwards_until_the_port_is_given_back() {
        let router = Fake { only_forever: true, ..Fake::default() };
        let mut lease = lease(7777, None);
        assert_eq!(lease.renew(|| Some(&router)), Ok((PUBLIC, 7777).into()));
        assert_eq!(*router.table.borrow(), [(Port::Udp(7777), 7777, 0)]);
        lease.give_back();
        assert_eq!(*router.table.borrow(), []);
    }

    #[test]
    fn the_outside_port_stays_until_another_machine_has_it_and_is_then_not_given_back() {
        let router = Fake { table: taken([7777]).into(), ..Fake::default() };
        let mut lease = lease(7777, None);
        assert_eq!(lease.renew(|| Some(&router)), Ok((PUBLIC, 7778).into()));
        router.table.take();
        assert_eq!(lease.renew(|| None), Ok((PUBLIC, 7778).into()));
        router.table.replace(taken([7778]));
        assert_eq!(lease.renew(|| None), Ok((PUBLIC, 7777).into()));
        lease.give_back();
        assert_eq!(*router.table.borrow(), taken([7778]));
    }

    #[test]
    fn eight_outside_ports_are_tried() {
        let router = Fake { table: taken((7777..7784).chain([65535])).into(), ..Fake::default() };
        assert_eq!(lease(7777, None).renew(|| Some(&router)), Ok((PUBLIC, 7784).into()));
        for port in [7777, 65535] {
            router.table.borrow_mut().extend(taken([7784]));
            let refusal = Detail::RouterPortTaken { port: port.to_string() };
            assert_eq!(lease(port, None).renew(|| Some(&router)), Err(refusal));
        }
    }

    #[test]
    fn a_router_that_was_silent_for_a_while_still_gets_its_ports_back() {
        let router = Fake::default();
        let mut lease = lease(7777, Some(80));
        assert!(lease.renew(|| Some(&router)).is_ok());
        router.is_silent.set(true);
        assert_eq!(lease.renew(|| None), Err(Detail::NoRouter));
        assert_eq!(router.table.borrow().len(), 2);
        lease.give_back();
        assert_eq!(*router.table.borrow(), []);
    }

    #[test]
    fn an_address_that_no_friend_can_reach_is_not_called_public() {
        for ip in [[0; 4], [10, 0, 0, 2], [192, 168, 0, 2], [100, 127, 0, 1], [192, 0, 0, 2]] {
            let router = Fake { ip: Some(ip), ..Fake::default() };
            assert_eq!(lease(7777, None).renew(|| Some(&router)), Err(Detail::RouterNotPublic));
            assert_eq!(*router.table.borrow(), []);
        }
        assert!(is_public([100, 128, 0, 1].into()));
    }

    #[test]
    fn a_routers_own_words_are_made_fit_to_show() {
        let router = Fake { error: Some("\u{202e}\u{7}x".repeat(9999)), ..Fake::default() };
        let sentence = lease(7777, None).renew(|| Some(&router)).unwrap_err().to_string();
        assert!(sentence.is_ascii() && !sentence.contains('\u{7}') && sentence.len() < 250);
    }
}
