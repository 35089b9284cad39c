//! The terminal UI. It draws inline: the conversation is the terminal's own scrollback.
//!
//! `app` holds what is on screen and does no I/O, `work` runs turns and commands, and this file
//! joins the two to the terminal.

mod app;
mod approval;
mod desktop;
mod external;
mod input;
mod pager;
mod panels;
mod render;
mod replay;
mod results;
mod screen;
#[cfg(test)]
mod screens;
mod signals;
mod status;
mod terminal;
mod transcript;
mod work;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crossterm::event::Event as TerminalEvent;
use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot, watch};

use crate::event::{Answer, Event, EventReceiver};
use crate::lua::ui::{Board, UiRequest};
use crate::lua::{Kind, Risk, Watch};
use crate::session::{Agent, end_unattended};
use crate::voice::{Dictation, Speaker};
use app::{App, Order};
use input::{History, Input, KeyAction, Keys, Picker};
use results::{Rendered, Renderer};
use screen::{LiveArea, Screen};
use signals::{Signal, Signals};
use terminal::Terminal;
use work::Work;

const FRAME_TIME: Duration = Duration::from_millis(16);

struct Tui {
    agent: Arc<Agent>,
    app: App,
    work: Work,
    voice: Arc<Speaker>,
    dictation: Dictation,
    events: EventReceiver,
    requests: mpsc::UnboundedReceiver<(UiRequest, oneshot::Sender<()>)>,
    board: watch::Receiver<Board>,
    /// The next frame reads the board, so a module that changes it all the time costs no more than that.
    is_board_stale: bool,
    renderer: Renderer,
    signals: Signals,
    screen: Screen,
    /// `None` while another program has it.
    terminal: Option<Terminal>,
}

/// Runs until the user quits, and gives the exit status.
pub async fn run(agent: Arc<Agent>, events: EventReceiver, first_prompt: Option<String>) -> Result<u8> {
    let host = &agent.host;
    let history = History::new(host.places.project_data().join("prompt-history"));
    let app = App::new(Keys::new(&host.config.keys)?, history, terminal::size().0);
    let (sender, requests) = mpsc::unbounded_channel();
    host.ui.requests.get_or_init(|| sender);
    let voice = Speaker::new(&agent);
    let mut tui = Tui {
        work: Work::new(&agent, &voice),
        voice,
        dictation: Dictation::default(),
        agent: agent.clone(),
        app,
        events,
        requests,
        board: host.ui.board.subscribe(),
        is_board_stale: true,
        renderer: Renderer::default(),
        signals: Signals::listen()?,
        screen: Screen::new(host.env.get_os("NO_COLOR").is_none()),
        terminal: Some(Terminal::open().context("cannot use this terminal; `space ask` works without one")?),
    };
    tui.work.greet(&mut tui.app);
    tui.draw()?;
    let _watch = Watch::start(&host.registry);
    match first_prompt {
        Some(prompt) => tui.work.send(prompt, &mut tui.app),
        None => tui.work.warm_up(&mut tui.app),
    }
    let status = tui.serve().await;
    tui.work.farewell(&mut tui.app);
    // After a hang-up there is no terminal left to write to.
    let _ = tui.leave().await;
    drop((tui.app, tui.requests));
    tui.work.stop().await;
    // Closed, so that a hook's question is refused instead of waiting.
    drop(tui.events);
    end_unattended(&agent).await;
    status
}

impl Tui {
    async fn serve(&mut self) -> Result<u8> {
        let (mut next_frame, mut wake) = (Instant::now(), Some(Instant::now()));
        loop {
            let is_free = !self.renderer.is_busy();
            tokio::select! {
                biased;
                signal = self.signals.next() => self.app.orders.push_back(match signal {
                    Signal::Quit(status) => Order::Quit(status),
                    Signal::Interrupt => Order::Quit(130),
                    Signal::Suspend => Order::Suspend,
                }),
                Some(input) = OptionFuture::from(self.terminal.as_mut().map(Terminal::next)) => {
                    self.input(input.context("the terminal was closed")?);
                }
                Some(rendered) = self.renderer.next() => self.rendered(rendered),
                // Before those below, so that all a job has said is shown before its request or its end.
                Some(event) = self.events.recv(), if is_free => self.event(event),
                Some((request, _done)) = self.requests.recv(), if is_free => self.request(request).await?,
                Ok(()) = self.board.changed(), if !self.is_board_stale => self.is_board_stale = true,
                Some(heard) = self.dictation.heard() => self.heard(heard),
                finished = self.work.finished(), if is_free => {
                    while let Ok(event) = self.events.try_recv() {
                        self.event(event);
                    }
                    self.work.finish(finished, &mut self.app);
                }
                Some(()) = OptionFuture::from(wake.map(|time| tokio::time::sleep_until(time.into()))) => {}
            }
            self.app.tick();
            while let Some(order) = self.app.orders.pop_front() {
                if let Order::Quit(status) = order {
                    return Ok(status);
                }
                self.obey(order).await?;
            }
            wake = Some(next_frame);
            if Instant::now() >= next_frame {
                self.bind_commands();
                self.draw()?;
                (next_frame, wake) = (Instant::now() + FRAME_TIME, self.app.deadline());
            }
        }
    }

    fn input(&mut self, event: TerminalEvent) {
        let input = match event {
            TerminalEvent::Key(key) => {
                self.bind_commands();
                self.app.keys.input(key)
            }
            TerminalEvent::Paste(text) => Some(Input::Paste(text)),
            _ => None,
        };
        input.into_iter().for_each(|input| self.app.input(input));
    }

    /// Any reload may have changed them.
    fn bind_commands(&mut self) {
        let host = &self.agent.host;
        let commands = host.registry.added(Kind::Command);
        let keys =
            commands.iter().filter_map(|command| Some((command.name.as_str(), command.declared["key"].as_str()?)));
        let keys = keys.filter(|(name, _)| work::as_command(&format!("/{name}")).is_some_and(|(it, _)| it == *name));
        self.app.keys.bind_commands(keys).into_iter().for_each(|problem| host.events.notice_once(problem));
    }

    fn rendered(&mut self, Rendered { id, output, markdown }: Rendered) {
        let markdown = markdown.inspect_err(|error| self.app.transcript.notice(&format!("{error:#}")));
        self.app.result(&id, true, &output, markdown.ok().flatten().as_deref());
    }

    fn event(&mut self, event: Event) {
        if matches!(event, Event::Status { .. } | Event::Plan { .. }) {
            self.work.catch_up(&mut self.app);
        }
        // In a nested call, the cache may hold a sub-agent's conversation.
        if matches!(event, Event::Question(_)) && self.work.is_in_turn() && self.app.transcript.depth() == 1 {
            self.work.prefetch();
        }
        match event {
            Event::Speech { text } if !self.dictation.is_running() => self.voice.say(text),
            // A command has shown its changes as it made them.
            Event::TurnChanges { .. } if !self.work.is_in_turn() => {}
            // And it shows what it wants of a program's output.
            Event::CommandEnd { code, .. } if !self.work.is_in_turn() => self.app.transcript.command_end(code, ""),
            Event::ToolCall { id, name, arguments } => {
                let tool = self.agent.host.tool(&name);
                let only_reads = tool
                    .as_ref()
                    .is_some_and(|tool| tool.risks.first() == Some(&Risk::Read) && !tool.risks.contains(&Risk::Write));
                self.renderer.expect(&id, tool, &arguments);
                self.app.call(id, &name, &arguments, only_reads);
            }
            Event::ToolResult { id, ok, output, .. } => {
                if !self.renderer.start(&self.agent.host, &id, ok, &output) {
                    self.app.result(&id, ok, &output, None);
                }
            }
            event => self.app.event(event),
        }
    }

    fn heard(&mut self, words: Result<String>) {
        let editor = &mut self.app.composer.editor;
        match words {
            Ok(words) if editor.before_cursor().ends_with(|c: char| !c.is_whitespace()) => {
                editor.insert(&format!(" {words}"))
            }
            Ok(words) => editor.insert(&words),
            Err(error) => self.app.transcript.notice(&format!("No dictation: {error:#}.")),
        }
    }

    async fn obey(&mut self, order: Order) -> Result<()> {
        let env = self.agent.host.env.clone();
        if matches!(order, Order::Send(_) | Order::Interrupt | Order::Dictate) {
            self.voice.hush();
        }
        match order {
            Order::Dictate => self.dictation.press(&self.agent.host),
            Order::Interrupt if self.dictation.is_running() => self.dictation = Dictation::default(),
            Order::Send(line) => self.work.send(line, &mut self.app),
            Order::Interrupt => self.work.interrupt(&mut self.app),
            Order::TogglePlan => self.work.toggle_plan(&mut self.app),
            Order::List(kind) => self.work.list(kind),
            Order::EditDraft => {
                let draft = self.app.composer.editor.text().to_owned();
                match self.hand_over(external::edit_text(&env, &draft)).await? {
                    Ok(text) => drop(self.app.composer.editor.set(&text)),
                    Err(error) => self.app.transcript.error(&format!("{error:#}")),
                }
            }
            Order::EditPlan(plan) => match self.hand_over(external::edit_text(&env, &plan)).await? {
                Ok(text) if text.is_empty() => self.app.answer(Answer::Deny(text)),
                Ok(text) => self.app.answer(Answer::Edited(text)),
                Err(error) => self.app.transcript.error(&format!("{error:#}")),
            },
            Order::SetUp => self.set_up().await?,
            Order::Suspend => {
                self.leave().await?;
                signals::suspend();
                self.terminal = Some(Terminal::open()?);
            }
            Order::Quit(_) => {}
        }
        Ok(())
    }

    /// The steps of a first run ask their questions on the plain terminal.
    async fn set_up(&mut self) -> Result<()> {
        let agent = self.agent.clone();
        let steps = async {
            tokio::select! {
                () = crate::setup::ensure_ready(&agent) => Ok(()),
                _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
            }
        };
        match self.hand_over(steps).await? {
            Ok(()) => self.work.warm_up(&mut self.app),
            Err(_) => self.app.orders.push_back(Order::Quit(130)),
        }
        self.work.catch_up(&mut self.app);
        Ok(())
    }

    async fn request(&mut self, request: UiRequest) -> Result<()> {
        match request {
            UiRequest::Pick { title, items, selected, reply } => {
                self.app.pick(Picker::new(title, items, selected), reply)
            }
            UiRequest::EditFile(path, reply) => {
                let env = self.agent.host.env.clone();
                let _ = reply.send(self.hand_over(external::edit_file(&env, &path)).await?);
            }
            UiRequest::Draft { text, replace } => {
                if replace {
                    self.app.composer.take();
                }
                self.app.composer.give_back(&text);
            }
            UiRequest::ReadDraft(reply) => drop(reply.send(self.app.composer.editor.text().into())),
            UiRequest::Keys(reply) => drop(reply.send(self.app.keys.names())),
            UiRequest::Notify(text) => terminal::write(&desktop::notification(&self.agent.host.env, &text))?,
            UiRequest::Copy(text) => terminal::write(&desktop::clipboard(&text))?,
            UiRequest::Changes(changes) => self.app.transcript.changes(&changes, true),
            UiRequest::Output { title, text } => self.app.transcript.text(title, text),
        }
        Ok(())
    }

    /// Lends the terminal to another program. The outer error is the terminal's, the inner one the program's.
    async fn hand_over<T>(&mut self, program: impl Future<Output = Result<T>>) -> Result<Result<T>> {
        self.leave().await?;
        let mut program = std::pin::pin!(program);
        let outcome = loop {
            tokio::select! {
                outcome = &mut program => break outcome,
                signal = self.signals.next() => match signal {
                    // Ctrl-C is the other program's.
                    Signal::Interrupt => {}
                    Signal::Suspend => signals::suspend(),
                    Signal::Quit(status) => {
                        self.app.orders.push_back(Order::Quit(status));
                        break Err(anyhow!("space was told to end"));
                    }
                },
            }
        };
        self.terminal = Some(Terminal::open()?);
        Ok(outcome)
    }

    /// Prints what is finished, erases the live area and restores the terminal.
    async fn leave(&mut self) -> Result<()> {
        let erased = self.draw_inline(LiveArea::default());
        OptionFuture::from(self.terminal.take().map(Terminal::close)).await;
        erased
    }

    fn draw(&mut self) -> Result<()> {
        let size = terminal::size();
        self.app.resize(size.0);
        if std::mem::take(&mut self.is_board_stale) {
            self.app.show_board(self.board.borrow_and_update().clone());
        }
        terminal::set_title(self.app.board.title.as_deref())?;
        self.app.dictation =
            self.dictation.hint(self.app.keys.name(KeyAction::Dictate), self.app.keys.name(KeyAction::Interrupt));
        if self.app.take_bell() && self.agent.host.config.bell != Some(false) {
            terminal::write("\x07")?;
        }
        let Some(pager) = &mut self.app.pager else { return self.draw_inline(self.app.live(size)) };
        // The live area goes first, since the window may be resized behind the pager.
        terminal::write(&self.screen.frame(&[], LiveArea::default(), size))?;
        terminal::set_full_screen(true)?;
        Ok(terminal::write(&self.screen.page(&pager.view(size), size.0))?)
    }

    fn draw_inline(&mut self, live: LiveArea) -> Result<()> {
        terminal::set_full_screen(false)?;
        let finished = std::mem::take(&mut self.app.transcript.finished);
        Ok(terminal::write(&self.screen.frame(&finished, live, terminal::size()))?)
    }
}
