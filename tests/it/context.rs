//! What goes into the window, how room is made, plans and notes.

use rstest::rstest;

use crate::support::*;

fn small_window() -> World {
    let world = World::new();
    world.model.state().show["model_info"]["llama.context_length"] = 4096.into();
    world
}

#[test]
fn flags_mentions_and_instructions_are_attached() {
    let world = World::new();
    for name in ["flag.txt", "a café.txt", "changed.txt", "mention.txt", ".env"] {
        world.write(name, format!("text of {name}\n"));
    }
    world.write("AGENTS.md", "\u{feff}house rule\r\n");
    world.commit();
    world.write("changed.txt", "after\n");
    let prompt = "See @mention.txt, @\"a café.txt\" and @.env; mail me@example.com.";
    world.space_piped(&["ask", prompt, "--file", "flag.txt", "--diff"], "piped text").says("Not attached: .env");
    let sent = text_of(&world.model.requests()[0]);
    for text in
        ["text of flag.txt", "text of mention.txt", "text of a café.txt", "+after", "house rule\n", "piped text"]
    {
        assert!(sent.contains(text), "no {text} in {sent}");
    }
    assert!(!sent.contains("text of .env"));
}

#[test]
fn a_long_result_keeps_its_ends_and_the_rest_can_be_read() {
    let world = small_window();
    world.user_file(
        "tools/long.lua",
        lua_tool("local t = {} for i = 1, 5000 do t[i] = 'é' .. i end return table.concat(t, '\\n')", ""),
    );
    let read_on = decide(|request| {
        let offset: usize =
            text_of(request).split("offset=").last().unwrap().split(')').next().unwrap().parse().unwrap();
        call("read_result", json!({"id": "c1", "offset": offset}))
    });
    world.ask([call("long", json!({})), read_on], &[]).ok();
    let requests = world.model.requests();
    let last =
        |index: usize| requests[index]["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    assert!(last(1).starts_with("é1\n") && last(1).ends_with("é5000") && last(1).len() < 4300);
    let shown = last(1).lines().take_while(|line| line.starts_with('é')).count();
    assert!(last(2).starts_with(&format!("é{}\n", shown + 1)), "{}", last(2));
}

#[test]
fn compaction_keeps_the_request_and_every_request_fits() {
    let world = small_window();
    world.user_file("tools/page.lua", lua_tool("return ('page ' .. args.n .. ' '):rep(300)", ""));
    let count = std::sync::atomic::AtomicU32::new(0);
    let step = decide(move |request| {
        match count.fetch_add(u32::from(request["tools"].is_array()), std::sync::atomic::Ordering::Relaxed) {
            _ if request["tools"].is_null() => say("Pages were read."),
            40.. => say("All read."),
            n => call("page", json!({ "n": n })),
        }
    });
    world.ask(vec![step; 99], &[]).says("results were dropped").says("was summarised").ok();
    let requests = world.model.requests();
    assert!(
        requests.iter().all(|request| json!([request["messages"], request["tools"]]).to_string().len() / 4 <= 4096)
    );
    let last = text_of(requests.last().unwrap());
    assert!(last.contains("Pages were read.") && last.contains("Do the job."), "{last}");
    world.ask([], &["--continue"]).ok();
    assert!(text_of(world.model.requests().last().unwrap()).contains("Pages were read."));
}

#[test]
fn what_cannot_fit_is_cut_aloud_or_refused() {
    let (world, long) = (small_window(), "a line of a log\n".repeat(5000));
    world.space_piped(&["ask", "Why?"], &long).says("Piped input doesn't fit").ok();
    world.space_piped(&["ask"], &long).says("raise `window`").exits(1);
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn an_overflow_that_the_server_reports_leads_to_compaction() {
    let world = small_window();
    world.write("a.txt", "1234567890\n".repeat(300));
    let script = [
        call("read_file", json!({"path": "a.txt"})),
        call("list_files", json!({})),
        refuse(400, "the input length exceeds the context length"),
    ];
    world.ask(script, &[]).says("The window was full").ok();
}

fn plan_script() -> [Reply; 5] {
    let write = |path: &str| call("write_file", json!({"path": path, "content": "x\n"}));
    [write("early.txt"), say("1. Write a.txt\n2. Write b.txt"), write("a.txt"), say("One."), write("b.txt")]
}

#[test]
fn a_complex_request_is_planned_then_done_step_by_step() {
    let world = World::new();
    world.model.script(plan_script());
    let run = world.space(&["ask", "Refactor the parser.", "--allow-edit", "--json"]).exits(0);
    assert_eq!(["early.txt", "a.txt", "b.txt"].map(|path| world.read(path).is_some()), [false, true, true]);
    let done = |plan: Value| plan["steps"].as_array().unwrap().iter().filter(|step| step["done"] == true).count();
    assert_eq!(run.events("plan").into_iter().map(done).collect::<Vec<_>>(), [0, 1, 2]);
}

#[rstest]
#[case::unapproved(&["ask", "Refactor the parser."], 3)]
#[case::forced(&["ask", "Fix the typo.", "--plan", "--yes"], 0)]
fn a_plan_that_nobody_approved_changes_nothing(#[case] arguments: &[&str], #[case] code: i32) {
    let world = World::new();
    world.model.script(plan_script());
    assert_eq!(world.space(arguments).exits(code).stdout, "1. Write a.txt\n2. Write b.txt\n");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[rstest]
#[case("Build a small todo app", true)]
#[case("Create a new web server with two routes", true)]
#[case("Split utils.py into three modules", true)]
#[case("Update main.py, util.py and test_main.py to use logging", true)]
#[case("Write a function for the app that adds numbers", false)]
#[case("Why did they refactor this?", false)]
#[case("Change the port to 80 in config.py", false)]
fn only_a_complex_request_gets_a_plan(#[case] prompt: &str, #[case] planned: bool) {
    let world = World::new();
    world.space(&["ask", prompt]);
    assert_eq!(text_of(&world.model.requests()[0]).contains("numbered plan"), planned);
}

#[test]
fn a_note_reaches_later_conversations_and_stays_out_of_the_project() {
    let world = World::new();
    world.ask([call("remember", json!({"note": "Use\ntabs."}))], &[]).says("Remembered").ok();
    world.ask([], &[]).ok();
    let noted: Vec<_> =
        world.model.requests().iter().map(|r| r["messages"][0].to_string().contains("- Use tabs.")).collect();
    assert_eq!((noted, world.git(&["status", "--porcelain"])), (vec![false, false, true], String::new()));
    world.tool("remember", json!({"note": "x".repeat(2000)})).says("1500 bytes").exits(1);
}

#[test]
fn a_long_file_is_read_in_parts_that_fit_the_window() {
    let world = small_window();
    world.write("a.txt", "0123456789\n".repeat(1000));
    world.ask([call("read_file", json!({"path": "a.txt"}))], &[]).ok();
    let sent = text_of(&world.model.requests()[1]);
    assert!(sent.contains("Read on with offset=355") && !sent.contains("left out"), "{sent}");
}
