//! Carries a plan out, wholly or not at all. Each file is replaced in one step.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::TempPath;

use super::node::{Edit, Node};
use super::paths::{Bounds, display};
use super::plan::{Origin, Plan};
use super::platform;
use super::replace::{back_up, put_file, put_link, set_aside, write_file};

/// A step failed, and so did taking back the ones before it.
#[derive(Debug)]
pub(super) struct HalfMade;

impl std::fmt::Display for HalfMade {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("the change is only half made, and `space undo` takes it back")
    }
}

/// How to take one finished step back.
enum Done {
    Made(PathBuf),
    MadeFolder(PathBuf),
    Moved { from: PathBuf, to: PathBuf },
    SetAside { path: PathBuf, backup: TempPath },
    Rewrote { path: PathBuf, bytes: Vec<u8> },
}

/// Fails where a file is no longer what the plan was made from.
pub fn verify(bounds: &Bounds, plan: &Plan) -> Result<()> {
    let created = plan.edits.values().filter(|edit| edit.before.is_none()).map(|edit| (&edit.path, &edit.before));
    for (path, assumed) in plan.assumed.iter().chain(created) {
        let now = bounds.locate_entry(bounds.root().join(path))?;
        ensure!(
            now.relative == *path && Node::at(&now.absolute)? == *assumed,
            "{} changed in the meantime, so nothing was written; read it again",
            display(path)
        );
    }
    Ok(())
}

pub fn carry_out(plan: &Plan) -> Result<()> {
    let mut done = Vec::new();
    // What is moved away must still be there when its turn comes, so removals go last.
    let (removals, others): (Vec<&Edit>, Vec<&Edit>) = plan.edits.values().partition(|edit| edit.after.is_none());
    for edit in others.iter().chain(&removals) {
        if let Err(error) = step(plan, edit, &mut done) {
            let failures = done.into_iter().rev().filter_map(|done| done.take_back().err()).count();
            let error = anyhow::Error::new(error).context(format!("cannot write {}", display(&edit.path)));
            return Err(if failures == 0 { error.context("nothing was changed") } else { error.context(HalfMade) });
        }
    }
    drop(done);
    // A folder that has gained a file since stays.
    for edit in removals.iter().rev().filter(|edit| edit.is_folder()) {
        let _ = fs::remove_dir(plan.root.join(&edit.path));
    }
    Ok(())
}

fn step(plan: &Plan, edit: &Edit, done: &mut Vec<Done>) -> io::Result<()> {
    let path = plan.root.join(&edit.path);
    let origin = plan.origins.get(&edit.path);
    let text = |node: &Node| plan.texts.get(&node.hash()?).filter(|_| origin.is_none());
    if let (Some(Node::File { .. }), Some(node)) = (&edit.before, &edit.after)
        && let Some(text) = text(node)
    {
        let bytes = fs::read(&path)?;
        write_file(&path, &text[..], node.mode())?;
        done.push(Done::Rewrote { path, bytes });
        return Ok(());
    }
    if !edit.is_folder() && edit.before.is_some() && path.symlink_metadata().is_ok() {
        // What is replaced stays in its place until the last moment.
        let backup = if edit.after.is_some() { back_up(&path) } else { set_aside(&path) }?;
        done.push(Done::SetAside { path: path.clone(), backup });
    }
    let Some(node) = &edit.after else { return Ok(()) };
    match (node, origin) {
        (Node::Folder { mode }, _) => {
            make_folder(&path, *mode)?;
            done.push(Done::MadeFolder(path));
            return Ok(());
        }
        (_, Some(Origin::Move(from))) => {
            fs::rename(plan.root.join(from), &path)?;
            done.push(Done::Moved { from: plan.root.join(from), to: path });
            return Ok(());
        }
        (Node::Link { target }, _) => put_link(&path, target)?,
        (_, Some(Origin::Copy(from))) => {
            let source = plan.root.join(from).metadata()?;
            if !source.is_file() {
                return Err(io::Error::other("the source is a pipe, socket or device"));
            }
            put_file(&path, File::open(plan.root.join(from))?, platform::mode(&source))?;
        }
        (_, None) => put_file(&path, &text(node).ok_or(io::ErrorKind::NotFound)?[..], node.mode())?,
    }
    done.push(Done::Made(path));
    Ok(())
}

impl Done {
    fn take_back(self) -> io::Result<()> {
        match self {
            Self::Made(path) => fs::remove_file(path),
            Self::MadeFolder(path) => fs::remove_dir(path),
            Self::Moved { from, to } => fs::rename(to, from),
            Self::SetAside { path, backup } => {
                let backup = backup.keep()?;
                // Renaming does nothing where both names are still the same file.
                fs::rename(&backup, path).map(|()| drop(fs::remove_file(backup)))
            }
            Self::Rewrote { path, bytes } => write_file(&path, &bytes[..], None),
        }
    }
}

pub(super) fn make_folder(path: &Path, mode: Option<u32>) -> io::Result<()> {
    fs::create_dir(path)?;
    // Files have yet to be put in it.
    mode.map_or(Ok(()), |mode| platform::set_mode(path, mode | 0o700))
}
