//! `saga load`, with the events that a person's own Claude Code would send.

use serde_json::json;

use super::{hook, project_with, saga, tool};
use crate::support::{Ran, Sandbox};

fn load(sandbox: &Sandbox, args: &[&str]) {
    Ran::of(sandbox.saga_command(args).env("CLAUDE_CODE_SESSION_ID", "one")).ok().says("TaskList");
}

fn update(sandbox: &Sandbox, task: &str, status: &str) -> Ran {
    hook(sandbox, &tool("TaskUpdate", json!({"taskId": task, "status": status})))
}

fn complete(sandbox: &Sandbox, task: &str) -> Ran {
    hook(
        sandbox,
        &json!({"hook_event_name": "TaskCompleted", "session_id": "one", "task_id": task}),
    )
}

#[test]
fn status_follows_the_native_list_and_the_gate() {
    let sandbox = project_with(&["a", "b"]);
    load(&sandbox, &["load", "s", "--commit"]);
    update(&sandbox, "2", "in_progress").exits(2);
    update(&sandbox, "1", "deleted").exits(2);
    for status in ["in_progress", "pending", "pending", "in_progress", "in_progress"] {
        update(&sandbox, "1", status).ok();
        assert_eq!(sandbox.status_of("s/a"), status);
    }
    complete(&sandbox, "1").exits(2).says("test -f s-a.txt");
    sandbox.write("s-a.txt", "");
    complete(&sandbox, "1").ok();
    assert_eq!(sandbox.subjects("main").last().unwrap(), "task(s/a): a");
    update(&sandbox, "1", "pending").exits(2).says("saga reopen");
}

#[test]
fn the_sessions_own_tasks_stay_and_loading_again_doubles_nothing() {
    let sandbox = project_with(&["a"]);
    sandbox.write("../home/.claude/tasks/one/1.json", "{}");
    load(&sandbox, &["load", "s"]);
    load(&sandbox, &["load", "s"]);
    assert_eq!(std::fs::read_dir(sandbox.dir.join("home/.claude/tasks/one")).unwrap().count(), 2);
    complete(&sandbox, "1").ok();
    complete(&sandbox, "2").exits(2);
}

#[test]
fn completing_a_task_runs_no_gate_in_a_read_only_mode() {
    let sandbox = project_with(&["a"]);
    sandbox.write("s-a.txt", "");
    load(&sandbox, &["load", "s"]);
    saga(&sandbox, "mode discussion").ok();
    complete(&sandbox, "1").exits(2).says("discussion mode");
    assert_eq!(sandbox.status_of("s/a"), "pending");
}
