//! The tools that a conversation added to its preset's: found, named, or only guessed at.

use std::collections::BTreeMap;

use crate::store::{Message, Role};

#[derive(Default)]
pub struct ShownTools {
    /// In the order that requests list them.
    pub names: Vec<String>,
    /// Those that were only guessed at and never called, each with whether the model has replied since.
    guesses: BTreeMap<String, bool>,
}

impl ShownTools {
    pub fn is_kept(&self, name: &String) -> bool {
        self.names.contains(name) && !self.guesses.contains_key(name)
    }

    /// Wrong guesses go only when the list changes in any case, since each change costs a cache miss.
    pub fn add(&mut self, tools: &[String], guessed: bool) {
        self.guesses.retain(|name, _| !tools.contains(name));
        if guessed {
            self.names.retain(|name| self.guesses.get(name) != Some(&true));
            self.guesses.retain(|_, was_passed_over| !*was_passed_over);
            self.guesses.extend(tools.iter().map(|name| (name.clone(), false)));
        }
        let new = Vec::from_iter(tools.iter().filter(|name| !self.names.contains(name)).cloned());
        self.names.extend(new);
    }

    pub fn note(&mut self, message: &Message) {
        self.guesses.retain(|name, _| message.calls.iter().all(|call| call.name != *name));
        self.guesses.values_mut().for_each(|was_passed_over| *was_passed_over |= message.role == Role::Assistant);
    }
}
