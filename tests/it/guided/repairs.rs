//! A model that only copies a fault can still fill a gap, and the file's own parts can mend one.

use rstest::rstest;

use super::{code, guided, project};
use crate::support::*;

/// A project whose one test asserts `holds` of the names in `a.py`.
fn failing(text: &str, holds: &str) -> World {
    project(&[("a.py", text), ("test_a.py", &format!("from a import *\n\nassert {holds}\n"))])
}

const FIX: &str = "python3 test_a.py fails, fix it";

#[rstest]
#[case::condition(
    "return [n for n in items if n > 0]",
    "work([1, 4, 7, -2]) == [4]",
    " n % 2 == 0 for junk in more]\n",
    "return [n for n in items if n > 0 and n % 2 == 0]"
)]
#[case::call(
    "return float(items.strip())",
    "work('1,250') == 1250",
    "replace(',', '')), 'junk'\n",
    "return float(items.strip().replace(',', ''))"
)]
#[case::guard(
    "return items",
    "work('?') == 'none'",
    " items == '?':\n        return 'none'\n",
    "if items == '?':\n        return 'none'\n    return items"
)]
#[case::rest_of_a_loop(
    "for item in items:\n        yield int(item)",
    "list(work(['1', ''])) == [1]",
    " item:\n            yield int(item)\n",
    "for item in items:\n        if not (item):\n            continue\n        yield int(item)"
)]
fn a_gap_is_filled_and_the_rest_stays(#[case] body: &str, #[case] holds: &str, #[case] reply: &str, #[case] new: &str) {
    let world = failing(&format!("def work(items):\n    {body}\n"), holds);
    world.model.state().show["template"] = "<|im_start|>assistant\n".into();
    let run = guided(&world, FIX, &["\n```\n", reply, reply], &["--yes"]);
    assert_eq!(world.read("a.py").unwrap(), format!("def work(items):\n    {new}\n"));
    run.exits(0).says("The tests pass");
}

const BOX: &str = "class Box:\n    width, height, log = 2, 5, []\n\n    def area(self):\n        \
    self.log.append(1)\n        return self.width * self.height\n\n    def work(self):\n        ";

#[rstest]
#[case::field("return self.width", "Box().work() == 5", "return self.height")]
#[case::action("return 7", "Box().work() and Box.log == [1]", "self.log.append(1)\n        return 7")]
#[case::order(
    "self.log.sort()\n        self.log.extend([9, 8])",
    "not Box().work() and Box.log == [8, 9]",
    "self.log.extend([9, 8])\n        self.log.sort()"
)]
fn the_files_own_parts_are_rearranged(#[case] body: &str, #[case] holds: &str, #[case] new: &str) {
    let world = failing(&format!("{BOX}{body}\n"), holds);
    guided(&world, FIX, &["No idea."], &["--yes"]).exits(0);
    assert_eq!(world.read("a.py").unwrap(), format!("{BOX}{new}\n"));
}

#[rstest]
#[case("return 'many'", "no longer uses MOST")]
#[case("return 'many' if n == 42 else min(n, MOST)", "makes a special case of the test's 42")]
fn a_fix_that_may_only_please_the_test_says_so(#[case] body: &str, #[case] doubt: &str) {
    let world = failing("MOST = 9\n\n\ndef work(n):\n    return min(n, MOST)\n", "work(42) == 'many'");
    let run = guided(&world, FIX, &[&code(&format!("def work(n):\n    {body}"))], &["--yes"]);
    run.exits(0).says(&format!("It may be wrong: the new code {doubt}"));
}

#[rstest]
#[case::the_result_that_was_seen("assert buses(53) == 1")]
#[case::a_wrong_result("assert buses(53) == 53")]
fn the_input_of_the_models_assertion_finds_a_slip(#[case] assertion: &str) {
    let world = project(&[("a.py", "def buses(people):\n    return people // 50\n")]);
    guided(&world, "53 people get a single bus. Fix it", &[&code(assertion)], &["--yes"]).exits(0).says("may be wrong");
    assert_eq!(world.read("a.py").unwrap(), "def buses(people):\n    return (people + 50 - 1) // 50\n");
}

#[test]
fn a_rewrite_that_fails_the_only_check_is_not_written() {
    let text = "def label(n):\n    return str(n)\n";
    let world = project(&[("a.py", text)]);
    let replies = ["assert label(1) == 'one'", text, "def label(n):\n    return 'junk'"].map(code);
    let run = guided(&world, "label is wrong", &[&replies[0], &replies[1], &replies[2]], &["--yes"]);
    run.exits(1).says("Nothing was changed");
    assert_eq!(world.git(&["diff"]), "");
}

#[test]
fn the_model_is_told_of_a_field_that_the_report_names_and_the_code_overlooks() {
    let text = "def new():\n    return {'guests': 1, 'nights': 1}\n\n\ndef meals(stay):\n    return stay['guests']\n";
    let world = project(&[("a.py", text)]);
    let reply = code("def meals(stay):\n    return stay['guests'] * stay['nights']");
    guided(&world, "meals() is wrong for several nights", &[&reply], &["--allow-edit"]).ok();
    assert!(text_of(&world.model.requests()[0]).contains("It must use stay"));
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn a_slip_is_undone_in_the_copies_of_its_line() {
    let text = "function read(o) {\n  const a = o.a || 7;\n  const b = o.b || 9;\n  const c = o.c || 'x';\n}\n";
    let world = project(&[("a.js", text)]);
    guided(&world, "read() is wrong: zero is ignored", &[], &["--yes"]).ok();
    assert_eq!(world.read("a.js").unwrap(), text.replacen("||", "??", 2));
}
