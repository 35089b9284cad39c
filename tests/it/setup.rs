//! Getting Ollama and a model: `space setup`, `space models`, and the first run.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::support::*;

const SUCCESS: &str = "{\"status\":\"pulling 1\",\"total\":9}\n{\"status\":\"success\"}\n";
const DEFAULT: &str = "qwen3:4b-instruct-2507-q4_K_M";
const NO_LIBRARY: &str = "{\"error\":\"pull model manifest: no route to host\"}\n";
/// Stands in for `ollama serve`.
const OLLAMA: &str = r#"
import http.server, json, os
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, version="fake-" + os.environ["OLLAMA_NO_CLOUD"], models=[{"name": name} for name in pulled])
    def do_POST(self):
        model = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        if self.path == "/api/pull":
            pulled.append(model)
        if model not in pulled:
            return self.send(404, error=f"model '{model}' not found")
        self.send(200, status="success", capabilities=["completion", "tools"], message={"content": model}, done=True)
    def send(self, code, **answer):
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode() + b"\n")
pulled = []
http.server.HTTPServer(("127.0.0.1", int(os.environ["OLLAMA_HOST"].split(":")[-1])), Handler).serve_forever()
"#;

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The bodies sent to a path.
fn sent(world: &World, path: &str) -> Vec<String> {
    let state = world.model.state();
    let requests = state.fetched.iter().filter(|(fetched, _)| fetched == path);
    requests.map(|(_, request)| request.split_once("\r\n\r\n").unwrap().1.to_owned()).collect()
}

fn last_create(world: &World) -> Value {
    serde_json::from_str(sent(world, "/api/create").last().unwrap()).unwrap()
}

fn gguf(pre_tokenizer: &str) -> Vec<u8> {
    gguf_with(&[("tokenizer.ggml.pre", pre_tokenizer), ("tokenizer.chat_template", "<|im_start|>")])
}

fn gguf_with(settings: &[(&str, &str)]) -> Vec<u8> {
    let string = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let count = settings.len() as u64;
    let mut bytes = [&b"GGUF"[..], &3u32.to_le_bytes(), &0u64.to_le_bytes(), &count.to_le_bytes()].concat();
    for (key, value) in settings {
        bytes.extend([string(key), 8u32.to_le_bytes().into(), string(value)].concat());
    }
    bytes.resize(bytes.len().next_multiple_of(32), 0);
    [bytes, b"tensors".into()].concat()
}

/// Lets the scripted Ollama take these files and create a model that has no tools.
fn accept_import(world: &World, files: &[&[u8]]) {
    for file in files {
        world.model.page(&format!("/api/blobs/sha256:{}", sha256(file)), 200, &[], "");
    }
    world.model.page("/api/create", 200, &[], SUCCESS);
    world.model.state().show["capabilities"] = json!(["completion"]);
}

/// Serves one folder of a Hugging Face repository.
pub fn publish(world: &mut World, repository: &str, folder: &str, files: &[(&str, &[u8])]) {
    let escaped = |path: String| url::Url::parse(&world.model.url).unwrap().join(&path).unwrap().path().to_owned();
    let mut listing = Vec::new();
    for (name, content) in files {
        let path = format!("{folder}/{name}").trim_start_matches('/').to_owned();
        world.model.page(&escaped(format!("/{repository}/resolve/main/{path}")), 200, &[], content);
        listing.push(json!({"type": "file", "path": path, "size": content.len(), "lfs": {"oid": sha256(content)}}));
    }
    let tree = escaped(format!("/api/models/{repository}/tree/main/{folder}"));
    world.model.page(tree.trim_end_matches('/'), 200, &[], json!(listing).to_string());
    world.env.insert("HF_ENDPOINT".into(), world.model.url.clone());
}

/// A world whose `PATH` has no Ollama and no micromamba, and whose server is stopped at the end.
struct Machine {
    world: World,
    port: String,
}

impl Machine {
    fn new() -> Self {
        let mut world = World::new();
        let bin = world.root.join("bin");
        std::fs::create_dir(&bin).unwrap();
        let python = world.command("python3").args(["-c", "import sys; print(sys.executable)"]).output().unwrap();
        let found =
            world.command("sh").args(["-c", "for p in tar gzip zstd; do command -v $p; done"]).output().unwrap();
        for path in Run::from(found).stdout.lines().map(PathBuf::from) {
            std::os::unix::fs::symlink(&path, bin.join(path.file_name().unwrap())).unwrap();
        }
        world.env.insert("PATH".into(), bin.to_str().unwrap().into());
        world.user_file("config.toml", format!("[setup]\nollama_release = '{}/release'", world.model.url));
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let machine = Self { world, port };
        let server = machine.world.write(machine.world.root.join("serve.py"), OLLAMA);
        let start = format!("exec '{}' '{}'", Run::from(python).ok().trim(), server.display());
        machine.program("build/bin/ollama", &start);
        // So that an AMD card of this machine's changes nothing.
        machine.program("bin/nvidia-smi", "");
        machine
    }

    fn program(&self, path: &str, script: &str) {
        let path = self.world.write(self.world.root.join(path), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// tar goes by an archive's content, so one gzip file serves under every name.
    fn release(&self, checksum: Option<&str>) {
        let archive = self.world.command("tar").args(["-czf", "-", "-C", "../build", "bin"]).output().unwrap().stdout;
        let mut sums = String::new();
        for name in ["ollama-linux-amd64.tar.zst", "ollama-linux-arm64.tar.zst", "ollama-darwin.tgz"] {
            self.world.model.page(&format!("/release/{name}"), 302, &[("Location", "/stored")], "");
            sums += &format!("{}  ./{name}\n", checksum.map_or_else(|| sha256(&archive), String::from));
        }
        self.world.model.page("/stored", 200, &[], archive);
        self.world.model.page("/release/sha256sum.txt", 200, &[], sums);
        if !self.world.root.join("bin/zstd").exists() {
            self.program("bin/zstd", "exit 1");
        }
    }

    fn setup(&self, flags: &[&str]) -> Run {
        self.world.space(&[&["setup", "--server-only", "--port", &self.port], flags].concat())
    }

    fn stop(&self) {
        let file = self.world.data.join("ollama/server.pid");
        if let Some(id) = self.world.read(&file) {
            self.world.command("/bin/sh").args(["-c", &format!("kill {id}")]).status().unwrap();
            std::fs::remove_file(file).unwrap();
            assert!(soon(|| std::net::TcpStream::connect(format!("127.0.0.1:{}", self.port)).is_err()));
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.stop();
    }
}

#[test]
fn the_official_build_is_installed_only_with_consent_and_started_again_without() {
    let machine = Machine::new();
    machine.release(None);
    machine.setup(&[]).exits(1).says("--yes");
    assert!(machine.world.model.state().fetched.is_empty());
    machine.setup(&["--yes"]).exits(0).says("Ollama fake-1 is ready");
    machine.stop();
    machine.setup(&[]).exits(0).says("Ollama fake-1 is ready");
    assert_eq!(sent(&machine.world, "/stored").len(), 1);
}

#[test]
fn a_build_with_another_checksum_is_never_unpacked() {
    let machine = Machine::new();
    machine.release(Some(&"0".repeat(64)));
    machine.setup(&["--yes"]).exits(1).says("checksum");
    assert!(!machine.world.data.join("ollama/program").exists());
}

#[test]
fn micromamba_is_tried_first_and_its_failure_is_not_the_end() {
    let machine = Machine::new();
    machine.release(None);
    machine.program("bin/micromamba", "echo \"no luck with $*\" >&2; exit 1");
    machine.setup(&["--yes"]).exits(0).says("--channel conda-forge").says("Trying the official build");
}

#[test]
fn an_installed_ollama_that_fails_to_start_is_quoted() {
    let machine = Machine::new();
    machine.program("bin/ollama", "echo 'Error: no space left' >&2; exit 1");
    machine.setup(&[]).exits(1).says("ollama serve");
    machine.setup(&["--yes"]).exits(1).says("no space left").says("server.log");
}

#[test]
fn nothing_is_started_for_an_address_that_the_user_set() {
    let mut machine = Machine::new();
    machine.program("bin/ollama", "exit 1");
    machine.world.env.insert("OLLAMA_HOST".into(), format!("127.0.0.1:{}", machine.port));
    machine.world.space(&["setup", "--yes"]).exits(1).says(&machine.port).says("OLLAMA_HOST");
    assert!(!machine.world.data.join("ollama").exists());
}

/// In a network of its own, where the usual port is free.
#[cfg(target_os = "linux")]
#[test]
fn the_run_script_takes_an_empty_home_to_an_answer() {
    const LOOPBACK_UP: &str =
        "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))";
    let machine = Machine::new();
    let world = &machine.world;
    std::fs::remove_dir_all(&world.home).unwrap();
    std::fs::create_dir(&world.home).unwrap();
    let built = json!({"executable": BINARY});
    machine.program("bin/cargo", &format!("if [ $1 = --version ]; then echo cargo 1.100.0; else echo '{built}'; fi"));
    machine.program("bin/micromamba", "while [ $1 != --prefix ]; do shift; done; cp -R ../build \"$2\"");
    let programs = "for p in unshare sh bash cc dirname sed cut sort head cp cat; do \
        ln -s $(command -v $p) ../bin; done; ln -s $(python3 -c 'import sys; print(sys.executable)') ../bin/python3";
    world.command("/bin/sh").env("PATH", std::env::var("PATH").unwrap()).args(["-c", programs]).status().unwrap();
    let line = r#"python3 -c "$1" || exit; "$0/scripts/run" ask --yes Hi.; kill "$(cat "$2/ollama/server.pid")""#;
    let mut command = world.command("unshare");
    command.env_remove("OLLAMA_HOST");
    command.args(["--map-root-user", "--net", "sh", "-c", line, env!("CARGO_MANIFEST_DIR"), LOOPBACK_UP]);
    let run = Run::from(command.arg(&world.data).output().unwrap());
    let _ = std::fs::remove_file(world.data.join("ollama/server.pid"));
    assert_eq!(run.ok().trim(), DEFAULT);
}

/// Has no model that is fit to be the default.
fn with_a_small_model() -> World {
    let world = World::new();
    world.model.state().show["model_info"]["general.parameter_count"] = 1_700_000_000.into();
    world
}

#[test]
fn a_suitable_installed_model_is_preferred_to_a_download() {
    let world = World::new();
    let models = json!([{"name": "huge:9t", "size": 1u64 << 50}, {"name": "far:cloud"}, {"name": MODEL}]);
    world.model.page("/api/tags", 200, &[], json!({"models": models}).to_string());
    world.space(&["setup"]).exits(0).says("with scripted:7b");
    assert_eq!(world.read(world.config.join("config.toml")), None);
    world.space(&["setup", "--yes"]).exits(0);
    assert_eq!(world.read(world.config.join("config.toml")).unwrap(), format!("model = \"{MODEL}\"\n"));
    assert!(!world.model.was_fetched("/api/pull"));
}

#[test]
fn the_servers_version_is_checked_before_any_download() {
    let mut world = with_a_small_model();
    publish(&mut world, "some/model", "", &[("model.safetensors", b"weights"), ("config.json", b"{}")]);
    world.model.page("/api/version", 200, &[], r#"{"version": "0.9.6"}"#);
    for command in [&["setup", "--yes"][..], &["models", "pull", "a:1b"], &["models", "import", "some/model"]] {
        world.space(command).exits(1).says("Ollama 0.9.6 is too old");
    }
    world.model.page("/api/version", 200, &[], r#"{"version": "0.34.1-rc0"}"#);
    world.space(&["models", "import", "some/model"]).exits(1).says("no longer converts");
    assert!(!world.model.state().fetched.iter().any(|(path, _)| path.contains("resolve") || path == "/api/pull"));
    let refusal = r#"{"error": "pull model manifest: 412: The model requires a newer version of Ollama."}"#;
    world.model.page("/api/pull", 200, &[], refusal);
    world.space(&["models", "pull", "new:1b"]).exits(1).says("update it from");
}

#[rstest::rstest]
fn the_stand_in_is_a_file_that_every_ollama_takes(#[values("0.24.0", "0.40.0")] version: &str) {
    let (mut world, model) = (World::new(), gguf("smollm"));
    publish(&mut world, "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF", "", &[("smollm2-q4_k_m.gguf", &model)]);
    accept_import(&world, &[&model]);
    world.model.page("/api/version", 200, &[], json!({"version": version}).to_string());
    world.model.page("/api/tags", 200, &[], r#"{"models": []}"#);
    world.model.page("/api/pull", 200, &[], NO_LIBRARY);
    world.space(&["setup", "--yes"]).exits(0).says("with smollm2-1.7b-instruct.");
    assert!(sent(&world, "/api/create").iter().all(|request| !request.contains("quantize")));
}

#[test]
fn ask_says_why_it_waits_for_its_input_and_still_takes_it() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;
    let world = World::new();
    let mut command = world.command(BINARY);
    command.args(["ask", "Hi.", "--model", MODEL]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut space = command.spawn().unwrap();
    let mut said = BufReader::new(space.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().contains("standard input"));
    space.stdin.take().unwrap().write_all(b"PELICAN").unwrap();
    assert!(space.wait().unwrap().success());
    assert!(text_of(&world.model.requests()[0]).contains("PELICAN"));
}

#[test]
fn the_default_model_is_pulled_only_with_consent() {
    let world = with_a_small_model();
    world.model.page("/api/pull", 200, &[], SUCCESS);
    world.space(&["setup"]).exits(1).says(&format!("space models pull {DEFAULT}"));
    assert!(!world.model.was_fetched("/api/pull"));
    world.space(&["setup", "--yes"]).exits(0).says(&format!("with {DEFAULT}"));
    assert_eq!(sent(&world, "/api/pull"), [json!({"model": DEFAULT}).to_string()]);
}

#[test]
fn an_installed_model_replaces_the_default_but_never_a_named_one() {
    let world = with_a_small_model();
    let config = world.user_file("config.toml", "bell = false # mine\n");
    world.model.page("/api/pull", 200, &[], NO_LIBRARY);
    world.space(&["setup", "--yes", "--model", "scripted:8b"]).exits(1).says("no route").says("--model scripted:7b");
    assert_eq!(world.read(&config).unwrap(), "bell = false # mine\n");
    world.space(&["setup", "--yes"]).exits(0);
    assert_eq!(world.read(&config).unwrap(), format!("bell = false # mine\nmodel = \"{MODEL}\"\n"));
    assert!(world.space(&["models", "list"]).ok().starts_with("* scripted:7b"));
}

#[test]
fn with_no_library_and_no_model_a_stand_in_is_imported_and_repaired() {
    let mut world = World::new();
    let steps = json!([{"type": "Digits", "individual_digits": true}, {"type": "ByteLevel"}]);
    let tokenizer = json!({"pre_tokenizer": {"pretokenizers": steps}}).to_string();
    let files: [(&str, &[u8]); 4] = [
        ("model.safetensors", b"weights"),
        ("config.json", b"{}"),
        ("tokenizer.json", tokenizer.as_bytes()),
        ("tokenizer_config.json", br#"{"chat_template": "<|im_start|>"}"#),
    ];
    publish(&mut world, "HuggingFaceTB/SmolLM2-1.7B-Instruct", "", &files);
    let repaired = gguf_with(&[
        ("tokenizer.ggml.pre", "smollm"),
        ("space.filler", " "),
        ("tokenizer.chat_template", "<|im_start|>"),
    ]);
    accept_import(&world, &[&files.map(|file| file.1)[..], &[&repaired]].concat());
    world.model.page("/api/tags", 200, &[], r#"{"models": []}"#);
    world.model.page("/api/pull", 200, &[], NO_LIBRARY);
    let converted = world.write(world.root.join("blob"), gguf("default"));
    world.model.state().show["modelfile"] = format!("# A comment\nFROM {}\n", converted.display()).into();
    world.model.state().show["model_info"] = json!({"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "default"});

    world.space(&["setup", "--yes"]).exits(0).says("weak stand-in");
    let created = last_create(&world);
    assert_eq!(created["files"], json!({"model.gguf": format!("sha256:{}", sha256(&repaired))}));
    assert!(created["template"].as_str().unwrap().contains(".ToolCalls"));
    assert_eq!(world.read(world.config.join("config.toml")).unwrap(), "model = \"smollm2-1.7b-instruct\"\n");
    assert_eq!(world.data.join("downloads").read_dir().unwrap().count(), 0);

    // As with a server on another machine.
    std::fs::remove_file(converted).unwrap();
    world.space(&["models", "import", "HuggingFaceTB/SmolLM2-1.7B-Instruct"]).exits(0).says("answer worse");
}

#[test]
fn a_gguf_file_is_imported_under_a_name_that_ollama_accepts() {
    let world = World::new();
    accept_import(&world, &[&gguf("qwen2")]);
    world.write("Mön Model (1).GGUF", gguf("qwen2"));
    assert_eq!(world.space(&["models", "import", "Mön Model (1).GGUF"]).ok(), "m-n-model-1\n");
    assert_eq!(last_create(&world)["model"], "m-n-model-1");
    world.space(&["models", "import", "Mön Model (1).GGUF", "--name", MODEL]).exits(1).says("already");
}

#[test]
fn a_file_that_ollama_lacks_is_uploaded_and_a_refusal_is_quoted() {
    let (world, model) = (World::new(), gguf("qwen2"));
    let blob = format!("/api/blobs/sha256:{}", sha256(&model));
    world.write("m.gguf", &model);
    world.model.page(&blob, 500, &[], r#"{"error": "no space left"}"#);
    world.space(&["models", "import", "m.gguf"]).exits(1).says("no space left");
    assert_eq!(sent(&world, &blob), ["".into(), String::from_utf8_lossy(&model)]);
    assert!(world.model.state().fetched.last().unwrap().1.starts_with("DELETE /api/delete"));
}

#[test]
fn models_are_managed_at_the_address_that_turns_use() {
    let (world, other) = (World::new(), World::new());
    world.user_file("config.toml", format!("[endpoints.ollama]\naddress = '{}'", other.model.url));
    let model =
        json!({"name": "far:1b", "size": 5_000_000, "details": {"parameter_size": "1B", "quantization_level": "Q8_0"}});
    other.model.page("/api/tags", 200, &[], json!({"models": [model]}).to_string());
    other.model.page("/api/pull", 200, &[], SUCCESS);
    assert_eq!(world.space(&["models", "list"]).ok(), "  far:1b      5 MB  1B Q8_0\n");
    world.space(&["models", "pull", "small:1b"]).exits(0);
    assert!(world.model.state().fetched.is_empty());
}

#[test]
fn what_cannot_be_imported_is_explained() {
    let mut world = World::new();
    publish(&mut world, "some/model", "", &[("README.md", b"Hi")]);
    world.write("page.gguf", "<html>");
    world.space(&["models", "import", "page.gguf"]).exits(1).says("not a whole GGUF file");
    world.space(&["models", "import", "models/typo.gguf"]).exits(1).says("no file or folder");
    world.space(&["models", "import", "some/model"]).exits(1).says("neither");
    world.space(&["models", "import", "some/other"]).exits(1).says("HF_TOKEN");
    world.user_file("config.toml", "offline = true");
    world.space(&["models", "import", "some/model"]).exits(1).says("offline");
    assert!(!world.model.was_fetched("/api/create"));
}

#[test]
fn a_broken_download_resumes_and_a_wrong_one_is_discarded() {
    let (mut world, model) = (World::new(), gguf("qwen2"));
    publish(&mut world, "some/model", "", &[("m.gguf", &model)]);
    accept_import(&world, &[&model]);
    world.model.page("/some/model/resolve/main/m.gguf", 206, &[], &model[10..]);
    let partial = world.write(world.data.join("downloads/some--model/m.gguf.partial"), [0; 10]);
    world.space(&["models", "import", "some/model"]).exits(1).says("checksum");
    assert!(!partial.exists());
    world.write(partial, &model[..10]);
    world.space(&["models", "import", "https://huggingface.co/some/model/blob/main/m.gguf"]).exits(0);
    assert!(world.model.state().fetched.iter().any(|(_, request)| request.contains("range: bytes=10-")));
}

#[test]
fn a_pull_that_is_cut_short_fails_and_a_cloud_model_needs_consent() {
    let world = World::new();
    world.model.page("/api/pull", 200, &[], "{\"status\":\"pulling manifest\"}\n");
    world.space(&["models", "pull", "big:120b-Cloud", "--yes"]).exits(1).says("allow_cloud");
    assert!(!world.model.was_fetched("/api/pull"));
    world.space(&["models", "pull", "small:1b"]).exits(1).says("before it was done");
    world.model.page("/api/pull", 200, &[], SUCCESS);
    world.user_file("config.toml", "allow_cloud = true");
    world.space(&["models", "pull", "big:120b-Cloud"]).exits(0);
}

#[test]
fn ask_sets_up_only_what_is_missing() {
    let world = with_a_small_model();
    world.ask([say("Fine.")], &["--yes"]).exits(0);
    let paths = Vec::from_iter(world.model.state().fetched.iter().map(|(path, _)| path.clone()));
    assert_eq!(paths, ["/api/show", "/api/chat"]);

    // Like Ollama, this provider describes only the model that is installed.
    let describe = format!(
        "describe = function(model) if model == '{MODEL}' then return {{ family = 'x' }} end \
         return nil, {{ kind = 'missing_model', message = 'none such' }} end"
    );
    let chat =
        "chat = function(request, emit) emit({ type = 'text', text = request.model }) emit({ type = 'done' }) end";
    world.user_file("providers/ollama.lua", format!("return {{ default_model = 'qwen3:4b', {describe}, {chat} }}"));
    world.model.page("/api/pull", 200, &[], NO_LIBRARY);
    world.space(&["ask", "Hi."]).exits(1).says("none such");
    assert!(!world.model.was_fetched("/api/pull"));
    assert_eq!(world.space(&["ask", "Hi.", "--yes"]).ok().trim(), MODEL);
    assert_eq!(world.space(&["ask", "Hi."]).ok().trim(), MODEL);
}

#[test]
fn doctor_names_each_problem_and_goes_on() {
    let world = World::new();
    let doctor = world.space(&["doctor", "--model", MODEL, "--window", "6000"]);
    doctor.exits(0).says("Ollama 0.24.0").says("sandbox").says("6000 tokens");
    world.user_file("tools/broken.lua", "return {");
    world.model.page("/api/tags", 200, &[], json!({"models": [{"name": MODEL, "size": 1u64 << 50}]}).to_string());
    world.model.page("/api/ps", 200, &[], json!({"models": [{"name": MODEL, "size": 10, "size_vram": 4}]}).to_string());
    world.space(&["doctor", "--model", MODEL]).exits(0).says("broken.lua:1").says("too much").says("only 40%");

    world.model.page("/api/version", 200, &[], "<html>");
    let findings: Vec<Value> = serde_json::from_str(&world.space(&["doctor", "--json"]).exits(1).stdout).unwrap();
    assert!(findings.iter().any(|finding| finding["check"] == "server" && finding["status"] == "problem"));
    assert!(findings.iter().any(|finding| finding["check"] == "sandbox"));
    world.user_file("config.toml", "modle = 'x'");
    world.space(&["doctor"]).exits(1).says("config.toml:1");
    assert!(world.model.requests().is_empty());
}

#[test]
fn bench_reports_the_servers_counts_for_prompts_that_share_no_cache() {
    let world = World::new();
    world.model.page("/api/ps", 200, &[], json!({"models": [{"name": MODEL, "size": 10, "size_vram": 4}]}).to_string());
    let figures: Value = serde_json::from_str(&world.space(&["bench", "--json", "--model", MODEL]).ok()).unwrap();
    let wanted = ["write_tokens_per_second", "memory_bytes", "vram_bytes"].map(|name| figures[name].as_f64());
    assert_eq!(wanted, [Some(90.0), Some(6.0), Some(4.0)]);
    let requests = world.model.requests();
    assert!(requests.iter().all(|request| request["options"]["num_ctx"] == figures["window"]));
    assert_ne!(text_of(&requests[0])[..1], text_of(&requests[1])[..1]);
    world.model.script([Reply { cut: true, ..say("Half") }]);
    world.space(&["bench", "--model", MODEL]).exits(1).says("try again");
}

#[test]
fn the_run_script_starts_what_cargo_built_in_the_callers_folder() {
    let mut machine = Machine::new();
    let cargo = |version: &str| {
        let built = json!({"executable": machine.world.root.join("built here")});
        format!(
            "if [ $1 = --version ]; then echo cargo {version}; else cat; pwd > \"$HOME/built-in\"; echo '{built}'; fi"
        )
    };
    let (old, new) = (cargo("1.9.0"), cargo("1.100.0"));
    machine.program("built here", r#"printf '%s|' "$PWD" "$@"; cat; exit 3"#);
    machine.program("bin/rustup", "exit 1");
    let path = format!("{}:{}", machine.world.env["PATH"], std::env::var("PATH").unwrap());
    machine.world.env.insert("PATH".into(), path);
    let run = || {
        let line = format!("printf piped | '{}/scripts/run' ask 'two words'", env!("CARGO_MANIFEST_DIR"));
        Run::from(machine.world.command("sh").args(["-c", &line]).output().unwrap())
    };
    machine.program("bin/cargo", &old);
    run().exits(1).says("rustup toolchain install");
    machine.program("bin/cargo", &new);
    assert_eq!(run().exits(3).stdout, format!("{}|ask|two words|piped", machine.world.project.display()));
    assert_eq!(machine.world.read(machine.world.home.join("built-in")).unwrap().trim(), env!("CARGO_MANIFEST_DIR"));
}

#[test]
fn the_tui_offers_a_choice_of_installed_models_when_it_opens() {
    let world = World::new();
    world.model.page(
        "/api/tags",
        200,
        &[],
        r#"{"models": [{"name": "a:1b"}, {"name": "space-import:1"}, {"name": "b:2b"}]}"#,
    );
    let describe = "describe = function(model) return model ~= 'qwen3:4b' and { family = 'x' } or nil, \
        { kind = 'missing_model', message = 'none such' } end";
    world.user_file(
        "providers/ollama.lua",
        format!("return {{ default_model = 'qwen3:4b', chat = print, {describe} }}"),
    );
    let terminal = world.terminal(&[BINARY, "start"]);
    terminal.shows("2  b:2b").answer("2").press(&["Enter"]).is_idle();
    assert_eq!(world.read(world.config.join("config.toml")).unwrap(), "model = \"b:2b\"\n");
    assert!(!world.model.was_fetched("/api/pull"));
}
