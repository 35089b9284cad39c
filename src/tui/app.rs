//! Everything on screen, and what each key and event does to it. It does no I/O of its own:
//! what needs the agent or the terminal comes back as an `Order`.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::approval::{self, ApprovalPrompt, Response};
use super::input::{Completion, Composer, History, Input, Item, KeyAction, Keys, Picker};
use super::pager::Pager;
use super::panels::{Panels, checklist};
use super::render::{ACCENT, BOLD, DIM, Row, span};
use super::screen::LiveArea;
use super::status::{Footer, SPINNER_STEP, Wait};
use super::transcript::TranscriptView;
use crate::event::{Answer, Event, Inquiry, Question, Reason};
use crate::lua::ui::Board;
use crate::text::head;

const MAX_DRAFT_BYTES: usize = 4 << 20;
const MAX_DRAFT_ROWS: usize = 10;
const MAX_UNFINISHED_ROWS: usize = 12;
const SHOWN_QUEUED: usize = 3;
/// With no key pressed for this long, the user is taken to be looking elsewhere.
const AWAY_AFTER: Duration = Duration::from_secs(10);
/// A question holds the work up, so it calls for them sooner.
const QUESTION_BELL_AFTER: Duration = Duration::from_secs(3);

pub enum Order {
    Send(String),
    Interrupt,
    TogglePlan,
    Dictate,
    EditDraft,
    EditPlan(String),
    List(Completion),
    /// Offer to get the server or the model.
    SetUp,
    Suspend,
    Quit(u8),
}

pub struct App {
    pub keys: Keys,
    pub composer: Composer,
    pub transcript: TranscriptView,
    pub footer: Footer,
    /// What modules have put on screen.
    pub board: Board,
    panels: Panels,
    /// Set while a turn or a command runs.
    pub wait: Option<Wait>,
    /// Sent during a turn, and not yet taken up.
    pub queued: Vec<String>,
    pub pager: Option<Pager>,
    pub orders: VecDeque<Order>,

    /// Takes the place of the footer while the microphone is in use.
    pub dictation: Option<String>,
    /// Without a sender, it searches the history.
    picker: Option<(Picker, Option<oneshot::Sender<usize>>)>,
    approval: Option<ApprovalPrompt>,
    questions: VecDeque<Question>,
    /// Where the next line goes, while a module waits for one.
    inquiry: Option<oneshot::Sender<String>>,
    last_key: Instant,
    /// When to ring, unless a key comes first.
    bell: Option<Instant>,
    /// The last key was a Ctrl-C that had something else to do.
    quits_on_cancel: bool,
}

impl App {
    pub fn new(keys: Keys, history: History, width: usize) -> Self {
        Self {
            transcript: TranscriptView::new(keys.name(KeyAction::Expand), width),
            keys,
            composer: Composer::new(history),
            footer: Footer::default(),
            board: Board::default(),
            panels: Panels::default(),
            wait: None,
            queued: Vec::new(),
            pager: None,
            orders: VecDeque::new(),
            bell: None,
            dictation: None,
            picker: None,
            approval: None,
            questions: VecDeque::new(),
            inquiry: None,
            last_key: Instant::now(),
            quits_on_cancel: false,
        }
    }

    pub fn show_board(&mut self, board: Board) {
        self.panels.set(&board.panels, self.transcript.width);
        self.board = board;
    }

    pub fn resize(&mut self, width: usize) {
        if std::mem::replace(&mut self.transcript.width, width) != width {
            self.panels.set(&self.board.panels, width);
        }
    }

    /// A call that only reads takes one line, if all goes well.
    pub fn call(&mut self, id: String, name: &str, arguments: &serde_json::Value, only_reads: bool) {
        self.transcript.call(id, name, arguments, only_reads);
        self.wait_for("Running");
    }

    pub fn result(&mut self, id: &str, ok: bool, output: &str, markdown: Option<&str>) {
        self.transcript.result(id, ok, output, markdown);
        self.wait_for("Working");
    }

    pub fn event(&mut self, event: Event) {
        let transcript = &mut self.transcript;
        match event {
            Event::Session { .. } | Event::Speech { .. } => {}
            Event::Status { text } => self.wait_for(&text),
            Event::Text { text } => {
                transcript.stream(&text, false);
                self.wait_for("Writing");
            }
            Event::Thinking { text } => {
                transcript.stream(&text, true);
                self.wait_for("Thinking");
            }
            Event::Retry { reason } => {
                transcript.end_reply();
                transcript.notice(&format!("Starting the reply again: {reason}"));
            }
            Event::ToolCall { id, name, arguments } => self.call(id, &name, &arguments, false),
            Event::Command { line, .. } => transcript.command(&line, false),
            Event::CommandOutput { text } => transcript.command_output(&text),
            Event::CommandEnd { code, tail } => transcript.command_end(code, &tail),
            Event::Jobs { running } => self.footer.jobs = running,
            Event::Changed { changes } => transcript.changes(&changes, false),
            Event::ToolResult { id, ok, output, .. } => self.result(&id, ok, &output, None),
            Event::TurnChanges { changes } if changes.is_empty() => {}
            Event::TurnChanges { changes } => transcript.turn_changes(&changes),
            Event::Plan { steps } => {
                self.panels.plan = steps;
                if self.panels.plan.iter().all(|step| step.done) {
                    self.put_plan_away();
                }
            }
            Event::Notice { text } => transcript.notice(&text),
            // A sub-agent's window is not the conversation's.
            Event::Usage { .. } if transcript.is_in_call() => transcript.end_reply(),
            Event::Usage { input_tokens, output_tokens, window, tokens_per_second } => {
                transcript.end_reply();
                self.footer.tokens = input_tokens.saturating_add(output_tokens);
                self.footer.window = window;
                self.footer.tokens_per_second = tokens_per_second.or(self.footer.tokens_per_second);
            }
            Event::Error { message } => transcript.error(&message),
            Event::Question(question) => {
                self.questions.push_back(question);
                self.next_question();
            }
            Event::Inquiry(Inquiry::Choice { question, choices, reply }) => {
                self.pick(Picker::new(question, choices.into_iter().map(Item::from).collect(), 0), reply);
            }
            Event::Inquiry(Inquiry::Text { question, reply }) => {
                transcript.notice(&question);
                self.inquiry = Some(reply);
                self.wait_for("Waiting for your answer");
            }
            Event::Done { reason } => {
                transcript.end_turn();
                if reason == Reason::Interrupted {
                    transcript.notice("Interrupted.");
                }
            }
        }
    }

    /// The turn or command is over, and with it whatever it was asking.
    pub fn become_idle(&mut self) {
        self.transcript.end_turn();
        self.put_plan_away();
        self.picker.take_if(|(_, reply)| reply.is_some());
        (self.wait, self.approval, self.inquiry) = (None, None, None);
        self.questions.clear();
        self.bell = (self.last_key.elapsed() >= AWAY_AFTER).then(Instant::now);
    }

    pub fn pick(&mut self, picker: Picker, reply: oneshot::Sender<usize>) {
        self.picker = Some((picker, Some(reply)));
    }

    pub fn answer(&mut self, answer: Answer) {
        if let Some(approval) = self.approval.take() {
            approval::record(&answer, &mut self.transcript);
            let _ = approval.question.reply.send(answer);
            self.transcript.restart_clocks();
            self.wait = self.wait.take().map(|_| Wait::new("Running"));
            self.next_question();
        }
    }

    pub fn input(&mut self, input: Input) {
        let quiet = std::mem::replace(&mut self.last_key, Instant::now()).elapsed();
        self.bell = None;
        self.quits_on_cancel &= input == Input::Action(KeyAction::Cancel);
        if input == Input::Action(KeyAction::Suspend) {
            self.orders.push_back(Order::Suspend);
        } else if matches!(&input, Input::Paste(text) if text.len() + self.composer.editor.text().len() > MAX_DRAFT_BYTES)
        {
            self.transcript.error("That paste would make the draft over 4 MB. Save it to a file and name it with @.");
        } else if let Input::Command(name) = input {
            let is_asked = self.picker.is_some() || self.approval.is_some() || self.inquiry.is_some();
            self.orders.extend((!is_asked && self.pager.is_none()).then(|| Order::Send(format!("/{name}"))));
        } else if let Some(pager) = &mut self.pager {
            if !pager.handle(&input) {
                self.pager = None;
            }
        } else if let Some((picker, _)) = &mut self.picker {
            if let Some(choice) = picker.handle(&input) {
                self.close_picker(choice);
            }
        } else if let Some(approval) = &mut self.approval {
            let outcome = approval.handle(input, quiet);
            self.resolve(outcome);
        } else {
            self.compose(&input);
        }
    }

    /// When `tick` is next due. An idle UI has no timer at all.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.approval {
            Some(approval) => approval.deadline().or(self.bell),
            None => self.is_spinning().then(|| Instant::now() + SPINNER_STEP),
        }
    }

    pub fn take_bell(&mut self) -> bool {
        self.bell.take_if(|due| *due <= Instant::now()).is_some()
    }

    pub fn tick(&mut self) {
        if let Some(outcome) = self.approval.as_mut().and_then(ApprovalPrompt::expire) {
            self.resolve(outcome);
        }
    }

    pub fn live(&self, (width, height): (usize, usize)) -> LiveArea {
        if let Some((picker, _)) = &self.picker {
            return picker.view(width, height.saturating_sub(1)).below(vec![Row::default()]);
        }
        let (draft, mut above) = (self.composer.editor.text(), self.transcript.unfinished());
        above.drain(..above.len().saturating_sub(MAX_UNFINISHED_ROWS.min(height / 4)));
        if let Some(approval) = &self.approval {
            let question = approval.view(&self.keys, width).below(vec![Row::default()]);
            if question.cursor.is_some() || (draft.is_empty() && self.queued.is_empty()) {
                return question;
            }
            above = question.rows;
        } else if let Some(wait) = &self.wait {
            above.extend((!self.transcript.is_in_call()).then(Row::default));
            let text = self.board.wait_text.as_deref().filter(|_| self.inquiry.is_none());
            above.push(wait.row(&self.transcript.closing_margin(), text, self.keys.name(KeyAction::Interrupt)));
        }
        if self.approval.is_none() {
            above.extend(self.panels.rows(width, height / 3));
        }
        let queued = self.queued.iter().rev().take(SHOWN_QUEUED).rev();
        above.extend(queued.map(|text| Row::from(span(format!("  queued: {}", head(text, width * 4)), DIM))));
        above.push(Row::default());

        let room = height.saturating_sub(above.len() + 1);
        let placeholder = match (&self.inquiry, &self.wait) {
            (Some(_), _) => "Type your answer",
            (None, Some(_)) => "Type to steer",
            (None, None) => "Ask, or describe a change",
        };
        let prompt = span("› ", ACCENT.patch(BOLD));
        let mut live = self.composer.editor.view(prompt, placeholder, width, room.min(MAX_DRAFT_ROWS));
        match self.composer.menu_rows(width, room.saturating_sub(live.rows.len())) {
            menu if !menu.is_empty() => live.rows.extend(menu),
            _ if let Some(hint) = &self.dictation => live.rows.push(span(format!("  {hint}"), ACCENT).into()),
            _ if self.quits_on_cancel => {
                live.rows.push(span(format!("  {} again quits", self.keys.name(KeyAction::Cancel)), DIM).into())
            }
            _ if draft.starts_with('!') => live.rows.push(span("  A shell command, for the sandbox", ACCENT).into()),
            // The fewer rows, the narrower a window can get before they spill into the scrollback.
            _ if self.approval.is_some() => {}
            _ => live.rows.extend(self.footer.rows(&self.board.status, width)),
        }
        if self.wait.is_some() {
            live.park_cursor();
        }
        live.below(above)
    }

    /// The to-do list goes into the scrollback once it is no longer worked on.
    fn put_plan_away(&mut self) {
        let steps = std::mem::take(&mut self.panels.plan);
        if !steps.is_empty() {
            self.transcript.detail(checklist(&steps, self.transcript.inner_width()));
        }
    }

    fn is_spinning(&self) -> bool {
        self.wait.is_some() && self.picker.is_none() && self.pager.is_none()
    }

    fn wait_for(&mut self, text: &str) {
        if let Some(wait) = &mut self.wait {
            wait.set(text);
        }
    }

    fn next_question(&mut self) {
        if self.approval.is_none()
            && let Some(question) = self.questions.pop_front()
        {
            self.approval = Some(ApprovalPrompt::show(question, &mut self.transcript));
            self.bell = Some(self.last_key + QUESTION_BELL_AFTER);
        }
    }

    fn resolve(&mut self, outcome: Response) {
        match outcome {
            Response::Typed(inputs) => inputs.iter().for_each(|input| self.compose(input)),
            Response::Answered(answer) => self.answer(answer),
            Response::EditPlan(plan) => self.orders.push_back(Order::EditPlan(plan)),
        }
    }

    fn close_picker(&mut self, choice: Option<usize>) {
        match (self.picker.take(), choice) {
            (Some((_, Some(reply))), Some(index)) => drop(reply.send(index)),
            (Some((picker, None)), Some(index)) => drop(self.composer.editor.set(picker.label(index))),
            _ => {}
        }
    }

    fn compose(&mut self, input: &Input) {
        let was_completing = self.composer.completing();
        if self.composer.handle(input) {
            let begun = self.composer.completing().filter(|kind| was_completing != Some(*kind));
            return self.orders.extend(begun.map(Order::List));
        }
        let Input::Action(action) = *input else { return };
        let has_draft = !self.composer.editor.text().is_empty();
        match action {
            KeyAction::Submit => self.submit(),
            KeyAction::Interrupt => self.orders.push_back(Order::Interrupt),
            KeyAction::Cancel if self.quits_on_cancel || (self.wait.is_none() && !has_draft) => {
                self.orders.push_back(Order::Quit(130));
            }
            KeyAction::Cancel => {
                self.quits_on_cancel = true;
                match self.wait {
                    Some(_) => self.orders.push_back(Order::Interrupt),
                    None => drop(self.composer.take()),
                }
            }
            KeyAction::Quit if has_draft => self.compose(&Input::Action(KeyAction::DeleteRight)),
            KeyAction::Quit => self.orders.push_back(Order::Quit(0)),
            KeyAction::TogglePlan => self.orders.push_back(Order::TogglePlan),
            KeyAction::Dictate => self.orders.push_back(Order::Dictate),
            KeyAction::ExternalEditor => self.orders.push_back(Order::EditDraft),
            KeyAction::Expand | KeyAction::PageUp | KeyAction::PageDown if !self.transcript.pages.is_empty() => {
                self.pager = Some(Pager::new(self.transcript.pages.iter().cloned().collect()));
            }
            KeyAction::SearchHistory => {
                let items = self.composer.history.entries().iter().rev().cloned().map(Item::from).collect();
                self.picker = Some((Picker::new("History".into(), items, 0), None));
            }
            _ => {}
        }
    }

    fn submit(&mut self) {
        let draft = self.composer.take();
        let text = draft.trim_end().trim_start_matches('\n');
        if let Some(reply) = self.inquiry.take() {
            self.wait_for("Running");
            if !text.is_empty() {
                self.transcript.prompt(text);
                let _ = reply.send(text.into());
            }
        } else if matches!(text.trim(), "exit" | "quit" | "/exit" | "/quit") {
            self.orders.push_back(Order::Quit(0));
        } else if !text.is_empty() {
            if let Err(error) = self.composer.history.add(text) {
                self.transcript.notice(&format!("The prompt history wasn't saved: {error:#}"));
            }
            self.orders.push_back(Order::Send(text.into()));
        }
    }
}
