//! Front ends for other programs.

pub mod acp;
pub mod mcp;
