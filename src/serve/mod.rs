//! Serves other programs: editors over ACP, and MCP clients.

pub mod acp;
pub mod mcp;
