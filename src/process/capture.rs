//! Keeps the head and the tail of an output stream, in bounded memory.

use std::collections::VecDeque;

pub struct Capture {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { half: limit.div_ceil(2), head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    /// What arrived since the last time, with a line in place of what was left out, and the size of that.
    pub fn take(&mut self) -> (Vec<u8>, u64) {
        let Self { mut head, tail, omitted, .. } = std::mem::replace(self, Self::new(self.half * 2));
        let tail = Vec::from(tail);
        if omitted == 0 {
            head.extend(tail);
            return (head, 0);
        }
        let (end, start) = (clean_end(&head), clean_start(&tail));
        let omitted = omitted + (head.len() - end + start) as u64;
        head.truncate(end);
        if !head.ends_with(b"\n") {
            head.push(b'\n');
        }
        head.extend(format!("[... {omitted} bytes left out ...]\n").bytes());
        head.extend(&tail[start..]);
        (head, omitted)
    }
}

/// How far a cut moves to reach the end of a line.
const LINE_REACH: usize = 200;

fn clean_end(head: &[u8]) -> usize {
    let reach = LINE_REACH.min(head.len() / 2);
    let after_line = head.iter().rev().take(reach).position(|&byte| byte == b'\n');
    let in_character = || head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    head.len() - after_line.unwrap_or_else(in_character)
}

fn clean_start(tail: &[u8]) -> usize {
    let reach = LINE_REACH.min(tail.len() / 2);
    let in_character = || tail.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
    tail.iter().take(reach).position(|&byte| byte == b'\n').map_or_else(in_character, |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(text: &str, limit: usize, chunk: usize) -> (String, u64) {
        let mut capture = Capture::new(limit);
        text.as_bytes().chunks(chunk).for_each(|bytes| capture.push(bytes));
        let (bytes, omitted) = capture.take();
        (String::from_utf8(bytes).unwrap(), omitted)
    }

    #[test]
    fn output_within_the_limit_is_whole() {
        assert_eq!(captured("größe\n表", 12, 5), ("größe\n表".into(), 0));
    }

    #[test]
    fn long_output_keeps_whole_lines_from_both_ends() {
        let text: String = (100..200).map(|number| format!("{number}\n")).collect();
        assert_eq!(captured(&text, 20, 7), ("100\n101\n[... 384 bytes left out ...]\n198\n199\n".into(), 384));
    }

    #[test]
    fn a_cut_never_splits_a_character_and_counts_every_byte() {
        let text = "表🚀é".repeat(50);
        for limit in 1..60 {
            let (kept, omitted) = captured(&text, limit, 11);
            let kept: usize = kept.chars().filter(|c| !c.is_ascii()).map(char::len_utf8).sum();
            assert_eq!(kept + omitted as usize, text.len());
        }
    }
}
