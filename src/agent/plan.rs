//! Plan, then execute: explore read-only, get the plan approved, and work through it a step at a time.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::event::{Answer, Effect, Event, Reason, Step};
use crate::script::Kind;
use crate::store::{Message, Record, Role};
use crate::sync::Locked;

const MAX_STEPS: usize = 50;

impl Agent {
    /// What to tell the model, if this request gets a plan. `prompts/plan` decides that.
    pub(super) async fn planning_instruction(
        &self,
        prompt: &str,
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        // A sub-agent's task is a step of somebody's plan already.
        if self.caller.get().is_some() {
            return Ok(None);
        }
        let is_goal = self.conversation.locked().goal.as_deref() == Some(prompt);
        let context = json!({ "prompt": prompt, "forced": is_goal || self.host.gate.planning() });
        Ok(Some(self.render(Kind::Prompt, "plan", &context, cancel).await?).filter(|text| !text.is_empty()))
    }

    pub(super) async fn plan_then_work(self: &Arc<Self>, cancel: &CancellationToken) -> Result<Reason> {
        let (gate, mut guard) = (&self.host.gate, self.new_guard());
        let forced = gate.planning();
        gate.set_planning(true);
        let explored = self.work(&mut guard, cancel).await;
        gate.set_planning(forced);
        if !matches!(explored, Ok(Reason::Done)) {
            return explored;
        }
        let text = self.conversation.locked().window.last().map(|message| message.content.clone()).unwrap_or_default();
        // In plan mode the user may just be asking a question.
        if forced && numbered(&text).is_empty() {
            return Ok(Reason::Done);
        }
        let Some(steps) = self.propose(&text, cancel).await else { return Ok(Reason::Done) };
        for (index, step) in steps.iter().enumerate() {
            let order = format!("Do step {} of {} now, with the tools: {step}", index + 1, steps.len());
            let lead = if index == 0 { "The plan is approved." } else { "If this is done already, just say so." };
            self.add(Message::new(Role::User, format!("{lead} {order}")));
            match self.work(&mut guard, cancel).await? {
                Reason::Done => self.finish_step(index),
                stopped => return Ok(stopped),
            }
        }
        Ok(Reason::Done)
    }

    /// Asks for approval of a plan that the user has just been shown. Gives its steps, as they may have edited them.
    pub(super) async fn propose(&self, text: &str, cancel: &CancellationToken) -> Option<Vec<String>> {
        let gate = &self.host.gate;
        if gate.planning() && !gate.grants().interactive {
            return None;
        }
        let text = match cancel.run_until_cancelled(gate.check(Effect::Plan { text: text.into() }, false)).await? {
            Ok(Answer::Edited(text)) => text,
            Ok(_) => text.into(),
            Err(denied) => {
                self.host.events.notice(format!("The plan was not carried out. {denied}"));
                self.add(Message::new(Role::User, format!("That plan is not approved. {denied}")));
                return None;
            }
        };
        gate.set_planning(false);
        let steps = Some(numbered(&text)).filter(|steps| !steps.is_empty()).unwrap_or_else(|| vec![text]);
        self.track(steps.iter().map(|text| Step { text: text.clone(), done: false }).collect());
        Some(steps)
    }

    pub(super) fn finish_step(&self, index: usize) {
        let mut steps = self.conversation.locked().plan.clone();
        if let Some(step) = steps.get_mut(index) {
            step.done = true;
            self.track(steps);
        }
    }

    fn track(&self, steps: Vec<Step>) {
        self.record(Record::Plan { steps: steps.clone() });
        self.host.events.send(Event::Plan { steps });
    }
}

/// The items of a numbered list, each with the indented lines under it. Those past the limit join the last.
fn numbered(text: &str) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    for line in text.lines() {
        let bare = line.trim_start_matches(['*', '#']).trim_start_matches(' ').trim_start_matches("Step ");
        let after_number = bare.trim_start_matches(|c: char| c.is_ascii_digit());
        let item = after_number.strip_prefix(['.', ')', ':']).filter(|_| after_number.len() < bare.len());
        let starts_a_step = !line.starts_with("  ") && steps.len() < MAX_STEPS;
        match (item.filter(|item| item.starts_with([' ', '*'])), steps.last_mut()) {
            (Some(item), _) if starts_a_step => steps.push(item.trim().into()),
            (item, Some(step)) if item.is_some() || line.starts_with([' ', '\t', '-']) => {
                step.extend([" ", line.trim()])
            }
            _ => {}
        }
    }
    steps
}
