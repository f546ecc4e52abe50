//! Several clones at work on one plan. The coordinator says whose turn it is; the work itself
//! travels through the git remote.

mod base;
mod fence;
mod schedule;
mod seat;

pub use seat::Seat;

use crate::error::Error;

/// The code of a failure that concerns one clone and not its story, which another may go on with.
pub const CLONE_BEHIND: &str = "clone-behind";

/// A clone that cannot reach the remote must leave its stories to the others, and not fail them.
fn of_this_clone(error: Error) -> Error {
    match error.code() {
        "subprocess" => Error::not_yet(
            CLONE_BEHIND,
            format!("this clone cannot use the remote: {}", error.message()),
        ),
        _ => error,
    }
}
