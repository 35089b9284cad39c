//! `space.http`. Each request and each redirect passes the gate, but for those to a provider's own server.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mlua::{IntoLuaMulti, Lua, Table, Value};
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HOST, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, Response};
use url::Url;

use super::Api;
use crate::event::Effect;
use crate::gate::host_matches;
use crate::lua::{Call, Risk, json};
use crate::net::{self, Frames, Framing};
use crate::sync::Locked;

const MAX_REDIRECTS: usize = 10;
const MAX_BODY: usize = 20 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

struct HttpRequest {
    method: Method,
    url: String,
    headers: HeaderMap,
    body: Option<bytes::Bytes>,
    timeout: Option<Duration>,
}

pub fn install(api: &Api) -> mlua::Result<()> {
    api.function("get", |lua, call, (url, options): (String, Option<Table>)| {
        let options = options.map_or_else(|| lua.create_table(), Ok)?;
        fetch(lua, call, HttpRequest::parse(lua, url, &options)?)
    })?;
    api.function("request", |lua, call, options: Table| {
        fetch(lua, call, HttpRequest::parse(lua, url_of(&options)?, &options)?)
    })?;
    api.function("stream", |lua, call, options: Table| {
        let framing = options.get::<Option<String>>("framing")?.map(|name| serde_json::from_value(name.into()));
        let framing = framing.transpose()?.unwrap_or_default();
        match send(call, HttpRequest::parse(lua, url_of(&options)?, &options)?) {
            Ok(response) => Ok(stream(lua, call, response, framing)?.into_lua_multi(lua)?),
            Err(error) => {
                let Some(transport) = error.downcast_ref::<reqwest::Error>() else { return Err(error) };
                let kind = if transport.is_connect() { "unreachable" } else { "busy" };
                let failure = lua.create_table_from([("kind", kind), ("message", &error.to_string())])?;
                Ok((Value::Nil, failure).into_lua_multi(lua)?)
            }
        }
    })
}

fn url_of(options: &Table) -> Result<String> {
    options.get::<Option<String>>("url")?.context("the request needs a `url`")
}

impl HttpRequest {
    fn parse(lua: &Lua, url: String, options: &Table) -> Result<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in options.get::<Option<BTreeMap<String, String>>>("headers")?.unwrap_or_default() {
            let invalid = || format!("the header {name:?} has a character that headers can't hold");
            let value = HeaderValue::try_from(value).with_context(invalid)?;
            headers.insert(HeaderName::try_from(&name).with_context(invalid)?, value);
        }
        let mut body = options.get::<Option<mlua::LuaString>>("body")?.map(|body| body.as_bytes().to_vec());
        if let Some(value) = options.get::<Option<Value>>("json")? {
            body = Some(serde_json::to_vec(&json::from_lua(lua, &value)?)?);
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let method = match options.get::<Option<String>>("method")? {
            Some(name) => name.to_uppercase().parse().with_context(|| format!("{name:?} is no HTTP method"))?,
            None if body.is_some() => Method::POST,
            None => Method::GET,
        };
        let timeout =
            options.get::<Option<f64>>("timeout")?.map(|seconds| Duration::try_from_secs_f64(seconds.min(86_400.0)));
        let timeout = timeout.transpose().context("`timeout` must be a number of seconds")?;
        Ok(Self { method, url, headers, body: body.map(Into::into), timeout })
    }
}

fn fetch(lua: &Lua, call: &Call, request: HttpRequest) -> Result<Table> {
    let response = send(call, HttpRequest { timeout: request.timeout.or(Some(DEFAULT_TIMEOUT)), ..request });
    let response = response.map_err(|error| anyhow!("{error}"))?;
    let table = head_of(lua, call, &response)?;
    table.raw_set("body", lua.create_string(read_body(call, response)?)?)?;
    Ok(table)
}

fn stream(lua: &Lua, call: &Arc<Call>, response: Response, framing: Framing) -> Result<Table> {
    let table = head_of(lua, call, &response)?;
    if !response.status().is_success() {
        table.raw_set("body", lua.create_string(read_body(call, response).unwrap_or_default())?)?;
        return Ok(table);
    }
    let state = RefCell::new((Some(response), Frames::new(framing)));
    let messages = call.function(lua, move |lua, call, ()| {
        let (response, frames) = &mut *state.try_borrow_mut()?;
        loop {
            if let Some(message) = frames.pop() {
                return Ok(Some(lua.create_string(without_key(call, message))?));
            }
            let Some(open) = response else { return Ok(None) };
            match call.wait(open.chunk())? {
                Ok(Some(chunk)) => frames.push(&chunk)?,
                Ok(None) => {
                    *response = None;
                    frames.finish();
                }
                // The reader knows which message should have come last, and so that this one is missing.
                Err(_) => *response = None,
            }
        }
    })?;
    table.raw_set("messages", messages)?;
    Ok(table)
}

fn send(call: &Call, mut request: HttpRequest) -> Result<Response> {
    if let Some(endpoint) = call.scope.endpoint.as_ref().filter(|_| request.url.starts_with('/')) {
        // Behind a shared proxy, this header would choose who gets the key.
        request.headers.remove(HOST);
        request.headers.extend(endpoint.key.clone());
        return send_once(call, &endpoint.url(&request.url), &request);
    }
    call.require(Risk::Network)?;
    let mut url = Url::parse(&request.url).with_context(|| format!("{:?} is not a URL like https://…", request.url))?;
    for _ in 0..=MAX_REDIRECTS {
        admit(call, &url)?;
        let response = send_once(call, &url, &request)?;
        let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        let Some(location) = location else { return Ok(response) };
        let next = url.join(&String::from_utf8_lossy(location.as_bytes())).context("a redirect to no valid URL")?;
        if next.origin() != url.origin() {
            // Any header of the module's may be a token meant for the first host.
            let kept = ["accept", "content-type", "user-agent"];
            let safe = request.headers.iter().filter(|(name, _)| kept.contains(&name.as_str()));
            request.headers = safe.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        if ![307, 308].contains(&response.status().as_u16()) {
            (request.method, request.body) = (Method::GET, None);
        }
        url = next;
    }
    bail!("{} redirects more than {MAX_REDIRECTS} times", request.url)
}

fn admit(call: &Call, url: &Url) -> Result<()> {
    ensure!(["http", "https"].contains(&url.scheme()), "only http and https can be fetched, not {url}");
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    for module in call.chain().map(|call| &call.module).filter(|module| !module.declared["hosts"].is_null()) {
        let listed = module.list("hosts").any(|rule| host_matches(rule, host) || host_matches(rule, &with_port));
        ensure!(listed, "{with_port} is not among the `hosts` of {}", module.name);
    }
    call.approve(Effect::Network { url: url.to_string(), host: host.to_owned() }).map(drop)
}

fn send_once(call: &Call, url: &Url, request: &HttpRequest) -> Result<Response> {
    if let Some(stage) = call.host.stage.get() {
        let body = request.body.as_deref().unwrap_or_default();
        return stage.locked().respond(&request.method, url, &request.headers, body);
    }
    let mut builder = call.host.net.client(url)?.request(request.method.clone(), url.clone());
    builder = builder.headers(request.headers.clone());
    if let Some(body) = request.body.clone() {
        builder = builder.body(body);
    }
    if let Some(timeout) = request.timeout {
        builder = builder.timeout(timeout);
    }
    call.wait(builder.send())?.map_err(|error| {
        let message = format!("no answer from {} ({})", url.origin().ascii_serialization(), net::cause(&error));
        anyhow::Error::new(error).context(message)
    })
}

fn head_of(lua: &Lua, call: &Call, response: &Response) -> mlua::Result<Table> {
    let text = |value: &HeaderValue| String::from_utf8_lossy(&without_key(call, value.as_bytes().into())).into_owned();
    let headers = response.headers().iter().map(|(name, value)| (name.as_str(), text(value)));
    let table = lua.create_table_from([("url", response.url().as_str())])?;
    table.raw_set("status", response.status().as_u16())?;
    table.raw_set("headers", lua.create_table_from(headers)?)?;
    Ok(table)
}

fn read_body(call: &Call, mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let broke = |error| anyhow!("the download broke off ({})", net::cause(&error));
    while let Some(chunk) = call.wait(response.chunk())?.map_err(broke)? {
        body.extend(chunk);
        if body.len() > MAX_BODY {
            break;
        }
    }
    let is_packed = response.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip");
    if is_packed && (1..=MAX_BODY).contains(&body.len()) {
        let packed = std::mem::take(&mut body);
        let mut unpacked = flate2::read::MultiGzDecoder::new(&packed[..]).take(MAX_BODY as u64 + 1);
        unpacked.read_to_end(&mut body).with_context(|| format!("{} sent broken gzip", response.url()))?;
    }
    ensure!(body.len() <= MAX_BODY, "{} is over the limit of 20 MB", response.url());
    Ok(without_key(call, body))
}

fn without_key(call: &Call, bytes: Vec<u8>) -> Vec<u8> {
    call.scope.endpoint.iter().fold(bytes, |bytes, endpoint| endpoint.hide_key(bytes))
}
