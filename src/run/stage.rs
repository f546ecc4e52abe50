//! What a worker does differently for a story that is a step of a pipeline.

use super::Workspace;
use crate::error::Result;
use crate::pipeline::{Part, approval, brief, outputs};
use crate::schema::Failure;
use crate::store::Definitions;

impl Workspace<'_> {
    /// What the story's pipeline, if it has one, adds to the prompt.
    pub(super) fn pipeline_context(
        &self,
        definitions: &Definitions,
        is_repair: bool,
    ) -> Result<Option<String>> {
        let Some(part) = Part::of(self.project, &self.story)? else { return Ok(None) };
        let (drafts, repairing) = match part.step {
            Some(_) => (
                outputs::written(self.project, &self.story, &self.worktree()?)?,
                definitions.tasks.first().filter(|_| is_repair),
            ),
            None => (Vec::new(), None),
        };
        Ok(Some(brief::context(self.project, &part, repairing, &drafts)?)
            .filter(|text| !text.is_empty()))
    }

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
