//! Tells the changes between two sets of schemas that break a program or a file from the others.
//!
//! What others write (a request, a stored file) must still be accepted. What others read (a reply,
//! a stored file) must still hold what they rely on. They expect new keys and new enum values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::catalogue::{Address, Catalogue, Definition};
use super::explain::excerpt;
use super::{SchemaChange, SchemaKind};

/// Keywords that say nothing about values.
const ANNOTATIONS: &[&str] =
    &["$comment", "$defs", "$id", "$schema", "deprecated", "description", "examples", "title"];
const LOWER_LIMITS: &[&str] =
    &["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_LIMITS: &[&str] =
    &["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

/// Whom a change breaks.
#[derive(Clone, Copy, PartialEq)]
enum Hurts {
    Nobody,
    Writers,
    Readers,
    Both,
}

/// Breaking changes first.
pub fn changes(old: &Catalogue, new: &Catalogue) -> Vec<SchemaChange> {
    let (before, after) = (old.definitions(), new.definitions());
    let reached_by = |kind: SchemaKind| {
        old.reach(before.iter().filter(|one| [kind, SchemaKind::Document].contains(&one.kind)))
    };
    let (written, read) = (reached_by(SchemaKind::Request), reached_by(SchemaKind::Reply));
    let is_same = |a: &Definition, b: &Definition| a.name == b.name && a.address == b.address;
    let mut changes = Vec::new();
    let mut report = |one: &Definition, place: String, message: String, breaking: bool| {
        let (file, definition) = (one.address.0.clone(), one.name.to_owned());
        let field = Some(place).filter(|place| !place.is_empty());
        changes.push(SchemaChange { breaking, file, definition, field, message });
    };
    for one in &before {
        let Some(twin) = after.iter().find(|other| is_same(one, other)) else {
            let moved = after.iter().find(|other| other.name == one.name);
            let message = moved.map_or("was removed".to_owned(), |to| {
                format!("moved to {}#{}, so a reference to it fails", to.address.0, to.address.1)
            });
            report(one, String::new(), message, true);
            continue;
        };
        let mut comparison = Comparison { old, new, followed: BTreeSet::new(), found: Vec::new() };
        let file = one.address.0.as_str();
        comparison.schemas("", (file, one.schema), (file, twin.schema));
        let (is_written, is_read) = (written.contains(&one.address), read.contains(&one.address));
        for (place, message, hurts) in comparison.found {
            let breaking = match hurts {
                Hurts::Nobody => false,
                Hurts::Writers => is_written || !is_read,
                Hurts::Readers => is_read || !is_written,
                Hurts::Both => true,
            };
            report(one, place, message, breaking);
        }
    }
    for one in after.iter().filter(|one| !before.iter().any(|other| other.name == one.name)) {
        report(one, String::new(), "is new".to_owned(), false);
    }
    changes.sort_by_key(|change| !change.breaking);
    changes
}

/// A schema, and the file that its references start from.
type Side<'a> = (&'a str, &'a Value);
type Keywords = Map<String, Value>;

struct Comparison<'a> {
    old: &'a Catalogue,
    new: &'a Catalogue,
    /// The pairs of references on the way here, since schemas may be recursive.
    followed: BTreeSet<String>,
    found: Vec<(String, String, Hurts)>,
}

impl Comparison<'_> {
    fn note(&mut self, place: &str, message: impl Into<String>, hurts: Hurts) {
        self.found.push((place.trim_start_matches('.').to_owned(), message.into(), hurts));
    }

    fn schemas(&mut self, place: &str, old: Side, new: Side) {
        match (*old.1 == false, *new.1 == false) {
            (false, true) => return self.note(place, "is now refused", Hurts::Writers),
            (true, false) => return self.note(place, "is now allowed", Hurts::Nobody),
            _ => {}
        }
        let (was, is) = (resolve(self.old, old), resolve(self.new, new));
        let targets = [&was, &is].map(|side| side.as_ref().map(|(target, ..)| target));
        // A definition that both refer to is compared once, under its own name.
        if targets[0] == targets[1] {
            return self.keywords(place, (old.0, &keywords(old.1)), (new.0, &keywords(new.1)));
        }
        let pair = format!("{targets:?} {} {}", old.1, new.1);
        if self.followed.insert(pair.clone()) {
            let was = was.as_ref().map_or(old, |((file, _), schema)| (file, schema));
            let is = is.as_ref().map_or(new, |((file, _), schema)| (file, schema));
            self.schemas(place, was, is);
            self.followed.remove(&pair);
        }
    }

    fn keywords(&mut self, place: &str, old: (&str, &Keywords), new: (&str, &Keywords)) {
        self.properties(place, old, new);
        let names: BTreeSet<&String> = old.1.keys().chain(new.1.keys()).collect();
        for name in names.into_iter().map(String::as_str) {
            let (was, is) = (old.1.get(name), new.1.get(name));
            let inner = match name {
                "properties" | "required" => continue,
                "items" => format!("{place}[]"),
                "additionalProperties" => format!("{place}.*"),
                _ if was == is => continue,
                "enum" if was.is_some() && is.is_some() => {
                    self.values(place, &set(was), &set(is));
                    continue;
                }
                _ => {
                    if let Some(hurts) = effect(name, was, is) {
                        let show = |value: Option<&Value>| value.map_or("none".to_owned(), excerpt);
                        let message = format!("`{name}` was {}, and is {}", show(was), show(is));
                        self.note(place, message, hurts);
                    }
                    continue;
                }
            };
            let any = &Value::Bool(true);
            self.schemas(&inner, (old.0, was.unwrap_or(any)), (new.0, is.unwrap_or(any)));
        }
    }

    fn properties(&mut self, place: &str, old: (&str, &Keywords), new: (&str, &Keywords)) {
        let (was, is) = (fields(old.1), fields(new.1));
        let names: BTreeSet<&str> = was.keys().chain(is.keys()).copied().collect();
        for name in names {
            let place = &format!("{place}.{name}");
            match (was.get(name), is.get(name)) {
                (_, None) => self.note(place, "was removed", Hurts::Both),
                (None, Some((_, true))) => self.note(place, "is new and required", Hurts::Writers),
                (None, Some(_)) => self.note(place, "is new and optional", Hurts::Nobody),
                (Some((before, was_required)), Some((after, is_required))) => {
                    match (was_required, is_required) {
                        (false, true) => self.note(place, "is now required", Hurts::Writers),
                        (true, false) => self.note(place, "is now optional", Hurts::Readers),
                        _ => {}
                    }
                    self.schemas(place, (old.0, before), (new.0, after));
                }
            }
        }
    }

    fn values(&mut self, place: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) {
        for value in old.difference(new) {
            self.note(place, format!("can no longer be {value}"), Hurts::Writers);
        }
        for value in new.difference(old) {
            self.note(place, format!("can also be {value}"), Hurts::Nobody);
        }
    }
}

/// What a change of one keyword does. `None` if it only says the same in another way.
fn effect(name: &str, old: Option<&Value>, new: Option<&Value>) -> Option<Hurts> {
    let narrows = |it_does: bool| if it_does { Hurts::Writers } else { Hurts::Nobody };
    let (was, is) = (old.and_then(Value::as_f64), new.and_then(Value::as_f64));
    Some(match name {
        _ if was.is_some() && was == is => return None,
        _ if LOWER_LIMITS.contains(&name) => narrows(is > was),
        _ if UPPER_LIMITS.contains(&name) => narrows(is.is_some() && (was.is_none() || is < was)),
        "type" => match (covers(new, old), covers(old, new)) {
            (true, true) => return None,
            (true, false) => Hurts::Readers,
            (false, true) => Hurts::Writers,
            (false, false) => Hurts::Both,
        },
        "uniqueItems" => narrows(new.is_some_and(|unique| *unique == true)),
        // Nobody can tell whether one pattern admits all that another does.
        "pattern" | "enum" => narrows(new.is_some()),
        "format" if old.is_none() => Hurts::Writers,
        "format" if new.is_none() => Hurts::Readers,
        // Another default changes what an absent key means, and other keywords are not judged.
        _ => Hurts::Both,
    })
}

/// Whether one `type` admits all that the other does.
fn covers(wide: Option<&Value>, narrow: Option<&Value>) -> bool {
    let mut admitted = set(wide);
    if admitted.contains("\"number\"") {
        admitted.insert("\"integer\"".to_owned());
    }
    wide.is_none() || (narrow.is_some() && set(narrow).is_subset(&admitted))
}

/// A list's values, or a single one, as JSON texts.
fn set(value: Option<&Value>) -> BTreeSet<String> {
    match value {
        Some(Value::Array(items)) => items.iter().map(Value::to_string).collect(),
        other => other.map(Value::to_string).into_iter().collect(),
    }
}

/// Each property's schema, and whether it is required.
fn fields(keywords: &Keywords) -> BTreeMap<&str, (&Value, bool)> {
    let required = keywords.get("required").and_then(Value::as_array).into_iter().flatten();
    let mut fields: BTreeMap<_, _> =
        required.filter_map(|name| Some((name.as_str()?, (&Value::Bool(true), true)))).collect();
    for (name, schema) in
        keywords.get("properties").and_then(Value::as_object).into_iter().flatten()
    {
        fields.entry(name).or_insert((schema, false)).0 = schema;
    }
    fields
}

fn keywords(schema: &Value) -> Keywords {
    let mut keywords = schema.as_object().cloned().unwrap_or_default();
    keywords.retain(|name, _| {
        name != "$ref" && !name.starts_with("x-") && !ANNOTATIONS.contains(&name.as_str())
    });
    keywords
}

/// Where a schema's `$ref` leads, and what stands there together with the keywords beside it.
fn resolve(catalogue: &Catalogue, (file, schema): Side) -> Option<(Address, Value)> {
    let (address, target) = catalogue.follow(file, schema.get("$ref")?.as_str()?)?;
    let mut whole = target.clone();
    if let Some(whole) = whole.as_object_mut() {
        whole.extend(keywords(schema));
    }
    Some((address, whole))
}
