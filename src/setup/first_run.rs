//! Finds out what the first turn lacks, and settles on a model: an installed one, the default, or a stand-in.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::console::{Consent, tell};
use super::import::{DRAFT, import};
use super::server::OllamaSetup;
use super::source::ModelSource;
use crate::lua::Host;
use crate::model::FailureKind;
use crate::model::ollama::{ListedModel, OLLAMA};
use crate::session::Agent;
use crate::store::Config;

const DEFAULT_MODEL: &str = "qwen3:4b-instruct-2507-q4_K_M";
/// For those who can reach Hugging Face but not Ollama's library. Every Ollama takes the first; a mirror may have
/// only the second.
const STAND_INS: [&str; 2] =
    ["hf.co/HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF", "hf.co/HuggingFaceTB/SmolLM2-1.7B-Instruct"];
/// Of a model that is as good as the default. Some that are sold as 3B have a little less.
const SUITABLE_PARAMETERS: f64 = 2.9e9;
/// How many installed models are offered in place of the default.
const MAX_CHOICES: usize = 20;

/// Offers whatever the agent lacks, of Ollama and its model. With nothing to do, that is one small request.
///
/// Never fails: the turn reports what is still missing, and keeps the prompt to be resumed.
pub async fn ensure_ready(agent: &Agent) {
    ensure_ready_within(agent, Duration::MAX).await;
}

/// Offers nothing where the server takes longer than `patience` to answer.
pub async fn ensure_ready_within(agent: &Agent, patience: Duration) {
    let (true, Ok(setup)) = (agent.state().provider == OLLAMA, OllamaSetup::new(&agent.host)) else { return };
    let Ok(answer) = tokio::time::timeout(patience, setup.ollama.installed()).await else { return };
    let is_listed = |installed: &Vec<ListedModel>| installed.iter().any(|one| one.is_named(&agent.state().model));
    // The provider has the last word, since a server in front of Ollama may list less than it serves.
    if answer.as_ref().map_or(!setup.may_start, is_listed) || !lacks_something(agent, &CancellationToken::new()).await {
        return;
    }
    let get_model = async {
        let installed = if let Ok(installed) = answer { installed } else { setup.ensure_server().await? };
        ensure_model(&setup, agent.choices().model.as_deref(), &installed).await
    };
    match get_model.await {
        Ok(model) if model != agent.state().model => agent.choose(|choices| choices.model = Some(model)),
        Err(error) if setup.consent != Consent::Nobody => tell(format!("{error:#}.")),
        _ => {}
    }
}

/// Whether the server or the model is missing. A turn reuses the answer, so this adds no request to one.
pub async fn lacks_something(agent: &Agent, cancel: &CancellationToken) -> bool {
    let failure = agent.model(cancel).await.err();
    failure.is_some_and(|error| matches!(FailureKind::of(&error), FailureKind::Unreachable | FailureKind::MissingModel))
}

/// Whether `ensure_ready` has anything to offer against a request's failure.
pub fn can_help(agent: &Agent, error: &anyhow::Error) -> bool {
    agent.state().provider == OLLAMA
        && match FailureKind::of(error) {
            FailureKind::Unreachable => OllamaSetup::new(&agent.host).is_ok_and(|setup| setup.may_start),
            kind => kind == FailureKind::MissingModel,
        }
}

/// Returns the model to use. Only the default is ever replaced: a model that the user `named` is had or not.
pub async fn ensure_model(setup: &OllamaSetup<'_>, named: Option<&str>, installed: &[ListedModel]) -> Result<String> {
    let model = named.unwrap_or(DEFAULT_MODEL);
    // A cloud model needs no download.
    if setup.check_cloud(model, installed).await? || installed.iter().any(|one| one.is_named(model)) {
        return Ok(model.to_owned());
    }
    let (suitable, others) = if named.is_none() { chat_models(setup, installed).await } else { Default::default() };
    if let (Consent::Nobody, Some(first)) = (setup.consent, suitable.first()) {
        tell(format!("Using {first}, which is installed. `space setup --model NAME` saves a choice."));
        return Ok(first.clone());
    }
    if let Some(chosen) = setup.consent.choose("Use an installed model", &suitable).await {
        remember(setup.host, chosen);
        return Ok(chosen.clone());
    }
    setup.require_version().await?;
    let size = if model == DEFAULT_MODEL { " (2.5 GB)" } else { "" };
    let mut problem = format!("The model {model} is not installed");
    if !setup.host.config.offline && setup.consent.confirm(&format!("{problem}. Download it{size}?")).await {
        match setup.download(model).await {
            Ok(()) => return Ok(model.to_owned()),
            Err(error) => tell(format!("{error:#}")),
        }
        problem = format!("The model {model} could not be downloaded");
    }
    if named.is_none()
        && let Some(other) = replace_default(setup, &others, installed).await?
    {
        remember(setup.host, &other);
        return Ok(other);
    }
    let other = match crate::text::nearest(model, installed.iter().map(|one| one.name.as_str())) {
        Some(near) => format!("use --model {near}"),
        None => "give --model one from `space models list`".to_owned(),
    };
    bail!("{problem}. Get it with `space models pull {model}` or `space models import`, or {other}")
}

async fn replace_default(
    setup: &OllamaSetup<'_>,
    weak: &[String],
    installed: &[ListedModel],
) -> Result<Option<String>> {
    if setup.consent == Consent::Nobody {
        return Ok(None);
    }
    if let Some(model) = setup.consent.choose("Use an installed model instead", weak).await {
        return Ok(Some(model.clone()));
    }
    let sources = setup.host.config.setup.stand_in.as_deref().map_or(STAND_INS.to_vec(), |source| vec![source]);
    let name = ModelSource::parse(sources[0], &setup.host.places.cwd)?.model_name();
    let question = format!("Import {name} instead? It is a weak stand-in, fit for small jobs only.");
    let is_declined = installed.iter().any(|one| one.is_named(&name));
    if setup.host.config.offline || is_declined || !setup.consent.confirm(&question).await {
        return Ok(None);
    }
    for source in sources {
        match import(setup, source, None).await {
            Ok(name) => return Ok(Some(name)),
            Err(error) => tell(format!("{error:#}")),
        }
    }
    Ok(None)
}

/// The models that call tools, are large enough and fit in memory, and then the others. The newest come first.
async fn chat_models(setup: &OllamaSetup<'_>, installed: &[ListedModel]) -> (Vec<String>, Vec<String>) {
    let (mut suitable, mut others) = (Vec::new(), Vec::new());
    let memory = setup.ollama.server.memory().unwrap_or(u64::MAX);
    let is_usable = |model: &&ListedModel| !model.remote && !model.name.starts_with(DRAFT);
    for model in installed.iter().filter(is_usable).take(MAX_CHOICES) {
        let inspection = setup.ollama.inspect(&model.name).await.unwrap_or_default();
        let is_able = inspection.takes_tools && inspection.parameters >= SUITABLE_PARAMETERS;
        if inspection.can_chat {
            let list = if is_able && model.bytes < memory { &mut suitable } else { &mut others };
            list.push(model.name.clone());
        }
    }
    (suitable, others)
}

/// A settings file that can't be written shouldn't undo a long download.
pub fn remember(host: &Host, model: &str) {
    let file = host.places.config.join("config.toml");
    tell(match Config::save_setting(&host.places, "model", model) {
        Ok(()) => format!("{model} is now the `model` in {}.", file.display()),
        Err(error) => format!("{error:#}. Pass --model {model} next time."),
    });
}
