//! `space acp`: serves an editor on standard input and output.

use anyhow::Result;

use super::context::Context;
use super::flags::{Flags, WrongUsage};
use crate::serve::acp;

pub async fn run(context: &Context) -> Result<u8> {
    let is_resuming = context.flags.latest || context.flags.resume.is_some();
    anyhow::ensure!(!is_resuming, WrongUsage("the editor picks the conversation; drop --continue and --resume".into()));
    context.catch_signals()?;
    let (env, flags, cancel) = (context.env.clone(), context.flags.clone(), context.cancel.clone());
    let open = move |folder: &std::path::Path| {
        let flags = Flags { folder: Some(folder.into()), ..flags.clone() };
        let (agent, events) =
            Context { env: env.clone(), flags, cancel: cancel.clone(), hosts: Default::default() }.agent()?;
        agent.host.gate.set_interactive(true);
        Ok((agent, events))
    };
    acp::serve(Box::new(open), &context.cancel).await?;
    Ok(0)
}
