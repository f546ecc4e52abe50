//! What was said and done in a chunk of a Claude Code transcript, without its bookkeeping.

use serde_json::Value;

use super::document::Document;
use crate::plan::layout;

pub fn fill(document: &mut Document, bytes: &[u8]) {
    for line in String::from_utf8_lossy(bytes).lines() {
        // A very long line is stored in pieces, none of which is JSON.
        let Ok(event) = serde_json::from_str::<Value>(line) else {
            add(&mut document.details, line);
            continue;
        };
        let branch = event["gitBranch"].as_str().unwrap_or_default();
        if let Some(story) = branch.strip_prefix(&layout::branch("")) {
            document.story = Some(story.to_owned());
        }
        gather(&event["summary"], &mut document.prose);
        match &event["message"]["content"] {
            Value::Array(blocks) => blocks.iter().for_each(|block| add_block(document, block)),
            text => gather(text, &mut document.prose),
        }
    }
}

fn add_block(document: &mut Document, block: &Value) {
    gather(&block["text"], &mut document.prose);
    gather(&block["thinking"], &mut document.prose);
    gather(&block["input"], &mut document.details);
    match &block["content"] {
        // Of a result's parts, images have no text.
        Value::Array(parts) => {
            parts.iter().for_each(|part| gather(&part["text"], &mut document.details));
        }
        text => gather(text, &mut document.details),
    }
}

/// Every string in a value.
fn gather(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => add(all, text),
        Value::Array(items) => items.iter().for_each(|item| gather(item, all)),
        Value::Object(fields) => fields.values().for_each(|field| gather(field, all)),
        _ => {}
    }
}

fn add(all: &mut String, text: &str) {
    if !text.trim().is_empty() {
        all.extend([text, "\n\n"]);
    }
}
