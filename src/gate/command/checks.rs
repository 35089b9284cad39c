//! The tests and linters that run without a question, and the options that make one more than a check.

use super::programs::has_option;

/// The first words of each check, then the options that rewrite files or run something else.
#[rustfmt::skip]
const CHECKS: &[(&str, &str)] = &[
    ("pytest", "--basetemp --junitxml --junit-xml --log-file --debug --pastebin --override-ini -o --inline-snapshot"),
    ("unittest", ""), ("py_compile", ""), ("mypy", "--install-types --junit-xml --python-executable"),
    ("pyright", "--createstub"), ("flake8", "--output-file"), ("pylint", "--init-hook --output"), ("pyflakes", ""),
    ("ruff check", "-o --output-file --add-noqa --config"), ("ruff format --check", ""), ("ruff format --diff", ""),
    ("black --check", ""), ("black --diff", ""), ("isort --check", ""), ("isort --check-only", ""),
    ("cargo test", CARGO), ("cargo check", CARGO), ("cargo clippy", CARGO), ("cargo nextest run", CARGO),
    ("cargo nextest list", CARGO), ("cargo fmt --check", ""), ("cargo fmt -- --check", ""), ("rustfmt --check", ""),
    ("cargo fmt --all --check", ""), ("cargo fmt --all -- --check", ""),
    ("go test", GO), ("go vet", GO), ("gofmt -l", "-w"), ("gofmt -d", "-w"), ("golangci-lint run", ""),
    ("npm test", NPM), ("npm run test", NPM), ("npm run lint", NPM), ("npm run typecheck", NPM),
    ("pnpm test", NPM), ("pnpm run test", NPM), ("pnpm lint", NPM), ("pnpm run lint", NPM),
    ("yarn test", NPM), ("yarn run test", NPM), ("yarn lint", NPM), ("yarn run lint", NPM), ("bun test", "-u"),
    ("node --test", "-e -p --eval --print --import --require --test-reporter-destination --test-update-snapshots"),
    ("node --check", "-e -p -r --eval --print --import --require"), ("deno test", ""), ("deno lint", ""),
    ("jest", "-u --outputFile"), ("vitest run", "-u --outputFile"), ("vitest list", "--json"), ("mocha", ""),
    ("eslint", "-o --output-file --init"), ("tsc --noEmit", "--init"), ("prettier --check", "-w"),
    ("biome lint", "--apply"), ("biome check", "--apply"),
    ("luacheck", ""), ("stylua --check", ""), ("busted", "-e"), ("shellcheck", ""), ("bash -n", "-i -c"),
];
const CARGO: &str = "-Z --config --target-dir";
const GO: &str = "--exec --toolexec --vettool --o --coverprofile --ldflags";
const NPM: &str = "-u --script-shell --node-options";
/// For every check, as the starts of options.
const REWRITING: &[&str] = &["--fix", "--unsafe-fix", "--write", "--update", "--snapshot-update", "--bless"];

/// In the read-only sandbox these are checks with any options.
#[rustfmt::skip]
const FORMATTERS: &[&str] = &[
    "ruff", "black", "isort", "rustfmt", "gofmt", "goimports", "prettier", "biome", "eslint", "stylua", "luacheck",
    "luac", "shfmt", "clang-format", "taplo",
];

/// They only report what is installed.
#[rustfmt::skip]
const QUERIES: &[&str] = &[
    "pip list", "pip3 list", "pip freeze", "pip3 freeze", "pip show", "uv pip list", "npm ls", "npm list", "go version",
];
#[rustfmt::skip]
const WITH_VERSION: &[&str] = &[
    "node", "npm", "cargo", "rustc", "pip", "pip3", "uv", "ruff", "pytest", "gcc", "cc", "clang", "make", "java", "ruby",
];

pub fn is_python(name: &str) -> bool {
    name.strip_prefix("python").is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

pub fn is_query(program: &str, arguments: &[&str]) -> bool {
    let words = without_launcher(program, arguments);
    let is_version = arguments == ["--version"] && (is_python(program) || WITH_VERSION.contains(&program));
    // A program at a path of its own is the project's code.
    !program.contains('/') && (is_version || QUERIES.iter().any(|query| after(&words, query).is_some()))
}

pub fn is_check(program: &str, arguments: &[&str], read_only: bool) -> bool {
    let words = without_launcher(program, arguments);
    if read_only && words.first().is_some_and(|name| FORMATTERS.contains(name)) {
        return true;
    }
    let is_plain = |rest: &[&str], more: &str| {
        // Go's long options take one dash as well as two.
        let is_long = |word: &&&str| more == GO && !["-v", "-cover"].contains(word);
        let doubled: Vec<_> = rest.iter().filter(is_long).map(|word| format!("-{word}")).collect();
        let rest: Vec<_> = rest.iter().copied().chain(doubled.iter().map(String::as_str)).collect();
        !has_option(&rest, more) && !rest.iter().any(|word| REWRITING.iter().any(|start| word.starts_with(start)))
    };
    CHECKS.iter().any(|(start, more)| after(&words, start).is_some_and(|rest| is_plain(rest, more)))
        || QUERIES.iter().any(|query| after(&words, query).is_some())
}

/// `.venv/bin/python -m pytest` and `uv run pytest` are both `pytest`.
fn without_launcher<'a>(program: &'a str, arguments: &[&'a str]) -> Vec<&'a str> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let is_flag = |word: &&&str| ["-B", "-u", "-I", "--no-install", "--no-sync", "--offline"].contains(word);
    let rest = &arguments[arguments.iter().take_while(is_flag).count()..];
    match (name, rest) {
        (_, ["-m", module @ ..]) if is_python(name) => module.to_vec(),
        ("uv" | "poetry", ["run", inner, rest @ ..]) | ("npx", [inner, rest @ ..]) if !is_launcher(inner) => {
            without_launcher(inner, rest)
        }
        _ => [&[name], arguments].concat(),
    }
}

fn is_launcher(word: &str) -> bool {
    word.contains('/') || ["uv", "poetry", "npx"].contains(&word)
}

fn after<'a>(words: &'a [&'a str], start: &str) -> Option<&'a [&'a str]> {
    start
        .split(' ')
        .try_fold(words, |words, expected| words.split_first().filter(|it| *it.0 == expected).map(|it| it.1))
}
