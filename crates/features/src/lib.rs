//! Holds no code. Every crate has this one as a dev-dependency, so that `cargo test -p NAME` sees the
//! dependency features of the whole workspace and does not build a second Arrow or DataFusion.
//!
//! When `-p` starts to rebuild a dependency, compare `cargo tree -p NAME -f '{p} {f}'` with the same
//! command for `--workspace`, and list here what differs.
