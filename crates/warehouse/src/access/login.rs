//! What a server needs to know who is calling. No password is stored, only its verifier.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tricklehouse_store::{Kind, Privileges, Timestamp};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::today::{Role, role_entry};
use super::{Authority, Today, tokens, unrecorded};
use crate::Warehouse;

const SCRAM: &str = "SCRAM-SHA-256";
/// A server does this many rounds for whoever tries a password over HTTP.
const MAX_ITERATIONS: u32 = 100_000;

/// A stored password: `SCRAM-SHA-256$iterations:salt$stored key:server key`, as in PostgreSQL.
pub struct Verifier {
    pub iterations: u32,
    pub salt: Vec<u8>,
    pub stored_key: Vec<u8>,
    pub server_key: Vec<u8>,
}

impl Verifier {
    /// `None` if it is not in that form.
    pub fn parse(text: &str) -> Option<Self> {
        let [SCRAM, iterations, salt, stored_key, server_key] = text.split(['$', ':']).collect::<Vec<_>>()[..] else {
            return None;
        };
        let key = |text| STANDARD.decode(text).ok().filter(|key| key.len() == 32);
        let (iterations, salt) = (iterations.parse().ok().filter(|count| *count > 0)?, STANDARD.decode(salt).ok()?);
        Some(Self { iterations, salt, stored_key: key(stored_key)?, server_key: key(server_key)? })
    }
}

/// The verifier of a password. psql's `\password` sends a verifier in its place, so that the server never sees it.
pub(super) fn verifier(password: &str) -> Result<String> {
    let is_md5 =
        password.strip_prefix("md5").is_some_and(|it| it.len() == 32 && it.bytes().all(|it| it.is_ascii_hexdigit()));
    match Verifier::parse(password) {
        _ if is_md5 => Err(SqlError::unsupported("a password that is hashed with MD5")),
        Some(given) if given.iterations > MAX_ITERATIONS => {
            Err(SqlState::PROGRAM_LIMIT_EXCEEDED
                .error(format!("a verifier may have {MAX_ITERATIONS} iterations at most")))
        }
        Some(_) => Ok(password.into()),
        None => Ok(postgres_protocol::password::scram_sha_256(password.as_bytes())),
    }
}

impl Warehouse {
    /// The text of the [`Verifier`] of a user who may log in now with a password.
    pub fn verifier(&self, user: &str) -> Result<Option<String>> {
        let transaction = self.0.store.begin();
        let today = Today::of(&transaction);
        let role = today.find_role(user).filter(|role| role.def.can_log_in);
        Ok(role.filter(|role| self.admits(today, role, role.def.valid_until)).and_then(|role| role.def.verifier))
    }

    /// The name of the role that a token of `CREATE TOKEN` stands for, if it is valid now.
    pub fn role_of_token(&self, token: &str) -> Result<Option<String>> {
        let transaction = self.0.store.begin();
        let today = Today::of(&transaction);
        let found = tokens::by_text(&today, token).filter(|(token, role)| self.admits(today, role, token.expires));
        Ok(found.map(|(_, role)| role.name))
    }

    /// Commits the text of a [`Verifier`] as a role's. SQL cannot read it.
    pub async fn set_verifier(&self, user: &str, verifier: &str) -> Result<()> {
        let (mut transaction, name) = (self.0.store.begin(), role_entry(user));
        Today::of(&transaction).role_named(user)?;
        let id = transaction.table_id(&name).map_or_else(|| transaction.create_table(unrecorded(name)), Ok)?;
        let mut def = transaction.def(id)?.as_ref().clone();
        if let Kind::Role(role) = &mut def.kind {
            role.verifier = Some(verifier.into());
        }
        transaction.alter_table(id, def)?;
        self.0.commit(transaction, false).await.map(drop)
    }

    fn admits(&self, today: Today<'_>, role: &Role, until: Option<Timestamp>) -> bool {
        until.is_none_or(|until| self.0.store.now() < until)
            && Authority::of(today, role.id).on_database().held.has(Privileges::CONNECT)
    }
}
