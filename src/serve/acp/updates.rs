//! Turns events into the editor's updates, and the gate's questions into its permission requests.

use std::sync::Arc;

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentChunk, Diff, PermissionOption, PermissionOptionKind, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus,
    RequestPermissionOutcome, RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, ToolCall,
    ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind, UsageUpdate,
};
use serde_json::Value;

use crate::event::{Answer, Change, ChangeKind, Effect, Event, Question, Step};
use crate::lua::{Host, Risk};
use crate::text::{fence_around, head, printable, tail};

const MAX_TITLE_BYTES: usize = 200;
const MAX_TAIL_BYTES: usize = 4096;

pub type EditorConnection = ConnectionTo<Client>;

pub struct Updates {
    session: SessionId,
    host: Arc<Host>,
    editor: EditorConnection,
    /// The open calls. A sub-agent's comes after the one that it is nested in.
    calls: Vec<OpenCall>,
    /// Counts the entries that belong to no call of the model's.
    loose: u64,
}

struct OpenCall {
    id: String,
    title: String,
    diffs: Vec<ToolCallContent>,
    /// The end of what its command has printed.
    output: String,
}

impl Updates {
    pub fn new(session: SessionId, host: Arc<Host>, editor: EditorConnection) -> Self {
        Self { session, host, editor, calls: Vec::new(), loose: 0 }
    }

    /// An editor that has gone away is noticed where its input ends.
    pub fn send(&self, update: SessionUpdate) {
        let _ = self.editor.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    pub fn show_prompt(&self, text: &str) {
        self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(text.into())));
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Text { text } => self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into()))),
            Event::Thinking { text } => self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()))),
            Event::Notice { text } => self.remark(&text),
            Event::Retry { reason } => self.remark(&format!("{reason}; trying again.")),
            Event::ToolCall { id, name, arguments } => self.begin_call(id, &name, arguments),
            Event::CommandOutput { text } => self.show_output(&text),
            Event::Done { .. } => self.calls.clear(),
            Event::Changed { changes } => self.show_changes(&changes),
            Event::ToolResult { id, ok, output, .. } => {
                let call = self.calls.iter().rposition(|call| call.id == id).map(|index| self.calls.remove(index));
                let (title, diffs) = call.map(|call| (call.title, call.diffs)).unzip();
                let mut content = diffs.unwrap_or_default();
                content.extend((!output.is_empty()).then(|| fenced(&output)));
                let fields = ToolCallUpdateFields::new().status(status(ok)).title(title).content(content);
                self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
            }
            Event::Plan { steps } => self.send(SessionUpdate::Plan(Plan::new(entries(steps)))),
            Event::Usage { input_tokens, output_tokens, window, .. } => {
                self.send(SessionUpdate::UsageUpdate(UsageUpdate::new(
                    input_tokens.saturating_add(output_tokens),
                    window,
                )));
            }
            Event::Question(question) => self.ask(question),
            Event::Inquiry(_) => self.remark("A module asked a question, which only the terminal can show."),
            _ => {}
        }
    }

    /// Something that space says, set apart from the model's words.
    fn remark(&mut self, text: &str) {
        self.show(Event::Text { text: format!("\n\n> {}\n\n", text.trim().replace('\n', "\n> ")) });
    }

    fn begin_call(&mut self, id: String, name: &str, arguments: Value) {
        let subject = ["command", "pattern", "path", "url", "query"].iter().find_map(|key| arguments[key].as_str());
        // The protocol has no nesting, so a mark stands for it.
        let mark = if id.contains('/') { "↳ " } else { "" };
        let title = format!("{mark}{name} {}", subject.and_then(|subject| subject.lines().next()).unwrap_or_default());
        let title = printable(head(title.trim_end(), MAX_TITLE_BYTES)).into_owned();
        let file = arguments["path"].as_str().and_then(|path| self.host.workspace.locate(path).ok());
        let locations = file.map(|file| ToolCallLocation::new(self.host.places.root.join(file.name())));
        let call = ToolCall::new(id.clone(), title.clone()).kind(self.kind_of(name)).status(ToolCallStatus::InProgress);
        self.send(SessionUpdate::ToolCall(call.locations(Vec::from_iter(locations)).raw_input(arguments)));
        self.calls.push(OpenCall { id, title, diffs: Vec::new(), output: String::new() });
    }

    /// An update replaces all of a call's content.
    fn show_output(&mut self, text: &str) {
        let Some(call) = self.calls.last_mut() else { return };
        let output = format!("{}{}\n", call.output, text.strip_suffix('\n').unwrap_or(text));
        call.output = tail(&output, MAX_TAIL_BYTES).into();
        let content = Vec::from_iter(call.diffs.iter().cloned().chain([fenced(&call.output)]));
        let update = ToolCallUpdate::new(call.id.clone(), ToolCallUpdateFields::new().content(content));
        self.send(SessionUpdate::ToolCallUpdate(update));
    }

    fn kind_of(&self, name: &str) -> ToolKind {
        let kinds = [
            (Risk::Write, ToolKind::Edit),
            (Risk::Shell, ToolKind::Execute),
            (Risk::Network, ToolKind::Fetch),
            (Risk::Read, ToolKind::Read),
        ];
        let main_risk = self.host.tool(name).and_then(|tool| tool.risks.first().copied());
        let kind = kinds.into_iter().find(|(wanted, _)| main_risk.is_some_and(|risk| risk.covers(*wanted)));
        kind.map_or(ToolKind::Other, |(_, kind)| kind)
    }

    fn show_changes(&mut self, changes: &[Change]) {
        let diffs = self.diffs(changes);
        match self.calls.last_mut() {
            Some(call) => call.diffs.extend(diffs),
            None => {
                let call = ToolCall::new(self.loose_id(), "Changed files").kind(ToolKind::Edit);
                self.send(SessionUpdate::ToolCall(call.status(ToolCallStatus::Completed).content(diffs)));
            }
        }
    }

    /// Never the same twice, in a later run of space either.
    fn loose_id(&mut self) -> String {
        self.loose += 1;
        format!("space-{}-{}", std::process::id(), self.loose)
    }

    /// A diff for each hunk. A change without one, such as a folder's, is put in words.
    fn diffs(&self, changes: &[Change]) -> Vec<ToolCallContent> {
        let mut content = Vec::new();
        for Change { path, kind, diff } in changes {
            let hunks = hunks(diff);
            if hunks.is_empty() || *kind == ChangeKind::Deleted || diff.starts_with("old mode") {
                let remark = diff.split("--- ").next().unwrap_or_default();
                content.push(fenced(&format!("{kind:?} {path}\n{remark}")));
            }
            content.extend(hunks.into_iter().map(|[old, new]| {
                let old = (*kind != ChangeKind::Created).then_some(old);
                ToolCallContent::Diff(Diff::new(self.host.places.root.join(path), new).old_text(old))
            }));
        }
        content
    }

    fn ask(&mut self, Question { effect, always, mut reply }: Question) {
        let words = printable(&crate::gate::describe(&effect)).into_owned();
        let (details, title) = words.rsplit_once('\n').unwrap_or(("", &words));
        let content = match &effect {
            Effect::Write { changes, .. } => self.diffs(changes),
            _ => Vec::from_iter((!details.is_empty()).then(|| fenced(details))),
        };
        let running = self.calls.last().map(|call| call.id.clone());
        let id = running.clone().unwrap_or_else(|| self.loose_id());
        if running.is_none() {
            self.send(SessionUpdate::ToolCall(ToolCall::new(id.clone(), title)));
        }
        let mut options = vec![PermissionOption::new("once", "Allow", PermissionOptionKind::AllowOnce)];
        options.extend(always.as_ref().map(|what| {
            PermissionOption::new("always", format!("Always allow {what}"), PermissionOptionKind::AllowAlways)
        }));
        options.push(PermissionOption::new("no", "Refuse", PermissionOptionKind::RejectOnce));
        let fields = ToolCallUpdateFields::new().title(title.to_owned()).content(content);
        let call = ToolCallUpdate::new(id.clone(), fields.status(ToolCallStatus::Pending));
        let asked = self.editor.send_request(RequestPermissionRequest::new(self.session.clone(), call, options));
        let (editor, session) = (self.editor.clone(), self.session.clone());
        tokio::spawn(async move {
            let outcome = tokio::select! {
                response = asked.block_task() => response.ok().map(|response| response.outcome),
                () = reply.closed() => None,
            };
            let answer = match outcome {
                Some(RequestPermissionOutcome::Selected(chosen)) => match &*chosen.option_id.0 {
                    "once" => Answer::Once,
                    "always" if always.is_some() => Answer::Always,
                    _ => Answer::Deny(String::new()),
                },
                _ => Answer::Deny(String::new()),
            };
            let is_allowed = !matches!(answer, Answer::Deny(_));
            // A call of the model's ends with its result.
            if is_allowed || running.is_none() {
                let now = if running.is_some() { ToolCallStatus::InProgress } else { status(is_allowed) };
                let update = ToolCallUpdate::new(id, ToolCallUpdateFields::new().status(now));
                let _ =
                    editor.send_notification(SessionNotification::new(session, SessionUpdate::ToolCallUpdate(update)));
            }
            let _ = reply.send(answer);
        });
    }
}

fn status(ok: bool) -> ToolCallStatus {
    if ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

fn entries(steps: Vec<Step>) -> Vec<PlanEntry> {
    let current = steps.iter().position(|step| !step.done);
    let entry = |(index, step): (usize, Step)| {
        let status = match step.done {
            true => PlanEntryStatus::Completed,
            false if current == Some(index) => PlanEntryStatus::InProgress,
            false => PlanEntryStatus::Pending,
        };
        PlanEntry::new(step.text, PlanEntryPriority::Medium, status)
    };
    steps.into_iter().enumerate().map(entry).collect()
}

/// Editors read content as Markdown, where a file's text could otherwise load an image.
fn fenced(text: &str) -> ToolCallContent {
    let fence = fence_around(text);
    format!("{fence}\n{}\n{fence}", text.trim_end()).into()
}

/// The old and the new text of each hunk of a unified diff.
fn hunks(diff: &str) -> Vec<[String; 2]> {
    let mut hunks: Vec<[String; 2]> = Vec::new();
    let mut lines = diff.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let is_unended = lines.next_if(|next| next.starts_with('\\')).is_some();
        let line = line.strip_suffix('\n').filter(|_| is_unended).unwrap_or(line);
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", _)), _) => hunks.push(Default::default()),
            (Some(("-", text)), Some([old, _])) => old.push_str(text),
            (Some(("+", text)), Some([_, new])) => new.push_str(text),
            (Some((" ", text)), Some(sides)) => sides.iter_mut().for_each(|side| side.push_str(text)),
            _ => {}
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_keep_lines_that_look_like_headers_and_a_missing_line_end() {
        let diff = "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n größe\n--- old\n+++ new\n@@ -9 +9 @@\n-end\n\\ No newline at end of file\n+end\n";
        assert_eq!(hunks(diff), [["größe\n-- old\n", "größe\n++ new\n"], ["end", "end\n"]]);
    }
}
