//! Checkpoints: undo takes back what space changed, and nothing else.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use rstest::rstest;

use crate::support::*;

/// A usual world lies in this repository's build folder: without its own `.git`, the repository would be its project.
fn outside_git() -> (World, tempfile::TempDir) {
    let (mut w, folder) = (World::new(), tempfile::tempdir().unwrap());
    w.project = folder.path().canonicalize().unwrap();
    assert!(!w.project.ancestors().any(|folder| folder.join(".git/HEAD").exists()));
    (w, folder)
}

fn run(w: &World, command: &str) -> Run {
    w.tool("run_command", json!({"command": command})).exits(0)
}

fn write(w: &World, path: &str, content: &str) {
    w.tool("write_file", json!({"path": path, "content": content})).ok();
}

/// Starts a command, and returns once it has made the file `started`.
fn start(w: &World, command: &str) -> Child {
    let arguments = json!({"command": command}).to_string();
    let mut space = w.command(BINARY);
    let child =
        space.args(["tools", "run", "run_command", &arguments, "--yes"]).stdout(Stdio::null()).stderr(Stdio::null());
    let child = child.spawn().unwrap();
    assert!(soon(|| w.read("started").is_some()));
    child
}

fn store(w: &World) -> PathBuf {
    w.data.join("projects").read_dir().unwrap().next().unwrap().unwrap().path().join("checkpoints")
}

/// Every path with its mode and its bytes or target.
fn tree(folder: &Path) -> Vec<(PathBuf, u32, Vec<u8>)> {
    let mut all = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let target = path.read_link().map(|target| target.into_os_string().into_encoded_bytes());
        all.push((
            path.clone(),
            metadata.permissions().mode(),
            target.or_else(|_| fs::read(&path)).unwrap_or_default(),
        ));
        all.extend(if metadata.is_dir() { tree(&path) } else { Vec::new() });
    }
    all.sort();
    all
}

#[rstest]
fn whatever_a_command_did_is_undone_and_redone(#[values(true, false)] with_git: bool) {
    let (w, _folder) = outside_git();
    for path in ["edited", "script", "file", "folder/inner", "linked/inner", "deep/er/gone"] {
        w.write(path, path);
    }
    symlink("edited", w.project.join("link")).unwrap();
    if with_git {
        w.git(&["init", "-q"]);
        w.commit();
    }
    w.write("untracked", b"\0\xff");
    let before = tree(&w.project);
    run(
        &w,
        "echo more >> edited; chmod +x script; rm -r file folder linked deep untracked; mkdir -p file/sub empty; \
        touch file/sub/a folder; ln -s file linked; ln -sf script link",
    );
    let after = tree(&w.project);
    w.space(&["undo", "--preview"]).says("Would restore edited").says("-editedmore").ok();
    assert_eq!(tree(&w.project), after);
    assert!(!w.space(&["undo"]).ok().contains("Spared"));
    assert_eq!(tree(&w.project), before);
    assert!(!w.space(&["undo", "--redo"]).ok().contains("Spared"));
    assert_eq!(tree(&w.project), after);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_restored() {
    let (w, name) = (World::new(), <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9"));
    w.write(name, "x");
    run(&w, "rm caf*");
    w.space(&["undo"]).ok();
    assert_eq!(w.read(name).unwrap(), "x");
}

#[test]
fn undo_goes_back_a_turn_at_a_time() {
    let w = World::new();
    w.space(&["undo"]).says("nothing to undo").ok();
    for text in ["1", "2", "3"] {
        write(&w, "new/a", text);
        run(&w, "true; touch -c nothing");
    }
    for (flags, text) in [(&[][..], "2"), (&[], "1"), (&["--redo"], "2"), (&[], "1")] {
        w.space(&[&["undo"], flags].concat()).ok();
        assert_eq!(w.read("new/a").unwrap(), text);
    }
    assert_eq!(w.space(&["undo"]).ok(), "Removed new/a\n");
    assert!(!w.project.join("new").exists());
}

#[test]
fn later_work_is_named_and_spared() {
    let w = World::new();
    w.write("a", "one");
    w.write("b", "one");
    run(&w, "echo two | tee a b; mkdir made; touch made/c");
    w.write("a", "mine");
    w.write("made/mine", "mine");
    w.commit();
    let head = w.git(&["rev-parse", "HEAD"]);
    assert_eq!(w.space(&["undo"]).exits(3).stdout, "Restored b\nRemoved made/c\nSpared a: it has changed since\n");
    assert_eq!([w.read("a"), w.read("b"), w.read("made/mine")].map(Option::unwrap), ["mine", "one", "mine"]);
    assert_eq!(w.git(&["rev-parse", "HEAD"]), head);
}

#[test]
fn undo_never_writes_through_a_new_link() {
    let w = World::new();
    w.write("folder/a", "one");
    w.tool("delete_file", json!({"path": "folder/a"})).ok();
    fs::remove_dir(w.project.join("folder")).unwrap();
    symlink(&w.home, w.project.join("folder")).unwrap();
    w.space(&["undo"]).says("Spared folder/a");
    assert!(!w.home.join("a").exists());
}

#[test]
fn a_change_that_keeps_size_and_date_is_seen() {
    let w = World::new();
    w.write("a", "one\n");
    run(&w, "sleep 0.1; touch other");
    run(&w, "touch -r a other; echo two > a; touch -r other a");
    w.space(&["undo"]).ok();
    assert_eq!(w.read("a").unwrap(), "one\n");
}

#[test]
fn what_undo_cannot_cover_is_said_at_the_time() {
    let w = World::new();
    w.write(".gitignore", "build/\n");
    w.write("build/CACHEDIR.TAG", "");
    w.write("build/deep/out", "old");
    fs::File::create(w.project.join("video")).unwrap().set_len(6 << 30).unwrap();
    run(&w, "echo new > build/deep/out; echo x >> video")
        .says("large ignored folders: build.")
        .says("too large or unreadable: video");
    w.space(&["undo"]).says("Spared video: it was too large").exits(3);
    assert!(tree(&store(&w)).iter().all(|(_, _, bytes)| bytes.len() < 100_000));
}

#[test]
fn a_changed_gitignore_neither_makes_nor_loses_files() {
    let w = World::new();
    w.write(".gitignore", "hidden/\n");
    w.write("hidden/mine", "mine");
    w.write("shown/a", "one");
    run(&w, "echo shown/ > .gitignore; echo two > shown/a");
    assert_eq!(w.space(&["undo"]).ok(), "Restored .gitignore\nRestored shown/a\n");
    assert_eq!([w.read("hidden/mine"), w.read("shown/a")].map(Option::unwrap), ["mine", "one"]);
}

#[test]
fn only_gits_own_ignore_files_keep_a_large_folder_from_undo() {
    let w = World::new();
    w.write(".ignore", "notes/\n");
    w.commit();
    w.write(".git/info/exclude", "built/\n");
    for n in 0..250 {
        w.write(format!("notes/{n}"), "kept");
        w.write(format!("built/{n}"), "lost");
    }
    run(&w, "rm -r notes built").says("large ignored folders: built.");
    w.space(&["undo"]).ok();
    assert_eq!([w.read("notes/249"), w.read("built/249")], [Some("kept".into()), None]);
}

#[test]
fn an_ignore_file_that_is_a_pipe_holds_up_neither_undo_nor_a_search() {
    let w = World::new();
    w.write("sub/a.txt", "walnut\n");
    assert!(std::process::Command::new("mkfifo").arg(w.project.join("sub/.gitignore")).status().unwrap().success());
    assert_eq!(w.tool("grep_search", json!({ "pattern": "walnut" })).ok(), "sub/a.txt:1: walnut\n");
    run(&w, "rm sub/a.txt").ok();
    w.space(&["undo"]).ok();
    assert_eq!(w.read("sub/a.txt").unwrap(), "walnut\n");
}

#[test]
fn a_killed_command_is_undone_but_not_what_followed_it() {
    let w = World::new();
    w.write("a", "one");
    let mut space = start(&w, "echo two > a; touch started; sleep 60");
    space.kill().unwrap();
    space.wait().unwrap();
    // The command outlives space for a moment. Its files are unlocked once it has ended, and their dates say when.
    let markers = Vec::from_iter(store(&w).join("running").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert!(soon(|| markers.iter().all(|path| fs::File::open(path).unwrap().try_lock().is_ok())));
    let date = |path: &PathBuf| path.metadata().unwrap().modified().unwrap();
    let ended = markers.iter().map(date).max().unwrap();
    assert!(soon(|| date(&w.write("mine", "mine")) > ended + std::time::Duration::from_secs(1)));
    w.space(&["undo"]).says("changed after that: mine").ok();
    assert_eq!([w.read("a"), w.read("mine")].map(Option::unwrap), ["one", "mine"]);
}

#[test]
fn two_copies_of_space_each_keep_their_own_changes() {
    let w = World::new();
    let mut first = start(&w, "touch started; until test -e second; do sleep 0.02; done");
    write(&w, "second", "x");
    assert!(first.wait().unwrap().success());
    assert_eq!(w.space(&["undo"]).ok(), "Removed started\n");
    assert_eq!(w.space(&["undo"]).ok(), "Removed second\n");
}

#[test]
fn undo_edit_steps_back_through_one_file() {
    let w = World::new();
    w.write("a", "0");
    write(&w, "a", "1");
    run(&w, "printf 2 | tee a b");
    let undo = |path: &str| w.tool("undo_edit", json!({"path": path}));
    w.tool_with("undo_edit", json!({"path": "a"}), &[]).exits(3);
    for text in ["1", "0"] {
        undo("a").ok();
        assert_eq!(w.read("a").unwrap(), text);
    }
    undo("a").exits(1).says("no change to a left");
    w.write("b", "mine");
    undo("b").exits(1).says("has changed since");
    w.tool("move_file", json!({"source": "b", "destination": "c"})).ok();
    undo("c").ok();
    assert_eq!((w.read("b").unwrap(), w.read("c")), ("mine".into(), None));
}

#[test]
fn checkpoints_follow_a_moved_project() {
    let mut w = World::new();
    w.write("a", "one");
    write(&w, "a", "two");
    let old = std::mem::replace(&mut w.project, w.root.join("moved"));
    fs::rename(&old, &w.project).unwrap();
    w.space(&["undo"]).ok();
    assert_eq!((w.read("a").unwrap(), old.exists()), ("one".into(), false));
}

#[test]
fn the_home_folder_as_a_project_leaves_out_spaces_own_data() {
    let (mut w, _folder) = outside_git();
    w.env.insert("HOME".into(), w.project.to_str().unwrap().into());
    w.write("a", "one");
    run(&w, "echo two > a");
    assert!(!w.space(&["undo"]).says("Restored a\n").ok().contains(".local"));
    w.tool("grep_search", json!({"pattern": "two"})).says("No matches");
}

#[test]
fn contents_are_stored_once_and_old_turns_are_pruned() {
    let w = World::new();
    let same = "x".repeat(100_000);
    w.write("a", &same);
    w.write("b", &same);
    run(&w, "cp a c");
    // The rest is git's own files.
    assert_eq!(store(&w).join("contents.0").metadata().unwrap().len() / 100_000, 1);
    let turn = store(&w).join("turns").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut old: Value = serde_json::from_slice(&fs::read(turn).unwrap()).unwrap();
    for n in 0..200 {
        (old["id"], old["at"]) = (n.to_string().into(), n.into());
        w.write(store(&w).join(format!("turns/{n}.json")), old.to_string());
    }
    run(&w, "rm a");
    assert_eq!(store(&w).join("turns").read_dir().unwrap().count(), 150);
    w.space(&["undo"]).ok();
    assert_eq!(w.read("a").unwrap(), same);
}

#[test]
fn a_damaged_store_never_damages_the_project() {
    let w = World::new();
    w.write("a", "one");
    run(&w, "printf two > a");
    for file in ["contents.0", "latest.snapshot", "turns/1.json"] {
        w.write(store(&w).join(file), "garbage, garbage");
    }
    w.space(&["undo"]).says("1.json is damaged").says("Spared a: its saved copy is missing or damaged");
    assert_eq!(w.read("a").unwrap(), "two");
    run(&w, "printf three > a");
    w.space(&["undo"]).ok();
    assert_eq!(w.read("a").unwrap(), "two");

    w.write(store(&w).join("format.json"), r#"{"version": 2}"#);
    w.tool("write_file", json!({"path": "a", "content": "four"})).says("Undo will not cover").says("newer space").ok();
    w.space(&["undo"]).exits(1);
}

#[test]
fn version_1_still_opens() {
    let w = World::new();
    w.write("edited", "new\n");
    w.write("made/file", "made\n");
    w.space(&["undo"]).ok();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoints-v1");
    for (path, _, bytes) in tree(&fixture).into_iter().filter(|(path, ..)| path.is_file()) {
        w.write(store(&w).join(path.strip_prefix(&fixture).unwrap()), bytes);
    }
    assert_eq!(w.space(&["undo"]).ok(), "Restored edited\nRestored link\nRemoved made/file\n");
    assert_eq!(w.read("link").unwrap(), "old\n");
    run(&w, "rm edited");
    assert_eq!(w.space(&["undo"]).ok(), "Restored edited\n");
}

#[test]
fn a_save_between_two_effects_stays_the_users() {
    let w = World::new();
    let (project, command) = (w.project.clone(), |line: &str| call("run_command", json!({"command": line})));
    w.write("a", "one\n");
    let user_saves = decide(move |_| {
        fs::write(project.join("a"), "one\ntwo\nmine\n").unwrap();
        fs::write(project.join("notes"), "mine").unwrap();
        command("echo three >> a")
    });
    let turn = w.ask([command("echo two >> a"), user_saves], &["--yes", "--json"]).exits(0);
    let changes = turn.events("turn_changes")[0]["changes"].to_string();
    assert!(changes.contains("+two") && changes.contains("+three") && !changes.contains("+mine"), "{changes}");
    w.space(&["undo"]).says("Spared a").exits(3);
    assert_eq!([w.read("a"), w.read("notes")].map(Option::unwrap), ["one\ntwo\nmine\n", "mine"]);
}

#[test]
fn a_turn_that_only_reads_makes_no_checkpoint() {
    let w = World::new();
    w.write("a", "one\n");
    w.ask([call("read_file", json!({"path": "a"})), call("run_command", json!({"command": "cat a"}))], &["--yes"]).ok();
    assert!(!tree(&w.data).iter().any(|(path, ..)| path.ends_with("checkpoints")));
}
