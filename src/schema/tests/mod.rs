//! Holds the files in `schema/`, the generated types and the loader to one another.

mod files;
mod fixtures;
mod loading;
mod writing;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use jsonschema::{Retrieve, Uri, Validator};
use serde_json::{Value, json};

/// The schemas as they are on disk, by file stem. Nothing here has passed through `build.rs`.
static SCHEMAS: LazyLock<BTreeMap<String, Value>> =
    LazyLock::new(|| read_folder("schema", ".schema.json"));

fn read_folder(folder: &str, suffix: &str) -> BTreeMap<String, Value> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let files: BTreeMap<_, _> = entries
        .filter_map(|entry| {
            let path = entry.unwrap().path();
            let stem = path.file_name()?.to_str()?.strip_suffix(suffix)?;
            // Unlike serde_json, this parser refuses a key that would hide another.
            let value = super::json::parse(&fs::read_to_string(&path).unwrap(), None)
                .unwrap_or_else(|error| panic!("{folder}/{stem}{suffix}: {error}"));
            Some((stem.to_owned(), value))
        })
        .collect();
    assert!(!files.is_empty(), "{folder}/ has no {suffix} file");
    files
}

/// A file's titled root, or an entry of its `$defs`.
struct Definition {
    name: &'static str,
    stem: &'static str,
    /// Its place in the file; empty for the root.
    pointer: String,
    schema: &'static Value,
}

impl Definition {
    fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for (stem, root) in SCHEMAS.iter() {
            if let Some(name) = root["title"].as_str() {
                all.push(Self { name, stem, pointer: String::new(), schema: root });
            }
            for (name, schema) in members(&root["$defs"]) {
                all.push(Self { name, stem, pointer: format!("/$defs/{name}"), schema });
            }
        }
        all
    }

    fn named(name: &str) -> Self {
        let found = Self::all().into_iter().find(|definition| definition.name == name);
        found.unwrap_or_else(|| panic!("no file in schema/ defines `{name}`"))
    }

    /// A validator that follows references from file to file, as another language's would.
    fn validator(&self) -> Result<Validator, String> {
        let target = format!("saga://schema/{}.schema.json#{}", self.stem, self.pointer);
        jsonschema::draft202012::options()
            .should_validate_formats(true)
            .with_retriever(SchemaFolder)
            .build(&json!({"$ref": target}))
            .map_err(|error| format!("{target}: {error}"))
    }
}

struct SchemaFolder;

impl Retrieve for SchemaFolder {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let file = uri.as_str().strip_prefix("saga://schema/");
        let schema = file.and_then(|file| SCHEMAS.get(file.strip_suffix(".schema.json")?));
        schema.cloned().ok_or_else(|| format!("{uri} is no file in schema/").into())
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Fails with every fault at once, so that one run shows all there is to mend.
#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
