//! What a stage has delivered, and whether that is valid.

use std::collections::BTreeSet;
use std::path::Path;

use super::{DELIVERY, PLANNING, Part, findings};
use crate::agent::Agent;
use crate::artifact;
use crate::error::{Code, Error, Result};
use crate::git::{Checkout, Snapshot};
use crate::plan::{globs, layout};
use crate::schema::{PipelineStep, Problem, StoryRun};
use crate::store::{Scope, Store};
use crate::sys::confine;
use crate::sys::fs::{self, FILE_LIMIT};
use crate::text::decode;

/// The documents that these steps have landed and that still exist, oldest first.
pub fn delivered<'a>(
    project: &Store,
    steps: impl Iterator<Item = &'a PipelineStep>,
) -> Result<Vec<String>> {
    let steps: Vec<&PipelineStep> = steps.collect();
    let noted = steps.iter().flat_map(|step| step.documents.clone());
    let (mut files, mut seen) =
        (Vec::from_iter(noted.chain(in_history(project, &steps)?)), BTreeSet::new());
    files.retain(|file| {
        file.ends_with(".md") && project.root.join(file).is_file() && seen.insert(file.clone())
    });
    Ok(files)
}

fn in_history(project: &Store, steps: &[&PipelineStep]) -> Result<Vec<String>> {
    let trailers: Vec<String> =
        steps.iter().map(|step| format!("--grep=^Saga-Story: {}$", step.story)).collect();
    let Some(repo) = project.repo_if_any().filter(|_| !trailers.is_empty()) else {
        return Ok(Vec::new());
    };
    if repo.main.head()?.is_none() {
        return Ok(Vec::new());
    }
    let log = repo.git(["log", "-z", "--reverse", "--format=", "--name-only", "--no-renames"]);
    let names = log
        .args(trailers)
        .args(["HEAD", "--"])
        .arg(repo.folder().for_git(layout::ARTIFACTS))
        .text()?;
    Ok(names.split('\0').map(|name| repo.folder().name(name.trim_start_matches('\n'))).collect())
}

/// The documents that a story has written in its worktree, committed or not.
pub fn written(project: &Store, story: &str, worktree: &Checkout) -> Result<Vec<String>> {
    let repo = project.repo()?;
    let base =
        project.state.get::<StoryRun>(story)?.map(|record| crate::git::branch_ref(&record.base));
    let head = worktree.head()?.unwrap_or_default();
    let start = repo.merge_base(base.as_deref().unwrap_or("HEAD"), &head)?.unwrap_or(head);
    let changes = repo.changes(&start, &Snapshot::of(repo, worktree)?.tree)?;
    let documents = changes
        .iter()
        .filter(|change| change.new.is_some() && change.path.starts_with(layout::ARTIFACTS));
    Ok(documents.map(|change| change.name()).collect())
}

/// The errors in a step's outputs.
pub fn validate(
    project: &Store,
    part: &Part,
    step: &PipelineStep,
    worktree: &Checkout,
) -> Result<Vec<Problem>> {
    let written = written(project, &step.story, worktree)?;
    let mut problems = artifact::read_all(&worktree.dir)?.problems;
    problems.retain(|problem| problem.is_error() && written.contains(&problem.file));

    for place in Agent::find(project, &step.agent)?.artifact_patterns() {
        let pattern = globs(std::slice::from_ref(&place))?;
        if !written.iter().any(|file| file.ends_with(".md") && pattern.is_match(Path::new(file))) {
            let error = Error::new(Code::MissingOutput, "this stage has written no document here");
            problems.push(Problem::error(
                &error.in_file(place).help("write one with `saga artifact new`"),
            ));
        }
    }
    if step.number() == PLANNING {
        problems.extend(validate_plan(project, part)?);
    }
    if step.number() == DELIVERY && problems.is_empty() {
        problems.extend(validate_report(worktree, &written)?);
    }
    Ok(problems)
}

fn validate_report(worktree: &Checkout, written: &[String]) -> Result<Option<Problem>> {
    let mut has_verdict = false;
    for file in written.iter().filter(|file| file.ends_with(".md")) {
        let bytes = fs::read(&confine(&worktree.dir, file)?, FILE_LIMIT)?.unwrap_or_default();
        match findings::findings(&decode(&bytes)?) {
            Ok(found) => has_verdict |= found.is_some(),
            Err(error) => return Ok(Some(Problem::error(&error.in_file(file)))),
        }
    }
    let error = Error::new(Code::UnclearFindings, "the report has no section `## Findings`")
        .help(findings::FORM);
    Ok(written.first().filter(|_| !has_verdict).map(|file| Problem::error(&error.in_file(file))))
}

fn validate_plan(project: &Store, part: &Part) -> Result<Vec<Problem>> {
    let fault = |file: String, message: String, hint: String| {
        Problem::error(&Error::new(Code::MissingOutput, message).in_file(file).help(hint))
    };
    let Some(id) = part.pipeline.find_epic(project)? else {
        let id = &part.pipeline.id;
        return Ok(vec![fault(
            layout::epic_file(id),
            format!("there is no epic `{id}`"),
            format!("make it with `saga epic new {id}`"),
        )]);
    };
    let plan = project.plan(Scope::All)?;
    let mut problems: Vec<Problem> = plan.problems_in(&layout::epic_file(&id)).cloned().collect();
    let stories: Vec<_> =
        plan.epic(&id).into_iter().flat_map(|epic| plan.stories_of(epic)).collect();
    if stories.is_empty() {
        problems.push(fault(
            layout::epic_file(&id),
            "the epic has no stories".into(),
            format!("add them with `saga story new STORY --epic {id}`"),
        ));
    }
    for story in stories {
        let dir = layout::story_dir(&story.id);
        problems.extend(plan.problems_in(&dir).cloned());
        if story.tasks.is_empty() || story.tasks.iter().all(|task| task.is_complete()) {
            let hint = format!("add them with `saga task new {}/TASK`", story.id);
            problems.push(fault(dir, "the story has no open tasks".into(), hint));
        }
    }
    problems.retain(Problem::is_error);
    Ok(problems)
}
