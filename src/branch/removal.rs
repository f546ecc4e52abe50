//! The one guard in front of a worktree's removal.

use super::StoryBranch;
use crate::error::Result;
use crate::git::{branch_ref, message};
use crate::plan::layout;
use crate::schema::{ReviewState, StoryRun};
use crate::sys::Progress;

impl StoryBranch<'_> {
    /// Why removing the worktree would lose something, or take it from under unlanded work.
    pub fn reason_to_keep(&self, base: Option<&str>) -> Result<Option<String>> {
        let branch = self.name();
        if let Some(reason) = self.reason_to_keep_files()? {
            return Ok(Some(reason));
        }
        if self.has_stash()? {
            return Ok(Some(format!("there is a stash of `{branch}`")));
        }
        let unlanded = self.has_unlanded_commits(base)?;
        Ok(unlanded.then(|| format!("`{branch}` has commits that have not landed")))
    }

    /// What the worktree has that its branch has not.
    pub(super) fn reason_to_keep_files(&self) -> Result<Option<String>> {
        let branch = self.name();
        match self.find_worktree() {
            None if self.top().exists() => return Ok(Some("it is no working git worktree".into())),
            None => {}
            Some(worktree) if worktree.git_dir.join("locked").exists() => {
                return Ok(Some("it is locked".into()));
            }
            Some(worktree) if worktree.branch()?.as_ref() != Some(&branch) => {
                return Ok(Some(format!("its HEAD is detached, or not on `{branch}`")));
            }
            Some(worktree) => {
                if let Some(path) = worktree.repository_to_lose(self.repo)? {
                    return Ok(Some(format!(
                        "{} has work that exists nowhere else",
                        path.display()
                    )));
                }
                if let Some((commit, objects)) = worktree.confined_stash()? {
                    return Ok(Some(format!(
                        "its agent has left a stash: `GIT_ALTERNATE_OBJECT_DIRECTORIES={} git stash apply {commit}`",
                        objects.display()
                    )));
                }
                if let Some(dirt) = worktree.dirt()?.first() {
                    let kind =
                        if dirt.untracked { "untracked files" } else { "uncommitted changes" };
                    return Ok(Some(format!("it has {kind}, such as {}", dirt.path.display())));
                }
            }
        }
        Ok(None)
    }

    pub fn has_stash(&self) -> Result<bool> {
        if self.repo.resolve("refs/stash")?.is_none() {
            return Ok(false);
        }
        let subjects = self.repo.git(["stash", "list", "--format=%gs"]).text()?;
        let made_on = |kind: &str| format!("{kind} {}:", self.name());
        Ok(subjects
            .lines()
            .any(|s| s.starts_with(&made_on("On")) || s.starts_with(&made_on("WIP on"))))
    }

    /// Commits count as landed when the base has them, or has their code through a squash.
    fn has_unlanded_commits(&self, base: Option<&str>) -> Result<bool> {
        let Some(tip) = self.project.own_head(&self.story)? else { return Ok(false) };
        let base = base.map_or_else(|| self.repo.main.head(), |base| self.repo.branch_tip(base))?;
        let Some(base) = base else { return Ok(true) };
        if self.repo.is_ancestor(&tip, &base)? || self.was_merged_whole(&tip)? {
            return Ok(false);
        }
        match self.repo.merge_base(&base, &tip)? {
            None => Ok(true),
            Some(ancestor) => {
                let plan = self.project.plan(crate::store::Scope::Story(&self.story));
                let landed =
                    plan.is_ok_and(|plan| plan.story(&self.story).is_some_and(|s| s.landed));
                let merged = self.repo.merge(&ancestor, &base, &tip)?.tree;
                let changes = self.repo.changes(&base, &merged)?;
                Ok(!landed
                    || changes.iter().any(|change| !change.path.starts_with(layout::STORIES)))
            }
        }
    }

    /// Whether a pull request that had this commit was merged, whatever was done to its lines since.
    fn was_merged_whole(&self, tip: &str) -> Result<bool> {
        let pull = self.pull()?;
        let Some(head) = pull.head.filter(|_| pull.merge_commit.is_some()) else {
            return Ok(false);
        };
        let is_in_it = match self.repo.has_commit(&head)? {
            true => self.repo.is_ancestor(tip, &head)?,
            // Somebody has added to it.
            false => pull.pushed.as_deref() == Some(tip),
        };
        Ok(is_in_it && self.project.has_landed(&self.story)?)
    }

    /// For a merged pull request: the commit that the base has got, and for a squash the one before.
    fn merge_on(&self, base: &str) -> Result<Option<(Option<String>, Option<String>)>> {
        let repo = self.repo;
        let Some(merge) = self.pull()?.merge_commit else { return Ok(None) };
        if merge.is_empty()
            || !repo.has_commit(&merge)?
            || !repo.is_ancestor(&merge, &branch_ref(base))?
        {
            return Ok(Some((None, None)));
        }
        let commit = repo.read_commit(&merge)?;
        let bare =
            commit.filter(|it| it.parents.len() == 1 && message::story_of(&it.message).is_none());
        Ok(Some((Some(merge), bare.and_then(|mut squash| squash.parents.pop()))))
    }

    /// Removes the worktree and the branch, unless there is a reason to keep them, which it returns.
    pub fn tidy(&self) -> Result<Option<String>> {
        let record: Option<StoryRun> = self.project.state.get(&self.story)?;
        let base = record.as_ref().map(|record| record.base.as_str());
        if let Some(reason) = self.reason_to_keep(base)? {
            return Ok(Some(reason));
        }
        self.set_ignored_source_aside()?;
        self.hand_on_worktree()?;
        self.drop_belongings().or_else(|error| self.say(Progress::Warning(error.to_string())))?;
        let git = self.repo.exclusive()?;
        if let Err(error) = git.remove_worktree(&self.top()) {
            let text = error.hint().map_or(error.to_string(), |hint| format!("{error}; {hint}"));
            if self.top().exists() {
                return Ok(Some(text));
            }
            self.say(Progress::Warning(text))?;
        }
        let branch = self.name();
        if let Some(tip) = self.project.own_head(&self.story)? {
            if let Some(other) = self.repo.checkout_of(&branch)? {
                return Ok(Some(format!("`{branch}` is checked out in {}", other.dir.display())));
            }
            if !self.repo.is_ancestor(&tip, &base.map_or("HEAD".to_owned(), branch_ref))? {
                git.keep("squashed", &self.story, &tip)?;
            }
            git.move_ref(&branch_ref(&branch), Some(&tip), None)?;
        }
        drop(git);
        if record.as_ref().is_some_and(|record| record.footing.is_some()) {
            self.hold_footing(None)?;
        }
        if let Some(StoryRun { base, spend, pr, tip, landed, landed_on, review, .. }) = record {
            let own_tip = tip.clone().or(landed.clone());
            let landed = match tip {
                Some(tip)
                    if self.repo.branch_tip(&base)?.is_some()
                        && self.repo.is_ancestor(&tip, &branch_ref(&base))? =>
                {
                    Some(tip)
                }
                Some(_) => self.repo.branch_tip(&base)?,
                None => landed,
            };
            // Otherwise somebody else has merged it, and other work may lie in between.
            let landed_on = landed_on.filter(|_| landed == own_tip && pr.is_none());
            let (landed, landed_on) = match pr {
                Some(_) => self.merge_on(&base)?.unwrap_or((landed, landed_on)),
                None => (landed, landed_on),
            };
            let review = review
                .map(|review| ReviewState { approved: review.approved, ..Default::default() });
            let kept = StoryRun {
                spend,
                pr,
                landed,
                landed_on,
                review,
                ..StoryRun::blank(&self.story, &base)?
            };
            self.project.state.put(&self.story, &kept)?;
        }
        Ok(None)
    }
}
