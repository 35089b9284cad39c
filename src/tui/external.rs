//! The user's own editor.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::store::{Env, read_text};

/// The terminal must be handed back first.
pub async fn edit_file(env: &Env, path: &Path) -> Result<()> {
    let fallback = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = env.get("VISUAL").or(env.get("EDITOR")).unwrap_or(fallback);
    // On Windows a backslash is part of a path, and `code` is `code.cmd`.
    let escaped = if cfg!(windows) { editor.replace('\\', "\\\\") } else { editor.into() };
    let words = shlex::split(&escaped).unwrap_or_default();
    let (program, arguments) =
        words.split_first().with_context(|| format!("cannot read {editor:?} as a command; fix EDITOR"))?;
    let file = env.program(program, Path::new(".")).unwrap_or_else(|| program.into());
    let status = tokio::process::Command::new(file).args(arguments).arg(path).kill_on_drop(true).status().await;
    let status = status.with_context(|| format!("cannot start {program}; set EDITOR to your editor"))?;
    ensure!(status.success(), "{program} ended with {status}, so its text wasn't taken");
    Ok(())
}

pub async fn edit_text(env: &Env, text: &str) -> Result<String> {
    let file =
        tempfile::Builder::new().prefix("space-").suffix(".md").tempfile().context("cannot create a file to edit")?;
    std::fs::write(&file, text)?;
    edit_file(env, file.path()).await?;
    Ok(read_text(file.path())?.trim_end().into())
}
