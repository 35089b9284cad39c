//! The project's repository. [`Reader`] asks git itself; [`Git`] looks at refs and settings without starting a program.

mod reader;
mod repository;

pub(crate) use reader::Reader;
pub(crate) use repository::{Git, require_repository};
