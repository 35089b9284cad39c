//! Walks a line's syntax tree, and gives the line the strictest answer of its commands and redirections.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brush_parser::ast::{
    AndOr, AndOrList, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand,
    CompoundList, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, Pipeline, SeparatorOperator, SimpleCommand,
};

use super::files::Files;
use super::words::{self, Embedded, Word};
use super::{programs, shell};
use crate::event::{CommandClass, CommandKind};
use crate::process::{Program, Request};
use crate::secrets::Secrets;

/// Folders that the shell may be in at one point.
const MAX_FOLDERS: usize = 16;
/// Programs around programs, as in `timeout 5 env bash -c ...`.
const MAX_WRAPPERS: usize = 8;

/// Variables that change how a program reports, not what it runs or reads.
#[rustfmt::skip]
const PLAIN_VARIABLES: &[&str] = &[
    "CI", "LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "TZ", "TERM", "COLUMNS", "NO_COLOR", "FORCE_COLOR", "DEBUG",
    "RUST_BACKTRACE", "RUST_LOG", "RUST_TEST_THREADS", "CARGO_TERM_COLOR", "NODE_ENV", "PYTHONPATH", "PYTHONHASHSEED",
    "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "PYTHONIOENCODING", "PYTHONUTF8", "CGO_ENABLED",
    "GIT_OPTIONAL_LOCKS", "GIT_LITERAL_PATHSPECS",
];

pub struct Judge {
    secrets: Arc<Secrets>,
    class: CommandClass,
    root: PathBuf,
    /// Where the shell may be at this point of the line. A `cd` that might not run leaves more than one.
    folders: BTreeSet<PathBuf>,
    /// `NAME=value` for the whole line.
    exported: Vec<String>,
    /// The sandbox will let it change nothing.
    read_only: bool,
    /// The parts that run a script of their own, which only reads as long as the sandbox lets it do no more.
    scripts: Vec<Vec<String>>,
    depth: usize,
}

impl Judge {
    pub fn new(request: &Request, root: &Path, secrets: &Arc<Secrets>) -> Self {
        let class = CommandClass { kind: CommandKind::ReadOnly, unapproved: Some(Vec::new()), ..Default::default() };
        let (secrets, root, folders) = (secrets.clone(), root.to_owned(), [request.cwd.clone()].into());
        let exported = request.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Self { secrets, class, root, folders, exported, read_only: request.read_only, scripts: Vec::new(), depth: 0 }
    }

    pub fn judge(mut self, program: Program) -> CommandClass {
        match program {
            Program::Shell(line) => self.line(&line),
            Program::Argv(argv) => self.command(&[], &Vec::from_iter(argv.into_iter().map(Word::known))),
        }
        // Staging is approved like an edit, which says nothing of a test or a script that would then run unconfined.
        if self.class.kind == CommandKind::Stage && !(self.class.checks.is_empty() && self.scripts.is_empty()) {
            self.beyond_rules(CommandKind::Other);
        }
        if self.class.kind > CommandKind::Check {
            for script in std::mem::take(&mut self.scripts) {
                self.needs_a_yes(Vec::new(), script);
            }
        }
        self.class
    }

    pub fn judge_unparsed(mut self, line: &str) -> CommandClass {
        self.not_understood(line);
        if line.contains('\\') {
            self.not_understood(&line.replace('\\', "/"));
        }
        self.class
    }

    fn line(&mut self, line: &str) {
        match shell::parse(line) {
            Some(program) => program.complete_commands.iter().for_each(|list| self.list(list)),
            None => self.not_understood(line),
        }
    }

    /// A `cd` in a subshell ends with it.
    fn in_subshell(&mut self, judge: impl FnOnce(&mut Self)) {
        let folders = self.folders.clone();
        judge(self);
        self.folders = folders;
    }

    fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            match item.1 {
                SeparatorOperator::Async => self.in_subshell(|judge| judge.chain(&item.0)),
                SeparatorOperator::Sequence => self.chain(&item.0),
            }
        }
    }

    fn chain(&mut self, chain: &AndOrList) {
        self.pipeline(&chain.first);
        // The chain may break off after any link.
        let mut possible = self.folders.clone();
        for link in &chain.additional {
            match link {
                AndOr::And(pipeline) => self.pipeline(pipeline),
                AndOr::Or(pipeline) => {
                    self.folders.clone_from(&possible);
                    self.pipeline(pipeline);
                    self.folders.extend(possible.iter().cloned());
                }
            }
            possible.extend(self.folders.iter().cloned());
            if possible.len() > MAX_FOLDERS {
                self.beyond_rules(CommandKind::Other);
                possible = [self.root.clone()].into();
            }
        }
        self.folders = possible;
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        match &pipeline.seq[..] {
            [command] => self.any_command(command),
            commands => commands.iter().for_each(|command| self.in_subshell(|judge| judge.any_command(command))),
        }
    }

    fn any_command(&mut self, command: &Command) {
        match command {
            Command::Simple(command) => self.simple(command),
            Command::Compound(compound, redirections) => {
                redirections.iter().flat_map(|list| &list.0).for_each(|redirection| self.redirection(redirection));
                self.compound(compound);
            }
            Command::Function(_) | Command::ExtendedTest(..) => self.not_understood(&command.to_string()),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        let lists = match compound {
            CompoundCommand::BraceGroup(group) => return self.list(&group.list),
            CompoundCommand::Subshell(subshell) => return self.in_subshell(|judge| judge.list(&subshell.list)),
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).collect()
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::ForClause(clause) => {
                self.command(&[format!("{}=", clause.variable_name)], &[]);
                let values: Vec<_> =
                    clause.values.iter().flatten().flat_map(|value| self.expand(&value.value)).collect();
                self.mind_secrets(values.iter().map(|value| &value.text));
                vec![&clause.body.list]
            }
            _ => return self.not_understood(&compound.to_string()),
        };
        for list in lists {
            let before = self.folders.clone();
            self.list(list);
            // After a `cd` in a branch or a loop, the shell could be anywhere.
            if self.folders != before {
                self.beyond_rules(CommandKind::Other);
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand) {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, word) => match (&assignment.name, &assignment.value) {
                    (AssignmentName::VariableName(name), AssignmentValue::Scalar(value)) => {
                        let value = self.expand(&value.value).into_iter().next().map(|value| value.text);
                        assignments.push(format!("{name}={}", value.unwrap_or_default()));
                    }
                    _ => self.not_understood(&word.value),
                },
                item => words.extend(self.item(item)),
            }
        }
        words.extend(command.word_or_name.iter().flat_map(|word| self.expand(&word.value)));
        words.extend(command.suffix.iter().flat_map(|suffix| &suffix.0).flat_map(|item| self.item(item)));
        self.command(&assignments, &words);
    }

    fn item(&mut self, item: &Item) -> Vec<Word> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => self.expand(&word.value),
            Item::IoRedirect(redirection) => {
                self.redirection(redirection);
                Vec::new()
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.in_subshell(|judge| judge.list(&subshell.list));
                vec![Word::known("/dev/stdin".into())]
            }
        }
    }

    fn redirection(&mut self, redirection: &IoRedirect) {
        let (target, reads) = match redirection {
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                return self.judge_embedded(&document.doc.value, words::in_document(&document.doc.value));
            }
            IoRedirect::HereDocument(..) | IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return,
            IoRedirect::HereString(_, word) => return drop(self.expand(&word.value)),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return self.in_subshell(|judge| judge.list(&subshell.list));
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word))
                if word.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') =>
            {
                return;
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word)) => {
                (word, matches!(kind, IoFileRedirectKind::Read))
            }
            IoRedirect::OutputAndError(word, _) => (word, false),
        };
        for word in self.expand(&target.value) {
            let is_harmless = ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&word.text.as_str());
            let kind = if is_harmless { CommandKind::ReadOnly } else { self.files().read(&word) };
            let kind = if reads || is_harmless { kind } else { kind.max(CommandKind::Other) };
            if kind != CommandKind::ReadOnly {
                self.beyond_rules(kind);
            }
        }
    }

    /// The word itself, then every name that it may match. Commands inside it are judged on the way.
    fn expand(&mut self, source: &str) -> Vec<Word> {
        let (words, embedded) = words::expand(source, &self.folders);
        self.judge_embedded(source, embedded);
        words
    }

    fn judge_embedded(&mut self, source: &str, embedded: Embedded) {
        for line in &embedded.lines {
            self.in_subshell(|judge| judge.line(line));
        }
        if embedded.is_unreadable {
            self.not_understood(source);
        }
    }

    fn files(&self) -> Files<'_> {
        Files { root: &self.root, folders: &self.folders, secrets: &self.secrets }
    }

    /// No rule about a command can vouch for a secret file among these words.
    fn mind_secrets<'a>(&mut self, words: impl IntoIterator<Item = &'a String>) {
        let kind = words.into_iter().map(|word| self.files().secrecy(word)).max();
        if let Some(kind) = kind.filter(|kind| *kind >= CommandKind::Secret) {
            self.beyond_rules(kind);
        }
    }

    /// Judges one simple command.
    fn command(&mut self, assignments: &[String], words: &[Word]) {
        let mut unusual: Vec<_> = self.exported.iter().chain(assignments).cloned().collect();
        unusual.retain(|assignment| !PLAIN_VARIABLES.contains(&assignment.split('=').next().unwrap_or_default()));
        self.mind_secrets(&unusual);
        let Some((first, arguments)) = words.split_first() else {
            // `PATH=.` alone would change the meaning of the parts after it.
            let matters = |assignment: &String| !assignment.starts_with(|c: char| c.is_ascii_lowercase());
            if unusual.iter().any(matters) {
                self.beyond_rules(CommandKind::Other);
            }
            return;
        };
        let name = program_name(&first.text);
        let mut texts: Vec<_> = words.iter().map(|word| word.text.clone()).collect();
        texts[0] = name.to_owned();
        self.class.parts.push(texts.clone());
        if !first.is_known {
            return self.not_understood(&texts.join(" "));
        }
        if self.look_inside(name, assignments, arguments) {
            return;
        }
        self.class.parts.extend(programs::other_readings(&texts));
        let (arguments, executed) = programs::split_executed(name, arguments);
        if self.depth < MAX_WRAPPERS {
            self.depth += 1;
            executed.iter().for_each(|words| self.command(assignments, words));
            self.depth -= 1;
        } else if !executed.is_empty() {
            self.beyond_rules(CommandKind::Other);
        }
        let arguments = &arguments[..];
        let mut kind = match name {
            "cd" => self.change_folder(arguments),
            _ => programs::kind(name, arguments, &self.files(), self.read_only),
        };
        if !unusual.is_empty() {
            // The variables become part of the command, so a rule has to name them too.
            kind = kind.max(CommandKind::Other);
            self.class.parts.push([unusual.clone(), texts.clone()].concat());
        }
        self.class.kind = self.class.kind.max(kind);
        match kind {
            CommandKind::ReadOnly if matches!(name, "sed" | "awk") => self.scripts.push(texts),
            CommandKind::ReadOnly => {}
            CommandKind::Check => self.class.checks.push(texts),
            _ => self.needs_a_yes(unusual, texts),
        }
    }

    /// Judges what a wrapper would run, in its place. Returns whether it was one.
    fn look_inside(&mut self, name: &str, assignments: &[String], arguments: &[Word]) -> bool {
        if self.depth >= MAX_WRAPPERS {
            return false;
        }
        let (exported, folders) = (self.exported.clone(), self.folders.clone());
        let Some(wrapped) = programs::wrapped(name, arguments) else { return false };
        self.exported.extend_from_slice(assignments);
        self.depth += 1;
        match wrapped {
            programs::Wrapped::Line(line) => self.line(&line),
            programs::Wrapped::Command(assignments, words) => self.command(&assignments, &words),
        }
        self.depth -= 1;
        if matches!(name, "command" | "builtin") {
            self.exported = exported;
        } else {
            (self.exported, self.folders) = (exported, folders);
        }
        true
    }

    fn change_folder(&mut self, arguments: &[Word]) -> CommandKind {
        let [Word { text, is_known: true }] = arguments else { return CommandKind::Other };
        let entered: Option<BTreeSet<_>> = self.folders.iter().map(|folder| self.files().enter(folder, text)).collect();
        match entered {
            Some(folders) if !text.starts_with('-') => self.folders = folders,
            _ => return CommandKind::Other,
        }
        CommandKind::ReadOnly
    }

    fn needs_a_yes(&mut self, assignments: Vec<String>, words: Vec<String>) {
        let prefix = [&assignments, programs::prefix(&words)].concat();
        let (Some(unapproved), Ok(prefix)) =
            (&mut self.class.unapproved, shlex::try_join(prefix.iter().map(|it| &**it)))
        else {
            return self.beyond_rules(CommandKind::Other);
        };
        unapproved.push([assignments, words].concat());
        if !self.class.prefixes.contains(&prefix) {
            self.class.prefixes.push(prefix);
        }
    }

    /// The line does something that no rule about a command's first words could have meant.
    fn beyond_rules(&mut self, kind: CommandKind) {
        self.class.kind = self.class.kind.max(kind);
        self.class.unapproved = None;
        self.class.prefixes.clear();
    }

    /// Any run of the text's words might be a command, so `deny` rules get to see them all.
    fn not_understood(&mut self, text: &str) {
        let text = text.replace(['"', '\'', '\\'], "");
        let words = text.split(|c: char| c.is_whitespace() || ";&|()<>`{}$".contains(c)).filter(|it| !it.is_empty());
        let words: Vec<_> = words.take(shell::MAX_BYTES / 2).map(str::to_owned).collect();
        self.class.parts.extend(programs::tails(&words));
        self.mind_secrets(&words);
        self.beyond_rules(CommandKind::Other);
    }
}

/// `/usr/bin/ls` is `ls`. Anywhere else, a program is whatever its file holds.
fn program_name(word: &str) -> &str {
    let name = ["/usr/bin/", "/bin/", "/usr/local/bin/"].iter().find_map(|folder| word.strip_prefix(folder));
    name.filter(|name| !name.contains('/')).unwrap_or(word)
}
