//! Real plans, which lie in `../shared` and are no part of this repository.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{files, json, ready, saga, task_commits};
use crate::support::{Ran, Sandbox, WRITE_FILE};

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

fn imported(path: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.saga_command(&["import"]).arg(shared(path))).ok();
    sandbox
}

/// Epics, stories and tasks.
fn counts(sandbox: &Sandbox) -> [u64; 3] {
    let reply = saga(sandbox, "--json check").ok().json();
    ["epics", "stories", "tasks"].map(|key| reply[key].as_u64().unwrap())
}

fn all_text(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(all_text).collect(),
        Value::Object(fields) => fields.values().map(all_text).collect(),
        _ => String::new(),
    }
}

/// What a line of a story says, without the heading or label that became a field.
fn content(line: &str) -> &str {
    let line = line.trim();
    if let Some((_, subject)) = line.strip_prefix("### t").and_then(|rest| rest.split_once(": ")) {
        return subject;
    }
    let labels = ["## Tasks", "## Acceptance Criteria", "**Guidance:**", "**Done when:**"];
    labels.iter().find_map(|label| line.strip_prefix(label)).unwrap_or(line).trim()
}

#[test]
#[ignore = "needs ../shared"]
fn json_projects_load_in_place_and_import_alike() {
    for (name, expected) in
        [("corpus/saga-json", [0, 4, 17]), ("corpus/saga-json-epics", [3, 4, 11])]
    {
        let in_place = Sandbox::new();
        for (path, bytes) in files(&shared(name)) {
            in_place.write(path.strip_prefix(shared(name)).unwrap().to_str().unwrap(), bytes);
        }
        assert_eq!(counts(&in_place), expected);
        assert_eq!(json(&imported(name), "export"), json(&in_place, "export"));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_markdown_project_imports_with_every_line() {
    let sandbox = imported("corpus/saga-markdown");
    assert_eq!(counts(&sandbox), [3, 10, 81]);
    for (path, bytes) in files(&shared("corpus/saga-markdown/.saga/epics")) {
        let text = String::from_utf8(bytes).unwrap();
        let owner = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
        let kept = all_text(&json(&sandbox, &format!("export {owner}")));
        let lines: Vec<&str> = match path.file_name().unwrap().to_str().unwrap() {
            "story.md" => text.split_once("\n---\n").unwrap().1.lines().map(content).collect(),
            "epic.md" => text.trim_start_matches("# ").lines().collect(),
            _ => text.lines().collect(),
        };
        for line in lines {
            assert!(kept.contains(line.trim()), "{} lost {line:?}", path.display());
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_markdown_project_keeps_its_order_past_completed_tasks() {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.saga_command(&["import"]).arg(shared("corpus/saga-markdown")))
        .ok()
        .says("`execution-order.md` only sorts");
    let mut ready = ready(&sandbox);
    ready.retain(|task| task.starts_with("dashboard-adaptation/"));
    assert_eq!(ready, ["dashboard-adaptation/t3"]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_specification_imports_and_runs_to_eight_commits() {
    let sandbox = imported("spec/saga-types.md");
    assert_eq!(counts(&sandbox), [0, 1, 8]);
    let story = &json(&sandbox, "list")["stories"][0]["id"];
    sandbox.saga(&["run", story.as_str().unwrap(), "--exec", WRITE_FILE, "--land", "merge"]).ok();
    assert_eq!(task_commits(&sandbox, "main").len(), 8);
    assert_eq!(json(&sandbox, "list")["stories"][0]["landed"], true);
}
