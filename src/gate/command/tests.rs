//! Lines judged against a small real project.

use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::event::CommandKind::{Check, Other, ReadOnly, Secret, Stage};
use crate::process::Program;
use crate::properties::{seeded, soup};

struct Project {
    root: PathBuf,
    secrets: Arc<Secrets>,
    _folder: TempDir,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join("project");
        fs::create_dir_all(root.join("src")).unwrap();
        for name in ["src/a.py", "notes.txt", "größe 1.txt", ".env", ".env.example", "../outside.txt"] {
            fs::write(root.join(name), "x\n").unwrap();
        }
        #[cfg(unix)]
        for (link, target) in [("src/settings", "../.env"), ("up", "..")] {
            std::os::unix::fs::symlink(target, root.join(link)).unwrap();
        }
        let outside = root.with_file_name("home");
        let (config, data) = (outside.join("config"), outside.join("data"));
        let places = crate::store::Places {
            home: outside,
            config,
            data,
            root: root.clone(),
            cwd: root.clone(),
            added: Default::default(),
        };
        let secrets = Secrets::new(&Default::default(), &places, &Default::default()).unwrap().into();
        Self { root, secrets, _folder: folder }
    }

    fn judge(&self, line: &str) -> CommandClass {
        judge(&Request::new(Program::Shell(line.into()), self.root.clone()), &self.root, &self.secrets)
    }

    /// Each line of `lines` is one command.
    #[track_caller]
    fn expect(&self, kind: CommandKind, lines: &str) {
        let judged = lines.lines().map(str::trim).map(|line| (line, self.judge(line).kind));
        let wrong: Vec<_> = judged.filter(|(_, found)| *found != kind).collect();
        assert!(wrong.is_empty(), "expected {kind:?}: {wrong:#?}");
    }
}

#[test]
fn reading_the_project_needs_no_yes() {
    Project::new().expect(
        ReadOnly,
        r#"ls -la
        ls -la .env
        echo 'a && b' "$HOME" $((1+1))
        cd src && git status 2>&1 | head -3
        cd src; cat ../notes.txt
        (cd src && ls); cat notes.txt
        cat 'größe 1.txt' *.txt src/*.py .env.example
        cat < notes.txt 2>/dev/null >&2
        grep -rn TODO src
        grep -rn /api/users src
        grep -r --include=*.py x .
        grep .env notes.txt
        rg TODO -g '*.py'
        grep -rn -A3 KEY
        for f in *.txt; do wc -l "$f"; done
        ls | xargs cat
        find src -name '*.py' -exec wc -l {} +
        git reflog -5 && git branch --contains HEAD && git log -p
        node -v
        find . -name '*.py' -not -path './node_modules/*' -executable
        sed -n '1,20p;/^def [a-z]/p' src/a.py
        sed 's/a/b/g' notes.txt
        awk -F: 'NR>1 {print $1}' notes.txt
        cut -d/ -f1 notes.txt | sort -rn | uniq -c | wc -l
        diff <(sort notes.txt) notes.txt
        if [ -f notes.txt ]; then echo "$(wc -l notes.txt)"; fi
        LC_ALL=C timeout 5 bash -c 'ls src' # rm -rf .
        git --no-pager log --oneline -5 main..HEAD
        git -C src diff --stat
        git branch -a && git show HEAD:src/a.py
        /bin/ls
        python3 --version"#,
    );
}

#[cfg(unix)]
#[test]
fn anything_more_than_reading_needs_a_yes() {
    Project::new().expect(
        Other,
        r#"touch made | head
        pwd && rm old.log
        ls & rm old.log
        echo hi > made
        echo hi >& made
        { ls; } &> made
        echo $(touch made)
        echo "`touch made`"
        echo ${x:-$(touch made)}
        echo $((a[0]))
        x=$(touch made)
        cat <(touch made)
        cat <<< $(touch made)
        uniq notes.txt out.txt
        sort -ro out.txt notes.txt
        sort --out=out.txt notes.txt
        sed -i s/a/b/ notes.txt
        sed s/a/b/ notes.txt -i
        awk '{print > "out.txt"}' notes.txt
        find . -name x -exec rm {} \;
        find . -delete
        git -c core.pager=./run log
        git diff --output=out.txt
        git branch -D old
        git tag v2
        git reflog expire --all
        git add . && pytest
        git commit -m 'x'
        PATH=. ls
        PATH=.; ls
        env LD_PRELOAD=./x.so ls
        ./ls
        $program
        ls() { touch made; }; ls
        echo 'unclosed
        cat ~/notes.txt
        cat ../outside.txt
        cat up/outside.txt
        cat /proc/self/environ
        cat < /dev/tcp/localhost/1
        ls /
        cd .. && ls
        false && cd src; cat ../outside.txt
        ruff check --fix .
        ruff format .
        cargo clippy --fix
        npx eslint --fix src
        python3 -c 'print(1)'"#,
    );
}

#[cfg(unix)]
#[test]
fn secret_files_are_found_however_they_are_named() {
    Project::new().expect(
        Secret,
        r#"cat .env
        cat .e*
        cat .[e]n?
        cat ".e"n\v
        cat src/settings
        cd src && head ../.env
        cat < .env
        grep -f.env notes.txt
        git show HEAD:.env
        git log -p -- old/server.key
        cp .env copy.txt
        f=.env; cat $f
        touch made; cat .env
        for f in .env; do cat $f; done
        bash -c 'cat .env'"#,
    );
}

#[test]
fn tests_and_linters_are_checks() {
    let project = Project::new();
    project.expect(
        Check,
        "pytest -q -k 'not slow' src/a.py::test_one 2>&1 | tail -n 9
        python3 -B -m unittest discover -v
        .venv/bin/python -m pytest --tb=short -p no:cacheprovider
        uv run pytest
        ruff check --no-fix --quiet --output-format=concise src/a.py
        RUST_BACKTRACE=1 cargo test --no-fail-fast -- --nocapture
        npm test
        go test -v -cover ./...
        go test -json ./...",
    );
    project.expect(Stage, "git add -- notes.txt && git status");
}

#[test]
fn a_here_document_is_text_unless_it_expands() {
    let project = Project::new();
    assert_eq!(project.judge("cat <<'END'\n$(touch made)\nEND").kind, ReadOnly);
    assert_eq!(project.judge("cat <<END\n'$(touch made)'\nEND").kind, Other);
    assert_eq!(project.judge("cat <<END\ntext\nEND\ntouch made").kind, Other);
    for endless in ["cat <<''", "cat <<$(", "cat <<E $(ls", "cat \\<<<'' ", "echo $(cat <<E)"] {
        assert_eq!(project.judge(endless).unapproved, None, "{endless}");
    }
}

#[test]
fn staging_a_changed_secret_needs_its_own_yes() {
    let project = Project::new();
    let git = |line: &str| {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
        assert!(git.args(line.split(' ')).current_dir(&project.root).output().unwrap().status.success());
    };
    ["init", "add -f .", "commit -m first"].into_iter().for_each(git);
    project.expect(Stage, "git add -A");
    fs::write(project.root.join(".env"), "changed\n").unwrap();
    project.expect(Secret, "git add -A\ngit add .\ngit commit -am x");
    project.expect(Stage, "git add src");
}

#[test]
fn formatters_are_checks_only_where_they_cannot_write() {
    let project = Project::new();
    let argv = Program::Argv(["ruff", "format", "-"].map(String::from).into());
    let request = Request::new(argv, project.root.clone());
    assert_eq!(judge(&request, &project.root, &project.secrets).kind, Other);
    assert_eq!(judge(&Request { read_only: true, ..request }, &project.root, &project.secrets).kind, Check);
}

#[test]
fn always_covers_only_the_parts_that_need_it() {
    let project = Project::new();
    let prefixes = |line| project.judge(line).prefixes;
    assert_eq!(prefixes("make check 2>&1 | tail -n 9"), ["make check"]);
    assert_eq!(
        prefixes("npm run build -- -v && touch a; python3 gen.py 3"),
        ["npm run build", "touch", "python3 gen.py"]
    );
    assert_eq!(prefixes("python3 -c 'print(1)'"), ["python3 -c 'print(1)'"]);
    assert_eq!(project.judge("CC=./x make").unapproved.unwrap(), [["CC=./x", "make"]]);
    assert_eq!(project.judge("make > notes.txt").unapproved, None);
}

#[test]
fn deny_rules_see_a_command_wherever_it_stands() {
    let project = Project::new();
    for line in [
        "ls && git push",
        "echo $(git push)",
        "A=1 /usr/bin/git -C . 'push'",
        "sudo -u me git push",
        "bash -lc 'ls; git push'",
        "case a in a) git push;; esac",
        "git push; echo 'unclosed",
    ] {
        assert!(
            project.judge(line).parts.iter().any(|part| part.starts_with(&["git".into(), "push".into()])),
            "{line}"
        );
    }
}

#[test]
fn a_script_needs_its_own_rule_in_a_line_that_may_write() {
    let project = Project::new();
    let class = project.judge("touch a; ls; sed -n 'w b' notes.txt");
    assert_eq!(class.unapproved.unwrap(), [vec!["touch", "a"], vec!["sed", "-n", "w b", "notes.txt"]]);
    assert_eq!(project.judge("git add . && sed -n 'e make' notes.txt").kind, Other);
}

#[test]
fn deep_nesting_is_refused_before_parsing() {
    let project = Project::new();
    for opening in ["(", "$(", "{ ", "if ", "${x:-", "( ')' ", "! "] {
        assert_eq!(project.judge(&format!("{}ls", opening.repeat(20_000))).unapproved, None, "{opening}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    /// Bash is the referee: what is judged read-only must not have run `touch`.
    #[cfg_attr(windows, ignore = "`bash` may be WSL's")]
    #[test]
    fn a_read_only_line_changes_nothing(pieces in soup(&[
        "touch made", "touch made", " echo ", " ", "'", "\"", "\\", "`", "$(", ")", ";", "\n", "#", "$", "{", "}", "<<E\n", "\nE\n", "é",
        "$(touch made)", "`touch made`", "\ntouch made\n", ";touch made", "$'", "\\\n", "<<'E'\n", "<<-E ", "E", "\t",
        "(", "&", "|", "<", "$((", "${x", "=", "[", "]", "<<", "!", "2", "''",
    ], 9)) {
        let (project, line) = (Project::new(), format!("echo {}", pieces.replace('\0', "")));
        if project.judge(&line).kind == ReadOnly {
            std::process::Command::new("bash").args(["-c", &line]).current_dir(&project.root).output().unwrap();
            prop_assert!(!project.root.join("made").exists(), "{line:?}");
        }
    }

    #[test]
    fn a_writing_command_is_never_read_only_wherever_it_stands(
        reader in "ls|cat notes\\.txt|git status|grep -rn x src|echo 'é;'",
        writer in "touch a|rm notes\\.txt|ls > a|ls 2>>a|sed -i s/x/y/ notes\\.txt|sort -o a notes\\.txt|find \\. -delete|tee a",
        frames in prop::collection::vec(prop::sample::select(vec![
            "R; W", "W && R", "R || W", "R | W", "R\nW", "R & W", "( W )", "{ W; }", "echo $( W )", "echo \"$( W )\"",
            "cat <( W )", "if R; then W; fi", "for x in a; do W; done", "while W; do R; done", "case a in a) W;; esac",
            "R # note\nW", "X=$( W ) R", "echo ${x:-$( W )}", "cat <<<\"$( W )\"", "[[ -n $( W ) ]]", "time W",
        ]), 1..4),
    ) {
        let line = frames.iter().fold(writer, |inner, frame| frame.replace('R', &reader).replace('W', &inner));
        prop_assert_ne!(Project::new().judge(&line).kind, ReadOnly, "{:?}", line);
    }
}

#[test]
fn no_rule_vouches_for_powershell_but_deny_rules_see_its_words() {
    let project = Project::new();
    let judge = |line: &str| {
        judge_unparsed(
            &Request::new(Program::Shell(line.into()), project.root.clone()),
            &project.root,
            &project.secrets,
        )
    };
    let class = judge("ls; git push");
    assert_eq!((class.kind, class.unapproved, class.prefixes), (Other, None, vec![]));
    assert!(class.parts.iter().any(|part| part.starts_with(&["git".into(), "push".into()])));
    assert_eq!(judge("ls").kind, Other);
    assert_eq!(judge(r"Get-Content .\.env").kind, Secret);
}
