//! Reads source text with tree-sitter: its syntax errors, its definitions and the uses of a name.
//!
//! Everything works on text, never on paths, so a change can be checked before it is written.
//! Lines and columns count from 1. Trees are walked without recursion, since nesting is unbounded.

mod errors;
mod identifiers;
mod outline;
mod parse;
mod python;
mod scopes;
#[cfg(test)]
mod tests;

pub(crate) use errors::syntax_errors;
pub(crate) use identifiers::{comments, identifiers};
pub(crate) use outline::{occurrences, outline};
pub(crate) use parse::Parsed;
