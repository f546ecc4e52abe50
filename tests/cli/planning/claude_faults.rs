//! A Claude Code that misbehaves, played by a script.

use serde_json::{Value, json};

use super::{files, json, project_with, saga, task_commits};
use crate::support::Sandbox;

/// Shell functions for what the real program prints and does.
const PARTS: &str = r#"
echo started >> "$SCRATCH/starts"
list="$HOME/.claude/tasks/$SAGA_STORY_TASK_LIST_ID"
init() { echo '{"type":"system","subtype":"init","tools":["'"${1:-TaskUpdate}"'"]}'; }
hook() { echo '{"session_id":"x","cwd":"'"$PWD"'","hook_event_name":"'"$1"'","task_id":"'"$2"'"}' | saga hook; }
begin() { init; hook SessionStart; }
mark() { sed s/pending/completed/ "$list/$1.json" > "$SCRATCH/new"; mv "$SCRATCH/new" "$list/$1.json"; }
result() { echo '{"type":"result","subtype":"success","is_error":false,"total_cost_usd":0.25}'; }
"#;

fn project(tasks: &[&str], worker: Value, script: &str) -> Sandbox {
    let sandbox = project_with(tasks);
    sandbox.configure(json!({"worker": worker}));
    sandbox.script("claude", &format!("{PARTS}{script}"));
    sandbox
}

fn starts(sandbox: &Sandbox) -> usize {
    sandbox.scratch("starts").lines().count()
}

#[test]
fn absent_task_tools_or_hooks_are_named_and_nothing_loops() {
    for (script, what) in [("init Bash; sleep 600", "task tools"), ("init; result", "hooks")] {
        let sandbox = project(&["a"], json!({}), script);
        saga(&sandbox, "run s").exits(1).says(&format!("without its {what}"));
        assert_eq!(starts(&sandbox), 1);
    }
}

#[test]
fn a_program_that_does_not_start_is_quoted_and_not_tried_again() {
    let sandbox = project(&["a"], json!({}), "echo 'unknown option' >&2; exit 1");
    saga(&sandbox, "run s").exits(1).says("unknown option");
    assert_eq!(starts(&sandbox), 1);
}

#[test]
fn a_completion_that_no_hook_saw_is_gated_afterwards() {
    let script = "begin; touch s-a.txt; mark 1; mark 2; result";
    let sandbox = project(&["a", "b"], json!({}), script);
    saga(&sandbox, "run s").exits(3).says("test -f s-b.txt");
    assert_eq!([sandbox.status_of("s/a"), sandbox.status_of("s/b")], ["completed", "pending"]);
}

#[test]
fn deleting_the_native_list_loses_no_completion() {
    let script = r#"begin; touch s-a.txt; hook TaskCompleted 1; touch s-b.txt; hook TaskCompleted 2
        rm -r "$list"; result"#;
    let sandbox = project(&["a", "b"], json!({}), script);
    saga(&sandbox, "run s").ok();
    assert_eq!((task_commits(&sandbox, "main").len(), starts(&sandbox)), (2, 1));
}

#[test]
fn an_agent_that_hangs_after_its_result_is_ended_and_its_work_lands() {
    let sandbox = project(&["a"], json!({}), "begin; touch s-a.txt; mark 1; result; sleep 600");
    saga(&sandbox, "run s").ok();
    assert_eq!(task_commits(&sandbox, "main"), ["task(s/a): a"]);
}

#[test]
fn a_silent_agent_is_ended() {
    let sandbox = project(&["a"], json!({"maxSilence": 0.01, "maxAttempts": 1}), "init; sleep 600");
    saga(&sandbox, "run s").exits(3).says("printed nothing");
}

#[test]
fn a_broken_line_is_passed_over_and_kept_in_the_log() {
    let script = r#"begin; printf '{"type":"assist\377\n'; touch s-a.txt; mark 1; result"#;
    let sandbox = project(&["a"], json!({}), script);
    saga(&sandbox, "run s").ok();
    let broken = b"{\"type\":\"assist\xff\n";
    let logs = files(&sandbox.root.join(".git/saga/logs"));
    assert!(logs.values().any(|log| log.windows(broken.len()).any(|part| part == broken)));
    assert_eq!(json(&sandbox, "status")["spend"]["costUsd"], 0.25);
}

#[test]
fn a_result_with_no_final_newline_counts() {
    let script = r#"begin; touch s-a.txt; mark 1; printf %s "$(result)""#;
    let sandbox = project(&["a"], json!({}), script);
    saga(&sandbox, "run s").ok();
    assert_eq!(json(&sandbox, "status")["spend"]["costUsd"], 0.25);
}

#[test]
fn an_agent_that_makes_no_progress_stops_and_its_spend_adds_up_over_runs() {
    let sandbox = project(&["a"], json!({"maxCost": 1.0}), "begin; result");
    saga(&sandbox, "run s").exits(3).says("without completing a task");
    assert_eq!(starts(&sandbox), 3);
    saga(&sandbox, "run s").exits(3).says("worker.maxCost");
    assert_eq!(starts(&sandbox), 4);
}

#[test]
fn absent_hooks_are_named_also_when_the_agent_claims_a_task() {
    let sandbox = project(&["a", "b"], json!({}), "init; touch s-a.txt; mark 1; result");
    saga(&sandbox, "run s").says("without its hooks, so");
    assert_eq!(sandbox.status_of("s/a"), "completed");
}

#[test]
fn a_claim_out_of_order_is_a_failed_attempt() {
    let sandbox = project(&["a", "b"], json!({}), "begin; touch s-b.txt; mark 2; result");
    saga(&sandbox, "run s").exits(3).says("failed 3 times");
    assert_eq!((starts(&sandbox), &*sandbox.status_of("s/b")), (3, "pending"));
}
