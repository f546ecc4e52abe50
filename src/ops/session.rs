//! `saga session`: workers, alive and past.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::Context;
use crate::claude::stream::Lines;
use crate::error::{Code, Error, Result, did_you_mean};
use crate::runner::log;
use crate::schema::{
    LogTail, Session, SessionListReply, SessionListRequest, SessionLogsReply, SessionRequest,
    SessionStatus, SessionStopReply, WorkerRecord,
};
use crate::state::State;
use crate::sys::{Cmd, fs};

pub fn list(context: &Context, request: SessionListRequest) -> Result<SessionListReply> {
    let state = &context.project.state;
    let mut workers = workers(state)?;
    if !request.all {
        let mut seen = HashSet::new();
        workers.reverse();
        workers.retain(|worker| seen.insert(worker.story.clone()));
        workers.reverse();
    }
    let sessions = workers.iter().map(|worker| session(state, worker)).collect::<Result<_>>()?;
    Ok(SessionListReply { sessions, workers })
}

fn session(state: &State, worker: &WorkerRecord) -> Result<Session> {
    let log = state.log_path(&worker.name);
    let lines = last_lines(state, worker, 16 << 10)?;
    let preview = lines[lines.len().saturating_sub(5)..].join("\n");
    Ok(Session {
        name: worker.name.clone(),
        epic_slug: worker.epic.clone().unwrap_or_default(),
        story_slug: worker.story.to_string(),
        status: if is_alive(state, worker)? {
            SessionStatus::Running
        } else {
            SessionStatus::Completed
        },
        output_available: log.exists() || !lines.is_empty(),
        output_file: log.to_string_lossy().into_owned(),
        start_time: worker.started,
        end_time: worker.ended,
        output_preview: Some(preview).filter(|preview| !preview.is_empty()),
    })
}

/// The end of a log.
pub fn logs(context: &Context, request: SessionRequest) -> Result<SessionLogsReply> {
    let state = &context.project.state;
    let worker = newest(state, request.name.as_deref())?;
    Ok(SessionLogsReply {
        file: state.log_path(&worker.name).to_string_lossy().into_owned(),
        running: is_alive(state, &worker)?,
        lines: last_lines(state, &worker, 256 << 10)?,
        name: worker.name,
    })
}

/// How `stream` gives a log.
#[derive(Clone, Copy)]
pub struct Streaming {
    /// Go on until the worker ends.
    pub follow: bool,
    pub raw: bool,
}

/// A whole log, line by line, in bounded memory. `sink` returns false to end it.
pub fn stream(
    context: &Context,
    request: SessionRequest,
    how: Streaming,
    sink: &mut dyn FnMut(&str) -> bool,
) -> Result<()> {
    let state = &context.project.state;
    let worker = newest(state, request.name.as_deref())?;
    let log = state.log_path(&worker.name);
    let (mut lines, mut seen) = (None, 0);
    let mut reader = log::Reader::default();
    let mut give = |line: String| match how.raw {
        true => sink(&line),
        false => reader.take(&line).iter().all(|line| sink(line)),
    };
    loop {
        // Asked first, so that what the worker writes as it ends is still read.
        let more_to_come = how.follow && is_alive(state, &worker)?;
        if let Some(LogTail { text, end }) = shared_tail(state, &worker)? {
            let news = usize::try_from(end.saturating_sub(std::mem::replace(&mut seen, end)))
                .unwrap_or(usize::MAX);
            let start = text.floor_char_boundary(text.len().saturating_sub(news));
            if !text[start..].lines().all(|line| give(line.to_owned())) {
                return Ok(());
            }
        } else if lines.is_none() && log.exists() {
            lines = Some(Lines::open(&log, 0)?);
        }
        while let Some(line) = lines.as_mut().map_or(Ok(None), Lines::next_line)? {
            if !give(line) {
                return Ok(());
            }
        }
        if !more_to_come {
            lines.map(|mut lines| lines.rest()).filter(|rest| !rest.is_empty()).map(give);
            reader.rest().map(|rest| sink(&rest));
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Attaches the terminal to the worker's tmux session. False if it lives in none.
pub fn attach(context: &Context, request: &SessionRequest) -> Result<bool> {
    let state = &context.project.state;
    let worker = newest(state, request.name.as_deref())?;
    let Some(socket) =
        worker.tmux.as_ref().filter(|_| state.here().is_run_alive(&worker.run).unwrap_or(false))
    else {
        return Ok(false);
    };
    Cmd::new("tmux")
        .without_env(["TMUX"])
        .args(["-L", socket, "attach-session"])
        .interact()
        .map(|()| true)
}

/// Stops a worker, a run or all runs, and waits until they and their agents are gone.
pub fn stop(context: &Context, request: SessionRequest) -> Result<SessionStopReply> {
    let state = &context.project.state;
    let name = request.name.as_deref();
    let mut runs = state.live_runs()?;
    runs.retain(|run| name.is_none_or(|name| name == run));
    let mut stopping = Vec::new();
    for worker in workers(state)?.into_iter().filter(|w| name.is_none_or(|name| is_named(w, name)))
    {
        if is_alive(state, &worker)? {
            stopping.push(worker);
        }
    }
    if stopping.is_empty() && runs.is_empty() && name.is_some() {
        newest(state, name)?;
    }
    let mut names = runs.iter().chain(stopping.iter().map(|worker| &worker.name));
    names.try_for_each(|name| state.request_stop(name))?;

    let deadline = Instant::now() + Duration::from_secs(30);
    let any_alive = || {
        let workers = stopping.iter().map(|worker| is_alive(state, worker));
        let alive: Vec<bool> =
            workers.chain(runs.iter().map(|run| state.is_run_alive(run))).collect::<Result<_>>()?;
        Ok::<_, Error>(alive.contains(&true))
    };
    while any_alive()? {
        if Instant::now() > deadline {
            return Err(Error::not_yet(
                Code::StillRunning,
                "the stop is asked for, but has not happened in 30 s",
            )
            .help("`saga session list --json` gives the process id"));
        }
        context.caller.cancel.check()?;
        std::thread::sleep(Duration::from_millis(25));
    }
    Ok(SessionStopReply { stopped: stopping.into_iter().map(|worker| worker.name).collect() })
}

fn workers(state: &State) -> Result<Vec<WorkerRecord>> {
    let mut workers: Vec<WorkerRecord> = state.all()?;
    workers.sort_by_key(|worker| worker.started);
    Ok(workers)
}

fn is_named(worker: &WorkerRecord, name: &str) -> bool {
    is_of_story(worker, name)
        || [Some(&*worker.name), Some(&worker.run), worker.epic.as_deref()].contains(&Some(name))
}

fn is_of_story(worker: &WorkerRecord, name: &str) -> bool {
    worker.story.as_str() == name.strip_prefix("story:").unwrap_or(name)
}

fn newest(state: &State, name: Option<&str>) -> Result<WorkerRecord> {
    let workers = workers(state)?;
    let of_story = workers.iter().filter(|w| name.is_some_and(|name| is_of_story(w, name)));
    let found = match of_story.clone().next_back() {
        Some(last) if is_alive(state, last)? => Some(last),
        // A worker that only lands has no mode, and its log would hide the agent's.
        Some(last) => of_story.rev().find(|worker| worker.mode.is_some()).or(Some(last)),
        None => workers.iter().rfind(|worker| name.is_none_or(|name| is_named(worker, name))),
    };
    found.cloned().ok_or_else(|| {
        let message = name.map_or("no worker is on record".to_owned(), |name| {
            format!("no worker of `{name}` is on record")
        });
        Error::new(Code::NotFound, message)
            .help("`saga session list` shows the workers, but for those that `saga gc` has pruned")
            .maybe_help(
                name.and_then(|name| did_you_mean(name, workers.iter().map(|w| w.story.as_str()))),
            )
    })
}

fn is_alive(state: &State, worker: &WorkerRecord) -> Result<bool> {
    Ok(worker.ended.is_none()
        && state.live_worker(&worker.story)?.is_some_and(|live| live.name == worker.name))
}

fn last_lines(state: &State, worker: &WorkerRecord, bytes: u64) -> Result<Vec<String>> {
    let tail = match shared_tail(state, worker)? {
        Some(tail) => tail.text,
        None => fs::tail(&state.log_path(&worker.name), 0, bytes)?,
    };
    Ok(log::lines(&tail))
}

/// All that is known here of the log of a worker in another clone.
fn shared_tail(state: &State, worker: &WorkerRecord) -> Result<Option<LogTail>> {
    if is_elsewhere(state, worker)? { state.get(&worker.name) } else { Ok(None) }
}

fn is_elsewhere(state: &State, worker: &WorkerRecord) -> Result<bool> {
    Ok(state.is_coordinated() && state.here().get::<WorkerRecord>(&worker.name)?.is_none())
}
