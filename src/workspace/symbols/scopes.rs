//! Lexical scopes: which nodes open one, which identifiers declare a variable, and where a name is looked up.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::parse::{Grammar, Parsed, is_field};

/// Looking a name up takes a step for each scope around it.
pub(super) const MAX_DEPTH: usize = 1000;
/// The number of the scope that is the whole file.
pub(super) const FILE: usize = 0;

#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "block", "statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body", "class",
    "class_declaration", "interface_declaration", "type_alias_declaration", "impl_item", "struct_item", "enum_item",
    "trait_item", "if_expression", "while_expression", "for_expression", "match_arm", "if_statement",
    "expression_switch_statement", "type_switch_statement", "expression_case", "type_case", "default_case",
    "communication_case", "repeat_statement",
];
/// Besides the kinds that end in `_pattern`, these stand between a declaration and the names that it declares.
#[rustfmt::skip]
const TARGETS: &[&str] = &[
    "pattern_list", "as_pattern_target", "typed_parameter", "variable_list", "expression_list", "tuple", "list",
    "parenthesized_expression",
];
/// The ends of the kinds that declare what their field `name` holds.
const DEFINITIONS: &[&str] = &["_definition", "_declaration", "_item", "_signature", "_spec", "type_alias", "_module"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Function,
    Block,
    /// A Python class, whose names the functions inside it don't see.
    Class,
}

struct Scope {
    kind: Kind,
    node: usize,
    end: usize,
    parent: usize,
    depth: usize,
    /// The part of the node that is evaluated in the scope around it, such as Python's default values.
    outside: Range<usize>,
}

/// Where an identifier declares its name.
#[derive(Clone, Copy)]
pub(super) enum Declaration {
    /// In the innermost scope, from this byte on.
    Block(usize),
    /// In the whole of the innermost function.
    Function,
    /// In the scope around the node with this id, which may be a scope itself.
    Around(usize),
    /// Nowhere: it assigns to whatever has the name, be it a new global.
    Assignment,
    /// Python's `global` and `nonlocal`, after which an assignment declares nothing.
    Outer,
}

pub(super) struct Scopes {
    all: Vec<Scope>,
    pub current: usize,
    /// The byte from which each name is visible in its scope.
    declared: HashMap<(usize, String), usize>,
    outer: HashSet<(usize, String)>,
}

impl Scopes {
    pub fn new() -> Self {
        let file = Scope { kind: Kind::Function, node: 0, end: usize::MAX, parent: FILE, depth: 0, outside: 0..0 };
        Self { all: vec![file], current: FILE, declared: HashMap::new(), outer: HashSet::new() }
    }

    /// Follows a walk to `node`, and gives the depth of the scope there.
    pub fn visit(&mut self, grammar: Grammar, node: Node, parent: Option<&Node>) -> usize {
        while self.all[self.current].end <= node.start_byte() {
            self.current = self.all[self.current].parent;
        }
        if let Some(kind) = opens(grammar, node, parent) {
            let depth = self.all[self.current].depth + 1;
            let outside = outside(grammar, node).unwrap_or(0..0);
            self.all.push(Scope { kind, node: node.id(), end: node.end_byte(), parent: self.current, depth, outside });
            self.current = self.all.len() - 1;
        }
        self.all[self.current].depth
    }

    /// The scope that now has the name. `None` where the name still has to be looked up.
    pub fn declare(&mut self, name: &str, declaration: Declaration) -> Option<usize> {
        let mut scope = self.current;
        let mut visible_from = 0;
        match declaration {
            Declaration::Block(from) => visible_from = from,
            Declaration::Function => {
                while self.all[scope].kind == Kind::Block {
                    scope = self.all[scope].parent;
                }
            }
            Declaration::Around(node) if self.all[scope].node == node => scope = self.all[scope].parent,
            Declaration::Around(_) => {}
            Declaration::Assignment => return None,
            Declaration::Outer => {
                self.outer.insert((scope, name.to_owned()));
            }
        }
        let key = (scope, name.to_owned());
        if self.outer.contains(&key) {
            return None;
        }
        self.declared.entry(key).or_insert(visible_from);
        Some(scope)
    }

    /// The scope that has the name which is used at `byte`, inside the scope `start`.
    pub fn look_up(&self, name: &str, byte: usize, start: usize) -> usize {
        let mut key = (start, name.to_owned());
        let mut is_innermost = true;
        while key.0 != FILE {
            let scope = &self.all[key.0];
            if !scope.outside.contains(&byte) {
                let is_visible = is_innermost || scope.kind != Kind::Class;
                if is_visible && self.declared.get(&key).is_some_and(|from| *from <= byte) {
                    break;
                }
                is_innermost = false;
            }
            key.0 = scope.parent;
        }
        key.0
    }

    pub fn is_class(&self, scope: usize) -> bool {
        self.all[scope].kind == Kind::Class
    }
}

fn opens(grammar: Grammar, node: Node, parent: Option<&Node>) -> Option<Kind> {
    let kind = node.kind();
    if node.child_count() == 0 {
        None
    } else if matches!(kind, "arrow_function" | "lambda") || node.child_by_field_name("parameters").is_some() {
        Some(Kind::Function)
    } else if kind == "class_definition" {
        Some(Kind::Class)
    } else if grammar == Grammar::Python {
        (kind.ends_with("_comprehension") || kind == "generator_expression").then_some(Kind::Block)
    } else {
        // Lua's `until` sees the variables of its loop's body.
        let is_repeated = kind == "block" && parent.is_some_and(|parent| parent.kind() == "repeat_statement");
        (BLOCKS.contains(&kind) && !is_repeated).then_some(Kind::Block)
    }
}

fn outside(grammar: Grammar, node: Node) -> Option<Range<usize>> {
    match (grammar, node.kind()) {
        (Grammar::Python, "function_definition" | "class_definition" | "lambda") => {
            Some(node.start_byte()..node.child_by_field_name("body")?.start_byte())
        }
        (Grammar::Python, _) => {
            let first_loop = node.children(&mut node.walk()).find(|child| child.kind() == "for_in_clause")?;
            Some(first_loop.child_by_field_name("right")?.byte_range())
        }
        (Grammar::Rust, "if_expression") => Some(node.child_by_field_name("alternative")?.byte_range()),
        _ => None,
    }
}

/// How the identifier `node` declares its name, if it does.
pub(super) fn declaration<'tree>(source: &Parsed, node: Node<'tree>, ancestors: &[Node<'tree>]) -> Option<Declaration> {
    let mut outer = ancestors.iter().rev().copied().peekable();
    let mut child = node;
    let mut parent = outer.next()?;
    loop {
        let kind = parent.kind();
        // Python's `case x` captures, and `case x()` doesn't.
        let is_capture = kind == "dotted_name" && parent.child_count() == 1 && outer.peek()?.kind() != "class_pattern";
        if !(is_capture || TARGETS.contains(&kind) || kind.ends_with("_pattern") && kind != "as_pattern") {
            break;
        }
        if ["type", "right", "key", "condition"].iter().any(|field| is_field(parent, field, child)) {
            return None;
        }
        child = parent;
        parent = outer.next()?;
    }
    let is_at = |field: &str| is_field(parent, field, child);
    // In a Rust pattern, a name with a capital is a constant or a variant.
    if source.grammar == Grammar::Rust && !is_at("name") && source.text_of(node).starts_with(char::is_uppercase) {
        return None;
    }
    let in_declaration = outer.next().is_some_and(|node| node.kind() == "variable_declaration");
    let is_lua_target = child.kind() == "variable_list";
    let whole_block = Declaration::Block(0);
    let afterwards = Declaration::Block(parent.end_byte());
    let after_value = Declaration::Block(parent.child_by_field_name("value").unwrap_or(parent).end_byte());
    let text = source.text_of(parent);
    Some(match parent.kind() {
        "global_statement" | "nonlocal_statement" => Declaration::Outer,
        "assignment" | "augmented_assignment" | "for_statement" if is_at("left") => Declaration::Function,
        "named_expression" | "as_pattern" if is_at("name") || is_at("alias") => Declaration::Function,
        "case_clause" => Declaration::Function,
        "parameters" | "lambda_parameters" | "formal_parameters" | "closure_parameters" => whole_block,
        "default_parameter" | "typed_default_parameter" | "type_parameter" if is_at("name") => whole_block,
        "function_expression" | "generator_function" | "class" if is_at("name") => whole_block,
        "parameter" | "required_parameter" | "optional_parameter" | "match_arm" if is_at("pattern") => whole_block,
        "arrow_function" | "catch_clause" if is_at("parameter") => whole_block,
        "for_in_clause" if is_at("left") => whole_block,
        "for_in_statement" if is_at("left") && parent.child_by_field_name("kind").is_some() => whole_block,
        "variable_declarator" if is_at("name") && in_declaration => Declaration::Function,
        "variable_declarator" if is_at("name") => whole_block,
        "let_declaration" | "for_numeric_clause" if is_at("pattern") || is_at("name") => afterwards,
        "let_condition" | "for_expression" | "type_switch_statement" if is_at("pattern") || is_at("alias") => {
            after_value
        }
        "short_var_declaration" | "range_clause" | "receive_statement" if is_at("left") && text.contains(":=") => {
            afterwards
        }
        "assignment_statement" if is_lua_target && !in_declaration => Declaration::Assignment,
        "assignment_statement" | "variable_declaration" | "for_generic_clause" if is_lua_target => afterwards,
        "function_declaration" if source.grammar == Grammar::Lua && !text.starts_with("local") => {
            Declaration::Assignment
        }
        kind if is_at("name") && DEFINITIONS.iter().any(|end| kind.ends_with(end)) => Declaration::Around(parent.id()),
        _ => return None,
    })
}
