//! Takes a new connection as far as a session.
//!
//! - Until it has proved its password, a client learns nothing of users, databases or settings.
//! - No password is stored, only its verifier.

mod password;
mod scram;
mod startup;

use std::sync::OnceLock;

use rand::distr::{Alphanumeric, SampleString};
use tricklehouse_types::{Result, SqlState};
pub use tricklehouse_warehouse::ADMIN;
use tricklehouse_warehouse::{Session, Warehouse};

use crate::Tls;
use crate::failure::Flow;
use crate::registry::CancelKey;
use crate::wire::Wire;
pub(crate) use password::Passwords;
use startup::{Request, Startup};

/// The only database.
pub const DATABASE: &str = "main";
/// A client that sends this startup parameter logs in as [`ADMIN`] with
/// [`Server::owner_password`](crate::Server::owner_password), not with the stored one.
pub const OWNER_PARAMETER: &str = "tricklehouse.owner";

const LOGIN_MESSAGE_BYTES: usize = 10_000;
const AUTHENTICATION_OK: u32 = 0;

/// About 140 random bits, in characters that need no quoting in a URL or a shell.
pub fn generate_password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 24)
}

/// Commits the verifier of `password` as the user's.
pub async fn set_password(warehouse: &Warehouse, user: &str, password: &str) -> Result<()> {
    warehouse.set_verifier(user, &scram::verifier(password)).await
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Network(Option<&'a Tls>),
    /// The process that holds the warehouse, which has nothing to prove.
    InProcess,
}

pub(crate) enum Arrival {
    Session(Box<Session>),
    Cancel(CancelKey),
}

pub(crate) struct Login {
    warehouse: Warehouse,
    pub owner_password: String,
    /// Slow to make by design, and most runs never need it.
    owner_verifier: OnceLock<String>,
}

impl Login {
    pub fn new(warehouse: Warehouse) -> Self {
        Self { warehouse, owner_password: generate_password(), owner_verifier: OnceLock::new() }
    }

    pub async fn admit(&self, wire: &mut Wire, origin: Origin<'_>) -> Flow<Arrival> {
        let tls = if let Origin::Network(tls) = origin { tls } else { None };
        let startup = match startup::read(wire, tls).await? {
            Request::Session(startup) => startup,
            Request::Cancel(key) => return Ok(Arrival::Cancel(key)),
        };
        if let Origin::Network(_) = origin {
            self.authenticate(wire, &startup).await?;
        }
        wire.output.authentication(AUTHENTICATION_OK, "");
        if startup.database != DATABASE {
            let error = SqlState::INVALID_CATALOG_NAME.error(format!("database {:?} does not exist", startup.database));
            return Err(error.with_hint(format!("Connect to the database \"{DATABASE}\".")).into());
        }
        let mut session = self.warehouse.session(&startup.user);
        for (name, value) in &startup.settings {
            session.set(name, value)?;
        }
        Ok(Arrival::Session(Box::new(session)))
    }

    async fn authenticate(&self, wire: &mut Wire, Startup { user, as_owner, .. }: &Startup) -> Flow {
        let secret = if *as_owner && user == ADMIN {
            scram::secret(self.owner_verifier.get_or_init(|| scram::verifier(&self.owner_password)))?
        } else if let Some(verifier) = self.warehouse.verifier(user)? {
            scram::secret(&verifier)?
        } else {
            // The superuser's verifier is a secret that outlives a restart, as a real salt does.
            scram::decoy(user, self.warehouse.verifier(ADMIN)?.as_ref().unwrap_or(&self.owner_password))
        };
        scram::exchange(wire, user, secret).await
    }
}
