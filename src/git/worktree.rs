//! Making, finding and removing worktrees.

use std::path::{Path, PathBuf};

use super::checkout::OPERATIONS;
use super::folder::lexical;
use super::intent::intent;
use super::{Checkout, Exclusive, Repo, branch_ref};
use crate::error::{Code, Error, Result};
use crate::plan::layout;
use crate::schema::IntentStep;
use crate::sys::fs::{self, Survive};

/// Stands in a new worktree's git directory until all of its files are written. Missing ones would
/// pass for an agent's work.
const UNFILLED: &str = "saga-unfilled";
/// What that becomes. Every file that git wrote at first is older.
pub(super) const FILLED: &str = "saga-filled";

impl Checkout {
    pub fn is_of_story(&self) -> bool {
        self.top.parent().is_some_and(|dir| dir.ends_with(layout::WORKTREES))
    }
}

impl Repo {
    /// Each linked worktree's folder in the git directory, with the checkout that it points to.
    fn registrations(&self) -> Result<Vec<(PathBuf, Option<PathBuf>)>> {
        let dir = self.common.join("worktrees");
        let registration = |(name, _): (String, _)| {
            let admin = dir.join(name);
            let link = std::fs::read_to_string(admin.join("gitdir")).ok();
            let target = link.filter(|link| !link.trim().is_empty());
            let checkout = target
                .and_then(|link| Some(lexical(&admin.join(link.trim())).parent()?.to_owned()));
            (admin, checkout)
        };
        Ok(fs::list(&dir)?.into_iter().map(registration).collect())
    }

    /// The whole checkout that has a branch checked out, or is in the middle of rebasing it.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<Checkout>> {
        let linked = self.registrations()?.into_iter().filter_map(|(_, dir)| self.linked_at(&dir?));
        let first =
            self.common.parent().and_then(Checkout::at).filter(|c| c.git_dir == self.common);
        for checkout in [self.main.clone()].into_iter().chain(linked).chain(first) {
            let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"].iter().any(|file| {
                let name = std::fs::read_to_string(checkout.git_dir.join(file));
                name.is_ok_and(|name| name.trim() == branch_ref(branch))
            });
            if (rebased || checkout.branch()?.as_deref() == Some(branch)) && !checkout.is_bare()? {
                return Ok(Some(checkout.whole()));
            }
        }
        Ok(None)
    }

    /// The worktree at `dir`, if it is whole and belongs to this repository.
    pub fn worktree_at(&self, dir: &Path) -> Option<Checkout> {
        self.linked_at(dir).filter(|found| !found.git_dir.join(UNFILLED).exists())
    }

    /// Whether the worktree at `dir` is still being checked out, or that was cut short.
    pub fn is_unfilled(&self, dir: &Path) -> bool {
        self.linked_at(dir).is_some_and(|found| found.git_dir.join(UNFILLED).exists())
    }

    fn linked_at(&self, dir: &Path) -> Option<Checkout> {
        let found = Checkout::at(dir)?;
        (found.git_dir.parent() == Some(&self.common.join("worktrees")))
            .then(|| self.watched(found.within(self.folder())))
    }

    /// Mends the two links between the repository and the worktree at `dir`, after both were moved
    /// or copied together. `git worktree repair` would take a copy's worktree from the original.
    pub fn reconnect(&self, dir: &Path, branch: &str) -> Result<()> {
        let named = Checkout::named_git_dir(dir).filter(|_| self.linked_at(dir).is_none());
        let Some(name) = named.as_ref().and_then(|named| named.file_name()) else { return Ok(()) };
        let admin = self.common.join("worktrees").join(name);
        let is_its = |(own, was): &(PathBuf, Option<PathBuf>)| {
            *own == admin && was.as_ref().is_some_and(|was| was.file_name() == dir.file_name())
        };
        let found = Checkout::of(dir, admin.clone());
        if !self.registrations()?.iter().any(is_its) || found.branch()?.as_deref() != Some(branch) {
            return Ok(());
        }
        self.write_pointer(&admin.join("gitdir"), "", &dir.join(".git"))?;
        self.write_pointer(&dir.join(".git"), "gitdir: ", &admin)?;
        found.borrow_keys(&self.main)
    }

    /// One of git's files that name a path.
    pub(super) fn write_pointer(&self, file: &Path, start: &str, path: &Path) -> Result<()> {
        let line = [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        fs::write(file, &line, &self.scratch(), Survive::Kill)
    }
}

impl Exclusive<'_> {
    /// Checks out an existing branch at `dir`, which must not exist. `prepare` runs before any
    /// file is written. The turn ends there, since a large checkout would hold up every worker.
    pub fn add_worktree(
        self,
        dir: &Path,
        branch: &str,
        prepare: impl FnOnce(&Checkout) -> Result<()>,
    ) -> Result<Checkout> {
        self.announce(&intent(IntentStep::AddWorktree, "", None, None, Some(dir)))?;
        let checkout = self.conclude((|| {
            // A worktree that was deleted by hand is still registered.
            self.erase_worktree(dir)?;
            let add = self.repo.git(["worktree", "add", "--quiet", "--no-checkout", "--"]);
            add.arg(dir).arg(branch).tied_to_caller().run()?;
            let checkout = self.repo.worktree_at(dir).ok_or_else(|| {
                Error::new(Code::Subprocess, format!("git made no worktree at {}", dir.display()))
            })?;
            fs::append(&checkout.git_dir.join(UNFILLED))?;
            // git hands on the sparse paths of the checkout from which it was called.
            fs::remove(&checkout.limits_file())?;
            checkout.borrow_keys(&self.repo.main)?;
            prepare(&checkout).map(|()| checkout)
        })())?;
        let repo = self.repo;
        drop(self);
        let head = checkout.head().map(|head| head.unwrap_or_else(|| branch_ref(branch)));
        match head.and_then(|head| repo.load(&checkout, &head)) {
            Ok(()) => fs::rename(&checkout.git_dir.join(UNFILLED), &checkout.git_dir.join(FILLED))
                .map(|()| checkout),
            Err(error) => {
                // Should this fail too, the mark stays, and the next worker sets the files aside.
                _ = repo.exclusive().and_then(|git| git.remove_worktree(dir));
                Err(error)
            }
        }
    }

    /// Removes a worktree with all that is in it. The caller has made sure that nothing is lost.
    pub fn remove_worktree(&self, dir: &Path) -> Result<()> {
        self.announce(&intent(IntentStep::RemoveWorktree, "", None, None, Some(dir)))?;
        self.conclude(self.erase_worktree(dir))
    }

    /// Removes a worktree in whatever state a kill left it. Unlike `git worktree prune`, this
    /// touches no other.
    pub(super) fn erase_worktree(&self, dir: &Path) -> Result<()> {
        let Some(name) = dir.file_name().and_then(|name| name.to_str()) else { return Ok(()) };
        // What cannot be removed, such as another user's files, at least frees the place.
        let removed = fs::remove(dir).or_else(|error| {
            let remains =
                dir.with_file_name(format!(".{name}-{}", crate::sys::now().as_millisecond()));
            fs::rename(dir, &remains).map_err(|_| error.clone())?;
            Err(error.help(format!("what is left of the worktree is in {}", remains.display())))
        });
        if dir.symlink_metadata().is_ok() {
            return removed;
        }
        for (admin, checkout) in self.repo.registrations()? {
            // git numbers the name if it is taken.
            let suffix = admin.file_name().and_then(|admin| admin.to_str()?.strip_prefix(name));
            let same_name = suffix.is_some_and(|suffix| suffix.bytes().all(|b| b.is_ascii_digit()));
            if checkout.map_or(same_name, |checkout| checkout == dir) {
                fs::remove(&admin)?;
            }
        }
        removed
    }

    /// A story's worktree that cannot be moved must hold up no other story. Marked as not whole,
    /// it is set aside and made anew. The user's own checkout keeps its error.
    pub(super) fn give_up(&self, dir: &Path, error: Error) -> Result<()> {
        let worktree = self.repo.linked_at(dir).filter(Checkout::is_of_story).ok_or(error)?;
        fs::append(&worktree.git_dir.join(UNFILLED)).map(drop)
    }

    /// Clears what a dead agent's git left in its worktree: locks, and a half-done merge or rebase.
    pub fn clear_after_agent(&self, worktree: Option<&Checkout>, branch: &str) -> Result<()> {
        fs::remove(&self.repo.common.join(format!("{}.lock", branch_ref(branch))))?;
        let Some(worktree) = worktree else { return Ok(()) };
        let begun = OPERATIONS.iter().map(|(file, _)| *file);
        (["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock"].into_iter().chain(begun))
            .try_for_each(|file| fs::remove(&worktree.git_dir.join(file)))
    }
}
