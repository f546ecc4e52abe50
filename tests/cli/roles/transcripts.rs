//! Transcripts, stored in chunks.

use std::fs;

use serde_json::json;

use super::hook;
use crate::support::Sandbox;

fn lines(count: usize) -> String {
    (0..count).map(|n| format!("{}\n", json!({"n": n, "text": "é".repeat(500)}))).collect()
}

fn store(sandbox: &Sandbox, name: &str, session: &str) {
    let file = sandbox.dir.join("talk.jsonl");
    hook(
        sandbox,
        &json!({"hook_event_name": name, "session_id": session, "transcript_path": file}),
    )
    .ok();
}

pub fn chunks(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let dir = sandbox.root.join(".git/saga/transcripts").join(folder);
    (1..).map_while(|n| fs::read_to_string(dir.join(format!("chunk-{n:03}.jsonl"))).ok()).collect()
}

#[test]
fn a_growing_transcript_is_stored_whole_in_chunks_of_whole_lines() {
    let sandbox = Sandbox::new();
    for (event, count, expected) in
        [("PreCompact", 100, 2), ("Stop", 200, 3), ("SessionEnd", 201, 3)]
    {
        sandbox.write("../talk.jsonl", lines(count));
        store(&sandbox, event, "one");
        let chunks = chunks(&sandbox, "one");
        assert_eq!(chunks.len(), expected);
        assert!(chunks.iter().all(|chunk| chunk.len() <= 72_000 && chunk.ends_with('\n')));
        assert!(chunks.concat() == lines(count), "{event}");
    }
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn subagents_are_stored_apart() {
    let sandbox = Sandbox::new();
    let aside = "{\"isSidechain\":true}\n";
    sandbox.write("../talk.jsonl", lines(1) + aside);
    sandbox.write("../talk/subagents/agent-x.jsonl", aside.repeat(2));
    sandbox.write("../y.jsonl", aside.repeat(3));
    store(&sandbox, "Stop", "one");
    let file = sandbox.dir.join("y.jsonl");
    let event = json!({"hook_event_name": "SubagentStop", "session_id": "one", "agent_id": "y", "agent_transcript_path": file});
    hook(&sandbox, &event).ok();

    assert_eq!(chunks(&sandbox, "one"), [lines(1)]);
    for (name, count) in [("inline", 1), ("x", 2), ("y", 3)] {
        assert_eq!(chunks(&sandbox, &format!("one/subagents/{name}")), [aside.repeat(count)]);
    }
}

#[test]
fn a_missing_transcript_or_an_odd_session_name_does_no_harm() {
    let sandbox = Sandbox::new();
    store(&sandbox, "Stop", "one");
    sandbox.write("../talk.jsonl", lines(1));
    store(&sandbox, "Stop", "../up");
    assert_eq!(chunks(&sandbox, "---up"), [lines(1)]);
}
