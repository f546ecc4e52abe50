//! Where a story's branch starts, and how far saga trusts it.

use std::collections::HashSet;
use std::sync::{MutexGuard, PoisonError};

use super::StoryBranch;
use crate::error::{Code, Error, Result};
use crate::git::{Checkout, Index, Repo, Snapshot, branch_ref};
use crate::schema::StoryRun;
use crate::sys::FileMark;

impl StoryBranch<'_> {
    /// The branch that the story lands on: the one asked for, remembered or configured; else
    /// `default`, or the one checked out.
    pub fn choose_base(&self, asked: Option<&str>, default: Option<&str>) -> Result<String> {
        let mut remembered = None;
        if let Some(record) = self.project.state.get::<StoryRun>(&self.story)?
            && self.repo.branch_tip(&record.base)?.is_some()
        {
            let has_work = self.project.own_head(&self.story)?.is_some();
            if has_work && asked.is_some_and(|asked| asked != record.base) {
                let message = format!("story `{}` was started from `{}`", self.story, record.base);
                return Err(
                    Error::new(Code::OtherBase, message).help("leave `--base` out to go on")
                );
            }
            remembered =
                (has_work || !self.project.has_landing_of(&record)?).then_some(record.base);
        }
        let checked_out = self.project.persons_branch()?;
        let chosen = asked.map(str::to_owned).or(remembered).or(self.project.config()?.base);
        let base =
            chosen.or(default.map(str::to_owned)).or(checked_out.clone()).ok_or_else(|| {
                Error::new(Code::NoBase, "no branch is checked out")
                    .help("name one with `--base BRANCH`")
            })?;
        let is_name = self.repo.git(["check-ref-format", &branch_ref(&base)]);
        let exists = || {
            Ok::<_, Error>(
                is_name.text_or_none()?.is_some() && self.repo.branch_tip(&base)?.is_some(),
            )
        };
        if base == self.name() || (Some(&base) != checked_out.as_ref() && !exists()?) {
            return Err(Error::new(
                Code::NoBase,
                format!("`{base}` is no branch that a story can land on"),
            )
            .help("name a local branch with `--base BRANCH`"));
        }
        Ok(base)
    }

    /// Makes the branch if there is none, and accepts what a person has done to it since.
    pub fn open(&self, base: &str) -> Result<()> {
        self.open_on(base, None)
    }

    /// The same for a pull request, with the footing for a new branch.
    pub fn open_on(&self, base: &str, footing: Option<&str>) -> Result<()> {
        self.project.refuse_foreign_branch(&self.story)?;
        self.find_worktree().iter().try_for_each(Checkout::retry_submodules)?;
        let state = &self.project.state;
        let old: Option<StoryRun> = state.get(&self.story)?;
        let mut record = match old.clone() {
            Some(record) => StoryRun { base: base.to_owned(), ..record },
            None => StoryRun::blank(&self.story, base)?,
        };
        let head = self.repo.branch_tip(&self.name())?;
        match self.project.progress(&self.story, Some(&record), head.as_deref())? {
            Some(progress) => {
                (record.tip, record.completed) = (Some(progress.tip), progress.completed)
            }
            None => {
                let tip =
                    footing.map_or_else(|| base_tip(self.repo, base), |it| Ok(it.to_owned()))?;
                record.footing = footing.map(str::to_owned);
                footing.map_or(Ok(()), |footing| self.hold_footing(Some(footing)))?;
                self.repo.exclusive()?.move_ref(&branch_ref(&self.name()), None, Some(&tip))?;
                (record.forked, record.review, record.conflict) = (Some(tip.clone()), None, None);
                (record.tip, record.completed, record.claimed) =
                    (Some(tip), Vec::new(), Vec::new());
            }
        }
        if old.as_ref() != Some(&record) {
            state.put(&self.story, &record)?;
        }
        if footing.is_none() || record.footing.is_some() {
            return Ok(());
        }
        let old = self.footing()?;
        self.hold_footing(Some(&old))
            .and_then(|()| self.update(|record| record.footing = Some(old)))
    }

    /// For a command between two runs: the branch and its worktree, as a worker would find them.
    pub fn resume(&self) -> Result<Checkout> {
        self.open(&self.choose_base(None, None)?)?;
        self.checkout(&self.project.config()?.worktree())
    }

    /// After the agent is gone: `realign`, and from then on trust the branch again.
    pub fn settle(&self) -> Result<()> {
        self.repo.exclusive()?.clear_after_agent(self.find_worktree().as_ref(), &self.name())?;
        self.realign()?;
        self.update(|record| {
            record.unsettled = false;
            record.active = None;
            record.native = None;
        })
    }

    /// Points the branch, and the worktree's HEAD, at the trusted tip. The files and the index stay
    /// as they are, so an agent's own commits become uncommitted work; the originals are kept.
    pub fn realign(&self) -> Result<()> {
        let (tip, branch) = (self.tip()?, self.name());
        let git = self.repo.exclusive()?;
        let keep_if_foreign = |commit: Option<&String>| match commit {
            Some(commit) if !self.repo.is_ancestor(commit, &tip)? => {
                git.keep("originals", &self.story, commit).map(drop)
            }
            _ => Ok(()),
        };
        let head = self.repo.branch_tip(&branch)?;
        if head.as_ref() != Some(&tip) {
            keep_if_foreign(head.as_ref())?;
            git.move_ref(&branch_ref(&branch), head.as_deref(), Some(&tip))?;
        }
        let Some(worktree) = self.find_worktree() else { return Ok(()) };
        if worktree.branch()?.as_ref() != Some(&branch) {
            keep_if_foreign(worktree.head()?.as_ref())?;
            worktree.git(["symbolic-ref", "HEAD", &branch_ref(&branch)]).tied_to_caller().run()?;
        }
        drop(git);
        if !self.sound_index().as_ref().is_some_and(FileMark::holds) {
            self.mend_index(&worktree, &tip)?;
            self.mark_sound(&worktree);
        }
        Ok(())
    }

    /// Keeps what is staged, but for what the files have since gone back on, as after a kill
    /// between a commit and its index.
    pub(super) fn mend_index(&self, worktree: &Checkout, tip: &str) -> Result<()> {
        let (repo, index) = (self.repo, Index::copy_of(self.repo, worktree)?);
        index.see_through_ignore_stat()?;
        // Without an index, `git add` would drop the submodules and the tracked files that it ignores.
        let Some(staged) = index.path().exists().then(|| index.write_tree().ok()).flatten() else {
            return Index::of_tree(repo, worktree, Some(tip))?.install();
        };
        let mut stale = repo.changes(&staged, tip)?;
        if stale.is_empty() {
            return Ok(());
        }
        self.fill_submodules(worktree)?;
        let work = repo.changes(tip, &Snapshot::of(repo, worktree)?.tree)?;
        let work: HashSet<_> = work.into_iter().map(|change| change.path).collect();
        stale.retain(|change| !work.contains(&change.path));
        index.apply(&stale).and_then(|()| index.install())
    }

    fn sound_index(&self) -> MutexGuard<'_, Option<FileMark>> {
        self.sound_index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Spares `realign` a process.
    pub(super) fn mark_sound(&self, worktree: &Checkout) {
        *self.sound_index() =
            Some(FileMark::of(worktree.git_dir.join("index"))).filter(FileMark::exists);
    }
}

pub fn base_tip(repo: &Repo, base: &str) -> Result<String> {
    repo.branch_tip(base)?.ok_or_else(|| {
        Error::new(Code::NoBase, format!("the base `{base}` has no commit"))
            .help("is `.saga` ignored by git? The plan must be committed")
    })
}
