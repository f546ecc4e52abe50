//! One story from its branch to the base: load, decide, act. Every step can be repeated, so a new
//! worker always goes on where the last one ended.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::budget::StoryBudget;
use super::desk::AtWork;
use super::notify::tell_person;
use super::outputs::{end_stage, missing_output};
use super::places::Place;
use super::socket::Reception;
use super::step::{Goal, Phase, Step, StoryState, next_step};
use super::stop::Stop;
use super::{Purpose, Run, Seat, task_text};
use crate::branch::{Holder, StoryBranch, base_tip, commit_plan};
use crate::completion::{self, OnBranch, Verdict, Writers, commit_leftovers, fail_attempt};
use crate::error::{Code, Error, Result};
use crate::land::{Cover, Landing, land, pull};
use crate::oversight;
use crate::pipeline::Part;
use crate::plan::{Plan, StoryOutline};
use crate::schema::{
    Checkpoint, Failure, LandMode, Outcome, Reviewer, StopCause, StoryId, StoryResult, StoryRun,
    Timeline, WorkerRecord,
};
use crate::state::{Lease, lease_lost};
use crate::store::Definitions;
use crate::sys::{Progress, interrupted, spans};

pub(super) struct Worker<'a> {
    pub run: &'a Run<'a>,
    pub branch: &'a StoryBranch<'a>,
    pub seat: &'a dyn Seat,
    pub name: &'a str,
    pub at_work: &'a RwLock<Option<AtWork>>,
    is_confined: &'a AtomicBool,
    pub budget: StoryBudget,
    place: Place<'a>,
}

/// A worker's bug ends its story, and not the others.
pub(super) fn guarded<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let crashed = |_| Err(Error::new(Code::Internal, "the worker crashed"));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(crashed)
}

/// Works on a story until it lands or cannot go on.
pub(super) fn work(
    run: &Run,
    story: &StoryId,
    lease: Lease,
    mut place: Place,
) -> Result<StoryResult> {
    let state = &run.project.state;
    let worker = new_record(run, story, place.take_slot(0)?)?;
    let holder = Holder { worker, lease: lease.into(), slot: place.slot.clone() };
    let (record, branch) = (&holder.worker, &held_branch(run, &holder)?);
    let before = state.last_worker(story)?.and_then(|worker| worker.result);
    let seat = &*run.crew.seat(branch, &holder)?;
    state.put_worker(record)?;

    let (name, at_work) = (&record.name, &RwLock::default());
    let (is_confined, budget) = (&AtomicBool::default(), StoryBudget::start());
    let mut worker = Worker { run, branch, seat, name, at_work, is_confined, budget, place };
    let reception = Reception { branch, operations: run.operations, at_work, is_confined };
    branch.say(Progress::Began)?;
    let work = || reception.open_during(&state.socket_path(record), || worker.work());
    let ending = run.patience(&branch.cancel).during(work);
    let ending = ending.map_err(|error| worker.explain(error, &holder.lease));
    branch.say(Progress::Ended)?;

    let result = run.result(story, ending)?;
    let lost_lease = result.typed_code() == Some(Code::LeaseLost);
    if lost_lease {
        branch.say(Progress::Warning(lease_lost().to_string()))?;
    } else if run.starts_agents() {
        tell_person(branch, before.as_ref(), &result)?;
    } else {
        run.project.settle_mail(&oversight::news_thread(story))?;
    }
    let record =
        WorkerRecord { ended: Some(state.now()?), result: Some(result.clone()), ..record.clone() };
    if state.is_coordinated() && !lost_lease {
        state.put(name, &Timeline { spans: spans::read(&state.log_path(name))? })?;
    }
    state.put_worker(&record)?;
    seat.leave(&record, lost_lease || run.stopped().is_some())?;
    state.clear_stop_request(name)?;
    Ok(result)
}

fn new_record(run: &Run, story: &StoryId, slot: u64) -> Result<WorkerRecord> {
    let (started, role) = (run.project.state.now()?, run.role(story)?);
    let part = Part::of(run.project, story)?;
    Ok(WorkerRecord {
        name: WorkerRecord::name_for(story, started),
        story: story.clone(),
        epic: run.selection.epics.get(story.as_str()).cloned(),
        runner: match run.purpose {
            Purpose::Land(_) => "none".to_owned(),
            Purpose::Work => run.program(story, &run.project.config()?)?.name,
        },
        agent: match run.purpose {
            Purpose::Land(actor) => actor.to_owned(),
            Purpose::Work => run.way(story).agent.unwrap_or(oversight::worker_name(story)),
        },
        pid: std::process::id().into(),
        machine: run.crew.machine(),
        slot,
        started,
        ended: None,
        result: None,
        run: run.name.clone(),
        tmux: run.env.get("SAGA_TMUX"),
        role: Some(role.name().to_owned()),
        stage: part.as_ref().map(|part| part.stage.key().to_owned()),
        pipeline: part.map(|part| part.pipeline.id.into()),
        mode: run.starts_agents().then(|| role.mode.name.clone()),
    })
}

/// Its work is cancelled when a person stops the worker or its run, or the lease is lost.
fn held_branch<'a>(run: &'a Run, holder: &Holder) -> Result<StoryBranch<'a>> {
    let (Holder { worker, lease, .. }, state) = (holder.clone(), run.project.state.clone());
    let mut branch = StoryBranch::new(run.project, &worker.story, &worker.agent, run.reporter)?;
    branch.holder = Some(holder.clone());
    branch.sandbox_flag = run.way(&worker.story).sandbox;
    branch.voice.log = Some(state.log_path(&worker.name));
    branch.cancel = run.cancel.or(move || {
        lease.is_lost() || [&worker.name, &worker.run].iter().any(|n| state.is_stop_requested(n))
    });
    Ok(branch)
}

impl Worker<'_> {
    fn work(&mut self) -> Result<Outcome> {
        let (run, branch) = (self.run, self.branch);
        branch.clear_dead_worker()?;
        run.project.refuse_foreign_branch(&branch.story)?;
        let was_here = self.seat.take_over()?;
        let is_rerun = |open: &Checkpoint| run.by_person && self.seat.was_seen(open, run.started);
        oversight::close_outdated_stops(branch, is_rerun, was_here)?;

        let tasks = run.selection.tasks_of(&branch.story);
        let goal =
            Goal { starts_agents: run.starts_agents(), tasks, land: run.way(&branch.story).land };
        let mut phase = Phase::Unprepared;
        loop {
            if phase != Phase::Unprepared {
                branch.cancel.check()?;
                self.seat.receive_answers()?;
                if oversight::commit_answers(branch)?.is_some() {
                    phase = phase.unwrapped();
                }
                self.seat.publish()?;
            }
            let definitions = &oversight::trusted(branch)?;
            self.is_confined
                .fetch_or(branch.sandbox(&definitions.config).is_some(), Ordering::Relaxed);
            let record = run.project.state.get(&branch.story)?;
            let record = record.map_or_else(|| StoryRun::blank(&branch.story, ""), Ok)?;
            let (has_mail, reviewer) = match phase {
                Phase::Wrapped => {
                    (oversight::awaits_reader(branch)?, self.review_due(definitions, &record)?)
                }
                _ => (false, None),
            };
            let pull = record.pr.as_ref().map(|_| branch.pull());
            let pull = pull.transpose()?.unwrap_or_default();
            let step = next_step(
                &StoryState { definitions, record, pull, phase, has_mail, reviewer },
                &goal,
            );
            match self.act(step, definitions, phase)? {
                Continue(next) => phase = next,
                Break(outcome) => return Ok(outcome),
            }
        }
    }

    fn review_due(&self, definitions: &Definitions, record: &StoryRun) -> Result<Option<Reviewer>> {
        let Some(reviewer) = self.run.reviewer(&self.branch.story, &definitions.config)? else {
            return Ok(None);
        };
        let approved = record.review.as_ref().and_then(|review| review.approved.as_ref());
        Ok((approved != Some(&self.branch.work_digest()?)).then_some(reviewer))
    }

    fn act(
        &mut self,
        step: Step,
        definitions: &Definitions,
        phase: Phase,
    ) -> Result<ControlFlow<Outcome, Phase>> {
        let since = Instant::now();
        Ok(Continue(match step {
            Step::Prepare => self.prepare(definitions).map(|()| Phase::Working)?,
            Step::Agent(_) if self.place.is_landing => {
                self.place.take_again(&self.branch.cancel)?;
                self.budget.excuse(since.elapsed());
                phase
            }
            Step::Agent(job) => {
                self.branch.open_worktree(&definitions.config)?;
                job.prepare(self.branch, &definitions.config)?;
                let claimed = self.attempt(definitions, &*job)?;
                job.conclude(self.branch, definitions, phase, claimed)?
            }
            Step::Gate(task) => self.gate_claim(definitions, &task).map(|()| phase.unwrapped())?,
            Step::LayOut(open) => {
                self.branch.open_worktree(&definitions.config)?;
                self.branch.lay_out(&open, &definitions.config).map(|()| Phase::Working)?
            }
            Step::Settle(open) => self.settle(definitions, &open)?,
            Step::Wrap => {
                let failure = self.wrap(definitions)?;
                self.budget.excuse(since.elapsed());
                failure.map_or(Ok(Phase::Wrapped), |failure| self.refuse(failure))?
            }
            Step::Land(mode, cover) => {
                let landing = self.land(definitions, (mode, cover))?;
                self.budget.excuse(since.elapsed());
                self.note_landing(&landing)?;
                match landing {
                    Landing::Landed => return self.tidy().map(Break),
                    Landing::PullRequest => return self.after_offer(definitions),
                    Landing::Kept => return Ok(Break(Outcome::Finished)),
                    Landing::Unverified => return Err(Stop::Ungated.carry_out(self.branch)?),
                    Landing::Amended(amended) => self.take_up_amendments(definitions, amended)?,
                    Landing::Conflict(base_tip, paths) => {
                        self.take_up_conflict(definitions, &base_tip, &paths)?
                    }
                    Landing::Incomplete => Phase::Working,
                    Landing::Refused(failure) => self.refuse(failure)?,
                }
            }
            Step::Tidy => return self.tidy().map(Break),
            Step::Stop(stop) => return Err(stop.carry_out(self.branch)?),
            Step::Done => return Ok(Break(Outcome::Finished)),
        }))
    }

    /// The next story gets its place meanwhile, and its worktree if that is worth having.
    fn land(&mut self, definitions: &Definitions, way: (LandMode, Cover)) -> Result<Landing> {
        let (branch, Definitions { config, outline, .. }) = (self.branch, definitions);
        let may_give = way.0 == LandMode::Merge && !outline.only_in_worktree;
        let has_given = may_give && self.place.is_awaited() && branch.give_worktree_away(config)?;
        self.place.give_up_for_landing()?;
        let landing = land(branch, definitions, self.seat, way);
        if !has_given || matches!(landing, Ok(Landing::Landed)) || branch.cancel.is_set() {
            return landing;
        }
        let worktree = branch.checkout(&config.worktree());
        landing.and_then(|landing| worktree.map(|_| landing))
    }

    fn after_offer(&self, definitions: &Definitions) -> Result<ControlFlow<Outcome, Phase>> {
        let pull = self.branch.pull()?;
        match pull.rounds < definitions.config.pull_requests().rounds() {
            _ if pull.pending.is_empty() || !self.run.starts_agents() => {
                Ok(Break(Outcome::Finished))
            }
            true => Ok(Continue(Phase::Working)),
            false => Err(Stop::Rounds.carry_out(self.branch)?),
        }
    }

    fn prepare(&self, definitions: &Definitions) -> Result<()> {
        let (run, branch) = (self.run, self.branch);
        let Definitions { plan, outline, config, .. } = definitions;
        let asked = run.crew.base().or(run.request.base.as_deref());
        let base = branch.choose_base(asked, run.checked_out.as_deref())?;
        commit_plan(run.project, &base, &branch.voice)?;
        let footing =
            run.offers(&branch.story, config)?.then(|| pull::footing(branch, &base, config));
        let footing = footing.transpose()?.map(|footing| footing.commit);
        let onto = || footing.clone().map_or_else(|| base_tip(branch.repo, &base), Ok);
        self.require_blockers_on(&base, &onto()?, plan, outline)?;
        branch.open_on(&base, footing.as_deref())?;
        let worktree = branch.checkout(&config.worktree())?;
        oversight::review::undo_changes(branch)?;
        // The landing does it for a worktree with unfinished work.
        if footing.is_some() && branch.record()?.conflict.is_none() && worktree.dirt()?.is_empty() {
            pull::take_in(branch, config)?;
        }
        if config.worktree().sync != Some(false)
            && !outline.is_complete()
            && !self.seat.has_pushed_work()
            && let Some(reason) = branch.sync(&onto()?, config)?
        {
            branch.say(Progress::Doing(format!("not rebased before work: {reason}")))?;
        }
        // After the rebase, which may have brought another lock file.
        branch.open_worktree(config).map(drop)
    }

    /// A story that has landed on another branch is no use to this one.
    fn require_blockers_on(
        &self,
        base: &str,
        tip: &str,
        plan: &Plan,
        outline: &StoryOutline,
    ) -> Result<()> {
        for blocker in outline.blocked_by.iter().filter_map(|id| plan.story(id)) {
            let on_base = self.branch.project.completed_in(tip, blocker)?;
            if on_base.len() < blocker.tasks.len() {
                let message =
                    format!("it waits for story `{}`, which `{base}` does not have", blocker.id);
                return Err(Error::not_yet(Code::Blocked, message));
            }
        }
        Ok(())
    }

    fn gate_claim(&self, definitions: &Definitions, task: &str) -> Result<()> {
        let branch = self.branch;
        if let Some(news) = task_text::news(branch, definitions, task)? {
            branch.say(Progress::Step(format!("{task}: {}", news.summary)))?;
            return branch
                .update(|record| (record.claimed, record.failure) = (Vec::new(), Some(news)));
        }
        // The agent may have changed a lock file, and not installed what that names.
        let setup = branch.set_up(&branch.worktree()?, &definitions.config)?;
        let verdict = match setup.and_then(|run| run.failure(Some(task))) {
            Some(failure) => Ok(Verdict::Refused(failure)),
            None => completion::complete(&OnBranch(branch, Writers::Gone), task),
        };
        match verdict {
            Ok(Verdict::Refused(failure)) => {
                // Later claims were made on top of this one's work.
                self.branch.update(|record| record.claimed.clear())?;
                return fail_attempt(self.branch, failure);
            }
            Ok(Verdict::Complete(_)) => {}
            // The task is held, out of order, or no longer in the plan.
            Err(error) if error.is(Code::Blocked) || error.is(Code::NotFound) => {}
            Err(error) => return Err(error),
        }
        self.branch.update(|record| record.claimed.retain(|claim| claim != task))
    }

    fn wrap(&self, definitions: &Definitions) -> Result<Option<Failure>> {
        let branch = self.branch;
        if let Some(failure) = commit_leftovers(branch, definitions)? {
            return Ok(Some(failure));
        }
        match Part::of(branch.project, &branch.story)?.filter(|part| part.step.is_some()) {
            Some(part) => end_stage(branch, &part),
            None if let Some(failure) = oversight::still_rejected(branch)? => Ok(Some(failure)),
            None if self.run.starts_agents() => {
                missing_output(branch, &self.run.role(&branch.story)?)
            }
            None => Ok(None),
        }
    }

    /// It costs an attempt only where an agent will make the next.
    pub(super) fn refuse(&self, failure: Failure) -> Result<Phase> {
        match self.run.purpose {
            Purpose::Work => fail_attempt(self.branch, failure)?,
            Purpose::Land(_) => self.branch.update(|record| record.failure = Some(failure))?,
        }
        Ok(Phase::Refused)
    }

    fn tidy(&self) -> Result<Outcome> {
        self.seat.publish_landing()?;
        if let Some(reason) = self.branch.tidy()? {
            self.branch
                .say(Progress::Warning(format!("the worktree and the branch stay: {reason}")))?;
        }
        Ok(Outcome::Landed)
    }

    /// What is in the way needs a person. After Ctrl-C, a git that died of it is no failure.
    fn explain(&self, error: Error, lease: &Lease) -> Error {
        match error.typed_code() {
            _ if self.run.cancel.is_set() => interrupted(),
            _ if lease.is_lost() => lease_lost(),
            Code::CloneBehind | Code::NoSandbox => self.run.abort(error),
            Code::InTheWay => {
                let hint = error.hint().map(|hint| format!("; {hint}")).unwrap_or_default();
                let text = format!("{}{hint}", error.message());
                oversight::stop(self.branch, StopCause::InTheWay, text, BTreeMap::new())
            }
            _ => error,
        }
    }
}
