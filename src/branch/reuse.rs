//! Handing a finished story's worktree on to the next story.

use super::StoryBranch;
use super::worktree::configure;
use crate::error::Result;
use crate::git::Checkout;
use crate::schema::{Config, SetupRecord, WorktreeSettings};
use crate::sys::Progress;
use crate::toolchain::carried;

impl StoryBranch<'_> {
    /// Before the landing, which is gated in a clean checkout. Says whether the worktree is gone.
    pub fn give_worktree_away(&self, config: &Config) -> Result<bool> {
        let is_needed = !config.proves()
            || self.reason_to_keep_files()?.is_some()
            || !self.ignored_source()?.is_empty()
            // The clean checkout learns from it what to install.
            || (config.worktree().setup.is_none() && self.lab().has_own_packages()?);
        if is_needed {
            return Ok(false);
        }
        self.hand_on_worktree()?;
        if self.top().exists() {
            return Ok(false);
        }
        self.repo.exclusive()?.remove_worktree(&self.top()).map(|()| true)
    }

    /// Before a clean worktree is removed. A failure only costs the next story some time.
    pub(super) fn hand_on_worktree(&self) -> Result<()> {
        let hand_on = || match self.find_worktree() {
            Some(worktree) if self.project.config()?.worktree().reuse != Some(false) => {
                self.make_spare(&worktree)
            }
            _ => Ok(()),
        };
        hand_on().or_else(|error| {
            self.say(Progress::Warning(format!("the worktree cannot be used again: {error}")))
        })
    }

    fn make_spare(&self, worktree: &Checkout) -> Result<()> {
        let mut folders = carried::cargo_dependencies(worktree)?;
        let (record, mut next) = (worktree.setup_record()?, SetupRecord::default());
        if let Some(SetupRecord { fingerprints, installed: Some(installed), .. }) = record {
            let (packages, digest) = carried::node_packages(worktree)?;
            if digest == installed {
                let mut dirs = packages.iter().map(|folder| worktree.top.join(folder));
                dirs.try_for_each(|dir| carried::clear_node_caches(&dir))?;
                folders.extend(packages);
                next.inherited = fingerprints;
            }
        }
        let Some(spare) = self.repo.prepare_spare(worktree, &folders)? else { return Ok(()) };
        worktree.put_setup_record(&next)?;
        spare.fill_from(self.repo, worktree)
    }

    /// `None` if there is no spare that comes out as a fresh checkout would.
    pub(super) fn reuse_worktree(&self, settings: &WorktreeSettings) -> Result<Option<Checkout>> {
        let (dir, branch) = (self.top(), self.name());
        let is_wanted = settings.reuse != Some(false) && settings.sparse.is_empty();
        let Some(tip) = self.repo.branch_tip(&branch)?.filter(|_| is_wanted) else {
            return Ok(None);
        };
        let Some(spare) = self.repo.take_spare(&tip)? else { return Ok(None) };
        let prepare = |new: &Checkout| configure(new, settings).and_then(|()| spare.move_into(new));
        match self.repo.exclusive()?.add_worktree(&dir, &branch, prepare) {
            // Unless this commit's rules no longer ignore what was carried.
            Ok(worktree) if worktree.dirt()?.is_empty() => return Ok(Some(worktree)),
            Ok(_) => {}
            Err(error) => {
                self.cancel.check()?;
                self.say(Progress::Warning(format!("a spare worktree was of no use: {error}")))?;
            }
        }
        self.repo.exclusive()?.remove_worktree(&dir).map(|()| None)
    }
}
