//! Where a client connects, and as whom.

use std::env;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use tricklehouse_connect::postgres::client::{Address, Trust, Wire};
use tricklehouse_server::{ADMIN, DATABASE, OWNER_PARAMETER, Server};

use crate::serve::PASSWORD_VARIABLE;

#[derive(Clone)]
pub enum Endpoint {
    /// There is no login.
    InProcess(Server),
    Network {
        address: Box<Address>,
        as_owner: bool,
    },
}

impl Endpoint {
    pub fn owner(address: SocketAddr, password: &str) -> Result<Self> {
        let mut address = Address::parse(&format!("postgres://{ADMIN}@{address}/{DATABASE}"))?;
        address.password = Some(password.into());
        Ok(Self::Network { address: Box::new(address), as_owner: true })
    }

    /// A URL means here what it means to `psql`, so its port is PostgreSQL's unless it says otherwise.
    pub fn url(url: &str) -> Result<Self> {
        let mut address = Address::parse(url).context("--url")?;
        let from_environment = || [PASSWORD_VARIABLE, "PGPASSWORD"].into_iter().find_map(|name| env::var(name).ok());
        address.password = address.password.or_else(|| from_environment().map(Vec::from));
        ensure!(address.password.is_some(), "no password: put it in the URL or in {PASSWORD_VARIABLE}");
        address.user.get_or_insert_with(|| ADMIN.into());
        address.database.get_or_insert_with(|| DATABASE.into());
        Ok(Self::Network { address: Box::new(address), as_owner: false })
    }

    pub(super) async fn log_in(&self) -> Result<Wire> {
        if let Self::Network { address, as_owner } = self {
            let parameters = as_owner.then_some((OWNER_PARAMETER, "on"));
            return Ok(address.log_in(parameters.as_slice(), Trust::Mutual).await?);
        }
        let mut wire = self.dial().await?;
        frontend::startup_message([("user", ADMIN), ("database", DATABASE)], &mut wire.output)?;
        wire.flush().await?;
        ensure!(matches!(wire.receive().await?, Message::AuthenticationOk), "the server did not finish the login");
        Ok(wire)
    }

    pub(super) async fn dial(&self) -> Result<Wire> {
        Ok(match self {
            Self::InProcess(server) => Wire::new(Box::new(server.connect_in_process())),
            Self::Network { address, .. } => address.dial().await?,
        })
    }
}
