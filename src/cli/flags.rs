//! The flags that every command takes.

use std::path::PathBuf;

use clap::Args;

use crate::session::{parse_think, parse_window};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Options for every command")]
pub struct Flags {
    /// The model, such as qwen3:8b
    #[arg(long, global = true, value_name = "NAME")]
    pub model: Option<String>,
    /// Who serves the model: a provider, or an endpoint of config.toml [default: ollama]
    #[arg(long, global = true, value_name = "NAME")]
    pub provider: Option<String>,
    /// Which tools the model is shown: default, all, or one of your own
    #[arg(long, global = true, value_name = "NAME")]
    pub preset: Option<String>,
    /// The tone of the answers
    #[arg(long, global = true, value_name = "NAME")]
    pub personality: Option<String>,
    /// Who steers a turn: auto, agent, guided, or one of your own
    #[arg(long, global = true, value_name = "NAME")]
    pub workflow: Option<String>,
    /// How the model calls tools
    #[arg(long, global = true, value_name = "NAME", value_parser = ["auto", "native", "fence", "constrained"])]
    pub tool_protocol: Option<String>,
    /// Attach a file to the prompt
    #[arg(long, global = true, value_name = "PATH")]
    pub file: Vec<PathBuf>,
    /// Attach the unstaged changes
    #[arg(long, global = true)]
    pub diff: bool,
    /// Attach the staged changes
    #[arg(long, global = true)]
    pub staged: bool,
    /// Only read and plan; change nothing
    #[arg(long, global = true)]
    pub plan: bool,
    /// Go on with this project's latest conversation
    #[arg(long = "continue", global = true, conflicts_with = "resume")]
    pub latest: bool,
    /// Go on with a conversation, by its id or the start of it; without one, list them
    #[arg(long, global = true, value_name = "ID", num_args = 0..=1, default_missing_value = "")]
    pub resume: Option<String>,
    /// Stop a turn after this many requests to the model [default: 50]
    #[arg(long, global = true, value_name = "N")]
    pub max_steps: Option<std::num::NonZeroU32>,
    /// How many tokens the model sees at once, such as 16384 or 16k [default: by the model and the memory]
    #[arg(long, global = true, value_name = "TOKENS", value_parser = parse_window)]
    pub window: Option<u64>,
    /// Whether the model thinks first: off, on, or a level such as low or high
    #[arg(long, global = true, value_name = "LEVEL", value_parser = parse_think)]
    pub think: Option<serde_json::Value>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Work in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub folder: Option<PathBuf>,
    /// Let the tools work in this folder too
    #[arg(long, global = true, value_name = "PATH", value_hint = clap::ValueHint::DirPath)]
    pub add_dir: Vec<PathBuf>,
    /// Change files without asking
    #[arg(long, global = true)]
    pub allow_edit: bool,
    /// Run commands in the sandbox without asking
    #[arg(long, global = true)]
    pub allow_run: bool,
    /// Answer yes to questions; the sandbox stays
    #[arg(long, global = true)]
    pub yes: bool,
}

/// A mistake in the command line that only shows after parsing.
#[derive(Debug)]
pub struct WrongUsage(pub String);

impl std::fmt::Display for WrongUsage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongUsage {}
