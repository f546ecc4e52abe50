//! `saga schema diff`, on edited copies of the real schemas.

use serde_json::{Value, json};

use super::saga;
use crate::support::{Ran, Sandbox};

fn exported() -> Sandbox {
    let sandbox = Sandbox::bare("empty");
    saga(&sandbox, "schema export old").ok();
    saga(&sandbox, "schema export new").ok();
    sandbox
}

/// The diff after the value at `stem#pointer` is set, or for `null` removed.
fn diff_after(sandbox: &Sandbox, place: &str, value: Value) -> Ran {
    let (stem, pointer) = place.split_once('#').unwrap();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let file = &format!("new/{stem}.schema.json");
    let before = sandbox.read(file);
    let mut schema: Value = serde_json::from_str(&before).unwrap();
    let members = schema.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    match value {
        Value::Null => assert!(members.remove(key).is_some(), "{place}"),
        value => _ = members.insert(key.to_owned(), value),
    }
    sandbox.write(file, schema.to_string());
    let ran = saga(sandbox, "schema diff old new");
    sandbox.write(file, before);
    ran
}

#[test]
fn a_compatible_change_is_listed_and_passes() {
    let sandbox = exported();
    let statuses = json!(["pending", "in_progress", "completed", "dropped"]);
    for (place, value, says) in [
        ("task#/description", json!("Other words."), "0 changes"),
        ("task#/properties/estimate", json!({"type": "number"}), "Task.estimate: is new"),
        ("task#/$defs/TaskStatus/enum", statuses, "can also be \"dropped\""),
        ("task#/$defs/Estimate", json!({"type": "number"}), "Estimate: is new"),
        ("ids#/$defs/StoryId/maxLength", json!(250), "`maxLength` was 200, and is 250"),
        ("schemas#/$defs/SchemaDiffRequest/required", json!(["old"]), "new: is now optional"),
        (
            "schemas#/$defs/SchemaChange/required",
            json!(["breaking", "file", "definition", "message", "field"]),
            "field: is now required",
        ),
    ] {
        diff_after(&sandbox, place, value).ok().says(says);
    }
}

#[test]
fn a_breaking_change_fails() {
    let sandbox = exported();
    for (place, value, says) in [
        ("task#/properties/guidance", Value::Null, "Task.guidance: was removed"),
        ("task#/properties/subject/type", json!("integer"), "Task.subject: `type`"),
        ("task#/properties/blockedBy/items", json!({"type": "integer"}), "Task.blockedBy[]"),
        ("task#/additionalProperties", json!(false), "Task.*: is now refused"),
        ("task#/$defs/TaskStatus/enum", json!(["pending"]), "can no longer be \"completed\""),
        ("config#/required", json!(["verify"]), "Config.verify: is now required"),
        ("story#/required", json!(["id"]), "Story.title: is now optional"),
        ("ids#/$defs/StoryId/maxLength", json!(20), "StoryId: `maxLength`"),
        ("ids#/$defs/StoryId/pattern", json!("^[a-z]+$"), "StoryId: `pattern`"),
        ("tool-policy#/properties/require_branch/default", json!(true), "`default` was false"),
        ("schemas#/$defs/SchemaListRequest/required", json!(["kind"]), "kind: is now required"),
        ("schemas#/$defs/SchemaDiffReply/required", json!(["changes"]), "is now optional"),
        ("schemas#/$defs/SchemaDiffReply", Value::Null, "SchemaDiffReply: was removed"),
    ] {
        diff_after(&sandbox, place, value).exits(1).says(says);
    }
}

#[test]
fn a_folder_that_holds_no_sound_schemas_is_an_error_and_no_verdict() {
    let sandbox = exported();
    saga(&sandbox, "schema diff old nowhere").exits(1).says("no *.schema.json file in nowhere");
    diff_after(&sandbox, "ids#/$defs/TaskId", Value::Null).exits(1).says("leads nowhere");
    diff_after(&sandbox, "task#/type", json!(1)).exits(1).says("new/task.schema.json");
}

#[test]
fn recursive_schemas_are_compared_to_their_end() {
    let sandbox = Sandbox::bare("empty");
    for (dir, name) in [("old", "Node"), ("new", "Tree")] {
        let own = json!({"$ref": format!("#/$defs/{name}")});
        let node = json!({"type": "array", "items": own});
        let schema = json!({"title": "A", "properties": {"top": own}, "$defs": {name: node}});
        sandbox.write(&format!("{dir}/a.schema.json"), schema.to_string());
    }
    saga(&sandbox, "schema diff old new").exits(1).says("2 changes, 1 breaking");
}
