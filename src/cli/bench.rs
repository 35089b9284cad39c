//! `space bench`: how fast the model loads, reads and writes on this machine.

use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::context::Context;
use super::stdio::print;
use crate::model::Model;
use crate::model::ollama::{OLLAMA, Ollama};
use crate::setup::console::{progress, size};

const RUNS: usize = 3;
/// About 300 tokens: enough to time, and seconds on a slow CPU.
const PROMPT_LINES: usize = 16;
const REPLY_TOKENS: u64 = 64;

/// Each speed is the median of the runs. What the server doesn't report is null.
#[derive(Serialize)]
struct Figures {
    model: String,
    window: u64,
    load_seconds: f64,
    prompt_tokens: Option<u64>,
    first_token_seconds: Option<f64>,
    read_tokens_per_second: Option<f64>,
    write_tokens_per_second: Option<f64>,
    memory_bytes: Option<u64>,
    vram_bytes: Option<u64>,
}

struct Run {
    first_token_seconds: Option<f64>,
    last_frame: Value,
}

pub async fn run(context: &Context) -> Result<u8> {
    let (agent, _events) = context.agent()?;
    ensure!(agent.state().provider == OLLAMA, "bench measures only Ollama's models; pass --provider ollama");
    let model = agent.model(&context.cancel).await?;
    let figures = measure(&Ollama::new(&agent.host)?, &model).await?;
    if context.flags.json {
        return print(serde_json::to_string(&figures)?).map(|()| 0);
    }
    let speed = |speed: f64| format!("{speed:.1} tokens/s");
    let tokens = figures.prompt_tokens.unwrap_or(0);
    let rows = [
        ("model", Some(format!("{}, with a window of {}", figures.model, figures.window))),
        ("load", Some(format!("{:.2} s", figures.load_seconds))),
        ("first token", figures.first_token_seconds.map(|time| format!("{time:.2} s, after {tokens} new tokens"))),
        ("reading", figures.read_tokens_per_second.map(speed)),
        ("writing", figures.write_tokens_per_second.map(speed)),
        ("memory", figures.memory_bytes.map(size)),
        ("VRAM", figures.vram_bytes.map(size)),
    ];
    for (name, figure) in rows {
        print(format!("{name:13}{}", figure.as_deref().unwrap_or("not reported")))?;
    }
    Ok(0)
}

async fn measure(ollama: &Ollama, model: &Model) -> Result<Figures> {
    // The options of a real turn, since some of them decide how the model is loaded.
    let mut request = json!({ "model": model.name, "messages": [], "options": model.profile.options, "think": false });
    request["options"]["num_ctx"] = model.window.into();
    let spinner = progress(&format!("Measuring {}", model.name), None);
    ollama.stream("/api/chat", &json!({ "model": model.name, "messages": [], "keep_alive": 0 }), drop).await?;
    let began = Instant::now();
    ollama.stream("/api/chat", &request, drop).await?;
    let load_seconds = began.elapsed().as_secs_f64();

    request["options"]["num_predict"] = REPLY_TOKENS.into();
    let mut runs = Vec::new();
    for number in 0..RUNS {
        request["messages"] = messages(number);
        runs.push(time_reply(ollama, &request).await?);
    }
    drop(spinner);

    let speed = |count: &str, duration: &str| {
        median(runs.iter().filter_map(|Run { last_frame, .. }| {
            Some(last_frame[count].as_f64()? * 1e9 / last_frame[duration].as_f64().filter(|time| *time > 0.0)?)
        }))
    };
    let loaded = ollama.loaded(&model.name).await?;
    Ok(Figures {
        model: model.name.clone(),
        window: model.window,
        load_seconds,
        prompt_tokens: runs.first().and_then(|run| run.last_frame["prompt_eval_count"].as_u64()),
        first_token_seconds: median(runs.iter().filter_map(|run| run.first_token_seconds)),
        read_tokens_per_second: speed("prompt_eval_count", "prompt_eval_duration"),
        write_tokens_per_second: speed("eval_count", "eval_duration"),
        memory_bytes: loaded.as_ref().map(|loaded| loaded.bytes.saturating_sub(loaded.vram_bytes)),
        vram_bytes: loaded.map(|loaded| loaded.vram_bytes),
    })
}

/// Each run's messages differ from the first word on, so the server's prompt cache can't flatter the figures.
fn messages(number: usize) -> Value {
    let code: String = (0..PROMPT_LINES).map(|n| format!("def step_{n}(items):\n    return items[{n}:]\n")).collect();
    json!([
        { "role": "system", "content": format!("{number}. You explain code.") },
        { "role": "user", "content": format!("{code}\nExplain each of these functions at length.") },
    ])
}

async fn time_reply(ollama: &Ollama, request: &Value) -> Result<Run> {
    let (began, mut first_token_seconds, mut last_frame) = (Instant::now(), None, None);
    let read = |frame: Value| {
        let has = |field: &str| frame["message"][field].as_str().is_some_and(|text| !text.is_empty());
        if has("content") || has("thinking") {
            first_token_seconds.get_or_insert(began.elapsed().as_secs_f64());
        }
        last_frame = Some(frame).filter(|frame| frame["done"] == true);
    };
    ollama.stream("/api/chat", request, read).await?;
    Ok(Run { first_token_seconds, last_frame: last_frame.context("the reply broke off; try again")? })
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
