//! `--image` and `--output-schema`.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const PNG_IN_BASE64: &str = "iVBORw0KGgo=";
const COUNTED: &[&str] = &["--output-schema", "count.json"];

fn with_schema(world: &World) -> Value {
    let properties = json!({"count": {"type": "integer"}});
    let schema =
        json!({"type": "object", "properties": properties, "required": ["count"], "additionalProperties": false});
    world.write("count.json", format!("\u{feff}{schema:#}"));
    schema
}

#[test]
fn every_provider_gets_an_image_in_its_own_form() {
    let (world, url) = (world(), format!("data:image/png;base64,{PNG_IN_BASE64}"));
    world.write("écran 1.jpg", PNG);
    world.model.state().show["capabilities"] = json!(["completion", "vision"]);
    world.model.state().show["model_info"]["general.parameter_count"] = json!(1e9);
    world.space(&["ask", "Look.", "--model", MODEL, "--image", "écran 1.jpg"]).ok();
    assert_eq!(world.model.requests()[0]["messages"][1]["images"], json!([PNG_IN_BASE64]));

    responds(&world.model, "Seen.", &[]);
    ask(&world, "openai", "gpt-4o-mini", &["--continue"]).ok();
    assert_eq!(sent(&world.model, RESPONSES)[0]["input"][0]["content"][1]["image_url"], url);
    messages_say(&world.model, "Seen.");
    ask(&world, "anthropic", "m", &["--continue"]).ok();
    assert_eq!(sent(&world.model, MESSAGES)[0]["messages"][0]["content"][0]["source"]["data"], PNG_IN_BASE64);
    ["Seen.", "Blind."].iter().for_each(|text| chat_says(&world.model, text));
    ask(&world, "zai", "glm-4.6v", &["--continue"]).ok();
    ask(&world, "zai", "glm-4.7", &["--continue"]).says("can't see images").ok();
    let requests = sent(&world.model, CHAT);
    assert_eq!(requests[0]["messages"][1]["content"][1]["image_url"]["url"], url);
    assert!(!requests[1].to_string().contains(PNG_IN_BASE64));
}

#[test]
fn an_image_that_cannot_be_shown_is_refused_before_any_request() {
    let world = world();
    world.write("a.png", PNG);
    world.write("huge.png", [PNG, &vec![0; 20 << 20]].concat());
    for (file, words) in [("a.png", "can't see"), ("a.txt", "not a PNG"), ("no.png", "no such"), ("huge.png", "20 MB")]
    {
        world.ask([], &["--image", file]).exits(1).says(words);
    }
    ask(&world, "openai", "m", &["--image", "a.png", "--workflow", "guided"]).exits(1).says("--workflow agent");
    assert!(world.model.requests().is_empty() && sent(&world.model, RESPONSES).is_empty());
}

#[test]
fn tools_come_first_and_then_the_answer_under_the_schema() {
    let world = world();
    let schema = with_schema(&world);
    let read = call("read_file", json!({"path": "a.txt"}));
    let run = world.ask([read, say("There is one."), say(r#"{"count": "one"}"#), say(r#"{"count": 1}"#)], COUNTED);
    assert_eq!(run.ok(), "{\"count\":1}\n");
    let requests = world.model.requests();
    assert!(requests[0]["format"].is_null() && requests[0]["tools"].is_array());
    assert!(requests[2]["format"] == schema && text_of(&requests[2]).contains("text-of-a"));
    assert!(text_of(&requests[3]).contains("$.count breaks"));
}

#[test]
fn an_answer_that_fits_costs_no_more_requests() {
    let world = world();
    let schema = with_schema(&world);
    assert_eq!(world.ask([say("```json\n{\"count\": 2}\n```")], COUNTED).ok(), "{\"count\":2}\n");
    responds(&world.model, r#"{"count":3}"#, &[]);
    assert_eq!(ask(&world, "openai", "m", COUNTED).ok(), "{\"count\":3}\n");
    let [request] = &sent(&world.model, RESPONSES)[..] else { panic!("not one request") };
    assert_eq!(
        request["text"]["format"],
        json!({"type": "json_schema", "name": "reply", "schema": schema, "strict": true})
    );
    assert!(request["tools"].is_array() && world.model.requests().len() == 1);
}

#[test]
fn another_workflows_answer_is_shaped_too() {
    let world = world();
    with_schema(&world);
    world.user_file("workflows/own.lua", "return { run = function() return 'There are four.' end }");
    assert_eq!(
        world.ask([say(r#"{"count": 4}"#)], &[COUNTED, &["--workflow", "own"]].concat()).ok(),
        "{\"count\":4}\n"
    );
    assert!(text_of(&world.model.requests()[0]).contains("There are four."));
}

#[test]
fn nothing_is_printed_without_an_answer_that_fits() {
    let world = world();
    with_schema(&world);
    assert_eq!(world.ask([], COUNTED).exits(1).says("no answer that fits").stdout, "");
    for (text, words) in [("{", "not JSON"), (r#"{"if": {}}"#, "can't check `if`")] {
        world.write("count.json", text);
        world.ask([], COUNTED).exits(1).says(words);
    }
    assert_eq!(world.model.requests().len(), 4);
}

#[test]
fn a_version_1_log_keeps_its_images_and_reasoning() {
    let world = world();
    let log = include_str!("../../fixtures/conversation-v1-replay.jsonl");
    world.write(world.data.join("conversations/20261225-120000-abc123.jsonl"), log);
    world.user_file("config.toml", "[endpoints.seer]\nprovider = 'openai'");
    responds(&world.model, "Again.", &[]);
    world.space(&["ask", "Go on.", "--resume", "abc123"]).ok();
    let input = sent(&world.model, RESPONSES)[0]["input"].to_string();
    assert!(input.contains(PNG_IN_BASE64) && input.contains("sealed") && input.contains(r#""summary":[]"#), "{input}");
}
