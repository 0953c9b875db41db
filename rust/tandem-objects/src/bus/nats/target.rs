//! What a bus address says: the servers, the credentials and the cluster's name.

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::bus::Subject;

pub struct Target {
    pub servers: Vec<ServerAddr>,
    /// Keeps apart the games that share a NATS server.
    cluster: String,
}

impl Target {
    /// Several addresses may be joined by commas. The first gives the credentials and the name.
    pub fn parse(url: &str) -> Result<Self, String> {
        let parse = |part: &str| {
            let server: ServerAddr = part.trim().parse().map_err(|_| "it is not such a URL")?;
            let url = server.clone().into_inner();
            match (url.scheme(), url.host_str()) {
                (_, None | Some("")) => Err("it names no host"),
                ("nats" | "tls", _) => Ok(server),
                _ => Err("it starts with neither nats:// nor tls://"),
            }
        };
        let servers = url.split(',').map(parse).collect::<Result<Vec<_>, _>>()?;
        let name = servers[0].clone().into_inner().path().trim_matches('/').to_owned();
        if name.len() > 64
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            return Err("its name is not up to 64 letters, digits, '-' and '_'".into());
        }
        Ok(Self { servers, cluster: if name.is_empty() { "default".into() } else { name } })
    }

    pub fn options(&self) -> ConnectOptions {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        match (self.servers[0].username().map(decode), self.servers[0].password().map(decode)) {
            (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
            (Some(token), None) => ConnectOptions::with_token(token),
            _ => ConnectOptions::new(),
        }
    }

    pub fn subject(&self, subject: Subject) -> String {
        format!("tandem.{}.{subject}", self.cluster)
    }
}
