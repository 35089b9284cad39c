//! The part of `space.session` that holds a plan: its approval, and which of its steps are done.

use anyhow::ensure;
use mlua::Table;

use super::AgentApi;
use crate::event::{Answer, Effect, Event, Step};
use crate::lua::json::{flag, give};
use crate::lua::{Call, Kind};
use crate::session::Agent;
use crate::store::Record;
use crate::sync::Locked;

const MAX_STEPS: usize = 50;

pub fn install(api: &AgentApi) -> mlua::Result<()> {
    api.function("plan", |lua, _, agent, ()| give(lua, &agent.conversation.locked().plan))?;
    api.function("propose", |_, call, agent, (plan, options): (String, Option<Table>)| {
        require_in_charge(call, agent)?;
        let is_shown = flag(options, "shown")?;
        match call.module.kind {
            _ if is_shown => {}
            Kind::Workflow => agent.say(&plan),
            // No message may come between a call and its result.
            _ => {
                agent.show(&plan);
                agent.display.locked().end();
            }
        }
        propose(call, agent, &plan)
    })?;
    api.function("finish_step", |_, call, agent, number: usize| {
        require_in_charge(call, agent)?;
        let mut steps = agent.conversation.locked().plan.clone();
        if let Some(step) = steps.get_mut(number.wrapping_sub(1)).filter(|step| !step.done) {
            step.done = true;
            track(agent, steps);
        }
        Ok(())
    })
}

fn require_in_charge(call: &Call, agent: &Agent) -> anyhow::Result<()> {
    ensure!(matches!(call.module.kind, Kind::Workflow | Kind::Tool), "only a workflow or a tool may change the plan");
    ensure!(agent.caller.is_none() || call.module.kind == Kind::Workflow, "a sub-agent needs no plan; do the task");
    Ok(())
}

/// The steps, as the user may have edited them. Otherwise the refusal, if anybody was there to refuse.
fn propose(call: &Call, agent: &Agent, plan: &str) -> anyhow::Result<(Option<Vec<String>>, Option<String>)> {
    let gate = &call.host.gate;
    let effect = Effect::Plan { text: plan.into() };
    // A plan changes nothing by itself, so one that nobody can approve is no denial.
    if !gate.grants().interactive && !gate.allows(&effect) && (gate.planning() || call.module.kind == Kind::Tool) {
        return Ok((None, None));
    }
    let text = match call.off_clock(|| call.wait(gate.check(effect, false)))? {
        Ok(Answer::Edited(text)) => text,
        Ok(_) => plan.into(),
        Err(denied) => {
            call.host.events.notice(format!("The plan was not carried out. {denied}"));
            return Ok((None, Some(denied.to_string())));
        }
    };
    gate.set_planning(false);
    let steps = Some(numbered(&text)).filter(|steps| !steps.is_empty()).unwrap_or_else(|| vec![text]);
    track(agent, steps.iter().map(|text| Step { text: text.clone(), done: false }).collect());
    Ok((Some(steps), None))
}

fn track(agent: &Agent, steps: Vec<Step>) {
    agent.record(Record::Plan { steps: steps.clone() });
    agent.host.events.send(Event::Plan { steps });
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
