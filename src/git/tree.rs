//! Trees: comparing them, and building them in a private index that the user's git never sees.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::checkout::parse_status;
use super::{Checkout, Dirt, Repo, fields, path_list, path_of};
use crate::error::{IoContext, Result};
use crate::sys::{self, Cmd};

/// A file in a tree.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

impl Entry {
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }
}

/// How one path differs between two trees.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), old: self.new.clone(), new: self.old.clone() }
    }

    /// A change whose old side does not matter.
    pub fn to(path: impl Into<PathBuf>, new: Option<Entry>) -> Self {
        Self { path: path.into(), old: None, new }
    }
}

impl Repo {
    pub fn empty_tree(&self) -> Result<String> {
        self.git(["mktree"]).text()
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let output = self.git(["diff-tree", "-r", "-z", "--no-renames", from, to, "--"]).bytes()?;
        let mut fields = fields(&output);
        let mut changes = Vec::new();
        while let Some((header, path)) = fields.next().zip(fields.next()) {
            let header = String::from_utf8_lossy(header);
            let parts: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            if let [old_mode, new_mode, old, new, ..] = parts[..] {
                let (old, new) = (Entry::parse(old_mode, old), Entry::parse(new_mode, new));
                changes.push(Change { path: path_of(path), old, new });
            }
        }
        Ok(changes)
    }

    /// Stores a plain file.
    pub fn store(&self, content: &[u8]) -> Result<Entry> {
        let id = self.git(["hash-object", "-w", "--stdin"]).input(content).text()?;
        Ok(Entry { mode: "100644".to_owned(), id })
    }

    /// A tree like `tree`, with these changes.
    pub fn edit_tree(&self, tree: &str, changes: &[Change]) -> Result<String> {
        let index = Index::of_tree(self, Some(tree))?;
        index.apply(changes)?;
        index.write_tree()
    }
}

pub struct Index {
    pub(super) checkout: Checkout,
    dir: TempDir,
}

impl Index {
    /// An index for the main checkout that holds a tree, or nothing.
    pub fn of_tree(repo: &Repo, tree: Option<&str>) -> Result<Self> {
        let index =
            Self { checkout: repo.main.clone(), dir: sys::fs::scratch_dir(&repo.scratch())? };
        if let Some(tree) = tree {
            index.git(["read-tree", tree]).run()?;
        }
        Ok(index)
    }

    /// A copy of a checkout's own index.
    pub fn copy_of(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        let index =
            Self { checkout: checkout.clone(), dir: sys::fs::scratch_dir(&repo.scratch())? };
        // A link keeps the file's time, by which git tells files edited in the same instant.
        // git replaces an index and never writes into one, so the original is safe.
        let original = checkout.git_dir.join("index");
        sys::fs::if_exists(fs::hard_link(&original, index.path())).cannot("link", &original)?;
        Ok(index)
    }

    /// An index of everything in a checkout that git does not ignore.
    pub fn snapshot(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        let index = Self::copy_of(repo, checkout)?;
        index.git(["add", "--all", "--sparse"]).run()?;
        Ok(index)
    }

    pub(super) fn path(&self) -> PathBuf {
        self.dir.path().join("index")
    }

    pub(super) fn git<const N: usize>(&self, args: [&str; N]) -> Cmd {
        self.checkout.git(args).env("GIT_INDEX_FILE", self.path())
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git(["write-tree"]).text()
    }

    /// Takes these paths as they are on disk, or as deleted.
    pub fn add<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let update = self.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.input(path_list(paths)).run()
    }

    /// Takes the new side of each change, and leaves the files alone.
    pub fn apply(&self, changes: &[Change]) -> Result<()> {
        let id_length = || self.git(["mktree"]).text().map(|id| id.len());
        let removes = changes.iter().any(|change| change.new.is_none());
        let nothing = "0".repeat(if removes { id_length()? } else { 0 });
        let mut input = Vec::new();
        for change in changes {
            let (mode, id) = change.new.as_ref().map_or(("0", &nothing), |e| (&e.mode, &e.id));
            input.extend(format!("{mode} {id}\t").bytes());
            input.extend(path_list([change.path.as_path()]));
        }
        self.git(["update-index", "-z", "--index-info"]).input(input).run()
    }

    /// Takes the new side of each change, on disk too.
    pub fn apply_with_files(&self, changes: &[Change]) -> Result<()> {
        self.apply(changes)?;
        let (written, removed): (Vec<_>, Vec<_>) = changes.iter().partition(|c| c.new.is_some());
        removed.iter().try_for_each(|change| self.remove_file(&change.path))?;
        self.write_files(written.iter().map(|change| change.path.as_path()))
    }

    /// Undoes on disk what `dirt` found.
    pub fn discard(&self, dirt: &[Dirt]) -> Result<()> {
        let (new, changed): (Vec<_>, Vec<_>) = dirt.iter().partition(|dirt| dirt.untracked);
        new.iter().try_for_each(|dirt| self.remove_file(&dirt.path))?;
        self.write_files(changed.iter().map(|dirt| dirt.path.as_path()))
    }

    /// The files that differ from this index.
    pub fn dirt(&self) -> Result<Vec<Dirt>> {
        let dirt = parse_status(self.checkout.status(".").env("GIT_INDEX_FILE", self.path()))?;
        Ok(dirt.into_iter().filter(|dirt| dirt.unstaged).collect())
    }

    /// Writes these files as the index has them.
    pub fn write_files<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
        let paths = path_list(paths);
        if paths.is_empty() {
            return Ok(());
        }
        let write = self.git(["checkout-index", "--force", "--index", "-z", "--stdin"]);
        write.input(paths).tied_to_caller().run()
    }

    /// Removes a file, and like git the folders that this leaves empty.
    fn remove_file(&self, path: &Path) -> Result<()> {
        sys::fs::remove(&self.checkout.dir.join(path))?;
        let parents = path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        _ = parents.map(|dir| self.checkout.dir.join(dir)).try_for_each(fs::remove_dir);
        Ok(())
    }
}
