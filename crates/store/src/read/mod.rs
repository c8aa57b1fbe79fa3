//! Reading a table: by part and block for scans, by key and row id for writes and lookups.
//!
//! Nothing is merged at read time. A row is visible or not by the commits that wrote and deleted it.

mod lookup;
mod part;
mod probe;
mod secondary;
mod selection;
mod timeline;
mod view;

pub(crate) use part::Source;
pub use part::{Part, PartInfo, Visible, Zones};
pub use secondary::BlockRows;
pub(crate) use secondary::blocks_of;
pub use selection::Selection;
pub(crate) use selection::Window;
pub use timeline::Timeline;
pub use view::TableView;
