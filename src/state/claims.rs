//! Claims made by hand. They change no plan file, so one that expires leaves no trace.

use std::collections::BTreeMap;

use super::{Record, State};
use crate::error::Result;
use crate::schema::{Claim, StoryClaims};
use crate::sys;

impl Record for StoryClaims {
    const FOLDER: &'static str = "claims";
}

impl State {
    /// The claims on a story's tasks that have not expired.
    pub fn claims(&self, story: &str) -> Result<BTreeMap<String, Claim>> {
        Ok(unexpired(self.get(story)?))
    }

    /// Sets or ends the claim on a task.
    pub fn set_claim(&self, story: &str, task: &str, claim: Option<Claim>) -> Result<()> {
        self.update(story, |record: &mut Option<StoryClaims>| {
            let mut tasks = unexpired(record.take());
            match claim {
                Some(claim) => tasks.insert(task.to_owned(), claim),
                None => tasks.remove(task),
            };
            *record = (!tasks.is_empty()).then_some(StoryClaims { tasks });
            Ok(())
        })
    }
}

fn unexpired(record: Option<StoryClaims>) -> BTreeMap<String, Claim> {
    let now = sys::now();
    let claims = record.into_iter().flat_map(|record| record.tasks);
    claims.filter(|(_, claim)| claim.expires > now).collect()
}
