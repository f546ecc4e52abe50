//! Stopping cleanly on Ctrl-C, and sending signals.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use rustix::process::Pid;
pub use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::{IoContext, Result};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From here on, Ctrl-C, SIGTERM and a closed terminal only ask for a stop. A second Ctrl-C ends
/// the process at once.
pub fn catch_interrupts() -> Result<()> {
    let register = || {
        signal_hook::flag::register_conditional_default(SIGINT, INTERRUPTED.clone())?;
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, INTERRUPTED.clone())?;
        }
        Ok(())
    };
    register().cannot("catch", Path::new("signals"))
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// A process that has ended meanwhile is no failure.
pub fn send(pids: &[i32], signal: Signal) {
    for pid in pids.iter().filter_map(|pid| Pid::from_raw(*pid)) {
        _ = rustix::process::kill_process(pid, signal);
    }
}
