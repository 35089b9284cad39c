//! The LuaLS definitions in `lua/types`, read as data. The reference and `check` both come from them.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::{Kind, Risk};

const HEADING: &str = "# The Lua API

Generated from `lua/types` by `space modules api > docs/api.md`. [Extending](extending.md) explains the kinds of module.
A `?` marks what may be left out or nil.
";

#[derive(Default)]
struct Entry {
    /// The file's name.
    topic: String,
    /// Empty for a remark between entries.
    name: String,
    /// What follows the name in its heading.
    suffix: String,
    is_type: bool,
    is_table: bool,
    parents: Vec<String>,
    fields: Vec<String>,
    text: Vec<String>,
    items: Vec<String>,
}

pub struct Definitions(Vec<Entry>);

impl Definitions {
    /// Each file's name and text, the core first.
    pub fn files() -> Vec<(String, String)> {
        let files = crate::assets::LUA.under("types/");
        let mut files =
            Vec::from_iter(files.map(|(path, text)| (path["types/".len()..].to_owned(), text.into_owned())));
        files.sort_by_key(|(name, _)| (name != "space.lua", name.clone()));
        files
    }

    pub fn read() -> Self {
        let mut entries = Vec::new();
        for (file, text) in Self::files() {
            for block in text.split("\n\n") {
                let mut entry = Entry { topic: file.trim_end_matches(".lua").into(), ..Entry::default() };
                block.lines().for_each(|line| entry.read(line));
                entries.extend(Some(entry).filter(|entry| !entry.name.is_empty() || !entry.text.is_empty()));
            }
        }
        Self(entries)
    }

    /// Every table and function, such as `space.fs` and `space.fs.read`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|entry| !entry.is_type && !entry.name.is_empty()).map(|entry| entry.name.as_str())
    }

    pub fn is_table(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry.is_table && entry.name == name)
    }

    /// The risk that a function's first "Needs `…`" names.
    pub fn risk_of(&self, function: &str) -> Option<Risk> {
        let text = self.0.iter().find(|entry| entry.name == function)?.text.join(" ");
        let (name, rest) = text.split_once("Needs `")?.1.split_once('`')?;
        Risk::parse(&name.into()).ok()?.pop().filter(|_| !rest.trim_start_matches([',', ' ']).starts_with("or "))
    }

    /// The kind that a remark such as "For commands only." keeps the rest of its file's functions to.
    pub fn kind_of(&self, function: &str) -> Option<Kind> {
        let place = self.0.iter().position(|entry| entry.name == function)?;
        let above = self.0[..place].iter().rev().take_while(|entry| entry.topic == self.0[place].topic);
        let remark = above.filter(|entry| entry.name.is_empty()).find_map(|entry| entry.text.first())?;
        Kind::parse(remark.strip_suffix(" only.")?.rsplit(' ').next()?).ok()
    }

    /// Inherited ones too. Empty for a class that isn't defined.
    pub fn fields(&self, class: &str) -> Vec<&str> {
        let classes = self.0.iter().filter(|entry| entry.is_type && entry.name == class);
        classes
            .flat_map(|class| {
                let inherited = class.parents.iter().flat_map(|parent| self.fields(parent));
                class.fields.iter().map(String::as_str).chain(inherited)
            })
            .collect()
    }

    pub fn topics(&self) -> Vec<&str> {
        let mut topics: Vec<_> = self.0.iter().map(|entry| entry.topic.as_str()).collect();
        topics.dedup();
        topics
    }

    /// As Markdown: all of it, one file's part, or the entries whose names hold `topic`.
    pub fn reference(&self, topic: Option<&str>) -> Result<String> {
        let wanted = topic.map(|topic| topic.trim().trim_start_matches("space.").to_lowercase());
        let is_a_file = wanted.as_deref().is_some_and(|wanted| self.topics().contains(&wanted));
        let fits = |entry: &&Entry| match &wanted {
            Some(wanted) if is_a_file => entry.topic == *wanted,
            Some(wanted) => entry.name.to_lowercase().contains(wanted),
            None => true,
        };
        let (mut text, mut last) = (if topic.is_none() { HEADING.into() } else { String::new() }, "");
        for entry in self.0.iter().filter(fits) {
            if topic.is_none() && std::mem::replace(&mut last, &entry.topic) != entry.topic {
                write!(text, "\n## {}\n", entry.topic)?;
            }
            if !entry.name.is_empty() {
                write!(text, "\n### `{}{}`\n", entry.name, entry.suffix)?;
            }
            for lines in [&entry.text, &entry.items].into_iter().filter(|lines| !lines.is_empty()) {
                write!(text, "\n{}\n", lines.join("\n"))?;
            }
        }
        ensure!(!text.is_empty(), "the API has nothing of that name; the topics are {}", self.topics().join(", "));
        Ok(text.trim().into())
    }
}

impl Entry {
    fn read(&mut self, line: &str) {
        if let Some(annotation) = line.strip_prefix("---@") {
            let (tag, rest) = annotation.split_once(' ').unwrap_or((annotation, ""));
            self.annotate(tag, rest);
        } else if let Some(choice) = line.strip_prefix("---| ") {
            self.items.push(format!("- {}", typed(choice)));
        } else if line.starts_with("--") {
            self.text.push(line.trim_start_matches('-').trim().into());
        } else if let Some((name, rest)) = line.strip_prefix("function ").and_then(|rest| rest.split_once('(')) {
            (self.name, self.suffix) = (name.into(), format!("({}", rest.trim_end_matches(" end")));
        } else if let Some((name, value)) = line.split_once(" = ") {
            (self.name, self.is_type, self.is_table) = (name.into(), false, value == "{}");
        }
    }

    fn annotate(&mut self, tag: &str, rest: &str) {
        let (name, after) = rest.split_once(' ').unwrap_or((rest, ""));
        match tag {
            "class" => {
                (self.name, self.is_type) = (name.trim_end_matches(':').into(), true);
                if name.ends_with(':') {
                    self.parents = after.split(',').map(|parent| parent.trim().into()).collect();
                    self.suffix = format!(": {after}");
                }
            }
            "alias" => {
                (self.name, self.is_type) = (name.into(), true);
                self.items.extend((!after.is_empty()).then(|| format!("- {}", typed(after))));
            }
            "field" | "param" => {
                self.fields.push(name.trim_end_matches('?').into());
                self.items.push(format!("- `{name}` {}", typed(after)));
            }
            "return" => self.items.push(format!("- returns {}", typed(rest))),
            _ => {}
        }
    }
}

/// A type as code, and then the words that follow it.
fn typed(text: &str) -> String {
    let mut depth = 0;
    let end = text.char_indices().find(|(place, c)| {
        depth += i32::from("({<".contains(*c)) - i32::from(")}>".contains(*c));
        *c == ' ' && depth == 0 && !text[..*place].ends_with([':', ','])
    });
    match text.split_at(end.map_or(text.len(), |(place, _)| place)) {
        (kind, "") => format!("`{kind}`"),
        (kind, words) => format!("`{kind}`: {}", words.trim_start_matches([' ', '#']).replacen(" # ", ", ", 1)),
    }
}
