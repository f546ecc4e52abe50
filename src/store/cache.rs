//! `cache/outlines`: what was read from plan files that have not changed since.
//!
//! Each entry is a key, a checksum and JSON. The key comes from the files' stamp, so an entry is
//! never wrong, only unused. A cache that cannot be read or written is the same as none.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Project;
use crate::error::Result;
use crate::plan::{EpicOutline, StoryOutline, TaskOutline, Tasks, layout};
use crate::schema::{EpicChild, TaskStatus};
use crate::sys::fs::{self, MIB, Survive};
use crate::sys::stamps::{Stamp, digest};

const FILE: &str = ".saga/cache/outlines";
/// An entry's key, checksum and length, each as eight bytes.
const HEAD: usize = 24;
/// A plan of a few dozen tasks is read as fast as its cache would be, and gets none.
const SMALLEST: usize = 4096;

/// A value that is kept in a shorter form.
pub trait Cached: Sized {
    type Row: Serialize + DeserializeOwned;

    fn row(&self) -> Self::Row;
    fn from_row(id: &str, row: Self::Row) -> Self;
}

pub struct Cache<'a> {
    /// Another build may read the same files in another way.
    build: u64,
    old: HashMap<u64, (&'a [u8], AtomicBool)>,
    new: Mutex<Vec<u8>>,
    all_stamped: AtomicBool,
}

impl Project {
    /// Lends the cache to `read`, which must ask it for all that is worth keeping.
    pub(super) fn with_cache<T>(&self, read: impl FnOnce(&Cache) -> Result<T>) -> Result<T> {
        let path = self.resolve(FILE).ok();
        let bytes = path.as_ref().and_then(|path| fs::read(path, 1024 * MIB).ok().flatten());
        let cache = Cache::of(bytes.as_deref().unwrap_or_default());
        let result = read(&cache)?;
        if let Some((path, bytes)) = path.and_then(|path| Some((path, cache.if_changed()?))) {
            let dir = self.root.join(layout::CACHE);
            // Reading must work in a project that cannot be written.
            _ = fs::make_ignored_dir(&dir)
                .and_then(|()| fs::write(&path, &bytes, &dir, Survive::Kill));
        }
        Ok(result)
    }
}

impl<'a> Cache<'a> {
    fn of(mut bytes: &'a [u8]) -> Self {
        let mut old = HashMap::new();
        while let Some((entry, rest)) = split_entry(bytes) {
            old.insert(number(entry, 0), (entry, AtomicBool::new(false)));
            bytes = rest;
        }
        let program = std::env::current_exe().and_then(std::fs::metadata).ok();
        let build = digest(program.map(|program| (program.len(), program.modified().ok())));
        Self { build, old, new: Mutex::default(), all_stamped: AtomicBool::new(true) }
    }

    /// What `read` gave when the files had this stamp, or else what it gives now. It says whether
    /// its result follows from the files alone.
    pub fn get_or_read<T: Cached, Extra: Serialize + DeserializeOwned>(
        &self,
        id: &str,
        stamp: Option<Stamp>,
        read: impl FnOnce() -> (Option<T>, Extra, bool),
    ) -> (Option<T>, Extra) {
        let key = stamp.map(|stamp| digest((self.build, std::any::type_name::<T>(), id, stamp)));
        if let Some((row, extra)) = key.and_then(|key| self.get::<(Option<T::Row>, Extra)>(key)) {
            return (row.map(|row| T::from_row(id, row)), extra);
        }
        let (value, extra, lasts) = read();
        let kept = key
            .filter(|_| lasts)
            .and_then(|key| self.put(key, &(value.as_ref().map(T::row), &extra)));
        self.all_stamped.fetch_and(kept.is_some(), Relaxed);
        (value, extra)
    }

    /// Whether all that was asked for holds for as long as no file changes.
    pub fn holds_all(&self) -> bool {
        self.all_stamped.load(Relaxed)
    }

    fn get<T: DeserializeOwned>(&self, key: u64) -> Option<T> {
        let (entry, used) = self.old.get(&key)?;
        let json = Some(&entry[HEAD..]).filter(|json| digest((key, json)) == number(entry, 1))?;
        let value = serde_json::from_slice(json).ok()?;
        used.store(true, Relaxed);
        Some(value)
    }

    fn put(&self, key: u64, value: &impl Serialize) -> Option<()> {
        let json = serde_json::to_vec(value).ok()?;
        let head = [key, digest((key, json.as_slice())), json.len() as u64];
        let mut new = self.new.lock().ok()?;
        new.extend(head.iter().flat_map(|number| number.to_le_bytes()));
        new.extend(json);
        Some(())
    }

    /// The entries that were asked for, unless those are the ones that the file has.
    fn if_changed(self) -> Option<Vec<u8>> {
        let mut bytes = self.new.into_inner().ok().filter(|new| !new.is_empty())?;
        let used = self.old.values().filter(|(_, used)| used.load(Relaxed));
        used.for_each(|(entry, _)| bytes.extend_from_slice(entry));
        Some(bytes).filter(|bytes| bytes.len() >= SMALLEST)
    }
}

fn split_entry(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = usize::try_from(number(bytes.get(..HEAD)?, 2)).ok()?;
    bytes.split_at_checked(length.checked_add(HEAD)?)
}

fn number(head: &[u8], position: usize) -> u64 {
    head.as_chunks().0.get(position).map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

type TaskRow = (String, String, TaskStatus, Vec<String>, Option<String>);

impl Cached for StoryOutline {
    type Row = (String, Option<String>, Vec<TaskRow>);

    fn row(&self) -> Self::Row {
        let row = |task: &TaskOutline| {
            let TaskOutline { id, subject, status, blocked_by, verify, claim: _ } = task.clone();
            (id, subject, status, blocked_by, verify)
        };
        (self.title.clone(), self.named_epic.clone(), self.tasks.iter().map(row).collect())
    }

    fn from_row(id: &str, (title, named_epic, rows): Self::Row) -> Self {
        let task = |(id, subject, status, blocked_by, verify)| TaskOutline {
            id,
            subject,
            status,
            blocked_by,
            verify,
            claim: None,
        };
        let tasks = Tasks::in_order(rows.into_iter().map(task).collect());
        Self { title, named_epic, tasks, ..Self::named(id) }
    }
}

impl Cached for EpicOutline {
    type Row = (String, Vec<EpicChild>);

    fn row(&self) -> Self::Row {
        (self.title.clone(), self.children.clone())
    }

    fn from_row(id: &str, (title, children): Self::Row) -> Self {
        Self { id: id.to_owned(), title, children }
    }
}
