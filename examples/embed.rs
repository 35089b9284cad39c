// A program with an agent inside: `cargo run --example embed -- "What time is it?"`

use std::time::{SystemTime, UNIX_EPOCH};

use space::{Agent, Decision, Event, Tool};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), space::Error> {
    let clock = Tool::new("clock", "Tell the time, in seconds since 1970.", serde_json::json!({}), |_arguments| {
        SystemTime::now().duration_since(UNIX_EPOCH).map(|time| time.as_secs().to_string()).map_err(|e| e.to_string())
    });
    let mut agent = Agent::builder()
        .tool(clock)
        .approve(
            async |asked| if asked.edit().is_some() { Decision::Allow } else { Decision::Deny("Only edits.".into()) },
        )
        .build()?;
    let mut turn = agent.ask(std::env::args().nth(1).unwrap_or_else(|| "What time is it?".into())).await;
    while let Some(event) = turn.next().await {
        match event {
            Event::Text { text, .. } => print!("{text}"),
            Event::ToolResult { name, output, .. } => eprintln!("{name}: {output}"),
            Event::Error { message, .. } => eprintln!("{message}"),
            _ => {}
        }
    }
    Ok(())
}
