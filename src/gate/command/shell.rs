//! Parses a line of bash, within limits that keep the parser from running for ever.

use brush_parser::ast::Program;
use brush_parser::{Parser, ParserOptions};

/// No longer line can be run.
pub const MAX_BYTES: usize = 128 * 1024;
const MAX_NESTING: usize = 12;
/// Brackets and keywords that may open a level. Quotes can fool the count of levels, but not this one.
const MAX_OPENINGS: usize = 1000;
/// Each nested `case` doubles the parser's time.
const MAX_CASES: usize = 8;

pub fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, tilde_expansion_after_colon: true, ..Default::default() }
}

/// `None` for a line that is not bash, or that the parser can't be trusted with.
pub fn parse(line: &str) -> Option<Program> {
    if !is_within_limits(line) || !has_plain_documents(line) {
        return None;
    }
    Parser::new(format!("{line}\n").as_bytes(), &options()).parse_program().ok()
}

/// The parser recurses, so depth is bounded before it runs. Bash and the parser disagree on odd white space.
fn is_within_limits(line: &str) -> bool {
    if line.len() > MAX_BYTES || line.chars().any(|c| c.is_control() && !matches!(c, '\n' | '\t')) {
        return false;
    }
    let (mut depth, mut deepest, mut openings) = (0usize, 0, 0);
    for byte in line.bytes() {
        match byte {
            b'(' | b'{' | b'[' => (depth, openings) = (depth + 1, openings + 1),
            b')' | b'}' | b']' => depth = depth.saturating_sub(1),
            b'`' | b'!' => openings += 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    let opens = |word: &&str| ["if", "while", "until", "for", "case", "coproc", "function"].contains(word);
    openings += line.split(|c: char| !c.is_ascii_alphabetic()).filter(opens).count();
    let cases = line.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| *word == "case").count();
    deepest <= MAX_NESTING && openings <= MAX_OPENINGS && cases <= MAX_CASES
}

/// At most one here-document, with a plain word for its end and no expansion near it. On an odd one, such as `<<''`,
/// the parser's tokenizer loops and allocates for ever.
fn has_plain_documents(line: &str) -> bool {
    if ["<<<<", "\\<<", "<\\\n"].iter().any(|odd| line.contains(odd)) {
        return false;
    }
    let line = line.replace("<<<", " ");
    let Some((before, rest)) = line.split_once("<<") else { return true };
    let header = rest.split('\n').next().unwrap_or_default();
    let end = header.strip_prefix('-').unwrap_or(header).split(' ').find(|word| !word.is_empty()).unwrap_or_default();
    let end = ['\'', '"'].iter().find_map(|&quote| end.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(end);
    !end.is_empty()
        && end.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !rest.contains("<<")
        && !before.contains(['$', '`'])
        && !header.contains(['$', '`', '\\'])
}
