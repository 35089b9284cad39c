//! A conversation is its records. Applying them, live or from a log, is the only way its state changes.
//!
//! Only what a turn needs stays in memory. The rest is read from the log when it is asked for.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::shown_tools::ShownTools;
use crate::event::{Events, Step};
use crate::store::{Log, Message, Places, Record, Role, ToolCall};

pub const INTERRUPTED: &str = "Interrupted; it may have partly run.";

#[derive(Default)]
pub struct Conversation {
    pub id: String,
    pub name: Option<String>,
    /// What the model sees.
    pub window: Vec<Arc<Message>>,
    /// The provider and the model that were used last.
    pub model: Option<(String, String)>,
    pub context: Option<String>,
    pub shown: ShownTools,
    pub goal: Option<String>,
    pub plan: Vec<Step>,
    /// The latest `Record::Backend`.
    pub backend: Option<(String, usize, serde_json::Value)>,
    /// The server's count for the latest request and its reply.
    pub tokens: u64,
    /// A sub-agent's, which gets no log.
    is_ephemeral: bool,
    pub changed_paths: BTreeSet<String>,
    prompts: Vec<String>,
    /// Where in `prompts` the latest request begins. Messages that steer a turn add to it.
    request: usize,
    answered: bool,
    call_ids: HashSet<String>,
    log: Option<Log>,
    /// Waiting for the log to exist, or left by a failed write.
    unsaved: Vec<Record>,
    warned: bool,
}

impl Conversation {
    pub fn new() -> Self {
        Self { id: Log::new_id(), ..Self::default() }
    }

    pub fn ephemeral() -> Self {
        Self { is_ephemeral: true, ..Self::new() }
    }

    /// A stored conversation's records, but for those that were taken back.
    pub fn stored_records(places: &Places, id: &str, events: &Events) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        report_damage(Log::read_stored(places, id, |record| gather(&mut records, record))?, events);
        Ok(records)
    }

    pub fn open(places: &Places, id: &str, events: &Events) -> Result<Self> {
        let log = Log::open(places, id)?;
        let mut was_rewound = false;
        let mut conversation = Self { id: id.into(), name: Log::name(places, id), ..Self::default() };
        let damaged = log.read(|record| {
            was_rewound |= matches!(record, Record::Rewind { .. });
            conversation.apply(&record);
        })?;
        report_damage(damaged, events);
        conversation.log = Some(log);
        if was_rewound || damaged > 0 {
            conversation.replay()?;
        }
        Ok(conversation)
    }

    /// The same messages under a new id. A back end's thread and a workflow's run stay with the original.
    pub fn fork(&self, places: &Places, events: &Events) -> Result<Self> {
        let mut copy = Self::new();
        for record in self.records()? {
            let is_of_a_run = matches!(record, Record::Run { .. } | Record::Step { .. } | Record::RunFinished);
            if !is_of_a_run && !matches!(record, Record::Header(_) | Record::Backend { .. }) {
                copy.record(record, places, events);
            }
        }
        copy.tokens = self.tokens;
        Ok(copy)
    }

    /// An empty name takes it away.
    pub fn rename(&mut self, name: &str, places: &Places) -> Result<()> {
        self.name = Some(Log::title_of(name)).filter(|name| !name.is_empty());
        if self.is_stored() { Log::rename(places, &self.id, self.name.as_deref().unwrap_or_default()) } else { Ok(()) }
    }

    pub fn is_stored(&self) -> bool {
        self.log.is_some()
    }

    /// The log is created with the first message, so that opening and closing space leaves nothing behind.
    /// A disk that can't be written doesn't stop the work.
    pub fn record(&mut self, record: Record, places: &Places, events: &Events) {
        let is_rewind = matches!(record, Record::Rewind { .. });
        self.apply(&record);
        self.unsaved.push(record);
        if is_rewind && let Err(error) = self.replay() {
            self.unsaved.pop();
            events.notice(format!("The conversation was not rewound: {error:#}."));
        }
        if self.is_ephemeral {
            return;
        }
        match self.save(places) {
            Err(error) if !std::mem::replace(&mut self.warned, true) => {
                events.notice(format!("{error:#}. The work goes on, but can't be resumed until that is fixed."));
            }
            saved => self.warned &= saved.is_err(),
        }
    }

    fn save(&mut self, places: &Places) -> Result<()> {
        if self.log.is_none() {
            let Some(first) = self.unsaved.iter().find_map(message_of) else { return Ok(()) };
            self.log = Some(Log::create(places, &self.id, first.prompt.as_ref().unwrap_or(&first.content))?);
            self.name.iter().try_for_each(|name| Log::rename(places, &self.id, name))?;
        }
        while let Some((log, record)) = self.log.as_mut().zip(self.unsaved.first()) {
            log.append(record)?;
            self.unsaved.remove(0);
        }
        Ok(())
    }

    fn apply(&mut self, record: &Record) {
        match record {
            Record::Header(_) | Record::Rewind { .. } => {}
            Record::Run { .. } | Record::Step { .. } | Record::RunFinished => {}
            Record::Message(message) => self.add(message),
            Record::Model { provider, model } => self.model = Some((provider.clone(), model.clone())),
            Record::Context { text } => self.context = Some(text.clone()),
            Record::Show { tools, guessed } => self.shown.add(tools, *guessed),
            Record::Compaction { messages } => (self.window, self.tokens) = (messages.clone(), 0),
            Record::Goal { text } => self.goal = Some(text.clone()).filter(|text| !text.is_empty()),
            Record::Plan { steps } => self.plan.clone_from(steps),
            Record::Changes { changes } => self.changed_paths.extend(changes.iter().map(|change| change.path.clone())),
            Record::Backend { provider, prompt, state } => {
                self.backend = Some((provider.clone(), *prompt, state.clone()))
            }
        }
    }

    fn add(&mut self, message: &Arc<Message>) {
        if let Some(prompt) = &message.prompt {
            if std::mem::take(&mut self.answered) {
                self.request = self.prompts.len();
            }
            self.prompts.push(prompt.clone());
        }
        self.answered |= message.role == Role::Assistant && message.calls.is_empty();
        self.call_ids.extend(message.calls.iter().map(|call| call.id.clone()));
        self.shown.note(message);
        self.window.push(message.clone());
    }

    /// Works the state out again from the records that stand.
    fn replay(&mut self) -> Result<()> {
        let (records, damaged) = self.read()?;
        let Self { id, name, is_ephemeral, log, unsaved, warned, .. } = std::mem::take(self);
        *self = Self { id, name, is_ephemeral, log, unsaved, warned, ..Self::default() };
        records.iter().for_each(|record| self.apply(record));
        if damaged > 0 {
            self.window = paired(&self.window);
        }
        Ok(())
    }

    fn read(&self) -> Result<(Vec<Record>, usize)> {
        let mut records = Vec::new();
        let damaged = self.log.as_ref().map_or(Ok(0), |log| log.read(|record| gather(&mut records, record)))?;
        self.unsaved.iter().for_each(|record| gather(&mut records, record.clone()));
        Ok((records, damaged))
    }

    /// The records that weren't taken back. This reads the whole log.
    pub fn records(&self) -> Result<Vec<Record>> {
        Ok(self.read()?.0)
    }

    /// The messages among the records. If the log can no longer be read, those in the window.
    pub fn history(&self) -> Vec<Arc<Message>> {
        let messages = self.records().map(|records| records.iter().filter_map(message_of).cloned().collect());
        messages.unwrap_or_else(|_| self.window.clone())
    }

    /// What the user typed, oldest first.
    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.prompts.iter().map(String::as_str)
    }

    /// The prompt that began the latest turn, and those that steered it.
    pub fn latest_request(&self) -> &[String] {
        &self.prompts[self.request..]
    }

    /// Gives each call an id that no other has.
    pub fn identify(&mut self, calls: &mut [ToolCall]) {
        for call in calls {
            let mut number = self.call_ids.len();
            while call.id.is_empty() || !self.call_ids.insert(call.id.clone()) {
                number += 1;
                call.id = format!("c{number}");
            }
        }
    }

    /// Results for the calls that a kill or an interrupt left without one. They are never run again unasked.
    pub fn missing_results(&self) -> Vec<Message> {
        let answered = self.window.iter().rev().take_while(|message| message.role == Role::Tool).count();
        let calls = self.window.iter().rev().nth(answered).into_iter().flat_map(|message| &message.calls);
        calls.skip(answered).map(|call| Message::result(call, false, INTERRUPTED)).collect()
    }
}

fn message_of(record: &Record) -> Option<&Arc<Message>> {
    if let Record::Message(message) = record { Some(message) } else { None }
}

/// Adds a record to those that stand, or for a rewind, takes some away.
fn gather(records: &mut Vec<Record>, record: Record) {
    let Record::Rewind { prompt } = record else { return records.push(record) };
    let is_prompt = |place: &usize| message_of(&records[*place]).is_some_and(|message| message.prompt.is_some());
    if let Some(place) = (0..records.len()).filter(is_prompt).nth(prompt.saturating_sub(1)) {
        records.truncate(place);
        // The back end's own thread still holds what was taken back.
        records.retain(|record| !matches!(record, Record::Backend { .. }));
    }
}

fn report_damage(lines: usize, events: &Events) {
    if lines > 0 {
        events.notice(format!("Skipped {lines} damaged line(s) in this conversation's log; the rest is whole."));
    }
}

/// One result for each call, and none without its call: servers refuse anything else.
pub fn paired(window: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let mut paired = Vec::new();
    for step in window.chunk_by(|_, next| next.role == Role::Tool).filter(|step| step[0].role != Role::Tool) {
        paired.push(step[0].clone());
        for call in &step[0].calls {
            let result = step.iter().find(|result| result.call.as_ref().is_some_and(|it| it.id == call.id));
            paired.push(result.cloned().unwrap_or_else(|| Message::result(call, false, INTERRUPTED).into()));
        }
    }
    paired
}
