//! Disks that are really full or read-only, in a mount namespace of the test's own.

use std::io::{BufRead, BufReader};
use std::path::Path;

use super::*;

const SMALL: &str = r#"mount -t tmpfs -o size=512k small "$1""#;
const READ_ONLY: &str = r#"mount --bind "$1" "$1" && mount -o remount,bind,ro "$1""#;

struct Disk<'a> {
    world: &'a World,
    /// Keeps the namespace, until its input closes.
    holder: Child,
    /// The disk as this process reaches it.
    folder: PathBuf,
}

impl<'a> Disk<'a> {
    fn new(world: &'a World, mount: &str, place: &Path) -> Self {
        fs::create_dir_all(place).unwrap();
        let mut unshare = world.command("unshare");
        unshare.args(["-Urm", "sh", "-c", &format!("{mount} && echo mounted && exec cat"), "sh"]).arg(place);
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert_eq!(said.expect("these tests need user namespaces").unwrap(), "mounted");
        let folder = format!("/proc/{}/root{}", holder.id(), place.display()).into();
        Self { world, holder, folder }
    }

    /// A small disk that is the project.
    fn project(world: &'a World) -> Self {
        let disk = Self::new(world, SMALL, &world.project);
        world.write(disk.folder.join(".git/HEAD"), "ref: refs/heads/main\n");
        disk
    }

    fn space(&self, arguments: &[&str]) -> Run {
        let mut enter = self.world.command("nsenter");
        enter.args(["-U", "-m", "--preserve-credentials", "-t", &self.holder.id().to_string(), BINARY]);
        enter.args(arguments).arg("-C").arg(&self.world.project).output().unwrap().into()
    }

    fn ask(&self, script: impl IntoIterator<Item = Reply>, flags: &[&str]) -> Run {
        self.world.model.script(script);
        self.space(&[&ASK[..], flags].concat())
    }

    fn tool(&self, name: &str, arguments: Value) -> Run {
        self.space(&["tools", "run", name, &arguments.to_string(), "--yes"])
    }

    fn filler(&self) -> PathBuf {
        self.folder.join("filler")
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        let _ = self.holder.wait();
    }
}

/// Takes all the room on a disk but `left` bytes.
fn fill(filler: &Path, left: u64) {
    assert_eq!(fs::write(filler, vec![1; 1 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    let file = fs::File::options().write(true).open(filler).unwrap();
    file.set_len(file.metadata().unwrap().len() - left).unwrap();
}

#[rstest]
fn a_write_that_does_not_fit_changes_nothing(#[values(false, true)] hard_linked: bool) {
    let world = World::new();
    let disk = Disk::project(&world);
    let [a, b] = ["a", "b"].map(|name| world.write(disk.folder.join(name), "small\n"));
    if hard_linked {
        fs::hard_link(&b, world.write(disk.folder.join("deep/c"), "").with_file_name("link")).unwrap();
    }
    // Room for one of the two.
    fill(&disk.filler(), 64 << 10);
    let before = kills::files(&disk.folder);
    let edit = json!({"paths": ["a", "b"], "old_text": "small", "new_text": "large ".repeat(8000)});
    disk.tool("batch_edit", edit.clone()).says("nothing was changed").says("No space left").exits(1);
    assert!(kills::files(&disk.folder) == before);
    disk.space(&["undo"]).says("nothing to undo").ok();
    fs::remove_file(disk.filler()).unwrap();
    disk.tool("batch_edit", edit).ok();
    assert!([a, b].iter().all(|path| world.read(path).unwrap().starts_with("large")));
}

#[test]
fn a_copy_that_does_not_fit_leaves_the_file_that_it_was_to_replace() {
    let world = World::new();
    let disk = Disk::project(&world);
    world.write(disk.folder.join("large"), "large\n".repeat(60_000));
    world.write(disk.folder.join("small"), "small\n");
    let before = kills::files(&disk.folder);
    let copy = json!({"source": "large", "destination": "small", "overwrite": true});
    assert_eq!(disk.tool("copy_file", copy).says("nothing was changed").code, 1);
    assert!(kills::files(&disk.folder) == before);
}

#[test]
fn an_undo_that_does_not_fit_can_be_tried_again() {
    let world = World::new();
    let (disk, text) = (Disk::project(&world), "line\n".repeat(4000));
    let file = world.write(disk.folder.join("a"), &text);
    disk.tool("delete_file", json!({"path": "a"})).ok();
    fill(&disk.filler(), 0);
    disk.space(&["undo"]).says("too full to restore a").exits(1);
    fs::remove_file(disk.filler()).unwrap();
    assert_eq!(disk.space(&["undo"]).ok(), "Restored a\n");
    assert_eq!(world.read(file).unwrap(), text);
}

#[rstest]
#[case::from_the_start(0)]
#[case::in_mid_record(4096)]
fn a_full_data_folder_stops_no_work_and_the_log_catches_up(#[case] left: u64) {
    let world = World::new();
    let disk = Disk::new(&world, SMALL, &world.data);
    let filler = disk.filler();
    fill(&filler, left);
    let make_room = decide(move |_| {
        fs::remove_file(&filler).unwrap();
        say("walnut")
    });
    let run = disk.ask([write("a", &"hazel ".repeat(1000)), command("touch b"), make_room], &[]);
    run.says("can't be resumed").says("Undo will not cover this change").says("not cover what commands change").ok();
    assert!(world.read("a").is_some() && world.read("b").is_some());
    assert_eq!(disk.ask([], &["--continue"]).exits(0).stderr, "");
    let request = world.model.requests().pop().unwrap();
    assert_eq!(answered_calls(&request), ["write_file", "run_command"]);
    assert!(text_of(&request).contains("walnut"));
}

#[test]
fn a_checkpoint_that_does_not_fit_gives_its_room_back() {
    let world = World::new();
    let disk = Disk::new(&world, SMALL, &world.data);
    world.write("large", vec![1; 1 << 20]);
    let run = disk.ask([command("touch a"), write("b", "two")], &[]).says("not cover what commands change").exits(0);
    assert!(!run.stderr.contains("resumed"), "{run:?}");
    assert_eq!(disk.space(&["undo"]).ok(), "Removed b\n");
}

#[test]
fn a_read_only_home_stops_no_work_and_says_what_is_not_kept() {
    let world = World::new();
    let disk = Disk::new(&world, READ_ONLY, &world.home);
    let run = disk.ask([write("a", "one"), command("cp a b"), say("Both are there.")], &[]);
    let run = run.says("Read-only file system").says("can't be resumed").says("Undo will not cover this change");
    assert_eq!(run.says("not cover what commands change").ok(), "Both are there.\n");
    assert_eq!(world.read("b").unwrap(), "one");
    disk.space(&["undo"]).says("Read-only file system").exits(1);
    disk.space(&["trust"]).says("Read-only file system").exits(1);
}
