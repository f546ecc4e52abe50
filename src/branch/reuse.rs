//! Handing a finished story's worktree on to the next story.

use super::StoryBranch;
use super::worktree::configure;
use crate::error::Result;
use crate::git::Checkout;
use crate::schema::{Config, SetupRecord, WorktreeSettings};
use crate::sys::Progress;
use crate::sys::process_table::is_anybody_in;
use crate::toolchain::carried;

impl StoryBranch<'_> {
    /// A landing needs none, since it is gated in a clean checkout. Says whether it has gone now.
    pub fn give_worktree_away(&self, config: &Config) -> Result<bool> {
        let is_needed = !config.proves()
            || self.find_worktree().is_none()
            || self.reason_to_keep_files()?.is_some()
            || self.has_stash()?
            || !self.ignored_source()?.is_empty()
            // The clean checkout learns from it what to install.
            || (config.worktree().setup.is_none() && self.lab().has_own_packages()?);
        if is_needed {
            return Ok(false);
        }
        self.hand_on_worktree()?;
        if self.top().exists() {
            return self.bring_belongings_back().map(|()| false);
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
        // A shell that stands in it would move along, and write into the next story's work.
        if !self.repo.wants_spare(worktree, &folders)? || is_anybody_in(&worktree.top) {
            return Ok(());
        }
        self.put_belongings_aside(worktree, &folders)?;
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
