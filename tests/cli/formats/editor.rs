//! `saga init --editor`.

use serde_json::{Value, json};

use super::fix::project;
use super::{files, saga};
use crate::support::Sandbox;

const SETTINGS: &str = ".vscode/settings.json";

#[test]
fn each_schema_that_the_settings_name_stands_alone_and_judges_its_files() {
    let sandbox = project();
    saga(&sandbox, "init --editor").ok().says(SETTINGS);
    let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let for_json = settings["json.schemas"].as_array().unwrap().iter();
    let for_yaml = settings["yaml.schemas"].as_object().unwrap().keys().map(String::as_str);
    let urls: Vec<_> = for_json.map(|one| one["url"].as_str().unwrap()).chain(for_yaml).collect();
    assert_eq!(urls.len(), files(&sandbox.root.join(".saga/schema")).len());

    let read = |file: &str| serde_json::from_str::<Value>(&sandbox.read(file)).unwrap();
    let validator = |url: &str| jsonschema::validator_for(&read(url)).unwrap();
    assert!(urls.iter().all(|url| !validator(url).is_valid(&json!([]))));
    assert!(validator(".saga/schema/task.schema.json").is_valid(&read(".saga/stories/s/a.json")));
    let (agent, bare) =
        (validator(".saga/schema/agent.schema.json"), json!({"name": "a", "persona": "P"}));
    assert!(agent.is_valid(&bare) && agent.is_valid(&json!({"agent": bare})));
    assert!(!agent.is_valid(&json!({"agent": {"name": "a"}})));
    saga(&sandbox, "check").ok().says("no problems");
}

#[test]
fn the_users_settings_stay_and_a_second_time_changes_nothing() {
    let sandbox = Sandbox::new();
    let own =
        "{\n\t// Wide.\n\t\"editor.rulers\": [100],\n\t\"json.schemas\": [{\"url\": \"a\"}],\n}\n";
    sandbox.write(SETTINGS, own);
    saga(&sandbox, "init --editor").ok();
    let first = sandbox.read(SETTINGS);
    for part in ["\t// Wide.\n\t\"editor.rulers\": [100],", "{\"url\": \"a\"}", "task.schema.json"]
    {
        assert!(first.contains(part), "{first}");
    }
    saga(&sandbox, "init --editor").ok();
    assert_eq!(sandbox.read(SETTINGS), first);
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let sandbox = Sandbox::new();
    for broken in ["{\n\"a\": ", "[]", "{\"json.schemas\": 1}"] {
        sandbox.write(SETTINGS, broken);
        saga(&sandbox, "init --editor").exits(1).says(SETTINGS);
        assert_eq!(sandbox.read(SETTINGS), broken);
        assert!(!sandbox.root.join(".saga/schema").exists());
    }
}
