//! One model, as its provider, its profile and its replies so far describe it.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};

use super::facts::Facts;
use super::meter::Meter;
use super::profile::Profile;
use super::request::LeftOut;
use crate::store::{Message, Replay};
use crate::sync::Locked;

const MAX_RESULT_BYTES: usize = 128_000;

pub struct Model {
    pub provider: String,
    pub name: String,
    pub facts: Facts,
    pub profile: Profile,
    /// One value for every request, since a change makes the server load the model again.
    pub window: u64,
    pub remote: bool,
    pub meter: Arc<Meter>,
    /// The server gives the model the window that it is asked for.
    pub(super) sets_window: bool,
    pub(super) learned: Arc<Mutex<Learned>>,
}

/// What a model's replies and its server's refusals have shown, whatever was promised.
#[derive(Default)]
pub(super) struct Learned {
    pub refused_tools: bool,
    /// Thinking can't be turned off.
    pub refused_off: bool,
    pub thinks_unasked: bool,
    /// Whether a thought came with no opening tag: with thinking on, and with it off.
    pub untagged: [bool; 2],
    pub left_out: LeftOut,
    /// Since the server was last asked about the model.
    pub has_answered: bool,
}

impl Model {
    /// The tokens that a request may take. The rest is for the reply.
    pub fn prompt_room(&self) -> u64 {
        self.window - (self.window / 4).min(8192)
    }

    /// The bytes that one tool result may take: about a third of the window.
    pub fn result_room(&self) -> usize {
        (self.window as usize).min(MAX_RESULT_BYTES)
    }

    pub(super) fn own_replay<'a>(&self, message: &'a Message) -> Option<&'a Replay> {
        message.replay.as_ref().filter(|replay| replay.provider == self.provider && replay.model == self.name)
    }

    /// The name of the tool protocol: the user's choice, else the profile's, else what the server can do.
    pub fn protocol(&self, chosen: Option<&str>) -> Result<&'static str> {
        let takes_tools = self.facts.tools && !self.learned.locked().refused_tools;
        Ok(match chosen.or(self.profile.protocol.as_deref()) {
            Some("fence") => "fence",
            Some("constrained") if self.facts.grammar => "constrained",
            Some("constrained") => bail!("{} has no constrained calls; use --tool-protocol native", self.provider),
            Some("native" | "auto") | None if takes_tools || chosen.is_some() => "native",
            Some("native" | "auto") | None => "fence",
            Some(other) => bail!("{other:?} is no tool protocol; use auto, native, fence or constrained"),
        })
    }
}
