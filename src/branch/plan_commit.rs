//! Commits made from a user's checkout: the plan before a run, and a task done by hand.

use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::git::{Change, Checkout, Files, Index, Repo, message, short};
use crate::plan::{layout, merge};
use crate::schema::{self, Task, TaskStatus};
use crate::store::{Edit, Store, parse_plan_file};
use crate::sys::{Progress, Voice};
use crate::text::{decode_lossy, some_of};

/// Commits the uncommitted files under `.saga/` to the base, and nothing else of the user's.
pub fn commit_plan(project: &Store, base: &str, voice: &Voice) -> Result<()> {
    let repo = project.repo()?;
    // A half-done landing must be finished first, or its statuses would go in without their code.
    drop(repo.exclusive()?);
    let on_base = repo.main.branch()?.as_deref() == Some(base);
    // Or else the next landing would take the plan out of the user's checkout.
    if repo.main.widen_to(layout::SAGA)? {
        voice.say(Progress::Step(format!("added {} to the sparse checkout", layout::SAGA)))?;
    }
    let mut ignored = project.ignored_plan_files(&repo.main)?;
    ignored.retain(|file| !file.is_meant);
    if on_base && ignored.is_empty() && repo.plan_dirt()?.is_empty() {
        return Ok(());
    }
    undo_statuses(project, layout::STORIES, voice)?;
    let names: Vec<String> = ignored.iter().map(|file| file.path.clone()).collect();
    let Some(commit) = commit_files(project, base, &voice.story, &names)? else {
        return Ok(());
    };
    voice.say(Progress::Step(format!("committed the plan to {base} as {}", short(&commit))))?;
    if let Some(first) = ignored.first() {
        let (names, rule) = (some_of(&names, 3), &first.rule);
        voice.say(Progress::Step(format!("that includes {names}, which git ignores by {rule}")))?;
    }
    if !on_base {
        let advice =
            "before you switch to it, set this checkout's copy aside with `git stash -u -- .saga`";
        let place = match project.here == project.root {
            true => String::new(),
            false => format!(" in {}", project.root.display()),
        };
        voice.say(Progress::Warning(format!("`{base}` is not checked out{place}; {advice}")))?;
    }
    Ok(())
}

/// Takes back each `completed` that was written into the main checkout while agents ran.
pub fn undo_statuses(project: &Store, dir: &str, voice: &Voice) -> Result<()> {
    let undone = project.undo_unbacked_completions(dir)?;
    undone.iter().try_for_each(|(story, task)| voice.say(status_undone(story, task)))
}

pub fn status_undone(story: &str, task: &Task) -> Progress {
    Progress::Warning(format!(
        "{story}/{0} was marked completed in its file while agents ran, and is pending again; \
         `saga done {story}/{0}` completes it",
        task.id
    ))
}

fn commit_files(
    project: &Store,
    base: &str,
    story: &str,
    ignored: &[String],
) -> Result<Option<String>> {
    let repo = project.repo()?;
    let on_base = repo.main.branch()?.as_deref() == Some(base);
    let edit = project.edit()?;
    let git = repo.exclusive()?;
    let mut files = uncommitted_plan_files(&edit, ignored)?;
    let tip = repo.branch_tip(base)?;
    let tree = tip.clone().map_or_else(|| repo.empty_tree(), Ok)?;
    if !on_base {
        // The story may be committed on the user's branch, and still unknown to the base.
        let head = repo.main.head()?.map_or_else(|| repo.empty_tree(), Ok)?;
        let lacking = repo.changes(&tree, &head)?.into_iter().filter(|change| change.old.is_none());
        let dir = layout::story_dir(story);
        files.extend(lacking.filter(|change| change.path.starts_with(&dir)).map(|c| c.name()));
    }
    let index = Index::of_tree(repo, &repo.main, tip.as_deref())?;
    index.add(files.iter().map(Path::new))?;
    let mut changes = repo.changes(&tree, &index.write_tree()?)?;
    if !on_base {
        changes =
            changes.into_iter().map(|change| keep_progress(repo, change)).collect::<Result<_>>()?;
        changes.retain(|change| change.old != change.new);
    }
    if changes.is_empty() {
        return Ok(None);
    }
    let commit = repo.commit(
        &repo.edit_tree(&tree, &changes)?,
        &Vec::from_iter(tip.as_deref()),
        message::PLAN,
        &[],
    )?;
    git.move_branch(
        base,
        tip.as_deref(),
        &commit,
        if on_base { Files::Keep } else { Files::Update },
    )?;
    Ok(Some(commit))
}

/// The plan files of the main checkout that a run would commit. A change that waits for a
/// person's approval is not among them, nor a story whose code is in no commit.
pub fn uncommitted_plan_files(edit: &Edit, ignored: &[String]) -> Result<Vec<String>> {
    let dirt = edit.repo()?.plan_dirt()?.into_iter();
    let dirt = dirt.filter(|dirt| !dirt.path.starts_with(layout::WORKTREES));
    let mut files: Vec<String> =
        dirt.map(|dirt| dirt.path.to_string_lossy().into_owned()).chain(ignored.to_vec()).collect();
    let suspect = edit.suspect_files(&files)?;
    let waiting = edit.folders_awaiting_commit()?;
    files.retain(|file| !waiting.iter().any(|folder| file.starts_with(folder)));
    // A file that is half-written waits until it is whole.
    let is_torn = |file: &str| {
        let parses =
            |text: Option<String>| text.is_none_or(|text| schema::parse_forgiving(&text).is_ok());
        file.ends_with(".json")
            && !file.starts_with(layout::ARTIFACTS)
            && !edit.read_text(file).is_ok_and(parses)
    };
    files
        .retain(|file| !suspect.contains(file) && !file.contains("/.saga-draft") && !is_torn(file));
    Ok(files)
}

/// A checkout of another branch does not see what has landed on the base, and must not undo it.
fn keep_progress(repo: &Repo, mut change: Change) -> Result<Change> {
    let name = change.name();
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return Ok(change) };
    let (old, new) =
        (repo.content_at(&change.path, Some(old))?, repo.content_at(&change.path, Some(new))?);
    if let Some((_, id)) = layout::task_of(&name)
        && let (Ok(old), Ok(new)) =
            (parse_plan_file::<Task>(&old, id), parse_plan_file::<Task>(&new, id))
        && old.value.status == TaskStatus::Completed
    {
        let text = schema::to_text(&Task {
            status: old.value.status,
            proof: old.value.proof,
            ..new.value
        })?;
        change.new = Some(repo.store_at(&name, &text)?);
    } else if name.ends_with("/journal.md") {
        let (old, new) = (decode_lossy(&old), decode_lossy(&new));
        let text = merge::journal(&old, &old, &new);
        change.new = Some(repo.store_at(&name, &text)?);
    }
    Ok(change)
}

/// Commits a candidate of a person's working copy, with one plan file as it is on disk now.
pub fn commit_working_copy(
    repo: &Repo,
    checkout: &Checkout,
    candidate: &Index,
    file: &str,
    message: &str,
) -> Result<String> {
    let branch = checkout.branch()?.ok_or_else(|| {
        Error::new(Code::NoBranch, "no branch is checked out")
            .help("the status is written; commit by hand")
    })?;
    candidate.add([Path::new(file)])?;
    let head = checkout.head()?;
    let parents = Vec::from_iter(head.as_deref());
    let commit = repo.commit(&candidate.write_tree()?, &parents, message, &checkout.identity()?)?;
    repo.exclusive()?.move_branch(&branch, head.as_deref(), &commit, Files::Keep)?;
    Ok(commit)
}
