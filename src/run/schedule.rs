//! Starts each story as soon as those that it waits for have landed, the longest chain first.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{OnceLock, mpsc};

use super::budget::RunBudget;
use super::plan_commit::status_undone;
use super::{Event, Reporter, Runner, Workspace, worker};
use crate::error::{Error, Kind, Result};
use crate::gate::interrupted;
use crate::plan::graph::Graph;
use crate::plan::{Plan, StoryOutline, Target, layout};
use crate::schema::{
    self, ErrorReply, LandMode, Outcome, RunReply, RunRequest, StoryId, StoryResult, StoryRun,
};
use crate::store::guard::Watch;
use crate::store::{Project, Scope};
use crate::sys::{self, Cmd, Exit, Supervised, fs, signal};

/// The stories of a run, by priority.
#[derive(Default)]
pub struct Selection {
    stories: Vec<StoryId>,
    /// For a story of which only some tasks were named: those tasks.
    tasks: HashMap<String, Vec<String>>,
    epics: HashMap<String, String>,
}

impl Selection {
    pub fn of(plan: &Plan, targets: &[Target]) -> Result<Self> {
        let mut selection = Self::default();
        let mut whole = HashSet::new();
        for target in targets {
            let stories: Vec<&StoryId> = match target {
                Target::Epic(id) => {
                    let file = layout::epic_file(id);
                    if let Some(problem) =
                        plan.problems_in(&file).find(|problem| problem.is_error())
                    {
                        return Err(problem.to_error());
                    }
                    plan.epic(id)
                        .iter()
                        .flat_map(|epic| &epic.children)
                        .map(|child| &child.id)
                        .collect()
                }
                Target::Story(story) | Target::Task(story, _) => vec![story],
            };
            for story in stories {
                match target {
                    Target::Task(_, task) => {
                        selection.tasks.entry(story.to_string()).or_default().push(task.to_string())
                    }
                    _ => _ = whole.insert(story.to_string()),
                }
                selection.stories.push(story.clone());
                let epic = plan.story(story).and_then(|story| story.epic.clone());
                selection.epics.extend(epic.map(|epic| (story.to_string(), epic)));
            }
        }
        let mut seen = HashSet::new();
        selection.stories.retain(|story| seen.insert(story.clone()));
        selection.tasks.retain(|story, _| !whole.contains(story));
        if selection.stories.is_empty() {
            return Err(Error::new("empty", "there is no story to run")
                .help("add one with `saga story new`"));
        }
        Ok(selection)
    }

    /// The stories that have not landed, and what each waits for among them.
    fn remaining<'p>(&self, plan: &'p Plan) -> (Vec<&'p StoryOutline>, Graph) {
        let stories = self.stories.iter().filter_map(|id| plan.story(id));
        let stories: Vec<_> = stories.filter(|story| !story.landed).collect();
        let graph =
            Graph::new(stories.iter().map(|s| (&*s.id, s.blocked_by.iter().map(String::as_str))));
        (stories, graph)
    }
}

pub struct Run<'a> {
    pub project: &'a Project,
    pub request: &'a RunRequest,
    pub reporter: &'a dyn Reporter,
    pub name: String,
    /// Whether a person started the run.
    pub by_person: bool,
    /// No agent is started: `saga land`.
    pub lands_only: bool,
    /// A name for the agents in place of one for each story.
    pub actor: Option<String>,
    pub(super) runner_name: String,
    pub(super) budget: RunBudget,
    selection: Selection,
    /// A failure that every other story would meet too.
    fatal: OnceLock<Error>,
}

impl<'a> Run<'a> {
    pub fn new(
        project: &'a Project,
        request: &'a RunRequest,
        selection: Selection,
        reporter: &'a dyn Reporter,
    ) -> Result<Self> {
        let runner =
            Runner::choose(request.exec.as_deref(), request.runner.as_deref(), &project.config()?)?;
        let stories = selection.stories.iter().map(ToString::to_string).collect();
        Ok(Self {
            project,
            request,
            reporter,
            name: format!("saga-run-{}-{}", sys::now().as_millisecond(), std::process::id()),
            by_person: false,
            lands_only: false,
            actor: None,
            runner_name: runner.name,
            budget: RunBudget::new(request, stories),
            selection,
            fatal: OnceLock::new(),
        })
    }

    /// What would run, in waves. Nothing is changed.
    pub fn preview(&self, plan: &Plan) -> Result<RunReply> {
        let (stories, graph) = self.selection.remaining(plan);
        let waves: HashMap<&str, u64> =
            stories.iter().map(|story| &*story.id).zip(graph.waves()).collect();
        let mut results = Vec::new();
        for id in &self.selection.stories {
            let wave = waves.get(id.as_str()).copied();
            let ending = match plan.story(id).filter(|story| !story.landed) {
                None => Ok(Outcome::Landed),
                Some(story) => {
                    let outside = plan.waits_for(story).find(|id| !waves.contains_key(id));
                    let held = story
                        .checkpoint()
                        .filter(|open| open.cause.is_none())
                        .map(|open| open.to_error());
                    let obstacle = self.refusal(plan, story).or(outside.map(waits_for)).or(held);
                    obstacle.map_or(Ok(Outcome::Planned), Err)
                }
            };
            let mut result = StoryResult { wave, ..self.result(id, ending)? };
            if wave.is_some() {
                let space = Workspace::new(self.project, id, "saga", self.reporter)?;
                result.base = Some(space.choose_base(self.request.base.as_deref())?);
            }
            results.push(result);
        }
        results.sort_by_key(|result| result.wave);
        Ok(RunReply { stories: results, session: None, error: None })
    }

    /// Refuses at the start what would otherwise fail after hours of work.
    pub fn check_tools(&self, plan: &Plan) -> Result<()> {
        self.project.repo()?.require_supported_git()?;
        let (stories, _) = self.selection.remaining(plan);
        let config = self.project.config()?;
        if !self.lands_only && stories.iter().any(|story| !story.is_complete()) {
            Runner::choose(self.request.exec.as_deref(), self.request.runner.as_deref(), &config)?
                .require_installed()?;
        }
        let Some(story) = stories.first() else { return Ok(()) };
        let space = Workspace::new(self.project, &StoryId::new(&story.id)?, "saga", self.reporter)?;
        let base = space.choose_base(self.request.base.as_deref())?;
        if self.request.land.or(config.land) == Some(LandMode::Pr) {
            space.remote(&base)?;
            if !Cmd::is_installed("gh") {
                return Err(Error::new(
                    "no-program",
                    "a pull request needs `gh`, which is not installed",
                )
                .help("install GitHub's command line, or use `--land merge`"));
            }
        }
        Ok(())
    }

    pub fn execute(&'a self) -> Result<RunReply> {
        self.project.state.sweep()?;
        let watch = self.project.watch()?;
        let _alive = self.project.state.begin_run(&self.name)?;
        let results = self.schedule();
        // A git that died of Ctrl-C may have left a step half-done.
        drop(self.project.repo()?.exclusive()?);
        let reply = results.map(reply);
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
        end_watch(self.project, watch, self.reporter)?;
        self.project.state.clear_stop_request(&self.name)?;
        reply
    }

    fn schedule(&'a self) -> Result<Vec<StoryResult>> {
        let jobs = self.request.jobs.map_or(1, |jobs| jobs.get() as usize);
        let mut results: BTreeMap<String, StoryResult> = BTreeMap::new();
        let mut started: HashSet<String> = HashSet::new();
        let (sender, ended) = mpsc::channel();
        let plan = std::thread::scope(|scope| {
            loop {
                let plan = self.project.plan(Scope::All)?;
                let free = if self.stopped().is_some() {
                    0
                } else {
                    jobs - (started.len() - results.len())
                };
                let next: Vec<_> = self
                    .startable(&plan)
                    .into_iter()
                    .filter(|id| !started.contains(id.as_str()))
                    .take(free)
                    .collect();
                started.extend(next.iter().map(ToString::to_string));
                self.budget.set_workers(started.len() - results.len());
                for story in next {
                    let sender = sender.clone();
                    scope.spawn(move || {
                        let work = std::panic::AssertUnwindSafe(|| worker::work(self, &story));
                        let crashed = |_| Err(Error::new("internal", "the worker crashed"));
                        let result = std::panic::catch_unwind(work).unwrap_or_else(crashed);
                        // Nobody listens any more if the scheduler itself has failed.
                        _ = sender.send((story, result));
                    });
                }
                if started.len() == results.len() {
                    return Ok::<_, Error>(plan);
                }
                let Ok((story, result)) = ended.recv() else { return Ok(plan) };
                let result = result.or_else(|error| self.result(&story, Err(error)))?;
                if matches!(result.outcome, Outcome::Waiting | Outcome::Failed)
                    && self.stopped().is_none()
                {
                    self.notify(
                        "needs-person",
                        &story,
                        result.reason.as_deref().unwrap_or_default(),
                        &result,
                    );
                }
                results.insert(story.to_string(), result);
            }
        })?;
        let result = |id: &StoryId| match results.remove(id.as_str()) {
            Some(result) => Ok(result),
            None => self.result(id, self.why_not_started(&plan, id)),
        };
        self.selection.stories.iter().map(result).collect()
    }

    /// Landed stories that left something behind, then the others by the work that waits for them.
    fn startable(&self, plan: &Plan) -> Vec<StoryId> {
        let (stories, graph) = self.selection.remaining(plan);
        let chains = graph.chains(|at| (stories[at].total() - stories[at].done()).max(1));
        let chains: HashMap<&str, u64> =
            stories.iter().map(|story| &*story.id).zip(chains).collect();
        let can_start = |story: &StoryOutline| match story.landed {
            true => story.has_branch,
            false => plan.story_blocker(story).is_none() && self.refusal(plan, story).is_none(),
        };
        let mut ids = self.selection.stories.clone();
        ids.retain(|id| plan.story(id).is_some_and(can_start));
        ids.sort_by_key(|id| {
            std::cmp::Reverse(chains.get(id.as_str()).copied().unwrap_or(u64::MAX))
        });
        ids
    }

    /// Why no worker can take a story as it is.
    fn refusal(&self, plan: &Plan, story: &StoryOutline) -> Option<Error> {
        let id = &story.id;
        let files = [
            Some(layout::story_dir(id)),
            story.named_epic.as_deref().filter(|_| story.epic_unreadable).map(layout::epic_file),
        ];
        let broken = files
            .iter()
            .flatten()
            .find_map(|file| Some(plan.problems_in(file).find(|p| p.is_error())?.to_error()));
        broken.or_else(|| match story {
            _ if story.only_in_worktree => Some(
                Error::new(
                    "only-in-worktree",
                    "it exists only in its worktree, where an agent could change its gates",
                )
                .help(format!("saga import {}", layout::worktree_dir(id))),
            ),
            _ if story.tasks.is_empty() => Some(
                Error::new("empty", "it has no tasks")
                    .help(format!("saga task new {id}/TASK --subject \"...\"")),
            ),
            _ => None,
        })
    }

    fn why_not_started(&self, plan: &Plan, id: &StoryId) -> Result<Outcome> {
        let story = plan.story(id).ok_or_else(|| self.project.no_story(id))?;
        let obstacle = self.refusal(plan, story).or(plan.waits_for(story).next().map(waits_for));
        if story.landed {
            Ok(Outcome::Landed)
        } else {
            Err(obstacle.or(self.stopped()).unwrap_or_else(interrupted))
        }
    }

    /// Why no further story is started.
    fn stopped(&self) -> Option<Error> {
        let asked = signal::interrupted() || self.project.state.is_stop_requested(&self.name);
        let late = || Error::not_yet("limit", "the run reached its time limit (--max-time)");
        asked.then(interrupted).or(self.fatal()).or(self.budget.is_out_of_time().then(late))
    }

    /// Ends the whole run with this error, once the agents at work are done.
    pub(super) fn abort(&self, error: Error) -> Error {
        self.fatal.get_or_init(|| error).clone()
    }

    pub(super) fn fatal(&self) -> Option<Error> {
        self.fatal.get().cloned()
    }

    pub(super) fn epic_of(&self, story: &str) -> Option<String> {
        self.selection.epics.get(story).cloned()
    }

    pub(super) fn agent_name(&self, story: &str) -> String {
        self.actor.clone().unwrap_or_else(|| format!("worker-{story}"))
    }

    /// Whether the run is to do a task: all of a story's, or those named and what they wait for.
    pub(super) fn wants(&self, story: &StoryOutline, task: &str) -> bool {
        let Some(named) = self.selection.tasks.get(&story.id) else { return true };
        let mut needed: HashSet<&str> = named.iter().map(String::as_str).collect();
        for task in story.tasks.iter().rev() {
            if needed.contains(task.id.as_str()) {
                needed.extend(task.blocked_by.iter().map(String::as_str));
            }
        }
        needed.contains(task)
    }

    /// Where a story stands after its worker has ended so.
    pub(super) fn result(&self, id: &StoryId, ending: Result<Outcome>) -> Result<StoryResult> {
        // A story that cannot be read any more is what `ending` reports.
        let plan = self.project.plan(Scope::Story(id)).unwrap_or_default();
        let story = plan.story(id).cloned().unwrap_or_default();
        let record: Option<StoryRun> = self.project.state.get(id)?;
        let (base, spend, pr) =
            record.map_or((None, None, None), |r| (Some(r.base), r.spend, r.pr));
        let (outcome, reason, next) = match ending {
            Ok(Outcome::Finished) if pr.is_none() => {
                let verb = if story.is_complete() { "land" } else { "run" };
                (Outcome::Finished, None, Some(format!("saga {verb} {id}")))
            }
            Ok(outcome) => (outcome, None, None),
            Err(error) => {
                let outcome = match (error.kind(), error.code()) {
                    (Kind::NotYet, "limit" | "interrupted") => Outcome::Limit,
                    (Kind::NotYet, _) => Outcome::Waiting,
                    _ => Outcome::Failed,
                };
                let again = (outcome == Outcome::Limit).then(|| format!("saga run {id}"));
                (outcome, Some(error.to_string()), error.hint().map(str::to_owned).or(again))
            }
        };
        let (done, total, unverified) = (story.done(), story.total(), story.unverified());
        Ok(StoryResult {
            story: id.to_string(),
            outcome,
            done,
            total,
            unverified,
            base,
            reason,
            next,
            wave: None,
            spend,
            pr,
        })
    }

    /// Runs the `notify` command. Its failure is a warning, since the work itself is unharmed.
    fn notify(&self, event: &str, story: &str, message: &str, details: &impl schema::Shape) {
        let notify = || {
            let (project, config) = (self.project, [layout::CONFIG.to_owned()]);
            let Some(command) = project.config()?.notify.filter(|_| !self.lands_only) else {
                return Ok(());
            };
            if !project.suspect_files(&config)?.is_empty() {
                return Err(Error::new(
                    "changed-gate",
                    "the settings have changed, and wait for a person",
                ));
            }
            let dir = fs::scratch_dir(&project.state.scratch())?;
            let (input, log) = (dir.path().join("input"), dir.path().join("output"));
            fs::write(&input, schema::to_text(details)?.as_bytes(), dir.path(), fs::Survive::Kill)?;
            let env = [("SAGA_EVENT", event), ("SAGA_STORY_ID", story), ("SAGA_MESSAGE", message)];
            let cmd = Cmd::shell(&command).dir(&project.root).envs(env);
            let (lock, started) = (project.state.lock_path("notify"), std::time::Instant::now());
            let process = Supervised {
                cmd,
                lock: &lock,
                input: Some(&input),
                log: &log,
                interrupt_first: false,
            };
            match process.run(|| Ok((started.elapsed().as_secs() >= 30).then_some(())))? {
                Exit::Code(0) => Ok(()),
                Exit::Code(code) => Err(Error::new(
                    "subprocess",
                    format!("exit code {code}: {}", fs::tail(&log, 0, 300)?),
                )),
                Exit::Stopped(()) => Err(Error::new("subprocess", "it took more than 30 s")),
            }
        };
        if let Err(error) = notify() {
            self.reporter.report(
                story,
                &Event::Warning(format!("the notify command did not work: {error}")),
            );
        }
    }
}

/// Ends the watch over gates and statuses.
pub fn end_watch(project: &Project, watch: Watch, reporter: &dyn Reporter) -> Result<()> {
    for (story, task) in project.undo_unbacked_completions(layout::STORIES)? {
        reporter.report(&story, &status_undone(&story, &task));
    }
    project.unwatch(watch)
}

fn reply(stories: Vec<StoryResult>) -> RunReply {
    let failed = stories.iter().find(|story| story.outcome == Outcome::Failed);
    let error = failed.or(stories.iter().find(|story| story.reason.is_some())).map(|story| {
        let message = format!("{}: {}", story.story, story.reason.as_deref().unwrap_or_default());
        ErrorReply::of(
            &Error::new(&story.outcome.to_string(), message).maybe_help(story.next.clone()),
        )
        .error
    });
    RunReply { stories, session: None, error }
}

fn waits_for(story: &str) -> Error {
    Error::not_yet("blocked", format!("it waits for story `{story}` to land"))
}
