//! What a story has done: on its branch, or since it has landed.

use super::StoryBranch;
use crate::error::{Error, Result};
use crate::git::{Change, Commit, Snapshot, message};
use crate::plan::layout;
use crate::proof::is_work;
use crate::schema::StoryRun;
use crate::store::Store;
use crate::text::fingerprint;

impl StoryBranch<'_> {
    /// Stands for the story's change, committed or not. A rebase with no conflict leaves it as it is.
    pub fn work_digest(&self) -> Result<String> {
        let end = match self.find_worktree() {
            Some(worktree) => Snapshot::of(self.repo, &worktree)?.tree,
            None => self.tip()?,
        };
        let (form, start) = (["--binary", "--unified=1"], self.footing()?);
        let patch = self.repo.diff_without(layout::STORIES, &form, [&start, &end]).bytes()?;
        let is_place = |line: &&[u8]| line.starts_with(b"@@") || line.starts_with(b"index ");
        Ok(fingerprint(patch.split(|byte| *byte == b'\n').filter(|line| !is_place(line))))
    }
}

/// A commit of a story that has landed, with what it did beside the plan.
pub struct Landed {
    pub commit: Commit,
    /// The commit to which the changes were made.
    pub before: String,
    pub changes: Vec<Change>,
}

/// Those that `tip` holds and that have not been undone, oldest first.
pub fn landed_work(project: &Store, tip: &str, story: &str) -> Result<Vec<Landed>> {
    let repo = project.repo()?;
    let work_between = |from: &str, to: &str| {
        let mut changes = repo.changes(from, to)?;
        changes.retain(|change| is_work(&change.path));
        Ok::<_, Error>(changes)
    };
    let (mut landed, mut is_named) = (Vec::new(), false);
    for commit in repo.own_log([message::of_story(story), tip.to_owned()])? {
        is_named = true;
        if message::is_undo(&commit.message, story) {
            landed.clear();
        } else if let [parent] = &commit.parents[..] {
            let (before, changes) = (parent.clone(), work_between(parent, &commit.id)?);
            let completes = message::steps(&commit.message).iter().any(|step| step.completed);
            landed.extend((completes || !changes.is_empty()).then_some(Landed {
                commit,
                before,
                changes,
            }));
        }
    }
    // A person's commits and merges on the branch have no trailer, but landed with it.
    let record = project.state.get::<StoryRun>(story)?;
    let Some((onto, last)) = record.and_then(|record| record.landed_on.zip(record.landed)) else {
        return Ok(landed);
    };
    let commits = if repo.has_commit(&onto)? && repo.has_commit(&last)? {
        repo.commits(Some(&onto), &last)?
    } else {
        Vec::new()
    };
    let is_in_range = |work: &Landed| commits.iter().any(|commit| commit.id == work.commit.id);
    let is_foreign =
        |commit: &Commit| commit.parents.len() > 1 || message::story_of(&commit.message).is_none();
    // A squash may have kept none of saga's messages.
    let is_bare = !is_named && commits.len() == 1 && repo.is_ancestor(&last, tip)?;
    if (is_bare || landed.iter().any(is_in_range)) && commits.iter().any(is_foreign) {
        landed.retain(|work| !is_in_range(work));
        for commit in commits {
            let changes = if commit.id == last { work_between(&onto, &last)? } else { Vec::new() };
            landed.push(Landed { commit, before: onto.clone(), changes });
        }
    }
    Ok(landed)
}
