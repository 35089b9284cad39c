//! Runs `*_test.lua` files. Each case gets a temporary project, a copy of the modules and a host of its own.
//!
//! No request leaves that host, and it approves nothing that would leave the sandbox.

mod api;
mod user;

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{Agent, Choices, scope};
use crate::authoring::{Folder, TestFile};
use crate::event::Events;
use crate::gate::Grants;
use crate::lua::{Host, Source, call_module};
use crate::packs::InstalledPacks;
use crate::store::write_private;
use crate::sync::Locked;
use user::User;

/// The variables that a test keeps, so that it passes or fails alike for everyone.
const KEPT_VARIABLES: [&str; 9] =
    ["PATH", "HOME", "LANG", "TMPDIR", "TEMP", "SYSTEMROOT", "OS", "CARGO_HOME", "RUSTUP_HOME"];

#[derive(Serialize)]
pub struct TestResult {
    pub file: String,
    /// Empty for a file that doesn't load.
    pub name: String,
    pub failure: Option<String>,
}

/// Gives each outcome to `report` as soon as it is known.
pub async fn run_tests(
    host: &Host,
    folders: &[Folder],
    cancel: &CancellationToken,
    mut report: impl FnMut(TestResult),
) -> Result<()> {
    ensure!(host.stage.get().is_none(), "a test can't run other tests");
    for folder in folders {
        for path in folder.test_paths() {
            let outcome = |name: &str, passed: Result<()>| TestResult {
                file: path.display().to_string(),
                name: name.into(),
                failure: passed.err().map(|error| format!("{error:#}")),
            };
            let file = match folder.test_file(&path) {
                Ok(file) => file,
                Err(error) => {
                    report(outcome("", Err(error)));
                    continue;
                }
            };
            for case in &file.cases {
                let passed = run_case(host, folder, &file, case, cancel).await;
                ensure!(!cancel.is_cancelled(), "interrupted");
                report(outcome(case, passed));
            }
        }
    }
    Ok(())
}

async fn run_case(
    outer: &Host,
    folder: &Folder,
    file: &TestFile,
    case: &str,
    cancel: &CancellationToken,
) -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("space-test-").tempdir().context("cannot use TMPDIR")?;
    let (sender, events) = Events::channel();
    let host = lay_out(outer, folder, &dunce::canonicalize(scratch.path())?, sender)?;
    let user = Arc::new(Mutex::new(User::new(events)));
    let scripted = || Some("scripted".to_owned());
    let agent = Agent::new(host.clone(), Choices { provider: scripted(), model: scripted(), ..Choices::default() });
    let mut scope = scope(&agent, cancel);
    scope.extensions.push(api::extension(&agent, &user));
    let listen = std::future::poll_fn(|context| user.locked().listen(context));
    host.refresh().await;
    let returned = tokio::select! {
        returned = call_module(&host, &file.harness, Some("run"), vec![case.into()], scope) => returned,
        never = listen => never,
    };
    host.runner.shut_down();
    returned?.into_result().map(drop)
}

fn lay_out(outer: &Host, folder: &Folder, scratch: &Path, events: Events) -> Result<Arc<Host>> {
    let (project, config) = (scratch.join("project"), scratch.join("config/space"));
    let mut git = git2::Repository::init(&project)?.config()?;
    git.set_str("user.name", "space")?;
    git.set_str("user.email", "space@example.com")?;
    git.set_bool("commit.gpgsign", false)?;
    let provider = Source::built_in("templates/scripted.lua").context("the scripted provider is missing")?;
    for (path, text) in folder.contents().into_iter().chain([("providers/scripted.lua".into(), provider.text)]) {
        write_private(&config.join(path), text.as_bytes())?;
    }
    let mut hidden = outer.config.sandbox.hidden.clone();
    hidden.extend([&outer.places.data, &outer.places.config].map(|path| path.display().to_string()));
    let settings = toml::to_string(&serde_json::json!({ "sandbox": { "hidden": hidden } }))?;
    write_private(&config.join("config.toml"), settings.as_bytes())?;
    let kept = KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, outer.env.get_os(name)?.into())));
    let env = kept.chain([("XDG_CONFIG_HOME", scratch.join("config")), ("XDG_DATA_HOME", scratch.join("data"))]);
    let host = Host::open(
        env.collect(),
        &project,
        Grants { interactive: true, ..Grants::default() },
        events,
        InstalledPacks::default(),
    )?;
    host.stage.get_or_init(Mutex::default);
    host.workspace.assume_all_seen();
    Ok(host)
}
