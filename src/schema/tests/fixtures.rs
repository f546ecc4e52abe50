//! Puts every fixture through the schema files and through the generated type.
//!
//! The fixtures of `schema/<stem>.schema.json` are in `tests/fixtures/<stem>.json`:
//! `{"<Type>": {"valid": [value], "invalid": {"<why>": value}}}`.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::LazyLock;

use jsonschema::Validator;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Definition, SCHEMAS, assert_none, read_folder};
use crate::schema::{Shape, ShapeVisitor, parse_strict, to_text, visit_shapes};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fixtures {
    #[serde(default)]
    valid: Vec<Value>,
    #[serde(default)]
    invalid: Map<String, Value>,
}

/// By file stem, then by type.
static FIXTURES: LazyLock<BTreeMap<String, BTreeMap<String, Fixtures>>> = LazyLock::new(|| {
    let files = read_folder("tests/fixtures", ".json").into_iter();
    files
        .map(|(stem, file)| match serde_json::from_value(file) {
            Ok(types) => (stem, types),
            Err(error) => panic!("tests/fixtures/{stem}.json: {error}"),
        })
        .collect()
});

fn fixtures_of(definition: &Definition) -> Option<&'static Fixtures> {
    FIXTURES.get(definition.stem)?.get(definition.name)
}

#[test]
fn every_root_id_request_and_reply_has_valid_and_invalid_fixtures() {
    let mut faults = Vec::new();
    for stem in SCHEMAS.keys().filter(|stem| !FIXTURES.contains_key(*stem)) {
        faults.push(format!("tests/fixtures/{stem}.json is missing"));
    }
    for definition in Definition::all() {
        let Definition { name, stem, .. } = definition;
        let needed = definition.pointer.is_empty()
            || ["Id", "Request", "Reply"].iter().any(|suffix| name.ends_with(suffix));
        let lacking = match fixtures_of(&definition) {
            None if needed => "fixtures",
            Some(fixtures) if fixtures.valid.is_empty() => "valid fixture",
            Some(fixtures) if fixtures.invalid.is_empty() => "invalid fixture",
            _ => continue,
        };
        faults.push(format!("tests/fixtures/{stem}.json has no {lacking} for `{name}`"));
    }
    assert_none(&faults);
}

#[test]
fn every_fixture_names_a_type_of_its_schema_file() {
    let definitions = Definition::all();
    let mut faults = Vec::new();
    for (stem, types) in FIXTURES.iter() {
        for name in types.keys() {
            if !definitions.iter().any(|known| known.stem == stem && known.name == name) {
                faults.push(format!(
                    "tests/fixtures/{stem}.json: schema/{stem}.schema.json defines no `{name}`"
                ));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn the_schema_files_and_the_types_agree_with_every_fixture() {
    let mut checker = Checker::default();
    visit_shapes(&mut checker);
    assert_none(&checker.faults);

    let mut defined: Vec<_> = Definition::all().iter().map(|definition| definition.name).collect();
    defined.sort_unstable();
    checker.visited.sort_unstable();
    assert_eq!(checker.visited, defined, "every definition has one generated type");
}

#[test]
fn replies_allow_unknown_keys_and_requests_refuse_them() {
    let mut faults = Vec::new();
    for definition in Definition::all() {
        let (allowed, rule) = match definition.name {
            name if name.ends_with("Reply") => (true, "allow"),
            name if name.ends_with("Request") => (false, "refuse"),
            _ => continue,
        };
        let first = fixtures_of(&definition).and_then(|fixtures| fixtures.valid.first());
        let Some(Value::Object(mut value)) = first.cloned() else { continue };
        value.insert("addedInALaterVersion".into(), true.into());
        if definition.validator().unwrap().is_valid(&value.into()) != allowed {
            faults.push(format!("`{}` must {rule} unknown keys", definition.name));
        }
    }
    assert_none(&faults);
}

#[derive(Default)]
struct Checker {
    visited: Vec<&'static str>,
    faults: Vec<String>,
}

impl ShapeVisitor for Checker {
    fn visit<T: Shape + PartialEq + Debug>(&mut self) {
        self.visited.push(T::NAME);
        if let Err(error) = T::compiled() {
            return self.faults.push(format!("{}: {error}", T::NAME));
        }
        let definition = Definition::named(T::NAME);
        let Some(fixtures) = fixtures_of(&definition) else { return };
        let files = definition.validator().unwrap();
        let place = format!("tests/fixtures/{}.json: {}", definition.stem, T::NAME);
        for (index, value) in fixtures.valid.iter().enumerate() {
            if let Err(fault) = round_trip::<T>(&files, value) {
                self.faults.push(format!("{place}, valid[{index}]: {fault}"));
            }
        }
        for value in fixtures.valid.iter().chain(fixtures.invalid.values()) {
            if T::fits(value).unwrap() != files.is_valid(value) {
                self.faults.push(format!("{place}: the built-in schema disagrees about {value}"));
            }
        }
        for (why, value) in &fixtures.invalid {
            if files.is_valid(value) {
                self.faults.push(format!("{place}, \"{why}\": the schema files accept it"));
            }
            if parse_strict::<T>(&value.to_string()).is_ok() {
                self.faults.push(format!("{place}, \"{why}\": the type accepts it"));
            }
        }
    }
}

fn round_trip<T: Shape + PartialEq>(files: &Validator, fixture: &Value) -> Result<(), String> {
    files.validate(fixture).map_err(|error| format!("the schema files reject it: {error}"))?;
    let value: T = parse_strict(&fixture.to_string())
        .map_err(|error| format!("the type rejects it: {error}"))?;
    let text = to_text(&value).map_err(|error| format!("it cannot be written: {error}"))?;
    let written: Value = serde_json::from_str(&text).unwrap();
    files.validate(&written).map_err(|error| format!("written as {written}: {error}"))?;
    if !keeps(fixture, &written) || parse_strict(&text).ok() != Some(value) {
        return Err(format!("a rewrite changes it to {written}"));
    }
    Ok(())
}

/// Equality, but a rewrite may spell out defaults, leave out what is empty, and write 1 as 1.0.
fn keeps(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            before.iter().all(|(key, value)| match after.get(key) {
                Some(kept) => keeps(value, kept),
                None => ["[]", "{}"].contains(&value.to_string().as_str()),
            })
        }
        (Value::Array(before), Value::Array(after)) => {
            before.len() == after.len() && before.iter().zip(after).all(|(a, b)| keeps(a, b))
        }
        (Value::Number(before), Value::Number(after)) => before.as_f64() == after.as_f64(),
        _ => before == after,
    }
}
