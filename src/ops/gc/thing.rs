//! One thing that `saga gc` may remove: some files, or a ref.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use jiff::Timestamp;
use walkdir::WalkDir;

use crate::error::Result;
use crate::git::Repo;
use crate::state::Turn;
use crate::sys::{ScratchDir, fs};

#[derive(Clone, Copy)]
pub enum Worth {
    /// It is only history, or can be made again.
    Spare,
    /// It may hold work that has not landed, and exists nowhere else.
    OnlyCopy,
    /// A worker has it, or a story needs it to go on.
    InUse,
}

enum Body {
    Files { paths: Vec<PathBuf>, bytes: u64 },
    Ref { commit: String },
}

pub struct Thing {
    pub name: String,
    pub worth: Worth,
    pub written: Timestamp,
    /// Keeps workers out of it.
    pub turn: Option<Turn>,
    body: Body,
}

impl Thing {
    /// It is as old as the last change to any of them.
    pub fn of_files(name: String, worth: Worth, paths: Vec<PathBuf>) -> Self {
        let (mut bytes, mut changed) = (0, 0);
        // Files come and go in a worktree, and one that cannot be read only leaves the sum short.
        let entries = paths.iter().flat_map(|path| WalkDir::new(path).follow_root_links(false));
        for file in entries.filter_map(|entry| entry.ok()?.metadata().ok()) {
            (bytes, changed) = (bytes + file.blocks() * 512, changed.max(file.mtime()));
        }
        let written = Timestamp::from_second(changed).unwrap_or(Timestamp::MAX);
        Self { name, worth, written, turn: None, body: Body::Files { paths, bytes } }
    }

    pub fn of_ref(name: String, worth: Worth, commit: String, written: Timestamp) -> Self {
        Self { name, worth, written, turn: None, body: Body::Ref { commit } }
    }

    pub fn remove(&self, repo: &Repo) -> Result<()> {
        match &self.body {
            Body::Files { paths, .. } => paths.iter().try_for_each(|path| {
                if !path.is_dir() {
                    return fs::remove(path);
                }
                // Half removed, it must not pass for whole. Another file system allows no move.
                let bin = ScratchDir::within(&repo.scratch())?;
                let moved = bin.path().join("removed");
                fs::remove(if fs::rename(path, &moved).is_ok() { &moved } else { path })
            }),
            Body::Ref { commit } => repo.exclusive()?.move_ref(&self.name, Some(commit), None),
        }
    }
}

/// What they take together. Refs share objects.
pub fn bytes(repo: &Repo, things: &[Thing]) -> Result<u64> {
    let (mut of_files, mut commits) = (0, Vec::new());
    for thing in things {
        match &thing.body {
            Body::Files { bytes, .. } => of_files += bytes,
            Body::Ref { commit } => commits.push(commit.as_str()),
        }
    }
    Ok(of_files + repo.bytes_only_in(commits.into_iter())?)
}
