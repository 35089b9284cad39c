//! `OLLAMA_HOST`, read as Ollama's own client reads it.

use std::net::IpAddr;

use anyhow::{Context, Result};
use url::Url;

use crate::store::Env;

/// For requests only. The HTTP client turns the name and the password into a header.
pub fn ollama_address_with_login(env: &Env) -> Result<Url> {
    let text = env.get("OLLAMA_HOST").unwrap_or_default();
    parse(text).with_context(|| match text.contains('@') {
        true => {
            "OLLAMA_HOST is not an address; write it like https://name:password@host, with %2F for a / in the password"
                .into()
        }
        false => format!("OLLAMA_HOST={text:?} is not an address; write it like 127.0.0.1:11434"),
    })
}

pub fn without_login(address: &Url) -> Url {
    let mut address = address.clone();
    // The setters fail only for an address that can't have a login.
    let _ = (address.set_username(""), address.set_password(None));
    address
}

fn parse(text: &str) -> Option<Url> {
    let text = text.trim().trim_matches(['"', '\'']).trim();
    let (scheme, default_port, rest) = match text.split_once("://") {
        None if text == "ollama.com" => ("https", 443, text),
        None => ("http", 11434, text),
        Some(("http", rest)) => ("http", 80, rest),
        Some(("https", rest)) => ("https", 443, rest),
        Some(_) => return None,
    };
    let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    if login.contains('/') {
        return None;
    }
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host, port.parse().ok()),
        _ => (authority, None::<u16>),
    };
    let host = match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V6(address)) if address.is_unspecified() => "[::1]".to_owned(),
        Ok(IpAddr::V6(address)) => format!("[{address}]"),
        _ if host.is_empty() || host == "0.0.0.0" => "127.0.0.1".to_owned(),
        _ => host.to_owned(),
    };
    let mut address = Url::parse(&format!("{scheme}://{host}:{}/{path}", port.unwrap_or(default_port))).ok()?;
    let (name, password) = login.split_once(':').unzip();
    address.set_username(name.unwrap_or(login)).and(address.set_password(password)).ok()?;
    Some(address)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("", "http://127.0.0.1:11434/")]
    #[case("0.0.0.0", "http://127.0.0.1:11434/")]
    #[case(" \":11500\" ", "http://127.0.0.1:11500/")]
    #[case("box", "http://box:11434/")]
    #[case("box:99999", "http://box:11434/")]
    #[case("http://box", "http://box/")]
    #[case("https://box/llm", "https://box/llm")]
    #[case("::1", "http://[::1]:11434/")]
    #[case("[::1]", "http://[::1]:11434/")]
    #[case("[::]:1", "http://[::1]:1/")]
    #[case("ollama.com", "https://ollama.com/")]
    #[case("sam:a@b#c@box", "http://sam:a%40b%23c@box:11434/")]
    #[case("https://sam:a%2Fb@[::1]:1/llm", "https://sam:a%2Fb@[::1]:1/llm")]
    fn fills_in_what_is_missing(#[case] text: &str, #[case] address: &str) {
        assert_eq!(super::parse(text).unwrap().as_str(), address);
    }
}
