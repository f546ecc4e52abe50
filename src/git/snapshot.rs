//! A checkout's files as an index and a tree.

use std::path::{Path, PathBuf};

use super::objects::retried;
use super::reach::Reach;
use super::watch::Content;
use super::{Checkout, Index, Repo};
use crate::error::Result;

/// What `git add --all` makes of a checkout's index, without what a set-up command has made.
pub struct Snapshot {
    pub index: Index,
    pub tree: String,
}

impl Snapshot {
    pub fn of(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        let index = Index::copy_of(repo, checkout)?;
        let mut look = checkout.look(&index.path());
        // A prune may have taken a tree that no commit has.
        let before = look.content().filter(|content| repo.top(&content.tree).is_ok()).cloned();
        let reach = match &before {
            Some(before) => known_to_git(repo, checkout, &look.suspects(), &before.tree)?,
            None => Reach::Everything,
        };
        if let Some(Content { tree, .. }) = before.clone().filter(|_| reach == Reach::NOTHING) {
            return Ok(Self { index, tree });
        }
        if reach == Reach::Everything || !index.add_within(&reach)? {
            look.start_over();
            retried(|| index.git(["add", "--all", "--sparse"]).run())?;
        }
        let furnishings = checkout.furnishings()?;
        let suspects = Reach::of(furnishings.iter().map(|path| checkout.folder.for_git(path)));
        index.take_from_head(furnishings)?;
        let tree = index.write_tree()?;
        let (content, tracked) = match before {
            Some(before) if before.tree == tree => (before, Vec::new()),
            before => {
                let changes = before.map(|before| repo.changes_from_top(&before.tree, &tree));
                let changes = changes.transpose()?.into_iter().flatten();
                let tracked = changes.filter(|it| it.new.is_some()).map(|it| it.path).collect();
                (Content { tree: tree.clone(), commit: None }, tracked)
            }
        };
        look.note(index.path(), content, suspects, &tracked);
        Ok(Self { index, tree })
    }
}

/// git refuses to add a path that has come and gone.
fn known_to_git(repo: &Repo, checkout: &Checkout, reach: &Reach, tree: &str) -> Result<Reach> {
    reach.map(|path| {
        let is_there = checkout.top.join(path).symlink_metadata().is_ok();
        Ok((is_there || repo.at_top(tree, path)?.is_some()).then(|| path.to_owned()))
    })
}

impl Index {
    /// False if git has failed, as for a file that has gone meanwhile.
    fn add_within(&self, reach: &Reach) -> Result<bool> {
        let Some(add) = reach.git(&self.checkout, &["add", "--all", "--sparse"]) else {
            return Ok(true);
        };
        // Exit 1 only says that some of the paths are ignored.
        Ok(matches!(self.used_by(add).output()?.status.code(), Some(0 | 1)))
    }

    /// Takes files from a commit that differs in nothing else from the tree `before`, on disk too.
    pub fn take_from(
        &self,
        repo: &Repo,
        commit: &str,
        files: &[&Path],
        before: &str,
    ) -> Result<()> {
        let checkout = &self.checkout;
        let files: Vec<PathBuf> = files.iter().map(|file| checkout.folder.for_git(file)).collect();
        let mut look = checkout.look(&self.path());
        if let Some(restore) = checkout.restore(commit, &files) {
            self.used_by(restore).run()?;
        }
        look.catch_up();
        if look.content().is_some_and(|content| content.tree == before) {
            let mut suspects = look.suspects();
            suspects.retain(|path| !files.iter().any(|file| file == path));
            look.note(self.path(), repo.content_of(commit)?, suspects, &files);
        }
        Ok(())
    }
}
