//! Asks the questions of the gate and of modules on the terminal, for commands that run without the TUI.

use super::stdio::tell;
use crate::event::{Answer, Inquiry, Question};
use crate::gate::describe;
use crate::setup::console::read_line;

pub async fn approve(Question { effect, always, reply }: Question) {
    tell(format!("\n{}", describe(&effect)));
    let always_choice = always.as_ref().map(|what| format!("a: always allow {what}, ")).unwrap_or_default();
    tell(format!("y: yes, {always_choice}n: no, or type a reason to refuse"));
    let line = read_line().await.unwrap_or_default();
    let _ = reply.send(match line.to_lowercase().as_str() {
        "y" | "yes" => Answer::Once,
        "a" | "always" if always.is_some() => Answer::Always,
        "n" | "no" => Answer::Deny(String::new()),
        _ => Answer::Deny(line),
    });
}

/// An empty line is no answer.
pub async fn inquire(inquiry: Inquiry) -> Option<()> {
    let next_line = async || read_line().await.filter(|line| !line.is_empty());
    match inquiry {
        Inquiry::Text { question, reply } => {
            tell(format!("\n{question}"));
            reply.send(next_line().await?).ok()
        }
        Inquiry::Choice { question, choices, reply } => {
            tell(format!("\n{question}"));
            choices.iter().zip(1..).for_each(|(choice, number)| tell(format!("{number:>3}  {choice}")));
            loop {
                tell("Type a choice or its number, or nothing to skip");
                let line = next_line().await?;
                let by_name = choices.iter().position(|choice| choice.eq_ignore_ascii_case(&line));
                let by_number = || line.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < choices.len());
                if let Some(index) = by_name.or_else(by_number) {
                    return reply.send(index).ok();
                }
            }
        }
    }
}
