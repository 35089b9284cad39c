//! Decides whether a command may run and how far it is confined: judging its line, then asking the gate.

use anyhow::Result;
use mlua::{Table, Value};

use super::convert::may_ask;
use crate::event::{Access, CommandClass, CommandKind, Effect, Event};
use crate::gate::command;
use crate::lua::{Call, Kind, Risk};
use crate::process::{Protection, Request, Want};
use crate::secrets::Tracking;

/// How much a command that could run unasked is to get.
#[derive(Clone, Copy)]
pub enum Level<'a> {
    AsJudged,
    /// What an approved command gets, since the module said so, or since it was kept from something.
    Approved(Option<&'a Want>),
}

#[derive(PartialEq, Eq)]
pub enum Admission {
    /// By its kind, a flag or a rule.
    Allowed,
    /// By the user's yes to this very command.
    Asked,
}

/// `None` where it would take a question, and the module said `ask = false`.
pub fn admit(call: &Call, request: &mut Request, options: &Table) -> Result<Option<Admission>> {
    if is_for_the_voice(call, request) {
        return Ok(Some(Admission::Allowed));
    }
    let level = if options.get("approved")? { Level::Approved(None) } else { Level::AsJudged };
    let (class, mut access) = judge(call, request, level)?;
    if options.get::<Value>("network")?.is_nil() && asks_for_network(call, request, &class, access) {
        (request.network, access) = (true, Access::Network);
    }
    get_approved(call, request, (class, access), may_ask(options)?)
}

/// A command that needs a question in any case, and would only fail without the network, asks for both at once.
fn asks_for_network(call: &Call, request: &Request, class: &CommandClass, access: Access) -> bool {
    let needs_it = match access {
        _ if class.kind != CommandKind::Other || request.read_only || request.piped => false,
        // The partial sandbox has no localhost to serve on.
        Access::PartialSandbox if request.serves => true,
        Access::Sandbox | Access::PartialSandbox => command::needs_network(&class.parts),
        _ => false,
    };
    let effect =
        |access| Effect::Command { line: request.line(), cwd: request.cwd.clone(), class: class.clone(), access };
    let gate = &call.host.gate;
    needs_it
        && call.require(Risk::Network).is_ok()
        && !gate.allows(&effect(access))
        && !gate.forbids(&effect(Access::Network))
        && (gate.grants().interactive || gate.allows(&effect(Access::Network)))
}

/// Asking for speech or dictation is the consent to its programs. They run beside a turn, and are no part of it.
pub fn is_for_the_voice(call: &Call, request: &Request) -> bool {
    request.unconfined && call.scope.consented && call.chain().all(|call| call.module.kind == Kind::Speech)
}

/// Judges the request and gets it approved. False where that would take a question that may not be asked.
pub fn pass_gate(call: &Call, request: &mut Request, level: Level, may_ask: bool) -> Result<bool> {
    let judgement = judge(call, request, level)?;
    Ok(get_approved(call, request, judgement, may_ask)?.is_some())
}

fn get_approved(
    call: &Call,
    request: &mut Request,
    (mut class, access): (CommandClass, Access),
    may_ask: bool,
) -> Result<Option<Admission>> {
    let host = &call.host;
    class.serves = request.serves;
    if class.kind < CommandKind::Secret && command::stages(&class.parts) && !call.is_consented() {
        let secrets = host.secrets.with_tracking().into_iter();
        request.left_out = secrets.filter(|(_, it)| *it == Tracking::Untracked).map(|(path, _)| path).collect();
    }
    let line = request.line();
    let effect = Effect::Command { line: line.clone(), cwd: request.cwd.clone(), class, access };
    let is_allowed = host.gate.allows(&effect);
    if !may_ask && !is_allowed {
        return Ok(None);
    }
    call.approve(effect)?;
    let sandboxed = !request.unconfined && !matches!(host.runner.protection(), Protection::None(_));
    // Without a sandbox, nothing holds it to being read-only.
    request.quiet &= sandboxed;
    if !request.quiet {
        host.events.send(Event::Command { line, sandboxed });
    }
    Ok(Some(if is_allowed { Admission::Allowed } else { Admission::Asked }))
}

/// What the command is, and how far it will be confined.
pub fn judge(call: &Call, request: &mut Request, level: Level) -> Result<(CommandClass, Access)> {
    let (host, planning) = (&call.host, call.host.gate.planning());
    let mut access = match request.unconfined {
        true => Access::Unconfined,
        false => sandboxed_access(call, request)?,
    };
    let judge = if host.runner.is_powershell(request) { command::judge_unparsed } else { command::judge };
    let mut class = judge(request, &host.places.root, &host.secrets);
    if let Level::Approved(want) = level {
        let kind = if want.is_some_and(|want| want.is_secret) { CommandKind::Secret } else { CommandKind::Other };
        class = CommandClass { want: want.map(|want| want.reason.clone()), ..command::with_approval(class, kind) };
    }
    if matches!(access, Access::Sandbox | Access::PartialSandbox) && class.kind <= CommandKind::Check {
        // The sandbox holds a line to its judgement, in case the judgement was wrong.
        request.unasked = !host.gate.vouches_for(&class);
        request.read_only |= class.kind == CommandKind::ReadOnly || planning && !host.runner.discards_writes();
        let is_harmless = request.read_only || host.runner.discards_writes();
        access = if is_harmless { Access::Sandbox } else { Access::PartialSandbox };
        if !host.secrets.finds_all() {
            (class, request.unasked) = (command::with_approval(class, CommandKind::Other), false);
        }
    }
    Ok((class, access))
}

fn sandboxed_access(call: &Call, request: &Request) -> Result<Access> {
    if request.network {
        call.require(Risk::Network)?;
    }
    if let Some(warning) = call.host.runner.take_warning() {
        call.host.events.notice(warning);
    }
    Ok(match call.host.runner.protection() {
        _ if request.network => Access::Network,
        Protection::Full => Access::Sandbox,
        // What the partial sandbox leaves unprotected lies in the project, which this can't write at all.
        Protection::Partial(_) if request.read_only => Access::Sandbox,
        Protection::Partial(_) => Access::PartialSandbox,
        Protection::None(_) => Access::NoSandbox,
    })
}
