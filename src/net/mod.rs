//! HTTP clients and the proxy rule. Only connecting has a timeout: a slow model is not a dead one.

mod address;
mod frames;

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Client, ClientBuilder, redirect};
use url::{Host, Url};

pub use address::{ollama_address_with_login, without_login};
pub use frames::{Frames, Framing};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 10;

/// Clients are built on first use, since loading the system's certificates takes longer than starting space.
#[derive(Default)]
pub struct Net {
    plain_loopback: OnceLock<Client>,
    secure_loopback: OnceLock<Client>,
    remote: OnceLock<Client>,
}

impl Net {
    /// A client that follows no redirect, so that each hop can be gated. Loopback bypasses every proxy.
    pub fn client(&self, url: &Url) -> Result<Client> {
        let slot = match (is_loopback(url), url.scheme()) {
            (true, "http") => &self.plain_loopback,
            (true, _) => &self.secure_loopback,
            (false, _) => &self.remote,
        };
        if let Some(client) = slot.get() {
            return Ok(client.clone());
        }
        let client = one_origin(url, redirect::Policy::none())?;
        Ok(slot.get_or_init(|| client).clone())
    }

    /// A client that repeats a request at another path of the same server, as from `/mcp` to `/mcp/`.
    pub fn client_within_origin(&self, url: &Url) -> Result<Client> {
        let origin = url.origin();
        let policy = redirect::Policy::custom(move |hop| {
            let is_same = hop.url().origin() == origin && matches!(hop.status().as_u16(), 307 | 308);
            if is_same && hop.previous().len() <= MAX_REDIRECTS { hop.follow() } else { hop.stop() }
        });
        one_origin(url, policy)
    }

    /// A client that follows redirects, for a download that the user asked for.
    pub fn downloader(&self, url: &Url) -> Result<Client> {
        let builder = if is_loopback(url) { builder().no_proxy() } else { builder() };
        builder.read_timeout(Duration::from_secs(300)).build().context("cannot set up HTTP")
    }
}

fn one_origin(url: &Url, redirects: redirect::Policy) -> Result<Client> {
    let builder = match (is_loopback(url), url.scheme()) {
        (true, "http") => builder().no_proxy().tls_certs_only([]),
        (true, _) => builder().no_proxy(),
        (false, _) => builder(),
    };
    builder.redirect(redirects).build().context("cannot set up HTTP")
}

fn builder() -> ClientBuilder {
    // An error means that a program which embeds space chose a provider already.
    #[allow(deprecated, reason = "the alternative takes minutes to compile, and needs more build tools")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().connect_timeout(CONNECT_TIMEOUT).user_agent(concat!("space/", env!("CARGO_PKG_VERSION")))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The innermost cause, which is the one that a user can act on.
pub fn cause(error: &reqwest::Error) -> String {
    anyhow::Chain::new(error).last().map(ToString::to_string).unwrap_or_default()
}
