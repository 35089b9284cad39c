//! The authority of one call of a module, and the means by which host functions are bound to it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, Table};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::clock::Clock;
use super::error::{message, raise};
use super::stop::Stop;
use super::{Endpoint, Host, Layer, Module, Risk};
use crate::event::{Answer, Effect};

/// The circumstances of a call.
#[derive(Clone, Default)]
pub struct Scope {
    pub cancel: CancellationToken,
    /// A nested call gets only what its parents' ceilings allow too.
    pub parent: Option<Arc<Call>>,
    /// More `space.*` tables, from the layers above this one.
    pub extensions: Extensions,
    /// The user typed the very effect, so a built-in module isn't asked about it.
    pub consented: bool,
    pub endpoint: Option<Endpoint>,
    /// The hooks that this call is part of, which it doesn't set off again.
    pub running_hooks: Vec<String>,
    /// Adds a last argument: a function that sends its value here.
    pub emit: Option<mpsc::Sender<Value>>,
}

impl Scope {
    pub fn new(cancel: &CancellationToken) -> Self {
        Self { cancel: cancel.clone(), ..Self::default() }
    }
}

pub struct Call {
    pub host: Arc<Host>,
    pub module: Arc<Module>,
    /// Fires on an interrupt and on a limit. From then on no host function starts.
    pub cancel: CancellationToken,
    pub scope: Scope,
    runtime: Handle,
    pub(super) stop: Stop,
    /// Pauses for the user.
    pub(super) wall: Clock,
    /// Pauses in host functions.
    pub(super) compute: Clock,
}

impl Call {
    /// A call that never runs still imposes its module's ceiling on the calls that have it as a parent.
    pub fn new(host: &Arc<Host>, module: &Arc<Module>, scope: Scope) -> Arc<Self> {
        let stop = Stop::under(&scope.cancel);
        Arc::new(Self {
            host: host.clone(),
            module: module.clone(),
            cancel: stop.token.clone(),
            scope,
            runtime: Handle::current(),
            stop,
            wall: Clock::start(),
            compute: Clock::start(),
        })
    }

    /// This call, then those that it is nested in.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |call| call.scope.parent.as_deref())
    }

    pub fn require(&self, wanted: Risk) -> Result<()> {
        match self.chain().find(|call| !call.module.risks.iter().any(|risk| risk.covers(wanted))) {
            Some(call) => bail!("{} may not do this without \"{}\" in its `risk`", call.module.name, wanted.name()),
            None => Ok(()),
        }
    }

    pub fn is_consented(&self) -> bool {
        self.scope.consented && self.chain().all(|call| call.module.layer == Layer::BuiltIn)
    }

    pub fn approve(&self, effect: Effect) -> Result<Answer> {
        Ok(self.off_clock(|| self.wait(self.host.gate.check(effect, self.is_consented())))??)
    }

    /// Blocks this call's thread on a future, unless the call is stopped first.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(self.cancel.run_until_cancelled(work)).with_context(|| self.stop.reason().to_owned())
    }

    /// Blocks on a future that watches `self.cancel` itself, and has things to finish when it fires.
    pub fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Keeps the time that `work` takes out of every enclosing `timeout`.
    pub fn off_clock<T>(&self, work: impl FnOnce() -> T) -> T {
        let _paused: Vec<_> = self.chain().map(|call| call.wall.pause()).collect();
        work()
    }

    /// The scope of a call that this one makes.
    pub fn nested(self: &Arc<Self>) -> Scope {
        let Scope { extensions, consented, .. } = self.scope.clone();
        Scope { parent: Some(self.clone()), extensions, consented, ..Scope::new(&self.cancel) }
    }

    fn in_host<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        ensure!(!self.cancel.is_cancelled(), "{}", self.stop.reason());
        let (_paused, _runtime) = (self.compute.pause(), self.runtime.enter());
        work()
    }

    /// For a host function that calls back into the module, whose own time that is.
    pub fn in_module<T>(&self, work: impl FnOnce() -> T) -> T {
        self.compute.unpaused(work)
    }

    /// A Lua function that acts for this call, as those of `space` do.
    pub(super) fn function<A: FromLuaMulti, R: IntoLuaMulti>(
        self: &Arc<Self>,
        lua: &Lua,
        work: impl Fn(&Lua, &Self, A) -> Result<R> + 'static,
    ) -> mlua::Result<Function> {
        let call = self.clone();
        lua.create_function(move |lua, arguments| {
            call.in_host(|| work(lua, &call, arguments)).map_err(|error| raise(lua, &format!("{error:#}")))
        })
    }
}

pub type Installer = Arc<dyn Fn(&Api) -> mlua::Result<()> + Send + Sync>;
/// Each adds to the table of its name, after the host's own functions.
pub type Extensions = Vec<(&'static str, Installer)>;

pub const TOP_LEVEL: &str = "a file's top level may only define things; move this call into a function";

/// One `space.*` table under construction.
pub struct Api<'a> {
    pub lua: &'a Lua,
    pub table: Table,
    pub(super) name: &'a str,
    pub(super) call: Option<&'a Arc<Call>>,
    pub(super) defining: &'a Rc<Cell<u32>>,
}

impl Api<'_> {
    /// Adds a function that acts for the running call. It may block.
    pub fn function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        work: impl Fn(&Lua, &Arc<Call>, A) -> Result<R> + 'static,
    ) -> mlua::Result<()> {
        let (call, defining) = (self.call.cloned(), self.defining.clone());
        self.pure(name, move |lua, arguments| match &call {
            Some(call) if defining.get() == 0 => call.in_host(|| work(lua, call, arguments)),
            _ => bail!(TOP_LEVEL),
        })
    }

    /// Adds a function that only computes, and so works at a file's top level too.
    pub fn pure<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        work: impl Fn(&Lua, A) -> Result<R> + 'static,
    ) -> mlua::Result<()> {
        let full_name =
            if self.name.is_empty() { format!("space.{name}") } else { format!("space.{}.{name}", self.name) };
        let function = self.lua.create_function(move |lua, values| {
            let arguments = A::from_lua_args(values, 1, Some(&full_name), lua).map_err(|e| raise(lua, &message(&e)))?;
            work(lua, arguments).map_err(|error| match error.downcast_ref() {
                Some(error) => raise(lua, &message(error)),
                None => raise(lua, &format!("{error:#}")),
            })
        })?;
        self.table.raw_set(name, function)
    }
}
