//! What modules ask of the running turn: messages for the model, and a compaction.
//!
//! From a module's message to the end of the turn, the model's tools get only what that module's ceiling allows.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use crate::lua::{Call, Host, Module, Risk, Scope};
use crate::store::Log;
use crate::sync::Locked;

/// Of all modules together, in one turn.
const MAX_MESSAGES: usize = 10;
const MAX_MESSAGE_BYTES: usize = 1 << 20;

pub struct Steering {
    host: Arc<Host>,
    turn: Mutex<TurnSteering>,
}

#[derive(Default)]
struct TurnSteering {
    waiting: Vec<Sent>,
    /// How many messages were sent, those that still wait included.
    count: usize,
    /// Of the modules whose messages were taken up.
    ceilings: Vec<Arc<Module>>,
    /// With the words that guide the summary.
    compaction: Option<String>,
}

struct Sent {
    text: String,
    /// The message joins the turn at its next step, and doesn't wait for the answer.
    steers: bool,
    ceilings: Vec<Arc<Module>>,
}

impl Steering {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, turn: Mutex::default() }
    }

    pub fn send(&self, call: &Call, text: &str, steers: bool) -> Result<()> {
        // As with a sub-agent, the model reads the project for it.
        call.require(Risk::Read)?;
        ensure!(text.len() <= MAX_MESSAGE_BYTES, "the message is over the limit of 1 MB");
        let mut turn = self.turn.locked();
        ensure!(turn.count < MAX_MESSAGES, "modules may send {MAX_MESSAGES} messages a turn; this looks like a loop");
        turn.count += 1;
        let ceilings = call.chain().map(|call| call.module.clone()).collect();
        turn.waiting.push(Sent { text: text.into(), steers, ceilings });
        Ok(())
    }

    /// The texts that are due, masked. The user is told of each, and their ceilings hold from now on.
    pub fn take(&self, only_steering: bool) -> Vec<String> {
        let mut turn = self.turn.locked();
        let due = Vec::from_iter(turn.waiting.extract_if(.., |sent| sent.steers || !only_steering));
        for module in due.iter().flat_map(|sent| &sent.ceilings) {
            if !turn.ceilings.iter().any(|known| Arc::ptr_eq(known, module)) {
                turn.ceilings.push(module.clone());
            }
        }
        let texts = Vec::from_iter(due.iter().map(|sent| self.host.secrets.mask(&sent.text)));
        for text in &texts {
            self.host.events.notice(format!("A module tells the model: {}", Log::title_of(text)));
        }
        texts
    }

    pub fn is_held(&self) -> bool {
        !self.turn.locked().ceilings.is_empty()
    }

    /// The scope, within the ceilings of the modules that have spoken in this turn.
    pub fn hold(&self, scope: Scope) -> Scope {
        let within =
            |scope: Scope, module| Scope { parent: Some(Call::new(&self.host, module, scope.clone())), ..scope };
        self.turn.locked().ceilings.iter().fold(scope, within)
    }

    pub fn compaction(&self) -> Option<String> {
        self.turn.locked().compaction.clone()
    }

    pub fn set_compaction(&self, words: Option<String>) {
        self.turn.locked().compaction = words;
    }

    pub fn end_turn(&self) {
        let unsent = std::mem::take(&mut *self.turn.locked()).waiting.len();
        if unsent > 0 {
            self.host.events.notice(format!("The turn ended with {unsent} message(s) of modules unsent."));
        }
    }
}
