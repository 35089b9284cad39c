//! `space pack`: adding, fetching, updating and removing packs, each with the user's consent.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

use super::context::Context;
use super::stdio::{print, tell};
use crate::event::Reason;
use crate::lua::{Host, Layer, Module};
use crate::packs::{Pack, PackFiles, Pin, Powers, Shelf, check_name, fetch};
use crate::setup::console::read_line;
use crate::text::{head, some_of};
use crate::workspace::unified_diff;

const MAX_DIFF_LINES: usize = 400;

#[derive(clap::Subcommand)]
pub enum PackCommand {
    /// Show what a pack can do, ask, and pin it
    Add(Addition),
    /// Fetch exactly the versions that the locks pin
    Sync,
    /// Move one pack, or all, to the newest version, and show what changed
    Update { name: Option<String> },
    /// Unpin a pack, and delete its copy and your consent
    Remove {
        name: String,
        /// The project's pack, where you have one of the same name
        #[arg(long)]
        project: bool,
    },
    /// Show each pack with its version and state
    List,
}

#[derive(clap::Args)]
pub struct Addition {
    #[arg(value_name = "GIT_URL_OR_PATH")]
    source: String,
    /// Pin it in .space/packs.lock, for the whole team
    #[arg(long)]
    project: bool,
    /// The branch, tag or commit [default: the default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The sub-folder that holds the pack
    #[arg(long = "folder", value_name = "PATH")]
    sub_folder: Option<String>,
    /// What to call it [default: its folder's or repository's name]
    #[arg(long)]
    name: Option<String>,
}

pub async fn run(command: PackCommand, context: &Context) -> Result<u8> {
    let (host, _events) = context.host()?;
    if context.flags.plan && !matches!(command, PackCommand::List) {
        tell("Nothing may change with --plan. Run this without it.");
        return Ok(Reason::Denied.exit_status());
    }
    context.catch_signals()?;
    let work = async {
        match command {
            PackCommand::Add(addition) => add(&host, addition).await,
            PackCommand::Sync => each(&host, None, sync).await,
            PackCommand::Update { name } => each(&host, name.as_deref(), update).await,
            PackCommand::Remove { name, project } => remove(&host, &name, project),
            PackCommand::List => list(&host, context.flags.json),
        }
    };
    Ok(context.cancel.run_until_cancelled(work).await.unwrap_or(Ok(Reason::Interrupted))?.exit_status())
}

/// Before the TUI opens. Whatever goes wrong here, the TUI opens, and says what isn't loaded.
pub async fn offer_sync(host: &Host) {
    if host.gate.planning() {
        return;
    }
    let is_trusted = Shelf::project(&host.places).lock.exists() && host.gate.trust.holds();
    for shelf in &Shelf::all(&host.places, is_trusted) {
        for (name, pin) in shelf.pins().unwrap_or_default() {
            let is_ready = shelf.copy_of(&name, &pin).is_dir() && shelf.consent(&name, &pin).is_some();
            let question = format!("{} pins the pack {name}. Fetch it from {}?", shelf.lock.display(), pin.source);
            if !is_ready
                && confirm(host, &question).await
                && let Err(error) = sync(host, shelf, &name, &pin).await
            {
                tell(format!("space: {error:#}"));
            }
        }
    }
}

async fn add(host: &Host, addition: Addition) -> Result<Reason> {
    let Addition { source, project, reference, sub_folder, name } = addition;
    let shelf = if project { Shelf::project(&host.places) } else { Shelf::user(&host.places) };
    shelf.check_writable(&host.gate.trust)?;
    let folder = sub_folder.map(|folder| folder.trim_start_matches("./").trim_end_matches('/').to_owned());
    let mut wanted = Pin { source, reference, folder, ..Pin::default() };
    let mut place = wanted.source.clone();
    if !wanted.is_git() {
        let path = dunce::canonicalize(host.places.cwd.join(&wanted.source));
        let path =
            path.with_context(|| format!("{place} is no folder; a git URL looks like https://host/team/pack"))?;
        (wanted.source, place) =
            (local_source(&path, project.then_some(&host.places.root))?, path.display().to_string());
    }
    wanted.check_source()?;
    let name = name.unwrap_or_else(|| default_name(wanted.folder.as_ref().unwrap_or(&place)));
    check_name(&name).context("choose a name with --name")?;
    let before = shelf.pins()?.remove(&name);
    if let Some(other) = before.as_ref().filter(|other| other.origin() != wanted.origin()) {
        bail!("a pack named {name} comes from {} already; remove it, or choose a name with --name", other.source);
    }
    let (pin, files) = fetch(host, &wanted).await?;
    let outcome = adopt(host, &shelf, &name, &pin, files, before.as_ref()).await?;
    if outcome == Reason::Done && project {
        tell("Commit .space/packs.lock. Teammates run `space trust`, then `space pack sync`.");
        if pin.source.starts_with("file://") || Path::new(&pin.source).is_absolute() {
            tell(format!("They need {} too. A URL, or a folder in the project, works anywhere.", pin.source));
        }
    }
    Ok(outcome)
}

/// A repository is pinned by commit. A plain folder in the project is named so that every clone finds it.
fn local_source(path: &Path, project: Option<&std::path::PathBuf>) -> Result<String> {
    let inside = project.and_then(|root| path.strip_prefix(root).ok());
    if inside.is_none() && git2::Repository::open(path).is_ok_and(|repository| repository.head().is_ok()) {
        tell(format!("{} is a git repository, so only what is committed counts.", path.display()));
        return Ok(url::Url::from_file_path(path).ok().context("the path can't be written as a URL")?.into());
    }
    let text = inside.unwrap_or(path).to_str().context("the path is not UTF-8; rename the folder")?;
    Ok(if inside.is_some() { format!("./{}", text.replace(std::path::MAIN_SEPARATOR, "/")) } else { text.into() })
}

fn default_name(place: &str) -> String {
    let place = place.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    place.rsplit(['/', '\\', ':']).next().unwrap_or(place).trim_start_matches(['.', '_']).replace(' ', "-")
}

/// Works on every pinned pack, or on one. A pack that fails doesn't stop the others.
async fn each(
    host: &Host,
    only: Option<&str>,
    work: impl AsyncFn(&Host, &Shelf, &str, &Pin) -> Result<Reason>,
) -> Result<Reason> {
    let (shelves, is_complete) = shelves(host);
    let mut outcomes = Vec::new();
    for shelf in &shelves {
        for (name, pin) in shelf.pins()?.iter().filter(|(name, _)| only.is_none_or(|only| only == *name)) {
            let outcome = work(host, shelf, name, pin).await;
            outcomes
                .push(outcome.inspect_err(|error| tell(format!("space: {name}: {error:#}"))).unwrap_or(Reason::Failed));
        }
    }
    match only {
        Some(name) if outcomes.is_empty() => bail!("no pack is named {name:?}; `space pack list` shows them"),
        None if !is_complete => outcomes.push(Reason::Failed),
        None if outcomes.is_empty() => tell("There are no packs. Add one with `space pack add GIT_URL_OR_PATH`."),
        _ => {}
    }
    Ok([Reason::Failed, Reason::Denied].into_iter().find(|worst| outcomes.contains(worst)).unwrap_or(Reason::Done))
}

/// The shelves in use, and whether those are all there are.
fn shelves(host: &Host) -> (Vec<Shelf>, bool) {
    let is_ignored = Shelf::project(&host.places).lock.exists() && !host.gate.trust.holds();
    if is_ignored {
        tell("This project's .space/packs.lock is ignored. Read .space/, then run `space trust` to use it.");
    }
    (Shelf::all(&host.places, !is_ignored), !is_ignored)
}

async fn sync(host: &Host, shelf: &Shelf, name: &str, pin: &Pin) -> Result<Reason> {
    let files = match shelf.open(name, pin) {
        Ok(pack) => pack.files,
        Err(_) => fetch(host, pin).await?.1,
    };
    let files = files.pinned_by(&pin.sha256).with_context(|| {
        let source = &pin.source;
        format!("the files at {source} are not those that the lock pins; `space pack update {name}` pins them as they are now")
    })?;
    adopt(host, shelf, name, pin, files, Some(pin)).await
}

async fn update(host: &Host, shelf: &Shelf, name: &str, old: &Pin) -> Result<Reason> {
    let (pin, files) = fetch(host, &Pin { commit: None, ..old.clone() }).await?;
    if pin.sha256 != old.sha256 {
        let before = match shelf.open(name, old) {
            Ok(pack) => Some(pack.files),
            Err(_) => fetch(host, old).await.ok().and_then(|(_, files)| files.pinned_by(&old.sha256)),
        };
        tell(format!("{name}: {} to {}", old.version(), pin.version()));
        tell(before.map_or("The earlier version is gone, so there is no diff.".into(), |old| changes(&old, &files)));
    }
    adopt(host, shelf, name, &pin, files, Some(old)).await
}

fn changes(old: &PackFiles, new: &PackFiles) -> String {
    let (mut lines, mut room) = (Vec::new(), MAX_DIFF_LINES);
    for path in BTreeSet::from_iter(old.texts.keys().chain(new.texts.keys())) {
        let [before, after] = [old, new].map(|files| files.texts.get(path).map(|text| &**text));
        if before != after {
            let diff = unified_diff(path, before, after);
            match room.checked_sub(diff.lines().count()) {
                Some(left) => {
                    room = left;
                    lines.push(diff);
                }
                None => lines.push(format!("{path} changed too; its diff is past the {MAX_DIFF_LINES} lines shown.\n")),
            }
        }
    }
    lines.concat()
}

/// Asks unless the user has agreed to all that this version can do. Only then is anything written.
async fn adopt(
    host: &Host,
    shelf: &Shelf,
    name: &str,
    pin: &Pin,
    files: PackFiles,
    old: Option<&Pin>,
) -> Result<Reason> {
    let pack = Pack::new(name, files, Path::new(name));
    let modules = pack.modules().context("the pack has a file that doesn't load; its author has to fix it")?;
    ensure!(!modules.is_empty(), "{} holds no modules such as tools/NAME.lua; --folder names a sub-folder", pin.source);
    if !pack.files.left_out.is_empty() {
        tell(format!("A pack holds only text, so {name} comes without {}.", some_of(pack.files.left_out.clone())));
    }
    let (powers, agreed) = (Powers::of(&modules), shelf.consent(name, pin).filter(|_| old.is_some()));
    if !agreed.as_ref().is_some_and(|agreed| agreed.cover(&powers)) {
        tell(format!("The pack {name}, from {} at {}:", pin.source, pin.version()));
        modules.iter().for_each(|module| show(host, name, module, &powers, agreed.as_ref()));
        if !confirm(host, &format!("Let {name} do this?")).await {
            tell(format!("Nothing was changed for {name}."));
            return Ok(Reason::Denied);
        }
    }
    shelf.install(&pack, pin, powers)?;
    if old != Some(pin) {
        shelf.set_pin(name, Some(pin), &host.gate.trust)?;
    }
    print(format!("{name} is ready, at {}.", pin.version()))?;
    for provider in modules.iter().filter(|module| module.declared["key_variable"].is_string()) {
        tell(format!(
            "The provider {} gets no key until you name it in config.toml; its first use shows how.",
            provider.name
        ));
    }
    Ok(Reason::Done)
}

fn show(host: &Host, pack: &str, module: &Module, powers: &Powers, agreed: Option<&Powers>) {
    let label = module.label();
    tell(format!("  {label}  {}", head(module.description().lines().next().unwrap_or_default(), 100)).trim_end());
    for power in powers.0.get(&label).into_iter().flatten() {
        let is_new = agreed.is_some_and(|agreed| !agreed.allow(&label, power));
        tell(format!("    - {power}{}", if is_new { "  (NEW)" } else { "" }));
    }
    let namesake = host.registry.get(module.kind, &module.name).filter(|other| other.kind == module.kind);
    match namesake.map(|other| other.layer.clone()) {
        Some(Layer::Pack(other)) if other != pack => tell(format!("    ! the pack {other} has one of this name too")),
        Some(layer @ (Layer::User | Layer::Project)) => tell(format!("    ! the {layer}'s own is used in its place")),
        _ => {}
    }
}

/// Only a typed yes agrees: a bare Enter doesn't.
async fn confirm(host: &Host, question: &str) -> bool {
    let grants = host.gate.grants();
    if grants.yes || !grants.interactive {
        tell(format!("{question} {}", if grants.yes { "Yes." } else { "Nobody is here to answer; --yes agrees." }));
        return grants.yes;
    }
    tell(format!("{question} [y/N]"));
    ["y", "yes"].contains(&read_line().await.unwrap_or_default().to_lowercase().as_str())
}

fn remove(host: &Host, name: &str, only_projects: bool) -> Result<Reason> {
    for shelf in shelves(host).0.iter().filter(|shelf| shelf.is_projects || !only_projects) {
        if shelf.pins()?.contains_key(name) {
            shelf.set_pin(name, None, &host.gate.trust)?;
            shelf.forget(name)?;
            print(format!("Removed {name} from {}.", shelf.lock.display()))?;
            return Ok(Reason::Done);
        }
    }
    bail!("no pack is named {name:?}; `space pack list` shows them")
}

fn list(host: &Host, as_json: bool) -> Result<Reason> {
    let mut rows = Vec::new();
    for shelf in shelves(host).0 {
        for (name, pin) in shelf.pins()? {
            let (scope, path) = (if shelf.is_projects { "project" } else { "user" }, shelf.copy_of(&name, &pin));
            let powers = shelf.open(&name, &pin).and_then(|pack| Ok(Powers::of(&pack.modules()?)));
            let state = match (&powers, shelf.consent(&name, &pin)) {
                (Ok(powers), Some(agreed)) if agreed.cover(powers) => "ready",
                (Ok(_), _) => "needs consent",
                (Err(_), _) if path.exists() => "damaged",
                (Err(_), _) => "not fetched",
            };
            let powers = powers.unwrap_or_default();
            if !as_json {
                let cure = if state == "ready" { "" } else { "; run `space pack sync`" };
                print(format!("{name}  {} at {}  [{scope}; {state}{cure}]", pin.source, pin.version()))?;
                for (label, powers) in &powers.0 {
                    print(format!("    {label}  {}", Vec::from_iter(powers.clone()).join("; ")).trim_end())?;
                }
            }
            rows.push(json!({
                "name": name, "scope": scope, "state": state, "source": pin.source, "commit": pin.commit,
                "path": path.display().to_string(), "modules": Vec::from_iter(powers.0.keys()),
            }));
        }
    }
    match as_json {
        true => print(json!(rows))?,
        false if rows.is_empty() => tell("There are no packs. Add one with `space pack add GIT_URL_OR_PATH`."),
        false => {}
    }
    Ok(Reason::Done)
}
