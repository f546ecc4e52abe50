//! Work in a story's worktree, where progress exists only as a commit on its branch.

use super::commit_hooks::{self, Hook};
use super::{Checked, Site, task_proof};
use crate::branch::{Candidate, Draft, StoryBranch};
use crate::briefing::{code_block, journal_entry};
use crate::error::Result;
use crate::gate::{Gate, bounds};
use crate::git::{Change, Repo, message, short};
use crate::oversight;
use crate::plan::layout;
use crate::proof::{Judgement, litter};
use crate::schema::{self, Config, Failure, GateRun, StoryRun, Task};
use crate::state::Turn;
use crate::store::Definitions;
use crate::sys::Progress;
use crate::text::{last_lines, one_line};

/// Whether an agent or a person can still be writing to the worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum Writers {
    Alive,
    Gone,
}

pub struct OnBranch<'a>(pub &'a StoryBranch<'a>, pub Writers);

impl Site for OnBranch<'_> {
    type Work = Candidate;

    fn take_turn(&self) -> Result<Option<Turn>> {
        self.0.take_turn().map(Some)
    }

    fn definitions(&self) -> Result<Definitions> {
        oversight::trusted(self.0)
    }

    fn work(&self) -> Result<Candidate> {
        self.0.candidate()
    }

    /// What the mode forbids is undone. A protected change stops the story.
    fn objection(
        &self,
        work: &Candidate,
        task: Option<&str>,
        config: &Config,
    ) -> Result<Option<Failure>> {
        let branch = self.0;
        if let Some(name) = branch.worker().and_then(|worker| worker.mode.as_deref()) {
            let forbidden = bounds::forbidden(&branch.project.policy()?.mode(name)?, &work.changes);
            if let Some(first) = forbidden.first() {
                let kept = branch.take_back(&work.index, &work.tip, &forbidden)?;
                let paths: Vec<String> = forbidden.iter().take(30).map(Change::name).collect();
                let output =
                    format!("These were undone, and are kept as {kept}:\n{}", paths.join("\n"));
                let summary = format!("{name} mode allows no change to {}", first.name());
                return Ok(Some(Failure::of(task, summary, output)));
            }
        }
        if let Some(path) = work.index.unsaved_repository(branch.repo, &work.changes)? {
            let advice = "If it is part of this project, remove its .git folder. If it is a \
                submodule, its changes must be committed and pushed first, so ask a person.";
            let summary = format!(
                "{} is a repository of its own, whose work no commit would hold",
                path.display()
            );
            return Ok(Some(Failure::of(task, summary, advice)));
        }
        if config.proves()
            && let Some(failure) = litter::find(branch.repo, config, &work.changes, task)?
        {
            return Ok(Some(failure));
        }
        let approved = branch.record()?.approved;
        let changed = bounds::protected(branch.repo, config, &approved, &work.changes)?;
        if changed.is_empty() {
            Ok(None)
        } else {
            Err(oversight::stop_for_protected(branch, changed))
        }
    }

    fn gate<'g>(&'g self, task: Option<&'g str>, config: &'g Config) -> Gate<'g> {
        self.0.gate(task, config)
    }

    fn commits_to(&self) -> Option<&Repo> {
        Some(self.0.repo)
    }

    fn run_hook(&self, work: &Candidate, hook: &Hook) -> Result<Option<GateRun>> {
        if work.changes.is_empty() {
            return Ok(None);
        }
        // A hook compares with HEAD, which a live agent's own commits have moved.
        self.0.realign()?;
        let run = hook.run(&work.index, None)?;
        if self.1 == Writers::Gone {
            let mut litter = work.index.dirt()?;
            litter.retain(|dirt| dirt.untracked);
            work.index.discard(&litter)?;
        }
        // The next look at the work starts from the files and the worktree's own index.
        let staged = self.0.repo.changes(&work.tree, &work.index.write_tree()?)?;
        work.index.impose(self.0.repo, &staged).map(|()| Some(run))
    }

    fn before_gates(&self, work: &Candidate) -> Result<()> {
        work.index.install()?;
        match self.1 {
            Writers::Alive => Ok(()),
            Writers::Gone => self.0.mark_gate(&work.worktree, &work.tree),
        }
    }

    fn after_gates(&self, work: &Candidate) -> Result<bool> {
        self.0.worktree()?;
        // To an agent, `git diff` must show its work, and `git restore` undo it.
        work.staged.install()?;
        work.index.revive(self.0.repo, &work.tree)?;
        let dirt = work.index.dirt()?;
        if self.1 == Writers::Alive {
            return Ok(dirt.iter().all(|dirt| dirt.untracked));
        }
        // Whatever differs now is the gate's own litter.
        work.index.discard(&dirt)?;
        self.0.unmark_gate(&work.worktree).map(|()| true)
    }

    fn excuse(&self, work: &Candidate, gate: &Gate, failed: &GateRun) -> Result<()> {
        task_proof::excuse(self.0, work, gate, failed)
    }

    fn prove(
        &self,
        checked: &Checked<Candidate>,
        task: &Task,
        gate: Gate,
    ) -> Result<Option<Judgement>> {
        task_proof::prove(self.0, checked, task, gate).map(Some)
    }

    fn record(
        &self,
        checked: Checked<Candidate>,
        task: &Task,
        gate: &Gate,
    ) -> Result<Option<String>> {
        let (StoryBranch { story, actor, .. }, id) = (self.0, task.id.as_str());
        let (mut entry, said) = match checked.runs.first() {
            Some(run) => (format!("Its gate passed: `{}`", one_line(&run.command)), "gate passed"),
            None => ("It has no gate, so it is unverified.".to_owned(), "no gate, so unverified"),
        };
        let proof = task.proof.as_ref().filter(|_| task.gate().is_some());
        let shown = proof.map(|proof| format!("; {}", proof.in_short())).unwrap_or_default();
        entry += &shown;
        let message = message::task(story, task, actor);
        let draft = Draft {
            message: commit_hooks::commit_msg(self.0.repo, gate, &checked.work.index, message)?,
            files: vec![(layout::task_file(story, id), schema::to_text(task)?)],
            entry: Some(journal_entry(&format!("{actor} completed `{id}`"), &entry)),
            note: &|record: &mut StoryRun| {
                record.completed.push(id.to_owned());
                record.claimed.retain(|claim| claim != id);
                record.active.take_if(|active| active == id);
                record.begun.take_if(|held| held == id);
                (record.attempts, record.failure) = (0, None);
            },
        };
        let commit = self.0.commit(checked.work, draft)?;
        self.0.project.state.set_claim(story, id, None)?;
        self.0
            .say(Progress::Passed(format!("{id}: {said}, committed {}{shown}", short(&commit))))?;
        Ok(Some(commit))
    }
}

/// Commits what was changed after the last task. `Some` is the failure that kept it from that.
pub fn commit_leftovers(
    branch: &StoryBranch,
    definitions: &Definitions,
) -> Result<Option<Failure>> {
    let _turn = branch.take_turn()?;
    if is_all_committed(branch)? {
        return Ok(None);
    }
    let mut candidate = branch.candidate()?;
    if !branch.has_news(&candidate)? {
        return Ok(None);
    }
    let (config, record) = (&definitions.config, branch.record()?);
    let (mut subject, gate) = ("update the journal", &branch.gate(None, config));
    if !candidate.changes.is_empty() {
        // With no gate of the project to come, these edits would land unchecked.
        let last =
            record.completed.iter().rev().find_map(|id| definitions.task(id).ok()?.lasting_gate());
        let gates: Vec<&str> =
            last.filter(|_| config.gates().next().is_none()).into_iter().collect();
        let site = OnBranch(branch, Writers::Gone);
        if let Some(failure) = commit_hooks::pre_commit(&site, gate)? {
            return Ok(Some(failure));
        }
        candidate = match super::check(&site, gate, &gates)? {
            Ok(checked) => checked.work,
            Err(failure) => return Ok(Some(failure)),
        };
        let pull = branch.pull()?;
        subject = match &record.failure {
            Some(failure) => repair_subject(failure, &record),
            None if !pull.replies.is_empty() => "answer the pull request's feedback",
            None => "edits after the last task",
        };
    }
    let kind = if candidate.changes.is_empty() { "docs" } else { "fix" };
    let message = message::story(kind, &branch.story, subject, &branch.actor);
    let message = commit_hooks::commit_msg(branch.repo, gate, &candidate.index, message)?;
    let commit = branch
        .commit(candidate, Draft { message, files: Vec::new(), entry: None, note: &|_| {} })?;
    branch.say(Progress::Step(format!("committed {}: {subject}", short(&commit))))?;
    Ok(None)
}

fn repair_subject(failure: &Failure, record: &StoryRun) -> &'static str {
    // A rejection stays on record after its repair.
    if record.rejection.as_ref().is_some_and(|it| it.reason == failure.output) {
        "repair after a rejection"
    } else if record.review.as_ref().is_some_and(|it| !it.earlier.is_empty()) {
        "repair after a review"
    } else {
        "repair after a failed gate"
    }
}

/// True as a rule, and quicker to learn than from a candidate.
fn is_all_committed(branch: &StoryBranch) -> Result<bool> {
    let (worktree, record) = (branch.worktree()?, branch.record()?);
    // This is the last look before the worktree goes.
    worktree.audit();
    Ok(record.notes.is_empty() && worktree.head()? == record.tip && worktree.dirt()?.is_empty())
}

/// Counts a failed attempt, and keeps its cause for the next prompt and the journal.
pub fn fail_attempt(branch: &StoryBranch, failure: Failure) -> Result<()> {
    let about = failure.task.as_ref().map_or("the story".to_owned(), |task| format!("`{task}`"));
    let output = Some(last_lines(&failure.output, 600)).filter(|output| !output.is_empty());
    let body = format!("{}\n\n{}", failure.summary, output.map(code_block).unwrap_or_default());
    let attempt = branch.update(|record| {
        record.attempts += 1;
        record.claimed.retain(|claim| Some(claim) != failure.task.as_ref());
        let heading = format!("attempt {} at {about} failed", record.attempts);
        record.notes.push(journal_entry(&heading, &body));
        record.failure = Some(failure.clone());
        record.attempts
    })?;
    let task = failure.task.map(|task| format!("{task}: ")).unwrap_or_default();
    branch.say(Progress::Failed(format!("{task}attempt {attempt} failed: {}", failure.summary)))
}
