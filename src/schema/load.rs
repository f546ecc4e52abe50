//! Loading in three steps, the same for every type: normalise, validate, parse.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use super::explain::{explain, label};
use super::{Compiled, Shape, decode, json};
use crate::error::{Error, Position, Result};

/// A value, with what was forgiven on the way.
#[derive(Debug)]
pub struct Loaded<T> {
    pub value: T,
    pub warnings: Vec<Error>,
}

/// Finds the place of a JSON pointer in the text that a value came from.
type Locate<'a> = &'a dyn Fn(&str) -> Option<Position>;

/// Reads a JSON file as people save it.
pub fn load<T: Shape>(bytes: &[u8]) -> Result<Loaded<T>> {
    let text = decode(bytes)?;
    let mut warnings = Vec::new();
    let value = json::parse(&text, Some(&mut warnings))?;
    let mut loaded = load_value(value, &|pointer| json::locate(&text, pointer))?;
    loaded.warnings.append(&mut warnings);
    Ok(loaded)
}

/// Forgives `null` for an optional field and another spelling of an enum's value, then validates.
pub fn load_value<T: Shape>(mut value: Value, locate: Locate) -> Result<Loaded<T>> {
    let compiled = T::compiled()?;
    let mut warnings = Vec::new();
    if !compiled.validator.is_valid(&value) {
        refuse_early(compiled, &value, locate)?;
        let as_written = value.clone();
        warnings = normalise(compiled, &mut value, locate);
        // A required field that was `null` is better named as that than as missing.
        if let Some(fault) = compiled.validator.iter_errors(&value).next()
            && let ValidationErrorKind::Required { property: Value::String(key) } = fault.kind()
            && let pointer = format!("{}/{key}", fault.instance_path())
            && as_written.pointer(&pointer).is_some()
        {
            let error = Error::new("invalid", format!("{} cannot be null", label(&pointer)));
            return Err(error.at(locate(&pointer)).help("write a value, such as \"\" or []"));
        }
        validate(compiled, &value, locate)?;
    }
    Ok(Loaded { value: into_type(value)?, warnings })
}

/// Listing every fault of a huge value can take gigabytes, so its first one ends the loading,
/// unless that may be forgiven and the value is of a size that a real plan has.
fn refuse_early(compiled: &Compiled, value: &Value, locate: Locate) -> Result<()> {
    fn size(value: &Value) -> usize {
        let members = value.as_object().into_iter().flat_map(|members| members.values());
        1 + members.chain(value.as_array().into_iter().flatten()).map(size).sum::<usize>()
    }
    let Err(fault) = compiled.validator.validate(value) else { return Ok(()) };
    let is_mild =
        fault.instance().is_null() || matches!(fault.kind(), ValidationErrorKind::Enum { .. });
    if size(value) <= if is_mild { 1_000_000 } else { 50_000 } {
        return Ok(());
    }
    let (pointer, error) = explain(&compiled.schema, &fault);
    Err(error.at(locate(&pointer)))
}

/// Accepts exactly what the schema accepts.
pub fn parse_strict<T: Shape>(text: &str) -> Result<T> {
    let value = json::parse(text, None)?;
    validate(T::compiled()?, &value, &|pointer| json::locate(text, pointer))?;
    into_type(value)
}

/// Like `parse_strict`, for a value that has no text.
pub fn from_value<T: Shape>(value: Value) -> Result<T> {
    validate(T::compiled()?, &value, &|_| None)?;
    into_type(value)
}

/// The text of a file: two-space indent, schema order, a final newline.
///
/// The types admit more than the schemas do, so the text is checked before anybody can store it.
pub fn to_text<T: Shape>(value: &T) -> Result<String> {
    let text = serde_json::to_string_pretty(value)
        .map_err(|error| Error::new("invalid", format!("cannot write a {}: {error}", T::NAME)))?;
    validate(T::compiled()?, &json::parse(&text, None)?, &|_| None)?;
    Ok(text + "\n")
}

fn validate(compiled: &Compiled, value: &Value, locate: Locate) -> Result<()> {
    match compiled.validator.iter_errors(value).next() {
        None => Ok(()),
        Some(fault) => {
            let (pointer, error) = explain(&compiled.schema, &fault);
            Err(error.at(locate(&pointer)))
        }
    }
}

fn into_type<T: Shape>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| {
        // All else that the types refuse, the validator has refused already.
        Error::new("invalid", error.to_string()).help("write a whole number without a point")
    })
}

fn normalise(compiled: &Compiled, value: &mut Value, locate: Locate) -> Vec<Error> {
    /// Finding a place parses the text again, so only the first few get one.
    const LOCATED: usize = 20;
    let mends: Vec<(String, Option<String>)> = (compiled.validator.iter_errors(value))
        .filter_map(|fault| {
            let replacement = match (fault.instance().as_ref(), fault.kind()) {
                (Value::Null, ValidationErrorKind::Type { .. }) => None,
                (Value::String(word), ValidationErrorKind::Enum { options }) => {
                    Some(respell(word, options)?)
                }
                _ => return None,
            };
            Some((fault.instance_path().to_string(), replacement))
        })
        .collect();
    let mut warnings = Vec::new();
    for (pointer, replacement) in mends {
        let name = label(&pointer);
        let warning = if let Some(spelling) = replacement {
            let Some(slot) = value.pointer_mut(&pointer) else { continue };
            let old = std::mem::replace(slot, spelling.as_str().into());
            Error::new("spelling", format!("{name} is {old}, read as \"{spelling}\""))
                .help(format!("write \"{spelling}\""))
        } else if remove_member(value, &pointer) {
            Error::new("spelling", format!("{name} is null, read as absent"))
                .help("leave the key out")
        } else {
            continue;
        };
        let position = (warnings.len() < LOCATED).then(|| locate(&pointer)).flatten();
        warnings.push(warning.at(position));
    }
    warnings
}

fn remove_member(value: &mut Value, pointer: &str) -> bool {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return false };
    let members = value.pointer_mut(parent).and_then(Value::as_object_mut);
    members.and_then(|members| members.shift_remove(key)).is_some()
}

/// The option that a word can only mean.
fn respell(word: &str, options: &Value) -> Option<String> {
    let letters = |word: &str| word.trim().to_lowercase().replace(['-', '_', ' '], "");
    let wanted = match letters(word) {
        word if word == "done" || word == "complete" => "completed".to_owned(),
        word => word,
    };
    let mut options = options.as_array()?.iter().filter_map(Value::as_str);
    options.find(|option| letters(option) == wanted).map(str::to_owned)
}

/// JSON as people save it, before any schema is applied.
pub fn parse_forgiving(text: &str) -> Result<Value> {
    json::parse(text, Some(&mut Vec::new()))
}
