//! `space.workflow`: steps that happen once, and waits that outlast the process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail, ensure};
use mlua::{Function, Lua, MultiValue, Table};
use serde_json::Value;

use super::Journal;
use crate::lua::api::{Api, ask_user};
use crate::lua::{Call, Kind, json, message_in};
use crate::session::Agent;
use crate::store::{Record, StepState};
use crate::sync::Locked;

const MAX_STEPS: usize = 10_000;
const MAX_RESULT_BYTES: usize = 8 << 20;

/// What the user says when resuming.
#[derive(Clone, Default)]
pub struct Resumption {
    /// For the step that is waiting.
    pub answer: Option<String>,
    /// What to do with a step that was cut in the middle.
    pub cut_step: Option<CutStep>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CutStep {
    Retry,
    Skip,
}

pub struct Run {
    agent: Arc<Agent>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// Written with the first step, so that a workflow without steps leaves no journal.
    start: Option<Record>,
    earlier: HashMap<String, StepState>,
    /// Where the earlier run stopped.
    last: Option<String>,
    resumption: Resumption,
    /// How often each name has come up.
    counts: HashMap<String, usize>,
    in_step: bool,
    paused: Option<String>,
}

impl Run {
    pub fn new(agent: &Arc<Agent>, start: Record) -> Self {
        Self { agent: agent.clone(), progress: Mutex::new(Progress { start: Some(start), ..Progress::default() }) }
    }

    pub fn resumed(agent: &Arc<Agent>, journal: Journal, resumption: Resumption) -> Self {
        let last = journal.steps.last().map(|step| step.name.clone());
        let earlier = journal.steps.into_iter().map(|step| (step.name, step.state)).collect();
        Self {
            agent: agent.clone(),
            progress: Mutex::new(Progress { earlier, last, resumption, ..Progress::default() }),
        }
    }

    /// Why the run stopped to wait for the user, if it did.
    pub fn paused(&self) -> Option<String> {
        self.progress.locked().paused.clone()
    }

    pub fn is_journalled(&self) -> bool {
        self.progress.locked().start.is_none()
    }

    pub fn install(self: &Arc<Self>, api: &Api) -> mlua::Result<()> {
        let run = self.clone();
        api.function("step", move |lua, call, (name, work, options): (String, Function, Option<Table>)| {
            let repeatable = json::flag(options, "repeatable")?;
            let values = run.step(lua, call, &name, &work, repeatable)?;
            Ok(values.iter().map(|value| json::to_lua_or_nil(lua, value)).collect::<mlua::Result<MultiValue>>()?)
        })?;
        let run = self.clone();
        api.function("input", move |_, call, (name, question): (String, String)| {
            run.wait(call, &name, &question, false)
        })?;
        let run = self.clone();
        api.function("approve", move |_, call, (name, question): (String, String)| {
            Ok(run.wait(call, &name, &question, true)? == "yes")
        })
    }

    /// The step's name in the journal, where a repeated one gets a number, and how it went before.
    fn reach(&self, call: &Call, name: &str) -> Result<(String, Option<StepState>)> {
        let mut progress = self.progress.locked();
        ensure!(
            !progress.in_step && call.module.kind == Kind::Workflow,
            "a step can't be inside another, or in a tool"
        );
        ensure!(progress.counts.values().sum::<usize>() < MAX_STEPS, "a run may have at most {MAX_STEPS} steps");
        let count = *progress.counts.entry(name.into()).and_modify(|count| *count += 1).or_insert(1);
        let name = if count == 1 { name.into() } else { format!("{name} ({count})") };
        let earlier = progress.earlier.remove(&name);
        Ok((name, earlier))
    }

    fn record(&self, name: &str, state: StepState) {
        let start = self.progress.locked().start.take();
        if let Some(Record::Run { workflow, digest, job }) = start {
            self.agent.record(Record::Run { workflow, digest, job: self.agent.host.secrets.mask_value(&job) });
        }
        self.agent.record(Record::Step { name: name.into(), state });
    }

    fn masked(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| self.agent.host.secrets.mask_value(value)).collect()
    }

    /// Ends the call in a way that `pcall` can't catch.
    fn pause(&self, call: &Call, why: &str, flags: &str) -> anyhow::Error {
        let id = self.agent.conversation.locked().id.clone();
        self.progress.locked().paused = Some(format!("{why}\nGo on with: space workflow resume {id} {flags}"));
        call.cancel.cancel();
        anyhow!("waiting")
    }

    fn step(&self, lua: &Lua, call: &Call, name: &str, work: &Function, repeatable: bool) -> Result<Vec<Value>> {
        let (name, earlier) = self.reach(call, name)?;
        let (is_last, cut_step) = {
            let progress = self.progress.locked();
            (progress.last.as_ref() == Some(&name), progress.resumption.cut_step)
        };
        match earlier {
            Some(StepState::Done { values, masked: false }) => return Ok(values),
            Some(StepState::Done { values, masked: true }) => {
                // Only the step itself can give its secrets again. A result that differs otherwise is not the one that
                // later steps were based on.
                if repeatable
                    && let Ok(again) = self.run_work(lua, call, &name, work)
                    && self.masked(&again) == values
                {
                    return Ok(again);
                }
                call.host.events.notice(format!(
                    "The result of the step \"{name}\" held a secret, which was not stored. \
                     A placeholder stands for it."
                ));
                return Ok(values);
            }
            // The workflow caught this error and went on, so it has to meet the same one again.
            Some(StepState::Failed { message }) if !is_last => bail!(message),
            Some(StepState::Started | StepState::Failed { .. } | StepState::Waiting { .. }) => {
                let cut = format!("The step \"{name}\" stopped in the middle, and may have partly run.");
                match cut_step.or(repeatable.then_some(CutStep::Retry)) {
                    Some(CutStep::Retry) => call.host.events.notice(format!("{cut} It runs again.")),
                    Some(CutStep::Skip) => {
                        self.record(&name, StepState::Done { values: Vec::new(), masked: false });
                        return Ok(Vec::new());
                    }
                    None => return Err(self.pause(call, &cut, "--retry (or --skip)")),
                }
            }
            None => {}
        }
        self.record(&name, StepState::Started);
        call.host.events.status(&name);
        let denials = call.host.gate.denials();
        let values = self.run_work(lua, call, &name, work);
        ensure!(!call.cancel.is_cancelled(), "interrupted");
        // Journalled as done, the refusal would be replayed however the user resumed.
        if call.host.gate.denials() > denials && !call.host.gate.grants().interactive {
            self.record(&name, StepState::Waiting { question: "It needs an approval.".into() });
            return Err(self.pause(
                call,
                &format!("The step \"{name}\" needs an approval."),
                "--retry, in a terminal or with the flag that allows it, such as --allow-edit",
            ));
        }
        let state = match &values {
            Ok(values) => {
                let stored = self.masked(values);
                StepState::Done { masked: stored != *values, values: stored }
            }
            Err(error) => StepState::Failed { message: call.host.secrets.mask(&format!("{error:#}")) },
        };
        self.record(&name, state);
        values
    }

    fn run_work(&self, lua: &Lua, call: &Call, name: &str, work: &Function) -> Result<Vec<Value>> {
        self.progress.locked().in_step = true;
        let results = call.in_module(|| work.call::<MultiValue>(()));
        self.progress.locked().in_step = false;
        let results = results.map_err(|error| anyhow!(message_in(&call.module.source, &error)))?;
        let values = results.iter().map(|value| json::from_lua(lua, value)).collect::<Result<Vec<_>>>()?;
        ensure!(
            serde_json::to_vec(&values)?.len() <= MAX_RESULT_BYTES,
            "the result of the step \"{name}\" is over 8 MB"
        );
        Ok(values)
    }

    fn wait(&self, call: &Call, name: &str, question: &str, is_approval: bool) -> Result<String> {
        let (name, earlier) = self.reach(call, name)?;
        let given = match earlier {
            Some(StepState::Done { values, .. }) => {
                return Ok(values.first().and_then(Value::as_str).unwrap_or_default().into());
            }
            Some(StepState::Waiting { .. }) => self.progress.locked().resumption.answer.take(),
            _ => None,
        };
        self.record(&name, StepState::Waiting { question: call.host.secrets.mask(question) });
        let grants = call.host.gate.grants();
        let answer = match given {
            None if is_approval && grants.yes => Some("yes".into()),
            None if grants.interactive => {
                ask_user(call, question, is_approval.then(|| vec!["no".into(), "yes".into()]))?
            }
            given => given,
        };
        let is_answered = answer.is_some();
        let answer = answer.and_then(|answer| match answer.trim().to_lowercase().as_str() {
            _ if !is_approval => Some(answer),
            "y" | "yes" => Some("yes".into()),
            "n" | "no" => Some("no".into()),
            _ => None,
        });
        let Some(answer) = answer else {
            if is_answered {
                call.host.events.notice("The answer has to be yes or no.");
            }
            return Err(self.pause(call, question, if is_approval { "--answer yes (or no)" } else { "--answer TEXT" }));
        };
        self.record(&name, StepState::Done { values: vec![answer.as_str().into()], masked: false });
        Ok(answer)
    }
}
