//! Agent Skills: folders with a `SKILL.md`, which load as modules that hold no code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Source, front_matter};
use crate::secrets::Secrets;
use crate::store::Places;
use crate::text::head;

const MAX_DESCRIPTION_BYTES: usize = 4096;

/// The folders of skills that other agents read too, in the home folder and in the project. The later one wins.
pub fn common_folders(places: &Places) -> [Vec<PathBuf>; 2] {
    let below = |base: &Path| Vec::from([".claude", ".agents"].map(|name| base.join(name).join("skills")));
    let is_home = dunce::canonicalize(&places.home).is_ok_and(|home| home == places.root);
    [below(&places.home), if is_home { Vec::new() } else { below(&places.root) }]
}

/// A project's common skills need no trust, so their links must reach no further than a tool could.
pub(super) fn confine(source: Source, root: &Path, secrets: &Secrets) -> Result<Source, String> {
    let path = Path::new(&source.path);
    let is_inside =
        |path: &Path| dunce::canonicalize(path).is_ok_and(|real| real.starts_with(root) && !secrets.is_secret(&real));
    match path.ancestors().take(2).all(is_inside) {
        true => Ok(source),
        false => Err(format!("{} leads out of the project, or to a secret; put the skill itself there", source.path)),
    }
}

/// What a `SKILL.md` declares. With its `prompt` it serves as a Markdown command.
pub(super) fn declared(name: &str, source: &Source) -> Result<Value> {
    let read = || {
        let (front, body) = front_matter::split(&source.text)
            .context("a skill starts with front matter: a `description:` between two lines of `---`")?;
        let description = front_matter::field(front, "description");
        ensure!(!description.is_empty(), "a skill needs a `description:`, which tells the model when to read it");
        Ok(json!({
            "description": head(&description, MAX_DESCRIPTION_BYTES),
            "prompt": format!("Skill: {name}\n\n{}", body.trim()),
            "internal": front_matter::field(front, "disable-model-invocation").eq_ignore_ascii_case("true"),
        }))
    };
    read().with_context(|| format!("{}:1", source.path))
}
