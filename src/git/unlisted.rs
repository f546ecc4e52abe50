//! A checkout that shares the repository's objects and settings, and that git does not list as a
//! worktree. It has no branch, and holds nothing that could be lost.

use std::path::Path;

use super::reach::Reach;
use super::{Checkout, Repo};
use crate::error::Result;
use crate::sys::fs;

impl Repo {
    /// Opens it, or makes it anew and empty. The caller is its only user.
    pub fn unlisted_checkout(&self, dir: &Path, git_dir: &Path) -> Result<Checkout> {
        let checkout = self.watched(Checkout::of(dir, git_dir.to_owned()).within(self.folder()));
        if Checkout::at(dir).is_some_and(|found| found.git_dir == git_dir) {
            // A git that was killed with the last user has left these.
            fs::remove(&git_dir.join("index.lock"))?;
            fs::remove(&git_dir.join("HEAD.lock"))?;
            fs::remove(&git_dir.join("reftable/tables.list.lock"))?;
            return checkout.borrow_keys(&self.main).map(|()| checkout);
        }
        fs::remove(dir)?;
        fs::remove(git_dir)?;
        self.write_pointer(&git_dir.join("commondir"), "", &self.common)?;
        self.write_pointer(&git_dir.join("HEAD"), "ref: refs/heads/", Path::new("saga-unborn"))?;
        if self.reftable().is_some() {
            fs::append(&git_dir.join("reftable/tables.list"))?;
        }
        self.write_pointer(&dir.join(".git"), "gitdir: ", git_dir)?;
        checkout.borrow_keys(&self.main).map(|()| checkout)
    }

    /// Leaves it with just the files of a commit, those that git ignores, and its set-up's.
    pub fn load_unlisted(&self, checkout: &Checkout, commit: &str) -> Result<Vec<String>> {
        if !checkout.furnishings()?.is_empty() {
            // No ref keeps the last commit, so `git gc` may have taken it.
            let last = checkout.head()?.filter(|last| self.top(last).is_ok());
            let last = last.map_or_else(|| self.empty_tree(), Ok)?;
            checkout.give_way_to(self, &self.changes(&last, commit)?)?;
        }
        let look = checkout.look(&checkout.index_file());
        let has_it = look.holds(Some(commit)) && look.suspects() == Reach::NOTHING;
        drop(look);
        if !has_it {
            checkout.audit();
            checkout.scrub_submodules()?;
            checkout.sparing_furnishings(|| {
                self.load(checkout, commit).and_then(|()| checkout.sweep())
            })?;
        }
        self.detach(checkout, commit)?;
        checkout.fill_submodules(&self.main)
    }

    fn detach(&self, checkout: &Checkout, commit: &str) -> Result<()> {
        if checkout.loose_head().as_deref() == Some(commit) && checkout.branch()?.is_none() {
            return Ok(());
        }
        if self.reftable().is_none() {
            return self.write_pointer(&checkout.git_dir.join("HEAD"), commit, Path::new(""));
        }
        let update =
            checkout.git(["-c", "core.logAllRefUpdates=false", "update-ref", "--no-deref"]);
        update.args(["HEAD", commit]).tied_to_caller().run()
    }
}

impl Checkout {
    /// Removes what is neither tracked nor ignored.
    fn sweep(&self) -> Result<()> {
        let reach = self.look(&self.index_file()).suspects();
        let Some(clean) = reach.git(self, &["clean", "-ffdq"]) else { return Ok(()) };
        if clean.tied_to_caller().output()?.status.success() {
            return Ok(());
        }
        // git gives up on a read-only folder.
        let left = self.others(&Reach::Everything, &["--exclude-standard"])?;
        left.iter().try_for_each(|path| fs::remove(&self.top.join(path)))
    }
}
