//! Sleeping until files change.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

pub struct Watcher {
    changes: Receiver<()>,
    waker: SyncSender<()>,
    /// `None` where the system refuses to watch, such as over its limit of watches.
    watcher: Option<RecommendedWatcher>,
}

impl Watcher {
    /// Watches all below these folders.
    pub fn new(dirs: &[&Path]) -> Self {
        let (sender, changes) = mpsc::sync_channel(1);
        let waker = sender.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            // Reading is an event too, and the reader must not wake itself.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                // A full channel already says that something changed.
                _ = sender.try_send(());
            }
        };
        let watcher = notify::recommended_watcher(on_event).and_then(|mut watcher| {
            dirs.iter().try_for_each(|dir| watcher.watch(dir, RecursiveMode::Recursive))?;
            Ok(watcher)
        });
        Self { changes, waker, watcher: watcher.ok() }
    }

    /// For news that no file brings.
    pub fn waker(&self) -> SyncSender<()> {
        self.waker.clone()
    }

    /// Returns when something may have changed, and after `limit` at the latest. It also returns
    /// now and then without cause, since network file systems report nothing.
    pub fn wait(&self, limit: Duration) {
        match self.watcher {
            Some(_) => _ = self.changes.recv_timeout(limit.min(Duration::from_secs(5))),
            None => std::thread::sleep(limit.min(Duration::from_millis(500))),
        }
    }

    /// Whether something may have changed since the last call. It does not wait.
    pub fn has_changed(&self) -> bool {
        self.watcher.is_none() || self.changes.try_recv().is_ok()
    }
}
