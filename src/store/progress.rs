//! Adds to the plan what its files do not say: branches, workers, claims and checkpoints.

use std::collections::HashSet;

use super::files::parse;
use super::verdicts::add_verdicts;
use super::{Scope, Store};
use crate::error::Result;
use crate::git::{Repo, branch_ref, message};
use crate::plan::{Plan, StoryOutline, layout, merge};
use crate::schema::{
    Handover, Proof, StoryClaims, StoryRun, Task, TaskStatus, WorkByHand, WorkerRecord,
};
use crate::text::{decode, plain_lines};

/// How far a story's branch has come.
pub struct Progress {
    pub tip: String,
    pub completed: Vec<String>,
}

impl Store {
    pub(super) fn add_progress(&self, plan: &mut Plan) -> Result<()> {
        for story in &mut plan.stories {
            story.landed = story.is_complete() && !story.only_in_worktree;
        }
        if let Some(repo) = self.repo_if_any() {
            for id in self.state.keys::<WorkByHand>()? {
                let Some(story) = plan.story_mut(&id) else { continue };
                story.awaits_commit = self.awaits_commit(story)?;
                story.landed &= !story.awaits_commit;
            }
            let heads = repo.refs("refs/heads/story/")?;
            let recorded = self.recorded_stories(plan)?;
            for story in &mut plan.stories {
                let mut head = heads.get(&story.id).map(String::as_str);
                if let Some(found) = head
                    && !self.owns_branch(&story.id, self.state.get(&story.id)?.as_ref(), found)?
                {
                    head = None;
                }
                story.has_branch = head.is_some();
                if head.is_some() || (recorded.contains(&story.id) && !story.landed) {
                    self.add_branch(repo, story, head)?;
                }
            }
            if self.state.is_coordinated() {
                self.add_fleet(repo, plan)?;
            }
        }
        for id in self.state.keys::<StoryClaims>()? {
            let Some(story) = plan.story_mut(&id) else { continue };
            for (task, claim) in self.state.claims(&id)? {
                if let Some(task) = story.task_mut(&task).filter(|task| !task.is_complete()) {
                    task.status = TaskStatus::InProgress;
                    task.claim = Some(claim.into());
                }
            }
        }
        for open in self.state.open_checkpoints()? {
            if let Some(story) = plan.story_mut(open.story()) {
                story.checkpoints.push(open);
            }
        }
        Ok(())
    }

    /// There is a record for each story that has ever run, so a few are asked for by name.
    fn recorded_stories(&self, plan: &Plan) -> Result<HashSet<String>> {
        const FEW: usize = 16;
        let open = plan.stories.iter().filter(|story| !story.landed).map(|story| story.id.clone());
        let open = Vec::from_iter(open.take(FEW + 1));
        if open.len() > FEW {
            return Ok(self.state.keys::<StoryRun>()?.into_iter().collect());
        }
        let records = self.state.get_each::<StoryRun>(&open)?;
        Ok(open.into_iter().zip(records).filter_map(|(id, record)| record.map(|_| id)).collect())
    }

    fn add_branch(&self, repo: &Repo, story: &mut StoryOutline, head: Option<&str>) -> Result<()> {
        let record: Option<StoryRun> = self.state.get(&story.id)?;
        if let Some(record) = &record
            && repo.main.branch()?.as_ref() != Some(&record.base)
            && (head.is_some() || !self.has_landing_of(record)?)
            && let Some(base) = repo.branch_tip(&record.base)?
        {
            let on_base = completed_in(repo, &base, story)?;
            story.landed =
                !story.broken && !on_base.is_empty() && on_base.len() == story.tasks.len();
            complete(story, &on_base);
            add_verdicts(repo, &base, story, &on_base)?;
        } else if story.landed && record.as_ref().is_some_and(|record| !record.completed.is_empty())
        {
            // Statuses written by hand do not bring the branch's code to the base.
            story.landed = completed_in(repo, "HEAD", story)?.len() == story.tasks.len();
        }
        // A status that an agent wrote into the main checkout is only a claim.
        if story.done() > 0 && record.as_ref().is_some_and(|record| record.unsettled) {
            for task in self.unbacked_completions(&layout::story_dir(&story.id))? {
                if let Some(task) = story.task_mut(&task.1.id) {
                    task.status = TaskStatus::Pending;
                }
            }
            story.landed &= story.is_complete();
        }
        if !story.landed
            && let Some(progress) = self.progress(&story.id, record.as_ref(), head)?
        {
            complete(story, &progress.completed);
            add_verdicts(repo, &progress.tip, story, &progress.completed)?;
        }
        story.worker = self.state.here().live_worker(&story.id)?.map(Box::new);
        mark_active(story, record.and_then(|record| record.active));
        Ok(())
    }

    /// What other clones have done, and are doing.
    fn add_fleet(&self, repo: &Repo, plan: &mut Plan) -> Result<()> {
        let ids: Vec<String> = plan.stories.iter().map(|story| story.id.clone()).collect();
        let leased = self.state.leased_stories()?;
        let handovers: Vec<Handover> = self.state.get_each(&ids)?.into_iter().flatten().collect();
        let landing = |handover: &Handover| handover.run.as_ref()?.landed.clone();
        let is_open =
            |handover: &&Handover| plan.story(&handover.story).is_some_and(|story| !story.landed);
        // Once this clone has the landing, its files decide: the story may have been reopened.
        let pulled = repo.contained_in_head(
            &handovers.iter().filter(is_open).filter_map(landing).collect::<Vec<_>>(),
        )?;
        for Handover { story: id, run, worker, .. } in handovers {
            let Some(story) = plan.story_mut(&id) else { continue };
            // A worker in this clone has brought it up to date itself.
            if leased.contains(&story.id)
                && let Some(own) = self.state.here().live_worker(&id)?
                && worker.as_ref().is_some_and(|newest| newest.name == own.name)
            {
                story.worker = Some(own.into());
                continue;
            }
            let is_live =
                |worker: &WorkerRecord| worker.ended.is_none() && leased.contains(&story.id);
            story.worker = worker.filter(is_live).map(Box::new);
            let Some(run) = run else { continue };
            story.has_branch |= run.tip.is_some();
            if !story.landed && run.landed.as_ref().is_none_or(|commit| !pulled.contains(commit)) {
                complete(story, &run.completed);
                story.landed = run.landed.is_some() && story.is_complete();
            }
            mark_active(story, run.active);
        }
        Ok(())
    }

    pub fn has_landed(&self, story: &str) -> Result<bool> {
        Ok(self.plan(Scope::Story(story))?.story(story).is_some_and(|story| story.landed))
    }

    /// Whether the main checkout's history holds the story's landing, and so its files can be believed.
    pub fn has_landing_of(&self, record: &StoryRun) -> Result<bool> {
        let repo = self.repo()?;
        let Some(landing) = &record.landed else { return Ok(false) };
        Ok(repo.has_commit(landing)?
            && repo.main.head()?.is_some()
            && repo.is_ancestor(landing, "HEAD")?)
    }

    /// The branch as far as saga trusts it, given the story's record and the branch's real `head`.
    ///
    /// While an agent may have moved the branch, only the record counts. At any other time a
    /// person has moved it, and saga's commits on it say what is complete.
    pub fn progress(
        &self,
        story: &str,
        record: Option<&StoryRun>,
        head: Option<&str>,
    ) -> Result<Option<Progress>> {
        if let Some(record @ StoryRun { tip: Some(tip), .. }) = record
            && (record.unsettled || head == Some(tip))
        {
            return Ok(Some(Progress { tip: tip.clone(), completed: record.completed.clone() }));
        }
        let Some(head) = head else { return Ok(None) };
        let repo = self.repo()?;
        let base = match record {
            Some(record) => repo.branch_tip(&record.base)?,
            None => repo.main.head()?,
        };
        let mut completed: Vec<String> = Vec::new();
        for commit in repo.commits(base.as_deref(), head)? {
            for step in message::steps(&commit.message).iter().filter(|step| step.story == story) {
                completed.retain(|task| task != step.task);
                completed.extend(step.completed.then(|| step.task.to_owned()));
            }
        }
        Ok(Some(Progress { tip: head.to_owned(), completed }))
    }

    /// `progress`, for one story.
    pub fn progress_of(&self, story: &str) -> Result<Option<Progress>> {
        let head = self.repo_if_any().map_or(Ok(None), |_| self.own_head(story))?;
        self.progress(story, self.state.get(story)?.as_ref(), head.as_deref())
    }

    /// Starts no process for a story that has no work on a branch.
    pub fn progress_of_outline(&self, story: &StoryOutline) -> Result<Option<Progress>> {
        if story.has_branch && !story.landed { self.progress_of(&story.id) } else { Ok(None) }
    }

    /// A story's journal: the main checkout's, what its branch adds, and what waits for a commit.
    pub fn journal(&self, story: &StoryOutline) -> Result<String> {
        let file = layout::journal_file(&story.id);
        let own = self.read_text(&self.definition_of(&story.id, file.clone()))?;
        let mut journal = plain_lines(&own.unwrap_or_default());
        if let Some(progress) = self.progress_of_outline(story)?
            && let Some(bytes) = self.repo()?.read_file(&progress.tip, &file)?
        {
            journal = merge::journal(&journal, &journal, &decode(&bytes)?);
        }
        let notes = self.state.get::<StoryRun>(&story.id)?.map(|record| record.notes);
        Ok(notes.iter().flatten().fold(journal, |journal, note| merge::append(&journal, note)))
    }

    /// What was proven of a completed task, wherever its completion is recorded.
    pub fn proof_of(&self, story: &StoryOutline, task: &str) -> Result<Option<Proof>> {
        if story.task(task).is_none_or(|task| !task.is_complete() || task.verdict.is_none()) {
            return Ok(None);
        }
        let base = self.state.get::<StoryRun>(&story.id)?.map(|record| branch_ref(&record.base));
        let own =
            self.find_task(&story.id, task)?.filter(|task| task.status == TaskStatus::Completed);
        let tip = self.progress_of_outline(story)?.map(|progress| progress.tip);
        for commit in tip.into_iter().chain(base.filter(|_| own.is_none())) {
            if let Some(proof) =
                task_in(self.repo()?, &commit, &story.id, task)?.and_then(|t| t.proof)
            {
                return Ok(Some(proof));
            }
        }
        Ok(own.and_then(|task| task.proof))
    }

    /// The tasks of a story that are complete in a commit.
    pub fn completed_in(&self, commit: &str, story: &StoryOutline) -> Result<Vec<String>> {
        completed_in(self.repo()?, commit, story)
    }
}

fn completed_in(repo: &Repo, commit: &str, story: &StoryOutline) -> Result<Vec<String>> {
    let mut completed = Vec::new();
    for id in story.tasks.iter().map(|task| &task.id) {
        let status = task_in(repo, commit, &story.id, id)?.map(|task| task.status);
        completed.extend((status == Some(TaskStatus::Completed)).then(|| id.clone()));
    }
    Ok(completed)
}

/// `None` also for one that cannot be read.
pub fn task_in(repo: &Repo, commit: &str, story: &str, task: &str) -> Result<Option<Task>> {
    let bytes = repo.read_file(commit, &layout::task_file(story, task))?;
    Ok(bytes.and_then(|bytes| Some(parse::<Task>(&bytes, task).ok()?.value)))
}

fn complete(story: &mut StoryOutline, tasks: &[String]) {
    for id in tasks {
        if let Some(task) = story.task_mut(id) {
            task.status = TaskStatus::Completed;
        }
    }
}

/// A record's active task is in progress only while the story has a live worker.
fn mark_active(story: &mut StoryOutline, task: Option<String>) {
    let active = task.filter(|_| story.worker.is_some());
    if let Some(task) = active.and_then(|id| story.task_mut(&id)).filter(|t| !t.is_complete()) {
        task.status = TaskStatus::InProgress;
    }
}
