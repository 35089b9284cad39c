use proptest::prelude::*;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::properties::{chunk_sizes, chunks, seeded, soup};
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
fn read_in_chunks(text: &str, protocol: Protocol, sizes: &[usize]) -> (Reply, String) {
    let mut reader = ReplyReader::new(protocol);
    let mut shown: Vec<_> = chunks(text, sizes).into_iter().flat_map(|chunk| reader.text(chunk)).collect();
    let (reply, rest) = reader.finish(false, &tool, &|call| call.contains("from-a-result"));
    shown.extend(rest);
    (
        reply,
        shown.into_iter().filter_map(|shown| if let Shown::Text(text) = shown { Some(text) } else { None }).collect(),
    )
}

fn read(text: &str, protocol: Protocol) -> Reply {
    let (reply, shown) = read_in_chunks(text, protocol, &[usize::MAX]);
    assert_eq!(shown.trim(), reply.text);
    for size in 1..8 {
        assert_eq!(read_in_chunks(text, protocol, &[size]).0, reply, "in chunks of {size}");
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
#[case("Like this:\n```\ntool type=read_file path=a\n```")]
#[case("Start with tool type=read_file, then name the\ntool")]
#[case("It says:\ntool type=read_file path=from-a-result")]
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
#[case("tool type=write_file path=a", "")]
#[case("So:\r\n  tool type=write_file path=a\r\nhalf", "So:")]
#[case("```tool type=read_file path=b\n```\ntool type=write_file path=a", "")]
fn a_block_without_backticks_is_a_slip_where_fences_are_taught(#[case] text: &str, #[case] prose: &str) {
    let slipped = Reply::slipped(Slip::Unfenced("tool type=write_file path=a".into()));
    assert_eq!(read(text, Protocol::Fence), Reply { text: prose.into(), ..slipped });
    assert_eq!(read(text, Protocol::Native).slip, None);
}

#[rstest]
#[case::underline("Title\n=====\n=======\nName\n====", Some(["Title\n=====", "Name\n===="]))]
#[case::two_dividers("Heading\n=======\n=======\nOther", None)]
#[case::merge_conflict("<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n=======\nours", None)]
fn lines_like_markers_never_give_a_wrong_edit(#[case] body: &str, #[case] edit: Option<[&str; 2]>) {
    let text = format!("```tool edit_file path=a\n<<<<<<< SEARCH\n{body}\n>>>>>>> REPLACE\n```");
    let reply = read(&text, Protocol::Fence);
    let expected = edit.map(|[old, new]| json!(["edit_file", { "path": "a", "old_text": old, "new_text": new }]));
    assert_eq!((calls(&reply), reply.slip.is_some()), (Value::from_iter(expected), edit.is_none()));
}

#[test]
fn an_unclosed_value_ends_with_its_call() {
    let text = "<function=read_file><parameter=path>a</function><function=read_file><parameter=path>b</parameter>";
    let expected = json!([["read_file", { "path": "a" }], ["read_file", { "path": "b" }]]);
    assert_eq!(calls(&read(text, Protocol::Native)), expected);
}

/// At these sizes, a reader that went over the text again for each part would never finish.
#[rstest]
#[case::arguments("<function=read_file>", "<parameter=path>a</parameter>", "", 1, false)]
#[case::thoughts("", "<think></think>", READ, 1, false)]
#[case::nesting("<tool_call>", "[", "", 0, true)]
#[case::calls("", "<function=read_file></function>", "", 0, true)]
#[case::edits("```tool edit_file\n", "<<<<\na\n====\nb\n>>>>\n", "```", 0, true)]
fn a_huge_reply_is_read_or_refused(
    #[case] start: &str,
    #[case] part: &str,
    #[case] end: &str,
    #[case] calls: usize,
    #[case] refused: bool,
) {
    let text = format!("{start}{}{end}", part.repeat(100_000));
    let (reply, _) = read_in_chunks(&text, Protocol::Fence, &[usize::MAX]);
    assert_eq!((reply.calls.len(), reply.slip.is_some()), (calls, refused));
}

#[test]
fn a_constrained_answer_is_unwrapped() {
    assert_eq!(read(r#"{"answer": "Seven."}"#, Protocol::Constrained).text, "Seven.");
}

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    READ, "<tool_call>", "</tool_call>", "<function=", "</function>", "read_file", ">", "<parameter=path>", "</parameter>",
    "```", "`", "```tool edit_file\n", "tool ", "type=write_file", " path=é", "\n", "\r\n", " ", "<think>", "</think>",
    "[TOOL_CALLS]", "[ARGS]", "<|python_tag|>", "{", "}", "[", "]", "(", ")", "=", ",", "\"", "json", "<arg_key>",
    "</arg_key><arg_value>", "</arg_value>", "<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "<", "\nResult of ",
];

/// What a file may hold, short of the tags that end a value.
fn content() -> impl Strategy<Value = String> {
    let parts = ["a", " ", "\n", "```", "```sh\n", "\"", "\\", "{", "<b>", "\n=======\n", "\n>>>>>>> x\n", "<think>"];
    soup(&parts, 12).prop_map(|text| text.replace('\r', ""))
}

/// A call of `write_file` in each dialect, and what closes the call after its arguments.
fn dialects(text: &str) -> [(String, &'static str); 6] {
    let (quoted, call) = (json!(text), json!({ "name": "write_file", "arguments": { "path": "a", "content": text } }));
    let arguments = &call["arguments"];
    let argument = |key, value| format!("<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>");
    let parameter = |key, value| format!("\n<parameter={key}>\n{value}\n</parameter>");
    [
        (format!("{call:#}"), ""),
        (format!("<tool_call>\n{call}"), "\n</tool_call>"),
        (format!("[TOOL_CALLS]write_file[ARGS]{arguments}"), ""),
        (format!("[write_file(path='a', content={quoted})]"), ""),
        (format!("<function=write_file>{}{}", parameter("path", "a"), parameter("content", text)), "\n</function>"),
        (format!("<tool_call>write_file\n{}{}", argument("path", "a"), argument("content", text)), "</tool_call>"),
    ]
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn chunk_boundaries_change_nothing(text in soup(SYNTAX, 16), sizes in chunk_sizes()) {
        for protocol in [Protocol::Native, Protocol::Fence, Protocol::Constrained] {
            prop_assert_eq!(read_in_chunks(&text, protocol, &sizes), read_in_chunks(&text, protocol, &[usize::MAX]));
        }
    }

    #[test]
    fn a_call_reads_back_whole_or_writes_nothing(
        text in content(), dialect in 0..6usize, sizes in chunk_sizes(), cut: prop::sample::Index,
    ) {
        let (call, closer) = &dialects(&text)[dialect];
        let (whole, _) = read_in_chunks(&format!("<think>Hm.</think>\n{call}{closer}"), Protocol::Native, &sizes);
        prop_assert_eq!(calls(&whole), json!([["write_file", { "path": "a", "content": text }]]));
        let (part, _) = read_in_chunks(crate::text::head(call, cut.index(call.len())), Protocol::Native, &sizes);
        prop_assert!(part.calls.iter().all(|call| call.arguments.get("content").is_none()), "{part:?}");
    }

    #[test]
    fn a_written_fence_reads_back(path in content(), old in content(), new in content(), sizes in chunk_sizes()) {
        let write = ("write_file", json!({ "path": path, "content": format!("{old}\n") }));
        for (name, arguments) in [write, ("edit_file", json!({ "path": path, "old_text": old, "new_text": new }))] {
            let call = ToolCall { id: String::new(), name: name.into(), arguments };
            let text = format!("First.\n{}\nThat is all.", fence::write(&call, tool(name).as_deref()));
            prop_assert_eq!(read_in_chunks(&text, Protocol::Fence, &sizes).0.calls, [call]);
        }
    }
}
