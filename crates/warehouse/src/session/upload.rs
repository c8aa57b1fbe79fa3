//! Runs an [`Upload`] as a lone `COPY`, with that statement's checks and retries.

use std::sync::Arc;

use tricklehouse_types::{Result, SqlState};

use super::{Session, Then};
use crate::syntax::Command;
use crate::warehouse::SPILL_FOLDER;
use crate::{Receipt, Statement, Upload, UploadRequest, copy};

impl Session {
    /// Checks the table, the user's right to it and the options, so that no bytes need be sent in vain.
    pub fn begin_upload(&mut self, request: UploadRequest) -> Result<Upload> {
        let upload = Upload::new(request, &self.shared.folder.join(SPILL_FOLDER))?;
        self.follow_settings();
        let (transaction, context) = (self.preview(true)?, self.context(self.shared.store.now()));
        copy::load(&upload.trial()?, &transaction, &context, false, Then::More).map(|_| upload)
    }

    /// Loads and commits what was written, unless its key shows that this has been done.
    pub async fn finish_upload(&mut self, upload: Upload) -> Result<Receipt> {
        if self.block.is_some() {
            return Err(SqlState::ACTIVE_SQL_TRANSACTION.error("an upload cannot run inside a transaction block"));
        }
        let (copy, received, _file) = upload.complete(self.user.login)?;
        match self.run_statement(Statement(Arc::new(Command::Copy(Box::new(copy)))), Then::Commit).await {
            Ok(_) => received.receipt(),
            // Losing a race to its own twin can look like any error, such as a repeated primary key.
            Err(error) => received.earlier(&self.shared.store.begin(), self.shared.store.now())?.ok_or(error),
        }
    }
}
