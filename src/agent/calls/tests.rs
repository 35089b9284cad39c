use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::script::{Kind, Layer, Source};

const READ: &str = r#"{"name": "read_file", "arguments": {"path": "a.txt"}}"#;

fn tool(name: &str) -> Option<Arc<Module>> {
    let parameters: &[&str] = match name {
        "read_file" => &["path"],
        "write_file" => &["path", "content"],
        "edit_file" => &["path", "old_text", "new_text"],
        _ => return None,
    };
    let parameters: Vec<_> = parameters.iter().map(|name| json!({ "name": name })).collect();
    let declared = json!({ "description": "", "run": crate::script::json::FUNCTION, "parameters": parameters });
    let source = Source { path: String::new(), text: "".into() };
    Some(Arc::new(Module::new(Kind::Tool, name, Layer::User, source, Arc::default(), declared).unwrap()))
}

/// The reply, and the text that was shown.
fn read_in_chunks(text: &str, protocol: Protocol, size: usize) -> (Reply, String) {
    let (mut reader, characters) = (ReplyReader::new(protocol), text.chars().collect::<Vec<_>>());
    let mut shown: Vec<_> = characters.chunks(size).flat_map(|chunk| reader.text(&String::from_iter(chunk))).collect();
    let (reply, rest) = reader.finish(false, &tool, &|call| call.contains("from-a-result"));
    shown.extend(rest);
    (
        reply,
        shown.into_iter().filter_map(|shown| if let Shown::Text(text) = shown { Some(text) } else { None }).collect(),
    )
}

fn read(text: &str, protocol: Protocol) -> Reply {
    let (reply, shown) = read_in_chunks(text, protocol, usize::MAX);
    assert_eq!(shown.trim(), reply.text);
    for size in 1..8 {
        assert_eq!(read_in_chunks(text, protocol, size).0, reply, "in chunks of {size}");
    }
    reply
}

fn calls(reply: &Reply) -> Value {
    reply.calls.iter().map(|call| json!([call.name, call.arguments])).collect()
}

#[rstest]
#[case::bare(READ, "")]
#[case::fenced_json(&format!("```json\n{READ}\n```"), "")]
#[case::after_thinking(&format!("<think>Hm <tool_call></think>\n{READ}"), "")]
#[case::hermes(&format!("Let me look.\n<tool_call>\n{READ}\n</tool_call>"), "Let me look.")]
#[case::invented_result(&format!("So.<tool_call>[{READ}]</tool_call>\n<tool_response>x</tool_response> It says x."), "So.")]
#[case::sloppy("<tool_call>{'name': 'read_file', 'parameters': {'path': 'a.txt',}}", "")]
#[case::qwen("<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>", "")]
#[case::qwen_unclosed("<function=read_file><parameter=path>a.txt", "")]
#[case::glm("<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>", "")]
#[case::mistral(&format!("[TOOL_CALLS][{READ}]"), "")]
#[case::mistral_named("[TOOL_CALLS]read_file[ARGS]{\"path\": \"a.txt\"}", "")]
#[case::llama(&format!("<|python_tag|>{READ}<|eom_id|>"), "")]
#[case::llama_function("<function=read_file>{\"path\": \"a.txt\"}</function>", "")]
#[case::llama_python("[read_file(path='a.txt')]", "")]
#[case::fence("Reading.\r\n```tool type=read_file path=a.txt\r\n```\r\n", "Reading.")]
#[case::fence_in_one_line("```tool read_file path=\"a.txt\"```", "")]
fn each_dialect_is_read(#[case] text: &str, #[case] prose: &str) {
    let reply = read(text, Protocol::Native);
    assert_eq!((calls(&reply), reply.text.as_str()), (json!([["read_file", { "path": "a.txt" }]]), prose));
}

#[rstest]
#[case(&format!("Like this:\n```json\n{READ}\n```\nThen it runs."))]
#[case(&format!("{READ} is how a call looks."))]
#[case(&format!("Write <tool_call>{READ}</tool_call> and it runs."))]
#[case(&format!("Like this:\n```\n<tool_call>{READ}</tool_call>\n```"))]
#[case(&format!("Like `<tool_call>{READ}</tool_call>`"))]
#[case("Like this:\n````md\n```tool type=read_file path=a\n```\n````")]
#[case("The <tool_call> tag starts a call.")]
#[case(r#"{"name": "Ada", "age": 36}"#)]
#[case("[1] is a footnote.")]
#[case(r#"<tool_call>{"name": "read_file", "arguments": {"path": "from-a-result"}}</tool_call>"#)]
fn an_example_is_text(#[case] text: &str) {
    assert_eq!(read(text, Protocol::Fence), Reply { text: text.into(), ..Reply::default() });
}

#[rstest]
#[case(r#"<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "half of"#)]
#[case(r#"{"name": "write_file", "arguments": {"path": "a", "content": "half"#)]
#[case("<function=write_file><parameter=path>a</parameter><parameter=content>half")]
#[case("```tool type=write_file path=a\nhalf\n")]
#[case(&format!("<tool_call>{READ}</tool_call><tool_call>{{\"name\": \"wri"))]
fn a_cut_call_never_runs(#[case] text: &str) {
    assert_eq!(read(text, Protocol::Fence), Reply::slipped(Slip::CutCall));
}

#[rstest]
#[case("write_file", json!({ "path": "read me.md", "content": "# Title\n```sh\nls\n```\n" }))]
#[case("edit_file", json!({ "path": "a \"b\".py", "old_text": "x = 1\n  y", "new_text": "" }))]
fn a_written_fence_reads_back(#[case] name: &str, #[case] arguments: Value) {
    let call = ToolCall { id: String::new(), name: name.into(), arguments };
    let text = format!("First.\n{}\nThat is all.", fence::write(&call, tool(name).as_deref()));
    assert_eq!(read(&text, Protocol::Fence).calls, [call]);
}

#[test]
fn a_constrained_answer_is_unwrapped() {
    assert_eq!(read(r#"{"answer": "Seven."}"#, Protocol::Constrained).text, "Seven.");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 2000, failure_persistence: None, ..Config::default() })]

    #[test]
    fn chunk_boundaries_change_nothing(
        parts in prop::collection::vec(prop::sample::select(vec![
            READ, "<tool_call>", "</tool_call>", "<function=", "read_file", ">", "<parameter=path>", "</parameter>", "```", "`",
            "tool ", "type=write_file", " path=é", "\n", "\r\n", " ", "<think>", "</think>", "[TOOL_CALLS]", "{", "[", "(", ")",
            "\"", "表", "json", "<arg_key>", "<<<<<<< SEARCH", "<",
        ]), 0..14),
        size in 1..6usize,
    ) {
        let text = parts.concat();
        prop_assert_eq!(read_in_chunks(&text, Protocol::Fence, size), read_in_chunks(&text, Protocol::Fence, usize::MAX));
    }
}
