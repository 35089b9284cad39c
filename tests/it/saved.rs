//! Files as people's editors and systems save them work like clean ones, or get a message that names the cause.

use rstest::rstest;

use crate::support::*;

const NOTES: &str = "# Notes\nGröße: 5 §\nfirst\nsecond\n";

type Save = fn(&str) -> Vec<u8>;

fn wide(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[rstest]
#[case::crlf_and_bom(|text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into())]
#[case::cr(|text: &str| text.replace('\n', "\r").into())]
#[case::utf_16(|text: &str| wide(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes))]
#[case::utf_16_big_endian(|text: &str| wide(&format!("\u{feff}{text}"), u16::to_be_bytes))]
#[case::windows_1252(|text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into())]
fn every_form_is_read_and_survives_an_edit(#[case] save: Save) {
    let w = World::new();
    w.user_file("config.toml", save("# Größe\n[modules.size]\nunit = '§'\n"));
    w.user_file("tools/size.LUA", save(&lua_tool("return require('word') .. space.settings().unit", "")));
    w.user_file("lib/word.Lua", save("-- A word.\nreturn [[\nGröße ]]\n"));
    assert_eq!(w.tool("size", json!({})).ok(), "Größe §\n");

    w.user_file("prompts/system.MD", save(NOTES));
    for path in ["AGENTS.md", "a.txt", "b.txt", "../outside.txt"] {
        w.write(path, save(NOTES));
    }
    let ask = ["ask", "See @b.txt", "--model", MODEL, "--file", "a.txt", "--file", "../outside.txt"];
    w.space_piped(&ask, save(NOTES)).ok();
    assert_eq!(text_of(&w.model.requests()[0]).matches(NOTES).count(), 6);

    let part = w.tool("read_file", json!({"path": "a.txt", "offset": 2, "limit": 2})).ok();
    assert_eq!(part, "Größe: 5 §\nfirst\n[Lines 2-3 of 4. Read on with offset=4]\n");
    assert_eq!(w.tool("search_file", json!({"path": "a.txt", "pattern": "^Gr..e"})).ok(), "a.txt:2: Größe: 5 §\n");
    w.tool("grep_search", json!({"pattern": "§$"})).says("a.txt:2: Größe: 5 §\n");

    w.tool("edit_file", json!({"path": "a.txt", "old_text": "§\nfirst", "new_text": "§\nß\nfirst"})).ok();
    w.tool("batch_edit", json!({"paths": ["a.txt"], "old_text": "first", "new_text": "1\n2"})).ok();
    w.tool("apply_patch", json!({"patch": "--- a/a.txt\n+++ b/a.txt\n@@\n 2\n-second\n+3\n+4\n"})).ok();
    w.tool("append_to_file", json!({"path": "a.txt", "content": "5\n"})).ok();
    assert_eq!(std::fs::read(w.project.join("a.txt")).unwrap(), save("# Notes\nGröße: 5 §\nß\n1\n2\n3\n4\n5\n"));

    w.user_file("mcp.json", save("{\"mcpServers\": {\n\"a\": {\"command\": \"größe\"},\n}}\n"));
    w.space(&["mcp", "list"]).says("größe");
    w.write("task.toml", save("version = 1\nprompt = '''\nGröße\n?'''\nanswer = '5'\n"));
    w.space(&["eval", "task.toml", "--export"]).exits(0).says("Größe\\n?");
}

#[test]
fn a_search_of_a_folder_counts_lines_that_end_in_cr() {
    let w = World::new();
    w.write("a.txt", NOTES.replace('\n', "\r"));
    assert_eq!(w.tool("grep_search", json!({"pattern": "second"})).ok(), "a.txt:4: second\n");
}

#[rstest]
#[case::stray_byte_after_a_bom(b"\xef\xbb\xbfgr\xc3\xbcn \xff gr\xc3\xbcn", "grün")]
#[case::shift_jis(b"\x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd\x90\xa2\x8aE\n", "こんにちは世界")]
fn piped_input_is_read_as_a_file_would_be(#[case] input: &[u8], #[case] text: &str) {
    let w = World::new();
    w.space_piped(&["ask", "Look.", "--model", MODEL], input).ok();
    assert!(text_of(&w.model.requests()[0]).contains(text));
}

#[test]
fn piped_input_that_is_no_text_gets_a_notice() {
    World::new().space_piped(&["ask", "Look.", "--model", MODEL], b"\xff\xfe\0\0a\0\0\0").says("UTF-32");
}

#[rstest]
#[case("config.toml", "model\u{a0}= 'a'", "no-break")]
#[case("config.toml", "model = “a”", "curly quotes")]
#[case("config.toml", "```toml\nmodel = 'a'\n```", "Markdown fence")]
#[case("mcp.json", r#"{"mcpServers": {"a": {"command": "never-started", "disabled": "true"}}}"#, "without quotes")]
#[case("mcp.json", r#"{"mcpServers": {"a": {"command": "C:\Users\tom\a.exe"}}}"#, "each backslash twice")]
fn a_slip_is_named(#[case] file: &str, #[case] text: &str, #[case] cause: &str) {
    let w = World::new();
    w.user_file(file, text);
    w.space(&["mcp", "list"]).exits(1).says(file).says(cause);
}
