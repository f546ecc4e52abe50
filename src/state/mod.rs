//! What workers share beside the plan: claims, leases, workers' records, checkpoints and mail.
//!
//! Everything here is built on the few methods of [`State`]: records by key, and named locks.

mod checkpoints;
mod claims;
mod letter;
mod mail;
mod modes;
mod workers;

use std::path::{Path, PathBuf};

pub use checkpoints::{Question, SAGA};
pub use mail::{BROADCAST, Draft, Mail, Wanted};
pub use workers::Lease;

use crate::error::{Error, Result};
use crate::schema::{self, Guard, Shape, StoryRun};
use crate::sys::Lock;
use crate::sys::fs::{self, MIB, Survive};

/// The name of the person, and of any caller who gives none.
pub const HUMAN: &str = "human";

/// A kind of record, and the folder that holds one file for each key.
pub trait Record: Shape {
    const FOLDER: &'static str;
}

impl Record for StoryRun {
    const FOLDER: &'static str = "stories";
}

impl Record for Guard {
    const FOLDER: &'static str = "guard";
}

pub struct State {
    dir: PathBuf,
    /// Outside a repository the folder lies among the user's files, and must ignore itself.
    self_ignoring: bool,
}

impl State {
    pub fn in_git_dir(dir: PathBuf) -> Self {
        Self { dir, self_ignoring: false }
    }

    pub fn in_project(dir: PathBuf) -> Self {
        Self { dir, self_ignoring: true }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn scratch(&self) -> PathBuf {
        self.dir.join("tmp")
    }

    pub fn transcripts(&self) -> PathBuf {
        self.dir.join("transcripts")
    }

    pub fn get<T: Record>(&self, key: &str) -> Result<Option<T>> {
        let path = self.path::<T>(key);
        let read = || fs::read(&path, 256 * MIB)?.map(|bytes| schema::load(&bytes)).transpose();
        let named = |error: Error| {
            error
                .in_file(path.to_string_lossy())
                .help("saga keeps this file; mend it, or delete it")
        };
        Ok(read().map_err(named)?.map(|loaded| loaded.value))
    }

    pub fn put<T: Record>(&self, key: &str, record: &T) -> Result<()> {
        self.prepare()?;
        let text = schema::to_text(record)?;
        fs::write(&self.path::<T>(key), text.as_bytes(), &self.scratch(), Survive::PowerLoss)
    }

    pub fn delete<T: Record>(&self, key: &str) -> Result<()> {
        fs::remove(&self.path::<T>(key))
    }

    pub fn keys<T: Record>(&self) -> Result<Vec<String>> {
        let files = fs::list(&self.dir.join(T::FOLDER))?.into_iter();
        Ok(files.filter_map(|(name, _)| Some(name.strip_suffix(".json")?.to_owned())).collect())
    }

    pub fn all<T: Record>(&self) -> Result<Vec<T>> {
        self.keys::<T>()?.iter().filter_map(|key| self.get(key).transpose()).collect()
    }

    /// Reads, changes and writes a record, while no other update of it runs. `None` is no record.
    pub fn update<T: Record + Clone + PartialEq, R>(
        &self,
        key: &str,
        change: impl FnOnce(&mut Option<T>) -> Result<R>,
    ) -> Result<R> {
        let _turn = self.lock(&format!("{}.{key}", T::FOLDER))?;
        let before = self.get::<T>(key)?;
        let mut after = before.clone();
        let result = change(&mut after)?;
        match &after {
            _ if after == before => {}
            Some(record) => self.put(key, record)?,
            None => self.delete::<T>(key)?,
        }
        Ok(result)
    }

    /// Waits for a lock.
    pub fn lock(&self, name: &str) -> Result<Lock> {
        self.prepare()?;
        Lock::exclusive(&self.lock_path(name))
    }

    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        self.prepare()?;
        Lock::try_exclusive(&self.lock_path(name))
    }

    pub fn is_locked(&self, name: &str) -> Result<bool> {
        Lock::is_held(&self.lock_path(name))
    }

    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.dir.join("locks").join(name)
    }

    fn path<T: Record>(&self, key: &str) -> PathBuf {
        self.dir.join(T::FOLDER).join(format!("{key}.json"))
    }

    fn prepare(&self) -> Result<()> {
        if self.self_ignoring { fs::make_ignored_dir(&self.dir) } else { Ok(()) }
    }
}
