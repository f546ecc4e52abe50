//! The verdicts that a commit's task files hold. A worker asks for all of them before each step.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::task_in;
use crate::error::Result;
use crate::git::Repo;
use crate::plan::{StoryOutline, layout};
use crate::schema::ProofVerdict;

/// By the id of the file's content, so no entry is ever stale.
static KNOWN: Mutex<BTreeMap<String, ProofVerdict>> = Mutex::new(BTreeMap::new());

pub(super) fn add_verdicts(
    repo: &Repo,
    commit: &str,
    story: &mut StoryOutline,
    tasks: &[String],
) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let files = repo.folder_at(commit, &layout::story_dir(&story.id))?;
    for id in tasks {
        let content = files.get(format!("{id}.json").as_bytes()).map(|file| file.id);
        let mut verdict = content.as_ref().and_then(|content| known().get(content).copied());
        if verdict.is_none() {
            let proof = task_in(repo, commit, &story.id, id)?.and_then(|task| task.proof);
            verdict = proof.map(|proof| proof.verdict);
            known().extend(content.zip(verdict));
        }
        if let Some(task) = story.task_mut(id) {
            task.verdict = verdict;
        }
    }
    Ok(())
}
