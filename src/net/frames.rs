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
}

impl Frames {
    pub fn new(framing: Framing) -> Self {
        Self { framing, ..Self::default() }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            ensure!(self.line.len() + self.data.len() <= MAX_FRAME, "the server sent a message of over 32 MB");
            if piece.ends_with(b"\n") {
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
        let line = line.trim_ascii();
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
    use super::*;

    #[rstest::rstest]
    #[case(Framing::Lines, "{\"a\":\"é\"}\r\n\n{}", &["{\"a\":\"é\"}", "{}"])]
    #[case(Framing::Sse, ": hi\n\nevent: x\r\ndata: é\r\ndata:two\r\n\r\ndata: [DONE]", &["é\ntwo", "[DONE]"])]
    fn any_chunk_size_gives_the_same_messages(#[case] framing: Framing, #[case] body: &str, #[case] expected: &[&str]) {
        for size in 1..=body.len() {
            let mut frames = Frames::new(framing);
            body.as_bytes().chunks(size).for_each(|chunk| frames.push(chunk).unwrap());
            frames.finish();
            let found: Vec<_> = std::iter::from_fn(|| frames.pop()).map(|m| String::from_utf8(m).unwrap()).collect();
            assert_eq!(found, expected);
        }
    }
}
