//! The merge queue: stories are replayed on the base, gated, and fast-forwarded.

mod batch;
pub mod conflict;
mod gates;
pub mod pull;

use std::time::Duration;

use crate::branch::{StoryBranch, base_tip, commit_plan, uncommitted_plan_files};
use crate::completion::{self, OnBranch, Site, Writers};
use crate::error::{Code, Error, Result};
use crate::git::{Change, Entry, Exclusive, Files, Repo, short};
use crate::oversight;
use crate::plan::layout;
use crate::schema::{Config, Failure, LandMode, SpanKind};
use crate::state::Turn;
use crate::store::{Definitions, Edit};
use crate::sys::Progress;
use crate::text::some_of;
pub use gates::Amended;
use gates::{Gates, Ruling};

pub const QUEUE: &str = "merge-queue";

pub enum Landing {
    Landed,
    PullRequest,
    /// It could have landed, and stays on its branch, as `LandMode::None` asks.
    Kept,
    /// A gate fails on the result.
    Refused(Failure),
    /// No gate reaches the story's change.
    Unverified,
    Amended(Amended),
    /// With the base's tip, in these paths.
    Conflict(String, Vec<String>),
    /// A person has added a task, asked a question, given an answer or sent mail meanwhile.
    Incomplete,
}

/// What must speak for a story, beside its gates' passing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cover {
    Enough,
    /// No task has a gate, so one of the project's must pass as a whole.
    ProjectPasses,
    /// The tasks' gates do not reach the change, so one of the project's must.
    ProjectReaches,
}

/// Whoever else lands on the base. The defaults are for a clone that is alone.
pub trait Upstream {
    /// Brings the base level with theirs.
    fn follow(&self) -> Result<()> {
        Ok(())
    }

    /// Takes the answers that people have given elsewhere into the story's record.
    fn receive_answers(&self) -> Result<()> {
        Ok(())
    }

    /// False if the base is no longer at `from`.
    fn move_base(
        &self,
        (git, _edit): (Exclusive, Edit),
        base: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        match git.move_branch(base, Some(from), to, Files::Update) {
            Err(error) if error.is(Code::Moved) => Ok(false),
            moved => moved.map(|()| true),
        }
    }
}

/// The worktree must be clean. The base never moves to a tip whose gates have not passed.
pub fn land(
    branch: &StoryBranch,
    definitions: &Definitions,
    upstream: &dyn Upstream,
    (mode, cover): (LandMode, Cover),
) -> Result<Landing> {
    if mode == LandMode::Pr {
        pull::take_in(branch, &definitions.config)?;
        if pull::is_offered(branch)? {
            return pull::offer(branch, definitions, None).map(|()| Landing::PullRequest);
        }
    }
    branch.say(Progress::Doing("waiting for its turn to land".to_owned()))?;
    let landed_before = branch.record()?.landed;
    let may_share = mode == LandMode::Merge && cover != Cover::ProjectReaches;
    let ticket = if may_share { batch::take_ticket(branch, definitions)? } else { None };
    let has_landed = || {
        Ok::<_, Error>(branch.record()?.landed.filter(|tip| Some(tip) != landed_before.as_ref()))
    };
    let wait = |_: &mut _| wait_for_turn(branch, ticket.is_some(), || Ok(has_landed()?.is_some()));
    let queue = branch.voice.timed(SpanKind::Queue, "waiting to land", wait)?;
    let base = branch.record()?.base;
    let mut passed: Option<String> = None;
    // Another round is needed only when somebody else changes the base or the plan meanwhile.
    for round in 0..20 {
        if let Some(tip) = has_landed()? {
            drop((queue, ticket));
            return follow_landing(branch, &definitions.config, &base, &tip);
        }
        branch.cancel.check()?;
        commit_plan(branch.project, &base, &branch.voice)?;
        upstream.follow()?;
        let definitions @ Definitions { outline, config, .. } = &oversight::trusted(branch)?;
        if !outline.is_complete() || !outline.checkpoints.is_empty() {
            return Ok(Landing::Incomplete);
        }
        let keeps_footing = mode == LandMode::None && branch.record()?.footing.is_some();
        let footing = (mode == LandMode::Pr || keeps_footing)
            .then(|| pull::footing(branch, &base, config))
            .transpose()?;
        let on_base = || base_tip(branch.repo, &base);
        let base_tip =
            &footing.as_ref().map_or_else(on_base, |footing| Ok(footing.commit.clone()))?;
        if round == 0 && ticket.is_some() {
            // Others can join while this runs.
            Gates { branch, definitions, base_tip, tip: base_tip, in_batch: None }
                .look_at_base()?;
            if batch::land(branch, upstream, base_tip)? {
                continue;
            }
            branch.update(|record| record.lands_alone = false)?;
        }
        let tip = match branch.bring_onto(base_tip, config)? {
            Ok(tip) => tip,
            Err(conflict) => return Ok(Landing::Conflict(base_tip.clone(), conflict.paths)),
        };
        if !same_code(branch.repo, passed.as_deref(), &tip)? {
            let gates = Gates { branch, definitions, base_tip, tip: &tip, in_batch: None };
            match if config.proves() {
                gates.check()?
            } else {
                check_exit_codes(branch, config, &base)?
            } {
                Ruling::Pass(line) => {
                    line.map_or(Ok(()), |line| branch.say(Progress::Passed(line)))?
                }
                Ruling::Repair(failure) => return Ok(Landing::Refused(failure)),
                Ruling::Review(amended) => return Ok(Landing::Amended(amended)),
            }
            if config.proves() && !gates.give(cover)? {
                return Ok(Landing::Unverified);
            }
            passed = Some(tip.clone());
        }
        upstream.receive_answers()?;
        if is_held(branch)? {
            return Ok(Landing::Incomplete);
        }
        branch.update(|record| {
            (record.attempts, record.failure, record.landed_on) = (0, None, Some(base_tip.clone()));
        })?;
        if mode == LandMode::None {
            return Ok(Landing::Kept);
        }
        if mode == LandMode::Pr {
            // Nothing in this clone waits for the network.
            drop(queue);
            return pull::offer(branch, definitions, footing.as_ref())
                .map(|()| Landing::PullRequest);
        }
        let (edit, git) = (branch.project.edit()?, branch.repo.exclusive()?);
        if is_current(branch, &edit, &base, base_tip)?
            && upstream.move_base((git, edit), &base, base_tip, &tip)?
        {
            return say_landed(branch, &base, &tip);
        }
    }
    Err(Error::not_yet(Code::InTheWay, format!("`{base}` keeps changing while the story lands")))
}

/// `None` if another worker has landed the story meanwhile.
fn wait_for_turn(
    branch: &StoryBranch,
    has_ticket: bool,
    has_landed: impl Fn() -> Result<bool>,
) -> Result<Option<Turn>> {
    let state = &branch.project.state;
    if !has_ticket {
        return state.shared().lock_unless(QUEUE, &branch.cancel).map(Some);
    }
    while !has_landed()? {
        if let Some(turn) = state.try_lock(QUEUE)? {
            return Ok(Some(turn));
        }
        branch.cancel.check()?;
        branch.standby.dismiss();
        std::thread::sleep(Duration::from_millis(15));
    }
    Ok(None)
}

/// The story has landed in a batch, with commits that its branch does not have yet.
fn follow_landing(branch: &StoryBranch, config: &Config, base: &str, tip: &str) -> Result<Landing> {
    let (_turn, old) = (branch.take_turn()?, branch.tip()?);
    if old != tip {
        // That spares moving its files.
        branch.give_worktree_away(config)?;
        branch.repo.exclusive()?.move_branch(&branch.name(), Some(&old), tip, Files::Update)?;
        branch.update(|record| record.tip = Some(tip.to_owned()))?;
    }
    say_landed(branch, base, tip)
}

fn say_landed(branch: &StoryBranch, base: &str, tip: &str) -> Result<Landing> {
    let now = base_tip(branch.repo, base)?;
    // Read anew, since the worktree and the branch are about to go. A hook may have moved the base.
    // A fleet lands on the remote, whose answer has said so.
    if !branch.project.state.is_coordinated() && !branch.repo.is_ancestor(tip, &now)? {
        let message = format!("`{base}` was moved to {}, and does not hold that now", short(tip));
        return Err(Error::not_yet(Code::InTheWay, message).help("the story's branch has the work"));
    }
    branch.say(Progress::Passed(format!("landed on {base} at {}", short(tip))))?;
    let before = branch.record()?.landed_on.unwrap_or(now);
    let mut moved = branch.repo.changes(&before, tip)?;
    moved.retain(|change| change.new.as_ref().is_some_and(Entry::is_submodule));
    if !moved.is_empty() {
        let names = some_of(moved.iter().map(Change::name), 5);
        branch.say(Progress::Warning(format!(
            "it has moved the submodule {names}; in your checkout, run `git submodule update --init`"
        )))?;
    }
    Ok(Landing::Landed)
}

/// Whether a question, an answer or a person's mail has come while the gates ran.
fn is_held(branch: &StoryBranch) -> Result<bool> {
    let open = branch.project.state.open_checkpoints()?;
    Ok(open.iter().any(|open| open.story() == *branch.story)
        || !branch.record()?.answers.is_empty()
        || oversight::awaits_reader(branch)?)
}

/// With `"proof": "exit-code"`: the project's gates alone, in the story's worktree.
fn check_exit_codes(branch: &StoryBranch, config: &Config, base: &str) -> Result<Ruling> {
    let (site, gates) = (OnBranch(branch, Writers::Gone), Vec::from_iter(config.gates()));
    if gates.is_empty() {
        return Ok(Ruling::Pass(None));
    }
    let line = format!("the project's gates pass on top of {base}");
    let checked = completion::check(&site, &site.gate(None, config), &gates)?;
    Ok(checked.map_or_else(Ruling::Repair, |_| Ruling::Pass(Some(line))))
}

/// Whether neither the base nor the plan has changed since the story was replayed.
fn is_current(branch: &StoryBranch, edit: &Edit, base: &str, base_tip: &str) -> Result<bool> {
    let own = format!("{}/", layout::story_dir(&branch.story));
    let matters = |file: &String| file.starts_with(&own) || file == layout::CONFIG;
    Ok(branch.repo.branch_tip(base)?.as_deref() == Some(base_tip)
        && (branch.repo.main.branch()?.as_deref() != Some(base)
            || !uncommitted_plan_files(edit, &[])?.iter().any(matters)))
}

/// Whether two commits differ in nothing but epics and stories.
fn same_code(repo: &Repo, passed: Option<&str>, tip: &str) -> Result<bool> {
    let Some(passed) = passed else { return Ok(false) };
    let is_plan = |path: &std::path::Path| {
        [layout::STORIES, layout::EPICS].iter().any(|dir| path.starts_with(dir))
    };
    Ok(repo.changes(passed, tip)?.iter().all(|change| is_plan(&change.path)))
}
