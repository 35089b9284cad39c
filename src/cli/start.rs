//! `space` and `space start`: the TUI.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::context::Context;
use super::flags::WrongUsage;
use super::report::Report;

/// A server that is slower than this is there at least, and shouldn't hold up the start.
const QUICK_CHECK: Duration = Duration::from_millis(500);

pub async fn run(words: Vec<String>, context: &Context) -> Result<u8> {
    let can_draw = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let can_draw = can_draw && context.env.get("TERM") != Some("dumb") && !context.flags.json;
    let picks = context.flags.resume.as_deref() == Some("");
    ensure!(!picks || words.is_empty(), WrongUsage("give --resume an id, or leave the prompt out to pick one".into()));
    if picks && !can_draw {
        return super::sessions::run(super::sessions::SessionsCommand::List { all: false }, context);
    }
    ensure!(
        can_draw,
        WrongUsage(
            "the TUI needs a terminal that it can draw on; for pipes, scripts and --json use `space ask`".into()
        )
    );
    let (agent, mut events) = context.agent()?;
    Report::new(false, &context.cancel).during(&mut events, context.attach_flagged(&agent)).await?;
    super::pack::offer_sync(&agent.host).await;
    let prompt = Some(words.join(" ")).filter(|prompt| !prompt.trim().is_empty());
    // Without a prompt to send at once, the TUI opens first, and its warm-up finds out what is missing.
    if prompt.is_some() {
        crate::setup::ensure_ready_within(&agent, QUICK_CHECK).await;
    }
    crate::tui::run(agent, events, prompt.or(picks.then(|| "/resume".into()))).await
}
