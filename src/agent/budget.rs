//! How much fits in the window. No server counts tokens in advance, so this estimates, and learns from each reply.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Model;
use super::model::{MIN_WINDOW, Request};
use crate::store::{Message, Role};
use crate::sync::Locked;
use crate::text::{head, tail};

/// Code is denser than prose; this errs on the full side until the server has counted.
const FIRST_BYTES_A_TOKEN: f64 = 3.2;
/// What a chat template adds to each message.
const MESSAGE_BYTES: usize = 40;
/// Models take from a few hundred to about 1,600 tokens for an image, whatever the size of its file.
const IMAGE_BYTES: usize = 4000;
const MAX_RESULT_BYTES: usize = 32_000;

pub struct Meter {
    bytes_a_token: Mutex<f64>,
    /// As the server's refusals have shown.
    pub longest_window: AtomicU64,
}

impl Default for Meter {
    fn default() -> Self {
        Self { bytes_a_token: Mutex::new(FIRST_BYTES_A_TOKEN), longest_window: u64::MAX.into() }
    }
}

impl Meter {
    pub fn tokens(&self, request: &Request) -> u64 {
        self.tokens_in(bytes_of(request))
    }

    pub fn tokens_in(&self, bytes: usize) -> u64 {
        (bytes as f64 / *self.bytes_a_token.locked()).ceil() as u64
    }

    pub fn bytes_in(&self, tokens: u64) -> usize {
        (tokens as f64 * *self.bytes_a_token.locked()) as usize
    }

    pub fn correct(&self, request: &Request, counted: u64) {
        // A small request is mostly the template's own text, and says little. So does one with images.
        if counted >= 200 && request.messages.iter().all(|message| message.images.is_empty()) {
            *self.bytes_a_token.locked() = (bytes_of(request) as f64 / counted as f64 * 0.95).clamp(1.0, 4.0);
        }
    }

    /// The server refused this request, so it holds more than a window.
    fn overflowed(&self, request: &Request, window: u64) {
        let mut ratio = self.bytes_a_token.locked();
        *ratio = (*ratio * 0.8).min(bytes_of(request) as f64 / window as f64).max(0.5);
    }
}

pub fn message_bytes(message: &Message) -> usize {
    let calls: usize = message.calls.iter().map(|call| MESSAGE_BYTES * 2 + call.arguments.to_string().len()).sum();
    MESSAGE_BYTES
        + message.content.len()
        + message.thinking.as_ref().map_or(0, String::len)
        + calls
        + message.images.len() * IMAGE_BYTES
}

fn bytes_of(request: &Request) -> usize {
    let tools: usize = request.tools.iter().map(|tool| MESSAGE_BYTES + tool.to_string().len()).sum();
    tools + request.messages.iter().map(message_bytes).sum::<usize>()
}

impl Model {
    /// Learns from a request that was refused as too long: either the window or the estimate was wrong.
    pub(super) fn overflowed(&self, request: &Request, told: Option<u64>) {
        let talk = request.messages.iter().filter(|message| message.role != Role::System).map(message_bytes).sum();
        let (whole, talk) = (self.meter.tokens(request), self.meter.tokens_in(talk));
        let window = match told.filter(|told| *told < self.window) {
            Some(told) => told,
            // No estimate is this far out. Aim for a window in which a quarter of the talk has to go.
            None if !self.sets_window && whole < self.window / 2 => (whole - talk + (talk * 3 / 4).max(256)) * 4 / 3,
            None => return self.meter.overflowed(request, self.window),
        };
        self.meter.longest_window.store(window.max(MIN_WINDOW), Relaxed);
    }

    /// The tokens that a request may take. The rest is for the reply.
    pub fn prompt_room(&self) -> u64 {
        self.window - (self.window / 4).min(8192)
    }

    /// The bytes that one tool result may take.
    pub fn result_room(&self) -> usize {
        (self.window as usize).min(MAX_RESULT_BYTES)
    }
}

/// The start and the end of `text` in about `room` bytes, cut at line ends where there are any. `gap` gets
/// the offset and the length of what is left out, and gives the line that stands in for it.
pub fn head_and_tail(text: &str, room: usize, gap: impl FnOnce(usize, usize) -> String) -> Option<String> {
    if text.len() <= room {
        return None;
    }
    let (start, end) = (head(text, room * 3 / 5), tail(text, room * 2 / 5));
    let start = start.rfind('\n').filter(|at| *at > start.len() / 2).map_or(start, |at| &start[..=at]);
    let end = end.find('\n').filter(|at| *at < end.len() / 2).map_or(end, |at| &end[at + 1..]);
    Some(format!(
        "{}\n[{}]\n{end}",
        start.trim_end_matches('\n'),
        gap(start.len(), text.len() - start.len() - end.len())
    ))
}
