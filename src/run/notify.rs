//! Word to a person of how work has ended: by mail, and through the `notify` command.

use super::Run;
use crate::branch::StoryBranch;
use crate::error::{Code, Error, Result};
use crate::oversight::news_thread;
use crate::plan::layout;
use crate::schema::{self, Checkpoint, MessageType, Outcome, StoryId, StoryResult};
use crate::state::HUMAN;
use crate::sys::{Cmd, Exit, Progress, ScratchDir, Standby, Supervised, fs};
use crate::text::shorten;

impl Run<'_> {
    pub fn call_for_person(&self, story: &StoryId, result: &StoryResult) {
        if matches!(result.outcome, Outcome::Waiting | Outcome::Failed) && self.stopped().is_none()
        {
            self.notify(
                "needs-person",
                story,
                result.reason.as_deref().unwrap_or_default(),
                result,
            );
        }
    }

    /// Runs the `notify` command. Its failure is a warning, since the work itself is unharmed.
    pub fn notify(&self, event: &str, story: &str, message: &str, details: &impl schema::Shape) {
        let notify = || {
            let (project, config) = (self.project, [layout::CONFIG.to_owned()]);
            let Some(command) = project.config()?.notify.filter(|_| self.starts_agents()) else {
                return Ok(());
            };
            if !project.suspect_files(&config)?.is_empty() {
                return Err(Error::new(
                    Code::ChangedGate,
                    "the settings have changed, and wait for a person",
                ));
            }
            let dir = ScratchDir::within(&project.state.scratch())?;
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
            match process.run(&Standby::default(), || {
                Ok((started.elapsed().as_secs() >= 30).then_some(()))
            })? {
                Exit::Code(0) => Ok(()),
                Exit::Code(code) => Err(Error::new(
                    Code::Subprocess,
                    format!("exit code {code}: {}", fs::tail(&log, 0, 300)?),
                )),
                Exit::Stopped(()) => Err(Error::new(Code::Subprocess, "it took more than 30 s")),
            }
        };
        if let Err(error) = notify() {
            self.reporter.report(
                story,
                &Progress::Warning(format!("the notify command did not work: {error}")),
            );
        }
    }
}

/// Leaves one unread message on how the story stands, however often it is run.
pub fn tell_person(
    branch: &StoryBranch,
    before: Option<&StoryResult>,
    result: &StoryResult,
) -> Result<()> {
    // Work that was sent back is news when it is finished again.
    let rounds = |it: &StoryResult| {
        it.spend.as_ref().filter(|_| it.reason.is_none() && it.pr.is_none()).map(|it| it.cycles)
    };
    let same = |before: &StoryResult| {
        (before.outcome, &before.reason, before.total, rounds(before))
            == (result.outcome, &result.reason, result.total, rounds(result))
    };
    let open = branch.project.state.open_checkpoints()?;
    let is_cause = |open: &&Checkpoint| {
        open.story() == result.story && result.typed_code() == Some(Code::Checkpoint)
    };
    let stop = open.iter().rfind(is_cause);
    // The mail of the stop that it replaces has been settled.
    let is_new_stop =
        stop.zip(branch.worker()).is_some_and(|(it, worker)| it.opened >= worker.started);
    if before.is_some_and(same) && !is_new_stop {
        return Ok(());
    }
    let StoryResult { story, done, total, .. } = result;
    let waits = news_thread(story);
    if before.is_some() {
        branch.project.settle_mail(&waits)?;
    }
    // The person stopped it, or has had the agent's own question.
    if matches!(result.typed_code(), Some(Code::Interrupted | Code::Asked)) {
        return Ok(());
    }
    let (kind, subject) = match (result.outcome, &result.reason) {
        (_, Some(reason)) => {
            let first_line = reason.lines().next().unwrap_or_default();
            (MessageType::Blocking, format!("{story} has stopped: {}", shorten(first_line, 100)))
        }
        // A pipeline's early stages are no news.
        _ if branch
            .worker()
            .and_then(|w| w.stage.as_deref())
            .is_some_and(|stage| !["implementation", "delivery"].contains(&stage)) =>
        {
            return Ok(());
        }
        (Outcome::Landed, _) => (MessageType::Completion, format!("{story} has landed")),
        _ if done == total => (MessageType::Completion, format!("{story} is finished")),
        _ => return Ok(()),
    };
    let progress = Some(format!("{done} of {total} tasks are complete."));
    let next = result.next.as_ref().map(|next| format!("Next: {next}"));
    let parts = [result.reason.clone(), progress, result.pr.clone(), next];
    let body = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let waits = Some(waits.as_str()).filter(|_| result.outcome != Outcome::Landed);
    let draft = crate::state::Draft {
        from: &branch.actor,
        to: HUMAN,
        kind,
        subject: &subject,
        body: &body,
        answers: None,
        checkpoint: stop.map(|open| open.id.as_str()).or(waits),
    };
    branch.project.mail().send(&draft).map(drop)
}
