//! The gate's questions, as an embedding program sees them.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::event::{Access, Answer, Change, Effect, Question};

pub type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, Decision> + Send + Sync>;

/// Something that needs a yes. It displays as the question for a person, with the diff, the command or the URL.
#[derive(Debug)]
pub struct Approval(Effect);

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    Allow,
    /// With a reason for the model, which may be empty.
    Deny(String),
}

impl Approval {
    /// The changes, if this is an ordinary write to the project: what `--allow-edit` would allow.
    pub fn edit(&self) -> Option<&[Change]> {
        if let Effect::Write { changes, protected: false } = &self.0 { Some(changes) } else { None }
    }

    /// The command line, if this is a command in the sandbox, without the network.
    pub fn command(&self) -> Option<&str> {
        let Effect::Command { line, access: Access::Sandbox | Access::PartialSandbox, .. } = &self.0 else {
            return None;
        };
        Some(line)
    }
}

impl std::fmt::Display for Approval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&crate::text::printable(&crate::gate::describe(&self.0)))
    }
}

pub async fn answer(Question { effect, reply, .. }: Question, approver: Approver) {
    let _ = reply.send(match approver(Approval(effect)).await {
        Decision::Allow => Answer::Once,
        Decision::Deny(reason) => Answer::Deny(reason),
    });
}
