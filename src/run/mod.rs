//! Delegating work: the scheduler, the worker of each story, and the merge queue.

mod agent;
mod bounds;
mod budget;
mod claude_agent;
mod complete;
mod conflicts;
mod fleet;
mod hooks;
mod land;
mod notify;
mod outcome;
mod parking;
mod people;
mod plan_commit;
mod pull_request;
mod replay;
mod runner;
mod schedule;
mod selection;
mod snapshot;
mod stage;
mod stop;
mod worker;
mod workspace;
mod worktree;

pub use complete::{Agent, Verdict};
pub use hooks::worker_event;
pub use plan_commit::commit_working_copy;
pub use runner::Runner;
pub use schedule::{Run, end_watch};
pub use selection::Selection;
pub use stop::carry_out_answer;
pub use workspace::Workspace;
pub use worktree::configure;

/// Marks every process that a worker's agents start, with the worker's name.
pub const WORKER_VARIABLE: &str = "SAGA_WORKER";

/// Something that happened to a story.
pub enum Event {
    /// A worker has taken the story.
    Began,
    /// What the worker is doing now. Only a live display shows it.
    Doing(String),
    /// How far a long piece of work has come. It begins with 0 done, and ends with all.
    #[cfg_attr(not(feature = "semantic"), expect(dead_code))]
    Counted {
        what: String,
        done: u64,
        total: u64,
    },
    Step(String),
    Passed(String),
    Failed(String),
    Warning(String),
    /// The story's worker has ended.
    Ended,
}

/// Whoever shows progress.
pub trait Reporter: Sync {
    fn report(&self, story: &str, event: &Event);
}

/// For callers that show no progress.
pub struct Unreported;

impl Reporter for Unreported {
    fn report(&self, _: &str, _: &Event) {}
}
