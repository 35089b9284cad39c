//! Each grammar against small, whole programs.

use rstest::rstest;
use tokio_util::sync::CancellationToken;

use super::parse::MAX_TEXT_BYTES;
use super::*;

fn parse<'a>(language: &str, text: &'a str) -> Parsed<'a> {
    Parsed::parse(text, language.parse().unwrap(), &CancellationToken::new()).unwrap()
}

fn error_lines(language: &str, text: &str) -> Vec<usize> {
    syntax_errors(text, language, &CancellationToken::new()).unwrap().iter().map(|error| error.line).collect()
}

#[rstest]
#[case("python", "x = 1\ndef g(:\n", 2)]
#[case("python", "x = 1\n    y = 2\n", 2)]
#[case("python", "x = 1\ndef f():\nreturn 1\n", 2)]
#[case("python", "def f():\n    # nothing yet\n", 1)]
#[case("python", "def f():\n    a = 1\n  b = 2\n", 3)]
#[case("python", "def f():\n    a = 1\n      b = 2\n", 3)]
#[case("python", "def f():\n        a = 1\n\tb = 2\n", 3)]
#[case("python", "if a:\n    b\n  else:\n    c\n", 3)]
#[case("python", "class A:\n    @property\n      def f(self): pass\n", 3)]
#[case("python", "x = 1\nprint \"x\"\n", 2)]
#[case("python", "try:\n    a\nb = 1\n", 1)]
#[case("rust", "fn a() {}\nfn b() {\n    let x = 1\n    x\n}\n", 3)]
#[case("javascript", "let a = 1;\nlet b = (2;\n", 2)]
#[case("typescript", "let a = 1;\nlet b: = 2;\n", 2)]
#[case("go", "package a\n\nfunc f( {\n}\n", 3)]
#[case("lua", "local a = 1\nlocal b = = 2\n", 2)]
#[case("json", "{\n  \"a\": 1\n  \"b\": 2\n}\n", 3)]
#[case("toml", "a = 1\nb = \n", 2)]
fn the_first_error_is_on_the_broken_line(#[case] language: &str, #[case] text: &str, #[case] line: usize) {
    assert_eq!(error_lines(language, text).first(), Some(&line));
}

#[rstest]
#[case("python", "")]
#[case("python", "\u{feff}if a: b; c\r\nelse:\r\n\td\r\n# note\r\n\te\r\n")]
#[case("python", "a = 1; \\\n    b = (2,\n  3)\n\x0cdef f():\n    '''x\ny'''\n        # note\n    print(a)\n")]
#[case("python", "match a:\n    case 1:\n        pass\n    case _:\n        pass\n")]
#[case("tsx", "const a = <b c={1 as number}>d</b>;\n")]
#[case("go", "package a\n\ntype A struct{}")]
#[case("json", "\u{feff}[1, {}]")]
fn valid_text_has_no_errors(#[case] language: &str, #[case] text: &str) {
    assert_eq!(error_lines(language, text), [0; 0]);
}

#[rstest]
#[case(
    "python",
    "A, B = 1, 2\nclass C:\n    @property\n    def m(self):\n        local = 1\n        def inner(): pass\n",
    "variable A 1-1, variable B 1-1, class C 2-6, method C.m 3-6, function m.inner 6-6"
)]
#[case(
    "rust",
    "/// Doc.\n#[derive(Debug)]\nstruct S<T> { f: T }\nimpl<T> Drop for S<T> {\n    fn drop(&mut self) {}\n}\n",
    "type S 2-3, variable S.f 3-3, method S.drop 5-5"
)]
#[case(
    "javascript",
    "const fs = require('fs');\nexport const f = () => {\n  const x = 1;\n};\nclass C { m() {} }\nexports.g = function () {};\n",
    "function f 2-4, class C 5-5, method C.m 5-5, function exports.g 6-6"
)]
#[case(
    "typescript",
    "interface I { m(): void }\nenum E { A, B = 2 }\nclass C {\n  @log\n  m() {}\n}\n",
    "type I 1-1, method I.m 1-1, type E 2-2, variable E.A 2-2, variable E.B 2-2, class C 3-6, method C.m 4-5"
)]
#[case(
    "go",
    "package a\nconst (\n\tA = 1\n\tB = 2\n)\ntype T struct{}\nfunc (t *T) M() {\n\tvar x int\n}\n",
    "variable A 3-3, variable B 4-4, type T 6-6, method T.M 7-9"
)]
#[case(
    "lua",
    "local M = {}\nfunction M.f()\n  local x = 1\nend\nfunction M:m() end\nreturn { run = function() end }\n",
    "variable M 1-1, function M.f 2-4, method M.m 5-5, function run 6-6"
)]
fn outlines_give_kind_parent_and_lines(#[case] language: &str, #[case] text: &str, #[case] expected: &str) {
    let describe = |found: &outline::Definition| {
        let parent = found.parent.as_ref().map(|parent| format!("{parent}.")).unwrap_or_default();
        format!("{} {parent}{} {}-{}", found.kind, found.name, found.first_line, found.last_line)
    };
    assert_eq!(outline(&parse(language, text)).iter().map(describe).collect::<Vec<_>>().join(", "), expected);
}

#[rstest]
#[case("python", "def n(): pass\n# n é\n'n'; nn\nf'{n}'\nx.n\n")]
#[case("rust", "fn n() {}\n/// n é\nfn f() { \"n\"; nn;\ndbg!(n);\nx.n }\n")]
#[case("javascript", "function n() {}\n// n é\n'n'; /n/; nn;\n`n ${n}`;\nx.n;\n")]
#[case("go", "func n() {}\n// n é\nfunc f() { g(\"n\", nn)\nn()\nx.n() }\n")]
#[case("lua", "local function n() end\n-- n é\nf('n', [[n]], nn)\nn()\nx:n()\n")]
fn occurrences_skip_comments_and_strings(#[case] language: &str, #[case] text: &str) {
    let found = occurrences(&parse(language, text), "n");
    let seen: Vec<_> = found.iter().map(|at| (at.line, &text[at.bytes.clone()], at.definition, at.member)).collect();
    assert_eq!(seen, [(1, "n", true, false), (4, "n", false, false), (5, "n", false, true)]);
}

#[test]
fn deep_nesting_needs_no_stack() {
    let text = format!("x = {}n{}\n", "(".repeat(20_000), ")".repeat(20_000));
    assert_eq!(occurrences(&parse("javascript", &text), "n").len(), 1);
}

#[test]
fn oversized_text_and_cancelled_parses_are_refused() {
    let cancel = CancellationToken::new();
    let error = syntax_errors(&" ".repeat(MAX_TEXT_BYTES + 1), "json", &cancel).unwrap_err();
    assert!(error.to_string().contains("4 MB"));
    cancel.cancel();
    assert!(syntax_errors(&"x = 1\n".repeat(1000), "python", &cancel).is_err());
}

/// Each letter of `expected` stands for one `n` in the text: the same letter for the same variable, `.` for a member.
#[rstest]
#[case("python", "n = 1\ndef f(n=n):\n    return [n for n in n], x.n\n", "abaccb.")]
#[case("python", "class C:\n    n = 1\n    def m(self):\n        global n\n        n = n\n", ".aaa")]
#[case("python", "def f():\n    with a as (n): n\ndef g():\n    match a:\n        case [n]: n\nn\n", "aabbc")]
#[case(
    "javascript",
    "function f() { n; { var n; } }\ntry {} catch ({ n = 1 }) { n }\nfor (let n of x) n;\nn",
    "aabbccd"
)]
#[case("typescript", "type F = (n: T) => T;\nconst g = (n?: T, { k: m = n }) => n;\nn", "abbbc")]
#[case("rust", "fn f(n: u8) { let n = n; match n { Some(n) => n, _ => |n| n } }", "ababccdd")]
#[case("go", "func f(n int) { if n := n; n { n() }; for _, n := range n { n() } }", "ababbcac")]
#[case(
    "lua",
    "local function f(n) local n = n; return n end\nrepeat local n until n\nn = { n = 1, [n] = 2 }",
    "ababccd.d"
)]
fn identifiers_resolve_to_their_scopes(#[case] language: &str, #[case] text: &str, #[case] expected: &str) {
    let mut scopes = Vec::new();
    let mut letters = String::new();
    for identifier in identifiers(&parse(language, text)).unwrap().iter().filter(|it| it.name == "n") {
        scopes.extend(identifier.scope.filter(|scope| !scopes.contains(scope)));
        let index = scopes.iter().position(|scope| Some(*scope) == identifier.scope);
        letters.push(index.map_or('.', |index| char::from(b'a' + index as u8)));
    }
    assert_eq!(letters, expected);
}

#[test]
fn scopes_nest_only_so_deep() {
    let text = format!("{}n{}", "{".repeat(2000), "}".repeat(2000));
    assert!(identifiers(&parse("rust", &format!("fn f() {text}"))).unwrap_err().to_string().contains("1000"));
}
