//! `saga schema list`, `show`, `export` and `validate`, none of which needs a project.

use serde_json::json;

use super::{files, saga, source};
use crate::support::Sandbox;

const TASK: &str =
    r#"{"id": "a", "subject": "A", "description": "", "status": "pending", "blockedBy": []}"#;

#[test]
fn list_tells_the_kinds_apart() {
    let sandbox = Sandbox::bare("empty");
    let all = &sandbox.json(&["schema", "list"])["schemas"];
    let kind = |name: &str| {
        all.as_array().unwrap().iter().find(|one| one["name"] == name).unwrap()["kind"].clone()
    };
    assert_eq!(
        ["Task", "CheckRequest", "CheckReply", "TaskStatus"].map(kind),
        ["document", "request", "reply", "part"]
    );
    assert!(!saga(&sandbox, "schema list --kind document").ok().out.contains("Request"));
}

#[test]
fn show_gives_a_schema_that_stands_alone_by_any_of_its_names() {
    let sandbox = Sandbox::bare("empty");
    let task = jsonschema::validator_for(&saga(&sandbox, "schema show task").ok().json()).unwrap();
    assert!(task.is_valid(&serde_json::from_str(TASK).unwrap()));
    assert!(!task.is_valid(&serde_json::from_str(&TASK.replace("\"a\"", "\"story\"")).unwrap()));

    for name in ["ToolPolicy", "tool-policy", "tool-policy.schema.json"] {
        assert_eq!(sandbox.json(&["schema", "show", name])["title"], "ToolPolicy");
    }
    saga(&sandbox, "schema show Tsak").exits(1).says("did you mean `Task`");
}

#[test]
fn export_writes_the_files_as_they_are() {
    let sandbox = Sandbox::bare("empty");
    saga(&sandbox, "schema export new/folder").ok();
    assert_eq!(files(&sandbox.root.join("new/folder")), files(&source("schema")));
}

#[test]
fn validate_is_strict_and_names_every_fault_with_its_line() {
    let sandbox = Sandbox::bare("empty");
    sandbox.write("good.json", TASK);
    sandbox.write("bad.json", TASK.replace("\"pending\"", "\n\"Done\",\n\"verify\": null"));
    sandbox.write("comma.json", TASK.replace("[]", "[],"));
    saga(&sandbox, "schema validate Task good.json").ok();
    sandbox.saga_with_input(&["schema", "validate", "Task", "-"], TASK).ok();

    let line = "--json schema validate Task good.json bad.json comma.json none.json";
    let reply = saga(&sandbox, line).exits(1).json();
    let problems = reply["problems"].as_array().unwrap().iter();
    assert_eq!(
        json!(problems.map(|one| [&one["file"], &one["line"]]).collect::<Vec<_>>()),
        json!([["bad.json", 2], ["bad.json", 3], ["comma.json", 1], ["none.json", null]])
    );
}

#[test]
fn validate_reads_yaml_and_front_matter() {
    let sandbox = Sandbox::bare("empty");
    sandbox.write("bare.yaml", "name: a\npersona: P\n");
    sandbox.write("wrapped.yml", "agent:\n  name: a\n  persona: P\n  stage: 8\n");
    sandbox.write("note.md", "---\nfrom: a\ntype: gossip\n---\nHello\n");
    saga(&sandbox, "schema validate agent bare.yaml").ok();
    saga(&sandbox, "schema validate agent wrapped.yml").exits(1).says("wrapped.yml:4");
    saga(&sandbox, "schema validate message note.md").exits(1).says("note.md:3");
}
