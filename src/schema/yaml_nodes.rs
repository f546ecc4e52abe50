//! Where in a YAML text each value stands, so that one can change and all comments stay.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, StructureStyle};

use super::mend::Mend;

struct Node {
    /// `None` for an item of a list.
    key: Option<Range<usize>>,
    value: Range<usize>,
    is_scalar: bool,
    /// Whether it stands between brackets.
    in_flow: bool,
}

/// A mapping or a list that has begun.
struct Open {
    pointer: String,
    is_flow: bool,
    /// `None` for a mapping.
    items: Option<usize>,
    /// The key whose value comes next.
    key: Option<(String, Range<usize>)>,
}

/// The first document's nodes, by JSON pointer. What an alias stands for has none.
fn nodes(text: &str) -> Option<HashMap<String, Node>> {
    let (mut nodes, mut open) = (HashMap::new(), Vec::<Open>::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let value = span.byte_range()?;
        let (scalar, begins) = match &event {
            Event::Scalar { value, .. } => (Some(value), None),
            Event::Alias { .. } => (None, None),
            Event::MappingStart { style, .. } => (None, Some((style, None))),
            Event::SequenceStart { style, .. } => (None, Some((style, Some(0)))),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                continue;
            }
            Event::DocumentEnd { .. } => break,
            _ => continue,
        };
        let mut pointer = String::new();
        if let Some(parent) = open.last_mut() {
            let (step, key) = match (&mut parent.items, parent.key.take()) {
                (Some(count), _) => (std::mem::replace(count, *count + 1).to_string(), None),
                (None, Some((name, key))) => (name, Some(key)),
                (None, None) => {
                    parent.key = Some((scalar?.replace('~', "~0").replace('/', "~1"), value));
                    continue;
                }
            };
            pointer = format!("{}/{step}", parent.pointer);
            let node = Node { key, value, is_scalar: scalar.is_some(), in_flow: parent.is_flow };
            nodes.insert(pointer.clone(), node);
        }
        if let Some((style, items)) = begins {
            let is_flow = matches!(style, StructureStyle::Flow);
            open.push(Open { pointer, is_flow, items, key: None });
        }
    }
    Some(nodes)
}

/// The offset of the key or item at a pointer. The text may have one wrapping key more, or less.
pub fn start_of(text: &str, pointer: &str) -> Option<usize> {
    let nodes = nodes(text)?;
    let mut tops = nodes.keys().filter(|pointer| pointer.rfind('/') == Some(0));
    let wrapper = tops.next().filter(|_| tops.next().is_none());
    let node = (nodes.get(pointer))
        .or_else(|| nodes.get(&format!("{}{pointer}", wrapper?)))
        .or_else(|| nodes.get(pointer.strip_prefix("/agent")?))?;
    Some(node.key.as_ref().unwrap_or(&node.value).start)
}

/// Makes those of the mends that touch nothing but one short value, in `value` and in its text.
pub fn rewrite(text: &str, value: &mut Value, mends: &mut Vec<Mend>) -> String {
    let nodes = nodes(text).unwrap_or_default();
    let mut edits = Vec::new();
    mends.retain(|mend| {
        let node = nodes.get(&mend.pointer).filter(|node| node.is_scalar);
        let found = node.and_then(|node| match &mend.new {
            Some(new) => replacement(text, node, &mend.old, new),
            None => removal(text, node),
        });
        let found = found.filter(|_| mend.apply(value));
        found.map(|found| edits.push((mend.pointer.clone(), found))).is_some()
    });
    edits.sort_by_key(|(_, (place, _))| place.start);

    let (mut result, mut done, mut emptied) = (String::new(), 0, HashSet::new());
    for (pointer, (place, new)) in &edits {
        let Some(before) = text.get(done..place.start) else { continue };
        result += before;
        done = place.end;
        let parent = pointer.rsplit_once('/').map_or("", |(parent, _)| parent);
        let is_empty =
            value.pointer(parent).and_then(Value::as_object).is_some_and(|m| m.is_empty());
        // A mapping without keys would read as null.
        if is_empty && !nodes[pointer].in_flow && emptied.insert(parent) {
            result += "{}";
        }
        result += new;
        let line_start = result.rfind('\n').map_or(0, |at| at + 1);
        if new.is_empty() && result[line_start..].trim().is_empty() {
            let rest = text[done..].trim_start_matches([' ', '\t']);
            done = text.len() - rest.len();
            if rest.starts_with('\n') {
                result.truncate(line_start);
                done += 1;
            }
        }
    }
    result + &text[done..]
}

type Edit = (Range<usize>, String);

fn replacement(text: &str, node: &Node, old: &Value, new: &Value) -> Option<Edit> {
    let written = text.get(node.value.clone())?.trim_end();
    let is_word = |word: &&str| {
        word.starts_with(char::is_alphanumeric)
            && word.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
            && super::yaml::parse(word, 1).is_ok_and(|read| read == *new)
    };
    let new = new.as_str().filter(is_word).map_or_else(|| new.to_string(), str::to_owned);
    // 1.10 is read as 1.1, which is not what its author wrote.
    let loses_digits = old.is_number() && !new.contains(written);
    (!written.is_empty() && !written.contains(['\n', '#']) && !loses_digits)
        .then(|| (node.value.start..node.value.start + written.len(), new))
}

/// A key with its colon, the word for null after it, and between brackets its comma.
fn removal(text: &str, node: &Node) -> Option<Edit> {
    let key = node.key.clone()?;
    let mut rest = text.get(key.end..)?.trim_start_matches(' ').strip_prefix(':')?;
    let nulls = ["null", "Null", "NULL", "~"];
    let spaced = rest.trim_start_matches(' ');
    rest = nulls.iter().find_map(|null| spaced.strip_prefix(null)).unwrap_or(rest);
    if node.in_flow {
        rest = rest.trim_start_matches(' ').strip_prefix(',').unwrap_or(rest);
    }
    Some((key.start..text.len() - rest.len(), String::new()))
}
