//! Calls written as text, the way that Hermes, Qwen, Llama, Mistral and GLM models write them.

use serde_json::{Map, Value};

use super::{FindTool, Slip};
use crate::lenient;
use crate::store::ToolCall;

pub const OPENERS: [&str; 4] = ["<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>"];
const CLOSERS: [&str; 5] = ["</function>", "</tool_call>", "<|eom_id|>", "<|eot_id|>", "[/TOOL_CALLS]"];

pub struct Parsed<'a> {
    pub calls: Vec<ToolCall>,
    pub rest: &'a str,
}

/// Whether a reply that starts like this may be one untagged call. `None` if it is too early to tell.
pub fn starts_untagged(start: &str) -> Option<bool> {
    let inner = match start.strip_prefix("```") {
        Some(fenced) => match fenced.split_once('\n') {
            Some((language, inner)) if ["", "json"].contains(&language.trim()) => inner.trim_start(),
            None if "json".starts_with(fenced.trim()) => return None,
            _ => return Some(false),
        },
        None if "```".starts_with(start) => return None,
        None => start,
    };
    Some(inner.chars().next()? == '{' || inner.starts_with('['))
}

/// The calls that are the whole of `text`. They count only if they name real tools: JSON can be an answer too.
pub fn untagged(text: &str, find_tool: FindTool) -> Result<Option<Vec<ToolCall>>, Slip> {
    let mut text = text.trim();
    if let Some((_, inner)) = text
        .strip_prefix("```")
        .and_then(|fenced| fenced.split_once('\n'))
        .filter(|_| starts_untagged(text) == Some(true))
    {
        text = inner.strip_suffix("```").unwrap_or(inner).trim();
    }
    if let Some(Parsed { calls, rest }) = json_calls(text).or_else(|| python_calls(text)) {
        let is_whole = skip_closers(rest).trim().is_empty() && calls.iter().all(|call| find_tool(&call.name).is_some());
        return Ok(is_whole.then_some(calls));
    }
    let name = text
        .trim_start_matches(['[', '{', ' ', '\n', '\r'])
        .strip_prefix("\"name\"")
        .and_then(|rest| rest.split('"').nth(1));
    match name.and_then(find_tool) {
        Some(_) if lenient::parse_start(text).is_none() => Err(broken(text)),
        _ => Ok(None),
    }
}

pub fn constrained_answer(text: &str) -> Option<String> {
    Some(lenient::parse(text)?.get("answer")?.as_str()?.into())
}

/// The calls after one of the `OPENERS`. `None` if the tag is only mentioned.
pub fn tagged(text: &str) -> Result<Option<Parsed<'_>>, Slip> {
    let inner =
        text.strip_prefix("<tool_call>").or(text.strip_prefix("[TOOL_CALLS]")).or(text.strip_prefix("<|python_tag|>"));
    let inner = inner.unwrap_or(text).trim_start();
    let parsed = if inner.starts_with(['{', '[']) {
        json_calls(inner).or_else(|| python_calls(inner)).ok_or_else(|| broken(inner))?
    } else {
        let named = inner.strip_prefix("<function=");
        let (name, rest) = split_name(named.unwrap_or(inner).trim_start_matches(['"', '\'']));
        let rest = if named.is_some() { rest.trim_start_matches(['"', '\'']).strip_prefix('>') } else { Some(rest) };
        let Some(rest) = rest.map(str::trim_start) else { return Ok(None) };
        let rest = rest.strip_prefix("[ARGS]").unwrap_or(rest);
        let (arguments, rest) = match rest.chars().next() {
            _ if name.is_empty() && rest.is_empty() => return Err(Slip::CutCall),
            _ if name.is_empty() => return Ok(None),
            Some('{') => lenient::parse_start(rest).ok_or_else(|| broken(rest))?,
            Some('(') => return python_calls(inner).map(Some).ok_or_else(|| broken(inner)),
            Some('<') | None => tagged_arguments(rest)?,
            Some(_) => return Ok(None),
        };
        Parsed { calls: vec![call(name, arguments)], rest }
    };
    Ok(Some(Parsed { rest: skip_closers(parsed.rest), ..parsed }))
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.into(), arguments }
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(text.len()))
}

fn skip_closers(mut text: &str) -> &str {
    while let Some(rest) = CLOSERS.iter().find_map(|closer| text.trim_start().strip_prefix(closer)) {
        text = rest;
    }
    text
}

/// Some servers report a cut as a normal end, so go by the text.
fn broken(text: &str) -> Slip {
    match serde_json::from_str::<Value>(text) {
        Err(error) if error.is_eof() => Slip::CutCall,
        Err(error) => Slip::Unparsed(error.to_string()),
        Ok(_) => Slip::Unparsed("it names no tool".into()),
    }
}

/// One or more objects, or lists of them.
fn json_calls(text: &str) -> Option<Parsed<'_>> {
    let mut parsed = Parsed { calls: Vec::new(), rest: text };
    while parsed.rest.trim_start_matches([';', ',', ' ', '\r', '\n']).starts_with(['{', '[']) {
        let Some((value, rest)) = lenient::parse_start(parsed.rest.trim_start_matches([';', ',', ' ', '\r', '\n']))
        else {
            // A later call that is broken must not let the earlier ones pass for the whole reply.
            return OPENERS
                .iter()
                .any(|opener| parsed.rest.trim_start().starts_with(opener))
                .then_some(parsed)
                .filter(|p| !p.calls.is_empty());
        };
        for item in if let Value::Array(items) = value { items } else { vec![value] } {
            parsed.calls.push(json_call(item)?);
        }
        parsed.rest = rest;
    }
    Some(parsed).filter(|parsed| !parsed.calls.is_empty())
}

fn json_call(value: Value) -> Option<ToolCall> {
    let Value::Object(mut fields) = value else { return None };
    if fields.get("function").is_some_and(Value::is_object) {
        return json_call(fields.swap_remove("function")?);
    }
    let name =
        ["name", "tool", "function", "tool_name", "function_name"].iter().find_map(|key| fields.shift_remove(*key))?;
    let nested = ["arguments", "parameters", "args", "input"].iter().find_map(|key| fields.shift_remove(*key));
    Some(call(name.as_str()?, nested.unwrap_or(fields.into())))
}

/// Llama's `[read_file(path="a"), list_files()]`.
fn python_calls(text: &str) -> Option<Parsed<'_>> {
    let (mut rest, mut calls) = (text.strip_prefix('[').unwrap_or(text), Vec::new());
    loop {
        let (name, after) = split_name(rest.trim_start());
        let mut arguments = Map::new();
        rest = after.strip_prefix('(')?.trim_start();
        while !rest.starts_with(')') {
            let (key, after) = split_name(rest);
            let (value, after) = lenient::parse_start(after.trim_start().strip_prefix('=')?)?;
            arguments.insert(key.into(), value);
            rest = after.trim_start().trim_start_matches(',').trim_start();
        }
        calls.push(call(name, arguments.into()));
        match rest[1..].trim_start().strip_prefix(',') {
            Some(more) => rest = more,
            None if text.starts_with('[') => {
                return Some(Parsed { calls, rest: rest[1..].trim_start().strip_prefix(']')? });
            }
            None => return Some(Parsed { calls, rest: &rest[1..] }),
        }
    }
}

/// Qwen's `<parameter=KEY>VALUE</parameter>` and GLM's `<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>`.
/// Values stay text, for the schema to type.
fn tagged_arguments(mut rest: &str) -> Result<(Value, &str), Slip> {
    let mut arguments = Map::new();
    loop {
        let (key, value, closer) = if let Some(inner) = rest.trim_start().strip_prefix("<parameter=") {
            let (key, value) = inner.split_once('>').ok_or(Slip::CutCall)?;
            (key, value.strip_prefix("\r\n").or(value.strip_prefix('\n')).unwrap_or(value), "</parameter>")
        } else if let Some(inner) = rest.trim_start().strip_prefix("<arg_key>") {
            let (key, value) = inner.split_once("</arg_key>").ok_or(Slip::CutCall)?;
            (key, value.trim_start().strip_prefix("<arg_value>").ok_or(Slip::CutCall)?, "</arg_value>")
        } else {
            return Ok((arguments.into(), rest));
        };
        let (text, after) = match split_value(value, closer) {
            Some(parts) => parts,
            // One word was probably only left unclosed. Anything longer may have been cut.
            None if value.split_whitespace().count() == 1 && arguments.is_empty() => (value, ""),
            None => return Err(Slip::CutCall),
        };
        let text = if closer == "</parameter>" {
            text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
        } else {
            text
        };
        arguments.insert(key.trim().trim_matches(['"', '\'']).into(), text.into());
        rest = after;
    }
}

/// A value and what follows it. One that was left unclosed ends at the next argument, or at the end of its call.
fn split_value<'a>(text: &'a str, closer: &str) -> Option<(&'a str, &'a str)> {
    let next_argument = if closer == "</parameter>" { "<parameter=" } else { "<arg_key>" };
    let mut call_end = None;
    for (at, _) in text.match_indices('<') {
        let tag = &text[at..];
        if let Some(after) = tag.strip_prefix(closer) {
            return Some((&text[..at], after));
        } else if tag.starts_with(next_argument) {
            return Some(text.split_at(call_end.unwrap_or(at)));
        } else if tag.starts_with("</function>") || tag.starts_with("</tool_call>") {
            call_end.get_or_insert(at);
        }
    }
    call_end.map(|at| text.split_at(at))
}
