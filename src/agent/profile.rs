//! How to drive one model: the default profile, its family's, and then the user's settings.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::script::{Host, Kind};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub workflow: Option<String>,
    pub protocol: Option<String>,
    /// In tokens. The model's own limit still applies.
    pub window: Option<u64>,
    /// Whether to think, or a level.
    pub think: Value,
    /// Sampling, in the provider's own terms.
    pub options: Map<String, Value>,
}

impl Profile {
    /// A profile applies when its name starts the model's, or else its family's.
    pub fn of(host: &Host, model: &str, family: &str, parameters: Option<f64>) -> Result<Self> {
        let short = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        let names = host.registry.names(Kind::Profile);
        let longest = |text: &str| names.iter().filter(|name| text.starts_with(*name)).max_by_key(|name| name.len());
        let mut merged = Map::new();
        for name in ["default"].into_iter().chain(longest(&short).or_else(|| longest(family)).map(String::as_str)) {
            let Some(module) = host.registry.get(Kind::Profile, name) else { continue };
            merge(&mut merged, &module.declared);
            let is_below =
                |size: &&Value| parameters.zip(size["below"].as_f64()).is_some_and(|(has, max)| has < max * 1e9);
            module.declared["sizes"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(is_below)
                .for_each(|size| merge(&mut merged, size));
        }
        // Sorted by name, so the more exact of two matches comes later.
        let applies = |name: &str| short.starts_with(&name.to_lowercase()) || name == model || name == family;
        let own = host.config.profiles.iter().filter(|(name, _)| applies(name));
        for settings in host.config.profiles.get("default").into_iter().chain(own.map(|(_, settings)| settings)) {
            merge(&mut merged, &serde_json::to_value(settings)?);
        }
        merged.retain(|key, _| !["description", "sizes", "below"].contains(&key.as_str()));
        serde_json::from_value(merged.into())
            .with_context(|| format!("the profile for {model} is wrong; check `profiles`"))
    }
}

fn merge(base: &mut Map<String, Value>, over: &Value) {
    for (key, value) in over.as_object().into_iter().flatten() {
        match base.get_mut(key) {
            Some(Value::Object(inner)) => merge(inner, value),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}
