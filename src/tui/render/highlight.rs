//! Colours code a line at a time. The grammars load with the first block that names a language.

use std::sync::LazyLock;

use ratatui_core::style::{Color, Style};
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::rows::{Span, plain, span};
use super::styles::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN};

/// Grammars can take seconds on a minified line.
const MAX_LINE_BYTES: usize = 1000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first scope that matches decides.
static THEME: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let keyword = PLAIN.fg(Color::Magenta);
    let styles = [
        ("comment", DIM),
        ("string", GOOD),
        ("constant", ACCENT),
        ("keyword.operator", PLAIN),
        ("keyword", keyword),
        ("storage", keyword),
        ("entity.name.tag", keyword),
        ("entity.name", BOLD),
        ("support", ACCENT),
        ("markup.inserted", GOOD),
        ("markup.deleted", BAD),
        ("markup.heading", BOLD),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

#[derive(Clone)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    pub fn new(language: &str) -> Self {
        let language = if matches!(language, "shell" | "console") { "bash" } else { language };
        let grammar =
            Some(language).filter(|name| !name.is_empty()).and_then(|name| GRAMMARS.find_syntax_by_token(name));
        Self(grammar.map(|grammar| (ParseState::new(grammar), ScopeStack::new())))
    }

    pub fn line(&mut self, line: &str) -> Vec<Span> {
        self.coloured(line).unwrap_or_else(|| vec![plain(line)])
    }

    /// `None` where the language is unknown or the line too long.
    pub fn coloured(&mut self, line: &str) -> Option<Vec<Span>> {
        let (parser, scopes) = self.0.as_mut().filter(|_| line.len() <= MAX_LINE_BYTES)?;
        let mut spans = Vec::new();
        let mut start = 0;
        for (offset, operation) in parser.parse_line(&format!("{line}\n"), &GRAMMARS).ok()? {
            let end = offset.min(line.len());
            if end > start {
                spans.push(span(line.get(start..end)?, style_of(scopes)));
                start = end;
            }
            scopes.apply(&operation).ok()?;
        }
        spans.push(span(line.get(start..)?, style_of(scopes)));
        Some(spans)
    }
}

fn style_of(scopes: &ScopeStack) -> Style {
    let styled = |scope: &Scope| THEME.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(styled).map_or(PLAIN, |(_, style)| *style)
}
