//! Saves that the watcher brings in while the TUI is open, and the cache of what modules declare.

use std::os::unix::fs::symlink;

use crate::support::*;

/// Waits for the watcher's notice, so that no request can have caused the reload.
#[track_caller]
fn reloads(terminal: &Terminal, what: &str, save: impl FnOnce()) {
    let count = || terminal.screen().matches(&format!("Reloaded {what}")).count();
    let before = count();
    save();
    assert!(soon(|| count() > before), "{what} was not reloaded:\n{}", terminal.screen());
}

fn result_of(world: &World, terminal: &Terminal, tool: &str) -> String {
    let before = world.model.requests().len();
    world.model.script([call(tool, json!({})), say("Done.")]);
    terminal.is_idle().enter(&format!("Go on, {before}."));
    assert!(soon(|| world.model.requests().len() == before + 2));
    world.model.requests()[before + 1]["messages"].as_array().unwrap().last().unwrap()["content"].to_string()
}

/// The first load comes after the watches are set, and reports the broken file.
fn watching(world: &World) -> Terminal<'_> {
    world.user_file("presets/unfinished.lua", "return 1");
    let terminal = world.tui(&[]);
    terminal.shows("loaded)");
    terminal
}

#[test]
fn a_waiting_call_ends_on_the_library_that_it_began_with() {
    let world = World::new();
    let body = "space.fs.write('log.txt', 'x') return require('fmt')";
    world.user_file("tools/note.lua", lua_tool(body, "risk = 'filesystem-write',"));
    world.user_file("tools/peek.lua", lua_tool("return require('fmt')", ""));
    world.user_file("lib/fmt.lua", "return 'old-library'");
    world.model.script([call("note", json!({})), call("peek", json!({})), say("All done.")]);
    let terminal = watching(&world);
    terminal.enter("Go.").shows("log.txt");
    reloads(&terminal, "lib/fmt", || drop(world.user_file("lib/fmt.lua", "return 'new-library'")));
    terminal.answer("y").shows("All done.");
    let requests = world.model.requests();
    assert!(text_of(&requests[1]).contains("old-library") && text_of(&requests[2]).contains("new-library"));
}

#[test]
fn saves_by_renaming_all_load_with_no_false_error() {
    let world = World::new();
    let path = world.user_file("tools/todo.lua", lua_tool("return 'save 0'", ""));
    let terminal = watching(&world);
    for save in 1..=3 {
        reloads(&terminal, "tools/todo", || {
            std::fs::rename(&path, path.with_extension("lua~")).unwrap();
            world.write(&path, lua_tool(&format!("return 'save {save}'"), ""));
        });
    }
    let screen = terminal.screen();
    assert!(!screen.contains("removed") && !screen.contains("todo.lua"), "{screen}");
    assert!(result_of(&world, &terminal, "todo").contains("save 3"));
}

#[test]
fn a_linked_folder_reloads_when_edited_and_when_repointed() {
    let world = World::new();
    let save = |folder: &str, word: &str| {
        world.write(world.root.join(folder).join("todo.lua"), lua_tool(&format!("return '{word}'"), ""));
    };
    save("dotfiles", "first");
    save("others", "other");
    symlink(world.root.join("dotfiles"), world.config.join("tools")).unwrap();
    let terminal = watching(&world);
    reloads(&terminal, "tools/todo", || save("dotfiles", "edited"));
    reloads(&terminal, "tools/todo", || {
        symlink(world.root.join("others"), world.config.join("new")).unwrap();
        std::fs::rename(world.config.join("new"), world.config.join("tools")).unwrap();
    });
    reloads(&terminal, "tools/todo", || save("others", "other, edited"));
    assert!(result_of(&world, &terminal, "todo").contains("other, edited"));
}

#[test]
fn a_save_that_keeps_the_size_and_the_date_is_seen() {
    let world = World::new();
    let path = world.user_file("tools/todo.lua", lua_tool("return 'one'", ""));
    let date = path.metadata().unwrap().modified().unwrap();
    // Only a file that has rested is taken by its stamp.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let save = move |_: &Value| {
        std::fs::write(&path, lua_tool("return 'two'", "")).unwrap();
        std::fs::File::open(&path).unwrap().set_modified(date).unwrap();
        call("todo", json!({}))
    };
    assert_eq!(world.ask([decide(save), say("Done.")], &["--json"]).events("tool_result")[0]["output"], "two");
}

#[test]
fn the_cache_follows_files_and_libraries_and_survives_damage() {
    let world = World::new();
    let tool = "return { description = require('words') .. ' ' .. math.random(1e15), run = print }";
    world.user_file("tools/aaa.lua", tool);
    world.user_file("lib/words.lua", "return 'one'");
    let described = || {
        let tools: Value = serde_json::from_str(&world.space(&["tools", "list", "--json"]).ok()).unwrap();
        tools[0]["description"].as_str().unwrap().to_owned()
    };
    assert_eq!(described(), described(), "the top level ran again");
    world.user_file("lib/words.lua", "return 'two'");
    assert!(described().starts_with("two "));
    world.user_file("tools/aaa.lua", tool.replace("' '", "'-'"));
    assert!(described().starts_with("two-"));

    let cache = world.data.join("cache").read_dir().unwrap().next().unwrap().unwrap().path();
    for damaged in [world.read(&cache).unwrap().replace("two-", "bad-"), String::new()] {
        world.write(&cache, damaged);
        assert!(described().starts_with("two-"));
    }
    std::fs::remove_dir_all(world.data.join("cache")).unwrap();
    world.write(world.data.join("cache"), "in the way");
    assert!(described().starts_with("two-"));
}
