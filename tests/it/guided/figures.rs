//! Figures and facts that are worked out, and never left to the model's arithmetic.

use rstest::rstest;

use super::{code, guided, project};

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
#[case("I'd like the total units of west in sales.csv", "17")]
#[case("Units for west in sales.csv?", "17")]
#[case("Name the 2 regions with the most units in sales.csv", "east, far: 50\nnorth: 20")]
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
#[case(
    "From sales.csv make out.csv with the columns region,units for each region",
    "out.csv",
    "region,units\n\"east, far\",50\nnorth,20\nwest,17\n"
)]
#[case(
    "Save each region in sales.csv to out.txt, uppercased, sorted, no duplicates",
    "out.txt",
    "EAST, FAR\nNORTH\nWEST\n"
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
#[case("What does fare(2) return? Give me the number.", "returns `11`")]
#[case("I'd like to delete times.py. Does anything still import it?", "imported by taxi.py")]
fn the_code_itself_settles_some_questions(#[case] prompt: &str, #[case] answer: &str) {
    let times = "HOUR = 60 * 60\nFORECAST_SECONDS = 1.5 * HOUR\n";
    let world =
        project(&[("times.py", times), ("taxi.py", "import times\n\n\ndef fare(km):\n    return 5 + 3 * km\n")]);
    guided(&world, prompt, &[], &["--yes"]).exits(0).says(answer);
    assert_eq!(world.git(&["status", "-s"]), "");
}

#[test]
fn files_of_one_form_are_one_table() {
    let world = project(&[("hours/jan.csv", "name,hours\nana,3\nben,4"), ("hours/feb.csv", "name,hours\nben,5\n")]);
    assert_eq!(guided(&world, "Add up the hours of ben over the files in hours/", &[], &["--yes"]).ok().trim(), "9");
}

#[rstest]
#[case("run.sh", "echo >\"$LOGS/$JOB.log\"\n", "paths.sh", "ROOT=/srv\nLOGS=$ROOT/logs\nJOB=a\n", "/srv/logs/a.log")]
#[case("run.py", "port = BASE + STEPS[\"dev\"]\n", "base.py", "BASE = 80\nSTEPS = {\"dev\": 5}\n", "port = 85")]
#[case("run.c", "char frame[WIDE * ROWS];\n", "a.h", "#define WIDE 96\n#define ROWS (40 / 8)\n", "frame[480]")]
fn the_model_is_shown_values_in_the_place_of_names(
    #[case] path: &str,
    #[case] text: &str,
    #[case] other: &str,
    #[case] definitions: &str,
    #[case] shown: &str,
) {
    let world = project(&[(path, text), (other, definitions)]);
    guided(&world, &format!("What does {path} end up with?"), &["That."], &["--yes"]).ok();
    assert!(crate::support::text_of(&world.model.requests()[0]).contains(shown));
}

#[test]
fn a_question_about_a_name_is_shown_the_name() {
    let world = project(&[("app.js", "const port = process.env.SHOP_PORT || 80;\n")]);
    guided(&world, "Which env variable sets the port?", &["That."], &["--yes"]).ok();
    assert!(crate::support::text_of(&world.model.requests()[0]).contains("SHOP_PORT"));
}

#[rstest]
#[case("answer = 3 * 14 + 25", "", "It is 67")]
#[case("answer = price(3, True)", "", "returns `67`")]
#[case("answer = 3 * 99 + 25", "print(price(3, True))", "returns `67`")]
#[case("answer = 25 - 14", "print(price(4, True))", "In words.")]
fn the_host_works_out_the_models_sum_or_call_unless_it_made_a_part_up(
    #[case] sum: &str,
    #[case] call: &str,
    #[case] answer: &str,
) {
    let world = project(&[("hire.py", "def price(hours, weekend):\n    return hours * 14 + (25 if weekend else 0)\n")]);
    guided(&world, "What is the price of 3 hours at the weekend?", &[&code(sum), &code(call), "In words."], &["--yes"])
        .exits(0)
        .says(answer);
}

#[test]
fn a_misspelt_data_file_is_not_made() {
    let world = project(&[("sales.csv", SALES)]);
    guided(&world, "Sum the units in sale.csv", &[], &["--yes"]).exits(1).says("no sale.csv");
    assert_eq!(world.git(&["status", "-s"]), "");
}

#[test]
fn a_figure_in_seconds_is_given_in_the_unit_that_was_asked_for() {
    let world = project(&[("a.js", "function cookie() {\n  return 'Max-Age=172800';\n}\n")]);
    guided(&world, "How many days is the cookie good?", &[&code("answer = 172800")], &["--yes"])
        .exits(0)
        .says("2 days");
}

#[rstest]
#[case("RATE = {'low': 9, 'high': 2}\n\n\ndef due(job):\n    return RATE[job.rank] * 3\n", "return 9 * 3")]
#[case(
    "class A:\n    def __init__(self):\n        self.n = 4\n\n    def due(self):\n        return self.n * x\n",
    "return 4 * x"
)]
#[case("n = 1\n\n\ndef due():\n    global n\n    n += 1\n    return n * x\n", "return n * x")]
#[case("n = 1\n\n\ndef due(n):\n    return n * x\n", "return n * x")]
fn only_a_value_that_lasts_is_filled_in(#[case] text: &str, #[case] shown: &str) {
    let world = project(&[("a.py", text)]);
    guided(&world, "When is a low one due?", &["Soon."], &["--yes"]).ok();
    let request = crate::support::text_of(&world.model.requests()[0]);
    assert!(request.contains(shown), "{request}");
}

#[test]
fn a_folder_is_one_table_however_many_files_it_has() {
    let world = project(&[("README.md", "Notes\n")]);
    for day in 1..=20 {
        world.write(format!("meter/{day}.csv"), "date,kwh\n2024-01-01,2\n");
    }
    let prompt = "meter/ has one csv per day. What is the total kwh?";
    assert_eq!(guided(&world, prompt, &[], &["--yes"]).ok().trim(), "40");
}

#[test]
fn an_object_of_one_column_to_a_total_is_grouped() {
    let world = project(&[("a.csv", "city,units\nOslo,1\nRome,2\nOslo,4\n")]);
    guided(&world, "From a.csv, write b.json: an object of city to total units", &[], &["--yes"]).ok();
    let saved: serde_json::Value = serde_json::from_str(&world.read("b.json").unwrap()).unwrap();
    assert_eq!(saved, serde_json::json!({"Oslo": 5, "Rome": 2}));
}

#[test]
fn a_variable_that_the_question_sets_is_set() {
    let world = project(&[("a.js", "const slot = Number(process.env.SLOT || 0);\nconst port = 4100 + slot * 10;\n")]);
    guided(&world, "What port is used with SLOT=2?", &[], &["--yes"]).exits(0).says("It is 4120");
}

#[test]
fn a_json_file_of_one_line_gives_its_values() {
    let code = "function port(n) {\n  return config.base + n * config.stride;\n}\n";
    let world = project(&[("a.js", code), ("config.json", r#"{ "base": 6200, "stride": 15 }"#)]);
    guided(&world, "Which port is used?", &["That."], &["--yes"]).ok();
    assert!(crate::support::text_of(&world.model.requests()[0]).contains("6200 + n * 15"));
}
