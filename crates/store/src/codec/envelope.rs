//! Wraps a value with its kind, the format version and a checksum. Every file has one.
//!
//! `kind: [u8; 8] | version: u32 | length: u64 | value | crc32 of all that`. The wrapping is the same in
//! every version, so a release can always tell a newer file from a damaged one.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::File;
use crate::{Error, Result};

pub(crate) const FORMAT_VERSION: u32 = 1;

const HEAD_BYTES: usize = 20;
const CHECKSUM_BYTES: usize = 4;

pub(crate) type Kind = &'static [u8; 8];

pub(crate) fn seal(kind: Kind, value: &impl Serialize) -> Result<Vec<u8>> {
    let head = [&kind[..], &FORMAT_VERSION.to_le_bytes(), &[0; 8]].concat();
    let mut bytes = postcard::to_extend(value, head).map_err(Error::internal)?;
    let length = (bytes.len() - HEAD_BYTES) as u64;
    bytes[12..HEAD_BYTES].copy_from_slice(&length.to_le_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

/// The value at the start of `bytes`, which came from `file`, and the size of its envelope.
pub(crate) fn unseal<T: DeserializeOwned>(kind: Kind, bytes: &[u8], file: &File) -> Result<(T, usize)> {
    let (version, value) = split(kind, bytes).ok_or_else(|| file.damaged("its header's checksum does not match"))?;
    if version != FORMAT_VERSION {
        return Err(Error::UnknownFormat { file: file.path().into(), found: version, known: FORMAT_VERSION });
    }
    let decoded = postcard::from_bytes(value).map_err(|error| file.damaged(error.to_string()))?;
    Ok((decoded, HEAD_BYTES + value.len() + CHECKSUM_BYTES))
}

fn split(kind: Kind, bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (version, rest) = bytes.strip_prefix(kind)?.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (value, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    let intact = u32::from_le_bytes(*rest.first_chunk()?) == crc32fast::hash(&bytes[..HEAD_BYTES + value.len()]);
    intact.then_some((u32::from_le_bytes(*version), value))
}
