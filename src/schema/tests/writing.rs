//! What holds for every file that saga writes, tried on generated values.
//!
//! Values are generated as JSON and then parsed, so that a new optional field breaks nothing here.

use std::fmt::Debug;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use proptest::{option, sample};
use serde_json::{Map, Value};

use super::{Definition, SCHEMAS, members};
use crate::schema::{ClaudeCodeTask, Config, Epic, Shape, Story, Task, TaskId, load, to_text};

type Json = BoxedStrategy<Value>;

#[test]
fn any_task_is_written_validly_and_read_back_with_its_unknown_keys() {
    let known = object(
        [
            ("id", task_id()),
            ("subject", text()),
            ("description", text()),
            ("status", status()),
            ("blockedBy", list(task_id())),
        ],
        ["$schema", "activeForm", "guidance", "doneWhen", "verify"].map(|key| (key, text())),
    );
    let own = &Definition::named("Task").schema["properties"];
    let tasks = (known, free_object(free_value())).prop_map(|(mut task, unknown)| {
        for (key, value) in members(&unknown).filter(|(key, _)| own.get(key).is_none()) {
            task[key] = value.clone();
        }
        task
    });
    check_writing::<Task>(tasks.boxed());
}

#[test]
fn any_story_is_written_validly_and_read_back() {
    let texts = ["$schema", "guidance", "doneWhen", "avoid", "branch", "pr", "worktree"];
    check_writing::<Story>(object(
        [("id", slug()), ("title", text()), ("description", text())],
        texts.map(|key| (key, text())).into_iter().chain([("epic", slug())]),
    ));
}

#[test]
fn any_epic_is_written_validly_and_read_back() {
    let child = object([("id", slug()), ("blockedBy", list(slug()))], []);
    check_writing::<Epic>(object(
        [("id", slug()), ("title", text()), ("description", text()), ("children", list(child))],
        [("$schema", text())],
    ));
}

#[test]
fn any_config_is_written_validly_and_read_back() {
    let count = || json(1..=u64::MAX);
    let minutes = || json(0.0..1e6);
    let worker = object(
        [],
        [
            ("maxCycles", count()),
            ("maxTime", minutes()),
            ("maxTasksPerSession", count()),
            ("maxTokensPerSession", count()),
            ("maxAttempts", count()),
            ("maxGateTime", minutes()),
            ("model", text()),
            ("permissionMode", text()),
            ("allowedTools", list(text())),
        ],
    );
    check_writing::<Config>(object(
        [],
        [
            ("$schema", text()),
            ("formatVersion", count()),
            ("verify", list(text())),
            ("protect", list(text())),
            ("land", one_of("LandMode")),
            ("base", text()),
            ("worker", worker),
            ("mcpServers", free_object(free_value())),
        ],
    ));
}

#[test]
fn any_claude_code_task_is_written_validly_and_read_back() {
    check_writing::<ClaudeCodeTask>(object(
        [
            ("id", text()),
            ("subject", text()),
            ("description", text()),
            ("status", status()),
            ("blocks", list(text())),
            ("blockedBy", list(text())),
        ],
        [("activeForm", text()), ("owner", text()), ("metadata", free_object(free_value()))],
    ));
}

#[test]
fn a_value_that_only_the_type_admits_is_not_written() {
    let config: Config = serde_json::from_str(r#"{"worker": {"maxTime": -1}}"#).unwrap();
    let error = to_text(&config).unwrap_err();
    assert!(error.message().contains("`worker.maxTime`"), "{error}");
}

fn check_writing<T: Shape + PartialEq + Debug>(values: Json) {
    let definition = Definition::named(T::NAME);
    let files = definition.validator().unwrap();
    let mut runner = TestRunner::new(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(0x5a6a),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let outcome = runner.run(&values, |source| {
        let value: T = serde_json::from_value(source.clone())?;
        let text = to_text(&value)?;
        let written: Value = serde_json::from_str(&text)?;

        prop_assert!(files.is_valid(&written), "the schema rejects {text}");
        prop_assert_eq!(&text, &format!("{written:#}\n"), "two-space indent, final newline");
        check_layout(&written, definition.schema, definition.stem)?;
        prop_assert_eq!(written.get("$schema"), source.get("$schema"));
        let own = &definition.schema["properties"];
        for (key, unknown) in members(&source).filter(|(key, _)| own.get(key).is_none()) {
            prop_assert_eq!(written.get(key), Some(unknown));
        }

        let loaded = load::<T>(text.as_bytes())?;
        prop_assert!(loaded.warnings.is_empty(), "{:?}", loaded.warnings);
        prop_assert_eq!(loaded.value, value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// At every depth, the schema's own keys come first and in its order, and none is `null`.
fn check_layout(value: &Value, schema: &Value, stem: &str) -> Result<(), TestCaseError> {
    if let Some(target) = schema["$ref"].as_str() {
        let (file, pointer) = target.split_once('#').unwrap_or((target, ""));
        let stem = file.strip_suffix(".schema.json").unwrap_or(stem);
        return check_layout(value, SCHEMAS[stem].pointer(pointer).unwrap(), stem);
    }
    for item in value.as_array().into_iter().flatten() {
        check_layout(item, &schema["items"], stem)?;
    }
    let own = members(&schema["properties"]).filter(|(key, _)| value.get(key).is_some());
    for ((expected, property), (key, field)) in own.zip(members(value)) {
        prop_assert_eq!(key, expected, "out of order in {}", value);
        prop_assert!(!field.is_null(), "`{key}` is null");
        check_layout(field, property, stem)?;
    }
    Ok(())
}

fn json(values: impl Strategy<Value: Into<Value>> + 'static) -> Json {
    values.prop_map(Into::into).boxed()
}

/// Any characters, and often those that mean something to JSON or to the loader.
fn string() -> impl Strategy<Value = String> {
    let syntax = ["\"", "\\", ":", "{[", ",]", "//", "/*", "\n<<<<<<< ", "\u{feff}", "\0", "null"];
    let piece = prop_oneof![
        3 => any::<char>().prop_map(String::from),
        1 => sample::select(syntax.to_vec()).prop_map(String::from),
    ];
    vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn text() -> Json {
    json(string())
}

fn slug() -> Json {
    json("[a-z0-9-]{1,20}")
}

fn task_id() -> Json {
    json("\\PC{1,8}".prop_filter("no task id", |id| id.parse::<TaskId>().is_ok()))
}

fn status() -> Json {
    one_of("TaskStatus")
}

fn one_of(enumeration: &str) -> Json {
    json(sample::select(Definition::named(enumeration).schema["enum"].as_array().unwrap().clone()))
}

fn list(item: Json) -> Json {
    json(vec(item, 0..4))
}

fn object(
    required: impl IntoIterator<Item = (&'static str, Json)>,
    optional: impl IntoIterator<Item = (&'static str, Json)>,
) -> Json {
    let required = required.into_iter().map(|(key, value)| (Just(key), value.prop_map(Some)));
    let optional = optional.into_iter().map(|(key, value)| (Just(key), option::of(value)));
    let fields: Vec<_> =
        required.map(Strategy::boxed).chain(optional.map(Strategy::boxed)).collect();
    json(fields.prop_map(|fields| {
        Map::from_iter(fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))))
    }))
}

fn free_object(value: Json) -> Json {
    json(btree_map(string(), value, 0..4).prop_map(Map::from_iter))
}

fn free_value() -> Json {
    let leaf = prop_oneof![
        Just(Value::Null),
        json(any::<bool>()),
        json(any::<i64>()),
        json(any::<u64>()),
        json(any::<f64>()),
        text(),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| prop_oneof![list(inner.clone()), free_object(inner)])
        .boxed()
}
