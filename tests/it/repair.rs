//! Judging drafts by running them, ranking lines by coverage, and searching small mutations.

use rstest::rstest;

use crate::support::*;

const DRIVER: &str = r#"
local oracle, testing = require("space.code.oracle"), require("space.testing")
local job, judge = space.json.decode(args.job), nil
if job.script then
  judge = oracle.of_script(job.language, job.script)
  judge.expected = job.expected
else
  local command = testing.detect()[1]
  judge = oracle.of_tests(testing.run(command).failures, command)
end
local result = {}
result.passed, result.output, result.kind = judge:run(job.files)
if job.search then
  result.suspects = space.json.array(require("space.code.coverage").suspects(judge))
  local function accept(files)
    return not (job.refuse and select(2, next(files)):find(job.refuse, 1, true))
  end
  result.files, result.change = require("space.code.mutants").search(judge, result.suspects, 120, accept)
end
return result"#;

const PRICES: &str = "RATES = {\n    'food': 5,\n    'toys': 20,\n}\n\n\ndef tax(kind):\n    return RATES[kind]\n\n\n\
    def total(prices):\n    amount = 0\n    while prices:\n        amount += prices.pop()\n    if amount > 100:\n        \
    return amount - 10\n    return amount\n";
const PRICE_TESTS: &str = "import unittest\nfrom shop import tax, total\n\nclass Shop(unittest.TestCase):\n    \
    def test_small(self):\n        self.assertEqual(total([1, 2]), 3)\n    \
    def test_large(self):\n        self.assertEqual(total([100, 50]), 140)\n    \
    def test_tax(self):\n        self.assertEqual(tax('toys'), 20)\n";
const CLAMP: &str = "function unused(n) {\n  return n + 1;\n}\nexports.clamp = function (n, most) {\n  \
    if (n < most) {\n    return most;\n  }\n  return n;\n};\n";

fn drive(w: &World, job: Value) -> Value {
    let fields = "risk = 'shell', timeout = 300, parameters = { { name = 'job', type = 'string' } },";
    w.user_file("tools/drive.lua", lua_tool(DRIVER, fields));
    serde_json::from_str(&w.tool("drive", json!({"job": job.to_string()})).ok()).unwrap()
}

fn search(w: &World, language: &str, script: &str, expected: &str) -> Value {
    drive(w, json!({"language": language, "script": script, "expected": expected, "search": true}))
}

fn shop(source: &str) -> World {
    let w = World::new();
    w.write("shop.py", source);
    w.write("test_shop.py", PRICE_TESTS);
    w
}

#[test]
fn a_failing_test_leads_to_its_line_and_the_project_is_left_alone() {
    let faulty = PRICES.replace("amount - 10", "amount + 10").replace('\n', "\r\n");
    let w = shop(&faulty);
    w.commit();
    let result = drive(&w, json!({"search": true}));
    assert_eq!((&result["passed"], &result["kind"]), (&json!(false), &json!("assertion")));
    assert_eq!(result["suspects"][0]["line"], 16);
    assert!(result["suspects"].as_array().unwrap().iter().all(|suspect| suspect["path"] == "shop.py"), "{result}");
    assert_eq!(result["files"], json!({"shop.py": PRICES.replace('\n', "\r\n")}));
    assert_eq!(w.read("shop.py").unwrap(), faulty);
    assert_eq!(w.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_table_that_the_failing_run_reads_is_repaired() {
    let result = drive(&shop(&PRICES.replace("20", "21")), json!({"search": true}));
    assert_eq!(result["files"], json!({"shop.py": PRICES}));
}

#[test]
fn a_pytest_with_a_python_of_its_own_is_searched() {
    let w = shop(&PRICES.replace("amount - 10", "amount + 10"));
    w.write("test_shop.py", "from shop import total\n\ndef test_large():\n    assert total([100, 50]) == 140\n");
    let bare = w.write("../bare/.keep", "").parent().unwrap().canonicalize().unwrap();
    assert!(w.command("python3").args(["-m", "venv", "--without-pip"]).arg(&bare).status().unwrap().success());
    let fields = "risk = 'shell', timeout = 300, parameters = { { name = 'job', type = 'string' } },";
    w.user_file("tools/drive.lua", lua_tool(DRIVER, fields));
    let arguments = json!({"job": json!({"search": true}).to_string()}).to_string();
    let path = format!("{}/bin:{}", bare.display(), std::env::var("PATH").unwrap());
    let run = Run::from(
        w.command(BINARY).args(["tools", "run", "drive", "--yes", &arguments]).env("PATH", path).output().unwrap(),
    );
    assert_eq!(serde_json::from_str::<Value>(&run.ok()).unwrap()["suspects"][0]["path"], "shop.py");
}

#[test]
fn unittest_is_searched_where_pytest_is_missing() {
    let w = shop(&PRICES.replace("amount - 10", "amount + 10"));
    assert!(w.command("python3").args(["-m", "venv", "--without-pip", ".venv"]).status().unwrap().success());
    w.write(".gitignore", ".venv\n");
    assert_eq!(drive(&w, json!({"search": true}))["files"], json!({"shop.py": PRICES}));
}

#[test]
fn a_script_that_fails_by_itself_is_broken() {
    let w = World::new();
    w.write("src/shop.py", PRICES);
    w.write("index.js", CLAMP.replace("return n;", "return n.a.b;"));
    for (language, script, kind, says) in [
        ("python", "import shop\nshop.total([2])", "passed", "2"),
        ("python", "import shop\nshop.total([1])", "assertion", "1"),
        ("python", "import shop\nshop.tax('cars')", "error", "KeyError: 'cars'\nat src/shop.py:8"),
        ("python", "shop.tax('food')", "broken", "NameError"),
        ("python", "import shopp", "broken", "shopp"),
        ("python", "assert (", "broken", "SyntaxError"),
        ("javascript", "console.log(require('./').clamp(1, 2))", "passed", "2"),
        ("javascript", "console.log(require('./').clamp(1, 3))", "assertion", "3"),
        ("javascript", "require('./').clamp(3, 2)", "error", "at index.js:8"),
        ("javascript", "clamp(1, 2)", "broken", "ReferenceError"),
    ] {
        let result = drive(&w, json!({"language": language, "script": script, "expected": "2"}));
        assert!(result["kind"] == kind && result["output"].as_str().unwrap().contains(says), "{script}: {result}");
    }
}

#[test]
fn what_a_script_prints_is_its_result() {
    let w = World::new();
    for (language, script, says) in
        [("python", "print('a')\n1 + 1", "a\n2\n"), ("javascript", "console.log([[[[1]]]])", "[ 1 ]")]
    {
        let result = drive(&w, json!({"language": language, "script": script}));
        assert!(result["output"].as_str().unwrap().contains(says), "{script}: {result}");
    }
}

#[test]
fn a_member_is_replaced_by_a_variable() {
    let w = World::new();
    let source = "def least(box):\n    odd = [n for n in box.items if n % 2]\n    return min(odd)\n";
    w.write("box.py", source.replace("min(odd)", "min(box.items)"));
    let script = "import box, types\nbox.least(types.SimpleNamespace(items=[2, 9, 5, 12]))";
    assert_eq!(search(&w, "python", script, "5")["files"]["box.py"], source);
}

#[test]
fn a_draft_is_judged_in_place_of_the_file() {
    let w = shop(&PRICES.replace("20", "21"));
    assert_eq!(drive(&w, json!({"files": {"shop.py": PRICES}}))["passed"], true);
    assert_eq!(drive(&w, json!({"files": {"shop.py": "def ("}}))["kind"], "error");
}

#[test]
fn a_script_leads_to_what_it_runs_and_a_refused_mutant_is_passed_over() {
    let w = World::new();
    w.write("my café.js", CLAMP);
    let script = "const { clamp } = require('./my café.js');\nconsole.log(clamp(1, 5), clamp(9, 5));";
    let job =
        json!({"language": "javascript", "script": script, "expected": "1 5", "search": true, "refuse": "n > most"});
    let result = drive(&w, job);
    assert!(result["suspects"].as_array().unwrap().iter().all(|suspect| suspect["line"] != 2), "{result}");
    assert_eq!(result["files"], json!({"my café.js": CLAMP.replace("n < most", "n >= most")}));
}

#[test]
fn another_runner_is_run_once_for_each_mutant() {
    let w = World::new();
    w.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    w.write("index.js", "exports.double = function (n) {\n  return n - n;\n};\n");
    let test = "const test = require('node:test'), assert = require('assert');\n\
        test('doubles', () => assert.equal(require('./').double(3), 6));\n";
    w.write("index.test.js", test);
    assert_eq!(drive(&w, json!({"search": true}))["change"]["lines"], json!(["  return n + n;"]));
}

#[test]
fn a_search_outlasts_endless_loops_and_may_find_nothing() {
    let w = World::new();
    w.write("count.py", "def down(n):\n    while n:\n        n -= 1\n    return n\n");
    let result = search(&w, "python", "from count import down\ndown(3)", "never");
    assert!(result["suspects"][0]["path"] == "count.py" && result.get("files").is_none(), "{result}");
}

#[test]
fn code_between_docstrings_is_mutated() {
    let w = World::new();
    let source = "\"\"\"Sums.\n\"\"\"\ndef add(a, b):\n    return a - b\nHELP = \"\"\"Adds.\n\"\"\"\n";
    w.write("sums.py", source);
    let result = search(&w, "python", "from sums import add\nadd(2, 3)", "5");
    assert_eq!(result["files"], json!({"sums.py": source.replace("a - b", "a + b")}));
}

#[test]
fn cases_that_come_from_a_set_keep_their_names_from_run_to_run() {
    let w = World::new();
    w.write("words.py", "def size(word):\n    return 2 if word == 'a' else 1\n");
    let test = "import pytest\nfrom words import size\n\nCASES = enumerate(set('abcdefghijklmnopqrstuvwxyz'))\n\n\
        @pytest.mark.parametrize('place, word', list(CASES))\ndef test_size(place, word):\n    assert size(word) == 1\n";
    w.write("test_words.py", test);
    let fixed = json!({"words.py": "def size(word):\n    return 1\n"});
    assert_eq!(drive(&w, json!({}))["kind"], "assertion");
    assert_eq!(drive(&w, json!({"files": fixed}))["passed"], true);
}

#[test]
fn code_that_fills_a_cache_for_every_test_is_no_more_suspect_than_the_rest() {
    let w = World::new();
    let source = "RATES = []\n\n\ndef rate():\n    if not RATES:\n        RATES.append(2)\n    return RATES[0]\n\n\n\
        def price(n):\n    base = n * rate()\n    if n > 5:\n        return base * base\n    return base\n";
    w.write("shop.py", source);
    let tests = "from shop import price\n\ndef test_many():\n    assert price(6) == 12\n\n\
        def test_one():\n    assert price(1) == 2\n";
    w.write("test_shop.py", tests);
    let suspects = drive(&w, json!({"search": true}))["suspects"].clone();
    assert_eq!(suspects[0]["line"], 13, "{suspects}");
}

#[rstest]
#[case::sibling_method("m.py", "def f(s):\n    return s.@()\n", "strip", "rstrip", "f(' a ')", "' a'")]
#[case::argument(
    "m.py",
    "def f(s, key):\n    return max(s@)\n",
    "",
    ", key=key",
    "f([-2, 1, 9, -9], lambda n: n == -2)",
    "-2"
)]
#[case::regex_flag("m.js", "exports.f = (s) =>\n  s.replace(/a/@, 'b');\n", "", "g", "f('aa')", "bb")]
fn a_common_slip_is_among_the_mutations(
    #[case] path: &str,
    #[case] source: &str,
    #[case] faulty: &str,
    #[case] fixed: &str,
    #[case] call: &str,
    #[case] expected: &str,
) {
    let w = World::new();
    w.write(path, source.replace('@', faulty));
    let result = match path {
        "m.py" => search(&w, "python", &format!("from m import f\n{call}"), expected),
        _ => search(&w, "javascript", &format!("console.log(require('./m').{call})"), expected),
    };
    assert_eq!(result["files"][path], source.replace('@', fixed));
}
