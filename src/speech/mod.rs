//! Takes the `<speak>` and `<detail>` tags out of a streamed reply, and picks the sentences to speak.
//!
//! Both parts are shown, so nothing is lost where nobody can hear. Each character is judged on its
//! own, which makes the result the same wherever the stream is split.

mod sentences;

use sentences::Sentences;

/// Held back while it could still become a tag.
const MAX_TAG_BYTES: usize = 16;
const TAG_NAMES: [&str; 3] = ["speak", "detail", "details"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpeechPiece {
    Text(String),
    Speech(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Part {
    #[default]
    Untagged,
    Speak,
    Detail,
}

/// A run of backticks or tildes.
#[derive(Clone, Copy)]
struct Marks {
    mark: char,
    count: usize,
    starts_line: bool,
}

impl Marks {
    fn is_fence(self) -> bool {
        self.starts_line && self.count >= 3
    }
}

#[derive(Default)]
pub struct SpeechFilter {
    /// Only with the voice on.
    sentences: Option<Sentences>,
    part: Part,
    /// A tag was accepted, so others belong to the reply's form too.
    is_tagged: bool,
    /// Opening tags that were shown as text, whose closing tags must be shown as well.
    quoted_tags: usize,
    held: String,
    after_tag: bool,
    has_text: bool,
    line_has_text: bool,
    trailing_newlines: usize,
    /// The run being read, and the run that opened the code we are in.
    marks: Option<Marks>,
    code: Option<Marks>,
    pieces: Vec<SpeechPiece>,
}

impl SpeechFilter {
    pub fn new(voice: bool) -> Self {
        Self { sentences: voice.then(Sentences::default), ..Self::default() }
    }

    pub fn push(&mut self, chunk: &str) -> Vec<SpeechPiece> {
        chunk.chars().for_each(|c| self.read(c));
        std::mem::take(&mut self.pieces)
    }

    pub fn finish(mut self) -> Vec<SpeechPiece> {
        let is_cut_tag = self.is_tagged && self.held.starts_with("</");
        if !is_cut_tag {
            self.release();
        }
        self.pieces.extend(self.sentences.into_iter().flat_map(Sentences::finish).map(SpeechPiece::Speech));
        self.pieces
    }

    fn read(&mut self, c: char) {
        if !self.held.is_empty() {
            let (closes, name) = split_tag(&self.held);
            // Models also forget the `>`.
            if matches!(c, '>' | '<' | '\n') && TAG_NAMES.contains(&name.as_str()) && self.accept(closes, &name) {
                self.held.clear();
                if c != '<' {
                    return;
                }
            } else if could_be_tag(&format!("{}{c}", self.held)) {
                return self.held.push(c);
            }
            self.release();
        }
        self.follow_code(c);
        if c == '<' && self.code.is_none() { self.held.push(c) } else { self.show(c) }
    }

    /// With the voice off, only a reply that opens with a tag is taken to be in tags.
    fn accept(&mut self, closes: bool, name: &str) -> bool {
        let part = if name == "speak" { Part::Speak } else { Part::Detail };
        let expected = self.is_tagged || self.sentences.is_some();
        let is_form = match name {
            _ if closes => expected && self.quoted_tags == 0,
            // An HTML element too, so it counts only where `<detail>` is due.
            "details" => self.is_tagged && self.part != Part::Detail,
            _ if self.part == Part::Detail => part == Part::Speak && !self.line_has_text,
            _ => expected || !self.has_text,
        };
        if !is_form {
            self.quoted_tags = if closes { self.quoted_tags.saturating_sub(1) } else { self.quoted_tags + 1 };
            return false;
        }
        self.part = if closes { Part::Untagged } else { part };
        (self.is_tagged, self.after_tag, self.line_has_text) = (true, true, false);
        let sentence = self.sentences.as_mut().and_then(Sentences::end);
        self.pieces.extend(sentence.map(SpeechPiece::Speech));
        true
    }

    fn release(&mut self) {
        std::mem::take(&mut self.held).chars().for_each(|c| self.show(c));
    }

    fn follow_code(&mut self, c: char) {
        if let Some(marks) = self.marks.as_mut().filter(|marks| marks.mark == c) {
            marks.count += 1;
            return;
        }
        if let Some(marks) = self.marks.take() {
            let closes = |open: Marks| match open.is_fence() {
                true => marks.is_fence() && marks.count >= open.count && !c.is_alphanumeric(),
                false => marks.count == open.count,
            };
            self.code = match self.code {
                Some(open) => (marks.mark != open.mark || !closes(open)).then_some(open),
                None => (marks.mark == '`' || marks.is_fence()).then_some(marks),
            };
        }
        match c {
            '`' | '~' => self.marks = Some(Marks { mark: c, count: 1, starts_line: !self.line_has_text }),
            '\n' => self.code = self.code.filter(|open| open.is_fence()),
            _ => {}
        }
    }

    fn show(&mut self, c: char) {
        if self.after_tag && c.is_whitespace() {
            return;
        }
        // Each part is a paragraph of its own.
        if std::mem::take(&mut self.after_tag) && self.has_text {
            (self.trailing_newlines..2).for_each(|_| self.write('\n'));
        }
        self.write(c);
        self.has_text |= !c.is_whitespace();
        self.line_has_text = c != '\n' && (self.line_has_text || !c.is_whitespace());
        if let Some(sentences) = self.sentences.as_mut().filter(|_| !self.code.is_some_and(Marks::is_fence)) {
            let sentence = sentences.push(c, self.part == Part::Speak, self.is_tagged);
            self.pieces.extend(sentence.map(SpeechPiece::Speech));
        }
    }

    fn write(&mut self, c: char) {
        self.trailing_newlines = if c == '\n' { self.trailing_newlines + 1 } else { 0 };
        match self.pieces.last_mut() {
            Some(SpeechPiece::Text(text)) => text.push(c),
            _ => self.pieces.push(SpeechPiece::Text(c.into())),
        }
    }
}

/// Whether the start of a tag, such as `</ Speak`, closes, and its name so far.
fn split_tag(start: &str) -> (bool, String) {
    let inside = start.strip_prefix('<').unwrap_or(start).trim_matches(' ');
    let name = inside.strip_prefix('/');
    (name.is_some(), name.unwrap_or(inside).trim_start_matches(' ').to_ascii_lowercase())
}

fn could_be_tag(start: &str) -> bool {
    let (_, name) = split_tag(start);
    start.len() <= MAX_TAG_BYTES && TAG_NAMES.iter().any(|tag| tag.starts_with(&name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;
    use crate::properties::{chunk_sizes, chunks, seeded, soup};

    fn filter<'a>(voice: bool, chunks: impl IntoIterator<Item = &'a str>) -> (String, Vec<String>) {
        let mut filter = SpeechFilter::new(voice);
        let mut pieces: Vec<_> = chunks.into_iter().flat_map(|chunk| filter.push(chunk)).collect();
        pieces.extend(filter.finish());
        let (mut shown, mut spoken) = (String::new(), Vec::new());
        for piece in pieces {
            match piece {
                SpeechPiece::Text(text) => shown += &text,
                SpeechPiece::Speech(sentence) => spoken.push(sentence),
            }
        }
        (shown, spoken)
    }

    #[rstest]
    #[case("<speak>Fine.</speak><detail>It loops.</detail>")]
    #[case("<speak>\nFine.\n</speak>\n\n<detail>\nIt loops.</detail>\n")]
    #[case("<speak>Fine.<detail>It loops.")]
    #[case("<speak>Fine.</speak> It loops.")]
    #[case("<SPEAK >Fine.</ speak><details>It loops.</details>")]
    #[case("<speak>Fine.</speak<detail>It loops.</deta")]
    fn tags_whole_or_broken_are_taken_out(#[case] reply: &str) {
        assert_eq!(filter(true, [reply]), ("Fine.\n\nIt loops.".into(), vec!["Fine.".into()]));
        assert_eq!(filter(false, [reply]), ("Fine.\n\nIt loops.".into(), vec![]));
    }

    #[rstest]
    #[case("Wrap it in `<speak>` and ``</speak>`x``.")]
    #[case("See:\n```xml\n<speak>Hi</speak>\n~~~\n</detail>\n```\nThat is all.")]
    #[case("SSML has a <speak>root</speak> element, and a < b.")]
    #[case("HTML:\n<details>More</details> and Vec<detail_level>")]
    fn tags_in_code_or_in_prose_stay(#[case] text: &str) {
        assert_eq!(filter(false, [text]).0, text);
        assert_eq!(filter(true, [format!("<detail>{text}</detail>").as_str()]).0, text);
    }

    #[test]
    fn a_sentence_is_spoken_as_soon_as_it_is_whole() {
        let mut filter = SpeechFilter::new(true);
        assert_eq!(filter.push("<speak>Version 1.5 works"), [SpeechPiece::Text("Version 1.5 works".into())]);
        assert!(filter.push(". T").contains(&SpeechPiece::Speech("Version 1.5 works.".into())));
    }

    #[rstest]
    #[case("The **fix** is in src/a.rs, e.g. `len() - 1`. More follows.", "The fix is in a file, e.g. the code.")]
    #[case("```sh\nrm -r build\n```\nThat removes it. Really.", "That removes it.")]
    #[case("## Result\n| a | b |\n1. It `works` now", "It works now")]
    #[case("<detail>Two tests fail. Both are old.</detail>", "Two tests fail.")]
    #[case("Hello there.</speak><detail>More.</detail>", "Hello there.")]
    #[case("<detail>Long story.</detail><speak>Short one.</speak>", "Short one.")]
    #[case("直しました。次です。", "直しました。")]
    fn without_a_spoken_part_first_one_sentence_leads(#[case] reply: &str, #[case] lead: &str) {
        assert_eq!(filter(true, [reply]).1, [lead]);
    }

    #[test]
    fn a_reply_that_never_stops_speaking_is_shown_whole_and_spoken_in_part() {
        let text = "This goes on. ".repeat(500);
        let (shown, spoken) = filter(true, ["<speak>", text.as_str()]);
        assert_eq!(shown, text);
        assert!((5..60).contains(&spoken.len()));
        assert_eq!(filter(true, ["{\"name\": \"x\", \"arguments\": {}}"]).1, [""; 0]);
    }

    #[rustfmt::skip]
    const SYNTAX: &[&str] = &[
        "<speak>", "</speak>", "<detail>", "</detail>", "<details>", "</spe", "<", ">", "`", "```", "~~~", "\n", "\r\n",
        " ", ". ", "。", "wörd", "a/b.c", "7",
    ];

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn any_split_gives_the_same_pieces_and_loses_no_word(reply in soup(SYNTAX, 40), sizes in chunk_sizes(), voice: bool) {
            let (shown, spoken) = filter(voice, chunks(&reply, &sizes));
            for word in ["wörd", "表", "a/b.c", "7", "`"] {
                prop_assert_eq!(shown.matches(word).count(), reply.matches(word).count());
            }
            prop_assert!(spoken.iter().all(|sentence| !sentence.contains("a/b.c")));
            prop_assert_eq!((shown, spoken), filter(voice, [reply.as_str()]));
        }
    }
}
