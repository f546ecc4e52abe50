//! A worker's place in a fleet: taking a story over, keeping the others up to date, and leaving.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::fence::{Fence, Work};
use super::{Fleet, of_this_clone};
use crate::branch::{Holder, StoryBranch, base_tip};
use crate::error::{Code, Error, Result};
use crate::fleet::postgres::clone_id;
use crate::git::{Exclusive, Snapshot, branch_ref, short};
use crate::land::Upstream;
use crate::oversight;
use crate::plan::StoryOutline;
use crate::run::Seat;
use crate::schema::{
    Checkpoint, Handover, LogTail, OpenConflict, StopCause, StoryRun, WorkerRecord,
};
use crate::state::{Lease, State, lease_lost};
use crate::store::{Edit, Scope};
use crate::sys::{Progress, fs};

const TAIL_BYTES: u64 = 16 << 10;
const TAIL_EVERY: Duration = Duration::from_secs(2);

pub struct FleetSeat<'a> {
    fleet: &'a Fleet<'a>,
    branch: &'a StoryBranch<'a>,
    state: &'a State,
    lease: &'a Lease,
    clone: String,
    worker: String,
    /// Made once, since that takes a validation and `publish` is called at every tick.
    blank: StoryRun,
    fence: RefCell<Option<Fence>>,
    published: RefCell<Option<StoryRun>>,
    /// The size of the log when its end was last shared, and when that was.
    tail: Cell<(u64, Instant)>,
}

impl Upstream for FleetSeat<'_> {
    fn follow(&self) -> Result<()> {
        self.fleet.follow(&self.branch.voice)
    }

    fn receive_answers(&self) -> Result<()> {
        let answers = self.state.get::<Handover>(&self.branch.story)?.map(|found| found.answers);
        for answer in answers.iter().flatten() {
            oversight::carry_out_answer(self.fleet.project, answer)?;
            oversight::note_answer(self.branch, answer)?;
            self.publish()?;
            self.change_handover(|handover| {
                handover.answers.retain(|other| !other.is_same(answer))
            })?;
        }
        Ok(())
    }

    fn move_base(
        &self,
        locks: (Exclusive, Edit),
        base: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        // Nothing in this clone waits for the network.
        drop(locks);
        self.behind_fence(|fence| fence.land(self.fleet.repo, &self.fleet.remote, base, from, to))
    }
}

impl Seat for FleetSeat<'_> {
    fn take_over(&self) -> Result<bool> {
        let fence = Fence::raise(
            self.fleet.repo,
            &self.fleet.remote,
            &self.branch.story,
            &self.worker,
            || self.lease.confirm(),
        )
        .map_err(of_this_clone)?;
        let work = self.fence.borrow_mut().insert(fence).work.clone();
        // Only now is it certain that the last worker lands nothing more.
        self.fleet.update_base(&self.branch.voice)?;
        self.share_spend()?;
        let Some(handover) = self.state.get::<Handover>(&self.branch.story)? else {
            return Ok(true);
        };
        let is_from_here = self.is_from_here(&handover);
        let head = self.fleet.repo.branch_tip(&self.branch.name())?;
        let is_head_current = match (&work, &head) {
            (Some(work), Some(head)) => {
                work.clone == self.clone || self.fleet.repo.is_ancestor(&work.tip, head)?
            }
            (Some(_), None) => false,
            (None, _) => is_from_here,
        };
        if !is_head_current {
            self.set_own_work_aside(head)?;
        }
        if !is_head_current || !is_from_here {
            self.adopt(handover.run, work.filter(|_| !is_head_current))?;
        }
        // These decide whether the story's definitions can be trusted, so they cannot wait.
        let mut gates =
            handover.answers.iter().filter(|answer| answer.cause == Some(StopCause::ChangedGate));
        gates.try_for_each(|answer| oversight::carry_out_answer(self.fleet.project, answer))?;
        Ok(is_from_here)
    }

    /// A story that stopped on one clone is not run again by the next.
    fn was_seen(&self, stop: &Checkpoint, started: Timestamp) -> bool {
        stop.opened < started
    }

    /// The answer to another story's may be in a journal that this clone does not have.
    fn can_vouch_for(&self, open: &Checkpoint) -> bool {
        open.story() == *self.branch.story
    }

    fn has_pushed_work(&self) -> bool {
        self.fence.borrow().as_ref().is_some_and(|fence| fence.work.is_some())
    }

    fn completed_elsewhere(&self, story: &StoryOutline) -> Result<Vec<String>> {
        self.fleet.completed_on_remote(story)
    }

    /// With no news this asks no server.
    fn publish(&self) -> Result<()> {
        self.share_tail(TAIL_EVERY)?;
        let record = with_portable(self.blank.clone(), self.branch.record()?);
        if self.published.borrow().as_ref() == Some(&record) {
            return Ok(());
        }
        let work = record.tip.clone().map(|tip| Work { tip, clone: self.clone.clone() });
        let pushed = self.fence.borrow().as_ref().and_then(|fence| fence.work.clone());
        let old_tip = self.published.borrow().as_ref().and_then(|old| old.tip.clone());
        if let Some(work) =
            work.filter(|work| Some(work) != pushed.as_ref() && record.tip != old_tip)
            && !self.fleet.repo.is_ancestor(&work.tip, &branch_ref(&self.fleet.base))?
        {
            self.behind_fence(|fence| fence.push(self.fleet.repo, &self.fleet.remote, work))?;
        }
        self.share_record(record)
    }

    /// Also clears the remote of the story's refs.
    fn publish_landing(&self) -> Result<()> {
        self.fleet.update_base(&self.branch.voice)?;
        if let Err(error) =
            self.behind_fence(|fence| fence.remove(self.fleet.repo, &self.fleet.remote))
        {
            self.branch.say(Progress::Warning(format!(
                "its refs stay on {}: {error}",
                self.fleet.remote.name
            )))?;
        }
        let landed = Some(base_tip(self.fleet.repo, &self.fleet.base)?);
        let plan = self.fleet.project.plan(Scope::Story(&self.branch.story))?;
        let tasks = plan.story(&self.branch.story).into_iter().flat_map(|story| &story.tasks);
        let completed =
            tasks.filter(|task| task.is_complete()).map(|task| task.id.clone()).collect();
        self.share_record(StoryRun { landed, completed, ..self.blank.clone() })
    }

    fn promise(&self, dollars: Option<f64>) -> Result<()> {
        self.change_handover(|handover| handover.promised = dollars)
    }

    /// A worker that has lost its lease has spent the money all the same.
    fn share_spend(&self) -> Result<()> {
        let record = self.state.get::<StoryRun>(&self.branch.story)?;
        let Some(spend) = record.and_then(|record| record.spend) else { return Ok(()) };
        self.state.update_handover(&self.branch.story, |handover| {
            handover.spent.insert(self.clone.clone(), spend);
            handover.promised = handover.promised.filter(|_| !self.is_newest(handover));
            Ok(())
        })
    }

    fn leave(&self, worker: &WorkerRecord, handed_over: bool) -> Result<()> {
        self.share_tail(Duration::ZERO)?;
        let own = self.state.get::<StoryRun>(&self.branch.story)?;
        self.state.update_handover(&self.branch.story, |handover| {
            if !self.is_newest(handover) {
                return Ok(());
            }
            (handover.worker, handover.handed_over, handover.promised) =
                (Some(worker.clone()), handed_over, None);
            // Only what was pushed counts, but the last failure is news to whoever goes on.
            if let Some((run, own)) =
                handover.run.as_mut().zip(own).filter(|_| self.published.borrow().is_some())
            {
                (run.attempts, run.failure, run.active) = (own.attempts, own.failure, None);
                run.turned_back = own.turned_back;
            }
            Ok(())
        })
    }
}

impl<'a> FleetSeat<'a> {
    pub fn take(fleet: &'a Fleet, branch: &'a StoryBranch, holder: &'a Holder) -> Result<Self> {
        let (Holder { worker, lease, .. }, state) = (holder, &fleet.project.state);
        let clone = clone_id(fleet.repo)?;
        state.update_handover(&branch.story, |handover| {
            lease.confirm()?;
            if let Some(run) =
                handover.run.as_ref().filter(|run| run.tip.is_some() && run.base != fleet.base)
            {
                let message = format!("story `{}` was started from `{}`", branch.story, run.base);
                return Err(Error::new(Code::OtherBase, message).help("run it on that branch"));
            }
            (handover.worker, handover.handed_over, handover.promised) =
                (Some(worker.clone()), false, None);
            Ok(())
        })?;
        Ok(Self {
            fleet,
            branch,
            state,
            lease,
            clone,
            worker: worker.name.clone(),
            blank: StoryRun::blank(&branch.story, &fleet.base)?,
            fence: RefCell::default(),
            published: RefCell::default(),
            tail: Cell::new((0, Instant::now())),
        })
    }

    fn behind_fence<R>(&self, push: impl FnOnce(&mut Fence) -> Result<R>) -> Result<R> {
        self.lease.confirm()?;
        push(self.fence.borrow_mut().as_mut().ok_or_else(lease_lost)?).map_err(of_this_clone)
    }

    fn is_from_here(&self, handover: &Handover) -> bool {
        handover.clone.as_ref().is_none_or(|clone| *clone == self.clone)
    }

    fn is_newest(&self, handover: &Handover) -> bool {
        handover.worker.as_ref().is_some_and(|worker| worker.name == self.worker)
    }

    /// Another clone has gone on with the story. What only this one has stays under a ref.
    fn set_own_work_aside(&self, head: Option<String>) -> Result<()> {
        let Some(head) = head else { return Ok(()) };
        let mut all = head.clone();
        if let Some(worktree) =
            self.branch.find_worktree().map(|worktree| Snapshot::of(self.fleet.repo, &worktree))
        {
            all = self.fleet.repo.private_commit(
                &worktree?.tree,
                &[&head],
                "Work that another clone overtook",
            )?;
        }
        let git = self.fleet.repo.exclusive()?;
        let kept = git.keep("overtaken", &self.branch.story, &all)?;
        if self.branch.find_worktree().is_some() {
            git.remove_worktree(&self.branch.top())?;
        }
        git.move_ref(&branch_ref(&self.branch.name()), Some(&head), None)?;
        self.branch.say(Progress::Step(format!(
            "another clone has gone on with it; this one's work is kept as {kept}"
        )))
    }

    /// Takes the fleet's record, and makes the branch at `work`.
    fn adopt(&self, theirs: Option<StoryRun>, work: Option<Work>) -> Result<()> {
        let (state, blank) = (self.state, self.blank.clone());
        let own = state.get::<StoryRun>(&self.branch.story)?.unwrap_or(blank.clone());
        let has_branch = self.fleet.repo.branch_tip(&self.branch.name())?.is_some();
        let own = if has_branch { own } else { StoryRun { spend: own.spend, ..blank.clone() } };
        // What is complete is read from the commits when the branch is opened.
        let (tip, completed) = (own.tip.clone(), own.completed.clone());
        let record = with_portable(own, theirs.unwrap_or(blank));
        state.put(
            &self.branch.story,
            &StoryRun { base: self.fleet.base.clone(), tip, completed, active: None, ..record },
        )?;
        let has_landed = self.fleet.project.has_landed(&self.branch.story)?;
        let Some(Work { tip, .. }) = work.filter(|_| !has_landed) else { return Ok(()) };
        self.fleet.repo.exclusive()?.move_ref(
            &branch_ref(&self.branch.name()),
            None,
            Some(&tip),
        )?;
        self.branch
            .say(Progress::Step(format!("going on from {}, the last that was pushed", short(&tip))))
    }

    fn share_record(&self, record: StoryRun) -> Result<()> {
        self.change_handover(|handover| {
            (handover.run, handover.clone) = (Some(record.clone()), Some(self.clone.clone()))
        })?;
        self.published.replace(Some(record));
        Ok(())
    }

    fn share_tail(&self, interval: Duration) -> Result<()> {
        let (log, (shared, since)) = (self.state.log_path(&self.worker), self.tail.get());
        let end = fs::size(&log);
        if end == shared || since.elapsed() < interval {
            return Ok(());
        }
        self.tail.set((end, Instant::now()));
        self.state.put(&self.worker, &LogTail { text: fs::tail(&log, 0, TAIL_BYTES)?, end })
    }

    fn change_handover(&self, change: impl FnOnce(&mut Handover)) -> Result<()> {
        self.state.update_handover(&self.branch.story, |handover| {
            self.is_newest(handover).then(|| change(handover)).ok_or_else(lease_lost)
        })
    }
}

/// `record`, with all of `other` that means the same on every machine.
fn with_portable(record: StoryRun, other: StoryRun) -> StoryRun {
    StoryRun {
        base: other.base,
        tip: other.tip,
        completed: other.completed,
        active: other.active,
        attempts: other.attempts,
        failure: other.failure,
        notes: other.notes,
        approved: other.approved,
        answers: other.answers,
        rework: other.rework,
        turned_back: other.turned_back,
        forked: other.forked,
        review: other.review,
        rejection: other.rejection,
        // Its files are laid out again in whichever clone goes on.
        conflict: other.conflict.map(|open| OpenConflict {
            laid_out: record.conflict.as_ref().is_some_and(|own| own.laid_out),
            ..open
        }),
        ..record
    }
}
