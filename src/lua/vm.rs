//! A Lua state with nothing in it that reaches outside, and with limits that Lua code can't catch.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use mlua::{Function, HookTriggers, Lua, LuaOptions, MultiValue, StdLib, Value, VmState};

use super::chunk::{compile, prelude};
use super::error::{message, message_in, raise};
use super::sources::{Libs, Source};
use super::stop::Stop;
use super::{Call, api, json};

const MAX_MEMORY: usize = 256 << 20;
const OUT_OF_MEMORY: &str = "used over 256 MB of memory";
/// For a file's top level, which only defines things.
const LOAD_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a stopped module gets to notice, before its thread is left behind.
pub const GRACE: Duration = Duration::from_millis(300);
const STACK_BYTES: usize = 16 << 20;

pub struct Vm {
    pub lua: Lua,
    stop: Stop,
    /// Above zero while a file's top level runs.
    defining: Rc<Cell<u32>>,
}

impl Vm {
    /// Without a call, only the functions that compute work.
    pub fn new(libs: Arc<Libs>, stop: Stop, call: Option<Arc<Call>>) -> Result<Self> {
        let wanted = StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8 | StdLib::COROUTINE | StdLib::OS;
        let lua = Lua::new_with(wanted, LuaOptions::new())?;
        lua.set_memory_limit(MAX_MEMORY)?;
        let (defining, watched) = (Rc::new(Cell::new(0)), stop.clone());
        lua.set_global_hook(HookTriggers::new().every_nth_instruction(4000), move |lua, _| {
            if watched.token.is_cancelled() { Err(raise(lua, watched.reason())) } else { Ok(VmState::Continue) }
        })?;

        let watched = stop.clone();
        let caught = lua.create_function(move |lua, error: Value| {
            let message = match &error {
                Value::Error(error) => Some(message(error)),
                other => other.as_string().map(|text| text.to_string_lossy()),
            };
            if message.as_ref().is_some_and(|message| message.ends_with("not enough memory")) {
                watched.because(OUT_OF_MEMORY);
            }
            match message {
                _ if watched.token.is_cancelled() => Err(raise(lua, watched.reason())),
                Some(message) if error.is_error() => lua.create_string(message).map(Value::String),
                _ => Ok(error),
            }
        })?;
        let depth = defining.clone();
        let load_library = lua.create_function(move |lua, name: String| {
            let missing = || mlua::Error::runtime(format!("no library {name:?}; put it in lib/{name}.lua"));
            define(&depth, || compile(lua, &libs.find(&name).ok_or_else(missing)?)?.call::<Value>(name.as_str()))
        })?;
        let depth = defining.clone();
        let load_api = lua.create_function(move |lua, name: String| api::load(lua, &name, call.as_ref(), &depth))?;
        prelude(&lua)?.call::<()>((caught, load_library, load_api))?;
        Ok(Self { lua, stop, defining })
    }

    /// Runs a file's top level and gives what it returns.
    pub fn load(&self, source: &Source) -> Result<Value> {
        let chunk = compile(&self.lua, source).map_err(|error| anyhow!(message_in(source, &error)))?;
        Ok(define(&self.defining, || self.run(source, chunk, MultiValue::new()))?.pop_front().unwrap_or(Value::Nil))
    }

    /// Uses a coroutine, whose stack outlives an error: Lua gives no line when memory runs out.
    pub fn run(&self, source: &Source, function: Function, arguments: MultiValue) -> Result<MultiValue> {
        let thread = self.lua.create_thread(function)?;
        let values = thread.resume(arguments).map_err(|error| {
            let message = message_in(source, &error);
            let is_memory = message.ends_with("not enough memory");
            if !is_memory && !self.stop.token.is_cancelled() {
                return anyhow!(message);
            }
            let place = place_in(&thread).unwrap_or_else(|| source.path.clone());
            anyhow!("{place}: {}", if is_memory { OUT_OF_MEMORY } else { self.stop.reason() })
        })?;
        ensure!(thread.is_finished(), "{}: coroutine.yield was called outside a coroutine", source.path);
        Ok(values)
    }
}

fn define<T>(depth: &Cell<u32>, work: impl FnOnce() -> T) -> T {
    depth.set(depth.get() + 1);
    let outcome = work();
    depth.set(depth.get() - 1);
    outcome
}

/// The innermost line of a module in a coroutine that has failed.
fn place_in(thread: &mlua::Thread) -> Option<String> {
    // SAFETY: the state lives as long as `thread`, a zeroed record is what `lua_getstack` expects, and the
    // options `S` and `l` neither allocate nor touch the stack.
    unsafe {
        let mut record: mlua::ffi::lua_Debug = std::mem::zeroed();
        let mut level = 0;
        while mlua::ffi::lua_getstack(thread.state(), level, &mut record) != 0 {
            mlua::ffi::lua_getinfo(thread.state(), c"Sl".as_ptr(), &mut record);
            if let Some(path) = std::ffi::CStr::from_ptr(record.source).to_string_lossy().strip_prefix('@') {
                return Some(format!("{path}:{}", record.currentline));
            }
            level += 1;
        }
    }
    None
}

pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop).context("cannot start a thread")
}

pub fn check_syntax(source: &Source) -> Result<()> {
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::new())?;
    compile(&lua, source).map(drop).map_err(|error| anyhow!(message_in(source, &error)))
}

/// Like `describe`, for a built-in module with the built-in libraries. Start-up waits for a dozen of these. They are
/// known to end and to leave nothing behind, so they share a VM and compile no library that they don't use.
pub fn describe_built_in(source: &Source) -> Result<serde_json::Value> {
    thread_local!(static SHARED: OnceCell<Vm> = const { OnceCell::new() });
    SHARED.with(|shared| {
        let vm = match shared.get() {
            Some(vm) => vm,
            None => {
                let vm = Vm::new(Arc::default(), Stop::default(), None)?;
                vm.lua.load(include_str!("lazy_require.lua")).set_name("=space").exec()?;
                shared.get_or_init(|| vm)
            }
        };
        json::declaration(&vm.lua, &vm.load(source)?)
    })
}

/// What a file returns, as data.
pub fn describe(source: &Source, libs: &Arc<Libs>) -> Result<serde_json::Value> {
    let (sender, outcome) = mpsc::channel();
    let stop = Stop::default();
    let (file, libs, stopper) = (source.clone(), libs.clone(), stop.clone());
    spawn(move || {
        let declared = Vm::new(libs, stopper, None).and_then(|vm| {
            json::declaration(&vm.lua, &vm.load(&file)?)
                .with_context(|| format!("{}:{}", file.path, file.line_of("return")))
        });
        let _ = sender.send(declared);
    })?;
    outcome.recv_timeout(LOAD_TIMEOUT).unwrap_or_else(|_| {
        stop.because("still loading after 2 s; move the work into a function");
        outcome.recv_timeout(GRACE).unwrap_or_else(|_| Err(anyhow!("{}: {}", source.path, stop.reason())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lua::Kind;

    #[test]
    fn built_in_modules_declare_the_same_with_lazy_libraries() {
        let modules = Kind::all().flat_map(|kind| Source::built_in_names(kind).map(move |name| (kind, name)));
        let sources = modules.map(|(kind, name)| Source::built_in_module(kind, &name).unwrap());
        let sources: Vec<_> = sources.filter(|source| !source.is_markdown()).collect();
        assert!(sources.len() > 50);
        for source in sources {
            assert_eq!(
                describe_built_in(&source).unwrap(),
                describe(&source, &Arc::default()).unwrap(),
                "{}",
                source.path
            );
        }
    }
}
