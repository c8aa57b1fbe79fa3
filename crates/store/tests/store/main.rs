//! The store against a plain model, on a disk that lies.
#![allow(clippy::unwrap_used)]

mod conflicts;
mod damage;
mod faults;
mod fixture;
mod lying_disk;
mod model;
mod promises;
mod simulation;
mod tables;
