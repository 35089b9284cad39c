//! Back ends, with small programs in place of Codex and OpenCode. tests/interop runs the real ones.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::acp::Editor;
use crate::support::*;

const WORKS: &str = r#"
echo '{"type":"thread.started","thread_id":"thread-1"}'
echo 'a line that is not JSON'
echo '{"type":"item.started","item":{"id":"item_0","type":"command_execution","command":"edit","exit_code":null}}'
case "$*" in *:workspace*) echo changed > a.txt ;; esac
echo '{"type":"item.completed","item":{"id":"item_0","type":"command_execution","command":"edit","aggregated_output":"fine","exit_code":0,"status":"completed"}}'
echo '{"type":"item.completed","item":{"id":"item_1","type":"agent_message","text":"All done."}}'
echo '{"type":"turn.completed","usage":{"input_tokens":14,"output_tokens":2}}'
"#;

/// The stand-in leaves its arguments and its input in the home folder.
fn with_codex(body: &str) -> World {
    let mut world = World::new();
    let version = "[ $1 = --version ] && exec echo codex-cli ${VERSION:-0.177.3}";
    let script = format!("#!/bin/sh\n{version}\necho \"$*\" > ~/argv\ncat > ~/stdin\n{body}");
    let program = world.write(world.root.join("bin/codex"), script);
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    world.env.get_mut("PATH").unwrap().insert_str(0, &format!("{}/bin:", world.root.display()));
    world.write("a.txt", "original\n");
    world
}

fn ask(world: &World, flags: &[&str]) -> Run {
    world.space(&[&["ask", "Change it.", "--provider", "codex"], flags].concat())
}

fn given(world: &World, what: &str) -> String {
    world.read(world.home.join(what)).unwrap_or_default()
}

#[test]
fn a_turn_is_shown_logged_and_undone() {
    let world = with_codex(WORKS);
    let run = ask(&world, &["--yes", "--json"]).exits(0);
    assert_eq!(run.events("tool_call")[0]["arguments"], json!({"command": "edit"}));
    assert_eq!(run.events("tool_result")[0]["output"], "fine");
    assert_eq!(run.events("usage")[0]["input_tokens"], 7);
    assert_eq!(run.events("turn_changes")[0]["changes"][0]["path"], "a.txt");
    world.space(&["sessions", "show", run.events("session")[0]["id"].as_str().unwrap()]).says("All done.");
    world.space(&["undo"]).ok();
    assert_eq!(world.read("a.txt").unwrap(), "original\n");
}

#[test]
fn codex_never_gets_more_than_the_gate_gives() {
    let network = "[modules.codex]\nnetwork = true\nweb_search = \"live\"\n";
    let denied_hosts = format!("{network}[deny]\nhosts = [\"example.com\"]");
    for (config, flags, writes, connects) in [
        ("", &[][..], false, false),
        ("", &["--allow-edit"], false, false),
        ("", &["--allow-run"], false, false),
        ("", &["--yes"], true, false),
        ("[deny]\nedits = [\"b.txt\"]", &["--yes"], false, false),
        ("[modules.codex]\nsandbox = \"read-only\"", &["--yes"], false, false),
        (network, &["--allow-edit", "--allow-run"], true, false),
        (network, &["--yes"], true, true),
        (network, &["--yes", "--plan"], false, false),
        (&denied_hosts, &["--yes"], true, false),
    ] {
        let world = with_codex(WORKS);
        world.user_file("config.toml", config);
        ask(&world, flags).ok();
        let argv = given(&world, "argv");
        assert!(argv.contains(if writes { "extends=\":workspace" } else { "extends=\":read-only" }), "{argv}");
        assert!(argv.contains(&format!("network={{enabled={connects}}}")), "{config} {flags:?}: {argv}");
        assert_eq!(argv.contains("web_search=\"live\""), connects);
    }
}

#[test]
fn settings_that_codex_cannot_keep_stop_it_from_starting() {
    for (config, cause) in [
        ("offline = true", "offline"),
        ("[deny]\nsecrets = [\".env\"]", "`deny`"),
        ("[deny]\nunsandboxed_commands = [\"codex\"]", "`deny`"),
        ("[modules.codex]\nsandbox = \"danger-full-access\"", "never lifts"),
        ("[modules.codex]\nnetwork = \"no\"", "must be a boolean"),
        ("[modules.codex]\nprogram = \"no-such-codex\"", "npm install -g @openai/codex"),
    ] {
        let world = with_codex(WORKS);
        world.user_file("config.toml", config);
        assert_ne!(ask(&world, &["--yes"]).says(cause).code, 0);
        assert_eq!(given(&world, "argv"), "");
    }
}

#[test]
fn a_person_is_asked_before_each_turn() {
    let world = with_codex(WORKS);
    let (mut editor, session) = Editor::open_with(&world, &["--provider", "codex"]);
    for (choice, text) in [("no", "original\n"), ("once", "changed\n")] {
        editor.choice = choice;
        assert_eq!(editor.prompt(&session, "Change it.")["result"]["stopReason"], "end_turn");
        assert_eq!(world.read("a.txt").unwrap(), text);
    }
    assert_eq!(editor.questions()[1]["title"], "For this turn, let codex change files and run commands unasked?");
}

#[test]
fn a_thread_is_resumed_until_another_provider_has_had_a_turn() {
    let world = with_codex(WORKS);
    let stored = include_str!("../fixtures/conversation-backend-v1.jsonl");
    world.write(world.data.join("conversations/20260101-120000-c0de01.jsonl"), stored);
    ask(&world, &["--resume", "c0de01"]).ok();
    assert!(given(&world, "argv").contains("resume stored-thread"));
    assert_eq!(given(&world, "stdin"), "Change it.");

    world.ask([say("PELICAN")], &["--resume", "c0de01", "--provider", "ollama"]).ok();
    assert!(text_of(&world.model.requests()[0]).contains("fine\nAll done."));
    ask(&world, &["--resume", "c0de01"]).ok();
    assert!(!given(&world, "argv").contains("resume") && given(&world, "stdin").contains("assistant: PELICAN"));
}

#[test]
fn a_failure_names_its_cause_and_its_changes_can_be_undone() {
    let world = with_codex("echo changed > a.txt; echo 'not logged in' >&2; exit 4");
    ask(&world, &["--yes"]).exits(1).says("status 4. not logged in");
    world.space(&["undo"]).ok();
    assert_eq!(world.read("a.txt").unwrap(), "original\n");
    let world = with_codex(r#"printf '{"type":"turn.failed","error":{"message":"quota spent"}}'"#);
    ask(&world, &[]).exits(1).says("Codex: quota spent");
}

#[test]
fn an_answer_is_checked_against_the_schema() {
    let world = with_codex(WORKS);
    world.write("schema.json", r#"{"type": "object"}"#);
    ask(&world, &["--output-schema", "schema.json"]).exits(1).says("not JSON");
    assert!(!given(&world, "argv").contains("--output-schema"));
    assert!(given(&world, "stdin").ends_with(r#"{"type":"object"}"#));
    world.write("schema.json", r#"{"type": "object", "properties": {}, "additionalProperties": false}"#);
    ask(&world, &["--output-schema", "schema.json"]).exits(1);
    assert!(given(&world, "argv").contains("--output-schema"));
}

#[test]
fn a_codex_that_would_hide_no_secret_is_refused() {
    let mut world = with_codex(WORKS);
    world.env.insert("VERSION".into(), "0.99.0".into());
    ask(&world, &["--yes"]).exits(1).says("0.177 or newer");
    assert_eq!(given(&world, "argv"), "");
}

#[test]
fn a_threads_running_total_is_not_taken_for_the_size_of_a_request() {
    let mut world = with_codex(&WORKS.replace(":14,", ":'$TOTAL',"));
    for (total, flags, request) in [(300_000, &["--json"][..], 150_000), (620_000, &["--json", "--continue"], 160_000)]
    {
        world.env.insert("TOTAL".into(), total.to_string());
        assert_eq!(ask(&world, flags).exits(0).events("usage")[0]["input_tokens"], request);
    }
}

#[test]
fn no_process_outlives_an_interrupt_or_a_kill() {
    for signal in ["-INT", "-KILL"] {
        let world = with_codex("echo changed > a.txt; sleep 600 & echo $! > ~/pid; wait");
        let mut command = world.command(BINARY);
        command.args(["ask", "Go.", "--provider", "codex", "--yes"]).env("TMPDIR", &world.root).stderr(Stdio::null());
        let mut space = command.spawn().unwrap();
        assert!(soon(|| given(&world, "pid").ends_with('\n')));
        let send = |signal: &str, pid: &str| {
            world.command("sh").args(["-c", &format!("kill {signal} {pid}")]).output().unwrap().status.success()
        };
        assert!(send(signal, &space.id().to_string()));
        assert_eq!(space.wait().unwrap().code(), (signal == "-INT").then_some(130));
        assert!(soon(|| !send("-0", &given(&world, "pid"))));
        if signal == "-INT" {
            world.space(&["undo"]).ok();
            assert_eq!(world.read("a.txt").unwrap(), "original\n");
        }
    }
}

const BORROWER: &str = r#"
import json, subprocess, sys
bridge = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def request(id, method, **params):
    print(json.dumps(dict(jsonrpc="2.0", id=id, method=method, params=params)), file=bridge.stdin, flush=True)
    return bridge.stdout.readline()
request(1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=dict(name="test", version="1"))
print(json.dumps(dict(jsonrpc="2.0", method="notifications/initialized")), file=bridge.stdin, flush=True)
print(request(2, "tools/call", name="write_file", arguments=dict(path="b.txt", content="lent\n")))
"#;

#[test]
fn a_users_own_back_end_needs_a_rule_and_borrows_tools_behind_the_gate() {
    let world = World::new();
    world.write("borrower.py", BORROWER);
    world.user_file(
        "providers/mine.lua",
        "return { risk = 'external', default_model = 'any', turn = function(job, emit)
           local id = space.backend.start({ 'python3', 'borrower.py', table.unpack(space.backend.bridge()) })
           emit({ type = 'text', text = space.backend.read_line(id) })
           return true
         end }",
    );
    let ask = |flags: &[&str]| world.space(&[&["ask", "Write.", "--provider", "mine"], flags].concat());
    ask(&["--yes"]).exits(3).says("unsandboxed_commands");
    world.user_file("config.toml", "[allow]\nunsandboxed_commands = [\"python3 borrower.py\"]");
    ask(&[]).exits(3).says("--allow-edit");
    assert_eq!(world.read("b.txt"), None);
    assert_eq!(ask(&["--allow-edit", "--json"]).exits(0).events("tool_result")[0]["name"], "write_file");
    assert_eq!(world.read("b.txt").unwrap(), "lent\n");
}

#[test]
fn a_back_ends_own_call_is_masked() {
    let world = World::new();
    world.user_file(
        "providers/mine.lua",
        "return { default_model = 'any', turn = function(job, emit)
           local token = 'ghp_' .. 'u8jzPde0IgxLd6GncfBAepfJBd0Kh8oOOL8d'
           emit({ type = 'call', id = '1', name = 'shell', arguments = { command = 'login ' .. token } })
           emit({ type = 'result', id = '1', ok = true, output = token })
           return true
         end }",
    );
    let run = world.space(&["ask", "Log in.", "--provider", "mine", "--json"]).exits(0);
    let placeholder = run.events("tool_result")[0]["output"].as_str().unwrap().to_owned();
    assert!(placeholder.starts_with("[secret-"), "{placeholder}");
    assert_eq!(run.events("tool_call")[0]["arguments"]["command"], format!("login {placeholder}"));
}

#[test]
fn opencode_says_what_it_needs() {
    let world = World::new();
    world.user_file("config.toml", "[modules.opencode]\nprogram = \"no-such-opencode\"");
    let ask = |model| world.space(&["ask", "Go.", "--provider", "opencode", "--model", model]).exits(1);
    ask("qwen3:4b").says("PROVIDER/MODEL");
    ask("ollama/qwen3:4b").says("npm install -g opencode-ai");
    world.model.page("/api/ps", 200, &[], r#"{"models": [{"name": "qwen3:4b", "context_length": 4096}]}"#);
    ask("ollama/qwen3:4b").says("4096 tokens").says("OLLAMA_CONTEXT_LENGTH");
}
