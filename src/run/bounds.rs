//! Holds the work in a worktree to the agent's role, whichever runner made it.

use super::Workspace;
use super::snapshot::Snapshot;
use crate::agent::Role;
use crate::error::Result;
use crate::git::Change;
use crate::plan::globs;
use crate::schema::Failure;

impl Workspace<'_> {
    /// The failure for work that cannot be committed. What the mode forbids is undone.
    pub(super) fn out_of_bounds(
        &self,
        snapshot: &Snapshot,
        task: Option<&str>,
    ) -> Result<Option<Failure>> {
        let failure = |summary: String, output: String| {
            Some(Failure { task: task.map(str::to_owned), summary, output })
        };
        if let Some(name) = self.worker.as_ref().and_then(|worker| worker.mode.as_deref()) {
            let mode = self.project.policy()?.mode(name)?;
            let forbidden: Vec<Change> =
                snapshot.changes.iter().filter(|c| !mode.may_write(&c.path)).cloned().collect();
            if let Some(first) = forbidden.first() {
                let kept = self.take_back(&snapshot.index, &snapshot.tip, &forbidden)?;
                let paths: Vec<String> = forbidden.iter().take(30).map(Change::name).collect();
                let output =
                    format!("These were undone, and are kept as {kept}:\n{}", paths.join("\n"));
                return Ok(failure(
                    format!("{name} mode allows no change to {}", first.name()),
                    output,
                ));
            }
        }
        Ok(snapshot.index.unsaved_repository(&snapshot.changes)?.and_then(|path| {
            let advice = "If it is part of this project, remove its .git folder. If it is a submodule, \
                          its changes must be committed and pushed first, so ask a person.";
            failure(format!("{} is a repository of its own, whose work no commit would hold", path.display()), advice.to_owned())
        }))
    }

    /// The failure for a story that lacks a document which its agent must deliver.
    pub(super) fn missing_output(&self, role: &Role) -> Result<Option<Failure>> {
        let patterns = role.agent.artifact_patterns();
        if patterns.is_empty() {
            return Ok(None);
        }
        let (record, tip) = (self.record()?, self.tip()?);
        let start = self.repo.merge_base(&self.base_tip(&record.base)?, &tip)?;
        let changes = self.repo.changes(start.as_ref().unwrap_or(&tip), &tip)?;
        for pattern in patterns {
            let place = globs(std::slice::from_ref(&pattern))?;
            if !changes.iter().any(|change| change.new.is_some() && place.is_match(&change.path)) {
                let summary = format!(
                    "agent `{}` must write a document in {pattern}, and has not",
                    role.name()
                );
                return Ok(Some(Failure { task: None, summary, output: String::new() }));
            }
        }
        Ok(None)
    }
}
