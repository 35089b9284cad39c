//! How much fits in the window. No server counts tokens in advance, so this estimates, and learns from each reply.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::request::ChatRequest;
use crate::store::{Message, Role};
use crate::sync::Locked;

pub const MIN_WINDOW: u64 = 512;
pub const MAX_WINDOW: u64 = 1 << 24;
/// Code is denser than prose; this errs on the full side until the server has counted.
const FIRST_BYTES_A_TOKEN: f64 = 3.2;
/// What a chat template adds to each message.
const MESSAGE_BYTES: usize = 40;
/// Models take from a few hundred to about 1,600 tokens for an image, whatever the size of its file.
const IMAGE_BYTES: usize = 4000;

pub struct Meter {
    bytes_a_token: Mutex<f64>,
    /// As the server's refusals have shown.
    longest_window: AtomicU64,
}

impl Default for Meter {
    fn default() -> Self {
        Self { bytes_a_token: Mutex::new(FIRST_BYTES_A_TOKEN), longest_window: u64::MAX.into() }
    }
}

impl Meter {
    pub fn tokens(&self, request: &ChatRequest) -> u64 {
        self.tokens_in(bytes_of(request))
    }

    pub fn tokens_in(&self, bytes: usize) -> u64 {
        (bytes as f64 / *self.bytes_a_token.locked()).ceil() as u64
    }

    pub fn bytes_in(&self, tokens: u64) -> usize {
        (tokens as f64 * *self.bytes_a_token.locked()) as usize
    }

    pub fn correct(&self, request: &ChatRequest, counted: u64) {
        // A small request is mostly the template's own text, and says little. So does one with images.
        if counted >= 200 && request.messages.iter().all(|message| message.images.is_empty()) {
            *self.bytes_a_token.locked() = (bytes_of(request) as f64 / counted as f64 * 0.95).clamp(1.0, 4.0);
        }
    }

    pub fn longest_window(&self) -> u64 {
        self.longest_window.load(Relaxed)
    }

    /// Learns from a request that was refused as too long: either the window or the estimate was wrong.
    /// `told` is the window that the server says it has.
    pub fn overflowed(&self, request: &ChatRequest, window: u64, told: Option<u64>, is_window_sure: bool) {
        let talk = request.messages.iter().filter(|message| message.role != Role::System).map(message_bytes).sum();
        let (whole, talk) = (self.tokens(request), self.tokens_in(talk));
        let real_window = match told.filter(|told| *told < window) {
            Some(told) => told,
            // No estimate is this far out. Aim for a window in which a quarter of the talk has to go.
            None if !is_window_sure && whole < window / 2 => (whole - talk + (talk * 3 / 4).max(256)) * 4 / 3,
            None => {
                let mut ratio = self.bytes_a_token.locked();
                *ratio = (*ratio * 0.8).min(bytes_of(request) as f64 / window as f64).max(0.5);
                return;
            }
        };
        self.longest_window.store(real_window.max(MIN_WINDOW), Relaxed);
    }
}

pub fn message_bytes(message: &Message) -> usize {
    let calls: usize = message.calls.iter().map(|call| MESSAGE_BYTES * 2 + call.arguments.to_string().len()).sum();
    MESSAGE_BYTES + message.content.len() + calls + message.images.len() * IMAGE_BYTES
}

fn bytes_of(request: &ChatRequest) -> usize {
    let tools: usize = request.tools.iter().map(|tool| MESSAGE_BYTES + tool.to_string().len()).sum();
    let messages =
        request.with_thoughts().map(|(message, thought)| message_bytes(message) + thought.map_or(0, String::len));
    tools + messages.sum::<usize>()
}
