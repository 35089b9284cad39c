//! Fills in what an entry of `mcp.json` leaves to the client: variables, `~` and `envFile`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::spec::Spec;
use crate::store::{Env, Places, read_text};

/// The entry as it is started.
pub fn expanded(spec: &Spec, env: &Env, places: &Places) -> Result<Spec> {
    let mut spec = spec.clone();
    if spec.is_literal {
        return Ok(spec);
    }
    let fill = |text: &str| expand(text, env, places, &BTreeMap::new());
    let Spec { command, args, env: own, env_file, cwd, url, headers, .. } = &mut spec;
    // Some clients take a whole command line.
    if let Some(line) = command.as_mut().filter(|line| args.is_empty() && line.contains(' '))
        && env.program(&fill(line)?, &places.root).is_none()
        && let Some([program, rest @ ..]) = shlex::split(line).as_deref()
    {
        (*line, *args) = (program.clone(), rest.into());
    }
    let mut defined = match env_file {
        Some(file) => parse_env_file(&read_text(&places.root.join(fill(file)?))?),
        None => BTreeMap::new(),
    };
    defined.extend(own.clone());
    for text in args {
        *text = expand(text, env, places, &defined)?;
    }
    for text in [command, cwd, url].into_iter().flatten().chain(headers.values_mut()) {
        *text = fill(text)?;
    }
    for (name, text) in own.iter() {
        defined.insert(name.clone(), fill(text)?);
    }
    *own = defined;
    Ok(spec)
}

/// A variable that the entry itself has `defined` is left for the server, which keeps a key off the command line.
fn expand(text: &str, env: &Env, places: &Places, defined: &BTreeMap<String, String>) -> Result<String> {
    let in_home = ["~", "$HOME"].iter().find_map(|home| text.strip_prefix(home));
    let (mut expanded, mut text) = match in_home.filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
        Some(rest) => (places.home.display().to_string(), rest),
        None => (String::new(), text),
    };
    while let Some((before, (inner, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let written = &text[before.len()..text.len() - after.len()];
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        ensure!(!name.starts_with("input:"), "only VS Code can ask for {written}; write a variable as ${{NAME}}");
        let value = match name {
            // A variable that is only handed on has the same value here.
            _ if defined.get(inner).is_some_and(|value| value != written) => Some(written),
            "workspaceFolder" => places.root.to_str(),
            "workspaceFolderBasename" => places.root.file_name().and_then(|name| name.to_str()),
            "userHome" => places.home.to_str(),
            "/" | "pathSeparator" => Some(std::path::MAIN_SEPARATOR_STR),
            _ => env.get(name).or(default),
        };
        expanded.extend([before, value.with_context(|| format!("it needs the variable {name}; set it"))?]);
        text = after;
    }
    Ok(expanded + text)
}

/// Lines of `NAME=VALUE`, which may have `export`, quotes and comments.
fn parse_env_file(text: &str) -> BTreeMap<String, String> {
    let pairs = text.lines().filter(|line| !line.trim_start().starts_with('#')).filter_map(|line| line.split_once('='));
    let clean = |(name, value): (&str, &str)| {
        let quoted = ['"', '\''].iter().find_map(|quote| value.trim_start().strip_prefix(*quote)?.rsplit_once(*quote));
        let bare = value.split_once(" #").map_or(value, |(value, _)| value).trim();
        (name.trim().trim_start_matches("export ").trim().into(), quoted.map_or(bare, |(value, _)| value).into())
    };
    pairs.map(clean).collect()
}
