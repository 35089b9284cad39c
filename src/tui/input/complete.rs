//! What can be completed: a `/command` that starts the draft, and an `@file` anywhere in it.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    Command,
    File,
}

/// The kind of word that ends at the cursor, and what has been typed of it after its sign.
pub fn word(before_cursor: &str) -> Option<(Completion, &str)> {
    let word = before_cursor.rsplit(char::is_whitespace).next()?;
    match word.split_at_checked(1)? {
        ("/", name) if word == before_cursor && !name.contains('/') => Some((Completion::Command, name)),
        ("@", path) => Some((Completion::File, path)),
        _ => None,
    }
}
