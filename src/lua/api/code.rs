//! `space.code`: syntax errors, outlines, identifiers and comments, in text.

use serde_json::json;

use super::Api;
use crate::lua::json::give;
use crate::workspace::symbols::{Parsed, comments, identifiers, occurrences, outline, syntax_errors};

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("errors", |lua, call, (text, grammar): (String, String)| {
        give(lua, syntax_errors(&text, &grammar, &call.cancel)?)
    })?;
    api.function("outline", |lua, call, (text, grammar): (String, String)| {
        give(lua, outline(&Parsed::parse(&text, grammar.parse()?, &call.cancel)?))
    })?;
    api.function("identifiers", |lua, call, (text, grammar): (String, String)| {
        give(lua, identifiers(&Parsed::parse(&text, grammar.parse()?, &call.cancel)?)?)
    })?;
    api.function("comments", |lua, call, (text, grammar): (String, String)| {
        let found = comments(&Parsed::parse(&text, grammar.parse()?, &call.cancel)?);
        give(lua, Vec::from_iter(found.iter().map(|bytes| json!({ "first": bytes.start + 1, "last": bytes.end }))))
    })?;
    api.function("occurrences", |lua, call, (text, grammar, name): (String, String, String)| {
        let found = occurrences(&Parsed::parse(&text, grammar.parse()?, &call.cancel)?, &name);
        let for_lua = found.iter().map(|at| {
            let (first, last) = (at.bytes.start + 1, at.bytes.end);
            json!({ "line": at.line, "first": first, "last": last, "definition": at.definition, "member": at.member })
        });
        give(lua, for_lua.collect::<Vec<_>>())
    })
}
