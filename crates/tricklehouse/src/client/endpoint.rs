//! Where a client connects, and as whom.

use std::env;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode};
use tricklehouse_server::{ADMIN, DATABASE, OWNER_PARAMETER, Server};

use crate::serve::PASSWORD_VARIABLE;

/// PostgreSQL's, not ours: a URL means here what it means to `psql`.
const DEFAULT_PORT: u16 = 5432;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

#[derive(Clone)]
pub struct Endpoint {
    place: Place,
    pub(super) parameters: Vec<(&'static str, String)>,
    /// `None` only in-process, where there is no login.
    pub(super) password: Option<Vec<u8>>,
    /// For connecting and logging in.
    pub(super) timeout: Duration,
}

#[derive(Clone)]
enum Place {
    InProcess(Server),
    Network { host: String, port: u16 },
}

impl Endpoint {
    fn new(place: Place, user: &str, database: &str, password: Option<Vec<u8>>) -> Self {
        let parameters = vec![("user", user.into()), ("database", database.into())];
        Self { place, parameters, password, timeout: DEFAULT_TIMEOUT }
    }

    pub fn in_process(server: Server) -> Self {
        Self::new(Place::InProcess(server), ADMIN, DATABASE, None)
    }

    pub fn owner(address: SocketAddr, password: &str) -> Self {
        let place = Place::Network { host: address.ip().to_string(), port: address.port() };
        let mut endpoint = Self::new(place, ADMIN, DATABASE, Some(password.into()));
        endpoint.parameters.push((OWNER_PARAMETER, "on".into()));
        endpoint
    }

    /// No error quotes the URL, which may hold a password.
    pub fn url(url: &str) -> Result<Self> {
        let config: Config = url.parse().context("--url is not like postgres://user:password@host:port/main")?;
        ensure!(
            config.get_ssl_mode() != SslMode::Require && config.get_channel_binding() != ChannelBinding::Require,
            "--url requires TLS, which is not supported"
        );
        let ([Host::Tcp(host)], []) = (config.get_hosts(), config.get_hostaddrs()) else {
            bail!("--url must name one host, as in postgres://user:password@host:port/main");
        };
        let port = config.get_ports().last();
        let from_environment = || [PASSWORD_VARIABLE, "PGPASSWORD"].into_iter().find_map(|name| env::var(name).ok());
        let password = config.get_password().map(Vec::from).or_else(|| from_environment().map(Vec::from));
        ensure!(password.is_some(), "no password: put it in the URL or in {PASSWORD_VARIABLE}");

        let place = Place::Network { host: host.clone(), port: port.copied().unwrap_or(DEFAULT_PORT) };
        let (user, database) = (config.get_user().unwrap_or(ADMIN), config.get_dbname().unwrap_or(DATABASE));
        let mut endpoint = Self::new(place, user, database, password);
        endpoint.timeout = config.get_connect_timeout().copied().unwrap_or(DEFAULT_TIMEOUT);
        for (name, value) in [("options", config.get_options()), ("application_name", config.get_application_name())] {
            endpoint.parameters.extend(value.map(|value| (name, value.into())));
        }
        Ok(endpoint)
    }

    pub(super) async fn open(&self) -> Result<Box<dyn Stream>> {
        match &self.place {
            Place::InProcess(server) => Ok(Box::new(server.connect_in_process())),
            Place::Network { host, port } => {
                let connected = TcpStream::connect((host.as_str(), *port)).await;
                let stream = connected.with_context(|| format!("cannot connect to {host}, port {port}"))?;
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}
