//! `space doctor`: checks all that space depends on, changes nothing, and gives each problem's cure.

use anyhow::Result;
use serde::Serialize;

use super::context::Context;
use super::stdio::print;
use crate::authoring::Folder;
use crate::lua::{Host, Kind};
use crate::model::Model;
use crate::model::ollama::{OLLAMA, Ollama};
use crate::process::Protection;
use crate::session::Agent;
use crate::setup::console::size;
use crate::voice::catalog;

/// Each outside program, whether space is of little use without it, and what needs it.
const PROGRAMS: [(&str, bool, &str); 5] = [
    (if cfg!(windows) { "powershell" } else { "bash" }, true, "commands"),
    ("git", false, "commits and packs"),
    ("python3", false, "python_repl"),
    ("ruff", false, "linting Python"),
    ("pytest", false, "Python's tests"),
];
const SMALLER: &str = "Use a smaller model, or a smaller `window` under [profiles.default] in config.toml";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    text: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

pub async fn run(context: &Context) -> Result<u8> {
    let mut findings = Findings::default();
    if let Some((agent, _events)) = findings.need("settings", context.agent()) {
        let host = &agent.host;
        findings.add("settings", Status::Ok, host.places.config.join("config.toml").display());
        findings.modules(host).await;
        findings.server_and_model(&agent, context).await;
        findings.sandbox(host);
        findings.programs(host);
        findings.voice(host);
    }
    if context.flags.json {
        print(serde_json::to_string(&findings.0)?)?;
    } else {
        for Finding { check, status, text } in &findings.0 {
            print(format!("{:9}{check:10}{text}", ["ok", "warning", "PROBLEM"][*status as usize]))?;
        }
    }
    Ok(findings.0.iter().any(|finding| finding.status == Status::Problem).into())
}

impl Findings {
    fn add(&mut self, check: &'static str, status: Status, text: impl ToString) {
        self.0.push(Finding { check, status, text: text.to_string() });
    }

    fn need<T>(&mut self, check: &'static str, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|error| self.add(check, Status::Problem, format!("{error:#}"))).ok()
    }

    async fn modules(&mut self, host: &Host) {
        host.refresh().await;
        let mut problems = host.registry.problems();
        let found = Folder::find(host, None).into_iter().flatten().flat_map(|folder| folder.check().1);
        problems.extend(Vec::from_iter(found.filter(|new| !problems.iter().any(|known| known.starts_with(new)))));
        if problems.is_empty() {
            let added: usize = Kind::all().map(|kind| host.registry.added(kind).len()).sum();
            self.add("modules", Status::Ok, format!("all load; {added} added to the built-in ones"));
        }
        problems.into_iter().for_each(|problem| self.add("modules", Status::Warning, problem));
    }

    /// Stops at the first thing that the rest depends on.
    async fn server_and_model(&mut self, agent: &Agent, context: &Context) -> Option<()> {
        let (host, mut ollama) = (&agent.host, None);
        if agent.state().provider == OLLAMA {
            let server = ollama.insert(self.need("server", Ollama::new(host))?);
            let version = self.need("server", server.version().await)?;
            self.add("server", Status::Ok, format!("Ollama {version} at {}", server.address()));
        }
        let model = self.need("model", agent.model(&context.cancel).await)?;
        let (state, facts) = (agent.state(), &model.facts);
        let abilities =
            [if facts.tools { "tools" } else { "no tools" }, if facts.thinking { "thinking" } else { "no thinking" }];
        let way = format!("workflow {}, protocol {}", state.workflow, state.protocol);
        self.add(
            "model",
            Status::Ok,
            format!("{} from {}: {}; {way}", model.name, model.provider, abilities.join(", ")),
        );
        if model.remote {
            self.add("model", Status::Warning, "it runs on another machine, and your code is sent there");
        }
        match ollama {
            Some(ollama) => self.memory(&ollama, &model).await,
            None => self.need("server", agent.list_models(&context.cancel).await).map(drop),
        }
    }

    async fn memory(&mut self, ollama: &Ollama, model: &Model) -> Option<()> {
        let inspection = self.need("model", ollama.inspect(&model.name).await)?;
        if inspection.lacks_pre_tokenizer {
            let text = "it lacks its pre-tokenizer and answers worse; get it again with `space models import`";
            self.add("model", Status::Warning, text);
        }
        let installed = self.need("window", ollama.installed().await)?;
        let weights = installed.iter().find(|one| one.is_named(&model.name)).map_or(0, |one| one.bytes);
        let needed = weights.saturating_add((inspection.bytes_a_token * model.window as f64) as u64);
        let mut text = format!("{} tokens; with the weights, about {}", model.window, size(needed));
        let memory = ollama.server.memory();
        text.extend(memory.map(|memory| format!(" of this machine's {}", size(memory))));
        match memory.is_some_and(|memory| needed > memory) {
            true => self.add("window", Status::Warning, format!("{text}, too much without a large GPU. {SMALLER}")),
            false => self.add("window", Status::Ok, text),
        }
        let loaded = ollama.loaded(&model.name).await.ok()??;
        match loaded.vram_bytes.saturating_mul(100) / loaded.bytes.max(1) {
            0 => self.add("window", Status::Ok, "the model is loaded on the CPU"),
            100.. => self.add("window", Status::Ok, "the model is loaded on the GPU"),
            part => {
                self.add("window", Status::Warning, format!("only {part}% is on the GPU, which is slow. {SMALLER}"))
            }
        }
        Some(())
    }

    fn sandbox(&mut self, host: &Host) {
        match host.runner.protection() {
            Protection::Full => self.add("sandbox", Status::Ok, "commands are fully confined"),
            Protection::Partial(why) | Protection::None(why) => self.add("sandbox", Status::Warning, why),
        }
    }

    fn programs(&mut self, host: &Host) {
        let (found, missing): (Vec<_>, Vec<_>) =
            PROGRAMS.into_iter().partition(|(name, ..)| host.env.which(name).is_some());
        if !found.is_empty() {
            self.add("programs", Status::Ok, found.iter().map(|program| program.0).collect::<Vec<_>>().join(", "));
        }
        for (name, is_needed, purpose) in missing {
            let status = if is_needed { Status::Problem } else { Status::Warning };
            self.add("programs", status, format!("{name} is not on PATH; install it for {purpose}"));
        }
    }

    fn voice(&mut self, host: &Host) {
        let name = catalog::chosen(host);
        if catalog::has_other_engine(host) {
            self.add("voice", Status::Ok, "your own engine; try it with `space voices say hello`");
        } else if catalog::can_speak(host, &name) {
            self.add("voice", Status::Ok, format!("Piper, with {name}"));
        } else {
            let status = if host.config.voice.on { Status::Warning } else { Status::Ok };
            self.add("voice", status, format!("not set up; for speech, run `space voices install {name}`"));
        }
    }
}
