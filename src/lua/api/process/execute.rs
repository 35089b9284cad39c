//! Runs a command that was admitted, between two checkpoints where it may write.

use std::time::Duration;

use anyhow::Result;

use super::admission::{Level, is_for_the_voice, pass_gate};
use crate::event::Events;
use crate::gate::{Denied, Gate};
use crate::lua::Call;
use crate::process::{Outcome, Protection, Request, Tampering};
use crate::text::some_of;
use crate::workspace::Guard;

/// Where a command that ran unasked was kept from something, asks for that and runs it again.
pub fn run_or_ask_for_more(call: &Call, request: Request, timeout: Duration) -> Result<Outcome> {
    let mut again = Request { unasked: false, read_only: false, ..request.clone() };
    let mut outcome = run(call, request, timeout)?;
    let gate = &call.host.gate;
    let Some(want) = outcome.want.take().filter(|_| !gate.planning()) else { return Ok(outcome) };
    // With nobody to ask, a mere guess must not count as a denial.
    match pass_gate(call, &mut again, Level::Approved(Some(&want)), want.is_certain || gate.grants().interactive) {
        Ok(true) => run(call, again, timeout),
        Ok(false) => Ok(outcome),
        Err(error) if error.is::<Denied>() => {
            let blocked = format!("It {}, which it may not do unasked, so nothing was changed. {error}", want.reason);
            Ok(Outcome { blocked: Some(blocked), ..outcome })
        }
        Err(error) => Err(error),
    }
}

pub fn run(call: &Call, request: Request, timeout: Duration) -> Result<Outcome> {
    let host = &call.host;
    if is_for_the_voice(call, &request) {
        return host.runner.run(request, timeout, &call.cancel);
    }
    let events = (!request.quiet).then_some(&host.events);
    with_checkpoint(call, request, |request| host.runner.run_in_view(request, timeout, &call.cancel, events))
}

/// Records what the command changes in the project, if it can change anything.
pub fn with_checkpoint(
    call: &Call,
    mut request: Request,
    run: impl FnOnce(Request) -> Result<Outcome>,
) -> Result<Outcome> {
    let host = &call.host;
    let can_write = host.runner.can_write(&request);
    let _distrust = host.runner.can_write_modules(&request).then(|| host.gate.trust.suspect());
    let left_out = some_of(request.left_out.iter().map(|path| path.display().to_string()));
    if can_write {
        open_checkpoint(call, &mut request);
    }
    let outcome = run(request);
    let taken_back =
        if can_write { some_of(call.off_clock(|| host.checkpoints.after_command())) } else { String::new() };
    let mut outcome = outcome?;
    report_tampering(&outcome.tampering, &host.gate, &host.events);
    let remarks = [
        (!taken_back.is_empty()).then(|| format!("A `deny` rule covers {taken_back}, so that change was taken back.")),
        (!left_out.is_empty()).then(|| format!("Secret files are staged only by name: {left_out}.")),
    ];
    outcome.blocked = outcome.blocked.into_iter().chain(remarks.into_iter().flatten()).reduce(|a, b| a + " " + &b);
    Ok(outcome)
}

pub fn open_checkpoint(call: &Call, request: &mut Request) {
    let host = &call.host;
    // Where the sandbox holds a file still, a change to it is the user's own.
    let holds_old_files = !request.unconfined && host.runner.protection() == Protection::Full;
    let (is_bound, rules) = (!call.is_consented(), host.runner.locked());
    let guard: Guard = Box::new(move |path, is_new| (is_new || !holds_old_files) && rules.matches(path, false));
    call.off_clock(|| host.checkpoints.before_command(is_bound.then_some(guard)));
    request.liveness_file = host.checkpoints.liveness_file();
}

/// Tells the user of changes to protected paths. One in `.space/` ends the project's trust.
pub fn report_tampering(changes: &[Tampering], gate: &Gate, events: &Events) {
    for change in changes {
        if change.path.starts_with(".space") {
            gate.trust.revoke();
        }
        events.notice(change.to_string());
    }
}
