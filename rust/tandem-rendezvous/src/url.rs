//! The form of a `relay_url`: `udp://host:port`, of which only the host is needed.

pub const SCHEME: &str = "udp";
pub const DEFAULT_PORT: u16 = 7780;

/// The TCP port on which a relay with this UDP port takes browsers, unless it is told otherwise.
pub fn web_port(port: u16) -> u16 {
    port.wrapping_add(1).max(1)
}

/// The `host` or `host:port` of a relay's URL; `None` if it has another scheme, or a path.
///
/// The whole line that the relay prints is taken too, since that is what gets copied.
pub fn url_authority(url: &str) -> Option<&str> {
    let url = url.trim();
    let url = url.strip_prefix("relay_url=").unwrap_or(url);
    let rest = match url.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case(SCHEME) => rest,
        Some(_) => return None,
        None => url,
    };
    let authority = rest.strip_suffix('/').unwrap_or(rest);
    if authority.contains('/') { None } else { Some(authority) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_same_authority() {
        for url in ["udp://[::1]:9", " UDP://[::1]:9/\n", "[::1]:9", "relay_url=udp://[::1]:9"] {
            assert_eq!(url_authority(url), Some("[::1]:9"), "{url}");
        }
    }

    #[test]
    fn another_scheme_or_a_path_is_refused() {
        for url in ["https://localhost", "udp://localhost/rooms", "://localhost"] {
            assert_eq!(url_authority(url), None, "{url}");
        }
    }
}
