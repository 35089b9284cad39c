//! Which tools the model is shown: the preset's, the user's own, and those that were found or named.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::Agent;
use crate::lua::{Call, Host, Kind, Module};
use crate::store::Record;
use crate::sync::Locked;

/// Of the user's own tools as a request lists them, where the window allows so much.
const MAX_ADDED_BYTES: usize = 32_000;

pub struct Toolset {
    pub tools: Vec<Arc<Module>>,
    /// Whether tools that aren't shown may be called.
    pub open: bool,
}

/// The preset's tools, or those that a module chose. A closed preset stays the most that there is.
pub fn shown(agent: &Agent) -> Result<Toolset> {
    let preset = of_preset(agent)?;
    let Some(names) = agent.choices().tools else { return Ok(preset) };
    let is_allowed = |name: &&String| preset.open || preset.tools.iter().any(|tool| tool.name == **name);
    let tools = names.iter().filter(is_allowed).filter_map(|name| agent.host.tool(name)).collect();
    Ok(Toolset { tools, open: false })
}

pub fn of_preset(agent: &Agent) -> Result<Toolset> {
    let mut toolset = resolve(&agent.host, agent.choices().preset_name(), |listed| {
        let mut added = added_within_budget(agent, listed);
        added.extend(agent.conversation.locked().shown.names.clone());
        added
    })?;
    if let Some(caller) = &agent.caller {
        toolset.tools.retain(|tool| may_offer(&caller.call, tool));
    }
    Ok(toolset)
}

/// A preset's tools. An open one also gets those that `more` names, given the ones that it lists.
pub fn resolve(host: &Host, preset: &str, more: impl FnOnce(&[String]) -> Vec<String>) -> Result<Toolset> {
    let preset = host.registry.find(Kind::Preset, preset)?;
    if preset.declared["tools"] == "*" {
        return Ok(Toolset { tools: host.tools(), open: true });
    }
    let mut names: Vec<String> = preset.list("tools").map(str::to_owned).collect();
    let open = preset.declared["open"] == true;
    if open {
        names.extend(more(&names));
    }
    let mut seen = BTreeSet::new();
    Ok(Toolset {
        tools: names.iter().filter(|name| seen.insert(*name)).filter_map(|name| host.tool(name)).collect(),
        open,
    })
}

/// A sub-agent isn't shown the tool that started it, nor one whose main risk is above its ceiling.
fn may_offer(caller: &Call, tool: &Module) -> bool {
    tool.risks.first().is_none_or(|risk| caller.require(*risk).is_ok())
        && !caller.chain().any(|call| call.module.source.path == tool.source.path)
}

fn added_within_budget(agent: &Agent, listed: &[String]) -> Vec<String> {
    let budget = agent.result_room().min(MAX_ADDED_BYTES);
    let (mut room, mut names, mut left_out) = (budget, Vec::new(), 0);
    for tool in agent.host.registry.added(Kind::Tool).iter().filter(|tool| !listed.contains(&tool.name)) {
        let offered =
            || json!({ "name": tool.name, "description": tool.description(), "parameters": tool.schema.json });
        match room.checked_sub(*tool.offered_bytes.get_or_init(|| offered().to_string().len())) {
            Some(left) => {
                room = left;
                names.push(tool.name.clone());
            }
            None => left_out += 1,
        }
    }
    if left_out > 0 {
        agent.host.events.notice_once(format!(
            "{left_out} of your tools are past the budget of {budget} bytes. \
             The model can find them, or you can name them."
        ));
    }
    names
}

/// Adds tools to those shown, since Ollama drops a call to a tool that the request didn't list.
///
/// `guessed` ones that the model doesn't call make way for the next guesses.
pub fn show(agent: &Agent, names: impl IntoIterator<Item = String>, guessed: bool) {
    let mut tools = BTreeSet::from_iter(names);
    tools.retain(|name| !agent.conversation.locked().shown.is_kept(name));
    if !tools.is_empty() {
        agent.record(Record::Show { tools: Vec::from_iter(tools), guessed });
    }
}

pub fn show_named(agent: &Agent, prompt: &str) {
    // A name without `_` is likely just a word, unless the user made that tool.
    let added = agent.host.registry.added(Kind::Tool);
    let is_tool = |word: &&str| match word.contains('_') {
        true => agent.host.tool(word).is_some(),
        false => added.iter().any(|tool| tool.name == *word),
    };
    let words = prompt.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    show(agent, words.filter(is_tool).map(str::to_owned), false);
}
