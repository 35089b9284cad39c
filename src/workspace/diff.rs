//! Describes edits for people: one [`Change`] a file, with a unified diff.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, TextDiff};

use super::node::{Edit, Hash, Node};
use super::paths::display;
use crate::encoding::decode;
use crate::event::{Change, ChangeKind};
use crate::secrets::Secrets;

/// After this long, a diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// Once the diffs of a record come to this much, further files are only named.
pub const RECORD_DIFF_BYTES: usize = 2 << 20;
/// How many equal lines around a change are compared: a hunk needs three, and may slide among equal ones.
const MARGIN_LINES: usize = 100;
const WITHHELD: &str = "The contents of a secret file are not shown.\n";

pub fn unified(name: &str, before: Option<&str>, after: Option<&str>) -> String {
    let label = |side: &str, text: Option<&str>| text.map_or("/dev/null".to_owned(), |_| format!("{side}/{name}"));
    let (skipped, old, new) = differing(before.unwrap_or(""), after.unwrap_or(""));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let mut hunks = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        let in_whole = |op: &DiffOp| {
            let (old, new) = (op.old_range(), op.new_range());
            let (old_index, new_index) = (old.start + skipped, new.start + skipped);
            DiffOp::Replace { old_index, old_len: old.len(), new_index, new_len: new.len() }
        };
        hunks += &UnifiedHunkHeader::new(&Vec::from_iter(hunk.ops().iter().map(in_whole))).to_string();
        let text = hunk.to_string();
        hunks += &text[text.find('\n').unwrap_or(0)..];
    }
    if hunks.is_empty() { hunks } else { format!("--- {}\n+++ {}\n{hunks}", label("a", before), label("b", after)) }
}

/// The texts without the lines that both begin and end with, but for a margin, and how many lines precede that.
/// Comparing lines takes many times the memory of the text.
fn differing<'a>(old: &'a str, new: &'a str) -> (usize, &'a str, &'a str) {
    let (a, b) = (old.as_bytes(), new.as_bytes());
    let same_start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let same_end = a[same_start..].iter().rev().zip(b[same_start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let start = memchr::memrchr_iter(b'\n', &a[..same_start]).nth(MARGIN_LINES).map_or(0, |at| at + 1);
    let ending = &a[a.len() - same_end..];
    let left_out = memchr::memchr_iter(b'\n', ending).nth(MARGIN_LINES).map_or(0, |at| same_end - at - 1);
    // As `similar` does, count a lone CR as a line end.
    let ends = memchr::memchr2_iter(b'\n', b'\r', &a[..start]).filter(|at| !a[*at..].starts_with(b"\r\n"));
    (ends.count(), &old[start..a.len() - left_out], &new[start..b.len() - left_out])
}

/// A record of what happened, fit for a log: it is bounded, and shows no secret.
pub fn record(edits: &[Edit], secrets: &Secrets, load: impl Fn(Hash) -> Option<Vec<u8>>) -> Vec<Change> {
    let (mut room, began, mut masker) = (RECORD_DIFF_BYTES, Instant::now(), None);
    changes(edits, |edit| {
        if secrets.is_secret(&edit.path) {
            return WITHHELD.to_owned();
        }
        let diff = if room > 0 && began.elapsed() < DIFF_TIME { describe(edit, &load) } else { String::new() };
        let fits = diff.len() <= room;
        room = room.saturating_sub(diff.len());
        if fits { masker.get_or_insert_with(|| secrets.masker()).mask(&diff) } else { String::new() }
    })
}

/// Takes the contents of secret files out of changes that were shown for approval.
pub fn withhold(changes: &mut [Change], is_withheld: impl Fn(&str) -> bool) {
    for change in changes.iter_mut().filter(|change| is_withheld(&change.path)) {
        change.diff = WITHHELD.to_owned();
    }
}

/// A folder is listed only where nothing in it is.
pub fn changes(edits: &[Edit], mut diff: impl FnMut(&Edit) -> String) -> Vec<Change> {
    let parents: HashSet<&Path> = edits.iter().filter_map(|edit| edit.path.parent()).collect();
    let listed = edits.iter().filter(|edit| !(edit.is_folder() && parents.contains(&*edit.path)));
    let change = |edit: &Edit| {
        let kind = match (&edit.before, &edit.after) {
            (None, _) => ChangeKind::Created,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        match edit.is_folder() {
            true => Change { path: display(&edit.path) + "/", kind, diff: String::new() },
            false => Change { path: display(&edit.path), kind, diff: diff(edit) },
        }
    };
    listed.map(change).collect()
}

pub fn describe(edit: &Edit, load: impl Fn(Hash) -> Option<Vec<u8>>) -> String {
    let text = |node: &Node| match node {
        Node::File { hash, .. } => match load(*hash) {
            Some(bytes) => {
                decode(&bytes).map_or_else(|| format!("(binary, {} bytes)\n", bytes.len()), |(text, _)| text)
            }
            None => "(contents not available)\n".to_owned(),
        },
        Node::Folder { .. } => "(a folder)\n".to_owned(),
        Node::Link { target } => format!("(a link to {})\n", target.display()),
        Node::Unkept { .. } => "(too large to show or to undo, or unreadable)\n".to_owned(),
    };
    let (before, after) = (edit.before.as_ref(), edit.after.as_ref());
    let mode = match (before.and_then(Node::mode), after.and_then(Node::mode)) {
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    };
    mode + &unified(&display(&edit.path), before.map(text).as_deref(), after.map(text).as_deref())
}

/// One change for each path.
pub fn merge(mut changes: Vec<Change>) -> Vec<Change> {
    changes.dedup_by(|next, first| {
        let is_same_file = next.path == first.path;
        if is_same_file {
            first.diff.push_str(&next.diff);
            first.kind = if next.kind == ChangeKind::Deleted { next.kind } else { first.kind };
        }
        is_same_file
    });
    changes
}
