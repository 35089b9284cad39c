//! Edits and patches change the bytes that were meant, or none.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use rstest::rstest;

use crate::support::*;

fn edit(w: &World, old: &str, new: &str) -> Run {
    w.tool("edit_file", json!({"path": "a.txt", "old_text": old, "new_text": new}))
}

fn bytes(w: &World) -> Vec<u8> {
    fs::read(w.project.join("a.txt")).unwrap()
}

#[rstest]
#[case::crlf("a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n")]
#[case::mixed("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nc\nd", "a\r\nB\nc\r\nd\n")]
#[case::carriage_returns("a\rb\r", "a\nb", "b\na", "b\ra\r")]
#[case::sent_with_crlf("a\nb", "a\r\nb", "a\r\nc", "a\nc")]
#[case::literal("f(a-1)[0]", "(a-1)[0]", "$& $1 %1 50%", "f$& $1 %1 50%")]
#[case::tabs(
    "{\n\tif a {\n\t\tb()\n\t}\n}\n",
    "    if a {\n        b()\n",
    "    if a {\n        if c {\n            b()\n        }\n",
    "{\n\tif a {\n\t\tif c {\n\t\t\tb()\n\t\t}\n\t}\n}\n"
)]
#[case::dedented(
    "def f():\n    if a:\n        b()\n",
    "if a:\n    b()",
    "if a:\n    b()\nc()",
    "def f():\n    if a:\n        b()\n    c()\n"
)]
#[case::narrower(
    "a:\n    b:\n        c\n",
    "  b:\n    c",
    "  b:\n    c:\n      d",
    "a:\n    b:\n        c:\n            d\n"
)]
#[case::trailing_space("a  \r\nb\r\nc\r\n", "a\nb\n", "a\nB\n", "a  \r\nB\r\nc\r\n")]
#[case::mid_line("  return a - b  # sum\n", "a-b", "a + b", "  return a + b  # sum\n")]
#[case::mid_line_moved_down("x = a  \nb\n", "a\n", "c\na\n", "x = c\na  \nb\n")]
#[case::deleted_line("a\n\tb\nc", "    b\n", "", "a\nc")]
#[case::no_final_newline("a\nb", "b\n", "c\n", "a\nc")]
fn only_the_match_changes(#[case] before: &str, #[case] old: &str, #[case] new: &str, #[case] after: &str) {
    let w = World::new();
    w.write("a.txt", before);
    edit(&w, old, new).ok();
    assert_eq!(w.read("a.txt").unwrap(), after);
}

#[rstest]
#[case::twice("limit = 10", "a.txt:2: limit = 10\na.txt:3: limit = 10")]
#[case::twice_loosely("limit=10", "matches 2 places")]
#[case::overlapping("aa", "matches 2 places")]
#[case::missing("retrys = 5", "from a.txt:1:\nretries = 3")]
#[case::split_word("re tries = 3", "not in a.txt")]
#[case::part_of_a_word("tries=3", "not in a.txt")]
#[case::empty("", "append_to_file")]
#[case::blank("\t\n", "not in a.txt")]
fn a_doubtful_edit_changes_nothing(#[case] old: &str, #[case] message: &str) {
    let (w, text) = (World::new(), "retries = 3\nlimit = 10\nlimit = 10\naaa\n");
    w.write("a.txt", text);
    edit(&w, old, "x").exits(1).says(message);
    assert_eq!(w.read("a.txt").unwrap(), text);
}

#[rstest]
#[case::stray_byte_after_a_bom(b"\xef\xbb\xbfn=1 \xff\n", "reads as UTF-8, but has bytes")]
#[case::half_a_surrogate_pair(b"\xff\xfen\0=\x001\0\0\xd8\n\0", "reads as UTF-16LE, but has bytes")]
#[case::utf_16_without_a_bom(b"n\0=\x001\0\n\0", "UTF-16 without a BOM")]
fn an_edit_that_would_change_other_bytes_is_refused(#[case] text: &[u8], #[case] cause: &str) {
    let w = World::new();
    w.write("a.txt", text);
    edit(&w, "n=1", "n=2").exits(1).says(cause);
    assert_eq!(bytes(&w), text);
}

#[test]
fn an_edit_keeps_a_stray_byte_among_utf8() {
    let w = World::new();
    w.write("a.txt", b"n=1\ngr\xc3\xbcn \xff\n");
    edit(&w, "n=1", "n=2").ok();
    assert_eq!(bytes(&w), b"n=2\ngr\xc3\xbcn \xff\n");
}

#[test]
fn a_character_that_the_encoding_lacks_is_refused() {
    let w = World::new();
    w.write("a.txt", b"un caf\xe9 5\n");
    edit(&w, "5", "5 → 6").exits(1).says("windows-1252, which has no '→'");
    edit(&w, "é 5", "é €6").ok();
    assert_eq!(bytes(&w), b"un caf\xe9 \x806\n");
}

#[test]
fn whole_writes_and_appends_keep_the_files_form() {
    let w = World::new();
    w.write("a.txt", "\u{feff}a\r\nb\r\n");
    w.tool("write_file", json!({"path": "a.txt", "content": "a\nc"})).ok();
    w.tool("append_to_file", json!({"path": "a.txt", "content": "d"})).ok();
    w.tool("append_to_file", json!({"path": "a.txt", "content": "e\n"})).ok();
    assert_eq!(w.read("a.txt").unwrap(), "\u{feff}a\r\nc\r\nd\r\ne\r\n");
    w.tool("get_file_info", json!({"path": "a.txt"})).says("UTF-8 with BOM, 4 lines, CRLF");
}

#[test]
fn links_and_modes_survive() {
    let w = World::new();
    let target = w.write("bin/run", "one\n");
    fs::set_permissions(&target, PermissionsExt::from_mode(0o775)).unwrap();
    symlink("bin/run", w.project.join("a.txt")).unwrap();
    edit(&w, "one", "two").ok();
    edit(&w, "two", "3").ok();
    assert!(w.project.join("a.txt").is_symlink());
    assert_eq!(
        (w.read("bin/run").unwrap(), target.metadata().unwrap().permissions().mode() & 0o777),
        ("3\n".into(), 0o775)
    );
    fs::set_permissions(&target, PermissionsExt::from_mode(0o444)).unwrap();
    edit(&w, "3", "4").exits(1).says("read-only");
}

#[rstest]
#[case("# ... rest of the code unchanged ...", 1)]
#[case("// other handlers as before", 1)]
#[case("<!-- existing content … -->", 1)]
#[case("    /* ... */", 1)]
#[case("[Rest of the file]", 1)]
#[case("class B: pass  # remaining methods stay the same", 1)]
#[case("...", 1)]
#[case("# Handle the other cases", 0)]
#[case("  ...rest,", 0)]
#[case("print(\"# more to come...\")", 0)]
fn a_placeholder_never_stands_in_for_code(#[case] line: &str, #[case] status: i32) {
    let (w, text) = (World::new(), (0..20).map(|n| format!("step({n})\n")).collect::<String>());
    w.write("a.txt", &text);
    w.tool("write_file", json!({"path": "a.txt", "content": format!("step(0)\n{line}\n")})).exits(status);
    assert_eq!(w.read("a.txt").unwrap() == text, status == 1);
    w.tool("append_to_file", json!({"path": "a.txt", "content": line})).ok();
}

#[test]
fn a_batch_is_all_or_nothing_and_a_preview_is_nothing() {
    let w = World::new();
    w.write("a.txt", "one one\n");
    w.write("b.txt", "one\n");
    let mut batch = json!({"paths": ["b.txt", "./b.txt", "a.txt"], "old_text": "one", "new_text": "two"});
    w.tool("batch_edit", batch.clone()).exits(1).says("a.txt:1");
    w.tool("diff_preview", json!({"path": "b.txt", "old_text": "one", "new_text": "two"})).says("-one\n+two");
    assert_eq!(w.read("b.txt").unwrap(), "one\n");
    batch["replace_all"] = true.into();
    assert_eq!(w.tool("batch_edit", batch).ok(), "Modified a.txt\nModified b.txt\n");
    assert_eq!(w.read("a.txt").unwrap(), "two two\n");
}

#[test]
fn a_failure_in_mid_change_takes_back_the_earlier_steps() {
    let w = World::new();
    w.write("a.txt", "one");
    w.write("b.txt", "two");
    assert!(w.command("mkfifo").arg("pipe").status().unwrap().success());
    let steps = "space.fs.apply({ { path = 'a.txt', text = 'new' }, { action = 'move', path = 'b.txt', to = 'c/d' },
        { action = 'copy', path = 'pipe', to = 'z' } })";
    w.user_file("tools/mine.lua", lua_tool(steps, "risk = 'destructive',"));
    w.tool("mine", json!({})).exits(1).says("nothing was changed");
    assert_eq!(w.tool("list_files", json!({})).ok(), "a.txt\nb.txt\npipe\n");
    assert_eq!(w.read("a.txt").unwrap(), "one");
    w.space(&["undo"]).says("nothing to undo");
}

#[rstest]
#[case::wrong_numbers("a\r\nb\r\nc\r\n", "@@ -70,9 +70,1 @@\n a\n-b\n+B\n", "a\r\nB\r\nc\r\n")]
#[case::number_decides("x\ny\nx\n", "@@ -3 +3 @@\n-x\n+z\n", "x\ny\nz\n")]
#[case::anchor_decides("f:\n x\ng:\n x\n", "@@ g:\n- x\n+ z\n", "f:\n x\ng:\n z\n")]
#[case::out_of_order("a\nb\nc\n", "@@\n b\n-c\n+C\n@@\n-a\n+A\n b\n", "A\nb\nC\n")]
#[case::blank_context("a\n\nb\n", "@@\n a\n\n-b\n+B\n\n```\nDone!", "a\n\nB\n")]
#[case::tabs("if a:\n\tb\n", "@@\n if a:\n     b\n+    c\n", "if a:\n\tb\n\tc\n")]
#[case::keeps_no_newline("a\nb", "@@\n b\n+c\n", "a\nb\nc")]
#[case::adds_newline("a", "@@\n-a\n\\ No newline at end of file\n+a\n", "a\n")]
#[case::inserts("a\nb\n", "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n")]
#[case::like_a_header("-- a\nb\n", "@@\n--- a\n+++ c\n b\n", "++ c\nb\n")]
fn a_hunk_is_placed_by_its_lines(#[case] before: &str, #[case] hunks: &str, #[case] after: &str) {
    let w = World::new();
    w.write("a.txt", before);
    w.tool("apply_patch", json!({"patch": format!("```diff\n--- a/a.txt\n+++ b/a.txt\n{hunks}")})).ok();
    assert_eq!(w.read("a.txt").unwrap(), after);
}

#[rstest]
#[case("*** Update File: a.txt\n@@\n-y\n+z\n*** End Patch", "from a.txt:1:\nx")]
#[case("*** Update File: a.txt\n@@\n-x\n+z\n*** End Patch", "several places")]
#[case("*** Update File: a.txt\n@@\n-x\n-x\n+z\n", "cut off")]
#[case("*** Delete File: gone.txt\n*** End Patch", "does not exist")]
#[case("*** Add File: a.txt/b\n+x\n*** End Patch", "not a folder")]
#[case("*** Add File: ../b\n+x\n*** End Patch", "outside the project")]
fn a_patch_is_all_or_nothing(#[case] rest: &str, #[case] message: &str) {
    let w = World::new();
    w.write("a.txt", "x\nx\n");
    let patch = format!("*** Begin Patch\n*** Add File: new.txt\n+new\n{rest}");
    w.tool("apply_patch", json!({"patch": patch})).exits(1).says(message);
    assert_eq!((w.read("new.txt"), w.read("a.txt").unwrap()), (None, "x\nx\n".into()));
}

#[test]
fn an_envelope_adds_moves_and_deletes() {
    let w = World::new();
    w.write("a.txt", b"\xa3\nold\n");
    w.write("b.txt", "x\n");
    let patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: c/a.txt\n-old\n+new\n*** Delete File: b.txt\n\
        *** Add File: d.txt\n+one\n\n+two\n*** End Patch";
    w.tool("apply_patch", json!({"patch": patch})).ok();
    assert_eq!(w.tool("list_files", json!({})).ok(), "c/\nc/a.txt\nd.txt\n");
    assert_eq!(fs::read(w.project.join("c/a.txt")).unwrap(), b"\xa3\nnew\n");
    assert_eq!(w.read("d.txt").unwrap(), "one\n\ntwo\n");
}

#[test]
fn a_diff_from_git_gives_the_same_tree() {
    let w = World::new();
    let long = (0..30).map(|n| format!("line {}\n", n % 10)).collect::<String>();
    for (path, text) in [("é b.txt", &*long), ("old name", "a\nb\nc\nd\n"), ("gone", "x\n"), ("end", "a\nb\n")] {
        w.write(path, text);
    }
    w.commit();
    w.git(&["mv", "old name", "new name"]);
    w.git(&["rm", "-q", "gone"]);
    let changed = long.replacen("line 5", "five", 2).replacen("five", "line 5", 1);
    for (path, text) in
        [("é b.txt", &*changed), ("new name", "a\nb\nc\nD\n"), ("empty", ""), ("b/new", "y"), ("end", "a\nb")]
    {
        w.write(path, text);
    }
    w.git(&["add", "-A"]);
    let (patch, tree) = (w.git(&["diff", "--cached"]), w.git(&["write-tree"]));
    w.git(&["reset", "-q", "--hard"]);
    w.tool("apply_patch", json!({"patch": patch})).ok();
    w.git(&["add", "-A"]);
    assert_eq!(w.git(&["write-tree"]), tree);
}

/// A BOM, how text is encoded, and the characters beyond ASCII that the encoding has.
type Form = (&'static [u8], fn(&str) -> Vec<u8>, &'static str);

const FORMS: [Form; 6] = [
    (b"", |text| text.into(), "é表🚀"),
    (b"\xef\xbb\xbf", |text| text.into(), "é表🚀"),
    (b"\xff\xfe", |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(), "é表🚀"),
    (b"\xfe\xff", |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(), "é表🚀"),
    (b"", |text| encoding_rs::WINDOWS_1252.encode(text).0.into(), "é£€"),
    (b"", |text| encoding_rs::SHIFT_JIS.encode(text).0.into(), "あ表ン"),
];

proptest! {
    #![proptest_config(crate::properties::seeded(48))]

    /// `X`, `Y` and `Z` stand for the encoding's own characters. `<` and `>` make the match unique.
    #[test]
    fn an_edit_changes_only_the_match_and_undo_restores_every_byte(
        form in 0..FORMS.len(),
        head in "([a-c XYZ\t%$.()]{0,8}(\n|\r\n)?){0,5}",
        old in "([a-c \t%$.()]{0,6}(\n|\r\n)){0,3}",
        tail in "([a-c XYZ\t%$.()]{0,8}(\n|\r\n)?){0,5}",
        new in "[d-f \t%$&1\\\\]{0,9}",
    ) {
        let (w, (bom, encode, letters)) = (World::new(), FORMS[form]);
        let spell = |text: &str| "XYZ".chars().zip(letters.chars()).fold(text.to_owned(), |text, (mark, letter)| {
            text.replace(mark, &letter.to_string())
        });
        let file = |middle: &str| [bom, &encode(&spell(&format!("{head}<{middle}>{tail}")))].concat();
        // The old lines stay, so they must keep their own line ends, though the model sends LF.
        let (before, after, sent) = (file(&old), file(&format!("{old}!{new}")), old.replace("\r\n", "\n"));
        w.write("a.txt", &before);
        edit(&w, &format!("<{sent}>"), &format!("<{sent}!{new}>")).ok();
        prop_assert_eq!(bytes(&w), after);
        w.space(&["undo"]).ok();
        prop_assert_eq!(bytes(&w), before);
    }
}

fn results(run: &Run) -> Vec<String> {
    run.events("tool_result").iter().map(|result| result["output"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_whole_file_is_replaced_only_once_the_model_has_seen_it() {
    let w = World::new();
    let file = w.write("a.txt", "one\ntwo\n");
    let write = |text: &str| call("write_file", json!({"path": "a.txt", "content": text}));
    let user_saves = decide(move |_| {
        let modified = file.metadata().unwrap().modified().unwrap();
        fs::write(&file, "D\n").unwrap();
        fs::File::open(&file).unwrap().set_modified(modified).unwrap();
        write("e\n")
    });
    let read = |offset: u32| call("read_file", json!({"path": "a.txt", "offset": offset, "limit": 1}));
    let script = [write("a\n"), read(1), write("b\n"), read(2), write("c\n"), write("d\n"), user_saves];
    let results = results(&w.ask(script, &["--yes", "--json"]));
    let expected = ["not read it", "one", "from line 2", "two", "Modified", "Modified", "changed since you read"];
    assert!(
        results.len() == 7 && results.iter().zip(expected).all(|(result, part)| result.contains(part)),
        "{results:#?}"
    );
    assert_eq!(w.read("a.txt").unwrap(), "D\n");
}

#[test]
fn a_change_deep_in_a_large_file_is_shown_and_judged_like_any_other() {
    let w = World::new();
    w.write("a.txt", String::from_iter((1..=20_000).map(|number| format!("line {number}\n"))));
    let edit = |old: &str, new: &str| w.tool("edit_file", json!({"path": "a.txt", "old_text": old, "new_text": new}));
    let hunk = "@@ -8997,7 +8997,8 @@\n line 8997\n line 8998\n line 8999\n-line 9000\n+one\n+two\n line 9001\n";
    edit("line 9000\n", "one\ntwo\n").says("Edited a.txt:9000").says(hunk).ok();
    edit("line 12000\nline 12001\n", "// ... rest unchanged\n").says("stands in for real code").exits(1);
}

#[rstest]
#[case("write_file", json!({"path": "a.py", "content": "x = 1\ny = (\n"}))]
#[case("append_to_file", json!({"path": "a.py", "content": "y = (\n"}))]
#[case("apply_patch", json!({"patch": "--- a/a.py\n+++ b/a.py\n@@\n x = 1\n+y = (\n"}))]
#[case("batch_edit", json!({"paths": ["a.txt", "a.py"], "old_text": "1", "new_text": "1\ny = ("}))]
fn no_tool_adds_a_syntax_error(#[case] tool: &str, #[case] arguments: Value) {
    let w = World::new();
    w.write("a.py", "x = 1\n");
    w.write("a.txt", "1\n");
    w.tool(tool, arguments).exits(1).says("a.py:2: syntax error");
    assert_eq!((w.read("a.py").unwrap(), w.read("a.txt").unwrap()), ("x = 1\n".into(), "1\n".into()));
}

#[test]
fn an_unknown_argument_stops_a_change_and_is_named_after_a_read() {
    let w = World::new();
    w.write("a.txt", "one\n");
    let write = json!({"path": "a.txt", "content": "two\n", "append": true});
    let wrapped = json!({"arguments": {"path": "a.txt", "content": "two\n"}, "append": true});
    for arguments in [write, wrapped] {
        w.tool("write_file", arguments).exits(1).says("write_file(path, content) has no parameter `append`");
    }
    w.tool("read_file", json!({"path": "a.txt", "tail": 1})).exits(0).says("one\n").says("no parameter `tail`");
    w.tool("list_files", json!("{\"path\" \"src\" ]")).exits(1).says("not a JSON object");

    let schema = |more| format!("risk = 'shell', parameters = {{ type = 'object', {more} }},");
    w.user_file("tools/open.lua", lua_tool("return args.extra", &schema("")));
    w.user_file("tools/closed.lua", lua_tool("return args.extra", &schema("additionalProperties = false")));
    assert_eq!(w.tool("open", json!({"extra": "kept"})).ok(), "kept\n");
    w.tool("closed", json!({"extra": "kept"})).exits(1).says("`extra`");
}

#[test]
fn a_list_is_lines_for_a_text_and_words_for_a_command() {
    let w = World::new();
    w.tool("append_to_file", json!({"path": "a.txt", "content": ["one\n", "", "two"]})).ok();
    assert_eq!(w.read("a.txt").unwrap(), "one\n\ntwo");
    let words = json!({"command": ["printf", "%s|", "a b", "$HOME;", "it's", 1]});
    assert_eq!(w.tool("run_command", words).ok(), "a b|$HOME;|it's|1|\n");
    w.tool("read_file", json!({"path": ["a", "b"]})).exits(1).says("`path`: expected one string");
}
