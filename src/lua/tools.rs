//! Calling a tool: checking its arguments, running it between its hooks, and masking what a model is to read.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Map, Value, json};

use super::error::without_built_in_place;
use super::{HookEvent, Host, Module, Risk, Scope, call_module, run_hooks};
use crate::gate::Denied;
use crate::secrets::placeholders;
use crate::workspace::MAX_TEXT_BYTES;

/// Like `run_tool`, on behalf of a model, which sees placeholders in place of secrets.
pub async fn run_for_model(host: &Arc<Host>, tool: &Arc<Module>, arguments: &Value, scope: Scope) -> Result<String> {
    match run_tool(host, tool, &with_secrets_restored(host, tool, arguments), scope).await {
        Ok(output) => Ok(host.secrets.mask(&output)),
        Err(error) if error.is::<Denied>() => Err(Denied(host.secrets.mask(&format!("{error:#}"))).into()),
        Err(error) => Err(anyhow!(host.secrets.mask(&format!("{error:#}")))),
    }
}

/// Only a tool that works on files gets the secrets back, so that the model's text matches theirs.
fn with_secrets_restored(host: &Host, tool: &Module, arguments: &Value) -> Value {
    let reaches_out = tool.risks.iter().any(|risk| matches!(risk, Risk::Network | Risk::External));
    let edits = tool.risks.iter().any(|risk| matches!(risk, Risk::Write | Risk::Destructive));
    let only_reads = tool.risks == [Risk::Read];
    // A commit message is no file.
    let has_path = ["path", "paths", "patch", "pattern"].iter().any(|name| arguments.get(name).is_some());
    let works_on_files = (edits || only_reads) && has_path && !reaches_out;
    if !works_on_files || placeholders(&arguments.to_string()).next().is_none() {
        return arguments.clone();
    }
    // A placeholder may be from before a resume, and masking its file again teaches it.
    if let Some(Ok(file)) = arguments["path"].as_str().map(|path| host.workspace.locate(path)) {
        host.secrets.mask(&host.workspace.read_text(&file, MAX_TEXT_BYTES).unwrap_or_default());
    }
    host.secrets.restore_value(arguments)
}

/// The tool's result as text, or the reason that it failed.
pub async fn run_tool(host: &Arc<Host>, tool: &Arc<Module>, arguments: &Value, scope: Scope) -> Result<String> {
    let mut arguments = conform(tool, arguments)?;
    let remark = check_unknown(tool, &arguments)?;
    tool.schema.add_defaults(&mut arguments);
    let call = || json!({ "name": tool.name, "arguments": arguments });
    let before = run_hooks(host, HookEvent::BEFORE_TOOL, &scope, call).await;
    let before = before.map_err(|refusal| Denied(format!("{refusal:#}")))?;
    if let Some(rewritten) = before.event.get("arguments") {
        arguments = conform(tool, rewritten)?;
        tool.schema.add_defaults(&mut arguments);
    }
    let outcome = run_unhooked(host, tool, arguments.clone().into(), scope.clone()).await;
    if scope.cancel.is_cancelled() {
        return outcome;
    }
    let (ok, output) = (outcome.is_ok(), outcome.unwrap_or_else(|error| format!("{error:#}")));
    let result = || json!({ "name": tool.name, "arguments": arguments, "ok": ok, "output": output });
    let after = run_hooks(host, HookEvent::AFTER_TOOL, &scope, result).await;
    let after = after.map_err(|error| anyhow!("{} ran, but its result is withheld. {error:#}", tool.name))?;
    let output = after.event["output"].as_str().map_or(output, str::to_owned);
    let additions = remark.iter().chain(&before.context).chain(&after.context);
    let output = additions.fold(output, |output, more| output + "\n\n" + more);
    if ok { Ok(output) } else { Err(anyhow!(output)) }
}

async fn run_unhooked(host: &Arc<Host>, tool: &Arc<Module>, arguments: Value, scope: Scope) -> Result<String> {
    let returned = call_module(host, tool, Some("run"), vec![arguments], scope).await;
    match returned.map_err(|error| without_built_in_place(&error))?.into_result()? {
        Value::String(text) => Ok(text),
        Value::Null => Ok("Done.".into()),
        other => Ok(other.to_string()),
    }
}

pub fn conform(tool: &Module, arguments: &Value) -> Result<Map<String, Value>> {
    let usage = |error| anyhow!("{error:#}. Call it as {}({}).", tool.name, tool.schema.signature());
    tool.schema.conform(arguments).map_err(usage)
}

/// An argument such as `dry_run` may have been meant to hold a call back, so only a tool that changes nothing runs
/// in spite of one. Its result then gets this remark.
fn check_unknown(tool: &Module, arguments: &Map<String, Value>) -> Result<Option<String>> {
    let unknown = tool.schema.unknown(arguments);
    if unknown.is_empty() {
        return Ok(None);
    }
    let problem = format!("{}({}) has no parameter `{}`", tool.name, tool.schema.signature(), unknown.join("`, `"));
    let is_harmless = tool.risks.iter().all(|risk| matches!(risk, Risk::Normal | Risk::Read));
    ensure!(is_harmless, "Nothing was done: {problem}. Call it again with only its own.");
    Ok(Some(format!("[{problem}]")))
}
