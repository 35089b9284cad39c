//! Finds syntax errors, and words them so that a small model can act on them.

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use tree_sitter::Node;

use super::parse::{Grammar, Parsed, SyntaxError, check_size};
use super::python;

/// Later errors mostly follow from the first ones.
const MAX_ERRORS: usize = 20;
const MAX_QUOTE_CHARS: usize = 30;

/// The errors in `text`, in order and at most one a line. `language` is a grammar's name, `json` or `toml`.
pub(crate) fn syntax_errors(text: &str, language: &str, cancel: &CancellationToken) -> Result<Vec<SyntaxError>> {
    check_size(text)?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut errors = match language {
        "json" => Vec::from_iter(json_error(text)),
        "toml" => Vec::from_iter(toml_error(text)),
        // Go's grammar wants a line end after a last declaration, where Go itself does not.
        "go" if !text.ends_with('\n') => return syntax_errors(&format!("{text}\n"), language, cancel),
        _ => tree_errors(&Parsed::parse(text, language.parse()?, cancel)?),
    };
    // A parser reports an unexpected end one line past the text.
    let last_line = text.trim_end().lines().count().max(1);
    errors.iter_mut().for_each(|error| error.line = error.line.clamp(1, last_line));
    errors.sort_by_key(|error| error.line);
    errors.dedup_by_key(|error| error.line);
    errors.truncate(MAX_ERRORS);
    Ok(errors)
}

fn json_error(text: &str) -> Option<SyntaxError> {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
    let message = error.to_string();
    let message = message.split(" at line ").next().unwrap_or_default().to_owned();
    Some(SyntaxError { line: error.line(), message })
}

fn toml_error(text: &str) -> Option<SyntaxError> {
    let error = text.parse::<toml::Table>().err()?;
    let offset = error.span().map_or(0, |span| span.start);
    let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
    Some(SyntaxError { line, message: error.message().replace('\n', "; ") })
}

fn tree_errors(source: &Parsed) -> Vec<SyntaxError> {
    if source.grammar == Grammar::Python && !source.tree.root_node().has_error() {
        return python::overlooked_errors(source);
    }
    let mut errors = Vec::new();
    source.walk(|node, _| {
        if !node.has_error() && !node.is_error() || errors.len() >= MAX_ERRORS {
            return false;
        }
        // The innermost error is the closest to the mistake.
        if node.children(&mut node.walk()).any(|child| child.has_error()) {
            return true;
        }
        errors.push(if node.is_missing() {
            SyntaxError::at(node, format!("missing `{}`", node.kind()))
        } else if node.is_error() {
            unparsed(source, node)
        } else {
            // The missing token is one that the grammar hides, such as the end of a statement.
            SyntaxError { line: node.end_position().row + 1, message: "the statement does not end properly".into() }
        });
        false
    });
    errors
}

/// An error node may begin with whole, valid statements: the trouble starts at its first loose token.
fn unparsed(source: &Parsed, node: Node) -> SyntaxError {
    let last_row = node.end_position().row;
    let loose = node.children(&mut node.walk()).find(|child| child.child_count() == 0 && !child.is_extra());
    let start = loose.filter(|token| token.start_position().row > node.start_position().row).unwrap_or(node);
    let rest = source.text.get(start.start_byte()..node.end_byte()).unwrap_or_default();
    let quote: String = rest.lines().next().unwrap_or_default().trim().chars().take(MAX_QUOTE_CHARS).collect();
    if start.start_position().row < last_row {
        SyntaxError::at(start, format!("cannot parse from `{quote}` to line {}", last_row + 1))
    } else {
        SyntaxError::at(start, format!("cannot parse `{quote}`"))
    }
}
