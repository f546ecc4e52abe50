//! The schema files themselves.

use serde_json::Value;

use super::{Definition, SCHEMAS, assert_none, members};

#[test]
fn every_file_is_valid_json_schema_2020_12() {
    let mut faults = Vec::new();
    for (stem, schema) in SCHEMAS.iter() {
        if schema["$schema"] != "https://json-schema.org/draft/2020-12/schema" {
            faults.push(format!("schema/{stem}.schema.json does not declare 2020-12"));
        }
        if let Err(error) = jsonschema::draft202012::meta::validate(schema) {
            faults.push(format!("schema/{stem}.schema.json#{}: {error}", error.instance_path()));
        }
    }
    assert_none(&faults);
}

#[test]
fn every_reference_resolves_between_the_files() {
    // `build.rs` drops the file from a reference, so it does not notice a wrong one.
    let faults: Vec<_> = Definition::all().iter().filter_map(|one| one.validator().err()).collect();
    assert_none(&faults);
}

#[test]
fn every_definition_and_property_has_a_description() {
    let mut faults = Vec::new();
    for (stem, schema) in SCHEMAS.iter() {
        find_undescribed(schema, &format!("schema/{stem}.schema.json#"), true, &mut faults);
    }
    assert_none(&faults);
}

#[test]
fn every_property_has_a_type() {
    // json-schema-to-typescript takes a property without one for an object.
    let mut faults = Vec::new();
    for Definition { name, schema, .. } in Definition::all() {
        for (key, property) in members(&schema["properties"]) {
            if members(property).all(|(keyword, _)| keyword == "description") {
                faults.push(format!("{name}.{key} has no type: for any value, list all seven"));
            }
        }
    }
    assert_none(&faults);
}

fn find_undescribed(schema: &Value, place: &str, named: bool, faults: &mut Vec<String>) {
    if named && schema["description"].as_str().is_none_or(|text| text.trim().is_empty()) {
        faults.push(format!("{place} has no description"));
    }
    for (keyword, value) in members(schema) {
        let place = format!("{place}/{keyword}");
        match keyword.as_str() {
            "$defs" | "properties" => {
                for (name, inner) in members(value) {
                    find_undescribed(inner, &format!("{place}/{name}"), true, faults);
                }
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
                    find_undescribed(inner, &format!("{place}/{index}"), false, faults);
                }
            }
            "items" | "additionalProperties" => find_undescribed(value, &place, false, faults),
            _ => {}
        }
    }
}
