//! What a worker does differently for a story that is a step of a pipeline.

use super::Workspace;
use crate::error::Result;
use crate::pipeline::{Part, approval, outputs};
use crate::schema::Failure;

impl Workspace<'_> {
    /// A stage ends when its outputs are valid and a person has answered its questions.
    /// `Some` goes back to the agent; a question ends the work with its checkpoint.
    pub(super) fn end_stage(&self, part: &Part) -> Result<Option<Failure>> {
        let Some(step) = &part.step else { return Ok(None) };
        let worktree = self.worktree()?;
        // The task's gate has checked this, but a repair may have come since.
        let problems = outputs::validate(self.project, part, step, &worktree)?;
        if !problems.is_empty() {
            let output =
                problems.iter().map(|problem| format!("{}\n", problem.to_error())).collect();
            return Ok(Some(Failure {
                task: None,
                summary: "the stage's outputs are not valid".to_owned(),
                output,
            }));
        }
        let documents = outputs::written(self.project, &self.story, &worktree)?;
        match approval::next_question(self.project, part, step, &documents)? {
            Some(question) => Err(self.project.ask(question)?.to_error()),
            None => Ok(None),
        }
    }
}
