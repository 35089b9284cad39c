//! Lists what a source text defines, and where a name occurs. Variables inside functions are left out.
//!
//! This matches node kinds instead of running the grammars' tag queries, which take tens of
//! milliseconds to compile and know neither parents nor decorators.

use std::ops::Range;

use tree_sitter::Node;

use super::parse::{Grammar, Parsed, is_member};

#[derive(Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Definition {
    pub name: String,
    pub kind: &'static str,
    /// The line of the name.
    pub line: usize,
    /// Decorators, attributes and `export` are included; comments above are not.
    pub first_line: usize,
    pub last_line: usize,
    /// The enclosing definition, or the type or table that a method belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(skip)]
    pub name_start: usize,
}

/// One place where an identifier appears in code.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Occurrence {
    pub line: usize,
    pub bytes: Range<usize>,
    /// The outline has a definition with its name here.
    pub definition: bool,
    /// The identifier names a part of something else: `x.name`, a key, a keyword argument.
    pub member: bool,
}

/// A definition that the walk is inside of.
struct Scope {
    end: usize,
    name: String,
    kind: &'static str,
}

/// Deeper in the tree, a definition's extent leaves out the attributes before it.
const MAX_ATTRIBUTED_DEPTH: usize = 100;
/// Nodes that belong to the definition that they hold.
const WRAPPERS: [&str; 9] = [
    "decorated_definition",
    "export_statement",
    "ambient_declaration",
    "lexical_declaration",
    "variable_declaration",
    "type_declaration",
    "const_declaration",
    "var_declaration",
    "expression_statement",
];
const FUNCTION_VALUES: [&str; 6] =
    ["arrow_function", "function_expression", "generator_function", "function_definition", "func_literal", "lambda"];

/// The definitions in source order.
pub fn outline(source: &Parsed) -> Vec<Definition> {
    let mut definitions = Vec::new();
    let mut scopes: Vec<Scope> = Vec::new();
    // Where the outermost function around the current node ends, be it anonymous.
    let mut function_end = 0;
    source.walk(|node, ancestors| {
        if !node.is_named() {
            return false;
        }
        while scopes.last().is_some_and(|scope| scope.end <= node.start_byte()) {
            scopes.pop();
        }
        let is_local = node.start_byte() < function_end;
        if let Some((kind, targets)) = defines(source, node).filter(|(kind, _)| !(is_local && *kind == "variable")) {
            let scope = scopes.last();
            let found: Vec<_> = targets
                .into_iter()
                .filter_map(|target| describe(source, node, ancestors, kind, target, scope))
                .collect();
            if let Some(last) = found.last().filter(|_| node.kind() != "enum_body") {
                scopes.push(Scope { end: node.end_byte(), name: last.name.clone(), kind: last.kind });
                if matches!(last.kind, "function" | "method") {
                    function_end = function_end.max(node.end_byte());
                }
            }
            definitions.extend(found);
        } else if node.kind() == "impl_item" {
            let name = node.child_by_field_name("type").map(|target| type_name(source, target)).unwrap_or_default();
            scopes.push(Scope { end: node.end_byte(), name, kind: "type" });
        } else if FUNCTION_VALUES.contains(&node.kind()) {
            function_end = function_end.max(node.end_byte());
        }
        true
    });
    definitions
}

/// What kind of thing `node` defines, and the nodes that name it.
fn defines<'tree>(source: &Parsed, node: Node<'tree>) -> Option<(&'static str, Vec<Node<'tree>>)> {
    let field = |name| node.child_by_field_name(name);
    let by_value = |value: Option<Node>| match value.map(|value| value.kind()) {
        Some(kind) if FUNCTION_VALUES.contains(&kind) => "function",
        Some("class") => "class",
        _ => "variable",
    };
    let assigned = |target, value| Some((by_value(field(value)), listed(field(target)?)));
    let kind = match node.kind() {
        "function_definition" | "function_declaration" | "generator_function_declaration" => "function",
        "function_item" | "function_signature_item" | "function_signature" => "function",
        "method_definition" | "method_declaration" | "method_signature" => "method",
        "abstract_method_signature" | "method_elem" => "method",
        "class_definition" | "class_declaration" | "abstract_class_declaration" => "class",
        "struct_item" | "enum_item" | "union_item" | "type_item" | "associated_type" | "trait_item" => "type",
        "interface_declaration" | "enum_declaration" | "type_alias_declaration" => "type",
        "type_spec" | "type_alias" => "type",
        "mod_item" | "internal_module" => "module",
        "macro_definition" => "macro",
        "const_item" | "static_item" | "enum_variant" | "const_spec" | "var_spec" => "variable",
        "field_declaration" | "property_signature" | "enum_assignment" | "enum_body" => "variable",
        "variable_declarator" if field("value").is_some_and(|value| is_import(source, value)) => return None,
        "variable_declarator" | "public_field_definition" => by_value(field("value")),
        "field_definition" => return assigned("property", "value"),
        "type_alias_statement" => return Some(("type", vec![field("left")?.named_child(0)?])),
        "assignment" => return assigned("left", "right"),
        "assignment_expression" => return assigned("left", "right").filter(|(kind, _)| *kind != "variable"),
        "pair" => return assigned("key", "value").filter(|(kind, _)| *kind != "variable"),
        "field" => return assigned("name", "value").filter(|(kind, _)| *kind != "variable"),
        "assignment_statement" if source.grammar == Grammar::Lua => {
            let value = node.named_child(1)?.named_child(0).filter(|value| !is_import(source, *value))?;
            return Some((by_value(Some(value)), listed(node.named_child(0)?)));
        }
        _ => return None,
    };
    Some((kind, node.children_by_field_name("name", &mut node.walk()).collect()))
}

fn describe(
    source: &Parsed,
    node: Node,
    ancestors: &[Node],
    kind: &'static str,
    target: Node,
    scope: Option<&Scope>,
) -> Option<Definition> {
    let part = |names: &[&str]| names.iter().find_map(|name| target.child_by_field_name(name));
    let (name, table) = match target.kind() {
        "dot_index_expression" | "method_index_expression" | "member_expression" => {
            (part(&["field", "method", "property"])?, part(&["table", "object"]))
        }
        _ => (target, None),
    };
    if name.child_count() > 0 || !name.kind().contains("identifier") {
        return None;
    }
    let receiver = node.child_by_field_name("receiver").and_then(|list| list.named_child(0));
    let receiver = receiver.and_then(|receiver| receiver.child_by_field_name("type"));
    let owner = table.map(|table| source.text_of(table).to_owned()).or(receiver.map(|node| type_name(source, node)));
    let is_method = target.kind() == "method_index_expression"
        || kind == "function" && scope.is_some_and(|scope| matches!(scope.kind, "class" | "type"));
    let (first_line, last_line) = extent(node, ancestors);
    Some(Definition {
        name: source.text_of(name).to_owned(),
        kind: if is_method { "method" } else { kind },
        line: name.start_position().row + 1,
        first_line,
        last_line,
        parent: owner.or_else(|| scope.map(|scope| scope.name.clone())),
        name_start: name.start_byte(),
    })
}

/// `Cart` for `*Cart`, `&'a mut shop::Cart<T>` and `Cart[T]`.
fn type_name(source: &Parsed, node: Node) -> String {
    let bare = source.text_of(node).split(['<', '[']).next().unwrap_or_default();
    bare.rsplit([' ', '*', '&', ':']).next().unwrap_or_default().to_owned()
}

/// `local x = require("x")` brings in a definition, and is not one.
fn is_import(source: &Parsed, value: Node) -> bool {
    source.text_of(value).strip_prefix("require").is_some_and(|rest| rest.starts_with(['(', ' ', '"', '\'']))
}

/// Every identifier that is exactly `name`. Comments and strings hold no identifiers, but for interpolations.
pub fn occurrences(source: &Parsed, name: &str) -> Vec<Occurrence> {
    let definitions = outline(source);
    let mut defined: Vec<usize> = definitions.iter().map(|definition| definition.name_start).collect();
    defined.sort_unstable();
    let mut found = Vec::new();
    source.walk(|node, ancestors| {
        if node.child_count() == 0 && node.kind().contains("identifier") && source.text_of(node) == name {
            found.push(Occurrence {
                line: node.start_position().row + 1,
                bytes: node.byte_range(),
                definition: defined.binary_search(&node.start_byte()).is_ok(),
                member: ancestors.last().is_some_and(|parent| is_member(node, *parent)),
            });
        }
        true
    });
    found
}

/// The several targets of `a, b = 1, 2`, or the only one.
fn listed(target: Node) -> Vec<Node> {
    match target.kind() {
        "pattern_list" | "tuple_pattern" | "variable_list" => target.named_children(&mut target.walk()).collect(),
        _ => vec![target],
    }
}

/// The first and last line of a definition, with what wraps it and the attributes before it.
fn extent(node: Node, ancestors: &[Node]) -> (usize, usize) {
    let (mut whole, mut outer) = (node, ancestors.iter().rev().peekable());
    // Of a group such as Go's `const ( … )`, each member stands for itself.
    let holds_one = |wrapper: &Node| !wrapper.kind().ends_with("declaration") || wrapper.named_child_count() == 1;
    while let Some(wrapper) = outer.next_if(|parent| WRAPPERS.contains(&parent.kind()) && holds_one(parent)) {
        whole = *wrapper;
    }
    let mut first = whole;
    // Finding a sibling costs a walk from the root, so only kinds that can have attributes look for them.
    let is_item = whole.kind().ends_with("_item") || matches!(whole.kind(), "method_definition" | "macro_definition");
    if is_item && ancestors.len() < MAX_ATTRIBUTED_DEPTH {
        let mut previous = whole.prev_named_sibling();
        while let Some(node) = previous.filter(|node| node.is_extra() || is_attribute(*node)) {
            first = if node.is_extra() { first } else { node };
            previous = node.prev_named_sibling();
        }
    }
    let end = whole.end_position();
    (first.start_position().row + 1, end.row + usize::from(end.column > 0))
}

fn is_attribute(node: Node) -> bool {
    matches!(node.kind(), "attribute_item" | "decorator")
}
