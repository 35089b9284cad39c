//! What the user types: keys, the draft, its history and completion, and lists to pick from.

mod complete;
mod composer;
mod editor;
mod history;
mod keys;
mod picker;

pub use complete::Completion;
pub use composer::Composer;
pub use editor::Editor;
pub use history::History;
pub use keys::{Input, KeyAction, Keys};
pub use picker::Picker;

pub use crate::lua::ui::Item;
