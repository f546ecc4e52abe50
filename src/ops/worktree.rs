//! `saga worktree`.

use super::Context;
use crate::branch::{StoryBranch, base_tip, commit_plan};
use crate::error::{Code, Error, Result};
use crate::git::{Snapshot, branch_ref};
use crate::land::pull;
use crate::oversight;
use crate::plan::layout;
use crate::schema::{
    Config, StoryId, StoryRun, WorktreeAddRequest, WorktreeLine, WorktreeListReply,
    WorktreeListRequest, WorktreeReply, WorktreeRequest, WorktreeState,
};
use crate::sys::fs;

pub fn list(context: &Context, _: WorktreeListRequest) -> Result<WorktreeListReply> {
    let folders = fs::list(&context.project.resolve(layout::WORKTREES)?)?.into_iter();
    let stories = folders.filter_map(|(name, _)| name.parse::<StoryId>().ok());
    let mut worktrees = Vec::new();
    for story in stories {
        let branch = context.branch(&story)?;
        let is_being_made =
            branch.repo.is_unfilled(&branch.top()) && branch.project.state.is_leased(&story)?;
        if !is_being_made {
            worktrees.push(line(&branch)?);
        }
    }
    Ok(WorktreeListReply { worktrees })
}

pub fn add(context: &Context, request: WorktreeAddRequest) -> Result<WorktreeReply> {
    context.require_commands("make a worktree, which runs its set-up")?;
    let story = context.project.target_story(&request.story)?;
    let (branch, _lease) = context.leased(&story)?;
    let config = oversight::trusted(&branch)?.config;
    let mut settings = config.worktree();
    if !request.sparse.is_empty() {
        settings.sparse.clone_from(&request.sparse);
    }
    settings.identity = request.identity.clone().or(settings.identity);
    if let Some(worktree) = branch.find_worktree() {
        let asked = crate::schema::WorktreeSettings {
            sparse: request.sparse,
            identity: request.identity,
            ..Default::default()
        };
        crate::branch::configure(&worktree, &asked)?;
    }
    let base = branch.choose_base(request.base.as_deref(), None)?;
    commit_plan(&context.project, &base, &branch.voice)?;
    branch.open(&base)?;
    branch.open_worktree(&Config { worktree: Some(settings), ..config })?;
    reply(&branch)
}

pub fn sync(context: &Context, request: WorktreeRequest) -> Result<WorktreeReply> {
    let story = context.project.target_story(&request.story)?;
    let (branch, _lease) = context.leased(&story)?;
    if !branch.worktree()?.dirt()?.is_empty() {
        return Err(Error::new(
            Code::Uncommitted,
            format!("the worktree of `{story}` has uncommitted changes"),
        )
        .help("commit or stash them first"));
    }
    let config = context.project.config()?;
    branch.resume()?;
    let record = branch.record()?;
    let onto = match record.footing {
        Some(_) => pull::footing(&branch, &record.base, &config)?.commit,
        None => base_tip(branch.repo, &record.base)?,
    };
    if let Some(reason) = branch.sync(&onto, &config)? {
        return Err(Error::not_yet(
            Code::Conflict,
            format!("nothing was changed, because {reason}"),
        )
        .help(format!("rebase it by hand in {}", layout::worktree_dir(&story))));
    }
    reply(&branch)
}

pub fn remove(context: &Context, request: WorktreeRequest) -> Result<WorktreeReply> {
    let story = StoryId::new(request.story.trim_start_matches("story:"))?;
    let (branch, _lease) = context.leased(&story)?;
    if !branch.top().exists() && context.project.own_head(&story)?.is_none() {
        return Err(Error::new(Code::NotFound, format!("`{story}` has no worktree"))
            .help("see `saga worktree list`"));
    }
    let mut kept = Vec::new();
    match (branch.tidy()?, branch.find_worktree()) {
        (None, _) => {}
        (Some(reason), _) if !request.force => {
            return Err(Error::new(
                Code::WouldLoseWork,
                format!("the worktree of `{story}` stays: {reason}"),
            )
            .help("`--force` removes it, and keeps its work on the branch and under a ref"));
        }
        (Some(_), None) => {
            kept.extend(branch.retire_broken_worktree()?.into_iter().chain([branch.name()]))
        }
        (Some(_), Some(worktree)) => {
            kept.extend(branch.set_ignored_source_aside()?);
            let (repo, head) = (branch.repo, worktree.head()?);
            let git = repo.exclusive()?;
            if !worktree.dirt()?.is_empty() || worktree.branch()? != Some(branch.name()) {
                let tree = Snapshot::of(repo, &worktree)?.tree;
                let commit = repo.private_commit(
                    &tree,
                    &Vec::from_iter(head.as_deref()),
                    "A removed worktree",
                )?;
                kept.push(git.keep("removed", &story, &commit)?);
            }
            git.remove_worktree(&branch.top())?;
            kept.push(branch.name());
        }
    }
    Ok(WorktreeReply { story: story.into(), worktree: None, kept })
}

fn reply(branch: &StoryBranch) -> Result<WorktreeReply> {
    Ok(WorktreeReply {
        story: branch.story.to_string(),
        worktree: Some(line(branch)?),
        kept: Vec::new(),
    })
}

fn line(branch: &StoryBranch) -> Result<WorktreeLine> {
    let repo = branch.repo;
    let base =
        branch.project.state.get::<StoryRun>(&branch.story)?.map(|record| branch_ref(&record.base));
    let base = repo.resolve(base.as_deref().unwrap_or("HEAD"))?;
    let worktree = branch.find_worktree();
    let head = worktree.as_ref().map_or(Ok(None), |worktree| worktree.head())?;
    let (mut ahead, mut behind, mut unpushed) = (0, 0, 0);
    if let Some((head, base)) = head.as_deref().zip(base.as_deref()) {
        ahead = repo.count(&[head, "--not", base])?;
        behind = repo.count(&[base, "--not", head])?;
        unpushed = repo.count(&[head, "--not", base, "--remotes"])?;
    }
    let state = match worktree {
        None => WorktreeState::Broken,
        Some(worktree) if !worktree.dirt()?.is_empty() => WorktreeState::Uncommitted,
        Some(_) if branch.has_stash()? => WorktreeState::Stash,
        Some(_) if unpushed > 0 => WorktreeState::Unpushed,
        Some(_) => WorktreeState::Clean,
    };
    Ok(WorktreeLine {
        story: branch.story.to_string(),
        path: branch.dir().to_string_lossy().into_owned(),
        branch: branch.name(),
        running: branch.project.state.is_leased(&branch.story)?,
        state,
        ahead,
        behind,
    })
}
