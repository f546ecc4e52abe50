//! The operating system: files, locks, processes, signals and the clock.

pub mod ages;
mod cancel;
mod confine;
mod dialogue;
mod env;
pub mod fs;
mod lock;
mod mark;
mod parallel;
mod patience;
mod platform;
mod process;
pub mod process_table;
mod progress;
pub mod scratch;
mod sentry;
#[cfg(feature = "cli")]
pub mod signal;
pub mod socket;
#[cfg(feature = "cli")]
pub mod spans;
pub mod stamps;
#[cfg(feature = "cli")]
mod supervised;
#[cfg(feature = "cli")]
pub mod supervisor;
#[cfg(feature = "cli")]
mod watch;

use std::time::Duration;

pub use cancel::{Cancel, interrupted};
pub use confine::confine;
pub use dialogue::{Dialogue, hear_line};
pub use env::Env;
use jiff::Timestamp;
pub use lock::Lock;
pub use mark::FileMark;
pub use parallel::{both, parallel_map};
pub use patience::Patience;
pub use platform::Tripwire;
pub use process::{Cmd, own_program, path_with_saga, withhold};
pub use progress::{Progress, Reporter, Unreported, Voice, Warnings};
pub use scratch::ScratchDir;
pub use sentry::{Post, Sentry};
#[cfg(feature = "cli")]
pub use supervised::{Exit, Standby, Supervised};
#[cfg(feature = "cli")]
pub use watch::Watcher;

/// The present, to the millisecond.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// A number of minutes from a setting, capped so that adding it to the present cannot overflow.
pub fn minutes(minutes: f64) -> Duration {
    const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
    Duration::try_from_secs_f64(minutes * 60.0).map_or(TEN_YEARS, |time| time.min(TEN_YEARS))
}

pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
