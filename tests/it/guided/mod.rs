//! The guided workflow, in which the host steers.

mod checks;
mod figures;
mod properties;
mod repairs;
mod settings;
mod slips;

use rstest::rstest;

use crate::support::*;

const CONFIG: &str =
    "server:\r\n  port: 8080\r\n  timeout: 30 # seconds\r\ndatabase:\r\n  port: 5432\r\n  echo: true\r\n";
const SHAPES: &str = "def area(w, h):\n    return w + h + 2\n\n\ndef edge(w, h):\n    return 2 * (w + h)\n";
const AREA_TEST: &str = "import unittest\nfrom shapes import *\n\n\nclass Shapes(unittest.TestCase):\n    \
    def test_area(self):\n        self.assertEqual(area(3, 5), 15)\n";
const GOOD_AREA: &str = "def area(w, h):\n    return w * h";

fn project(files: &[(&str, &str)]) -> World {
    let world = World::new();
    for (path, text) in files {
        world.write(path, text);
    }
    world.commit();
    world
}

fn guided(world: &World, prompt: &str, replies: &[&str], flags: &[&str]) -> Run {
    world.model.script(replies.iter().map(|reply| say(reply)));
    world.space(&[&["ask", prompt, "--model", MODEL, "--workflow", "guided"], flags].concat())
}

fn code(text: &str) -> String {
    format!("Here it is:\n```\n{text}\n```\nMore words.")
}

#[rstest]
#[case("set the database port to 6000", "5432", "6000")]
#[case("The server timeout should be 2 minutes.", "30", "120")]
#[case("turn off echo", "true", "false")]
fn a_setting_changes_without_the_model(#[case] prompt: &str, #[case] old: &str, #[case] new: &str) {
    let world = project(&[("config.yaml", CONFIG)]);
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.read("config.yaml").unwrap(), CONFIG.replace(old, new));
    assert_eq!(world.model.requests().len(), 0);
}

#[rstest]
fn small_talk_is_answered_in_words(
    #[values("Say hello in one sentence.", "Reply with a short greeting")] prompt: &str,
) {
    assert_eq!(guided(&World::new(), prompt, &["Hello there."], &["--yes"]).ok(), "Hello there.\n");
}

#[test]
fn a_rename_is_one_change_that_spares_strings_and_can_be_undone() {
    let main = "from shapes import area\nprint('area', area(1, 2))\n";
    let world = project(&[("shapes.py", SHAPES), ("main.py", main)]);
    let run = guided(&world, "Rename area to surface", &[], &["--yes", "--json"]).exits(0);
    assert_eq!(run.events("tool_call").len(), 1);
    assert_eq!(world.read("main.py").unwrap(), "from shapes import surface\nprint('area', surface(1, 2))\n");
    world.space(&["undo", "--yes"]).ok();
    assert_eq!(world.git(&["status", "-s"]), "");
}

#[test]
fn only_the_function_is_shown_and_only_it_is_replaced() {
    let world = project(&[("shapes.py", SHAPES)]);
    let replies = [code("def area(w, h:\n    return"), code(&format!("{GOOD_AREA}\n\ndef edge(w, h):\n    pass"))];
    guided(&world, "area should return the product", &[&replies[0], &replies[1]], &["--allow-edit"]).ok();
    assert_eq!(world.read("shapes.py").unwrap(), SHAPES.replace("w + h + 2", "w * h"));
    assert!(!text_of(&world.model.requests()[0]).contains("def edge"));
}

#[test]
fn a_denial_ends_the_job() {
    let world = project(&[("shapes.py", SHAPES)]);
    let run = guided(&world, "area should return the product", &[&code(GOOD_AREA)], &[]).says("--allow-edit");
    assert_ne!(run.code, 0);
    assert_eq!((world.read("shapes.py").unwrap().as_str(), world.model.requests().len()), (SHAPES, 1));
}

#[test]
fn a_new_function_is_placed_and_exported() {
    let world = project(&[("text.js", "function up(s) {\n  return s;\n}\n\nmodule.exports = { up };\n")]);
    let reply = code("function down(s) {\n    return s.toLowerCase();\n}\nconsole.log(down('A'));");
    guided(&world, "Add a down(s) function to text.js", &[&reply], &["--yes"]).ok();
    let added = "function down(s) {\n  return s.toLowerCase();\n}\n\nmodule.exports = { up, down };\n";
    assert_eq!(world.read("text.js").unwrap(), format!("function up(s) {{\n  return s;\n}}\n\n{added}"));
}

#[rstest]
#[case("Text needs a size() function that returns how many letters it has", "text.js")]
#[case("Start a package with an index.js, where size('ab') gives 2", "index.js")]
fn what_is_to_be_made_may_be_described_in_the_words_of_a_question(#[case] prompt: &str, #[case] path: &str) {
    let world = project(&[("text.js", "function up(text) {\n  return text;\n}\n")]);
    guided(&world, prompt, &[&code("function size(s) {\n  return s.length;\n}")], &["--yes"]).ok();
    assert!(world.read(path).unwrap().contains("s.length"));
}

#[test]
fn the_tests_judge_each_draft() {
    let world = project(&[("shapes.py", SHAPES), ("test_shapes.py", AREA_TEST)]);
    let wrong = code("def area(w, h):\n    return 0");
    guided(&world, "make the tests pass", &[&wrong, &code(GOOD_AREA)], &["--yes"]).exits(0).says("The tests pass");
    assert_eq!(world.read("shapes.py").unwrap(), SHAPES.replace("w + h + 2", "w * h"));
}

#[test]
fn a_failed_repair_restores_the_project_and_says_so() {
    let world = project(&[("shapes.py", "def area(w, h):\n    return w\n"), ("test_shapes.py", AREA_TEST)]);
    let wrong = code("def area(w, h):\n    return 0");
    guided(&world, "make the tests pass", &[&wrong], &["--yes"]).exits(1).says("Nothing was changed");
    assert_eq!(world.git(&["diff"]), "");
}

#[test]
fn one_wrong_operator_is_found_without_the_model() {
    let world = project(&[("shapes.py", "def area(w, h):\n    return w * h - 1\n"), ("test_shapes.py", AREA_TEST)]);
    guided(&world, "the tests fail", &[], &["--yes"]).ok();
    assert_eq!(world.read("shapes.py").unwrap(), format!("{GOOD_AREA}\n"));
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn git_chores_run_in_order_and_leave_out_what_is_ruled_out() {
    let world = project(&[("a.py", "a = 1\n"), ("b.py", "b = 1\n")]);
    world.write("a.py", "a = 2\n");
    world.write("b.py", "b = 2\n");
    guided(&world, "Create a branch wip and commit as \"It's $HOME\", but not b.py", &[], &["--yes"]).ok();
    assert_eq!(world.git(&["show", "--name-only", "--format=%D: %s"]), "HEAD -> wip: It's $HOME\n\na.py\n");
}

#[rstest]
#[case("Make an annotated tag for the version in package.json, with a v prefix")]
#[case("It is ready. Please tag it v2.4.1, with the message \"Spring\"")]
fn a_tag_is_named_after_the_version(#[case] prompt: &str) {
    let world = project(&[("package.json", r#"{"version": "2.4.1"}"#)]);
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.git(&["cat-file", "-t", "v2.4.1"]), "tag\n");
}

#[test]
fn a_follow_up_repeats_the_request_for_the_other_file() {
    let world = project(&[("dev.ini", "port = 1\n"), ("live.ini", "port = 2\n")]);
    guided(&world, "set the port to 80 in dev.ini", &[], &["--yes"]).ok();
    guided(&world, "now the same for the other one", &[], &["--yes", "--continue"]).ok();
    assert_eq!(world.read("live.ini").unwrap(), "port = 80\n");
}

#[rstest]
#[case("set RETRIES to 5 in config.py", "now the same for TIMEOUT", "TIMEOUT = 5\nRETRIES = 5\n")]
#[case("Double the timeout.", "same for the retries", "TIMEOUT = 60\nRETRIES = 6\n")]
fn a_follow_up_may_name_another_setting(#[case] first: &str, #[case] second: &str, #[case] expected: &str) {
    let world = project(&[("config.py", "TIMEOUT = 30\nRETRIES = 3\n")]);
    guided(&world, first, &[], &["--yes"]).ok();
    guided(&world, second, &[], &["--yes", "--continue"]).ok();
    assert_eq!(world.read("config.py").unwrap(), expected);
}

#[test]
fn a_follow_up_that_the_model_only_copies_is_not_done_twice() {
    let world = project(&[("app.ini", "timeout = 30\nretries = 3\n")]);
    guided(&world, "double the timeout", &[], &["--yes"]).ok();
    let copy = r#"{"request": "Double the timeout."}"#;
    guided(&world, "same for the cache", &[copy], &["--yes", "--continue"]).exits(1).says("in full");
    assert_eq!(world.read("app.ini").unwrap(), "timeout = 60\nretries = 3\n");
}

#[rstest]
#[case("Remember that we deploy on Fridays.", true)]
#[case("remember: we deploy on Fridays", true)]
#[case("Remember when we deploy on Fridays?", false)]
fn a_note_is_kept_for_later_conversations(#[case] prompt: &str, #[case] is_kept: bool) {
    let world = project(&[("shapes.py", SHAPES)]);
    guided(&world, prompt, &[], &["--yes"]).exits(0);
    guided(&world, "How is the edge worked out?", &["Twice."], &[]).exits(0);
    let request = text_of(world.model.requests().last().unwrap());
    assert_eq!(request.contains("we deploy on Fridays"), is_kept, "{request}");
}

#[test]
fn the_users_tool_is_picked_and_filled() {
    let world = project(&[("shapes.py", SHAPES)]);
    let tool = lua_tool("return 'Sunny in ' .. args.city", "parameters = { { name = 'city', type = 'string' } },");
    world.user_file("tools/weather.lua", tool);
    guided(&world, "What's the weather in Oslo?", &[r#"{"city": "Oslo"}"#], &[]).exits(0).says("Sunny in Oslo");
}

/// A project with one tool of the user's, which answers "Ran on PATH".
fn project_with_tool(name: &str, description: &str) -> World {
    let world = project(&[("text.py", "def parse_words(text):\n    return text.split()  # TODO: commas\n")]);
    let tool = format!(
        "return {{ description = '{description}', parameters = {{ {{ name = 'path', type = 'string' }} }},
          risk = 'filesystem-read', run = function(args) return 'Ran on ' .. args.path end }}"
    );
    world.user_file(&format!("tools/{name}.lua"), tool);
    world
}

#[rstest]
#[case("word_count", "Count the words in a file.", "How many words are in text.py?")]
#[case("find_todos", "List the TODO comments in a file.", "Are there any TODOs in text.py?")]
#[case("sha256", "Compute the checksum of a file.", "Give me the checksum of text.py")]
#[case("strip_comments", "Remove the comments from a file.", "Remove the comments from text.py")]
fn a_tool_that_covers_the_request_is_called(#[case] name: &str, #[case] description: &str, #[case] prompt: &str) {
    let world = project_with_tool(name, description);
    guided(&world, prompt, &[r#"{"path": "text.py"}"#], &[]).exits(0).says("Ran on text.py");
}

#[rstest]
#[case("word_count", "Count the words in a file.", "What does parse_words do?")]
#[case("split_file", "Split a file.", "How do we split the text?")]
#[case("find_todos", "List the TODO comments in a file.", "Find where the text is split")]
#[case("find_todos", "List the TODO comments in a file.", "Remove the TODO comment in text.py")]
fn a_tool_that_only_shares_a_word_is_left_alone(#[case] name: &str, #[case] description: &str, #[case] prompt: &str) {
    let world = project_with_tool(name, description);
    guided(&world, prompt, &["It splits."], &[]);
    let request = text_of(&world.model.requests()[0]);
    assert!(request.contains("def parse_words") && !request.contains(name), "{request}");
}

#[test]
fn a_tool_gets_the_file_that_was_named_and_not_one_made_up() {
    let world = project(&[("docs/notes.txt", "Some words\n")]);
    let tool = lua_tool("return 'Counted ' .. args.path", "parameters = { { name = 'path', type = 'string' } },");
    world.user_file("tools/word_count.lua", tool);
    let reply = r#"{"path": "/path/to/notes.txt"}"#;
    guided(&world, "use word_count on notes.txt", &[reply], &[]).exits(0).says("Counted docs/notes.txt");
}

#[test]
fn a_large_request_gets_a_plan_and_a_forced_plan_changes_nothing() {
    let world = project(&[("README.md", "Notes\n")]);
    let prompt = "Create a small app with one.py and two.py";
    guided(&world, prompt, &[], &["--yes", "--plan"]).says("2. Create two.py");
    assert_eq!(world.git(&["status", "-s"]), "");
    let run = guided(&world, prompt, &[&code("a = 1"), &code("b = 2")], &["--yes", "--json"]).exits(0);
    assert_eq!(run.events("plan").last().unwrap()["steps"][1]["done"], true);
    assert_eq!(world.read("two.py").unwrap(), "b = 2\n");
}

#[test]
fn a_question_gets_the_relevant_lines_and_the_projects_instructions() {
    let world = project(&[("shapes.py", SHAPES), ("AGENTS.md", "Answer in French.\n")]);
    guided(&world, "How is the edge worked out?", &["Deux fois."], &[]).exits(0).says("Deux fois.").says("shapes.py:5");
    let request = text_of(&world.model.requests()[0]);
    assert!(request.contains("French") && request.contains("def edge") && !request.contains("def area"), "{request}");
}

#[rstest]
#[case("Commit only the notes change as \"Notes\". I'm not done with a.py", "Notes\n\nnotes.md\n")]
#[case("Commit notes.md as \"Notes\". The a.py edits aren't ready", "Notes\n\nnotes.md\n")]
#[case("delete old.txt and commit that, msg: Drop the list", "Drop the list\n\nold.txt\n")]
fn a_commit_holds_only_what_was_asked_for(#[case] prompt: &str, #[case] commit: &str) {
    let world = project(&[("a.py", "a = 1\n"), ("notes.md", "One\n"), ("old.txt", "Old\n")]);
    world.write("a.py", "a = 2\n");
    world.write("notes.md", "Two\n");
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.git(&["show", "--name-only", "--format=%s"]), commit);
}

#[rstest]
#[case("Put a.py back to the last commit, but keep my other edits", " M b.py\n?? c.py\n", "")]
#[case("Discard all my changes to a.py", " M b.py\n?? c.py\n", "")]
#[case("Undo the git add of a.py", " M a.py\n M b.py\n?? c.py\n", "")]
#[case("I forgot c.py. Add it to the last commit", " M a.py\n M b.py\n", "c.py\n")]
#[case("Stash everything, including the new file", "", "")]
fn a_chore_touches_only_what_it_names(#[case] prompt: &str, #[case] status: &str, #[case] added: &str) {
    let world = project(&[("a.py", "a = 1\n"), ("b.py", "b = 1\n")]);
    for path in ["a.py", "b.py", "c.py"] {
        world.write(path, "x = 2\n");
    }
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.git(&["status", "-s"]), status);
    assert_eq!(world.git(&["ls-tree", "--name-only", "HEAD"]), format!("a.py\nb.py\n{added}"));
}

#[test]
fn only_files_and_folders_are_ignored_and_not_the_words_about_them() {
    let world = project(&[("a.py", "a = 1\n")]);
    let prompt = "I keep seeing the dist folder and .log files. Have git ignore both, without deleting them.";
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.read(".gitignore").unwrap(), "dist\n*.log\n");
}

#[rstest]
#[case("a.css", ".card {}\n.card-list {}\n", "Rename the class \"card\" to \"tile\"", ".tile {}\n.card-list {}\n")]
#[case(
    "a.sh",
    "log() {\n  echo >a.log\n}\nlog\n",
    "rename the log function to say",
    "say() {\n  echo >a.log\n}\nsay\n"
)]
#[case("a.go", "type Cfg struct{}\n", "Rename the Cfg type to Settings (just the type).", "type Settings struct{}\n")]
fn a_rename_spares_what_only_looks_like_the_name(
    #[case] path: &str,
    #[case] text: &str,
    #[case] prompt: &str,
    #[case] renamed: &str,
) {
    let world = project(&[(path, text)]);
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.read(path).unwrap(), renamed);
}

#[test]
fn a_name_with_dashes_is_renamed_whole() {
    let world = project(&[("a.css", ".btn-blue { color: blue; }\n")]);
    guided(&world, "The class btn-blue isn't blue. Rename it to btn-main", &[], &["--yes"]).ok();
    assert_eq!(world.read("a.css").unwrap(), ".btn-main { color: blue; }\n");
}

#[rstest]
#[case::chatml("<|im_start|>assistant\n", "(): return 1\n```")]
#[case::other("[INST]", "```python\ndef one(): return 1\n```")]
fn the_reply_is_started_for_the_model_where_its_template_is_known(#[case] template: &str, #[case] reply: &str) {
    let world = project(&[("numbers.py", "ZERO = 0\n")]);
    world.model.state().show["template"] = template.into();
    guided(&world, "Add a function one() to numbers.py", &[reply], &["--allow-edit"]).ok();
    assert_eq!(world.read("numbers.py").unwrap(), "ZERO = 0\n\n\ndef one(): return 1\n");
    let request = &world.model.requests()[0];
    let is_open = request["prompt"].as_str().is_some_and(|prompt| prompt.ends_with(":\n\n```python\ndef one"));
    assert_eq!((is_open, request["truncate"].as_bool()), (template != "[INST]", Some(false)));
}
