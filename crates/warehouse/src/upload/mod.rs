//! A file that a client sends, to be loaded as `COPY` loads one of the server's.
//!
//! The file reader looks ahead and goes back, so the bytes are first kept in a private file. Only when they are all
//! there does the transaction begin.
//!
//! - No SQL is built from a name or an option, and the client never chooses or learns the path.
//! - A key is committed by the transaction that has the rows, so it is there exactly when they are.

mod key;
mod request;
mod spool;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::TempPath;
use tricklehouse_store::{RoleId, Timestamp, Transaction};
use tricklehouse_types::{Result, SqlError};

use key::Claim;
pub use key::UploadKey;
pub(crate) use key::forget_keys;
pub use request::UploadRequest;
use spool::Spool;

use crate::syntax::Copy;

/// What errors and `system.rejects` call the file.
pub(crate) const FILE_NAME: &str = "upload";

/// A load that is taking its bytes. Dropping it loads nothing.
pub struct Upload {
    request: UploadRequest,
    spool: Spool,
    path: TempPath,
}

/// What an upload did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// With its schema.
    pub table: String,
    pub rows: u64,
    /// The rows that `ON_ERROR reject` left out.
    pub rejected: u64,
    pub warning: Option<String>,
    /// Whether an earlier upload with the same key did all this, and this one nothing.
    #[serde(skip)]
    pub is_replay: bool,
}

/// An upload as its `COPY` sees it.
pub(crate) struct Received {
    pub path: PathBuf,
    claim: Option<Claim>,
    /// Of the last attempt to load it.
    receipt: Mutex<Option<Receipt>>,
}

impl Upload {
    pub(crate) fn new(request: UploadRequest, folder: &Path) -> Result<Self> {
        let file = tempfile::Builder::new().prefix("upload-").tempfile_in(folder);
        // The library's message would give the path.
        let (file, path) = file.map_err(|error| spool::disk_failure(&error.kind().into()))?.into_parts();
        Ok(Self { spool: Spool::new(file, &request), request, path })
    }

    /// Takes the next piece, which may be cut anywhere. Past [`UploadRequest::limit_bytes`] it fails with 54000.
    pub fn write(&mut self, piece: &[u8]) -> Result<()> {
        self.spool.push(piece)
    }

    /// Its statement, but for the key and the bytes.
    pub(crate) fn trial(&self) -> Result<Copy> {
        self.request.copy(Received::new(&self.path, None))
    }

    /// Its statement, and the file that this reads for as long as it is kept.
    pub(crate) fn complete(self, role: Option<RoleId>) -> Result<(Copy, Arc<Received>, TempPath)> {
        let Self { request, spool, path } = self;
        let content = spool.finish()?;
        let claim = match request.key.clone().zip(content) {
            Some((key, content)) => Some(Claim::new(role, key, request.fingerprint(content)?)?),
            None => None,
        };
        let received = Received::new(&path, claim);
        Ok((request.copy(Arc::clone(&received))?, received, path))
    }
}

impl Received {
    fn new(path: &Path, claim: Option<Claim>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), claim, receipt: Mutex::default() })
    }

    /// Fails if `transaction` can see its key. One that is committed later is a conflict.
    pub fn check_is_new(&self, transaction: &Transaction, now: Timestamp) -> Result<()> {
        self.earlier(transaction, now)?.map_or(Ok(()), |_| Err(key::taken()))
    }

    /// The receipt of an upload that had the same key.
    pub fn earlier(&self, transaction: &Transaction, now: Timestamp) -> Result<Option<Receipt>> {
        self.claim.as_ref().map_or(Ok(None), |claim| claim.earlier(transaction, now))
    }

    pub fn record(&self, transaction: &mut Transaction, now: Timestamp, receipt: Receipt) -> Result<()> {
        self.claim.iter().try_for_each(|claim| claim.record(transaction, now, &receipt))?;
        *self.receipt.lock() = Some(receipt);
        Ok(())
    }

    pub fn receipt(&self) -> Result<Receipt> {
        self.receipt.lock().take().ok_or_else(|| SqlError::internal("an upload ended without a receipt"))
    }
}
