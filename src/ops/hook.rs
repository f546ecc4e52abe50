//! `saga hook`: one event from Claude Code in, one answer out.

use std::path::PathBuf;

use super::{Context, HUMAN, look};
use crate::briefing::deliver;
use crate::claude::hook::{Answer, Event};
use crate::error::Result;
use crate::run::{Unreported, worker_event};
use crate::schema::{PrimeRequest, StoryId};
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
    let dir = sys::env("SAGA_PROJECT_DIR").map(PathBuf::from).or(event.cwd.clone());
    let dir = dir.filter(|dir| dir.is_dir()).unwrap_or_else(|| ".".into());
    let Some(project) = Project::find_if_any(&dir)? else { return Ok(Answer::Silent) };
    let context = Context::of(project, None, &Unreported)?;
    let Some(worker) = context.own_worker()? else { return session_event(&context, event) };
    let mut space = context.workspace(&worker.story)?;
    space.actor.clone_from(&worker.agent);
    space.worker = Some(worker);
    worker_event(&space, event)
}

/// An event of a Claude Code that a person has started.
fn session_event(context: &Context, event: &Event) -> Result<Answer> {
    let project = &context.project;
    match event.name.as_str() {
        "SessionStart" => {
            let digest = look::prime(context, PrimeRequest { ref_: None })?;
            Ok(Answer::tell(event, Some(digest.text)))
        }
        "PostToolUse" => {
            let folder = context.own_story().unwrap_or_else(|| "session".to_owned());
            project.record_steps(&StoryId::new(&folder)?, &context.name, &event.own_steps())?;
            // The person's own mail is theirs to read.
            let has_inbox = context.name != HUMAN && event.agent_id.is_none();
            let mail = has_inbox.then(|| deliver(project, &context.name, None, |_| Ok(())));
            Ok(Answer::tell(event, mail.transpose()?.flatten()))
        }
        _ => Ok(Answer::Silent),
    }
}
