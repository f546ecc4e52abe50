//! The mode that a person has set, and rate limits that hold across processes.

use std::time::Duration;

use super::{Record, State};
use crate::error::Result;
use crate::schema::{CurrentMode, Installation, LoadedStory, ToolUses};
use crate::sys;

const KEY: &str = "current";

impl Record for CurrentMode {
    const FOLDER: &'static str = "mode";
}

impl Record for ToolUses {
    const FOLDER: &'static str = "uses";
}

impl Record for LoadedStory {
    const FOLDER: &'static str = "loaded";
}

impl Record for Installation {
    const FOLDER: &'static str = "installed";
}

impl State {
    pub fn mode(&self) -> Result<Option<String>> {
        Ok(self.get::<CurrentMode>(KEY)?.map(|mode| mode.name))
    }

    pub fn set_mode(&self, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) => self.put(KEY, &CurrentMode { name: name.to_owned() }),
            None => self.delete::<CurrentMode>(KEY),
        }
    }

    /// Counts a use against each limit, given as its name, its count and its time. If one is used
    /// up, nothing is counted, and the result is its position and the wait until it has room.
    pub fn use_up(
        &self,
        limits: &[(String, usize, Duration)],
    ) -> Result<Option<(usize, Duration)>> {
        if limits.is_empty() {
            return Ok(None);
        }
        self.update(KEY, |record: &mut Option<ToolUses>| {
            let (now, uses) =
                (sys::now(), record.get_or_insert(ToolUses { times: Default::default() }));
            let age = |time: &jiff::Timestamp| now.duration_since(*time).unsigned_abs();
            for (position, (name, count, window)) in limits.iter().enumerate() {
                let times = uses.times.entry(name.clone()).or_default();
                times.retain(|time| age(time) < *window);
                if times.len() >= *count {
                    return Ok(Some((
                        position,
                        times.first().map_or(*window, |first| *window - age(first)),
                    )));
                }
            }
            limits
                .iter()
                .for_each(|(name, ..)| uses.times.entry(name.clone()).or_default().push(now));
            Ok(None)
        })
    }
}
