//! The terminal UI.

mod app;
mod approval;
mod external;
mod input;
mod pager;
mod render;
mod screen;
#[cfg(test)]
mod screens;
mod signals;
mod status;
mod terminal;
mod transcript;
