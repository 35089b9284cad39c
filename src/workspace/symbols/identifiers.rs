//! Says what each identifier of a text is: a variable of some scope, a member of something, or an import.

use std::ops::Range;

use anyhow::{Result, ensure};
use tree_sitter::Node;

use super::parse::{Grammar, Parsed, is_field, is_member};
use super::scopes::{self, Declaration, FILE, MAX_DEPTH, Scopes};

/// Of a longer object, such as a chain of calls, only the end is given.
const MAX_OBJECT_BYTES: usize = 200;
/// How far above an identifier its import statement is looked for.
const MAX_IMPORT_DEPTH: usize = 16;

#[rustfmt::skip]
const ACCESSES: &[&str] = &[
    "attribute", "member_expression", "field_expression", "selector_expression", "dot_index_expression",
    "method_index_expression", "scoped_identifier", "scoped_type_identifier", "qualified_type", "nested_identifier",
    "nested_type_identifier", "dotted_name",
];
#[rustfmt::skip]
const KEYED: &[&str] = &[
    "object", "object_pattern", "table_constructor", "field_initializer_list", "struct_pattern", "literal_value",
    "argument_list",
];
const IMPORTS: &[&str] = &["import_statement", "import_from_statement", "future_import_statement", "use_declaration"];

/// `lua/types/code.lua` describes the fields.
#[derive(Debug, Default, serde::Serialize)]
pub(crate) struct Identifier {
    pub name: String,
    pub line: usize,
    pub first: usize,
    pub last: usize,
    pub scope: Option<usize>,
    pub binds: bool,
    pub member: bool,
    pub key: bool,
    pub object: Option<String>,
    pub module: Option<String>,
    pub imported: Option<String>,
}

/// Every identifier, in source order.
pub fn identifiers(source: &Parsed) -> Result<Vec<Identifier>> {
    let mut scopes = Scopes::new();
    let mut found: Vec<Identifier> = Vec::new();
    // A name may be declared below its use, so these wait for the end of the walk, each with the scope around it.
    let mut to_look_up = Vec::new();
    let mut deepest: usize = 0;
    source.walk(|node, ancestors| {
        deepest = deepest.max(scopes.visit(source.grammar, node, ancestors.last()));
        for bytes in names_in(source, node, ancestors) {
            let name = source.text[bytes.clone()].to_owned();
            let line = node.start_position().row + source.text[node.start_byte()..bytes.start].matches('\n').count();
            let mut identifier =
                Identifier { name, line: line + 1, first: bytes.start + 1, last: bytes.end, ..Default::default() };
            if classify(source, &mut identifier, node, ancestors) {
                let declaration = declaration_of(source, &identifier, node, ancestors);
                identifier.binds = declaration.is_some_and(|it| !matches!(it, Declaration::Outer));
                identifier.scope = declaration.and_then(|it| scopes.declare(&identifier.name, it));
                if identifier.scope.is_none() {
                    to_look_up.push((found.len(), scopes.current));
                }
            }
            found.push(identifier);
        }
        deepest <= MAX_DEPTH
    });
    ensure!(deepest <= MAX_DEPTH, "The code is nested over {MAX_DEPTH} scopes deep.");
    for (index, start) in to_look_up {
        found[index].scope = Some(scopes.look_up(&found[index].name, found[index].first - 1, start));
    }
    for identifier in found.iter_mut().filter(|it| scopes.is_class(it.scope.unwrap_or(FILE))) {
        identifier.scope = None;
        identifier.member = true;
    }
    Ok(found)
}

/// The comments and Python's docstrings.
pub fn comments(source: &Parsed) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    source.walk(|node, ancestors| {
        let is_statement = ancestors.last().is_some_and(|parent| parent.kind() == "expression_statement");
        let is_docstring = source.grammar == Grammar::Python && node.kind() == "string" && is_statement;
        let is_comment = is_docstring || node.kind().ends_with("comment");
        if is_comment {
            found.push(node.byte_range());
        }
        !is_comment
    });
    found
}

/// An identifier's own bytes, the `*` of an import, or the names in a Rust macro's `"{name}"`.
fn names_in(source: &Parsed, node: Node, ancestors: &[Node]) -> Vec<Range<usize>> {
    let kind = node.kind();
    let text = source.text_of(node);
    if kind == "string_content" && kind_above(ancestors, 2) == "token_tree" {
        let placeholder = |(at, _): (usize, &str)| {
            let rest = &text[at + 1..];
            let length = rest.find(|c| !is_word(c))?;
            let start = node.start_byte() + at + 1;
            let is_name = length > 0 && rest[length..].starts_with(['}', ':']) && !text[..at].ends_with('{');
            is_name.then_some(start..start + length)
        };
        return text.match_indices('{').filter_map(placeholder).collect();
    }
    let is_wildcard = kind == "*" && matches!(kind_above(ancestors, 1), "wildcard_import" | "use_wildcard");
    let is_identifier = node.child_count() == 0 && kind.contains("identifier") && kind != "statement_identifier";
    Vec::from_iter((!text.is_empty() && (is_wildcard || is_identifier)).then(|| node.byte_range()))
}

fn declaration_of<'tree>(
    source: &Parsed,
    identifier: &Identifier,
    node: Node<'tree>,
    ancestors: &[Node<'tree>],
) -> Option<Declaration> {
    match (identifier.binds, source.grammar) {
        (true, Grammar::Python) => Some(Declaration::Function),
        (true, _) => Some(Declaration::Block(0)),
        (false, _) => scopes::declaration(source, node, ancestors),
    }
}

/// Fills in what the identifier is a member or an import of. Returns whether it is a variable.
fn classify(source: &Parsed, identifier: &mut Identifier, node: Node, ancestors: &[Node]) -> bool {
    let Some(&parent) = ancestors.last().filter(|_| node.kind() != "string_content") else { return true };
    let is_reexport = parent.kind() == "export_specifier" && is_field(parent, "name", node);
    let is_import =
        |it: &&Node| IMPORTS.contains(&it.kind()) || is_reexport && it.child_by_field_name("source").is_some();
    if let Some(&statement) = ancestors.iter().rev().take(MAX_IMPORT_DEPTH).find(is_import) {
        return match source.grammar {
            Grammar::Python => python_import(source, identifier, node, ancestors, statement),
            Grammar::Rust => rust_import(source, identifier, node, statement),
            _ => script_import(source, identifier, node, parent, statement),
        };
    }
    let is_last = node.end_byte() == parent.end_byte() || parent.kind() == "dotted_name";
    let before = source.text.get(parent.start_byte()..node.start_byte()).unwrap_or_default().trim_end();
    if ACCESSES.contains(&parent.kind()) && is_last && !before.is_empty() {
        identifier.member = true;
        identifier.object = Some(object_text(before));
    } else if parent.kind() == "token_tree" {
        in_macro(source, identifier, node, before);
    } else if parent.kind() == "export_specifier" && !is_reexport {
        identifier.member = true;
        identifier.object = Some("exports".into());
    } else if let Some((keyed, holder)) = key_of(source, node, ancestors) {
        identifier.member = true;
        identifier.key = keyed.kind() != "object_pattern";
        identifier.object = holder.map(object_text);
        return node.kind().starts_with("shorthand") || parent.kind().starts_with("shorthand");
    } else {
        let is_associated = matches!(kind_above(ancestors, 3), "impl_item" | "trait_item")
            && kind_above(ancestors, 2) == "declaration_list";
        let is_item = (is_associated || parent.kind() == "enum_variant") && is_field(parent, "name", node);
        identifier.member = is_item || parent.kind() != "field" && is_member(node, parent);
        identifier.key = parent.kind() == "jsx_attribute";
        identifier.module = required(source, node, ancestors);
    }
    !identifier.member
}

/// A macro's arguments are bare tokens, so the punctuation around a name has to tell.
fn in_macro(source: &Parsed, identifier: &mut Identifier, node: Node, before: &str) {
    let after = &source.text[node.end_byte()..];
    if before.ends_with("::") || before.ends_with('.') && !before.ends_with("..") {
        let path = before.rsplit(|c| !is_word(c) && c != ':' && c != '.').next().unwrap_or_default();
        identifier.member = true;
        identifier.object = Some(object_text(path));
    } else if after.starts_with(':') && !after.starts_with("::") && !before.ends_with('|') {
        identifier.member = true;
        identifier.key = true;
    }
}

/// For a key: the literal, pattern or argument list that it is in, and what that is assigned to or made of.
fn key_of<'text, 'tree>(
    source: &Parsed<'text>,
    node: Node,
    ancestors: &[Node<'tree>],
) -> Option<(Node<'tree>, Option<&'text str>)> {
    let parent = *ancestors.last()?;
    let is_key = match parent.kind() {
        "keyword_argument" | "field_pattern" | "method_definition" => is_field(parent, "name", node),
        "field" => is_field(parent, "name", node) && parent.start_byte() == node.start_byte(),
        "pair" | "pair_pattern" => node.kind() == "property_identifier",
        "field_initializer" => node.kind() == "field_identifier",
        "literal_element" => {
            let pair = above(ancestors, 2)?;
            let literal_type = above(ancestors, 4).and_then(|literal| literal.child_by_field_name("type"));
            let is_map = literal_type.is_some_and(|it| it.kind() == "map_type");
            pair.kind() == "keyed_element" && pair.start_byte() == node.start_byte() && !is_map
        }
        kind => kind.starts_with("shorthand") || node.kind().starts_with("shorthand"),
    };
    let level = (1..=3).find(|level| is_key && KEYED.contains(&kind_above(ancestors, *level)))?;
    let (keyed, around) = (above(ancestors, level)?, above(ancestors, level + 1)?);
    let holder = match (keyed.kind(), kind_above(ancestors, level + 2)) {
        ("struct_pattern", _) => keyed.child_by_field_name("type"),
        ("object_pattern", _) => around.child_by_field_name("value"),
        ("table_constructor", "assignment_statement") => above(ancestors, level + 2)?.named_child(0),
        ("table_constructor", "return_statement") if ancestors.len() == level + 3 => {
            return Some((keyed, Some("exports")));
        }
        _ => ["left", "name", "function", "type"].iter().find_map(|field| around.child_by_field_name(field)),
    };
    Some((keyed, holder.map(|holder| source.text_of(holder))))
}

/// The module in `const name = require("module")`, or in Lua's `local name = require("module")`.
fn required(source: &Parsed, node: Node, ancestors: &[Node]) -> Option<String> {
    let parent = *ancestors.last()?;
    let value = match parent.kind() {
        "variable_declarator" if is_field(parent, "name", node) => parent.child_by_field_name("value")?,
        "variable_list" => above(ancestors, 2)?.named_child(1)?,
        _ => return None,
    };
    let argument = source.text_of(value).strip_prefix("require")?.trim_matches(['(', ')', ' ']);
    let module = argument.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    (!module.contains(['"', '\''])).then(|| module.to_owned())
}

fn python_import(
    source: &Parsed,
    identifier: &mut Identifier,
    node: Node,
    ancestors: &[Node],
    statement: Node,
) -> bool {
    let aliased = ancestors.iter().rev().take(2).find(|it| it.kind() == "aliased_import");
    let original = aliased.and_then(|it| it.child_by_field_name("name")).unwrap_or(node);
    let original = source.text_of(original).to_owned();
    let is_bound = aliased.is_none_or(|it| is_field(*it, "alias", node));
    let module = statement.child_by_field_name("module_name");
    if statement.kind() == "import_statement" {
        // `import a.b` binds `a`.
        identifier.binds = is_bound && !source.text[..node.start_byte()].ends_with('.');
        identifier.module = identifier.binds.then_some(original);
    } else if module.is_none_or(|module| module.end_byte() <= node.start_byte()) {
        identifier.binds = is_bound;
        identifier.module = Some(module.map_or("__future__", |module| source.text_of(module)).to_owned());
        identifier.imported = Some(original);
    }
    identifier.binds
}

fn script_import(source: &Parsed, identifier: &mut Identifier, node: Node, parent: Node, statement: Node) -> bool {
    let from = statement.child_by_field_name("source").or(parent.child_by_field_name("source"));
    identifier.module = from.map(|from| source.text_of(from).trim_matches(['"', '\'']).to_owned());
    identifier.imported = parent.child_by_field_name("name").map(|name| source.text_of(name).to_owned());
    let is_bound = parent.child_by_field_name("alias").is_none_or(|alias| alias.id() == node.id());
    identifier.binds = is_bound && parent.kind() != "export_specifier";
    identifier.binds
}

/// In `use a::{b, c::d as e}`, the path that leads to `e` is `a::c::d as `.
fn rust_import(source: &Parsed, identifier: &mut Identifier, node: Node, statement: Node) -> bool {
    let start = statement.child_by_field_name("argument").unwrap_or(node).start_byte();
    let mut path = String::new();
    let mut groups = Vec::new();
    for c in source.text.get(start..node.start_byte()).unwrap_or_default().chars() {
        match c {
            '{' => groups.push(path.len()),
            '}' => groups.truncate(groups.len().saturating_sub(1)),
            ',' => path.truncate(groups.last().copied().unwrap_or(0)),
            _ => path.push(c),
        }
    }
    let whole = path.split_once(" as ").map_or_else(|| path.clone() + &identifier.name, |(it, _)| it.to_owned());
    let whole: String = whole.split_whitespace().collect();
    let Some((module, imported)) = whole.rsplit_once("::") else { return true };
    let after = source.text[node.end_byte()..].trim_start();
    identifier.module = Some(module.to_owned());
    identifier.imported = Some(imported.to_owned());
    identifier.binds = !after.starts_with("::") && !after.starts_with("as ");
    identifier.binds
}

/// The parent is one level above.
fn above<'tree>(ancestors: &[Node<'tree>], levels: usize) -> Option<Node<'tree>> {
    ancestors.get(ancestors.len().checked_sub(levels)?).copied()
}

fn kind_above<'tree>(ancestors: &[Node<'tree>], levels: usize) -> &'tree str {
    above(ancestors, levels).map_or("", |node| node.kind())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn object_text(text: &str) -> String {
    crate::text::tail(text.trim_end_matches(['.', ':', '?']).trim_end(), MAX_OBJECT_BYTES).to_owned()
}
