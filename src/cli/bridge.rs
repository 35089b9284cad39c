//! `space bridge SOCKET`, which a back end starts as its MCP server: it joins its streams to the running space.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::{Context, Result};

pub fn run(socket: &Path) -> Result<u8> {
    let mut incoming = UnixStream::connect(socket).context("the turn that this bridge was for is over")?;
    let mut outgoing = incoming.try_clone()?;
    std::thread::spawn(move || {
        let _ = pass(&mut std::io::stdin(), &mut outgoing);
        outgoing.shutdown(std::net::Shutdown::Both)
    });
    pass(&mut incoming, &mut std::io::stdout())?;
    Ok(0)
}

/// `io::copy` would splice, which holds the pipe's lock while it waits, and so blocks the other end.
fn pass(from: &mut impl Read, to: &mut impl Write) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let size @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..size])?;
        to.flush()?;
    }
    Ok(())
}
