//! The plan as a server last read it, kept for as long as the kernel vouches that no file changed.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Result;
use crate::plan::{Plan, layout};
use crate::sys::{Tripwire, fs};

/// Shared by the requests of one server.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Option<Watched>>>);

struct Watched {
    /// The device and inode of `.saga`, in case a folder above it is swapped.
    folder: (u64, u64),
    wire: Tripwire,
    plan: Option<Plan>,
}

impl Memory {
    /// What `scan` gives. It says whether that holds for as long as no plan file changes.
    pub(super) fn plan(
        &self,
        root: &Path,
        scan: impl FnOnce() -> Result<(Plan, bool)>,
    ) -> Result<Plan> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = root.join(layout::SAGA).metadata().ok().map(|dir| (dir.dev(), dir.ino()));
        if slot.as_ref().map(|watched| watched.folder) != folder {
            let watch = |(folder, wire)| Watched { folder, wire, plan: None };
            *slot = folder.zip(Tripwire::below(root)).map(watch);
        }
        let Some(Watched { wire, plan: kept, .. }) = slot.as_mut() else { return Ok(scan()?.0) };
        kept.take_if(|_| wire.was_tripped());
        if let Some(plan) = kept {
            return Ok(plan.clone());
        }
        // Events from before this scan say nothing about its result.
        wire.was_tripped();
        let covered = cover(wire, root);
        let (plan, lasts) = scan()?;
        *kept = (covered && lasts).then(|| plan.clone());
        Ok(plan)
    }
}

/// From the top down, so that no folder can appear unseen.
fn cover(wire: &Tripwire, root: &Path) -> bool {
    let tops = [layout::SAGA, layout::EPICS, layout::STORIES, layout::WORKTREES];
    let stories = root.join(layout::STORIES);
    tops.iter().all(|dir| wire.cover(&root.join(dir)))
        && fs::list(&stories)
            .is_ok_and(|all| all.iter().all(|(id, _)| wire.cover(&stories.join(id))))
}
