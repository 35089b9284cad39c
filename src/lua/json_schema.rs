//! Checks a value against a JSON Schema.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use serde_json::Value;

use crate::store::read_text;

const MAX_DEPTH: usize = 200;
/// References can make a small schema take for ever.
const MAX_STEPS: u32 = 1_000_000;
pub const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const UNCHECKED: &str = "if contains patternProperties propertyNames dependencies dependentRequired dependentSchemas \
                         additionalItems unevaluatedItems unevaluatedProperties $dynamicRef $recursiveRef";

/// What an answer has to fit. A schema with a rule that isn't checked here is refused, never half applied.
pub struct OutputSchema {
    pub json: Value,
}

impl OutputSchema {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let schema = serde_json::from_str(&text).context("it is not JSON").and_then(Self::new);
        schema.with_context(|| format!("cannot use the schema in {}", path.display()))
    }

    fn new(json: Value) -> Result<Self> {
        ensure!(json.is_object(), "it must be a JSON object, such as {{\"type\": \"object\"}}");
        require_checkable(&json, &json)?;
        Ok(Self { json })
    }

    /// The error names the first place that doesn't fit, for the model to read.
    pub fn check(&self, value: &Value) -> Result<()> {
        let check = Check { root: &self.json, steps: Cell::new(0) };
        let outcome = check.value(&self.json, value, "$", 0);
        ensure!(check.steps.get() <= MAX_STEPS, "the schema's references are too deep to check");
        outcome
    }
}

/// Whether a value fits `schema`, a part of `root`, as far as its rules are checked here.
pub fn fits(root: &Value, schema: &Value, value: &Value) -> bool {
    Check { root, steps: Cell::new(0) }.value(schema, value, "$", 0).is_ok()
}

fn require_checkable(root: &Value, schema: &Value) -> Result<()> {
    ensure!(schema.is_object() || schema.is_boolean(), "{schema} is not a schema");
    for (word, rule) in schema.as_object().into_iter().flatten() {
        match word.as_str() {
            word if UNCHECKED.split(' ').any(|it| it == word) => bail!("space can't check `{word}`; write it without"),
            "$ref" => drop(target(root, rule)?),
            "pattern" => drop(pattern(rule)?),
            "type" => ensure!(each(rule).all(|kind| TYPES.iter().any(|it| kind == it)), "{rule} is not a `type`"),
            "items" | "additionalProperties" | "not" => require_checkable(root, rule)?,
            "anyOf" | "oneOf" | "allOf" | "prefixItems" => {
                each(rule).try_for_each(|inner| require_checkable(root, inner))?
            }
            "properties" | "$defs" | "definitions" => {
                rule.as_object().into_iter().flatten().try_for_each(|(_, inner)| require_checkable(root, inner))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn target<'a>(root: &'a Value, reference: &Value) -> Result<&'a Value> {
    let found = reference.as_str().and_then(|text| root.pointer(text.strip_prefix('#')?));
    found.with_context(|| format!("the reference {reference} leads to nothing in this file"))
}

fn pattern(rule: &Value) -> Result<RegexMatcher> {
    RegexMatcher::new(rule.as_str().unwrap_or_default())
        .with_context(|| format!("space can't check the pattern {rule}"))
}

/// The items of a list, or a value by itself.
fn each(rule: &Value) -> impl Iterator<Item = &Value> {
    rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice).iter()
}

struct Check<'a> {
    root: &'a Value,
    steps: Cell<u32>,
}

impl Check<'_> {
    fn value(&self, schema: &Value, value: &Value, place: &str, depth: usize) -> Result<()> {
        self.steps.set(if depth > MAX_DEPTH { u32::MAX } else { self.steps.get().saturating_add(1) });
        ensure!(self.steps.get() <= MAX_STEPS && *schema != false, "{place} is not allowed");
        let here = |inner: &Value| self.value(inner, value, place, depth + 1);
        for (word, rule) in schema.as_object().into_iter().flatten() {
            let holds = match word.as_str() {
                "$ref" => here(target(self.root, rule)?).map(|()| true)?,
                "allOf" => each(rule).try_for_each(here).map(|()| true)?,
                "anyOf" => each(rule).any(|inner| here(inner).is_ok()),
                "oneOf" => each(rule).filter(|inner| here(inner).is_ok()).count() == 1,
                "not" => here(rule).is_err(),
                word => holds(word, rule, value),
            };
            ensure!(holds, "{place} breaks \"{word}\": {}", crate::text::head(&rule.to_string(), 300));
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            let inner = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            self.value(inner, field, &format!("{place}.{name}"), depth + 1)?;
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            let inner = schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
            self.value(inner, item, &format!("{place}[{index}]"), depth + 1)?;
        }
        Ok(())
    }
}

/// Whether a rule without an inner schema holds. One that is meant for another type of value does.
fn holds(word: &str, rule: &Value, value: &Value) -> bool {
    let (number, bound) = (value.as_f64(), rule.as_f64());
    let within = |size: Option<usize>| {
        let is_floor = word.starts_with("min");
        size.zip(bound).is_none_or(|(size, bound)| if is_floor { size as f64 >= bound } else { size as f64 <= bound })
    };
    let compares = |test: fn(f64, f64) -> bool| number.zip(bound).is_none_or(|(number, bound)| test(number, bound));
    let equals = |other: &Value| {
        other == value || (value.is_f64() != other.is_f64() && number.is_some() && number == other.as_f64())
    };
    match (word, value) {
        ("type", _) => each(rule).any(|kind| is_a(kind, value)),
        ("const", _) => equals(rule),
        ("enum", _) => each(rule).any(equals),
        ("minimum", _) => compares(|number, bound| number >= bound),
        ("maximum", _) => compares(|number, bound| number <= bound),
        ("exclusiveMinimum", _) => compares(|number, bound| number > bound),
        ("exclusiveMaximum", _) => compares(|number, bound| number < bound),
        ("multipleOf", _) => compares(|number, step| (number / step - (number / step).round()).abs() < 1e-9),
        ("minLength" | "maxLength", _) => within(value.as_str().map(|text| text.chars().count())),
        ("minItems" | "maxItems", _) => within(value.as_array().map(Vec::len)),
        ("minProperties" | "maxProperties", _) => within(value.as_object().map(|fields| fields.len())),
        ("pattern", Value::String(text)) => pattern(rule).is_ok_and(|it| it.is_match(text.as_bytes()).unwrap_or(false)),
        ("required", Value::Object(fields)) => {
            each(rule).filter_map(Value::as_str).all(|name| fields.contains_key(name))
        }
        ("uniqueItems", Value::Array(items)) if *rule == true => {
            items.iter().enumerate().all(|(index, item)| !items[..index].contains(item))
        }
        _ => true,
    }
}

fn is_a(kind: &Value, value: &Value) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => {
            kind == "number" || (kind == "integer" && number.as_f64().is_some_and(|it| it.fract() == 0.0))
        }
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[rstest::rstest]
    #[case(json!({"type": ["integer", "null"], "minimum": 1}), json!(2.0), json!(0))]
    #[case(json!({"enum": [1, "a"]}), json!(1.0), json!("b"))]
    #[case(json!({"maxLength": 2, "pattern": "^é"}), json!("éé"), json!("aé"))]
    #[case(json!({"required": ["if"], "properties": {"if": {}}, "additionalProperties": false}), json!({"if": 1}), json!({"if": 1, "b": 2}))]
    #[case(json!({"prefixItems": [{"type": "string"}], "items": {"multipleOf": 0.1}}), json!(["a", 0.3]), json!(["a", 0.35]))]
    #[case(json!({"uniqueItems": true}), json!([1, 2]), json!([1, 1]))]
    #[case(json!({"oneOf": [{"type": "number"}, {"type": "integer"}]}), json!(1.5), json!(1))]
    #[case(json!({"type": "array", "items": {"$ref": "#"}}), json!([[], [[]]]), json!([[1]]))]
    fn tells_what_fits(#[case] schema: Value, #[case] good: Value, #[case] bad: Value) {
        let schema = OutputSchema::new(schema).unwrap();
        schema.check(&good).unwrap();
        schema.check(&bad).unwrap_err();
    }

    #[test]
    fn refuses_what_it_cannot_check() {
        for schema in [json!([]), json!({"if": {}}), json!({"items": {"$ref": "other.json"}}), json!({"type": "text"})]
        {
            assert!(OutputSchema::new(schema).is_err());
        }
        let endless = OutputSchema::new(json!({"not": {"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}})).unwrap();
        assert!(endless.check(&json!(1)).unwrap_err().to_string().contains("too deep"));
    }
}
