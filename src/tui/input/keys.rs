//! Which key does what: the defaults, and the `[keys]` table of `config.toml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::text::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAction {
    Submit,
    Newline,
    Interrupt,
    Cancel,
    Quit,
    Suspend,
    Complete,
    TogglePlan,
    Expand,
    ExternalEditor,
    SearchHistory,
    Dictate,
    Up,
    Down,
    PageUp,
    PageDown,
    Left,
    Right,
    WordLeft,
    WordRight,
    LineStart,
    LineEnd,
    DeleteLeft,
    DeleteRight,
    DeleteWordLeft,
    DeleteWordRight,
    DeleteToStart,
    DeleteToEnd,
    Yank,
    Undo,
}

const NO_KEY: &str = "(no key)";

const DEFAULTS: &[(KeyAction, &str, &[&str])] = &[
    (KeyAction::Submit, "submit", &["enter"]),
    (KeyAction::Newline, "newline", &["ctrl+j", "shift+enter", "alt+enter"]),
    (KeyAction::Interrupt, "interrupt", &["esc"]),
    (KeyAction::Cancel, "cancel", &["ctrl+c"]),
    (KeyAction::Quit, "quit", &["ctrl+d"]),
    (KeyAction::Suspend, "suspend", &["ctrl+z"]),
    (KeyAction::Complete, "complete", &["tab"]),
    (KeyAction::TogglePlan, "toggle_plan", &["shift+tab"]),
    (KeyAction::Expand, "expand", &["ctrl+o"]),
    (KeyAction::ExternalEditor, "external_editor", &["ctrl+g"]),
    (KeyAction::SearchHistory, "search_history", &["ctrl+r"]),
    (KeyAction::Dictate, "dictate", &["ctrl+t"]),
    (KeyAction::Up, "up", &["up", "ctrl+p"]),
    (KeyAction::Down, "down", &["down", "ctrl+n"]),
    (KeyAction::PageUp, "page_up", &["pageup"]),
    (KeyAction::PageDown, "page_down", &["pagedown"]),
    (KeyAction::Left, "left", &["left", "ctrl+b"]),
    (KeyAction::Right, "right", &["right", "ctrl+f"]),
    (KeyAction::WordLeft, "word_left", &["alt+b", "ctrl+left", "alt+left"]),
    (KeyAction::WordRight, "word_right", &["alt+f", "ctrl+right", "alt+right"]),
    (KeyAction::LineStart, "line_start", &["ctrl+a", "home"]),
    (KeyAction::LineEnd, "line_end", &["ctrl+e", "end"]),
    (KeyAction::DeleteLeft, "delete_left", &["backspace", "ctrl+h", "shift+backspace"]),
    (KeyAction::DeleteRight, "delete_right", &["delete"]),
    (KeyAction::DeleteWordLeft, "delete_word_left", &["ctrl+w", "alt+backspace", "ctrl+backspace"]),
    (KeyAction::DeleteWordRight, "delete_word_right", &["alt+d"]),
    (KeyAction::DeleteToStart, "delete_to_start", &["ctrl+u"]),
    (KeyAction::DeleteToEnd, "delete_to_end", &["ctrl+k"]),
    (KeyAction::Yank, "yank", &["ctrl+y"]),
    // Most terminals send Ctrl+_ as Ctrl+7.
    (KeyAction::Undo, "undo", &["ctrl+_", "ctrl+7", "ctrl+shift+-"]),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Action(KeyAction),
    Character(char),
    Paste(String),
    /// The key of this slash command.
    Command(String),
}

struct Binding {
    key: (KeyCode, KeyModifiers),
    name: String,
    input: Input,
}

/// The user's bindings come first, so they win over a default on the same key. Commands get the keys that are left.
pub struct Keys(Vec<Binding>);

impl Keys {
    pub fn new(settings: &toml::Table) -> Result<Self> {
        let mut bindings = Vec::new();
        for (setting, value) in settings {
            let Some((action, ..)) = DEFAULTS.iter().find(|(_, name, _)| name == setting) else {
                let names = || DEFAULTS.iter().map(|(_, name, _)| *name);
                let choices =
                    nearest(setting, names()).map_or_else(|| names().collect::<Vec<_>>().join(", "), Into::into);
                bail!("config.toml: [keys] has no action named {setting:?}. Try {choices}.");
            };
            for name in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                bindings.push(name.as_str().and_then(|name| bind(name, Input::Action(*action))).with_context(
                    || {
                        format!(
                            "config.toml: keys.{setting} = {name} is not a key. Write it like \"ctrl+j\" or \"f2\"."
                        )
                    },
                )?);
            }
        }
        for (action, _, names) in DEFAULTS.iter().filter(|(_, name, _)| !settings.contains_key(*name)) {
            bindings.extend(names.iter().filter_map(|name| bind(name, Input::Action(*action))));
        }
        Ok(Self(bindings))
    }

    /// Takes each command's name and key, in place of the earlier ones. Says why any of them got no key.
    pub fn bind_commands<'a>(&mut self, commands: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
        self.0.retain(|binding| !matches!(binding.input, Input::Command(_)));
        let mut problems = Vec::new();
        for (command, key) in commands {
            let Some(binding) = bind(key, Input::Command(command.into())) else {
                problems
                    .push(format!("/{command} has no key: {key:?} is not one. Write it like \"ctrl+x\" or \"f2\"."));
                continue;
            };
            match self.0.iter().find(|other| other.key == binding.key) {
                Some(other) => problems.push(format!(
                    "/{command} has no key: {key} belongs to {}. Give one of them another.",
                    other.purpose()
                )),
                None => self.0.push(binding),
            }
        }
        problems
    }

    pub fn input(&self, key: KeyEvent) -> Option<Input> {
        let pressed = match key.code {
            KeyCode::BackTab => (KeyCode::Tab, key.modifiers | KeyModifiers::SHIFT),
            KeyCode::Char(character) => (KeyCode::Char(character.to_ascii_lowercase()), key.modifiers),
            code => (code, key.modifiers),
        };
        if let Some(binding) = self.0.iter().find(|binding| binding.key == pressed) {
            return Some(binding.input.clone());
        }
        // Windows reports AltGr as Ctrl+Alt.
        let held = key.modifiers - KeyModifiers::SHIFT;
        let is_text = held.is_empty() || (cfg!(windows) && held == KeyModifiers::CONTROL | KeyModifiers::ALT);
        key.code.as_char().filter(|_| is_text).map(Input::Character)
    }

    /// The first key of each action by the action's name, and of each command by `/name`.
    pub fn names(&self) -> BTreeMap<String, String> {
        let unbound = DEFAULTS.iter().map(|(_, name, _)| ((*name).into(), NO_KEY.into()));
        unbound.chain(self.0.iter().rev().map(|binding| (binding.purpose(), binding.name.clone()))).collect()
    }

    /// The key to name in a hint.
    pub fn name(&self, action: KeyAction) -> &str {
        self.0.iter().find(|binding| binding.input == Input::Action(action)).map_or(NO_KEY, |binding| &binding.name)
    }
}

impl Binding {
    fn purpose(&self) -> String {
        match &self.input {
            Input::Command(name) => format!("/{name}"),
            input => DEFAULTS.iter().filter(|row| Input::Action(row.0) == *input).map(|row| row.1).collect(),
        }
    }
}

fn bind(name: &str, input: Input) -> Option<Binding> {
    let name = name.to_lowercase();
    let mut parts = name.rsplit('+');
    let code = match parts.next()? {
        "enter" => KeyCode::Enter,
        "esc" => KeyCode::Esc,
        "tab" => KeyCode::Tab,
        "space" => KeyCode::Char(' '),
        "backspace" => KeyCode::Backspace,
        "delete" => KeyCode::Delete,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pageup" => KeyCode::PageUp,
        "pagedown" => KeyCode::PageDown,
        key => key.parse().map(KeyCode::Char).ok().or_else(|| key.strip_prefix('f')?.parse().ok().map(KeyCode::F))?,
    };
    let modifiers = parts.try_fold(KeyModifiers::NONE, |held, part| match part {
        "ctrl" => Some(held | KeyModifiers::CONTROL),
        "alt" => Some(held | KeyModifiers::ALT),
        "shift" => Some(held | KeyModifiers::SHIFT),
        _ => None,
    })?;
    Some(Binding { key: (code, modifiers), name, input })
}
