//! Sets a command up to run in a throwaway copy of the project, where it can't change the real one.
//!
//! Linux's full sandbox mounts the copy over the project, so that every path to the project leads to the copy: an
//! editable install's, a workspace link's, and those in the output. Elsewhere the command starts in the copy's folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::launcher::Launcher;
use super::request::{ProjectCopy, Request};
use super::scratch::Scratch;

/// Brings the copy in `scratch` up to date, and turns the request to it. Gives the copy's folder.
pub fn prepare(
    launcher: &Launcher,
    scratch: &Scratch,
    request: &mut Request,
    fill: impl FnOnce(&Path, bool) -> Result<Vec<PathBuf>>,
) -> Result<PathBuf> {
    let root = &launcher.places.root;
    ensure!(!scratch.path().starts_with(root), "a copy can't be made inside the project; set TMPDIR outside it");
    scratch.clear()?;
    let (folder, builds) = (scratch.path().join("project"), scratch.path().join("builds"));
    fs::create_dir_all(&folder)?;
    fs::create_dir_all(&builds)?;
    let mounts = launcher.has_mounts();
    let mounted = fill(&folder, mounts)?;

    let cwd = folder.join(request.cwd.strip_prefix(root)?);
    ensure!(cwd.is_dir(), "the copy has no folder {}; leave cwd out to run in its root", request.cwd.display());
    request.env.insert("CARGO_TARGET_DIR".into(), builds.display().to_string());
    // Bytecode that is kept elsewhere would pass for any source of the same size and second.
    request.env.insert("PYTHONPYCACHEPREFIX".into(), String::new());
    if !mounts {
        request.cwd = cwd.components().collect();
        let python_path = python_path(launcher, request, &folder)?;
        request.env.insert("PYTHONPATH".into(), python_path);
    }
    request.unasked = true;
    request.copy = Some(ProjectCopy { scratch: scratch.path().to_owned(), folder: folder.clone(), builds, mounted });
    Ok(folder)
}

/// Puts the copy ahead of an editable install of the real project.
fn python_path(launcher: &Launcher, request: &Request, copy: &Path) -> Result<String> {
    let given = request.env.get("PYTHONPATH").map(String::as_str).or(launcher.env.get("PYTHONPATH"));
    let in_copy = |path: PathBuf| path.strip_prefix(&launcher.places.root).map_or(path.clone(), |rest| copy.join(rest));
    let given = given.into_iter().flat_map(std::env::split_paths).map(in_copy);
    Ok(std::env::join_paths(given.chain([copy.join("src"), copy.to_owned()]))?.to_string_lossy().into_owned())
}

pub fn replace_path(output: &[u8], old: &Path, new: &Path) -> Vec<u8> {
    let (old, new) = (old.as_os_str().as_encoded_bytes(), new.as_os_str().as_encoded_bytes());
    let (mut replaced, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(output, old) {
        replaced.extend_from_slice(&output[done..at]);
        replaced.extend_from_slice(new);
        done = at + old.len();
    }
    replaced.extend_from_slice(&output[done..]);
    replaced
}
