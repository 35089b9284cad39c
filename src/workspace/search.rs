//! Searches the contents of files with ripgrep's libraries. Secret and binary files are skipped.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::WalkState;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::paths::display;
use super::read::{MAX_TEXT_BYTES, open};
use super::walk::{First, Glob};
use super::{Location, Workspace, is_secret};
use crate::encoding::decode;
use crate::text::{line_end, with_line_feeds};

const MAX_PATTERN_BYTES: usize = 64 << 10;
/// A longer line is shown as this much around its match.
const SHOWN_LINE_BYTES: usize = 240;
/// A file with a longer line is reported as not searched.
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_FAILURES_NAMED: usize = 5;

#[derive(Default)]
pub struct Query {
    pub pattern: String,
    pub literal: bool,
    pub ignore_case: bool,
    pub glob: Option<String>,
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
}

impl Workspace {
    /// Searches a folder or one file. The caller sees to approval where `start.secret` is set.
    pub fn search(&self, start: &Location, query: &Query, stop: &CancellationToken) -> Result<Matches> {
        if !start.absolute.is_dir() {
            open(start)?;
        }
        let matcher = compile(query)?;
        let glob = query.glob.as_deref().map(|glob| Glob::new(glob, start)).transpose()?;
        let (matches, failures) = (First::new(query.limit), First::new(MAX_FAILURES_NAMED));
        self.walker(&start.absolute).build_parallel().run(|| {
            let mut worker = Worker { searcher: searcher(), matcher: matcher.clone(), query, stop };
            let (glob, matches, failures) = (&glob, &matches, &failures);
            Box::new(move |entry| {
                match entry {
                    _ if stop.is_cancelled() => return WalkState::Quit,
                    Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                        let path = self.relative(entry.path());
                        let wanted = !is_secret(path) && glob.as_ref().is_none_or(|glob| glob.matches(path));
                        if (wanted || entry.depth() == 0)
                            && let Err(error) = worker.search(entry.path(), path, entry.depth() == 0, matches)
                        {
                            failures.add([format!("{}: {error}", display(path))], 1);
                        }
                    }
                    Err(error) if error.is_io() => failures.add([error.to_string()], 1),
                    _ => {}
                }
                WalkState::Continue
            })
        });
        ensure!(!stop.is_cancelled(), "the search was interrupted");
        let (matches, total) = matches.finish();
        Ok(Matches { matches, total, failures: failures.finish().0 })
    }
}

fn compile(query: &Query) -> Result<RegexMatcher> {
    ensure!(query.pattern.len() <= MAX_PATTERN_BYTES, "the pattern is over {MAX_PATTERN_BYTES} bytes; shorten it");
    ensure!(!query.pattern.contains(['\n', '\r']), "a pattern matches within one line; send one line of it");
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).fixed_strings(query.literal).case_insensitive(query.ignore_case);
    builder.build(&query.pattern).context("the pattern is not a valid regular expression")
}

fn searcher() -> Searcher {
    let mut builder = SearcherBuilder::new();
    builder.line_terminator(LineTerminator::crlf()).binary_detection(BinaryDetection::quit(0));
    builder.heap_limit(Some(MAX_LINE_BYTES)).build()
}

struct Worker<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    query: &'a Query,
    stop: &'a CancellationToken,
}

impl Worker<'_> {
    fn search(&mut self, absolute: &Path, relative: &Path, is_named: bool, all: &First<Match>) -> io::Result<()> {
        // ASCII is the same bytes in every legacy encoding, so a folder's files needn't be decoded for it.
        let decodes = is_named || !self.query.pattern.is_ascii();
        let mut found = self.find(absolute, relative, decodes)?;
        // Undecoded, a file whose lines end in CR is one long line.
        if found.has_bare_returns && !decodes {
            found = self.find(absolute, relative, true)?;
        }
        if found.count > 0 {
            all.add(found.kept, found.count);
        }
        Ok(())
    }

    fn find(&mut self, absolute: &Path, relative: &Path, decodes: bool) -> io::Result<Found> {
        let Self { searcher, matcher, query, stop } = self;
        let mut found = Found::default();
        let sink = sinks::Bytes(|line, bytes: &[u8]| {
            found.count += 1;
            found.has_bare_returns |= line == 1 && bytes.trim_ascii_end().contains(&b'\r');
            if found.kept.len() < query.limit {
                found.kept.push(Match { path: display(relative), line, text: shown_part(bytes, matcher) });
            }
            Ok(found.count % 1024 != 0 || !stop.is_cancelled())
        });
        if !decodes || absolute.metadata()?.len() > MAX_TEXT_BYTES {
            searcher.search_path(&*matcher, absolute, sink)?;
        } else if let Some((text, _)) = decode(&std::fs::read(absolute)?) {
            let text = if line_end(&text) == '\r' { with_line_feeds(&text) } else { text };
            searcher.search_slice(&*matcher, text.as_bytes(), sink)?;
        }
        Ok(found)
    }
}

#[derive(Default)]
struct Found {
    kept: Vec<Match>,
    count: usize,
    has_bare_returns: bool,
}

fn shown_part(line: &[u8], matcher: &RegexMatcher) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= SHOWN_LINE_BYTES {
        return decode(line).map_or_else(|| String::from_utf8_lossy(line).into_owned(), |(text, _)| text);
    }
    let at = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let start = at.saturating_sub(SHOWN_LINE_BYTES / 3);
    let end = line.len().min(start + SHOWN_LINE_BYTES);
    let part = String::from_utf8_lossy(&line[start..end]);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), part.trim_matches('\u{fffd}'), mark(end < line.len()))
}
