//! Starts each story as soon as those that it waits for have landed, the longest chain first.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc;

use super::outcome::reply;
use super::places::Places;
use super::{Run, worker};
use crate::error::{Error, Result};
use crate::land::pull;
use crate::oversight;
use crate::plan::{Plan, StoryOutline};
use crate::schema::{Outcome, PullRecord, RunRecord, RunReply, StoryId, StoryResult};
use crate::state::Lease;
use crate::sys::Progress;

impl Run<'_> {
    pub fn execute(&self) -> Result<RunReply> {
        self.patience(self.cancel).during(|| self.watch_over())
    }

    fn watch_over(&self) -> Result<RunReply> {
        let project = self.project;
        if let Err(error) = project.state.sweep() {
            self.reporter.report("", &Progress::Warning(error.to_string()));
        }
        self.remember_ways()?;
        project.repo()?.watch_checkouts();
        let watch = project.watch()?;
        let stories = self.selection.stories.iter().map(ToString::to_string).collect();
        let mut record =
            RunRecord { name: self.name.clone(), started: self.started, stories, left: Vec::new() };
        project.state.put(&self.name, &record)?;
        let mut alive = project.state.begin_run(&self.name)?;
        let reply = self.schedule(&mut alive, &mut record).map(reply);
        // A git that died of Ctrl-C may have left a step half-done.
        drop(project.repo()?.exclusive()?);
        if let Ok(reply) = &reply {
            let landed =
                reply.stories.iter().filter(|story| story.outcome == Outcome::Landed).count();
            self.notify(
                "ended",
                "",
                &format!("{landed} of {} stories landed", reply.stories.len()),
                reply,
            );
        }
        oversight::end_watch(project, watch, self.reporter)?;
        project.state.clear_stop_request(&self.name)?;
        reply
    }

    fn schedule(&self, alive: &mut Lease, record: &mut RunRecord) -> Result<Vec<StoryResult>> {
        let jobs = self.request.jobs.map_or(1, |jobs| jobs.get() as usize);
        let ((sender, ended), (waker, news)) = (mpsc::channel(), mpsc::sync_channel(1));
        let mut roster = self.crew.roster(self, waker.clone())?;
        let places = &Places::new(jobs, &self.project.state, waker.clone());
        let mut running = HashSet::new();
        let plan = std::thread::scope(|scope| {
            let mut keep_going = || loop {
                self.project.state.revive_run(alive)?;
                for (story, result) in ended.try_iter() {
                    running.remove(&story);
                    roster.note_end(story, result)?;
                }
                let (plan, is_stopped) = (roster.look()?, self.stopped().is_some());
                let mut free = self.startable(&plan);
                free.retain(|id| !running.contains(id) && roster.is_free(&plan, id));
                // In a stack, the lower pull request goes first.
                let busy: HashSet<String> =
                    running.iter().chain(&free).map(StoryId::to_string).collect();
                free.retain(|id| !is_above(&plan, id, &busy));
                let is_over = free.is_empty() && !roster.expects_more(&plan, running.is_empty());
                if running.is_empty() && (is_over || is_stopped) {
                    return Ok::<_, Error>(plan);
                }
                self.note_left(record, &plan, |id| {
                    !running.contains(id) && roster.has_left(&plan, id)
                })?;
                let mut taken = Vec::new();
                while !free.is_empty() && !is_stopped {
                    let Some(place) = places.take(running.len()) else { break };
                    let Some((story, lease)) = roster.take(&mut free)? else { break };
                    running.insert(story.clone());
                    taken.push((story, lease, place));
                }
                places.note_queue(!free.is_empty() && !is_stopped);
                // Known before any of them asks for its share of the money.
                self.budget.set_workers(running.len().min(jobs));
                for (story, lease, place) in taken {
                    let (sender, waker) = (sender.clone(), waker.clone());
                    scope.spawn(move || {
                        let result = worker::guarded(|| worker::work(self, &story, lease?, place));
                        // Nobody listens any more if the scheduler itself has failed.
                        _ = (sender.send((story, result)), waker.try_send(()));
                    });
                }
                roster.wait(&news)?;
            };
            // The scope ends only when the workers have.
            keep_going().inspect_err(|_| roster.abandon())
        })?;
        let mut results = roster.into_results(&plan)?;
        let result = |id: &StoryId| {
            results.remove(id).map_or_else(|| self.result(id, self.why_not_started(&plan, id)), Ok)
        };
        // A person may have taken a story out of the plan meanwhile.
        self.selection.stories.iter().filter(|id| plan.story(id).is_some()).map(result).collect()
    }

    /// Lets others tell a story that is queued from one that has stopped.
    fn note_left(
        &self,
        record: &mut RunRecord,
        plan: &Plan,
        has_left: impl Fn(&StoryId) -> bool,
    ) -> Result<()> {
        let is_open = |id: &&StoryId| plan.story(id).is_some_and(|story| !story.landed);
        let left = self.selection.stories.iter().filter(is_open).filter(|id| has_left(id));
        let left: Vec<String> = left.map(ToString::to_string).collect();
        if left == record.left {
            return Ok(());
        }
        record.left = left;
        self.project.state.put(&self.name, record)
    }

    /// The first story that it must wait for. It can build on those that have an open pull request.
    pub(super) fn blocker<'p>(&self, plan: &'p Plan, story: &'p StoryOutline) -> Option<&'p str> {
        let first = plan.waits_for(story).next()?;
        let stacks = || {
            Ok::<_, Error>(
                self.project.state.get::<PullRecord>(first)?.is_some()
                    && self.offers(&story.id, &self.project.config()?)?
                    && pull::lowers(self.project, plan, &story.id)?.is_some(),
            )
        };
        // A record that cannot be read is reported by the worker of its own story.
        (!stacks().unwrap_or(false)).then_some(first)
    }

    /// Landed stories that left something behind, then the others by the work that waits for them.
    fn startable(&self, plan: &Plan) -> Vec<StoryId> {
        let (stories, graph) = self.selection.remaining(plan);
        let chains = graph.chains(|at| (stories[at].total() - stories[at].done()).max(1));
        let chains: HashMap<&str, u64> =
            stories.iter().map(|story| &*story.id).zip(chains).collect();
        let can_start = |story: &StoryOutline| match story.landed {
            true => story.has_branch,
            false => self.blocker(plan, story).is_none() && self.refusal(plan, story).is_none(),
        };
        let mut ids = self.selection.stories.clone();
        ids.retain(|id| plan.story(id).is_some_and(can_start));
        ids.sort_by_key(|id| {
            std::cmp::Reverse(chains.get(id.as_str()).copied().unwrap_or(u64::MAX))
        });
        ids
    }
}

/// Whether a story waits for one of these, also through others.
fn is_above(plan: &Plan, story: &str, others: &HashSet<String>) -> bool {
    plan.story(story).is_some_and(|it| !it.landed)
        && pull::below(plan, story).any(|lower| others.contains(lower))
}
