//! Workflows that last: steps, waits and resuming.

use std::process::Stdio;

use rstest::rstest;

use crate::support::*;

/// Each step appends its name to a file. A file `hang-NAME` makes it hang before that, and `rest-NAME` after the step.
const STEPS: &str = r#"
local function hang_if(file)
  if space.fs.info(file) then
    space.fs.write("hanging", "")
    space.sleep(600)
  end
end
return {
  risk = { "filesystem-write", "shell" },
  run = function(job)
    local step, results = space.workflow.step, {}
    local function named(name, work)
      results[#results + 1] = step(name, function()
        hang_if("hang-" .. name)
        return work()
      end)
      hang_if("rest-" .. name)
    end
    named("tool", function() return space.tools.call("append_to_file", { path = "log", content = "tool\n" }) and "t" end)
    named("command", function() return space.process.run("echo command >> log; printf c").stdout end)
    named("agent", function() return space.agent.run({ prompt = job.prompt }) end)
    return table.concat(results, " ")
  end,
}"#;

fn run_id(world: &World) -> String {
    let listed: Value = serde_json::from_str(&world.space(&["workflow", "list", "--json"]).ok()).unwrap();
    listed["runs"][0]["id"].as_str().unwrap().into()
}

fn kill_at(world: &World, marker: &str) -> String {
    world.user_file("workflows/steps.lua", STEPS);
    world.model.script([call("append_to_file", json!({"path": "log", "content": "agent\n"})), say("a")]);
    let marker = world.write(marker, "");
    let mut command = world.command(BINARY);
    let mut child = command.args(["workflow", "run", "steps", "Go.", "--yes"]).stderr(Stdio::null()).spawn().unwrap();
    let reached = soon(|| world.read("hanging").is_some());
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(reached);
    std::fs::remove_file(marker).unwrap();
    run_id(world)
}

#[rstest]
fn a_run_killed_at_any_step_resumes_to_the_same_result(
    #[values("tool", "command", "agent")] step: &str,
    #[values("hang", "rest")] when: &str,
) {
    let world = World::new();
    let id = kill_at(&world, &format!("{when}-{step}"));
    let mut resume = vec!["workflow", "resume", &id, "--yes"];
    if when == "hang" {
        world.space(&["workflow", "show", &id]).says(&format!("└ … {step}"));
        world.space(&resume).says(&format!("\"{step}\" stopped in the middle")).exits(3);
        resume.push("--retry");
    }
    assert_eq!(world.space(&resume).ok(), "t c a\n");
    assert_eq!(world.read("log").unwrap(), "tool\ncommand\nagent\n");
    world.space(&resume).says("has finished").exits(1);
}

#[test]
fn a_cut_step_can_be_skipped_and_a_changed_file_is_announced() {
    let world = World::new();
    let id = kill_at(&world, "hang-command");
    world.user_file("workflows/steps.lua", format!("-- changed\n{STEPS}"));
    assert_eq!(world.space(&["workflow", "resume", &id, "--yes", "--skip"]).says("has changed since").ok(), "t a\n");
    world.space(&["undo"]).ok();
    assert_eq!(world.read("log").unwrap(), "tool\n");
}

#[rstest]
#[case::read_again(true, "as before", "whole")]
#[case::changed_since(true, "changed", "masked")]
#[case::not_repeatable(false, "as before", "masked")]
fn a_secret_in_a_steps_result_is_not_stored(#[case] repeatable: bool, #[case] note: &str, #[case] resumed: &str) {
    const WORKFLOW: &str = r#"return { risk = "filesystem-read", run = function()
      local text = space.workflow.step("read", function() return space.fs.read("notes") end, { repeatable = REPEATABLE })
      local state = (text:find("ghp_") and "whole" or "masked") .. text:match(" .*")
      space.workflow.input("wait", state)
      return state
    end }"#;
    let world = World::new();
    let token = ["ghp_", "u8jzPde0IgxLd6GncfBAepfJBd0Kh8oOOL8d"].concat();
    world.user_file("workflows/keep.lua", WORKFLOW.replace("REPEATABLE", &repeatable.to_string()));
    world.write("notes", format!("{token} as before"));
    world.space(&["workflow", "run", "keep", "@notes"]).says("whole as before").exits(3);
    let id = run_id(&world);
    let log = std::fs::read_to_string(world.data.join(format!("conversations/{id}.jsonl"))).unwrap();
    assert!(log.contains("[secret-") && !log.contains(&token), "{log}");

    world.write("notes", format!("{token} {note}"));
    let run = world.space(&["workflow", "resume", &id, "--answer", "go"]);
    let run = if resumed == "masked" { run.says("held a secret") } else { run };
    assert_eq!(run.ok(), format!("{resumed} as before\n"));
}

#[test]
fn a_step_that_nobody_approved_waits_to_be_tried_again() {
    let world = World::new();
    world.user_file("workflows/steps.lua", STEPS);
    world.space(&["workflow", "run", "steps", "Go.", "--allow-edit"]).says("\"command\" needs an approval").exits(3);
    assert!(world.space(&["workflow", "show", &run_id(&world)]).ok().starts_with("steps: waiting\n"));
    world.space(&["workflow", "resume", &run_id(&world), "--yes"]).says("--retry").exits(3);
    assert_eq!(world.space(&["workflow", "resume", &run_id(&world), "--retry", "--yes"]).ok(), "t c Done.\n");
}

#[test]
fn a_version_1_run_is_answered_later_without_a_model() {
    let world = World::new();
    world.write(
        world.data.join("conversations/20261225-120000-abc123.jsonl"),
        include_str!("../fixtures/workflow-run-v1.jsonl"),
    );
    let source = "return { run = function(job)
      local flow = space.workflow
      local _, caught = pcall(flow.step, 'fail', error)
      local none, count = flow.step('count', error)
      return ('%s %s %s %d %s'):format(job.prompt, caught:match('boom'), none, count, flow.input('name', 'Which name?'))
    end }";
    world.user_file("workflows/greet.lua", source);
    let drawn = "greet: waiting\n├ ✗ fail                 boom\n├ ✓ count                2\n└ ? name                 Which name?\n";
    assert_eq!(world.space(&["workflow", "show", "abc123"]).ok(), drawn);
    world.space(&["workflow", "resume", "abc123", "--yes"]).says("--answer TEXT").exits(3);
    assert_eq!(world.space(&["workflow", "resume", "abc123", "--answer", "plum"]).ok(), "hello boom nil 2 plum\n");
    assert!(world.model.state().fetched.is_empty());
}

#[test]
fn a_runaway_step_is_stopped() {
    let world = World::new();
    let source =
        "return { timeout = 0.3, run = function() space.workflow.step('spin', function() while true do end end) end }";
    world.user_file("workflows/spin.lua", source);
    world.space(&["workflow", "run", "spin"]).says("timed out").exits(1);
}

#[test]
fn an_error_in_a_step_names_its_line_once() {
    let world = World::new();
    let source = "return { run = function()\n space.workflow.step('a', function()\n error('boom') end) end }";
    world.user_file("workflows/fail.lua", source);
    let run = world.space(&["workflow", "run", "fail"]).says("fail.lua:3: boom").exits(1);
    assert_eq!(run.stderr.matches("fail.lua").count(), 1, "{}", run.stderr);
}

fn staged_world() -> World {
    let world = World::new();
    world.write("a.py", "x = 1\n");
    world.git(&["add", "a.py"]);
    world
}

#[cfg_attr(windows, ignore = "needs the sandbox")]
#[test]
fn commit_waits_for_a_yes_and_commits_what_was_staged() {
    let world = staged_world();
    world.model.script([say(r#"{"message": "Add x"}"#)]);
    world.space(&["workflow", "run", "commit"]).says("Add x").says("--answer yes").exits(3);
    world.space(&["workflow", "resume", &run_id(&world), "--answer", "maybe"]).says("has to be yes or no").exits(3);
    world.space(&["workflow", "resume", &run_id(&world), "--answer", "y", "--allow-run"]).ok();
    assert_eq!((world.git(&["log", "--format=%s"]).as_str(), world.model.requests().len()), ("Add x\n", 1));
    world.space(&["workflow", "run", "commit"]).says("Nothing is staged").exits(1);
}

#[cfg_attr(windows, ignore = "needs the sandbox")]
#[test]
fn commit_refuses_when_more_was_staged_during_the_wait() {
    let world = staged_world();
    world.model.script([say(r#"{"message": "Add x"}"#)]);
    world.space(&["workflow", "run", "commit"]).exits(3);
    world.write("b.py", "");
    world.git(&["add", "b.py"]);
    world.space(&["workflow", "resume", &run_id(&world), "--answer", "yes", "--yes"]).says("has changed").exits(1);
}

#[test]
fn review_reads_the_staged_diff() {
    let world = staged_world();
    world.model.script([say("x is unused.")]);
    assert_eq!(world.space(&["workflow", "run", "review"]).ok(), "## a.py\n\nx is unused.\n");
    assert!(text_of(&world.model.requests()[0]).contains("+x = 1"));
}

#[cfg_attr(windows, ignore = "needs the sandbox")]
#[test]
fn fix_tests_goes_on_until_they_pass() {
    let world = World::new();
    world.write("add.py", "def add(a, b):\n    return a - b\n");
    world.write("test_add.py", "from add import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n");
    world.model.script([
        say("No idea."),
        call("edit_file", json!({"path": "add.py", "old_text": "a - b", "new_text": "(a + b)"})),
    ]);
    assert_eq!(world.space(&["workflow", "run", "fix-tests", "--allow-edit"]).ok(), "The tests pass now.\n");
    world.space(&["workflow", "show", &run_id(&world)]).says("fix (2)").says("└ ✓ test (3)");
}
