//! Asks a module's question on the terminal, for commands that run without the TUI.

use super::tell;
use crate::event::Inquiry;
use crate::setup::console::read_line;

/// An empty line is no answer.
pub fn ask(inquiry: Inquiry) {
    let next_line = || read_line().ok().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty());
    std::thread::spawn(move || match inquiry {
        Inquiry::Text { question, reply } => {
            tell(format!("\n{question}"));
            next_line().map(|line| reply.send(line).is_ok())
        }
        Inquiry::Choice { question, choices, reply } => {
            tell(format!("\n{question}"));
            choices.iter().zip(1..).for_each(|(choice, number)| tell(format!("{number:>3}  {choice}")));
            loop {
                tell("Type a choice or its number, or nothing to skip");
                let line = next_line()?;
                let by_name = choices.iter().position(|choice| choice.eq_ignore_ascii_case(&line));
                let by_number = || line.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < choices.len());
                if let Some(index) = by_name.or_else(by_number) {
                    return Some(reply.send(index).is_ok());
                }
            }
        }
    });
}
