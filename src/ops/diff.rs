//! `saga diff`, and the same file by file.

use super::Context;
use crate::branch::{base_tip, landed_work};
use crate::error::{Code, Error, Result};
use crate::git::{Change, Commit, Snapshot, message, patch};
use crate::plan::layout;
use crate::schema::{
    ChangedFilesReply, ChangedFilesRequest, DiffReply, DiffRequest, Handover, StoryId, StoryRun,
};

/// What landing a story would bring to the base, or has brought.
#[derive(Default)]
struct Work {
    base: String,
    commits: Vec<Commit>,
    /// The trees before and after, if there is any work.
    ends: Option<[String; 2]>,
    uncommitted: Vec<String>,
}

pub fn diff(context: &Context, request: DiffRequest) -> Result<DiffReply> {
    let story = context.project.target_story(&request.story)?;
    let Work { base, commits, ends, uncommitted } = work(context, &story)?;
    let form = if request.stat { "--stat" } else { "--patch" };
    let diff = ends.map_or(Ok(Vec::new()), |ends| shown(context, &story, &[form], &ends))?;
    let (commits, diff) =
        (commits.iter().map(Commit::line).collect(), String::from_utf8_lossy(&diff).into_owned());
    Ok(DiffReply { story: story.to_string(), base, commits, diff, uncommitted })
}

pub fn files(context: &Context, request: ChangedFilesRequest) -> Result<ChangedFilesReply> {
    let story = context.project.target_story(&request.story)?;
    let Work { base, commits, ends, uncommitted } = work(context, &story)?;
    let is_of_task = |commit: &&Commit| {
        let steps = message::steps(&commit.message);
        steps.iter().any(|step| step.completed && Some(step.task) == request.task.as_deref())
    };
    let own = commits
        .iter()
        .rfind(is_of_task)
        .and_then(|it| Some([it.parents.first()?.clone(), it.id.clone()]));
    let output =
        own.or(ends).map_or(Ok(Vec::new()), |ends| shown(context, &story, &patch::FORM, &ends))?;
    Ok(ChangedFilesReply { base, files: patch::files(&output), uncommitted })
}

/// Statuses and the journal are saga's own bookkeeping, and would bury the work.
fn shown(
    context: &Context,
    story: &StoryId,
    form: &[&str],
    [start, end]: &[String; 2],
) -> Result<Vec<u8>> {
    context
        .project
        .repo()?
        .diff_without(&layout::story_dir(story), &[&["-M"], form].concat(), [start, end])
        .bytes()
}

fn work(context: &Context, story: &StoryId) -> Result<Work> {
    let (project, branch) = (&context.project, context.branch(story)?);
    let (repo, base) = (branch.repo, branch.choose_base(None, None)?);
    let Some(progress) = project.progress_of(story)? else {
        refuse_if_elsewhere(context, story)?;
        let landed = repo
            .branch_tip(&base)?
            .map_or(Ok(Vec::new()), |tip| landed_work(project, &tip, story))?;
        let Some(start) = landed.first().map(|work| work.before.clone()) else {
            return Ok(Work { base, ..Work::default() });
        };
        let end = landed
            .iter()
            .try_fold(start.clone(), |tree, work| repo.edit_tree(&tree, &work.changes))?;
        let commits = landed.into_iter().map(|work| work.commit).collect();
        return Ok(Work { base, commits, ends: Some([start, end]), uncommitted: Vec::new() });
    };
    let footing = project.state.get::<StoryRun>(story)?.and_then(|record| record.footing);
    let base_tip = footing.clone().map_or_else(|| base_tip(repo, &base), Ok)?;
    let commits = repo.commits(Some(&base_tip), &progress.tip)?;
    let (mut end, mut uncommitted) = (progress.tip.clone(), Vec::new());
    if let Some(worktree) = branch.find_worktree() {
        end = Snapshot::of(repo, &worktree)?.tree;
        uncommitted = repo.changes(&progress.tip, &end)?.iter().map(Change::name).collect();
    }
    let start = footing.or(repo.merge_base(&base_tip, &progress.tip)?).unwrap_or(base_tip);
    Ok(Work { base, commits, ends: Some([start, end]), uncommitted })
}

/// For a story with no branch in this clone: an error if it is under way in another.
fn refuse_if_elsewhere(context: &Context, story: &StoryId) -> Result<()> {
    let Some(Handover { run: Some(run), worker, .. }) = context.project.state.get(story)? else {
        return Ok(());
    };
    if run.tip.is_none() {
        return Ok(());
    }
    let machine = worker.and_then(|worker| worker.machine).unwrap_or_default();
    Err(Error::not_yet(
        Code::Elsewhere,
        format!("story `{story}` is under way in another clone, on {machine}"),
    )
    .help(format!("run this there; `git fetch` brings what it has pushed as story/{story}")))
}
