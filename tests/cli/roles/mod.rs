//! Agents, modes, and a person's own Claude Code.

mod agents;
mod bounds;
mod claude;
mod loaded;
mod modes;
mod setup;
mod transcripts;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, SAGA, Sandbox};

const AWKWARD_NAME: &str = "Zoë's \"new\" project";
const POLICY: &str = ".saga/tool-policy.yaml";

/// A project with the story `s` of these tasks, committed.
fn project_with(tasks: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.story("s", &[], tasks);
    sandbox.commit_all("Plan");
    sandbox
}

/// Runs saga with arguments that hold no spaces.
fn saga(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.saga(&line.split(' ').collect::<Vec<_>>())
}

fn put_saga_on_path(sandbox: &Sandbox) {
    std::os::unix::fs::symlink(SAGA, sandbox.dir.join("bin/saga")).unwrap();
}

fn mode(sandbox: &Sandbox) -> Value {
    sandbox.json(&["mode"])["mode"].clone()
}

fn hook(sandbox: &Sandbox, event: &Value) -> Ran {
    send(&mut sandbox.saga_command(&["hook"]), event)
}

fn send(command: &mut Command, event: &Value) -> Ran {
    Ran::with_input(command, event.to_string())
}

fn tool(name: &str, input: Value) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": "one", "tool_name": name, "tool_input": input})
}

fn shell(command: &str) -> Value {
    tool("Bash", json!({"command": command}))
}

fn edit(file: &str) -> Value {
    tool("Edit", json!({"file_path": file, "old_string": "a", "new_string": "b"}))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ruling {
    Passes,
    Asks,
    Refused,
}

#[track_caller]
fn ruling(ran: &Ran) -> Ruling {
    match ran.code {
        Some(0) if ran.out.is_empty() => Ruling::Passes,
        Some(0) if ran.json()["hookSpecificOutput"]["permissionDecision"] == "ask" => Ruling::Asks,
        Some(2) if !ran.err.trim().is_empty() => Ruling::Refused,
        _ => panic!("no ruling: {ran:?}"),
    }
}

#[track_caller]
fn assert_all(sandbox: &Sandbox, expected: Ruling, events: &[Value]) {
    for event in events {
        let ran = hook(sandbox, event);
        assert_eq!(ruling(&ran), expected, "{event}\n{ran:?}");
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}
