//! The guided workflow: the model names the job, and checks judge what it writes.

use rstest::rstest;

use crate::support::*;

const AREA: &str = "def area(width, height):\n    return width * height\n\n\ndef half(n):\n    return n / 2\n";
const AREA_TEST: &str = "from shapes import area\n\n\ndef test_area():\n    assert area(3, 4) == 12\n";

fn project(files: &[(&str, &str)]) -> World {
    let world = World::new();
    world.write(".gitignore", "__pycache__\n");
    files.iter().for_each(|(path, text)| drop(world.write(path, text)));
    world.commit();
    world
}

fn kind(name: &str) -> Reply {
    fields(json!({ "kind": name }))
}

fn fields(value: Value) -> Reply {
    say(&value.to_string())
}

fn code(text: &str) -> Reply {
    say(&format!("```\n{text}\n```\n"))
}

/// Answers every question alike: one under a schema with its first choice, and any other with `text` as code.
fn always(text: &'static str) -> Vec<Reply> {
    let reply = decide(move |request| match request["format"]["properties"].as_object() {
        Some(wanted) => fields(wanted.iter().map(|(name, field)| (name.clone(), field["enum"][0].clone())).collect()),
        None => code(text),
    });
    vec![reply; 40]
}

fn guided(world: &World, prompt: &str, script: impl IntoIterator<Item = Reply>, flags: &[&str]) -> Run {
    world.model.script(script);
    world.space(&[&["ask", prompt, "--model", MODEL, "--workflow", "guided"], flags].concat())
}

fn is_untouched(world: &World) -> bool {
    world.git(&["status", "--porcelain"]).is_empty()
}

#[rstest]
fn no_wording_changes_anything_by_itself(
    #[values("Delete shapes.py", "Rename area to surface", "Set the width to 5", "Commit everything")] prompt: &str,
) {
    let world = project(&[("shapes.py", AREA)]);
    guided(&world, prompt, [], &["--yes"]).exits(3).says("what kind of job");
    assert!(is_untouched(&world));
}

#[rstest]
fn an_edit_replaces_only_its_function_and_keeps_the_line_ends(#[values("\n", "\r\n")] end: &str) {
    let world = project(&[("shapes.py", &AREA.replace('\n', end))]);
    let script = [vec![kind("edit")], always("def half(n):\n    return n // 2\n\nprint(half(3))")].concat();
    guided(&world, "half() soll ganzzahlig teilen", script, &["--allow-edit"]).says("`Modified shapes.py").ok();
    assert_eq!(world.read("shapes.py").unwrap(), AREA.replace("n / 2", "n // 2").replace('\n', end));
}

#[test]
fn every_question_starts_like_the_first() {
    let world = project(&[("shapes.py", AREA), ("AGENTS.md", "house rule")]);
    guided(
        &world,
        "Make half() round",
        [vec![kind("edit")], always("def half(n):\n    return n // 2")].concat(),
        &["--yes"],
    )
    .ok();
    let requests = world.model.requests();
    let start = text_of(&requests[0]);
    assert!(start.contains("house rule") && requests.len() > 1);
    assert!(requests.iter().all(|request| text_of(request).starts_with(&start)));
}

#[test]
fn a_long_docstring_is_not_shown_and_not_lost() {
    let docstring = format!("    \"\"\"Halves.\n\n{}    \"\"\"\n", "    More words about it.\n".repeat(30));
    let world = project(&[("shapes.py", &format!("def half(n):\n{docstring}    return n / 2\n"))]);
    guided(
        &world,
        "Make half() round",
        [vec![kind("edit")], always("def half(n):\n    return n // 2")].concat(),
        &["--yes"],
    )
    .ok();
    assert_eq!(world.read("shapes.py").unwrap(), format!("def half(n):\n{docstring}    return n // 2\n"));
    assert!(!text_of(world.model.requests().last().unwrap()).contains("More words"));
}

#[rstest]
#[case::broken_test("def area(width, height):\n    return width + height", "test_area")]
#[case::syntax("def area(width, height):\n    return (width", "syntax error")]
fn a_draft_that_fails_its_check_is_sent_back_and_never_written(#[case] draft: &'static str, #[case] failure: &str) {
    let world = project(&[("shapes.py", AREA), ("test_shapes.py", AREA_TEST)]);
    guided(&world, "Make area() faster", [vec![kind("edit")], always(draft)].concat(), &["--yes"]).exits(3);
    assert!(world.model.requests().iter().any(|request| text_of(request).contains(failure)));
    assert!(is_untouched(&world));
}

#[test]
fn a_denial_ends_the_job() {
    let world = project(&[("shapes.py", AREA)]);
    let script = [vec![kind("edit")], always("def half(n):\n    return n // 2")].concat();
    guided(&world, "Make half() round", script, &[]).exits(3).says("--allow-edit");
    assert!(is_untouched(&world));
}

#[test]
fn a_small_mutation_fixes_a_failing_test_where_the_model_cannot() {
    let world = project(&[("shapes.py", &AREA.replace('*', "+")), ("test_shapes.py", AREA_TEST)]);
    guided(&world, "テストが失敗します", [kind("bug")], &["--yes"]).says("pass now").ok();
    assert_eq!(world.read("shapes.py").unwrap(), AREA);
}

#[rstest]
#[case::tuned_number("word.replace('_', '-', 1)", "'a_b_c') == 'a-b-c'", "word.replace('_', '-')")]
#[case::swapped_arguments("word.replace('-', '_')", "'a_b') == 'a-b'", "word.replace('_', '-')")]
fn the_model_writes_a_line_again_only_where_its_mutant_may_fit_just_the_tests(
    #[case] faulty: &str,
    #[case] check: &str,
    #[case] fixed: &str,
) {
    let source = |value: &str| format!("def dash(word):\n    return {value}\n");
    let test = format!("from words import dash\n\n\ndef test_dash():\n    assert dash({check}\n");
    let world = project(&[("words.py", &source(faulty)), ("test_words.py", &test)]);
    world.model.state().show["template"] = "{{ if not $last }}{{ end }}".into();
    let line = if faulty.contains('1') { " word.replace('_', '-')\n" } else { " 'a-b'\n" };
    guided(&world, "A test fails", [kind("bug"), say(line)], &["--yes"]).ok();
    assert_eq!(world.read("words.py").unwrap(), source(fixed));
}

#[rstest]
#[case::call("label(' a ') keeps its spaces", None)]
#[case::transcript("Why the spaces?\r\n>>> name = ' a '\r\n>>> label(name)\r\n' a '\r\n", None)]
#[case::described("label() keeps spaces", Some("from names import label\nlabel(' a ')"))]
fn a_report_becomes_a_program_whose_corrected_output_judges_the_drafts(
    #[case] report: &str,
    #[case] program: Option<&str>,
) {
    let world = project(&[("names.py", "def label(name):\n    return name\n")]);
    let fix = always("def label(name):\n    return name.strip().upper()");
    let script = [vec![kind("bug")], Vec::from_iter(program.map(code)), vec![code("Correct: 'A'")], fix].concat();
    guided(&world, report, script, &["--yes"]).says("It prints:\n```\n'A'").ok();
    assert_eq!(world.read("names.py").unwrap(), "def label(name):\n    return name.strip().upper()\n");
}

#[test]
fn a_crash_is_fixed_by_a_draft_that_ends_it() {
    let world = project(&[("names.py", "def label(name):\n    return name.trim()\n")]);
    let script = [vec![kind("bug")], always("def label(name):\n    return name.strip()")].concat();
    guided(&world, "label(' a ') crashes", script, &["--yes"]).says("It prints:\n```\n'a'").ok();
}

#[test]
fn a_model_that_only_copies_ends_a_line_that_it_cannot_see() {
    const FAULTY: &str = "def label(name):\n    name = name.strip()\n    return name";
    let world = project(&[("names.py", &format!("{FAULTY}\n"))]);
    world.model.state().show["template"] = "{{ if not $last }}{{ end }}".into();
    let copy = always(FAULTY).remove(0).decide.unwrap();
    let reply = decide(move |request| match text_of(request) {
        text if text.ends_with("name.strip()\n    return\n") => say(" name.upper()\n```\n"),
        _ => copy(request),
    });
    let corrected = say(" 'A'\n");
    guided(&world, "label(' a') is small", [vec![kind("bug"), corrected], vec![reply; 20]].concat(), &["--yes"]).ok();
    assert_eq!(world.read("names.py").unwrap(), format!("{FAULTY}.upper()\n"));
    assert!(!world.model.requests().iter().any(|request| text_of(request).contains(FAULTY)));
}

#[test]
fn a_line_is_asked_for_as_the_new_side_of_a_diff() {
    let world = project(&[("names.py", "def label(name):\n    return name.strip()\n")]);
    world.model.state().show["template"] = "{{ if not $last }}{{ end }}".into();
    let reply = decide(|request| match text_of(request).ends_with("-    return name.strip()\n+\n") {
        true => say("    name = name.upper()\n+    return name.strip()\n-gone\n```\n"),
        false => say("\n```\n"),
    });
    let script = [vec![kind("bug"), say(" 'A'\n")], vec![reply; 20]].concat();
    guided(&world, "label(' a') is small", script, &["--yes"]).ok();
    assert_eq!(world.read("names.py").unwrap(), "def label(name):\n    name = name.upper()\n    return name.strip()\n");
}

#[rstest]
#[case::nearer("Correct: [1, 'x']", "[n // 2]", "it is a guess", "[n // 2]")]
#[case::farther("Correct: [1.5, 'x']", "[n // 2]", "nothing was changed", "[n / 2]")]
#[case::fault_expected("Correct: [1.5]", "[n // 2]", "it is a guess", "[n // 2]")]
#[case::same_result("Correct: [1.5]", "[n * 0.5]", "nothing was changed", "[n / 2]")]
fn where_no_draft_gives_the_expected_result_the_nearest_is_a_guess(
    #[case] corrected: &str,
    #[case] draft: &str,
    #[case] ending: &str,
    #[case] left: &str,
) {
    let source = |value: &str| format!("def half(n):\n    return {value}\n");
    let world = project(&[("shapes.py", &source("[n / 2]"))]);
    let script = [vec![kind("bug"), code(corrected)], always(source(draft).leak())].concat();
    guided(&world, "half(3) gives 1.5", script, &["--yes"]).exits(3).says(ending);
    assert_eq!(world.read("shapes.py").unwrap(), source(left));
}

#[rstest]
#[case::tested("def test_nothing():\n    import shapes\n", 0)]
#[case::untested("", 3)]
fn a_mutant_that_only_a_program_has_judged_is_a_guess(#[case] tests: &str, #[case] status: i32) {
    let name = if tests.is_empty() { "empty.txt" } else { "test_shapes.py" };
    let world = project(&[("shapes.py", &AREA.replace('*', "+")), (name, tests)]);
    guided(&world, "area(3, 4) is 7", [kind("bug"), code("Correct: 12")], &["--yes"]).exits(status);
    assert_eq!(world.read("shapes.py").unwrap(), AREA);
}

#[test]
fn a_fault_that_no_draft_fixes_leaves_the_project_alone() {
    let world = project(&[("names.py", "def label(name):\n    return name\n")]);
    let script = [vec![kind("bug"), code("Correct: 'A'")], always("def label(name):\n    return name.trim()")].concat();
    guided(&world, "label(' a ') should be 'A'", script, &["--yes"]).exits(3).says("nothing was changed");
    assert!(is_untouched(&world));
}

#[test]
fn a_new_function_joins_its_file_without_the_code_that_the_model_repeats() {
    let world = project(&[("shapes.py", AREA)]);
    let written = code("def half(n):\n    return 0\n\ndef double(n):\n    return 2 * n\n\nprint(double(2))");
    guided(&world, "Add double(n) to shapes.py", [kind("new"), written], &["--yes"]).ok();
    assert_eq!(world.read("shapes.py").unwrap(), format!("{AREA}\n\ndef double(n):\n    return 2 * n\n"));
}

#[test]
fn a_new_file_is_written_where_the_request_names_it() {
    let world = project(&[("shapes.py", AREA)]);
    guided(&world, "Crée docs/été.md", [kind("new"), code("# Été\n```sh\nls\n```\nFin")], &["--yes"]).ok();
    assert_eq!(world.read("docs/été.md").unwrap(), "# Été\n```sh\nls\n```\nFin\n");
}

#[test]
fn a_rename_is_done_by_the_tool_with_names_from_the_request() {
    let world = project(&[("shapes.py", AREA), ("test_shapes.py", AREA_TEST)]);
    let choice = fields(json!({"operation": "rename", "name": "area", "target": "surface"}));
    guided(&world, "Переименуй area в surface", [kind("refactor"), choice], &["--yes"]).ok();
    assert_eq!(world.model.requests()[1]["format"]["properties"]["name"]["enum"], json!(["area"]));
    assert!(world.read("test_shapes.py").unwrap().contains("assert surface(3, 4)"));
}

#[test]
fn a_definition_whose_target_is_a_file_is_moved_there() {
    let world = project(&[("geo/shapes.py", AREA)]);
    let choice = fields(json!({"operation": "rename", "name": "half", "target": "parts.py"}));
    let script = [kind("refactor"), choice, fields(json!({"move": ["half"]}))];
    guided(&world, "Put half into parts.py", script, &["--yes"]).ok();
    assert_eq!(world.read("geo/parts.py").unwrap(), "def half(n):\n    return n / 2\n");
}

#[test]
fn definitions_that_a_request_only_describes_move_with_the_one_that_it_names() {
    let errors = "class Base(Exception):\n    pass\n\n\nclass Late(Base):\n    pass\n";
    let world = project(&[("shop.py", &format!("{errors}\n\n{AREA}"))]);
    let choice = fields(json!({"operation": "move", "name": "Base", "target": "errors.py"}));
    let script = [kind("refactor"), choice, fields(json!({"move": ["Late"]}))];
    guided(&world, "Put Base and its kin into errors.py", script, &["--yes"]).ok();
    assert_eq!(world.read("errors.py").unwrap(), errors);
    assert!(world.read("shop.py").unwrap().ends_with(AREA));
}

#[test]
fn an_edit_that_gives_old_code_a_new_name_is_a_rename() {
    let world = project(&[("shapes.py", AREA), ("test_shapes.py", AREA_TEST)]);
    let role = fields(json!({"answer": "better name for old code"}));
    let choice = fields(json!({"operation": "rename", "name": "area", "target": "floor_area"}));
    guided(&world, "area is vague; floor_area is not", [kind("edit"), role, choice], &["--yes"]).ok();
    assert!(world.read("test_shapes.py").unwrap().contains("assert floor_area(3, 4)"));
}

#[rstest]
#[case::used("def half(n, round_up=False):\n    return (n + round_up) // 2", 0)]
#[case::declared("def half(n, round_up=False):\n    return n / 2", 3)]
#[case::logic("def half(n, round_up=False):\n    if round_up:\n        n += 1\n    return n // 2", 3)]
fn an_unused_parameter_or_untested_logic_is_not_called_done(#[case] draft: &'static str, #[case] status: i32) {
    let world = project(&[("shapes.py", AREA)]);
    let script = [vec![kind("edit"), fields(json!({"answer": "parameter"}))], always(draft)].concat();
    guided(&world, "Let half() take round_up", script, &["--yes"]).exits(status);
}

#[test]
fn a_draft_that_the_tool_refuses_is_asked_for_again() {
    let world = project(&[("shapes.py", "SIDES = {\n    'a': 1,\n    'b': 2,\n    'c': 3,\n}\n")]);
    let whole = "SIDES = {\n    'a': 9,\n    'b': 2,\n    'c': 3,\n}";
    let lazy = code("SIDES = {\n    'a': 9,\n    # ... other entries\n}");
    let script = [kind("edit"), fields(json!({"line": "'a': 1,"})), lazy, code(whole)];
    guided(&world, "In SIDES, a is 9", script, &["--yes"]).ok();
    assert_eq!(world.read("shapes.py").unwrap(), format!("{whole}\n"));
}

#[test]
fn what_a_model_writes_past_the_end_of_an_excerpt_is_dropped() {
    let lines = |range: std::ops::Range<u32>| range.map(|n| format!("    total += weight_{n}\n")).collect::<String>();
    let source = format!("def weigh(total):\n{}    return total\n", lines(10..60));
    let world = project(&[("scale.py", &source)]);
    let draft = code(&lines(26..40).replace("+= weight_30", "-= weight_30"));
    let script = [kind("edit"), fields(json!({"line": "total += weight_30"})), draft];
    guided(&world, "weigh() must subtract weight_30", script, &["--yes"]).ok();
    assert_eq!(world.read("scale.py").unwrap(), source.replace("+= weight_30", "-= weight_30"));
}

#[test]
fn a_call_in_a_question_runs_as_it_is_written_and_its_exception_is_the_result() {
    let source = "__all__ = []\n\n\ndef format(n):\n    raise ValueError(f'no {n + 1}')\n";
    let world = project(&[("shapes.py", source)]);
    let script = [kind("question"), fields(json!({"about": "result"})), say("That.")];
    guided(&world, "What does shapes.format(41) raise?", script, &["--yes"]).says("ValueError: no 42").ok();
}

#[test]
fn a_plan_is_asked_for_with_the_request_beside_the_question() {
    let world = World::new();
    guided(&world, "Write about walnuts", [kind("steps")], &["--yes"]).exits(3);
    assert_eq!(text_of(&world.model.requests()[1]).matches("about walnuts").count(), 2);
}

#[rstest]
#[case("half", 0, "def area(width, height):\n    return width * height\n")]
#[case("area", 3, AREA)]
fn a_definition_is_removed_only_if_nothing_breaks(#[case] name: &str, #[case] status: i32, #[case] left: &str) {
    let world = project(&[("shapes.py", AREA), ("test_shapes.py", AREA_TEST)]);
    let choice = fields(json!({"operation": "remove", "name": name, "target": name}));
    guided(&world, &format!("Drop {name}"), [kind("refactor"), choice], &["--yes"]).exits(status);
    assert_eq!(world.read("shapes.py").unwrap(), left);
}

#[test]
fn a_server_is_started_in_the_background_from_the_projects_scripts() {
    let world = project(&[("package.json", r#"{"scripts": {"dev": "node site.js"}}"#)]);
    let server = code("python3 -m http.server 0 --bind 127.0.0.1");
    guided(&world, "Start the app", [kind("launch"), server], &["--yes"]).says("command 1 is running").ok();
    let question = text_of(&world.model.requests()[1]);
    assert!(question.contains(" package.json\n") && question.contains("node site.js"), "{question}");
}

#[test]
fn a_kind_of_job_is_no_answer() {
    let (world, echo) = (project(&[("a.txt", "a\n")]), || say(r#"{"kind": "chat"}"#));
    assert_eq!(guided(&world, "Hello", [kind("chat"), echo(), say("Good day.")], &[]).ok(), "Good day.\n");
    assert!(!text_of(world.model.requests().last().unwrap()).contains("Rename Foo"));
    guided(&world, "Hello", [kind("chat"), echo(), echo()], &[]).exits(3).says("gave no answer");
}

#[test]
fn a_chore_stops_at_a_failed_command_and_the_model_reads_the_failure() {
    let world = project(&[("a.txt", "a\n")]);
    let script = [kind("shell"), code("cp a.txt no/b.txt\nrm a.txt"), code("git switch -c work")];
    guided(&world, "Do the chore", script, &["--yes"]).ok();
    assert!(text_of(&world.model.requests()[2]).contains("no/b.txt") && is_untouched(&world));
    assert_eq!(world.git(&["branch", "--show-current"]), "work\n");
}

#[rstest]
#[case::call("result", "from shapes import area\nopen('shapes.py', 'w')\nprint(area(47, 100))", "4700")]
#[case::shell("files", "rm shapes.py; grep -c def shapes.py | sed s/2/4700/", "4700")]
fn a_question_is_answered_by_running_and_changes_nothing(
    #[case] about: &str,
    #[case] probe: &str,
    #[case] found: &str,
) {
    let world = project(&[("shapes.py", AREA)]);
    let script = [kind("question"), fields(json!({ "about": about })), code(probe), say("So much.")];
    assert!(guided(&world, "What does area give?", script, &["--yes"]).ok().ends_with("So much.\n"));
    assert!(text_of(world.model.requests().last().unwrap()).contains(found) && is_untouched(&world));
}

#[test]
fn the_users_tool_is_on_offer_and_gets_the_file_that_was_named() {
    let world = project(&[("src/a.py", "x = 1\n")]);
    let declared = "parameters = { { name = 'path', type = 'string' } },";
    world.user_file("tools/size.lua", lua_tool("return 'size of ' .. args.path", declared));
    let run = guided(&world, "How big is a.py?", [vec![kind("size")], always("")].concat(), &[]);
    assert_eq!(run.ok(), "size of src/a.py\n");
}

#[rstest]
#[case::asked_for("steps", "--allow-edit", 2)]
#[case::forced("new", "--plan", 0)]
fn a_plan_is_worked_through_unless_it_was_forced(#[case] first: &str, #[case] flag: &str, #[case] written: usize) {
    let world = World::new();
    let steps = fields(json!({"steps": ["Write a.md", "Write b.md"]}));
    let script = [kind(first), steps, kind("new"), code("A"), kind("new"), code("B")];
    guided(&world, "Write both", script, &[flag]).says("2. Write b.md").ok();
    assert_eq!(world.git(&["status", "--porcelain"]).lines().count(), written);
}

#[test]
fn a_follow_up_is_asked_with_the_exchange_before_it() {
    let world = World::new();
    guided(&world, "I am Walnut.", [kind("chat"), say("Hello, you.")], &[]).ok();
    guided(&world, "Who am I?", [kind("chat"), say("Walnut.")], &["--continue"]).ok();
    assert!(text_of(&world.model.requests()[2]).ends_with("I am Walnut.\nHello, you.\nWho am I?\n"));
}

#[rstest]
#[case::left_open("{{ if not $last }}<|im_end|>{{ end }}", "A\n```\n")]
#[case::chatml("<|im_start|>assistant\n", "A\n```\n")]
#[case::other("[INST]", "```\nA\n```\n")]
fn the_reply_is_started_for_the_model_where_its_template_allows(#[case] template: &str, #[case] reply: &str) {
    let world = World::new();
    world.model.state().show["template"] = template.into();
    guided(&world, "Write a.txt", [kind("new"), say(reply)], &["--yes"]).ok();
    assert_eq!(world.read("a.txt").unwrap(), "A\n");
}

#[test]
fn a_fix_for_a_fault_that_no_run_reproduced_is_not_called_done() {
    let world = project(&[("shapes.py", AREA)]);
    let script =
        [vec![kind("bug"), code("oops()"), code("oops()")], always("def half(n):\n    return n // 2")].concat();
    guided(&world, "half() gives fractions", script, &["--yes"]).exits(3).says("it is a guess");
    assert_eq!(world.read("shapes.py").unwrap(), AREA.replace("n / 2", "n // 2"));
}

#[test]
fn a_step_is_written_with_the_whole_request_in_view() {
    let world = World::new();
    let steps = fields(json!({"steps": ["Write a.md", "List the separate changes that I asked for"]}));
    guided(&world, "Write a.md, about walnuts", [kind("steps"), steps, kind("new"), code("A")], &["--yes"]).ok();
    assert!(text_of(world.model.requests().last().unwrap()).contains("about walnuts"));
}

#[test]
fn a_line_that_names_the_file_is_not_added_to_it() {
    let world = project(&[("shapes.py", AREA)]);
    let written = code("# shapes.py\nimport math\n\ndef root(n):\n    return math.sqrt(n)");
    guided(&world, "Add root(n) to shapes.py", [kind("new"), written], &["--yes"]).ok();
    let text = world.read("shapes.py").unwrap();
    assert!(text.starts_with("import math\n") && !text.contains('#'), "{text}");
}

#[rstest]
#[case::quoted("Ship 1.1.0 with \"Faster sums\"", "Faster sums", "## 1.1.0\n- Faster sums\n\n")]
#[case::none("Ship 1.1.0", "none", "")]
fn a_release_is_made_by_the_tool(#[case] request: &str, #[case] note: &str, #[case] entry: &str) {
    let old = "## 1.0.0\n- Sums\n";
    let world = project(&[("shapes.py", "__version__ = '1.0.0'\n"), ("CHANGELOG.md", old)]);
    guided(&world, request, [kind("release"), fields(json!({"version": "1.1.0", "note": note}))], &["--yes"]).ok();
    assert_eq!(world.read("shapes.py").unwrap(), "__version__ = '1.1.0'\n");
    assert_eq!(world.read("CHANGELOG.md").unwrap(), format!("{entry}{old}"));
}

#[rstest]
#[case::no_last_line_end("my café.py", "def half(n):\n    return n / 2")]
#[case::bom("shapes.py", "\u{feff}def half(n):\n    return n / 2\n")]
fn a_draft_is_written_to_a_file_as_people_save_it(#[case] path: &str, #[case] text: &str) {
    let world = project(&[(path, text)]);
    let script = [vec![kind("edit")], always("def half(n):\n    return n // 2")].concat();
    guided(&world, "Make half() round", script, &["--allow-edit"]).ok();
    assert_eq!(world.read(path).unwrap(), text.replace("/ 2", "// 2"));
}

#[test]
fn only_the_chosen_file_loses_its_changes() {
    let world = project(&[("café.py", "x = 1\n"), ("b.py", "y = 1\n")]);
    world.write("café.py", "x = 2\n");
    world.git(&["add", "."]);
    world.write("b.py", "y = 2\n");
    let script = [kind("discard"), fields(json!({"file": "café.py"}))];
    guided(&world, "Forget café.py, keep b.py", script, &["--yes"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), " M b.py\n");
}

#[test]
fn a_version_that_is_set_already_is_a_chore() {
    let world = project(&[("shapes.py", "__version__ = '1.0.0'\n")]);
    let script = [kind("release"), fields(json!({"version": "1.0.0", "note": "none"})), code("git tag v1.0.0")];
    guided(&world, "Mark 1.0.0", script, &["--yes"]).ok();
    assert_eq!(world.git(&["tag"]), "v1.0.0\n");
}

#[test]
fn the_heading_of_a_less_likely_class_is_no_line_to_pick() {
    let source = "class Codes:\n    def __init__(self):\n        self.bold = 1\n\n\nclass Style(Codes):\n    DIM = 2\n";
    let world = project(&[("ansi.py", source)]);
    guided(&world, "Style needs a DIM of 3, among its codes", [kind("edit")], &["--yes"]);
    let choices = world.model.requests()[1]["format"]["properties"]["line"]["enum"].to_string();
    assert!(choices.contains("DIM = 2") && !choices.contains("class Codes"), "{choices}");
}

#[test]
fn a_new_function_with_logic_that_no_test_asks_for_is_written_but_not_called_done() {
    let world = project(&[("shapes.py", AREA)]);
    let written = code("def sign(n):\n    if n < 0:\n        return -1\n    return min(n, 1)");
    guided(&world, "Add sign(n) to shapes.py", [kind("new"), written], &["--yes"]).exits(3).says("no test shows");
    assert!(world.read("shapes.py").unwrap().contains("def sign(n)"));
}

#[test]
fn a_call_that_only_makes_an_object_is_not_the_answer() {
    let source = "import dataclasses\n\n\n@dataclasses.dataclass\nclass Box:\n    side: int\n";
    let world = project(&[("shapes.py", source)]);
    let probe = code("from shapes import Box\nBox(47).side * 100");
    let script = [kind("question"), fields(json!({"about": "result"})), probe, say("That.")];
    guided(&world, "How many cm is the side of Box(47)?", script, &["--yes"]).says("4700").ok();
}
