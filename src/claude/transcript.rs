//! Stores a transcript in chunks that a later agent can read one at a time.

use std::path::{Path, PathBuf};

use super::hook::Event;
use super::stream::Lines;
use crate::error::Result;
use crate::sys::fs::{self, Survive};

/// About 18,000 tokens, at four bytes each. A longer line is a chunk of its own.
const CHUNK: usize = 72_000;

/// Stores what the event's session or subagent has said so far, below `dir`. It can be repeated.
pub fn store(event: &Event, dir: &Path) -> Result<()> {
    let session = dir.join(folder_name(&event.session_id));
    let apart = |name: &str| session.join("subagents").join(folder_name(name));
    if let Some((name, file)) = event.agent_id.as_ref().zip(event.agent_transcript_path.as_ref()) {
        return split(file, &apart(name), &apart(name));
    }
    let Some(file) = &event.transcript_path else { return Ok(()) };
    for (name, _) in fs::list(&file.with_extension("").join("subagents"))? {
        if let Some(agent) = name.strip_suffix(".jsonl") {
            let dir = apart(agent.trim_start_matches("agent-"));
            split(&file.with_extension("").join("subagents").join(&name), &dir, &dir)?;
        }
    }
    split(file, &session, &apart("inline"))
}

/// Older versions write a subagent's lines into the session's own file.
fn split(file: &Path, main: &Path, subagents: &Path) -> Result<()> {
    if !file.is_file() {
        return Ok(());
    }
    let mut chunks =
        [main, subagents].map(|dir| Chunks { dir: dir.to_owned(), number: 1, text: String::new() });
    let mut lines = Lines::open(file, 0)?;
    let mut take = |line: String| {
        let is_subagents = || {
            serde_json::from_str::<serde_json::Value>(&line).is_ok_and(|e| e["isSidechain"] == true)
        };
        chunks[usize::from(main != subagents && line.contains("isSidechain") && is_subagents())]
            .add(&line)
    };
    while let Some(line) = lines.next_line()? {
        take(line)?;
    }
    take(lines.rest())?;
    chunks.iter_mut().try_for_each(Chunks::flush)
}

struct Chunks {
    dir: PathBuf,
    number: usize,
    text: String,
}

impl Chunks {
    fn add(&mut self, line: &str) -> Result<()> {
        if self.text.len() + line.len() >= CHUNK {
            self.flush()?;
        }
        if !line.is_empty() {
            self.text.extend([line, "\n"]);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        let (path, text) = (
            self.dir.join(format!("chunk-{:03}.jsonl", self.number)),
            std::mem::take(&mut self.text),
        );
        self.number += 1;
        // A transcript only grows, so a chunk of the same size is the same.
        if fs::size(&path) == text.len() as u64 {
            Ok(())
        } else {
            fs::write(&path, text.as_bytes(), &self.dir, Survive::Kill)
        }
    }
}

/// A name from an event, as Claude Code itself makes a folder's name of it.
pub fn folder_name(name: &str) -> String {
    let plain =
        name.chars().take(240).map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' });
    Some(plain.collect::<String>())
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "unknown".to_owned())
}
