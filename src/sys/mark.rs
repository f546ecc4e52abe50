//! Tells whether a file that is only ever replaced whole, as git's are, is still the same.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A file as it was at one moment.
pub struct FileMark {
    path: PathBuf,
    /// While the file is open, no other can get its inode. `None` if it could not be opened.
    held: Option<(Facts, File)>,
}

type Facts = (u64, u64, i64, i64);

impl FileMark {
    pub fn of(path: PathBuf) -> Self {
        let held = File::open(&path).and_then(|file| Ok((facts(&file.metadata()?), file)));
        Self { path, held: held.ok() }
    }

    /// Whether it is the same file, or still missing. In doubt it is not.
    pub fn holds(&self) -> bool {
        self.is_at(&self.path)
    }

    /// The same for another of its names.
    pub fn is_at(&self, path: &Path) -> bool {
        match (fs::metadata(path), &self.held) {
            (Ok(now), Some((was, _))) => facts(&now) == *was,
            (Err(error), None) => error.kind() == ErrorKind::NotFound,
            _ => false,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.held.as_ref().zip(other.held.as_ref()).is_some_and(|(own, other)| own.0 == other.0)
    }

    pub fn exists(&self) -> bool {
        self.held.is_some()
    }
}

fn facts(file: &Metadata) -> Facts {
    (file.ino(), file.size(), file.mtime(), file.mtime_nsec())
}
