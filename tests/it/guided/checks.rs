//! A draft is run before it is believed.

use rstest::rstest;

use super::{code, guided, project};

const FEE: &str = "CAP = 240\n\n\ndef fee(nights):\n    return max(nights * 18, CAP) + 0\n";
const HALF: &str = "function half(n) {\n  return n;\n}\n";

#[test]
fn the_models_assertion_picks_the_fix_that_it_could_not_write() {
    let world = project(&[("fees.py", FEE)]);
    let replies = [code("assert fee(1) == 18"), code(FEE)];
    let run = guided(
        &world,
        "the fee for one night should be 18, but it is billed as 240",
        &[&replies[0], &replies[1]],
        &["--yes"],
    );
    run.exits(0).says("passes the model's own `assert fee(1) == 18`");
    assert_eq!(world.read("fees.py").unwrap(), FEE.replace("max", "min"));
}

#[test]
fn a_draft_that_gets_the_example_wrong_never_reaches_the_project() {
    let world = project(&[("half.js", HALF)]);
    let replies = [code(&HALF.replace("n;", "n * 7;")), code(&HALF.replace("n;", "n / 2;"))];
    let run = guided(&world, "half(8) should return 4", &[&replies[0], &replies[1]], &["--yes", "--json"]).exits(0);
    assert_eq!(run.events("tool_call").len(), 1);
    assert_eq!(world.read("half.js").unwrap(), HALF.replace("n;", "n / 2;"));
}

#[test]
fn a_new_program_is_run_as_the_request_shows() {
    let world = project(&[("README.md", "Notes\n")]);
    let prompt = "Write twice.py, so that `python3 twice.py 4` prints 8";
    let replies = [code("import sys\nprint(sys.argv[1] * 2)"), code("def get_twice(n):\n    return n * 2")];
    guided(&world, prompt, &[&replies[0], &replies[1]], &["--yes"])
        .exits(0)
        .says("gets your example right, but may be wrong for other input");
    assert!(world.read("twice.py").unwrap().contains("print(get_twice("));

    let world = project(&[("README.md", "Notes\n")]);
    guided(&world, prompt, &[&replies[0]], &["--yes"]).exits(1).says("gets your example wrong");
}

#[rstest]
#[case(
    "a.py",
    "def later(day):\n    return day + timedelta(1)\n",
    "NameError: name 'timedelta' is not defined. Fix it",
    "from datetime import timedelta"
)]
#[case("a.sh", "for f in \"$1\"/*; do\n  cp $f \"$2\"\ndone\n", "a.sh breaks on names with spaces", "cp \"$f\" \"$2\"")]
#[case(
    "a.py",
    "def find(term, titles):\n    return [t for t in titles if term in t]\n",
    "find should ignore case",
    "term.lower() in t.lower()]"
)]
#[case("a.py", "def show(c):\n    return f'{c // 100}.{c % 100}'\n", "show gives the wrong cents", "{c % 100:02d}")]
#[case("a.py", "def page(n):\n    start = n * 9\n    return start\n", "page skips the first items", "(n - 1) * 9")]
#[case(
    "a.py",
    "def cut(s):\n    k, v = s.split('=')\n",
    "cut fails with \"too many values to unpack\"",
    "split('=', 1)"
)]
#[case("a.py", "def hours(m):\n    return m // 60 + 1\n", "exactly 60 is billed as two hours", "(m + 60 - 1) // 60")]
#[case("a.js", "function f(o) {\n  return [o.a || 3, o.b || 4];\n}\n", "f loses a 0", "o.a ?? 3, o.b ?? 4")]
#[case(
    "a.py",
    "def note(tags=[]):\n    tags.append(1)\n    return tags\n",
    "Bug: tags leak.\nSteps: create two notes.\nExpected: one tag",
    "tags=None"
)]
#[case(
    "a.py",
    "def pick(s, all):\n    return [b for b in all if s.lower() in b['t']]\n",
    "pick should ignore case",
    "b['t'].lower()]"
)]
fn a_common_slip_is_mended_without_the_model(
    #[case] path: &str,
    #[case] text: &str,
    #[case] prompt: &str,
    #[case] mended: &str,
) {
    let world = project(&[(path, text)]);
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert!(world.read(path).unwrap().contains(mended), "{:?}", world.read(path));
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn tests_that_are_a_plain_script_are_run_as_the_request_says() {
    let check = "require('assert').equal(require('./a').up('a'), 'A');\n";
    let world = project(&[
        ("a.js", "function up(s) {\n  return s.toUpperCase();\n}\n\nmodule.exports = {};\n"),
        ("check.js", check),
    ]);
    guided(&world, "node check.js fails, make it pass", &[], &["--yes"]).exits(0).says("The tests pass");
    assert!(world.read("a.js").unwrap().ends_with("module.exports = { up };\n"));
}

#[test]
fn a_reports_numbers_find_the_function_and_check_its_fix() {
    let units = "def up(n):\n    return n * 4\n\n\ndef down(n):\n    return n * 5\n";
    let world = project(&[("units.py", units)]);
    let prompt = "Converting 20 gives 100, but it ought to be 4. Fix units.py";
    guided(&world, prompt, &[&code(units)], &["--yes"]).exits(0).says("gets your example right");
    assert_eq!(world.read("units.py").unwrap(), units.replace("n * 5", "n / 5"));
}

#[test]
fn a_new_guard_does_not_take_the_place_of_an_old_one() {
    let cart = "MOST = 9\n\n\ndef add(n):\n    if n > MOST:\n        raise ValueError()\n    return n\n";
    let world = project(&[("cart.py", cart)]);
    let reply = code("def add(n):\n    if n < 1:\n        raise ValueError()\n    return n");
    guided(&world, "Make add reject zero too", &[&reply], &["--yes"]).exits(0).says("It may be wrong");
    assert_eq!(world.read("cart.py").unwrap(), cart.replace("n > MOST", "n < 1 or n > MOST"));
}

#[test]
fn a_function_that_skips_a_clause_is_asked_for_again() {
    let world = project(&[("units.py", "INCH = 2.54\n")]);
    let replies = ["def cm(n):\n    return n * 2.54", "def cm(n):\n    return round(n * 2.54, 1)"].map(code);
    let prompt = "Add a function cm(n) to units.py, and round to 1 place";
    guided(&world, prompt, &[&replies[0], &replies[1]], &["--allow-edit"]).ok();
    assert!(world.read("units.py").unwrap().ends_with("return round(n * 2.54, 1)\n"));
    assert!(crate::support::text_of(&world.model.requests()[1]).contains("forget: round to 1 place"));
}

#[test]
fn a_programs_own_data_is_not_made_up() {
    let world = project(&[("README.md", "Notes\n")]);
    let prompt = "Write an executable count.sh. Keep the counts in counts.json";
    guided(&world, prompt, &[&code("#!/bin/bash\necho 1")], &["--yes"]).ok();
    world.git(&["add", "."]);
    assert_eq!(world.git(&["diff", "--cached", "--summary"]), " create mode 100755 count.sh\n");
}

#[test]
fn a_library_that_a_request_uses_is_not_made() {
    let world = project(&[("README.md", "Notes\n")]);
    guided(&world, "Create count.py using from collections import Counter", &[&code("a = 1")], &["--yes"]).ok();
    assert_eq!(world.git(&["status", "-s"]), "?? count.py\n");
}

#[test]
fn a_condition_that_is_to_change_is_not_joined_to_the_old_one() {
    let text = "def drop(role):\n    if role != \"admin\":\n        raise ValueError()\n";
    let world = project(&[("a.py", text)]);
    let changed = text.replace("admin", "owner");
    guided(&world, "Make drop require the owner role", &[&code(&changed)], &["--yes"]).ok();
    assert_eq!(world.read("a.py").unwrap(), changed);
}

#[test]
fn of_unchecked_functions_the_one_that_another_agrees_with_is_taken() {
    let world = project(&[("a.py", "ZERO = 0\n")]);
    let replies = ["def twice(n):\n    return n * n", "assert twice(3) == 7", "def twice(n):\n    return n + n"];
    let replies = replies.map(code);
    let prompt = "Add a function twice(n) to a.py";
    let run = guided(&world, prompt, &[&replies[0], &replies[1], &replies[2], &replies[2]], &["--yes"]);
    run.exits(0).says("It may be wrong");
    assert!(world.read("a.py").unwrap().ends_with("return n + n\n"));
    assert_eq!(world.model.requests().len(), 4);
}

#[rstest]
#[case("It turns 1 into 'bad', like the others", "gets your example right")]
#[case("It gives None from 1 to 9, otherwise 'bad'", "It may be wrong")]
fn the_models_assertion_is_the_users_example_only_if_the_request_says_just_that(
    #[case] rule: &str,
    #[case] verdict: &str,
) {
    let world = project(&[("a.py", "ZERO = 0\n")]);
    let replies = ["def judge(n):\n    return n and 'bad'", "assert judge(1) == 'bad'"].map(code);
    let prompt = format!("Add a function judge(n) to a.py. {rule}");
    guided(&world, &prompt, &[&replies[0], &replies[1]], &["--yes"]).exits(0).says(verdict);
}

#[rstest]
#[case("add a twice function to a.py, raising ValueError on None")]
#[case("In a.py I need a twice(n) that says how many there are after doubling")]
#[case("I keep writing sum(...) everywhere. Put a twice(n) in a.py")]
#[case("a.py could use a twice(n) that doubles")]
fn a_new_function_gets_the_name_that_the_request_gives(#[case] prompt: &str) {
    let world = project(&[("a.py", "def one():\n    return 1\n")]);
    let reply = code("def twice(n):\n    if n is None:\n        raise ValueError()\n    return n * 2");
    guided(&world, prompt, &[&reply], &["--allow-edit"]).exits(0).says("Added twice");
}

#[test]
fn a_function_with_which_the_file_no_longer_loads_is_not_written() {
    let world = project(&[("half.js", HALF)]);
    let reply = code("function third(n) {\n  const n = 3;\n  return n;\n}");
    guided(&world, "Add a function third(n) to half.js", &[reply.as_str(); 6], &["--yes"])
        .exits(1)
        .says("no longer loaded");
    assert_eq!(world.read("half.js").unwrap(), HALF);
}

#[rstest]
#[case("`node a.js 3` prints the total", "console.log(NaN)", "wrong; undo")]
#[case("`node a.js 3` prints the total", "const total = 3;", "wrong; undo")]
#[case("`node a.js 3` should print III.", "console.log('IV')", "wrong; undo")]
#[case("`node a.js 3` should print III.", "console.log('III')", "example right")]
#[case("`node a.js list.txt` prints its lines", "require('fs').readFileSync(process.argv[2])", "was not run")]
fn a_new_programs_output_is_judged(#[case] example: &str, #[case] reply: &str, #[case] verdict: &str) {
    let world = project(&[("README.md", "Notes\n")]);
    guided(&world, &format!("Write a.js. {example}"), &[&code(reply)], &["--yes"]).says(verdict);
    assert_eq!(world.git(&["status", "-s"]), "?? a.js\n");
}

#[test]
fn a_new_file_that_is_one_slip_from_a_clause_is_mended() {
    let world = project(&[("README.md", "Notes\n")]);
    let prompt = "Write boxes.py with a count of boxes of 6, rounded up";
    guided(&world, prompt, &[&code("def boxes(n):\n    return round(n / 6)")], &["--yes"]).ok();
    assert!(world.read("boxes.py").unwrap().contains("math.ceil(n / 6)"));
}

#[test]
fn a_go_program_gets_its_module_file() {
    let world = project(&[("README.md", "Notes\n")]);
    guided(&world, "Create a Go program main.go in module example.org/dial", &[&code("package main")], &["--yes"]).ok();
    assert!(world.read("go.mod").unwrap().starts_with("module example.org/dial\n"));
}

#[test]
fn a_fix_is_not_bent_to_an_input_of_the_wrong_shape() {
    let text = "function pick(all, text) {\n  return all.filter((t) => t.title.trim() < text);\n}\n";
    let world = project(&[("a.js", text)]);
    let (guess, fix) = (code("assert.deepEqual(pick(['a'], 'b'), ['a']);"), text.replace("trim()", "at(0)"));
    guided(&world, "pick gives wrong tickets", &[&guess, &guess, &code(&fix)], &["--yes"]).ok();
    assert_eq!(world.read("a.js").unwrap(), fix);
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn an_example_may_be_rough() {
    let world = project(&[("a.py", "def stone(kg):\n    return kg * 6.35\n")]);
    let reply = code("def stone(kg):\n    return kg / 6.35");
    guided(&world, "stone(70) gives 444 and should be about 11", &[&reply], &["--yes"]).exits(0).says("example right");
}

#[rstest]
fn a_link_to_an_address_opens_a_mail(#[values("<p>hi@a.example</p>", "<a href=\"hi@a.example\">Mail</a>")] body: &str) {
    let world = project(&[("README.md", "Notes\n")]);
    guided(&world, "Make index.html with a link to hi@a.example", &[&code(body)], &["--yes"]).ok();
    assert!(world.read("index.html").unwrap().contains("<a href=\"mailto:hi@a.example\">"));
}

#[test]
fn a_program_that_npm_starts_gets_a_manifest() {
    let world = project(&[("README.md", "Notes\n")]);
    let replies = [code("console.log(1);"), code("{}")];
    guided(&world, "Start a project in which npm start runs index.js", &[&replies[0], &replies[1]], &["--yes"]).ok();
    assert!(world.read("package.json").unwrap().contains("node index.js"));
}
