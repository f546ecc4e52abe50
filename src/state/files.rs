//! Records as files, and locks that the kernel releases.

use std::path::PathBuf;

use jiff::Timestamp;

use super::backend::{Backend, Change, Turn};
use crate::error::Result;
use crate::sys::fs::{self, MIB, Survive};
use crate::sys::{self, Lock};

#[derive(Clone)]
pub struct Files {
    pub dir: PathBuf,
    /// Outside a repository the folder lies among the user's files, and must ignore itself.
    pub self_ignoring: bool,
}

impl Files {
    pub fn scratch(&self) -> PathBuf {
        self.dir.join("tmp")
    }

    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.dir.join("locks").join(name)
    }

    fn path(&self, folder: &str, key: &str) -> PathBuf {
        self.dir.join(folder).join(format!("{key}.json"))
    }

    fn prepare(&self) -> Result<()> {
        if self.self_ignoring { fs::make_ignored_dir(&self.dir) } else { Ok(()) }
    }
}

impl Backend for Files {
    fn keys(&self, folder: &str, prefix: &str) -> Result<Vec<String>> {
        let files = fs::list_from(&self.dir.join(folder), prefix)?.into_iter();
        let keys = files.filter_map(|(name, _)| Some(name.strip_suffix(".json")?.to_owned()));
        let mut keys: Vec<String> = keys.collect();
        keys.sort();
        Ok(keys)
    }

    fn read(&self, folder: &str, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        keys.iter().map(|key| fs::read(&self.path(folder, key), 256 * MIB)).collect()
    }

    fn write(&self, changes: &[Change], _: Option<&Turn>) -> Result<()> {
        changes.iter().try_for_each(|Change { folder, key, text }| {
            let path = self.path(folder, key);
            let Some(text) = text else { return fs::remove(&path) };
            self.prepare()?;
            fs::write(&path, text.as_bytes(), &self.scratch(), Survive::PowerLoss)
        })
    }

    fn try_lock(&self, names: &[String]) -> Result<Option<Turn>> {
        self.prepare()?;
        for name in names {
            if let Some(lock) = Lock::try_exclusive(&self.lock_path(name))? {
                return Ok(Some(Turn { name: name.clone(), hold: Box::new(lock) }));
            }
        }
        Ok(None)
    }

    fn lock(&self, name: &str) -> Result<Turn> {
        self.prepare()?;
        let lock = Lock::exclusive(&self.lock_path(name))?;
        Ok(Turn { name: name.to_owned(), hold: Box::new(lock) })
    }

    fn is_locked(&self, name: &str) -> Result<bool> {
        Lock::is_held(&self.lock_path(name))
    }

    fn locked(&self, prefix: &str) -> Result<Vec<String>> {
        let (dir, start) = prefix.rsplit_once('/').unwrap_or(("", prefix));
        let (dir, mut held) = (self.lock_path(dir), Vec::new());
        for (name, _) in fs::list(&dir)?.into_iter().filter(|(_, kind)| kind.is_file()) {
            if let Some(rest) = name.strip_prefix(start)
                && Lock::is_held(&dir.join(&name))?
            {
                held.push(rest.to_owned());
            }
        }
        Ok(held)
    }

    fn now(&self) -> Result<Timestamp> {
        Ok(sys::now())
    }

    fn place(&self, folder: &str, key: &str) -> String {
        self.path(folder, key).to_string_lossy().into_owned()
    }
}
