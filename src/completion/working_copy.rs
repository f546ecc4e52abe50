//! Work in a person's own checkout. Nothing is undone there, and a commit is made only on request.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::commit_hooks::{self, Hook};
use super::task_proof::no_work;
use super::{Checked, Site};
use crate::branch::{Candidate, StoryBranch, commit_working_copy};
use crate::error::{Code, Error, Result};
use crate::gate::{Gate, bounds};
use crate::git::{Change, Index, Repo, message};
use crate::oversight;
use crate::plan::{globs, layout};
use crate::policy::{Mode, is_agent_settings};
use crate::proof::by_hand::Replica;
use crate::proof::{Judgement, Lab, Probe, is_work, litter, shows_nothing};
use crate::sandbox::Sandbox;
use crate::schema::ProofVerdict::{Amended, Held, Unverified};
use crate::schema::{self, Config, Failure, GateRun, Proof, RunWay, StoryId, Task};
use crate::state::Turn;
use crate::store::{Definitions, Store};
use crate::sys::fs::{self, Survive};
use crate::sys::{Cancel, Reporter, Voice};
use crate::toolchain::FileKind;

pub struct WorkingCopy<'a> {
    pub project: &'a Store,
    pub story: &'a StoryId,
    pub actor: &'a str,
    /// A person is held to no bounds.
    pub is_agent: bool,
    pub mode: Option<Mode>,
    pub commits: bool,
    pub reporter: &'a dyn Reporter,
    pub cancel: &'a Cancel,
    /// The new files that the person's index lists only while a gate runs.
    pub announced: RefCell<Vec<PathBuf>>,
}

impl Site for WorkingCopy<'_> {
    /// `None` outside a repository.
    type Work = Option<Candidate>;

    fn take_turn(&self) -> Result<Option<Turn>> {
        Ok(None)
    }

    /// Only in a repository can agents have run, and so a gate have changed unseen.
    fn definitions(&self) -> Result<Definitions> {
        let (definitions, unapproved) = self.project.definitions(self.story)?;
        if unapproved.is_empty() {
            return Ok(definitions);
        }
        let branch = StoryBranch::new(self.project, self.story, self.actor, self.reporter)?;
        Err(oversight::stop_for_changes(&branch, unapproved))
    }

    fn work(&self) -> Result<Option<Candidate>> {
        let repo = match self.commits {
            true => Some(self.project.repo()?),
            false => self.project.repo_if_any(),
        };
        let Some((repo, checkout)) = repo.zip(self.project.checkout_here()) else {
            return Ok(None);
        };
        let head = checkout.head()?.map_or_else(|| repo.empty_tree(), Ok)?;
        Candidate::of(repo, checkout, head).map(Some)
    }

    fn objection(
        &self,
        work: &Self::Work,
        task: Option<&str>,
        config: &Config,
    ) -> Result<Option<Failure>> {
        let Some(work) = work else { return Ok(None) };
        let repo = self.project.repo()?;
        if self.commits
            && config.proves()
            && let Some(failure) = litter::find(repo, config, &work.changes, task)?
        {
            return Ok(Some(failure));
        }
        if !self.is_agent {
            return Ok(None);
        }
        let mut changes = work.changes.clone();
        changes.retain(is_code_change);
        let forbidden = self.mode.iter().find_map(|mode| {
            let path = bounds::forbidden(mode, &changes).first()?.name();
            Some(format!("{} mode allows no change to {path}", mode.name))
        });
        let protected =
            bounds::protected(repo, config, &BTreeMap::new(), &changes)?.into_keys().next();
        let summary =
            forbidden.or(protected.map(|path| format!("{path} is protected, and has changed")));
        let advice = "Undo that change, or ask a person to commit it or to run `saga done`.";
        Ok(summary.map(|summary| Failure::of(task, summary, advice)))
    }

    fn gate<'g>(&'g self, task: Option<&'g str>, config: &'g Config) -> Gate<'g> {
        Gate {
            state: &self.project.state,
            config,
            voice: Voice::new(self.story, self.reporter),
            task,
            reads_roll: config.proves(),
            top: self.project.here.clone(),
            within: Path::new(""),
            users: &self.project.here,
            env: vec![("SAGA_PROJECT_DIR", self.project.root.clone().into())],
            // A record that cannot be read may have asked for one.
            sandbox: Sandbox::wanted(
                config,
                self.project
                    .state
                    .get(self.story)
                    .map_or(Some(true), |way: Option<RunWay>| way?.sandbox),
            ),
            cancel: self.cancel,
            standby: Default::default(),
        }
    }

    fn commits_to(&self) -> Option<&Repo> {
        self.project.repo_if_any().filter(|_| self.commits)
    }

    fn run_hook(&self, work: &Self::Work, hook: &Hook) -> Result<Option<GateRun>> {
        work.as_ref().map(|work| hook.run(&work.index, None)).transpose()
    }

    fn before_gates(&self, work: &Self::Work) -> Result<()> {
        let is_new = |change: &Change| change.old.is_none() && is_work(&change.path);
        let Some(work) = work.as_ref().filter(|work| work.changes.iter().any(is_new)) else {
            return Ok(());
        };
        let untracked = work.worktree.dirt()?.into_iter().filter(|dirt| dirt.untracked);
        let paths: Vec<_> = untracked.map(|dirt| dirt.path).filter(|path| is_work(path)).collect();
        // While the person's git holds the index, the clean checkout still sees every file.
        if !paths.is_empty() && Index::announce(&work.worktree, &paths).is_ok() {
            self.announced.replace(paths);
        }
        Ok(())
    }

    fn after_gates(&self, work: &Self::Work) -> Result<bool> {
        let paths = self.announced.take();
        let work = work.as_ref().filter(|_| !paths.is_empty());
        work.map_or(Ok(()), |work| Index::withdraw(&work.worktree, &paths)).map(|()| true)
    }

    fn prove(
        &self,
        checked: &Checked<Self::Work>,
        task: &Task,
        gate: Gate,
    ) -> Result<Option<Judgement>> {
        let Some(now) = checked.runs.first() else {
            // Only a commit has a trailer to fill.
            return Ok(self.commits.then(|| Ok(Proof::without_gate())));
        };
        if let Some(failure) = shows_nothing(now, gate.task) {
            return Ok(Some(Err(failure)));
        }
        let Some(work) = &checked.work else { return Ok(None) };
        let unverified = |reason: &str| Ok(Some(Ok(Proof::of_run(Unverified, reason, now))));
        let repo = self.project.repo()?;
        let before = self.start_of(repo, work, task)?;
        if !repo.changes(&before, &work.tree)?.iter().any(|change| is_work(&change.path)) {
            return match () {
                () if task.may_change_nothing() => Ok(Some(Ok(Proof::of_run(
                    Held,
                    "the task needs no change, and its gate passes",
                    now,
                )))),
                () if self.is_agent && now.roll.is_some() => Ok(Some(Err(no_work(task)))),
                // Work by hand may lie outside the repository.
                () => unverified("no file has changed, so nothing shows that the gate could fail"),
            };
        }
        let lab = &Lab::new(repo, work.worktree.clone(), None);
        let probe = &Probe { lab, gate, command: &now.command };
        let mut replica = Replica::of(probe, &work.worktree, &before, &work.tree)?;
        if !replica.run.passed() && replica.leans_on.is_empty() {
            let how = replica.run.how_it_failed();
            return unverified(&format!(
                "in a clean checkout, {how}; `worktree.setup` or `copy` may help"
            ));
        }
        replica.run.flaky.extend(now.flaky.iter().cloned());
        let amends = globs(&task.amends)?;
        let judgement =
            replica.judge(probe, &|change| task.is_once() || amends.is_match(&change.path))?;
        // No landing follows at which a person would see it.
        Ok(Some(judgement.and_then(|proof| match proof.verdict {
            Amended if self.is_agent => {
                let advice = "If that is meant, ask a person to run `saga done`, or to allow it with `--amends`.";
                Err(Failure::of(Some(&task.id), format!("the work changes what tests expect: {}", proof.reason), advice))
            }
            _ => Ok(proof),
        })))
    }

    /// A plain `done` has written the status, and now its commit is asked for.
    fn lacks_record(&self, task: &str) -> Result<bool> {
        let (project, file) = (self.project, layout::task_file(self.story, task));
        Ok(self.commits
            && project.here == project.root
            && !project.repo()?.main.dirt_in(&file)?.is_empty())
    }

    fn record(
        &self,
        checked: Checked<Self::Work>,
        task: &Task,
        gate: &Gate,
    ) -> Result<Option<String>> {
        let (project, story, id) = (self.project, self.story, task.id.as_str());
        let mut message = message::task(story, task, self.actor);
        if let Some((repo, work)) = self.commits_to().zip(checked.work.as_ref()) {
            message = commit_hooks::commit_msg(repo, gate, &work.index, message)?;
        }
        // The store was open to others while the gate ran.
        let mut edit = project.edit()?;
        let now = edit.task(story, id)?;
        if now.gate() != task.gate() {
            return Err(Error::not_yet(Code::ChangedGate, "the gate changed while it ran")
                .help("run this again"));
        }
        let completed = Task { status: task.status, proof: task.proof.clone(), ..now };
        if let Some(work) = checked.work.as_ref().filter(|_| !self.commits) {
            project.note_work_by_hand(story, work.changes.iter().filter(|c| is_code_change(c)))?;
        }
        edit.put_task(story, &completed)?;
        edit.commit()?;
        edit.state.set_claim(story, id, None)?;
        let Some(work) = checked.work.filter(|_| self.commits) else { return Ok(None) };
        let file = layout::task_file(story, id);
        if work.worktree.dir != project.root {
            let (path, text) = (work.worktree.dir.join(&file), schema::to_text(&completed)?);
            fs::write(&path, text.as_bytes(), &project.state.scratch(), Survive::PowerLoss)?;
        }
        commit_working_copy(project.repo()?, &work.worktree, &work.index, &file, &message).map(Some)
    }
}

impl WorkingCopy<'_> {
    /// The commit from which the task's work began. A person may have committed some of it, or all.
    fn start_of(&self, repo: &Repo, work: &Candidate, task: &Task) -> Result<String> {
        let claimed = self.project.state.claims(self.story)?.remove(task.id.as_str());
        if !repo.has_commit(&work.tip)? {
            return Ok(work.tip.clone());
        }
        if let Some(commit) = claimed.and_then(|claim| claim.commit)
            && repo.has_commit(&commit)?
            && repo.is_ancestor(&commit, &work.tip)?
        {
            return Ok(commit);
        }
        let planned =
            match work.changes.iter().any(|change| FileKind::of(&change.path) != FileKind::Prose) {
                true => None,
                false => repo.last_change(&work.tip, &layout::story_dir(self.story))?,
            };
        Ok(planned.unwrap_or(work.tip.clone()))
    }
}

/// The person's own `saga init` and planning leave the others uncommitted.
fn is_code_change(change: &Change) -> bool {
    !change.path.starts_with(layout::SAGA) && !is_agent_settings(&change.path)
}
