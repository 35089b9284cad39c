//! A write keeps what the file had and stays in the project, and a search misses nothing silently.

use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::*;

#[test]
fn an_edit_keeps_the_acl_and_the_attributes() {
    let w = World::new();
    let file = w.write("pay.csv", "old\n");
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let (anyone, own) = (u32::MAX, rustix::process::getuid().as_raw());
    let entries = [(1, 6, anyone), (2, 6, own), (4, 0, anyone), (16, 6, anyone), (32, 0, anyone)].map(entry).concat();
    let attributes =
        [("system.posix_acl_access", [&2u32.to_le_bytes()[..], &entries].concat()), ("user.tag", b"pay".into())];
    attributes.iter().for_each(|(name, value)| setxattr(&file, *name, value, XattrFlags::empty()).unwrap());
    w.tool("edit_file", json!({ "path": "pay.csv", "old_text": "old", "new_text": "new" })).ok();
    for (name, value) in attributes {
        let mut now = [0; 100];
        let length = getxattr(&file, name, &mut now).unwrap();
        assert_eq!(now[..length], value, "{name}");
    }
}

#[test]
fn an_edit_leaves_a_hard_link_outside_alone() {
    let w = World::new();
    std::fs::hard_link(w.write("../store/a.txt", "old\n"), w.project.join("a.txt")).unwrap();
    w.tool("edit_file", json!({ "path": "a.txt", "old_text": "old", "new_text": "new" })).ok();
    assert_eq!(["a.txt", "../store/a.txt"].map(|path| w.read(path).unwrap()), ["new\n", "old\n"]);
}

#[test]
fn a_search_finds_tracked_files_in_any_encoding_and_names_what_it_skips() {
    let w = World::new();
    w.write("lib/wide.txt", Vec::from_iter("\u{feff}a café here\n".encode_utf16().flat_map(u16::to_le_bytes)));
    w.write("lib/latin.txt", b"a caf\xe9 here\n");
    w.write("prod.env", "a café here\n");
    w.commit();
    w.write(".gitignore", "lib/\n");
    w.write("lib/built.txt", "a café here\n");
    let found = w.tool("grep_search", json!({ "pattern": "caf. here" })).says("wide.txt").says("latin.txt");
    assert!(!found.says("Not searched: prod.env").stdout.contains("built.txt"));
    assert_eq!(w.tool("find_files", json!({ "pattern": "*.txt" })).ok(), "lib/latin.txt\nlib/wide.txt\n");
}
