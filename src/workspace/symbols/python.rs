//! The errors that tree-sitter's Python grammar lets through: wrong indentation and Python 2 statements.

use tree_sitter::Node;

use super::parse::{Parsed, SyntaxError};

/// Expects a tree that has no errors of its own.
pub(super) fn overlooked_errors(source: &Parsed) -> Vec<SyntaxError> {
    let mut errors = Vec::new();
    source.walk(|node, ancestors| {
        let parent = ancestors.last().copied();
        match (node.kind(), parent) {
            ("module", _) => errors.extend(misaligned(source, &statements(node), "")),
            ("block", Some(header)) => errors.extend(block_error(source, node, header)),
            ("elif_clause" | "else_clause" | "except_clause" | "finally_clause", Some(parent)) => {
                errors.extend(indentation(source, parent).and_then(|outer| misaligned(source, &[node], outer)));
            }
            ("decorated_definition", _) => {
                errors.extend(indentation(source, node).and_then(|outer| misaligned(source, &statements(node), outer)));
            }
            ("try_statement", _) if !has_child(node, &["except_clause", "finally_clause"]) => {
                errors.push(SyntaxError::at(node, "`try` needs an `except` or a `finally`"));
            }
            // `print >> x` is also a valid shift.
            ("print_statement" | "exec_statement", _) if !has_child(node, &["chevron"]) => {
                errors.push(SyntaxError::at(node, "the call needs parentheses"));
            }
            _ => {}
        }
        true
    });
    errors
}

fn block_error(source: &Parsed, block: Node, header: Node) -> Option<SyntaxError> {
    let statements = statements(block);
    let unindented = || SyntaxError::at(header, "expected an indented block after this line");
    let Some(first) = statements.first() else { return Some(unindented()) };
    let outer = indentation(source, header)?;
    match indentation(source, *first) {
        Some(inner) if inner.len() <= outer.len() && inner.starts_with(outer.get(..inner.len())?) => Some(unindented()),
        Some(inner) => misaligned(source, &statements, inner),
        // The body shares the header's line, so nothing may follow on a line of its own.
        None => misaligned(source, &statements, outer),
    }
}

/// The first of `nodes` that begins a line with another indentation than `expected`.
fn misaligned(source: &Parsed, nodes: &[Node], expected: &str) -> Option<SyntaxError> {
    nodes.iter().find_map(|node| {
        let found = indentation(source, *node).filter(|found| *found != expected)?;
        let message = if found.starts_with(expected) {
            "unexpected indentation"
        } else if expected.starts_with(found) {
            "the indentation matches no outer level"
        } else {
            "the indentation mixes tabs and spaces"
        };
        Some(SyntaxError::at(*node, message))
    })
}

/// The whitespace before `node`, if it begins a logical line.
fn indentation<'a>(source: &Parsed<'a>, node: Node) -> Option<&'a str> {
    let before = source.text.get(..node.start_byte())?;
    let earlier = before.trim_end_matches([' ', '\t']);
    let begins_line = earlier.is_empty() || earlier.ends_with(['\n', '\r', '\x0c']);
    let continued = earlier.ends_with("\\\n") || earlier.ends_with("\\\r\n");
    before.get(earlier.len()..).filter(|_| begins_line && !continued)
}

fn statements(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn has_child(node: Node, kinds: &[&str]) -> bool {
    node.named_children(&mut node.walk()).any(|child| kinds.contains(&child.kind()))
}
