//! Trees: comparing them, and making one from another. Only the folders that differ are read.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Repo;
use super::listing::{Edits, Listing};
use crate::error::{Code, Error, Result};
use crate::plan::layout;
use crate::sys::Cmd;

pub(super) const FOLDER_MODE: &str = "040000";
pub(super) const LINK_MODE: &str = "160000";

/// A file or a folder in a tree.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

impl Entry {
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.to_owned(), id: id.to_owned() })
    }

    pub fn is_plain_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == LINK_MODE
    }

    pub fn is_folder(&self) -> bool {
        self.mode == FOLDER_MODE
    }
}

/// How one path differs between two trees.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// Stands for its new side in an approval: the object's id, or nothing.
    pub fn content(&self) -> String {
        self.new.as_ref().map(|new| new.id.clone()).unwrap_or_default()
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
        self.store_tree(&[])
    }

    /// The files that differ between two commits or trees, in git's order.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let own =
            |change: Change| Change { path: self.folder().for_project(change.path), ..change };
        Ok(self.changes_from_top(from, to)?.into_iter().map(own).collect())
    }

    pub(super) fn changes_from_top(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let mut open = vec![(PathBuf::new(), Some(self.top(from)?), Some(self.top(to)?))];
        let mut changes = Vec::new();
        while let Some((dir, old, new)) = open.pop() {
            let (old, new) = (self.listing(old.as_ref())?, self.listing(new.as_ref())?);
            for (name, sides) in old.differences(&new) {
                // A name may stand for a file on one side, and for a folder on the other.
                let path = dir.join(OsStr::from_bytes(name));
                let of_kind = |folder: bool| {
                    sides.clone().map(|side| side.filter(|entry| entry.is_folder() == folder))
                };
                if let [old @ Some(_), new] | [old, new @ Some(_)] = of_kind(true) {
                    open.push((path.clone(), old, new));
                }
                if let [old @ Some(_), new] | [old, new @ Some(_)] = of_kind(false) {
                    changes.push(Change { path, old, new });
                }
            }
        }
        changes.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(changes)
    }

    /// The old and the new side as text. A side that lacks the file is empty.
    pub fn texts(&self, change: &Change) -> Result<[String; 2]> {
        let text = |side: &Option<Entry>| {
            let bytes = self.content(side.as_ref().filter(|entry| entry.mode != LINK_MODE))?;
            Ok::<_, Error>(crate::text::decode_lossy(&bytes).into_owned())
        };
        Ok([text(&change.old)?, text(&change.new)?])
    }

    /// The same for two trees that differ in nothing but the plan and saga's settings.
    pub fn code_id(&self, tree: &str) -> Result<String> {
        let (mut parts, mut below) = (Vec::new(), Some(self.top(tree)?));
        for name in &self.folder().for_git(layout::SAGA) {
            let level = self.listing(below.as_ref())?;
            parts.extend(level.edited(&Edits::from([(name.as_bytes(), None)])));
            below = level.get(name.as_bytes());
        }
        let artifacts = self.listing(below.as_ref())?.get(b"artifacts");
        parts.extend(artifacts.map(|folder| folder.id.into_bytes()));
        Ok(crate::text::fingerprint(parts))
    }

    /// What has changed in some files, as a patch.
    pub fn patch(&self, from: &str, to: &str, paths: &[String]) -> Result<String> {
        let diff = self.git(["diff-tree", "-r", "--patch", "--unified=2", from, to, "--"]);
        diff.args(paths.iter().map(|path| self.folder().for_git(path))).text()
    }

    /// A diff in some `form` of all but one folder.
    pub fn diff_without(&self, folder: &str, form: &[&str], [from, to]: [&str; 2]) -> Cmd {
        let diff =
            self.git(["--no-literal-pathspecs", "diff-tree", "-r", "--ignore-submodules=none"]);
        diff.args(form).args([from, to, "--", &self.folder().all_but(folder)])
    }

    /// A file of a commit.
    pub fn entry(&self, commit: &str, path: &Path) -> Result<Option<Entry>> {
        let entry = self.anything_at(commit, path)?;
        Ok(entry.filter(|entry| !entry.is_folder() && !entry.is_submodule()))
    }

    /// A file, a folder or a submodule of a commit.
    pub fn anything_at(&self, commit: &str, path: &Path) -> Result<Option<Entry>> {
        self.at_top(commit, &self.folder().for_git(path))
    }

    /// The same for a path from the top.
    pub(super) fn at_top(&self, commit: &str, path: &Path) -> Result<Option<Entry>> {
        let mut entry = Some(self.top(commit)?);
        for name in path {
            entry = self.listing(entry.as_ref())?.get(name.as_bytes());
        }
        Ok(entry)
    }

    /// What a folder of a commit holds; nothing if it has no such folder.
    pub fn folder_at(&self, commit: &str, path: &str) -> Result<Arc<Listing>> {
        let id = self.resolve(&format!("{commit}:{}/", self.folder().for_git(path).display()))?;
        self.listing(id.map(|id| Entry { mode: FOLDER_MODE.to_owned(), id }).as_ref())
    }

    /// A tree like `tree`, with the new side of each change.
    pub fn edit_tree(&self, tree: &str, changes: &[Change]) -> Result<String> {
        let paths: Vec<_> = changes.iter().map(|c| self.folder().for_git(&c.path)).collect();
        let edits = paths.iter().zip(changes).map(|(path, c)| (path.as_path(), c.new.as_ref()));
        self.tree_id(self.edit_folder(Some(&self.top(tree)?), edits.collect())?)
    }

    fn edit_folder(&self, folder: Option<&Entry>, edits: Vec<Edit>) -> Result<Option<Entry>> {
        let (listing, mut own) = (self.listing(folder)?, Edits::new());
        let mut below: BTreeMap<&[u8], Vec<Edit>> = BTreeMap::new();
        for (path, new) in edits {
            let mut parts = path.iter();
            let name = parts.next().unwrap_or_default().as_bytes();
            if !parts.as_path().as_os_str().is_empty() {
                below.entry(name).or_default().push((parts.as_path(), new));
            } else if new.is_some() || listing.get(name).is_none_or(|old| !old.is_folder()) {
                own.insert(name, new.cloned());
            }
        }
        // A file takes the place of a folder, and a folder that of a file.
        below.retain(|name, _| own.get(name).is_none_or(Option::is_none));
        for (name, edits) in below {
            let old = listing.get(name);
            let new = self.edit_folder(old.as_ref(), edits)?;
            if new.is_some() || old.is_some_and(|old| old.is_folder()) {
                own.insert(name, new);
            }
        }
        self.store_folder(&listing, &own)
    }

    /// The top folder of a commit or a tree.
    pub(super) fn top(&self, name: &str) -> Result<Entry> {
        let id = self.resolve(&format!("{name}^{{tree}}"))?.ok_or_else(|| unreadable(name))?;
        Ok(Entry { mode: FOLDER_MODE.to_owned(), id })
    }

    pub(super) fn tree_id(&self, top: Option<Entry>) -> Result<String> {
        top.map_or_else(|| self.empty_tree(), |top| Ok(top.id))
    }

    /// Empty for anything but a folder.
    pub(super) fn listing(&self, entry: Option<&Entry>) -> Result<Arc<Listing>> {
        let Some(Entry { id, .. }) = entry.filter(|entry| entry.is_folder()) else {
            return Ok(Arc::default());
        };
        if let Some(listing) = self.listings.get(id) {
            return Ok(listing);
        }
        self.keep_listing(id, self.object(id)?.ok_or_else(|| unreadable(id))?.content)
    }

    fn keep_listing(&self, id: &str, bytes: Vec<u8>) -> Result<Arc<Listing>> {
        let listing = Listing::parse(bytes, id.len() / 2).ok_or_else(|| unreadable(id))?;
        Ok(self.listings.keep(id, listing))
    }

    /// `None` for an empty folder, which git does not keep.
    pub(super) fn store_folder(&self, listing: &Listing, edits: &Edits) -> Result<Option<Entry>> {
        let no_id = || Error::new(Code::Internal, "an entry for a tree has no id");
        let bytes = listing.edited(edits).ok_or_else(no_id)?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let id = self.store_tree(&bytes)?;
        self.keep_listing(&id, bytes)?;
        Ok(Some(Entry { mode: FOLDER_MODE.to_owned(), id }))
    }
}

/// A path below some folder, and what is to stand there.
type Edit<'a> = (&'a Path, Option<&'a Entry>);

fn unreadable(name: &str) -> Error {
    Error::new(Code::Subprocess, format!("git cannot read the files of `{name}`"))
        .help("`git fsck` shows what the repository lacks")
}
