//! What a worker does for the runner of one agent process.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use super::desk::AtWork;
use super::job::Job;
use super::task_text;
use super::worker::Worker;
use crate::error::Result;
use crate::plan::layout;
use crate::runner::{Brief, Halt, Host, Process};
use crate::sandbox::{self, Room};
use crate::schema::{LogPosition, Spend, Task, TaskStatus};
use crate::store::parse_plan_file;
use crate::sys::fs::{self, Survive};
use crate::sys::{Exit, Progress, Supervised};

pub(super) struct Cycle<'a> {
    pub worker: &'a Worker<'a>,
    pub brief: &'a Brief<'a>,
    pub job: &'a dyn Job,
    pub room: Option<Arc<Room>>,
}

impl Host for Cycle<'_> {
    fn say(&self, progress: Progress) -> Result<()> {
        self.worker.branch.say(progress)
    }

    fn supervise(
        &self,
        process: Process,
        is_over: &mut dyn FnMut(Duration) -> Result<bool>,
    ) -> Result<Exit<Halt>> {
        let Self { worker, brief, job, room } = self;
        let (branch, settings) = (worker.branch, brief.config.worker());
        let Process { cmd, hooks, interrupt_first } = process;
        let input = brief.scratch.join("prompt.md");
        fs::write(&input, brief.prompt.as_bytes(), brief.scratch, Survive::Kill)?;
        let gate = branch.gate(None, brief.config);
        let cmd = (gate.furnish(cmd.dir(&brief.dir), room.as_deref(), brief.scratch)?)
            .env("SAGA_JOB", job.kind())
            .env("SAGA_MODE", &brief.role.mode.name)
            .env("SAGA_MODEL", brief.model.as_deref().unwrap_or_default());
        let picks_tasks = brief.program.runner().abilities().task_list;
        let completed_before = branch.update(|record| {
            record.unsettled = true;
            record.briefed = task_text::digests(&brief.tasks);
            record.active = brief.task.filter(|_| !picks_tasks).map(str::to_owned);
            let (worker, kind) = (worker.name.into(), brief.program.kind());
            record.metering = Some(LogPosition { worker, offset: brief.offset, kind, used: None });
            record.completed.len()
        })?;
        let lock = branch.project.state.processes_lock(&branch.story);
        let input = brief.program.reads_prompt_from_input().then_some(input.as_path());
        let at_work = || worker.at_work.write().unwrap_or_else(PoisonError::into_inner);
        let (mut size, mut heard) = (brief.offset, Instant::now());

        let is_reviewer = job.reviewer().is_some();
        *at_work() = Some(AtWork { hooks, completed_before, is_reviewer, room: room.clone() });
        let exit = Supervised { cmd, lock: &lock, input, log: &brief.log, interrupt_first }.run(
            &branch.standby,
            || {
                // A call may have completed a task.
                worker.seat.publish()?;
                // A gate that runs for a call has a limit of its own.
                if std::mem::replace(&mut size, fs::size(&brief.log)) != size
                    || branch.is_completing()?
                {
                    heard = Instant::now();
                }
                branch.cancel.check()?;
                worker.budget.time_limit(&worker.run.budget, &settings).map_or(Ok(()), Err)?;
                let silent = (heard.elapsed() > settings.silence())
                    .then(|| Halt::Silent(settings.silence()));
                Ok(is_over(heard.elapsed())?.then_some(Halt::Over).or(silent))
            },
        );
        // This waits for the calls under way, which the end of their callers has cancelled.
        *at_work() = None;
        gate.collect(room.as_deref(), None)?;
        if room.is_some() && matches!(exit, Ok(Exit::Code(1))) {
            sandbox::check_start(&fs::tail(&brief.log, brief.offset, 1000)?)?;
        }
        exit
    }

    fn meter(&self, used: Spend) -> Result<()> {
        let branch = self.worker.branch;
        branch.update(|record| record.metering.as_mut().map(|it| it.used = Some(used))).map(drop)
    }

    fn open_claims(&self, claims: &[String]) -> Result<Vec<String>> {
        let branch = self.worker.branch;
        let gated = branch.record()?.completed;
        let in_file = |task: &Task| {
            let path = branch.dir().join(layout::task_file(&branch.story, &task.id));
            let bytes = fs::read(&path, fs::FILE_LIMIT).ok().flatten();
            let read = bytes.and_then(|bytes| parse_plan_file::<Task>(&bytes, &task.id).ok());
            read.is_some_and(|read| read.value.status == TaskStatus::Completed)
        };
        let is_open = |t: &&Task| t.status != TaskStatus::Completed && !gated.contains(&t.id);
        let (mut claimed, mut unclaimed) = (Vec::new(), Vec::new());
        for task in self.brief.tasks.iter().filter(is_open) {
            // A claim out of order is never gated, so it must not pass for progress.
            let in_order = !task.blocked_by.iter().any(|id| unclaimed.contains(&id));
            if in_order && (claims.contains(&task.id) || in_file(task)) {
                claimed.push(task.id.to_string());
            } else {
                unclaimed.push(&task.id);
            }
        }
        Ok(claimed)
    }
}
