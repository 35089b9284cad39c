//! Asks the gate's questions on the terminal, for commands that run without the TUI.

use std::fs::File;
use std::io::IsTerminal;

use super::tell;
use crate::event::{Answer, Question};
use crate::gate::describe;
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
