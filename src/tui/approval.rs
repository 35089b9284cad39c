//! A question from the gate. What it is about goes into the scrollback, whole; only the choices are live.
//!
//! An answer is a key that stands alone, with a pause before it and after it. Everything else is the draft's.

use std::time::{Duration, Instant};

use super::input::{Editor, Input, KeyAction, Keys};
use super::render::{ACCENT, BOLD, DIM, PLAIN, WARNING, count, hang, plain, span, wrap};
use super::screen::LiveArea;
use super::transcript::TranscriptView;
use crate::event::{Answer, ChangeKind, Direction, Effect, Question};
use crate::gate::{command_caution, delegated, mcp_detail, mcp_question};

const PAUSE_BEFORE: Duration = Duration::from_millis(600);
const PAUSE_AFTER: Duration = Duration::from_millis(350);
/// A key that lands sooner than this after the question was already on its way.
const REACTION_TIME: Duration = Duration::from_millis(200);

pub enum Response {
    /// For the draft, in this order.
    Typed(Vec<Input>),
    Answered(Answer),
    EditPlan(String),
}

pub struct ApprovalPrompt {
    pub question: Question,
    shown: Instant,
    /// A key that answers, unless more typing follows it.
    held: Option<(char, Instant)>,
    reason: Option<Editor>,
}

impl ApprovalPrompt {
    pub fn show(question: Question, transcript: &mut TranscriptView) -> Self {
        match &question.effect {
            Effect::Write { changes, .. } => transcript.changes(changes, true),
            Effect::Command { line, .. } | Effect::External { line } => transcript.command(line, true),
            Effect::Network { url, .. } => transcript.detail(vec![span(url, BOLD).into()]),
            Effect::Mcp { action, .. } => {
                transcript.detail(mcp_detail(action).lines().map(|line| span(line, BOLD).into()).collect())
            }
            Effect::Delegate { .. } | Effect::Destroy { .. } => {}
            // A plan is the reply that was just shown.
            Effect::Plan { .. } | Effect::ReadSecret { .. } | Effect::Port { .. } => {}
        }
        transcript.end_reply();
        Self { question, shown: Instant::now(), held: None, reason: None }
    }

    /// `quiet` is how long no key was pressed before this one.
    pub fn handle(&mut self, input: Input, quiet: Duration) -> Response {
        if let Some(reason) = &mut self.reason {
            match input {
                Input::Action(KeyAction::Submit) => {
                    return Response::Answered(Answer::Deny(reason.text().trim().into()));
                }
                Input::Action(KeyAction::Interrupt | KeyAction::Cancel) => self.reason = None,
                _ => drop(reason.handle(&input)),
            }
            return Response::Typed(Vec::new());
        }
        let is_deliberate = quiet >= PAUSE_BEFORE && self.shown.elapsed() >= REACTION_TIME;
        match (self.held.take(), input) {
            (Some((key, _)), Input::Action(KeyAction::Submit)) => self.choose(key),
            (Some((key, _)), input) => Response::Typed(vec![Input::Character(key), input]),
            (None, Input::Character(key)) if is_deliberate && self.offers(key) => {
                self.held = Some((key, Instant::now()));
                Response::Typed(Vec::new())
            }
            (None, Input::Action(KeyAction::Complete)) if is_deliberate => {
                self.reason = Some(Editor::default());
                Response::Typed(Vec::new())
            }
            (None, input) => Response::Typed(vec![input]),
        }
    }

    /// When a held key becomes the answer.
    pub fn deadline(&self) -> Option<Instant> {
        self.held.map(|(_, pressed)| pressed + PAUSE_AFTER)
    }

    pub fn expire(&mut self) -> Option<Response> {
        let (key, _) = self.held.take_if(|(_, pressed)| pressed.elapsed() >= PAUSE_AFTER)?;
        Some(self.choose(key))
    }

    fn offers(&self, key: char) -> bool {
        self.choices().iter().any(|(offered, _)| offered.eq_ignore_ascii_case(&key))
    }

    fn choose(&self, key: char) -> Response {
        match (key.to_ascii_lowercase(), &self.question.effect) {
            ('y', _) => Response::Answered(Answer::Once),
            ('a', _) => Response::Answered(Answer::Always),
            ('e', Effect::Plan { text }) => Response::EditPlan(text.clone()),
            _ => Response::Answered(Answer::Deny(String::new())),
        }
    }

    fn choices(&self) -> Vec<(char, String)> {
        let mut choices = vec![('y', "yes".to_owned())];
        choices.extend(self.question.always.iter().map(|what| ('a', format!("always allow {what}"))));
        if matches!(self.question.effect, Effect::Plan { .. }) {
            choices.push(('e', "edit it, then go ahead".into()));
        }
        choices.push(('n', "no".into()));
        choices
    }

    /// Has a cursor while a reason is being typed.
    pub fn view(&self, keys: &Keys, width: usize) -> LiveArea {
        let (question, caution) = wording(&self.question.effect);
        let mut rows = hang(vec![span("? ", WARNING.patch(BOLD))], &[span(question, BOLD)], width);
        if !caution.is_empty() {
            rows.extend(hang(vec![plain("  ")], &[plain(caution)], width));
        }
        if let Some(reason) = &self.reason {
            let hint = format!("{} sends, {} goes back", keys.name(KeyAction::Submit), keys.name(KeyAction::Interrupt));
            return reason.view(span("  No, because ", ACCENT), &hint, width, 3).below(rows);
        }
        let held = self.held.map(|(key, _)| key.to_ascii_lowercase().to_string());
        let choices = self.choices().into_iter().map(|(key, text)| (key.to_string(), text));
        for (key, text) in choices.chain([(keys.name(KeyAction::Complete).into(), "no, and say why".into())]) {
            let style = held.as_ref().map_or(PLAIN, |held| if *held == key { BOLD } else { DIM });
            rows.extend(hang(vec![span(format!("  {key:<4} "), ACCENT.patch(BOLD))], &[span(text, style)], width));
        }
        LiveArea { rows, cursor: None }
    }
}

/// What the transcript keeps of an answer.
pub fn record(answer: &Answer, transcript: &mut TranscriptView) {
    let text = match answer {
        Answer::Once => "You said yes".into(),
        Answer::Always => "You said always".into(),
        Answer::Edited(plan) => return transcript.markdown(&format!("Your version:\n\n{plan}")),
        Answer::Deny(reason) if reason.is_empty() => "You said no".into(),
        Answer::Deny(reason) => format!("You said no: {reason}"),
    };
    transcript.detail(wrap(&[span(text, DIM)], transcript.inner_width()));
}

/// The question, and what is unusual about it.
fn wording(effect: &Effect) -> (String, String) {
    let (question, caution) = match effect {
        Effect::ReadSecret { path } => {
            (format!("Read {path}?"), "The model would see any secret that space can't mask.")
        }
        Effect::Destroy { paths } => (format!("Destroy {paths} for good?"), "Undo can't keep a copy."),
        Effect::Write { changes, protected } => {
            let question = match changes.as_slice() {
                [change] if change.kind == ChangeKind::Created => format!("Create {}?", change.path),
                [change] if change.kind == ChangeKind::Deleted => format!("Delete {}?", change.path),
                [change] => format!("Change {}?", change.path),
                _ => format!("Change {}?", count(changes.len(), "file")),
            };
            (question, if *protected { "This changes what git or space itself will run." } else { "" })
        }
        Effect::Command { cwd, class, access, .. } => {
            let folder = cwd.file_name().map(|name| format!(" in {}/", name.display())).unwrap_or_default();
            return (format!("Run this command{folder}?"), command_caution(class, *access));
        }
        Effect::Network { host, .. } => (format!("Connect to {host}?"), ""),
        Effect::Port { port, direction: Direction::In } => {
            (format!("Let your programs reach port {port} in the sandbox?"), "")
        }
        Effect::Port { port, direction: Direction::Out } => {
            (format!("Let commands reach port {port} on this machine?"), "")
        }
        Effect::External { .. } => ("Run this?".into(), "It works outside the sandbox."),
        Effect::Mcp { server, action } => mcp_question(server, action),
        Effect::Delegate { agent, write, network } => (
            format!("For this turn, let {agent} {} unasked?", delegated(*write, *network)),
            "It works in its own sandbox. With a no, it goes on with less.",
        ),
        Effect::Plan { .. } => ("Go ahead with this plan?".into(), ""),
    };
    (question, caution.into())
}
