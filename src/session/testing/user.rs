//! Plays the user in a test: it answers questions, and keeps what it was shown.

use std::collections::VecDeque;
use std::task::{Context, Poll};

use crate::event::{Access, Answer, CommandKind, Effect, Event, EventReceiver, Inquiry};

pub struct User {
    events: EventReceiver,
    pub approves: bool,
    pub answers: VecDeque<String>,
    pub approvals: Vec<String>,
    pub notices: Vec<String>,
    pub error: Option<String>,
}

impl User {
    pub fn new(events: EventReceiver) -> Self {
        Self {
            events,
            approves: true,
            answers: VecDeque::new(),
            approvals: Vec::new(),
            notices: Vec::new(),
            error: None,
        }
    }

    /// Takes in events as they come, and never ends.
    pub fn listen<T>(&mut self, context: &mut Context) -> Poll<T> {
        while let Poll::Ready(Some(event)) = self.events.poll_recv(context) {
            self.see(event);
        }
        Poll::Pending
    }

    /// Takes in the events that are waiting.
    pub fn catch_up(&mut self) -> &mut Self {
        while let Ok(event) = self.events.try_recv() {
            self.see(event);
        }
        self
    }

    fn see(&mut self, event: Event) {
        match event {
            Event::Error { message } => self.error = Some(message),
            Event::Notice { text } => self.notices.push(text),
            Event::Question(question) => {
                let (subject, stays_inside) = describe(question.effect);
                self.approvals.push(subject);
                let _ = question.reply.send(match (stays_inside, self.approves) {
                    (false, _) => Answer::Deny("a test never leaves the sandbox".into()),
                    (true, false) => Answer::Deny(String::new()),
                    (true, true) => Answer::Once,
                });
            }
            Event::Inquiry(Inquiry::Text { reply, .. }) => drop(self.answers.pop_front().map(|it| reply.send(it))),
            Event::Inquiry(Inquiry::Choice { choices, reply, .. }) => {
                let index = self.answers.pop_front().and_then(|answer| choices.iter().position(|it| *it == answer));
                let _ = index.map(|index| reply.send(index));
            }
            _ => {}
        }
    }
}

/// What a question is about, and whether that stays inside the test.
fn describe(effect: Effect) -> (String, bool) {
    match effect {
        Effect::Write { changes, .. } => (Vec::from_iter(changes.into_iter().map(|it| it.path)).join(", "), true),
        Effect::ReadSecret { path: text } | Effect::Network { url: text, .. } | Effect::Plan { text } => (text, true),
        Effect::Command { line, class, access, .. } => {
            let is_confined = matches!(access, Access::Sandbox | Access::PartialSandbox | Access::Trial);
            (line, is_confined && class.kind < CommandKind::Secret)
        }
        Effect::External { line } => (line, false),
        other => (format!("{other:?}"), false),
    }
}
