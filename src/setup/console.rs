//! Questions and progress on standard error, for the steps that run before any front end draws.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Write, stderr};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::process::Command;

use crate::gate::Grants;
use crate::text::{printable, tail};

const TERMINAL: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// Prints a line that isn't part of a command's result.
pub fn tell(text: impl std::fmt::Display) {
    let _ = writeln!(stderr(), "{}", printable(&text.to_string()));
}

/// Who answers the questions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Yes,
    Person,
    Nobody,
}

impl Consent {
    pub fn new(grants: Grants) -> Self {
        match (grants.yes, grants.interactive) {
            (true, _) => Self::Yes,
            (false, true) => Self::Person,
            (false, false) => Self::Nobody,
        }
    }

    pub async fn confirm(self, question: &str) -> bool {
        if self == Self::Yes {
            tell(format!("{question} Yes."));
        }
        if self != Self::Person {
            return self == Self::Yes;
        }
        loop {
            match read_answer(&format!("{question} [Y/n]")).await.as_deref() {
                Some("" | "y" | "yes") => return true,
                Some("n" | "no") | None => return false,
                Some(_) => {}
            }
        }
    }

    /// The first choice is the default.
    pub async fn choose<'a>(self, question: &str, choices: &'a [String]) -> Option<&'a String> {
        let first = choices.first()?;
        if self != Self::Person || choices.len() == 1 {
            return self.confirm(&format!("{question} ({first})?")).await.then_some(first);
        }
        for (index, choice) in choices.iter().enumerate() {
            tell(format!("{:>3}  {choice}", index + 1));
        }
        loop {
            match read_answer(&format!("{question}? [1-{}, n]", choices.len())).await?.as_str() {
                "" | "y" | "yes" => return Some(first),
                "n" | "no" => return None,
                number => match number.parse::<usize>().ok().and_then(|n| choices.get(n.checked_sub(1)?)) {
                    None => {}
                    choice => return choice,
                },
            }
        }
    }
}

/// `None` at the end of input.
async fn read_answer(question: &str) -> Option<String> {
    write!(stderr(), "{} ", printable(question)).ok()?;
    Some(read_line().await?.to_lowercase())
}

/// Standard input may be a pipe while a person is still there.
pub fn has_terminal() -> bool {
    stderr().is_terminal() && File::open(TERMINAL).is_ok()
}

/// The next line from the terminal, trimmed. `None` at the end of input.
pub async fn read_line() -> Option<String> {
    let line = tokio::task::spawn_blocking(read_terminal).await.ok()?.ok()?;
    (!line.is_empty()).then(|| line.trim().into())
}

fn read_terminal() -> std::io::Result<String> {
    let terminal = File::options().read(true).write(cfg!(windows)).open(TERMINAL)?;
    // What was typed before the question appeared is no answer to it.
    #[cfg(unix)]
    rustix::termios::tcflush(&terminal, rustix::termios::QueueSelector::IFlush)?;
    // SAFETY: the handle is open.
    #[cfg(windows)]
    unsafe {
        let handle = std::os::windows::io::AsRawHandle::as_raw_handle(&terminal);
        windows_sys::Win32::System::Console::FlushConsoleInputBuffer(handle);
    }
    let mut line = String::new();
    BufReader::new(terminal).read_line(&mut line)?;
    Ok(line)
}

/// A bar of bytes, or a spinner where the total is unknown. Without a terminal it is one line.
pub fn progress(what: &str, total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}"),
        None => (ProgressBar::new_spinner(), "{spinner} {wide_msg} {elapsed}"),
    };
    if bar.is_hidden() {
        tell(what);
        return bar;
    }
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style);
    }
    bar.set_message(printable(what).into_owned());
    bar.enable_steady_tick(Duration::from_millis(200));
    bar.with_finish(ProgressFinish::AndClear)
}

pub fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        _ => format!("{} MB", bytes.div_ceil(1_000_000)),
    }
}

/// Runs an installer behind a spinner. Its output is shown only if it fails.
pub async fn run(what: &str, command: &mut Command) -> Result<()> {
    let _spinner = progress(what, None);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("{what} could not start"))?;
    let printed = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    ensure!(output.status.success(), "{what} failed: {}", tail(printed.trim(), 800));
    Ok(())
}
