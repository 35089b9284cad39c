//! Runs a tool's own `render`, which turns its result into Markdown.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tokio::task::JoinSet;

use crate::lua::{Host, Module, Risk, Scope, call_module};
use crate::text::head;

/// Later events wait for it, so that they stay in order.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_BYTES: usize = 64 << 10;

pub struct Rendered {
    pub id: String,
    pub output: String,
    /// `None` where the tool leaves this result to be drawn as usual.
    pub markdown: Result<Option<String>>,
}

#[derive(Default)]
pub struct Renderer {
    /// The open calls of tools that have a `render`, with their arguments.
    calls: HashMap<String, (Arc<Module>, Value)>,
    running: JoinSet<Rendered>,
}

impl Renderer {
    pub fn expect(&mut self, id: &str, tool: Option<Arc<Module>>, arguments: &Value) {
        self.calls.remove(id);
        if let Some(tool) = tool.filter(|tool| tool.has_function("render")) {
            let mut arguments = arguments.as_object().cloned().unwrap_or_default();
            tool.schema.add_defaults(&mut arguments);
            self.calls.insert(id.into(), (tool, arguments.into()));
        }
    }

    /// Whether the result is being rendered. A failure never is.
    pub fn start(&mut self, host: &Arc<Host>, id: &str, ok: bool, output: &str) -> bool {
        let Some((tool, arguments)) = self.calls.remove(id).filter(|_| ok) else { return false };
        let (host, id, output) = (host.clone(), id.to_owned(), output.to_owned());
        self.running.spawn(async move {
            let markdown = render(&host, &tool, vec![arguments, output.as_str().into()]).await;
            Rendered { id, output, markdown: markdown.with_context(|| format!("The `render` of {} failed", tool.name)) }
        });
        true
    }

    pub fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    pub async fn next(&mut self) -> Option<Rendered> {
        self.running.join_next().await?.ok()
    }
}

async fn render(host: &Arc<Host>, tool: &Module, arguments: Vec<Value>) -> Result<Option<String>> {
    let tool = tool.with_risks(vec![Risk::Normal]);
    let call = tokio::time::timeout(TIME_LIMIT, call_module(host, &tool, Some("render"), arguments, Scope::default()));
    match call.await.ok().with_context(|| format!("it took over {} s", TIME_LIMIT.as_secs()))??.into_result()? {
        Value::String(text) if text.len() > MAX_BYTES => Ok(Some(format!("{}…", head(&text, MAX_BYTES)))),
        Value::String(text) => Ok(Some(text)),
        Value::Null => Ok(None),
        _ => bail!("it must return a string or nil"),
    }
}
