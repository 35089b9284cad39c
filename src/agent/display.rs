//! Sends one reply to the front end: its text without the voice's tags, and its sentences to speak.

use super::Agent;
use super::calls::Shown;
use super::speech::{Piece, SpeechFilter};
use crate::event::{Event, Events};

pub struct Display {
    events: Events,
    filter: SpeechFilter,
}

impl Agent {
    pub(super) fn display(&self) -> Display {
        let events = if self.is_quiet() { Events::channel().0 } else { self.host.events.clone() };
        Display { events, filter: SpeechFilter::new(self.choices().voice) }
    }
}

impl Display {
    pub fn show(&mut self, shown: impl IntoIterator<Item = Shown>) {
        for shown in shown {
            match shown {
                Shown::Text(text) => send(&self.events, self.filter.push(&text)),
                Shown::Thinking(text) => self.events.send(Event::Thinking { text }),
            }
        }
    }

    pub fn finish(mut self, rest: impl IntoIterator<Item = Shown>) {
        self.show(rest);
        send(&self.events, self.filter.finish());
    }
}

fn send(events: &Events, pieces: Vec<Piece>) {
    for piece in pieces {
        events.send(match piece {
            Piece::Text(text) => Event::Text { text },
            Piece::Speech(text) => Event::Speech { text },
        });
    }
}
