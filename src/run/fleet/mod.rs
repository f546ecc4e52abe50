//! Several clones at work on one plan. The coordinator says whose turn it is; the work itself
//! travels through the git remote.

mod base;
mod fence;
mod schedule;
mod seat;

pub use seat::Seat;

/// The code of a failure that concerns one clone and not its story, which another may go on with.
pub const CLONE_BEHIND: &str = "clone-behind";
