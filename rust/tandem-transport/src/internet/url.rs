//! Where the relay is, for a game with sockets and for one in a browser.

use std::fmt;

use tandem_core::session::{Detail, spelling};
use tandem_rendezvous::{DEFAULT_PORT, url_authority, web_port};

use super::tunnel::{RELAY, Tunnel};
use crate::address::host_and_port;
use crate::browser::{Browser, Site};
use crate::{Address, Host};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelayUrl {
    pub(super) host: Host,
    pub(super) port: u16,
    /// Where it takes browsers, if that is not the usual place.
    web: Option<Address>,
    /// The URL of the tunnel that leads to it.
    tunnel: Option<String>,
}

impl RelayUrl {
    /// Takes `udp://host:port`, of which only the host is needed, or a WebSocket's URL, or one of each.
    /// `None` for blank text.
    pub fn parse(text: &str) -> Result<Option<Self>, Detail> {
        let (text, mut udp, mut web) = (spelling::address(text), None, None);
        for word in text.split([' ', '\t', '\r', '\n', ',']).filter(|word| !word.is_empty()) {
            let is_second = match url_authority(word) {
                Some(authority) => udp.replace(host_and_port(authority, DEFAULT_PORT)).is_some(),
                None => {
                    web.replace(Address::parse(word.trim_start_matches("web_url="), 1)).is_some()
                }
            };
            if is_second {
                return Err(Detail::InvalidRelayUrl);
            }
        }
        let (host, port) = match (udp, &web) {
            (None, None) => return Ok(None),
            (Some(Ok(udp)), None | Some(Ok(Address::WebSocket { .. }))) => udp,
            (None, Some(Ok(Address::WebSocket { host, .. }))) => (host.clone(), DEFAULT_PORT),
            _ => return Err(Detail::InvalidRelayUrl),
        };
        Ok(Some(Self { host, port, web: web.and_then(Result::ok), tunnel: None }))
    }

    /// The datagrams that lead a page to the relay, and the URL to use with them.
    pub fn through(&self, browser: Box<dyn Browser>) -> Result<(Tunnel, Self), Detail> {
        let site = match &self.web {
            Some(Address::WebSocket { host, port, path, tls }) => {
                Site::new(browser, host, *port, path, Some(*tls))
            }
            _ => Site::new(browser, &self.host, web_port(self.port), "/", None),
        }?;
        let tunnel = Some(site.url.clone());
        let url = Self { host: Host::Ip(RELAY.ip()), port: RELAY.port(), web: None, tunnel };
        Ok((Tunnel::new(site), url))
    }

    pub(crate) fn is_tunnelled(&self) -> bool {
        self.tunnel.is_some()
    }
}

impl fmt::Display for RelayUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.tunnel {
            Some(url) => out.write_str(url),
            None => write!(out, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relays_url_is_read_as_it_looks() {
        let read = |text| RelayUrl::parse(text).map(|url| url.map(|url| url.to_string()));
        for text in ["localhost", " UDP://LocalHost:7780/\n", "relay_url=udp://localhost\u{200b}"] {
            assert_eq!(read(text), Ok(Some("localhost:7780".into())), "{text}");
        }
        assert_eq!(read("udp://[::1]:9"), Ok(Some("[::1]:9".into())));
        assert_eq!(read(" \n"), Ok(None));
        for text in ["https://localhost", "udp://", "localhost:0", "udp://localhost/a", "a b"] {
            assert_eq!(read(text), Err(Detail::InvalidRelayUrl), "{text}");
        }
    }

    struct Page(bool);

    impl Browser for Page {
        fn is_secure(&self) -> bool {
            self.0
        }

        fn connect(&self, _: &str, _: &str) -> Option<Box<dyn crate::browser::BrowserSocket>> {
            None
        }
    }

    #[test]
    fn one_setting_names_the_relay_for_a_page_too() {
        for (text, is_secure, native, web) in [
            ("a.example", true, "a.example:7780", Ok("wss://a.example:7781/")),
            ("udp://a.example:9", false, "a.example:9", Ok("ws://a.example:10/")),
            ("localhost", true, "localhost:7780", Ok("ws://localhost:7781/")),
            ("WSS://a.example/relay", false, "a.example:7780", Ok("wss://a.example:443/relay")),
            ("a.example:9, wss://b.example", true, "a.example:9", Ok("wss://b.example:443/")),
            ("relay_url=udp://[::1]:9\nweb_url=ws://[::1]:8", true, "[::1]:9", Ok("ws://[::1]:8/")),
            ("ws://a.example", true, "a.example:7780", Err(Detail::InsecureFromPage)),
        ] {
            let url = RelayUrl::parse(text).unwrap().unwrap();
            let tunnelled = url.through(Box::new(Page(is_secure))).map(|(_, url)| url.to_string());
            assert_eq!((url.to_string(), tunnelled), (native.into(), web.map(String::from)));
        }
        assert_eq!(RelayUrl::parse("ws://a.example ws://b.example"), Err(Detail::InvalidRelayUrl));
    }
}
