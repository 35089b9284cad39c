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

/// What a perfect model would send.
fn solve(task: &Value) -> Vec<Reply> {
    let solution = task["solution"].as_str().unwrap();
    if task["answer"].is_string() {
        return vec![say(solution)];
    }
    vec![call("run_command", json!({"command": solution})), say("Done.")]
}

#[rstest]
fn built_in_tasks_fail_untouched_and_pass_with_their_solution(#[values(&[][..], &["--held-out"])] set: &[&str]) {
    let world = World::new();
    let tasks = export(&world, set);
    let names_with = |solved: bool| -> Vec<Value> {
        let rows = eval(&world, &[set, &["--json"]].concat()).exits(0).events("task");
        assert_eq!(rows.len(), tasks.len());
        rows.iter().filter(|row| row["solved"] == solved).map(|row| row["name"].clone()).collect()
    };
    assert_eq!(json!(names_with(true)), json!([]), "solved by doing nothing");
    world.model.script(tasks.iter().flat_map(solve));
    assert_eq!(json!(names_with(false)), json!([]), "not solved by the solution");
}

#[rstest]
fn no_built_in_answer_matches_an_echo_or_a_dump(#[values(&[][..], &["--held-out"])] set: &[&str]) {
    let world = World::new();
    world.write("tasks.json", json!(export(&world, set)).to_string());
    let script = "import json, re
questions = [task for task in json.load(open('tasks.json')) if 'answer' in task]
assert questions
for task in questions:
    for text in [task['prompt'], *task['files'].values()]:
        assert not re.search(task['answer'], text[-1500:]), task['name']";
    Run::from(world.command("python3").args(["-c", script]).output().unwrap()).exits(0);
}

#[test]
fn both_sets_cover_the_same_kinds_with_different_tasks() {
    let world = World::new();
    let (tuning, held_out) = (export(&world, &[]), export(&world, &["--held-out"]));
    let all = |tasks: &[Value], field: &str| -> std::collections::BTreeSet<String> {
        tasks.iter().map(|task| task[field].to_string()).collect()
    };
    assert_eq!(all(&tuning, "kind"), all(&held_out, "kind"));
    assert!(all(&tuning, "prompt").is_disjoint(&all(&held_out, "prompt")));
    assert_eq!(all(&export(&world, &["--only", "git"]), "kind"), ["\"git\"".to_owned()].into());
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
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\nfiles = { '../out' = '' }", "no file of the project")]
#[case("version = 1\nprompt = 'Hi'\nanswer = 'a'\nuncommitted = { '.git/config' = '' }", "no file of the project")]
fn a_bad_task_is_named_before_anything_runs(#[case] text: &str, #[case] message: &str) {
    let world = World::new();
    world.write("a.toml", QUESTION);
    world.write("bad.toml", text);
    eval(&world, &["."]).exits(1).says("bad.toml").says(message);
    assert!(world.model.requests().is_empty());
}
