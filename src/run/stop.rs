//! Stopping a story for a person, and going on after the answer.

use std::collections::BTreeMap;

use super::snapshot::Snapshot;
use super::{Unreported, Workspace};
use crate::error::{Error, Result};
use crate::git::Change;
use crate::git::message::one_line;
use crate::plan::layout;
use crate::schema::{Checkpoint, CheckpointType, Config, Resolution, StopCause, StoryId};
use crate::state::{Question, SAGA};
use crate::store::guard::{Difference, is_settings};
use crate::store::{Definitions, Project};

impl Checkpoint {
    /// The checkpoint as the reason why something cannot go on.
    pub(crate) fn to_error(&self) -> Error {
        let options: String =
            self.options.iter().zip(1..).map(|(text, n)| format!("\n  {n}. {text}")).collect();
        let code = if self.cause.is_some() { "checkpoint" } else { "asked" };
        Error::not_yet(code, format!("{}{options}", self.question)).help(self.next_step())
    }
}

impl Workspace<'_> {
    /// Opens a checkpoint on the story, and returns the error that ends the work on it.
    pub fn stop(&self, cause: StopCause, text: String, subject: BTreeMap<String, String>) -> Error {
        let kind = match cause {
            StopCause::ProtectedPath | StopCause::ChangedGate => CheckpointType::HumanVerify,
            _ => CheckpointType::HumanAction,
        };
        let (on, by) = (self.story.to_string(), SAGA.to_owned());
        let question =
            Question { kind, on, text, options: Vec::new(), by, cause: Some(cause), subject };
        match self.project.ask(question) {
            Ok((checkpoint, _)) => checkpoint.to_error(),
            Err(error) => error,
        }
    }

    /// The story's definitions, provided that they can be read and no gate has changed unseen.
    pub fn trusted(&self) -> Result<Definitions> {
        let (definitions, unapproved) = self.project.definitions(&self.story)?;
        let dir = layout::story_dir(&self.story);
        if let Some(problem) = definitions.plan.problems_in(&dir).find(|problem| problem.is_error())
        {
            return Err(problem.to_error());
        }
        if unapproved.is_empty() { Ok(definitions) } else { Err(self.stop_for_changes(unapproved)) }
    }

    pub fn stop_for_changes(&self, unapproved: Vec<Difference>) -> Error {
        let text = describe_changes(&unapproved);
        let subject = unapproved.into_iter().map(|change| (change.key, change.found)).collect();
        self.stop(StopCause::ChangedGate, text, subject)
    }

    pub(super) fn refuse_protected_changes(
        &self,
        snapshot: &Snapshot,
        config: &Config,
    ) -> Result<()> {
        let changed = self.protected_changes(snapshot, config)?;
        if changed.is_empty() {
            return Ok(());
        }
        let mut paths: Vec<&str> = changed.keys().map(String::as_str).take(10).collect();
        paths.extend((changed.len() > paths.len()).then_some("and more"));
        let text = format!(
            "the agent changed protected paths: {}. `saga diff {}` shows it. Accept the change?",
            paths.join(", "),
            self.story
        );
        Err(self.stop(StopCause::ProtectedPath, text, changed))
    }

    /// Closes saga's own checkpoints whose cause is gone. A person who runs the story again has
    /// thereby answered those that only asked them to look.
    pub fn close_outdated_stops(&self, by_person: bool) -> Result<()> {
        let state = &self.project.state;
        for open in state.open_checkpoints()?.iter().filter(|open| open.story() == *self.story) {
            let outdated = match open.cause {
                None => false,
                Some(StopCause::ChangedGate) => {
                    let changes = self.project.definitions(&self.story)?.1.into_iter();
                    changes.map(|c| (c.key, c.found)).collect::<BTreeMap<_, _>>() != open.subject
                }
                Some(StopCause::ProtectedPath) => {
                    let changed = |config| self.protected_changes(&self.snapshot()?, &config);
                    self.find_worktree().is_none()
                        || changed(self.project.config()?)? != open.subject
                }
                Some(_) => by_person,
            };
            if outdated {
                state.withdraw(&open.id)?;
            }
        }
        Ok(())
    }

    /// Puts these paths back as they are in the tip, and keeps what was there under a ref.
    fn undo(&self, paths: &BTreeMap<String, String>) -> Result<()> {
        let _turn = self.take_turn()?;
        let snapshot = self.snapshot()?;
        let tree = snapshot.index.write_tree()?;
        let whole = self.repo.private_commit(&tree, &[&snapshot.tip], "With a rejected change")?;
        self.repo.exclusive()?.keep("undone", &self.story, &whole)?;
        let rejected = snapshot.changes.iter().filter(|change| paths.contains_key(&change.name()));
        snapshot.index.apply_with_files(&rejected.map(Change::reversed).collect::<Vec<_>>())
    }
}

/// Does what a person's answer to one of saga's own checkpoints calls for.
pub fn carry_out_answer(project: &Project, checkpoint: &Checkpoint) -> Result<()> {
    let Some(Resolution { by, rejected, .. }) = &checkpoint.resolution else { return Ok(()) };
    let subject = &checkpoint.subject;
    let space = || Workspace::new(project, &StoryId::new(checkpoint.story())?, by, &Unreported);
    match (checkpoint.cause, rejected) {
        (Some(StopCause::ChangedGate), false) => project.approve(subject),
        (Some(StopCause::ChangedGate), true) => project.restore_approved(subject.keys()),
        (Some(StopCause::ProtectedPath), false) => {
            space()?.update(|record| record.approved.extend(subject.clone()))
        }
        (Some(StopCause::ProtectedPath), true) => {
            let space = space()?;
            space.find_worktree().map_or(Ok(()), |_| space.undo(subject))?;
            let paths = subject.keys().cloned().collect::<Vec<_>>().join(", ");
            let note = format!("The change to {paths} was undone. Do the task without it.");
            space.update(|record| {
                record.claimed.clear();
                record.notes.push(crate::briefing::journal_entry(&format!("{by} said no"), &note));
            })
        }
        _ => Ok(()),
    }
}

/// The question that shows a person what changed while agents ran.
fn describe_changes(changes: &[Difference]) -> String {
    let describe = |Difference { key, approved, found }: &Difference| {
        if is_settings(key) {
            let only_in = |text: &str, other: &str, sign: char| -> String {
                let lines = text.lines().filter(|line| !other.lines().any(|other| other == *line));
                lines.map(|line| format!("\n  {sign} {}", line.trim())).collect()
            };
            return format!(
                "{key}:{}{}",
                only_in(approved, found, '-'),
                only_in(found, approved, '+')
            );
        }
        let gate = |text: &str| {
            if text.is_empty() { "none".to_owned() } else { format!("`{}`", one_line(text)) }
        };
        format!("the gate of {key} was {}, and is {}", gate(approved), gate(found))
    };
    let lines: Vec<String> = changes.iter().map(describe).collect();
    format!(
        "this changed while an agent ran, and not through `saga edit`. Accept it?\n{}",
        lines.join("\n")
    )
}
