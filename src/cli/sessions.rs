//! `space sessions`: the stored conversations.

use anyhow::Result;

use super::context::Context;
use super::stdio::{print, tell};
use crate::event::{Event, Events};
use crate::session::Conversation;
use crate::store::{Header, Log, Places, Record, Role};
use crate::text::head;

#[derive(clap::Subcommand)]
pub enum SessionsCommand {
    /// Show this project's conversations, last used first
    List {
        /// Those of every project
        #[arg(long)]
        all: bool,
    },
    /// Print a conversation, with long results cut short
    Show { id: String },
    /// Print a whole conversation as Markdown, or with --json as its records
    Export { id: String },
    /// Delete a conversation
    Delete { id: String },
}

pub fn run(command: SessionsCommand, context: &Context) -> Result<u8> {
    let (places, json) = (context.places()?, context.flags.json);
    match command {
        SessionsCommand::List { all } if json => print(serde_json::to_string(&headers(&places, all))?)?,
        SessionsCommand::List { all } => match &lines(&places, all)[..] {
            [] => tell("No conversations yet. --all shows those of other projects."),
            lines => lines.iter().try_for_each(print)?,
        },
        SessionsCommand::Show { id } => show(&places, &id, json, 500)?,
        SessionsCommand::Export { id } => show(&places, &id, json, usize::MAX)?,
        SessionsCommand::Delete { id } => {
            let id = Log::find(&places, &id)?;
            Log::delete(&places, &id)?;
            tell(format!("Deleted {id}."));
        }
    }
    Ok(0)
}

fn headers(places: &Places, all: bool) -> Vec<Header> {
    if all { Log::list(places).collect() } else { Log::list_here(places).collect() }
}

pub fn lines(places: &Places, all: bool) -> Vec<String> {
    let line = |Header { id, project, title, .. }| {
        format!("{id}  {:<12}  {}{title}", Log::age(places, &id), if all { project + "  " } else { String::new() })
    };
    headers(places, all).into_iter().map(line).collect()
}

fn show(places: &Places, id: &str, json: bool, result_bytes: usize) -> Result<()> {
    let (events, mut notices) = Events::channel();
    let records = Conversation::stored_records(places, &Log::find(places, id)?, &events)?;
    while let Ok(Event::Notice { text }) = notices.try_recv() {
        tell(text);
    }
    if json {
        return print(serde_json::to_string(&records)?);
    }
    for record in &records {
        match record {
            Record::Header(header) => {
                print(format!("# {}\n\n{} in {}\n", header.title, header.created, header.project))?
            }
            Record::Message(message) if message.role == Role::Tool => {
                let whole = message.whole.as_ref().unwrap_or(&message.content);
                let part = head(whole, result_bytes);
                let lines: String = part.lines().map(|line| format!("    {line}\n")).collect();
                print(format!(
                    "{lines}{}",
                    if part.len() < whole.len() { "    … (export has the rest)\n" } else { "" }
                ))?;
            }
            Record::Message(message) => {
                let speaker = match message.role {
                    Role::Assistant => "Assistant",
                    _ if message.prompt.is_some() => "You",
                    _ => "space",
                };
                if !message.content.is_empty() {
                    print(format!("## {speaker}\n\n{}\n", message.content))?;
                }
                message.calls.iter().try_for_each(|call| print(format!("> {} {}\n", call.name, call.arguments)))?;
            }
            Record::Changes { changes } => {
                print(format!(
                    "Changed: {}\n",
                    changes.iter().map(|change| &*change.path).collect::<Vec<_>>().join(", ")
                ))?;
            }
            _ => {}
        }
    }
    Ok(())
}
