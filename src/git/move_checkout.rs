//! Moves a branch together with the checkout that has it, keeping all uncommitted work there.

use std::collections::HashSet;
use std::path::Path;

use super::complaint::file_in;
use super::index_lock::IndexLock;
use super::intent::intent;
use super::tree::LINK_MODE;
use super::{Change, Checkout, Exclusive, Index, Repo, branch_ref};
use crate::error::{Code, Error, IoContext, Result};
use crate::schema::{Intent, IntentStep};
use crate::sys::fs;

/// What a move does to the files on disk.
#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    /// They follow the branch, as in a fast-forward.
    Update,
    /// The new commit was made from them.
    Keep,
}

impl Exclusive<'_> {
    /// Moves a branch from `from` to `to`, and with it the checkout that has it, if any. Whatever
    /// the user has in the way makes this fail with `in-the-way`, before anything has changed.
    pub fn move_branch(
        &self,
        branch: &str,
        from: Option<&str>,
        to: &str,
        files: Files,
    ) -> Result<()> {
        let name = branch_ref(branch);
        let Some(checkout) = self.repo.checkout_of(branch)? else {
            return self.move_ref(&name, from, Some(to));
        };
        if let Some(operation) = checkout.operation() {
            let message = format!("a {operation} is under way in {}", checkout.dir.display());
            return Err(Error::not_yet(Code::InTheWay, message).help("finish or abort it"));
        }
        let step = |step| intent(step, &name, from, Some(to), Some(&checkout.dir));
        let lock = IndexLock::of(&checkout);
        self.announce(&step(IntentStep::LockIndex))?;
        self.conclude((|| {
            lock.take()?;
            if checkout.branch()?.as_deref() != Some(branch)
                || self.repo.branch_tip(branch)?.as_deref() != from
            {
                return Err(Error::not_yet(Code::Moved, format!("`{branch}` has moved meanwhile")));
            }
            let from_tree = self.repo.tree_or_empty(from)?;
            let changes = self.repo.changes_from_top(&from_tree, to)?;
            if files == Files::Update {
                checkout.give_way_to(self.repo, &changes)?;
            }
            if checkout.is_of_story() {
                let paths = changes.iter().flat_map(|change| change.path.ancestors().skip(1));
                let folders = HashSet::<&Path>::from_iter(paths);
                folders.iter().try_for_each(|dir| fs::allow_writes(&checkout.top.join(dir)))?;
            }
            let mut look = self.repo.look_at(&checkout);
            let index = Index::copy_of(self.repo, &checkout)?;
            if files == Files::Update {
                refuse_obstacles(&checkout, &index, &changes, &from_tree, to)?;
                self.announce(&step(IntentStep::MoveCheckout))?;
                index.git(["read-tree", "-m", "-u", &from_tree, to]).tied_to_caller().run()?;
            } else {
                index.apply(&changes)?;
                index.refresh()?;
            }
            let kind = if files == Files::Update {
                IntentStep::MoveCheckout
            } else {
                IntentStep::MoveIndex
            };
            self.install(&index, &step(kind))?;
            self.follow(&step(kind))?;
            if files == Files::Update && look.is_watching() {
                let (before, now) = (self.repo.top(&from_tree)?.id, self.repo.content_of(to)?);
                let paths = Vec::from_iter(changes.into_iter().map(|change| change.path));
                look.note_move(checkout.index_file(), &before, now, &paths);
            }
            lock.release()
        })())
    }

    /// The last step but one of a move: the index.
    fn install(&self, index: &Index, intent: &Intent) -> Result<()> {
        // Written anew, because a lock left by a kill is recognised by being as old as the record.
        self.announce(intent)?;
        index.install()
    }

    /// The last step of a move: the ref.
    fn follow(&self, intent: &Intent) -> Result<()> {
        let name = intent.ref_.as_deref().unwrap_or_default();
        self.update_ref(name, intent.from.as_deref(), intent.to.as_deref())
    }

    /// Rolls a move forward that was cut short, unless it had changed nothing yet. If the files or the
    /// branch cannot follow, the move is undone, or its files would pass for the user's own work.
    pub(super) fn finish_move(&self, dir: &Path, intent: &Intent) -> Result<()> {
        let (Some(checkout), Some(name), Some(to)) = (Checkout::at(dir), &intent.ref_, &intent.to)
        else {
            return Ok(());
        };
        let lock = IndexLock::of(&checkout);
        let still_due = intent.step != IntentStep::LockIndex
            && checkout.branch()?.is_some_and(|branch| branch_ref(&branch) == *name)
            && checkout.head()?.as_ref() != Some(to);
        if !still_due {
            return lock.release();
        }
        lock.take()?;
        let finished = (|| {
            let from = self.repo.tree_or_empty(intent.from.as_deref())?;
            let mut changes = self.repo.changes_from_top(&from, to)?;
            if checkout.head()? == intent.from
                && self.bring_about(&checkout, &changes, intent).is_ok()
                && self.follow(intent).is_ok()
            {
                return Ok(());
            }
            let head = self.repo.tree_or_empty(checkout.head()?.as_deref())?;
            let committed: HashSet<_> = self
                .repo
                .changes_from_top(&from, &head)?
                .into_iter()
                .map(|change| change.path)
                .collect();
            changes.retain(|change| !committed.contains(&change.path));
            self.bring_about(
                &checkout,
                &Vec::from_iter(changes.iter().map(Change::reversed)),
                intent,
            )
        })();
        // Even after a failure, the user's git must not stay locked out.
        finished.and(lock.release())
    }

    /// Makes changes that may be partly made already: in the index, and for a move of the files on disk.
    fn bring_about(&self, checkout: &Checkout, changes: &[Change], intent: &Intent) -> Result<()> {
        let index = Index::copy_of(self.repo, checkout)?;
        let mut unwritten = Vec::new();
        for change in changes.iter().filter(|_| intent.step == IntentStep::MoveCheckout) {
            if is_unwritten(checkout, change)? {
                unwritten.push(change.clone());
            }
        }
        index.apply(changes)?;
        index.apply_with_files(&unwritten)?;
        index.refresh()?;
        self.install(&index, intent)
    }
}

impl Repo {
    fn tree_or_empty(&self, commit: Option<&str>) -> Result<String> {
        commit.map_or_else(|| self.empty_tree(), |commit| Ok(commit.to_owned()))
    }
}

impl Index {
    fn refresh(&self) -> Result<()> {
        // Exit 1 only says that some files differ.
        self.git(["update-index", "-q", "--unmerged", "--refresh"]).text_or_none().map(drop)
    }
}

fn refuse_obstacles(
    checkout: &Checkout,
    index: &Index,
    changes: &[Change],
    from: &str,
    to: &str,
) -> Result<()> {
    let in_the_way = |what: String| {
        let place = checkout.dir.display();
        Error::not_yet(Code::InTheWay, format!("uncommitted work in {place} is in the way: {what}"))
            .help("commit it, stash it or move it")
    };
    // git would overwrite an ignored file, such as `.env`, without a word: also one that stands
    // where a new folder goes, or in a folder where a new file goes.
    let tracked: HashSet<&Path> =
        changes.iter().filter(|change| change.old.is_some()).map(|change| &*change.path).collect();
    let kind = |path: &Path| std::fs::symlink_metadata(checkout.dir.join(path)).ok();
    for change in changes.iter().filter(|change| change.old.is_none()) {
        let is_taken = |path: &&Path| kind(path).is_some_and(|file| !file.is_dir());
        // The outermost counts, because what lies behind a link is not in the way.
        if let Some(taken) = change.path.ancestors().filter(is_taken).last() {
            if !tracked.contains(taken) {
                return Err(in_the_way(taken.to_string_lossy().into_owned()));
            }
        } else if kind(&change.path).is_some() {
            let others =
                index.git(["ls-files", "-z", "--others", "--"]).arg(&change.path).bytes()?;
            // A submodule's folder is left as it is.
            let is_file = change.new.as_ref().is_some_and(|new| new.mode != LINK_MODE);
            if let Some(inside) = super::fields(&others).next().filter(|_| is_file) {
                return Err(in_the_way(String::from_utf8_lossy(inside).into_owned()));
            }
        }
    }
    let try_out = || index.git(["read-tree", "--dry-run", "-m", "-u", from, to]).output();
    if try_out()?.status.success() {
        return Ok(());
    }
    // A file that was only touched counts as changed until the index is refreshed.
    index.refresh()?;
    let trial = try_out()?;
    if trial.status.success() {
        return Ok(());
    }
    Err(in_the_way(file_in(&String::from_utf8_lossy(&trial.stderr)).to_owned()))
}

/// Whether a file is still the old one, or missing or cut short by the kill. Anything else is the
/// new one, or an edit made since, and stays.
fn is_unwritten(checkout: &Checkout, change: &Change) -> Result<bool> {
    let path = checkout.dir.join(&change.path);
    let on_disk = match std::fs::symlink_metadata(&path) {
        Err(_) => return Ok(true),
        Ok(file) if file.is_dir() => return Ok(change.old.is_none()),
        Ok(file) if file.is_symlink() => return Ok(true),
        Ok(_) => std::fs::read(&path).cannot("read", &path)?,
    };
    let as_checked_out = |id: &str| checkout.as_checked_out(&change.path, id);
    if let Some(old) = &change.old
        && as_checked_out(&old.id)? == on_disk
    {
        return Ok(true);
    }
    let Some(new) = &change.new else { return Ok(false) };
    let new = as_checked_out(&new.id)?;
    Ok(new != on_disk && new.starts_with(&on_disk))
}
