//! The Markdown inside one line: emphasis, code and links.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui_core::style::{Modifier, Style};

use super::rows::{Span, span};
use super::styles::{ACCENT, DIM};

pub fn spans(text: &str, base: Style) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    let mut styles = vec![base];
    let mut links = Vec::new();
    let source = as_paragraph(text);
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        let style = styles.last().copied().unwrap_or(base);
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links.push((dest_url, spans.len()));
                styles.push(style.add_modifier(Modifier::UNDERLINED));
            }
            Event::Start(tag) => styles.push(style.add_modifier(match tag {
                Tag::Strong => Modifier::BOLD,
                Tag::Emphasis => Modifier::ITALIC,
                Tag::Strikethrough => Modifier::CROSSED_OUT,
                _ => Modifier::empty(),
            })),
            Event::End(tag) => {
                styles.pop();
                // The address is always shown, so a link can't hide where it leads.
                if matches!(tag, TagEnd::Link | TagEnd::Image)
                    && let Some((address, start)) = links.pop()
                    && spans[start..].iter().flat_map(|span| span.content.bytes()).ne(address.bytes())
                {
                    spans.push(span(format!(" ({address})"), DIM));
                }
            }
            Event::Code(code) => spans.push(span(code, style.patch(ACCENT))),
            Event::Text(text) | Event::InlineHtml(text) => spans.push(span(text, style)),
            _ => {}
        }
    }
    if let Some(first) = spans.first_mut() {
        first.content = first.content.trim_start_matches(NO_BLOCK).to_owned().into();
    }
    spans
}

/// Whether more text could no longer change how `text` is drawn.
pub fn is_settled(text: &str) -> bool {
    let may_open = |event| matches!(event, Event::Text(text) if text.contains(['*', '`', '[', '~']) || &*text == "_");
    !Parser::new_ext(&as_paragraph(text), Options::ENABLE_STRIKETHROUGH).any(may_open)
}

/// A space to the rules for emphasis, but not to those that start a list, a quote or a heading.
const NO_BLOCK: char = '\u{2009}';

fn as_paragraph(text: &str) -> String {
    format!("{NO_BLOCK}{}", text.replace('\r', "␍"))
}
