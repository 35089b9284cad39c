//! Shows events without the TUI: the answer on standard output, and all else on standard error.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::questions::{approve, inquire};
use super::stdio::tell;
use crate::event::{ChangeKind, Event, EventReceiver, Reason};
use crate::text::{head, printable};

pub struct Report {
    json: bool,
    /// A terminal sees text as it comes. A pipe gets only the reply that turns out to be the answer.
    live: bool,
    reply: String,
    /// In a turn, whether a command's output is shown as it comes. Otherwise only its last lines are.
    follows_commands: Option<bool>,
    /// Fired when nobody reads the output any more.
    cancel: CancellationToken,
    unwritten: Option<std::io::Error>,
}

impl Report {
    pub fn new(json: bool, cancel: &CancellationToken) -> Self {
        let live = std::io::stdout().is_terminal();
        Self { json, live, reply: String::new(), follows_commands: None, cancel: cancel.clone(), unwritten: None }
    }

    /// An answer that never arrived is a failure, unless its reader chose to leave.
    pub fn exit_status(&mut self, reason: Reason) -> Result<u8> {
        match self.unwritten.take().filter(|error| error.kind() != ErrorKind::BrokenPipe && !self.live) {
            Some(error) => Err(error).context("cannot write to standard output (`space sessions show` has the answer)"),
            None => Ok(reason.exit_status()),
        }
    }

    /// Shows events until `work` is done.
    pub async fn during<T>(&mut self, events: &mut EventReceiver, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        let outcome = loop {
            tokio::select! {
                Some(event) = events.recv() => self.show(event),
                outcome = &mut work => break outcome,
            }
        };
        while let Ok(event) = events.try_recv() {
            self.show(event);
        }
        outcome
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Question(question) => {
                self.end_reply(false);
                tokio::spawn(approve(question));
            }
            Event::Inquiry(inquiry) => {
                self.end_reply(false);
                tokio::spawn(inquire(inquiry));
            }
            event if self.json => self.write(&(serde_json::to_string(&event).unwrap_or_default() + "\n")),
            Event::Text { text } => {
                if self.live {
                    self.write(&printable(&text));
                }
                self.reply.push_str(&text);
            }
            Event::Retry { reason } => self.aside(format!("{reason}; trying again")),
            Event::Session { .. } => self.follows_commands = Some(std::io::stderr().is_terminal()),
            Event::ToolCall { id, name, arguments } => {
                let indent = if id.contains('/') { "  " } else { "" };
                self.aside(format!("{indent}> {name} {}", head(&arguments.to_string(), 160)))
            }
            Event::CommandOutput { text } if self.follows_commands == Some(true) => self.quote(&text),
            Event::CommandEnd { tail, .. } if self.follows_commands == Some(false) => self.quote(&tail),
            Event::Command { line, sandboxed: true } => self.remark(format!("$ {line}")),
            Event::Command { line, sandboxed: false } => self.remark(format!("$ {line}   (no sandbox)")),
            Event::Changed { changes } => changes.iter().for_each(|change| self.aside(change.diff.trim_end().into())),
            Event::ToolResult { ok: false, output, .. } => self.aside(format!("  failed: {}", head(&output, 500))),
            Event::TurnChanges { changes } => {
                self.end_reply(true);
                for change in changes {
                    let verb = match change.kind {
                        ChangeKind::Created => "Created",
                        ChangeKind::Modified => "Changed",
                        ChangeKind::Deleted => "Deleted",
                    };
                    tell(format!("{verb} {}", change.path));
                }
            }
            Event::Plan { steps } => {
                let done = steps.iter().filter(|step| step.done).count();
                if done < steps.len() {
                    self.end_reply(false);
                }
                let next = steps.get(done).map_or("finished", |step| &step.text);
                self.remark(format!("Plan, {done} of {} done: {next}", steps.len()));
            }
            Event::Notice { text } => self.remark(text),
            Event::Error { message } => self.aside(format!("space: {message}")),
            Event::Done { .. } => self.end_reply(true),
            _ => {}
        }
    }

    fn quote(&mut self, output: &str) {
        output.lines().for_each(|line| self.remark(format!("  | {line}")));
    }

    fn aside(&mut self, line: String) {
        self.end_reply(false);
        tell(line);
    }

    /// Unlike an aside, this can follow the answer, as the checks on a change do.
    fn remark(&mut self, line: String) {
        if self.live {
            self.end_reply(false);
        }
        tell(line);
    }

    fn end_reply(&mut self, is_answer: bool) {
        let reply = std::mem::take(&mut self.reply);
        match reply.trim() {
            "" => {}
            _ if self.live => self.write(if reply.ends_with('\n') { "" } else { "\n" }),
            _ if is_answer => self.write(&format!("{}\n", printable(reply.trim_end()))),
            text => tell(text),
        }
    }

    fn write(&mut self, text: &str) {
        let mut out = std::io::stdout();
        if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            self.unwritten = Some(error);
            self.cancel.cancel();
        }
    }
}
