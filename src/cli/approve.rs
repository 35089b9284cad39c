//! Asks the gate's questions on the terminal, for commands that run without the TUI.

use std::fs::File;
use std::io::IsTerminal;

use super::tell;
use crate::event::{Access, Answer, Direction, Effect, Question};
use crate::setup::console::{TERMINAL, read_line};

/// Standard input may be a pipe while a person is still there.
pub fn has_terminal() -> bool {
    std::io::stderr().is_terminal() && File::open(TERMINAL).is_ok()
}

pub fn ask(Question { effect, always, reply }: Question) {
    tell(format!("\n{}", describe(&effect)));
    let always_choice = always.as_ref().map(|what| format!("a: always allow {what}, ")).unwrap_or_default();
    tell(format!("y: yes, {always_choice}n: no, or type a reason to refuse"));
    std::thread::spawn(move || {
        let line = read_line().unwrap_or_default();
        let _ = reply.send(match line.trim().to_lowercase().as_str() {
            "y" | "yes" => Answer::Once,
            "a" | "always" if always.is_some() => Answer::Always,
            "n" | "no" => Answer::Deny(String::new()),
            _ => Answer::Deny(line.trim().into()),
        });
    });
}

pub fn describe(effect: &Effect) -> String {
    match effect {
        Effect::ReadSecret { path } => format!("Let the model read {path}? It may hold secrets."),
        Effect::Write { changes, protected } => {
            let diffs: String = changes.iter().map(|change| change.diff.as_str()).collect();
            let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
            let warning = if *protected { " This changes how git or space behaves." } else { "" };
            format!("{diffs}Change {}?{warning}", paths.join(", "))
        }
        Effect::Command { line, cwd, access, .. } => {
            let how = match access {
                Access::Sandbox => "in the sandbox",
                Access::PartialSandbox => "in a partial sandbox",
                Access::Network => "with the network",
                Access::Unconfined | Access::NoSandbox => "WITHOUT a sandbox",
            };
            format!("$ {line}\nRun this {how}, in {}?", cwd.display())
        }
        Effect::Network { url, .. } => format!("Fetch {url}?"),
        Effect::Port { port, direction: Direction::In } => {
            format!("Let your programs reach port {port} in the sandbox?")
        }
        Effect::Port { port, direction: Direction::Out } => format!("Let commands reach port {port} on this machine?"),
        Effect::External { line } => format!("$ {line}\nRun this WITHOUT a sandbox?"),
        Effect::Mcp { server, action } => {
            let (question, caution) = action.question(server);
            format!("{}\n{question} {caution}", action.detail()).trim_start().into()
        }
        Effect::Plan { .. } => "Carry out this plan?".into(),
    }
}
