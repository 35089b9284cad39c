//! Searches the contents of files with ripgrep's libraries. Files are decoded as for reading, and secret ones only named.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};
use ignore::{DirEntry, WalkBuilder, WalkState};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::list::{First, Glob};
use super::node::MAX_TEXT_BYTES;
use super::paths::{Bounds, Location, display};
use super::read::open;
use crate::encoding::{decode, detect, is_binary};
use crate::text::{line_end, with_line_feeds};

const MAX_PATTERN_BYTES: usize = 64 << 10;
/// A longer line is shown as this much around its match.
const SHOWN_LINE_BYTES: usize = 240;
/// A file with a longer line is reported as not searched.
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_FAILURES_NAMED: usize = 5;
/// Enough of a file to tell that it is binary.
const PROBE_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Query {
    pub pattern: String,
    pub literal: bool,
    pub ignore_case: bool,
    pub glob: Option<String>,
    /// A glob for the files to name in `Matches::set_aside`, unsearched.
    pub set_aside: Option<String>,
    /// Stands in for the contents of the file.
    pub text: Option<String>,
    pub limit: usize,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Match {
    pub path: String,
    pub line: u64,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Matches {
    /// The first, by path and line.
    pub matches: Vec<Match>,
    pub total: usize,
    /// The first few files that could not be searched, each with the reason.
    pub failures: Vec<String>,
    pub set_aside: Vec<String>,
}

/// Searches a folder or one file. `walker` begins at `start`.
pub fn search(
    bounds: &Bounds,
    start: &Location,
    walker: WalkBuilder,
    query: &Query,
    stop: &CancellationToken,
) -> Result<Matches> {
    if !start.absolute.is_dir() {
        open(start)?;
    }
    let matcher = compile(query)?;
    let glob = query.glob.as_deref().map(|glob| Glob::new(glob, start)).transpose()?;
    let aside = query.set_aside.as_deref().map(|glob| Glob::new(glob, start)).transpose()?;
    let set_aside = First::new(usize::MAX);
    let (matches, failures) = (First::new(query.limit), First::new(MAX_FAILURES_NAMED));
    let visit = |file: &DirEntry, worker: &mut Worker| {
        let (path, is_named) = (bounds.relative(file.path()), file.depth() == 0);
        if !is_named && glob.as_ref().is_some_and(|glob| !glob.matches(path)) {
            return;
        }
        if !is_named && bounds.secrets.is_secret(path) {
            failures.add([format!("{}: it is secret", display(path))], 1);
        } else if aside.as_ref().is_some_and(|glob| glob.matches(path)) {
            set_aside.add([display(path)], 1);
        } else if let Err(error) = worker.search(file.path(), path, &matches) {
            failures.add([format!("{}: {error}", display(path))], 1);
        }
    };
    walker.build_parallel().run(|| {
        let mut worker = Worker { searcher: searcher(None), matcher: matcher.clone(), bytes: Vec::new(), query, stop };
        let (visit, failures) = (&visit, &failures);
        Box::new(move |entry| {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => visit(&entry, &mut worker),
                Ok(_) => {}
                Err(error) => failures.add([error.to_string()], 1),
            }
            if stop.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
        })
    });
    ensure!(!stop.is_cancelled(), "the search was interrupted");
    let ((matches, total), (mut failures, failed)) = (matches.finish(), failures.finish());
    failures.extend((failed > failures.len()).then(|| format!("{} more files", failed - failures.len())));
    Ok(Matches { matches, total, failures, set_aside: set_aside.finish().0 })
}

fn compile(query: &Query) -> Result<RegexMatcher> {
    ensure!(query.pattern.len() <= MAX_PATTERN_BYTES, "the pattern is over {MAX_PATTERN_BYTES} bytes; shorten it");
    ensure!(!query.pattern.contains(['\n', '\r']), "a pattern matches within one line; send one line of it");
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).fixed_strings(query.literal).case_insensitive(query.ignore_case);
    builder.build(&query.pattern).context("the pattern is not a valid regular expression")
}

fn searcher(encoding: Option<grep_searcher::Encoding>) -> Searcher {
    let mut builder = SearcherBuilder::new();
    builder.line_terminator(LineTerminator::crlf()).encoding(encoding).heap_limit(Some(MAX_LINE_BYTES)).build()
}

struct Worker<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    bytes: Vec<u8>,
    query: &'a Query,
    stop: &'a CancellationToken,
}

impl Worker<'_> {
    fn search(&mut self, absolute: &Path, relative: &Path, all: &First<Match>) -> io::Result<()> {
        let Self { searcher: own, matcher, bytes, query, stop } = self;
        let (mut file, mut kept, mut count) = (File::open(absolute)?, Vec::new(), 0);
        let sink = sinks::Bytes(|line, bytes: &[u8]| {
            count += 1;
            if kept.len() < query.limit {
                kept.push(Match { path: display(relative), line, text: shown_part(bytes, matcher) });
            }
            Ok(count % 1024 != 0 || !stop.is_cancelled())
        });
        bytes.clear();
        let is_whole = (&mut file).take(PROBE_BYTES).read_to_end(bytes)? < PROBE_BYTES as usize;
        if is_binary(bytes) {
            return Ok(());
        }
        if let Some(text) = &query.text {
            own.search_slice(&*matcher, text.as_bytes(), sink)?;
        } else if !is_whole && file.metadata()?.len() > MAX_TEXT_BYTES {
            let encoding =
                detect(bytes, false).and_then(|found| grep_searcher::Encoding::new(found.charset.name()).ok());
            searcher(encoding).search_reader(&*matcher, bytes.as_slice().chain(file), sink)?;
        } else {
            if !is_whole {
                file.read_to_end(bytes)?;
            }
            let (text, _) = decode(bytes).unwrap_or_default();
            let text = if line_end(&text) == '\r' { with_line_feeds(&text) } else { text };
            own.search_slice(&*matcher, text.as_bytes(), sink)?;
        }
        if count > 0 {
            all.add(kept, count);
        }
        Ok(())
    }
}

fn shown_part(line: &[u8], matcher: &RegexMatcher) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= SHOWN_LINE_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let at = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let start = at.saturating_sub(SHOWN_LINE_BYTES / 3);
    let end = line.len().min(start + SHOWN_LINE_BYTES);
    let part = String::from_utf8_lossy(&line[start..end]);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), part.trim_matches('\u{fffd}'), mark(end < line.len()))
}
