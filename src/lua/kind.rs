//! The kinds of module, and the layers that they come from.

use anyhow::{Context, Result};

/// What makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Tool,
    Provider,
    Prompt,
    Personality,
    Preset,
    Profile,
    Command,
    Hook,
    Workflow,
    Speech,
    Dialect,
    Skill,
}

impl Kind {
    /// Each kind with its name, its folder, and the function that its modules must have.
    const TABLE: [(Self, &str, &str, Option<&str>); 12] = [
        (Self::Tool, "tool", "tools", Some("run")),
        (Self::Provider, "provider", "providers", Some("chat")),
        (Self::Prompt, "prompt", "prompts", None),
        (Self::Personality, "personality", "personalities", None),
        (Self::Preset, "preset", "presets", None),
        (Self::Profile, "profile", "profiles", None),
        (Self::Command, "command", "commands", Some("run")),
        (Self::Hook, "hook", "hooks", None),
        (Self::Workflow, "workflow", "workflows", Some("run")),
        (Self::Speech, "speech", "speech", None),
        (Self::Dialect, "dialect", "dialects", Some("read")),
        (Self::Skill, "skill", "skills", None),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::TABLE.into_iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub fn folder(self) -> &'static str {
        Self::TABLE[self as usize].2
    }

    /// The function that every module of this kind has.
    pub fn required_function(self) -> Option<&'static str> {
        Self::TABLE[self as usize].3
    }

    /// Takes the kind's name or its folder's.
    pub fn parse(word: &str) -> Result<Self> {
        Self::all().find(|kind| kind.name() == word || kind.folder() == word).with_context(|| {
            format!("{word:?} is no kind of module; use one of {}", Self::TABLE.map(|row| row.1).join(", "))
        })
    }

    /// Whether a module of this kind may be a Markdown file.
    pub fn may_be_text(self) -> bool {
        matches!(self, Self::Prompt | Self::Personality | Self::Command)
    }
}

/// Where a module comes from. A later layer replaces an earlier one's module of the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    BuiltIn,
    Pack(String),
    User,
    Project,
    /// A tool of this MCP server. It replaces nothing.
    Mcp(String),
}

impl std::fmt::Display for Layer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("built-in"),
            Self::Pack(name) => write!(f, "pack {name}"),
            Self::User => f.write_str("user"),
            Self::Project => f.write_str("project"),
            Self::Mcp(server) => write!(f, "mcp {server}"),
        }
    }
}
