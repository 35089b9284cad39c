//! What each provider sends, and how it reads streams and refusals.

use super::*;

#[test]
fn openai_gets_its_reasoning_back_and_no_other_model_does() {
    let world = world();
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"});
    let call = |arguments| json!({"type": "function_call", "id": "fc_1", "call_id": "c_1", "name": "read_file", "arguments": arguments});
    responds(&world.model, "", &[reasoning.clone(), call(r#"{"file_path": "a.txt"}"#)]);
    ["Read.", "Again.", "Other."].iter().for_each(|text| responds(&world.model, text, &[]));
    let run = ask(&world, "openai", "gpt-5.2", &["--json"]).exits(0);
    assert_eq!(
        (&run.events("usage")[0]["input_tokens"], &run.events("usage")[0]["window"]),
        (&json!(120), &json!(272_000))
    );
    assert_eq!(world.space(&["ask", "More.", "--continue"]).ok(), "Again.\n");
    ask(&world, "openai", "gpt-4o-mini", &["--continue"]).ok();

    let [first, _, resumed, other] = &sent(&world.model, RESPONSES)[..] else { panic!("not four requests") };
    assert_eq!(first["reasoning"], json!({"effort": "medium", "summary": "auto"}));
    assert_eq!((&first["store"], &first["tools"][0]["strict"]), (&json!(false), &json!(false)));
    assert_eq!(resumed["input"].as_array().unwrap()[1..3], [reasoning, call(r#"{"path":"a.txt"}"#)]);
    for field in ["sealed", "fc_1", "\"reasoning", "verbosity", "temperature", "repeat_penalty"] {
        assert!(!other.to_string().contains(field), "{field} in {other}");
    }
}

#[test]
fn anthropic_gets_signed_thinking_back_and_results_in_one_message() {
    let world = world();
    let thinking =
        [json!({"type": "thinking_delta", "thinking": "Hm."}), json!({"type": "signature_delta", "signature": "sig"})];
    let call = |id, pieces: &[&str]| {
        let deltas = pieces.iter().map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        (json!({"type": "tool_use", "id": id, "name": "list_files", "input": {}}), deltas.collect())
    };
    let thought = (json!({"type": "thinking", "thinking": ""}), thinking.to_vec());
    messages(&world.model, &[thought, call("t1", &["{\"pa", "th\":\".\"}"]), call("t2", &[])]);
    messages_say(&world.model, "Listed.");
    let run = ask(&world, "anthropic", "claude-sonnet-5-6", &["--json"]).exits(0);
    assert_eq!(run.events("thinking")[0]["text"], "Hm.");
    assert_eq!(run.events("usage")[0]["input_tokens"], 120);

    let second = &sent(&world.model, MESSAGES)[1];
    let [_, reply, results] = &second["messages"].as_array().unwrap()[..] else { panic!("{second}") };
    assert_eq!(reply["content"][0], json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"}));
    assert_eq!((&reply["content"][1]["input"], &reply["content"][2]["input"]), (&json!({"path": "."}), &json!({})));
    assert_eq!((&results["role"], &results["content"][1]["tool_use_id"]), (&json!("user"), &json!("t2")));
    assert!(second["system"].is_string() && second["tools"][0]["input_schema"].is_object(), "{second}");
}

#[test]
fn a_call_keeps_its_result_where_its_id_is_not_allowed() {
    let world = world();
    let call =
        json!({"id": "functions.read_file:0", "function": {"name": "read_file", "arguments": {"path": "a.txt"}}});
    chat(&world.model, &[json!({"reasoning_content": "private-thought"}), json!({"tool_calls": [call]})], "tool_calls");
    chat_says(&world.model, "Read.");
    ask(&world, "zai", "glm-4.7", &[]).ok();
    assert_eq!(sent(&world.model, CHAT)[1]["messages"][2]["reasoning_content"], "private-thought");

    messages_say(&world.model, "Still here.");
    ask(&world, "anthropic", "claude-sonnet-5-6", &["--continue"]).ok();
    let moved = &sent(&world.model, MESSAGES)[0]["messages"];
    let id = moved[1]["content"][0]["id"].as_str().unwrap();
    assert!(!id.contains(['.', ':']) && moved[2]["content"][0]["tool_use_id"] == id, "{moved}");
    assert!(!moved.to_string().contains("private-thought"));
}

#[rstest::rstest]
#[case::name_repeated(json!([{"index": 1, "n": "read_file", "a": "{\"path\":"}, {"index": 1, "n": "read_file", "a": "\"a.txt\"}"}, {"index": 2, "n": "list_files"}]))]
#[case::no_index(json!([{"id": "x", "n": "read_file", "a": "{\"path\":"}, {"n": "", "a": "\"a.txt\"}"}, {"id": "y", "n": "list_files", "a": "{}"}]))]
#[case::all_numbered_zero(json!([{"index": 0, "id": "x", "n": "read_file", "a": "{\"path\":\"a.txt\"}"}, {"index": 0, "id": "y", "n": "list_files"}]))]
fn pieces_of_calls_are_joined_however_a_server_marks_them(#[case] pieces: Value) {
    let world = world();
    let delta = |it: &Value| json!({"tool_calls": [{"index": it["index"], "id": it["id"], "function": {"name": it["n"], "arguments": it["a"]}}]});
    chat(&world.model, &Vec::from_iter(pieces.as_array().unwrap().iter().map(delta)), "stop");
    chat_says(&world.model, "Read.");
    let results = ask(&world, "openai-compatible", "m", &["--json"]).exits(0).events("tool_result");
    let outcomes: Vec<_> = results.iter().map(|result| json!([result["name"], result["ok"]])).collect();
    assert_eq!(outcomes, [json!(["read_file", true]), json!(["list_files", true])]);
}

#[rstest::rstest]
fn a_call_that_breaks_off_never_runs(#[values("length", "stop")] reason: &str) {
    let world = world();
    let called = json!({"name": "write_file", "arguments": "{\"path\":\"b.txt\",\"content\":\"half"});
    chat(&world.model, &[json!({"tool_calls": [{"index": 0, "function": called}]})], reason);
    chat_says(&world.model, "Sorry.");
    assert!(ask(&world, "openai-compatible", "m", &["--yes", "--json"]).exits(0).events("tool_call").is_empty());
}

#[rstest::rstest]
#[case("openai", RESPONSES, 429, json!({"code": "insufficient_quota", "message": "Pay up."}), 1, "Pay up")]
#[case("openai", RESPONSES, 429, json!({"code": "rate_limit_exceeded", "message": "Slow."}), 5, "--continue")]
#[case("zai", CHAT, 429, json!({"code": "1113", "message": "No balance"}), 1, "/coding/")]
#[case("anthropic", MESSAGES, 529, json!({"type": "overloaded_error", "message": "Overloaded"}), 5, "Overloaded")]
#[case("openai-compatible", CHAT, 404, json!("The model `m` does not exist."), 1, "space models list")]
#[case("openai-compatible", CHAT, 400, json!([1, null]), 1, "answered 400")]
fn only_a_passing_refusal_is_retried(
    #[case] provider: &str,
    #[case] path: &str,
    #[case] status: u16,
    #[case] error: Value,
    #[case] requests: usize,
    #[case] words: &str,
) {
    let world = world();
    (0..9).for_each(|_| fail(&world.model, path, status, error.clone()));
    ask(&world, provider, "m", &[]).exits(1).says(words);
    assert_eq!(sent(&world.model, path).len(), requests);
}

#[test]
fn a_long_wait_and_a_page_that_is_no_stream_end_the_turn() {
    let world = world();
    queue(&world.model, RESPONSES, 503, ("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"), String::new());
    ask(&world, "openai", "m", &[]).exits(1).says("asks for a wait");
    queue(&world.model, RESPONSES, 200, ("Content-Type", "text/html"), "<html>Sign in</html>".into());
    ask(&world, "openai", "m", &[]).exits(1).says("Check the address");
}

#[test]
fn half_a_reply_is_void_after_an_error_or_a_break() {
    let (world, half) = (world(), json!({"type": "response.output_text.delta", "delta": "Hal"}));
    let error = json!({"code": "rate_limit_exceeded", "message": "Please try again in 5ms."});
    stream(&world.model, RESPONSES, [half.clone(), json!({"type": "response.failed", "response": {"error": error}})]);
    stream(&world.model, RESPONSES, [half, json!({"type": 7, "delta": [], "item": null})]);
    responds(&world.model, "Whole.", &[]);
    assert_eq!(ask(&world, "openai", "m", &[]).ok(), "Whole.\n");
}

#[rstest::rstest]
fn an_overflow_leads_to_compaction(#[values("Too long.", "The maximum context length is 3000 tokens.")] text: &str) {
    let world = world();
    let story: String = (0..1500).map(|number| format!("word{number} ")).collect();
    chat_says(&world.model, &story);
    ask(&world, "openai-compatible", "m", &[]).ok();
    fail(&world.model, CHAT, 400, json!({"code": "context_length_exceeded", "message": text}));
    ["A story was told.", "Shorter."].iter().for_each(|text| chat_says(&world.model, text));
    assert_eq!(ask(&world, "openai-compatible", "m", &["--continue"]).says("summarised").ok(), "Shorter.\n");
    assert!(!sent(&world.model, CHAT)[3].to_string().contains("word700"));
}

#[test]
fn an_endpoint_has_its_own_models_and_window_and_none_of_ollamas_options() {
    let (world, team) = (world(), Model::start());
    let list = json!({"data": [{"id": "Qwen/Qwen3-32B", "owned_by": "vllm", "max_model_len": 40960}, {"id": "A"}, 3]});
    team.page("/v1/models", 200, &[], list.to_string());
    let endpoint = format!("[endpoints.team]\naddress = '{}/v1?v=2'\nmodel = 'Qwen/Qwen3-32B'", team.url);
    world.user_file("config.toml", endpoint + "\n[profiles.default]\nwindow = 4096\noptions = { seed = 1 }");
    assert_eq!(world.space(&["models", "list", "--provider", "team"]).ok(), "  A\n* Qwen/Qwen3-32B\n");
    world.space(&["ask", "Hi.", "--provider", "taem"]).exits(1).says("the endpoints team");

    chat_says(&team, r#"{"answer": "Hello."}"#);
    let run = world.space(&["ask", "Hi.", "--provider", "team", "--tool-protocol", "constrained", "--json"]).exits(0);
    assert_eq!(run.events("usage")[0]["window"], 40960);
    let request = &sent(&team, CHAT)[0];
    assert!(request["response_format"]["json_schema"]["schema"]["anyOf"].is_array(), "{request}");
    assert_eq!(request["chat_template_kwargs"], json!({"enable_thinking": true}));
    assert!(["seed", "top_k", "repeat_penalty"].iter().all(|option| request[option].is_null()), "{request}");
    assert!(heard(&team).contains("/v1/chat/completions?v=2 ") && !heard(&team).contains(KEY));
    ask(&world, "openai", "m", &["--tool-protocol", "constrained"]).exits(1).says("no constrained calls");
}

#[test]
fn a_remote_model_is_announced_once_and_offline_forbids_it() {
    let mut world = world();
    fail(&world.model, CHAT, 503, json!("Busy."));
    chat_says(&world.model, "Hi.");
    let run = ask(&world, "openai-compatible", "big:cloud", &[]).exits(0);
    assert_eq!(run.stderr.matches("leaves your machine").count(), 1, "{run:?}");

    world.user_file("config.toml", "offline = true");
    ask(&world, "openai-compatible", "big:cloud", &[]).exits(1).says("offline = true");
    // The same server, by an address that doesn't count as loopback.
    world.env.insert("OPENAI_BASE_URL".into(), world.model.url.replace("127.0.0.1", "[::ffff:127.0.0.1]") + "/v1");
    ask(&world, "openai-compatible", "m", &[]).exits(1).says("offline = true");
    assert_eq!(sent(&world.model, CHAT).len(), 2);
}
