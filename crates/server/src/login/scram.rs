//! Proves that a client knows a password, against a verifier from which the password cannot be read.
//!
//! - An unknown user goes through the same exchange as a known one, and fails as a wrong password does.

use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramSecret, ScramServerAuth};
use pgwire::error::PgWireError;
use ring::hmac;
use tricklehouse_types::{Result, SqlError, SqlState};
use tricklehouse_warehouse::Verifier;

use super::LOGIN_MESSAGE_BYTES;
use crate::failure::{Failure, Flow};
use crate::wire::{Message, Wire};

const MECHANISM: &str = "SCRAM-SHA-256";
const SALT_BYTES: usize = 16;
const STEP_OFFER: u32 = 10;
const STEP_CONTINUE: u32 = 11;
const STEP_FINAL: u32 = 12;

/// `SCRAM-SHA-256$iterations:salt$stored key:server key`, as PostgreSQL stores it, with a new salt.
pub(super) fn verifier(password: &str) -> String {
    postgres_protocol::password::scram_sha_256(password.as_bytes())
}

pub(super) fn secret(verifier: &str) -> Result<ScramSecret> {
    let malformed = || SqlError::internal("the stored password is not a SCRAM-SHA-256 verifier");
    let Verifier { iterations, salt, stored_key, server_key } = Verifier::parse(verifier).ok_or_else(malformed)?;
    Ok(ScramSecret::Verifier { iterations: iterations as _, salt, stored_key, server_key })
}

/// A secret that no password matches. The client is shown its salt, so like a real user's that must be the same
/// at every attempt, and not to be computed without `key`.
pub(super) fn decoy(user: &str, key: &str) -> ScramSecret {
    let digest = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), user.as_bytes());
    ScramSecret::Verifier {
        iterations: SCRAM_ITERATIONS,
        salt: digest.as_ref()[..SALT_BYTES].to_vec(),
        stored_key: rand::random::<[u8; 32]>().to_vec(),
        server_key: rand::random::<[u8; 32]>().to_vec(),
    }
}

pub(super) async fn exchange(wire: &mut Wire, user: &str, secret: ScramSecret) -> Flow {
    let refusal = |error| match error {
        PgWireError::InvalidPassword(_) => Failure::Fatal(
            SqlState::INVALID_PASSWORD.error(format!("password authentication failed for user {user:?}")),
        ),
        _ => Failure::malformed("malformed SCRAM message"),
    };

    let first = ask(wire, STEP_OFFER, &format!("{MECHANISM}\0\0")).await?;
    let mut fields = first.fields();
    if fields.string()? != MECHANISM {
        return Err(Failure::malformed(format!("the only SASL mechanism is {MECHANISM}")));
    }
    let greeting = fields.value()?.unwrap_or_default();
    let (challenge, waiting) =
        ScramServerAuth::new().on_client_first_message_with_secret(greeting, secret).map_err(refusal)?;

    let proof = ask(wire, STEP_CONTINUE, &challenge).await?;
    let signature = waiting.on_client_final_message(&proof.body).map_err(refusal)?;
    wire.output.authentication(STEP_FINAL, &signature);
    Ok(())
}

async fn ask(wire: &mut Wire, step: u32, data: &str) -> Flow<Message> {
    wire.output.authentication(step, data);
    wire.flush().await?;
    let answer = wire.message(LOGIN_MESSAGE_BYTES).await?;
    match answer.kind {
        Message::PASSWORD => Ok(answer),
        Message::TERMINATE => Err(Failure::Disconnected),
        _ => Err(answer.unexpected("during login")),
    }
}
