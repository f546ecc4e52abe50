//! `saga init --claude`, and its undo.

use serde_json::{Value, json};

use super::{AWKWARD_NAME, edit, put_saga_on_path, saga, send};
use crate::support::{Ran, Sandbox};

const INSTALL: &str = "init --claude";
const UNDO: &str = "init --claude --undo";
const SETTINGS: &str = ".claude/settings.json";
const SERVERS: &str = ".mcp.json";
const OWN_SETTINGS: &str = "{\r\n\t\"env\": {\"MINE\": \"1\"}, \"hooks\": {\"Stop\": [],\r\n\
    \"PreToolUse\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}]}}";
const OWN_SERVERS: &str = r#"{"mcpServers":{"docs":{"command":"docs"}}}"#;

fn with_own_settings() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, OWN_SETTINGS);
    sandbox.write(SERVERS, OWN_SERVERS);
    sandbox.commit_all("Settings");
    sandbox
}

fn parsed(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

#[track_caller]
fn assert_clean(sandbox: &Sandbox) {
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_set_up_adds_to_the_users_settings_and_can_be_repeated() {
    let sandbox = with_own_settings();
    put_saga_on_path(&sandbox);
    saga(&sandbox, INSTALL).ok();
    let (settings, servers) = (parsed(&sandbox, SETTINGS), parsed(&sandbox, SERVERS));
    let hooks = settings["hooks"]["PreToolUse"].as_array().unwrap();
    let commands: Vec<_> = hooks.iter().map(|entry| &entry["hooks"][0]["command"]).collect();
    assert_eq!(commands, ["lint", "saga hook --installed"]);
    assert_eq!(settings["env"]["MINE"], "1");
    let both = json!({"docs": {"command": "docs"}, "saga": {"command": "saga", "args": ["mcp"]}});
    assert_eq!(servers["mcpServers"], both);

    sandbox.commit_all("Set up");
    assert_eq!(sandbox.json(&["init", "--claude"])["changed"].as_array().map_or(0, Vec::len), 0);
    assert_clean(&sandbox);
}

#[test]
fn the_undo_after_two_set_ups_restores_every_byte() {
    let sandbox = with_own_settings();
    saga(&sandbox, INSTALL).ok();
    // The second set-up writes another command.
    put_saga_on_path(&sandbox);
    for line in [INSTALL, UNDO, UNDO] {
        saga(&sandbox, line).ok();
    }
    assert_eq!([sandbox.read(SETTINGS), sandbox.read(SERVERS)], [OWN_SETTINGS, OWN_SERVERS]);
    assert_clean(&sandbox);
}

#[test]
fn the_undo_removes_the_files_and_folders_that_were_not_there() {
    let sandbox = Sandbox::new();
    for line in [INSTALL, INSTALL, UNDO] {
        saga(&sandbox, line).ok();
    }
    assert!(!sandbox.root.join(".claude").exists());
    assert_clean(&sandbox);
}

#[test]
fn the_undo_keeps_what_the_user_has_changed_since() {
    for repeats in [false, true] {
        let sandbox = Sandbox::new();
        saga(&sandbox, INSTALL).ok();
        let mut settings = parsed(&sandbox, SETTINGS);
        let own = json!({"hooks": [{"type": "command", "command": "chime"}]});
        settings["hooks"]["Stop"].as_array_mut().unwrap().push(own.clone());
        sandbox.write(SETTINGS, settings.to_string());
        sandbox.write(".claude/skills/saga-plan/SKILL.md", "Mine.\n");
        if repeats {
            saga(&sandbox, INSTALL).ok().says("is yours");
        }
        saga(&sandbox, UNDO).ok();
        assert_eq!(parsed(&sandbox, SETTINGS), json!({"hooks": {"Stop": [own]}}));
        assert_eq!(sandbox.read(".claude/skills/saga-plan/SKILL.md"), "Mine.\n");
    }
}

#[test]
fn a_saga_server_that_the_user_had_set_up_outlasts_the_undo() {
    let sandbox = Sandbox::new();
    let own = r#"{"mcpServers": {"saga": {"command": "my-saga", "args": ["mcp"]}}}"#;
    sandbox.write(SERVERS, own);
    for line in [INSTALL, INSTALL, UNDO, UNDO] {
        saga(&sandbox, line).ok();
        assert_eq!(sandbox.read(SERVERS), own);
    }
}

#[test]
fn a_clone_can_undo_a_set_up_that_was_committed() {
    let sandbox = with_own_settings();
    saga(&sandbox, INSTALL).ok();
    sandbox.commit_all("Set up");
    sandbox.git(&["clone", "-q", ".", "../clone"]);
    saga(&sandbox, "-C ../clone init --claude --undo").ok();
    assert_eq!(parsed(&sandbox, "../clone/.claude/settings.json")["env"], json!({"MINE": "1"}));
    assert!(!sandbox.scratch("clone/.claude/settings.json").contains("--installed"));
    assert!(!sandbox.scratch("clone/.mcp.json").contains("saga"));
}

#[test]
fn a_settings_file_that_does_not_parse_is_left_alone() {
    let sandbox = with_own_settings();
    for (file, text) in [
        (SERVERS, "{"),
        (SETTINGS, "{\"a\": 1,} // mine"),
        (SETTINGS, "[]"),
        (SETTINGS, r#"{"hooks": 1}"#),
    ] {
        sandbox.write(file, text);
        saga(&sandbox, INSTALL).exits(1).says(file).says("nothing was changed");
        assert_eq!(sandbox.read(file), text);
        sandbox.git(&["checkout", "-q", file]);
        assert_clean(&sandbox);
    }
}

#[test]
fn an_agent_cannot_undo_the_set_up() {
    let sandbox = Sandbox::new();
    saga(&sandbox, INSTALL).ok();
    let mut undo = sandbox.saga_command(&["init", "--claude", "--undo"]);
    Ran::of(undo.env("SAGA_AGENT", "a")).says("only a person");
    assert!(sandbox.read(SETTINGS).contains("--installed"));
}

#[test]
fn the_installed_command_denies_in_a_folder_with_an_awkward_name() {
    let sandbox = Sandbox::named(AWKWARD_NAME);
    saga(&sandbox, INSTALL).ok();
    saga(&sandbox, "mode discussion").ok();
    let settings = parsed(&sandbox, SETTINGS);
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    send(sandbox.command("sh").args(["-c", command]), &edit("README")).exits(2).says("discussion");
}
