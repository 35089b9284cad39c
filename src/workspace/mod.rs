//! The project's files.
