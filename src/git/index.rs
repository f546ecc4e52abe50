//! A private index, which the user's git never sees.

use std::fs;
use std::path::{Path, PathBuf};

use super::objects::retried;
use super::reach::Reach;
use super::{Change, Checkout, Dirt, Entry, Repo, path_list};
use crate::error::{IoContext, Result};
use crate::sys::{self, Cmd, FileMark, ScratchDir};

pub struct Index {
    pub checkout: Checkout,
    dir: ScratchDir,
}

impl Index {
    pub fn empty(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        Ok(Self { checkout: checkout.clone(), dir: ScratchDir::within(&repo.scratch())? })
    }

    /// An index that holds a tree, or nothing.
    pub fn of_tree(repo: &Repo, checkout: &Checkout, tree: Option<&str>) -> Result<Self> {
        let index = Self::empty(repo, checkout)?;
        if let Some(tree) = tree {
            index.git(["read-tree", tree]).run()?;
        }
        Ok(index)
    }

    /// A copy of a checkout's own index.
    pub fn copy_of(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        Self::copy_in(&repo.scratch(), checkout)
    }

    pub fn copy_in(scratch: &Path, checkout: &Checkout) -> Result<Self> {
        let index = Self { checkout: checkout.clone(), dir: ScratchDir::within(scratch)? };
        // A link keeps the file's time, by which git tells files edited in the same instant.
        // git replaces an index and never writes into one, so the original is safe.
        let original = checkout.index_file();
        sys::fs::if_exists(fs::hard_link(&original, index.path())).cannot("link", &original)?;
        Ok(index)
    }

    /// Under `core.ignoreStat`, an agent's git marks each file that it adds as never changing again.
    pub fn see_through_ignore_stat(&self) -> Result<()> {
        let setting = self.checkout.git_with_hooks(["config", "--type=bool", "core.ignoreStat"]);
        if setting.text_or_none()?.as_deref() != Some("true") || !self.path().exists() {
            return Ok(());
        }
        // Exit 1 only says that some files differ.
        self.git(["update-index", "-q", "--unmerged", "--really-refresh"]).text_or_none()?;
        self.install()
    }

    /// Has these paths as the last commit has them, and leaves the files alone.
    pub(super) fn take_from_head(&self, paths: Vec<PathBuf>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let reset = self.git(["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"]);
        reset.input(self.list(&paths)).run()
    }

    fn list(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
        path_list(paths.into_iter().map(|path| self.checkout.folder.for_git(path)))
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join("index")
    }

    pub(super) fn git<const N: usize>(&self, args: [&str; N]) -> Cmd {
        self.used_by(self.checkout.git(args))
    }

    pub(super) fn used_by(&self, git: Cmd) -> Cmd {
        git.env("GIT_INDEX_FILE", self.path())
    }

    pub fn write_tree(&self) -> Result<String> {
        let write = || self.git(["write-tree"]).text();
        let again = |error| self.store_files_again().and_then(|()| write()).map_err(|_| error);
        retried(write).or_else(again)
    }

    /// A prune can take the content of a file that is staged, and `git add` does not look for it.
    fn store_files_again(&self) -> Result<()> {
        let staged = self.git(["diff-index", "--cached", "--name-only", "-z", "HEAD"]).bytes()?;
        let store = self.checkout.git(["update-index", "--add", "--remove", "-z", "--stdin"]);
        store.env("GIT_INDEX_FILE", self.dir.path().join("again")).input(staged).run()
    }

    /// Takes these paths as they are on disk, or as deleted.
    pub fn add<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let update = self.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.input(self.list(paths)).run()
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
            input.extend(self.list([&change.path]));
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

    /// The same in a checkout of saga's own, where what `git add` would not find is staged too.
    pub fn impose(&self, repo: &Repo, changes: &[Change]) -> Result<()> {
        self.apply_with_files(changes)?;
        let is_file = |side: &Option<Entry>| side.as_ref().is_some_and(|it| !it.is_submodule());
        let others =
            changes.iter().filter(|change| !(is_file(&change.old) && is_file(&change.new)));
        let own = Self::copy_of(repo, &self.checkout)?;
        own.apply(&Vec::from_iter(others.cloned())).and_then(|()| own.install())?;
        changes.iter().try_for_each(|change| self.checkout.disown_submodule(change))
    }

    /// Has the checkout's own index list these new files, without their content.
    pub fn announce(checkout: &Checkout, paths: &[PathBuf]) -> Result<()> {
        let add = checkout.git([
            "add",
            "-N",
            "--sparse",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ]);
        add.input(path_list(paths.iter().map(|path| checkout.folder.for_git(path)))).run()
    }

    /// Undoes `announce`.
    pub fn withdraw(checkout: &Checkout, paths: &[PathBuf]) -> Result<()> {
        let remove = checkout.git(["update-index", "--force-remove", "-z", "--stdin"]);
        remove.input(path_list(paths.iter().map(|path| checkout.folder.for_git(path)))).run()
    }

    /// Makes this the checkout's own index.
    pub fn install(&self) -> Result<()> {
        let link = self.dir.path().join("link");
        if FileMark::of(self.path()).is_at(&self.checkout.index_file()) {
            return Ok(());
        }
        sys::fs::remove(&link)?;
        match sys::fs::if_exists(fs::hard_link(self.path(), &link)).cannot("create", &link)? {
            Some(()) => sys::fs::rename(&link, &self.checkout.index_file()),
            None => Ok(()),
        }
    }

    /// Undoes on disk what `dirt` found.
    pub fn discard(&self, dirt: &[Dirt]) -> Result<()> {
        let (new, changed): (Vec<_>, Vec<_>) = dirt.iter().partition(|dirt| dirt.untracked);
        new.iter().try_for_each(|dirt| self.remove_file(&dirt.path))?;
        self.write_files(changed.iter().map(|dirt| dirt.path.as_path()))?;
        changed.iter().try_for_each(|dirt| self.restore_submodule(&dirt.path))
    }

    /// The files that differ from this index.
    pub fn dirt(&self) -> Result<Vec<Dirt>> {
        let mut look = self.checkout.look(&self.path());
        let status = self.checkout.status(&look.suspects(), "none");
        let mut dirt = self.checkout.read_status(status.map(|git| self.used_by(git)))?;
        dirt.retain(|dirt| dirt.unstaged);
        if dirt.is_empty() {
            look.note_suspects(Reach::NOTHING);
        }
        self.checkout.without_furnishings(dirt)
    }

    /// Writes these files as the index has them.
    fn write_files<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> Result<()> {
        let paths = self.list(paths);
        if paths.is_empty() {
            return Ok(());
        }
        let write = self.git(["checkout-index", "--force", "--index", "-z", "--stdin"]);
        write.input(paths).tied_to_caller().run()
    }

    /// Removes a file, and like git the folders that this leaves empty.
    fn remove_file(&self, path: &Path) -> Result<()> {
        let (top, path) = (&self.checkout.top, self.checkout.folder.for_git(path));
        sys::fs::remove(&top.join(&path))?;
        let parents = path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        _ = parents.map(|dir| top.join(dir)).try_for_each(fs::remove_dir);
        Ok(())
    }
}
