//! The providers' stream readers, fed with events in place of a server.

use proptest::prelude::*;

use super::{REPOSITORY, batch, drive};
use crate::properties::{self, chunk_sizes, chunks, seeded, soup};
use crate::support::*;

const PROVIDERS: [&str; 4] = ["ollama", "openai-compatible", "openai", "anthropic"];

fn hear(streams: &[(&str, Vec<Value>)]) -> Vec<Value> {
    let w = World::new();
    for name in PROVIDERS {
        let source = std::fs::read(format!("{REPOSITORY}/lua/providers/{name}.lua")).unwrap();
        w.user_file(&format!("lib/providers/{name}.lua"), source);
    }
    let inputs = streams.iter().map(|(provider, events)| {
        json!({"provider": provider, "events": Vec::from_iter(events.iter().map(Value::to_string))})
    });
    drive(&w, "provider", &Vec::from_iter(inputs))
}

/// A reply as the provider's server streams it: thinking, text, and one call of `f`.
fn events(provider: &str, thinking: &str, text: &str, arguments: &Value, sizes: &[usize]) -> Vec<Value> {
    let each = |text: &str, event: &dyn Fn(&str) -> Value| Vec::from_iter(chunks(text, sizes).into_iter().map(event));
    let written = arguments.to_string();
    let choice = |delta: Value| json!({"choices": [{"delta": delta}]});
    let called = |function: Value| choice(json!({"tool_calls": [{"index": 0, "function": function}]}));
    let start =
        |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, kind: &str, field: &str, part: &str| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: part}});
    let parts = match provider {
        "ollama" => vec![
            each(thinking, &|part| json!({"message": {"thinking": part}})),
            each(text, &|part| json!({"message": {"content": part}})),
            vec![json!({"message": {"tool_calls": [{"function": {"name": "f", "arguments": arguments}}]}})],
            vec![json!({"done": true})],
        ],
        "openai-compatible" => vec![
            each(thinking, &|part| choice(json!({"reasoning_content": part}))),
            each(text, &|part| choice(json!({"content": part}))),
            vec![called(json!({"name": "f"}))],
            each(&written, &|part| called(json!({"arguments": part}))),
            vec![json!({"choices": [{"finish_reason": "tool_calls"}]})],
        ],
        "openai" => {
            let item = json!({"type": "function_call", "name": "f", "arguments": written});
            vec![
                each(thinking, &|part| json!({"type": "response.reasoning_text.delta", "delta": part})),
                each(text, &|part| json!({"type": "response.output_text.delta", "delta": part})),
                vec![json!({"type": "response.output_item.done", "item": item})],
                vec![json!({"type": "response.completed", "response": {}})],
            ]
        }
        _ => vec![
            vec![start(0, json!({"type": "thinking"}))],
            each(thinking, &|part| delta(0, "thinking_delta", "thinking", part)),
            vec![start(1, json!({"type": "text"}))],
            each(text, &|part| delta(1, "text_delta", "text", part)),
            vec![start(2, json!({"type": "tool_use", "name": "f"}))],
            each(&written, &|part| delta(2, "input_json_delta", "partial_json", part)),
            vec![json!({"type": "message_stop"})],
        ],
    };
    parts.concat()
}

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "error", "message", "code", "type", "index", "id", "name", "function", "arguments", "tool_calls", "content", "done",
    "choices", "delta", "usage", "reasoning_details", "reasoning.text", "text", "eval_duration", "response.failed", "input",
];

/// Puts `noise` in place of one part of `value`, or beside its other parts.
fn damage(value: &mut Value, path: &[usize], key: &str, noise: &Value) {
    let parts: Vec<&mut Value> = match (&mut *value, path) {
        (Value::Object(fields), [_]) => return drop(fields.insert(key.into(), noise.clone())),
        (Value::Object(fields), [_, ..]) => fields.values_mut().collect(),
        (Value::Array(items), [_, ..]) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    match parts.len() {
        0 => *value = noise.clone(),
        count => damage(parts.into_iter().nth(path[0] % count).unwrap(), &path[1..], key, noise),
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn a_reply_is_the_same_however_it_is_split_and_done_only_at_its_end(
        replies in batch((0..4usize, soup(WORDS, 3), soup(&["a", " ", "\n", "\""], 9), properties::json(WORDS), chunk_sizes())),
    ) {
        let (mut streams, mut expected) = (Vec::new(), Vec::new());
        for (provider, thinking, text, value, sizes) in replies {
            let (provider, arguments) = (PROVIDERS[provider], json!({"a": value}));
            let whole = events(provider, &thinking, &text, &arguments, &sizes);
            streams.extend([(provider, whole[..whole.len() - 1].to_vec()), (provider, whole)]);
            expected.push(json!({"thinking": thinking, "text": text, "calls": [["f", arguments]], "done": true}));
        }
        for (heard, expected) in hear(&streams).chunks(2).zip(expected) {
            prop_assert_eq!((&heard[0]["read"]["done"], &heard[1]["read"]), (&json!(false), &expected));
        }
    }

    #[test]
    fn no_field_of_the_wrong_type_breaks_a_reader(
        cases in batch((0..4usize, prop::collection::vec(
            (any::<prop::sample::Index>(), prop::collection::vec(0..6usize, 0..7), prop::sample::select(WORDS), properties::json(WORDS)),
            1..5,
        ))),
    ) {
        let streams = Vec::from_iter(cases.into_iter().map(|(provider, damages)| {
            let mut events = events(PROVIDERS[provider], "Hm.", "So.", &json!({"a": 1}), &[99]);
            damages.iter().for_each(|(at, path, key, noise)| damage(at.get_mut(&mut events), path, key, noise));
            (PROVIDERS[provider], events)
        }));
        for heard in hear(&streams) {
            prop_assert!(heard["read"].is_object(), "{heard}");
        }
    }
}
