//! `saga hook`: one event from Claude Code in, one answer out.

use std::path::Path;

use crate::claude::hook::{Answer, Event};
use crate::error::Result;
use crate::run::{Unreported, WORKER_VARIABLE, Workspace, worker_event};
use crate::schema::StoryId;
use crate::store::Project;
use crate::sys;

/// Claude Code lets a tool run when a hook fails, so every failure becomes a refusal.
pub fn hook(input: Result<Vec<u8>>) -> Answer {
    let answer = std::panic::catch_unwind(|| decide(&Event::parse(&input?)?));
    match answer {
        Ok(Ok(answer)) => answer,
        Ok(Err(error)) => {
            let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
            Answer::Refuse(format!("saga: {error}{hint}"))
        }
        Err(_) => Answer::Refuse("saga: the hook crashed".to_owned()),
    }
}

fn decide(event: &Event) -> Result<Answer> {
    let (Some(root), Some(story)) = (sys::env("SAGA_PROJECT_DIR"), sys::env("SAGA_STORY_ID"))
    else {
        return Ok(Answer::Silent);
    };
    let (project, story) = (Project::find(Path::new(&root))?, StoryId::new(&story)?);
    let worker = project.state.live_worker(&story)?;
    let Some(worker) =
        worker.filter(|worker| sys::env(WORKER_VARIABLE).as_ref() == Some(&worker.name))
    else {
        return Ok(Answer::Silent);
    };
    let mut space = Workspace::new(&project, &story, &worker.agent, &Unreported)?;
    space.worker = Some(worker);
    worker_event(&space, event)
}
