//! Tables that take changes continuously, are readable at once, and lose nothing. Knows no SQL.
//!
//! Every change is a commit, and every read is a [`Snapshot`]: an immutable value that lists each table's
//! parts and which of their rows are dead.
//!
//! ```text
//! Transaction ─► catch up ─► log + fsync ─► flip ─► Snapshot ─► TableView ─► Part ─► Arrow columns
//!                                                      │
//!                       open chunk ─► merged chunks ─► saved segments ─► packed segments
//!                       └────────── real-time partition ────────────┘     (dead rows: history segments)
//! ```
//!
//! - A snapshot is visible only after the record that made it is durable.
//! - Readers take no lock that a commit needs.
//! - All files go through a [`Disk`] and all times come from a [`Clock`], so that tests can lie with both.

mod annotations;
mod cache;
mod catalog;
mod clock;
mod codec;
mod commit;
mod counters;
mod deletes;
mod disk;
mod environment;
mod error;
mod ids;
mod maintain;
mod memory;
mod options;
mod parallel;
mod parts;
mod read;
mod recovery;
mod rights;
mod segment;
mod snapshot;
mod stage;
mod store;
mod table;
mod vector;
mod verify;
mod write;

pub use annotations::{Binding, Check, ForeignKey, Identity, Index, Kind, ViewDef};
pub use catalog::{Column, PackLimits, TableDef, TableName};
pub use clock::{Clock, SystemClock, Timestamp};
pub use codec::key::push_value as push_key;
pub use counters::CounterId;
pub use disk::{Disk, DiskFile, LocalDisk};
pub use error::{Error, Result};
pub use ids::{ColumnId, CommitId, RowId, TableId};
pub use maintain::PendingRewrite;
pub use memory::{Memory, Reservation, decoded_bytes};
pub use options::{Limits, Options};
pub use read::BlockRows;
pub use read::{Part, PartInfo, Selection, TableView, Timeline, Visible, Zones};
pub use rights::{Grant, Privileges, Rights, RoleDef, RoleId, TokenDef};
pub use segment::Stage;
pub use snapshot::Snapshot;
pub use store::Store;
pub use vector::{
    Cell, Cells, Codes, GROUP, HASH_SEED, Integers, Interner, Numbers, Vector, map, prefetch, vectorized, zip,
};
pub use verify::Verification;
pub use write::{OnConflict, Transaction};
