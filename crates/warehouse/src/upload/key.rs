//! The keys that make it harmless to send an upload again, in a hidden table.
//!
//! - Two uploads with one key write one row of it, so the second to commit conflicts and then finds the first.
//! - A key that has outlived its window counts for nothing, whether or not it has been removed yet.

use std::time::Duration;

use tricklehouse_connect::source::{decode, encode};
use tricklehouse_store::{RoleId, Store, Timestamp, Transaction};
use tricklehouse_types::SqlType::{Bytea, Text, TimestampTz};
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use super::Receipt;
use crate::source::Control;

const KEYS: Control = Control {
    name: "upload_keys",
    columns: &[("role", Bytea), ("key", Text), ("used_at", TimestampTz), ("fingerprint", Bytea), ("receipt", Bytea)],
    key: &["role", "key"],
};

/// A client's name for one upload. Each user has keys of their own.
#[derive(Clone, Debug)]
pub struct UploadKey {
    pub text: String,
    /// For how long an earlier use of it counts.
    pub window: Duration,
}

/// A key, with what it is used for.
pub(super) struct Claim {
    row_key: [Value<'static>; 2],
    window: Duration,
    fingerprint: Vec<u8>,
}

impl Claim {
    /// By the role's id, so that its keys follow a rename, and do not pass to the next role of its name.
    pub fn new(role: Option<RoleId>, key: UploadKey, fingerprint: Vec<u8>) -> Result<Self> {
        Ok(Self { row_key: [Value::Bytes(encode(&role)?.into()), key.text.into()], window: key.window, fingerprint })
    }

    pub fn earlier(&self, transaction: &Transaction, now: Timestamp) -> Result<Option<Receipt>> {
        let row = KEYS.get(transaction, &self.row_key)?.filter(|row| !has_expired(row, now, self.window));
        match row.as_deref() {
            None => Ok(None),
            Some([.., Value::Bytes(fingerprint), Value::Bytes(receipt)]) if **fingerprint == *self.fingerprint => {
                Ok(Some(Receipt { is_replay: true, ..decode(receipt)? }))
            }
            Some(_) => Err(taken()),
        }
    }

    pub fn record(&self, transaction: &mut Transaction, now: Timestamp, receipt: &Receipt) -> Result<()> {
        KEYS.create_if_missing(transaction)?;
        let rest = [Value::Int(now.0), Value::Bytes((*self.fingerprint).into()), Value::Bytes(encode(receipt)?.into())];
        KEYS.put(transaction, &[&self.row_key[..], &rest].concat())
    }
}

pub(super) fn taken() -> SqlError {
    SqlState::UNIQUE_VIOLATION
        .error("the idempotency key was already used with another table, body or options")
        .with_hint("Give each upload a key of its own, and repeat a key only to retry that upload.")
}

/// Removes the keys that are older than `window`.
pub(crate) fn forget_keys(store: &Store, window: Duration) -> Result<()> {
    let (mut transaction, now) = (store.begin(), store.now());
    let Some(table) = KEYS.id(&transaction) else { return Ok(()) };
    KEYS.scan(&transaction.clone(), |id, row| {
        if has_expired(row, now, window) {
            transaction.delete(table, id)?;
        }
        Ok(())
    })?;
    if transaction.changed_tables().next().is_some() {
        store.commit(transaction)?;
    }
    Ok(())
}

fn has_expired(row: &[Value<'_>], now: Timestamp, window: Duration) -> bool {
    matches!(row[KEYS.place("used_at")], Value::Int(used_at) if used_at <= now.minus(window).0)
}
