//! What well-known programs do with their arguments.

use super::files::Files;
use super::words::{Word, has_option};
use super::{checks, git};
use crate::event::CommandKind::{self, Check, Other, ReadOnly, Secret};

/// Words of a part that a `deny` rule is compared with, where the part's start is a guess.
const MAX_RULE_WORDS: usize = 8;

/// Programs whose arguments are only text, never files.
#[rustfmt::skip]
const PRINTERS: &[&str] = &[
    "echo", "true", "false", ":", "pwd", "exit", "basename", "dirname", "seq", "sleep", "tr", "yes", "expr", "uname",
    "whoami", "id", "nproc", "which", "type",
];

/// Programs that show names, sizes and the like. With each come the options that make it write.
#[rustfmt::skip]
const LISTERS: &[(&str, &str)] = &[
    ("ls", ""), ("stat", ""), ("realpath", ""), ("readlink", ""), ("df", ""), ("du", ""), ("tree", "-o"), ("test", ""),
    ("[", ""),
];

/// Programs that show the contents of the files that they are given.
#[rustfmt::skip]
const READERS: &[(&str, &str)] = &[
    ("cat", ""), ("head", ""), ("tail", ""), ("tac", ""), ("nl", ""), ("rev", ""), ("cut", ""), ("paste", ""),
    ("comm", ""), ("join", ""), ("column", ""), ("fold", ""), ("expand", ""), ("cmp", ""), ("od", ""), ("hexdump", ""),
    ("strings", ""), ("cksum", ""), ("md5sum", ""), ("sha1sum", ""), ("sha256sum", ""), ("wc", ""), ("diff", ""),
    ("jq", ""), ("file", "-C --compile"), ("sort", "-o --output"), ("date", "-s --set"),
];

const FIND_WRITES: &[&str] = &["-delete", "-fprint", "-fprint0", "-fprintf", "-fls", "-ok", "-okdir"];

/// Programs whose second word says what they do.
#[rustfmt::skip]
const WITH_SUBCOMMANDS: &[&str] = &[
    "git", "cargo", "npm", "pnpm", "yarn", "bun", "npx", "deno", "go", "pip", "pip3", "uv", "uvx", "poetry", "docker",
    "podman", "kubectl", "gh", "ruff", "dotnet", "mvn", "gradle", "bundle", "apt", "apt-get", "brew", "make", "just",
];

/// A rule for one of these alone would allow anything.
#[rustfmt::skip]
const RUN_ANYTHING: &[&str] = &[
    "bash", "sh", "zsh", "dash", "sudo", "doas", "env", "xargs", "eval", "exec", "source", ".", "find", "timeout",
    "nice", "nohup", "setsid", "stdbuf", "command", "watch", "time", "trap",
];

pub fn kind(name: &str, arguments: &[Word], files: &Files, read_only: bool) -> CommandKind {
    let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let worst = |judge: &dyn Fn(&Word) -> CommandKind| arguments.iter().map(judge).max().unwrap_or(ReadOnly);
    let reading = || worst(&|word| files.read(word));
    let unless = |does_more: bool, kind: CommandKind| if does_more { kind.max(Other) } else { kind };
    let options = |table: &[(&str, &'static str)]| table.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    if let Some(more) = options(LISTERS) {
        return unless(has_option(&texts, more), worst(&|word| files.list(word)));
    }
    match name {
        _ if PRINTERS.contains(&name) => ReadOnly,
        "printf" => unless(arguments.first().is_some_and(|it| !it.is_known || it.text.starts_with('-')), ReadOnly),
        "command" if matches!(texts[..], ["-v" | "-V", ..]) => ReadOnly,
        "set" if matches!(texts[..], ["-e" | "-eu" | "-x" | "-ex"] | ["-o" | "-eo" | "-euo", "pipefail"]) => ReadOnly,
        "find" => unless(texts.iter().any(|text| FIND_WRITES.contains(text)), worst(&|word| files.list(word))),
        "grep" | "egrep" | "fgrep" | "rg" => after_script(arguments, files),
        "sed" => unless(has_option(&texts, "-i --in-place"), after_script(arguments, files)),
        "awk" => unless(texts.iter().any(|text| awk_writes(text)), after_script(arguments, files)),
        // A second file is where it writes.
        "uniq" | "xxd" => unless(texts.iter().filter(|text| !text.starts_with('-')).count() > 1, reading()),
        "git" => git::kind(arguments, files),
        _ => match options(READERS) {
            Some(more) => unless(has_option(&texts, more), reading()),
            None if reading() >= Secret => reading(),
            None if checks::is_query(name, &texts) => ReadOnly,
            None if checks::is_check(name, &texts, read_only) => reading().max(Check),
            None => Other,
        },
    }
}

/// Judges the files that are named. What a script or a recursion reads beyond those is left to the sandbox.
/// The first operand is a pattern or a script, whatever it looks like, unless an option gives that.
fn after_script(arguments: &[Word], files: &Files) -> CommandKind {
    let is_given = arguments.iter().any(|word| word.text.starts_with("-f") || word.text.starts_with("--file"));
    let script = arguments.iter().position(|word| !word.text.starts_with('-')).filter(|_| !is_given);
    let paths = arguments.iter().enumerate().filter(|(at, _)| Some(*at) != script);
    paths.map(|(_, word)| files.read(word)).max().unwrap_or(ReadOnly)
}

/// The sandbox would stop the write in a line that runs unasked. Asking lets it work.
fn awk_writes(script: &str) -> bool {
    script.contains("system(") || script == "inplace" || script.split_once("print").is_some_and(|it| it.1.contains('>'))
}

/// The arguments of `find` without its `-exec` actions, and the command of each of those.
pub fn split_executed(name: &str, arguments: &[Word]) -> (Vec<Word>, Vec<Vec<Word>>) {
    let mut groups = arguments.split(|word| name == "find" && matches!(&*word.text, "-exec" | "-execdir"));
    let (mut own, mut executed) = (groups.next().unwrap_or_default().to_vec(), Vec::new());
    for group in groups {
        let end = group.iter().position(|word| matches!(&*word.text, ";" | "+")).unwrap_or(group.len());
        executed.push(group[..end].to_vec());
        own.extend_from_slice(&group[end..]);
    }
    (own, executed)
}

/// What a program such as `timeout` runs.
pub enum Wrapped {
    Line(String),
    /// `NAME=value` words, then the command.
    Command(Vec<String>, Vec<Word>),
}

pub fn wrapped(name: &str, arguments: &[Word]) -> Option<Wrapped> {
    let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let skipped = match (name, &texts[..]) {
        ("bash" | "sh", ["-c", line]) if arguments[1].is_known => return Some(Wrapped::Line((*line).to_owned())),
        ("timeout", [limit, ..]) if limit.starts_with(|c: char| c.is_ascii_digit()) => 1,
        ("env", _) => texts.iter().take_while(|text| text.contains('=') && !text.starts_with('-')).count(),
        ("xargs", _) => texts.iter().take_while(|text| ["-0", "-r", "-n1"].contains(text)).count(),
        ("nice" | "command" | "builtin", _) => 0,
        _ => return None,
    };
    let (before, command) = arguments.split_at(skipped);
    if command.first()?.text.starts_with('-') || before.iter().any(|word| !word.is_known) {
        return None;
    }
    let assignments = before.iter().filter(|_| name == "env").map(|word| word.text.clone()).collect();
    let from_input = (name == "xargs").then(|| Word { text: "{}".into(), is_known: false });
    Some(Wrapped::Command(assignments, command.iter().cloned().chain(from_input).collect()))
}

/// More ways to read a part, so that a `deny` rule isn't slipped by a path, an option or `sudo`.
pub fn other_readings(words: &[String]) -> Vec<Vec<String>> {
    let Some((first, rest)) = words.split_first() else { return Vec::new() };
    let name = first.rsplit('/').next().unwrap_or(first);
    let with_name = |rest: &[String]| [&[name.to_owned()], rest].concat();
    match name {
        "git" => Some(git::after_options(rest)).filter(|it| it.len() < rest.len()).map(with_name).into_iter().collect(),
        "find" if !rest.iter().any(|word| word.starts_with("-ok")) => Vec::new(),
        _ if RUN_ANYTHING.contains(&name) => {
            let words = rest.iter().flat_map(|word| word.split([' ', ';', '\n'])).filter(|word| !word.is_empty());
            tails(&words.map(str::to_owned).collect::<Vec<_>>()).collect()
        }
        _ if first.starts_with('/') => vec![with_name(rest)],
        _ => Vec::new(),
    }
}

/// The start of every run of the words.
pub fn tails(words: &[String]) -> impl Iterator<Item = Vec<String>> {
    (0..words.len()).map(|at| words.iter().skip(at).take(MAX_RULE_WORDS).cloned().collect())
}

/// The words that make another command "like this one".
pub fn prefix(words: &[String]) -> &[String] {
    let texts: Vec<_> = words.iter().map(String::as_str).collect();
    let name = texts.first().and_then(|first| first.rsplit('/').next()).unwrap_or_default();
    let has_subcommands = WITH_SUBCOMMANDS.contains(&name);
    let count = match texts[..] {
        [_, "run" | "exec" | "x" | "compose", third, ..] if has_subcommands && !third.starts_with('-') => 3,
        [_, "-m", _, ..] if is_interpreter(name) => 3,
        [_, second, ..] if (has_subcommands || is_interpreter(name)) && !second.starts_with('-') => 2,
        _ if has_subcommands || is_interpreter(name) || RUN_ANYTHING.contains(&name) => words.len(),
        _ => 1,
    };
    words.get(..count).unwrap_or(words)
}

fn is_interpreter(name: &str) -> bool {
    checks::is_python(name) || ["node", "ruby", "perl", "php", "lua", "awk"].contains(&name)
}
