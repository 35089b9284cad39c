//! Expands a shell word as far as can be done without running anything: quotes, escapes and globs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brush_parser::word::{self, Parameter, ParameterExpr, WordPiece, WordPieceWithSource};

use super::shell;

/// Folder entries that one glob may look at.
const MAX_ENTRIES: usize = 100_000;
/// Stands for any unquoted wildcard in a pattern. No word holds it.
const WILDCARD: char = '\0';

#[derive(Clone, Debug)]
pub struct Word {
    /// As typed, where it isn't known.
    pub text: String,
    /// False when it depends on a variable or on a command's output.
    pub is_known: bool,
}

impl Word {
    pub fn known(text: String) -> Self {
        Self { text, is_known: true }
    }
}

/// What expanding a word would run.
#[derive(Default)]
pub struct Embedded {
    /// Its command substitutions.
    pub lines: Vec<String>,
    /// It has an expansion that could run anything.
    pub is_unreadable: bool,
}

#[derive(Default)]
struct Expansion {
    text: String,
    pattern: String,
    /// The characters outside quotes.
    bare: String,
    is_unknown: bool,
    embedded: Embedded,
}

/// The word itself and every name that it may match in one of the `folders`, and the commands inside it.
pub fn expand(source: &str, folders: &BTreeSet<PathBuf>) -> (Vec<Word>, Embedded) {
    let mut expansion = Expansion::default();
    match word::parse(source, &shell::options()) {
        Ok(pieces) => expansion.add(&pieces, false, source),
        Err(_) => expansion.give_up(),
    }
    let Expansion { text, mut pattern, bare, is_unknown, embedded } = expansion;
    let has_braces = bare.split_once('{').is_some_and(|(_, rest)| rest.contains(',') || rest.contains(".."));
    let unknown = vec![Word { text: source.to_owned(), is_known: false }];
    if is_unknown || has_braces {
        return (unknown, embedded);
    }
    if bare.contains('[') && bare.contains(']') {
        pattern = pattern.split('/').map(widen_brackets).collect::<Vec<_>>().join("/");
    }
    let mut words = vec![text];
    if pattern.contains(WILDCARD) {
        for folder in folders {
            let Some(names) = glob(folder, &pattern) else { return (unknown, embedded) };
            words.extend(names);
        }
    }
    (words.into_iter().map(Word::known).collect(), embedded)
}

/// The commands inside a here-document.
pub fn in_document(source: &str) -> Embedded {
    let mut expansion = Expansion::default();
    match word::parse_heredoc(source, &shell::options()) {
        Ok(pieces) => expansion.add(&pieces, true, source),
        Err(_) => expansion.give_up(),
    }
    expansion.embedded
}

/// Whether any of `options` is among the words: a letter also in a cluster, a long one also shortened.
pub fn has_option(words: &[&str], options: &str) -> bool {
    let is_option = |word: &str, option: &str| match (word.strip_prefix("--"), option.strip_prefix("--")) {
        (Some(given), Some(long)) => !given.is_empty() && long.starts_with(given.split('=').next().unwrap_or(given)),
        (None, None) => word.starts_with('-') && word.contains(option.trim_start_matches('-')),
        _ => false,
    };
    options.split_whitespace().any(|option| words.iter().any(|word| is_option(word, option)))
}

impl Expansion {
    fn add(&mut self, pieces: &[WordPieceWithSource], quoted: bool, source: &str) {
        for piece in pieces {
            match &piece.piece {
                // The parser passes over an expansion that it can't read, but bash may still run it.
                WordPiece::Text(text) if ["$(", "${", "$[", "`"].iter().any(|start| text.contains(start)) => {
                    self.give_up();
                }
                WordPiece::Text(text) if !quoted => {
                    self.text += text;
                    self.bare += text;
                    self.pattern.extend(text.chars().map(|c| if matches!(c, '*' | '?') { WILDCARD } else { c }));
                }
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => self.push(text),
                WordPiece::EscapeSequence(text) if text == "\\\n" => {}
                WordPiece::EscapeSequence(text) => self.push(text.strip_prefix('\\').unwrap_or(text)),
                WordPiece::DoubleQuotedSequence(inner) => self.add(inner, true, source),
                WordPiece::CommandSubstitution(line) => self.substitute(line),
                // Inside backquotes, backslashes follow rules of their own.
                WordPiece::BackquotedCommandSubstitution(line) if !source.contains('\\') => self.substitute(line),
                WordPiece::TildeExpansion(_)
                | WordPiece::AnsiCQuotedText(_)
                | WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(_) | Parameter::Special(_) | Parameter::Positional(_),
                    indirect: false,
                }) => self.is_unknown = true,
                // A name in arithmetic is evaluated in turn, and can run a command.
                WordPiece::ArithmeticExpression(sum) if sum.value.chars().all(|c| "0123456789+-*/%() ".contains(c)) => {
                    self.is_unknown = true;
                }
                _ => self.give_up(),
            }
        }
    }

    fn substitute(&mut self, line: &str) {
        self.embedded.lines.push(line.to_owned());
        self.is_unknown = true;
    }

    fn give_up(&mut self) {
        self.embedded.is_unreadable = true;
        self.is_unknown = true;
    }

    fn push(&mut self, literal: &str) {
        self.text += literal;
        self.pattern += literal;
    }
}

/// Reads a set of characters as `*`. Matching too much is safe, since every match is judged.
fn widen_brackets(name: &str) -> String {
    let parts = name.split_once('[').and_then(|(before, rest)| Some((before, rest.rsplit_once(']')?.1)));
    parts.map_or_else(|| name.to_owned(), |(before, after)| format!("{before}{WILDCARD}{after}"))
}

/// `None` when there are too many names to look at, or one isn't text.
fn glob(folder: &Path, pattern: &str) -> Option<Vec<String>> {
    let (mut found, mut budget) = (vec![String::new()], MAX_ENTRIES);
    for part in pattern.split_inclusive('/') {
        let name = part.trim_end_matches('/');
        if !name.contains(WILDCARD) {
            found.iter_mut().for_each(|path| path.push_str(part));
            continue;
        }
        let slash = part.strip_prefix(name)?;
        for parent in std::mem::take(&mut found) {
            for entry in std::fs::read_dir(folder.join(&parent)).into_iter().flatten().flatten() {
                budget = budget.checked_sub(1)?;
                let entry = entry.file_name();
                if matches(name, &entry.to_string_lossy()) {
                    found.push(format!("{parent}{}{slash}", entry.to_str()?));
                }
            }
        }
    }
    found.retain(|path| folder.join(path).symlink_metadata().is_ok());
    Some(found)
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(WILDCARD) else { return pattern == name };
    let (middle, end) = rest.rsplit_once(WILDCARD).unwrap_or(("", rest));
    let Some(between) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else { return false };
    let is_hidden = name.starts_with('.') && start.is_empty();
    !is_hidden && middle.split(WILDCARD).try_fold(between, |text, part| Some(text.split_once(part)?.1)).is_some()
}
