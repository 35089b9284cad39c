//! What well-known programs do with their arguments.

use super::files::{Descent, Files};
use super::words::Word;
use super::{checks, git};
use crate::event::CommandKind::{self, Check, Other, ReadOnly, Secret};

/// Words of a part that a `deny` rule is compared with, where the part's start is a guess.
const MAX_RULE_WORDS: usize = 8;

/// Their arguments are only text.
#[rustfmt::skip]
const PRINTERS: &[&str] = &[
    "echo", "true", "false", ":", "pwd", "exit", "basename", "dirname", "seq", "sleep", "tr", "yes", "expr", "uname",
    "whoami", "id", "nproc", "which", "type",
];

/// They show names, sizes and the like. With each come the options that make it do more.
#[rustfmt::skip]
const LISTERS: &[(&str, &str)] = &[
    ("ls", ""), ("stat", ""), ("realpath", ""), ("readlink", ""), ("df", ""), ("du", "--files0-from"),
    ("tree", "-o -R --fromfile --fromtabfile"), ("test", "-v -R"), ("[", "-v -R"),
];

/// They show the contents of the files that they are given.
#[rustfmt::skip]
const READERS: &[(&str, &str)] = &[
    ("cat", ""), ("head", ""), ("tail", ""), ("tac", ""), ("nl", ""), ("rev", ""), ("cut", ""), ("paste", ""),
    ("comm", ""), ("join", ""), ("column", ""), ("fold", ""), ("expand", ""), ("cmp", ""), ("od", ""), ("hexdump", ""),
    ("strings", ""), ("cksum", ""), ("md5sum", "-c --check"), ("sha1sum", "-c --check"), ("sha256sum", "-c --check"),
    ("wc", "--files0-from"), ("file", "-C -f -m -z -Z --compile --files-from --magic-file --uncompress"),
    ("sort", "-o -T --output --temporary-directory --compress-program --files0-from"), ("jq", "-f -L --from-file"),
    ("date", "-s -f --set --file"),
];

const FIND_ACTIONS: &[&str] =
    &["-delete", "-exec", "-execdir", "-ok", "-okdir", "-fprint", "-fprint0", "-fprintf", "-fls", "-files0-from"];

/// Their second word says what they do.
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
        "find" => unless(texts.iter().any(|text| FIND_ACTIONS.contains(text)), worst(&|word| files.list(word))),
        "grep" | "egrep" | "fgrep" | "rg" => search(name == "rg", arguments, &texts, files),
        "sed" | "awk" => script(name, arguments, &texts, files),
        // A second file is where it writes.
        "uniq" | "xxd" => unless(operands(&texts).count() > 1 || texts.contains(&"--"), reading()),
        // Given folders, it shows the files in them.
        "diff" => {
            let descent = Descent { follows_links: true, ..Descent::default() };
            let inside = texts.iter().map(|text| files.descend(text, &descent)).max();
            unless(has_option(&texts, "-l --paginate"), reading().max(inside.unwrap_or(ReadOnly)))
        }
        // Its programs can load files by name.
        "jq" if texts.iter().any(|text| text.contains("import") || text.contains("include")) => reading().max(Other),
        "git" => git::kind(arguments, files),
        _ => match options(READERS) {
            Some(more) => unless(has_option(&texts, more), reading()),
            None if reading() == Secret => Secret,
            None if arguments.iter().any(|word| !word.is_known) => Other,
            None if checks::is_query(name, &texts) => ReadOnly,
            None if checks::is_check(name, &texts, read_only) => reading().max(Check),
            None => Other,
        },
    }
}

/// Whether any of `options` is among the words: a letter also in a cluster, a long one also shortened.
pub fn has_option(words: &[&str], options: &str) -> bool {
    let is_option = |word: &str, option: &str| match (word.strip_prefix("--"), option.strip_prefix("--")) {
        (Some(given), Some(long)) => !given.is_empty() && long.starts_with(given.split('=').next().unwrap_or(given)),
        (None, None) => word.starts_with('-') && word.contains(option.trim_start_matches('-')),
        _ => false,
    };
    options.split_whitespace().any(|option| words.iter().any(|word| is_option(word, option)))
}

fn operands<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    words.iter().copied().filter(|word| *word == "-" || !word.starts_with('-'))
}

fn search(is_ripgrep: bool, arguments: &[Word], texts: &[&str], files: &Files) -> CommandKind {
    // With no option before it that could take it as a value, the first operand is the pattern.
    let is_flag = |text: &str| {
        text.strip_prefix('-')
            .is_some_and(|letters| !letters.is_empty() && letters.chars().all(|c| "rRinlvwxcEFPoqshHIS".contains(c)))
    };
    let pattern = texts.iter().position(|text| !is_flag(text)).filter(|&at| !texts[at].starts_with('-'));
    let pattern = pattern.filter(|&at| arguments[at].is_known && !has_option(texts, "-e -f --regexp --file"));
    let paths = || arguments.iter().enumerate().filter(|(at, _)| Some(*at) != pattern).map(|(_, word)| word);
    let mut kind = paths().map(|word| files.read(word)).max().unwrap_or(ReadOnly);
    if is_ripgrep && has_option(texts, "-z --pre --hostname-bin --search-zip") {
        kind = kind.max(Other);
    }
    let descends = is_ripgrep || has_option(texts, "-r -R -d --recursive --dereference-recursive --directories");
    if kind != ReadOnly || !descends || is_ripgrep && texts.contains(&"--files") {
        return kind;
    }
    let values = |option: &str| texts.iter().filter_map(|text| text.strip_prefix(option)).map(str::to_owned).collect();
    let (include, exclude): (Vec<_>, Vec<_>) = (values("--include="), values("--exclude="));
    // Together, their order decides. After `--` or `-e` they aren't options at all.
    let is_plain = (include.is_empty() || exclude.is_empty()) && !texts.contains(&"--") && !has_option(texts, "-e");
    let widens = "-u -. -g -t --hidden --unrestricted --glob --iglob --type --type-add --ignore-file";
    let descent = match is_ripgrep {
        true => Descent {
            skips_ignored: !has_option(texts, widens) && !texts.iter().any(|text| text.starts_with("--no-ignore")),
            ..Descent::default()
        },
        false if is_plain => {
            Descent { include, exclude, exclude_folders: values("--exclude-dir="), ..Descent::default() }
        }
        false => Descent::default(),
    };
    let tops: Vec<_> = paths().map(|word| word.text.as_str()).collect();
    // An option's value may look like a path, so the working folder is left out only where that can't be.
    let has_path = pattern.is_some_and(|at| texts.get(at + 1).is_some_and(|next| !next.starts_with('-')));
    let tops = tops.into_iter().chain((!has_path).then_some("."));
    let follows_links = has_option(texts, if is_ripgrep { "-L --follow" } else { "-R --dereference-recursive" });
    let descent = Descent { follows_links, ..descent };
    tops.map(|top| files.descend(top, &descent)).max().unwrap_or(ReadOnly)
}

/// sed and awk are languages. Only their plainest scripts count as reading.
fn script(name: &str, arguments: &[Word], texts: &[&str], files: &Files) -> CommandKind {
    let is_plain_option = |text: &str| match name {
        "sed" => ["-n", "-E", "-r", "-e", "-nE", "-En", "-ne"].contains(&text),
        _ => text.starts_with("-F") && text.len() > 2,
    };
    let at = texts.iter().position(|text| !is_plain_option(text)).unwrap_or(0);
    let Some((script, rest)) = arguments.get(at..).and_then(<[Word]>::split_first) else { return Other };
    let is_plain = script.is_known
        && !arguments[at..].iter().any(|word| word.text.starts_with('-'))
        && texts[..at].iter().rev().skip(1).all(|option| name == "awk" || !option.ends_with('e'))
        && if name == "sed" { sed_only_prints(&script.text) } else { awk_only_prints(&script.text) };
    rest.iter().map(|word| files.read(word)).fold(if is_plain { ReadOnly } else { Other }, Ord::max)
}

/// Addresses with `p`, `d`, `q` or `=`, and `s/a/b/` with flags that write nothing.
fn sed_only_prints(script: &str) -> bool {
    // In brackets a slash ends the pattern for some seds and not for others.
    let skip_pattern = |rest: &mut std::str::Chars| {
        let mut brackets = 0;
        loop {
            match rest.next() {
                Some('/') => return brackets <= 0,
                Some('\\') => _ = rest.next(),
                Some('[') => brackets += 1,
                Some(']') => brackets = 0.max(brackets - 1),
                Some('\n') | None => return false,
                Some(_) => {}
            }
        }
    };
    let mut rest = script.chars();
    while let Some(next) = rest.next() {
        let is_plain = match next {
            '/' => skip_pattern(&mut rest),
            's' => rest.next() == Some('/') && skip_pattern(&mut rest) && skip_pattern(&mut rest),
            _ => next.is_ascii_digit() || " ,$;!+~{}pdq=gI".contains(next),
        };
        if !is_plain {
            return false;
        }
    }
    true
}

fn awk_only_prints(script: &str) -> bool {
    let redirects = script.split_once("print").is_some_and(|(_, rest)| rest.contains('>'));
    !redirects && !["system", "getline", "|", "@", "ARGV", "SYMTAB", "\\\n"].iter().any(|more| script.contains(more))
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
        "find" if !rest.iter().any(|word| word.starts_with("-exec") || word.starts_with("-ok")) => Vec::new(),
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
