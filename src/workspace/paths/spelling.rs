//! On Windows and macOS one file has many spellings. Rules must see the real one.

use std::path::{Component, Path, PathBuf, Prefix};

const DEVICES: &[&str] = &["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];

/// `path` with its existing part spelled as on disk: in its own case, and without short names such as `GIT~1`.
pub fn as_on_disk(path: PathBuf) -> PathBuf {
    let respell = |existing: &Path| {
        // Past 260 characters Windows answers in another form, which the project's root would not be a prefix of.
        let mut real =
            dunce::canonicalize(existing).ok().filter(|real| !is_beyond_drives(real) || is_beyond_drives(&path))?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    };
    path.ancestors().find_map(respell).unwrap_or(path)
}

/// Whether the path starts at a network share or a device. Merely looking at one opens a connection.
pub fn is_beyond_drives(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(start)) if !matches!(start.kind(), Prefix::Disk(_)))
}

/// Why Windows would take this name for something else than a file of that name.
pub fn windows_objection(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT"));
    let is_port = port.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number));
    let is_numbered = |(_, number): (&str, &str)| number.parse::<u32>().is_ok();
    if name.contains(|c: char| c < ' ' || "<>:\"|?*".contains(c)) {
        Some("holds one of < > : \" | ? * or a control character")
    } else if name.ends_with(['.', ' ']) {
        Some("ends in a dot or a space")
    } else if is_port || DEVICES.contains(&stem.as_str()) {
        Some("is the name of a device")
    } else if stem.len() <= 8 && stem.rsplit_once('~').is_some_and(is_numbered) {
        Some("may be the short name of another file")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_windows_reads_as_something_else_are_told_from_plain_ones() {
        let odd =
            ".git.|.git |.git::$INDEX_ALLOCATION|.env:x|GIT~1|SPACE~1|ENV~12.LOC|nul|NUL.txt|con .c|com1|LPT².a|a?";
        for name in odd.split('|') {
            assert!(windows_objection(name).is_some(), "{name}");
        }
        for name in ".git|a b.txt|null|console.js|com|com10|a.nul|notes~|a.txt~1|chapter-one~2.md|größe".split('|') {
            assert_eq!(windows_objection(name), None, "{name}");
        }
    }

    #[test]
    fn the_part_that_does_not_exist_keeps_its_spelling() {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        std::fs::create_dir(root.join("Docs")).unwrap();
        let given = if root.join("DOCS").exists() { "DOCS" } else { "Docs" };
        assert_eq!(as_on_disk(root.join(given).join("New/a.md")), root.join("Docs/New/a.md"));
        assert_eq!(as_on_disk(root.join(given)).as_os_str(), root.join("Docs").as_os_str());
    }

    #[cfg(windows)]
    #[test]
    fn shares_and_devices_are_told_from_drives() {
        let paths = [r"\\server\share\a", "//server/share/a", r"\\.\pipe\a", r"\\?\UNC\server\share", r"C:\a", r"a\b"];
        assert_eq!(paths.map(|path| is_beyond_drives(Path::new(path))), [true, true, true, true, false, false]);
    }
}
