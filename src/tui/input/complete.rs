//! What can be completed: a `/command` that starts the draft, and an `@file` anywhere in it.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Command,
    File,
}

/// The kind of word that ends at the cursor, and what has been typed of it after its sign.
pub fn word(before_cursor: &str) -> Option<(Kind, &str)> {
    let word = before_cursor.rsplit(char::is_whitespace).next()?;
    match word.split_at_checked(1)? {
        ("/", name) if word == before_cursor && !name.contains('/') => Some((Kind::Command, name)),
        ("@", path) => Some((Kind::File, path)),
        _ => None,
    }
}
