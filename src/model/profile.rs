//! How to drive one model: the default profile, its family's, the one that tuning saved, and then the user's settings.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::facts::Facts;
use crate::lua::{Host, Kind, Layer};
use crate::store::hex_digest;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub workflow: Option<String>,
    /// The workflow that takes over when `auto` stalls.
    pub fallback: Option<String>,
    pub protocol: Option<String>,
    /// In tokens. The model's own limit still applies.
    pub window: Option<u64>,
    /// Whether to think, or a level.
    pub think: Value,
    /// A thought is closed past this many tokens.
    pub think_tokens: Option<u64>,
    /// Sampling, in the provider's own terms.
    pub options: Map<String, Value>,
}

impl Profile {
    /// A profile applies when its name starts the model's, or else its family's.
    /// The default's window and sampling, and the built-in windows, are only for a provider that `sets_window`.
    pub fn of(host: &Host, model: &str, facts: &Facts, sets_window: bool) -> Result<Self> {
        let (family, parameters) = (facts.family.as_str(), facts.parameters);
        let short = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let names = host.registry.names(Kind::Profile);
        let longest = |text: &str| names.iter().filter(|name| text.starts_with(*name)).max_by_key(|name| name.len());
        let mut merged = Map::new();
        let of_family = longest(&short).or_else(|| longest(family)).map(String::as_str);
        let tuned = tuned_profile_name(model);
        for name in ["default"].into_iter().chain(of_family).chain([tuned.as_str()]) {
            let Some(module) = host.registry.get(Kind::Profile, name) else { continue };
            merge(&mut merged, &module.declared);
            let is_below =
                |size: &&Value| parameters.zip(size["below"].as_f64()).is_some_and(|(has, max)| has < max * 1e9);
            let is_named = |variant: &&Value| variant["named"].as_str().is_some_and(|word| short.contains(word));
            let list = |key: &str| module.declared[key].as_array().into_iter().flatten();
            for part in list("sizes").filter(is_below).chain(list("variants").filter(is_named)) {
                merge(&mut merged, part);
            }
            if !sets_window && (name == "default" || module.layer == Layer::BuiltIn) {
                merged.retain(|key, _| key != "window" && (key != "options" || name != "default"));
            }
        }
        // Sorted by name, so the more exact of two matches comes later.
        let applies = |name: &str| short.starts_with(&name.to_lowercase()) || name == model || name == family;
        let own = host.config.profiles.iter().filter(|(name, _)| applies(name));
        let mut default = host.config.profiles.get("default").cloned().unwrap_or_default();
        default.retain(|key, _| sets_window || (key != "window" && key != "options"));
        for settings in [&default].into_iter().chain(own.map(|(_, settings)| settings)) {
            merge(&mut merged, &serde_json::to_value(settings)?);
        }
        merged.retain(|key, _| !["description", "sizes", "below", "variants", "named"].contains(&key.as_str()));
        serde_json::from_value(merged.into())
            .with_context(|| format!("the profile for {model} is wrong; check `profiles`"))
    }
}

/// The name of the profile that applies to this model alone. The digest tells apart names that the rest would confuse.
pub fn tuned_profile_name(model: &str) -> String {
    // To Ollama, a name without a tag is the same model.
    let model = model.strip_suffix(":latest").unwrap_or(model);
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let readable: String = model.chars().map(plain).take(40).collect();
    format!("tuned-{readable}-{}", &hex_digest(model.as_bytes())[..8])
}

fn merge(base: &mut Map<String, Value>, over: &Value) {
    for (key, value) in over.as_object().into_iter().flatten() {
        match base.get_mut(key) {
            Some(Value::Object(inner)) => merge(inner, value),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}
