//! Which shell runs a command line, and how the line gets to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::store::Env;

/// On Windows the line travels in this variable. As an argument it would be unquoted by each shell's own rules, and
/// what ran would not be what was approved.
const CARRIER: &str = "SPACE_COMMAND_LINE";
/// Before a line of PowerShell: UTF-8 in pipes, and no progress bars in the output.
const OPENING: &str = "$ProgressPreference = 'SilentlyContinue'; \
    $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); ";
/// After it: the status of its last command, as in bash. The empty line ends a trailing backtick.
const CLOSING: &str = "\n\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shell {
    Bash(PathBuf),
    GitBash(PathBuf),
    Power(PathBuf),
}

/// A program with its arguments, and a variable that it needs.
pub struct Invocation {
    pub argv: Vec<OsString>,
    pub variable: Option<(OsString, OsString)>,
}

impl Shell {
    pub fn find(env: &Env) -> Option<Self> {
        if cfg!(windows) {
            return Self::find_on_windows(env);
        }
        env.which("bash").or_else(|| Some(PathBuf::from("/bin/bash")).filter(|path| path.exists())).map(Self::Bash)
    }

    /// Never the `bash` on `PATH`, which is usually WSL's: another machine, with other paths and programs.
    fn find_on_windows(env: &Env) -> Option<Self> {
        let under = |variable: &str, path: &str| Some(Path::new(env.get_os(variable)?).join(path));
        let git = env.which("git");
        // git.exe lies in `cmd`, `bin` or `mingw64/bin`.
        let around_git = git.iter().flat_map(|git| git.ancestors().skip(2).take(2).map(Path::to_owned));
        let usual = [under("PROGRAMFILES", "Git"), under("LOCALAPPDATA", "Programs/Git")].into_iter().flatten();
        let is_git = |folder: &PathBuf| ["bin/bash.exe", "cmd/git.exe"].iter().all(|file| folder.join(file).is_file());
        if let Some(folder) = around_git.chain(usual).find(is_git) {
            return Some(Self::GitBash(folder.join("bin").join("bash.exe")));
        }
        let built_in =
            || under("SYSTEMROOT", "System32/WindowsPowerShell/v1.0/powershell.exe").filter(|it| it.exists());
        env.which("pwsh").or_else(built_in).map(Self::Power)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bash(_) => "bash",
            Self::GitBash(_) => "Git Bash",
            Self::Power(_) => "PowerShell",
        }
    }

    pub fn invoke(&self, line: &str) -> Invocation {
        let (Self::Bash(program) | Self::GitBash(program) | Self::Power(program)) = self;
        let (evaluate, expand) = (format!("eval \"${CARRIER}\""), format!("Invoke-Expression $env:{CARRIER}"));
        let (arguments, carried): (&[&str], _) = match self {
            Self::Bash(_) => (&["--norc", "-c", line, "bash"], None),
            Self::GitBash(_) => (&["--norc", "-c", &evaluate, "bash"], Some(line.to_owned())),
            Self::Power(_) => (
                &["-NoLogo", "-NoProfile", "-NonInteractive", "-Command", &expand],
                Some(format!("{OPENING}{line}{CLOSING}")),
            ),
        };
        Invocation {
            argv: [program.into()].into_iter().chain(arguments.iter().map(Into::into)).collect(),
            variable: carried.map(|text| (CARRIER.into(), text.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(shell: &Shell, line: &str) -> (Option<i32>, String) {
        let Invocation { argv, variable } = shell.invoke(line);
        let output = std::process::Command::new(&argv[0]).args(&argv[1..]).envs(variable).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap().replace('\r', ""))
    }

    #[test]
    fn windows_takes_git_bash_then_powershell_and_never_another_bash() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path: &str| folder.path().join(path);
        let install = |path: &str| {
            std::fs::create_dir_all(at(path).parent().unwrap()).unwrap();
            std::fs::write(at(path), "").unwrap();
            #[cfg(unix)]
            std::fs::set_permissions(at(path), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
            at(path)
        };
        let on_path = |path: &str| install(&format!("{path}{}", std::env::consts::EXE_SUFFIX));
        let path = std::env::join_paths(["os/System32", "pwsh", "portable/mingw64/bin"].map(at)).unwrap();
        let env = Env::from_iter([("PATH", path), ("SYSTEMROOT", at("os").into()), ("PROGRAMFILES", at("all").into())]);

        on_path("os/System32/bash");
        assert_eq!(Shell::find_on_windows(&env), None);
        let built_in = install("os/System32/WindowsPowerShell/v1.0/powershell.exe");
        assert_eq!(Shell::find_on_windows(&env), Some(Shell::Power(built_in)));
        let newer = on_path("pwsh/pwsh");
        assert_eq!(Shell::find_on_windows(&env), Some(Shell::Power(newer)));
        on_path("portable/mingw64/bin/git");
        for git in ["all/Git", "portable"] {
            install(&format!("{git}/cmd/git.exe"));
            let bash = install(&format!("{git}/bin/bash.exe"));
            assert_eq!(Shell::find_on_windows(&env), Some(Shell::GitBash(bash)));
        }
    }

    #[test]
    fn a_carried_line_reaches_bash_unchanged() {
        let Some(Shell::Bash(bash) | Shell::GitBash(bash)) = Shell::find(&Env::current()) else { panic!("no bash") };
        let line = "printf '%s|' 'a\\\\b' \"c  d\" '*' '%PATH%' é\nexit 7";
        assert_eq!(run(&Shell::GitBash(bash), line), (Some(7), "a\\\\b|c  d|*|%PATH%|é|".into()));
    }

    #[test]
    #[cfg_attr(not(windows), ignore = "needs pwsh")]
    fn powershell_gets_the_line_unchanged_and_gives_the_last_status() {
        let shell = Shell::Power(Env::current().which("pwsh").unwrap_or_else(|| "powershell".into()));
        assert_eq!(run(&shell, "echo 'a\\\"b  é' # note"), (Some(0), "a\\\"b  é\n".into()));
        for (line, code) in [("git --no-such-flag", 129), ("git --no-such-flag; echo on", 0), ("nothing", 1), ("(", 1)]
        {
            assert_eq!(run(&shell, line).0, Some(code), "{line}");
        }
    }
}
