//! Shell completions and the manual page.

use crate::support::*;

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let world = World::new();
    world.write("space.bash", world.space(&["completions", "bash"]).ok());
    let complete = |line: &str| {
        let script = r#"source ./space.bash; COMP_WORDS=(space "$@"); COMP_CWORD=$#
            _space space "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[*]}""#;
        Run::from(world.command("bash").args(["-c", script, "bash"]).args(line.split(' ')).output().unwrap()).ok()
    };
    assert_eq!(complete("se"), "sessions setup\n");
    assert_eq!(complete("b"), "bench\n");
    assert_eq!(complete("sessions ex"), "export\n");
    assert_eq!(complete("ask --allow"), "--allow-edit --allow-run\n");
    assert_eq!(complete("ask --tool-protocol f"), "fence\n");
}

#[test]
fn every_shell_gets_a_script_and_any_other_the_list() {
    let world = World::new();
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        world.space(&["completions", shell]).exits(0).says("allow-edit");
    }
    // zsh finds the command only where it is the first word.
    assert!(!world.space(&["completions", "zsh"]).ok().contains("space-command-$line[2]"));
    world.space(&["completions", "csh"]).exits(2).says("bash, elvish, fish, powershell, zsh");
    world.space(&["completions"]).exits(2).says("SHELL");
}

#[test]
fn one_manual_page_describes_every_command() {
    let page = World::new().space(&["completions", "--man"]).ok();
    assert_eq!(page.matches("\n.TH space 1").count(), 1);
    for text in [r"\fBspace sessions export\fR", r"\-\-server\-only", r"\-\-allow\-edit", "EXIT STATUS"] {
        assert!(page.contains(text), "no {text} in {page}");
    }
    assert!(!page.contains("space bridge"));
}

#[test]
fn a_misspelt_command_is_named_and_a_word_stays_a_prompt() {
    let world = World::new();
    world.space(&["doctr"]).exits(2).says("did you mean `space doctor`?");
    world.space(&["session", "list"]).exits(2).says("did you mean `space sessions list`?");
    for prompt in [&["hello"][..], &["task"], &["session", "cookies", "expire"]] {
        world.space(prompt).says("the TUI needs a terminal");
    }
}

#[test]
fn a_sentence_that_starts_with_a_dash_is_a_prompt_and_an_unknown_flag_is_not() {
    let world = World::new();
    for prompt in ["--mask takes no hex", "- one thing\n- another"] {
        world.model.script([say("Yes.")]);
        world.space(&["ask", prompt, "--model", MODEL]).ok();
        assert!(text_of(world.model.requests().last().unwrap()).contains(prompt));
    }
    world.space(&["ask", "--mask", "no such flag here"]).exits(2).says("--mask");
}
