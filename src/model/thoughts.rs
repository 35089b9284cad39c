//! Takes a leading thought out of a streamed reply, for servers that leave it in the text. No other code reads the tags.
//!
//! A thought stands between `<think>` and `</think>`, or before a lone `</think>` where the template opened it.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
/// A text that quotes the tag more often than this is about the tag.
const MAX_QUOTED: usize = 16;

/// A part of a reply, as it is shown.
#[derive(Debug)]
pub enum Piece {
    Text(String),
    Thinking(String),
    /// What came before is void.
    Restart,
    /// The text so far was a thought, which follows as such.
    Retract,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Start,
    Thought,
    /// The answer, unless a lone tag follows.
    Unsure,
    Answer,
}

/// The outcome is the same wherever the stream is split.
#[derive(Default)]
pub struct ThoughtFilter {
    /// Unsure text is kept back. Otherwise it is given at once, and retracted if need be.
    pub withholds: bool,
    pub saw_lone_tag: bool,
    stage: Stage,
    had_thought: bool,
    /// What may still turn out to be a tag.
    held: String,
    unsure: String,
    /// How much of `unsure` was given as text.
    given: usize,
    quoted: usize,
}

impl ThoughtFilter {
    pub fn new(withholds: bool) -> Self {
        Self { withholds, ..Self::default() }
    }

    pub fn withheld(&self) -> usize {
        self.unsure.len() - self.given
    }

    pub fn has_closed(&self) -> bool {
        self.had_thought && self.stage != Stage::Thought
    }

    pub fn push(&mut self, chunk: &str) -> Vec<Piece> {
        let text = std::mem::take(&mut self.held) + chunk;
        let (mut rest, mut pieces) = (text.as_str(), Vec::new());
        loop {
            match (self.stage, rest.split_once(CLOSE)) {
                (Stage::Start, _) => {
                    rest = rest.trim_start();
                    match rest.strip_prefix(OPEN) {
                        Some(inside) => (rest, self.stage) = (inside, Stage::Thought),
                        None if OPEN.starts_with(rest) => break,
                        None => self.stage = if self.had_thought { Stage::Answer } else { Stage::Unsure },
                    }
                }
                (Stage::Answer, _) => {
                    pieces.push(Piece::Text(std::mem::take(&mut rest).into()));
                    break;
                }
                (_, Some((before, after))) => {
                    pieces.extend(self.take(before));
                    pieces.extend(self.close());
                    rest = after;
                }
                (_, None) => {
                    let tag = rest.rfind('<').filter(|start| CLOSE.starts_with(&rest[*start..]));
                    let (sure, partial) = rest.split_at(tag.unwrap_or(rest.len()));
                    pieces.extend(self.take(sure));
                    rest = partial;
                    break;
                }
            }
        }
        self.held = rest.into();
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) | Piece::Thinking(text) if text.is_empty()));
        pieces
    }

    /// Text that was withheld and then cut never got to its tag.
    pub fn finish(&mut self, is_cut: bool) -> Option<Piece> {
        let rest = self.unsure.split_off(self.given) + &std::mem::take(&mut self.held);
        let is_thought = self.stage == Stage::Thought || (self.stage == Stage::Unsure && self.withholds && is_cut);
        (!rest.is_empty()).then_some(if is_thought { Piece::Thinking(rest) } else { Piece::Text(rest) })
    }

    fn take(&mut self, text: &str) -> Option<Piece> {
        if self.stage == Stage::Thought {
            return Some(Piece::Thinking(text.into()));
        }
        self.unsure.push_str(text);
        let start = (!self.withholds).then(|| std::mem::replace(&mut self.given, self.unsure.len()))?;
        Some(Piece::Text(self.unsure[start..].into()))
    }

    fn close(&mut self) -> Vec<Piece> {
        let is_lone = self.stage == Stage::Unsure;
        if is_lone && (self.quoted == MAX_QUOTED || !can_end_thought(&self.unsure)) {
            self.quoted = MAX_QUOTED.min(self.quoted + 1);
            return Vec::from_iter(self.take(CLOSE));
        }
        (self.stage, self.had_thought) = (Stage::Start, true);
        self.saw_lone_tag |= is_lone;
        let retraction = (std::mem::take(&mut self.given) > 0).then_some(Piece::Retract);
        retraction.into_iter().chain([Piece::Thinking(std::mem::take(&mut self.unsure))]).collect()
    }
}

/// A tag in code, in quotes, in a call or in mid-sentence is only being talked about.
fn can_end_thought(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().replace("\\\"", "");
    let is_open = |text: &str, mark: &str| text.matches(mark).count() % 2 == 1;
    let ends_sentence = line.trim_end().chars().last().is_none_or(|last| ".!?。".contains(last));
    (ends_sentence || line.ends_with(char::is_alphanumeric))
        && !(is_open(&line, "\"") || is_open(&line, "`") || is_open(before, "```"))
        && !before.contains(OPEN)
        && before.matches("<tool_call>").count() <= before.matches("</tool_call>").count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::properties::{chunk_sizes, chunks, seeded, soup};

    /// The thought and the answer.
    fn split<'a>(chunks: impl IntoIterator<Item = &'a str>, withholds: bool) -> [String; 2] {
        let (mut filter, mut parts) = (ThoughtFilter::new(withholds), [String::new(), String::new()]);
        let pieces: Vec<_> = chunks.into_iter().flat_map(|chunk| filter.push(chunk)).collect();
        for piece in pieces.into_iter().chain(filter.finish(false)) {
            match piece {
                Piece::Thinking(text) => parts[0] += &text,
                Piece::Text(text) => parts[1] += &text,
                Piece::Retract => parts[1].clear(),
                Piece::Restart => unreachable!(),
            }
        }
        parts
    }

    #[rstest::rstest]
    #[case("\n<think>Hm é.</think>\nSeven.", "Hm é.", "Seven.")]
    #[case("<think>Never closed", "Never closed", "")]
    #[case("The <think> tag.", "", "The <think> tag.")]
    #[case("<th", "", "<th")]
    #[case("Hm.\n</think>\n\nSeven.\n</think>", "Hm.\n", "Seven.\n</think>")]
    #[case("Is `</think>` it? Yes</think>Seven.", "Is `</think>` it? Yes", "Seven.")]
    fn only_a_leading_block_is_a_thought(#[case] reply: &str, #[case] thought: &str, #[case] answer: &str) {
        assert_eq!([split([reply], false), split([reply], true)], [[thought, answer]; 2]);
    }

    #[rstest::rstest]
    #[case("It ends with </think>")]
    #[case("So:\n```\n</think>\n```")]
    #[case(r#"{"content": "a \"b\n</think>"}"#)]
    #[case("Write <think>this</think> first.")]
    #[case("<tool_call><parameter=content>\n</think>\n</parameter></tool_call>")]
    fn a_quoted_tag_is_part_of_the_answer(#[case] reply: &str) {
        assert_eq!(split([reply], false), ["", reply]);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn chunk_boundaries_change_nothing(text in soup(&[OPEN, CLOSE, "<", " ", "é"], 10), sizes in chunk_sizes()) {
            prop_assert_eq!(split(chunks(&text, &sizes), false), split([text.as_str()], false));
            prop_assert_eq!(split(chunks(&text, &sizes), true), split([text.as_str()], false));
        }
    }
}
