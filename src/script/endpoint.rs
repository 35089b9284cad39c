//! A provider's server, which the user consented to by choosing the provider.

use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

pub const HIDDEN_KEY: &str = "[key]";
/// A shorter key is a stand-in, and would match ordinary words.
const SHORTEST_KEY: usize = 8;

#[derive(Clone)]
pub struct Endpoint {
    pub address: Url,
    /// The header that carries the key. Lua never sees it.
    pub key: Option<(HeaderName, HeaderValue)>,
}

impl Endpoint {
    /// Whatever `path` holds, the host stays the same.
    pub fn url(&self, path: &str) -> Url {
        let (mut url, (path, query)) = (self.address.clone(), path.split_once('?').unwrap_or((path, "")));
        url.set_path(&format!("{}{path}", self.address.path().trim_end_matches('/')));
        let queries = [self.address.query().unwrap_or_default(), query].join("&");
        url.set_query(Some(queries.trim_matches('&')).filter(|query| !query.is_empty()));
        url
    }

    /// For all that the server sends, since some quote a key that they refuse.
    pub fn hide_key(&self, bytes: Vec<u8>) -> Vec<u8> {
        let key = self.key.as_ref().and_then(|(_, value)| value.to_str().ok()).unwrap_or_default();
        let key = key.strip_prefix("Bearer ").unwrap_or(key);
        let in_json = key.replace('/', "\\/");
        let is_quoted = |form: &str| memchr::memmem::find(&bytes, form.as_bytes()).is_some();
        if key.len() < SHORTEST_KEY || !(is_quoted(key) || is_quoted(&in_json)) {
            return bytes;
        }
        String::from_utf8_lossy(&bytes).replace(key, HIDDEN_KEY).replace(&in_json, HIDDEN_KEY).into()
    }
}
