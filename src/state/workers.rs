//! Workers: the lease that makes a story one worker's, and the record of each.

use std::path::PathBuf;
use std::time::Duration;

use super::{Record, State};
use crate::error::Result;
use crate::schema::{Spend, WorkerRecord};
use crate::sys::{Lock, fs};

impl Record for WorkerRecord {
    const FOLDER: &'static str = "workers";
}

/// A story's lease, which ends with its process.
pub struct Lease {
    _lock: Lock,
}

impl State {
    /// `None` if the story has a live worker.
    pub fn lease(&self, story: &str) -> Result<Option<Lease>> {
        // Somebody who asks whether the lease is held holds it for that moment.
        for _ in 0..10 {
            if let Some(lock) = self.try_lock(&lease_name(story))? {
                return Ok(Some(Lease { _lock: lock }));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }

    pub fn is_leased(&self, story: &str) -> Result<bool> {
        self.is_locked(&lease_name(story))
    }

    /// The lowest number that no live worker has, and the lock that reserves it.
    pub fn take_slot(&self) -> Result<(u64, Lock)> {
        let mut slot = 0;
        loop {
            if let Some(lock) = self.try_lock(&format!("slot.{slot}"))? {
                return Ok((slot, lock));
            }
            slot += 1;
        }
    }

    /// The story's newest worker, alive or not.
    pub fn last_worker(&self, story: &str) -> Result<Option<WorkerRecord>> {
        let prefix = worker_name_prefix(story);
        let started = |name: &String| name.strip_prefix(&prefix)?.parse::<i64>().ok();
        let names = self.keys::<WorkerRecord>()?.into_iter().filter(|name| started(name).is_some());
        names.max_by_key(started).map_or(Ok(None), |name| self.get(&name))
    }

    pub fn live_worker(&self, story: &str) -> Result<Option<WorkerRecord>> {
        if !self.is_leased(story)? {
            return Ok(None);
        }
        Ok(self.last_worker(story)?.filter(|worker| worker.ended.is_none()))
    }

    /// The live worker that this process descends from.
    pub fn worker_above(&self) -> Result<Option<WorkerRecord>> {
        let lock = crate::sys::supervisor::lock_above(&self.dir);
        let story =
            lock.as_ref().and_then(|lock| lock.file_name()?.to_str()?.strip_prefix("processes."));
        story.map_or(Ok(None), |story| self.live_worker(story))
    }

    /// Marks a run as alive, for as long as the lock is held.
    pub fn begin_run(&self, name: &str) -> Result<Lock> {
        self.lock(&format!("runs/{name}"))
    }

    pub fn has_run_begun(&self, name: &str) -> bool {
        self.lock_path(&format!("runs/{name}")).exists()
    }

    pub fn is_run_alive(&self, name: &str) -> Result<bool> {
        self.is_locked(&format!("runs/{name}"))
    }

    pub fn live_runs(&self) -> Result<Vec<String>> {
        let mut live = Vec::new();
        for (name, _) in fs::list(&self.lock_path("runs"))? {
            live.extend(self.is_run_alive(&name)?.then_some(name));
        }
        Ok(live)
    }

    /// Removes scratch files and marks of runs that are a day old, and so were left by a kill.
    pub fn sweep(&self) -> Result<()> {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        if !self.live_runs()?.is_empty() {
            return Ok(());
        }
        for dir in [self.scratch(), self.lock_path("runs"), self.dir.join("stops")] {
            for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
                let age = entry.metadata().and_then(|file| file.modified()).map(|at| at.elapsed());
                if matches!(age, Ok(Ok(age)) if age > DAY) {
                    fs::remove(&entry.path())?;
                }
            }
        }
        Ok(())
    }

    /// Asks a worker or a whole run to stop. A request, not a signal, because a process id may
    /// have passed to a stranger.
    pub fn request_stop(&self, name: &str) -> Result<()> {
        fs::append(&self.dir.join("stops").join(name)).map(drop)
    }

    pub fn is_stop_requested(&self, name: &str) -> bool {
        self.dir.join("stops").join(name).exists()
    }

    pub fn clear_stop_request(&self, name: &str) -> Result<()> {
        fs::remove(&self.dir.join("stops").join(name))
    }

    /// Held, shared, by every supervisor of the story's agents and gates.
    pub fn processes_lock(&self, story: &str) -> PathBuf {
        self.lock_path(&format!("processes.{story}"))
    }

    /// The raw output of a worker's agents.
    pub fn log_path(&self, worker: &str) -> PathBuf {
        self.dir.join("logs").join(format!("{worker}.log"))
    }
}

impl WorkerRecord {
    pub(crate) fn name_for(story: &str, started: jiff::Timestamp) -> String {
        format!("{}{}", worker_name_prefix(story), started.as_millisecond())
    }
}

impl Spend {
    pub(crate) const NONE: Self = Self { cost_usd: 0.0, tokens: 0, cycles: 0, seconds: 0.0 };

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            cost_usd: self.cost_usd + other.cost_usd,
            tokens: self.tokens.saturating_add(other.tokens),
            cycles: self.cycles + other.cycles,
            seconds: self.seconds + other.seconds,
        }
    }
}

fn worker_name_prefix(story: &str) -> String {
    format!("saga-story-{story}-")
}

fn lease_name(story: &str) -> String {
    format!("lease.{story}")
}
