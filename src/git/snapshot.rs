//! A checkout's files as an index and a tree.

use std::path::{Path, PathBuf};

use super::objects::retried;
use super::reach::Reach;
use super::watch::Content;
use super::{Change, Checkout, Entry, Index, Repo, fields, path_of};
use crate::error::Result;

/// What `git add --all` makes of a checkout's index, without what a set-up command has made.
pub struct Snapshot {
    pub index: Index,
    pub tree: String,
}

impl Snapshot {
    pub fn of(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        let (index, furnishings) = (Index::copy_of(repo, checkout)?, checkout.furnishings()?);
        let left = Reach::of(furnishings.iter().map(|path| checkout.folder.for_git(path)));
        let mut look = checkout.look(&index.path());
        // A prune may have taken a tree that no commit has.
        if let Some(mut content) = look.content().filter(|it| repo.top(&it.tree).is_ok()).cloned()
            && let Some(changes) = index.add_within(repo, &look.suspects(), &content.tree)?
        {
            let paths = Vec::from_iter(changes.iter().map(|it| checkout.folder.for_git(&it.path)));
            if !changes.is_empty() {
                content = Content { tree: repo.edit_tree(&content.tree, &changes)?, commit: None };
            }
            look.note(index.path(), content.clone(), left, &paths);
            return Ok(Self { index, tree: content.tree });
        }
        look.start_over();
        retried(|| index.git(["add", "--all", "--sparse"]).run())?;
        index.take_from_head(furnishings)?;
        let tree = index.write_tree()?;
        look.note(index.path(), Content { tree: tree.clone(), commit: None }, left, &[]);
        Ok(Self { index, tree })
    }
}

impl Index {
    /// The index keeps a snapshot's files from `git gc`, but not always its tree.
    pub fn revive(&self, repo: &Repo, tree: &str) -> Result<()> {
        if repo.resolve(&format!("{tree}^{{tree}}"))?.is_none() {
            self.write_tree()?;
        }
        Ok(())
    }

    /// Says what that changes in its `tree`. `None` if git must go through everything.
    fn add_within(&self, repo: &Repo, reach: &Reach, tree: &str) -> Result<Option<Vec<Change>>> {
        let checkout = &self.checkout;
        // git refuses to add a path that has come and gone.
        let reach = reach.map(|path| {
            let is_there = checkout.top.join(path).symlink_metadata().is_ok();
            Ok((is_there || repo.at_top(tree, path)?.is_some()).then(|| path.to_owned()))
        })?;
        let add = reach.git(checkout, &["add", "--all", "--sparse"]);
        let diff =
            ["diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", tree];
        let Some((add, diff)) = add.zip(reach.git(checkout, &diff)) else {
            return Ok(Some(Vec::new()));
        };
        // Exit 1 only says that some of the paths are ignored.
        if reach == Reach::Everything
            || !matches!(self.used_by(add).output()?.status.code(), Some(0 | 1))
        {
            return Ok(None);
        }
        self.take_from_head(checkout.furnishings()?)?;
        let change = |[header, path]: &[&[u8]; 2]| {
            let header = Vec::from_iter(str::from_utf8(header).ok()?.split(' '));
            let [_, mode, _, id, _] = header[..] else { return None };
            Some(Change::to(checkout.folder.for_project(path_of(path)), Entry::parse(mode, id)))
        };
        let lines = self.used_by(diff).bytes()?;
        let changes: Option<Vec<Change>> =
            Vec::from_iter(fields(&lines)).as_chunks().0.iter().map(change).collect();
        // `write_tree` stores again what a prune has taken.
        for entry in changes.iter().flatten().filter_map(|change| change.new.as_ref()) {
            if repo.resolve(&entry.id)?.is_none() {
                return Ok(None);
            }
        }
        Ok(changes)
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
        // Should it outlive saga, it writes only what the next worker would.
        if let Some(restore) = checkout.restore(commit, &files) {
            self.used_by(restore).run()?;
        }
        look.note_move(self.path(), before, repo.content_of(commit)?, &files);
        Ok(())
    }
}
