//! The decoder, for diffs.

pub use crate::encoding::decode;
