//! Figures and facts that are worked out, and never left to the model's arithmetic.

use rstest::rstest;

use super::{guided, project};

const SALES: &str = "\u{feff}date,region,units,price\r\n2025-01-05,west,4,2.50\r\n2025-02-01,\"east, far\",50,1.00\r\n\
    2025-02-09,west,13,2.00\r\n2025-02-11,north,20,3.00\r\n";
const ACCESS: &str = "10:00:01 GET /a 404 12ms\n10:00:02 GET /b 200 900ms\n10:00:03 POST /a 404 7ms\n";
const PLOTS: &str = r#"{"site": "a", "plots": [{"area": 5, "lease": {"state": "free"}}, {"area": 7, "lease": {"state": "free"}},
    {"area": 9, "lease": {"state": "taken"}}]}"#;

#[rstest]
#[case("How many units did west sell in sales.csv?", "17")]
#[case("how many rows of sales.csv are not west?", "2")]
#[case("What was the revenue in February, from sales.csv?", "136")]
#[case("Which region sold the most units? See sales.csv", "east, far: 50")]
#[case("average price in sales.csv where units is 13 or more, to two decimals", "2.00")]
#[case("how many requests in access.log took longer than 500 ms?", "1")]
fn a_plain_question_about_a_table_needs_no_model(#[case] prompt: &str, #[case] answer: &str) {
    let world = project(&[("sales.csv", SALES), ("access.log", ACCESS)]);
    assert_eq!(guided(&world, prompt, &[], &["--yes"]).ok().trim(), answer);
    assert_eq!(world.model.requests().len(), 0);
}

#[rstest]
#[case("Write each path in access.log that got a 404 to out.txt, no duplicates", "out.txt", "/a\n")]
#[case(
    "Copy the rows of sales.csv with over 30 units to out.csv",
    "out.csv",
    "date,region,units,price\n2025-02-01,\"east, far\",50,1.00\n"
)]
#[case(
    r#"Put {"count": ..., "area": ...} of the free plots in plots.json into out.json"#,
    "out.json",
    "{\"count\": 2, \"area\": 12}\n"
)]
fn a_result_is_saved_in_the_form_of_its_file(#[case] prompt: &str, #[case] path: &str, #[case] text: &str) {
    let world = project(&[("sales.csv", SALES), ("access.log", ACCESS), ("plots.json", PLOTS)]);
    guided(&world, prompt, &[], &["--yes"]).ok();
    assert_eq!(world.read(path).unwrap(), text);
}

#[test]
fn the_model_writes_a_harder_query_and_may_not_leave_out_a_value() {
    let world = project(&[("sales.csv", SALES)]);
    let all = "SELECT MAX(units) - MIN(units) FROM data";
    let prompt = "What is the difference between the largest and smallest units for west in sales.csv?";
    assert_eq!(guided(&world, prompt, &[all, &format!("{all} WHERE region = 'West'")], &["--yes"]).ok().trim(), "9");
}

#[rstest]
#[case("How many minutes does a forecast stay?", "90 minutes")]
#[case("What does fare(12) return?", "returns `41`")]
#[case("I'd like to delete times.py. Does anything still import it?", "imported by taxi.py")]
fn the_code_itself_settles_some_questions(#[case] prompt: &str, #[case] answer: &str) {
    let times = "HOUR = 60 * 60\nFORECAST_SECONDS = 1.5 * HOUR\n";
    let world =
        project(&[("times.py", times), ("taxi.py", "import times\n\n\ndef fare(km):\n    return 5 + 3 * km\n")]);
    guided(&world, prompt, &[], &["--yes"]).exits(0).says(answer);
    assert_eq!(world.git(&["status", "-s"]), "");
}
