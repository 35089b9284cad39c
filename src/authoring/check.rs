//! Finds mistakes without calling a module: syntax, shape, unknown names and libraries, and calls above its ceiling.

use std::path::Path;
use std::sync::Arc;

use tree_sitter::Node;

use crate::lua::sources::Libs;
use crate::lua::{Definitions, Kind, Layer, Module, Risk, Source, json, vm};
use crate::text::nearest;

const KEPT_OF_OS: [&str; 4] = ["os.time", "os.date", "os.clock", "os.difftime"];

/// Gives the problems of one file at a time, each as `file:line: message`.
pub struct Checker<'a> {
    api: Definitions,
    libs: &'a Arc<Libs>,
}

impl<'a> Checker<'a> {
    pub fn new(libs: &'a Arc<Libs>) -> Self {
        Self { api: Definitions::read(), libs }
    }

    /// Also gives the module, if it loads.
    pub fn module(&self, kind: Kind, name: &str, source: &Source) -> (Option<Module>, Vec<String>) {
        let (declared, mut problems) = match source.is_markdown() {
            true => (Ok((*source.text).into()), Vec::new()),
            false => (vm::describe(source, self.libs), self.names(source)),
        };
        let module = declared.and_then(|declared| {
            problems.extend(unknown_fields(&self.api, kind, source, &declared));
            Module::new(kind, name, Layer::User, source.clone(), self.libs.clone(), declared)
        });
        match &module {
            Ok(_) if source.is_markdown() => {}
            Ok(module) => problems.extend(out_of_reach(&self.api, module)),
            Err(error) => problems.push(format!("{error:#}")),
        }
        (module.ok(), problems)
    }

    /// For a library or a test.
    pub fn code(&self, source: &Source) -> Vec<String> {
        vm::check_syntax(source).map_or_else(|error| vec![format!("{error:#}")], |()| self.names(source))
    }

    fn names(&self, source: &Source) -> Vec<String> {
        let missing = find(&source.text, required).into_iter().filter(|(_, name)| self.libs.find(name).is_none());
        let missing = missing.map(|(line, name)| {
            format!("{}:{line}: no library {name:?}; put it in lib/{}.lua", source.path, name.replace('.', "/"))
        });
        unknown_names(&self.api, source).into_iter().chain(missing).collect()
    }
}

/// Checks a module and its test that aren't saved yet.
pub fn check_draft(
    libs: &Arc<Libs>,
    kind: Kind,
    source: &Source,
    test: Option<&Source>,
) -> Result<Module, Vec<String>> {
    let checker = Checker::new(libs);
    let name = Path::new(&source.path).file_stem().unwrap_or_default();
    let (module, mut problems) = checker.module(kind, &name.to_string_lossy(), source);
    problems.extend(test.into_iter().flat_map(|test| checker.code(test)));
    module.filter(|_| problems.is_empty()).ok_or(problems)
}

/// For the tables whose definitions name one risk for all their functions.
fn table_risk(module: &Module, function: &str) -> Option<Risk> {
    match function.strip_prefix("space.")?.split_once('.')? {
        ("fs", "read" | "read_lines" | "info" | "list" | "search") | ("checkpoint", _) => Some(Risk::Read),
        ("process", "run" | "start") if !module.risks.contains(&Risk::External) => Some(Risk::Shell),
        ("http", _) if module.kind != Kind::Provider => Some(Risk::Network),
        ("mcp", _) => Some(Risk::External),
        _ => None,
    }
}

/// The functions that the file itself names, and that its `risk` or its kind would be refused.
fn out_of_reach(api: &Definitions, module: &Module) -> Vec<String> {
    let problem = |name: &str| match (api.kind_of(name), api.risk_of(name).or_else(|| table_risk(module, name))) {
        (Some(kind), _) if kind != module.kind => Some(format!("only a {} may call {name}", kind.name())),
        (_, Some(wanted)) if !module.risks.iter().any(|risk| risk.covers(wanted)) => {
            Some(format!("{name} needs \"{}\" in this module's `risk`", wanted.name()))
        }
        _ => None,
    };
    let found = find(&module.source.text, dotted_name).into_iter();
    found.filter_map(|(line, name)| Some(format!("{}:{line}: {}", module.source.path, problem(name)?))).collect()
}

fn unknown_fields(api: &Definitions, kind: Kind, source: &Source, declared: &serde_json::Value) -> Vec<String> {
    let (initial, rest) = kind.name().split_at(1);
    let known = api.fields(&format!("space.{}{rest}", initial.to_uppercase()));
    let at = |field: &str, text: String| format!("{}:{}: {text}", source.path, source.line_of(field));
    let mut problems = Vec::new();
    for (field, value) in declared.as_object().into_iter().flatten() {
        // Loading a hook reports its unknown handlers.
        let is_a_handler = kind == Kind::Hook && value == json::FUNCTION;
        if !known.is_empty() && !known.contains(&field.as_str()) && field != "description" && !is_a_handler {
            problems.push(at(field, format!("a {} has no field `{field}`; {}", kind.name(), advice(field, &known))));
        }
    }
    // Other fields of a parameter are JSON Schema, so only likely slips are reported.
    let known = api.fields("space.Parameter");
    let parameters = declared["parameters"].as_array().into_iter().flatten();
    for (field, value) in parameters.filter_map(|parameter| parameter.as_object()).flatten() {
        if field == "required" && value.is_boolean() {
            problems
                .push(at(field, "remove `required`; a parameter is required unless it has `optional = true`".into()));
        } else if let Some(near) = nearest(field, known.iter().copied()).filter(|near| near != field) {
            problems.push(at(field, format!("a parameter has no field `{field}`; did you mean `{near}`?")));
        }
    }
    problems
}

fn advice(word: &str, known: &[&str]) -> String {
    match nearest(word, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("there are: {}", known.join(", ")),
    }
}

fn unknown_names(api: &Definitions, source: &Source) -> Vec<String> {
    let problem = |name: &str| match name.rsplit_once('.')? {
        ("io", _) => Some(format!("{name} is not available; use space.fs")),
        ("debug" | "package", "traceback" | "getinfo" | "sethook" | "loaded" | "cpath") => {
            Some(format!("{name} is not available"))
        }
        ("os", _) if !KEPT_OF_OS.contains(&name) => {
            Some(format!("{name} is not available; use space.process, space.fs or space.env"))
        }
        (table, field) if api.is_table(table) && !api.names().any(|known| known == name) => {
            let inside = api.names().filter_map(|known| known.rsplit_once('.')).filter(|known| known.0 == table);
            Some(format!("{table} has no `{field}`; {}", advice(field, &Vec::from_iter(inside.map(|known| known.1)))))
        }
        _ => None,
    };
    let found = find(&source.text, dotted_name).into_iter();
    found.filter_map(|(line, name)| Some(format!("{}:{line}: {}", source.path, problem(name)?))).collect()
}

/// `a.b` or `a.b.c`.
fn dotted_name<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    const MAX_NAME_BYTES: usize = 100;
    let is_dotted = node.kind() == "dot_index_expression" && node.byte_range().len() <= MAX_NAME_BYTES;
    text.get(node.byte_range()).filter(|_| is_dotted).map(str::trim).filter(|name| !name.contains(char::is_whitespace))
}

/// The name in `require("name")`.
fn required<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    let called = node.child_by_field_name("name").filter(|_| node.kind() == "function_call")?;
    let name = node.child_by_field_name("arguments")?.named_child(0).filter(|it| it.kind() == "string")?;
    text.get(name.child_by_field_name("content")?.byte_range())
        .filter(|_| text.get(called.byte_range()) == Some("require"))
}

/// What `pick` finds outside comments and strings, with its line.
fn find<'a>(text: &'a str, pick: fn(Node, &'a str) -> Option<&'a str>) -> Vec<(usize, &'a str)> {
    let (mut parser, mut found) = (tree_sitter::Parser::new(), Vec::new());
    let tree = parser.set_language(&tree_sitter_lua::LANGUAGE.into()).ok().and_then(|()| parser.parse(text, None));
    let Some(tree) = tree else { return found };
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        found.extend(pick(node, text).map(|name| (node.end_position().row + 1, name)));
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return found;
                }
            }
        }
    }
}
