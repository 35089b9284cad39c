//! Settings change without the model, whatever the file's form.

use rstest::rstest;

use super::{guided, project};

const SERVICES: &str = "services:\n  - name: web\n    memory: 512m\n    retries: 3\n  - name: mail\n    memory: 512m\n";
const LIMITS: &str = "const IDLE_MS = 30 * 60 * 1000;\nconst MAX_UPLOAD_BYTES = 5 * 1024 * 1024;\n";
const EDITOR: &str = "{\n  \"hosts\": [\n    \"https://a.example\"\n  ],\n  \"tabWidth\": 2\n}\n";
const POM: &str = "<project>\n  <version>1.0.0</version>\n  <dependency>\n    <artifactId>gson</artifactId>\n    \
    <version>2.8.0</version>\n  </dependency>\n</project>\n";

#[rstest]
#[case("a.yaml", SERVICES, "set the memory of mail to 2g", "mail\n    memory: 512m", "mail\n    memory: 2g")]
#[case(
    "a.yaml",
    SERVICES,
    "Give web 1 GB of memory. mail stays as it is.",
    "web\n    memory: 512m",
    "web\n    memory: 1g"
)]
#[case("a.yaml", SERVICES, "raise the retries by two", "retries: 3", "retries: 5")]
#[case("a.yaml", SERVICES, "set the retries to one please", "retries: 3", "retries: 1")]
#[case("a.js", LIMITS, "change the idle time to an hour and a half", "30 * 60", "90 * 60")]
#[case("a.js", LIMITS, "uploads should be allowed up to 1 GB", "5 * 1024", "1024 * 1024")]
#[case(
    "a.json",
    EDITOR,
    "add https://b.example to the hosts",
    "a.example\"",
    "a.example\",\n    \"https://b.example\""
)]
#[case(
    "a.ini",
    "[video]\nvsync = false\nfullscreen = false\n",
    "make it start fullscreen",
    "screen = false",
    "screen = true"
)]
#[case("Makefile", "CFLAGS = -Wall -O1\n", "Makefile: use -O3 instead of -O1", "-O1", "-O3")]
#[case("a.toml", "[a]\nwidth = 8\n[b]\nwidth = 8\n", "set the width to 9 in both", "8", "9")]
#[case("a.conf", "A_ON=true\nPORT=1\n", "set the port to 80 and add TIME_ZONE=UTC", "PORT=1\n", "PORT=80\n")]
#[case("a.py", "FREE_SHIPPING_FROM = 50\n", "We now give free shipping from 75 instead of 50.", "50", "75")]
#[case("a.sh", "KEEP_DAYS=\"${KEEP_DAYS:-7}\"\n", "Keep them for 30 days by default", ":-7", ":-30")]
#[case("crontab", "0 2 * * * /bin/backup\n0 4 * * 0 /bin/trim\n", "Move the backup to 3:30 pm", "0 2", "30 15")]
#[case("pom.xml", POM, "Update gson to 2.11.0", "2.8.0", "2.11.0")]
#[case("a.yml", "web:\n  ports:\n    - \"80:80\"\n", "Publish web on port 8090", "\"80:", "\"8090:")]
#[case("a.ini", "[hall]\nduplex = no\n[shop]\nink = 1\n", "Set duplex = yes for the shop", "1\n", "1\nduplex = yes\n")]
#[case("staging.env", "LOG_LEVEL=info\n", "Staging needs debug logging", "info", "debug")]
#[case("a.py", "FREE_SHIPPING_CENTS = 5000\n", "free shipping should start at $75 now", "5000", "7500")]
#[case("a.py", "LOAN_DAYS = 14\n", "Make the loan three weeks instead of two", "14", "21")]
fn only_the_value_changes(
    #[case] path: &str,
    #[case] text: &str,
    #[case] prompt: &str,
    #[case] old: &str,
    #[case] new: &str,
) {
    let world = project(&[(path, text)]);
    guided(&world, prompt, &[], &["--yes"]).ok();
    let changed = world.read(path).unwrap();
    assert_eq!(changed.contains("TIME_ZONE=UTC\n"), prompt.contains("TIME_ZONE"));
    assert_eq!(changed.replace("TIME_ZONE=UTC\n", ""), text.replace(old, new));
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn a_number_in_a_bug_report_is_no_new_value() {
    let code =
        "const DEFAULT_VOLUME = 80;\n\nfunction channel(options) {\n  return options.volume || DEFAULT_VOLUME;\n}\n";
    let world = project(&[("mixer.js", code)]);
    guided(&world, "When a channel has volume 0 it comes out at 80. Zero should stay zero.", &[], &["--yes"]).ok();
    assert_eq!(world.read("mixer.js").unwrap(), code.replace("||", "??"));
}

#[test]
fn a_setting_is_kept_when_the_rest_of_the_request_fails() {
    let world = project(&[("a.py", "PORT = 80\n\n\ndef run():\n    print(PORT)\n")]);
    guided(&world, "Set the port to 9000 and remove the debug print", &["No."], &["--yes"]).exits(1).says("to 9000");
    assert!(world.read("a.py").unwrap().starts_with("PORT = 9000\n"));
}

#[rstest]
#[case("Once anybody sets the volume, later players get it too, and the oldest takes the name of the newest one.")]
#[case("If I set the volume to 0 it comes back as 70 after a restart.")]
fn a_report_of_what_happens_sets_nothing(#[case] prompt: &str) {
    let world = project(&[("options.js", "const VOLUME = 70;\n")]);
    guided(&world, prompt, &["No idea."], &["--yes"]);
    assert_eq!(world.git(&["diff"]), "");
}

#[rstest]
#[case("set the max loans to 5", false)]
#[case("set the tools that a member may take to 5", true)]
fn a_setting_that_the_request_does_not_name_comes_with_a_warning(#[case] prompt: &str, #[case] warns: bool) {
    let world = project(&[("a.ini", "max_loans = 3 # tools for each member\nport = 80\n")]);
    assert_eq!(guided(&world, prompt, &[], &["--yes"]).ok().contains("may be the wrong setting"), warns);
    assert!(world.read("a.ini").unwrap().starts_with("max_loans = 5 "));
}

#[test]
fn a_size_is_a_width_and_a_height() {
    let world = project(&[("a.ini", "window_width = 640\nwindow_height = 480\n")]);
    guided(&world, "Change the window to 800x600", &[], &["--yes"]).ok();
    assert_eq!(world.read("a.ini").unwrap(), "window_width = 800\nwindow_height = 600\n");
}
