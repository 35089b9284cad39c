//! Tidies the lists of paths that a policy is made of.

use std::path::PathBuf;

/// Those that exist, made canonical.
pub fn existing<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| dunce::canonicalize(path).ok()).collect()
}

/// Sorted, and without those that lie in another.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}
