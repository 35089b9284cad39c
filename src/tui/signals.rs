//! Signals as values, so that the terminal is restored before space ends or stops.

#[cfg(windows)]
use tokio::signal::windows;

pub enum Signal {
    /// With the exit status that a shell would report.
    Quit(u8),
    Interrupt,
    #[cfg_attr(windows, allow(dead_code))]
    Suspend,
}

#[cfg(unix)]
pub struct Signals(Vec<(i32, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let numbers = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGTSTP];
        let listeners = numbers.into_iter().map(|number| Ok((number, signal(SignalKind::from_raw(number))?)));
        listeners.collect::<Result<_, _>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        use std::task::Poll;
        let number = std::future::poll_fn(|context| {
            let mut arrived =
                self.0.iter_mut().filter_map(|(n, signal)| signal.poll_recv(context).is_ready().then_some(*n));
            arrived.next().map_or(Poll::Pending, Poll::Ready)
        });
        match number.await {
            libc::SIGINT => Signal::Interrupt,
            libc::SIGTSTP => Signal::Suspend,
            number => Signal::Quit(128 + number as u8),
        }
    }
}

/// Stops the job as Ctrl-Z would, and returns when the shell resumes it.
#[cfg(unix)]
pub fn suspend() {
    // SIGSTOP would be simpler, but it also stops a process that has no shell to resume it.
    // SAFETY: a zeroed `sigaction` is the default action, and the earlier one is put back unchanged.
    unsafe {
        let (default, mut ours) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaction(libc::SIGTSTP, &default, &mut ours);
        libc::kill(0, libc::SIGTSTP);
        libc::sigaction(libc::SIGTSTP, &ours, std::ptr::null_mut());
    }
}

#[cfg(windows)]
pub struct Signals(windows::CtrlC, windows::CtrlBreak, windows::CtrlClose);

#[cfg(windows)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self(windows::ctrl_c()?, windows::ctrl_break()?, windows::ctrl_close()?))
    }

    /// Ctrl-Break stands for SIGQUIT, and the closing of the window for SIGHUP.
    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.0.recv() => Signal::Interrupt,
            _ = self.1.recv() => Signal::Quit(128 + 3),
            _ = self.2.recv() => Signal::Quit(128 + 1),
        }
    }
}

#[cfg(windows)]
pub fn suspend() {}
