//! Checking a commit out in a checkout of saga's own, in which nobody is at work.

use std::path::PathBuf;

use super::reach::Reach;
use super::watch::Look;
use super::{Checkout, Repo, path_list};
use crate::error::Result;
use crate::sys::Cmd;

impl Repo {
    /// Gives the index and the tracked files the commit's content. Untracked ones stay.
    pub(super) fn load(&self, checkout: &Checkout, commit: &str) -> Result<()> {
        let mut look = checkout.look(&checkout.index_file());
        let others = match self.load_what_differs(checkout, &look, commit)? {
            Some(others) => others,
            None => {
                let was_empty = checkout.top.read_dir().is_ok_and(|all| all.count() == 1);
                checkout.git(["read-tree", "--reset", "-u", commit]).tied_to_caller().run()?;
                look.start_over();
                match look.is_watching() && !was_empty {
                    true => Reach::of(checkout.others(&Reach::Everything, &[])?),
                    false => Reach::NOTHING,
                }
            }
        };
        look.note_checkout(self.content_of(commit)?, others);
        Ok(())
    }

    /// Returns where untracked files may be. `None` if all files must be gone through.
    fn load_what_differs(
        &self,
        checkout: &Checkout,
        look: &Look,
        commit: &str,
    ) -> Result<Option<Reach>> {
        let had = look.content();
        // No ref keeps what it had, so `git gc` may have taken that.
        let Some(Ok(changes)) = had.map(|had| self.changes_from_top(&had.tree, commit)) else {
            return Ok(None);
        };
        let tracked = |path: &std::path::Path| Ok(self.at_top(commit, path)?.map(|_| path.into()));
        let mut due = look.suspects().map(tracked)?;
        due.extend(changes.into_iter().map(|change| change.path));
        let Reach::Paths(paths) = &due else { return Ok(None) };
        if let Some(restore) = checkout.restore(commit, &Vec::from_iter(paths.clone()))
            && !restore.tied_to_caller().output()?.status.success()
        {
            return Ok(None);
        }
        due.join(&look.touched());
        due.beyond(self, checkout, commit).map(Some)
    }
}

impl Checkout {
    /// Has the index and the files as a commit has them, at these paths from the top.
    pub(super) fn restore(&self, commit: &str, paths: &[PathBuf]) -> Option<Cmd> {
        let restore = self.git(["-c", "core.preloadIndex=false", "restore", "--source", commit]);
        let restore = restore.args(["--staged", "--worktree", "--ignore-skip-worktree-bits"]);
        let restore = restore.args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
        (!paths.is_empty()).then(|| restore.input(path_list(paths.to_vec())))
    }
}
