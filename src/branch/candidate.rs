//! What is in a story's worktree, as a tree that can be checked and then committed.

use std::path::Path;

use super::StoryBranch;
use crate::briefing::journal_entry;
use crate::error::{Code, Result};
use crate::git::{Change, Checkout, Index, Repo, Snapshot, message};
use crate::plan::{layout, merge};
use crate::proof::is_work;
use crate::schema::{self, StoryRun, Task, TaskStatus};
use crate::sys::Progress;
use crate::text::decode_lossy;

pub struct Candidate {
    pub worktree: Checkout,
    pub index: Index,
    /// The worktree's own index, as it was.
    pub staged: Index,
    /// What is to be committed.
    pub tree: String,
    pub tip: String,
    /// The work since the tip, without the journal.
    pub changes: Vec<Change>,
    /// The journal, if the agent has written in it.
    journal: Option<Change>,
}

impl Candidate {
    /// All that a checkout has beyond a commit or a tree.
    pub fn of(repo: &Repo, worktree: Checkout, tip: String) -> Result<Self> {
        let Snapshot { index, tree } = Snapshot::of(repo, &worktree)?;
        Ok(Self {
            staged: Index::copy_of(repo, &worktree)?,
            changes: repo.changes(&tip, &tree)?,
            worktree,
            index,
            tree,
            tip,
            journal: None,
        })
    }
}

/// A commit of a candidate.
pub struct Draft<'a> {
    pub message: String,
    /// Plan files to write into it.
    pub files: Vec<(String, String)>,
    /// An entry for the journal.
    pub entry: Option<String>,
    /// What else the commit means for the story's record.
    pub note: &'a dyn Fn(&mut StoryRun),
}

impl StoryBranch<'_> {
    /// The work as it is now. Changes to the plan are undone first, since the main checkout owns it.
    pub fn candidate(&self) -> Result<Candidate> {
        let worktree = self.worktree()?;
        self.fill_submodules(&worktree)?;
        let take = || Candidate::of(self.repo, worktree.clone(), self.tip()?);
        let Candidate { worktree, index, mut staged, mut tree, tip, changes: mut all, .. } =
            match take() {
                // The index may name an object that is gone.
                Err(error) if error.is(Code::Subprocess) => {
                    self.mend_index(&worktree, &self.tip()?).and_then(|()| take())?
                }
                taken => taken?,
            };
        if worktree.dir.join(layout::ARTIFACTS).exists() {
            let mut ignored = self.project.ignored_plan_files(&worktree)?;
            ignored.retain(|file| !file.is_meant && file.path.starts_with(layout::ARTIFACTS));
            if !ignored.is_empty() {
                index.add(ignored.iter().map(|file| file.path.as_ref()))?;
                tree = index.write_tree()?;
                all = self.repo.changes(&tip, &tree)?;
            }
        }
        let journal_file = layout::journal_file(&self.story);
        let (mut changes, mut undone, mut journal) = (Vec::new(), Vec::new(), None);
        for change in all {
            if change.path == Path::new(&journal_file) {
                journal = Some(change);
            } else if !is_work(&change.path) {
                undone.push(change);
            } else {
                changes.push(change);
            }
        }
        if let Some(first) = undone.first() {
            let kept = self.take_back(&index, &tip, &undone)?;
            (tree, staged) = (index.write_tree()?, Index::copy_of(self.repo, &worktree)?);
            let others = if undone.len() > 1 { " and others" } else { "" };
            let name = first.name();
            self.say(Progress::Warning(format!(
                "undid the change to {name}{others} (kept as {kept})"
            )))?;
        }
        Ok(Candidate { worktree, index, staged, tree, tip, changes, journal })
    }

    /// Undoes changes in the worktree, and returns the ref that keeps them.
    pub fn take_back(&self, index: &Index, tip: &str, changes: &[Change]) -> Result<String> {
        let whole = self.repo.private_commit(
            &index.write_tree()?,
            &[tip],
            "With changes that were undone",
        )?;
        let kept = self.repo.exclusive()?.keep("undone", &self.story, &whole)?;
        index.impose(self.repo, &changes.iter().map(Change::reversed).collect::<Vec<_>>())?;
        Ok(kept)
    }

    /// For a commit that takes none of the uncommitted work.
    pub fn candidate_of_tip(&self) -> Result<Candidate> {
        let all = self.candidate()?;
        let undoing: Vec<_> = all.changes.iter().map(Change::reversed).collect();
        Ok(Candidate {
            tree: self.repo.edit_tree(&all.tree, &undoing)?,
            changes: Vec::new(),
            ..all
        })
    }

    /// Whether the candidate or the record holds anything that is in no commit yet.
    pub fn has_news(&self, candidate: &Candidate) -> Result<bool> {
        Ok(!candidate.changes.is_empty()
            || candidate.journal.is_some()
            || !self.record()?.notes.is_empty())
    }

    /// Commits a candidate. The record's write is the moment at which it counts; the branch and
    /// the worktree follow, and after a kill the next worker sees to that.
    pub fn commit(&self, candidate: Candidate, draft: Draft) -> Result<String> {
        let record = self.record()?;
        let mut files = draft.files;
        let entries: Vec<&String> = record.notes.iter().chain(&draft.entry).collect();
        if candidate.journal.is_some() || !entries.is_empty() {
            let journal =
                entries.iter().fold(self.journal_in(&candidate)?, |j, e| merge::append(&j, e));
            files.push((layout::journal_file(&self.story), journal));
        }
        let store = |(path, text): &(String, String)| {
            Ok(Change::to(path, Some(self.repo.store_at(path, text)?)))
        };
        let written: Vec<Change> = files.iter().map(store).collect::<Result<_>>()?;
        let tree = self.repo.edit_tree(&candidate.tree, &written)?;
        let author = candidate.worktree.identity()?;
        let commit = self.repo.commit(&tree, &[&candidate.tip], &draft.message, &author)?;

        self.update(|now| {
            now.tip = Some(commit.clone());
            now.unsettled = true;
            now.notes.retain(|note| !record.notes.contains(note));
            (draft.note)(now);
        })?;
        let paths = Vec::from_iter(written.iter().map(|change| change.path.as_path()));
        candidate.index.take_from(self.repo, &commit, &paths, &candidate.tree)?;
        candidate.index.install()?;
        self.mark_sound(&candidate.worktree);
        if record.unsettled { self.realign() } else { self.settle() }?;
        self.fill_submodules(&candidate.worktree).map(|()| commit)
    }

    /// Commits a task as pending again.
    pub fn reopen(&self, task: &Task) -> Result<()> {
        let _turn = self.take_turn()?;
        let text =
            schema::to_text(&Task { status: TaskStatus::Pending, proof: None, ..task.clone() })?;
        let draft = Draft {
            message: message::reopen(&self.story, &task.id, &self.actor),
            files: vec![(layout::task_file(&self.story, &task.id), text)],
            entry: Some(journal_entry(&format!("{} reopened `{}`", self.actor, task.id), "")),
            note: &|record: &mut StoryRun| record.completed.retain(|id| *id != *task.id),
        };
        self.commit(self.candidate_of_tip()?, draft).map(drop)
    }

    /// The committed journal, and what the agent has added. It cannot take anything away.
    fn journal_in(&self, candidate: &Candidate) -> Result<String> {
        let text = |bytes: &[u8]| decode_lossy(bytes).into_owned();
        let file = layout::journal_file(&self.story);
        let committed = text(&self.repo.read_file(&candidate.tip, &file)?.unwrap_or_default());
        let Some(change) = &candidate.journal else { return Ok(committed) };
        Ok(merge::journal(
            &committed,
            &committed,
            &text(&self.repo.content_at(&change.path, change.new.as_ref())?),
        ))
    }
}
