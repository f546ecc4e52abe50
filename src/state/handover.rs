//! What the clones of a fleet know of each other's work on a story.

use std::collections::BTreeMap;

use super::{Record, State};
use crate::error::Result;
use crate::schema::{Handover, LogTail, Spend, StoryId, StoryRun};

impl Record for Handover {
    const FOLDER: &'static str = "handovers";
    const SHARED: bool = true;
}

impl Record for LogTail {
    const FOLDER: &'static str = "tails";
    const SHARED: bool = true;
}

impl Handover {
    pub(crate) fn spend(&self) -> Option<Spend> {
        self.spent.values().cloned().reduce(Spend::plus)
    }

    fn into_record(self) -> Option<StoryRun> {
        Some(StoryRun { spend: self.spend(), ..self.run? })
    }
}

impl State {
    pub fn update_handover<R>(
        &self,
        story: &StoryId,
        change: impl FnOnce(&mut Handover) -> Result<R>,
    ) -> Result<R> {
        self.update(story, |handover: &mut Option<Handover>| {
            let new = crate::schema::from_value(serde_json::json!({"story": story}))?;
            change(handover.get_or_insert(new))
        })
    }

    /// A story's record to show, or to count its spend by: the fleet's, or else this clone's.
    pub fn story_record(&self, story: &str) -> Result<Option<StoryRun>> {
        let shared = self.get::<Handover>(story)?.and_then(Handover::into_record);
        shared.map_or_else(|| self.get(story), |record| Ok(Some(record)))
    }

    /// `story_record`, for every story that has one.
    pub fn story_records(&self) -> Result<Vec<StoryRun>> {
        let shared = self.all::<Handover>()?.into_iter().filter_map(Handover::into_record);
        let records = self.all::<StoryRun>()?.into_iter().chain(shared);
        let by_story: BTreeMap<_, _> =
            records.map(|record| (record.story.clone(), record)).collect();
        Ok(by_story.into_values().collect())
    }
}
