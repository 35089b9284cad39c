//! What holds whatever the user asks and the model replies.

use proptest::prelude::*;

use super::*;
use crate::properties::{seeded, soup};

#[rustfmt::skip]
const OPENERS: &[&str] = &[
    "set the port to ", "fix area, it gives ", "add a function half(n) to shapes.py ", "rename area to ", "create b.py ",
    "what is ", "how many rows of a.csv have ", "replace ",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    " ", " ", " ", "\n", "area", "area(2, 3)", "port", "a.csv", "should be ", "12", "1e999", "%", "%1", "(", ")", "[", "-",
    "\"", "'", "`", "?", ".", ",", "é", "→", " to ", " and ",
];
#[rustfmt::skip]
const REPLIES: &[&str] = &[
    "```\n", "\n", "\n", "def area(w, h):\n", "def half(n):\n", "    return ", "w * h", "assert ", "(", "%", "SELECT ",
];

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_request_ends_in_words_and_leaves_code_that_parses(
        opener in prop::sample::select(OPENERS),
        rest in soup(WORDS, 12),
        replies in prop::collection::vec(soup(REPLIES, 8), 1..6),
    ) {
        let world = project(&[("shapes.py", SHAPES), ("config.yaml", CONFIG), ("a.csv", "name,size\nash,12\n")]);
        let replies: Vec<&str> = replies.iter().map(String::as_str).collect();
        let run = guided(&world, &format!("{opener}{rest}"), &replies, &["--allow-edit"]);
        for fault in ["attempt to ", "bad argument", "malformed pattern", "invalid capture", "invalid use of", "panicked"] {
            prop_assert!(!run.stderr.contains(fault), "{}", run.stderr);
        }
        let parse = "import ast; ast.parse(open('shapes.py').read())";
        prop_assert!(world.command("python3").args(["-c", parse]).status().unwrap().success());
    }
}
