//! Calls as fenced blocks, in which code needs no escaping: `tool type=NAME key="value"`, then the main text.

use serde_json::{Map, Value};

use super::dialects::Parsed;
use super::{FindTool, Slip, check_count};
use crate::lenient;
use crate::script::Module;
use crate::store::ToolCall;
use crate::text::fence_around;

pub const TAG: &str = "tool";
/// How a block starts when the model leaves out its backticks.
pub const BARE: &str = "tool type=";
/// Each edit of a block gets a copy of its first line's arguments.
const MAX_SHARED_HEADER: usize = 8 << 10;
/// Where a tool declares no `body`.
const BODY_NAMES: [&str; 5] = ["content", "patch", "code", "command", "text"];

/// Whether the text after a fence's backticks starts a call.
pub fn opens(info: &str) -> bool {
    info.strip_prefix(' ').unwrap_or(info).strip_prefix(TAG).is_some_and(|rest| rest.starts_with([' ', '\t']))
}

pub fn read<'a>(text: &'a str, find_tool: FindTool) -> Result<Option<Parsed<'a>>, Slip> {
    let text = text.trim_start();
    let info = text.trim_start_matches('`');
    let ticks = text.len() - info.len();
    let (header, after) = info.split_once('\n').unwrap_or((info, ""));
    let (header, (body, rest)) = match header.trim_end().strip_suffix("```") {
        Some(header) => (header.trim_end_matches('`'), (String::new(), after)),
        None => (header, body_of(after, ticks)?),
    };
    let mut arguments = attributes(header.trim().strip_prefix(TAG).unwrap_or_default())?;
    let name = ["type", "name"].iter().find_map(|key| arguments.shift_remove(*key));
    let name =
        name.as_ref().and_then(Value::as_str).ok_or_else(|| Slip::Unparsed("the block has no type=NAME".into()))?;
    let tool = find_tool(name);
    let has =
        |parameter: &str| tool.as_ref().is_some_and(|tool| tool.schema.properties().any(|(name, _)| name == parameter));
    let edits = if has("old_text") { search_and_replace(&body)? } else { Vec::new() };
    let call =
        |arguments: Map<String, Value>| ToolCall { id: String::new(), name: name.into(), arguments: arguments.into() };
    check_count(edits.len())?;
    if edits.len() > 1 && header.len() > MAX_SHARED_HEADER {
        return Err(Slip::Unparsed("the block's first line is too long for several edits".into()));
    }
    if !edits.is_empty() {
        let with = |(old, new): (String, String)| {
            arguments.clone().into_iter().chain([("old_text".into(), old.into()), ("new_text".into(), new.into())])
        };
        return Ok(Some(Parsed { calls: edits.into_iter().map(|edit| call(with(edit).collect())).collect(), rest }));
    }
    match tool.as_deref().and_then(body_parameter).filter(|name| !arguments.contains_key(*name)) {
        // A file ends with its line end; a command or a message doesn't.
        Some(parameter @ ("content" | "patch")) => drop(arguments.insert(parameter.into(), body.into())),
        _ if body.trim().is_empty() => {}
        Some(parameter) => drop(arguments.insert(parameter.into(), body.trim_end().into())),
        None if has("old_text") && !arguments.contains_key("old_text") => {
            return Err(Slip::Unparsed("the body needs the lines <<<<<<< SEARCH, ======= and >>>>>>> REPLACE".into()));
        }
        None => match lenient::parse(&body) {
            Some(Value::Object(fields)) => arguments.extend(fields),
            _ => arguments.extend(attributes(&body).unwrap_or_default()),
        },
    }
    Ok(Some(Parsed { calls: vec![call(arguments)], rest }))
}

/// The lines up to the closing fence. A block inside that names its language is closed by a fence of its own.
fn body_of(text: &str, ticks: usize) -> Result<(String, &str), Slip> {
    let (mut length, mut inner) = (0, false);
    for line in text.split_inclusive('\n') {
        let after = line.trim().trim_start_matches('`');
        if line.trim().len() - after.len() >= ticks {
            if after.is_empty() && !inner {
                return Ok((text[..length].replace("\r\n", "\n"), &text[length + line.len()..]));
            }
            inner = !after.is_empty();
        }
        length += line.len();
    }
    if text.trim().is_empty() { Ok((String::new(), "")) } else { Err(Slip::CutCall) }
}

fn attributes(mut text: &str) -> Result<Map<String, Value>, Slip> {
    let mut attributes = Map::new();
    loop {
        text = text.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        if text.is_empty() {
            return Ok(attributes);
        }
        let (key, rest) = text.split_at(text.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(text.len()));
        let (key, value, rest) = match rest.strip_prefix('=') {
            Some(quoted) if quoted.starts_with(['"', '\'', '[', '{']) => {
                let (value, rest) =
                    lenient::parse_start(quoted).ok_or_else(|| Slip::Unparsed(format!("{key} is not closed")))?;
                (key, value, rest)
            }
            Some(bare) => {
                let (value, rest) = bare.split_at(bare.find(char::is_whitespace).unwrap_or(bare.len()));
                (key, value.into(), rest)
            }
            None if attributes.is_empty() => ("type", key.into(), rest),
            None => {
                return Err(Slip::Unparsed(format!(
                    "{key:?} is not key=\"value\"; put quotes around a value with spaces"
                )));
            }
        };
        attributes.insert(key.into(), value);
        text = rest;
    }
}

/// Refuses sooner than guess, where the texts themselves hold lines like the markers.
fn search_and_replace(body: &str) -> Result<Vec<(String, String)>, Slip> {
    let unclear = || {
        let advice = "put old_text=\"...\" new_text=\"...\" on the block's first line instead";
        Slip::Unparsed(format!("the text has lines like the SEARCH/REPLACE markers; {advice}"))
    };
    let (mut edits, mut lines) = (Vec::new(), body.lines());
    while let Some(opening) = lines.find(|line| line.starts_with("<<<<") || line.starts_with(">>>>")) {
        let (mut block, mut dividers) = (Vec::new(), Vec::new());
        if opening.starts_with('>') {
            return Err(unclear());
        }
        loop {
            match lines.next() {
                None => return Ok(Vec::new()),
                Some(line) if line.starts_with(">>>>") && !dividers.is_empty() => break,
                Some(line) => {
                    dividers.extend(is_divider(line).then_some(block.len()));
                    block.push(line);
                }
            }
        }
        // A heading's underline looks like a divider too, but is seldom as long as the other markers.
        if dividers.len() > 1 {
            let marks = opening.len() - opening.trim_start_matches('<').len();
            dividers.retain(|at| block[*at].trim_end().len() == marks);
        }
        let [divider] = dividers[..] else { return Err(unclear()) };
        edits.push((block[..divider].join("\n"), block[divider + 1..].join("\n")));
    }
    Ok(edits)
}

fn is_divider(line: &str) -> bool {
    line.starts_with("====") && line.trim_end().bytes().all(|byte| byte == b'=')
}

fn body_parameter(tool: &Module) -> Option<&str> {
    let by_name = || BODY_NAMES.into_iter().find(|name| tool.schema.json["properties"].get(name).is_some());
    tool.declared["body"].as_str().or_else(by_name).filter(|name| !["old_text", "new_text"].contains(name))
}

/// A call as the model is taught to write it, for the history.
pub fn write(call: &ToolCall, tool: Option<&Module>) -> String {
    let mut arguments = call.arguments.as_object().cloned().unwrap_or_default();
    let is_marker = |line: &str| is_divider(line) || line.starts_with("<<<<") || line.starts_with(">>>>");
    let mut texts = ["old_text", "new_text"].into_iter().filter_map(|name| call.arguments[name].as_str());
    let has_markers = texts.any(|text| text.lines().any(is_marker));
    let mut take = |name: &str| Some(arguments.shift_remove(name)?.as_str()?.to_owned());
    let edit = if has_markers { (None, None) } else { (take("old_text"), take("new_text")) };
    let mut body = match edit {
        (None, None) => tool.and_then(body_parameter).and_then(take).unwrap_or_default(),
        (old, new) => format!(
            "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE",
            old.unwrap_or_default(),
            new.unwrap_or_default()
        ),
    };
    if !body.is_empty() && !body.ends_with('\n') {
        body.push('\n');
    }
    let (attributes, fence) =
        (arguments.iter().map(|(key, value)| format!(" {key}={value}")).collect::<String>(), fence_around(&body));
    format!("{fence}{TAG} type={}{attributes}\n{body}{fence}", call.name)
}
