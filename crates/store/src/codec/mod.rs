//! The byte forms that are our own. All three are part of the on-disk format.

pub(crate) mod envelope;
pub(crate) mod key;
pub(crate) mod row;
