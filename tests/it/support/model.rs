//! A scripted Ollama on loopback, which serves plain pages too.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

pub const MODEL: &str = "scripted:7b";

type Decide = Arc<dyn Fn(&Value) -> Reply + Send + Sync>;

#[derive(Clone, Default)]
pub struct Reply {
    pub text: String,
    pub thinking: String,
    pub calls: Vec<(String, Value)>,
    /// Sent with `text` as the error.
    pub status: Option<u16>,
    /// The connection drops before the last frame.
    pub cut: bool,
    pub done_reason: Option<&'static str>,
    /// Between frames, which hold three characters each.
    pub pause: Duration,
    /// Replaces this reply with one made from the request.
    pub decide: Option<Decide>,
}

pub fn say(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

pub fn call(name: &str, arguments: Value) -> Reply {
    Reply { calls: vec![(name.into(), arguments)], ..Reply::default() }
}

pub fn refuse(status: u16, error: &str) -> Reply {
    Reply { status: Some(status), ..say(error) }
}

pub fn decide(decide: impl Fn(&Value) -> Reply + Send + Sync + 'static) -> Reply {
    Reply { decide: Some(Arc::new(decide)), ..Reply::default() }
}

/// All the text of a request's messages.
pub fn text_of(request: &Value) -> String {
    let messages = request["messages"].as_array().unwrap().iter();
    messages.map(|message| format!("{}\n", message["content"].as_str().unwrap_or_default())).collect()
}

#[derive(Clone)]
pub struct Page {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Default)]
pub struct State {
    script: VecDeque<Reply>,
    /// The bodies of chat requests, warm-ups aside.
    pub requests: Vec<Value>,
    /// Every request: its path, and its head and body as text.
    pub fetched: Vec<(String, String)>,
    /// By path without the query, for any method. They outrank the built-in answers.
    pub pages: BTreeMap<String, Page>,
    /// Each is served once, in turn, before any page of its path.
    pub queued: VecDeque<(String, Page)>,
    /// The answer to `/api/show`.
    pub show: Value,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let info = json!({"general.architecture": "llama", "general.parameter_count": 7e9 as u64, "llama.context_length": 32768});
        let show = json!({"capabilities": ["completion", "tools"], "details": {"family": "llama"}, "model_info": info});
        let state = Arc::new(Mutex::new(State { show, ..State::default() }));
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        model
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Chat requests get these replies in turn, and then "Done.".
    pub fn script(&self, script: impl IntoIterator<Item = Reply>) {
        self.state().script = script.into_iter().collect();
    }

    pub fn requests(&self) -> Vec<Value> {
        self.state().requests.clone()
    }

    /// Serves a page, and gives its URL.
    pub fn page(&self, path: &str, status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> String {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        self.state().pages.insert(path.into(), Page { status, headers, body: body.as_ref().into() });
        format!("{}{path}", self.url)
    }

    pub fn was_fetched(&self, path: &str) -> bool {
        self.state().fetched.iter().any(|(fetched, _)| fetched == path)
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream.try_clone()?), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let path = head.split([' ', '?']).nth(1).unwrap_or_default();
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut locked = state.lock().unwrap();
    locked.fetched.push((path.into(), format!("{head}{}", String::from_utf8_lossy(&body))));
    let page = match path {
        _ if locked.queued.front().is_some_and(|(next, _)| next == path) => locked.queued.pop_front().unwrap().1,
        _ if locked.pages.contains_key(path) => locked.pages[path].clone(),
        "/api/show" => json_page(200, &locked.show),
        "/api/version" => json_page(200, &json!({"version": "0.24.0"})),
        "/api/tags" => json_page(200, &json!({"models": [{"name": MODEL, "size": 4e9 as u64, "details": {}}]})),
        "/api/ps" => json_page(200, &json!({"models": []})),
        "/api/chat" | "/api/generate" => {
            let mut reply = Reply::default();
            if request["messages"] != json!([]) && request["options"]["num_predict"].as_u64().is_none_or(|n| n > 1) {
                locked.requests.push(request.clone());
                reply = locked.script.pop_front().unwrap_or_else(|| say("Done."));
            }
            drop(locked);
            return answer(stream, reply.decide.clone().map_or(reply, |decide| decide(&request)), &request);
        }
        _ => json_page(404, &json!({"error": "not found"})),
    };
    drop(locked);
    send(&mut stream, &page)
}

fn json_page(status: u16, body: &Value) -> Page {
    Page { status, headers: vec![("Content-Type".into(), "application/json".into())], body: body.to_string().into() }
}

fn send(stream: &mut TcpStream, Page { status, headers, body }: &Page) -> std::io::Result<()> {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), body].concat())
}

fn answer(mut stream: TcpStream, reply: Reply, request: &Value) -> std::io::Result<()> {
    if let Some(status) = reply.status {
        return send(&mut stream, &json_page(status, &json!({"error": reply.text})));
    }
    let pieces = |field: &str, text: &str| -> Vec<Value> {
        let characters: Vec<char> = text.chars().collect();
        let frame = |piece: String| match request["raw"] == true {
            true => json!({"response": piece, "done": false}),
            false => json!({"message": {field: piece}, "done": false}),
        };
        characters.chunks(3).map(|piece| frame(String::from_iter(piece))).collect()
    };
    let mut frames = [pieces("thinking", &reply.thinking), pieces("content", &reply.text)].concat();
    for (name, arguments) in &reply.calls {
        frames.push(json!({"message": {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}}));
    }
    if !reply.cut {
        let tokens = json!([request["messages"], request["tools"]]).to_string().len() / 4;
        frames.push(json!({"message": {"content": ""}, "done": true, "done_reason": reply.done_reason.unwrap_or("stop"),
            "prompt_eval_count": tokens, "eval_count": 9, "prompt_eval_duration": 100_000_000, "eval_duration": 100_000_000,
            "load_duration": 1_000_000, "total_duration": 300_000_000}));
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n")?;
    for frame in frames.iter().map(|frame| format!("{frame}\n")) {
        stream.write_all(format!("{:x}\r\n{frame}\r\n", frame.len()).as_bytes())?;
        std::thread::sleep(reply.pause);
    }
    stream.write_all(if reply.cut { b"" } else { b"0\r\n\r\n" })
}
