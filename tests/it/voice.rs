//! Voices, speech and dictation, with shell commands in place of Piper, the speakers and the microphone.

use crate::setup::publish;
use crate::support::*;

/// The "sound" is a header's worth of padding, and then the text.
const ENGINE: &str = "[modules.piper]\ncommand = ['sh', '-c', '{ printf %44s \"\"; cat; echo; } > \"$0\"', '{file}']\n";

fn spoken(world: &World, file: &str) -> Vec<String> {
    world.read(file).unwrap_or_default().lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_text_reaches_the_engine_as_text_and_needs_no_approval() {
    let world = World::new();
    world.user_file("config.toml", ENGINE);
    let text = "--help $(touch x) 100% {file} größe";
    let run = world.space(&["voices", "say", "--output", "out put.wav", "--plan", "--", text]).exits(0);
    assert_eq!((spoken(&world, "out put.wav"), run.stderr), (vec![text.to_owned()], String::new()));
    world.space(&["voices", "say", " "]).exits(2);
}

#[test]
fn the_engine_is_a_module_that_the_user_can_swap_within_its_ceiling() {
    let world = World::new();
    world.user_file("config.toml", "[voice]\nengine = 'mine'\nname = 'deep'");
    let body = "synthesize = function(request)\n\
        space.process.run({ 'tee', request.file }, { unconfined = true, stdin = request.voice:rep(20) })\nend }";
    world.user_file("speech/mine.lua", format!("return {{ risk = 'external', {body}"));
    world.space(&["voices", "say", "Hi", "--output", "out.wav"]).exits(0);
    assert_eq!(spoken(&world, "out.wav"), ["deep".repeat(20)]);
    world.user_file("speech/mine.lua", format!("return {{ risk = 'shell', {body}"));
    world.space(&["voices", "say", "Hi", "--output", "out.wav"]).exits(1).says("external");
}

#[test]
fn what_is_missing_is_named_with_its_cure() {
    let mut world = World::new();
    world.env.insert("PATH".into(), world.root.to_str().unwrap().into());
    world.space(&["voices", "say", "Hi"]).exits(1).says("space voices install en_GB-alan-medium");
    world.write("my voice.onnx", "model");
    world.space(&["voices", "install", "my voice.onnx"]).exits(1).says("my voice.onnx.json");
    world.write("my voice.onnx.json", "{}");
    world.space(&["voices", "install", "my voice.onnx"]).exits(0).says("needs Piper");
    world.space(&["voices", "list"]).exits(0).says("* my voice");
    world.space(&["voices", "say", "Hi"]).exits(1).says("Piper is not installed");
    world.user_file("config.toml", "[modules.piper]\ncommand = ['/bin/sh', '-c', 'printf %99s x > \"$0\"', '{file}']");
    world.space(&["voices", "say", "Hi"]).exits(1).says("no program to play");
    world.user_file("config.toml", "[modules.piper]\ncommand = 'say'");
    world.space(&["voices", "say", "Hi"]).exits(1).says("list of words");
}

#[test]
fn a_voice_is_downloaded_by_its_name() {
    let mut world = World::new();
    let files: [(&str, &[u8]); 2] = [("pt_PT-tugão-medium.onnx", b"model"), ("pt_PT-tugão-medium.onnx.json", b"{}")];
    publish(&mut world, "rhasspy/piper-voices", "pt/pt_PT/tugão/medium", &files);
    world.user_file("config.toml", ENGINE);
    world.space(&["voices", "install", "pt_PT-tugão-medium"]).exits(0);
    let voices: Vec<Value> = serde_json::from_str(&world.space(&["voices", "list", "--json"]).ok()).unwrap();
    assert_eq!(voices.last().unwrap(), &json!({"name": "pt_PT-tugão-medium", "description": "", "installed": true}));
    world.space(&["voices", "install", "pt_PT-nobody-low"]).exits(1).says("Check the spelling");
    world.space(&["voices", "install", "a_b-../..-c"]).exits(1).says("space voices list");
}

#[test]
fn ask_strips_the_tags_and_neither_speaks_nor_asks_for_them() {
    let world = World::new();
    world.user_file("config.toml", "voice.on = true");
    let reply = say("<speak>It is fine.</speak><detail>Write `<speak>` if a < b.</detail>");
    assert_eq!(world.ask([reply.clone()], &[]).ok(), "It is fine.\n\nWrite `<speak>` if a < b.\n");
    assert!(world.ask([reply], &["--json"]).events("speech").is_empty());
    assert!(!text_of(&world.model.requests()[0]).contains("<speak>"));
}
