//! One story's branch and worktree, and saga's record of how far it trusts them.

mod belongings;
mod candidate;
mod conflicts;
mod footing;
mod parking;
mod plan_commit;
mod recovery;
mod removal;
mod replay;
mod resolving;
mod reuse;
mod tip;
mod work;
mod worktree;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::error::{Code, Error, Result};
use crate::git::{Checkout, Repo};
use crate::plan::layout;
use crate::runner::WORKER_VARIABLE;
use crate::schema::{PullRecord, RunWay, StoryId, StoryRun, WorkerRecord};
use crate::state::{Lease, Turn};
use crate::store::Store;
use crate::sys::{Cancel, FileMark, Progress, Reporter, Standby, Voice};
pub use candidate::{Candidate, Draft};
pub use conflicts::{Conflict, Merger};
pub use footing::ground_of;
pub use plan_commit::{
    commit_plan, commit_working_copy, status_undone, uncommitted_plan_files, undo_statuses,
};
pub use tip::base_tip;
pub use work::{Landed, landed_work};
pub use worktree::configure;

impl StoryRun {
    pub(crate) fn blank(story: &StoryId, base: &str) -> Result<Self> {
        crate::schema::from_value(serde_json::json!({"story": story, "base": base}))
    }
}

#[derive(Clone)]
pub struct StoryBranch<'a> {
    pub project: &'a Store,
    pub repo: &'a Repo,
    pub story: StoryId,
    /// The name that commits and journal entries are made under.
    pub actor: String,
    pub voice: Voice<'a>,
    pub cancel: Cancel,
    pub holder: Option<Holder>,
    /// `--sandbox`, of this run or of the story's last.
    pub sandbox_flag: Option<bool>,
    pub standby: Standby,
    /// The worktree's index when it was last known to be sound.
    sound_index: Arc<Mutex<Option<FileMark>>>,
}

/// The worker that has the story.
#[derive(Clone)]
pub struct Holder {
    pub worker: WorkerRecord,
    pub lease: Arc<Lease>,
    /// The one that it has now. Its record has the one that it began with.
    pub slot: Arc<AtomicU64>,
}

impl<'a> StoryBranch<'a> {
    pub fn new(
        project: &'a Store,
        story: &StoryId,
        actor: &str,
        reporter: &'a dyn Reporter,
    ) -> Result<Self> {
        let repo = project.repo()?;
        repo.reconnect(&project.root.join(layout::worktree_dir(story)), &layout::branch(story))?;
        Ok(Self {
            project,
            repo,
            story: story.clone(),
            actor: actor.to_owned(),
            voice: Voice::new(story, reporter),
            cancel: Cancel::default(),
            holder: None,
            sandbox_flag: project.state.get::<RunWay>(story)?.and_then(|way| way.sandbox),
            standby: Standby::default(),
            sound_index: Arc::default(),
        })
    }

    pub fn name(&self) -> String {
        layout::branch(&self.story)
    }

    pub fn worker(&self) -> Option<&WorkerRecord> {
        self.holder.as_ref().map(|holder| &holder.worker)
    }

    pub fn say(&self, progress: Progress) -> Result<()> {
        self.voice.say(progress)
    }

    /// Commits on a story's branch take turns.
    pub fn take_turn(&self) -> Result<Turn> {
        self.project.state.lock(&format!("turn.{}", self.story))
    }

    pub fn is_completing(&self) -> Result<bool> {
        self.project.state.is_locked(&format!("turn.{}", self.story))
    }

    pub fn top(&self) -> PathBuf {
        self.project.root.join(layout::worktree_dir(&self.story))
    }

    /// The project's folder in the worktree.
    pub fn dir(&self) -> PathBuf {
        self.repo.folder().below(&self.top())
    }

    pub fn find_worktree(&self) -> Option<Checkout> {
        self.repo.worktree_at(&self.top())
    }

    pub fn worktree(&self) -> Result<Checkout> {
        self.find_worktree().ok_or_else(|| {
            Error::new(Code::NoWorktree, format!("the worktree of `{}` is gone", self.story))
                .help(format!("`saga run {}` makes it again", self.story))
        })
    }

    pub fn record(&self) -> Result<StoryRun> {
        self.project.state.get(&self.story)?.ok_or_else(|| self.not_started())
    }

    pub fn tip(&self) -> Result<String> {
        self.record()?.tip.ok_or_else(|| self.not_started())
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut StoryRun) -> R) -> Result<R> {
        self.project.state.update(&self.story, |record: &mut Option<StoryRun>| {
            record.as_mut().map(change).ok_or_else(|| self.not_started())
        })
    }

    /// Empty if the story has had no pull request.
    pub fn pull(&self) -> Result<PullRecord> {
        Ok(self.project.state.get(&self.story)?.unwrap_or_default())
    }

    pub fn update_pull<R>(&self, change: impl FnOnce(&mut PullRecord) -> R) -> Result<R> {
        self.project.state.update(&self.story, |pull: &mut Option<PullRecord>| {
            Ok(change(pull.get_or_insert_default()))
        })
    }

    fn not_started(&self) -> Error {
        Error::new(Code::NoBranch, format!("story `{}` has no branch", self.story))
            .help(format!("start it with `saga run {}`", self.story))
    }

    /// The environment of agents, gates and set-up commands.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let mut env: Vec<(_, OsString)> = vec![
            ("SAGA_STORY_ID", self.story.as_str().into()),
            ("SAGA_PROJECT_DIR", self.project.root.clone().into()),
            // Should the worktree break, git must not find the user's checkout above it.
            ("GIT_CEILING_DIRECTORIES", self.project.root.join(layout::WORKTREES).into()),
        ];
        if let Some(Holder { worker, slot, .. }) = &self.holder {
            env.push(("SAGA_AGENT", worker.agent.clone().into()));
            env.push(("SAGA_SLOT", slot.load(Ordering::Relaxed).to_string().into()));
            env.extend(worker.mode.clone().map(|mode| ("SAGA_MODE", mode.into())));
            env.extend(worker.stage.clone().map(|stage| ("SAGA_STAGE", stage.into())));
            env.extend(worker.pipeline.clone().map(|id| ("SAGA_PIPELINE", id.into())));
            env.push((WORKER_VARIABLE, worker.name.clone().into()));
        }
        env
    }
}
