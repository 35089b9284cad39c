//! One loaded module: its code, and what its top level declares.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::schema::Schema;
use super::sources::{Libs, Source};
use super::{HookEvent, Kind, Layer, Risk, front_matter, json, skills};

#[derive(Clone)]
pub struct Module {
    pub kind: Kind,
    pub name: String,
    pub layer: Layer,
    pub source: Source,
    /// The libraries as they were when this version loaded.
    pub libs: Arc<Libs>,
    /// What the file returns, with `json::FUNCTION` in place of each function.
    pub declared: Value,
    pub risks: Vec<Risk>,
    pub timeout: Option<Duration>,
    pub schema: Schema,
    /// The room that a tool takes in a request, once that was measured.
    pub offered_bytes: OnceLock<usize>,
}

impl Module {
    /// Checks the shape of what a file returned.
    pub fn new(kind: Kind, name: &str, layer: Layer, source: Source, libs: Arc<Libs>, declared: Value) -> Result<Self> {
        let at = |field: &str| format!("{}:{}", source.path, source.line_of(field));
        let is_prompt = kind == Kind::Command && source.is_markdown();
        let declared = if is_prompt { prompt_command(&source.text) } else { declared };
        let declared = if kind == Kind::Skill { skills::declared(name, &source)? } else { declared };
        if !is_prompt {
            check_shape(kind, name, &declared).with_context(|| at("return"))?;
        }
        let risks = Risk::parse(&declared["risk"]).with_context(|| at("risk"))?;
        let schema = Schema::parse(&declared["parameters"]).with_context(|| at("parameters"))?;
        let timeout = parse_timeout(&declared["timeout"]).with_context(|| at("timeout"))?;
        for field in ["hosts", "aliases", "secrets", "openers"] {
            let is_list = json::as_list(&declared[field]).is_some_and(|list| list.iter().all(Value::is_string));
            ensure!(is_list || declared[field].is_null(), "{}: `{field}` must be a list of strings", at(field));
        }
        if kind == Kind::Command {
            check_key(&declared["key"]).with_context(|| at("key"))?;
        }
        let may_render = kind != Kind::Tool || declared["render"].is_null() || declared["render"] == json::FUNCTION;
        ensure!(may_render, "{}: `render` must be a `function(args, result)`", at("render"));
        let is_url = |host: &Value| host.as_str().is_some_and(|host| host.contains('/'));
        let has_url = declared["hosts"].as_array().is_some_and(|hosts| hosts.iter().any(is_url));
        ensure!(!has_url, "{}: `hosts` takes names such as \"api.example.com\", not URLs", at("hosts"));
        Ok(Self {
            kind,
            name: name.into(),
            layer,
            source,
            libs,
            declared,
            risks,
            timeout,
            schema,
            offered_bytes: OnceLock::new(),
        })
    }

    /// The same code under another ceiling.
    pub fn with_risks(&self, risks: Vec<Risk>) -> Arc<Self> {
        Arc::new(Self { risks, ..self.clone() })
    }

    /// Such as `tools/deploy`.
    pub fn label(&self) -> String {
        format!("{}/{}", self.kind.folder(), self.name)
    }

    pub fn description(&self) -> &str {
        self.declared["description"].as_str().unwrap_or_default()
    }

    pub fn has_function(&self, name: &str) -> bool {
        self.declared[name] == json::FUNCTION
    }

    pub fn has_key_in(&self, variable: &str) -> bool {
        self.declared["key_variable"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(variable))
    }

    /// The strings of a declared list.
    pub fn list(&self, field: &str) -> impl Iterator<Item = &str> {
        self.declared[field].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// The module as listings show it.
    pub fn summary(&self) -> BTreeMap<&'static str, Value> {
        let risks: Vec<_> = self.risks.iter().map(|risk| risk.name()).collect();
        let risk = if let [only] = risks[..] { only.into() } else { risks.into() };
        BTreeMap::from([
            ("name", self.name.as_str().into()),
            ("description", self.description().into()),
            ("risk", risk),
            ("source", self.layer.to_string().into()),
            ("path", self.source.path.as_str().into()),
        ])
    }

    /// Like `summary`, with how the tool is called.
    pub fn tool_summary(&self) -> BTreeMap<&'static str, Value> {
        let mut summary = self.summary();
        summary.insert("parameters", self.schema.json.clone());
        summary.insert("brief_parameters", self.schema.brief());
        summary.insert("signature", self.schema.signature().into());
        summary.insert("aliases", self.list("aliases").collect());
        summary.extend(self.declared["body"].as_str().map(|name| ("body", name.into())));
        summary
    }
}

/// A Markdown command is a prompt. Its `description:` in front matter describes it, or else its first line.
fn prompt_command(text: &str) -> Value {
    let (front, prompt) = front_matter::split(text).unwrap_or(("", text));
    let mut description = front_matter::field(front, "description");
    if description.is_empty() {
        description = prompt.trim().lines().next().unwrap_or_default().trim_matches([' ', '#']).into();
    }
    serde_json::json!({ "description": crate::text::head(&description, 200), "prompt": prompt.trim() })
}

fn check_shape(kind: Kind, name: &str, declared: &Value) -> Result<()> {
    if matches!(kind, Kind::Prompt | Kind::Personality) {
        ensure!(declared.is_string(), "a {} must return a string, or a function that returns one", kind.name());
        return Ok(());
    }
    ensure!(declared.is_object(), "the file must end with `return {{ ... }}`, a table of named fields");
    let is_backend = kind == Kind::Provider && declared["turn"] == json::FUNCTION;
    if let Some(function) = kind.required_function().filter(|_| !is_backend) {
        ensure!(declared[function] == json::FUNCTION, "a {} needs `{function} = function(...) ... end`", kind.name());
    }
    if let Some(variable) = declared["key_variable"].as_str() {
        let is_hidden = variable.ends_with("_KEY") || variable.ends_with("_TOKEN");
        ensure!(is_hidden, "`key_variable` must end in _KEY or _TOKEN, by which commands are kept from seeing it");
    }
    if kind == Kind::Hook {
        HookEvent::check_handlers(declared)?;
    }
    if kind == Kind::Tool {
        let is_plain = name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        ensure!(is_plain, "models can only call names of up to 64 ASCII letters, digits, _ and -; rename the file");
        ensure!(declared["description"].is_string(), "a tool needs a `description`, which the model reads");
    }
    Ok(())
}

/// A key without Ctrl or Alt would be lost for typing.
fn check_key(declared: &Value) -> Result<()> {
    let key = declared.as_str().unwrap_or_default().to_lowercase();
    let (held, name) = key.rsplit_once('+').unwrap_or(("", &key));
    let is_function_key = name.strip_prefix('f').is_some_and(|number| number.parse::<u8>().is_ok());
    let is_free = is_function_key || (!name.is_empty() && held.split('+').any(|it| it == "ctrl" || it == "alt"));
    ensure!(declared.is_null() || is_free, "`key` needs Ctrl, Alt or a function key, such as \"ctrl+x\" or \"f2\"");
    Ok(())
}

fn parse_timeout(declared: &Value) -> Result<Option<Duration>> {
    match declared.as_f64().filter(|seconds| (0.001..=1e7).contains(seconds)) {
        Some(seconds) => Ok(Some(Duration::from_secs_f64(seconds))),
        None if declared.is_null() => Ok(None),
        None => bail!("`timeout` must be a number of seconds, above 0 and at most 10,000,000"),
    }
}
