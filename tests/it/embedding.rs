//! The Rust API.

use std::time::Duration;

use space::{Agent, Builder, Decision, Event, Reason, Tool};

use crate::support::*;

fn builder(world: &World) -> Builder {
    let folders = [("XDG_CONFIG_HOME", world.config.parent()), ("XDG_DATA_HOME", world.data.parent())];
    let builder = world.env.iter().fold(Agent::builder(), |builder, (name, value)| builder.env(name, value));
    folders
        .iter()
        .fold(builder, |builder, (name, path)| builder.env(*name, path.unwrap().to_str().unwrap()))
        .folder(&world.project)
}

async fn results(agent: &mut Agent) -> Vec<String> {
    let (mut turn, mut results) = (agent.ask("Go.").await, Vec::new());
    while let Some(event) = turn.next().await {
        if let Event::ToolResult { output, .. } = event {
            results.push(output);
        }
    }
    results
}

#[cfg_attr(windows, ignore = "needs the sandbox")]
#[tokio::test(flavor = "current_thread")]
async fn agents_in_one_process_share_nothing() {
    let (one, two) = (World::new(), World::new());
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let double = Tool::new("mine", "It's \"double\" ]] é", schema, |arguments| {
        Ok((arguments["n"].as_i64().unwrap() * 2).to_string())
    });
    let mut first = builder(&one).tool(double).build().unwrap();
    let mut second = builder(&two).tool(Tool::lua("mine", lua_tool("return 'from Lua'", ""))).build().unwrap();
    one.model.script([call("mine", json!({"n": "21"})), call("run_command", json!({"command": "pwd"}))]);
    two.model.script([call("mine", json!({}))]);
    let (from_first, from_second) = tokio::join!(results(&mut first), results(&mut second));
    assert_eq!((from_first[0].as_str(), from_second), ("42", vec!["from Lua".to_owned()]));
    assert!(from_first[1].contains(one.project.to_str().unwrap()), "{from_first:?}");
    assert!(one.model.requests()[0]["tools"].to_string().contains(r#"It's \"double\" ]] é"#));
}

#[tokio::test(flavor = "current_thread")]
async fn the_callback_answers_the_gate() {
    let world = World::new();
    let script = [
        call("write_file", json!({"path": "a", "content": "x\n"})),
        call("run_command", json!({"command": "touch b"})),
    ];
    world.model.script(script.clone());
    assert_eq!(builder(&world).build().unwrap().ask("Go.").await.finish().await, Reason::Denied);
    assert_eq!(world.read("a"), None);

    world.model.script(script);
    let decide = async |asked: space::Approval| match asked.command() {
        Some(line) => Decision::Deny(format!("not {line}")),
        None if asked.edit().is_some() && asked.to_string().contains("+x") => Decision::Allow,
        None => Decision::Deny(String::new()),
    };
    assert_eq!(
        results(&mut builder(&world).approve(decide).build().unwrap()).await[1],
        "The user said no: not touch b"
    );
    assert_eq!((world.read("a").as_deref(), world.read("b")), (Some("x\n"), None));
}

#[tokio::test(flavor = "current_thread")]
async fn a_turn_is_cancelled_by_asking_or_by_dropping_it() {
    let (world, slow) = (World::new(), Reply { pause: Duration::from_secs(600), ..say("Endless") });
    world.model.script([slow.clone(), slow]);
    let mut agent = builder(&world).build().unwrap();
    for is_dropped in [false, true] {
        let mut turn = agent.ask("Talk.").await;
        while !matches!(turn.next().await.unwrap(), Event::Text { .. }) {}
        if !is_dropped {
            turn.cancel();
            assert_eq!(turn.finish().await, Reason::Interrupted);
        }
    }
    assert_eq!(agent.ask("Stop.").await.finish().await, Reason::Done);
}

#[test]
fn a_broken_tool_fails_the_build() {
    let error = builder(&World::new()).tool(Tool::lua("bad", "\nreturn = 1")).build().err().unwrap();
    assert!(error.to_string().starts_with("bad.lua:2"), "{error}");
}

#[test]
fn the_example_runs() {
    let world = World::new();
    world.model.script([call("clock", json!({})), say("Noon.")]);
    let program = std::path::Path::new(BINARY).with_file_name("examples/embed");
    let output = world.command(program.to_str().unwrap()).output().expect("build it first: cargo build --examples");
    assert_eq!(Run::from(output).says("clock: 1").ok(), "Noon.");
}
