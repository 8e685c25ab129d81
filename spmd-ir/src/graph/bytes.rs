//! Saves a graph as bytes that any process, on any CPU, can load.
//!
//! | bytes | format 1 |
//! |---|---|
//! | 0..4 | `SPMD` |
//! | 4..8 | the format's number, little-endian |
//! | 8..12 | the CRC-32 of the rest, little-endian |
//! | 12.. | the [`Graph`] in postcard's wire format |
//!
//! Postcard writes fields by position and variants by number. A new variant at the end of an enum keeps old bytes
//! valid. Any other change to a type inside a graph needs a new format.

use super::{Graph, GraphError};
use crate::limits::{self, MAX_SAVED_BYTES};

const MAGIC: &[u8; 4] = b"SPMD";
const FORMAT: u32 = 1;

impl Graph {
    /// Verifies the graph and serializes it for [`Graph::from_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>, GraphError> {
        self.verify()?;
        let payload = postcard::to_vec(self).expect("postcard writes every part of a graph");
        let bytes = [&MAGIC[..], &FORMAT.to_le_bytes(), &crc32fast::hash(&payload).to_le_bytes(), &payload].concat();
        check_size(&bytes).map(|()| bytes)
    }

    /// Deserializes and verifies the output of [`Graph::to_bytes`]. Other bytes yield an error or a memory-safe graph.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, GraphError> {
        let truncated = GraphError::Bytes("they are truncated");
        let rest = bytes.strip_prefix(MAGIC).ok_or(GraphError::Bytes("they do not start with `SPMD`"))?;
        let (format, rest) = rest.split_first_chunk().ok_or(truncated.clone())?;
        if u32::from_le_bytes(*format) != FORMAT {
            return Err(GraphError::Format { found: u32::from_le_bytes(*format), supported: FORMAT });
        }
        check_size(bytes)?;
        let (checksum, payload) = rest.split_first_chunk().ok_or(truncated)?;
        if u32::from_le_bytes(*checksum) != crc32fast::hash(payload) {
            return Err(GraphError::Bytes("their checksum is wrong, so they were altered or truncated"));
        }
        match postcard::take_from_bytes::<Self>(payload) {
            Ok((graph, [])) => graph.verify().map(|_| graph),
            _ => Err(GraphError::Bytes("they do not describe a graph")),
        }
    }
}

fn check_size(bytes: &[u8]) -> Result<(), GraphError> {
    Ok(limits::check("the size in bytes of a saved kernel", bytes.len(), MAX_SAVED_BYTES)?)
}
