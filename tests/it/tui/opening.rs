//! What the TUI does while it waits for the user: it fills the server's cache, and offers what is missing.

use serde_json::{Value, json};

use crate::support::*;

/// The bodies of the requests to the model, warm-ups among them.
fn chats(world: &World) -> Vec<Value> {
    let fetched = world.model.state().fetched.clone();
    let chats = fetched.iter().filter(|(path, _)| path == "/api/chat");
    chats.map(|(_, text)| serde_json::from_str(text.split_once("\r\n\r\n").unwrap().1).unwrap()).collect()
}

/// The warm-up, and then the request that a first prompt makes.
fn first_requests(world: &World, flags: &[&str]) -> [Value; 2] {
    let terminal = world.tui(flags);
    assert!(soon(|| world.model.was_fetched("/api/chat")));
    terminal.enter("What is a monad?").shows("Done.");
    chats(world)[..2].to_vec().try_into().unwrap()
}

fn is_read_ahead(warm_up: &Value, next: &Value) -> bool {
    let (start, whole) = (warm_up["messages"].as_array().unwrap(), next["messages"].as_array().unwrap());
    warm_up["options"]["num_predict"] == 1 && warm_up["tools"] == next["tools"] && whole[..whole.len() - 1] == start[..]
}

/// All that decides whether the server keeps the model loaded, and how much of its cache it can use.
fn without_the_question(mut request: Value) -> Value {
    assert_eq!(request["messages"].as_array_mut().unwrap().pop().unwrap()["role"], "user");
    request["options"].as_object_mut().unwrap().remove("num_predict");
    request
}

#[test]
fn the_warm_up_is_the_first_request_but_for_the_question() {
    let world = World::new();
    std::fs::write(world.project.join("AGENTS.md"), "Use tabs.").unwrap();
    let [warm_up, first] = first_requests(&world, &[]);
    assert_eq!(warm_up["options"]["num_predict"], 1);
    assert!(text_of(&warm_up).contains("Use tabs."));
    assert_eq!(without_the_question(warm_up), without_the_question(first));
}

#[test]
fn a_workflow_writes_its_warm_up_from_the_job() {
    let world = World::new();
    world.model.state().show["capabilities"] = json!(["completion", "tools", "thinking"]);
    std::fs::write(world.project.join("AGENTS.md"), "Use tabs.").unwrap();
    world.user_file(
        "workflows/brief.lua",
        r#"return {
          description = "Asks once.",
          warm_up = function(job)
            return { { role = "system", content = job.instructions }, { role = "user", content = "." } }
          end,
          run = function(job) return (space.model.ask({ system = job.instructions, prompt = job.prompt })) end,
        }"#,
    );
    let [warm_up, first] = first_requests(&world, &["--workflow", "brief"]);
    assert!(text_of(&warm_up).contains("Use tabs."));
    assert_eq!(without_the_question(warm_up), without_the_question(first));
}

#[test]
fn the_server_reads_a_call_while_the_user_reads_its_approval() {
    let world = World::new();
    world.model.script([call("write_file", json!({"path": "a.txt", "content": "text\n"}))]);
    let terminal = world.tui(&[]);
    assert!(soon(|| chats(&world).len() == 1));
    terminal.enter("Write a.txt");
    assert!(soon(|| chats(&world).len() == 3));
    terminal.answer("y").shows("Done.");
    let chats = chats(&world);
    assert!(is_read_ahead(&chats[2], &chats[3]), "{chats:#?}");
}

#[test]
fn the_server_reads_the_last_exchange_while_the_user_types() {
    let world = World::new();
    let chat = || say(r#"{"kind": "chat"}"#);
    world.model.script([chat(), say("Hello, Walnut."), chat(), say("You are Walnut.")]);
    let terminal = world.tui(&["--workflow", "guided"]);
    assert!(soon(|| chats(&world).len() == 1));
    terminal.enter("I am Walnut.").shows("Hello, Walnut.");
    assert!(soon(|| chats(&world).len() == 4));
    terminal.enter("Who am I?").shows("You are Walnut.");
    let chats = chats(&world);
    assert!(is_read_ahead(&chats[3], &chats[4]), "{chats:#?}");
}

#[test]
fn ctrl_c_at_the_offer_of_a_missing_model_quits() {
    let world = World::new();
    world.model.page("/api/tags", 200, &[], r#"{"models": []}"#);
    world.model.page("/api/show", 404, &[], r#"{"error": "model 'x' not found"}"#);
    let script = r#"trap : INT; "$@"; echo "status=$?"; read x"#;
    let terminal = world.terminal(&["sh", "-c", script, "sh", BINARY, "--model", MODEL]);
    terminal.shows("Download it?").press(&["C-c"]).shows("status=130");
    assert!(!world.model.was_fetched("/api/pull"));
}
