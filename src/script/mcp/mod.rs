//! Where MCP meets the registry: a preset's tools offered to a client.

pub mod offer;
