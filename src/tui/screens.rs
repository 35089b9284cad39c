//! A snapshot of each screen, as a terminal emulator shows it.

use insta::assert_snapshot;
use serde_json::json;
use tokio::sync::oneshot;

use super::app::App;
use super::input::{Completion, History, Input, Item, KeyAction, Keys, Picker};
use super::screen::Screen;
use super::status::Wait;
use crate::event::{Access, Change, ChangeKind, Effect, Event, Question, Step};
use crate::lua::ui::Board;

const SIZE: (usize, usize) = (60, 40);
const REPLY: &str = "## The cause\n`total` ignored the **quantity**, so a cart with three of one item was charged for one.\n\
    ```python\ndef total(items):\n    return sum(i.price * i.count for i in items)  # cents\n```\n\
    | case | before | after |\n|---|--:|--:|\n| one item | 250 | 250 |\n| three | 250 | 750 |\n\n\
    1. See [the docs](https://example.com).\n   - [x] nested\n\n> Quoted.\n";

struct Scene {
    app: App,
    _folder: tempfile::TempDir,
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let keys = Keys::new(&toml::Table::new()).unwrap();
        let mut app = App::new(keys, History::new(folder.path().join("history")), SIZE.0);
        app.footer.model = "qwen3:4b".into();
        Self { app, _folder: folder }
    }

    fn in_turn(events: impl IntoIterator<Item = Event>) -> Self {
        let mut scene = Self::new();
        scene.app.transcript.prompt("Fix the total");
        scene.app.wait = Some(Wait::new("reading the prompt"));
        events.into_iter().for_each(|event| scene.app.event(event));
        scene
    }

    fn press(&mut self, text: &str, then: &[KeyAction]) {
        let inputs = text.chars().map(Input::Character).chain(then.iter().copied().map(Input::Action));
        inputs.for_each(|input| self.app.input(input));
    }

    fn output(&mut self, colour: bool) -> String {
        let mut screen = Screen::new(colour);
        match &mut self.app.pager {
            Some(pager) => screen.page(&pager.view((SIZE.0, 8)), SIZE.0),
            None => screen.frame(&self.app.transcript.finished, self.app.live(SIZE), SIZE),
        }
    }

    fn text(&mut self) -> String {
        let [columns, rows] = [SIZE.0, SIZE.1].map(|cells| (cells as u16).try_into().unwrap());
        let mut terminal = vt100::Parser::new(rows, columns, 0);
        terminal.process(self.output(true).as_bytes());
        let steady = |word: &str| match word.strip_suffix("ms").or(word.strip_suffix('s')).map(str::parse::<f32>) {
            Some(Ok(_)) => "0s".to_owned(),
            _ => word.replace(|c| ('⠀'..='⣿').contains(&c), "⠋").replace(env!("CARGO_PKG_VERSION"), "1.2.3"),
        };
        let rows = terminal.screen().rows(0, SIZE.0 as u16);
        let rows: Vec<_> =
            rows.map(|row| row.trim_end().split(' ').map(steady).collect::<Vec<_>>().join(" ")).collect();
        rows.join("\n").trim_matches('\n').to_owned()
    }
}

fn call(name: &str, arguments: serde_json::Value) -> Event {
    Event::ToolCall { id: name.into(), name: name.into(), arguments }
}

fn result(name: &str, ok: bool, output: &str) -> Event {
    Event::ToolResult { id: name.into(), name: name.into(), ok, output: output.into() }
}

fn question(effect: Effect, always: Option<&str>) -> Event {
    Event::Question(Question { effect, always: always.map(Into::into), reply: oneshot::channel().0 })
}

fn changes() -> Vec<Change> {
    let diff = "--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n def total(item):\n-    return item.price\n+    return item.cost\n";
    vec![Change { path: "cart.py".into(), kind: ChangeKind::Modified, diff: diff.into() }]
}

#[test]
fn start() {
    let mut scene = Scene::new();
    scene.app.transcript.banner("qwen3:4b", "~/shop");
    scene.app.footer.is_loading = true;
    assert_snapshot!(scene.text());
}

#[test]
fn streaming() {
    let mut scene = Scene::in_turn([
        Event::Usage { input_tokens: 900, output_tokens: 100, window: 8192, tokens_per_second: Some(31.4) },
        Event::Thinking { text: "The count is never used.".into() },
        Event::Text { text: format!("{REPLY}\nAnd still wri") },
    ]);
    scene.app.queued.push("add a test too".into());
    assert_snapshot!(scene.text());
}

#[test]
fn tool_calls() {
    let steps = [("Read it", true), ("Fix it", false)].map(|(text, done)| Step { text: text.into(), done });
    let mut scene = Scene::in_turn([
        Event::Plan { steps: steps.into() },
        call("read_file", json!({"path": "cart.py", "limit": 40})),
        result("read_file", true, &format!("\x1b[31mred\x1b[0m \x1b[2J\n{}", "a line\n".repeat(39))),
        call("edit_file", json!({"path": "cart.py", "old_text": "price", "new_text": "cost"})),
        Event::Changed { changes: changes() },
        result("edit_file", false, "cart.py:2: syntax error"),
        Event::TurnChanges { changes: changes() },
        call("run_command", json!({"command": "pytest -q"})),
        Event::Command { line: "pytest -q".into(), sandboxed: true },
    ]);
    assert_snapshot!(scene.text());
    scene.press("", &[KeyAction::Expand, KeyAction::Up, KeyAction::LineEnd]);
    assert_snapshot!("pager", scene.text());
}

#[test]
fn reads_fold_and_a_sub_agent_is_nested() {
    let mut scene = Scene::in_turn([]);
    let app = &mut scene.app;
    let read = |app: &mut App, id: &str, ok, output: &str| {
        app.call(id.into(), "read_file", &json!({"path": "cart.py"}), true);
        app.result(id, ok, output, None);
    };
    read(app, "c1", true, &"a line\n".repeat(40));
    read(app, "c2", true, "one line");
    read(app, "c3", false, "no such file");
    app.event(Event::Usage { input_tokens: 4096, output_tokens: 0, window: 8192, tokens_per_second: None });
    app.call("c4".into(), "delegate", &json!({"task": "Find the total"}), true);
    app.event(Event::Usage { input_tokens: 80, output_tokens: 0, window: 8192, tokens_per_second: None });
    read(app, "sub/c1", true, "a\nb");
    read(app, "sub/c2", false, "no such file");
    app.result("c4", true, "It is in cart.py.", None);
    app.call("c5".into(), "grep_search", &json!({"pattern": "total"}), true);
    assert_snapshot!(scene.text());
}

#[test]
fn a_command_shows_its_tail() {
    let output: String = (1..=30).map(|line| format!("test {line}\n")).collect();
    let printing = |text: &str| Event::CommandOutput { text: text.into() };
    let mut scene = Scene::in_turn([
        Event::Jobs { running: vec!["npm run dev".into()] },
        call("run_command", json!({"command": "pytest"})),
        printing(&output),
        Event::CommandEnd { code: Some(1), tail: output.clone() },
        result("run_command", false, &output),
        Event::Command { line: "make".into(), sandboxed: true },
        Event::CommandEnd { code: None, tail: "cc main.c\n".into() },
        call("run_command", json!({"command": "npm install"})),
        printing(&output),
        printing("10%\r\x1b[32m90%\x1b[0m\r\n\x1b]2;title\x07\n"),
    ]);
    assert_snapshot!(scene.text());
}

#[test]
fn modules_shape_the_footer_and_the_panels() {
    let steps = [("Read", true), ("Fix", true), ("Test", false)].map(|(text, done)| Step { text: text.into(), done });
    let mut scene = Scene::in_turn([
        Event::Plan { steps: steps.into() },
        Event::Usage { input_tokens: 900, output_tokens: 100, window: 8192, tokens_per_second: Some(31.4) },
    ]);
    let entries = |pairs: &[(&str, &str)]| pairs.iter().map(|(key, text)| ((*key).into(), (*text).into())).collect();
    scene.app.show_board(Board {
        status: entries(&[
            ("model", "Qwen"),
            ("speed", ""),
            ("git", "main\x1b[2J"),
            ("ci", "checks pass on all 12 targets"),
        ]),
        panels: entries(&[("todo", &"- **a** thing\n".repeat(30))]),
        wait_text: Some("Brewing".into()),
        title: None,
    });
    assert_snapshot!(scene.text());
}

#[rstest::rstest]
#[case::write("write", Effect::Write { changes: changes(), protected: false }, Some("edits, until space quits"))]
#[case::command("command", Effect::Command {
    line: "curl x.test\rls\nrm a".into(), cwd: "/shop".into(), class: Default::default(), access: Access::Unconfined
}, None)]
#[case::network("network", Effect::Network { url: "https://x.test/a?b".into(), host: "x.test".into() }, Some("x.test"))]
#[case::plan("plan", Effect::Plan { text: "1. Read it\n2. Fix it".into() }, None)]
fn approval(#[case] name: &str, #[case] effect: Effect, #[case] always: Option<&str>) {
    let before = match &effect {
        Effect::Plan { text } => Event::Text { text: text.clone() },
        _ => call("a_tool", json!({})),
    };
    let mut scene = Scene::in_turn([before, question(effect, always)]);
    assert_snapshot!(format!("approval_{name}"), scene.text());
}

#[test]
fn completion() {
    let mut scene = Scene::new();
    scene.app.composer.offer(
        Completion::File,
        ["README.md", "src/cart.py", "tests/test_cart.py"].map(|path| path.to_owned().into()).into(),
    );
    scene.press("größe 表 is a draft long enough that it has to wrap onto another row", &[KeyAction::Newline]);
    scene.press("see @crt", &[KeyAction::Down]);
    assert_snapshot!(scene.text());
}

#[test]
fn picker() {
    let mut scene = Scene::new();
    let items = (1..=20).map(|size| Item { label: format!("model:{size}b"), detail: format!("{size} GB") }).collect();
    scene.app.pick(Picker::new("Model".into(), items, 9), oneshot::channel().0);
    assert_snapshot!(scene.text());
}

#[test]
fn styles() {
    let mut scene = Scene::new();
    scene.app.transcript.markdown(REPLY);
    scene.app.transcript.changes(&changes(), false);
    assert_snapshot!(scene.output(true).replace('\x1b', "␛").replace('\r', ""));
    assert!((31..=36).all(|colour| !scene.output(false).contains(&format!("{colour}m"))));
}

#[test]
fn any_window_size_can_be_drawn() {
    for size in [(1, 1), (2, 2), (5, 3), (5, 30), (200, 1)] {
        let mut scene = Scene::in_turn([]);
        let mut screen = Screen::new(true);
        scene.app.transcript.width = size.0;
        scene.app.event(Event::Text { text: REPLY.into() });
        scene.app.event(question(Effect::Write { changes: changes(), protected: true }, Some("表")));
        scene.press("表👩‍🚀 draft", &[KeyAction::Up, KeyAction::Expand]);
        assert_eq!(scene.app.pager.take().unwrap().view(size).len(), size.1);
        let frame = screen.frame(&[], scene.app.live(size), size);
        assert!(frame.matches('\n').count() < size.1);
    }
}
