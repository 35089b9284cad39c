//! Imports point down the table in docs/architecture.md.

use std::path::Path;

/// Each module of the crate, with the number of its row.
fn rows() -> Vec<(&'static str, usize)> {
    let table = include_str!("../../docs/architecture.md").split("| in `src/` |").nth(1).unwrap();
    let first_cells = table.lines().skip(2).map_while(|line| line.split('|').nth(1));
    let names = |(row, cell): (usize, &'static str)| {
        cell.split('`').skip(1).step_by(2).map(move |name| (name.trim_end_matches('/').trim_end_matches(".rs"), row))
    };
    first_cells.enumerate().flat_map(names).collect()
}

#[test]
fn imports_point_down() {
    let (rows, source) = (rows(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let row_of = |module: &str| rows.iter().find(|(name, _)| *name == module).map(|(_, row)| *row);
    let (mut imports, mut upward) = (0, Vec::new());
    for path in ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let top = path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let own = row_of(top).unwrap_or_else(|| panic!("the table lacks {top}"));
        let text = std::fs::read_to_string(&path).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for rest in line.split("crate::").skip(1) {
                let used = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                imports += 1;
                if used != top && row_of(used).is_none_or(|row| row <= own) {
                    upward.push(format!("{}: {}", path.display(), line.trim()));
                }
            }
        }
    }
    assert!(imports > 0 && upward.is_empty(), "{upward:#?}");
}
