//! Stops a VM from outside, and remembers why.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct Stop {
    pub token: CancellationToken,
    reason: Arc<OnceLock<String>>,
}

impl Stop {
    pub fn under(parent: &CancellationToken) -> Self {
        Self { token: parent.child_token(), reason: Arc::default() }
    }

    pub fn because(&self, reason: impl Into<String>) {
        let _ = self.reason.set(reason.into());
        self.token.cancel();
    }

    pub fn reason(&self) -> &str {
        self.reason.get().map_or("interrupted", String::as_str)
    }
}
