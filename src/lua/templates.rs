//! A working module of each kind with its test, and the files that let an editor complete `space.*`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Definitions, Kind, Source};

const MAX_NAME_BYTES: usize = 64;
const LUARC: &str = r#"{
  "runtime.version": "Lua 5.4",
  "runtime.path": ["lib/?.lua", "lib/?/init.lua"],
  "workspace.library": [".types"],
  "workspace.checkThirdParty": false
}
"#;

/// The module's file and its test's, in a folder of modules.
pub fn paths(root: &Path, kind: Kind, name: &str) -> Result<[PathBuf; 2]> {
    ensure!(kind != Kind::Skill, "a skill is a folder; write {}/skills/{name}/SKILL.md", root.display());
    // Models' names have dots, and a profile is named after one.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c) || (c == '.' && kind == Kind::Profile);
    ensure!(
        name.len() <= MAX_NAME_BYTES && name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain),
        "{name:?} can't name a module; use up to {MAX_NAME_BYTES} ASCII letters, digits, _ and -, such as word_count"
    );
    ensure!(!name.ends_with("_test"), "a file that ends in _test.lua is a test; choose another name");
    Ok([".lua", "_test.lua"].map(|end| root.join(kind.folder()).join(format!("{name}{end}"))))
}

/// The module's text and its test's.
pub fn texts(kind: Kind, name: &str) -> Result<[String; 2]> {
    let text = |end| Some(Source::built_in(&format!("templates/{}{end}", kind.name()))?.text.replace("NAME", name));
    let texts = text(".lua").zip(text(".test.lua"));
    texts.map(Into::into).with_context(|| format!("there is no template for a {}", kind.name()))
}

/// Brings the definitions up to date. The user's own `.luarc.json` stays.
pub fn set_up_editor(root: &Path) -> Result<()> {
    let write = || -> std::io::Result<()> {
        std::fs::create_dir_all(root.join(".types"))?;
        for (name, text) in Definitions::files().into_iter().chain([(".gitignore".into(), "*\n".into())]) {
            // By a rename, so that a link there isn't written through.
            let mut file = tempfile::NamedTempFile::new_in(root.join(".types"))?;
            std::io::Write::write_all(&mut file, text.as_bytes())?;
            file.persist(root.join(".types").join(name))?;
        }
        let settings = root.join(".luarc.json");
        if settings.symlink_metadata().is_ok() { Ok(()) } else { std::fs::write(settings, LUARC) }
    };
    write().with_context(|| format!("cannot write the editor's files in {}", root.display()))
}
