//! A conversation is its records. Applying them, live or from a log, is the only way its state changes.

use std::sync::Arc;

use anyhow::Result;

use crate::event::{Events, Step};
use crate::store::{Log, Message, Places, Record, Role};

#[derive(Default)]
pub struct Conversation {
    pub id: String,
    /// What the model sees.
    pub window: Vec<Arc<Message>>,
    /// The provider and the model that were used last.
    pub model: Option<(String, String)>,
    pub context: Option<String>,
    pub shown: Vec<String>,
    pub goal: Option<String>,
    pub plan: Vec<Step>,
    /// The latest `Record::Backend`.
    pub backend: Option<(String, usize, serde_json::Value)>,
    /// The server's count for the latest request and its reply.
    pub tokens: u64,
    /// A sub-agent's, which gets no log.
    pub passing: bool,
    /// Those that weren't taken back.
    records: Vec<Record>,
    log: Option<Log>,
    /// Waiting for the log to exist, or left by a failed write.
    unsaved: Vec<Record>,
    warned: bool,
}

impl Conversation {
    pub fn new() -> Self {
        Self { id: Log::new_id(), ..Self::default() }
    }

    /// For reading only.
    pub fn read(places: &Places, id: &str, events: &Events) -> Result<Self> {
        let (records, damaged) = Log::read(places, id)?;
        if damaged > 0 {
            events.notice(format!("Skipped {damaged} damaged line(s) in this conversation's log; the rest is whole."));
        }
        let mut conversation = Self { id: id.into(), ..Self::default() };
        records.into_iter().for_each(|record| conversation.apply(record));
        Ok(conversation)
    }

    pub fn open(places: &Places, id: &str, events: &Events) -> Result<Self> {
        let log = Some(Log::open(places, id)?);
        Ok(Self { log, ..Self::read(places, id, events)? })
    }

    pub fn is_stored(&self) -> bool {
        self.log.is_some()
    }

    /// The log is created with the first message, so that opening and closing space leaves nothing behind.
    /// A disk that can't be written doesn't stop the work.
    pub fn record(&mut self, record: Record, places: &Places, events: &Events) {
        if self.passing {
            return self.apply(record);
        }
        self.unsaved.push(record.clone());
        self.apply(record);
        match self.save(places) {
            Err(error) if !std::mem::replace(&mut self.warned, true) => {
                events.notice(format!("{error:#}. The work goes on, but can't be resumed until that is mended."));
            }
            saved => self.warned &= saved.is_err(),
        }
    }

    fn save(&mut self, places: &Places) -> Result<()> {
        if self.log.is_none() {
            let Some(first) = self.history().next() else { return Ok(()) };
            self.log = Some(Log::create(places, &self.id, first.prompt.as_ref().unwrap_or(&first.content))?);
        }
        while let Some((log, record)) = self.log.as_mut().zip(self.unsaved.first()) {
            log.append(record)?;
            self.unsaved.remove(0);
        }
        Ok(())
    }

    fn apply(&mut self, record: Record) {
        match &record {
            Record::Header(_) | Record::Changes { .. } => {}
            Record::Run { .. } | Record::Step { .. } | Record::RunFinished => {}
            Record::Message(message) => self.window.push(message.clone()),
            Record::Model { provider, model } => self.model = Some((provider.clone(), model.clone())),
            Record::Context { text } => self.context = Some(text.clone()),
            Record::Show { tools } => self.shown.extend(tools.iter().cloned()),
            Record::Compaction { messages } => (self.window, self.tokens) = (messages.clone(), 0),
            Record::Goal { text } => self.goal = Some(text.clone()).filter(|text| !text.is_empty()),
            Record::Plan { steps } => self.plan.clone_from(steps),
            Record::Backend { provider, prompt, state } => {
                self.backend = Some((provider.clone(), *prompt, state.clone()))
            }
            Record::Rewind { prompt } => return self.rewind(*prompt),
        }
        self.records.push(record);
    }

    fn rewind(&mut self, prompt: usize) {
        let is_prompt = |record: &Record| matches!(record, Record::Message(message) if message.prompt.is_some());
        let mut places = self.records.iter().enumerate().filter(|(_, record)| is_prompt(record));
        let Some((place, _)) = places.nth(prompt.saturating_sub(1)) else { return };
        let Self { id, records, log, unsaved, .. } = std::mem::take(self);
        *self = Self { id, log, unsaved, ..Self::default() };
        records.into_iter().take(place).for_each(|record| self.apply(record));
        // The back end's own thread still holds what was taken back.
        self.backend = None;
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Arc<Message>> {
        self.records
            .iter()
            .filter_map(|record| if let Record::Message(message) = record { Some(message) } else { None })
    }

    /// What the user typed, oldest first.
    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.history().filter_map(|message| message.prompt.as_deref())
    }

    pub fn changed_paths(&self) -> impl Iterator<Item = &str> {
        let changes =
            self.records.iter().filter_map(|r| if let Record::Changes { changes } = r { Some(changes) } else { None });
        changes.flatten().map(|change| change.path.as_str())
    }

    /// Results for the calls that a kill or an interrupt left without one. They are never run again unasked.
    pub fn missing_results(&self) -> Vec<Message> {
        let answered = self.window.iter().rev().take_while(|message| message.role == Role::Tool).count();
        let calls = self.window.iter().rev().nth(answered).into_iter().flat_map(|message| &message.calls);
        calls.skip(answered).map(|call| Message::result(call, false, "Interrupted; it may have partly run.")).collect()
    }
}
