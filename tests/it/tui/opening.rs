//! What the TUI does as it opens: it warms the model up, and offers what is missing.

use serde_json::{Value, json};

use crate::support::*;

/// The warm-up, and then the request that a first prompt makes.
fn first_requests(world: &World, flags: &[&str]) -> [Value; 2] {
    let terminal = world.tui(flags);
    assert!(soon(|| world.model.was_fetched("/api/chat")));
    terminal.enter("What is a monad?").shows("Done.");
    let fetched = world.model.state().fetched.clone();
    let chats = fetched.iter().filter(|(path, _)| path == "/api/chat");
    let bodies = chats.map(|(_, text)| serde_json::from_str(text.split_once("\r\n\r\n").unwrap().1).unwrap());
    bodies.collect::<Vec<Value>>().try_into().unwrap()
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
fn ctrl_c_at_the_offer_of_a_missing_model_quits() {
    let world = World::new();
    world.model.page("/api/tags", 200, &[], r#"{"models": []}"#);
    world.model.page("/api/show", 404, &[], r#"{"error": "model 'x' not found"}"#);
    let script = r#"trap : INT; "$@"; echo "status=$?"; read x"#;
    let terminal = world.terminal(&["sh", "-c", script, "sh", BINARY, "--model", MODEL]);
    terminal.shows("Download it?").press(&["C-c"]).shows("status=130");
    assert!(!world.model.was_fetched("/api/pull"));
}
