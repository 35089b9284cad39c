//! What an author of modules needs: a check without running, test files, and saving or ejecting a module.

pub mod api;
mod check;
mod eject;
mod folder;

pub use eject::eject;
pub use folder::{Folder, TestFile};
