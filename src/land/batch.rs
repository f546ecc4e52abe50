//! Stories that wait together are stacked and gated together, and split only if that fails.
//!
//! The worker whose turn it is does this for all. No story's branch moves before the base has, so a
//! kill leaves each story either landed or as it was.

use super::gates::{Gates, Ruling};
use super::{Cover, Upstream, is_current, is_held};
use crate::branch::StoryBranch;
use crate::error::{Kind, Result};
use crate::git::short;
use crate::oversight;
use crate::schema::{ProofVerdict, StoryId};
use crate::state::Turn;
use crate::store::Definitions;
use crate::sys::Progress;
use crate::text::some_of;

const QUEUED: &str = "queued/";
/// A failure costs about two runs of the gates for each doubling.
const MOST: usize = 32;

struct Member<'a> {
    branch: StoryBranch<'a>,
    definitions: Definitions,
    /// On top of those before it.
    tip: String,
}

/// Lets whoever has the turn land this story too, for as long as the ticket is held.
pub fn take_ticket(branch: &StoryBranch, definitions: &Definitions) -> Result<Option<Turn>> {
    let (state, record) = (&branch.project.state, branch.record()?);
    // What one story may do to a test, the others of its batch must not get away with.
    let amends = !record.approved.is_empty()
        || definitions.tasks.iter().any(|task| !task.amends.is_empty())
        || definitions.outline.tasks.iter().any(|task| task.has(ProofVerdict::Amended));
    // In a fleet each story lands behind its own fence.
    if amends || state.is_coordinated() || !definitions.config.proves() {
        return Ok(None);
    }
    state.lock(&format!("{QUEUED}{}", branch.story)).map(Some)
}

fn has_ticket(branch: &StoryBranch) -> Result<bool> {
    branch.project.state.is_locked(&format!("{QUEUED}{}", branch.story))
}

/// Lands the story with as many others as pass with it. False if it must go alone.
pub fn land(leader: &StoryBranch, upstream: &dyn Upstream, base_tip: &str) -> Result<bool> {
    let base = leader.record()?.base;
    let members = stack(leader, &base, base_tip)?;
    if members.len() < 2 {
        return Ok(false);
    }
    leader.say(Progress::Step(format!("gating {} together", names(&members))))?;
    // No branch has these commits yet, and a `git gc` may come while the gates run.
    let (name, top) =
        (format!("refs/saga/queued/{}", leader.story), &members[members.len() - 1].tip);
    let old = leader.repo.resolve(&name)?;
    leader.repo.exclusive()?.move_ref(&name, old.as_deref(), Some(top))?;
    let landed = land_passing(leader, upstream, &members, (&base, base_tip));
    leader.repo.exclusive()?.move_ref(&name, Some(top), None).and(landed)
}

fn land_passing(
    leader: &StoryBranch,
    upstream: &dyn Upstream,
    members: &[Member],
    (base, base_tip): (&str, &str),
) -> Result<bool> {
    // The first `good` pass together, and the first `bad` do not.
    let (mut good, mut bad, mut count) = (0, members.len() + 1, members.len());
    while bad > good + 1 {
        if passes(&members[..count], base_tip)? {
            good = count
        } else {
            bad = count
        }
        count = good.midpoint(bad);
    }
    if let Some(culprit) = members.get(good) {
        culprit.branch.update(|record| record.lands_alone = true)?;
    }
    let landing = &members[..good];
    let Some(last) = landing.last() else { return Ok(false) };
    let (edit, git) = (leader.project.edit()?, leader.repo.exclusive()?);
    for Member { branch, .. } in landing {
        if !has_ticket(branch)? || is_held(branch)? || !is_current(branch, &edit, base, base_tip)? {
            return Ok(false);
        }
    }
    if !upstream.move_base((git, edit), base, base_tip, &last.tip)? {
        return Ok(false);
    }
    let mut below = base_tip;
    for Member { branch, tip, .. } in landing {
        branch.update(|record| {
            (record.landed, record.landed_on) = (Some(tip.clone()), Some(below.to_owned()))
        })?;
        below = tip;
    }
    leader.say(Progress::Passed(format!(
        "the gates pass with {} on top of {base} at {}",
        names(landing),
        short(&last.tip)
    )))?;
    Ok(true)
}

fn names(members: &[Member]) -> String {
    some_of(members.iter().map(|member| member.branch.story.as_str()), 8)
}

/// The leader first. One that conflicts waits for its own turn.
fn stack<'a>(leader: &StoryBranch<'a>, base: &str, base_tip: &str) -> Result<Vec<Member<'a>>> {
    let mut waiting = leader.project.state.shared().locked(QUEUED)?;
    waiting.retain(|story| *story != *leader.story);
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let mut members: Vec<Member> = Vec::new();
    for story in [leader.story.to_string()].iter().chain(&waiting).take(MOST) {
        let mut branch = leader.clone();
        if !members.is_empty() {
            branch = StoryBranch::new(
                leader.project,
                &StoryId::new(story)?,
                &leader.actor,
                leader.voice.reporter,
            )?;
            // Its gates run in the leader's slot.
            (branch.cancel, branch.holder) = (leader.cancel.clone(), leader.holder.clone());
            branch.standby = leader.standby.clone();
        }
        // One run of the gates has the code of all.
        if branch.sandbox_flag != leader.sandbox_flag {
            continue;
        }
        let onto = members.last().map_or(base_tip, |member| &member.tip);
        match member(branch, base, onto) {
            Ok(Some(member)) => members.push(member),
            // Its own worker meets the same fault, and reports it.
            Ok(None) | Err(_) if !members.is_empty() => {}
            other => return other.map(|_| Vec::new()),
        }
    }
    Ok(members)
}

fn member<'a>(branch: StoryBranch<'a>, base: &str, onto: &str) -> Result<Option<Member<'a>>> {
    let (record, definitions) = (branch.record()?, oversight::trusted(&branch)?);
    let outline = &definitions.outline;
    if record.base != base
        || record.lands_alone
        || outline.landed
        || !outline.is_complete()
        || is_held(&branch)?
    {
        return Ok(None);
    }
    let tip = branch.replayed(onto, &definitions.config)?;
    Ok(tip.ok().map(|tip| Member { branch, definitions, tip }))
}

fn passes(members: &[Member], base_tip: &str) -> Result<bool> {
    let (mut passed, tip) = (Vec::new(), members.last().map_or(base_tip, |member| &member.tip));
    for Member { branch, definitions, tip: own } in members {
        let gates = Gates { branch, definitions, base_tip, tip, in_batch: Some(own) };
        match gates.check_unless(&mut passed) {
            Ok(Ruling::Pass(_)) => {}
            Err(error) if error.kind() != Kind::NotYet || branch.cancel.is_set() => {
                return Err(error);
            }
            _ => return Ok(false),
        }
        let outline = &definitions.outline;
        let is_verified =
            outline.unverified() < outline.done() || definitions.config.gates().next().is_none();
        if !gates.give(if is_verified { Cover::Enough } else { Cover::ProjectPasses })? {
            return Ok(false);
        }
    }
    Ok(true)
}
