//! Cuts a streamed body into its messages, wherever the chunks happen to end.

use std::collections::VecDeque;

use anyhow::{Result, ensure};

const MAX_FRAME: usize = 32 << 20;

#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Framing {
    /// One message a line, as in NDJSON.
    #[default]
    Lines,
    /// The `data` of server-sent events.
    Sse,
}

#[derive(Default)]
pub struct Frames {
    framing: Framing,
    line: Vec<u8>,
    data: Vec<u8>,
    whole: VecDeque<Vec<u8>>,
    /// The last line ended in CR, so an LF that follows belongs to it.
    after_return: bool,
}

impl Frames {
    pub fn new(framing: Framing) -> Self {
        Self { framing, ..Self::default() }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        let is_sse = matches!(self.framing, Framing::Sse);
        let ends_line = |byte: &u8| *byte == b'\n' || (is_sse && *byte == b'\r');
        for piece in chunk.split_inclusive(ends_line) {
            if std::mem::replace(&mut self.after_return, is_sse && piece.ends_with(b"\r")) && piece == b"\n" {
                continue;
            }
            self.line.extend(piece);
            ensure!(self.line.len() + self.data.len() <= MAX_FRAME, "the server sent a message of over 32 MB");
            if piece.last().is_some_and(ends_line) {
                self.end_line();
            }
        }
        Ok(())
    }

    /// The body ended properly, so a last message counts even without its line end.
    pub fn finish(&mut self) {
        self.end_line();
        self.end_line();
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        self.whole.pop_front()
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match (self.framing, line.strip_prefix(b"data:")) {
            (Framing::Lines, _) if !line.is_empty() => self.whole.push_back(line.to_vec()),
            (Framing::Sse, Some(data)) => {
                self.data.extend((!self.data.is_empty()).then_some(b'\n'));
                self.data.extend(data.trim_ascii_start());
            }
            (Framing::Sse, None) if line.is_empty() && !self.data.is_empty() => {
                self.whole.push_back(std::mem::take(&mut self.data));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::properties::{chunk_sizes, seeded, soup};

    /// The chunks are of bytes, so they end inside characters too.
    fn messages(framing: Framing, body: &str, sizes: &[usize]) -> Vec<String> {
        let (mut frames, mut rest, mut sizes) = (Frames::new(framing), body.as_bytes(), sizes.iter().cycle());
        while !rest.is_empty() {
            frames.push(rest.split_off(..rest.len().min(*sizes.next().unwrap())).unwrap()).unwrap();
        }
        frames.finish();
        std::iter::from_fn(|| frames.pop()).map(|message| String::from_utf8(message).unwrap()).collect()
    }

    #[test]
    fn an_endless_message_is_refused() {
        let (mut frames, line) = (Frames::new(Framing::Sse), format!("data: {}\n", "x".repeat(MAX_FRAME / 8)));
        assert!((0..9).any(|_| frames.push(line.as_bytes()).is_err()));
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn what_was_framed_comes_back(
            sent in prop::collection::vec("[a-c{}:\"é表]{1,6}(\n[a-c:é]{1,4})?", 0..5),
            start in "\u{feff}?",
            end in "\n|\r\n|\r",
            fields in "(: ping\n|event: x\n|id: 7\n)?",
            gap in " ?",
            sizes in chunk_sizes(),
        ) {
            let event = |text: &String| format!("data:{gap}{}\n{fields}\n", text.replace('\n', "\ndata: "));
            let body = format!("{start}{}", String::from_iter(sent.iter().map(event)).replace('\n', &end));
            prop_assert_eq!(&messages(Framing::Sse, &body, &sizes), &sent);
            let lines: Vec<_> = sent.iter().flat_map(|text| text.lines()).collect();
            let body = format!("{start}{}", lines.join(&format!("{end}\n")));
            prop_assert_eq!(messages(Framing::Lines, &body, &sizes), lines);
        }

        #[test]
        fn chunk_boundaries_change_nothing(
            body in soup(&["data:", "data", ":", " ", "\n", "\n\n", "\r\n", "\r", "{}", "event: x"], 30),
            sizes in chunk_sizes(),
        ) {
            for framing in [Framing::Lines, Framing::Sse] {
                prop_assert_eq!(messages(framing, &body, &sizes), messages(framing, &body, &[usize::MAX]));
            }
        }
    }
}
