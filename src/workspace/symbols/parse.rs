//! The grammars, and a text with its syntax tree.

use std::ops::ControlFlow;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use tokio_util::sync::CancellationToken;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

/// The largest text that is parsed. A tree takes some thirty times the text's size.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// Error recovery can take quadratic time on text that is not code at all.
const MAX_PARSE_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grammar {
    Python,
    Rust,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Lua,
}

impl FromStr for Grammar {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "python" => Self::Python,
            "rust" => Self::Rust,
            "javascript" => Self::JavaScript,
            "typescript" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            "lua" => Self::Lua,
            _ => bail!(
                "There is no grammar {name:?}. Use python, rust, javascript, typescript, tsx, go or lua \
                 (or, for syntax errors alone, json or toml)."
            ),
        })
    }
}

impl Grammar {
    fn language(self) -> Language {
        Language::new(match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Lua => tree_sitter_lua::LANGUAGE,
        })
    }
}

#[derive(Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct SyntaxError {
    pub line: usize,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn at(node: Node, message: impl Into<String>) -> Self {
        Self { line: node.start_position().row + 1, message: message.into() }
    }
}

/// A text with its syntax tree.
pub(crate) struct Parsed<'a> {
    pub(super) text: &'a str,
    pub(super) grammar: Grammar,
    pub(super) tree: Tree,
}

impl<'a> Parsed<'a> {
    pub fn parse(text: &'a str, grammar: Grammar, cancel: &CancellationToken) -> Result<Self> {
        check_size(text)?;
        let mut parser = Parser::new();
        parser.set_language(&grammar.language())?;
        let deadline = Instant::now() + MAX_PARSE_TIME;
        let mut progress = |_: &ParseState| match cancel.is_cancelled() || Instant::now() > deadline {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let tree = parser
            .parse_with_options(&mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(), None, Some(options))
            .ok_or_else(|| anyhow!("Parsing was interrupted, or took over {} s.", MAX_PARSE_TIME.as_secs()))?;
        Ok(Self { text, grammar, tree })
    }

    /// Visits nodes in source order, each with its ancestors, root first. `visit` says whether to go inside.
    pub(super) fn walk<'tree>(&'tree self, mut visit: impl FnMut(Node<'tree>, &[Node<'tree>]) -> bool) {
        let mut cursor = self.tree.walk();
        let mut ancestors = Vec::new();
        loop {
            let node = cursor.node();
            if visit(node, &ancestors) && cursor.goto_first_child() {
                ancestors.push(node);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                ancestors.pop();
            }
        }
    }

    pub(super) fn text_of(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

pub fn check_size(text: &str) -> Result<()> {
    ensure!(text.len() <= MAX_TEXT_BYTES, "The text is over {} MB, too large to parse.", MAX_TEXT_BYTES >> 20);
    Ok(())
}

pub fn is_member(node: Node, parent: Node) -> bool {
    let field = match parent.kind() {
        "attribute" => "attribute",
        "dot_index_expression" => "field",
        "method_index_expression" => "method",
        "keyword_argument" | "field" => "name",
        _ => return matches!(node.kind(), "field_identifier" | "property_identifier" | "private_property_identifier"),
    };
    is_field(parent, field, node)
}

pub fn is_field(parent: Node, field: &str, child: Node) -> bool {
    parent.children_by_field_name(field, &mut parent.walk()).any(|node| node.id() == child.id())
}
