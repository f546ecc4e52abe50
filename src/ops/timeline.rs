//! The course of a run: each story's agents, gates, queue and waits.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU64;

use jiff::Timestamp;

use super::Context;
use crate::error::{Code, Error, Result};
use crate::plan::Plan;
use crate::schema::{
    Checkpoint, Outcome, RunRecord, RunSpan, Span, SpanKind, StoryId, StoryTimeline, Timeline,
    TimelineReply, TimelineRequest, WorkerRecord,
};
use crate::state::State;
use crate::store::Scope;
use crate::sys::spans;

const RUNS_OFFERED: usize = 50;

/// Runs that overlap, as those of a fleet do.
struct Night {
    span: RunSpan,
    /// By their beginning.
    workers: Vec<WorkerRecord>,
}

pub fn timeline(context: &Context, request: TimelineRequest) -> Result<TimelineReply> {
    let (project, state) = (&context.project, &context.project.state);
    let mut workers: Vec<WorkerRecord> = state.all()?;
    let plan = &project.plan(Scope::All)?;
    if let Some(name) = &request.ref_ {
        let target = project.target(name)?;
        workers
            .retain(|it| plan.story(&it.story).is_some_and(|story| story.is_within(Some(&target))));
    }
    let nights = nights(state, workers)?;
    let night =
        match &request.run {
            // A worker that only lands has no mode.
            None => nights
                .iter()
                .rfind(|it| it.workers.iter().any(|it| it.mode.is_some()))
                .or(nights.last()),
            Some(name) => {
                let found = nights.iter().find(|it| it.workers.iter().any(|it| it.run == *name));
                Some(found.ok_or_else(|| {
                    Error::new(Code::NotFound, format!("there is no run `{name}`"))
                })?)
            }
        };
    let mut workers = BTreeMap::<_, Vec<_>>::new();
    for worker in nights.iter().flat_map(|night| &night.workers) {
        workers.entry(worker.story.as_str()).or_default().push(worker);
    }
    let waits = Waits { state, plan, workers, answered: state.answered_checkpoints()? };
    Ok(TimelineReply {
        runs: nights.iter().rev().take(RUNS_OFFERED).map(|night| night.span.clone()).collect(),
        run: night.map(|night| night.span.clone()),
        stories: night.map_or(Ok(Vec::new()), |night| stories(&waits, night))?,
    })
}

fn nights(state: &State, workers: Vec<WorkerRecord>) -> Result<Vec<Night>> {
    let (live, now) = (state.live_runs()?, state.now()?);
    let mut by_run: BTreeMap<String, Vec<WorkerRecord>> = BTreeMap::new();
    workers
        .into_iter()
        .for_each(|worker| by_run.entry(worker.run.clone()).or_default().push(worker));
    let mut runs = Vec::new();
    for (name, workers) in by_run {
        let alive = live.contains(&name);
        let record = state.get::<RunRecord>(&name)?.map(|record| record.started);
        let started = workers.iter().map(|it| it.started).chain(record).min().unwrap_or(now);
        let ends = workers.iter().map(|it| end_of(state, it)).collect::<Result<Vec<_>>>()?;
        let ended = ends.into_iter().max().filter(|_| !alive).unwrap_or(now);
        runs.push(Night { span: RunSpan { name, started, ended, alive }, workers });
    }
    runs.sort_by_key(|run| run.span.started);
    let mut nights: Vec<Night> = Vec::new();
    for run in runs {
        match nights.last_mut().filter(|last| run.span.started < last.span.ended) {
            Some(Night { span, workers }) => {
                (span.ended, span.alive) =
                    (span.ended.max(run.span.ended), span.alive || run.span.alive);
                workers.extend(run.workers);
            }
            None => nights.push(run),
        }
    }
    nights.iter_mut().for_each(|night| night.workers.sort_by_key(|worker| worker.started));
    Ok(nights)
}

/// A worker that was killed has ended when it last did something.
fn end_of(state: &State, worker: &WorkerRecord) -> Result<Timestamp> {
    if let Some(ended) = worker.ended {
        return Ok(ended);
    }
    if state.live_worker(&worker.story)?.is_some_and(|live| live.name == worker.name) {
        return state.now();
    }
    let written = state.log_path(&worker.name).metadata().and_then(|log| log.modified());
    Ok(written
        .ok()
        .and_then(|time| time.try_into().ok())
        .unwrap_or(worker.started)
        .max(worker.started))
}

/// When each story's workers could have begun, and what it waited for after them.
struct Waits<'a> {
    state: &'a State,
    plan: &'a Plan,
    /// Each story's, of all nights and by their beginning.
    workers: BTreeMap<&'a str, Vec<&'a WorkerRecord>>,
    answered: Vec<Checkpoint>,
}

impl Waits<'_> {
    fn of_story(&self, story: &StoryId) -> impl DoubleEndedIterator<Item = &WorkerRecord> {
        self.workers.get(story.as_str()).into_iter().flatten().copied()
    }

    /// Since when only other stories, or the lack of a free worker, have kept it from starting.
    fn due(&self, worker: &WorkerRecord) -> Result<Timestamp> {
        let run = self.state.get::<RunRecord>(&worker.run)?.map(|run| run.started);
        let of_run = self.workers.values().flatten().filter(|it| it.run == worker.run);
        let mut due = run.or_else(|| of_run.map(|it| it.started).min()).unwrap_or(worker.started);
        if let Some(last) = self.of_story(&worker.story).rfind(|it| it.started < worker.started) {
            let ended = end_of(self.state, last)?;
            let answers = self.answered.iter().filter(|it| it.story() == worker.story.as_str());
            let times = answers.filter_map(|it| Some(it.resolution.as_ref()?.at));
            let answer = times.filter(|at| (last.started..=worker.started).contains(at)).max();
            // A run that was there all along has waited for news that is not on record.
            let unknown = (due < ended && reason_to_wait(last).is_some()).then_some(worker.started);
            due = due.max(ended).max(answer.or(unknown).unwrap_or(ended));
        }
        Ok(due.min(worker.started))
    }

    fn before(&self, worker: &WorkerRecord) -> Result<Span> {
        let label = "other stories, or a free worker";
        Ok(span(SpanKind::Turn, label, self.due(worker)?, worker.started))
    }

    fn after(&self, worker: &WorkerRecord, night: &Night) -> Result<Option<Span>> {
        let Some(why) = reason_to_wait(worker) else { return Ok(None) };
        let ended = end_of(self.state, worker)?;
        let until = match self.of_story(&worker.story).find(|it| it.started > worker.started) {
            Some(next) => self.due(next)?,
            None if self.plan.story(&worker.story).is_some_and(|it| !it.landed) => {
                self.state.now()?
            }
            None => night.span.ended,
        };
        Ok(Some(span(SpanKind::Person, why, ended, until.max(ended))))
    }
}

/// What a worker has left to a person.
fn reason_to_wait(worker: &WorkerRecord) -> Option<&str> {
    let result = worker.result.as_ref().filter(|it| it.outcome != Outcome::Landed)?;
    let said = result.reason.iter().chain(&result.pr).find_map(|it| it.lines().next());
    said.or((result.done == result.total).then_some("it is finished, and waits to land"))
}

fn span(kind: SpanKind, label: &str, started: Timestamp, ended: Timestamp) -> Span {
    let label = label.to_owned();
    Span { kind, label, started, ended: Some(ended), cost_usd: None, passed: None }
}

/// The worker's whole time, and then its parts.
fn work(state: &State, worker: &WorkerRecord) -> Result<Vec<Span>> {
    let ended = end_of(state, worker)?;
    let outcome = worker.result.as_ref().map_or("no result".into(), |it| it.outcome.to_string());
    let shared = if state.is_coordinated() { state.get::<Timeline>(&worker.name)? } else { None };
    let parts =
        shared.map_or_else(|| spans::read(&state.log_path(&worker.name)), |it| Ok(it.spans))?;
    let parts =
        parts.into_iter().map(|it| Span { ended: it.ended.or(Some(ended.max(it.started))), ..it });
    Ok([span(SpanKind::Worker, &outcome, worker.started, ended)].into_iter().chain(parts).collect())
}

fn stories(waits: &Waits, night: &Night) -> Result<Vec<StoryTimeline>> {
    let mut seen = HashSet::new();
    let mut stories = Vec::new();
    for story in night.workers.iter().map(|it| &it.story).filter(|id| seen.insert(*id)) {
        let (mut spans, mut machines) = (Vec::new(), Vec::new());
        for worker in night.workers.iter().filter(|it| it.story == *story) {
            spans.push(waits.before(worker)?);
            spans.extend(work(waits.state, worker)?);
            spans.extend(waits.after(worker, night)?);
            machines.extend(worker.machine.clone().filter(|it| !machines.contains(it)));
        }
        let costs = || spans.iter().filter(|it| it.kind == SpanKind::Agent).map(|it| it.cost_usd);
        stories.push(StoryTimeline {
            story: story.to_string(),
            cost_usd: costs().flatten().fold(0.0, |sum, cost| sum + cost),
            unpriced: NonZeroU64::new(costs().filter(Option::is_none).count() as u64),
            spans,
            machines,
        });
    }
    Ok(stories)
}
