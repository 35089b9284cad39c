//! The part of `space.modules` that checks, writes and ejects modules.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mlua::Lua;
use serde::Deserialize;

use super::Folder;
use super::check::check_draft;
use super::eject::{eject, ejection, self_contained};
use crate::event::{Change, ChangeKind, Effect, Event};
use crate::lua::api::{Api, carry_out, or_reason};
use crate::lua::{Call, Kind, Module, Risk, Source, json, templates};
use crate::store::{read_text, write_private};
use crate::workspace::{Operation, unified_diff};

/// More than anyone would read before approving it.
const MAX_DRAFT_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    kind: String,
    name: String,
    text: String,
    test: Option<String>,
    #[serde(default)]
    project: bool,
}

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("eject", |_, call, (kind, name): (String, String)| {
        let kind = Kind::parse(&kind)?;
        if call.is_consented() {
            return Ok(eject(&call.host, kind, &name)?.display().to_string());
        }
        call.require(Risk::Write)?;
        let (path, files) = ejection(&call.host, kind, &name)?;
        write_for_user(call, &files).map(|()| path.display().to_string())
    })?;
    api.function("write", |lua, call, draft: mlua::Value| {
        call.require(Risk::Write)?;
        Ok(or_reason(write(lua, call, json::parse(lua, &draft)?).map(|path| path.display().to_string())))
    })?;
    api.function("check", |lua, call, path: Option<String>| {
        json::give(lua, Vec::from_iter(folders(call, path)?.iter().flat_map(|folder| folder.check().1)))
    })
}

/// What a module may have checked or tested: a path in the user's folder or in the project.
pub fn folders(call: &Call, path: Option<String>) -> Result<Vec<Folder>> {
    call.require(Risk::Read)?;
    let confine = |path: String| {
        let path = PathBuf::from(path);
        let is_users =
            path.starts_with(&call.host.places.config) && !path.components().any(|it| it == Component::ParentDir);
        if is_users { Ok(path) } else { call.host.workspace.locate(path).map(|found| found.absolute) }
    };
    Folder::find(&call.host, path.map(confine).transpose()?.as_deref())
}

fn write(lua: &Lua, call: &Call, Draft { kind, name, text, test, project }: Draft) -> Result<PathBuf> {
    let (host, kind) = (&call.host, Kind::parse(&kind)?);
    let root = if project { host.places.project_config() } else { host.places.config.clone() };
    let [path, test_path] = templates::paths(&root, kind, &name)?;
    let source = |path: &Path, text: String| Source { path: path.display().to_string(), text: text.into() };
    let files = Vec::from_iter([source(&path, text)].into_iter().chain(test.map(|test| source(&test_path, test))));
    for file in &files {
        ensure!(file.text.len() <= MAX_DRAFT_BYTES, "{} would be over the limit of 1 MB", file.path);
    }
    let libs = Folder::open(host, root.clone(), root.clone()).libs;
    let module = check_draft(&libs, kind, &files[0], files.get(1))
        .map_err(|problems| anyhow::anyhow!("Nothing was written. Fix this first:\n{}", problems.join("\n")))?;
    let may_trust = || !root.exists() || host.gate.trust.holds();
    ensure!(!project || may_trust(), "this project's .space/ is not trusted; the user has to run `space trust` first");
    host.events.notice(powers(call, &module));
    let files = Vec::from_iter(self_contained(&module, &root, &path).into_iter().chain(files.into_iter().skip(1)));
    if project {
        let step = |file: &Source| Operation {
            path: file.path.clone(),
            text: Some(file.text.to_string()),
            ..Operation::default()
        };
        let plan = host.workspace.plan(&Vec::from_iter(files.iter().map(step)), &|_| Ok(()))?;
        let is_new = !root.exists();
        carry_out(lua, call, &plan)?;
        // A folder that was trusted stays so by itself. A new one is trusted if it holds only what was approved.
        let found = ignore::WalkBuilder::new(&root).standard_filters(false).build().flatten();
        if is_new && found.filter(|entry| !entry.path().is_dir()).count() == files.len() {
            host.gate.trust.grant()?;
        }
    } else {
        write_for_user(call, &files)?;
    }
    host.registry.refresh();
    Ok(path)
}

/// What the module could do, as the host reads it: the code itself may hide that.
fn powers(call: &Call, module: &Module) -> String {
    let risks: Vec<_> = module.risks.iter().map(|risk| risk.name()).collect();
    let mut text = format!("The {} {} asks for the risk {}", module.kind.name(), module.name, risks.join(", "));
    for field in ["hosts", "secrets"].into_iter().filter(|field| module.list(field).next().is_some()) {
        text += &format!("; {field}: {}", Vec::from_iter(module.list(field)).join(", "));
    }
    let replaced = call.host.registry.get(module.kind, &module.name);
    text + &replaced.map_or(".".into(), |old| format!(". It replaces the {} one.", old.layer))
}

/// Undo covers only the project, so a file that is replaced here is kept as `NAME.lua~`.
fn write_for_user(call: &Call, files: &[Source]) -> Result<()> {
    let saved = |file: &Source| Path::new(&file.path).exists().then(|| read_text(Path::new(&file.path))).transpose();
    let before = files.iter().map(saved).collect::<Result<Vec<_>>>()?;
    let changed: Vec<_> = files.iter().zip(before).filter(|(file, old)| old.as_deref() != Some(&file.text)).collect();
    let change = |(file, old): &(&Source, Option<String>)| Change {
        path: file.path.clone(),
        kind: if old.is_some() { ChangeKind::Modified } else { ChangeKind::Created },
        diff: unified_diff(file.path.trim_start_matches('/'), old.as_deref(), Some(&file.text)),
    };
    let changes: Vec<_> = changed.iter().map(change).collect();
    if changes.is_empty() {
        return Ok(());
    }
    call.approve(Effect::Write { changes: changes.clone(), protected: true })?;
    for (file, old) in &changed {
        ensure!(saved(file)? == *old, "{} was changed meanwhile; read it again", file.path);
    }
    for (file, old) in changed {
        if let Some(old) = old {
            write_private(Path::new(&format!("{}~", file.path)), old.as_bytes())?;
        }
        // Through a link, such as one into a dotfiles folder.
        let path = dunce::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone().into());
        write_private(&path, file.text.as_bytes()).with_context(|| format!("cannot save {}", file.path))?;
    }
    call.host.events.send(Event::Changed { changes });
    Ok(())
}
