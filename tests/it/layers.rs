//! Imports point down `LAYERS`.

use std::path::Path;

/// The folders and files of `src/`. Each may import from the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["main", "lib"],
    &["cli"],
    &["tui", "serve"],
    &["voice"],
    &["setup"],
    &["embed"],
    &["session"],
    &["model", "speech", "packs", "authoring"],
    &["lua"],
    &["mcp"],
    &["gate"],
    &["workspace"],
    &["process"],
    &["secrets"],
    &["net"],
    &["store"],
    &["event"],
    &["assets", "encoding", "lenient", "sync", "text"],
    &["properties"],
];

fn row_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&module))
}

#[test]
fn imports_point_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut imports, mut upward) = (0, Vec::new());
    for path in ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let file = path.strip_prefix(&source).unwrap();
        let top = file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let own = row_of(top).unwrap_or_else(|| panic!("add {top} to LAYERS"));
        let text = std::fs::read_to_string(&path).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for rest in line.split("crate::").skip(1) {
                let used = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                imports += 1;
                if used != top && row_of(used).is_none_or(|row| row <= own) {
                    upward.push(format!("{}: {}", file.display(), line.trim()));
                }
            }
        }
    }
    assert!(imports > 0 && upward.is_empty(), "{upward:#?}");
}
