//! Checks a password that a client has sent whole, as HTTP's do with every request.
//!
//! - The stored verifier is read every time, so a change of password or a dropped user counts at once.
//! - Only a password that was right for that very verifier skips the slow hash. What is kept of it is a keyed digest,
//!   whose key never leaves this process.
//! - An unknown user costs the same hash as a wrong password, and guesses can keep only one core busy.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pgwire::api::auth::sasl::scram::{ScramSecret, gen_salted_password};
use ring::hmac;
use tokio::sync::Semaphore;
use tricklehouse_types::{Result, SqlError};
use tricklehouse_warehouse::Warehouse;

use super::scram;

pub(crate) struct Passwords {
    key: hmac::Key,
    /// For each user, the digest of the verifier and the password that last matched.
    proven: Mutex<HashMap<String, hmac::Tag>>,
    hashing: Arc<Semaphore>,
}

impl Passwords {
    pub fn new() -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>());
        Self { key, proven: Mutex::default(), hashing: Arc::new(Semaphore::new(1)) }
    }

    pub async fn is_right(&self, warehouse: &Warehouse, user: &str, password: &str) -> Result<bool> {
        let verifier = warehouse.verifier(user)?;
        let pair = format!("{}\0{password}", verifier.as_deref().unwrap_or_default());
        let is_proven = || {
            let digest = self.proven.lock().get(user).copied();
            digest.is_some_and(|digest| hmac::verify(&self.key, pair.as_bytes(), digest.as_ref()).is_ok())
        };
        if is_proven() {
            return Ok(true);
        }
        let turn = Arc::clone(&self.hashing).acquire_owned().await.map_err(SqlError::internal)?;
        // A pool's first requests all arrive at once.
        if is_proven() {
            return Ok(true);
        }
        let secret = verifier.as_deref().map_or_else(|| Ok(scram::decoy(user, "")), scram::secret)?;
        let password = password.to_owned();
        // The turn goes along, since the hash goes on if the client leaves.
        let hashed = tokio::task::spawn_blocking(move || (matches(secret, &password), turn)).await;
        let (is_right, _turn) = hashed.map_err(SqlError::internal)?;
        if is_right {
            self.proven.lock().insert(user.into(), hmac::sign(&self.key, pair.as_bytes()));
        }
        Ok(is_right)
    }
}

/// What is compared are salted hashes, which the client cannot steer, so the time that it takes tells nothing.
fn matches(secret: ScramSecret, password: &str) -> bool {
    let ScramSecret::Verifier { salt, iterations, stored_key: expected, .. } = secret else { return false };
    let Ok(salted) = gen_salted_password(password, &salt, iterations) else { return false };
    let derived = ScramSecret::verifier_from_salted_password(salt, salted, iterations);
    matches!(derived, ScramSecret::Verifier { stored_key, .. } if stored_key == expected)
}
