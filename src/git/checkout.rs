//! One working copy: finding it, and what differs in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reach::Reach;
use super::watch::Watch;
use super::{Folder, fields, path_of};
use crate::error::{IoContext, Result};
use crate::sys::Cmd;

#[derive(Clone)]
pub struct Checkout {
    /// Where it has the project.
    pub dir: PathBuf,
    pub top: PathBuf,
    pub folder: Folder,
    pub git_dir: PathBuf,
    pub(super) watch: Option<Arc<Watch>>,
}

/// A path that is not as committed.
#[derive(Debug)]
pub struct Dirt {
    pub path: PathBuf,
    pub untracked: bool,
    /// Whether the file differs from the index.
    pub unstaged: bool,
}

impl Checkout {
    /// No process is started, because every command asks this.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let kind = dot_git.symlink_metadata().ok()?;
        let git_dir = match kind.is_dir() {
            true => dot_git,
            false => Self::named_git_dir(top).unwrap_or(dot_git).canonicalize().ok()?,
        };
        git_dir.join("HEAD").exists().then(|| Self::of(top, git_dir))
    }

    pub(super) fn of(top: &Path, git_dir: PathBuf) -> Self {
        let (dir, top) = (top.to_owned(), top.to_owned());
        Self { dir, top, folder: Folder::default(), git_dir, watch: None }
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// What a `.git` file says, whether or not that exists.
    pub(super) fn named_git_dir(top: &Path) -> Option<PathBuf> {
        let link = fs::read_to_string(top.join(".git")).ok()?;
        Some(top.join(link.strip_prefix("gitdir:")?.trim()))
    }

    /// The same checkout, with paths that start in `folder`.
    pub fn within(self, folder: &Folder) -> Self {
        Self { dir: folder.below(&self.top), folder: folder.clone(), ..self }
    }

    /// The same checkout, with paths that start at its top.
    pub fn whole(&self) -> Self {
        Self { dir: self.top.clone(), folder: Folder::default(), ..self.clone() }
    }

    /// Whether it is only the folder around a bare repository.
    pub fn is_bare(&self) -> Result<bool> {
        let is_linked = self.git_dir.join("commondir").exists();
        Ok(!is_linked && !self.index_file().exists() && self.is_set("core.bare")?)
    }

    /// The tops of all that git lists for this repository.
    pub fn all_checkouts(&self) -> Result<Vec<PathBuf>> {
        let list = self.git(["worktree", "list", "--porcelain", "-z"]).bytes()?;
        Ok(fields(&list).filter_map(|line| line.strip_prefix(b"worktree ")).map(path_of).collect())
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> Result<PathBuf> {
        let pointer = self.git_dir.join("commondir");
        match crate::sys::fs::if_exists(fs::read_to_string(&pointer)).cannot("read", &pointer)? {
            Some(dir) => self.git_dir.join(dir.trim()).canonicalize().cannot("follow", &pointer),
            None => Ok(self.git_dir.clone()),
        }
    }

    /// The branch that is checked out, even one with no commit yet.
    pub fn branch(&self) -> Result<Option<String>> {
        let file = self.git_dir.join("HEAD");
        let head = fs::read_to_string(&file).cannot("read", &file)?;
        let name = match head.trim_end().strip_prefix("ref: ") {
            // The placeholder of a repository that keeps its refs in a reftable.
            Some("refs/heads/.invalid") => {
                self.git(["symbolic-ref", "-q", "HEAD"]).text_or_none()?
            }
            name => name.map(str::to_owned),
        };
        Ok(name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    pub fn head(&self) -> Result<Option<String>> {
        let ask_git = || self.git(["rev-parse", "-q", "--verify", "HEAD"]).text_or_none();
        self.loose_head().map_or_else(ask_git, |head| Ok(Some(head)))
    }

    /// The merge, rebase or the like that somebody has begun here.
    pub fn operation(&self) -> Option<&'static str> {
        let mut begun = OPERATIONS.iter().filter(|(file, _)| self.git_dir.join(file).exists());
        begun.next().map(|(_, name)| *name)
    }

    /// Every path that is staged, modified or untracked, but for what a set-up command has made.
    pub fn dirt(&self) -> Result<Vec<Dirt>> {
        let mut look = self.look(&self.index_file());
        let is_unstaged = look.is_watching() && look.holds(self.head()?.as_deref());
        let reach = if is_unstaged { look.suspects() } else { Reach::Everything };
        let dirt = self.read_status(self.status(&reach, "dirty"))?;
        if dirt.is_empty() {
            look.note_suspects(Reach::NOTHING);
        }
        self.without_furnishings(dirt)
    }

    /// The same below one path.
    pub fn dirt_in(&self, path: &str) -> Result<Vec<Dirt>> {
        self.read_status(self.status(&Reach::of([self.folder.for_git(path)]), "dirty"))
    }

    /// The ignored files, and the folders that are ignored as a whole.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        let mut look = self.look(&self.index_file());
        let list = |reach: &Reach| self.others(reach, &["--ignored", "--exclude-standard"]);
        // git refuses a path that lies deep in a folder which it would name as a whole.
        let paths = list(&look.ignored()).or_else(|_| list(&Reach::Everything))?;
        look.note_ignored(Reach::of(paths.clone()));
        Ok(paths.into_iter().map(|path| self.folder.for_project(path)).collect())
    }

    /// Untracked files and folders, from the top.
    pub(super) fn others(&self, reach: &Reach, flags: &[&str]) -> Result<Vec<PathBuf>> {
        self.paths(reach.git(self, &[&["ls-files", "-zo", "--directory"], flags].concat()))
    }

    /// The rule for each of the paths that is ignored, as `file:line:pattern`.
    pub fn ignore_rules(
        &self,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> Result<BTreeMap<PathBuf, String>> {
        let check = self.git(["--no-literal-pathspecs", "check-ignore", "-vz", "--stdin"]);
        let paths = super::path_list(paths.into_iter().map(|path| self.folder.for_git(path)));
        let found = check.input(paths).text_or_none()?.unwrap_or_default();
        let parts: Vec<&str> = found.split('\0').collect();
        let rules = parts.as_chunks().0.iter().filter(|[_, _, rule, _]| !rule.starts_with('!'));
        Ok(rules
            .map(|line| (self.folder.for_project(line[3].into()), line[..3].join(":")))
            .collect())
    }

    /// The files at any depth that match one of these globs, unless they are ignored.
    pub fn files_named(&self, globs: &[&str]) -> Result<BTreeSet<PathBuf>> {
        let list = self.git(["--no-literal-pathspecs", "ls-files", "-zco", "--exclude-standard"]);
        let listing = list.args(globs.iter().map(|glob| format!(":(glob)**/{glob}")));
        Ok(self
            .paths(Some(listing))?
            .into_iter()
            .map(|path| self.folder.for_project(path))
            .collect())
    }

    /// From the top.
    pub(super) fn paths(&self, listing: Option<Cmd>) -> Result<Vec<PathBuf>> {
        let listing = listing.map(Cmd::bytes).transpose()?.unwrap_or_default();
        Ok(fields(&listing).map(|path| path_of(path).components().collect()).collect())
    }

    /// `ignored` is what does not count in a submodule: `dirty` or `none`.
    pub(super) fn status(&self, reach: &Reach, ignored: &str) -> Option<Cmd> {
        let submodules = &format!("--ignore-submodules={ignored}");
        reach.git(self, &["status", "--porcelain", "-z", "-uall", "--no-renames", submodules])
    }

    pub(super) fn read_status(&self, status: Option<Cmd>) -> Result<Vec<Dirt>> {
        let dirt = |line: &[u8]| match line {
            [staged, unstaged, b' ', path @ ..] => Some(Dirt {
                path: self.folder.for_project(path_of(path)),
                untracked: *staged == b'?',
                unstaged: *unstaged != b' ',
            }),
            _ => None,
        };
        let lines = status.map(Cmd::bytes).transpose()?.unwrap_or_default();
        Ok(fields(&lines).filter_map(dirt).collect())
    }
}

/// The files by which git remembers an operation that has begun.
pub(super) const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
