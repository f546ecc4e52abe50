//! Reading and storing objects, through a few git processes that stay for many requests.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Entry, Repo};
use crate::error::{Code, Error, IoContext, Result};
use crate::sys::{Dialogue, ScratchDir, hear_line};

pub(super) struct Objects {
    reader: Dialogue,
    blob_writer: Dialogue,
    tree_writer: Dialogue,
    trays: Mutex<Vec<Tray>>,
}

/// A file in which one object after another is handed to git.
struct Tray {
    file: File,
    path: PathBuf,
    _dir: ScratchDir,
}

impl Tray {
    fn within(scratch: &Path) -> Result<Self> {
        let dir = ScratchDir::within(scratch)?;
        let path = dir.path().join("object");
        Ok(Self { file: File::create(&path).cannot("create", &path)?, path, _dir: dir })
    }
}

impl Objects {
    pub fn read_by(reader: Dialogue) -> Self {
        let (blob_writer, tree_writer, trays) = Default::default();
        Self { reader, blob_writer, tree_writer, trays }
    }
}

pub(super) struct Object {
    pub id: String,
    pub content: Vec<u8>,
}

impl Repo {
    /// The id of the object with this name, if there is one.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.look_up("info", name, |answer| Ok(hear_header(answer)?.map(|(id, _)| id)))
    }

    /// The content of each object, named by its id or as `commit:path`; `None` for a missing one.
    pub fn read(&self, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        names.iter().map(|name| Ok(self.object(name)?.map(|object| object.content))).collect()
    }

    /// A side's bytes; empty for a side that lacks the file.
    pub fn content(&self, entry: Option<&Entry>) -> Result<Vec<u8>> {
        let object = entry.map_or(Ok(None), |entry| self.object(&entry.id))?;
        Ok(object.map(|object| object.content).unwrap_or_default())
    }

    /// An object's size in bytes; 0 for a missing one, such as a submodule's commit.
    pub fn size(&self, entry: &Entry) -> Result<u64> {
        let size = |answer: &mut dyn BufRead| Ok(hear_header(answer)?.map(|(_, size)| size));
        Ok(self.look_up("info", &entry.id, size)?.unwrap_or(0))
    }

    /// Stores a plain file as it is, through no filter.
    pub fn store(&self, content: &[u8]) -> Result<Entry> {
        let id = self.store_through(&self.objects.blob_writer, "blob", content)?;
        Ok(Entry { mode: "100644".to_owned(), id })
    }

    /// `git mktree` would look up each of its entries.
    pub(super) fn store_tree(&self, content: &[u8]) -> Result<String> {
        self.store_through(&self.objects.tree_writer, "tree", content)
    }

    fn store_through(&self, writer: &Dialogue, kind: &str, content: &[u8]) -> Result<String> {
        let trays = || self.objects.trays.lock().unwrap_or_else(PoisonError::into_inner);
        let last = trays().pop().filter(|tray| tray.path.exists());
        let tray = last.map_or_else(|| Tray::within(&self.scratch()), Ok)?;
        let filled = tray.file.write_all_at(content, 0);
        filled
            .and_then(|()| tray.file.set_len(content.len() as u64))
            .cannot("write", &tray.path)?;
        let request = quoted_line(tray.path.as_os_str().as_encoded_bytes());
        let program = || {
            self.git([
                "hash-object",
                "-w",
                "--no-filters",
                "--literally",
                "--stdin-paths",
                "-t",
                kind,
            ])
        };
        let id = retried(|| writer.ask(program, &request, hear_line))?;
        trays().push(tray);
        Ok(id)
    }

    pub(super) fn object(&self, name: &str) -> Result<Option<Object>> {
        self.look_up("contents", name, |answer| {
            let Some((id, size)) = hear_header(answer)? else { return Ok(None) };
            let mut content = Vec::new();
            answer.take(size).read_to_end(&mut content)?;
            hear_line(answer)?;
            Ok(Some(Object { id, content }))
        })
    }

    fn look_up<T>(
        &self,
        verb: &str,
        name: &str,
        hear: impl FnOnce(&mut dyn BufRead) -> io::Result<Option<T>>,
    ) -> Result<Option<T>> {
        // A line break would make two requests of one. No ref and no plan file has one.
        if name.contains(['\n', '\0']) {
            return Ok(None);
        }
        let program = || self.git(["cat-file", "--batch-command"]);
        self.objects.reader.ask(program, format!("{verb} {name}\n").as_bytes(), hear)
    }
}

/// `git gc` removes empty folders of objects, and so fails a write that has just made one.
pub(super) fn retried<T>(store: impl Fn() -> Result<T>) -> Result<T> {
    let again = |error: Error| if error.is(Code::Subprocess) { store() } else { Err(error) };
    store().or_else(again).or_else(again)
}

/// An object's id and size. For a missing one, git ends the line with a word.
fn hear_header(answer: &mut dyn BufRead) -> io::Result<Option<(String, u64)>> {
    let header = hear_line(answer)?;
    let size = header.rsplit(' ').next().and_then(|size| size.parse().ok());
    Ok(header.split(' ').next().map(str::to_owned).zip(size))
}

/// A path as git reads it from a line, whatever characters it has.
fn quoted_line(path: &[u8]) -> Vec<u8> {
    let escaped: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("\"{escaped}\"\n").into_bytes()
}
