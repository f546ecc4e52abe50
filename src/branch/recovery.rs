//! Clearing up after an agent, and after a worker that was killed.

use rustix::process::Signal;

use super::StoryBranch;
use crate::error::{IoContext, Result};
use crate::git::{Checkout, Index, Snapshot};
use crate::runner::{self, Runner, WORKER_VARIABLE};
use crate::sandbox;
use crate::schema::{RunnerKind, Spend, StoryRun, WorkerRecord};
use crate::sys::{Lock, Progress, fs, process_table};
use crate::text::decode_lossy;

/// In a worktree's git directory, while a gate runs with no agent beside it: the tree before.
const GATED: &str = "saga-gated";

impl StoryBranch<'_> {
    /// Ends what a dead worker's agents left running, and puts the branch back where saga had it.
    /// The caller holds the story's lease.
    pub fn clear_dead_worker(&self) -> Result<()> {
        let state = &self.project.state;
        let Some(record) = state.get::<StoryRun>(&self.story)? else { return Ok(()) };
        if let Some(tip) = &record.tip
            && !self.repo.has_commit(tip)?
        {
            self.forget_pruned_tip()?;
        }
        self.disarm_worktree(&record)?;
        self.clear_killed_gate(&record)?;
        if !record.unsettled || self.record()?.tip.is_none() {
            return Ok(());
        }
        drop(Lock::exclusive(&state.processes_lock(&self.story))?);
        // These can have survived only if their supervisor was killed too.
        if let Some(position) = &record.metering {
            // A worker in another project can have the same name.
            let marks = [
                format!("{WORKER_VARIABLE}={}", position.worker),
                format!("SAGA_PROJECT_DIR={}", self.project.root.display()),
            ];
            process_table::signal(&process_table::marked_with(&marks), Signal::KILL);
            let worker = state.here().get::<WorkerRecord>(&position.worker)?;
            // The first release named only the runner.
            let by_name = worker.filter(|it| it.runner == "claude").map(|_| RunnerKind::Claude);
            self.book_spend(runner::of_kind(position.kind.or(by_name)), 0.0, |_| {})?;
        }
        self.settle()
    }

    /// What a sandbox does when its process ends, and could not after a kill.
    fn disarm_worktree(&self, record: &StoryRun) -> Result<()> {
        // Settings that cannot be read are reported by whatever needs them.
        let is_confined = self.sandbox(&self.project.config().unwrap_or_default()).is_some();
        let Some(worktree) =
            Checkout::at(&self.top()).filter(|_| is_confined && record.tip.is_some())
        else {
            return Ok(());
        };
        drop(Lock::exclusive(&self.project.state.processes_lock(&self.story))?);
        let warning = sandbox::disarm(&worktree, &self.repo.main.top)?;
        warning.map_or(Ok(()), |text| self.say(Progress::Warning(text)))
    }

    /// `git gc --prune=now` has taken a commit before the branch had it. The files are still there.
    fn forget_pruned_tip(&self) -> Result<()> {
        let head = self.repo.branch_tip(&self.name())?;
        let progress = self.project.progress(&self.story, None, head.as_deref())?;
        let completed = progress.map(|progress| progress.completed).unwrap_or_default();
        self.update(|record| (record.tip, record.completed) = (head, completed))
    }

    pub fn mark_gate(&self, worktree: &Checkout, tree: &str) -> Result<()> {
        // Cut short, it names no tree, and the gate has not begun.
        let file = worktree.git_dir.join(GATED);
        std::fs::write(&file, tree).cannot("write", &file)
    }

    pub fn unmark_gate(&self, worktree: &Checkout) -> Result<()> {
        fs::remove(&worktree.git_dir.join(GATED))
    }

    /// Takes out what a gate wrote before its worker was killed, which would pass for the agent's work.
    fn clear_killed_gate(&self, record: &StoryRun) -> Result<()> {
        let worktree = self.find_worktree();
        let mark = worktree.as_ref().map(|it| fs::read(&it.git_dir.join(GATED), fs::FILE_LIMIT));
        let mark = mark.transpose()?.flatten().map(|bytes| decode_lossy(&bytes).into_owned());
        let Some(tree) = &mark.or(record.gated.clone()) else { return Ok(()) };
        drop(Lock::exclusive(&self.project.state.processes_lock(&self.story))?);
        // A person who has committed there since has seen the files.
        if let Some((worktree, tip)) = worktree.as_ref().zip(record.tip.as_ref())
            && worktree.head()?.as_ref() == Some(tip)
            && Index::copy_of(self.repo, worktree)?.revive(self.repo, tree).is_ok()
            && self.repo.resolve(&format!("{tree}^{{tree}}"))?.is_some()
        {
            let Snapshot { index, tree: now } = Snapshot::of(self.repo, worktree)?;
            let litter = self.repo.changes(tree, &now)?;
            if let Some(first) = litter.first() {
                let (name, kept) = (first.name(), self.take_back(&index, tip, &litter)?);
                self.say(Progress::Warning(format!(
                    "undid what changed since a gate was cut short, such as {name} (kept as {kept})"
                )))?;
            }
        }
        worktree.iter().try_for_each(|worktree| self.unmark_gate(worktree))?;
        self.update(|record| record.gated = None)
    }

    /// Adds the last agent process to the story's spend. What `note` changes is written with it.
    pub fn book_spend(
        &self,
        runner: &dyn Runner,
        seconds: f64,
        note: impl FnOnce(&mut StoryRun),
    ) -> Result<()> {
        let Some(used) = self.unbooked_spend(runner)? else { return self.update(note) };
        let used = Spend { cycles: 1, seconds, ..used };
        self.update(|record| {
            record.spend = Some(record.spend.take().unwrap_or(Spend::NONE).plus(used));
            record.metering = None;
            note(record);
        })
    }

    /// What the last agent has used, until that is in the story's spend.
    pub fn unbooked_spend(&self, runner: &dyn Runner) -> Result<Option<Spend>> {
        let Some(position) = self.record()?.metering else { return Ok(None) };
        let log = self.project.state.log_path(&position.worker);
        position.used.map_or_else(|| runner.spend(&log, position.offset), Ok).map(Some)
    }
}
