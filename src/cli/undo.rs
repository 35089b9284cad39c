//! `space undo`: takes back the last turn, without a question.

use anyhow::Result;

use super::context::Context;
use super::stdio::{print, tell};
use crate::event::{ChangeKind, Event, Events, Reason};
use crate::gate::Trust;
use crate::secrets::Secrets;
use crate::store::Config;
use crate::workspace::{Checkpoints, HistoryDirection, Restore};

#[derive(clap::Args)]
pub struct UndoOptions {
    /// Show the diff, and change nothing
    #[arg(long)]
    preview: bool,
    /// Make the last undone turn's changes again
    #[arg(long)]
    redo: bool,
}

pub fn run(options: UndoOptions, context: &Context) -> Result<u8> {
    let (direction, verb) =
        if options.redo { (HistoryDirection::Redo, "redo") } else { (HistoryDirection::Undo, "undo") };
    let (places, (events, mut notices)) = (context.places()?, Events::channel());
    // Undo has to work whatever is wrong with the settings.
    let config = Config::load(&places, false).unwrap_or_default();
    let secrets = Secrets::new(&context.env, &places, &config)
        .or_else(|_| Secrets::new(&context.env, &places, &Config::default()))?;
    let checkpoints = Checkpoints::new(&places, secrets.into(), events);
    let preview = checkpoints.preview(direction, None);
    while let Ok(Event::Notice { text }) = notices.try_recv() {
        tell(text);
    }
    let Some(mut restore) = preview? else {
        tell(format!("There is nothing to {verb} in {}.", places.root.display()));
        return Ok(0);
    };
    let is_preview = options.preview || context.flags.plan;
    if !is_preview {
        // A change to `.space/` made through space keeps the trust in it.
        let trust = Trust::new(&places);
        let was_trusted = restore.changes.iter().any(|change| change.path.starts_with(".space/")) && trust.holds();
        restore = checkpoints.restore(&restore)?;
        if was_trusted && places.project_config().exists() {
            trust.grant()?;
        }
    }
    if context.flags.json {
        print(serde_json::to_string(&restore)?)?;
    } else {
        tell(format!("Turn to {verb}: {}", restore.title));
        show(&restore, is_preview)?;
        if let Some(folder) = &restore.kept {
            let back = if options.redo { "space undo" } else { "space undo --redo" };
            tell(format!("`{back}` takes this back. The files that it replaced are also in {folder}"));
        }
    }
    Ok(if is_preview || restore.spared.is_empty() { Reason::Done } else { Reason::Unfinished }.exit_status())
}

fn show(restore: &Restore, is_preview: bool) -> Result<()> {
    for change in &restore.changes {
        let (done, planned) = match change.kind {
            ChangeKind::Deleted => ("Removed", "Would remove"),
            ChangeKind::Created | ChangeKind::Modified => ("Restored", "Would restore"),
        };
        match is_preview {
            true => print(format!("{planned} {}\n{}", change.path, change.diff).trim_end_matches('\n'))?,
            false => print(format!("{done} {}", change.path))?,
        }
    }
    for spared in &restore.spared {
        print(format!("{} {}: {}", if is_preview { "Would spare" } else { "Spared" }, spared.path, spared.reason))?;
    }
    if restore.changes.is_empty() && restore.spared.is_empty() {
        print("That turn's files are like that already.")?;
    }
    Ok(())
}
