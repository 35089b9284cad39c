//! Hooks: refusing, rewriting, adding context, and failing closed.

use rstest::rstest;

use crate::support::*;

fn with_hook(handlers: &str) -> World {
    let world = World::new();
    world.user_file("hooks/guard.lua", format!("return {{ {handlers} }}"));
    world
}

fn write_a() -> Reply {
    call("write_file", json!({"path": "a.txt", "content": "x"}))
}

#[rstest]
#[case::refusal("before_tool = function() return false, 'frozen' end", "Refused by the hook guard: frozen")]
#[case::no_reason("before_tool = function() return false end", "Refused by the hook guard.")]
#[case::error("before_tool = function() error('frozen') end", "guard.lua:1: frozen")]
#[case::runaway("timeout = 0.2, before_tool = function() while true do end end", "timed out")]
#[case::over_its_ceiling("before_tool = function() space.fs.list() end", "guard may not do this")]
#[case::unclear_verdict("before_tool = function() return 'no' end", "must return nothing")]
#[case::unknown_change("before_tool = function() return { deny = true } end", "can't return `deny`")]
#[case::syntax("before_tool = function(", "a hook doesn't load")]
#[case::misspelt("before_tools = function() return false end", "did you mean `before_tool`?")]
#[case::unreadable("\0", "a hook doesn't load")]
fn a_guard_fails_closed(#[case] handlers: &str, #[case] message: &str) {
    let world = with_hook(handlers);
    world.ask([write_a()], &["--yes", "--json"]).says(message);
    world.tool("write_file", json!({"path": "a.txt", "content": "x"})).exits(1).says(message);
    assert_eq!(world.read("a.txt"), None);
}

#[test]
fn a_call_from_another_tool_is_guarded_and_a_hook_does_not_set_itself_off() {
    let world = with_hook(
        "risk = 'filesystem-read', before_tool = function(call)
           local frozen = space.tools.call('read_file', { path = 'FROZEN' })
           if call.name == 'inner' then return false, frozen end
         end",
    );
    world.write("FROZEN", "until-monday");
    world.user_file("tools/inner.lua", lua_tool("return 'ran'", ""));
    world.user_file("tools/outer.lua", lua_tool("return space.tools.call('inner')", ""));
    world.tool("outer", json!({})).exits(1).says("Refused by the hook guard").says("until-monday");
}

#[test]
fn arguments_and_results_are_rewritten_in_the_order_of_names() {
    let world = with_hook(
        "before_tool = function(call) return { arguments = { path = call.arguments.path .. '.txt' } } end,
         after_tool = function(result) return { output = result.output:gsub('secret', '***'), context = 'one' } end",
    );
    world.user_file(
        "hooks/later.lua",
        "return { after_tool = function(it) return { context = it.arguments.path } end }",
    );
    world.write("a.txt", "a secret");
    let output = world.tool("read_file", json!({"path": "a"})).ok();
    assert!(output.contains("a ***") && output.ends_with("\n\none\n\na.txt\n"), "{output}");
}

#[test]
fn a_failing_after_tool_withholds_the_result() {
    let world = with_hook("after_tool = function() error('broken') end");
    world.write("a.txt", "a secret");
    let run = world.tool("read_file", json!({"path": "a.txt"})).exits(1).says("ran, but its result is withheld");
    assert!(!format!("{run:?}").contains("a secret"));
}

#[test]
fn added_context_is_recorded_once_and_keeps_the_prefix() {
    let world = with_hook(
        "conversation_start = function(it) return { context = it.resumed and 'back-again' or 'first-time' } end,
         turn_start = function(turn) return { prompt = turn.prompt .. ' Quickly.' } end,
         before_request = function() return { context = 'same-note' } end",
    );
    world.ask([call("list_files", json!({}))], &[]).ok();
    world.ask([], &["--continue"]).ok();
    let requests = world.model.requests();
    for pair in requests.windows(2) {
        let [before, after] = [0, 1].map(|index| pair[index]["messages"].as_array().unwrap());
        assert_eq!(before[..], after[..before.len()]);
    }
    let text = text_of(&requests[2]);
    let counts = ["first-time", "back-again", "same-note", "Do the job. Quickly."].map(|it| text.matches(it).count());
    assert_eq!(counts, [1, 1, 1, 2], "{text}");
}

#[rstest]
fn a_refused_turn_makes_no_request(
    #[values("conversation_start", "turn_start", "before_request")] moment: &str,
    #[values("return false, 'not-today'", "not-today")] body: &str,
) {
    let world = with_hook(&format!("{moment} = function() {body} end"));
    world.ask([], &[]).exits(1).says("Refused");
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_modules_own_question_to_the_model_is_guarded() {
    let world = with_hook("before_request = function(it) return false, 'saw ' .. it.messages[1].content end");
    world.user_file("tools/wonder.lua", lua_tool("return space.model.ask({ prompt = 'why' })", ""));
    world.tool_with("wonder", json!({}), &["--model", MODEL]).exits(1).says("saw why");
}

#[test]
fn the_end_of_a_turn_can_ask_for_more_but_not_for_ever() {
    let world = with_hook(
        "turn_end = function(turn) return turn.answer ~= 'Tested.' and { follow_up = 'Test it.' } or nil end,
         conversation_end = function() print('goodbye') end",
    );
    assert_eq!(world.ask([say("Written."), say("Tested.")], &[]).says("goodbye").ok(), "Tested.\n");
    assert!(text_of(&world.model.requests()[1]).ends_with("Test it.\n"));
    let run = world.ask([], &["--json"]).exits(3).says("after 3 follow-ups");
    assert!(run.stdout.lines().last().unwrap().contains("\"done\""));
}

#[test]
fn a_hook_that_breaks_in_mid_turn_keeps_its_last_good_version() {
    let world = with_hook("before_tool = function(call) return call.name ~= 'write_file', 'frozen' end");
    let path = world.config.join("hooks/guard.lua");
    let break_it = decide(move |_| {
        std::fs::write(&path, "return {").unwrap();
        call("list_files", json!({}))
    });
    let results = world.ask([break_it, write_a()], &["--yes", "--json"]).events("tool_result");
    assert_eq!([&results[0]["ok"], &results[1]["output"]], [&json!(true), &json!("Refused by the hook guard: frozen")]);
}
