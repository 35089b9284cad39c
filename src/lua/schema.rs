//! A tool's parameters. One schema feeds both the model and the check of its arguments.
//!
//! Arguments that are nearly right are repaired where only one reading fits.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::json::as_list;
use super::json_schema::{TYPES, fits};
use crate::lenient;

/// Keys under which models nest the real arguments.
const WRAPPERS: [&str; 6] = ["arguments", "parameters", "args", "params", "input", "properties"];
/// Keys beside such a wrapper that describe the call, and are no arguments.
const LABELS: [&str; 9] =
    ["name", "function", "function_name", "tool", "tool_name", "type", "id", "description", "required"];

/// What a list means where a parameter takes a string.
#[derive(Debug, Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum ListOf {
    Lines,
    /// A program and its arguments, which become a line of shell that runs exactly those.
    Words,
    /// The tool decides, and gets the list as it is.
    Kept,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// JSON Schema, with every parameter.
    pub json: Value,
    /// The parameters that [`Schema::brief`] leaves out.
    rare: Vec<String>,
    lists: Vec<(String, ListOf)>,
    /// Whether arguments beyond the parameters are allowed.
    is_open: bool,
    /// The arguments go on to another program, which has its own defaults and may take null or "" to clear a field.
    pub is_relayed: bool,
    /// Other names that models use, each with its parameter.
    aliases: Vec<(String, String)>,
}

impl Schema {
    /// Takes a list of parameters or a JSON Schema.
    pub fn parse(declared: &Value) -> Result<Self> {
        let list = if declared.is_null() { Some(&[][..]) } else { as_list(declared) };
        let Some(list) = list else {
            ensure!(
                declared["type"] == "object" || declared["properties"].is_object(),
                "`parameters` must be a list like {{ {{ name = \"path\", type = \"string\" }} }}, or a JSON Schema"
            );
            let mut json = declared.clone();
            restore_lists(&mut json);
            json["type"] = "object".into();
            if !json["properties"].is_object() {
                json["properties"] = json!({});
            }
            let is_open = json["additionalProperties"] != false || json["patternProperties"].is_object();
            return Ok(Self { json, is_open, ..Self::default() });
        };
        let (mut properties, mut required, mut aliases) = (Map::new(), Vec::new(), Vec::new());
        let mut rare = Vec::new();
        let mut lists = Vec::new();
        for parameter in list {
            let name = parameter["name"].as_str().context("each parameter needs a `name`")?;
            let kind = parameter["type"].as_str().unwrap_or("string");
            ensure!(TYPES.contains(&kind), "parameter {name} has type {kind:?}; use one of {}", TYPES[..6].join(", "));
            let mut property = Map::from_iter([("type".into(), kind.into())]);
            let own_fields = ["name", "type", "optional", "aliases", "rare", "list"];
            let fields = parameter.as_object().into_iter().flatten().filter(|(key, _)| !own_fields.contains(&&***key));
            property.extend(fields.map(|(key, value)| (key.clone(), value.clone())));
            if kind == "array" {
                let items = property.entry("items").or_insert("string".into());
                if items.is_string() {
                    *items = json!({ "type": items });
                }
            }
            if parameter["default"].is_null() && parameter["optional"] != true {
                required.push(name);
            } else if parameter["rare"] == true {
                rare.push(name.to_owned());
            }
            let list: Option<ListOf> = serde_json::from_value(parameter["list"].clone())
                .with_context(|| format!("the `list` of parameter {name}"))?;
            lists.extend(list.map(|list| (name.to_owned(), list)));
            let others = parameter["aliases"].as_array().into_iter().flatten().filter_map(Value::as_str);
            aliases.extend(others.map(|alias| (plain(alias), name.to_owned())));
            ensure!(properties.insert(name.into(), property.into()).is_none(), "parameter {name} is listed twice");
        }
        let mut json = json!({ "type": "object", "properties": properties, "required": required });
        restore_lists(&mut json);
        Ok(Self { json, rare, lists, aliases, ..Self::default() })
    }

    /// The JSON Schema for a prompt: without the parameters that a result names when they are needed.
    pub fn brief(&self) -> Value {
        let mut json = self.json.clone();
        if let Some(properties) = json.get_mut("properties").and_then(Value::as_object_mut) {
            properties.retain(|name, _| !self.rare.contains(name));
        }
        json
    }

    /// The conformed arguments that are no parameter, unless the schema allows such.
    pub fn unknown<'a>(&self, arguments: &'a Map<String, Value>) -> Vec<&'a str> {
        let is_unknown = |name: &&str| !self.is_open && self.json["properties"].get(*name).is_none();
        arguments.keys().map(String::as_str).filter(is_unknown).collect()
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.json["properties"].as_object().into_iter().flatten()
    }

    pub fn is_required(&self, name: &str) -> bool {
        self.json["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
    }

    /// Such as `path, limit?`.
    pub fn signature(&self) -> String {
        let mark = |name: &String| format!("{name}{}", if self.is_required(name) { "" } else { "?" });
        self.properties().map(|(name, _)| mark(name)).collect::<Vec<_>>().join(", ")
    }

    /// The arguments under their right names and types, or what to send instead. Unknown ones are kept.
    pub fn conform(&self, arguments: &Value) -> Result<Map<String, Value>> {
        let mut given = self.unwrap(arguments.clone())?;
        given.retain(|name, value| !value.is_null() || self.relays(name, value));
        let mut conformed = Map::new();
        for (name, property) in self.properties() {
            let key = if given.contains_key(name) { Some(name.clone()) } else { self.other_name(name, &given) };
            match key.and_then(|key| given.shift_remove(&key)) {
                Some(value) if value.is_null() || (value == "" && self.relays(name, &value)) => {
                    conformed.insert(name.clone(), value);
                }
                Some(value) if value == "" && property["type"] != "string" && !self.is_required(name) => {}
                Some(list @ Value::Array(_)) if self.lists.contains(&(name.clone(), ListOf::Kept)) => {
                    conformed.insert(name.clone(), list);
                }
                Some(value) => {
                    let value = self.join_list(name, value);
                    let value =
                        value.and_then(|value| convert(value, property)).with_context(|| format!("`{name}`"))?;
                    conformed.insert(name.clone(), value);
                }
                None => ensure!(!self.is_required(name), "`{name}` is missing"),
            }
        }
        conformed.append(&mut given);
        Ok(conformed)
    }

    /// Whether an empty value goes on to another program as it is, rather than counting as left out.
    fn relays(&self, name: &str, empty: &Value) -> bool {
        let property = &self.json["properties"][name];
        let is_nullable = empty.is_null() && property["nullable"] == true;
        self.is_relayed && (is_nullable || fits(&self.json, property, empty))
    }

    pub fn add_defaults(&self, arguments: &mut Map<String, Value>) {
        for (name, property) in self.properties().filter(|(_, it)| !self.is_relayed && !it["default"].is_null()) {
            arguments.entry(name).or_insert_with(|| property["default"].clone());
        }
    }

    fn join_list(&self, name: &str, value: Value) -> Result<Value> {
        let meaning = self.lists.iter().find(|(parameter, _)| parameter == name).map(|(_, meaning)| *meaning);
        Ok(match (meaning, value) {
            (Some(ListOf::Lines), Value::Array(lines)) if lines.iter().all(Value::is_string) => {
                let lines = lines.iter().filter_map(Value::as_str).map(|it| it.strip_suffix('\n').unwrap_or(it));
                lines.collect::<Vec<_>>().join("\n").into()
            }
            // A list of one is a whole line, as in `["ls -l"]`.
            (Some(ListOf::Words), Value::Array(words)) if words.len() != 1 => {
                let text = |word: &Value| word.as_str().map_or_else(|| word.to_string(), str::to_owned);
                let words: Vec<String> = words.iter().map(text).collect();
                shlex::try_join(words.iter().map(String::as_str))?.into()
            }
            (_, other) => other,
        })
    }

    fn unwrap(&self, mut arguments: Value) -> Result<Map<String, Value>> {
        let mut beside = Map::new();
        loop {
            arguments = match arguments {
                Value::Null => return Ok(Map::new()),
                Value::Array(items) if items.is_empty() => return Ok(Map::new()),
                Value::String(text) if text.trim().is_empty() => return Ok(Map::new()),
                Value::String(text) => lenient::parse(&text).context("the arguments are not a JSON object")?,
                Value::Object(mut fields) => {
                    let has_own = self.properties().any(|(name, _)| fields.contains_key(name));
                    let nests =
                        |key: &&str| fields.get(*key).is_some_and(|inner| inner.is_object() || is_object_text(inner));
                    match WRAPPERS.into_iter().find(nests).filter(|_| !has_own).and_then(|key| fields.swap_remove(key))
                    {
                        Some(inner) => {
                            beside.extend(fields.into_iter().filter(|(key, _)| !LABELS.contains(&key.as_str())));
                            inner
                        }
                        None => {
                            fields.append(&mut beside);
                            return Ok(fields);
                        }
                    }
                }
                _ => bail!("the arguments must be a JSON object"),
            };
        }
    }

    /// The one given key that can only mean `name`.
    fn other_name(&self, name: &str, given: &Map<String, Value>) -> Option<String> {
        let strays: Vec<_> = given.keys().filter(|key| self.json["properties"].get(key).is_none()).collect();
        let is_alias = |key: &str| self.aliases.contains(&(plain(key), name.to_owned()));
        let resembles = |key: &str, name: &str| {
            let (key, name) = (plain(key), plain(name));
            key.len().min(name.len()) >= 3 && (key.ends_with(&name) || key.starts_with(&name) || name.starts_with(&key))
        };
        let fits_alone = |key: &str| {
            resembles(key, name) && !self.properties().any(|(other, _)| other != name && resembles(key, other))
        };
        let exact = strays.iter().find(|key| plain(key) == plain(name) || is_alias(key));
        let near: Vec<_> = strays.iter().filter(|key| fits_alone(key)).collect();
        let only_choice = strays.len() == 1 && given.len() == 1 && self.json["required"] == json!([name]);
        let found = exact.or(if let [only] = near[..] { Some(only) } else { strays.first().filter(|_| only_choice) });
        found.map(|key| (*key).clone())
    }
}

/// A name without its case and separators.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_object_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim_start().starts_with('{'))
}

/// An empty Lua table reads as `{}`, where a schema may need `[]`.
fn restore_lists(schema: &mut Value) {
    let is_array = schema["type"] == "array";
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        match key.as_str() {
            "required" | "enum" if *value == json!({}) => *value = json!([]),
            "default" if is_array && *value == json!({}) => *value = json!([]),
            "properties" => value.as_object_mut().into_iter().flatten().for_each(|(_, inner)| restore_lists(inner)),
            "items" => restore_lists(value),
            _ => {}
        }
    }
}

fn convert(value: Value, property: &Value) -> Result<Value> {
    let kind = property["type"].as_str().unwrap_or_default();
    let value = match (kind, value) {
        ("string", Value::String(text)) => text.into(),
        ("string", Value::Array(items)) if items.len() == 1 && items[0].is_string() => items[0].clone(),
        ("string", Value::Array(items)) if !items.is_empty() && items.iter().all(Value::is_string) => {
            bail!("expected one string, not a list of {}", items.len())
        }
        // A model that is asked for the text of a JSON file often sends the JSON itself.
        ("string", other) => serde_json::to_string_pretty(&other)?.into(),
        ("array", Value::Array(items)) => {
            items.into_iter().map(|item| convert(item, &property["items"])).collect::<Result<_>>()?
        }
        ("array", Value::Object(fields)) if fields.is_empty() => json!([]),
        ("array", other) => {
            let list = other.as_str().and_then(lenient::parse).filter(Value::is_array);
            return convert(list.unwrap_or_else(|| json!([other])), property);
        }
        ("boolean", Value::String(text)) if ["yes", "no"].contains(&&*plain(&text)) => (plain(&text) == "yes").into(),
        ("integer" | "number" | "boolean" | "object", Value::String(text)) => {
            let parsed = lenient::parse(&text).filter(|value| !value.is_string());
            return convert(parsed.with_context(|| format!("expected {kind}, not {text:?}"))?, property);
        }
        ("integer", Value::Number(number)) if number.is_i64() => number.into(),
        ("integer", Value::Number(number)) => match number.as_f64() {
            Some(number) if number.fract() == 0.0 => (number as i64).into(),
            _ => bail!("expected a whole number, not {number}"),
        },
        ("boolean", other) if other == 0 || other == 1 => (other == 1).into(),
        ("number", value @ Value::Number(_))
        | ("boolean", value @ Value::Bool(_))
        | ("object", value @ Value::Object(_)) => value,
        ("integer" | "number" | "boolean" | "object", other) => bail!("expected {kind}, not {other}"),
        (_, other) => other,
    };
    let Some(choices) = property["enum"].as_array().filter(|choices| !choices.contains(&value)) else {
        return Ok(value);
    };
    let same_word = |choice: &&Value| value.is_string() && choice.as_str().map(plain) == value.as_str().map(plain);
    choices
        .iter()
        .find(same_word)
        .cloned()
        .with_context(|| format!("expected one of {}, not {value}", property["enum"]))
}
