//! Properties of the parsers that only the binary can run: those written in Lua, and the logs' reader.

mod logs;
mod patches;
mod streams;

use proptest::prelude::*;

use crate::properties::{seeded, soup};
use crate::support::*;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// One case is this many inputs, since starting the binary costs more than they do.
fn batch<T: Strategy>(input: T) -> impl Strategy<Value = Vec<T::Value>> {
    prop::collection::vec(input, 1..100)
}

/// For each input, `{"read": …}` or `{"refused": …}`. Any other Lua error fails the test.
fn drive(w: &World, parser: &str, inputs: &[Value]) -> Vec<Value> {
    w.user_file("tools/drive.lua", std::fs::read(format!("{REPOSITORY}/tests/it/parsers/drive.lua")).unwrap());
    let printed = w.tool("drive", json!({"parser": parser, "inputs": json!(inputs).to_string()})).ok();
    let results: Vec<Value> = serde_json::from_str(&printed).unwrap();
    assert_eq!(results.len(), inputs.len());
    for (input, result) in inputs.iter().zip(&results) {
        assert!(result.get("fault").is_none(), "{result} for {input}");
    }
    results
}

#[rustfmt::skip]
const TEST_LOGS: &[&str] = &[
    "\n", "\n", " ", "    ", ":", "7", "x", "a.py:3: ", "E  ", "__ t __\n", "=== ", "1 passed", " in 0.1s", "FAIL: t\n",
    "  File \"", "\", line 2\n", "Ran 2 tests\n", "FAILED (failures=1)\n", "=== RUN t\n", "--- FAIL: t", "/u", "FAIL\t",
    "a.go:1:", "ok ", "---- t stdout ----\n", "panicked at a.rs:1:2:\n", "not ok 1 - t\n", "# fail 1\n", "(a.js:1:2)",
    "test result: ok. 1 passed; 2 failed; 0 ignored\n", "● t\n", "Tests: ", "../", "file://",
];

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn any_test_log_is_read(logs in batch(("cargo|go|npm|python", soup(TEST_LOGS, 30)))) {
        let w = World::new();
        for name in ["Cargo.toml", "go.mod", "test_a.py"] {
            w.write(name, "");
        }
        w.write("package.json", r#"{"scripts": {"test": "jest"}}"#);
        let inputs: Vec<_> = logs.iter().map(|(framework, log)| json!({"framework": framework, "log": log})).collect();
        for result in drive(&w, "test_log", &inputs) {
            prop_assert!(result["read"] == false || result["read"]["failed"].is_u64(), "{result}");
        }
    }
}
