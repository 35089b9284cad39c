//! What stands in for the world while a module's test runs. With a stage, `space.http` reaches no server.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use reqwest::header::HeaderMap;
use reqwest::{Method, Response, ResponseBuilderExt};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

const MAX_REQUESTS: usize = 1000;

#[derive(Default)]
pub struct Stage {
    pub variables: BTreeMap<String, String>,
    /// By module name.
    pub settings: BTreeMap<String, Value>,
    /// By URL. The first that fits answers.
    pub pages: Vec<(Url, Page)>,
    pub requests: Vec<Value>,
    /// What modules sent to the model.
    pub sent: Vec<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Page {
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    body: String,
    json: Option<Value>,
    once: bool,
}

impl Stage {
    pub fn respond(&mut self, method: &Method, url: &Url, headers: &HeaderMap, body: &[u8]) -> Result<Response> {
        anyhow::ensure!(self.requests.len() < MAX_REQUESTS, "a test may make at most {MAX_REQUESTS} requests");
        let headers: BTreeMap<_, _> =
            headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()))).collect();
        let body = String::from_utf8_lossy(body);
        self.requests.push(json!({ "method": method.as_str(), "url": url.as_str(), "headers": headers, "body": body }));
        let fits = |known: &Url| {
            known == url || (known.query().is_none() && known.as_str() == &url[..url::Position::AfterPath])
        };
        let place = self.pages.iter().position(|(known, _)| fits(known));
        let place = place.with_context(|| format!("the test has no answer for {url}; give it one with t.http"))?;
        let page = if self.pages[place].1.once { self.pages.remove(place).1 } else { self.pages[place].1.clone() };
        let mut response = http::Response::builder().status(page.status.unwrap_or(200)).url(url.clone());
        for (name, value) in page.headers {
            response = response.header(name, value);
        }
        Ok(response.body(page.json.map_or(page.body, |value| value.to_string()))?.into())
    }
}
