//! One way to drive a model: which ways a model has, and how one becomes flags or a saved profile.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::stdio::tell;
use crate::model::{Model, tuned_profile_name};
use crate::session::Agent;
use crate::setup::console::Consent;
use crate::store::write_private;

/// It heeds neither a profile's protocol nor its thinking.
const GUIDED: &str = "guided";

#[derive(Clone, PartialEq, Serialize)]
pub struct Candidate {
    pub workflow: String,
    pub protocol: Option<String>,
    /// Whether to think, or a level. `None` where that makes no difference.
    think: Option<Value>,
}

impl Candidate {
    fn guided() -> Self {
        Self { workflow: GUIDED.into(), protocol: None, think: None }
    }

    /// What a turn would start with now.
    pub fn current(agent: &Agent, model: &Model) -> Self {
        let state = agent.state();
        if state.workflow == GUIDED {
            return Self::guided();
        }
        let think = model.facts.thinking.then(|| match &model.profile.think {
            Value::Null => true.into(),
            Value::Bool(false) => least_thinking(model),
            level => level.clone(),
        });
        Self { workflow: state.workflow, protocol: Some(state.protocol), think }
    }

    /// This one, and then the model's others. Those that tend to be quick come first, in case time runs out.
    pub fn with_rivals(&self, model: &Model) -> Vec<Self> {
        let facts = &model.facts;
        let protocols = [("native", facts.tools), ("fence", true), ("constrained", facts.grammar)];
        let mut all = vec![self.clone()];
        let mut add = |candidate| {
            if !all.contains(&candidate) {
                all.push(candidate);
            }
        };
        add(Self::guided());
        for think in [least_thinking(model), true.into()] {
            for (protocol, _) in protocols.into_iter().filter(|(_, is_usable)| *is_usable) {
                let think = facts.thinking.then(|| think.clone());
                add(Self { workflow: "agent".into(), protocol: Some(protocol.into()), think });
            }
        }
        all
    }

    pub fn thinking(&self) -> Option<&str> {
        self.think.as_ref().map(think_flag)
    }

    pub fn flags(&self) -> Vec<String> {
        let mut flags = vec![format!("--workflow={}", self.workflow)];
        flags.extend(self.protocol.as_ref().map(|protocol| format!("--tool-protocol={protocol}")));
        flags.extend(self.thinking().map(|think| format!("--think={think}")));
        flags
    }

    /// Gives the profile's path, if the user agreed to save it.
    pub async fn offer_to_save(&self, agent: &Agent, model: &Model, context: &Context) -> Result<Option<PathBuf>> {
        let path = agent.host.places.config.join(format!("profiles/{}.lua", tuned_profile_name(&model.name)));
        let consent = Consent::new(agent.host.gate.grants());
        if consent == Consent::Nobody {
            tell("Nothing was saved. Run it in a terminal, or add --yes.");
            return Ok(None);
        }
        let backup = path.with_extension(format!("lua.{}.bak", jiff::Timestamp::now().as_millisecond()));
        let is_taken = path.symlink_metadata().is_ok();
        let question = match is_taken {
            true => format!("Replace {}, and keep the old one as {}?", path.display(), backup.display()),
            false => format!("Save it as {}?", path.display()),
        };
        if context.cancel.run_until_cancelled(consent.confirm(&question)).await != Some(true) {
            return Ok(None);
        }
        if is_taken {
            std::fs::rename(&path, &backup).with_context(|| format!("cannot move {}", path.display()))?;
        }
        write_private(&path, self.profile().as_bytes())?;
        agent.host.refresh().await;
        if Self::current(agent, &*agent.model(&context.cancel).await?) != *self {
            tell("config.toml outranks that profile. Remove its `workflow`, `tool_protocol` or `[profiles]` settings.");
        }
        Ok(Some(path))
    }

    fn profile(&self) -> String {
        let mut fields = vec![format!("workflow = {:?}", self.workflow)];
        fields.extend(self.protocol.as_ref().map(|protocol| format!("protocol = {protocol:?}")));
        fields.extend(self.think.as_ref().map(|think| format!("think = {think}")));
        let comment =
            "-- Saved by `space eval --tune`. The file's name ties it to one model, over its family's profile.";
        format!("{comment}\n---@type space.Profile\nreturn {{ {} }}\n", fields.join(", "))
    }
}

fn least_thinking(model: &Model) -> Value {
    model.facts.least_thinking.clone().unwrap_or(false.into())
}

/// The value of `--think` that gives this setting.
pub fn think_flag(think: &Value) -> &str {
    think.as_str().unwrap_or(if think == true { "on" } else { "off" })
}
