//! Tests through the `space` binary. They share one executable, since linking is the slow part.

mod modules;
#[cfg(unix)]
mod setup;
mod support;
