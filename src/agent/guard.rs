//! Keeps a turn from going nowhere: steps, repeats, slips, and claims of work that wasn't done.

use std::collections::HashMap;

use crate::store::{ToolCall, hex_digest};

const WARN_AT_REPEAT: u32 = 3;
const STOP_AT_REPEAT: u32 = 5;
const MAX_SLIPS_IN_A_ROW: u32 = 3;
const STALLED: &str = "With a small model, the guided workflow may do better: --workflow guided, or /workflow guided.";
const CLAIMS: [&str; 15] = [
    "saved",
    "created",
    "wrote",
    "written",
    "updated",
    "edited",
    "modified",
    "changed",
    "added",
    "fixed",
    "deleted",
    "removed",
    "renamed",
    "replaced",
    "implemented",
];

#[derive(Default)]
pub struct Guard {
    max_steps: u32,
    steps: u32,
    slips: u32,
    /// How often each call has given each result since the last progress.
    repeats: HashMap<String, u32>,
    stuck: bool,
    may_have_written: bool,
    reminded: bool,
}

impl Guard {
    pub fn new(max_steps: u32) -> Self {
        Self { max_steps, ..Self::default() }
    }

    /// Why the turn has to stop, if it has.
    pub fn next_step(&mut self) -> Option<String> {
        self.steps += 1;
        if self.stuck {
            Some(format!("Stopped: the model keeps making the same call. {STALLED}"))
        } else if self.slips > MAX_SLIPS_IN_A_ROW {
            Some(format!("Stopped: the model gave no usable reply in {} tries. {STALLED}", self.slips))
        } else if self.steps > self.max_steps {
            Some(format!("Stopped after {} steps. Ask it to go on, or raise --max-steps.", self.max_steps))
        } else {
            None
        }
    }

    pub fn slipped(&mut self) {
        self.slips += 1;
    }

    /// A warning to add to the result. A new change is progress: after it, running the tests again is no repeat.
    pub fn ran(&mut self, call: &ToolCall, output: &str, may_have_written: bool) -> Option<&'static str> {
        self.slips = 0;
        self.may_have_written |= may_have_written;
        let key = hex_digest(format!("{} {} {output}", call.name, call.arguments).as_bytes());
        if may_have_written && !self.repeats.contains_key(&key) {
            self.repeats.values_mut().for_each(|count| *count = 0);
        }
        let count = self.repeats.entry(key).or_default();
        *count += 1;
        self.stuck |= *count >= STOP_AT_REPEAT;
        (*count >= WARN_AT_REPEAT)
            .then_some("\n[You made this call before, with the same result. Do something else, or answer.]")
    }

    /// A reminder, once, if the answer claims a change in a turn that made none.
    pub fn doubt(&mut self, answer: &str, changed_before: &[String]) -> Option<&'static str> {
        self.slips = 0;
        let is_about_earlier_work = changed_before.iter().any(|path| answer.contains(path));
        if self.may_have_written || self.reminded || is_about_earlier_work || !claims_a_change(answer) {
            return None;
        }
        self.reminded = true;
        Some("Nothing was written: no tool changed a file. Make the change with a tool now, or say that it isn't done.")
    }
}

fn claims_a_change(answer: &str) -> bool {
    let answer = answer.to_lowercase().replace('’', "'");
    let prose = answer.split("```").step_by(2);
    prose.flat_map(str::lines).flat_map(|line| line.split(". ")).any(|sentence| {
        let words: Vec<_> =
            sentence.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();
        let words: Vec<_> =
            words.into_iter().filter(|word| !["now", "just", "successfully", "also"].contains(word)).collect();
        let names_a_file =
            words.iter().any(|word| *word == "file" || (word.contains('.') && word.ends_with(char::is_alphabetic)));
        (0..words.len()).filter(|at| CLAIMS.contains(&words[*at])).any(|at| match &words[..at] {
            [.., "i" | "i've"] | [.., "i", "have"] => true,
            [] | [.., "has" | "have", "been"] => names_a_file,
            _ => false,
        })
    })
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("Saved greet.py", true)]
    #[case("Sure. I’ve now updated the port.", true)]
    #[case("The file `a.py` has been successfully created.", true)]
    #[case("Fixed.", false)]
    #[case("I have not changed a.py.", false)]
    #[case("The port is changed in main.py at start-up.", false)]
    #[case("```\n# I added this\n```", false)]
    fn tells_a_claim_from_a_description(#[case] answer: &str, #[case] claims: bool) {
        assert_eq!(super::claims_a_change(answer), claims);
    }
}
