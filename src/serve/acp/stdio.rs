//! Standard input and output as lines of bounded length.

use std::io::{self, BufRead, Read, Write};

use agent_client_protocol::Lines;
use futures_util::{Sink, Stream, sink, stream};
use tokio::sync::mpsc;

const MAX_MESSAGE: usize = 64 << 20;

pub fn transport() -> Lines<impl Sink<String, Error = io::Error> + Send, impl Stream<Item = io::Result<String>> + Send>
{
    let (sender, mut lines) = mpsc::channel(16);
    std::thread::spawn(move || {
        while let Some(line) = read_line(&mut io::stdin().lock()).transpose() {
            let has_failed = line.is_err();
            let is_blank = line.as_ref().is_ok_and(|line| line.is_empty());
            if (!is_blank && sender.blocking_send(line).is_err()) || has_failed {
                return;
            }
        }
    });
    let outgoing = sink::unfold((), |(), line: String| async move { writeln!(io::stdout(), "{line}") });
    Lines::new(outgoing, stream::poll_fn(move |context| lines.poll_recv(context)))
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    match input.take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line)? {
        0 => Ok(None),
        1..=MAX_MESSAGE => Ok(Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().into())),
        _ => Err(io::Error::other("a message is over the limit of 64 MB; attach less")),
    }
}
