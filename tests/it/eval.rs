//! `space eval`, and the soundness of the built-in tasks.

use std::time::Duration;

use rstest::rstest;

use crate::support::*;

const PORT_TASK: &str = include_str!("../fixtures/eval-task-v1.toml");
const QUESTION: &str = "version = 1\nprompt = '--help me: six times seven?'\nanswer = '\\b42\\b'\n";
const SCRIPTED: [&str; 5] = ["eval", "--model", MODEL, "--tool-protocol", "native"];

fn eval(world: &World, arguments: &[&str]) -> Run {
    world.space(&[&SCRIPTED, arguments].concat())
}

fn export(world: &World, arguments: &[&str]) -> Vec<Value> {
    serde_json::from_str(&world.space(&[&["eval", "--export"], arguments].concat()).ok()).unwrap()
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// What a perfect model would send.
fn solve(task: &Value) -> Vec<Reply> {
    let solution = task["solution"].as_str().unwrap();
    if task["answer"].is_string() {
        return vec![say(solution)];
    }
    vec![call("run_command", json!({"command": solution})), say("Done.")]
}

#[test]
fn built_in_tasks_fail_untouched_and_pass_with_their_solution() {
    let world = World::new();
    let tasks = export(&world, &[]);
    let names_with = |solved: bool| -> Vec<Value> {
        let rows = eval(&world, &["--json"]).exits(0).events("task");
        assert_eq!(rows.len(), tasks.len());
        rows.iter().filter(|row| row["solved"] == solved).map(|row| row["name"].clone()).collect()
    };
    assert_eq!(json!(names_with(true)), json!([]), "solved by doing nothing");
    world.model.script(tasks.iter().flat_map(solve));
    assert_eq!(json!(names_with(false)), json!([]), "not solved by the solution");
}

#[test]
fn no_built_in_answer_matches_an_echo_or_a_dump() {
    let world = World::new();
    world.write("tasks.json", json!(export(&world, &[])).to_string());
    let script = "import json, re
questions = [task for task in json.load(open('tasks.json')) if 'answer' in task]
assert questions
for task in questions:
    for text in [task['prompt'], *task['files'].values()]:
        assert not re.search(task['answer'], text[-1500:]), task['name']";
    Run::from(world.command("python3").args(["-c", script]).output().unwrap()).exits(0);
}

#[test]
fn tasks_are_chosen_by_kind_or_name() {
    let world = World::new();
    for word in ["git", "commit"] {
        assert_eq!(column(&export(&world, &["--only", word]), "name"), json!(["commit-changes"]));
    }
    world.space(&["eval", "--only", "no such task"]).exits(2).says("--export");
}

#[test]
fn a_folder_of_tasks_is_scored_and_kept_without_touching_the_history() {
    let world = World::new();
    world.write("my tasks/port.toml", format!("\u{feff}{}", PORT_TASK.replace('\n', "\r\n")));
    world.write("my tasks/sum.toml", QUESTION);
    world.model.script(solve(&export(&world, &["my tasks"])[0]).into_iter().chain([say("It is 420.")]));
    let run = eval(&world, &["my tasks", "--json", "--keep", "kept"]).exits(0);

    let (rows, total) = (run.events("task"), &run.events("total")[0]);
    let summary = |row: &Value| json!([row["name"], row["solved"], row["output_tokens"], row["failure"]]);
    assert_eq!(summary(&rows[0]), json!(["port", true, 18, null]));
    assert_eq!(summary(&rows[1]), json!(["sum", false, 9, "the answer does not match"]));
    assert_eq!(json!([total["solved"], total["tasks"], total["output_tokens"]]), json!([1, 2, 27]));
    assert_eq!(world.git(&["-C", "kept/port/project", "status", "--porcelain"]), " M app.ini\n?? notes/\n");
    assert!(world.read("kept/port/events.jsonl").unwrap().contains("run_command"));
    assert!(!world.data.exists());
    eval(&world, &["my tasks", "--keep", "kept"]).exits(1).says("exists already");
}

#[test]
fn the_table_says_why_a_task_failed_whatever_the_users_settings() {
    let mut world = World::new();
    world.write(world.home.join(".gitconfig"), "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n");
    world.env.insert("PYTHONOPTIMIZE".into(), "1".into());
    world.env.insert("GIT_DIR".into(), world.project.join(".git").display().to_string());
    world.write("port.toml", PORT_TASK);
    eval(&world, &["port.toml"]).exits(0).says("port   failed").says("wrong port").says("total  0 of 1");
    assert_eq!(world.git(&["rev-list", "--all"]), "");
}

#[test]
fn a_check_cannot_write_outside_its_project() {
    let world = World::new();
    let outside = world.root.join("outside.txt");
    world.write("leak.toml", format!("version = 1\nprompt = 'Hello'\nverify = 'open({outside:?}, \"w\")'\n"));
    eval(&world, &["leak.toml"]).exits(0).says("0 of 1");
    assert!(!outside.exists());
}

#[test]
fn a_task_is_stopped_at_its_time_limit() {
    let world = World::new();
    world.write("sum.toml", QUESTION);
    world.model.script([Reply { pause: Duration::from_secs(600), ..say("Well, 42") }]);
    eval(&world, &["sum.toml", "--seconds", "1"]).exits(0).says("out of time").says("0 of 1");
}

#[test]
fn an_interrupt_reports_the_finished_tasks_and_cleans_up() {
    use rustix::process::{Pid, Signal, kill_process};
    let world = World::new();
    let temporary = world.root.join("tmp");
    std::fs::create_dir(&temporary).unwrap();
    world.write("a.toml", QUESTION);
    world.write("b.toml", QUESTION);
    world.model.script([say("42"), Reply { pause: Duration::from_secs(600), ..say("Well") }]);
    let mut command = world.command(BINARY);
    let child = command.args(SCRIPTED).arg(".").env("TMPDIR", &temporary).stdout(std::process::Stdio::piped());
    let child = child.spawn().unwrap();
    assert!(soon(|| world.model.requests().len() == 2));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Run::from(child.wait_with_output().unwrap()).exits(130).says("1 of 1");
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
fn a_model_that_never_replies_is_an_error_and_no_score() {
    let world = World::new();
    world.model.script([refuse(400, "this model is broken")]);
    assert_eq!(eval(&world, &[]).exits(1).says("this model is broken").stdout, "");
}

#[rstest]
#[case("version = 2\nnovelty = true", "update space")]
#[case("version = 1\nprompt = 'Hi'", "either `verify` or `answer`")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\nverify = 'pass'", "either `verify` or `answer`")]
#[case("version = 1\nprompt = 'Hi'\nanswer = ''", "the check is empty")]
#[case("version = 1\nprompt = 'Hi'\nanwser = 'a'", "bad.toml:3")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\npackage = { npm = 'ms', sha256 = '' }", "NAME@VERSION")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\npackage = { pypi = '-e.==1', sha256 = '' }", "NAME==VERSION")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\npackage = { npm = 'a@1.0.0', sha256 = '../a' }", "is no SHA-256")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\nfiles = { '../out' = '' }", "no file of the project")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\nuncommitted = { '.git/config' = '' }", "no file of the project")]
fn a_bad_task_is_named_before_anything_runs(#[case] text: &str, #[case] message: &str) {
    let world = World::new();
    world.write("a.toml", QUESTION);
    world.write("bad.toml", text);
    eval(&world, &["."]).exits(1).says("bad.toml").says(message);
    assert!(world.model.requests().is_empty());
}

#[test]
fn the_tasks_that_ended_wrong_with_status_0_are_counted_and_named() {
    let world = World::new();
    for name in ["a.toml", "b.toml", "c.toml"] {
        world.write(name, QUESTION);
    }
    let run = |flags: &[&str]| {
        world.model.script([say("42"), say("41"), refuse(400, "broken")]);
        eval(&world, &[&["."], flags].concat()).exits(0)
    };
    run(&[]).says("status 1").says("\n1 ended wrong with status 0: b\n");
    let run = run(&["--json"]);
    assert_eq!(column(&run.events("task"), "status"), json!([0, 0, 1]));
    let total = &run.events("total")[0];
    assert_eq!(json!([total["wrong_with_status_0"], total["wrong_with_status_0_names"]]), json!([1, ["b"]]));
}

mod packages {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const NPM: &str = "npm = 'demo@1.0.0'";
    const PYPI: &str = "pypi = 'demo==1.0'";
    /// Stands in for both pip and npm: notes its arguments, and saves the archive.
    const CLIENT: &str = "#!/usr/bin/env python3
import os, shutil, sys
print(*sys.argv[1:], file=open(os.environ['HOME'] + '/downloads', 'a'))
shutil.copy(os.environ['HOME'] + '/archive', 'demo')";
    const PACK: &str = r"
import hashlib, io, os, sys, tarfile, zipfile
path, files = os.environ['HOME'] + '/archive', eval(sys.argv[2])
if sys.argv[1].startswith('pypi'):
    with zipfile.ZipFile(path, 'w', zipfile.ZIP_DEFLATED) as wheel:
        for name, content in {**files, 'demo-1.0.dist-info/RECORD': b''}.items():
            wheel.writestr(name, content)
else:
    with tarfile.open(path, 'w:gz') as tarball:
        link = tarfile.TarInfo('package/link')
        link.type, link.linkname = tarfile.SYMTYPE, 'app.ini'
        tarball.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo('package/' + name)
            member.size = len(content)
            tarball.addfile(member, io.BytesIO(content))
print(hashlib.sha256(open(path, 'rb').read()).hexdigest(), end='')";
    const FILES: &str = r"{'app.ini': b'port = 9000\r\n', 'notes': b'theirs', 'logo.png': b'\x89PNG'}";

    /// A world with `demo.toml`, whose package holds `files`, which is a Python expression.
    fn with_package(pin: &str, files: &str) -> World {
        let mut world = World::new();
        let bin = world.root.join("bin");
        world.write(bin.join("pip.py"), CLIENT);
        std::fs::set_permissions(world.write(bin.join("npm"), CLIENT), PermissionsExt::from_mode(0o755)).unwrap();
        world.env.insert("PATH".into(), format!("{}:{}", bin.display(), world.env["PATH"]));
        world.env.insert("PYTHONPATH".into(), bin.display().to_string());
        let digest = Run::from(world.command("python3").args(["-c", PACK, pin, files]).output().unwrap()).ok();
        let task = format!(
            "version = 1
            prompt = 'Set the port to 9000.'
            package = {{ {pin}, sha256 = '{digest}' }}
            plant = [['app.ini', '9000', '80']]
            files = {{ notes = 'ours' }}
            verify = 'assert \"9000\" in open(\"app.ini\").read()'"
        );
        world.write("demo.toml", task);
        world
    }

    fn downloads(world: &World) -> String {
        world.read(world.home.join("downloads")).unwrap_or_default()
    }

    #[rstest]
    #[case(NPM, "Downloading demo@1.0.0 with npm.", "--ignore-scripts")]
    #[case(PYPI, "Downloading demo==1.0 with pip.", "--only-binary=:all:")]
    fn a_package_is_downloaded_once_and_the_change_is_planted(
        #[case] pin: &str,
        #[case] notice: &str,
        #[case] no_build: &str,
    ) {
        let world = with_package(pin, FILES);
        eval(&world, &["demo.toml", "--keep", "kept"]).exits(0).says(notice).says("0 of 1");
        assert_eq!(world.git(&["-C", "kept/demo/project", "show", "HEAD:app.ini"]), "port = 80\r\n");
        assert_eq!(export(&world, &["demo.toml"])[0]["files"], json!({"app.ini": "port = 80\r\n", "notes": "ours"}));
        assert_eq!(downloads(&world).lines().count(), 1);
        assert!(downloads(&world).contains(no_build));

        let cached = world.data.join("cache/eval").read_dir().unwrap().next().unwrap().unwrap();
        world.write(cached.path(), "damaged");
        world.space(&["eval", "demo.toml", "--export"]).exits(0).says(notice);
    }

    #[test]
    fn nothing_is_downloaded_unless_its_task_is_chosen_and_space_is_online() {
        let world = with_package(NPM, FILES);
        world.write("sum.toml", QUESTION);
        export(&world, &[]);
        export(&world, &[".", "--only", "sum"]);
        world.user_file("config.toml", "offline = true");
        // This also shows that every held-out task loads.
        eval(&world, &["--held-out"]).exits(1).says("has to be downloaded").says("offline = true");
        assert_eq!(downloads(&world), "");
    }

    #[test]
    fn a_download_that_fails_or_differs_is_not_kept() {
        let world = with_package(NPM, FILES);
        let archive = world.write(world.home.join("archive"), "something else");
        eval(&world, &["demo.toml"]).exits(1).says("demo@1.0.0 came with the SHA-256");
        std::fs::remove_file(archive).unwrap();
        eval(&world, &["demo.toml"]).exits(1).says("cannot download demo@1.0.0");
        assert_eq!(world.data.join("cache/eval").read_dir().unwrap().count(), 0);
    }

    #[rstest]
    #[case(NPM, "{'../out': b''}", "no file of the project")]
    #[case(PYPI, "{'.git/config': b''}", "no file of the project")]
    #[case(NPM, "{'large': bytes(50_000_001)}", "over 5,000 files or 50 MB")]
    #[case(PYPI, "{str(n): b'' for n in range(5001)}", "over 5,000 files or 50 MB")]
    #[case(NPM, "{}", "there is no app.ini")]
    #[case(NPM, "{'app.ini': b'9000 9000'}", "\"9000\" 2 times")]
    fn an_unfit_package_is_refused_before_anything_runs(#[case] pin: &str, #[case] files: &str, #[case] why: &str) {
        let world = with_package(pin, files);
        eval(&world, &["demo.toml"]).exits(1).says("demo: ").says(why);
        assert!(world.model.requests().is_empty());
    }
}

mod tuning {
    use super::*;

    const QWEN: &str = "qwen3:8b";

    /// A world with two questions, and a model that knows the answer only under `constrained` and without thinking.
    fn picky_world(capabilities: &[&str]) -> World {
        let world = World::new();
        world.model.state().show["capabilities"] = json!(capabilities);
        world.write("a.toml", QUESTION);
        world.write("b.toml", QUESTION);
        let reply = decide(|request| match (is_constrained(request), request["think"] == true) {
            (true, false) => say(r#"{"answer": "42"}"#),
            (true, true) => say(r#"{"answer": "41"}"#),
            (false, _) => say("41"),
        });
        world.model.script(vec![reply; 200]);
        world
    }

    fn is_constrained(request: &Value) -> bool {
        request["format"]["anyOf"].is_array()
    }

    fn tune(world: &World, model: &str, flags: &[&str]) -> Run {
        world.space(&[&["eval", "--tune", ".", "--model", model], flags].concat()).exits(0)
    }

    /// What an ordinary job now sends.
    fn next_request(world: &World, model: &str) -> Value {
        world.space(&["ask", "Six times seven?", "--model", model]).exits(0);
        world.model.requests().pop().unwrap()
    }

    fn profiles(world: &World) -> Vec<std::path::PathBuf> {
        world.config.join("profiles").read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn the_best_is_saved_for_that_model_alone_and_its_sampling_stays() {
        let world = picky_world(&["completion", "tools", "thinking"]);
        let before = next_request(&world, QWEN);
        let run = tune(&world, QWEN, &["--json", "--yes"]);
        let summary = |row: &Value| json!([row["protocol"], row["think"], row["solved"], row["tasks"], row["stopped"]]);
        let expected = json!([
            ["native", true, 0, 2, null],
            [null, null, 0, 2, null],
            ["native", false, 0, 2, null],
            ["fence", false, 0, 2, null],
            ["constrained", false, 2, 2, null],
            ["fence", true, 0, 1, "can't win"],
            ["constrained", true, 0, 1, "can't win"],
        ]);
        assert_eq!(run.events("candidate").iter().map(summary).collect::<Value>(), expected);
        assert_eq!(json!([run.events("best")[0]["saved"]]), json!(profiles(&world)));
        assert!(!run.stderr.contains("outranks"));

        let after = next_request(&world, QWEN);
        assert!(is_constrained(&after));
        assert_eq!(json!([before["think"], after["think"], after["options"]["top_k"]]), json!([true, false, 20]));
        assert_eq!(after["options"]["temperature"], before["options"]["temperature"]);
        for other in ["qwen3:8b-q8_0", "qwen3-8b", "someone/qwen3:8b"] {
            assert!(!is_constrained(&next_request(&world, other)), "{other}");
        }
        world.space(&["modules", "check"]).exits(0);
    }

    #[test]
    fn only_what_the_model_can_use_is_tried_and_nothing_is_saved_unasked() {
        let world = picky_world(&["completion"]);
        let run = tune(&world, MODEL, &[]).says("at most 8 min").says("add --yes");
        let rows = Vec::from_iter(run.stdout.lines().skip(1).map(|line| &line[..39]));
        let expected = [
            "agent     fence        -         0 of 2",
            "guided    -            -         0 of 2",
            "agent     constrained  -         2 of 2",
        ];
        assert_eq!(rows, expected);
        assert!(profiles(&world).is_empty());
    }

    #[test]
    fn a_tie_keeps_the_current_settings() {
        let world = World::new();
        let run = world.space(&["eval", "--tune", "--model", MODEL, "--yes", "--json"]).exits(0);
        assert_eq!(run.events("candidate")[0]["tasks"], 3);
        assert_eq!(
            run.events("best")[0]["candidate"],
            json!({"workflow": "agent", "protocol": "native", "think": null})
        );
        run.says("the current settings stay");
        assert!(profiles(&world).is_empty());
    }

    #[test]
    fn any_name_gets_its_profile_and_an_earlier_file_is_kept() {
        let (world, name) = (picky_world(&["completion"]), "../Größe \"]]/x_test");
        tune(&world, name, &["--yes"]);
        assert!(is_constrained(&next_request(&world, &format!("{name}:latest"))));
        let profile = world.write(&profiles(&world)[0], "return { window = 4096 }");
        tune(&world, name, &["--yes"]).says("keep the old one as");
        let backup = profiles(&world).into_iter().find(|path| *path != profile).unwrap();
        assert_eq!(world.read(backup).unwrap(), "return { window = 4096 }");
        assert!(is_constrained(&next_request(&world, name)));
    }

    #[test]
    fn a_person_is_asked_and_told_of_a_setting_that_outranks_the_profile() {
        let world = picky_world(&["completion"]);
        world.user_file("config.toml", "tool_protocol = 'fence'");
        let terminal = world.terminal(&["sh", "-c", "\"$0\" eval --tune a.toml --model \"$1\"; read _", BINARY, MODEL]);
        terminal.shows("[Y/n]");
        assert!(profiles(&world).is_empty());
        terminal.pause().press(&["y", "Enter"]).shows("config.toml outranks");
        assert_eq!(profiles(&world).len(), 1);
    }

    #[rstest]
    fn flags_that_contradict_tuning_are_wrong_usage(
        #[values(["--tune", "--think=on"], ["--tune", "--held-out"], ["--minutes", "1"])] flags: [&str; 2],
    ) {
        World::new().space(&[&["eval"], &flags[..]].concat()).exits(2).says("--tune");
    }
}
