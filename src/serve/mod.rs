//! Front ends for other programs.

pub mod mcp;
