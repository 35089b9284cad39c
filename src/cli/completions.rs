//! `space completions`: shell completions and the manual page, both made from the definition of the command line.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;

const OPENING: &str = r".SH SYNOPSIS
\fBspace\fR [\fIOPTIONS\fR] [\fIPROMPT\fR]
.br
\fBspace\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
Without a command, space opens its TUI, with the prompt as the first message.
";
const ENDING: &str = r#".SH "EXIT STATUS"
0 done; 1 failed; 2 wrong usage; 3 unfinished, since an approval was denied or a limit was reached; 130 interrupted.
.SH FILES
.TP
.I ~/.config/space
Your modules and config.toml. XDG_CONFIG_HOME moves it.
.TP
.I ~/.local/share/space
Conversations, checkpoints, packs and voices. XDG_DATA_HOME moves it.
.TP
.I .space
The project's modules and config.toml, ignored until \fBspace trust\fR.
"#;

#[derive(Args)]
pub struct CompletionsOptions {
    /// The shell to print a script for
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Print the manual page instead
    #[arg(long, conflicts_with = "shell")]
    man: bool,
}

pub fn run(options: CompletionsOptions, all: &Command) -> Result<u8> {
    // The generator would panic on a closed pipe, so it writes to memory.
    let mut text = Vec::new();
    match options.shell {
        Some(shell) => clap_complete::generate(shell, &mut visible(all), "space", &mut text),
        None => write_manual(visible(all), &mut text)?,
    }
    io::stdout().write_all(&text)?;
    Ok(0)
}

/// The command line less its hidden commands, which the generators would offer, and less the prompt, which zsh would
/// take the command for.
fn visible(all: &Command) -> Command {
    Command::new("space")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .args(all.get_arguments().filter(|argument| !argument.is_positional()).cloned())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

/// One page for all commands, where the library would make one for each.
fn write_manual(space: Command, page: &mut Vec<u8>) -> io::Result<()> {
    let man = Man::new(space.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    page.write_all(OPENING.as_bytes())?;
    man.render_options_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    write_commands(&space, "space", page)?;
    page.write_all(ENDING.as_bytes())
}

fn write_commands(parent: &Command, path: &str, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        let path = format!("{path} {}", command.get_name());
        if command.has_subcommands() {
            write_commands(command, &path, page)?;
            continue;
        }
        let man = Man::new(command.clone().bin_name(path).disable_help_flag(true));
        let parts = [
            (".PP", Man::render_synopsis_section as fn(&Man, &mut dyn Write) -> io::Result<()>),
            (".RS", Man::render_description_section),
            (".PP", Man::render_options_section),
        ];
        for (opening, render) in parts {
            let mut section = Vec::new();
            render(&man, &mut section)?;
            writeln!(page, "{opening}")?;
            let section = String::from_utf8_lossy(&section);
            let mut body = section.lines().skip_while(|line| !line.starts_with(".SH")).skip(1);
            body.try_for_each(|line| writeln!(page, "{line}"))?;
        }
        writeln!(page, ".RE")?;
    }
    Ok(())
}
