//! Parses a command line that starts with a command's name, without setting up all the other commands.
//!
//! clap copies every global flag into every command first, which is a tenth of a start.

use clap::{Args, FromArgMatches, Subcommand};

use super::{Cli, Command, Flags};

/// `None` for any other line, and for one that needs help or an error printed: those are the full parser's.
pub fn parse() -> Option<Cli> {
    let name = std::env::args_os().nth(1)?;
    let command = Command::augment_subcommands(clap::Command::default()).find_subcommand(name)?.clone();
    let matches = Flags::augment_args(clap::Command::new("space")).subcommand(command).try_get_matches().ok()?;
    let (command, flags) = (Command::from_arg_matches(&matches).ok()?, Flags::from_arg_matches(&matches).ok()?);
    Some(Cli { command: Some(command), prompt: Vec::new(), flags })
}
