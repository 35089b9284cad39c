//! Sends replies to the front end: their text without the voice's tags, and their sentences to speak.

use crate::event::{Event, Events};
use crate::speech::{SpeechFilter, SpeechPiece};

pub struct Display {
    events: Events,
    /// For the reply that is being shown.
    filter: Option<SpeechFilter>,
    shown: String,
}

impl Display {
    pub fn new(events: Events) -> Self {
        Self { events, filter: None, shown: String::new() }
    }

    pub fn text(&mut self, text: &str, voice: bool) {
        self.shown.push_str(text);
        let pieces = self.filter.get_or_insert_with(|| SpeechFilter::new(voice)).push(text);
        self.send(pieces);
    }

    pub fn thinking(&self, text: String) {
        self.events.send(Event::Thinking { text });
    }

    /// Ends the reply, and gives what was shown of it.
    pub fn end(&mut self) -> String {
        let rest = self.filter.take().map(SpeechFilter::finish);
        self.send(rest.unwrap_or_default());
        std::mem::take(&mut self.shown)
    }

    /// Forgets a reply that turned out to be void.
    pub fn discard(&mut self) {
        self.filter = None;
        self.shown.clear();
    }

    /// Takes back what was shown of a reply, now that it has turned out to be a thought.
    pub fn retract(&mut self) {
        if !self.shown.is_empty() {
            self.events.send(Event::Retry { reason: "That was the model's thought, and not its answer".into() });
        }
        self.discard();
    }

    fn send(&self, pieces: Vec<SpeechPiece>) {
        for piece in pieces {
            self.events.send(match piece {
                SpeechPiece::Text(text) => Event::Text { text },
                SpeechPiece::Speech(text) => Event::Speech { text },
            });
        }
    }
}
