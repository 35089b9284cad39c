//! Kills space at seeded points of a turn that edits and runs commands, and checks all that a user relies on then.
//!
//! `SPACE_KILL_POINTS` and `SPACE_KILL_SEED` choose the points; `--nocapture` shows where they fell.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::*;

const QUICK_POINTS: u64 = 12;
const TEMPORARY: &str = ".space-tmp-";

/// Each path with its mode and its bytes.
type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn files(root: &Path) -> Files {
    let (mut files, mut folders) = (Files::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap().flatten().filter(|entry| entry.file_name() != ".git") {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            let found = (metadata.permissions().mode(), fs::read(&path).unwrap_or_default());
            files.insert(path.strip_prefix(root).unwrap().to_owned(), found);
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    files
}

/// Each command changes a file in one step, so that any file in between is space's doing.
fn turn() -> Vec<Reply> {
    let all = json!({"paths": ["one.txt", "two.txt", "deep/three.txt"], "old_text": "first", "new_text": "second"});
    vec![
        write("new/made.txt", "made\n"),
        call("edit_file", json!({"path": "one.txt", "old_text": "last", "new_text": "final"})),
        call("start_command", json!({"command": "setsid sleep 240 & sleep 240", "wait": 0})),
        command("echo one >> runs.txt; setsid sleep 240 & sleep 0.1; mv old.txt moved.txt; sleep 0.1; rm doomed.txt"),
        call("batch_edit", all),
        call("copy_file", json!({"source": "one.txt", "destination": "two.txt", "overwrite": true})),
        command("sleep 0.1; echo two >> runs.txt; mkdir built; sleep 0.1; chmod 755 one.txt"),
        call("move_file", json!({"source": "moved.txt", "destination": "deep/three.txt", "overwrite": true})),
        call("delete_file", json!({"path": "two.txt"})),
        say("Finished."),
    ]
}

fn project() -> World {
    let world = World::new();
    for name in ["one.txt", "two.txt", "deep/three.txt", "old.txt", "doomed.txt", "runs.txt"] {
        world.write(name, format!("first\n{name}\nlast\n"));
    }
    world
}

fn run_until(world: &World, is_time: impl FnMut(&'static str) -> bool) {
    let mut space = asking(world);
    space.stdout(Stdio::null()).stderr(Stdio::null()).env("TMPDIR", world.root.join("tmp"));
    fs::create_dir(world.root.join("tmp")).unwrap();
    tracer::run_until(space, is_time);
}

/// A step begins with its request. Step 0 is start-up.
fn step_of(world: &World) -> usize {
    world.model.state().requests.len()
}

/// The project as each step begins and at the end, and every point as a step and a count of changes within it.
fn rehearse() -> (Vec<Files>, Vec<(usize, usize)>) {
    let world = project();
    let states = Arc::new(Mutex::new(vec![files(&world.project)]));
    world.model.script(turn().into_iter().map(|reply| {
        let (states, root) = (states.clone(), world.project.clone());
        decide(move |_| {
            states.lock().unwrap().push(files(&root));
            reply.clone()
        })
    }));
    let mut points: Vec<(usize, usize)> = Vec::new();
    run_until(&world, |_| {
        let step = step_of(&world);
        points.push((step, points.last().filter(|last| last.0 == step).map_or(0, |last| last.1 + 1)));
        false
    });
    let last = world.model.requests().pop().unwrap();
    assert!(answered_calls(&last).len() == turn().len() - 1 && !text_of(&last).contains("Error"), "{last}");
    let states = [states.lock().unwrap().clone(), vec![files(&world.project)]].concat();
    (states, points)
}

/// The processes that have this world's home folder.
fn processes(world: &World) -> usize {
    let home = format!("HOME={}\0", world.home.display());
    let environments =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("environ")));
    environments.filter(|bytes| String::from_utf8_lossy(bytes).contains(&home)).count()
}

fn resume(world: &World, step: usize) {
    let run = world.ask([], &["--continue", "--yes"]);
    // The prompt is stored before the first request.
    if step == 0 && run.stderr.contains("no conversation yet") {
        return;
    }
    assert_eq!(run.ok(), "Done.\n");
    let request = world.model.requests().pop().unwrap();
    let (calls, planned) = (answered_calls(&request), turn().into_iter().flat_map(|reply| reply.calls));
    assert!((step.saturating_sub(1)..=step).contains(&calls.len()), "{calls:?}");
    assert_eq!(calls, Vec::from_iter(planned.map(|(name, _)| name).take(calls.len())));
}

#[derive(Default)]
struct Tally {
    kills: usize,
    part_way: usize,
    littered: usize,
    before: BTreeMap<&'static str, usize>,
}

fn kill_and_check(point: (usize, usize), states: &[Files], undo_first: bool, tallies: &mut [Tally]) {
    let (world, mut count, mut before) = (project(), 0, "nothing");
    world.model.script(turn());
    // A step's count varies a little, with the time that its command takes.
    run_until(&world, |change| {
        let step = step_of(&world);
        count += usize::from(step == point.0);
        before = change;
        step > point.0 || count > point.1 || change == "exit"
    });
    assert!(soon(|| processes(&world) == 0), "a process is left");
    let (step, mut killed) = (step_of(&world), files(&world.project));
    let litter = killed.extract_if(.., |path, _| path.to_string_lossy().contains(TEMPORARY)).count();
    let (old, new) = (&states[step], &states[step + 1]);
    for path in killed.keys().chain(old.keys()) {
        assert!([old.get(path), new.get(path)].contains(&killed.get(path)), "{path:?} is neither old nor new");
    }
    let tally = &mut tallies[step];
    tally.kills += 1;
    tally.part_way += usize::from(killed != *old && killed != *new);
    tally.littered += usize::from(litter > 0);
    *tally.before.entry(before).or_default() += 1;

    if !undo_first {
        resume(&world, step);
        assert_eq!(files(&world.project), killed, "a call ran again, or a temporary file stayed");
    }
    let undone = world.space(&["undo"]).exits(0);
    assert_eq!(files(&world.project), states[0], "{undone:?}");
    if undo_first {
        resume(&world, step);
        assert_eq!(files(&world.project), states[0], "a call ran again");
    }
}

#[test]
fn a_kill_at_any_point_leaves_whole_files_a_conversation_and_an_undo() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (count, mut random) = (setting("SPACE_KILL_POINTS", QUICK_POINTS) as usize, setting("SPACE_KILL_SEED", 1));
    let (states, points) = rehearse();
    let mut tallies = Vec::from_iter(states[1..].iter().map(|_| Tally::default()));
    for number in 0..count {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        // One from each equal stretch of the turn.
        let point = points[(number * points.len() + (random >> 33) as usize % points.len()) / count];
        println!("step {}, change {}", point.0, point.1);
        kill_and_check(point, &states, random >> 63 == 1, &mut tallies);
    }
    println!("{count} kills among {} points", points.len());
    let calls = turn().into_iter().flat_map(|reply| reply.calls).map(|(name, _)| name);
    let names = ["start-up".into()].into_iter().chain(calls).chain(["the answer".into()]);
    for (name, Tally { kills, part_way, littered, before }) in names.zip(&tallies) {
        println!("{name:14} {kills:3} kills, {part_way:2} part way, {littered:2} with a temporary file: {before:?}");
    }
    assert!(tallies.iter().filter(|tally| tally.kills > 0).count() >= count.min(tallies.len()) / 2);
}
