//! What modules do to the screen.

use super::last_message;
use crate::support::*;

#[test]
fn any_module_sets_items_that_stay_until_cleared() {
    let world = World::new();
    let hook = r#"return { turn_end = function()
      space.ui.set_status("fruit", "plum\27[2J")
      space.ui.set_panel("basket", "- **two** pears")
      space.ui.set_title("orchard\7\27]2;other")
    end }"#;
    world.user_file("hooks/board.lua", hook);
    world.user_file("commands/wipe.lua", lua_tool("space.ui.set_status('fruit') space.ui.set_panel('basket')", ""));
    let terminal = world.tui(&[]);
    let title = || terminal.tmux(&["display", "-p", "#{pane_title}"]);
    let before = title();
    terminal.enter("Go.").shows("plum␛[2J").shows("two pears");
    assert_eq!(title(), "orchard␇␛]2;other\n");
    terminal.enter("/wipe");
    assert!(soon(|| !terminal.screen().contains("plum") && !terminal.screen().contains("pears")));
    terminal.enter("exit").shows("status=0");
    assert_eq!(title(), before);
}

#[rstest::rstest]
#[case("space.ui.set_status('a', 'b') space.ui.set_panel('a', 'b') return 'fine'", "fine")]
#[case("return 'shown: ' .. tostring(space.ui.notify('a') or space.ui.draft('a'))", "shown: false")]
#[case("return space.ui.pick('Fruit', { { label = 'pear' } })", "nobody is here")]
#[case("for key = 1, 17 do space.ui.set_status(key, 'a') end", "16 keys are in use")]
#[case("space.ui.draft('\\n!ls')", "only a command may draft")]
#[case("space.ui.copy('a')", "only a command may call")]
#[case("space.ui.read_draft()", "filesystem-read")]
fn without_the_tui_a_tool_gets_a_clear_result(#[case] body: &str, #[case] expected: &str) {
    let world = World::new();
    world.user_file("tools/probe.lua", lua_tool(body, ""));
    world.space(&["tools", "run", "probe"]).says(expected);
}

#[test]
fn a_tool_asks_and_draws_its_own_result() {
    let world = World::new();
    let pick = "return 'number ' .. space.ui.pick('Fruit', { { label = 'pear' }, { label = 'plum' } })";
    let render = "render = function(_, result) return '**drawn** ' .. result end,";
    world.user_file("tools/fruit.lua", lua_tool(pick, render));
    let writes = "risk = 'filesystem-write', render = function() space.fs.write('made', '') end,";
    world.user_file("tools/writer.lua", lua_tool("return 'plain one'", writes));
    world.user_file("tools/endless.lua", lua_tool("return 'plain two'", "render = function() while true do end end,"));
    world.model.script(["fruit", "writer", "endless"].map(|name| call(name, json!({}))));
    let terminal = world.tui(&["--yes", "Go."]);
    terminal.shows("fruit asks: Fruit").press(&["Down", "Enter"]).shows("│ drawn number 2");
    terminal.shows("`render` of writer failed").shows("│ plain one").shows("took over 2 s").shows("│ plain two");
    assert_eq!((last_message(&world, 1).as_str(), world.read("made")), ("number 2", None));
}

#[test]
fn a_key_runs_its_command_and_a_clash_is_named() {
    let world = World::new();
    let terminal = world.tui(&[]);
    let shout = "space.ui.draft(space.ui.read_draft():upper(), { replace = true })";
    terminal.shows("context");
    world.user_file("commands/shout.lua", lua_tool(shout, "key = 'ctrl+x',"));
    terminal.shows("Reloaded commands/shout").types("pear").shows("› pear").press(&["C-x"]).shows("› PEAR");
    world.user_file("commands/twin.lua", lua_tool("", "key = 'Ctrl+X',"));
    world.user_file("commands/open.lua", lua_tool("", "key = 'ctrl+o',"));
    world.user_file("commands/bare.lua", lua_tool("", "key = 'x',"));
    terminal.shows("belongs to /shout").shows("ctrl+o belongs to expand").shows("`key` needs Ctrl");
    terminal.press(&["C-u"]).enter("/help").shows("Run /shout");
}

#[test]
fn a_modules_test_answers_a_list_and_sees_the_screen() {
    let world = World::new();
    let body = "space.ui.set_status('fruit', space.ui.pick('Fruit', { { label = 'pear' }, { label = 'plum' } }))";
    world.user_file("commands/fruit.lua", lua_tool(body, ""));
    let case = "t.answer('plum') t.ok(t.command('fruit')) t.equal(t.screen().status, { fruit = '2' })";
    world.user_file("commands/fruit_test.lua", format!("return {{ picks = function(t) {case} end }}"));
    world.space(&["modules", "test"]).exits(0).says("1 passed");
}

#[test]
fn a_hook_hears_of_each_conversation_before_its_first_turn() {
    let world = World::new();
    let hook = r#"return { event = function(event)
      if event.name == "conversation_shown" then
        space.ui.set_panel("id", "showing=" .. event.data.id .. ";")
      end
    end }"#;
    world.user_file("hooks/panel.lua", hook);
    let terminal = world.tui(&[]);
    let shown = || Some(terminal.screen().split_once("showing=")?.1.split_once(';')?.0.to_owned());
    terminal.shows("showing=").enter("Go.").shows("Done.").is_idle();
    let first = shown().unwrap();
    terminal.enter("/clear");
    assert!(soon(|| shown().is_some_and(|id| id != first)));
    terminal.enter(&format!("/resume {first}"));
    assert!(soon(|| shown().is_some_and(|id| id == first)));
}
